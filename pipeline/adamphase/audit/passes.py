"""The two passes over a track: a survey of its gradients, and a replay of the optimizer."""

from dataclasses import dataclass, replace

import numpy as np

from adamphase.arrays import Floats
from adamphase.audit.histogram import add_to_histogram, empty_histogram
from adamphase.audit.intervals import BATCHES, Series
from adamphase.audit.log import LARGEST_GRADIENT, Log, Track
from adamphase.audit.settings import Settings
from adamphase.audit.stepping import Stepping
from adamphase.jit import kernel

_BLOCK = 512


@dataclass(frozen=True)
class Survey:
    gradients: Series
    histogram: Floats


@dataclass(frozen=True)
class Replayed:
    steps: Series
    """u, in units of the learning rate."""
    momentum_size: Floats
    """The mean of |m|."""


def survey(log: Log, track: Track) -> Survey:
    tally, histogram = _Tally(track), empty_histogram(len(track.columns))
    for chunk in track.chunks():
        log.refuse_unusable(track, chunk, tally.done)
        tally.add(chunk)
        add_to_histogram(chunk, histogram)
    return Survey(tally.series(), histogram)


def replay_steps(track: Track, settings: Settings, shift: Floats | None = None) -> Replayed:
    """The track's steps on the optimizer's path from the log's first row, less `shift` in each."""
    run, tally = Stepping(settings, len(track.columns)), _Tally(track)
    for chunk in replace(track, steps=range(track.steps.start)).chunks():
        chunk[~(np.abs(chunk) <= LARGEST_GRADIENT)] = 0  # `start` may be there to skip these
        run.feed(chunk if shift is None else chunk - shift, np.array([len(chunk)]))
    momentum_total = np.zeros(len(track.columns))
    for chunk in track.chunks():
        if shift is not None:
            chunk -= shift
        ends = np.append(np.arange(_BLOCK, len(chunk), _BLOCK), len(chunk))
        momentum_total += run.feed(chunk, ends)[4].sum(axis=0)
        tally.add(chunk)
    return Replayed(tally.series(), momentum_total / len(track.steps))


class _Tally:
    def __init__(self, track: Track) -> None:
        self._steps, self.done = len(track.steps), 0
        self._sums = np.zeros((min(BATCHES, self._steps), len(track.columns)))
        self._total, self._peak = np.zeros((2, len(track.columns)))

    def add(self, chunk: Floats) -> None:
        _add_rows(chunk, self.done, self._steps, self._sums, self._total, self._peak)
        self.done += len(chunk)

    def series(self) -> Series:
        """All NaN for a column with a value that is not finite."""
        one = np.where(np.isfinite(self._total), 1.0, np.nan)
        size = one * self._total / self._steps
        return Series(one * self._sums, self._steps, size, one * self._peak)


@kernel
def _add_rows(
    chunk: Floats, done: int, steps: int, sums: Floats, total: Floats, peak: Floats
) -> None:
    batch = done * len(sums) // steps
    for row in range(len(chunk)):
        if (done + row) * len(sums) >= (batch + 1) * steps:
            batch += 1
        for column in range(chunk.shape[1]):
            size = abs(chunk[row, column])
            sums[batch, column] += chunk[row, column]
            total[column] += size
            peak[column] = size if size > peak[column] else peak[column]
