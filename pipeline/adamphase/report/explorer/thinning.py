"""The cells that a page has room for: a coarser grid of the table's own cells."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import replace

import numpy as np

from adamphase.arrays import Columns, Floats, Ints
from adamphase.report.reading import ABSENT, CodedTable
from adamphase.report.run_view import StageView
from adamphase.report.slices import spread
from adamphase.sweeps.grid import Axis
from adamphase.sweeps.task import concatenate, take

MOST_CELLS, MOST_VALUES = 250_000, 2_000
"""Of a stage, and of one of its parameters."""
_MOST_BYTES = 7_000_000  # of all stages: as text, and with the plotting library, under 15 MB
_BYTES_OF_A = {"parameter": 2, "number": 18, "word": 3}


class KeptCells(CodedTable):
    """A table in memory, read in one pass that holds only a batch and the cells to keep."""

    def __init__(self, stage: StageView, most_cells: int) -> None:
        super().__init__(stage)
        self.rows_in_table = stage.rows
        wanted, count = _coarser_grid(stage, most_cells)
        names = [*self.varying, *filter(self._is_lacked, stage.parameters), *self.results]
        # Many members with different values can exceed the room even at one value an axis.
        stride = max(1, math.ceil(count / most_cells))
        parts = [
            take(_on_grid(batch, wanted), slice(None, None, stride))
            for batch in super().batches(list(dict.fromkeys(names)))
        ]
        self.cells: Columns = concatenate(parts)
        self.stage = replace(stage, rows=len(self.cells["status"]))

    def batches(self, columns: Sequence[str]) -> Iterator[Columns]:
        yield {name: self.cells[name] for name in columns}

    def sampled_rows(self) -> Ints:
        return np.arange(self.stage.rows)

    def _is_lacked(self, name: str) -> bool:
        products = self.stage.products
        return any(name not in {*each.task.shown, *each.distinct_values} for each in products)


def kept_cells(stages: Iterable[StageView]) -> list[KeptCells]:
    """The stages share the page's room equally, and what a small one leaves goes to the rest."""
    costs = {stage.name: (_bytes_of_a_cell(CodedTable(stage)), stage) for stage in stages}
    waiting = sorted(costs.values(), key=lambda pair: -pair[0] * pair[1].rows)
    room, kept = _MOST_BYTES, {}
    while waiting:
        cost, stage = waiting.pop()
        most = min(MOST_CELLS, max(1, room // (len(waiting) + 1) // cost))
        kept[stage.name] = KeptCells(stage, most)
        room -= cost * kept[stage.name].stage.rows
    return [kept[name] for name in costs]


def _bytes_of_a_cell(table: CodedTable) -> int:
    kinds = ["word" if name in table.words else "number" for name in table.results]
    return sum(map(_BYTES_OF_A.__getitem__, kinds + ["parameter"] * len(table.varying)))


def _coarser_grid(stage: StageView, most_cells: int) -> tuple[dict[str, Floats], int]:
    """The values to keep of each parameter that loses some, and the most cells that have them."""
    if stage.rows <= most_cells and _are_few(stage.parameters.values()):
        return {}, stage.rows
    alike: dict[bytes, Axis] = {}  # the members of a union mostly share their axes
    grids = [[alike.setdefault(_key(a), a) for a in product.axes] for product in stage.products]

    def values(most: int) -> dict[str, Floats]:
        found = defaultdict(list)
        for axis in alike.values():
            rows = spread(np.arange(axis.size), most).astype(np.intp)
            for name, column in axis.columns.items():
                found[name].append(column[rows])
        for product in stage.products:  # such as a batch of 1, which is no axis in its product
            for name in found.keys() & product.task.shown.keys():
                found[name].append(np.array([product.task.shown[name]], np.float64))
        return {name: np.unique(np.concatenate(parts)) for name, parts in found.items()}

    def count(wanted: Mapping[str, Floats]) -> int:
        sizes = {
            id(axis): len(next(iter(_on_grid(axis.columns, wanted).values())))
            for axis in alike.values()
        }
        return sum(math.prod(sizes[id(axis)] for axis in grid) for grid in grids)

    def is_too_fine(most: int) -> bool:
        wanted = values(most)
        return not _are_few(wanted.values()) or count(wanted) > most_cells

    kept = values(max(1, bisect_right(range(1, MOST_VALUES + 1), False, key=is_too_fine)))
    shares = {n: len(kept[n]) / len(every) for n, every in stage.parameters.items() if n in kept}
    strictest_first = sorted(shares, key=shares.__getitem__)
    return {name: kept[name] for name in strictest_first if shares[name] < 1}, count(kept)


def _are_few(values: Iterable[Sized]) -> bool:
    return all(len(each) <= MOST_VALUES for each in values)


def _key(axis: Axis) -> bytes:
    return b"".join(name.encode() + column.tobytes() for name, column in axis.columns.items())


def _on_grid(cells: Columns, wanted: Mapping[str, Floats]) -> Columns:
    for name, values in wanted.items():
        if name in cells:
            nearest = values[np.searchsorted(values[:-1], cells[name])]
            cells = take(cells, np.flatnonzero((nearest == cells[name]) | (cells[name] == ABSENT)))
    return cells
