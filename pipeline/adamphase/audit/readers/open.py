"""Choosing the reader. A file is known by its first bytes, whatever its name."""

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
from adamphase.audit.readers.recordings import read_recording
from adamphase.audit.readers.tables import add_frame, read_parquet
from adamphase.audit.recording import MAGIC
from adamphase.errors import InputError
from adamphase.resources import user_path

_READERS = {
    MAGIC: read_recording,
    b"\x93NUMPY": read_npy,
    b"PK\3\4": read_npz,
    b"PAR1": read_parquet,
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
        elif isinstance(source, pd.DataFrame):
            add_frame(log, source)
        elif isinstance(source, Mapping):
            add_arrays(log, source)
        else:
            add_array(log, "gradients", source)
        if not any(track.steps for track in log.tracks):
            where = "" if window == slice(None) else " from start to stop"
            raise InputError(f"There are no gradients in {log.name}{where}: it is empty.")
        if log.left_out:
            log.notes.append(f"Left out, since they are not gradients: {', '.join(log.left_out)}.")
        yield log


def _wanted(columns: object) -> list[str]:
    if columns is None:
        return []
    is_many = isinstance(columns, Iterable) and not isinstance(columns, str)
    names = list(map(str, columns)) if isinstance(columns, Iterable) and is_many else [str(columns)]
    if not names or not all(names):
        raise InputError("columns needs the names of the gradients, or a pattern such as grad/*.")
    return names


def _read_file(log: Log, path: Path) -> None:
    if not path.is_file():
        raise InputError(
            f"{path} is not a file. Give a recording, or a .npy, .npz, Parquet or CSV file."
        )
    with path.open("rb") as file:
        start = file.read(len(MAGIC))
    reader = next(
        (_READERS[magic] for magic in _READERS if start.startswith(magic)), read_delimited
    )
    try:
        reader(log, path)
    except (zipfile.BadZipFile, EOFError, pa.ArrowException) as error:
        raise InputError(f"{path} is damaged or incomplete ({error}). Save it again.") from None
