"""The automatic report: a section for each stage."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from adamphase.arrays import Bools, Columns
from adamphase.report.auto.cell_table import cell_table
from adamphase.report.auto.choices import Choices, Picture
from adamphase.report.auto.statements import (
    grid_statement,
    range_table,
    result_statement,
)
from adamphase.report.auto.summary import summary
from adamphase.report.auto.survey import Range, Survey, survey
from adamphase.report.notation import assignments
from adamphase.report.page import Block, Figure, Link, Page, Paragraph, Section
from adamphase.report.quantities import Plotted, plotted, settings_with
from adamphase.report.reading import ABSENT, CodedTable
from adamphase.report.run_view import RunView, StageView
from adamphase.report.slices import Slice
from adamphase.store.manifest import FAILED, PENDING
from adamphase.sweeps.task import take

_MOST_ROWS_SHOWN = 60


def page(run: RunView) -> Page:
    described = {name: _described(stage) for name, stage in run.stages.items()}
    if len(described) == 1:
        ((name, (opening, blocks)),) = described.items()
        return Page(run.name, opening, [Section(name, blocks)])
    lead = f"This run has {len(described)} stages. Each is a sweep of its own, described below."
    sections = [Section(name, [*opening, *rest]) for name, (opening, rest) in described.items()]
    return Page(run.name, [lead], sections)


def stage_section(stage: StageView) -> Section:
    """What a stage's table shows. Packaged reports use it for stages that they do not know."""
    opening, blocks = _described(stage)
    return Section(stage.name, [*opening, *blocks])


def stage_figures(stage: StageView) -> list[Figure]:
    return [figure for _, figure in _figures(*read_stage(stage))]


def _described(stage: StageView) -> tuple[list[str], list[Block]]:
    """The stage's opening sentences, and the rest."""
    table, found, shown = read_stage(stage)
    drawn = list(_figures(table, found, shown))
    blocks: list[Block] = [figure for _, figure in drawn]
    blocks += [result_statement(table, found, shown), grid_statement(stage)]
    if stage.rows <= _MOST_ROWS_SHOWN:
        blocks.append(cell_table(table))
    else:
        link = Link(f"{stage.name}.parquet", stage.link)
        blocks += [range_table(found), Paragraph(f"All {stage.rows:,} rows are in ", link, ".")]
    return summary(table, found, shown, drawn[0][0] if drawn else None), blocks


def read_stage(stage: StageView) -> tuple[CodedTable, Survey, list[Plotted]]:
    """The table, what one pass finds in it, and the quantities that are worth a picture."""
    table = CodedTable(stage)
    found = survey(table)
    return table, found, shown_quantities(table, found)


def shown_quantities(table: CodedTable, found: Survey) -> list[Plotted]:
    stage = table.stage
    is_started = not set(stage.status_counts) <= {PENDING, FAILED}
    most_crossings = found.ranges.get("crossing_count", Range()).greatest
    known = plotted(stage, list(found.ranges), most_crossings) if is_started else []
    # An empty boundary has reasons to show. Another empty result does not apply to these cells.
    shown = [each for each in known if each.solves_for or found.ranges[each.column].count]
    oriented = [_oriented(quantity, table, found) for quantity in shown or known[:1]]
    return [_as_measured(quantity, found) for quantity in oriented]


def _as_measured(quantity: Plotted, found: Survey) -> Plotted:
    """Without its interval if no cell has one, as with a single seed."""
    has_ends = all(found.ranges[name].count for name in quantity.interval)
    return quantity if has_ends else replace(quantity, interval=())


def _oriented(quantity: Plotted, table: CodedTable, found: Survey) -> Plotted:
    """Which sign is ascent depends on the law's mean gradient, and the verdicts tell it."""
    if not quantity.ascent or "verdict" not in table.words:
        return quantity
    signs = set(quantity.ascent_signs(Slice({}, found.sample, table.words)).tolist()) - {0}
    if not signs:
        verdicts = found.word_counts["verdict"]
        # Either the mean gradient is 0, or the verdicts are about another result.
        is_mute = not quantity.interval or verdicts["ascends"] or verdicts["descends"]
        return replace(quantity, ascent=0) if is_mute else quantity
    quantity = replace(quantity, hides_undecided=not quantity.interval)
    if len(signs) == 1:
        return replace(quantity, ascent=int(signs.pop()))
    return replace(quantity, turns=True, label=f"{quantity.label} × sign of the mean")


def cells_with(quantity: Plotted, table: CodedTable, cells: Columns) -> Bools:
    """Marks the cells whose task has this result: a search along C says nothing about eps."""
    has = np.ones(len(cells["status"]), np.bool_)
    if settings := settings_with(quantity, table.stage):
        for name in table.words.keys() & settings[0].keys() & set(table.varying):
            words = {each[name] for each in settings}
            codes = [code for code, word in enumerate(table.words[name]) if word in words]
            has &= np.isin(cells[name], [*codes, ABSENT])
    return has


def choices_for(
    table: CodedTable, found: Survey, quantity: Plotted, wanted: Sequence[str] = ()
) -> Choices | None:
    """Among the cells whose tasks have this result, if there are any."""
    cells = take(found.sample, cells_with(quantity, table, found.sample))
    return Choices(table, cells, quantity.solves_for, wanted) if len(cells["status"]) else None


def _figures(
    table: CodedTable, found: Survey, shown: Sequence[Plotted]
) -> Iterator[tuple[Picture, Figure]]:
    if table.stage.rows == 1 or not shown:
        return
    from adamphase.report.auto.pictures import figure  # one cell needs no matplotlib

    for quantity in shown:
        choices = choices_for(table, found, quantity)
        parts = choices.apart() if choices else []
        for part in parts:
            ending = "".join(f"_{axis}" for axis in part.followers) if len(parts) > 1 else ""
            setting = assignments(part.constants())
            note = f" Here {setting}." if setting else ""
            for picture in part.pictures(quantity):
                plain = figure(picture)
                yield (
                    picture,
                    replace(plain, name=plain.name + ending, caption=plain.caption + note),
                )
