"""Which parameters go on a figure's axes, and which values of the others it shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, TypeAlias

import numpy as np

from adamphase.arrays import Bools, Columns, Ints
from adamphase.report.notation import setting_label
from adamphase.report.quantities import Plotted
from adamphase.report.reading import ABSENT, CodedTable
from adamphase.report.run_view import NEUTRAL
from adamphase.report.slices import spread
from adamphase.sweeps.task import take

Place: TypeAlias = dict[str, float]
"""Codes for some of the parameters."""

_PREFERRED = ("C", "beta2", "eps", "lam", "beta1", "delta")
_MOST_PARTS = 8
_LEAST_MAP_SIDE = 3
MOST_SERIES = 8


class Choices:
    """Made from cells that exist, so that ties and unions leave no panel empty."""

    def __init__(
        self,
        table: CodedTable,
        cells: Columns,
        ignored: str | None = None,
        wanted: Sequence[str] = (),
    ) -> None:
        """Parameters that are `wanted` as axes lead those tied to them, and are never implied."""
        self.table, self.cells, self._ignored, self._wanted = table, cells, ignored, wanted
        varying = [name for name in table.varying if name != ignored]
        self.names = [name for name in varying if name in table.words]
        """Parameters that are words or flags, such as the optimizer."""
        numeric = [name for name in varying if name not in table.words]
        self.implied = [
            name
            for index, name in enumerate([*self.names, *numeric])
            if name not in wanted and self._determines(self.names[:index], name)
        ]
        """Parameters that follow from earlier names, such as an optimizer's default betas."""
        self.names = [name for name in self.names if name not in self.implied]
        free = sorted((name for name in numeric if name not in self.implied), key=self._rank)
        self.followers: dict[str, list[str]] = {}
        """Each parameter that can be an axis, the finest first, with those tied to it."""
        while free:
            axis = free.pop(0)
            tied = [name for name in free if self._are_tied(axis, name)]
            self.followers[axis] = [name for name in tied if self._determines([axis], name)]
            free = [name for name in free if name not in self.followers[axis]]

    def apart(self) -> list["Choices"]:
        """Itself, or one for each set of axes that cells use together.

        No cell has both one law's C and another's tail, so a map over the two would say nothing.
        """
        parts: list[Choices] = []
        waiting, seen = [self], set()
        while waiting and len(parts) < _MOST_PARTS:
            part = waiting.pop(0)
            if (axes := frozenset(part.followers)) in seen:
                continue
            seen.add(axes)
            unused = [part._is_unused(axis) for axis in part.followers]
            pair = next((p for p in combinations(unused, 2) if (p[0] | p[1]).all()), ())
            waiting += [
                Choices(self.table, take(part.cells, rows), self._ignored, self._wanted)
                for rows in pair[::-1]
            ]
            if not pair:
                parts.append(part)
        return parts

    def pictures(self, quantity: Plotted, series: Sequence[str] = ()) -> list["Picture"]:
        """What suits the axes that vary. Those in `series` are axes only for want of others."""
        axes = [axis for axis in self.followers if axis not in series] or list(self.followers)[:1]
        if not axes:
            return [Picture(self, quantity, ())] if self.names else []
        second_size = self.size(axes[1]) if len(axes) > 1 else 1
        alongs = []
        if second_size >= _LEAST_MAP_SIDE:
            alongs.append(
                sorted(axes[:2], key=lambda n: (n in NEUTRAL, self.table.varying.index(n)))
            )
        if second_size <= MOST_SERIES or quantity.interval:
            alongs.append(axes[:1])
        return [Picture(self, quantity, tuple(along)) for along in alongs]

    def constants(self) -> dict[str, Any]:
        """The parameters in use that vary in the table, but not in these cells."""
        fixed = (n for n in self.implied if self.size(n) == 1 and not self._is_unused(n).any())
        return {name: self.table.decode(name, self.cells[name][0]) for name in fixed}

    def size(self, name: str) -> int:
        values = self.cells[name]
        return len(np.unique(values[values != ABSENT]))

    def others(self, along: Sequence[str]) -> list[str]:
        """The varying parameters besides these axes: names first, then the finest."""
        rest = [axis for axis in self.followers if axis not in along]
        numeric = [name for axis in rest for name in (axis, *self.followers[axis])]
        return [*self.names, *self.implied, *numeric]

    def count(self, names: Sequence[str]) -> int:
        """How many combinations of these parameters there are."""
        codes = np.zeros(len(self.cells["status"]), np.int64)
        for name in names:
            values, positions = np.unique(self.cells[name], return_inverse=True)
            codes = np.unique(codes * len(values) + positions, return_inverse=True)[1]
        return int(codes.max()) + 1

    def places(self, names: Sequence[str], most: int) -> list[Place]:
        """At most `most` combinations of these parameters, spread over those that exist."""
        rows = np.arange(len(self.cells["status"]))
        return self._spread(list(names), rows, most, self.count(names) <= most)

    def labels(self, places: Sequence[Place]) -> list[str]:
        """The places in words, such as "adam, C = 1000". Those that read alike are numbered."""
        texts = list(map(self._label, places))
        return [
            text if texts.count(text) == 1 else f"{text} ({index})"
            for index, text in enumerate(texts, 1)
        ]

    def _label(self, place: Place) -> str:
        shown = {
            name: self.table.decode(name, place[name])
            for name in self.table.varying
            if name in place and name not in self.implied
        }
        if len(shown.keys() & NEUTRAL) < 2:
            return setting_label(shown)
        in_use = {name: value for name, value in shown.items() if value != NEUTRAL.get(name)}
        return setting_label(in_use) or "plain"

    def _is_unused(self, axis: str) -> Bools:
        return np.isin(self.cells[axis], [ABSENT, NEUTRAL.get(axis, ABSENT)])

    def _spread(self, names: list[str], rows: Ints, most: int, all_fit: bool) -> list[Place]:
        if not names:
            return [{}]
        name, *rest = names
        column = self.cells[name][rows]
        values = np.unique(column)
        if not all_fit:
            later = sum(other in self.followers for other in rest)
            share = (
                most if name in self.names else max(min(most, 2), round(most ** (1 / (later + 1))))
            )
            values = spread(values, share)
        return [
            {name: float(value), **place}
            for value in values
            for place in self._spread(rest, rows[column == value], most // len(values), all_fit)
        ]

    def _determines(self, names: Sequence[str], other: str) -> bool:
        return self.count([*names, other]) == self.count(names)

    def _are_tied(self, first: str, second: str) -> bool:
        return any({first, second} <= set(group) for group in self.table.stage.tied)

    def _rank(self, name: str) -> tuple[bool, int, int]:
        return name not in self._wanted, -self.size(name), (*_PREFERRED, name).index(name)


@dataclass(frozen=True)
class Picture:
    choices: Choices
    quantity: Plotted
    along: tuple[str, ...]
    """Its axes: two for a map, one for curves and none for dots."""
