"""AdEMAMix (Pagliardini, Ablin and Grangier, 2024): AdamW with a second, slow momentum.

    s <- beta3 s + (1 - beta3) g        u = (m/c1 + alpha s) / (sqrt(v/c2) + eps)

s has no bias correction. alpha and beta3 are constant, as optax.contrib has them by default.
"""

import math
from collections.abc import Mapping
from typing import Any

from adamphase.elementary import fma
from adamphase.optimizers.arithmetic import average
from adamphase.optimizers.rounding import average_square
from adamphase.optimizers.rule import Rule, Step, Values
from adamphase.optimizers.stationary_form import Momenta, StationaryForm


def _update(g: float, memory: Values, hyper: Values, step: Step) -> tuple[Values, Values]:
    m, v, slow = memory
    beta1, beta2, beta3, alpha, eps, _ = hyper
    m, slow = average(m, g, beta1), average(slow, g, beta3)
    v = average_square(v, g, beta2, step)
    above = fma(alpha * step.c1, slow, m) * step.c2
    below = fma(eps, step.c2, math.sqrt(step.c2 * v)) * step.c1
    return (above, below), (m, v, slow)


def _momenta(hyperparameters: Mapping[str, Any]) -> Momenta:
    return [(1.0, hyperparameters["beta1"]), (hyperparameters["alpha"], hyperparameters["beta3"])]


def rule() -> Rule:
    return Rule(
        _update,
        {"m": 0.0, "v": 0.0, "m_slow": 0.0},
        dict.fromkeys(("beta1", "beta2", "beta3", "alpha", "eps", "weight_decay"), 0.0),
        is_fraction=True,
        decays_x=True,
        settles="averages",
        stationary=StationaryForm(_momenta),
    )
