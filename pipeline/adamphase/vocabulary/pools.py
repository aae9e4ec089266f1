"""A vocabulary in short: tokens whose frequencies differ by under 1% form a pool."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from adamphase.arrays import Floats

POOL_WIDTH = 2.0**-7
"""Of a pool's frequencies, relative to the lowest."""
_DROPPED_BITS = 52 - 7


@dataclass(frozen=True, eq=False)
class Pools:
    """All that the common drift and the excess loss depend on."""

    sizes: Floats
    frequencies: Floats
    """The mean in each pool: positive and rising. The rarest and the commonest token are alone."""
    unseen: int
    """How many tokens have the count 0."""

    @classmethod
    def of(cls, frequencies: Floats) -> Self:
        seen = np.sort(frequencies)
        seen = seen[np.searchsorted(seen, 0.0, "right") :]
        keys = seen.view(np.int64) >> _DROPPED_BITS
        keys[0], keys[-1] = keys[0] - 1, keys[-1] + 1
        starts = np.append(0, np.flatnonzero(keys[1:] != keys[:-1]) + 1)
        sizes = np.diff(starts, append=len(seen)).astype(np.float64)
        return cls(sizes, np.add.reduceat(seen, starts) / sizes, len(frequencies) - len(seen))
