"""Choosing the reader. A file is known by its first bytes, whatever its name."""

import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path

import pandas as pd
import pyarrow as pa

from adamphase.audit.log import Log
from adamphase.audit.readers.arrays import add_array, add_arrays, read_npy, read_npz
from adamphase.audit.readers.delimited import read_delimited
from adamphase.audit.readers.frames import add_frame, add_records, read_json, read_parquet
from adamphase.audit.readers.names import listed
from adamphase.audit.readers.recordings import read_recording
from adamphase.audit.readers.snapshots import refuse_state
from adamphase.audit.recording import MAGIC
from adamphase.errors import InputError
from adamphase.resources import user_path

_READERS = {
    MAGIC: read_recording,
    rb"\x93NUMPY": read_npy,
    rb"PK\x03\x04": read_npz,
    rb"PAR1": read_parquet,
    rb'[\s[]*{\s*"': read_json,
}


@contextmanager
def open_log(
    source: object, window: slice = slice(None), columns: object = None, stride: int = 1
) -> Iterator[Log]:
    """The gradients in a file, an array, a DataFrame or a mapping of names to arrays."""
    with ExitStack() as scratch:
        is_file = isinstance(source, str | PathLike)
        log = Log(str(source) if is_file else "the log", scratch, window, _wanted(columns), stride)
        if isinstance(source, str | PathLike):
            _read_file(log, user_path(source))
        else:
            _add_object(log, source)
        if not any(track.steps for track in log.tracks):
            where = "" if window == slice(None) else " from start to stop"
            raise InputError(f"There are no gradients in {log.name}{where}: it is empty.")
        log.notes += _notes(log)
        yield log


def _wanted(columns: object) -> list[str]:
    if columns is None:
        return []
    is_many = isinstance(columns, Iterable) and not isinstance(columns, str)
    names = list(map(str, columns)) if isinstance(columns, Iterable) and is_many else [str(columns)]
    if not names or not all(names):
        raise InputError("columns needs the names of the gradients, or a pattern such as grad/*.")
    return names


def _notes(log: Log) -> list[str]:
    texts = {
        "Left out, since they are not gradients: {}.": log.left_out,
        "Left out as metrics, since they never change sign: {}. To judge one, name it with "
        "columns=NAME.": log.one_signed,
        "Judged on the rows in which they have a value: {}.": log.with_blanks,
    }
    return [text.format(listed(names)) for text, names in texts.items() if names]


def _add_object(log: Log, source: object) -> None:
    if isinstance(source, pd.Series):
        source = source.to_frame("gradients" if source.name is None else source.name)
    if isinstance(source, pd.DataFrame):
        return add_frame(log, source)
    refuse_state("This", source)
    if isinstance(source, Mapping) and "log_history" in source:
        return add_records(log, source["log_history"])
    if isinstance(source, Mapping):
        return add_arrays(log, source)
    if isinstance(source, list) and source and isinstance(source[0], dict):
        return add_records(log, source)
    return add_array(log, source)


def _read_file(log: Log, path: Path) -> None:
    if not path.is_file():
        raise InputError(
            f"{path} is not a file. Give a recording, or a .npy, .npz, Parquet or CSV file."
        )
    with path.open("rb") as file:
        start = file.read(len(MAGIC))
    reader = next((_READERS[magic] for magic in _READERS if re.match(magic, start)), read_delimited)
    try:
        reader(log, path)
    except (zipfile.BadZipFile, EOFError, pa.ArrowException) as error:
        raise InputError(f"{path} is damaged or incomplete ({error}). Save it again.") from None
