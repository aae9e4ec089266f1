"""The verdicts of every optimizer along C, and the slopes behind them."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from adamphase.report.figures import legend_below, outer_labels, share_axes
from adamphase.report.optimizers.series import Series
from adamphase.report.page import Figure, Layout
from adamphase.report.scales import log_scale, log_scale_with_zero
from adamphase.report.style import ASCENDS, DESCENDS, GREY, INK

_MARKS = {"ascends": ("^", ASCENDS), "descends": ("v", DESCENDS), "undecided": ("o", GREY)}
_LEAST_SLOPE = 1e-3


def _marked(series: Series) -> Iterator[tuple[pd.DataFrame, dict[str, Any]]]:
    """The cells that share a mark, and its style. A run that has not settled is hollow."""
    for verdict, (marker, colour) in _MARKS.items():
        cells = series.with_verdict(verdict)
        is_hollow = (cells["caveat"] == "unsettled") & (verdict != "undecided")
        style = {"marker": marker, "color": colour, "linestyle": "none", "label": verdict}
        hollow = {"mfc": "white", "mew": 0.9, "label": f"{verdict} so far (unsettled)"}
        for chosen, look in ((~is_hollow, style), (is_hollow, style | hollow)):
            if chosen.any():
                yield cells[chosen], look


def verdict_figure(series: Sequence[Series]) -> Figure:
    def draw(panels: Sequence[Axes]) -> None:
        (panel,) = panels
        log_scale(panel.xaxis)
        for row, each in enumerate(series):
            for cells, style in _marked(each):
                panel.plot(cells["C"], np.full(len(cells), row), **style)
            if np.isfinite(each.exact_onset):
                panel.plot(
                    each.exact_onset, row, "|", color=INK, ms=13, mew=1.6, label="exact onset"
                )
        panel.set_yticks(range(len(series)), [each.label for each in series])
        panel.set(xlabel="spike ratio C", ylim=(len(series) - 0.4, -0.6))
        legend_below(panels, columns=3)

    caption = "Each optimizer's verdict at each C. A bar marks where the exact drift changes sign."
    return Figure("verdicts", caption, draw, Layout(panel_size=(5.4, 0.3 + 0.22 * len(series))))


def slope_figure(series: Sequence[Series]) -> Figure:
    def draw(panels: Sequence[Axes]) -> None:
        share_axes(panels)
        for panel, each in zip(panels, series, strict=True):
            log_scale(panel.xaxis)
            log_scale_with_zero(panel.yaxis, [_LEAST_SLOPE, 1])
            panel.axhline(0, color=GREY, linewidth=0.7)
            predicted = each.cells["predicted_slope"] / each.cells["lr"]
            if predicted.notna().any():
                panel.plot(each.cells["C"], predicted, color=INK, linewidth=0.9, label="exact")
            for cells, style in _marked(each):
                lower, upper = (cells[f"slope_{e}"] / cells["lr"] for e in ("lower", "upper"))
                panel.vlines(cells["C"], lower, upper, color=style["color"], linewidth=1)
                panel.plot(cells["C"], cells["slope"] / cells["lr"], ms=3.5, **style)
            panel.set(title=each.label, xlabel="C", ylabel="slope / lr")
        outer_labels(panels)
        legend_below(panels, columns=3)

    caption = (
        "Mean slopes in units of the step size, with their intervals. Above zero the loss rises. "
        "The line joins the exact long-run slopes, where they are known."
    )
    return Figure("slopes", caption, draw, Layout(len(series), 4, (1.75, 1.35), (0.3, 0.45)))
