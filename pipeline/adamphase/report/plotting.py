"""A slice of one or several runs, drawn with the report's maps and curves on a user's Axes."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from matplotlib.text import Text

from adamphase.errors import InputError
from adamphase.report import style
from adamphase.report.auto.choices import MOST_SERIES
from adamphase.report.auto.pictures import (
    MOST_DOTS,
    MOST_PANELS,
    curve_groups,
    dot_rows,
    layout,
    map_planes,
    selection_text,
)
from adamphase.report.curves import MOST_CURVES, Series, draw_curves, draw_dots
from adamphase.report.layers import Layer
from adamphase.report.maps import Canvas, draw_maps
from adamphase.report.notation import setting_label
from adamphase.report.slices import Slice

_OVERLAY_COLOURS = (style.GREEN, style.PURPLE, style.ORANGE, style.SKY, style.VERMILION)
_OVERLAY_DASHES = ("--", "-.", ":")


@dataclass(frozen=True)
class _Drawing:
    draw: Callable[[Sequence[Axes]], None]
    panels: int = 1
    shown: int = 1
    """How many choices of the free parameters it shows."""


def draw_layers(layers: Sequence[Layer], ax: Axes | None, is_reports_choice: bool) -> Axes:
    """The first layer decides the picture. Only the report's own choice may leave cells out."""
    picture, has_one_panel = layers[0].picture, ax is not None or len(layers) > 1
    is_whole = has_one_panel or not is_reports_choice
    if len(picture.along) == 2:
        most = 1 if has_one_panel else MOST_PANELS
        drawing = _maps(layers, most)
    elif picture.along:
        most = MOST_CURVES if is_whole else MOST_SERIES
        drawing = _curves(layers, most)
    else:
        most = MOST_DOTS
        drawing = _dots(layers)
    for layer in layers if is_whole else ():
        layer.refuse_more_than(most)
    left_out = "" if is_whole else selection_text(picture.choices, picture.along, drawing.shown)
    panels = [ax] if ax else _new_panels(drawing.panels)
    figure = panels[0].figure
    earlier = set(figure.findobj(Text)) - set(ax.findobj(Text)) if ax else set()
    drawing.draw(panels)
    _add_title(panels, layers, left_out.strip())
    for text in set(figure.findobj(Text)) - earlier:
        # Labels are Unicode, with subscripts that TeX and many fonts lack.
        families = dict.fromkeys([*text.get_fontfamily(), style.HOUSE_STYLE["font.family"]])
        text.set(fontfamily=list(families), usetex=False)
    return panels[0]


def _maps(layers: Sequence[Layer], most: int) -> _Drawing:
    first, *others = pictures = [layer.picture for layer in layers]
    planes, *more = (map_planes(each.choices, each.along, most) for each in pictures)
    draw = partial(draw_maps, planes=planes, quantity=first.quantity)
    if not others:
        return _Drawing(draw, len(planes), len(planes))
    if not (first.quantity.ascent or first.quantity.solves_for):
        raise InputError(
            f"Maps are overlaid by their boundaries, and {first.quantity.label} has none. "
            "Leave out y for curves, or give each run its own ax."
        )
    borders = [
        Series(part, picture.quantity)
        for picture, plane in zip(others, more, strict=True)
        for part in plane.values()
    ]
    name, *names = _names(layers)
    (base,) = planes.values()
    annotate = partial(_draw_borders, dict(zip(names, borders, strict=True)), base)
    return _Drawing(partial(draw, annotate=annotate, border_label=name))


def _draw_borders(borders: Mapping[str, Series], base: Slice, panel: Axes) -> list[Artist]:
    keys: list[Artist] = []
    halo = withStroke(linewidth=3.2, foreground="white")  # it must show on any colour
    looks = zip(cycle(_OVERLAY_COLOURS), cycle(_OVERLAY_DASHES))
    for (name, (part, quantity)), (colour, dashes) in zip(borders.items(), looks, strict=False):
        canvas = Canvas(panel, _with_off(part, base.off), quantity)
        drawn = canvas.draw_border(
            name, color=colour, linestyle=dashes, linewidth=1.6, path_effects=[halo]
        )
        keys += drawn or [Line2D([], [], linestyle="", label=f"{name}: no boundary")]
    return keys


def _curves(layers: Sequence[Layer], most: int) -> _Drawing:
    (axis,) = layers[0].picture.along
    groups: dict[str, dict[str, Series]] = {}
    for name, layer in zip(_names(layers), layers, strict=True):
        own = curve_groups(layer.picture.choices, layer.picture.quantity, axis, most)
        for title, curves in own.items():
            for label, curve in curves.items():
                groups.setdefault(title, {})[", ".join(filter(None, [name, label]))] = curve
    count = sum(map(len, groups.values()))
    if len(layers) > 1 and count > most and len(groups) == 1:
        raise InputError(
            f"That makes {count} curves, and {most} can be told apart. Fix a parameter."
        )
    ends = [part.off for curves in groups.values() for part, _ in curves.values()]
    off = max(ends, key=lambda end: end.get(axis, 0))
    for curves in groups.values():
        curves |= {label: Series(_with_off(p, off), of) for label, (p, of) in curves.items()}
    return _Drawing(partial(draw_curves, groups=groups), len(groups), count)


def _dots(layers: Sequence[Layer]) -> _Drawing:
    if len(layers) > 1:
        raise InputError("Runs are overlaid along a number that varies. Name one as x.")
    labels, dots = dot_rows(layers[0].picture.choices, layers[0].picture.quantity)
    return _Drawing(partial(draw_dots, labels=labels, dots=dots), shown=len(labels))


def _with_off(part: Slice, off: Mapping[str, float]) -> Slice:
    """With a limit that is switched off in the place where another run has it."""
    axes = {
        name: np.where(values == part.off.get(name), off[name], values) if name in off else values
        for name, values in part.axes.items()
    }
    return replace(part, axes=axes)


def _names(layers: Sequence[Layer]) -> list[str]:
    """Each run's name, with whatever sets it apart from the others."""
    if len(layers) == 1:
        return [""]
    label, names = layers[0].picture.quantity.label, []
    for layer in layers:
        own = {
            name: value
            for name, value in layer.constants.items()
            if any(other.constants.get(name, value) != value for other in layers)
        }
        own |= {name: value for name, value in layer.fixed.items() if name not in _common(layers)}
        quantity = layer.picture.quantity.label
        notes = [setting_label(own), quantity * (quantity != label), *layer.notes]
        # A legend leaves out a label that starts with an underscore.
        name = "\N{ZERO WIDTH SPACE}" * layer.name.startswith("_") + layer.name
        names.append(f"{name} ({text})" if (text := "; ".join(filter(None, notes))) else name)
    return names


def _common(layers: Sequence[Layer]) -> dict[str, object]:
    """What is fixed in some run, and has that value in all."""
    return {
        name: value
        for layer in layers
        for name, value in layer.fixed.items()
        if all(other.constants.get(name) == value for other in layers)
    }


def _add_title(panels: Sequence[Axes], layers: Sequence[Layer], left_out: str) -> None:
    notes = layers[0].notes if len(layers) == 1 else []
    title = "\n".join(filter(None, [setting_label(_common(layers)), *notes, left_out]))
    if title and len(panels) > 1:
        panels[0].figure.suptitle(title, wrap=True)
    elif title:
        panels[0].set_title(title, wrap=True)


def _new_panels(count: int) -> list[Axes]:
    import matplotlib.pyplot as plt  # a program that brings its own Axes may do without pyplot

    columns = min(count, layout(count).columns)
    rows = math.ceil(count / columns)
    size = (3.2 * columns + 1, 2.8 * rows + 0.6) if count > 1 else None
    figure = plt.figure(figsize=size, layout="constrained")
    return [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
