"""One token's logit. Its gradient is q - K/B, where K of a step's B tokens are this one."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from adamphase import elementwise
from adamphase.arrays import Floats
from adamphase.jit import interpreter
from adamphase.problems.distributions.gauss import solve_rule
from adamphase.stationary.exact.atoms import Atoms
from adamphase.stationary.exact.evaluation import load
from adamphase.stationary.exact.integral import drift_of_cells
from adamphase.stationary.exact.methods import Method
from adamphase.stationary.exact.transform import SMALLEST_EPS
from adamphase.stationary.exact.workspace import AT_BETA1, AT_BETA2, AT_EPS, CELL_AXES, workspace
from adamphase.vocabulary.rising import Rising

_NEGLIGIBLE = 1e-16
_HIGHEST_PROBABILITY = 4.0  # a search may pass 1 on its way
_NOISE = 1e-14


def exp(x: float) -> float:
    return float(elementwise.exp(np.array([x]))[0])


def log(x: float) -> float:
    return float(elementwise.log(np.array([x]))[0])


@dataclass(frozen=True)
class Training:
    batch: float
    beta1: float
    beta2: float
    eps: float

    def drift(self, gradients: Floats, chances: Floats) -> float:
        """The exact drift, without the checks and set-up that would take most of the time."""
        law = np.array([gradients, chances]).take(np.abs(gradients).argsort(kind="stable"), axis=1)
        space, held, cell, result = self._scratch
        held.fill(np.nan)
        cell[0, AT_EPS] = self.eps if law[0, 0] else max(self.eps, SMALLEST_EPS * abs(law[0, -1]))
        drift_of_cells(space, law, cell, result)
        return float(result[0, 0])

    @cached_property
    def _scratch(self) -> tuple[Any, Floats, Floats, Floats]:
        space, cell = workspace(False), np.zeros((1, len(CELL_AXES)))
        load(space, Method(Atoms(np.empty((2, 0)))))
        cell[0, [AT_BETA1, AT_BETA2]] = self.beta1, self.beta2
        return space, space["held"], cell, np.empty((1, 2))


class Logit:
    """The logit of a token of frequency r, up to about 1/2. Its shift is log(q/r)."""

    def __init__(self, frequency: float, training: Training) -> None:
        self.frequency, self._training = frequency, training
        counts, self._chances = _occurrences(frequency, training)
        self._shares = counts / training.batch
        least = min(1e-8 * training.eps or 1e-20, 1e-8) / training.batch
        low, high = elementwise.log(np.array([max(least, 1e-50), _HIGHEST_PROBABILITY]) / frequency)
        self._drift = Rising(self._drift_at, float(low), float(high))

    @interpreter.allowed(False)  # a forecast takes hundreds of drifts
    def shift(self, drift: float, tolerance: float, guess: float = 0.0) -> float:
        """Where the logit has this drift. It is -inf if even q = 0 leaves it a larger one."""
        known = self._drift
        slope = known.slope if known.slope > 0 else self._rough_slope()
        shift = known.solve(drift, guess, slope, tolerance, _NOISE)
        return shift if shift > known.low else self._deep_shift(drift)

    def _drift_at(self, shift: float) -> float:
        return self._training.drift(self.frequency * exp(shift) - self._shares, self._chances)

    def _rough_slope(self) -> float:
        noise = math.sqrt(self.frequency / self._training.batch)
        return max(self.frequency / (noise + self._training.eps), 1e-200)

    def _deep_shift(self, drift: float) -> float:
        """Where q is this small, the drift exceeds that at q = 0 by a power of q.

        The power is 1 if eps hides q. Otherwise it comes from the chance that the token stays
        away until sqrt(v) has sunk to q.
        """
        at_zero, at_low = self._deep_drifts
        if not at_zero < drift or not at_zero < at_low:
            return -math.inf
        power, training = 1.0, self._training
        if not training.eps and training.beta2:
            absence, decay = elementwise.log1p(np.array([-self.frequency, training.beta2 - 1]))
            power = min(float(2 * training.batch * absence / decay), 1.0)
        return self._drift.low + log((drift - at_zero) / (at_low - at_zero)) / power

    @cached_property
    def _deep_drifts(self) -> tuple[float, float]:
        return self._training.drift(-self._shares, self._chances), self._drift_at(self._drift.low)


def _occurrences(frequency: float, training: Training) -> tuple[Floats, Floats]:
    """K's values and their chances, or a Gauss rule for them if they are many.

    Unlike the list of a batch's means, the rule has the same few values for every q and batch.
    The longer v's memory, the closer the step is to a polynomial in K, and the fewer it needs.
    """
    batch, size = training.batch, 8 + int(80 * math.sqrt(1 - training.beta2))
    mean, k = batch * frequency, np.arange(min(max(size, 20), batch + 1))
    if mean < 1 or len(k) > batch:
        growth = frequency / (1 - frequency) * (batch - k[:-1]) / k[1:]
        counts, chances = k, np.cumprod(np.append(1.0, growth))
    else:
        k = k[:size]
        counts, chances = k * (1 - 2 * frequency), np.empty(size)
        solve_rule(counts, np.sqrt((k + 1) * (batch - k) * frequency * (1 - frequency)), chances)
        counts += mean
    chances /= chances.sum()
    matters = chances > _NEGLIGIBLE * min(mean, 1.0)
    return counts[matters], chances[matters]
