"""Tables whose rows are in the order of the steps. NaN marks a cell that was left blank."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adamphase.arrays import Floats, Ints
from adamphase.audit.log import Log, Matrix, Track
from adamphase.audit.readers.blanks import blank_patterns, without_blanks
from adamphase.audit.readers.selection import Selection
from adamphase.audit.readers.steps import (
    HEAD_ROWS,
    Pace,
    counts_steadily,
    keeps_books,
    mostly_rises,
    note_missing_steps,
    pace_of,
)
from adamphase.errors import InputError

_ROW_NUMBER = "the row number"

BlankError = Callable[[int, int], InputError]
"""The error for a blank at a row and a column."""


def add_table(
    log: Log, selection: Selection, chunks: Iterable[NDArray[Any]], blank_error: BlankError
) -> None:
    """Add each gradient as a parameter. The chunks hold the columns of `selection.read`."""
    has_blanks = False

    def watched() -> Iterator[NDArray[Any]]:
        nonlocal has_blanks
        for chunk in chunks:
            has_blanks = has_blanks or bool(np.isnan(chunk).any())
            yield chunk

    matrix = log.spool(watched(), len(selection.read))
    rows = range(len(matrix()))[log.window]
    if rows:
        _Table(log, selection, matrix, rows, blank_error).add(has_blanks)


@dataclass
class _Table:
    """Columns are known by their place in the source, of which `matrix` holds those read."""

    log: Log
    selection: Selection
    matrix: Matrix
    rows: range
    blank_error: BlankError

    def add(self, has_blanks: bool) -> None:
        head = self.matrix()[:HEAD_ROWS]
        steady = set(np.compress(counts_steadily(head), self.selection.read).tolist())
        counting = [n for n in self.selection.gradients if n in steady and self._may_count(n)]
        self.log.left_out += map(self._name, counting)
        offered = sorted(set(self.selection.gradients) - set(counting))
        gradients = self._without_bookkeeping(self._true_gradients(offered), head)
        if not gradients:
            raise self.selection.no_gradients()
        self._counters = [*self.selection.steps, *counting]
        self._counters.sort(key=lambda n: self.selection.names[n].is_tally and n in counting)
        spare = [] if self.selection.steps else sorted(set(offered) - set(gradients))
        loose = [*filter(self.selection.is_unknown, spare), *self.selection.row_numbers]
        self._loose = [n for n in loose if mostly_rises(head[:, self._at(n)])]

        positions = {n: self.log.name_coordinates(self._name(n), [0])[0] for n in gradients}
        alike = defaultdict(list)
        so_far = replace(self._track(gradients, np.array(gradients)), steps=range(self.rows.stop))
        patterns = blank_patterns(so_far.chunks() if has_blanks else (), len(gradients))
        for column, pattern in zip(gradients, patterns, strict=True):
            alike[pattern].append(column)
        if has_blanks and not self.selection.is_of_metrics:
            self._refuse_holes([members[0] for members in alike.values()])
        paces = []
        for pattern, members in alike.items():
            track = self._track(members, np.array([positions[n] for n in members]))
            if pattern is not None:
                track = without_blanks(self.log, track)
            pace = self._pace(None if pattern is None else members[0], has_blanks)
            self.log.add_track(replace(track, is_thinned=pace.is_thinned))
            paces += [(self._name(n), pace) for n in members]
            if len(track.steps) < len(self.rows):
                self.log.with_blanks += map(self._name, members)
        note_missing_steps(self.log, paces)

    def _name(self, column: int) -> str:
        return self.selection.names[column].text

    def _at(self, columns: int | Sequence[int]) -> Ints:
        return np.searchsorted(self.selection.read, columns)

    def _track(self, columns: Sequence[int], positions: Ints) -> Track:
        return Track(self.matrix, self._at(columns), positions, self.rows)

    def _chunks(self, columns: Sequence[int]) -> Iterator[Floats]:
        """Of these columns, in this order."""
        distinct, order = np.unique(columns, return_inverse=True)
        chunks = self._track(distinct.tolist(), distinct).chunks()
        return chunks if np.array_equal(distinct, columns) else (c[:, order] for c in chunks)

    def _may_count(self, column: int) -> bool:
        return not self.selection.is_insisted_on(column)

    def _true_gradients(self, columns: list[int]) -> list[int]:
        selection, dropped = self.selection, self._averages()
        doubtful = [n for n in columns if n not in dropped and selection.is_in_doubt(n)]
        if doubtful:
            lowest, highest = self._track(doubtful, np.array(doubtful)).extremes()
            ranges = zip(doubtful, lowest, highest, strict=True)
            dropped += [n for n, low, high in ranges if not selection.keeps(n, low, high)]
        return sorted(set(columns) - set(dropped))

    def _without_bookkeeping(self, columns: list[int], head: Floats) -> list[int]:
        """Adam would follow a flag or a clock, and so pass a log of undecided gradients."""
        marked = set(np.compress(keeps_books(head), self.selection.read).tolist())
        odd = [n for n in columns if n in marked and not self.selection.names[n].suggests_gradient]
        if self.log.wanted or len(odd) in (0, len(columns)):
            return columns
        lowest, _ = self._track(odd, np.array(odd)).extremes()
        dropped = np.compress(lowest >= 0, odd).tolist()
        self.log.one_signed += map(self._name, dropped)
        return sorted(set(columns) - set(dropped))

    def _averages(self) -> list[int]:
        """W&B's series that differ from their minimum: each row joins several steps or runs."""
        minima = self.selection.minima
        columns = [n for n in minima if not self.selection.is_insisted_on(n)]
        differs = np.zeros(len(columns), bool)
        for chunk in self._chunks([*columns, *(minima[n] for n in columns)]) if columns else ():
            values, lows = np.hsplit(chunk, 2)
            differs |= (np.abs(values - lows) > 1e-6 * np.abs(values)).any(axis=0)
        averages: list[int] = np.compress(differs, columns).tolist()
        names = [f"{self._name(n)} (an average, unlike its __MIN)" for n in averages]
        self.log.left_out += names
        return averages

    def _filled(self, column: int, beside: int | None) -> Iterator[Floats]:
        """A column, in the rows where another has a value."""
        if beside is None:
            return (chunk[:, 0] for chunk in self._chunks([column]))
        return (chunk[~np.isnan(chunk[:, 1]), 0] for chunk in self._chunks([column, beside]))

    def _pace(self, beside: int | None, has_blanks: bool) -> Pace:
        """By the best counter that has a value wherever that gradient has."""
        pace = Pace(_ROW_NUMBER, 1 + self.log.blank_rows / len(self.matrix()), self.log.stride)
        for counter in [*self._counters, *self._loose]:
            if has_blanks and any(np.isnan(part).any() for part in self._filled(counter, beside)):
                continue
            name, must_rise = self._name(counter), counter in self._counters
            found = pace_of(self.log, name, self._filled(counter, beside), must_rise)
            if counter in self.selection.steps or not self.selection.names[counter].is_tally:
                return found
        if steps := self.selection.steps:
            is_blank = np.isnan(self._whole(steps[0]))
            is_filled = True if beside is None else ~np.isnan(self._whole(beside))
            raise self.blank_error(self.rows[np.argmax(is_blank & is_filled)], steps[0])
        if beside is not None:
            pace = pace_of(self.log, _ROW_NUMBER, [np.flatnonzero(~np.isnan(self._whole(beside)))])
        return pace

    def _whole(self, column: int) -> Floats:
        return np.concatenate(list(self._filled(column, None)))

    def _refuse_holes(self, columns: Sequence[int]) -> None:
        """pandas saves NaN as a blank. So outside a logger's table, a blank must have a reason:
        its step has another row, or its run began late or ended before another.
        """
        counters = self.selection.steps
        steps = self._whole(counters[0]) if counters else np.arange(len(self.rows))
        last = -np.inf
        for column in columns:
            is_blank = np.isnan(self._whole(column))
            own = steps[~is_blank & ~np.isnan(steps)]
            is_hole = is_blank & ~np.isin(steps, own)
            if len(own):
                is_hole &= (own[0] < steps) & (steps < own[-1])
                last = max(last, own.max())
            if is_hole.any():
                raise self.blank_error(self.rows[np.argmax(is_hole)], column)
        if (steps > last).any():
            raise self.blank_error(self.rows[np.argmax(steps > last)], columns[0])
