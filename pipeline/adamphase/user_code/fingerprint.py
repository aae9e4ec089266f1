"""A hash of an object, of its functions' code, and of every value that those functions read.

numba freezes globals, closure cells, defaults and attributes of modules into machine code, so all
of them count. Addresses, the module's own folder, line numbers and the order of sets do not:
another process gets the same hash from the same values.
"""

import dis
import hashlib
import os
import random
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import MISSING, fields, is_dataclass
from enum import Enum, EnumType
from functools import cached_property, lru_cache
from pathlib import Path, PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from adamphase.errors import InputError
from adamphase.user_code.modules import FOUNDATIONS, is_installed
from adamphase.user_code.syntax import digest, nested_code, parsed

Names = frozenset[str]
"""The attributes that the function in hand may take from a module."""


def fingerprint(value: object, package: str = "") -> str:
    """`package` is the user's own even if it is installed. Other libraries count by version."""
    return Survey(package).fingerprint(value)


class Survey:
    """One walk through all that some values hold and read."""

    def __init__(self, package: str = "") -> None:
        self.functions: list[tuple[Any, str]] = []
        """The user's functions and numba's wrappers of them, with their hashes. Callees first."""
        self.values: dict[str, str] = {}
        """The hashes of the variables that those functions read."""
        self.modules: set[str] = set()
        """The top-level modules that it met and that are not installed."""
        self.texts: set[str] = set()
        """The strings and paths that it met."""
        self._package, self._own = package, {package}
        place = _place(package)
        self._folders = {place.parent, place.resolve().parent} if place.name else set()
        self._seen: dict[tuple[int, Names], tuple[object, str]] = {}
        self._depth = 0

    def fingerprint(self, value: object, names: Names = frozenset()) -> str:
        try:
            return self.digest(value, names)
        except RecursionError:
            raise InputError(
                f"Your code in {self._package} reads an object that is nested too deeply to tell "
                "whether it has changed. Build that object inside the function that uses it."
            ) from None

    def digest(self, value: Any, names: Names = frozenset()) -> str:
        if isinstance(value, str | PurePath):
            self.texts.add(str(value))
        if isinstance(value, PurePath) or (isinstance(value, str) and value.startswith("/")):
            path = PurePath(value)
            inside = (path.relative_to(each) for each in self._folders if path.is_relative_to(each))
            return f"path {next(inside, value)}"
        if value is None or type(value) in (bool, int, float, complex, str, bytes):
            return ascii(value)
        is_function = isinstance(value, FunctionType) or _wrapped(value) is not None
        key = id(value), frozenset() if is_function or isinstance(value, type) else names
        if key not in self._seen:
            self._seen[key] = value, f"cycle {self._depth}"  # holding it keeps its id unique
            self._depth += 1
            try:
                self._seen[key] = value, digest(list(self._describe(value, key[1])))
            finally:
                self._depth -= 1
            if is_function and self._is_own(_home(_wrapped(value) or value)):
                self.functions.append(self._seen[key])
        return self._seen[key][1]

    def _describe(self, value: Any, names: Names) -> Iterator[object]:
        if isinstance(value, ModuleType):
            yield from self._module(value, names)
        elif isinstance(value, type):
            yield from self._class(value)
        elif isinstance(value, FunctionType):
            yield from self._function(value)
        elif isinstance(value, np.ndarray | np.generic):
            yield isinstance(value, np.generic), value.shape
            yield from self._array(value)
        elif isinstance(value, set | frozenset):
            yield sorted(self.digest(each, names) for each in value)
        else:
            yield self.digest(type(value))
            yield [self.digest(each, names) for each in self._contents(value)]

    def _contents(self, value: Any) -> list[object]:
        if _belongs_to_the_process(value):
            return []
        if (function := _wrapped(value)) is not None:
            if _home(type(value)) == "numba":
                self._own.add(_home(function))
            options = getattr(value, "targetoptions", {})
            return [function, *sorted((name, each) for name, each in options.items() if each)]
        if is_dataclass(value):
            # Defaults belong to the class, so a later release can add a field and keep results.
            defaults = {field.name: field.default for field in fields(value)}
            every = {name: getattr(value, name, None) for name in defaults}
            every |= getattr(value, "__dict__", {})
            held = {n: each for n, each in every.items() if each is not defaults.get(n, MISSING)}
            self._own |= {_home(each) for each in held.values() if isinstance(each, FunctionType)}
            return [held]
        if isinstance(value, tuple | list):
            return [*getattr(value, "_fields", ()), *value]
        if type(value) is dict:
            return [each for pair in value.items() for each in pair]
        if isinstance(value, Mapping):
            return [dict(value)]
        if isinstance(value, Enum):
            return [value.name, value.value]
        if isinstance(value, property | cached_property):
            return [value.fget if isinstance(value, property) else value.func]
        if isinstance(value, CodeType):
            arguments = value.co_varnames[: value.co_argcount + value.co_kwonlyargcount]
            names = arguments, value.co_freevars, value.co_names
            return [value.co_code, value.co_consts, names, value.co_exceptiontable]
        if _home(type(value)) == "numba" and hasattr(value, "is_precise"):  # one of its types
            return [re.sub(r"#\w+", "", str(value))]
        return _pickled_state(value)

    def _array(self, array: Any) -> Iterator[object]:
        if array.dtype.names:  # the padding between fields is arbitrary
            yield [(name, self.digest(array[name])) for name in array.dtype.names]
        elif array.dtype.hasobject or np.ma.isMaskedArray(array):
            yield self.digest(array.tolist())
        else:
            content = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
            yield array.dtype.str, hashlib.sha256(content.data).hexdigest()

    def _function(self, function: FunctionType) -> Iterator[object]:
        code, home = function.__code__, _home(function)
        global_names, names = _names_in(code)
        held = {}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # an empty cell
                held[name] = cell.cell_contents
        if not self._is_own(home):
            yield _library(home), code.co_qualname, self.digest(_wrapped(function) or held)
            return
        source = parsed(Path(code.co_filename))
        yield source.definition(code) or self.digest(code)
        read = sorted((global_names | source.overloads) & function.__globals__.keys())
        held |= {name: function.__globals__[name] for name in read}
        yield self.digest((held, function.__defaults__, function.__kwdefaults__), names)
        self.values |= {
            n: self.digest(each, names) for n, each in held.items() if not callable(each)
        }
        yield self.digest({name: each for name, each in vars(function).items() if name[0] != "_"})

    def _module(self, module: ModuleType, names: Names) -> Iterator[object]:
        home = module.__name__.partition(".")[0]
        yield module.__name__
        if home not in FOUNDATIONS:
            # A library's __getattr__ may import or warn, so only the user's own is asked.
            has = (
                (lambda n: hasattr(module, n)) if self._is_own(home) else vars(module).__contains__
            )
            yield [(n, self.digest(getattr(module, n), names)) for n in sorted(names) if has(n)]

    def _class(self, kind: type) -> Iterator[object]:
        yield kind.__qualname__
        if not self._is_own(_home(kind)):
            yield _library(_home(kind))
        elif isinstance(kind, EnumType):
            yield self.digest(dict(kind.__members__))
        else:
            written = {name: each for name, each in vars(kind).items() if _is_written(name, each)}
            methods = (_wrapped(each) or each for each in written.values())
            codes = (each.__code__ for each in methods if isinstance(each, FunctionType))
            names = frozenset().union(*(_names_in(code)[1] for code in codes))
            yield self.digest((kind.__bases__, written), names)

    def _is_own(self, package: str) -> bool:
        if package in FOUNDATIONS:
            return False
        if not is_installed(_place(package)):
            self.modules.add(package)
        return package in self._own or package in self.modules


def _place(package: str) -> Path:
    """The file or folder that a top-level module was loaded from."""
    members = getattr(sys.modules.get(package), "__dict__", {})
    return Path(next(iter(members.get("__path__", ())), None) or members.get("__file__") or "")


def _home(value: object) -> str:
    """The top-level module that defines a function or class. Decorators can forge `__module__`."""
    namespace = value.__globals__ if isinstance(value, FunctionType) else {}
    return str(namespace.get("__name__") or getattr(value, "__module__", "")).partition(".")[0]


def _belongs_to_the_process(value: object) -> bool:
    """The environment and the global generators, which every scipy distribution holds, say."""
    generators = (getattr(draw, "__self__", None) for draw in (random.random, np.random.random))
    return any(value is each for each in (os.environ, *generators))


def _library(package: str) -> str:
    if package in FOUNDATIONS:
        return "python" if package in sys.stdlib_module_names else package
    return f"{package} {getattr(sys.modules.get(package), '__version__', '')}"


def _wrapped(value: object) -> Any:
    """The function inside a decorator's result, such as numba's, or None."""
    if isinstance(value, staticmethod | classmethod):
        return value.__func__
    if not callable(value) or isinstance(value, type):
        return None
    return getattr(value, "__dict__", {}).get("__wrapped__")


@lru_cache(maxsize=1024)
def _names_in(code: CodeType) -> tuple[Names, Names]:
    """The globals that it reads, and those with its attributes. `__doc__` and the like are not."""
    codes = list(nested_code(code))
    names = frozenset(n for each in codes for n in each.co_names if not n.startswith("__"))
    steps = (step for each in codes for step in dis.get_instructions(each))
    return names & {s.argval for s in steps if s.opname in ("LOAD_GLOBAL", "LOAD_NAME")}, names


def _is_written(name: str, member: object) -> bool:
    """Whether a class has this member from its author, not from Python or `dataclass`."""
    if isinstance(function := _wrapped(member) or member, FunctionType):
        is_generated = function.__code__.co_filename.startswith("<") or "__annotate" in name
        return not is_generated and (name[0] != "_" or _home(function) not in FOUNDATIONS)
    return not name.startswith(("__", "_abc_"))


def _pickled_state(value: Any) -> list[object]:
    """What pickle would save of any other object. Of a lock or an open file, that is nothing."""
    if isinstance(value, np.ufunc):
        return [value.__name__]
    try:
        reduced = value.__reduce_ex__(4)
    except Exception:  # each type raises its own
        return []
    if isinstance(reduced, str):
        return [getattr(value, "__module__", None), reduced]
    return [list(each) if isinstance(each, Iterator) else each for each in reduced]
