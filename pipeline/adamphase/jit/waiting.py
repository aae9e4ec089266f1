"""Time spent without machine code: telling the user of it, and keeping it out of measured paces."""

import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger("adamphase.jit")
"""Gets one INFO record before each compilation."""


class _Clock(threading.local):
    seconds = 0.0


_clock = _Clock()


def seconds() -> float:
    """How long this thread has compiled, loaded or interpreted kernels, in all."""
    return _clock.seconds


@contextmanager
def counted() -> Iterator[None]:
    before, start = _clock.seconds, time.perf_counter()
    try:
        yield
    finally:
        _clock.seconds = before + time.perf_counter() - start


def announce(what: str) -> None:
    """Tell the log or, if that is off, a person at a terminal or a notebook."""
    message = f"Compiling {what} for this machine; later runs reuse it."
    if log.isEnabledFor(logging.INFO):
        log.info(message)
    elif not log.level and sys.stderr and (sys.stderr.isatty() or "ipykernel" in sys.modules):
        print(message, file=sys.stderr)
