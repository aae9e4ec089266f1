"""Adam-atan2 (Everett et al., 2024): Adam's moments, and no eps.

    u = a atan2(m/c1, b sqrt(v/c2))

Implementations differ on a and b, so they are the hyperparameters `atan_a` and `atan_b`.
"""

import math

from adamphase.optimizers.arithmetic import atan2, average
from adamphase.optimizers.rounding import average_square
from adamphase.optimizers.rule import Rule, Step, Values


def _update(g: float, memory: Values, hyper: Values, step: Step) -> tuple[float, Values]:
    beta1, beta2, a, b = hyper
    m = average(memory[0], g, beta1)
    v = average_square(memory[1], g, beta2, step)
    return a * atan2(m, b * step.c1 * math.sqrt(v / step.c2)), (m, v)


def rule() -> Rule:
    hyperparameters = {"beta1": 0.0, "beta2": 0.0, "atan_a": 1.0, "atan_b": 1.0}
    return Rule(
        _update,
        {"m": 0.0, "v": 0.0},
        hyperparameters,
        settles="averages",
        nanoseconds=3.6,
        stationary="its step is not linear in m",
    )
