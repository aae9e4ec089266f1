"""kappa, the limit of eps* / (lam C) as C grows and the spikes become isolated."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from adamphase.arrays import Floats
from adamphase.elementary import exp, log
from adamphase.jit import jitable, kernel
from adamphase.parameters import BETA1, BETA2, DELTA
from adamphase.stationary.exact.drift import plain
from adamphase.stationary.exact.lag_rule import log_of_beta, set_lag_rule
from adamphase.stationary.exact.workspace import Work, workspace

_RUN = 1.0  # the fall of log w_k over a run of lags; the summand is analytic within 2 pi of it
_SMALLEST_LOG = -690.0
_NEGLIGIBLE = 1e-17
_HUGE_DELTA = 1e3  # from here on the damping is so near 1 that the digits are in what it leaves


def kappa(
    *,
    beta1: ArrayLike = BETA1.default,
    beta2: ArrayLike = BETA2.default,
    delta: ArrayLike = DELTA.default,
) -> float | Floats:
    """The limit of eps*/(lam C) on the spike family, as C grows.

    It is the root of (1 + delta) sum_k (1 - beta1) beta1^k kappa / (kappa + sqrt(w_k)) = 1, where
    w_k = (1 - beta2) beta2^k.

    Args:
        beta1, beta2, delta: As for `drift`. Arrays broadcast.

    Returns:
        A float or an array. It is 0.0 where there is no root above 1e-300, as at beta2 = 0 with
        beta1 (1 + delta) >= 1.
    """
    columns = np.broadcast_arrays(BETA1.array(beta1), BETA2.array(beta2), DELTA.array(delta))
    rows = np.stack(columns, -1).reshape(-1, 3)
    roots = np.empty(len(rows))
    _solve(workspace(False), rows, roots)
    result: float | Floats = plain(roots.reshape(columns[0].shape))
    return result


@jitable
def _damping(
    work: Work, points: int, ratio: float, fall: float, memory: float, is_huge: bool
) -> Any:
    """The weighted mean of r / (1 + r) over the lags, where r = sqrt(w_k) / kappa starts at
    `ratio`, then 1 less that mean if `is_huge`, and the mean's slope in log r."""
    total = rest = slope = 0.0
    weight = 1.0
    while weight * min(ratio, 1.0) > _NEGLIGIBLE * (
        min(total, _HUGE_DELTA * rest) if is_huge else total
    ):
        for point in range(points):
            r = ratio * work.lag_factor[point]
            share = weight * work.momentum_weight[point] * (r / (1.0 + r))
            total += share
            if is_huge:
                rest += weight * work.momentum_weight[point] / (1.0 + r)
            slope += share / (1.0 + r)
        ratio *= fall
        weight *= memory
    return total, rest + weight, slope


@kernel("kappa", seconds=lambda _, rows, __: 2e-3 * len(rows))
def _solve(workspace: Any, rows: Floats, roots: Floats) -> None:
    """Newton's method on the logarithm of the damping, which must be delta / (1 + delta)."""
    work = workspace[0]
    for row in range(roots.size):
        beta1, beta2, delta = rows[row, 0], rows[row, 1], rows[row, 2]
        log_beta1, log_root = log_of_beta(beta1), 0.5 * log_of_beta(beta2)
        lags = max(int(0.5 * _RUN / -log_root), 1)
        points = set_lag_rule(work, beta1, log_beta1, log_root, lags)
        fall, memory = exp(lags * log_root), exp(lags * log_beta1)
        low, high = log(delta), -_SMALLEST_LOG  # log(sqrt(w_0) / kappa); no momentum gives `low`
        x = low
        for _ in range(100):
            total, rest, slope = _damping(work, points, exp(x), fall, memory, delta > _HUGE_DELTA)
            if delta > _HUGE_DELTA:
                miss, slope = log(total / (rest * delta)), slope / rest
            else:
                miss = log(total * (1.0 + delta) / delta)
            low, high = (x, high) if miss < 0 else (low, x)
            step = -miss * total / slope
            x = x + step if low <= x + step <= high else 0.5 * (low + high)
            if abs(step) < 1e-9 or high - low < 1e-12:
                break
        roots[row] = math.sqrt(1.0 - beta2) * exp(-x) if x < -_SMALLEST_LOG - 1 else 0.0
