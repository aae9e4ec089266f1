"""Each optimizer's located boundary over (beta2, C), on each kind of gradients."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from adamphase.report.figures import legend_below, outer_labels, share_axes
from adamphase.report.notation import number, symbol
from adamphase.report.optimizers.grouping import exact_onsets, labelled_groups
from adamphase.report.page import Block, Column, Figure, Layout, Link, Paragraph, Table
from adamphase.report.reading import read_frame
from adamphase.report.run_view import StageView
from adamphase.report.scales import log_scale, near_one_scale
from adamphase.report.style import INK, MARKERS, SERIES

_MOST_PANELS, _MOST_COLUMNS = 24, 4
_NO_CROSSING = {
    "descends": ("^", 0.97, "no ascent found"),
    "ascends": ("v", 0.03, "no descent found"),
    "undecided": ("o", 0.5, "undecided"),
}
"""The mark of a search without a crossing, its height in the panel, and its meaning."""


@dataclass(frozen=True)
class _Curve:
    optimizer: str
    """With those of its settings that vary."""
    burst: float
    cells: pd.DataFrame
    """In the order of beta2."""

    @property
    def gradients(self) -> str:
        return "independent" if self.burst == 1 else f"bursts of {number(self.burst)}"


def comparison(located: StageView, exact: StageView | None) -> list[Block]:
    """Nothing, if the stage was changed so that it no longer holds such curves."""
    frame = read_frame(located)
    if not {"C_star", "beta2"} <= {*frame} or frame["beta2"].isna().any():
        return []
    frame["burst"] = frame.get("burst", 1.0)
    frame["exact"] = exact_onsets(frame, exact)
    curves = _curves(frame, [name for name in located.parameters if name != "beta2"])
    names = list(dict.fromkeys(curve.optimizer for curve in curves))
    if len(names) > _MOST_PANELS or frame["burst"].nunique() > len(SERIES):
        return []
    every_cell = Paragraph("Every cell is in ", Link(located.path.name, located.link), ".")
    return [
        *_findings(curves),
        _figure(curves, names),
        _table(curves, sorted(frame["beta2"].unique())),
        *_caveats(frame),
        every_cell,
    ]


def _curves(frame: pd.DataFrame, keys: list[str]) -> list[_Curve]:
    """The optimizers that ascend soonest, at the largest beta2 and the least burst, come first."""
    curves = [
        _Curve(label, cells["burst"].iloc[0], cells.sort_values("beta2"))
        for label, cells in labelled_groups(frame, keys, unnamed="burst")
    ]
    onsets = {
        curve.optimizer: np.nan_to_num(curve.cells["C_star"].iloc[-1], nan=math.inf)
        for curve in sorted(curves, key=lambda curve: -curve.burst)
    }
    return sorted(curves, key=lambda c: (onsets[c.optimizer], c.optimizer, c.burst))


def _findings(curves: Sequence[_Curve]) -> Iterator[str]:
    beta2 = max(curve.cells["beta2"].max() for curve in curves)
    for burst in sorted({curve.burst for curve in curves}):
        own = [curve for curve in curves if curve.burst == burst]
        cells = pd.concat({c.optimizer: c.cells[c.cells["beta2"] == beta2] for c in own})
        cells = cells.droplevel(1).sort_values("C_star")
        turns = cells[(cells["crossing_count"] > 0) & (cells["below"] == "descends")]
        gradients = "independent gradients" if burst == 1 else own[0].gradients
        text = f"On {gradients}, at {symbol('beta2')} = {number(beta2)}, "
        text += f"{len(turns)} of {len(cells)} optimizers turn from descent to ascent"
        if len(turns):
            soonest, last = (
                f"{row.name} at C = {_onset(row)}" for row in (turns.iloc[0], turns.iloc[-1])
            )
            text += f": first {soonest}, and last {last}" if len(turns) > 1 else f": {soonest}"
        spared = cells[(cells["crossing_count"] == 0) & (cells["below"] == "descends")]
        yield text + (
            f". No ascent was found for {', '.join(spared.index)}." if len(spared) else "."
        )


def _onset(cell: "pd.Series[float]") -> str:
    if pd.isna(cell["outcome"]):
        return "no result"
    if not cell["crossing_count"]:
        return _NO_CROSSING[str(cell["below"])][2]
    star, lower, upper = (number(cell[f"C_{end}"], 3) for end in ("star", "lower", "upper"))
    return f"{star} ({lower} to {upper})"


def _figure(curves: Sequence[_Curve], names: list[str]) -> Figure:
    bursts = sorted({curve.burst for curve in curves})

    def draw(panels: Sequence[Axes]) -> None:
        share_axes(panels)
        for panel, name in zip(panels, names, strict=True):
            near_one_scale(panel.xaxis)
            log_scale(panel.yaxis)
            own = [curve for curve in curves if curve.optimizer == name]
            for curve in own:
                _draw(panel, curve, bursts.index(curve.burst))
            is_unsettled = any(curve.cells["at_horizon"].notna().any() for curve in own)
            panel.set(title=name + " †" * is_unsettled, xlabel=symbol("beta2"), ylabel="C")
        if not any(curve.cells["C_star"].notna().any() for curve in curves):
            panels[0].set_ylim(1, 10)
        outer_labels(panels)
        legend_below(panels, columns=5)

    caption = (
        "The spike size at which each optimizer turns, with the band of its interval. It descends "
        "below the curve, and ascends above. A dagger marks a rule that never settles."
    )
    return Figure("boundaries", caption, draw, Layout(len(names), 4, (1.75, 1.5), (0.3, 0.45)))


def _draw(panel: Axes, curve: _Curve, place: int) -> None:
    cells, colour = curve.cells, SERIES[place]
    beta2, star, lower, upper = (cells[n] for n in ("beta2", "C_star", "C_lower", "C_upper"))
    if star.notna().any():
        panel.fill_between(beta2, lower, upper, color=colour, linewidth=0, alpha=0.4)
        panel.vlines(beta2, lower, upper, color=colour, linewidth=0.9)
    panel.plot(
        beta2, star, color=colour, lw=0.9, marker=MARKERS[place], ms=3, label=curve.gradients
    )
    if cells["exact"].notna().any():
        panel.plot(beta2, cells["exact"], "_", color=INK, ms=8, mew=0.7, label="exact")
    for below, (marker, height, meaning) in _NO_CROSSING.items():
        if len(at := beta2[(cells["crossing_count"] == 0) & (cells["below"] == below)]):
            heights = np.full(len(at), height + 0.07 * place * (-1 if height > 0.5 else 1))
            hollow: dict[str, Any] = {"marker": marker, "mfc": "white", "mew": 0.9, "ls": "none"}
            panel.plot(at, heights, color=colour, transform=panel.get_xaxis_transform(), **hollow)
            panel.plot([], [], color=INK, label=meaning, **hollow)


def _table(curves: Sequence[_Curve], beta2s: list[float]) -> Table:
    if len(beta2s) > _MOST_COLUMNS:
        beta2s = [beta2s[0], beta2s[len(beta2s) // 2], beta2s[-1]]

    def onsets(beta2: float) -> Column:
        found = (curve.cells[curve.cells["beta2"] == beta2] for curve in curves)
        texts = [_onset(cells.iloc[0]) if len(cells) else None for cells in found]
        return Column(f"beta2={beta2:.10g}", texts, f"{symbol('beta2')} = {number(beta2)}")

    return Table(
        "boundaries",
        "The C at which each optimizer turns, with its interval.",
        [
            Column("optimizer", [curve.optimizer for curve in curves]),
            Column("gradients", [curve.gradients for curve in curves]),
            *map(onsets, beta2s),
        ],
    )


def _caveats(frame: pd.DataFrame) -> Iterator[str]:
    def named(cells: pd.DataFrame) -> str:
        return ", ".join(cells["optimizer"].unique())

    risk, both = frame["risk"].max(), frame.dropna(subset=["exact", "C_star"])
    text = f"Each interval misses with a chance of {risk:g} or less."
    if len(both):
        held = both["exact"].between(both["C_lower"], both["C_upper"]).sum()
        text += f" It holds the exact boundary in {held} of the {len(both)} cells that have one."
    yield text
    for horizon, cells in frame.groupby("at_horizon"):
        yield (
            f"The slope of {named(cells)} depends on the length of the run. These results are "
            f"about the second half of runs of {horizon:,.0f} steps."
        )
    doubts = {
        "the sign stayed open at some C, which could hide a crossing": frame["decided"].eq(False),
        "the ascent lies below the curve instead": frame["C_star"].notna()
        & (frame["below"] == "ascends"),
        "the sign changes more than once": frame["outcome"] == "several crossings",
        "the budget ran out, which leaves a wider band": frame["outcome"] == "budget ran out",
    }
    for doubt, rows in doubts.items():
        if rows.any():
            yield f"In {rows.sum()} of the {len(frame)} cells, {doubt} ({named(frame[rows])})."
