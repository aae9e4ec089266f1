"""The colours of a map, fitted to its values."""

from collections.abc import Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.colors import FuncNorm, ListedColormap, LogNorm, Normalize, SymLogNorm

from adamphase.arrays import Floats
from adamphase.report import style
from adamphase.report.figures import colour_bar
from adamphase.report.quantities import Plotted
from adamphase.report.scales import (
    NEAR_ONE,
    log_ticks,
    near_one_ticks,
    plain_ticks,
    ticks_through_zero,
)

_WIDE = 30
"""Sizes that differ by more than this factor are too many for a linear scale through 0 or 1."""
# The pale middle is cut out, so that the smallest value still shows its sign.
_SIGN_SHADES = np.r_[np.linspace(0.09, 0.42, 128), np.linspace(0.58, 0.91, 128)]


class ColourScale:
    def __init__(self, values: Floats, quantity: Plotted) -> None:
        self.values, self.quantity = values[~np.isnan(values)], quantity
        sizes = np.abs(self.values[self.values != 0]) if self.values.any() else np.ones(1)
        if quantity.ascent:
            shades = mpl.colormaps[style.SIGN_COLOURS](_SIGN_SHADES[:: -quantity.ascent])
            linear, top = _linear_part(sizes), sizes.max()
            is_wide = top > _WIDE * linear
            norm = SymLogNorm(linear, vmin=-top, vmax=top) if is_wide else Normalize(-top, top)
            self.colours = ScalarMappable(norm, ListedColormap(shades))
        else:
            self.colours = ScalarMappable(self._magnitude_norm(sizes), style.MAGNITUDE_COLOURS)

    @property
    def is_logarithmic(self) -> bool:
        return isinstance(self.colours.norm, LogNorm)

    def image(self, values: Floats) -> Floats:
        """Red, green, blue and opacity for each value. NaN is transparent."""
        if self.quantity.ascent:  # rounding must not carry a tiny value across the middle
            values = values + np.sign(values) * 1e-9 * np.abs(self.values).max(initial=0)
        return self.colours.to_rgba(np.ma.masked_invalid(values))

    def of_side(self, side: int) -> tuple[float, float, float, float]:
        """In a legend, the colour of ascent (1) or descent (-1)."""
        return self.colours.cmap(0.5 + 0.3 * side * self.quantity.ascent)

    def add_bar(self, panels: Sequence[Axes]) -> None:
        if not self.values.size:
            return
        is_cut = self.values.min() < self.colours.norm.vmin
        bar = colour_bar(panels, self.colours, self.quantity.label, "min" if is_cut else "neither")
        self.tick(bar.ax.yaxis)

    def tick(self, axis: Axis) -> None:
        """Give an axis the bar's range and ticks."""
        norm = self.colours.norm
        low, high = np.array([norm.vmin, norm.vmax], np.float64)
        if self.quantity.ascent and self.values.any():
            low, high = self.values.min(initial=0), self.values.max(initial=0)
        axis.set_view_interval(low, high, ignore=True)
        if isinstance(norm, SymLogNorm):
            ticks_through_zero(axis, norm.linthresh)
        elif isinstance(norm, FuncNorm):
            near_one_ticks(axis)
        else:
            (log_ticks if self.is_logarithmic else plain_ticks)(axis)

    def _magnitude_norm(self, sizes: Floats) -> Normalize:
        low, high = (self.values.min(), self.values.max()) if self.values.size else (0.0, 1.0)
        if high - low <= 1e-9 * sizes.max():
            return Normalize(low - 0.05 * sizes.max(), high + 0.05 * sizes.max())
        if self.quantity.is_beta and 1 - low > _WIDE * (1 - high):
            return FuncNorm(NEAR_ONE, low, high)
        is_ratio = high > 10 * low or self.quantity.solves_for == "C"
        if low > 0 and is_ratio and not self.quantity.is_beta:
            # Thresholds plunge at their onset, and those few cells would take most of the colours.
            floor = np.quantile(sizes, 0.003, method="lower")
            return LogNorm(floor if high > _WIDE * floor else low, high)
        if sizes.max() > _WIDE * np.median(sizes):
            return SymLogNorm(_linear_part(sizes), vmin=low, vmax=high)
        return Normalize(low, high)


def _linear_part(sizes: Floats) -> float:
    """A power of ten that is small for most of these sizes, and not far below any of them."""
    small = max(np.quantile(sizes, 0.25) / 3, sizes.min(), 1e-30 * sizes.max())
    return float(10 ** np.floor(np.log10(small)))
