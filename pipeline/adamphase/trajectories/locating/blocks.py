"""Blocks of runs at one point: the mean step of each run, and its controls."""

from typing import NamedTuple

import numpy as np

from adamphase.arrays import Columns, Floats
from adamphase.problems.drawing import law_source
from adamphase.problems.source import WIDTH
from adamphase.trajectories.lanes import Lanes
from adamphase.trajectories.locating.controls import CONTROLS, Tally
from adamphase.trajectories.locating.question import Question

RUNS = WIDTH
"""In a block."""
_MOST_AT_ONCE = 64


class Block(NamedTuple):
    """What a search asks for. With the cell, it determines the result."""

    value: float
    """Of the unknown."""
    burn_in: int
    steps: int
    """Those that are measured, after the burn-in."""
    number: int


def simulate(question: Question, cells: Columns, blocks: Columns) -> Floats:
    """For each row of the flat `cells` and of the fields of Block and Recipe, a column a run.

    A column holds the mean step, and then the controls. Run r of block b sees the same random
    numbers at every value of the unknown.
    """
    results = np.empty((len(blocks["value"]), 1 + CONTROLS, RUNS))
    cells = cells | {question.unknown.name: blocks["value"]}
    groups: dict[tuple[int, int], list[int]] = {}
    for row, lengths in enumerate(zip(blocks["burn_in"], blocks["steps"], strict=True)):
        groups.setdefault((int(lengths[0]), int(lengths[1])), []).append(row)
    for (burn_in, steps), alike in groups.items():
        for first in range(0, len(alike), _MOST_AT_ONCE):
            rows = np.array(alike[first : first + _MOST_AT_ONCE])
            lanes = {name: column[rows.repeat(RUNS)] for name, column in cells.items()}
            lanes["replicate"] = (blocks["number"][rows, None] * RUNS + np.arange(RUNS)).ravel()
            tally = Tally({name: column[rows] for name, column in blocks.items()})
            results[rows, 0], results[rows, 1:] = _run(question, lanes, tally, burn_in, steps)
    return results


def _run(
    question: Question, lanes: Columns, tally: Tally, burn_in: int, steps: int
) -> tuple[Floats, Floats]:
    shape = question.shape(lanes) | {"replicate": lanes["replicate"]}
    source = law_source(question.seed, question.law, shape, shared_along=question.unknown.name)
    # Weight decay only moves the place of rest, which is uphill exactly where the drift is.
    runs = Lanes(question.optimizer, tally.watching(source), lanes | {"weight_decay": 0.0})
    start, before = runs.advance(burn_in, [burn_in])[0, :, 0], tally.so_far()
    end = runs.advance(burn_in + steps, [burn_in + steps])[0, :, 0]
    return ((start - end) / (lanes["lr"] * steps)).reshape(-1, RUNS), tally.so_far() - before
