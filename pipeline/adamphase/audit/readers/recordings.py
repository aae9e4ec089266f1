"""Recordings. A coordinate's log holds only the steps at which the optimizer updated it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from adamphase.arrays import Floats
from adamphase.audit.log import Log, Track, mapped
from adamphase.audit.readers.blanks import blank_patterns, without_blanks
from adamphase.audit.readers.selection import matching
from adamphase.audit.recording import read_header


def read_recording(log: Log, path: Path) -> None:
    header, offset = read_header(path)
    dtype = np.dtype(header.row_type)
    steps = (path.stat().st_size - offset) // (header.width * dtype.itemsize)  # whole rows only
    file = log.scratch.enter_context(path.open("rb"))
    matrix = mapped(file, dtype, (steps, header.width), offset)
    log.groups = header.groups
    names = [sample.name for sample in header.samples]
    chosen = matching(log, names) if log.wanted else range(len(names))
    samples = [header.samples[number] for number in chosen]
    for sample in samples:
        log.name_coordinates(sample.name, sample.indices)
    groups = [sample.group for sample in samples for _ in sample.indices]

    owners = np.repeat(range(len(names)), [len(sample.indices) for sample in header.samples])
    columns = np.flatnonzero(np.isin(owners, chosen))
    everything = Track(matrix, columns, np.arange(len(columns)), range(steps)[log.window])
    alike = defaultdict(list)
    for position, gaps in enumerate(blank_patterns(_checked(log, everything), len(columns))):
        alike[groups[position], gaps].append(position)
    for (group, gaps), members in alike.items():
        track = replace(everything.select(np.array(members)), group=group)
        if gaps is not None:
            track = without_blanks(log, track)
        log.add_track(track)


def _checked(log: Log, track: Track) -> Iterator[Floats]:
    """The chunks from the first row on. Those of the window must be usable."""
    yield from replace(track, steps=range(track.steps.start)).chunks()
    start = 0
    for chunk in track.chunks():
        yield chunk
        chunk[np.isnan(chunk)] = 0
        log.refuse_unusable(track, chunk, start)
        start += len(chunk)
