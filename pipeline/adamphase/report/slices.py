"""Lines and planes cut from a stage's table, thinned to what a picture can show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from adamphase.arrays import Bools, Columns, Floats, Ints
from adamphase.problems.gradients import CLIP
from adamphase.report.reading import ABSENT, CodedTable
from adamphase.store.manifest import FAILED, PENDING
from adamphase.sweeps.task import row_count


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
    """The slice at each place. All places give codes for the same parameters.

    A row that lacks a parameter in `along` holds for every value of it.
    """
    grids = [
        {name: spread(values, most_values) for name, values in used.items()}
        for used in _values_used(table, along, places, most_values)
    ]
    # The last position of each axis takes the rows that lack it.
    cubes = [
        np.full((len(table.results), *(len(values) + 1 for values in axes.values())), np.nan)
        for axes in grids
    ]
    for batch in table.batches([*along, *places[0], *table.results]):
        for place, axes, results in zip(places, grids, cubes, strict=True):
            rows = _rows_at(place, batch)
            positions = np.array([_positions(batch[name][rows], axes[name]) for name in along])
            is_kept = (positions >= 0).all(axis=0)
            for name, result in zip(table.results, results, strict=True):
                result[*positions[:, is_kept]] = batch[name][rows[is_kept]]
    return [_slice(table, axes, results) for axes, results in zip(grids, cubes, strict=True)]


def _values_used(
    table: CodedTable, along: Sequence[str], places: Sequence[Mapping[str, float]], most: int
) -> list[Columns]:
    """Each place's own values, if thinning those of the whole stage could pass over them."""
    stage = table.stage
    axes = {name: np.asarray(stage.parameters[name], np.float64) for name in along}
    is_one_grid = len(stage.products) == 1 and not stage.tied
    if is_one_grid or all(len(values) <= most for values in axes.values()):
        return [axes] * len(places)
    marks = [{name: np.zeros(len(axes[name]) + 1, np.bool_) for name in along} for _ in places]
    for batch in table.batches([*along, *places[0]]):
        for place, used in zip(places, marks, strict=True):
            rows = _rows_at(place, batch)
            for name in along:
                used[name][_positions(batch[name][rows], axes[name])] = True
    return [
        {
            name: axes[name] if is_used[-1] or not is_used.any() else axes[name][is_used[:-1]]
            for name, is_used in used.items()
        }
        for used in marks
    ]


def _rows_at(place: Mapping[str, float], batch: Columns) -> Ints:
    is_here = np.ones(row_count(batch), np.bool_)
    for name, code in place.items():
        is_here &= batch[name] == code
    return np.flatnonzero(is_here)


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


def _slice(table: CodedTable, axes: Columns, results: Floats) -> Slice:
    clips = np.asarray(table.stage.parameters[CLIP.name] if CLIP.name in axes else ())
    off = {CLIP.name: end} if (end := off_place(CLIP.name, clips)) else {}
    if end and not axes[CLIP.name][0]:
        order: Ints = np.r_[1 : len(axes[CLIP.name]), 0, -1]
        results = results.take(order, axis=1 + list(axes).index(CLIP.name))
        axes = axes | {CLIP.name: np.append(axes[CLIP.name][1:], end)}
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
