"""One pass over a table: the range of each result, and a sample of the cells."""

from collections import Counter
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from adamphase.arrays import Columns, Floats
from adamphase.report.quantities import Plotted
from adamphase.report.reading import CodedTable
from adamphase.report.slices import Slice


@dataclass
class Range:
    """What is known of a numeric column's values, nulls aside."""

    count: int = 0
    negative: int = 0
    positive: int = 0
    least: float = np.inf
    greatest: float = -np.inf

    def add(self, values: Floats) -> None:
        self.count += int(np.count_nonzero(values == values))
        self.negative += int(np.count_nonzero(values < 0))
        self.positive += int(np.count_nonzero(values > 0))
        self.least = float(np.fmin.reduce(values, initial=self.least))
        self.greatest = float(np.fmax.reduce(values, initial=self.greatest))


class Ascent:
    """Where the cells lie that are shown to ascend."""

    def __init__(self, table: CodedTable, judge: Plotted | None) -> None:
        """Without a quantity to judge by, the table's verdicts tell."""
        self._table, self._judge, self.count = table, judge, 0
        self.open = 0
        """The cells that are undecided, or have no result."""
        self.unknown = judge.solves_for if judge else None
        """For a boundary, the parameter at some value of which these cells ascend."""
        self.inside = {name: set[float]() for name in table.varying}
        """Codes of the cells that ascend or still may: all of a word's, and a number's extremes."""
        self.outside = {name: set[float]() for name in table.varying}
        """The same for the cells that are not shown to ascend."""

    @classmethod
    def of(cls, table: CodedTable) -> "Ascent | None":
        """None if the table does not speak of ascent, or not in one sense."""
        if "verdict" in table.words:
            return cls(table, None)
        telling = [each for each in table.stage.quantities if each.ascent or each.solves_for]
        is_clear = telling and "solve_for" not in table.varying
        return cls(table, Plotted(**vars(telling[0]))) if is_clear else None

    def add(self, batch: Columns) -> None:
        cells = Slice({}, batch, self._table.words)
        if self._judge:
            sides = self._judge.sides(cells)
            ascends, descends = sides > 0, sides < 0
        else:
            ascends, descends = (cells.says("verdict", word) for word in ("ascends", "descends"))
        self.open += int(np.count_nonzero(~ascends & ~descends))
        self.count += int(np.count_nonzero(ascends))
        for codes, rows in ((self.inside, ~descends), (self.outside, ~ascends)):
            for name in codes if rows.any() else ():
                values = batch[name][rows]
                is_word = name in self._table.words
                codes[name].update(np.unique(values) if is_word else (values.min(), values.max()))


@dataclass(frozen=True)
class Survey:
    ranges: dict[str, Range]
    word_counts: dict[str, Counter[Any]]
    sides: Counter[tuple[int, str]]
    """Decided searches by their number of crossings, up to 2, and the verdict below the first."""
    sample: Columns
    """The varying parameters and the results, in all rows or in a fixed random choice of them."""
    ascent: Ascent | None


def survey(table: CodedTable) -> Survey:
    ranges = {name: Range() for name in table.results if name not in table.words}
    word_counts = {name: Counter[Any]() for name in table.results if name in table.words}
    sides, chosen = Counter[tuple[int, str]](), table.sampled_rows()
    parts, start, ascent = [], 0, Ascent.of(table)
    for batch in table.batches([*table.varying, *table.results]):
        for name, extent in ranges.items():
            extent.add(batch[name])
        for name, counts in word_counts.items():
            for code, word in enumerate(table.words[name]):
                counts[word] += int(np.count_nonzero(batch[name] == code))
        if {"below", "decided", "crossing_count"} <= batch.keys():
            crossings = np.where(batch["decided"] == 1, np.minimum(batch["crossing_count"], 2), -1)
            for count, (code, word) in product(range(3), enumerate(table.words["below"])):
                sides[count, word] += int(np.sum((crossings == count) & (batch["below"] == code)))
        if ascent:
            ascent.add(batch)
        stop = start + len(batch["status"])
        here = chosen[slice(*np.searchsorted(chosen, [start, stop]))] - start
        parts.append({name: column[here] for name, column in batch.items()})
        start = stop
    sample = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return Survey(ranges, word_counts, sides, sample, ascent)
