"""Where Adam leaves the predicted probability of a rare label."""

import math

from adamphase.parameters import BETA1, BETA2, EPS, Number
from adamphase.vocabulary.logit import Logit, Training

_RATE = Number("rate", 0.01, 1e-12, 0.5, "[)")
_LOWEST = 1e-14


def settled_probability(
    rate: float,
    *,
    beta1: float = BETA1.default,
    beta2: float = BETA2.default,
    eps: float = EPS.default,
) -> float:
    """The probability q at which the drift of one logit vanishes.

    The logit sees one example per step, so its gradient is q - 1 where the label is 1, and q
    otherwise.

    Args:
        rate: How often the label is 1. A calibrated optimizer would settle at q = rate.
        beta1, beta2, eps: Adam's.

    Returns:
        q, or 0 if it sinks below 1e-14.

    >>> round(settled_probability(0.01, beta2=0.99), 6)
    0.005356
    """
    rate = _RATE.parse(rate)
    training = Training(1.0, BETA1.parse(beta1), BETA2.parse(beta2), EPS.parse(eps))
    settled = rate * math.exp(Logit(rate, training).shift(0.0, tolerance=1e-13))
    return settled if settled >= _LOWEST else 0.0
