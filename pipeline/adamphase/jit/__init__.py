"""Kernels: numerical loops that the interpreter runs for a small job, and numba for a large one.

Both run the same source and give the same bits. numba is imported only for a large job.
"""

import functools
import hashlib
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

from adamphase.jit import interpreter, waiting

F = TypeVar("F", bound=Callable[..., Any])

_TRIFLING_SECONDS = 0.02
_LOADING_SECONDS = 0.2
"""To import numba and load a first kernel from the disk."""
_COMPILING_SECONDS = 1.5
"""About half of what a large kernel takes, since compiling also serves all later processes."""

_undeclared: list[Callable[[Any], None]] = []
_declaring = threading.Lock()


def jitable(function: F) -> F:
    """Let kernels call `function`, inlined by LLVM. From Python it stays an ordinary function."""
    _undeclared.append(lambda compiler: compiler.declare(function))
    return function


def borrowing(function: F) -> F:
    """`jitable` without reference counts, which are atomic. It may take arrays but make none."""
    _undeclared.append(lambda compiler: compiler.declare(function, counts_references=False))
    return function


def subroutine(function: F) -> F:
    """`jitable` for a function so large that each copy of it would slow the compiler."""
    _undeclared.append(lambda compiler: compiler.declare(function, is_inlined=False))
    return function


def compiled_as(definition: Callable[..., Any]) -> Callable[[F], F]:
    """Let kernels call a function that Python can only imitate, such as a CPU's instruction.

    `definition` is as for numba's `intrinsic`, but its first argument is the module `numba.types`.
    """

    def declare(function: F) -> F:
        _undeclared.append(lambda compiler: compiler.declare_intrinsic(function, definition))
        return function

    return declare


def kernel(
    what: str, *, key: str = "", seconds: Callable[..., float] | None = None
) -> Callable[[F], F]:
    """Make a function a kernel, which Python can call and other kernels cannot.

    Args:
        what: Its name for a user who waits for the compiler, such as "the exact drift".
        key: For a closure made by a factory, a name for all that it closes over.
        seconds: Given the same arguments, about how long the interpreter would take. Without
            it the kernel is always compiled.
    """

    def make(function: F) -> F:
        return cast(F, Kernel(function, what, key, seconds))

    return make


class Kernel:
    _interpreted_in_all = 0.0

    def __init__(
        self,
        function: Callable[..., Any],
        what: str,
        key: str = "",
        seconds: Callable[..., float] | None = None,
    ) -> None:
        if key:
            # Machine code is linked by name, so two closures of one factory must not share theirs.
            function.__qualname__ += "_" + hashlib.sha256(key.encode()).hexdigest()[:16]
        self._function, self._what, self._seconds = function, what, seconds
        self._name = f"{function.__module__}.{function.__qualname__}".replace("<locals>.", "")
        self._dispatcher: Any = None
        self._interpreted = 0.0

    def __call__(self, *arguments: Any) -> Any:
        if self._dispatcher is None and self._is_small(arguments):
            start = time.perf_counter()
            try:
                with waiting.clock().running():
                    return interpreter.run(self._function, arguments, self._timer())
            except interpreter.Refusal:
                pass
            finally:
                self._interpreted += (seconds := time.perf_counter() - start)
                Kernel._interpreted_in_all += seconds
        return (self._dispatcher or self.dispatcher())(*arguments)

    def dispatcher(self) -> Any:
        """numba's object, which compiles or loads the kernel at its first call."""
        if self._dispatcher is None:
            with waiting.clock().running():
                from adamphase.jit.compiler import dispatcher

                self._dispatcher = dispatcher(self._function, self._name, self._what, _declare_all)
        return self._dispatcher

    def _is_small(self, arguments: tuple[Any, ...]) -> bool:
        """Whether the calls so far and this one cost less than getting the machine code would."""
        if self._seconds is None or not interpreter.is_allowed.get():
            return False
        seconds = self._seconds(*arguments)
        if self._interpreted + seconds <= _TRIFLING_SECONDS:
            return True
        seconds += Kernel._interpreted_in_all
        if seconds <= _LOADING_SECONDS and "adamphase.jit.compiler" not in sys.modules:
            return True
        return seconds <= _COMPILING_SECONDS and not self._is_stored()

    def _timer(self) -> Callable[[], bool]:
        """Tells whether a call that begins now has taken twice what any estimate is allowed."""
        start, is_stored = time.thread_time(), functools.cache(self._is_stored)

        def is_overdue() -> bool:
            half = (time.thread_time() - start) / 2
            return half > _LOADING_SECONDS and (half > _COMPILING_SECONDS or is_stored())

        return is_overdue

    def _is_stored(self) -> bool:
        from adamphase.jit.cache import is_stored

        return is_stored(self._name)


def _declare_all() -> None:
    from adamphase.jit import compiler

    with _declaring:
        while _undeclared:
            _undeclared.pop()(compiler)
