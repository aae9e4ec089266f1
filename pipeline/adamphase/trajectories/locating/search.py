"""One cell's search: a survey of the range for signs, and then a close look at each change.

It asks for blocks of runs, and goes on once it has them. What it asks for follows from the
question and from those blocks alone, so it takes the same path on any schedule.
"""

import math
from collections.abc import Generator, Mapping
from itertools import pairwise
from typing import TypeAlias, TypeVar

import numpy as np

from adamphase.arrays import Bools, Columns, Floats, first_rise
from adamphase.looks import Looks
from adamphase.stationary.exact.crossings import is_safe_when_small
from adamphase.trajectories.locating.blocks import RUNS, Block
from adamphase.trajectories.locating.closing import Closing, Crossing
from adamphase.trajectories.locating.controls import Recipe
from adamphase.trajectories.locating.estimates import Sample, controlled, sign_of
from adamphase.trajectories.locating.points import Demand, Point, Points
from adamphase.trajectories.locating.question import Question
from adamphase.trajectories.locating.result import CAVEATS, MOST_CROSSINGS, Located
from adamphase.verdicts import VERDICTS

T = TypeVar("T")
Asking: TypeAlias = Generator[list[Block], None, T]
"""Yields the blocks that it lacks, and expects them in `Search.runs` when it is resumed."""

SIGN_LOOKS = Looks(most=9, growth=4.0)
_SURVEYS_RISK, _SURVEYS_BUDGET = 0.2, 0.5
_SURVEY_BESIDE_A_CROSSING = 1e9
"""Steps. With a crossing in hand, a sign that stays open for longer is left so."""


class Search:
    def __init__(self, question: Question, cell: Mapping[str, float]) -> None:
        self.runs: dict[Block, Floats] = {}
        """What `simulate` gave for each block that it has asked for."""
        self.wanted: list[Block] = []
        self.found: Located | None = None
        self.steps_used = 0
        self.points = Points(question, cell)
        self._question, self._lattice = question, question.lattice
        self._counted: dict[tuple[float, int, int], int] = {}
        self._is_hopeless = False
        """Whether some point that matters would stay open on any budget."""
        self._course = self._search()
        self.advance()

    def advance(self) -> None:
        """Go on, once all that is `wanted` is in `runs`."""
        try:
            self.wanted = next(self._course)
        except StopIteration as end:
            self.found, self.wanted, self.runs = end.value, [], {}
            del self.points

    def order(self, block: Block) -> tuple[float, ...]:
        """A row for `order_columns`."""
        return (*block, *self.points.recipe(block.value, block.burn_in))

    def _search(self) -> Asking[Located]:
        values = self._lattice.survey()
        signs, means = yield from self._survey(self.points.at(values))
        nodes = np.array([self._lattice.coordinate(value) for value in values])
        known = np.flatnonzero(signs).tolist()
        brackets = [(a, b) for a, b in pairwise(known) if signs[a] != signs[b]]
        risk = self._question.risk * (1 - _SURVEYS_RISK) / max(len(brackets), 1)
        crossings = []
        for place, (a, b) in enumerate(brackets):
            seen = a + np.flatnonzero(np.isfinite(means[a : b + 1]))
            guess = first_rise(nodes[seen], -signs[a] * means[seen])
            crossing = Crossing(float(nodes[a]), guess, float(nodes[b]), int(signs[a]))
            if place < MOST_CROSSINGS:
                left = self._question.max_steps - self.steps_used
                limit = self.steps_used + left // (min(len(brackets), MOST_CROSSINGS) - place)
                crossing = yield from self._close_in(crossing, risk, limit)
            crossings.append(crossing)
        below = int(signs[known[0]]) if known else 0
        return self._result(crossings, below, is_decided=not _doubtful(signs).any())

    def _survey(self, points: list[Point]) -> Asking[tuple[Floats, Floats]]:
        """The sign and the mean of the progress at each point. An open sign is 0."""
        risk = SIGN_LOOKS.risk_of_each(self._question.risk * _SURVEYS_RISK / len(points))
        limit = self._question.max_steps * _SURVEYS_BUDGET
        signs, means = np.zeros(len(points)), np.full(len(points), np.nan)
        efforts = [1.0 if point.fewest_steps < math.inf else math.inf for point in points]
        for _ in range(SIGN_LOOKS.most):
            if signs.min() < 0 < signs.max():
                limit = min(limit, _SURVEY_BESIDE_A_CROSSING)
            rows = [row for row in np.flatnonzero(_doubtful(signs)) if efforts[row] < math.inf]
            demands = {row: self.points.for_sign(points[row], efforts[row]) for row in rows}
            rows.sort(key=lambda row: self._cost([demands[row]]))
            costs = np.cumsum([self._cost([demands[row]]) for row in rows])
            if not (rows := rows[: np.searchsorted(costs, limit - self.steps_used, "right")]):
                break
            samples = yield from self._measure([demands[row] for row in rows])
            for row, sample in zip(rows, samples, strict=True):
                signs[row], means[row] = sign_of(sample, risk), sample.mean
                is_hopeless = not (math.isfinite(sample.mean) and points[row].gradients.direction)
                efforts[row] *= math.inf if is_hopeless else SIGN_LOOKS.growth
        self._is_hopeless = bool((_doubtful(signs) & np.isinf(efforts)).any())
        return signs, means

    def _close_in(self, bracket: Crossing, risk: float, limit: int) -> Asking[Crossing]:
        closing = Closing(bracket, self.points, self._lattice, self._question.tolerance, risk)
        while not closing.is_over and self.steps_used + self._cost(closing.demands) <= limit:
            samples = yield from self._measure(closing.demands)
            closing.learn(samples, limit - self.steps_used)
        self._is_hopeless |= closing.is_hopeless
        return closing.best

    def _cost(self, demands: list[Demand]) -> int:
        """The steps that they add."""
        return sum(
            max(blocks - self._counted.get((point.value, burn_in, steps), 0), 0)
            * (RUNS * (burn_in + steps))
            for point, burn_in, steps, blocks in demands
        )

    def _measure(self, demands: list[Demand]) -> Asking[list[Sample]]:
        self.steps_used += self._cost(demands)
        listed = []
        for point, burn_in, steps, blocks in demands:
            key = point.value, burn_in, steps
            self._counted[key] = max(blocks, self._counted.get(key, 0))
            listed.append([Block(*key, number) for number in range(blocks)])
        if missing := [block for blocks in listed for block in blocks if block not in self.runs]:
            yield missing
        samples = []
        for (point, burn_in, steps, count), own in zip(demands, listed, strict=True):
            runs = np.concatenate([self.runs[block] for block in own], axis=1)
            controls = runs[1 : 1 + int(self.points.recipe(point.value, burn_in).known)]
            downhill = point.gradients.direction * runs[0]
            samples.append(controlled(downhill, controls, point.skew(steps, count)))
        return samples

    def _result(self, crossings: list[Crossing], below: int, is_decided: bool) -> Located:
        value = self._lattice.last_value
        axis, roots = self._question.unknown.name, np.full(MOST_CROSSINGS, np.nan)
        roots[: len(crossings)] = [value(each.root) for each in crossings[:MOST_CROSSINGS]]
        star = lower = upper = math.nan
        outcome = "no crossing" if is_decided else "undecided"
        if crossings:
            chosen = crossings[0 if is_safe_when_small(axis, below > 0) else -1]
            star, lower, upper = map(value, (chosen.root, chosen.lower, chosen.upper))
            outcome = "located" if chosen.is_narrow else "budget ran out"
        return Located(
            axis,
            "several crossings" if len(crossings) > 1 else outcome,
            *(star, lower, upper, len(crossings), roots, VERDICTS[1 + below], is_decided),
            caveat=CAVEATS[self._is_hopeless],
            horizon=float(self.points.horizon or math.nan),
            steps_used=self.steps_used,
        )


def order_columns(orders: list[tuple[float, ...]]) -> Columns:
    """The `blocks` of `simulate`."""
    names = Block._fields + Recipe._fields
    table = np.array(orders, np.float64).reshape(-1, len(names)).T.copy()
    columns: Columns = dict(zip(names, table, strict=True))
    return columns | {name: columns[name].astype(np.int64) for name in Block._fields[1:]}


def _doubtful(signs: Floats) -> Bools:
    """Marks the open signs, but for single ones between opposite signs: those are crossings."""
    is_open: Bools = signs == 0
    is_open[1:-1] &= signs[:-2] * signs[2:] >= 0
    return is_open
