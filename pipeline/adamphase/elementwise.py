"""exp and log of whole arrays, with the same bits on every CPU. numpy's own differ between CPUs."""

import numpy as np

from adamphase import elementary
from adamphase.arrays import Floats
from adamphase.jit import kernel


def exp(x: Floats) -> Floats:
    return _exp(np.ascontiguousarray(x, np.float64))


def log(x: Floats) -> Floats:
    """For positive x."""
    return _log(np.ascontiguousarray(x, np.float64), False)


def log1p(x: Floats) -> Floats:
    return _log(np.ascontiguousarray(x, np.float64), True)


def _interpreted_seconds(x: Floats, *_: bool) -> float:
    return 1e-5 * len(x)


@kernel("exp", seconds=_interpreted_seconds)
def _exp(x: Floats) -> Floats:
    result = np.empty(len(x))
    for i in range(len(x)):
        result[i] = elementary.exp(x[i])
    return result


@kernel("log", seconds=_interpreted_seconds)
def _log(x: Floats, adds_one: bool) -> Floats:
    result = np.empty(len(x))
    for i in range(len(x)):
        result[i] = elementary.log1p(x[i]) if adds_one else elementary.log(x[i])
    return result
