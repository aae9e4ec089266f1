"""Where a softmax settles: its logits sink together, at the one drift that makes q sum to 1."""

import math
from dataclasses import dataclass

import numpy as np

from adamphase import elementwise
from adamphase.arrays import Floats
from adamphase.vocabulary.curve import LOGIT_SHARE, Curve, Curves
from adamphase.vocabulary.logit import Logit, Training, exp, log
from adamphase.vocabulary.pools import POOL_WIDTH, Pools
from adamphase.vocabulary.rising import Rising

_ROUGH, _FINE = 1e-2, 1e-5
_CACHED_TOKENS = 8192  # pieces of this size stay in the CPU's cache


@dataclass(frozen=True)
class Settled:
    drift: float
    excess_loss: float
    rarest_ratio: float
    curve: Curve
    top_frequency: float
    top_ratio: float
    unseen_probability: float
    """Of each token whose count is 0."""

    def ratios(self, frequencies: Floats) -> Floats:
        """q/r for positive frequencies of this vocabulary."""
        pieces = np.array_split(frequencies, len(frequencies) // _CACHED_TOKENS + 1)
        ratios = np.concatenate([elementwise.exp(self.curve(elementwise.log(p))) for p in pieces])
        if self.top_frequency > 0.5:
            ratios[frequencies > 0.5] = self.top_ratio
        return ratios


def settle(pools: Pools, training: Training) -> Settled:
    softmax = _Softmax(pools, training)
    drift, slope = softmax.first_guess()
    for tolerance in (_ROUGH, _FINE):
        drift, slope = softmax.common_drift(drift, slope, tolerance)
    return softmax.at(drift)


class _Softmax:
    """A token with over half of all occurrences is followed by 1 - q, which keeps its digits.

    That is the probability of "any other token", whose logit has the opposite drift.
    """

    def __init__(self, pools: Pools, training: Training) -> None:
        self._training, self._unseen = training, pools.unseen
        self._top = float(pools.frequencies[-1])
        others = slice(-1 if self._top > 0.5 else None)
        self._frequencies = pools.frequencies[others]
        self._masses = pools.sizes[others] * self._frequencies
        self._mass = math.fsum(self._masses.tolist())
        self._any_other = Logit(self._mass, training) if self._top > 0.5 else None
        self._logs = elementwise.log(self._frequencies)
        low, high = float(self._logs[0]), float(self._logs[-1])
        self._curves = Curves(low - POOL_WIDTH, high + POOL_WIDTH, training)

    def first_guess(self) -> tuple[float, float]:
        """The drift and the surplus's slope, if each token lacked (1 - beta2)/2B or all it has."""
        training, frequencies = self._training, self._frequencies
        noise = np.sqrt(frequencies / training.batch)
        lack = (1 - training.beta2) / (2 * training.batch) * noise / (noise + training.eps)
        slope = float((self._masses * (noise + training.eps) / frequencies).sum()) / self._mass
        lacking = float((self._masses * np.minimum(lack / frequencies, 1.0)).sum()) / self._mass
        return (0.0 if self._any_other else min(lacking / slope, 0.5)), slope

    def common_drift(self, guess: float, slope: float, tolerance: float) -> tuple[float, float]:
        """It is searched as its odds, since it can come very close to 1."""
        surplus = Rising(lambda odds: self._surplus(odds / (1 + odds), tolerance), 0.0, 1e15)
        odds = surplus.solve(0.0, guess / (1 - guess), slope, tolerance / 10, 1e-300)
        return odds / (1 + odds), surplus.slope

    def at(self, drift: float) -> Settled:
        curve = self._curves.at(drift, _FINE)
        shifts, unseen = curve(self._logs), self._unseen_probability(drift)
        # As the q sum to 1, the loss is a sum of terms that are all positive.
        loss = float((self._masses * _divergence(shifts)).sum()) + self._unseen * unseen
        top_ratio = math.nan
        if self._any_other:
            others = float((self._masses * elementwise.exp(shifts)).sum()) + self._unseen * unseen
            gain = (self._mass - others) / self._top
            loss += self._top * float(_divergence(elementwise.log1p(np.array([gain])))[0])
            top_ratio = 1 + gain
        return Settled(drift, loss, exp(float(shifts[0])), curve, self._top, top_ratio, unseen)

    def _surplus(self, drift: float, tolerance: float) -> float:
        """The logarithm of the probability that the tokens take, over that which is theirs."""
        shifts = self._curves.at(drift, tolerance)(self._logs)
        unseen = self._unseen * self._unseen_probability(drift)
        largest = max(float(shifts.max()), log(unseen) if unseen else -math.inf)
        taken = float((self._masses * elementwise.exp(shifts - largest)).sum())
        surplus = largest + log((taken + unseen * exp(-largest)) / self._mass)
        if self._any_other:
            surplus -= self._any_other.shift(-drift, tolerance * LOGIT_SHARE)
        return surplus if abs(surplus) > 1e-13 else 0.0

    def _unseen_probability(self, drift: float) -> float:
        """Such a token's gradient is always q, so its drift is q/(q + eps)."""
        return self._training.eps * drift / (1 - drift)


def _divergence(shifts: Floats) -> Floats:
    """exp(shift) - 1 - shift."""
    series = shifts * shifts * (1 / 2 + shifts * (1 / 6 + shifts / 24))
    return np.where(np.abs(shifts) < 1e-3, series, elementwise.exp(shifts) - 1 - shifts)
