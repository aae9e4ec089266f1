"""An engine that computes in the driver while the work looks shorter than Ray's start-up."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future

from adamphase.jit import waiting
from adamphase.sweeps.batch import Batch
from adamphase.sweeps.engines.engine import Engine, Tally
from adamphase.sweeps.grid import Product
from adamphase.sweeps.worker import Outcome, compute_batch

_LONGEST_BATCH = 0.5
"""Seconds. What is handed to the driver's thread cannot move to Ray."""
_FIRST_PACE = 0.5
"""Real seconds per rough second, until measured. It is low: a late start of Ray costs little."""
_WEIGHT_OF_FIRST_PACE = 2.0
"""In rough seconds. It keeps the imports in a tiny first batch from passing for its pace."""


def seconds_waiting(tally: Tally, spent: float) -> float:
    """A forecast of the work that is not handed out, on one core, after `spent` seconds of work."""
    begun = tally.done + tally.running
    pace = (spent + _FIRST_PACE * _WEIGHT_OF_FIRST_PACE) / (begun + _WEIGHT_OF_FIRST_PACE)
    # A search may well go on for as long again, and so may work whose estimates are far too low.
    again = 1.0 if tally.is_upper_bound else min(1.0, tally.waiting / (begun or 1))
    return max(pace * tally.waiting, again * spent)


class _Computation:
    """One batch in a thread. A kernel cannot be interrupted, so the main thread stays free."""

    def __init__(self, product: Product, batch: Batch) -> None:
        self.future: Future[Outcome] = Future()
        self._start, self._waiting = time.perf_counter(), waiting.Clock()
        self._end: float | None = None
        self._thread = threading.Thread(target=self._compute, args=(product, batch), daemon=True)
        self._thread.start()

    @property
    def seconds(self) -> float:
        """So far, without the time in which it had no machine code."""
        return (self._end or time.perf_counter()) - self._start - self._waiting.seconds

    def abandon(self) -> None:
        if not self.future.done():
            from adamphase.jit.compiler import stop_compiling_in

            stop_compiling_in(self._thread)

    def _compute(self, product: Product, batch: Batch) -> None:
        self._waiting = waiting.clock()
        try:
            outcome = compute_batch(product, batch)
            self._end = time.perf_counter()
            self.future.set_result(outcome)
        except BaseException as error:
            self.future.set_exception(error)


class DriverFirstEngine(Engine):
    def __init__(
        self, start_ray: Callable[[], Engine], ray_seconds: float, deadline: float
    ) -> None:
        """`ray_seconds` is what starting and ending Ray takes."""
        self._start_ray, self._ray_seconds, self._deadline = start_ray, ray_seconds, deadline
        self._ray: Engine | None = None
        self._latest: _Computation | None = None
        self._earlier_seconds = 0.0

    def close(self) -> None:
        if self._latest:
            self._latest.abandon()

    def review(self, tally: Tally) -> None:
        """Move to Ray if that is worth its start. A batch that is running here is not lost."""
        if not self._ray:
            ahead = seconds_waiting(tally, self._spent)
            if min(ahead, self._deadline - time.monotonic()) > self._ray_seconds:
                self._ray = self._start_ray()

    @property
    def workers(self) -> int:
        return self._ray.workers if self._ray else 1

    @property
    def slots(self) -> int:
        return self._ray.slots if self._ray else 1

    @property
    def longest_batch(self) -> float:
        return self._ray.longest_batch if self._ray else _LONGEST_BATCH

    def submit(self, product: Product, batch: Batch) -> Future[Outcome]:
        if self._ray:
            return self._ray.submit(product, batch)
        self._earlier_seconds, self._latest = self._spent, _Computation(product, batch)
        return self._latest.future

    def outcome(self, future: Future[Outcome]) -> Outcome:
        is_here = self._latest and future is self._latest.future
        return self._ray.outcome(future) if self._ray and not is_here else future.result()

    @property
    def _spent(self) -> float:
        return self._earlier_seconds + (self._latest.seconds if self._latest else 0.0)
