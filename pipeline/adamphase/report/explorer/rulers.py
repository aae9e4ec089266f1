"""The static figures' scales, read off a panel that is never drawn."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.colors import to_hex

from adamphase.arrays import Floats
from adamphase.report.colour_scales import ColourScale
from adamphase.report.explorer.packing import Json
from adamphase.report.figures import Sheet

_BAR_SHADES = 128


class Ruler:
    """One axis, which takes each scale in turn: making a panel costs more than all the rest."""

    def __init__(self) -> None:
        self._panel = Sheet((5.4, 3.5), dpi=100).add_axes((0, 0, 1, 1))
        self._axis = self._panel.xaxis

    def fit(self, set_scale: Callable[[Axis], None]) -> Callable[[Floats], Floats]:
        """Take a scale, and return what gives the positions of values on it."""
        self._axis.set_view_interval(0.1, 0.9, ignore=True)  # valid on every scale
        self._panel.set_autoscalex_on(False)
        self._panel.set_xscale("linear")
        set_scale(self._axis)
        return self._axis.get_transform().transform

    def ticks(self, first: float, last: float) -> list[tuple[float, str]]:
        """The position and the label of each tick between two positions."""
        scale = self._axis.get_transform()
        low, high = scale.inverted().transform(np.array([first, last]))
        self._axis.set_view_interval(low, high, ignore=True)
        return _ticks(self._axis, scale.transform, first, last)

    def colour_bar(self, scale: ColourScale) -> Json:
        """Its colours from foot to top, and its ticks at their shares of its height."""
        bar = self._panel.yaxis
        scale.tick(bar)
        norm, colours = scale.colours.norm, scale.colours.cmap
        first, last = np.asarray(norm(np.array(bar.get_view_interval()))).tolist()
        ticks = _ticks(bar, lambda values: (norm(values) - first) / (last - first), 0, 1)
        shades = colours(np.linspace(first, last, 2 * _BAR_SHADES + 1)[1::2])
        return {"colours": list(map(to_hex, shades)), "ticks": ticks}


def _ticks(
    axis: Axis, place: Callable[[Floats], Any], first: float, last: float
) -> list[tuple[float, str]]:
    values = np.asarray(axis.get_major_locator()(), np.float64)
    label, slack = axis.get_major_formatter(), 1e-9 * (last - first)
    return [
        (position, label(value, None))
        for value, position in zip(values.tolist(), place(values).tolist(), strict=True)
        if first - slack <= position <= last + slack
    ]
