"""ADOPT (Taniguchi et al., 2024), as its authors and optax.contrib implement it.

The first gradient only sets v = g^2. From then on, with the v of the step before,

    u = n <- beta1 n + (1 - beta1) clip(g / max(sqrt(v), eps), (t - 1)^(1/4))
    v <- beta2 v + (1 - beta2) g^2
"""

import math

from adamphase.optimizers.arithmetic import average, clamp
from adamphase.optimizers.rounding import average_square
from adamphase.optimizers.rule import Rule, Step, Values
from adamphase.optimizers.stationary_form import StationaryForm


def _update(g: float, memory: Values, hyper: Values, step: Step) -> tuple[float, Values]:
    n, v = memory
    beta1, beta2, eps = hyper
    root = math.sqrt(v)
    normalised = 0.0 if g == 0.0 else g / (eps if eps > root else root)
    # At t = 1 the clip is 0, which leaves n at 0.
    n = average(n, clamp(normalised, math.sqrt(math.sqrt(step.t - 1.0))), beta1)
    return n, (n, average_square(v, g, beta2 if step.t > 1.0 else 0.0, step))


def rule() -> Rule:
    hyperparameters = {"beta1": 0.0, "beta2": 0.0, "eps": 0.0}
    return Rule(
        _update,
        {"n": 0.0, "v": 0.0},  # not "m", which a warm start sets to a raw gradient
        hyperparameters,
        corrects_bias=False,
        settles="clip",
        stationary=StationaryForm(eps="floor"),
        nanoseconds=1.4,
    )
