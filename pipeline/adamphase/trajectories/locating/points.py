"""What is known of a point before any run: how long runs must be, and how many a mean needs."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from adamphase.arrays import Bools, Columns, Floats
from adamphase.problems.drawing import draw_seconds
from adamphase.problems.gradients import Gradients, gradients_of, is_plain_spike
from adamphase.problems.source import CHUNK
from adamphase.trajectories.evidence.intervals import Evidence
from adamphase.trajectories.evidence.law_traits import LawTraits
from adamphase.trajectories.evidence.spike_traits import SpikeTraits
from adamphase.trajectories.locating.blocks import RUNS
from adamphase.trajectories.locating.controls import Recipe, recipe_for
from adamphase.trajectories.locating.question import MAX_STEPS, Question

MOST_SKEW = 0.25
"""Of a mean over runs. Beyond it, a normal interval cannot be corrected."""

_LONG_RUN = 2**24
_BURSTS_TO_FORGET = 10
_FEWEST_STEPS, _BURN_INS_MEASURED = 2**13, 3
_BRIEFEST, _LONGEST = 1 / 12, 8
"""For a sign: the bounds on the measured steps of a run, over the usual ones."""


@dataclass(frozen=True)
class Point:
    """One cell at one value of the unknown."""

    value: float
    gradients: Gradients
    forgetting: float
    persistence: float
    """The steps for which a gradient lasts."""
    burn_in: int
    """A multiple of CHUNK, from a coarse ladder on which neighbours mostly agree."""
    fewest_steps: float
    """To measure in each of RUNS runs, for their mean to be near enough to normal. May be inf."""

    def skew(self, steps: int, blocks: int) -> float:
        return MOST_SKEW * math.sqrt(self.fewest_steps / (steps * blocks))


class Demand(NamedTuple):
    """The first so many blocks of one shape."""

    point: Point
    burn_in: int
    steps: int
    blocks: int


class Points:
    """The points of one cell. Planning several costs hardly more than one, so ask for many."""

    def __init__(self, question: Question, cell: Mapping[str, float]) -> None:
        self._question, self._cell = question, cell
        self._known: dict[float, Point] = {}
        self._recipes: dict[tuple[float, int], Recipe] = {}
        self._seconds: dict[float, float] = {}
        if declared := question.optimizer.rule().settles:
            settles = declared == "averages"
        else:
            ends = self._long_runs([question.lattice.low, question.lattice.high])
            settles = not any(evidence.settling.keeps_changing.any() for _, evidence in ends)
        self.horizon = 0 if settles else question.horizon
        """The length of every run, if a longer one would take other steps."""

    def at(self, values: Sequence[float]) -> list[Point]:
        for new, evidence in self._long_runs([x for x in values if x not in self._known]):
            needed = evidence.steps_to_forget + _BURSTS_TO_FORGET * evidence.traits.persistence
            burn_ins = [_on_ladder(steps, 2) for steps in needed.tolist()]
            usual = np.array([self._usual_shape(burn_in)[1] for burn_in in burn_ins], np.float64)
            fewest = _fewest_steps(
                self._evidence(new, self.horizon) if self.horizon else evidence, usual
            )
            rates = evidence.settling.response.forgetting.tolist()
            spans = evidence.traits.persistence.tolist()
            for value, *plan in zip(new, rates, spans, burn_ins, fewest.tolist(), strict=True):
                shape = self._question.shape({**self._cell, self._question.unknown.name: value})
                self._known[value] = Point(value, gradients_of(self._question.law, shape), *plan)
        return [self._known[value] for value in values]

    def shape(self, points: Sequence[Point]) -> tuple[int, int]:
        """The burn-in and the measured steps of runs that suit all these points."""
        return self._usual_shape(max(point.burn_in for point in points))

    def for_sign(self, point: Point, effort: float) -> Demand:
        """`effort` times the least that can show a sign.

        Most signs are plain at a glance. Where a mean needs many steps, longer runs spend less on
        their burn-in.
        """
        burn_in, steps = self.shape([point])
        if self.horizon:
            return Demand(point, burn_in, steps, math.ceil(effort * point.fewest_steps / steps))
        least = self._least_steps(point)
        if least > steps:
            blocks = math.ceil(least / (_LONGEST * steps))
            return Demand(point, burn_in, _on_ladder(least / blocks, 8), int(effort * blocks))
        total = effort * _on_ladder(least, 2)
        return Demand(point, burn_in, int(min(total, steps)), math.ceil(total / steps))

    def recipe(self, value: float, burn_in: int) -> Recipe:
        if (value, burn_in) not in self._recipes:
            point = self._known[value]
            lam = value if self._question.unknown.name == "lam" else self._cell["lam"]
            rarest = point.persistence / self._least_steps(point)
            found = recipe_for(point.gradients, lam, point.forgetting, burn_in, rarest)
            self._recipes[value, burn_in] = found
        return self._recipes[value, burn_in]

    def seconds_a_step(self, value: float) -> float:
        if value not in self._seconds:
            question = self._question
            drawing = draw_seconds(question.law, question.shape(self._columns([value])))[0]
            self._seconds[value] = float(drawing + 1e-9 * question.optimizer.rule().nanoseconds)
        return self._seconds[value]

    def _least_steps(self, point: Point) -> float:
        """Every sample at this point measures RUNS times as many."""
        steps = self.shape([point])[1]
        briefest = steps if self.horizon else max(_BRIEFEST * steps, _FEWEST_STEPS / 4)
        return max(point.fewest_steps, briefest)

    def _usual_shape(self, burn_in: int) -> tuple[int, int]:
        if self.horizon:
            return self.horizon // 2, self.horizon - self.horizon // 2
        return burn_in, max(_BURN_INS_MEASURED * burn_in, _FEWEST_STEPS)

    def _long_runs(self, values: list[float]) -> Iterator[tuple[list[float], Evidence]]:
        """The plain spike family goes apart, so that no point's plan depends on its company."""
        if values:
            is_plain = self._is_plain(self._columns(values)) | np.zeros(len(values), np.bool_)
            for rows in (is_plain, ~is_plain):
                if alike := np.array(values)[rows].tolist():
                    yield alike, self._evidence(alike, _LONG_RUN)

    def _evidence(self, values: list[float], steps: int) -> Evidence:
        question, cells = self._question, self._columns(values)
        shape, is_plain = question.shape(cells), self._is_plain(cells).all()
        traits = SpikeTraits(shape, steps) if is_plain else LawTraits(question.law, shape, steps)
        own = {name: cells[name] for name in ("lam", *question.optimizer.defaults)}
        own |= {"weight_decay": 0 * own["lam"]} if "weight_decay" in own else {}
        no_decay, runs = np.full(len(values), np.nan), np.full(len(values), RUNS)
        return Evidence(question.optimizer, own, traits, steps, "constant", no_decay, runs, 0.01)

    def _is_plain(self, cells: Columns) -> Bools:
        return is_plain_spike(self._question.law, self._question.shape(cells))

    def _columns(self, values: list[float]) -> Columns:
        table = np.array([[*self._cell.values(), value] for value in values], np.float64).T.copy()
        return dict(zip((*self._cell, self._question.unknown.name), table, strict=True))


def _on_ladder(steps: float, rungs: int) -> int:
    """The next multiple of CHUNK on a ladder with so many rungs to a doubling."""
    rung = math.ceil(rungs * math.log2(min(max(steps / CHUNK, 1), 2**50)))
    return CHUNK * math.ceil(2 ** (rung / rungs))


def _fewest_steps(evidence: Evidence, steps: Floats) -> Floats:
    """A skew falls with the root of the steps at best, so it is taken at `steps` or where it is
    small enough, whichever is more."""
    for attempt in count(1):
        runs: Any = RUNS * steps / (evidence.steps / 2)
        excess = (evidence.traits.skew(evidence.settling.response, runs) / MOST_SKEW) ** 2
        fewest = np.where(RUNS * steps * excess <= MAX_STEPS.high, steps * excess, np.inf)
        if not (is_short := (excess > 1) & (fewest < np.inf)).any():
            break
        steps = np.where(is_short, fewest * 1.05**attempt, steps)
    return fewest.clip(1)
