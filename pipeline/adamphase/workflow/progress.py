"""A run's progress on standard error: a bar on a terminal, plain lines elsewhere."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from adamphase.sweeps.engines.engine import Tally

LINE_SECONDS = 10.0


@dataclass(frozen=True)
class Progress:
    fraction: float
    seconds: float
    seconds_left: float | None
    workers: int
    is_upper_bound: bool = False
    """Whether stopping targets may end the run well before `seconds_left`."""

    def __str__(self) -> str:
        left = (
            "time left unknown"
            if self.seconds_left is None
            else f"{'at most ' * self.is_upper_bound}{duration(self.seconds_left)} left"
        )
        workers = f"{self.workers or 'waiting for'} worker{'s' * (self.workers != 1)}"
        return f"{int(100 * self.fraction)}% after {duration(self.seconds)}, {left}, {workers}"


def duration(seconds: float) -> str:
    for unit, length, least in (("days", 86400, 2), ("h", 3600, 1.5), ("min", 60, 1.5)):
        if seconds >= least * length:
            return f"{seconds / length:,.1f} {unit}"
    return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"


class Clock:
    """Turns tallies into progress. Its rate counts from the first result, leaving out start-up."""

    def __init__(self) -> None:
        self._start = time.monotonic()
        self._first: tuple[float, float] | None = None

    def read(self, tally: Tally) -> Progress:
        now, left = time.monotonic(), None
        if self._first is None and tally.batches:
            self._first = (now, tally.done)
        if self._first and tally.done > self._first[1]:
            left = tally.left * (now - self._first[0]) / (tally.done - self._first[1])
        fraction = tally.done / (tally.done + tally.left) if tally.left else 1.0
        left, is_upper_bound = (left, tally.is_upper_bound) if tally.left else (0.0, False)
        return Progress(fraction, now - self._start, left, tally.workers, is_upper_bound)


@contextmanager
def display(name: str) -> Iterator[Callable[[Progress], None]]:
    if not sys.stderr.isatty():
        yield _Lines(name).show
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TextColumn("{task.fields[words]}"),
    )
    with bars.Progress(*columns, console=Console(stderr=True)) as bar:
        row = bar.add_task(name, total=1.0, words="starting")
        yield lambda progress: bar.update(row, completed=progress.fraction, words=str(progress))


class _Lines:
    def __init__(self, name: str) -> None:
        self._name = name
        self._next_at = 0.0

    def show(self, progress: Progress) -> None:
        if progress.seconds >= self._next_at:
            self._next_at = progress.seconds + LINE_SECONDS
            print(f"{self._name}: {progress}", file=sys.stderr, flush=True)
