"""Phase diagrams: a quantity in colour over two parameters, with the boundary drawn."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import cycle
from typing import Any, TypeAlias

import numpy as np
from contourpy import FillType, contour_generator
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from adamphase.arrays import Bools, Floats
from adamphase.report import style
from adamphase.report.borders import Border, joined, level_lines, neighbourhoods
from adamphase.report.colour_scales import ColourScale
from adamphase.report.figures import DOUBT_MARKS, add_legend, outer_labels, swatch
from adamphase.report.notation import magnitude, symbol
from adamphase.report.quantities import NEVER_ASCENDS, NO_ASCENT, NO_RESULT, UNDECIDED, Plotted
from adamphase.report.scales import FINE, cell_edges, fitting_scale, mark_off
from adamphase.report.slices import Slice

_MOST_LEVELS = 20
_BLANK_COLOURS = ("#d9b8a0", "#f3d9e7", "#8d929c")
_LABEL_PLACES = (0.3, 0.5, 0.7, 0.15, 0.85)
"""Where along a contour its label is tried, in turn."""
_LABEL_ROOM = 0.15  # inches


Annotate: TypeAlias = Callable[[Axes], Sequence[Artist]]
"""Adds to a finished map, and returns what belongs in the legend."""


def draw_maps(
    panels: Sequence[Axes],
    planes: Mapping[str, Slice],
    quantity: Plotted,
    annotate: Annotate | None = None,
    border_label: str = "",
) -> None:
    """A map on each panel, under its title, with common axes, colour bar and legend."""
    parts = list(planes.values())
    scale = ColourScale(np.concatenate([quantity.values(p).ravel() for p in parts]), quantity)
    reasons = dict.fromkeys(reason for part in parts for reason in quantity.blanks(part))
    fills = blank_colours(reasons)
    grid = {
        name: np.unique(np.concatenate([p.axes[name] for p in parts])) for name in parts[0].axes
    }
    border_label = border_label or ("boundary" if quantity.ascent else "onset of ascent")
    keys: list[Artist] = []
    for panel, (title, part) in zip(panels, planes.items(), strict=True):
        _frame(panel, title, grid, part.off)
        canvas = Canvas(panel, part, quantity)
        keys += canvas.fill(scale, fills)
        canvas.draw_decades(scale)
        keys += canvas.draw_border(border_label) + canvas.mark_cells()
    outer_labels(panels)
    scale.add_bar(panels)
    notes = [key for panel in panels for key in annotate(panel)] if annotate else []
    add_legend(panels, 4 if len(panels) == 1 else 5, [*keys, *notes])


def blank_colours(reasons: Iterable[str]) -> dict[str, str]:
    """The colour for each reason why a cell has no value."""
    usual = {NEVER_ASCENDS: style.PALE, NO_ASCENT: style.PALE, UNDECIDED: "#b4b8c1"}
    return dict(zip(reasons, cycle(_BLANK_COLOURS))) | usual


def _frame(panel: Axes, title: str, grid: Mapping[str, Floats], off: Mapping[str, float]) -> None:
    limits = []
    for axis, (name, points) in zip((panel.xaxis, panel.yaxis), grid.items(), strict=True):
        fitting_scale(axis, name, points)
        mark_off(axis, off.get(name))
        axis.set_label_text(symbol(name))
        scale = axis.get_transform()
        limits.append(scale.inverted().transform(cell_edges(scale.transform(points))[[0, -1]]))
    panel.set(xlim=limits[0], ylim=limits[1], **({"title": title} if title else {}))
    panel.grid(False)
    panel.spines[:].set_visible(True)


class Canvas:
    """A plane on a panel that has its scales. Methods that draw return their keys for the legend.

    Lines between cells are found in the axes' scaled coordinates, so that they follow the scales.
    """

    def __init__(self, panel: Axes, part: Slice, quantity: Plotted) -> None:
        self.panel, self.part, self.quantity = panel, part, quantity
        self.values = quantity.values(part)
        self.scales = [axis.get_transform() for axis in (panel.xaxis, panel.yaxis)]
        self.centres = [
            scale.transform(points)
            for scale, points in zip(self.scales, part.axes.values(), strict=True)
        ]
        self.border = Border(part, quantity, self.centres)

    def fill(self, scale: ColourScale, fills: Mapping[str, str]) -> list[Artist]:
        image, blanks = scale.image(self.values), self.quantity.blanks(self.part)
        keys: list[Artist] = []
        if self.quantity.ascent:
            undecided = self.quantity.is_undecided(self.part)
            blanks = blanks | ({UNDECIDED: undecided} if undecided.any() else {})
            for name, side in (("ascends", 1), ("descends", -1)):
                if (self.border.sides == side).any():
                    keys.append(swatch(name, facecolor=scale.of_side(side)))
        for reason, cells in blanks.items():
            image[cells] = to_rgba(fills[reason])
            keys.append(swatch(reason, facecolor=fills[reason]))
        if self.part.is_missing.any():
            self.panel.patch.set(hatch="////", edgecolor=style.GREY)
            keys.append(swatch(NO_RESULT, fill=False, hatch="////", edgecolor=style.GREY))
        if self.quantity.solves_for and self.border.field is not None:
            self._fill_up_to_onset(image, self.border.field)
        low, high = self.panel.transLimits.inverted().transform([(0, 0), (1, 1)])
        x, y = self._unscaled(*map(np.clip, map(cell_edges, self.centres), low, high))
        self.panel.pcolormesh(x, y, image.swapaxes(0, 1), rasterized=True, zorder=0.8)
        return keys

    def draw_decades(self, scale: ColourScale) -> None:
        """White lines at the powers of ten, each labelled where there is room."""
        if not scale.is_logarithmic or min(self.values.shape) < FINE:
            return
        # Lower levels crowd against the onset, where they break into fragments.
        lowest = np.floor(np.log10(np.quantile(scale.values, 0.02))) + 1
        decades = np.arange(lowest, np.log10(scale.values.max()))
        logarithms, taken = np.log10(self.values), [self._inches(self.border.line)]
        for decade in decades[::-1] if len(decades) <= _MOST_LEVELS else ():
            lines = level_lines(self.centres, logarithms, decade)
            if pieces := [line for line in lines if len(line) >= FINE / 2]:
                self._plot(joined(pieces), color="white", linewidth=0.4, marker="")
                is_bright = np.greater(scale.colours.norm(10**decade), 0.6)
                colour = style.INK if is_bright else "white"
                self._label(max(pieces, key=len), magnitude(10**decade), colour, taken)

    def draw_border(self, label: str, **look: Any) -> list[Artist]:
        look = {"color": style.INK, "linewidth": 1.2, "linestyle": "-", "marker": "", **look}
        if not len(self.border.line):
            return []
        self._plot(self.border.line, **look)
        return [Line2D([], [], label=label, **look)]

    def mark_cells(self) -> list[Artist]:
        """A dot in each cell of a coarse grid, and a mark on each value that is in doubt."""
        if max(self.values.shape) < FINE:
            self._mark(~self.part.is_missing, marker=".", color=style.INK, ms=2, alpha=0.6)
        keys: list[Artist] = []
        for doubt, cells in self.quantity.doubts(self.part).items():
            self._mark(cells, **DOUBT_MARKS[doubt], ms=6 if max(cells.shape) < FINE else 3)
            keys.append(Line2D([], [], label=doubt, linestyle="", **DOUBT_MARKS[doubt]))
        return keys

    def _fill_up_to_onset(self, image: Floats, field: Floats) -> None:
        """Colour the cells just outside the line, then cover all that is outside it in grey."""
        around = neighbourhoods(field).reshape(*field.shape, 9)
        is_rim = (field < 0) & (around.max(axis=2) > 0)  # false beside a cell without a side
        i, j = np.nonzero(is_rim)
        nearest = np.where(around[is_rim] > 0, around[is_rim], np.inf).argmin(axis=1)
        rows, columns = i + nearest // 3 - 1, j + nearest % 3 - 1
        image[is_rim] = image[rows.clip(0, len(field) - 1), columns.clip(0, len(field.T) - 1)]
        x, y = self.centres
        regions: Any = contour_generator(x, y, field.T, fill_type=FillType.OuterCode)
        for points, codes in zip(*regions.filled(-np.inf, 0), strict=True):
            outline = Path(np.column_stack(self._unscaled(*points.T)), codes)
            self.panel.add_artist(PathPatch(outline, fc=style.PALE, linewidth=0, zorder=0.9))

    def _label(self, line: Floats, text: str, colour: str, taken: list[Floats]) -> None:
        """Along the line, clear of the frame and of the places `taken`, which are in inches."""
        inches, frame = self._inches(line), self.panel.bbox.get_points() / self.panel.figure.dpi
        for share in _LABEL_PLACES:
            at = int(share * len(line))
            distances = np.hypot(*(inches[at] - np.vstack(taken)).T)
            if np.nanmin([*np.abs(inches[at] - frame).flat, *distances]) > _LABEL_ROOM:
                dx, dy = inches[min(at + 2, len(line) - 1)] - inches[max(at - 2, 0)]
                angle = (np.degrees(np.arctan2(dy, dx)) + 90) % 180 - 90
                look: dict[str, Any] = {"ha": "center", "va": "bottom", "rotation_mode": "anchor"}
                (x,), (y,) = self._unscaled(*line[[at]].T)
                self.panel.text(x, y, text, c=colour, size=7, rotation=angle, clip_on=True, **look)
                taken.append(inches[at])
                break

    def _inches(self, points: Floats) -> Floats:
        place = self.panel.transLimits + self.panel.transAxes
        return np.asarray(place.transform(points) / self.panel.figure.dpi)

    def _mark(self, cells: Bools, **look: Any) -> None:
        x, y = np.meshgrid(*self.part.axes.values(), indexing="ij")
        self.panel.plot(x[cells], y[cells], linestyle="", **look)

    def _plot(self, points: Floats, **look: Any) -> None:
        self.panel.plot(*self._unscaled(*points.T), **look)

    def _unscaled(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        return self.scales[0].inverted().transform(x), self.scales[1].inverted().transform(y)
