"""Walker's alias method: a weighted choice from 64 random bits and one look-up.

A table has a power of two of slots. The low bits choose a slot, and the others choose between the
slot's own outcome and its alias. A slot is one word: the threshold above, and the alias below. So
every probability is a multiple of 2^-64.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from adamphase.arrays import Floats
from adamphase.jit import borrowing, jitable, kernel

Words: TypeAlias = NDArray[np.uint64]

RAREST = 2.0**-65
"""An outcome that is less likely than this is never drawn."""


def alias_tables(probabilities: Floats) -> Words:
    """A table for each row."""
    count, outcomes = probabilities.shape
    size = 1 << max(outcomes - 1, 1).bit_length()
    shares = np.zeros((count, size))
    shares[:, :outcomes] = probabilities * (size / probabilities.sum(axis=1, keepdims=True))
    aliases = np.tile(np.arange(size), (count, 1))
    _pair_up(shares, aliases)
    thresholds = np.rint(np.where(aliases == np.arange(size), 0, shares) * (2.0**64 / size))
    highest = np.uint64(2**64 // size - 1)
    thresholds = np.minimum(thresholds.astype(np.uint64), highest)
    words: Words = thresholds * np.uint64(size) + aliases.astype(np.uint64)
    return words


@borrowing
def choose(slots: Words, start: np.uint64, mask: np.uint64, bits: np.uint64) -> np.uint64:
    """The outcome, from the table of `mask` + 1 slots at `start`."""
    return outcome_of(slots[start + (bits & mask)], mask, bits)


@jitable
def outcome_of(slot: np.uint64, mask: np.uint64, bits: np.uint64) -> np.uint64:
    """From the slot that the low bits chose."""
    return bits & mask if (bits | mask) < slot else slot & mask


@kernel("the table for drawing values")
def _pair_up(shares: Floats, aliases: NDArray[np.int64]) -> None:
    """Top up each slot whose share is below 1 from one whose share is above."""
    count, size = shares.shape
    for row in range(count):
        donor = 0
        for slot in range(size):
            short = slot
            while shares[row, short] < 1.0 and aliases[row, short] == short:
                while donor < size and shares[row, donor] < 1.0:
                    donor += 1
                if donor == size:  # only rounding is left
                    break
                aliases[row, short] = donor
                shares[row, donor] -= 1.0 - shares[row, short]
                short = donor
