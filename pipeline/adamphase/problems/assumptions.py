"""Measuring what Wang et al. (2024) assume, and the quantity that their Theorem 4.1 bounds.

(L0, L1)-smoothness:   local smoothness <= L0 + L1 |grad f|
affine variance:       sum_j |grad f_j|^2 <= D0 + D1 |grad f|^2
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from adamphase.arrays import Floats
from adamphase.errors import InputError

TENTHS = tuple(tenth / 10 for tenth in range(1, 11))


def local_smoothness(
    gradient: Callable[[Floats], ArrayLike],
    x: ArrayLike,
    step: ArrayLike,
    fractions: tuple[float, ...] = TENTHS,
) -> Floats:
    """The largest `|gradient(x + s step) - gradient(x)| / |s step|` over the fractions s.

    This is the estimator of Zhang et al. (2020).

    Args:
        gradient: The function, from an array like x to its gradients.
        x: The points. Coordinates lie along the last axis, and other axes hold separate points.
        step: The move from each point.
        fractions: The values of s.

    Returns:
        A value for each point, which is NaN where the step does not move x.
    """
    try:
        x, step = np.array(np.broadcast_arrays(np.atleast_1d(x), step), np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"x and step must be numbers whose shapes broadcast: {error}") from None
    here, largest = np.asarray(gradient(x)), np.full(x.shape[:-1], np.nan)
    if here.shape != x.shape:
        raise InputError(f"gradient(x) must have the shape of x, {x.shape}, not {here.shape}.")
    with np.errstate(invalid="ignore", over="ignore"):
        for fraction in fractions:
            there = x + fraction * step
            change = length(np.asarray(gradient(there)) - here)
            largest = np.fmax(largest, change / length(there - x))
    return largest


def length(vectors: Floats) -> Floats:
    """The Euclidean norm along the last axis, free of overflow and underflow."""
    return np.asarray(np.hypot.reduce(vectors, axis=-1, initial=0.0))


def affine_bound(x: ArrayLike, y: ArrayLike) -> tuple[float, float]:
    """The (a, b), both at least 0, of the tightest bound y <= a + b x on these points.

    Tightest means the least geometric mean of a + b x, so every decade of x counts alike. With
    gradient norms and local smoothness it gives (L0, L1). Points that are not finite are skipped.

    >>> affine_bound([0, 1, 2, 4], [1, 2, 5, 9])
    (1.0, 2.0)
    """
    try:
        x, y = np.array([np.ravel(x), np.ravel(y)], np.float64)
    except (TypeError, ValueError):
        raise InputError("x and y must be equally long, and hold only numbers.") from None
    if (x < 0).any() or (y < 0).any():
        raise InputError("x and y are norms: they must hold no negative number.")
    is_finite = np.isfinite(x) & np.isfinite(y)
    x, y = x[is_finite], y[is_finite]
    if not y.any():
        return (0.0, 0.0) if y.size else (np.nan, np.nan)

    # The mean of logs is concave, so the best line is an edge of the points' upper hull. With the
    # origin among them, and a level line at the end, the edges are all the lines with a, b >= 0.
    lines, (left, low) = [(float(y.max()), 0.0)], (0.0, y[x == 0].max(initial=0.0))
    with np.errstate(all="ignore"):
        while (is_ahead := (x > left) & (y > low)).any():
            slopes = np.where(is_ahead, (y - low) / (x - left), 0.0)
            corner = np.argmax(slopes)
            lines.append((float(max(low - slopes[corner] * left, 0.0)), float(slopes[corner])))
            left, low = x[corner], y[corner]
        return min(lines, key=lambda line: np.log(line[0] + line[1] * x[y > 0]).sum())


def theorem_quantity(gradient_norm: ArrayLike, D0: ArrayLike, D1: ArrayLike) -> Floats:
    """min(|grad f|/sqrt(D1), |grad f|^2/sqrt(D0)). The theorem bounds its least value on a run."""
    norm = np.asarray(gradient_norm, np.float64)
    with np.errstate(all="ignore"):
        return np.where(norm == 0, 0.0, np.minimum(norm / np.sqrt(D1), norm**2 / np.sqrt(D0)))
