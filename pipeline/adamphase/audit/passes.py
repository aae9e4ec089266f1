"""The two passes over a track: a survey of its gradients, and a replay of the optimizer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate, islice, takewhile
from typing import TypeAlias

import numpy as np

from adamphase.arrays import Floats, Ints
from adamphase.audit.bias import FEWEST_BLOCKS, Sums, Tally, block_lengths, carried_signs
from adamphase.audit.histogram import add_to_histogram, empty_histogram
from adamphase.audit.intervals import BATCHES, Series
from adamphase.audit.log import LARGEST_GRADIENT, Log, Track
from adamphase.audit.settings import Settings
from adamphase.audit.stepping import Stepping, has_denominator
from adamphase.jit import kernel

_LEAST_WEIGHT = 1e-30
"""Below it v has overflowed, or nearly, and steps of 0 must not pass for unbiased ones."""

_AddBias: TypeAlias = Callable[[Tally, Floats, Floats, Floats], Floats]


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
    bias: Tally
    """Empty unless it was asked for, and the rule has a denominator."""


def survey(log: Log, track: Track) -> Survey:
    totals, histogram = _Totals(track), empty_histogram(len(track.columns))
    for chunk in track.chunks():
        log.refuse_unusable(track, chunk, totals.done)
        totals.add(chunk)
        add_to_histogram(chunk, histogram)
    return Survey(totals.series(), histogram)


def earlier_chunks(track: Track) -> Iterator[Floats]:
    """The rows before its steps. `start` may be there to pass over unusable values: they are 0."""
    for chunk in replace(track, steps=range(track.steps.start)).chunks():
        chunk[~(np.abs(chunk) <= LARGEST_GRADIENT)] = 0
        yield chunk


def replay_steps(
    track: Track,
    settings: Settings,
    *,
    add_bias: _AddBias | None = None,
    shift: Floats | None = None,
) -> Replayed:
    """The track's steps, on the optimizer's path from the log's first row.

    `add_bias` is the method of `Tally` that takes in each block, if the bias is wanted.
    `shift` is taken from every gradient.
    """
    run, totals = Stepping(settings, len(track.columns)), _Totals(track)
    for chunk in earlier_chunks(track):
        run.feed(chunk if shift is None else chunk - shift, np.array([len(chunk)]))
    bias = Tally(len(track.columns))
    add_bias = add_bias if has_denominator(settings.preset.rule()) else None
    ends, momentum_total = _block_ends(len(track.steps), settings.beta1), 0.0
    lengths, signs = np.diff(ends, prepend=0), np.zeros((len(track.columns), 1))
    for chunk in track.chunks():
        if shift is not None:
            chunk -= shift
        blocks = slice(*np.searchsorted(ends, [totals.done, totals.done + len(chunk)], "right"))
        *sums, momentum = run.feed(chunk, ends[blocks] - totals.done)
        momentum_total += momentum.sum(axis=0)
        totals.add(chunk)
        if add_bias:
            by_block = Sums(lengths[blocks, None, None], *(each[..., None] for each in sums))
            signs = _add_blocks(bias, add_bias, by_block, signs)
    return Replayed(totals.series(), np.asarray(momentum_total) / len(track.steps), bias)


def steps_for_a_bound(beta1: float) -> int:
    """A shorter log leaves every bias without an upper bound."""
    return sum(islice(block_lengths(beta1), FEWEST_BLOCKS))


@lru_cache(maxsize=4)
def _block_ends(steps: int, beta1: float) -> Ints:
    """The last block takes the steps that are left over."""
    whole = list(takewhile(lambda end: end <= steps, accumulate(block_lengths(beta1))))
    return np.array([*whole[:-1], steps])


@np.errstate(invalid="ignore", over="ignore")
def _add_blocks(bias: Tally, add: _AddBias, sums: Sums, signs: Floats) -> Floats:
    """Returns the `signs` to carry on."""
    carried = np.array(list(accumulate(sums.sign_g, carried_signs, initial=signs)))
    has_stopped = (sums.w < _LEAST_WEIGHT) & (sums.abs_g > 0)
    sums = sums._replace(w=np.where(has_stopped, np.nan, sums.w))
    for block in zip(*sums.by_row(carried[:-1]), strict=True):
        add(bias, *block)
    return np.asarray(carried[-1])


class _Totals:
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


@kernel("the sums over a log", seconds=lambda chunk, *_: 1e-6 * chunk.size)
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
