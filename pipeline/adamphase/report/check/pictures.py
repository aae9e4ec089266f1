"""A check's coordinates by their bias, on the phase diagram, and by their two drifts."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from adamphase.audit.bias import THRESHOLD
from adamphase.audit.result import Check
from adamphase.audit.settings import Settings
from adamphase.optimizers.stationary_form import ADAMS_FORM
from adamphase.report import style
from adamphase.report.figures import legend_below
from adamphase.report.notation import assignments
from adamphase.report.page import Figure
from adamphase.report.scales import log_scale
from adamphase.stationary.exact.drift import drift

_MARKS = {
    "undecided": (style.GREY, "."),
    "follows": (style.DESCENDS, "o"),
    "biased": (style.INK, "D"),
    "stalls": (style.ORANGE, "s"),
    "opposes": (style.ASCENDS, "v"),
}
_SHADE = "#f6ddcb"
_GRID = 90
_MOST_DIAGRAMS = 4


def phase_diagrams(check: Check) -> Iterator[Figure]:
    """One for each distinct setting, those with flagged coordinates first."""
    table = check.ranked.dropna(subset="spike_ratio")
    distinct = dict.fromkeys(check.settings[group] for group in table["group"].unique())
    for number, settings in enumerate(list(distinct)[:_MOST_DIAGRAMS]):
        groups = [group for group, each in enumerate(check.settings) if each == settings]
        caption = (
            "Each coordinate as the nearest member of the spike family. Its spikes are the "
            "gradients of whichever sign is larger on average. Above the dotted line they "
            "outweigh the rest, and so set the mean's sign. In the shaded region Adam then climbs, "
            "for two-valued independent gradients and the median ε/λ. The verdicts come from the "
            "replay, not from this picture. Coordinates of one sign are safe and not drawn."
        )
        rows = table[table["group"].isin(groups)]
        yield Figure(f"phase{number}", caption, partial(_draw_phases, rows, settings))


def _draw_phases(rows: pd.DataFrame, settings: Settings, panels: Sequence[Axes]) -> None:
    (panel,) = panels
    ratios, weights = rows["spike_ratio"].clip(1, 1e12), rows["spike_weight"].clip(1e-6, 1e6)
    right, top = max(30.0 * settings.memory**0.5, 3 * ratios.max()), max(4, 2 * weights.max())
    keys = []
    if settings.preset.stationary == ADAMS_FORM:
        C, weight = np.meshgrid(np.geomspace(1.01, right, _GRID), np.geomspace(1.001, top, _GRID))
        # With p the share of spikes, weight = p C/(1 - p), and the mean square is p C^2 + 1 - p.
        share = weights / (weights + ratios)
        lam = (rows["rms_gradient"] / np.sqrt(share * ratios**2 + 1 - share)).median()
        eps = min(settings.scaled_eps / lam, 1e100)
        delta = (weight - 1) * C / (weight + C)
        drifts = drift(beta1=settings.beta1, beta2=settings.beta2, eps=eps, C=C, delta=delta)
        if np.min(drifts) < 0:
            panel.contourf(C, weight, drifts, [-np.inf, 0], colors=[_SHADE], zorder=0)
            panel.contour(C, weight, drifts, [0], colors=[style.ASCENDS], linewidths=1)
            keys.append(Patch(facecolor=_SHADE, edgecolor=style.ASCENDS, label="Adam climbs"))
        betas = {"beta1": settings.beta1, "beta2": settings.beta2}
        panel.set_title(assignments(betas | {"ε/λ": float(f"{eps:.2g}")}))
    panel.axhline(1, color=style.INK, linewidth=0.8, linestyle=":")
    _scatter(panel, ratios, weights, rows["verdict"])
    log_scale(panel.xaxis)
    log_scale(panel.yaxis)
    panel.set(xlim=(0.85, right), ylim=(min(0.4, weights.min() / 1.5), top))
    panel.set(
        xlabel="size of a spike over size of the rest, C", ylabel="spikes' sum over the rest's"
    )
    legend_below(panels, columns=6, extra=keys)


def bias_picture(check: Check) -> Iterator[Figure]:
    rows = check.coordinates.dropna(subset="bias")
    if len(rows):
        caption = (
            "Each coordinate's bias, with a line up to its upper bound. Above the dotted line, "
            "Adam gives the rare large gradients too little weight. Gaussian noise lies at the "
            "left, and coordinates that seldom see a large gradient at the right."
        )
        yield Figure("bias", caption, partial(_draw_biases, rows))


def _draw_biases(rows: pd.DataFrame, panels: Sequence[Axes]) -> None:
    (panel,) = panels
    x, top = rows["peak_gradient"] / rows["rms_gradient"], 1.25 * max(rows["bias"].max(), THRESHOLD)
    panel.axhline(0, color=style.INK, linewidth=0.7)
    panel.axhline(THRESHOLD, color=style.INK, linewidth=0.8, linestyle=":")
    panel.vlines(x, rows["bias"], rows["bias_high"].clip(upper=top), style.GREY, lw=0.5, zorder=0)
    _scatter(panel, x, rows["bias"], rows["verdict"])
    log_scale(panel.xaxis)
    panel.set_ylim(top=top)
    panel.set(xlabel="largest gradient over root mean square", ylabel="bias")
    legend_below(panels, columns=5)


def drift_picture(check: Check) -> Iterator[Figure]:
    rows = check.coordinates.dropna(subset=["drift", "drift_independent"])
    if len(rows):
        caption = (
            "The two drifts, each signed so that positive means along the mean gradient. Away "
            "from the diagonal, the order of the gradients matters."
        )
        yield Figure("drifts", caption, partial(_draw_drifts, rows))


def _draw_drifts(rows: pd.DataFrame, panels: Sequence[Axes]) -> None:
    (panel,) = panels
    sign = np.where(rows["mean"] < 0, -1, 1)
    panel.axline((0, 0), slope=1, color=style.GREY, linewidth=0.8, linestyle=":")
    panel.axhline(0, color=style.INK, linewidth=0.7)
    panel.axvline(0, color=style.INK, linewidth=0.7)
    _scatter(panel, rows["drift_independent"] * sign, rows["drift"] * sign, rows["verdict"])
    panel.set(xlabel="drift if drawn independently", ylabel="drift replayed in order")
    legend_below(panels, columns=5)


def _scatter(
    panel: Axes, x: "pd.Series[float]", y: "pd.Series[float]", verdicts: pd.Series
) -> None:
    for verdict, (colour, marker) in _MARKS.items():
        if (chosen := verdicts == verdict).any():
            panel.scatter(x[chosen], y[chosen], 30, colour, marker=marker, lw=0, label=verdict)
