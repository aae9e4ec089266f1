"""What a column that counts shows: rows out of order, and steps that were not logged."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from adamphase.arrays import Bools, Floats
from adamphase.audit.log import Log
from adamphase.audit.readers.names import listed
from adamphase.errors import InputError

_MOST_MISSING = 0.01
"""The share of steps that a replay does without, such as those that a loss scaler skips."""
HEAD_ROWS = 1000
"""Of a column, to tell what it holds."""
_FEWEST_ROWS = 10
_MOSTLY = 0.8


@dataclass(frozen=True)
class Pace:
    """How fast a counter rises over the rows of some coordinates."""

    counter: str
    rise: float
    stride: int

    @property
    def missing(self) -> float:
        return 1 - self.stride / self.rise

    @property
    def is_thinned(self) -> bool:
        return bool(self.missing > _MOST_MISSING)


def counts_steadily(head: Floats) -> Bools:
    """Marks the columns of whole numbers that only rise or only fall."""
    with np.errstate(invalid="ignore"):
        rises = np.diff(head, axis=0)
    is_steady = (rises > 0).all(0) | (rises < 0).all(0)
    return np.asarray((head == np.floor(head)).all(0) & is_steady & (len(head) >= _FEWEST_ROWS))


def keeps_books(head: Floats) -> Bools:
    """Marks the columns that begin like a flag, a count or a clock."""
    marks = np.asarray((head >= 0).all(0))
    head = head[:, marks]
    is_count = (head == np.floor(head)).all(0) & (head != head[0]).any(0)
    marks[marks] = is_count | (head[1:] > head[:-1]).all(0)
    return marks


def mostly_rises(head: Floats) -> bool:
    """As the number of a batch does, which starts again in each epoch."""
    is_whole = not (head > np.floor(head)).any()
    return is_whole and bool((np.diff(head) > 0).sum() > _MOSTLY * len(head))


def pace_of(
    log: Log, counter: str, chunks: Iterable[NDArray[np.generic]], must_rise: bool = True
) -> Pace:
    steps, total, count = np.empty(0), 0.0, 0
    for chunk in chunks:
        if not np.isfinite(chunk).all():
            raise InputError(
                f"In {log.name}, {counter} is not always finite. Correct or remove it."
            )
        steps = np.append(steps[-1:], chunk)
        rises = np.diff(steps)
        if must_rise and not (rises > 0).all():
            row = np.argmin(rises > 0)
            raise InputError(
                f"In {log.name}, {counter} {steps[row + 1]:.15g} follows {steps[row]:.15g}. Order "
                "matters: give each step one row, in rising order, and each coordinate a column."
            )
        total, count = total + rises[rises > 0].sum(), count + int((rises > 0).sum())
    return Pace(counter, total / count if count else log.stride, log.stride)


def note_missing_steps(log: Log, paces: Sequence[tuple[str, Pace]]) -> None:
    """`paces` has one for each parameter."""
    thinned = [(name, pace) for name, pace in paces if pace.is_thinned]
    if thinned:
        pace = thinned[0][1]
        log.notes.append(
            f"No verdict on {listed([name for name, _ in thinned])}: {pace.counter} rises by "
            f"{pace.rise:,.6g} a row, so {100 * pace.missing:.3g}% of the steps are missing, and "
            "Adam's path depends on them all. Only the mean and the drift of independent draws "
            "are given. Log every step, or choose an unbroken stretch with start and stop. If "
            f"each row is one update, and {pace.counter} counts tokens, samples or batches, give "
            f"stride={np.ceil(pace.rise):.0f}."
        )
    few = [pace for _, pace in paces if pace.missing > 0 and not pace.is_thinned]
    if few:
        pace = max(few, key=lambda pace: pace.missing)
        log.notes.append(
            f"Going by {pace.counter}, {100 * pace.missing:.2g}% of the steps are missing. They "
            "are taken for steps that the optimizer skipped."
        )
