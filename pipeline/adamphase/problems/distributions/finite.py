"""Independent gradients that take each of a list of values with a given probability."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from adamphase.arrays import Floats
from adamphase.errors import InputError
from adamphase.parameters import Number

MAX_VALUES, MAX_SAMPLES = 100_000, 20_000_000
SMALLEST_SCALE = 1e-100
SUM_TOLERANCE = 1e-9
VALUE = Number("values", 0.0, -1e100, 1e100)
PROBABILITY = Number("probabilities", 0.0, 0, 1)


@dataclass(init=False, eq=False)
class Finite:
    """Each step's gradient is one of `values`, drawn afresh with these `probabilities`.

    >>> Finite([7, -1], [0.25, 0.75]).mean
    1.0
    """

    values: Floats
    """In order of magnitude. They may repeat."""
    probabilities: Floats
    """Positive, with the sum 1."""
    mean: float
    """The mean gradient."""
    is_literal: bool
    """Whether the exact method sums over these very values, however many they are."""

    def __init__(self, values: ArrayLike, probabilities: ArrayLike) -> None:
        points, masses = flat_list(VALUE, values), flat_list(PROBABILITY, probabilities)
        if points.size != masses.size:
            raise InputError(
                f"There are {points.size} values but {masses.size} probabilities. "
                "Give one for each."
            )
        total = math.fsum(masses)
        if abs(total - 1) > SUM_TOLERANCE:
            raise InputError(f"The probabilities sum to {total:.12g}. They must sum to 1.")
        self._hold(points, masses / total, None)
        self.is_literal = True
        require_scale(self.values)

    @classmethod
    def unchecked(cls, values: Floats, probabilities: Floats, mean: float | None = None) -> Self:
        """`mean` is for a law that knows it better than the sum does."""
        law = cls.__new__(cls)
        law._hold(values, probabilities, mean)
        law.is_literal = False
        return law

    @classmethod
    def of_samples(cls, samples: NDArray[Any]) -> Self:
        if samples.ndim != 1 or not 0 < samples.size <= MAX_SAMPLES:
            raise InputError(
                f"The samples have the shape {samples.shape}. Give one coordinate's gradients, "
                f"as a flat array of 1 to {MAX_SAMPLES:,} numbers."
            )
        checked = Number("a sample", 0.0, VALUE.low, VALUE.high).array(samples)
        values, counts = np.unique(checked, return_counts=True)
        require_scale(values)
        return cls.unchecked(values, counts / samples.size)

    def __str__(self) -> str:
        return f"{self.values.size:,} values"

    def _hold(self, values: Floats, probabilities: Floats, mean: float | None) -> None:
        values, probabilities = values[probabilities > 0], probabilities[probabilities > 0]
        order = np.lexsort((probabilities, values, np.abs(values)))
        self.values, self.probabilities = values[order], probabilities[order]
        self.mean = mean_of(values, probabilities) if mean is None else mean


def mean_of(values: Floats, probabilities: Floats) -> float:
    """A mean that rounding in the inputs can explain counts as 0."""
    terms = values * probabilities
    mean = math.fsum(terms)
    return mean if abs(mean) > 1e-15 * np.abs(terms).sum() else 0.0


def require_scale(values: Floats) -> None:
    if np.abs(values).max(initial=0) < SMALLEST_SCALE:
        raise InputError(f"The law needs a value of magnitude {SMALLEST_SCALE:g} or more.")


def flat_list(number: Number, raw: object) -> Floats:
    entries = np.atleast_1d(number.array(raw))
    if entries.ndim > 1 or entries.size > MAX_VALUES:
        raise InputError(
            f"{number.name} has the shape {entries.shape}: "
            f"it must be one flat list of at most {MAX_VALUES:,} numbers."
        )
    return entries
