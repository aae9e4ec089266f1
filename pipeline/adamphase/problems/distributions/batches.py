"""The law of a batch's mean, where that has few enough values to list."""

import math

import numpy as np

from adamphase.arrays import Floats
from adamphase.jit import jitable, kernel
from adamphase.problems.distributions.finite import Finite

MOST_MEANS = 250_000
LARGEST_VARIANCE = 1e8
"""Of the count of one value in a batch of two values. Up to this, its means can be listed."""
_MOST_VALUES = 64
_NEGLIGIBLE = 1e-20


def batch_mean(law: Finite, size: float) -> Finite | None:
    """The law of the mean of `size` draws, or None if it has over MOST_MEANS values.

    Counts are left out if they are 1e20 times less likely than any one draw of the rarest value.
    """
    if law.values.size > _MOST_VALUES:
        return None
    order = np.argsort(law.probabilities, kind="stable")
    values, probabilities = law.values[order], law.probabilities[order]
    least = _NEGLIGIBLE * min(1.0, size * probabilities[0])
    sums, masses = _multinomial(values, probabilities, size, least)
    return Finite.unchecked(sums / size, masses, law.mean) if len(sums) else None


def _interpreted_seconds(values: Floats, probabilities: Floats, size: float, _: float) -> float:
    counts = np.minimum(20 * np.sqrt(size * probabilities[:-1]) + 20, size + 1)
    return float(5e-6 * counts.prod())


@kernel("the law of a batch", seconds=_interpreted_seconds)
def _multinomial(
    values: Floats, probabilities: Floats, size: float, least: float
) -> tuple[Floats, Floats]:
    """The sums of a batch and their chances. Each value in turn takes a share of the draws left."""
    rows = np.empty((1, 3))  # the draws left, the sum so far, its chance
    rows[0, 0], rows[0, 1], rows[0, 2] = size, 0.0, 1.0
    for index in range(len(values) - 1):
        others = 0.0
        for later in range(index + 1, len(values)):
            others += probabilities[later]
        odds, count = probabilities[index] / others, 0
        for row in range(len(rows)):
            first, last, _ = _likely_counts(rows[row, 0], odds, least / rows[row, 2])
            count += int(last - first) + 1
            if count > MOST_MEANS:
                return np.empty(0), np.empty(0)
        grown, place = np.empty((count, 3)), 0
        for row in range(len(rows)):
            left, total, mass = rows[row, 0], rows[row, 1], rows[row, 2]
            k, last, chance = _likely_counts(left, odds, least / mass)
            while k <= last:
                grown[place, 0], grown[place, 1] = left - k, total + k * values[index]
                grown[place, 2] = mass * chance
                chance *= odds * (left - k) / (k + 1.0)
                k, place = k + 1.0, place + 1
        rows = grown
    sums, masses = np.empty(len(rows)), np.empty(len(rows))
    for row in range(len(rows)):
        sums[row], masses[row] = rows[row, 1] + rows[row, 0] * values[-1], rows[row, 2]
    return sums, masses


@jitable
def _likely_counts(draws: float, odds: float, least: float) -> tuple[float, float, float]:
    """The first and last binomial count within `least` of the likeliest, and the first's chance."""
    mode = min(math.floor((draws + 1.0) * odds / (1.0 + odds)) + 0.0, draws)
    last, term, total = mode, 1.0, 1.0
    while last < draws and last - mode <= MOST_MEANS:
        term *= odds * (draws - last) / (last + 1.0)
        if term < least:
            break
        last, total = last + 1.0, total + term
    first, term = mode, 1.0
    while first > 0 and mode - first <= MOST_MEANS:
        lower = term * first / (odds * (draws - first + 1.0))
        if lower < least:
            break
        first, term, total = first - 1.0, lower, total + lower
    return first, last, term / total
