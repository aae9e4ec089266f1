"""What a table's results mean, as far as a picture of them needs to know."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from adamphase.arrays import Bools, Columns, Floats
from adamphase.parameters import Scalar
from adamphase.report.notation import BETAS, symbol
from adamphase.report.reading import CROSSING_ENDS
from adamphase.report.run_view import StageView
from adamphase.report.slices import Slice
from adamphase.sweeps.quantity import Quantity

NEVER_ASCENDS, ALWAYS_ASCENDS = "never ascends", "always ascends"
NO_ASCENT, NO_DESCENT = "no ascent in the range", "no descent in the range"
UNDECIDED, NO_RESULT = "undecided", "no result"
BUDGET_RAN_OUT, PARTLY_UNDECIDED = "budget ran out", "undecided in part of the range"

_MOST_UNDECLARED = 3
_LARGEST = 1e150  # beyond it, a scale's margins overflow


@dataclass(frozen=True)
class Plotted(Quantity):
    """A declared quantity, as a picture reads it from a slice."""

    end: str = ""
    """Where cells have several crossings, which to show: one of CROSSING_ENDS."""
    hides_undecided: bool = False
    """Whether undecided cells are left blank: with no interval, a place would claim a verdict."""
    turns: bool = False
    """Whether the sign of ascent varies, so that each value takes its sign from its verdict."""

    @property
    def name(self) -> str:
        """For the names of files."""
        return f"{self.solves_for}_{CROSSING_ENDS[self.end]}" if self.end else self.column

    @property
    def is_beta(self) -> bool:
        return self.solves_for in BETAS

    def stated(self, results: Columns) -> Floats:
        """The values as the table has them. A row that lists no crossings has only one."""
        if not self.end:
            return results[self.column]
        is_listed = ~np.isnan(results["crossing_count"])
        return np.where(is_listed, results[self.end], results[self.column])

    def values(self, part: Slice) -> Floats:
        """The values that have a place on a scale; the others are NaN."""
        values = self.stated(part.results)
        is_placed = (np.abs(values) <= _LARGEST) & ((values != 0) | (self.solves_for != "eps"))
        if self.hides_undecided:
            is_placed &= ~self.is_undecided(part)
        return np.where(is_placed, _drawable(values) * self._turn(part), np.nan)

    def ends(self, part: Slice) -> tuple[Floats, Floats]:
        if len(self.interval) == 2:
            one, other = (_drawable(part.results[n]) * self._turn(part) for n in self.interval)
            return np.minimum(one, other), np.maximum(one, other)
        values, error = self.values(part), _drawable(part.results[self.interval[0]])
        return values - error, values + error

    def ascent_signs(self, part: Slice) -> Floats:
        """The sign that means ascent in each cell, as its verdict shows; 0 where it does not."""
        side = 1 * part.says("verdict", "ascends") - part.says("verdict", "descends")
        if self.interval:  # without one, the verdict is about another result
            side = side * ~np.isnan(part.results[self.interval[0]])
        return np.asarray(np.nan_to_num(np.sign(part.results[self.column])) * side)

    def _turn(self, part: Slice) -> Floats | float:
        return np.where(self.ascent_signs(part) == -self.ascent, -1.0, 1.0) if self.turns else 1.0

    def is_undecided(self, part: Slice) -> Bools:
        """Marks the cells in which the task could not tell the sign."""
        if "verdict" in part.words:
            return part.says("verdict", UNDECIDED)
        if not self.interval:
            return np.zeros_like(part.is_missing)
        lower, upper = self.ends(part)
        return (lower <= 0) & (upper >= 0)

    def sides(self, part: Slice) -> Floats:
        """1 where a cell ascends (for a boundary, at some value), -1 where not, NaN if unknown."""
        if self.ascent:
            signs = np.sign(self.values(part)) * self.ascent
            return np.where(self.is_undecided(part), np.nan, signs)
        if not self.solves_for:
            return np.full(part.is_missing.shape, np.nan)
        stated = self.stated(part.results)
        is_never = (stated == 0) & (self.solves_for == "eps")
        sides = np.select([is_never, ~np.isnan(stated)], [-1.0, 1.0], np.nan)
        if self.solves_for == "eps" and self.interval:  # an estimate that may as well be 0
            sides[(sides > 0) & ~(part.results[self.interval[0]] > 0)] = np.nan
        if "below" in part.words:
            is_uniform = (part.results["crossing_count"] == 0) & (part.results["decided"] == 1)
            for word, side in (("ascends", 1), ("descends", -1)):
                sides[is_uniform & part.says("below", word)] = side
        return sides

    def doubts(self, part: Slice) -> dict[str, Bools]:
        """The cells whose search gave a value but did not finish, by the reason."""
        if not {"outcome", "decided"} <= part.words.keys():
            return {}
        has_value = ~np.isnan(self.values(part))
        is_short = has_value & part.says("outcome", BUDGET_RAN_OUT)
        is_open = has_value & ~is_short & (part.results["decided"] == 0)
        doubts = {BUDGET_RAN_OUT: is_short, PARTLY_UNDECIDED: is_open}
        return {reason: cells for reason, cells in doubts.items() if cells.any()}

    def blanks(self, part: Slice) -> dict[str, Bools]:
        """The finished cells that have no value on the scale, by the reason."""
        stated = self.stated(part.results)
        reasons = [(UNDECIDED, self.is_undecided(part))] if self.hides_undecided else []
        if "outcome" in part.words:
            reasons.append((BUDGET_RAN_OUT, part.says("outcome", BUDGET_RAN_OUT)))
        if "below" in part.words:  # a search that found no crossing saw one sign throughout
            searched = part.results["crossing_count"] == 0
            # A simulated search covers only the range that it was given.
            safe, unsafe = (
                (NO_ASCENT, NO_DESCENT) if self.interval else (NEVER_ASCENDS, ALWAYS_ASCENDS)
            )
            reasons += [
                (UNDECIDED, part.results["decided"] == 0),
                (safe, searched & part.says("below", "descends")),
                (unsafe, searched & part.says("below", "ascends")),
            ]
        reasons.append((NEVER_ASCENDS, stated == 0))
        if self.solves_for == "eps" and not self.interval:  # the exact threshold
            reasons.append((UNDECIDED, np.isnan(stated)))
        reasons.append(("too large to draw", np.abs(stated) > _LARGEST))
        reasons += [
            ("no value" if word == "ok" else word.replace("_", " "), part.says(column, word))
            for column in ("outcome", "status")
            for word in part.words.get(column, ())
        ]
        left = np.isnan(self.values(part)) & ~part.is_missing
        blanks: dict[str, Bools] = {}
        for reason, cells in reasons:
            if (left & cells).any():
                blanks[reason] = blanks.get(reason, False) | (left & cells)
            left = left & ~cells
        return blanks


def _drawable(values: Floats) -> Floats:
    return np.asarray(np.sign(values) * np.abs(values).clip(1 / _LARGEST, _LARGEST))


def plotted(stage: StageView, numbers: Sequence[str], most_crossings: float) -> list[Plotted]:
    """The stage's declared quantities, or else the first of its numeric results."""
    shown = []
    for quantity in stage.quantities or map(Quantity, numbers[:_MOST_UNDECLARED]):
        whole = replace(Plotted(**vars(quantity)), label=quantity.label or symbol(quantity.column))
        ends = [
            replace(whole, end=end, label=f"{word} {whole.label}")
            for end, word in CROSSING_ENDS.items()
        ]
        shown += ends if whole.solves_for and most_crossings > 1 else [whole]
    return shown


def settings_with(quantity: Plotted, stage: StageView) -> Sequence[Mapping[str, Scalar]]:
    """Those of the tasks that have this result."""
    same = (each for each in stage.quantities if each.column == quantity.column)
    return [settings for each in same for settings in stage.quantities[each]]
