"""The page of `tokens`. A stage that is no map over batch and beta2 gets the automatic report."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import ROUND_FLOOR, Context
from functools import partial

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from adamphase.arrays import Floats, first_rise
from adamphase.report import style
from adamphase.report.auto.choices import Choices
from adamphase.report.auto.overview import stage_section
from adamphase.report.auto.statements import grid_statement
from adamphase.report.auto.survey import survey
from adamphase.report.maps import draw_maps
from adamphase.report.notation import number, parameter_value
from adamphase.report.page import Block, Column, Figure, Layout, Page, Section, Table
from adamphase.report.quantities import Plotted
from adamphase.report.reading import CodedTable
from adamphase.report.run_view import RunView, StageView
from adamphase.report.slices import Slice, cut
from adamphase.vocabulary.settings import LIMITS, TARGET

_AXES = ("batch", "beta2")
_LOSS = Plotted("excess_loss", "excess loss, nats")
_FLOOR = 1e-7
_MOST_PANELS, _MOST_ROWS = 6, 17
_LEAD = (
    "A token is rare for Adam once v forgets one occurrence before the next arrives. Adam then "
    "gives it less than its due probability. The excess loss is what that costs, in nats per "
    "token, once training has settled. More tokens per step (batch) or a β₂ nearer to 1 lower it."
)


def page(run: RunView) -> Page:
    return Page(
        "What Adam costs on rare tokens", [_LEAD, LIMITS], [*map(_section, run.stages.values())]
    )


def _section(stage: StageView) -> Section:
    if stage.task == "tokens" and all(len(stage.parameters[axis]) > 2 for axis in _AXES):
        table = CodedTable(stage)
        found = survey(table)
        choices = Choices(table, found.sample)
        if found.ranges[_LOSS.column].count and set(_AXES) <= set(choices.followers):
            others = choices.others(_AXES)
            places = choices.places(others, _MOST_PANELS)
            planes = dict(zip(choices.labels(places), cut(table, _AXES, places), strict=True))
            blocks = _blocks(stage.name, planes, choices.count(others))
            title = "Over batch and β₂" if stage.name == "tokens" else stage.name
            return Section(title, [grid_statement(stage), *blocks])
    return stage_section(stage)


def _blocks(name: str, planes: Mapping[str, Slice], combinations: int) -> list[Block]:
    target = f"{number(TARGET.default)} nats"
    floored = {
        title: replace(p, results=p.results | {_LOSS.column: p.results[_LOSS.column].clip(_FLOOR)})
        for title, p in planes.items()
    }
    caption = (
        f"The excess loss. Above the orange line it is under {target}, and there is nothing to "
        f"fix. Any white lines mark powers of ten. Losses below {number(_FLOOR)} share its colour."
    )
    if combinations > len(planes):
        caption += f" Shown: {len(planes)} of {combinations:,} combinations of the other axes."
    draw = partial(
        draw_maps, planes=floored, quantity=_LOSS, annotate=partial(_mark, planes, target)
    )
    layout = Layout(len(planes), columns=2, gap=(0.3, 0.45))
    return [
        Figure(f"{name}_excess_loss_map", caption, draw, layout),
        _table(name, planes, target),
    ]


def _mark(planes: Mapping[str, Slice], target: str, panel: Axes) -> Sequence[Artist]:
    if panel.get_xlabel():
        panel.set_xlabel("tokens per step (batch)")
    part = planes[panel.get_title("left")]
    gains = _gains(part)
    if min(gains.shape) < 2 or not ((gains < 0).any() and (gains > 0).any()):
        return []
    x = panel.xaxis.get_transform().transform(part.axes["batch"])
    y = panel.yaxis.get_transform().transform(part.axes["beta2"])
    scaled = panel.transLimits + panel.transAxes
    panel.contour(x, y, gains.T, [0], colors=style.VERMILION, linewidths=2, transform=scaled)
    return [Line2D([], [], color=style.VERMILION, lw=2, label=target)]


def _gains(part: Slice) -> Floats:
    """Positive where the loss is under the target."""
    return np.asarray(np.log(TARGET.default / part.results[_LOSS.column].clip(1e-300)))


def _needed_beta2(part: Slice) -> Floats:
    """For each batch, where the loss falls to the target: 1 if it never does, NaN if unknown."""
    memories = -np.log(1 - part.axes["beta2"])
    gains = _gains(part)
    needed = np.full(len(gains), np.nan)
    for at, row in enumerate(gains):
        if row[0] >= 0:
            needed[at] = part.axes["beta2"][0]
        elif not np.isnan(row).any():
            needed[at] = -np.expm1(-first_rise(memories, row)) if row.max() >= 0 else 1.0
    return needed


def _table(name: str, planes: Mapping[str, Slice], target: str) -> Table:
    texts = {
        title or "least β₂": {
            batch: _beta2_text(beta2, part.axes["beta2"])
            for batch, beta2 in zip(part.axes["batch"].tolist(), _needed_beta2(part), strict=True)
        }
        for title, part in planes.items()
    }
    batches = sorted({batch for column in texts.values() for batch in column})
    batches = batches[:: math.ceil(len(batches) / _MOST_ROWS)]
    while len(batches) > 1 and all(
        c.get(batches[-1]) == c.get(batches[-2]) for c in texts.values()
    ):
        batches.pop()
    columns = [Column("batch", [*map(int, batches)], "tokens per step", ",")]
    columns += [Column(title, [*map(column.get, batches)]) for title, column in texts.items()]
    caption = (
        f"The least β₂ that keeps the excess loss under {target}, interpolated between cells. "
        "The command “adamphase tokens” computes it for one batch."
    )
    return Table(f"{name}_least_beta2", caption, columns)


def _beta2_text(beta2: float, axis: Floats) -> str | None:
    if np.isnan(beta2):
        return None
    if beta2 == 1:
        return f"over {parameter_value(axis[-1])}"
    if beta2 <= axis[0]:
        return f"{parameter_value(axis[0])} or less"
    return str(1 - Context(2, ROUND_FLOOR).create_decimal(1 - beta2))
