"""What importing a module depends on: its source, and the files and variables that it reads."""

import hashlib
import os
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import psutil

from adamphase.resources import cache_root
from adamphase.user_code.modules import is_installed, source_files
from adamphase.user_code.syntax import digest, parsed

_CLOCK_SLACK_SECONDS = 2
_SMALL_FILE_BYTES = 2**18
_NO_DATA = re.compile(r"^/(proc|sys|dev|etc|usr/share)/|__pycache__|\.(py|pyc|nbi|nbc)$")
_SET_BY_RAY = ("_NUM_THREADS", "_VISIBLE_DEVICES")
_ENVIRONMENT_READERS = ("os", "posixpath", "collections.abc", __name__)
_OPEN_FILES_IN_C = {"duckdb", "h5py", "netCDF4", "polars", "pyarrow", "safetensors", "xarray"}
_being_noted: list["Inputs"] = []


@dataclass
class Inputs:
    parts: list[Path]
    """The module and its neighbours."""
    files: set[Path] = field(default_factory=set)
    """The data files, spelt as they were opened."""
    variables: set[str] = field(default_factory=set)
    has_made_files: bool = False
    _state: object = None

    def data(self) -> list[tuple[str, str]]:
        """The name and a hash of each file and variable, whatever folder they are in."""
        files = sorted(set(map(Path.resolve, self.files)), key=lambda file: file.parts[::-1])
        return [
            (f"the file {file.name}", content_of(file)) for file in files if content_of(file)
        ] + [
            (f"the environment variable {name}", digest(os.environ.get(name)))
            for name in sorted(self.variables)
        ]

    def are_unchanged(self) -> bool:
        return self._state == self._present_state()

    def may_be_newer_than_this_process(self) -> bool:
        process = psutil.Process()
        started, at_start = process.create_time() - _CLOCK_SLACK_SECONDS, process.environ()
        files = filter(os.path.isfile, [*source_files(*self.parts), *self.files])
        return any(at_start.get(name) != os.environ.get(name) for name in self.variables) or any(
            file.stat().st_ctime > started for file in files
        )

    @contextmanager
    def noting(self) -> Iterator[None]:
        """Take in what these modules read meanwhile, but not what libraries read as they load."""
        _listen_for_files()
        environment: Any = type(os.environ)
        look_up = environment.__getitem__

        def noting_look_up(variables: Any, name: Any) -> Any:
            callers = (module for module, _ in _stack() if module not in _ENVIRONMENT_READERS)
            if self._owns(next(callers, "")) and not os.fsdecode(name).endswith(_SET_BY_RAY):
                self.variables.add(os.fsdecode(name))
            return look_up(variables, name)

        _being_noted.append(self)
        environment.__getitem__ = noting_look_up
        try:
            yield
        finally:
            environment.__getitem__ = look_up
            _being_noted.pop()
        self._consult_source()
        self._state = self._present_state()

    def note_file(self, name: str, flags: int) -> None:
        importing = (module for module, function in _stack() if function == "<module>")
        if _NO_DATA.search(name) or not self._owns(next(importing, "")):
            return
        file = Path(name)
        if flags & (os.O_WRONLY | os.O_CREAT):
            self.has_made_files |= not file.exists()
        elif any(map(file.is_relative_to, self.parts)) or not (
            is_installed(file) or file.is_relative_to(cache_root())
        ):
            self.files.add(file)

    def _owns(self, module: str) -> bool:
        return any(part.stem == module.partition(".")[0] for part in self.parts)

    def _consult_source(self) -> None:
        sources = {file: parsed(file) for file in source_files(*self.parts)}
        for file, source in sources.items():
            if source.imports & _OPEN_FILES_IN_C:  # unseen, so take the files that it names
                self.files |= {at / n for n in source.file_names for at in (Path(), file.parent)}
        if self.variables >= {name for name in os.environ if not name.endswith(_SET_BY_RAY)}:
            # It went through all of them, and will use those whose name or prefix it spells out.
            texts = " ".join(text for source in sources.values() for text in source.strings)
            words = set(re.findall(r"\w+", texts))
            prefixes = tuple(word for word in words if word.endswith("_") and word != "_")
            self.variables = {n for n in self.variables if n in words or n.startswith(prefixes)}

    def _present_state(self) -> object:
        return [(file, content_of(file)) for file in source_files(*self.parts)], self.data()


def content_of(file: Path) -> str:
    """A hash, or "" if there is no such file."""
    with suppress(OSError):
        if file.is_file():
            # File times are too coarse to show a quick edit, so a small file is always read.
            status = file.stat()
            hashed = _hash.__wrapped__ if status.st_size < _SMALL_FILE_BYTES else _hash
            return hashed(file, (status.st_ino, status.st_ctime_ns, status.st_size))
    return ""


@lru_cache(maxsize=1024)
def _hash(file: Path, version: object) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _stack() -> Iterator[tuple[str, str]]:
    """The module and the function of each caller, the nearest first."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        yield str(frame.f_globals.get("__name__")), frame.f_code.co_name


@cache
def _listen_for_files() -> None:
    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if _being_noted and event == "open" and not isinstance(arguments[0], int):
            _being_noted[-1].note_file(os.fsdecode(arguments[0]), arguments[2])

    sys.addaudithook(note)
