"""Columns that have no value in some rows, marked by NaN."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from adamphase.arrays import Floats
from adamphase.audit.log import Log, Track


def blank_patterns(chunks: Iterable[Floats], width: int) -> list[bytes | None]:
    """For each column, a digest of its blank rows, or None if it has none."""
    digests: dict[int, Any] = defaultdict(hashlib.blake2b)
    start = 0
    for chunk in chunks:
        blanks = np.isnan(chunk)
        for column in np.flatnonzero(blanks.any(axis=0)).tolist():
            digests[column].update(start + np.flatnonzero(blanks[:, column]))
        start += len(chunk)
    return [digests[n].digest() if n in digests else None for n in range(width)]


def without_blanks(log: Log, track: Track) -> Track:
    """For columns of one pattern. Rows before the window are kept: the replay begins with them."""
    whole = replace(track, steps=range(track.steps.stop))
    kept = log.spool((c[~np.isnan(c[:, 0])] for c in whole.chunks()), len(track.columns))
    earlier = whole.select(slice(1)).chunks(stop=track.steps.start)
    steps = range(sum(int((~np.isnan(chunk)).sum()) for chunk in earlier), len(kept()))
    return replace(track, matrix=kept, columns=np.arange(len(track.columns)), steps=steps)
