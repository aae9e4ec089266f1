"""Figures as bytes, drawn without pyplot and leaving matplotlib's settings as they were."""

import math
import warnings
from collections.abc import Sequence
from io import BytesIO
from typing import Any, Literal

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.collections import QuadMesh
from matplotlib.colorbar import Colorbar
from matplotlib.figure import Figure as MatplotlibFigure
from matplotlib.patches import Rectangle
from matplotlib.patheffects import Normal
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from adamphase.report.page import Figure, Layout
from adamphase.report.quantities import BUDGET_RAN_OUT, PARTLY_UNDECIDED
from adamphase.report.style import HOUSE_STYLE, INK

DOTS_PER_INCH = 180
DOUBT_MARKS: dict[str, dict[str, Any]] = {
    doubt: {"marker": marker, "mfc": "white", "mec": INK, "mew": 0.7}
    for doubt, marker in ((BUDGET_RAN_OUT, "X"), (PARTLY_UNDECIDED, "d"))
}

_PANEL_SIZES = {1: (5.4, 3.5), 2: (3.4, 2.8), 3: (2.4, 2.1)}
# Without dates or versions in them, equal figures are equal files.
_SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    "png": {"metadata": {"Software": None}, "pil_kwargs": {"compress_level": 3}},
    "pdf": {"metadata": {"Creator": None, "Producer": None, "CreationDate": None}},
}


class Sheet(MatplotlibFigure):
    """A report's figure. Its panels fill it, and it is saved with whatever lies around them."""


def render_figure(figure: Figure, formats: Sequence[str] = ("png", "pdf")) -> dict[str, bytes]:
    with mpl.rc_context(), warnings.catch_warnings():
        # `rcdefaults` would first read every style sheet.
        defaults = {key: value for key, value in mpl.rcParamsDefault.items() if key != "backend"}
        mpl.rcParams.update(defaults | HOUSE_STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # a name in another script
        sheet = _sheet(figure.layout)
        figure.draw(sheet.axes)
        # Measured once for all formats, where a layout engine would draw each of them twice.
        bounds = sheet.get_tightbbox().padded(0.06)
        _pin_labels(sheet)
        images = {}
        for suffix in formats:
            # A PDF gets its text as outlines. Publishers refuse matplotlib's Type 3 fonts, and
            # embedding TrueType ones takes twice as long as all the rest of the file.
            for text in sheet.findobj(Text) if suffix == "pdf" else ():
                text.set_path_effects(text.get_path_effects() or [Normal()])
            image = BytesIO()
            sheet.savefig(image, format=suffix, bbox_inches=bounds, **_SAVE_OPTIONS[suffix])
            images[suffix] = image.getvalue()
    return images


def swatch(label: str, **look: Any) -> Artist:
    """A legend's key for an area."""
    return Rectangle((0, 0), 0, 0, label=label, **look)


def add_legend(panels: Sequence[Axes], columns: int, keys: Sequence[Artist]) -> None:
    """Below the panels, or inside a user's single one, whose figure may have no room below."""
    first = panels[0]
    if isinstance(first.figure, Sheet):
        return legend_below(panels, columns, keys)
    labels = set(first.get_legend_handles_labels()[1])
    for key in keys:
        if key.get_label() not in labels:  # on the panel, a later `legend()` finds it too
            labels.add(key.get_label())
            key.set(transform=first.transAxes, in_layout=False)
            first.add_artist(key)
    if labels and len(panels) > 1:
        first.figure.legend(*_keys(panels), loc="outside lower center", fontsize="small", ncols=3)
    elif labels:
        # The search for the best place would visit every cell of a map.
        is_map = any(isinstance(each, QuadMesh) for each in first.collections)
        place: Any = _emptiest_corner(first) if is_map else "best"
        first.legend(loc=place, fontsize="small", ncols=math.ceil(len(labels) / 10))
    return None


def legend_below(panels: Sequence[Axes], columns: int = 3, extra: Sequence[Artist] = ()) -> None:
    """One legend under the panels, with each of their labels once, and any `extra` keys."""
    handles, labels = _keys(panels, extra)
    if labels:
        sheet, area = _area(panels)
        anchor = ((area.x0 + area.x1) / 2, area.y0 - 0.48 / sheet.get_figheight())
        sheet.legend(handles, labels, loc="upper center", bbox_to_anchor=anchor, ncols=columns)


def colour_bar(
    panels: Sequence[Axes],
    colours: ScalarMappable,
    label: str,
    extend: Literal["neither", "min", "max", "both"] | None = None,
) -> Colorbar:
    """A colour bar to the right of these panels. In a user's figure, they make room for it."""
    if not isinstance(figure := panels[0].figure, Sheet):
        room = panels[0] if len(panels) == 1 else list(panels)  # only then can tight_layout cope
        return figure.colorbar(colours, ax=room, label=label, extend=extend)
    sheet, area = _area(panels)
    inch = 1 / sheet.get_figwidth()
    strip = sheet.add_axes((area.x1 + 0.14 * inch, area.y0, 0.14 * inch, area.height))
    bar = Colorbar(strip, colours, label=label, extend=extend)
    strip.spines["outline"].set_linewidth(0.5)
    return bar


def share_axes(panels: Sequence[Axes]) -> None:
    for panel in panels[1:]:
        panel.sharex(panels[0])
        panel.sharey(panels[0])


def outer_labels(panels: Sequence[Axes]) -> None:
    """For panels with common axes: label only the left column, and the foot of each column."""
    columns = len({panel.get_position().x0 for panel in panels})
    for index, panel in enumerate(panels):
        if index % columns:
            panel.tick_params(labelleft=False)
            panel.set_ylabel("")
        if index + columns < len(panels):
            panel.tick_params(labelbottom=False)
            panel.set_xlabel("")


def _emptiest_corner(panel: Axes) -> str:
    """The one with the least ink of lines."""
    corners = {
        "lower right": (1, 0),
        "upper left": (0, 1),
        "upper right": (1, 1),
        "lower left": (0, 0),
    }
    ink = dict.fromkeys(corners, 0.0)
    for line in panel.lines:
        points = (line.get_transform() - panel.transAxes).transform(line.get_xydata())
        for name, corner in corners.items():
            is_near = (np.abs(points - corner) < (0.5, 0.3)).all(axis=1)
            ink[name] += line.get_linewidth() ** 2 * is_near.sum()
    return min(ink, key=ink.__getitem__)


def _pin_labels(sheet: Sheet) -> None:
    """Keep the axes' labels where they were measured, or each format would measure all ticks."""
    for panel in sheet.axes:
        for axis in (panel.xaxis, panel.yaxis):
            to_panel = axis.label.get_transform() - panel.transAxes
            axis.set_label_coords(*to_panel.transform(axis.label.get_position()))


def _keys(panels: Sequence[Axes], extra: Sequence[Artist] = ()) -> tuple[list[Artist], list[str]]:
    keys: dict[str, Artist] = {}
    for panel in panels:
        for handle, label in zip(*panel.get_legend_handles_labels(), strict=True):
            keys.setdefault(label, handle)
    keys.update({str(handle.get_label()): handle for handle in extra})
    return list(keys.values()), list(keys)


def _area(panels: Sequence[Axes]) -> tuple[Sheet, Bbox]:
    sheet = panels[0].figure
    assert isinstance(sheet, Sheet)
    return sheet, Bbox.union([panel.get_position() for panel in panels])


def _sheet(layout: Layout) -> Sheet:
    columns = min(layout.panels, layout.columns)
    rows = math.ceil(layout.panels / columns)
    width, height = layout.panel_size or _PANEL_SIZES[min(columns, 3)]
    across, down = layout.gap
    size = (columns * (width + across) - across, rows * (height + down) - down)
    sheet = Sheet(size, dpi=DOTS_PER_INCH)
    FigureCanvasAgg(sheet)
    grid = sheet.add_gridspec(
        rows, columns, left=0, bottom=0, right=1, top=1, wspace=across / width, hspace=down / height
    )
    for index in range(layout.panels):
        sheet.add_subplot(grid[index])
    return sheet
