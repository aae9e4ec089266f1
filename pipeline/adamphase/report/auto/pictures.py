"""The figures for one quantity of a stage: dots, curves or maps, by the axes that vary."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import product

import numpy as np

from adamphase.report.auto.choices import MOST_SERIES, Choices, Picture, Place
from adamphase.report.curves import Series, draw_curves, draw_dots
from adamphase.report.maps import Annotate, draw_maps
from adamphase.report.notation import symbol
from adamphase.report.page import Figure, Layout
from adamphase.report.quantities import Plotted
from adamphase.report.slices import Slice, cut

MOST_PANELS, MOST_DOTS = 6, 30
_MOST_MAP_SIDE, _MOST_POINTS = 400, 1000


def figure(picture: Picture) -> Figure:
    choices, quantity, along = picture.choices, picture.quantity, picture.along
    if len(along) == 2:
        return map_figure(choices, quantity, along)
    return _curves(choices, quantity, *along) if along else _dots(choices, quantity)


def map_planes(choices: Choices, along: Sequence[str], most: int = MOST_PANELS) -> dict[str, Slice]:
    """The plane for each panel, by its title."""
    places = choices.places(choices.others(along), most)
    parts = cut(choices.table, along, places, _MOST_MAP_SIDE // math.isqrt(len(places) + 2))
    return dict(zip(choices.labels(places), parts, strict=True))


def curve_groups(
    choices: Choices, quantity: Plotted, axis: str, most: int = MOST_SERIES
) -> dict[str, dict[str, Series]]:
    """Labelled curves by their panel's title. Up to `most` share one panel."""
    others = choices.others([axis])
    series = others
    if choices.count(others) > most:
        first = others[0]
        is_name = first in choices.names
        series = (
            [*choices.names, *choices.implied] if is_name else [first, *choices.followers[first]]
        )
    panel_names = [name for name in others if name not in series]
    # Every panel shows the same series, so that one legend serves them all.
    wanted = choices.places(series, most)
    panels = choices.places(panel_names, MOST_PANELS)
    places = [panel | curve for panel in panels for curve in wanted]
    parts = cut(choices.table, [axis], places, _MOST_POINTS)
    names = product(choices.labels(panels), choices.labels(wanted))
    groups: dict[str, dict[str, Series]] = {}
    for (title, label), part in zip(names, parts, strict=True):
        if part.axes[axis].size:
            groups.setdefault(title, {})[label] = Series(part, quantity)
    return groups


def dot_rows(choices: Choices, quantity: Plotted) -> tuple[list[str], Series]:
    """The first cells, with a label for each."""
    table, others = choices.table, choices.others([])
    rows = np.arange(min(MOST_DOTS, len(choices.cells["status"])))
    places: list[Place] = [{name: choices.cells[name][row] for name in others} for row in rows]
    cells = Slice({}, {name: choices.cells[name][rows] for name in table.results}, table.words)
    return choices.labels(places), Series(cells, quantity)


def map_figure(
    choices: Choices, quantity: Plotted, along: Sequence[str], annotate: Annotate | None = None
) -> Figure:
    planes = map_planes(choices, along)
    axes = " and ".join(_axis_text(choices, name) for name in along)
    caption = f"A map of {quantity.label} over {axes}."
    return Figure(
        f"{choices.table.stage.name}_{quantity.name}_map",
        caption + selection_text(choices, along, len(planes)),
        partial(draw_maps, planes=planes, quantity=quantity, annotate=annotate),
        layout(len(planes)),
    )


def _curves(choices: Choices, quantity: Plotted, axis: str) -> Figure:
    groups = curve_groups(choices, quantity, axis)
    caption = (
        f"Curves of {quantity.label} against {_axis_text(choices, axis)}{_interval_text(quantity)}."
    )
    return Figure(
        f"{choices.table.stage.name}_{quantity.name}_curves",
        caption + selection_text(choices, [axis], sum(map(len, groups.values()))),
        partial(draw_curves, groups=groups),
        layout(len(groups)),
    )


def _dots(choices: Choices, quantity: Plotted) -> Figure:
    labels, dots = dot_rows(choices, quantity)
    caption = f"Values of {quantity.label}{_interval_text(quantity)}."
    return Figure(
        f"{choices.table.stage.name}_{quantity.name}",
        caption + selection_text(choices, [], len(labels)),
        partial(draw_dots, labels=labels, dots=dots),
        Layout(panel_size=(4.6, 0.3 * len(labels) + 0.2)),
    )


def layout(panels: int) -> Layout:
    return Layout(panels, columns=2 if panels == 4 else 3, gap=(0.45, 0.45))


def _axis_text(choices: Choices, name: str) -> str:
    tied = ", ".join(map(symbol, choices.followers[name]))
    return symbol(name) + (f" (with {tied} tied to it)" if tied else "")


def _interval_text(quantity: Plotted) -> str:
    return ("", ", ± one standard error", ", with intervals")[len(quantity.interval)]


def selection_text(choices: Choices, along: Sequence[str], shown: int) -> str:
    others = choices.others(along)
    if shown >= choices.count(others):
        return ""
    names = ", ".join(symbol(name) for name in others if name not in choices.implied)
    return f" It shows {shown} of the grid's choices of {names}; the table has them all."
