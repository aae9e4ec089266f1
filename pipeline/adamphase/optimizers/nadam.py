"""NAdam (Dozat, 2016): Adam with Nesterov's momentum, on PyTorch's schedule.

    mu_t = beta1 (1 - 0.96^(0.004 t) / 2)        P_t = mu_1 ... mu_t
    u = (mu_(t+1) m / (1 - P_(t+1)) + (1 - mu_t) g / (1 - P_t)) / (sqrt(v/c2) + eps)

m and v are Adam's. Weight decay is AdamW's, which PyTorch calls `decoupled_weight_decay`.
"""

import math
from collections.abc import Mapping
from typing import Any

from adamphase.elementary import fma
from adamphase.optimizers.arithmetic import average
from adamphase.optimizers.rounding import average_square
from adamphase.optimizers.rule import Rule, Step, Values
from adamphase.optimizers.stationary_form import Momenta, StationaryForm

_SHRINKAGE = math.expm1(0.004 * math.log(0.96))  # of mu's shortfall, in one step


def _update(g: float, memory: Values, hyper: Values, step: Step) -> tuple[Values, Values]:
    m, v, shortfall, product = memory
    beta1, beta2, eps, _ = hyper
    m, v = average(m, g, beta1), average_square(v, g, beta2, step)
    mu = fma(-beta1, shortfall, beta1)
    shortfall = fma(shortfall, _SHRINKAGE, shortfall)
    next_mu = fma(-beta1, shortfall, beta1)
    product *= mu
    now, ahead = 1.0 - product, fma(-product, next_mu, 1.0)
    above = fma(next_mu * now, m, (1.0 - mu) * ahead * g) * step.c2
    below = fma(eps, step.c2, math.sqrt(step.c2 * v)) * (now * ahead)
    return (above, below), (m, v, shortfall, product)


def _momenta(hyperparameters: Mapping[str, Any]) -> Momenta:
    beta1 = hyperparameters["beta1"]
    return [(beta1, beta1), (1 - beta1, 0.0)]


def rule() -> Rule:
    return Rule(
        _update,
        {"m": 0.0, "v": 0.0, "mu_shortfall": (1 + _SHRINKAGE) / 2, "mu_product": 1.0},
        {"beta1": 0.0, "beta2": 0.0, "eps": 0.0, "weight_decay": 0.0},
        is_fraction=True,
        decays_x=True,
        scalars=("mu_shortfall", "mu_product"),
        stationary=StationaryForm(_momenta),
    )
