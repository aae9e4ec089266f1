"""Curves of a quantity against one parameter, and dots for cells that have no such axis."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import NullLocator
from numpy.typing import ArrayLike

from adamphase.arrays import Floats
from adamphase.report import style
from adamphase.report.figures import DOUBT_MARKS, add_legend, outer_labels, share_axes, swatch
from adamphase.report.notation import symbol
from adamphase.report.quantities import (
    ALWAYS_ASCENDS,
    NEVER_ASCENDS,
    NO_ASCENT,
    NO_DESCENT,
    UNDECIDED,
    Plotted,
)
from adamphase.report.scales import (
    fitting_scale,
    log_scale,
    log_scale_with_zero,
    mark_off,
    plain_ticks,
)
from adamphase.report.slices import Slice

_DASHES = ("-", "--", ":")
MOST_CURVES = len(style.SERIES) * len(_DASHES)
"""How many curves can be told apart."""

_MOST_MARKERS = 25
_CURVE = "adamphase curve"
_BLANK_MARKERS = {
    NEVER_ASCENDS: "x",
    NO_ASCENT: "x",
    ALWAYS_ASCENDS: "+",
    NO_DESCENT: "+",
    UNDECIDED: "|",
}


class Series(NamedTuple):
    part: Slice
    quantity: Plotted


def draw_curves(panels: Sequence[Axes], groups: Mapping[str, Mapping[str, Series]]) -> None:
    """Each group of labelled curves on its panel, under its title, with common axes and legend."""
    labels = list(dict.fromkeys(label for curves in groups.values() for label in curves))
    series = [each for curves in groups.values() for each in curves.values()]
    (name,), quantity = series[0].part.axes, series[0].quantity
    if len({each.quantity.ascent for each in series}) > 1:
        quantity = replace(quantity, ascent=0)
    points = np.concatenate([each.part.axes[name] for each in series])
    reasons = list(dict.fromkeys(reason for part, of in series for reason in of.blanks(part)))
    earlier = sum(line.get_gid() == _CURVE for line in panels[0].lines)  # on a user's panel
    keys: list[Artist] = []
    share_axes(panels)
    for panel, (title, curves) in zip(panels, groups.items(), strict=True):
        fitting_scale(panel.xaxis, name, points)
        mark_off(panel.xaxis, max((p.off[name] for p, _ in series if p.off), default=None))
        value_scale(panel.yaxis, series, quantity)
        panel.set(xlabel=symbol(name), ylabel=quantity.label, **({"title": title} if title else {}))
        for row, (label, curve) in enumerate(curves.items()):
            index = earlier + labels.index(label)
            _draw_curve(panel, curve, label, index)
            _mark_blanks(panel, curve, reasons, (earlier + row, _colour(index)))
            places = curve.part.axes[name], curve.quantity.values(curve.part)
            keys += _mark_doubts(panel, curve, *places, _colour(index))
    if reasons:
        panels[0].set_ymargin(0.05 + 0.03 * max(map(len, groups.values())))
    keys += [
        Line2D([], [], color=style.INK, ls="", marker=_blank_marker(reason, reasons), label=reason)
        for reason in reasons
    ]
    keys += _shade_ascent([panel.yaxis for panel in panels], quantity)
    outer_labels(panels)
    add_legend(panels, max(1, min(5, 80 // (max(map(len, labels)) + 6))), keys)


def draw_dots(panels: Sequence[Axes], labels: Sequence[str], dots: Series) -> None:
    """A labelled row for each cell."""
    (panel,), (cells, quantity) = panels, dots
    rows, values = np.arange(len(labels), dtype=np.float64), quantity.values(cells)
    value_scale(panel.xaxis, [dots], quantity)
    if quantity.interval:
        panel.plot(*_bars(rows, *quantity.ends(cells))[::-1], "|-", color=style.BLUE, linewidth=1)
    panel.plot(values, rows, "o", color=style.BLUE)
    for reason, is_blank in quantity.blanks(cells).items():
        for row in rows[is_blank]:
            panel.text(0.01, row, reason, va="center", transform=panel.get_yaxis_transform())
    panel.set_yticks(rows, labels)
    panel.set(xlabel=quantity.label, ylim=(len(labels) - 0.5, -0.5))
    keys = _mark_doubts(panel, dots, values, rows, style.BLUE) + _shade_ascent(
        [panel.xaxis], quantity
    )
    add_legend(panels, 3, keys)


def _draw_curve(panel: Axes, curve: Series, label: str, index: int) -> None:
    part, quantity = curve
    (x,) = part.axes.values()
    colour, marker = _colour(index), _marker(index, part)
    dashes = _DASHES[index // len(style.SERIES) % len(_DASHES)]
    values = quantity.values(part)
    panel.plot(x, values, color=colour, marker=marker, ls=dashes, label=label, gid=_CURVE)
    if quantity.interval and marker:
        panel.plot(*_bars(x, *quantity.ends(part)), "_-", color=colour, linewidth=1)
    elif quantity.interval:
        panel.fill_between(x, *quantity.ends(part), color=colour, alpha=0.2, linewidth=0)


def _mark_doubts(panel: Axes, series: Series, x: Floats, y: Floats, colour: str) -> list[Artist]:
    doubts = series.quantity.doubts(series.part)
    for doubt, cells in doubts.items():
        look: dict[str, Any] = DOUBT_MARKS[doubt] | {"mec": colour}
        panel.plot(x[cells], y[cells], ls="", ms=7, zorder=3, **look)
    return [Line2D([], [], ls="", ms=7, label=doubt, **DOUBT_MARKS[doubt]) for doubt in doubts]


def _bars(places: ArrayLike, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
    """Intervals as one broken line. Unlike `vlines`, it may reach zero on a logarithmic axis."""
    return np.repeat(places, 3), np.column_stack(
        [lower, upper, np.full_like(lower, np.nan)]
    ).ravel()


def _mark_blanks(panel: Axes, curve: Series, reasons: list[str], row: tuple[int, str]) -> None:
    """Cells without a value are marked along the foot of the panel, in a row for each curve."""
    (x,) = curve.part.axes.values()
    for reason, cells in curve.quantity.blanks(curve.part).items():
        marked = x[cells][:: max(1, len(x) // 50)]
        panel.plot(
            marked,
            np.full(len(marked), 0.025 * (1 + row[0])),
            _blank_marker(reason, reasons),
            color=row[1],
            markersize=4,
            transform=panel.get_xaxis_transform(),
        )


def _blank_marker(reason: str, reasons: list[str]) -> str:
    """The usual reasons have the same mark in every figure."""
    return _BLANK_MARKERS.get(reason) or "1234"[reasons.index(reason) % 4]


def value_scale(axis: Axis, series: Sequence[Series], quantity: Plotted) -> None:
    values = np.concatenate([of.values(part) for part, of in series])
    if np.isnan(values).all():
        ends = [end[end != 0] for part, of in series if of.interval for end in of.ends(part)]
        values = np.concatenate([values, *ends])
    values = values[np.isfinite(values)]
    if not values.size:
        return axis.set_major_locator(NullLocator())
    low, high = values.min(), values.max()
    if quantity.ascent and low < 0 < high and max(-low, high) > 30 * min(-low, high):
        return log_scale_with_zero(axis, [min(-low, high) / 3, max(-low, high)])
    if quantity.is_beta:
        return fitting_scale(axis, str(quantity.solves_for), values)
    if not quantity.ascent and high > 10 * low > 0:
        return log_scale(axis)
    return plain_ticks(axis)


def _shade_ascent(axes: Sequence[Axis], quantity: Plotted) -> list[Artist]:
    """Tint the side of zero on which the optimizer ascends, and return its key."""
    if not quantity.ascent:
        return []
    tint: dict[str, Any] = {"color": style.ASCENDS, "alpha": 0.08, "linewidth": 0}
    for axis in axes:
        panel = axis.axes
        (panel.axhline if axis is panel.yaxis else panel.axvline)(0, color=style.INK, linewidth=0.7)
    for axis in axes:
        panel = axis.axes
        # It reaches far, for a user who widens the limits, but as a bare artist it moves none.
        far = 100 * quantity.ascent * np.abs(axis.get_view_interval()).max()
        if axis is panel.yaxis:
            area = Rectangle((0, 0), 1, far, transform=panel.get_yaxis_transform(), **tint)
        else:
            area = Rectangle((0, 0), far, 1, transform=panel.get_xaxis_transform(), **tint)
        panel.add_artist(area)
    return [swatch("ascends", color=style.ASCENDS, alpha=0.15, linewidth=0)]


def _colour(index: int) -> str:
    return style.SERIES[index % len(style.SERIES)]


def _marker(index: int, part: Slice) -> str:
    is_sparse = np.count_nonzero(~part.is_missing) <= _MOST_MARKERS
    turn = index // len(style.SERIES)  # a lone point has no dashes to tell a colour's curves apart
    return style.MARKERS[(index + turn) % len(style.MARKERS)] if is_sparse else ""
