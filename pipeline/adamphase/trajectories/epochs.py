"""Running tallies of x and of the full gradient's norm at the ends of epochs."""

import math

import numpy as np

from adamphase.arrays import Columns, Floats
from adamphase.jit import kernel
from adamphase.optimizers.arithmetic import larger, norm, smaller
from adamphase.problems.source import WIDTH
from adamphase.problems.tuples import promise_no_overlap, read, write
from adamphase.trajectories.stepper.tiles import from_tiles, to_tiles

_STARTS = {
    "x_mean": 0.0,
    "gradient_mean": 0.0,
    "gradient_min": math.inf,
    "first_within": math.inf,
    "last_outside": -1.0,
    "gradient_final": 0.0,
}
TALLIES = ("x_half", "x_final", *_STARTS)
"""x is the first coordinate, and means are over the second half of the run. `first_within` and
`last_outside` are epochs at whose end the norm was within the tolerance, and outside it."""

_TOLERANCE = len(_STARTS) * WIDTH
_ROWS = tuple(range(0, _TOLERANCE, WIDTH))


class Tallies:
    """The TALLIES of runs of `epochs` epochs, a lane for each tolerance. Epoch 0 is the start."""

    def __init__(self, tolerance: Floats, epochs: int) -> None:
        self._tiles = to_tiles(np.array(np.broadcast_arrays(*_STARTS.values(), tolerance), float))
        self._half = self._final = np.full(len(tolerance), np.nan)
        self._epochs = epochs

    def add(self, x: Floats, gradients: Floats, first: int) -> None:
        """Add the epochs from `first` on. Both arrays are indexed by epoch, coordinate and lane."""
        count, dimension, lanes = x.shape
        if 0 <= (half := self._epochs // 2 - first) < count:
            self._half = x[half, 0].copy()
        self._final = x[-1, 0].copy()
        axes = tuple(range(0, dimension * lanes, lanes))
        _add(self._tiles, x.ravel(), gradients.ravel(), axes, lanes, first, self._epochs)

    def columns(self) -> Columns:
        rows = from_tiles(self._tiles, slice(len(_STARTS)), len(self._final))
        return dict(zip(TALLIES, (self._half, self._final, *rows), strict=True))


@kernel("the sums over epochs")
def _add(
    tiles: Floats,
    x: Floats,
    gradients: Floats,
    axes: tuple[int, ...],
    lanes: int,
    first: int,
    epochs: int,
) -> None:
    promise_no_overlap()
    half, size = epochs // 2, len(axes) * lanes
    share = 1.0 / (epochs - half)
    for index in range(len(tiles)):
        tile = tiles[index]
        for row in range(len(x) // size):
            epoch, start = float(first + row), row * size + index * WIDTH
            for lane in range(min(WIDTH, lanes - index * WIDTH)):
                x_mean, mean, least, first_within, last_outside, _ = read(tile, lane, _ROWS)
                length = norm(read(gradients, start + lane, axes))
                here = x[np.uint64(start + lane)]
                is_within = length <= tile[_TOLERANCE + lane]
                tallies = (
                    x_mean + (share * here if epoch > half else 0.0),
                    mean + (share * length if epoch > half else 0.0),
                    smaller(length, least),
                    smaller(epoch if is_within else math.inf, first_within),
                    larger(-1.0 if is_within else epoch, last_outside),
                    length,
                )
                write(tile, lane, _ROWS, tallies)
