"""Tiles: the numbers of up to WIDTH lanes, a row for each quantity, small enough for the L1 cache.

Rows lie at distances known to the compiler, so it can see that a loop over lanes vectorises.
"""

from typing import Any

import numpy as np

from adamphase.arrays import Floats
from adamphase.jit import compiled_as
from adamphase.problems.source import WIDTH

_CACHE_LINE = 64


def aligned_zeros(size: int) -> Floats:
    """Zeros that start on a cache line, so that no vector straddles two."""
    spare = np.zeros(size + _CACHE_LINE // 8)
    skipped = -spare.ctypes.data % _CACHE_LINE // 8
    return spare[skipped : skipped + size]


def _align_stack(types: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        attributes = builder.function.attributes
        attributes.add("noinline")  # llvmlite writes `alignstack` only beside another attribute
        attributes.alignstack = _CACHE_LINE
        return context.get_dummy_value()

    return types.none(), codegen


@compiled_as(_align_stack)
def align_stack() -> None:
    """Start the calling kernel's stack on a cache line too, for the vectors that it spills."""


def to_tiles(rows: Floats) -> Floats:
    """One flat tile for each WIDTH columns. The last column fills up the last tile."""
    height, lanes = rows.shape
    count = -(-lanes // WIDTH)
    padded = rows.take(np.arange(count * WIDTH), axis=1, mode="clip")
    tiles = aligned_zeros(padded.size).reshape(count, height, WIDTH)
    tiles[:] = padded.reshape(height, count, WIDTH).swapaxes(0, 1)
    return tiles.reshape(count, height * WIDTH)


def from_tiles(tiles: Floats, rows: slice, lanes: int) -> Floats:
    """A copy of some rows, with a column for each lane."""
    chosen = tiles.reshape(len(tiles), -1, WIDTH)[:, rows].swapaxes(0, 1)
    return chosen.copy().reshape(len(chosen), len(tiles) * WIDTH)[:, :lanes]
