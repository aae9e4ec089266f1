"""Confidence intervals for the mean of a series that may be heavy-tailed and correlated.

The variance comes from the series' slowest cosine components, which gives a Student t ratio.
It is self-normalised, so a few huge values can never make a mean significant.
"""

from dataclasses import dataclass

import numpy as np
from scipy.fft import dct
from scipy.special import fdtri, stdtrit

from adamphase.arrays import Columns, Floats, Ints

BATCHES = 256
_COLUMN_ENDS = ("", "_se", "_low", "_high")  # as a check's table spells an interval's fields
_FEWEST_COMPONENTS = 3
_SLOPE_LEVEL = 0.0005
_PRECISION = 1e-7  # float32's: a mean that rounding could explain is never significant


@dataclass(frozen=True)
class Series:
    """What is kept of a series, for each coordinate."""

    sums: Floats
    """(batches, coordinates). Step t, from 0, is in batch t * batches // steps."""
    steps: int
    size: Floats
    """The mean absolute value."""
    peak: Floats

    @property
    def mean(self) -> Floats:
        return np.asarray(self.sums.sum(axis=0) / self.steps)


@dataclass(frozen=True)
class Interval:
    estimate: Floats
    standard_error: Floats
    lower: Floats
    upper: Floats

    def columns(self, name: str) -> Columns:
        return dict(zip((name + end for end in _COLUMN_ENDS), vars(self).values(), strict=True))

    @classmethod
    def of_columns(cls, columns: Columns, name: str, rows: Ints) -> "Interval":
        return cls(*(columns[name + end][rows] for end in _COLUMN_ENDS))

    def turned(self, sign: Floats) -> "Interval":
        """The interval of the quantity times `sign`."""
        ends = self.lower * sign, self.upper * sign
        return Interval(
            self.estimate * sign, self.standard_error, np.minimum(*ends), np.maximum(*ends)
        )


def interval(series: Series, miss_rate: float) -> Interval:
    batches, mean = len(series.sums), series.mean
    lengths = np.diff(-(-np.arange(batches + 1) * series.steps // batches))
    unit = np.where(series.size > 0, series.size, 1.0)  # keeps cubes within range
    residuals = (series.sums - lengths[:, None] * mean) / unit
    variance, freedom = _long_run_variance(residuals)
    error = np.sqrt(batches * variance) / series.steps * unit + _PRECISION * series.size
    reach = -stdtrit(freedom, miss_rate / 2)

    # Had rare large values been more frequent, the variance would be larger too. So the end on
    # their side is that of a score interval, as for a Poisson count.
    squares = residuals * residuals
    skew = (squares * residuals).sum(axis=0) / np.maximum(squares.sum(axis=0), 1e-100) ** 1.5
    lean = reach * np.abs(skew) / 2
    stretch = lean + np.hypot(lean, 1)
    below, above = np.where(skew < 0, stretch, 1), np.where(skew > 0, stretch, 1)
    return Interval(mean, error, mean - below * reach * error, mean + above * reach * error)


def _long_run_variance(residuals: Floats) -> tuple[Floats, Ints]:
    """The variance a batch, and the number of slow components that it rests on."""
    batches, columns = len(residuals), np.arange(residuals.shape[1])
    power = np.cumsum(dct(residuals, axis=0, norm="ortho")[1:] ** 2, axis=0)

    # With a correlation r between batches, the spectrum is flat up to a frequency of (1 - r)/2.
    correlation = (residuals[1:] * residuals[:-1]).sum(axis=0) / np.maximum(power[-1], 1e-100)
    count = batches // 8
    flat = batches * (1 - correlation) / (2 * np.pi)
    trusted = np.clip(np.nan_to_num(flat), _FEWEST_COMPONENTS, count).astype(np.int64)

    # Noise can hide a slow wander from r. It shows as more power in the slowest components.
    while (count := count // 2) >= _FEWEST_COMPONENTS:
        end = np.maximum(trusted, 4 * count)
        slow, faster = power[count - 1], power[end - 1, columns] - power[count - 1]
        bar = fdtri(count, end - count, 1 - _SLOPE_LEVEL)
        trusted[(count < trusted) & (slow / count > bar * faster / (end - count))] = count
    return power[trusted - 1, columns] / trusted, trusted
