"""CSV and its relatives, as people and spreadsheets save them."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from adamphase.arrays import Floats, Ints
from adamphase.audit.log import LARGEST_GRADIENT, Log, first_unusable, unusable
from adamphase.audit.readers.layout import (
    WHOLE,
    Layout,
    Line,
    filled_lines,
    find_separator,
    number_in,
    read_layout,
    split,
)
from adamphase.audit.readers.names import listed
from adamphase.audit.readers.selection import Selection
from adamphase.audit.readers.tables import add_table
from adamphase.errors import InputError

_SAMPLE_LINES = 100
_BATCH_VALUES = 2**17
_FEWEST_ROWS = 20
_STANDS_OUT = 20
_WHOLE_EXPONENT = re.compile(r"[eE][+-]\d\d")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def read_delimited(log: Log, path: Path) -> None:
    try:
        with path.open(encoding="utf-8-sig") as file:
            blank_rows: list[int] = []
            lines = filled_lines(file, blank_rows)
            sample = list(islice(lines, _SAMPLE_LINES))
            if not sample:
                return
            separator = find_separator(log, sample)
            layout = read_layout(log, sample, separator)
            selection = Selection(log, layout.names, layout.whole, layout.text)
            parser = _Parser(log, separator, layout, selection, blank_rows)
            body = chain(sample[layout.start :], lines)
            chunks = parser.chunks(line for line in body if not line.text.startswith("# "))
            add_table(log, selection, chunks, parser.blank_error)
    except (UnicodeDecodeError, csv.Error):
        raise InputError(
            f"{path} is not UTF-8 text, nor a recording or a .npy, .npz or Parquet file. If it is "
            "a table, save it as CSV UTF-8."
        ) from None


@dataclass
class _Parser:
    log: Log
    separator: str | None
    layout: Layout
    selection: Selection
    blank_rows: list[int]

    def __post_init__(self) -> None:
        self.names, self.read = self.layout.names, self.selection.read
        self._lines_from: dict[int, Ints] = {}  # of the batches with blanks, by their first row
        self._first_with: dict[str, str] = {}  # where each decimal mark was first seen
        self._certain: set[str] = set() if self.separator == ";" else {"."}

    def chunks(self, lines: Iterator[Line]) -> Iterator[Floats]:
        rows, ends = 0, _Ends()
        while batch := list(islice(lines, _BATCH_VALUES // len(self.names) + 1)):
            values = self._plain([line.text for line in batch])
            if values is None or first_unusable(values):
                values = self._with_blanks(batch)
                self._lines_from[rows] = np.array([line.number for line in batch])
            ends.add(batch, values)
            rows += len(batch)
            yield values
        self._refuse_ambiguous_marks()
        if rows > _FEWEST_ROWS:
            inner = range(ends.first_line.number, ends.last_line.number)
            self.log.blank_rows = sum(number in inner for number in self.blank_rows)
            self._refuse_doubtful_header(ends)
            self._refuse_cut_number(ends)

    def blank_error(self, row: int, column: int) -> InputError:
        first = max(start for start in self._lines_from if start <= row)
        return self._not_a_number("", self._lines_from[first][row - first], column)

    def _refuse_ambiguous_marks(self) -> None:
        if len(self._first_with) > 1 or set(self._first_with) - self._certain:
            raise InputError(
                f"{self._first_with.get(',') or self._first_with['.']}, whose mark could be a "
                "decimal mark or a thousands separator. Write all numbers with one decimal mark "
                "and no thousands separators, in a comma-separated file if possible."
            )

    def _refuse_doubtful_header(self, ends: "_Ends") -> None:
        """Numbers that label the columns would be read as huge gradients, and hide any alarm."""
        cells = split(ends.first_line.text, self.separator)
        at = np.searchsorted(self.read, self.selection.gradients)
        sizes, peaks = np.abs(ends.first[at]), ends.peak[at]
        stands_out = sizes > _STANDS_OUT * peaks
        do_all = (stands_out | (sizes == 0)).all()
        if self.layout.has_header:
            are_labels = do_all and all(WHOLE.fullmatch(cells[n]) for n in self.selection.gradients)
        else:
            are_labels = do_all or not (sizes % 1).any()
        if are_labels and (stands_out & (peaks > 0)).any():
            raise InputError(
                f"{self.log.name}, line {ends.first_line.number} ({listed(cells)}) is far larger "
                "than all below it, so it could be a header of numbers or the first step. Give the "
                "file one header line, with a letter in each name, and the first step as decimals."
            )

    def _refuse_cut_number(self, ends: "_Ends") -> None:
        """A writer that was stopped before the exponent leaves 1.5 for 1.5e-05."""
        line, column = ends.last_line, self.read[-1]
        if line.text.endswith("\n") or column not in self.selection.gradients:
            return
        cells = split(line.text, self.separator)
        is_open = len(cells) == column + 1 and not _WHOLE_EXPONENT.search(cells[column])
        if is_open and 2 * max(ends.peak[-1], abs(ends.first[-1])) < abs(ends.last[-1]) < 10:
            raise InputError(
                f"{self._place(line.number, column)} is {cells[column]!r}, far larger than all "
                "above it, and the file ends there without a line break. It may be cut before "
                "its exponent. Remove that line, or end it with a line break if it is whole."
            )

    def _plain(self, texts: Sequence[str]) -> Floats | None:
        """The quick way, for lines that hold nothing unusual."""
        unread: dict[Any, Any] = dict.fromkeys(set(range(len(self.names))) - set(self.read), len)
        with suppress(ValueError):
            values = np.loadtxt(
                texts,
                delimiter=self.separator,
                comments=None,
                converters=unread,
                ndmin=2,
                quotechar='"',
            )
            if values.shape == (len(texts), len(self.names)) and "." in self._certain:
                if (values > np.floor(values)).any():
                    self._first_with.setdefault(".", "")
                return values[:, self.read]
        return None

    def _with_blanks(self, batch: Sequence[Line]) -> Floats:
        """The values, with NaN for blanks. A cell that spells NaN is refused."""
        if self.separator and not any("nan" in line.text.lower() for line in batch):
            mark = re.escape(self.separator)
            blank = re.compile(rf'(?<![^{mark}])(?:"")?(?={mark}|$)')
            values = self._plain([blank.sub("nan", line.text) for line in batch])
            if values is not None and not first_unusable(np.where(np.isnan(values), 0, values)):
                return values
        return np.array([self._row(line) for line in batch])

    def _row(self, line: Line) -> list[float]:
        cells = split(line.text, self.separator)
        if any(cells[len(self.names) :]) or len(cells) <= self.read[-1]:
            raise InputError(
                f"{self.log.name}, line {line.number} has {len(cells)} cells where the other lines "
                f"have {len(self.names)}: {line.text.strip()!r:.60}. Correct or remove it."
            )
        return [self._value(cells[column], line, column) for column in self.read]

    def _value(self, cell: str, line: Line, column: int) -> float:
        if not cell:
            return np.nan
        value = number_in(cell)
        if value is None:
            raise self._not_a_number(cell, line.number, column)
        if not abs(value) <= LARGEST_GRADIENT:
            error = unusable(self._place(line.number, column), value)
            if self.selection.is_in_doubt(column):
                raise InputError(
                    f"{error} If it is a metric, name the gradients with columns=NAME."
                )
            raise error
        for mark in ".,":
            if mark in cell:
                if mark not in self._first_with:
                    self._first_with[mark] = f"{self._place(line.number, column)} is {cell!r}"
                if mark not in self._certain and not _GROUPED.fullmatch(cell):
                    self._certain.add(mark)
        return value

    def _not_a_number(self, cell: str, line: int, column: int) -> InputError:
        return InputError(
            f"{self._place(line, column)} is {f'{cell!r:.40}' if cell else 'empty'}, not a plain "
            "number. Correct it, remove its row, or name the gradients with columns=NAME."
        )

    def _place(self, line: int, column: int) -> str:
        return f"{self.log.name}, line {line}, column {self.names[column]!r}"


class _Ends:
    """The first and the last row, and each column's largest size between them."""

    first_line: Line
    last_line: Line
    first: Floats
    last: Floats
    peak: Floats

    def add(self, batch: Sequence[Line], values: Floats) -> None:
        if hasattr(self, "first"):
            self.peak, inner = np.fmax(self.peak, np.abs(self.last)), values[:-1]
        else:
            self.first_line, self.first = batch[0], values[0].copy()
            self.peak, inner = np.zeros(values.shape[1]), values[1:-1]
        self.peak = np.fmax(self.peak, np.fmax.reduce(np.abs(inner), axis=0, initial=0))
        self.last_line, self.last = batch[-1], values[-1].copy()
