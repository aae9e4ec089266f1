"""Cells of any law as a source for the stepper."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from adamphase.arrays import Columns, Floats
from adamphase.jit import kernel
from adamphase.problems.drawing.alias import Words
from adamphase.problems.drawing.costs import require_drawable
from adamphase.problems.drawing.fill import (
    CURSOR_SIZE,
    NUMBER_ROWS,
    WORD_ROWS,
    Inputs,
    Tables,
    fill,
)
from adamphase.problems.drawing.tables import Table, gaussian_table, table_of
from adamphase.problems.gradients import BATCH, BURST, CLIP, NOISE, distinct_rows
from adamphase.problems.named_laws import NamedLaw
from adamphase.problems.source import WIDTH, Source, drawn_gradient
from adamphase.problems.streams import substream


def law_source(seed: int, law: NamedLaw, cells: Columns, shared_along: str = "") -> Source:
    """A lane for each row of the flat `cells`. x starts at 0.

    They hold the law's parameters and `replicate`, and may hold `lam` and any modifiers. Cells that
    differ only in noise, clip or lam see the same draws. Those that differ only in the axis
    `shared_along` make theirs from the same random numbers.
    """
    require_drawable(law, cells)
    count = len(cells["replicate"])
    batch, burst, noise, clip = (
        cells.get(each.name, np.full(count, each.default)) for each in (BATCH, BURST, NOISE, CLIP)
    )
    shape = {each.name: cells[each.name] for each in law.parameters} | {BATCH.name: batch}
    keys = np.empty((3, count), np.uint64)
    named = {name: x for name, x in (shape | {BURST.name: burst}).items() if name != shared_along}
    labels = np.array([*named.values(), cells["replicate"]], np.float64) + 0.0
    _derive_keys(np.uint64(seed), labels, keys)

    tables, places = [], np.empty((count, 6), np.uint64)
    start = first_outcome = 0
    for rows, cell in distinct_rows(shape, count):
        slots, parabolas, summed = table = table_of(law.at(cell), cell[BATCH.name])
        is_chain, is_curved = len(slots) > 1, parabolas[:, 1].any()
        places[rows] = start, slots.shape[1] - 1, first_outcome, summed, is_chain, is_curved
        start, first_outcome = start + slots.size, first_outcome + len(parabolas)
        tables.append(table)
    lam = cells.get("lam", np.ones(count))
    numbers = np.array([burst, noise, np.where(clip > 0, clip, np.inf), lam])
    tiles = _tiled(np.vstack([keys, places.T]), WORD_ROWS), _tiled(numbers, NUMBER_ROWS)
    inputs = Inputs(*tiles, _joined(tables), _joined([gaussian_table()]))
    x, parameters = np.zeros((1, count)), np.zeros((0, count))
    return Source("law", drawn_gradient, fill, inputs, x, parameters, CURSOR_SIZE)


@kernel("the keys of random streams")
def _derive_keys(seed: np.uint64, labels: Floats, keys: Words) -> None:
    for lane in range(keys.shape[1]):
        key = seed
        for row in range(len(labels)):
            key = substream(key, labels[row, lane])
        for purpose in range(len(keys)):
            keys[purpose, lane] = substream(key, purpose)


def _tiled(rows: NDArray[Any], height: int) -> NDArray[Any]:
    padded = np.zeros((height, -(-rows.shape[1] // WIDTH) * WIDTH), rows.dtype)
    padded[: len(rows), : rows.shape[1]] = rows
    tiles = padded.reshape(height, -1, WIDTH).swapaxes(0, 1)
    return np.ascontiguousarray(tiles).reshape(len(tiles), -1)


def _joined(tables: list[Table]) -> Tables:
    if len(tables) == 1:  # that of an array of samples is too large to copy lightly
        return Tables(tables[0].slots.ravel(), tables[0].parabolas.ravel())
    slots = np.concatenate([table.slots.ravel() for table in tables])
    return Tables(slots, np.concatenate([table.parabolas for table in tables]).ravel())
