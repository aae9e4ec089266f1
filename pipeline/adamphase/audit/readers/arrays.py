"""Arrays in memory, .npy files and .npz files. The first axis is the step."""

import math
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adamphase.audit.log import Log, Matrix, Track
from adamphase.audit.readers.selection import Selection
from adamphase.audit.readers.snapshots import refuse_one_step, refuse_state
from adamphase.audit.readers.steps import HEAD_ROWS, counts_steadily, note_missing_steps, pace_of
from adamphase.errors import InputError


def add_array(log: Log, raw: object) -> None:
    _add_alone(log, _in_memory("gradients", raw))


def read_npy(log: Log, path: Path) -> None:
    _add_alone(log, _opener(path, log.name))


def add_arrays(log: Log, arrays: Mapping[Any, object]) -> None:
    """Each array is a parameter."""
    named = {str(name): raw for name, raw in arrays.items()}
    scalars = [name for name, raw in named.items() if np.isscalar(raw)]
    log.left_out += scalars
    names = [name for name in named if name not in scalars]
    _add_named(log, names, lambda name: _in_memory(name, named[name]))


def read_npz(log: Log, path: Path) -> None:
    """Each member is unpacked to a temporary file, so that none has to fit in memory."""
    folder = Path(log.scratch.enter_context(tempfile.TemporaryDirectory()))
    openers = {}
    with zipfile.ZipFile(path) as archive:
        if any(member.endswith("/data.pkl") for member in archive.namelist()):
            raise InputError(
                f"{path} was written by torch.save, whose pickles are not opened. A checkpoint "
                "holds no gradients: record them with adamphase.record, or save a tensor of "
                "steps by coordinates with numpy.save."
            )
        if not all(member.endswith(".npy") for member in archive.namelist()):
            raise InputError(
                f"{path} is an archive but no .npz file. Export a workbook as CSV, and save "
                "tensors with numpy.save."
            )
        for number, member in enumerate(archive.namelist()):
            name, unpacked = member.removesuffix(".npy"), folder / str(number)
            with archive.open(member) as source, unpacked.open("wb") as target:
                try:
                    shutil.copyfileobj(source, target)
                except zlib.error as error:
                    raise zipfile.BadZipFile(error) from None
            openers[name] = _opener(unpacked, f"{name} in {path}")
    refuse_state(log.name, openers)
    log.left_out += [name for name in openers if openers[name]().size == 1]
    _add_named(log, [name for name in openers if openers[name]().size != 1], openers.__getitem__)


def _in_memory(name: str, raw: object) -> Matrix:
    try:
        array = np.asarray(raw)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{name} cannot be read as an array of numbers: {error}") from None
    if np.ma.is_masked(raw):
        raise InputError(f"{name} has masked entries. Leave out those steps, or fill them.")
    return lambda: array


def _opener(path: Path, place: str) -> Matrix:
    try:
        np.lib.format.open_memmap(path, "r")
    except (ValueError, SyntaxError) as error:
        raise InputError(
            f"{place} is no complete array of plain numbers ({error}). Save it again with "
            "numpy.save, as floats."
        ) from None
    return lambda: np.asarray(np.lib.format.open_memmap(path, "r"))


def _add_alone(log: Log, opener: Matrix) -> None:
    if log.wanted:
        raise InputError(f"The columns of {log.name} have no names. Slice the array instead.")
    _add(log, "gradients", _track(log, "gradients", opener))


def _add_named(log: Log, names: Sequence[str], load: Callable[[str], Matrix]) -> None:
    selection = Selection(log, names)
    openers = {number: load(names[number]) for number in selection.gradients}
    if not log.wanted:
        refuse_one_step(log.name, {names[n]: opener().shape for n, opener in openers.items()})
    counting = [
        n
        for n, name in enumerate(selection.names)
        if (n in openers or name.is_row_number)
        and not selection.is_insisted_on(n)
        and _counts(openers.get(n) or load(name.text))
    ]
    log.left_out += [names[n] for n in counting if openers.pop(n, None)]
    others = [n for n in counting if not selection.names[n].is_tally]
    counters = {names[n]: load(names[n])().squeeze() for n in [*selection.steps, *others]}
    paces = []
    for number, opener in openers.items():
        name, track = names[number], _track(log, names[number], opener)
        may_be_metric = opener().ndim == 1 or selection.names[number].suggests_metric
        if may_be_metric and track.steps and len(track.columns) and selection.is_in_doubt(number):
            lowest, highest = track.extremes()
            if not selection.keeps(number, lowest.min(), highest.max()):
                continue
        for counter, steps in counters.items():
            if steps.shape == (len(opener()),) and steps.dtype.kind in "fiu":
                paces.append((name, pace := pace_of(log, counter, [steps[log.window]])))
                track = replace(track, is_thinned=pace.is_thinned)
                break
        _add(log, name, track)
    if (log.one_signed or counting) and not log.indices:
        raise selection.no_gradients()
    note_missing_steps(log, paces)


def _counts(opener: Matrix) -> bool:
    array = opener()
    is_series = array.ndim == 1 and array.dtype.kind in "fiu" and len(array) > 1
    return (
        is_series
        and float(array[1]).is_integer()
        and bool(counts_steadily(array[:HEAD_ROWS].astype(np.float64)))
    )


def _track(log: Log, name: str, opener: Matrix) -> Track:
    """All of an array, as it would stand among the log's coordinates if it were added next."""
    array = opener()
    if array.dtype.kind not in "fiu" or not array.ndim:
        raise InputError(
            f"{name} in {log.name} has type {array.dtype} and shape {array.shape}, but it must "
            "be an array of real numbers, with one row a step."
        )
    steps, width = len(array), math.prod(array.shape[1:])
    log.refuse_too_many(width)

    def reshaped() -> NDArray[Any]:
        return opener().reshape(steps, width)

    matrix: Matrix = reshaped
    if array.ndim > 2 and not array.flags.c_contiguous:  # each reshaping would copy it all
        matrix = log.spool((step.reshape(1, width) for step in array), width)
    columns = np.arange(width)
    return Track(matrix, columns, len(log.indices) + columns, range(steps)[log.window])


def _add(log: Log, name: str, track: Track) -> None:
    steps, width = track.matrix().shape
    log.name_coordinates(name, range(width))
    log.add_track(track)
    if width > steps > 0:
        log.notes.append(
            f"{name} was read as {steps:,} steps of {width:,} coordinates. If its rows are "
            "coordinates, transpose it."
        )
