"""Running a kernel's source in the interpreter."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import SimpleNamespace
from typing import Any

import numpy as np

MOST_CELLS = 100
"""A job with more is worth machine code, however small its single calls."""

is_allowed = ContextVar("is_allowed", default=True)
_is_overdue: ContextVar[Callable[[], bool] | None] = ContextVar("is_overdue", default=None)


class Refusal(Exception):
    """The call needs machine code: it is too long, or Python raised where a CPU gives a NaN."""


@contextmanager
def allowed(is_so: bool) -> Iterator[None]:
    """A kernel sees one call at a time. A caller who knows that the job is large says so here."""
    token = is_allowed.set(is_so and is_allowed.get())
    try:
        yield
    finally:
        is_allowed.reset(token)


def stop_if_overdue() -> None:
    """An estimate cannot foresee how long a search goes on, so its loop must pass through here."""
    if (is_overdue := _is_overdue.get()) and is_overdue():
        raise TimeoutError


def run(
    function: Callable[..., Any],
    arguments: tuple[Any, ...],
    is_overdue: Callable[[], bool] | None = None,
) -> Any:
    """`function(*arguments)`. After a Refusal, the arrays among them are as they were."""
    saved = [(array, array.copy()) for array in _arrays_in(arguments) if array.flags.writeable]
    given = [_records(each) if _is_structured(each) else each for each in arguments]
    token = _is_overdue.set(is_overdue)
    try:
        with np.errstate(all="ignore"):
            result = function(*given)
    except (ArithmeticError, ValueError, TimeoutError) as error:
        for array, copy in saved:
            array[...] = copy
        raise Refusal from error
    finally:
        _is_overdue.reset(token)
    for array, records in zip(arguments, given, strict=True):
        if _is_structured(array):
            for name in array.dtype.names:
                if array[name].ndim == 1:
                    array[name] = [getattr(record, name) for record in records]
    return result


def _arrays_in(values: tuple[Any, ...]) -> Iterator[Any]:
    for value in values:
        if isinstance(value, np.ndarray):
            yield value
        elif isinstance(value, tuple):
            yield from _arrays_in(value)


def _is_structured(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.names is not None


def _records(array: Any) -> list[SimpleNamespace]:
    """Plain objects, since numpy's records are slow. Their arrays are views, and numbers copies."""
    return [
        SimpleNamespace(**{name: _plain(record[name]) for name in array.dtype.names})
        for record in array
    ]


def _plain(field: Any) -> Any:
    return memoryview(field) if field.ndim else field.item()
