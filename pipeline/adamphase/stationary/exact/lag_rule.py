"""A short rule for the sum over a run of lags, so that the cost is the same for every beta2."""

import math

from adamphase.arrays import Floats
from adamphase.elementary import exp, fma, log
from adamphase.jit import jitable
from adamphase.stationary.exact.workspace import RULE_POINTS, Work

# Chebyshev points on [0, 1], rounded so that no C library has a say in their bits.
_POINTS = tuple(
    round(math.sin(math.pi * (index + 0.5) / (2 * RULE_POINTS)) ** 2, 6)
    for index in range(RULE_POINTS)
)


@jitable
def log_of_beta(beta: float) -> float:
    """log(beta), with a finite stand-in at 0 whose powers all vanish."""
    return log(beta) if beta > 1e-300 else -1e4


@jitable
def match_moments(points: Floats, weights: Floats) -> None:
    """Turn moments 0, 1, ... into the weights at `points` that have them (Björck and Pereyra)."""
    last = len(weights) - 1
    for k in range(last):
        for i in range(last, k, -1):
            weights[i] -= points[k] * weights[i - 1]
    for k in range(last - 1, -1, -1):
        for i in range(k + 1, last + 1):
            weights[i] /= points[i] - points[i - k - 1]
        for i in range(k, last):
            weights[i] -= weights[i + 1]


@jitable
def _run_weights(work: Work, weights: Floats, log_decay: float, lags: int) -> None:
    """Weights at the points for the sum of exp(k log_decay) f(k / lags) over k < lags.

    The moments come from doubling the run along the binary digits of `lags`: every term is
    positive. While they build up, moment j is held divided by j!.
    """
    shift = work.shift
    for j in range(RULE_POINTS):
        weights[j] = 0.0
    digit = 1
    while 2 * digit <= lags:
        digit *= 2
    while digit:
        half = lags // digit // 2
        shift[0] = exp(half * log_decay)
        for j in range(1, RULE_POINTS):
            shift[j] = shift[j - 1] * (half / (float(lags) * j))
        for j in range(RULE_POINTS - 1, -1, -1):
            total = weights[j]
            for i in range(j + 1):
                total = fma(shift[i], weights[j - i], total)
            weights[j] = total
        if lags & digit:  # one more lag, at 2 half
            factor = shift[0]
            for j in range(RULE_POINTS):
                weights[j] += factor * shift[j]
                factor *= 2.0
        digit //= 2
    factorial = 1.0
    for j in range(1, RULE_POINTS):
        factorial *= j
        weights[j] *= factorial
    match_moments(work.points, weights)


@jitable
def set_lag_rule(work: Work, beta1: float, log_beta1: float, log_beta2: float, lags: int) -> int:
    """Fill in the rule for the lags k < `lags`, and return its number of points.

    A point stands at t beta2^k for some real k. It has one weight for L and another for M.
    """
    if lags <= RULE_POINTS:
        for k in range(lags):
            work.lag_factor[k] = exp(k * log_beta2)
            work.log_weight[k] = 1.0
            work.momentum_weight[k] = (1.0 - beta1) * exp(k * log_beta1)
        return lags
    for index in range(RULE_POINTS):
        work.points[index] = _POINTS[index]
        work.lag_factor[index] = exp(_POINTS[index] * lags * log_beta2)
    _run_weights(work, work.log_weight, 0.0, lags)
    _run_weights(work, work.momentum_weight, log_beta1, lags)
    for index in range(RULE_POINTS):
        work.momentum_weight[index] *= 1.0 - beta1
    return RULE_POINTS
