"""Proved enclosures of the drift and of the boundary on the spike family."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from flint import arb, ctx
from numpy.typing import ArrayLike, NDArray

from adamphase.arrays import Floats
from adamphase.display import Block, Displayed, cell_table
from adamphase.parameters import BETA1, BETA2, DELTA, EPS, LAM, SPIKE_RATIO, common_shape
from adamphase.problems.spike import check_spike_probability
from adamphase.stationary.certified.ball_drift import BallDrift
from adamphase.stationary.certified.scope import AXES, refuse_others
from adamphase.verdicts import VERDICTS, verdict_codes

_ROOT_TOLERANCE = 1e-13
_MOST_ROOT_STEPS = 60


@dataclass(frozen=True)
class Certificate(Displayed):
    """What is proved for the given floats: lower <= D <= upper, and likewise for eps*.

    Adam ascends for eps < eps* and descends for eps > eps*. Where it never ascends, eps* is 0.
    For an array of cells, each field is an array.
    """

    lower: float | Floats
    """A lower bound on the drift D."""
    upper: float | Floats
    """An upper bound on D."""
    verdict: str | NDArray[np.str_]
    """One of "ascends" (upper < 0), "descends" (lower > 0) and "undecided"."""
    eps_star_lower: float | Floats
    """A lower bound on eps*, in units of eps."""
    eps_star_upper: float | Floats
    """An upper bound on eps*."""

    def _blocks(self) -> Iterator[Block]:
        yield "Proved: lower <= drift <= upper, and likewise for eps*."
        yield from cell_table(self, "verdict", "lower", "upper", "eps_star_lower", "eps_star_upper")


def certify(
    *,
    beta1: ArrayLike = BETA1.default,
    beta2: ArrayLike = BETA2.default,
    eps: ArrayLike = EPS.default,
    lam: ArrayLike = LAM.default,
    C: ArrayLike = SPIKE_RATIO.default,
    delta: ArrayLike = DELTA.default,
    **uncovered: object,
) -> Certificate:
    """Enclose the drift D and the boundary eps* in ball arithmetic, with every error bounded.

    Args:
        beta1, beta2, eps, lam, C, delta: As for `drift`. Arrays broadcast.
        **uncovered: Refused, since the proofs cover Adam on the plain spike family only.

    Returns:
        A `Certificate`.

    >>> certify(C=1e3).verdict
    'ascends'
    >>> certify(C=[100, 1e3]).verdict.tolist()
    ['descends', 'ascends']
    """
    refuse_others(uncovered)
    given = zip(AXES, (beta1, beta2, C, delta, lam, eps), strict=True)
    cells = {axis.name: axis.array(values) for axis, values in given}
    shape = common_shape(cells)
    check_spike_probability(cells["C"], cells["delta"])
    rows = np.stack(np.broadcast_arrays(*cells.values()), axis=-1).reshape(-1, len(cells))
    ends = np.empty((4, len(rows)))
    for row in np.lexsort(rows.T[::-1]):  # so those that share an enclosure follow each other
        ends[:, row] = _ends(*rows[row].tolist())
    verdicts = np.take(VERDICTS, verdict_codes(*ends[:2]))
    fields = (*ends[:2], verdicts, *ends[2:])
    return Certificate(*(field.reshape(shape) if shape else field.item() for field in fields))


def _ends(
    beta1: float, beta2: float, C: float, delta: float, lam: float, eps: float
) -> tuple[float, float, float, float]:
    drift, boundary = _enclose(beta1, beta2, C, delta)
    enclosure = _outward(drift(eps, lam))
    with ctx.workprec(106):  # products of two floats are exact
        below, above = (_outward(arb(end) * lam) for end in boundary)
    return *enclosure, below[0], above[1]


@lru_cache(maxsize=1)  # the next call often differs only in eps or lam
def _enclose(
    beta1: float, beta2: float, C: float, delta: float
) -> tuple[BallDrift, tuple[float, float]]:
    """The drift, and values of eps/lam on either side of its single change of sign."""
    drift = BallDrift(beta1, beta2, C, delta)
    if drift(0.0) > 0:
        return drift, (0.0, 0.0)
    ceiling = _outward((arb(C) - 1) / delta)[1]  # Theorem 4(ii) proves descent from here on
    # (1 + eps) D runs from about -1 to delta. asinh makes it nearly straight in log(1 + eps).
    guess = _estimate_root(lambda eps: math.asinh(drift(eps) * (1 + eps) / delta), 2 * ceiling)
    gaps = [(guess + 1e-6) * _ROOT_TOLERANCE * 10**power for power in range(1, 14)]
    below = (guess - gap for gap in gaps if gap < guess and drift(guess - gap) < 0)
    above = (guess + gap for gap in gaps if drift(guess + gap) > 0)
    return drift, (next(below, 0.0), min(next(above, ceiling), ceiling))


def _estimate_root(function: Callable[[float], float], high: float) -> float:
    """The Anderson-Björck method in log(1 + eps), on [0, high]. No proof rests on it."""
    old, new = 0.0, math.log1p(high)
    old_value, new_value = function(0.0), function(high)
    if old_value >= 0 or new_value <= 0:
        return 0.0
    for _ in range(_MOST_ROOT_STEPS):
        step = new_value * (old - new) / (new_value - old_value)
        if abs(step) <= _ROOT_TOLERANCE * min(new, 1):
            break
        value = function(math.expm1(new + step))
        if (value < 0) != (new_value < 0):
            old, old_value = new, new_value
        else:
            progress = 1 - value / new_value
            old_value *= progress if progress > 0.1 else 0.5
        new, new_value = new + step, value
    return math.expm1(new)


def _outward(ball: arb) -> tuple[float, float]:
    """The nearest floats around a ball. Its comparisons are true only when they are certain."""
    if not ball.is_finite():  # it proves nothing, and the loops below would not end
        return -math.inf, math.inf
    with ctx.workprec(128):
        lower, upper = float(ball.lower()), float(ball.upper())
    while not ball >= lower:
        lower = math.nextafter(lower, -math.inf)
    while not ball <= upper:
        upper = math.nextafter(upper, math.inf)
    return lower, upper
