"""Recordings. A coordinate's log holds only the steps at which the optimizer updated it."""

import hashlib
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from adamphase.audit.log import Log, Track, mapped
from adamphase.audit.recording import read_header


def read_recording(log: Log, path: Path) -> None:
    header, offset = read_header(path)
    dtype = np.dtype(header.row_type)
    steps = (path.stat().st_size - offset) // (header.width * dtype.itemsize)  # whole rows only
    file = log.scratch.enter_context(path.open("rb"))
    matrix = mapped(file, dtype, (steps, header.width), offset)
    log.groups = header.groups
    for sample in header.samples:
        log.name_coordinates(sample.name, sample.indices)
    groups = [sample.group for sample in header.samples for _ in sample.indices]

    columns = np.arange(header.width)
    everything = Track(matrix, columns, columns, range(steps)[log.window])
    alike = defaultdict(list)
    for column, gaps in enumerate(_gap_patterns(log, everything)):
        alike[groups[column], gaps].append(column)
    for (group, gaps), members in alike.items():
        track = replace(everything.select(np.array(members)), group=group)
        if gaps is not None:
            track = _without_gaps(log, track)
        log.add_track(track)


def _without_gaps(log: Log, track: Track) -> Track:
    """The steps before the window are kept too, since the replay begins with them."""
    whole = replace(track, steps=range(track.steps.stop))
    kept = log.spool((c[~np.isnan(c[:, 0])] for c in whole.chunks()), len(track.columns))
    earlier = whole.select(slice(1)).chunks(stop=track.steps.start)
    steps = range(sum(int((~np.isnan(chunk)).sum()) for chunk in earlier), len(kept()))
    return replace(track, matrix=kept, columns=np.arange(len(track.columns)), steps=steps)


def _gap_patterns(log: Log, track: Track) -> list[bytes | None]:
    """For each column, a digest of the steps that passed it over, or None if none did."""
    digests: dict[int, Any] = defaultdict(hashlib.blake2b)
    for part in replace(track, steps=range(track.steps.start)), track:
        start = 0
        for chunk in part.chunks():
            gaps = np.isnan(chunk)
            for column in np.flatnonzero(gaps.any(axis=0)).tolist():
                digests[column].update(part.steps[start] + np.flatnonzero(gaps[:, column]))
            if part is track:
                chunk[gaps] = 0
                log.refuse_unusable(track, chunk, start)
            start += len(chunk)
    return [digests[n].digest() if n in digests else None for n in range(len(track.columns))]
