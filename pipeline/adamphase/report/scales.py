"""Axis scales with plain-text ticks: logarithmic, logarithmic through zero, and 1 - beta."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, Locator, MaxNLocator, NullLocator
from numpy.typing import ArrayLike

from adamphase.arrays import Floats
from adamphase.report.notation import BETAS, MINUS, magnitude, number

FINE = 16
"""An axis with this many values is drawn as a continuum."""


def nines(beta: Floats) -> Floats:
    return -np.log10(np.maximum(1 - beta, 1e-17))


NEAR_ONE = (nines, lambda count: 1 - 10.0**-count)
"""From a beta to its number of nines, and back."""


def log_scale(axis: Axis) -> None:
    """Make `panel.xaxis` or `panel.yaxis` logarithmic."""
    _set_scale(axis, "log")
    log_ticks(axis)


def log_ticks(axis: Axis) -> None:
    """Tick an axis that is logarithmic already, such as a colour bar's."""
    _set_ticks(axis, lambda low, high: _log_ticks(low, high, _room(axis, 0.4)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: _tick_text(value, axis)))


def log_scale_with_zero(axis: Axis, values: ArrayLike) -> None:
    """A scale that is logarithmic on each side of zero, down to the least size among `values`."""
    sizes = np.abs(np.asarray(values, np.float64))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    low, high = (math.log10(sizes.min()), math.log10(sizes.max())) if sizes.size else (0, 0)
    least = 10.0 ** math.floor(low)
    _set_scale(axis, "symlog", linthresh=least, linscale=max(0.6, (high - low) / 8))
    ticks_through_zero(axis, least)


def ticks_through_zero(axis: Axis, least: float) -> None:
    """Tick a symmetric-log axis at zero, and at powers of ten from `least` outwards."""

    def ticks(low: float, high: float) -> list[float]:
        most = _room(axis, 0.4) // 2 if low < -least and high > least else _room(axis, 0.4) - 1
        sizes = _decades(least, max(-low, high, least), most)
        return [*(-size for size in reversed(sizes)), 0.0, *sizes]

    _set_ticks(axis, ticks)
    axis.set_major_formatter(FuncFormatter(lambda value, _: magnitude(value)))


def near_one_scale(axis: Axis) -> None:
    """A scale for a beta on which 0, 0.9, 0.99 and 0.999 are evenly spaced."""
    _set_scale(axis, "function", functions=NEAR_ONE)
    near_one_ticks(axis)


def near_one_ticks(axis: Axis) -> None:
    """Tick an axis that has that scale already."""

    def ticks(low: float, high: float) -> list[float]:
        gaps = _log_ticks(max(1 - high, 1e-16), min(1 - low, 1), _room(axis, 0.55))
        return [1 - gap for gap in reversed(gaps)]

    def text(beta: float, _: object) -> str:
        if 0 < 1 - beta < 5e-6:
            return f"1{MINUS}{number(1 - beta, 3)}"
        return number(beta, 10)

    _set_ticks(axis, ticks)
    axis.set_major_formatter(FuncFormatter(text))


def fitting_scale(axis: Axis, name: str, values: ArrayLike) -> None:
    """Give an axis the scale that spreads these values of a column most evenly."""
    points = np.unique(np.asarray(values, np.float64))
    points = points[np.isfinite(points)]
    sizes = np.abs(points[points != 0])
    if name in BETAS and points.size > 1 and 0 <= points[0] <= points[-1] < 1:
        if _unevenness(nines(points)) <= 1.5 * _unevenness(points):
            return near_one_scale(axis)
    elif sizes.size > 1 and sizes.max() > 8 * sizes.min():
        logarithms = np.unique(np.log(sizes))
        is_crowded = sizes.size >= FINE and np.median(sizes) < sizes.max() / 50
        if is_crowded or _unevenness(logarithms) <= _unevenness(np.unique(sizes)):
            return log_scale(axis) if points[0] > 0 else log_scale_with_zero(axis, points)
    return plain_ticks(axis, is_whole=bool((points % 1 == 0).all()))


def mark_off(axis: Axis, off: float | None) -> None:
    """Label the place that stands for a limit which is switched off, if the axis has one."""
    if off is None:
        return
    locator, formatter, scale = (
        axis.get_major_locator(),
        axis.get_major_formatter(),
        axis.get_transform(),
    )

    def ticks(low: float, high: float) -> list[float]:
        start, end = scale.transform(np.array([low, off]))
        usual = np.asarray(locator())
        return [*usual[scale.transform(usual) < end - 0.1 * (end - start)], off]

    _set_ticks(axis, ticks)
    axis.set_major_formatter(FuncFormatter(lambda x, i: "none" if x == off else formatter(x, i)))


def plain_ticks(axis: Axis, is_whole: bool = False) -> None:
    """Tick a linear axis with whole values, where matplotlib would factor out a power of ten."""
    most = min(6, _room(axis, 0.55))
    axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10], integer=is_whole))
    axis.set_major_formatter(FuncFormatter(lambda value, _: number(value, 10)))


def cell_edges(centres: Floats) -> Floats:
    """Cells meet halfway between their values. On a fine axis, the outer ones end at theirs."""
    gaps = np.diff(centres) if len(centres) > 1 else np.array([0.04 * max(abs(centres[0]), 1)])
    margin = gaps.min() / 2 if len(centres) < FINE else 0.0
    return np.hstack([centres[0] - margin, (centres[1:] + centres[:-1]) / 2, centres[-1] + margin])


class _Ticks(Locator):
    def __init__(self, between: Callable[[float, float], list[float]]) -> None:
        self.between = between

    def __call__(self) -> list[float]:
        assert self.axis is not None
        return self.between(*sorted(self.axis.get_view_interval()))


def _set_ticks(axis: Axis, between: Callable[[float, float], list[float]]) -> None:
    axis.set_major_locator(_Ticks(between))
    axis.set_minor_locator(NullLocator())  # minor ticks would be most of the drawing time


def _room(axis: Axis, label_inches: float) -> int:
    """How many labels of this width an axis has room for."""
    width, height = np.divide(axis.axes.bbox.size, axis.axes.figure.dpi)
    return int(np.clip(width / label_inches if axis is axis.axes.xaxis else height / 0.3, 3, 9))


def _set_scale(axis: Axis, scale: str, **options: Any) -> None:
    (axis.axes.set_xscale if axis is axis.axes.xaxis else axis.axes.set_yscale)(scale, **options)


def _unevenness(points: Floats) -> float:
    """The widest gap between sorted points, as a share of their range."""
    return float(np.diff(points).max() / (points[-1] - points[0]))


def _decades(low: float, high: float, most: int) -> list[float]:
    first, last = math.ceil(math.log10(low) - 1e-6), math.floor(math.log10(high) + 1e-6)
    stride = max(1, math.ceil((last - first + 1) / most))
    return [10.0**power for power in range(first, last + 1) if power % stride == 0]


def _log_ticks(low: float, high: float, most: int) -> list[float]:
    low = low if low > 0 else high / 10
    if high > 60 * low:
        return _decades(low, high, most)
    if high < 4 * low:
        ticks = list(MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(low, high))
    else:
        ticks = [step * ten for ten in _decades(low / 10, high, 4) for step in (1, 2, 5)]
    ticks = [tick for tick in ticks if low * (1 - 1e-9) <= tick <= high * (1 + 1e-9)]
    return ticks[:: max(1, math.ceil(len(ticks) / most))]


def _tick_text(value: float, axis: Axis) -> str:
    low, high = sorted(axis.get_view_interval())
    return magnitude(value) if high > 60 * low else number(value, 10)
