"""Lines and planes cut from a stage's table, thinned to what a picture can show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from adamphase.arrays import Bools, Columns, Floats, Ints
from adamphase.problems.gradients import CLIP
from adamphase.report.reading import ABSENT, CodedTable
from adamphase.store.manifest import FAILED, PENDING


@dataclass(frozen=True)
class Slice:
    """Results on a grid of one or two parameters. Where there is no result they are NaN."""

    axes: Mapping[str, Floats]
    """The grid's values, in the order of the results' dimensions."""
    results: Columns
    words: Mapping[str, Sequence[Any]]
    off: Mapping[str, float] = field(default_factory=dict)
    """For an axis on which 0 means no limit, the value past its end that stands in for 0."""

    def says(self, column: str, *words: str) -> Bools:
        """Marks the cells in which a column of words holds one of these."""
        codes = [code for code, word in enumerate(self.words[column]) if word in words]
        return np.isin(self.results[column], codes)

    @property
    def is_missing(self) -> Bools:
        """Marks the cells that are pending, failed or not in the table."""
        return np.isnan(self.results["status"]) | self.says("status", PENDING, FAILED)


def cut(
    table: CodedTable,
    along: Sequence[str],
    places: Sequence[Mapping[str, float]],
    most_values: int = 400,
) -> list[Slice]:
    """The slice at each place, in one pass. All places give codes for the same parameters.

    A row that lacks a parameter in `along` holds for every value of it.
    """
    axes = {name: spread(table.stage.parameters[name], most_values) for name in along}
    # The last position of each axis takes the rows that lack it.
    shape = (len(places), len(table.results), *(len(values) + 1 for values in axes.values()))
    cube = np.full(shape, np.nan)
    for batch in table.batches([*along, *places[0], *table.results]):
        for place, results in zip(places, cube, strict=True):
            is_here = np.ones(len(batch["status"]), np.bool_)
            for name, code in place.items():
                is_here &= batch[name] == code
            rows = np.flatnonzero(is_here)
            positions = np.array([_positions(batch[name][rows], axes[name]) for name in along])
            is_kept = (positions >= 0).all(axis=0)
            for name, result in zip(table.results, results, strict=True):
                result[*positions[:, is_kept]] = batch[name][rows[is_kept]]
    if (place_of_none := off_place(CLIP.name, axes.get(CLIP.name, np.empty(0)))) is None:
        return [_slice(table, axes, results, {}) for results in cube]
    clips, off = axes[CLIP.name][1:], {CLIP.name: place_of_none}
    axes[CLIP.name] = np.append(clips, place_of_none)
    order = np.r_[1 : len(clips) + 1, 0, -1]
    cube = cube.take(order, axis=2 + along.index(CLIP.name))
    return [_slice(table, axes, results, off) for results in cube]


def spread(values: Any, most: int) -> Floats:
    """At most `most` of the values, evenly spaced, with both ends; or else the middle one."""
    given = np.asarray(values, np.float64)
    if most == 1:
        return given[[len(given) // 2]]
    return given[np.linspace(0, len(given) - 1, min(most, len(given))).round().astype(np.intp)]


def off_place(name: str, values: Floats) -> float | None:
    """No clip is the limit of a large one, so its 0 is drawn past the end of the sorted values."""
    if name != CLIP.name or len(values) < 2 or values[0]:
        return None
    return float(values[-1] * max((values[-1] / values[1]) ** 0.15, 1.2))


def _positions(values: Floats, axis: Floats) -> Ints:
    nearest = np.minimum(np.searchsorted(axis, values), len(axis) - 1)
    return np.select([axis[nearest] == values, values == ABSENT], [nearest, len(axis)], -1)


def _slice(
    table: CodedTable, axes: Mapping[str, Floats], results: Floats, off: Mapping[str, float]
) -> Slice:
    status = table.results.index("status")
    for dimension in range(1, results.ndim):
        own, shared = np.split(results, [-1], axis=dimension)
        results = np.where(np.isnan(own[status]), shared, own)
    # In a union of grids, other slices use values that this one does not.
    used = [np.unique(positions) for positions in np.nonzero(~np.isnan(results[status]))]
    return Slice(
        {name: axes[name][positions] for name, positions in zip(axes, used, strict=True)},
        {name: result[np.ix_(*used)] for name, result in zip(table.results, results, strict=True)},
        table.words,
        off,
    )
