"""A vocabulary in short: tokens whose frequencies differ by under 1% form a pool."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from adamphase.arrays import Floats
from adamphase.errors import InputError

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
        # Summed from each pool's lowest, so that rounding cannot put the means out of order.
        excess = seen - seen[starts].repeat(sizes.astype(np.int64))
        means = seen[starts] + np.add.reduceat(excess, starts) / sizes
        return cls(sizes, means, len(frequencies) - len(seen))

    def __str__(self) -> str:
        """Such as "2 at 0, 3 at 0.1, 1 at 0.7", with every digit."""
        pairs = zip(self.sizes.tolist(), self.frequencies.tolist(), strict=True)
        return ", ".join([f"{self.unseen} at 0", *(f"{n:.0f} at {r!r}" for n, r in pairs)])

    @classmethod
    def parse(cls, text: str) -> Self:
        with suppress(ValueError):
            sizes, frequencies = np.array([pool.split(" at ") for pool in text.split(",")], float).T
            is_rising = len(sizes) > 2 and not frequencies[0] and (np.diff(frequencies) >= 0).all()
            if is_rising and abs((sizes * frequencies).sum() - 1) < 1e-9:
                return cls(sizes[1:], frequencies[1:], int(sizes[0]))
        raise InputError("The counts that the config holds are damaged. Name their file again.")

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(str(self).encode()).hexdigest()
