"""Samples of Adam's mean step on any law, at lam = 1.

A stretch runs Adam's moments from 0 through a burn-in, and then averages the step. Each has a
random stream of its own, so stretches are independent. docs/sampling.md explains the intervals.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from adamphase.arrays import Floats
from adamphase.elementwise import log1p
from adamphase.jit import borrowing, kernel
from adamphase.optimizers.arithmetic import average, quotient
from adamphase.problems.drawing.fill import Inputs, fill
from adamphase.problems.drawing.law_source import law_source
from adamphase.problems.gradients import gradients_of
from adamphase.problems.named_laws import NamedLaw
from adamphase.problems.source import WIDTH, Draws, Window
from adamphase.problems.tuples import promise_no_overlap
from adamphase.stationary.sampled.magnitudes import Magnitudes, magnitudes_of
from adamphase.stationary.sampled.statistics import StretchSample, step_bound

DRAWS_A_SAMPLE = 64
FEWEST_STRETCHES = 32

_MEMORIES_A_STRETCH, _SHORTEST = 128, 4096
_FADED = 1e-7  # of the start, after the burn-in. Over a stretch it averages to TRUNCATION
_MOST_E_FOLDS = 1200.0  # after these, no float is left of v
_ROWS = 64  # steps drawn at once; with their moments they fit the first-level cache
_SMALLEST_NORMAL = float(np.finfo(np.float64).tiny)


@dataclass(frozen=True, eq=False)
class Stretches:
    """Those of one cell. Their steps are y = (1 + eps/unit) m / (sqrt(v) + eps)."""

    law: NamedLaw
    cell: dict[str, float]
    """The betas, the law's parameters and the modifiers."""

    @property
    def beta1(self) -> float:
        return self.cell["beta1"]

    @property
    def beta2(self) -> float:
        return self.cell["beta2"]

    @property
    def length(self) -> int:
        memory = 1 / (1 - max(self.beta1, self.beta2))
        return max(_power_of_two(_MEMORIES_A_STRETCH * memory), _SHORTEST)

    @cached_property
    def samples_each(self) -> int:
        """How much of the budget a stretch takes."""
        gradients = gradients_of(self.law, self.cell)
        draws = 1.0 if gradients.batched else max(gradients.batch / gradients.burst, 1.0)
        return self.length * _power_of_two(draws) // DRAWS_A_SAMPLE

    @cached_property
    def magnitudes(self) -> Magnitudes:
        return magnitudes_of(gradients_of(self.law, self.cell))

    @cached_property
    def least_root(self) -> float:
        return self.magnitudes.least_root(self.beta2)

    @property
    def burn_in(self) -> int:
        """Steps until a high gradient has faded from m and v, next to the least root."""
        span = self.magnitudes.high / self.least_root if self.least_root else math.inf
        e_folds = max(math.frexp(span / _FADED)[1], 1) * math.log(2) if span < 1e290 else math.inf
        lags = (
            min(folds, _MOST_E_FOLDS) / (1 - beta)
            for folds, beta in ((e_folds, self.beta1), (2 * e_folds - 16, self.beta2))
        )
        return _ROWS * math.ceil(max(lags) / _ROWS)

    def sums(self, eps: Floats, seed: int, first: int, count: int) -> tuple[Floats, Floats]:
        """For each eps, the sums of the stretches' mean y and of its square."""
        cells = {name: np.full(count, value) for name, value in self.cell.items()}
        cells["replicate"] = -1.0 - np.arange(first, first + count)  # trajectories count from 0
        source, unit = law_source(seed, self.law, cells), self.magnitudes.unit
        share = unit / (unit + eps)
        total, squares = np.zeros((2, len(eps)))
        cursors = np.zeros((count, source.cursor_size))
        course = self.beta1, self.beta2, self.burn_in, self.length
        _add_stretches(*course, source.inputs, cursors, share, share * eps, total, squares)
        return total, squares

    def sample(self, eps: Floats, count: int, total: Floats, squares: Floats) -> StretchSample:
        """The statistics of these `sums`."""
        scale = 1 + eps / self.magnitudes.unit
        with np.errstate(divide="ignore", over="ignore"):
            by_law = self.magnitudes.largest / eps
        largest = np.minimum(step_bound(np.array(self.beta1), np.array(self.beta2)), by_law)

        def jump(events: float) -> Floats:
            push, hush = self._effects(eps, events / (count * self.length))
            return (push * scale + hush * np.sqrt(squares / count)) / self.length

        return StretchSample(np.array(float(count)), total, squares, largest * scale, jump)

    def _effects(self, eps: Floats, rate: float) -> tuple[Floats, Floats]:
        """Of the largest gradients, which come at this rate per step: how far one pushes the sum
        of the steps, and for how many steps it hushes the others. Both are means."""
        beta1, beta2, hold = self.beta1, self.beta2, min(self.magnitudes.hold, self.length)
        sizes, shares = self.magnitudes.tail(rate * hold)
        sizes, shares = sizes[shares > 0, None], shares[shares > 0, None]
        most = math.inf
        if beta1 == 0 or beta1 * beta1 < beta2:  # then its own share of v limits the push
            echo = (1 - beta1) / (1 - beta1 / math.sqrt(beta2)) if beta1 else 1.0
            most = echo * (hold + 2 * math.sqrt(hold / (1 - beta2)))
        usual = max(self.magnitudes.median, self.least_root) + eps
        with np.errstate(all="ignore"):
            push = np.fmin(hold * sizes / (self.least_root + eps), most)
            excess = np.fmin(min(hold * (1 - beta2), 1.0) * (sizes / usual) ** 2, 1e300)
        fading = log1p(excess.ravel()).reshape(excess.shape) / (1 - beta2)
        hush = np.minimum(hold + fading, self.length)
        return (shares * push).cumsum(axis=0)[-1], (shares * hush).cumsum(axis=0)[-1]


def _power_of_two(least: float) -> int:
    return 1 << (math.ceil(least) - 1).bit_length()


@borrowing
def _average(g: Floats, beta1: float, beta2: float, lanes: int, m: Floats, v: Floats) -> None:
    """Row k + 1 of the moments follows row k of the gradients. Row 0 follows the last window."""
    promise_no_overlap()
    for lane in range(lanes):
        old_m, old_v = m[_ROWS * WIDTH + lane], v[_ROWS * WIDTH + lane]
        m[lane] = old_m * (abs(old_m) >= _SMALLEST_NORMAL)  # subnormals stick, and are slow
        v[lane] = old_v * (old_v >= _SMALLEST_NORMAL)
    for row in range(_ROWS):
        for lane in range(lanes):
            place = row * WIDTH + lane
            m[place + WIDTH] = average(m[place], g[place], beta1)
            v[place + WIDTH] = average(v[place], g[place] * g[place], beta2)


@borrowing
def _add_steps(m: Floats, root: Floats, a: float, b: float, lanes: int, sums: Floats) -> None:
    promise_no_overlap()
    for row in range(_ROWS):
        for lane in range(lanes):
            place = row * WIDTH + lane
            sums[lane] += quotient(m[place + WIDTH], a * root[place] + b)


@kernel("the sampler of other laws")
def _add_stretches(
    beta1: float,
    beta2: float,
    burn_in: int,
    length: int,
    inputs: Inputs,
    cursors: Floats,
    a: Floats,
    b: Floats,
    total: Floats,
    squares: Floats,
) -> None:
    """A stretch for each cursor, with y = m / (a sqrt(v) + b)."""
    size = (_ROWS + 1) * WIDTH
    draws = Draws(np.zeros(size), np.arange(_ROWS) * WIDTH)
    for first in range(0, len(cursors), WIDTH):
        lanes = min(WIDTH, len(cursors) - first)
        m, v, root = np.zeros(size), np.zeros(size), np.zeros(size)
        sums = np.zeros((len(a), WIDTH))
        for done in range(0, burn_in + length, _ROWS):
            fill(draws, Window(done, _ROWS, first, lanes), cursors, inputs)
            _average(draws.values, beta1, beta2, lanes, m, v)
            if done >= burn_in:
                for place in range(_ROWS * WIDTH):
                    root[place] = math.sqrt(v[place + WIDTH])
                for index in range(len(a)):
                    _add_steps(m, root, a[index], b[index], lanes, sums[index])
        for index in range(len(a)):
            for lane in range(lanes):
                mean = sums[index, lane] / length
                total[index] += mean
                squares[index] += mean * mean
