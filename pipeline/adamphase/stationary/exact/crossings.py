"""The answer to "where along this axis does Adam turn?"."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from adamphase.arrays import Floats
from adamphase.display import Block, Displayed, cell_table
from adamphase.errors import InputError
from adamphase.stationary.exact.drift import plain


@dataclass(frozen=True, eq=False)
class Crossings(Displayed):
    """Every value of `axis` at which the drift changes sign. Ascent and descent alternate.

    For one cell the fields are scalars, `float(result)` is the only crossing and `print(result)`
    tells the story. For an array of cells they are arrays, and `result[index]` is one cell.
    """

    axis: str
    """The parameter that was solved for."""
    values: Floats
    """The crossings in ascending order, along a last axis that NaN pads for an array of cells."""
    star: Any
    """The crossing nearest the safe end: the lowest in C and lam, the highest in eps, delta, beta1
    and beta2. On other axes it is the lowest if the range begins in descent, else the highest.

    NaN if there is none or the search is not `decided`. For eps, 0.0 where Adam never ascends.
    """
    count: Any
    """How many crossings there are."""
    below: Any
    """What Adam does below the first crossing, or everywhere if there is none."""
    decided: Any
    """False if the drift lies within its error over part of the range, which could hide more."""
    is_whole: bool = False
    """Whether the axis takes whole numbers. A crossing is then the last value before the turn."""

    @property
    def stretches(self) -> list[tuple[float, float, str]]:
        """For one cell: (from, to, verdict). The ends of the range appear as -inf and inf."""
        self._require_one_cell()
        sides = (self.below, "descends" if self.below == "ascends" else "ascends")
        edges = pairwise([-math.inf, *self.values.tolist(), math.inf])
        return [(low, high, sides[index % 2]) for index, (low, high) in enumerate(edges)]

    @property
    def predicate(self) -> str:
        """For one cell: what `print` shows, such as "ascends for C > 6.58"."""
        return f"is {self}" if str(self).startswith("undecided") else str(self)

    def __getitem__(self, index: Any) -> "Crossings":
        if not np.ndim(self.count):
            raise InputError("This holds one cell. For one of its crossings, use .values[index].")
        fields = (self.star, self.count, self.below, self.decided)
        star, count, below, decided = (plain(np.asarray(field[index])) for field in fields)
        values = self.values[(*np.index_exp[index], slice(None))]
        most = np.max(count, initial=0)
        return Crossings(self.axis, values[..., :most], star, count, below, decided, self.is_whole)

    def __float__(self) -> float:
        self._require_one_cell()
        if not self.decided:
            raise InputError(f"The crossing is not certain: {self}. Use .values.")
        if self.count != 1:
            raise InputError(f"There are {self.count} crossings, not one: {self}. Use .values.")
        return float(self.values[0])

    def __str__(self) -> str:
        if np.ndim(self.count):
            return repr(self)
        if self.below == "undecided":
            return (
                f"undecided at every {self.axis}: the mean is 0, or the drift within its error of 0"
            )
        if not (self.decided or self.count):
            return f"undecided at some {self.axis}, and {self.below} at the others"
        story = ", ".join(f"{verdict} {self._where(*ends)}" for *ends, verdict in self.stretches)
        return story + ("" if self.decided else " (undecided over part of the range)")

    def _blocks(self) -> Iterator[Block]:
        yield f"Along {self.axis}:" if np.ndim(self.count) else f"The optimizer {self.predicate}."
        yield from cell_table(self, "star", "count", "below", "decided")

    def _where(self, low: float, high: float) -> str:
        if math.isinf(low):
            return f"at every {self.axis}" if math.isinf(high) else f"for {self._is('<', high)}"
        if math.isinf(high):
            return f"for {self._is('>', low)}"
        return f"for {f'{low:.0f}' if self.is_whole else show(low)} < {self._is('<', high)}"

    def _is(self, relation: str, value: float) -> str:
        if self.is_whole:
            return f"{self.axis} {relation.replace('<', '<=')} {value:.0f}"
        return f"{self.axis} {relation} {show(value)}"

    def _require_one_cell(self) -> None:
        if np.ndim(self.count):
            raise InputError("This holds an array of cells. Pick one, such as result[0].")


def is_safe_when_small(axis: str, starts_safe: Any) -> Any:
    """Whether `star` is the lowest crossing. Some axes have a safe end, whatever the cell."""
    if axis in ("C", "lam", "eps", "delta", "beta1", "beta2"):
        return axis in ("C", "lam")
    return starts_safe


def show(value: float) -> str:
    """Nine significant digits, and more close to 1, where the distance from 1 is what matters."""
    closeness = -math.log10(abs(1 - value)) if 0 < abs(1 - value) < 1e-4 else 0
    return f"{value:.{min(max(9, int(closeness) + 6), 17)}g}"
