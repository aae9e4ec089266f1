"""AdaBelief (Zhuang et al., 2020): Adam whose v averages the gradient's distance from the new m.

    v <- beta2 v + (1 - beta2) (g - m)^2 + eps        u = (m/c1) / (sqrt(v/c2) + eps)

That is its authors' rule without rectification, and optax's with eps_root = eps. Weight decay is
AdamW's.
"""

import math

from adamphase.elementary import fma
from adamphase.optimizers.arithmetic import average
from adamphase.optimizers.rounding import average_square
from adamphase.optimizers.rule import Rule, Step, Values


def _update(g: float, memory: Values, hyper: Values, step: Step) -> tuple[Values, Values]:
    beta1, beta2, eps, _ = hyper
    m = average(memory[0], g, beta1)
    v = average_square(memory[1], g - m, beta2, step) + eps
    below = fma(eps, step.c2, math.sqrt(step.c2 * v)) * step.c1
    return (m * step.c2, below), (m, v)


def rule() -> Rule:
    return Rule(
        _update,
        {"m": 0.0, "v": 0.0},
        {"beta1": 0.0, "beta2": 0.0, "eps": 0.0, "weight_decay": 0.0},
        is_fraction=True,
        decays_x=True,
        centres_v=True,
        settles="averages",
        stationary="its v averages (g - m)^2, which ties each gradient to those before it",
    )
