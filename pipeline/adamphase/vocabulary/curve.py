"""The shift log(q/r) against log r, from logits at as few frequencies as its shape allows."""

from dataclasses import dataclass

import numpy as np

from adamphase.arrays import Floats
from adamphase.elementwise import exp
from adamphase.vocabulary.logit import Logit, Training

LOGIT_SHARE = 0.03
"""Of a curve's tolerance, for the shift at each node."""
_STENCIL = 8
_NARROWEST = 2e-3
_NOISE = 1e-11


@dataclass(frozen=True)
class Curve:
    """Between two nodes, the polynomial through the nearest nodes, in Newton's form."""

    nodes: Floats
    shifts: Floats
    roots: Floats
    coefficients: Floats
    """These two have a row for each term, and a column for each gap."""

    @classmethod
    def through(cls, nodes: Floats, shifts: Floats) -> "Curve":
        gaps, terms = np.arange(len(nodes) - 1), np.arange(_STENCIL)[:, None]
        # The stencil grows from its gap to the right and the left in turn, as far as nodes last.
        firsts = np.clip(gaps - terms // 2, 0, len(nodes) - 1 - terms)
        firsts[0] = gaps
        added = np.where(np.diff(firsts, axis=0, prepend=firsts[:1]), firsts, firsts + terms)
        differences, coefficients = shifts, [shifts[gaps]]
        for term in range(1, _STENCIL):
            differences = (differences[1:] - differences[:-1]) / (nodes[term:] - nodes[:-term])
            coefficients.append(differences[firsts[term]])
        return cls(nodes, shifts, nodes[added], np.array(coefficients))

    def __call__(self, x: Floats) -> Floats:
        gaps = np.searchsorted(self.nodes[1:-1], x)
        total: Floats = self.coefficients[-1].take(gaps, mode="clip")
        for root, coefficient in zip(self.roots[-2::-1], self.coefficients[-2::-1], strict=True):
            total *= x - root.take(gaps, mode="clip")
            total += coefficient.take(gaps, mode="clip")
        return total

    def doubtful_middles(self, tolerance: float) -> Floats:
        """Of the gaps in which the last terms exceed this share of the shift."""
        middles = (self.nodes[:-1] + self.nodes[1:]) / 2
        terms = np.cumprod(middles - self.roots[:-1], axis=0) * self.coefficients[1:]
        errors = np.abs(terms[-1]) + np.abs(terms[-2]) / 8
        sizes = np.maximum(np.abs(self.shifts[:-1]), np.abs(self.shifts[1:]))
        allowed = tolerance * np.maximum(sizes, min(sizes.max(), 1.0) / 100) + _NOISE
        widths = np.diff(self.nodes)
        is_doubtful = (errors > allowed) & (widths > _NARROWEST)
        # A wide gap beside narrow ones has a lopsided stencil, whose last terms tell little.
        is_doubtful[1:] |= widths[1:] > 3 * widths[:-1]
        is_doubtful[:-1] |= widths[:-1] > 3 * widths[1:]
        return np.asarray(middles[is_doubtful])


class Curves:
    """The curve for each common drift. Its logits remember their drifts from one to the next."""

    def __init__(self, low: float, high: float, training: Training) -> None:
        self._training = training
        count = max(_STENCIL, int(high - low) + 1)
        self._logits: dict[float, Logit] = {}
        self._add(low + (high - low) / (count - 1) * np.arange(count))

    def at(self, drift: float, tolerance: float) -> Curve:
        shifts: dict[float, float] = {}
        guess = 0.0
        for node in sorted(self._logits, reverse=True):
            shifts[node] = guess = self._logits[node].shift(drift, tolerance * LOGIT_SHARE, guess)
        while True:
            nodes = sorted(shifts)
            curve = Curve.through(np.array(nodes), np.array([shifts[node] for node in nodes]))
            if not len(middles := curve.doubtful_middles(tolerance)):
                return curve
            self._add(middles)
            for node, guess in zip(middles.tolist(), curve(middles).tolist(), strict=True):
                shifts[node] = self._logits[node].shift(drift, tolerance * LOGIT_SHARE, guess)

    def _add(self, nodes: Floats) -> None:
        for node, frequency in zip(nodes.tolist(), exp(nodes).tolist(), strict=True):
            self._logits[node] = Logit(frequency, self._training)
