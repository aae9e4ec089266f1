"""The file that a recording goes to. Each rank of a distributed run gets one of its own."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from io import BufferedWriter
from itertools import count
from pathlib import Path

from adamphase.audit.recording import read_header
from adamphase.errors import InputError


def refuse_existing(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} exists already. Choose another name, or pass overwrite=True.")


def create(path: Path, overwrite: bool, rank: int | None) -> BufferedWriter:
    """A rank that raised would take the others down, so it takes the next free name instead."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if rank is None:
        return path.open("wb" if overwrite else "xb")
    names = enumerate(_names(path, rank))
    while True:
        tried, name = next(names)
        with suppress(FileExistsError):
            may_replace = overwrite and (tried > 0 or not _is_another_ranks(path, rank))
            file = name.open("wb" if may_replace else "xb")
            break
    if tried > (rank > 0):
        warnings.warn(f"{path} exists already, so rank {rank} records to {name}.", stacklevel=2)
    return file


def _names(path: Path, rank: int) -> Iterator[Path]:
    yield path
    yield path.with_stem(f"{path.stem}.rank{rank}")
    yield from (path.with_stem(f"{path.stem}.rank{rank}.{again}") for again in count(2))


def _is_another_ranks(path: Path, rank: int) -> bool:
    try:
        return read_header(path)[0].rank not in (None, rank)
    except (InputError, FileNotFoundError):  # rank 0 may be writing its header just now
        return rank > 0
