"""The values at which a search may simulate.

They are evenly spaced in a coordinate u in which an error is relative: the logarithm of the value,
or for a beta that of 1/(1 - beta). Each level halves the spacing. The points depend on neither the
tolerance nor, as a rule, the range, so that one search can use the runs of another.
"""

import math
from dataclasses import dataclass
from typing import Self

from adamphase.parameters import Number

_SPACING = math.log(2)
_FEWEST_STRETCHES = 4


@dataclass(frozen=True)
class Lattice:
    low: float
    high: float
    is_decay: bool
    is_whole: bool
    unit: float
    """For a range that reaches 0: the size below which u is linear. Otherwise 0."""

    @classmethod
    def of(cls, number: Number, low: float, high: float, is_the_rules: bool) -> Self:
        is_decay = is_the_rules and (number.name.startswith("beta") or 0.5 <= number.default < 1)
        is_decay = is_decay and low >= 0 and high < 1
        unit = math.ldexp(1.0, math.frexp(max(-low, high))[1] - 10) * (low <= 0 and not is_decay)
        return cls(low, high, is_decay, number.whole, unit)

    def coordinate(self, value: float) -> float:
        if self.is_decay:
            return -math.log1p(-value)
        return math.asinh(value / self.unit) if self.unit else math.log(value)

    def value(self, u: float) -> float:
        """Twelve digits, on which every system's mathematics library agrees."""
        if self.is_decay:
            value = 1 - float(f"{math.exp(-u):.12g}")
        else:
            value = float(f"{self.unit * math.sinh(u) if self.unit else math.exp(u):.12g}")
        return min(max(value, self.low), self.high)

    def last_value(self, u: float) -> float:
        """On an axis of whole numbers, a crossing is the last value before the turn."""
        return float(math.floor(self.value(u))) if self.is_whole else self.value(u)

    def are_neighbours(self, values: tuple[float, float, float]) -> bool:
        """Whether the axis has no other values between these."""
        return self.is_whole and values[2] - values[0] == 2

    def relative(self, lower: float, upper: float) -> float:
        """The half-width of an interval over its middle, as `tolerance` counts it."""
        size = 2 - lower - upper if self.is_decay else abs(lower + upper)
        return (upper - lower) / size if size else math.inf if upper > lower else 0.0

    @property
    def first_level(self) -> int:
        span = self.coordinate(self.high) - self.coordinate(self.low)
        return max(0, math.ceil(math.log2(_FEWEST_STRETCHES * _SPACING / span)))

    def spacing(self, level: int) -> float:
        return math.ldexp(_SPACING, -level)

    def survey(self) -> list[float]:
        """The points of the first level, and the two ends."""
        first, last = self._inner(self.first_level)
        return sorted({self._point(k, self.first_level) for k in range(first - 1, last + 2)})

    def around(self, u: float, level: int) -> tuple[float, float, float]:
        """Three neighbours, the middle one as near to u as the range allows."""
        first, last = self._inner(level)
        k = min(max(round(u / self.spacing(level)), first), last)
        left, middle, right = (self._point(each, level) for each in (k - 1, k, k + 1))
        if self.is_whole and not left < middle < right:
            middle = min(max(float(round(self.value(u))), self.low + 1), self.high - 1)
            return middle - 1, middle, middle + 1
        return left, middle, right

    def _inner(self, level: int) -> tuple[int, int]:
        """The first and last point that keep a quarter of the spacing from the ends."""
        low, high = (self.coordinate(end) / self.spacing(level) for end in (self.low, self.high))
        return math.ceil(low + 0.25), math.floor(high - 0.25)

    def _point(self, k: int, level: int) -> float:
        first, last = self._inner(level)
        if not first <= k <= last:
            return self.low if k < first else self.high
        value = self.value(k * self.spacing(level))
        return float(round(value)) if self.is_whole else value
