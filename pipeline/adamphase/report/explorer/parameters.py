"""A stage's parameters: each cell's values, and those that the reader can vary."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adamphase.parameters import SEED, Scalar
from adamphase.report.explorer.packing import compact
from adamphase.report.explorer.thinning import KeptCells
from adamphase.report.reading import ABSENT
from adamphase.report.slices import off_place


@dataclass(frozen=True)
class Coded:
    name: str
    is_word: bool
    values: list[Scalar]
    """Those that the kept cells have, in the order of an axis."""
    codes: NDArray[Any]
    """Each cell's position in `values`. One past their end means that it lacks the parameter."""
    off: float | None = None
    """Where to draw the last value, if that is a 0 which means no limit."""


def coded(table: KeptCells, name: str) -> Coded:
    given = table.stage.parameters[name]
    if name not in table.cells:
        return Coded(name, name in table.words, list(given), np.zeros(1, np.uint8))
    column = table.cells[name]
    if name in table.words and "" in given:  # a table has null for an empty setting
        column = np.where(column == ABSENT, table.words[name].index(""), column)
    distinct = np.unique(column)
    distinct = distinct[distinct != ABSENT]
    codes, off = np.searchsorted(distinct, column), off_place(name, distinct)
    if off is not None:
        distinct, codes = np.roll(distinct, -1), (codes - 1) % len(distinct)
    codes[column == ABSENT] = len(distinct)
    values = [type(given[0])(table.decode(name, code)) for code in distinct.tolist()]
    return Coded(name, name in table.words, values, compact(codes, len(values)), off)


def controls(table: KeptCells, parameters: list[Coded]) -> dict[str, list[str]]:
    """The parameters that the reader sets, the best axes first, each with those tied to it.

    The others follow from these, as an optimizer's default betas follow from its name.
    """
    varying = [each for each in parameters if len(each.values) > 1]
    varying.sort(key=lambda each: (not each.is_word, 0 if each.is_word else -len(each.values)))
    names = np.zeros(table.stage.rows, np.intp)  # a code for each combination of the words
    leaders: list[Coded] = []
    followers: dict[str, list[str]] = {}
    for each in varying:
        tied = {name for group in table.stage.tied if each.name in group for name in group}
        leader = next((a for a in leaders if a.name in tied and _follows(each, a.codes)), None)
        if leader:
            followers[leader.name].append(each.name)
        elif not _follows(each, names):
            leaders.append(each)
            followers[each.name] = []
            if each.is_word:
                pairs = names * (len(each.values) + 1) + each.codes
                names = np.unique(pairs, return_inverse=True)[1]
    leaders.sort(key=lambda each: (each.name == SEED.name, each.is_word))
    return {each.name: followers[each.name] for each in leaders}


def _follows(parameter: Coded, leading: NDArray[Any]) -> bool:
    last_seen = np.empty(int(leading.max()) + 1, parameter.codes.dtype)
    last_seen[leading] = parameter.codes
    return bool((last_seen[leading] == parameter.codes).all())
