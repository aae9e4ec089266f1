"""Curves of a quantity against one parameter, and dots for cells that have no such axis."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import NullLocator
from numpy.typing import ArrayLike

from adamphase.arrays import Floats
from adamphase.report import style
from adamphase.report.figures import legend_below, outer_labels, share_axes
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

_MOST_MARKERS = 25
_BLANK_MARKERS = {
    NEVER_ASCENDS: "x",
    NO_ASCENT: "x",
    ALWAYS_ASCENDS: "+",
    NO_DESCENT: "+",
    UNDECIDED: "|",
}


def draw_curves(
    panels: Sequence[Axes], groups: Mapping[str, Mapping[str, Slice]], quantity: Plotted
) -> None:
    """Each group of labelled curves on its panel, under its title, with common axes and legend."""
    labels = list(dict.fromkeys(label for curves in groups.values() for label in curves))
    parts = [part for curves in groups.values() for part in curves.values()]
    (name,) = parts[0].axes
    points = np.concatenate([part.axes[name] for part in parts])
    reasons = list(dict.fromkeys(reason for part in parts for reason in quantity.blanks(part)))
    share_axes(panels)
    for panel, (title, curves) in zip(panels, groups.items(), strict=True):
        fitting_scale(panel.xaxis, name, points)
        mark_off(panel.xaxis, parts[0].off.get(name))
        _value_scale(panel.yaxis, parts, quantity)
        panel.set(title=title, xlabel=symbol(name), ylabel=quantity.label)
        for row, (label, part) in enumerate(curves.items()):
            _draw_curve(panel, part, quantity, labels.index(label))
            _mark_blanks(panel, part, quantity, reasons, (row, _colour(labels.index(label))))
    if reasons:
        panels[0].set_ymargin(0.05 + 0.03 * max(map(len, groups.values())))
    keys: list[Artist] = [
        Line2D([], [], color=_colour(index), marker=_marker(index, parts[0]), label=label)
        for index, label in enumerate(labels)
        if label
    ]
    keys += [
        Line2D([], [], color=style.INK, ls="", marker=_blank_marker(reason, reasons), label=reason)
        for reason in reasons
    ]
    keys += _shade_ascent([panel.yaxis for panel in panels], quantity)
    outer_labels(panels)
    legend_below(panels, max(1, min(5, 80 // (max(map(len, labels)) + 6))), keys)


def draw_dots(
    panels: Sequence[Axes], labels: Sequence[str], cells: Slice, quantity: Plotted
) -> None:
    """A labelled row for each cell."""
    (panel,) = panels
    rows, values = np.arange(len(labels)), quantity.values(cells)
    _value_scale(panel.xaxis, [cells], quantity)
    if quantity.interval:
        panel.plot(*_bars(rows, *quantity.ends(cells))[::-1], "|-", color=style.BLUE, linewidth=1)
    panel.plot(values, rows, "o", color=style.BLUE)
    for reason, is_blank in quantity.blanks(cells).items():
        for row in rows[is_blank]:
            panel.text(0.01, row, reason, va="center", transform=panel.get_yaxis_transform())
    panel.set_yticks(rows, labels)
    panel.set(xlabel=quantity.label, ylim=(len(labels) - 0.5, -0.5))
    legend_below(panels, extra=_shade_ascent([panel.xaxis], quantity))


def _draw_curve(panel: Axes, part: Slice, quantity: Plotted, index: int) -> None:
    (x,) = part.axes.values()
    colour, marker = _colour(index), _marker(index, part)
    panel.plot(x, quantity.values(part), color=colour, marker=marker)
    if quantity.interval and marker:
        panel.plot(*_bars(x, *quantity.ends(part)), "_-", color=colour, linewidth=1)
    elif quantity.interval:
        panel.fill_between(x, *quantity.ends(part), color=colour, alpha=0.2, linewidth=0)


def _bars(places: ArrayLike, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
    """Intervals as one broken line. Unlike `vlines`, it may reach zero on a logarithmic axis."""
    return np.repeat(places, 3), np.column_stack(
        [lower, upper, np.full_like(lower, np.nan)]
    ).ravel()


def _mark_blanks(
    panel: Axes, part: Slice, quantity: Plotted, reasons: list[str], row: tuple[int, str]
) -> None:
    """Cells without a value are marked along the foot of the panel, in a row for each curve."""
    (x,) = part.axes.values()
    for reason, cells in quantity.blanks(part).items():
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


def _value_scale(axis: Axis, parts: Sequence[Slice], quantity: Plotted) -> None:
    values = np.concatenate([quantity.values(part) for part in parts])
    if quantity.interval and np.isnan(values).all():
        values = np.concatenate([end[end != 0] for part in parts for end in quantity.ends(part)])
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
        is_vertical = axis is panel.yaxis
        limits = panel.get_ylim() if is_vertical else panel.get_xlim()
        (panel.set_ylim if is_vertical else panel.set_xlim)(limits)
        (panel.axhspan if is_vertical else panel.axvspan)(0, limits[quantity.ascent > 0], **tint)
    return [Patch(label="ascends", color=style.ASCENDS, alpha=0.15, linewidth=0)]


def _colour(index: int) -> str:
    return style.SERIES[index % len(style.SERIES)]


def _marker(index: int, part: Slice) -> str:
    is_sparse = np.count_nonzero(~part.is_missing) <= _MOST_MARKERS
    return style.MARKERS[index % len(style.MARKERS)] if is_sparse else ""
