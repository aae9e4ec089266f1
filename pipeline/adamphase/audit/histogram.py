"""The law of a coordinate's gradients, binned by sign and by power of two as they stream past.

A histogram has the shape (coordinates, sign, bin, 3), and holds the count, the sum and the sum
of squares. Bin 0 is for exact zeros and all else below 2^-127.
"""

import numpy as np

from adamphase.arrays import Floats
from adamphase.elementary import bits_of
from adamphase.jit import kernel
from adamphase.problems.distributions import Finite

_BINS = 256
_LOWEST_EXPONENT = 1023 - _BINS // 2
_FEW = 8
_TILE = 16  # columns at a time, so that their busy bins stay in the cache


def empty_histogram(coordinates: int) -> Floats:
    return np.zeros((coordinates, 2, _BINS, 3))


@kernel("the histogram of a log", seconds=lambda chunk, _: 3e-6 * chunk.size)
def add_to_histogram(chunk: Floats, histogram: Floats) -> None:
    for first in range(0, chunk.shape[1], _TILE):
        for row in range(len(chunk)):
            for column in range(first, min(first + _TILE, chunk.shape[1])):
                value = chunk[row, column]
                bits = bits_of(value)
                level = min(max((bits >> 52 & 0x7FF) - _LOWEST_EXPONENT, 0), _BINS - 1)
                at = np.uint64(column), np.uint64(bits >> 63 & 1), np.uint64(level)
                histogram[at[0], at[1], at[2], 0] += 1.0
                histogram[at[0], at[1], at[2], 1] += value
                histogram[at[0], at[1], at[2], 2] += value * value


def binned_law(bins: Floats, merged: int = 1) -> Finite:
    """The law of one coordinate's bins taken `merged` at a time.

    Each bin becomes two values with its mean and variance, so the law keeps the log's.
    """
    bins = bins.reshape(-1, merged, 3).sum(axis=1)
    count, total, squares = bins[bins[:, 0] > 0].T
    mean = total / count
    spread = np.sqrt(np.maximum(squares / count - mean**2, 0))
    values = np.concatenate([mean - spread, mean + spread])
    return Finite.unchecked(values, np.tile(count / (2 * count.sum()), 2))


def root_mean_square(histogram: Floats) -> Floats:
    count, _, squares = histogram.sum(axis=(1, 2)).T
    return np.asarray(np.sqrt(squares / count))


def ordinary_square(histogram: Floats) -> Floats:
    """The mean square without the octaves of the few largest values. 0 if there are no others."""
    count, _, squares = histogram.sum(axis=1)[:, ::-1].transpose(2, 0, 1)
    is_ordinary = np.cumsum(count, axis=1) > _FEW
    return np.asarray((squares * is_ordinary).sum(axis=1) / count.sum(axis=1))


def spike_shape(histogram: Floats) -> tuple[Floats, Floats]:
    """The spike family's C for these gradients, and the spikes' total over the others' total.

    The spikes are the gradients of whichever sign has the larger mean size. Without both signs,
    the two are NaN.
    """
    count, total, _ = np.abs(histogram[:, :, 1:].sum(axis=2)).T
    with np.errstate(invalid="ignore", divide="ignore"):
        ratio, weight = (total[0] / count[0]) / (total[1] / count[1]), total[0] / total[1]
        power = np.sign(np.log(ratio)) + (ratio == 1)
        return ratio**power, weight**power
