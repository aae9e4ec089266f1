"""Time spent without machine code: telling the user of it, and keeping it out of measured paces."""

import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger("adamphase.jit")
"""Gets an INFO record as the wait for a kernel begins."""

_SILENT_SECONDS = 20
"""A run hears of one compilation from several sides, and again as long as it lasts."""

_silent_until: dict[str, float] = {}
_own = threading.local()


class Clock:
    """How long one thread has compiled, loaded or interpreted kernels. Any thread may read it."""

    def __init__(self) -> None:
        self._state: tuple[float, float | None] = (0.0, None)

    @property
    def seconds(self) -> float:
        earlier, since = self._state
        return earlier + (0.0 if since is None else time.perf_counter() - since)

    @contextmanager
    def running(self) -> Iterator[None]:
        self._state = self.seconds, time.perf_counter()
        try:
            yield
        finally:
            self._state = self.seconds, None


def clock() -> Clock:
    """This thread's."""
    if not hasattr(_own, "clock"):
        _own.clock = Clock()
    own: Clock = _own.clock
    return own


def announce(what: str) -> None:
    """Tell the log or, if that is off, a person at a terminal or a notebook."""
    if time.monotonic() < _silent_until.get(what, 0.0):
        return
    _silent_until[what] = time.monotonic() + _SILENT_SECONDS
    message = f"Compiling {what} for this machine; later runs reuse it."
    if log.isEnabledFor(logging.INFO):
        log.info(message)
    elif log.level:
        return
    elif "ipykernel" in sys.modules:  # where stderr looks like an error
        print(message)
    elif sys.stderr and sys.stderr.isatty():
        print(message, file=sys.stderr)
