"""Closing in on one change of sign with three points: closer together, or with more runs."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from adamphase.arrays import Floats, first_rise
from adamphase.looks import Looks
from adamphase.trajectories.locating.blocks import RUNS
from adamphase.trajectories.locating.estimates import Curve, Sample, curve_through
from adamphase.trajectories.locating.lattice import Lattice
from adamphase.trajectories.locating.points import Demand, Points

_LOOKS = Looks(most=1, growth=1.15)
"""These stop on an interval's width, which tells nothing of whether it misses."""
_MOST_GROWTH, _MOST_LEVELS_AT_ONCE = 4.0, 3
_LEAST_OUTER_SHARE, _MOST_OUTER_SHARE = 1 / 16, 1 / 2
_FEWEST_BLOCKS = 2
"""Behind an answer."""
_LEAST_SPACING = 1e-9
_GRID = np.linspace(0, 1, 65)[1:-1]


@dataclass(frozen=True)
class Crossing:
    """In the lattice's coordinate."""

    lower: float
    root: float
    upper: float
    sign_below: int
    is_narrow: bool = False

    @property
    def is_enclosed(self) -> bool:
        return math.isfinite(self.upper - self.lower)


class _Reading(NamedTuple):
    """What three points say. Errors are those at the root, as distances along the coordinate."""

    found: Crossing
    noise: float
    bend: float
    """0 unless the runs prove one."""
    outer_limits: bool
    """Whether the outer points add much to the noise, or leave an end open."""


class Closing:
    """Give `learn` the samples of the `demands`, until it is over. `best` is the answer so far."""

    def __init__(
        self, bracket: Crossing, points: Points, lattice: Lattice, tolerance: float, risk: float
    ) -> None:
        self.best, self.is_over, self.is_hopeless = bracket, False, False
        self._bracket, self._points, self._lattice = bracket, points, lattice
        self._tolerance, self._risk = tolerance, risk
        self._level, self._blocks, self._outer = lattice.first_level + 2, 1, 1
        self._outer_share = 0.0
        self._values = lattice.around(bracket.root, self._level)
        self._tried: set[tuple[tuple[float, ...], int]] = set()
        self._plan()

    def learn(self, samples: list[Sample], steps_left: int) -> None:
        self._tried.add((self._values, self._blocks))
        if (reading := self._read(samples)) is None:
            self.is_over = True
            return
        self._judge(reading)
        if not self.is_over:
            self._outer_share = _outer_share(samples)
            self._go_on(reading, steps_left)
            self._plan()

    def _plan(self) -> None:
        points = self._points.at(self._values)
        burn_in, steps = self._points.shape(points)
        if (fewest := max(point.fewest_steps for point in points) / steps) == math.inf:
            self.is_over = self.is_hopeless = True
            return
        blocks = self._blocks = max(self._blocks, math.ceil(fewest))
        outer = max(self._outer, round(blocks * self._outer_share), math.ceil(fewest))
        outer = self._outer = min(outer, blocks)
        sizes = zip(points, (outer, blocks, outer), strict=True)
        self.demands = [Demand(point, burn_in, steps, size) for point, size in sizes]

    def _read(self, samples: list[Sample]) -> _Reading | None:
        bracket = self._bracket
        a, b, c = nodes = np.array([self._lattice.coordinate(value) for value in self._values])
        at = np.concatenate([[a], a + (b - a) * _GRID, [b], b + (c - b) * _GRID, [c]])
        at = np.unique(at.clip(bracket.lower, bracket.upper))
        curve = curve_through(nodes, samples, at, self._risk)
        if not np.isfinite(curve.values).all():
            self.is_hopeless = True
            return None
        if self._is_finest:  # nothing lies between these points for the parabola to miss
            curve = curve._replace(bend=0 * curve.bend)
        if (found := _zeros(curve, at, bracket)) is None:  # the survey had a sign wrong
            self.best = bracket
            return None
        place = np.abs(at - found.root).argmin()
        slope = float(abs(samples[2].mean - samples[0].mean) / (c - a))
        noise, bend = float(curve.noise[place]), float(curve.bend[place]) * curve.is_bent
        errors = (noise / slope, bend / slope) if slope else (math.inf, 0.0)
        ends_are_noisy = not found.is_enclosed and errors[0] < (c - a) / 4
        return _Reading(found, *errors, ends_are_noisy or noise > 1.3 * curve.noise_at_middle)

    def _judge(self, reading: _Reading) -> None:
        """Keep its interval, if that lies between the points."""
        found, spacing = reading.found, self._lattice.spacing(self._level)
        if not found.is_enclosed:
            return
        if not self._is_close(self._values):
            if reading.noise < spacing / 3:
                self.best = _widened(found, spacing, self._bracket)
            return
        if _is_coarse(reading.noise, spacing) and not self._is_finest:
            found = _widened(found, spacing / 4, self._bracket)
        self.is_over = self._is_narrow(found.lower, found.upper) and self._blocks >= _FEWEST_BLOCKS
        self.best = replace(found, is_narrow=self.is_over)

    def _go_on(self, reading: _Reading, steps_left: int) -> None:
        """Move the points closer or aside, or give them more runs."""
        lattice, found, level = self._lattice, reading.found, self._level
        while self._has_room(reading, self._level - level) and self._is_too_wide(reading, level):
            self._level += 1
        moved = lattice.around(found.root, self._level)
        is_aside = abs(found.root - lattice.coordinate(self._values[1])) > 0.7 * self._spacing
        if self._level == level and is_aside and (moved, self._blocks) not in self._tried:
            self._values = moved
            return
        # Points that will be left need only enough runs to place the next ones.
        is_passing = self._is_too_wide(reading, level)
        aim = max(self._tolerance, is_passing * self._spacing / 4)
        # Short of what the noise calls for, since that estimate is noisy too.
        growth = min(min(reading.noise / aim, _MOST_GROWTH) ** 1.2, _MOST_GROWTH)
        _, burn_in, steps, blocks = self.demands[1]
        wanted = int(min(blocks * growth, blocks + steps_left // (2 * RUNS * (burn_in + steps))))
        if self._level > level:
            self._values = moved
            self._blocks = max(blocks, wanted, 1 if is_passing else _FEWEST_BLOCKS)
        else:
            self._blocks = max(int(_LOOKS.following(blocks)), wanted)
            self._outer *= 2 if reading.outer_limits else 1

    def _has_room(self, reading: _Reading, halvings: int) -> bool:
        """Whether the root is known well enough to halve the spacing once more."""
        error = reading.noise + (reading.bend if halvings else 0.0)
        is_known = reading.found.is_enclosed and error < self._spacing / 3
        return is_known and halvings < _MOST_LEVELS_AT_ONCE

    def _is_too_wide(self, reading: _Reading, read_at: int) -> bool:
        """Whether the present level could not finish, judged by a reading at the level given."""
        spacing, root, halvings = self._spacing, reading.found.root, self._level - read_at
        values = self._lattice.around(root, self._level) if halvings else self._values
        if spacing <= _LEAST_SPACING or self._lattice.are_neighbours(values):
            return False
        noise = reading.noise * math.sqrt(min(self._blocks / _FEWEST_BLOCKS, 1))
        noise = min(noise, self._tolerance)  # as it would be at the finish
        bend = reading.bend / 4**halvings
        margin = noise + bend + spacing / 4
        return (
            bend > self._tolerance / 4
            or not self._is_close(values)
            or (_is_coarse(noise, spacing) and not self._is_narrow(root - margin, root + margin))
        )

    def _is_narrow(self, *ends: float) -> bool:
        return self._lattice.relative(*map(self._lattice.last_value, ends)) <= self._tolerance

    def _is_close(self, values: tuple[float, float, float]) -> bool:
        span = self._lattice.relative(values[0], values[2])
        return self._lattice.are_neighbours(values) or span**2 <= self._tolerance

    @property
    def _spacing(self) -> float:
        return self._lattice.spacing(self._level)

    @property
    def _is_finest(self) -> bool:
        return self._lattice.are_neighbours(self._values)


def _outer_share(samples: list[Sample]) -> float:
    """Neyman's, for a root halfway to a neighbour. It is small if runs move alike at all three."""
    left, middle, right = (sample.progress for sample in samples)
    middle = middle[: len(left)]
    apart, level = (left - middle).var() + (right - middle).var(), middle.var()
    share = 0.2 * math.sqrt(apart / level) if 0 < level < math.inf else 0.0
    return min(max(share, _LEAST_OUTER_SHARE), _MOST_OUTER_SHARE)


def _is_coarse(noise: float, spacing: float) -> bool:
    """Whether a kink or a steep end between the points could move the root beyond the noise."""
    return noise < spacing / 6


def _zeros(curve: Curve, at: Floats, bracket: Crossing) -> Crossing | None:
    """Where the curve may be 0. An end that lies beyond the points is infinite."""
    rising, margin = -bracket.sign_below * curve.values, curve.noise + curve.bend
    is_below, is_above = rising + margin < 0, rising - margin > 0
    if (is_below.all() and at[-1] == bracket.upper) or (is_above.all() and at[0] == bracket.lower):
        return None
    lower, upper = first_rise(at, rising + margin), first_rise(at[::-1], (margin - rising)[::-1])
    if not is_below[0] and at[0] > bracket.lower:
        lower = -math.inf
    if not is_above[-1] and at[-1] < bracket.upper:
        upper = math.inf
    root = min(max(first_rise(at, rising), lower), upper)
    return Crossing(lower, root, upper, bracket.sign_below)


def _widened(crossing: Crossing, margin: float, bracket: Crossing) -> Crossing:
    """For points so far apart that a parabola may miss more than its own bend."""
    lower, upper = crossing.lower - margin, crossing.upper + margin
    return replace(crossing, lower=max(lower, bracket.lower), upper=min(upper, bracket.upper))
