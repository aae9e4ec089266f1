"""A run's progress: a bar on a terminal or in a notebook, and plain lines elsewhere."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from html import escape
from typing import Any

from adamphase.sweeps.engines.engine import Tally

LINE_SECONDS = 10.0
NOTEBOOK_SECONDS = 0.5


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

    def forget_rate(self) -> None:
        self._first = None

    def read(self, tally: Tally) -> Progress:
        now, left = time.monotonic(), None
        if self._first is None and tally.batches:
            self._first = (now, tally.done)
        if self._first and tally.done > self._first[1]:
            left = tally.left * (now - self._first[0]) / (tally.done - self._first[1])
        fraction = tally.done / (tally.done + tally.left) if tally.left else 1.0
        left, is_upper_bound = (left, tally.is_upper_bound) if tally.left else (0.0, False)
        return Progress(fraction, now - self._start, left, tally.workers, is_upper_bound)


def is_in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return hasattr(ipython and ipython.get_ipython(), "kernel")


@contextmanager
def display(name: str) -> Iterator[Callable[[Progress], None]]:
    if is_in_notebook():
        with _notebook_bar(name) as show:
            yield _at_most_every(NOTEBOOK_SECONDS, show)
        return
    if not sys.stderr.isatty():
        yield _at_most_every(
            LINE_SECONDS, lambda progress: print(f"{name}: {progress}", file=sys.stderr, flush=True)
        )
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


@contextmanager
def _notebook_bar(name: str) -> Iterator[Callable[[Progress], None]]:
    """One output that is replaced in place, and is empty afterwards. It needs no widgets."""
    notebook: Any = sys.modules["IPython.display"]
    output = notebook.display({"text/plain": f"{name}: starting"}, raw=True, display_id=True)

    def show(progress: Progress) -> None:
        words = f"{name}: {progress}"
        bar = f'<progress value="{progress.fraction:.3f}"></progress> {escape(words)}'
        output.update({"text/plain": words, "text/html": bar}, raw=True)

    try:
        yield show
    finally:
        output.update({"text/plain": "", "text/html": ""}, raw=True)


def _at_most_every(seconds: float, show: Callable[[Progress], None]) -> Callable[[Progress], None]:
    next_at = 0.0

    def seldom(progress: Progress) -> None:
        nonlocal next_at
        if progress.seconds >= next_at:
            next_at = progress.seconds + seconds
            show(progress)

    return seldom
