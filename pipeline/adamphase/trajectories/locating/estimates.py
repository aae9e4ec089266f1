"""From runs to the progress downhill, at a point and between three neighbouring points."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from adamphase.arrays import Floats
from adamphase.jit import borrowing, kernel

_ROUNDING, _REPEATS_OTHERS = 1e-11, 1e-7
_MOST_LEVERAGE, _MOST_SURPRISE = 0.9, 6.0


class Sample(NamedTuple):
    """The runs at one point."""

    progress: Floats
    """Each run's mean step downhill, less the part that the luck of its gradients explains."""
    mean: float
    error: float
    """The standard error of that mean."""
    freedom: int
    skew: float
    """Of the mean."""
    unseen: float
    """What a few events too rare to be among the runs could add to it."""

    def quantile(self, risk: float) -> float:
        """Student's, widened by Cornish and Fisher's skew term."""
        t = _student(self.freedom, risk)
        return t + self.skew * (2 * t * t + 1) / 6

    def margin(self, risk: float) -> float:
        return self.quantile(risk) * self.error + self.unseen


def controlled(steps: Floats, controls: Floats, skew: float) -> Sample:
    """Regress the steps on the rows of `controls`, and read the fit where those are 0.

    `skew` is that foreseen for the mean. What the controls leave can show a larger one.
    """
    progress, fitted = _jackknife(steps, controls)
    mean, error, own_skew = _moments_of_mean(progress)
    level, plain_error, _ = _moments_of_mean(steps)
    unseen = skew * plain_error + _ROUNDING * (abs(level) + plain_error * math.sqrt(len(steps)))
    return Sample(progress, mean, error, len(steps) - 1 - fitted, max(skew, abs(own_skew)), unseen)


@kernel("the jackknife")
def _jackknife(steps: Floats, controls: Floats) -> tuple[Floats, int]:
    """Tukey's pseudo-values of the fit at 0, and the number of controls in it.

    Their mean lacks the bias of fitting and reading on the same runs, and their spread includes the
    error of the coefficients. The fit is Gram and Schmidt's, since LAPACK's bits vary with the CPU.
    """
    runs, fitted = len(steps), 0
    basis, at_zero = np.empty((len(controls) + 1, runs)), np.empty(len(controls) + 1)
    residuals, weights, leverages, level = steps.copy(), np.zeros(runs), np.zeros(runs), 0.0
    for index in range(-1, len(controls)):  # the constant comes first
        row, zero = basis[fitted], 1.0 if index < 0 else 0.0
        for run in range(runs):
            row[run] = 1.0 if index < 0 else controls[index, run]
        size = math.sqrt(_dot(row, row))
        for earlier in range(fitted):
            overlap = _dot(row, basis[earlier])
            zero -= overlap * at_zero[earlier]
            _add(row, -overlap, basis[earlier])
        left = math.sqrt(_dot(row, row))
        zero /= left
        is_usable = left > _REPEATS_OTHERS * size
        # The next two tests show a control that rests on events too rare for these runs.
        is_usable &= index < 1 or abs(zero) * runs < _MOST_SURPRISE
        for run in range(runs):
            row[run] /= left
            is_usable &= leverages[run] + row[run] * row[run] < _MOST_LEVERAGE
        if is_usable:
            slope = _dot(row, residuals)
            _add(residuals, -slope, row)
            _add(weights, zero, row)
            for run in range(runs):
                leverages[run] += row[run] * row[run]
            level += slope * zero
            at_zero[fitted] = zero
            fitted += 1
    for run in range(runs):
        residuals[run] = level + (runs - 1) * weights[run] * residuals[run] / (1 - leverages[run])
    return residuals, fitted - 1


@borrowing
def _dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for run in range(len(left)):
        total += left[run] * right[run]
    return total


@borrowing
def _add(target: Floats, factor: float, row: Floats) -> None:
    for run in range(len(target)):
        target[run] += factor * row[run]


@kernel("the moments of a mean")
def _moments_of_mean(values: Floats) -> tuple[float, float, float]:
    """The mean, its standard error and its skew."""
    runs, mean, squares, skew = len(values), 0.0, 0.0, 0.0
    for value in values:
        mean += value
    mean /= runs
    for value in values:
        squares += (value - mean) * (value - mean)
    size = math.sqrt(squares)
    for value in values:
        away = (value - mean) / size if size > 0 else 0.0
        skew += away * away * away
    return mean, size / math.sqrt(runs * (runs - 1.0)), skew


def sign_of(sample: Sample, risk: float) -> int:
    """0 unless the interval excludes 0."""
    return int(math.copysign(1, sample.mean)) if abs(sample.mean) > sample.margin(risk) else 0


class Curve(NamedTuple):
    """The progress at some coordinates, by a parabola through three points."""

    values: Floats
    noise: Floats
    """The half-width of the interval for the parabola."""
    noise_at_middle: float
    """The same without the part that the outer points add."""
    bend: Floats
    """An allowance for the distance between the parabola and the truth."""
    is_bent: bool
    """Whether the runs prove a curvature."""


def curve_through(nodes: Floats, samples: list[Sample], at: Floats, risk: float) -> Curve:
    """The middle point has most of the runs, and gives the level.

    The outer points repeat its first runs with the same random numbers, so a few of those give the
    differences, and with them the slope.
    """
    left, middle, right = (sample.progress for sample in samples)
    many, few = len(middle), len(left)
    differences = np.array([left - middle[:few], right - middle[:few]])
    rise = differences.mean(axis=1)
    away = differences - rise[:, None]
    a, b = nodes[0] - nodes[1], nodes[2] - nodes[1]
    u = at - nodes[1]
    weights = np.array([u * (u - b) / (a * (a - b)), u * (u - a) / (b * (b - a))])

    spreads = (away[:, None] * away).sum(axis=2) / (few - 1)
    with_level = (away * (middle[:few] - middle[:few].mean())).sum(axis=1) / (few - 1)
    of_level, near = samples[1].error * samples[1].error, samples[1].quantile(risk)
    far = max(samples[0].quantile(risk), samples[2].quantile(risk))
    shared = np.maximum(of_level + 2 * (weights * with_level[:, None]).sum(axis=0) / many, 0)
    own = (weights[:, None] * weights * spreads[:, :, None]).sum(axis=(0, 1)).clip(0) / few
    unseen = samples[1].unseen
    noise = np.sqrt(near**2 * shared + far**2 * own) + unseen

    # The parabola is far nearer the truth than the chords, so its distance from them will do.
    to_curvature = np.array([-1 / a, 1 / b]) / (b - a)
    curvature = (to_curvature * rise).sum()
    error = math.sqrt(max((to_curvature[:, None] * to_curvature * spreads).sum(), 0) / few)
    is_bent = bool(abs(curvature) > 3 * error)
    bend = abs(curvature) * np.abs(u * (u - np.where(u < 0, a, b)))
    if is_bent and abs(curvature) * (b - a) ** 2 > abs(rise[1] - rise[0]):  # perhaps a jump
        bend = np.where(bend > 0, np.abs(rise).sum(), 0.0)
    values = samples[1].mean + (weights * rise[:, None]).sum(axis=0)
    return Curve(values, noise, samples[1].margin(risk), bend, is_bent)


@lru_cache(maxsize=4096)
def _student(freedom: int, risk: float) -> float:
    return -float(stdtrit(freedom, risk / 2))
