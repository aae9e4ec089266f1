"""LaProp (Ziyin, Wang and Ueda, 2020): Adam with each gradient normalised before it is averaged.

    v <- beta2 v + (1 - beta2) g^2
    n <- beta1 n + (1 - beta1) g / (sqrt(v/c2) + eps)        u = n/c1

Averaging leaves a mean as it is, so the drift is Adam's at beta1 = 0. A gradient whose denominator
is 0 counts as 0.
"""

import math
from collections.abc import Mapping
from typing import Any

from adamphase.elementary import fma
from adamphase.optimizers.arithmetic import average, quotient
from adamphase.optimizers.rounding import average_square
from adamphase.optimizers.rule import Rule, Step, Values
from adamphase.optimizers.stationary_form import Momenta, StationaryForm


def _update(g: float, memory: Values, hyper: Values, step: Step) -> tuple[float, Values]:
    beta1, beta2, eps = hyper
    v = average_square(memory[1], g, beta2, step)
    normalised = quotient(g * step.c2, fma(eps, step.c2, math.sqrt(step.c2 * v)))
    n = average(memory[0], normalised, beta1)
    return n / step.c1, (n, v)


def _momenta(hyperparameters: Mapping[str, Any]) -> Momenta:
    return [(1.0, 0.0)]


def rule() -> Rule:
    return Rule(
        _update,
        {"n": 0.0, "v": 0.0},  # not "m", which a warm start sets to a raw gradient
        {"beta1": 0.0, "beta2": 0.0, "eps": 0.0},
        settles="averages",
        stationary=StationaryForm(_momenta),
    )
