"""A gradient check as one self-contained HTML file."""

from pathlib import Path

import pandas as pd

from adamphase.audit import summary
from adamphase.audit.printing import Formats
from adamphase.audit.result import Check
from adamphase.errors import InputError
from adamphase.report.badges import verdict_badge
from adamphase.report.check.pictures import bias_picture, drift_picture, phase_diagrams
from adamphase.report.page import Block, Column, Notice, Page, Section, Table
from adamphase.report.render import page_html

_TITLE = "Gradient check by adamphase"
_MOST_ROWS = 50
_LIMITS = (
    "The check replays fixed gradients. It shows what the optimizer did with them, and what other "
    "settings would do with the same ones. It cannot see how the gradients would then change, nor "
    "spikes too rare to be in the log, nor coordinates that were not recorded. Confirm a remedy "
    "by training with it."
)


def refuse_foreign_file(path: Path) -> None:
    """Only the page of an earlier check may be replaced."""
    if path.is_file():
        with path.open("rb") as file:
            if f"<title>{_TITLE}</title>".encode() in file.read(500):
                return
    if path.exists():
        raise InputError(f"{path} exists and is not the page of a check. Choose another name.")


def write_check_page(check: Check, path: Path) -> None:
    refuse_foreign_file(path)
    html = page_html(_page(check))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(html, encoding="utf-8")


def _page(check: Check) -> Page:
    headline = summary.headline(check)
    lead: list[Block] = [headline if check.outcome == "clear" else Notice(headline)]
    lead += [*summary.conditions(check), *check.notes]
    sections = []
    if len(check.remedies):
        remedies = _table(check.remedies, summary.REMEDIES, "Each value was tried on the log.")
        sections.append(Section("Remedies", [remedies, *summary.remedy_guide(check)]))
    if pictures := [*bias_picture(check), *phase_diagrams(check), *drift_picture(check)]:
        sections.append(Section("Where the coordinates lie", pictures))
    parameters = _table(
        summary.worst_parameters(check),
        summary.PARAMETERS,
        "Coordinates with each verdict, the largest bias, the median efficiency of the decided "
        "ones (1 is as good as momentum SGD), and the median log length that would decide the "
        "others.",
    )
    coordinates = _table(check.ranked, summary.COORDINATES, summary.COORDINATES_KEY)
    sections += [
        Section("Parameters", [parameters]),
        Section("Coordinates", [coordinates]),
        Section("Limits", [_LIMITS]),
    ]
    return Page(_TITLE, lead, sections)


def _table(table: pd.DataFrame, formats: Formats, caption: str) -> Table:
    shown = table.head(_MOST_ROWS)
    if len(shown) < len(table):
        caption += f" These are the first {len(shown)} of {len(table):,}; --json gives all."
    columns = [
        Column(name, map(verdict_badge, shown[name]) if name == "verdict" else shown[name], *how)
        for name, how in formats.items()
    ]
    return Table(None, caption, columns)
