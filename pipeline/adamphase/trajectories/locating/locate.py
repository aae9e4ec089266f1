"""`locate`, in this process."""

from collections.abc import Mapping
from dataclasses import fields

import numpy as np
from numpy.typing import ArrayLike

from adamphase.arrays import Columns
from adamphase.optimizers.checks import check_rule
from adamphase.optimizers.presets import preset
from adamphase.optimizers.rule import Rule
from adamphase.parameters import SEED, checked_cells, flattened
from adamphase.problems.named_laws import named_law
from adamphase.trajectories.evidence.intervals import RISK
from adamphase.trajectories.locating.blocks import simulate
from adamphase.trajectories.locating.question import (
    HORIZON,
    MAX_STEPS,
    SOLVE_FOR,
    TOLERANCE,
    WITHIN,
    Question,
)
from adamphase.trajectories.locating.result import MOST_CROSSINGS, Located
from adamphase.trajectories.locating.search import Search, order_columns


def locate(
    *,
    optimizer: str | Rule = "adam",
    solve_for: str = SOLVE_FOR.default,
    within: tuple[float, float] | None = None,
    tolerance: float = TOLERANCE.default,
    risk: float = RISK.default,
    max_steps: float = MAX_STEPS.default,
    horizon: float = HORIZON.default,
    seed: int = 0,
    law: object = None,
    values: ArrayLike | None = None,
    probabilities: ArrayLike | None = None,
    **parameters: ArrayLike | None,
) -> Located:
    """Where any optimizer turns between ascent and descent, found by simulation.

    Args:
        optimizer: A preset, or your own `Rule`, as the object or as "module:attribute".
        solve_for: Any parameter of the optimizer or of the gradients. Leave that one out.
        within: The lowest and highest value to try. For C, 2 to 1e4 unless given.
        tolerance: The interval's relative half-width; for a beta, relative to 1 - beta.
        risk: The chance that the interval misses.
        max_steps: The budget of each cell, in simulated steps.
        horizon: The length of the runs, for a rule that never settles, such as AMSGrad.
        seed: Chooses the random gradients.
        law, values, probabilities, **parameters: As for `drift`. Arrays broadcast.

    Returns:
        A `Located`. Print it for a sentence.

    >>> found = locate(beta2=0.95, within=(2, 100))
    >>> found.outcome, found.lower < 6.582 < found.upper
    ('located', True)
    """
    chosen = preset(optimizer)
    check_rule(chosen)
    question = Question(
        chosen,
        named_law(law, values, probabilities),
        solve_for,
        WITHIN.parse(within),
        TOLERANCE.parse(tolerance),
        RISK.parse(risk),
        MAX_STEPS.parse(max_steps),
        HORIZON.parse(horizon),
        SEED.parse(seed),
    )
    cells = checked_cells(question.numbers, parameters, question.unknown.name)
    shape, flat = np.broadcast(*cells.values()).shape, flattened(cells)
    rows = [dict(zip(flat, row, strict=True)) for row in np.transpose(list(flat.values())).tolist()]
    if rows:
        question.validate(flat)
    found = [_search(question, cell) for cell in rows]
    if not shape:
        return found[0]
    columns = stacked(found)
    shaped = (column.reshape(*shape, *column.shape[1:]) for column in columns.values())
    return Located(question.unknown.name, *shaped)


def stacked(found: list[Located]) -> Columns:
    """Each field but the axis, as a column."""
    columns = {
        f.name: np.array([getattr(each, f.name) for each in found]) for f in fields(Located)[1:]
    }
    return columns | {"crossings": columns["crossings"].reshape(-1, MOST_CROSSINGS)}


def _search(question: Question, cell: Mapping[str, float]) -> Located:
    search = Search(question, cell)
    while search.found is None:
        blocks = order_columns([search.order(block) for block in search.wanted])
        cells = {name: np.full(len(search.wanted), value) for name, value in cell.items()}
        search.runs.update(zip(search.wanted, simulate(question, cells, blocks), strict=True))
        search.advance()
    return search.found
