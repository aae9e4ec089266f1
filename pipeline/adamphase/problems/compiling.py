"""Compiling functions that users may have written."""

import inspect
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any, cast

from numba import typeof, types
from numba.core.caching import NullCache
from numba.core.errors import NumbaError

from adamphase.errors import InputError
from adamphase.jit import F, Kernel, borrowing, jitable
from adamphase.resources import PACKAGE
from adamphase.user_code.fingerprint import Survey, fingerprint
from adamphase.user_code.modules import is_installed

_LAST_CAUSE = re.compile(r".*(?:nopython frontend\)\n|TypingError: (?!Failed))\s*([^\n]+)", re.S)
_PLACE = re.compile(r'(?:During: .* at |File ")(.+?)(?: \(|", line )(\d+)')
_MARK = "_with_values_"

_copies: dict[str, Any] = {}
_trials: dict[str, Any] = {}
_preparing = threading.RLock()
"""Threads that bring the same function share one copy and one trial."""


def inlined(function: F) -> F:
    """`jitable` with the values that it reads now, also if it has a numba decorator already."""
    plain = cast(FunctionType, getattr(function, "py_func", function))
    if _top_module(plain) == PACKAGE.name:
        return cast(F, jitable(plain))
    survey = Survey(_top_module(plain))
    digest = survey.digest(plain)
    with _preparing:
        if digest not in _copies:
            for helper, its_digest in survey.functions[:-1]:
                _renew(helper, its_digest, survey)
            _copies[digest] = jitable(_copy(plain, plain.__name__ + _MARK + digest))
    return cast(F, _copies[digest])


def _copy(function: FunctionType, name: str) -> FunctionType:
    """numba keeps what it has compiled for a function, whatever becomes of its globals."""
    parts = function.__name__, function.__defaults__, function.__closure__
    copy = FunctionType(function.__code__, dict(function.__globals__), *parts)
    copy.__kwdefaults__, copy.__qualname__ = function.__kwdefaults__, name
    return copy


def _top_module(function: FunctionType) -> str:
    return str(function.__module__).partition(".")[0]  # which is None after a bare `exec`


def _renew(helper: Any, digest: str, survey: Survey) -> None:
    """Keep machine code that holds other values out of the kernels that call `helper`.

    Such code can come from an earlier call, from `cache=True`, or from another kernel, because
    machine code is linked by name.
    """
    is_wrapped = any(_inside(each) is helper for each, _ in survey.functions)
    function = _inside(helper) or helper
    if is_wrapped or not isinstance(function, FunctionType):
        return
    name, _, earlier = function.__qualname__.partition(_MARK)
    if earlier != digest:
        if earlier and function is helper:
            raise InputError(
                f"A value that {name} reads has changed since numba compiled it. Decorate it with "
                "numba.njit, or start Python again."
            )
        function.__qualname__ = name + _MARK + digest
        if function is not helper:
            _recompile(helper)
        else:  # what an `overload` defines inside itself is compiled, and cached, by its own name
            inner = (
                each.replace(co_qualname=each.co_qualname + _MARK + digest)
                if isinstance(each, CodeType)
                else each
                for each in function.__code__.co_consts
            )
            function.__code__ = function.__code__.replace(co_consts=tuple(inner))


def _inside(wrapper: Any) -> Any:
    """The function that numba has wrapped, or None."""
    return wrapper.__wrapped__ if type(wrapper).__module__.startswith("numba.") else None


def _recompile(wrapper: Any) -> None:
    """Only `njit` has a public way to do this."""
    try:
        if hasattr(wrapper, "recompile"):
            wrapper.recompile()
        elif hasattr(wrapper, "native_name"):  # cfunc
            wrapper._cache = NullCache()
            wrapper.compile()
        else:  # vectorize and guvectorize
            dispatcher = wrapper._dispatcher
            dispatcher.cache, signatures = NullCache(), list(dispatcher.overloads)
            dispatcher.overloads.clear()
            for signature in signatures:
                wrapper._lower_me.libs.append(dispatcher.compile(signature).library)
    except AttributeError as error:
        wrapper.__wrapped__.__qualname__ = wrapper.__name__  # so that it is refused next time too
        raise InputError(
            f"Cannot tell which values numba has compiled into {wrapper.__name__}. Decorate it "
            "with numba.njit."
        ) from error


def result_type(
    function: Callable[..., Any], arguments: tuple[Any, ...], owner: str, usage: str
) -> Any:
    """The numba type that `function` returns for such arguments. It is compiled, but not run."""
    plain = getattr(function, "py_func", function)
    try:
        inspect.signature(plain).bind(*arguments)
    except (TypeError, ValueError):
        plain = None
    if not isinstance(plain, FunctionType):
        raise InputError(f"The function of {owner} must be written as def {usage}.")
    key = fingerprint(plain, _top_module(plain))
    signature = (typeof(arguments),)
    with _preparing, short_compile_errors(owner, Exception):  # numba's errors lack a common base
        if key not in _trials:
            _trials[key] = _trial(inlined(plain), key)
        _trials[key].compile(signature)
    return next(s.return_type for s in _trials[key].nopython_signatures if s.args == signature)


def _trial(function: Callable[..., Any], key: str) -> Any:
    @borrowing
    def as_in_the_stepper(arguments: Any) -> Any:
        return function(*arguments)

    def trial(arguments: Any) -> Any:
        return as_in_the_stepper(arguments)

    return Kernel(trial, "a trial of your function", key).dispatcher()


def is_number(kind: Any) -> bool:
    return isinstance(kind, types.Float | types.Integer | types.Boolean)


def is_tuple(kind: Any, length: int) -> bool:
    return isinstance(kind, types.BaseTuple) and len(kind) == length


def is_numbers(kind: Any, length: int) -> bool:
    return is_tuple(kind, length) and all(map(is_number, kind))


def in_words(kind: Any) -> str:
    """A numba type, spelt as its author would write the value."""
    if isinstance(kind, types.BaseTuple):
        return f"({', '.join(map(in_words, kind))}{',' * (len(kind) == 1)})"
    return "float" if kind == types.float64 else str(types.unliteral(kind))


@contextmanager
def short_compile_errors(
    owner: str = "your rule or problem", errors: type[Exception] = NumbaError
) -> Iterator[None]:
    """numba reports a mistake in a hundred lines, of which one matters."""
    try:
        yield
    except InputError:
        raise
    except errors as error:
        found = _LAST_CAUSE.match(str(error))
        cause = found[1] if found else " ".join(str(error).split())[:200]
        named = _PLACE.findall(str(error))
        places = [each for each in named if not is_installed(Path(each[0]).resolve())]
        where = " at {}, line {}".format(*places[0]) if places else ""
        raise InputError(
            f"numba cannot compile {owner}{where}: {cause.rstrip('.')}. Write "
            "update(g, memory, hyperparameters, step) to return (u, memory), and gradient(x, j, "
            "parameters) to return a tuple like x. Decorate their helpers with numba.njit."
        ) from error
