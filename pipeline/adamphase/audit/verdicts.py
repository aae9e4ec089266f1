"""From the intervals of the mean gradient and of the drift, and from the bias, to a verdict.

The yardstick for a drift is that of an optimizer with the same momentum and the same mean step
size, but a constant denominator. The efficiency is the drift over that.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from adamphase.arrays import Bools, Floats
from adamphase.audit.bias import THRESHOLD
from adamphase.audit.intervals import Interval

VERDICTS = ("opposes", "stalls", "biased", "undecided", "follows")
ALARMS, WRONG_DRIFTS = VERDICTS[:3], VERDICTS[:2]

HEALTHY = 0.5
"""No alarm is due at this efficiency or above."""
NEGLIGIBLE = 0.1
"""Below this efficiency a coordinate stalls, even if its drift has the right sign."""
_SAFETY = 2  # without it, a log of the forecast length would decide only half of the time


@dataclass(frozen=True)
class Evidence:
    """Both intervals, turned so that the estimate of the mean is not negative."""

    mean: Interval
    drift: Interval
    gain: Floats
    """The mean step size over the mean size of the momentum."""

    @classmethod
    def of(cls, mean: Interval, drift: Interval, gain: Floats) -> "Evidence":
        sign = np.where(mean.estimate < 0, -1.0, 1.0)
        return cls(mean.turned(sign), drift.turned(sign), gain)

    @property
    def efficiency(self) -> Floats:
        return ratio(self.drift.estimate, self.gain * self.mean.estimate, np.nan)

    @property
    def gap(self) -> Floats:
        """The mean gradient that would give momentum SGD this drift, less the true one."""
        return ratio(self.drift.estimate, self.gain, np.nan) - self.mean.estimate

    @property
    def follows(self) -> Bools:
        least = self.gain * self.mean.lower
        return (least > 0) & (self.drift.lower > 0) & (self.drift.upper >= NEGLIGIBLE * least)

    @property
    def verdicts(self) -> NDArray[Any]:
        """As far as the two signs tell."""
        cases = {
            "undecided": self.mean.lower <= 0,
            "opposes": self.drift.upper < 0,
            "follows": self.follows,
            "stalls": self.drift.upper <= HEALTHY * self.gain * self.mean.lower,
        }
        return np.select(list(cases.values()), list(cases), "undecided")

    def steps_needed(self, steps: int) -> Floats:
        """The log length that would give a verdict, were the estimates the true values."""
        mean, drift = self.mean.estimate, self.drift.estimate
        mean_reach, above = mean - self.mean.lower, self.drift.upper - drift
        for_sign = ratio(np.where(drift > 0, drift - self.drift.lower, above), np.abs(drift))
        bar = HEALTHY * self.gain
        for_stall = ratio(above + bar * mean_reach, bar * mean - drift)
        too_wide = np.maximum(ratio(mean_reach, mean), np.minimum(for_sign, for_stall))
        return np.asarray(np.ceil(_SAFETY * steps * np.maximum(too_wide, 1) ** 2))


def has_clear(table: pd.DataFrame, name: str) -> "pd.Series[bool]":
    """Whether the interval of the mean, or of the drift, excludes 0."""
    return (table[f"{name}_low"] > 0) | (table[f"{name}_high"] < 0)


def is_leaning(table: pd.DataFrame) -> "pd.Series[bool]":
    """Marks the coordinates without an alarm whose drift is at odds with their mean.

    The bias can miss these: it is taken within blocks, so a burst that fills a block escapes it.
    """
    efficiency, is_far = table["efficiency"], table["drift_gap"].abs() >= THRESHOLD
    is_astray = (efficiency < NEGLIGIBLE) & (has_clear(table, "mean") | has_clear(table, "drift"))
    return ((table["verdict"] == "undecided") & (is_far | is_astray)) | (
        (table["verdict"] == "follows") & is_far & (efficiency < HEALTHY)
    )


def is_distorted(table: pd.DataFrame) -> "pd.Series[bool]":
    """Marks the coordinates whose steps the state's type halves or doubles, or worse."""
    return (table["rounding_factor"] < HEALTHY) | (table["rounding_factor"] > 1 / HEALTHY)


def is_unresolved(table: pd.DataFrame) -> "pd.Series[bool]":
    """Marks the coordinates with a gradient that are neither flagged nor shown to be unharmed."""
    is_idle = (table["peak_gradient"] == 0) | (table["steps"] == 0)
    follows_without_bias = (table["verdict"] == "follows") & table["bias_high"].isna()
    is_unharmed = (table["bias_high"] < THRESHOLD) | follows_without_bias
    is_unharmed &= ~(is_leaning(table) | is_distorted(table))
    return ~(is_idle | is_unharmed | table["verdict"].isin(ALARMS))


def steps_to_resolve(table: pd.DataFrame) -> Floats:
    """The log length that would put each bias on one side of the threshold, were it true."""
    bias, high = table["bias"].to_numpy(), table["bias_high"].to_numpy()
    too_wide = np.maximum(ratio(high - bias, np.abs(THRESHOLD - bias), np.nan), 1)
    return np.asarray(_SAFETY * table["steps"].to_numpy() * too_wide**2)


def ratio(top: Floats, bottom: Floats, otherwise: float = np.inf) -> Floats:
    """The quotient where `bottom` is positive."""
    return np.asarray(np.divide(top, bottom, out=np.full_like(top, otherwise), where=bottom > 0))
