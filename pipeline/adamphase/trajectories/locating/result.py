"""What a search finds."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from adamphase.display import Block, Displayed, cell_table

OUTCOMES = ("located", "no crossing", "several crossings", "budget ran out", "undecided")
CAVEATS = ("none", "beyond any budget")
MOST_CROSSINGS = 4
"""A search refines this many. Any more are counted."""


@dataclass(frozen=True, eq=False)
class Located(Displayed):
    """Where an optimizer turns along `axis`. For an array of cells, each field is an array."""

    axis: str
    """The parameter that was solved for."""
    outcome: Any
    """"located", "no crossing", "several crossings", "budget ran out" or "undecided"."""
    star: Any
    """The crossing nearest the safe end, as for `Crossings`. NaN if none was found."""
    lower: Any
    """The lower end of the interval for `star`, which misses at the stated risk."""
    upper: Any
    """Its upper end."""
    count: Any
    """How many crossings were found."""
    crossings: Any
    """The estimates of the lowest four, padded with NaN."""
    below: Any
    """What the optimizer does below the first crossing, or throughout if there is none."""
    decided: Any
    """False if the sign stayed open at a point away from the crossings, which could hide more."""
    caveat: Any
    """"beyond any budget" if more steps would not settle what is open, else "none"."""
    horizon: Any
    """For a rule that never settles, the number of steps that the answer is about. Else NaN."""
    steps_used: Any
    """The simulated steps behind the answer."""

    def __str__(self) -> str:
        if np.ndim(self.count):
            return repr(self)
        if self.caveat == "none":
            return self._story
        return (
            f"{self._story}. More steps would not help: in part of the range the mean step rests "
            "on events too rare to count, or overflows, or the mean gradient is 0"
        )

    def _blocks(self) -> Iterator[Block]:
        if np.ndim(self.count):
            yield f"Along {self.axis}:"
        else:
            yield f"The optimizer {'is ' * (self.below == 'undecided')}{self}."
        fields = ("outcome", "star", "lower", "upper", "count", "below", "decided", "steps_used")
        yield from cell_table(self, *fields)

    @property
    def _story(self) -> str:
        at = "" if math.isnan(self.horizon) else f", in runs of {self.horizon:,.0f} steps"
        if self.below == "undecided":
            return f"undecided at every {self.axis} tried{at}"
        if not self.count:
            every = "throughout the range" if self.decided else "wherever the runs could tell"
            return f"{self.below} {every}{at}"
        above = "descends" if self.below == "ascends" else "ascends"
        star = f"{_shown(self.star)} ({_shown(self.lower)} to {_shown(self.upper)})"
        if self.count == 1:
            story = f"{self.below} below {self.axis} = {star} and {above} above"
        else:
            listed = ", ".join(map(_shown, self.crossings[: self.count]))
            story = (
                f"{self.below} at first, and turns {self.count} times: at {self.axis} = {listed}"
            )
        late = "; this is wider than the tolerance" if self.outcome == "budget ran out" else ""
        return story + at + late + ("" if self.decided else "; undecided in part of the range")


def _shown(value: float) -> str:
    return f"{value:.{5 + (int(-math.log10(1 - value)) if 0.9 < value < 1 else 0)}g}"
