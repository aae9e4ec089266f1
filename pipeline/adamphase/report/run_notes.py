"""What every run's page says: whether the run is complete, and how it was made."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

import yaml

from adamphase.report.page import (
    Badge,
    Block,
    Inline,
    Invitation,
    Link,
    Listing,
    Notice,
    Page,
    Paragraph,
    Section,
)
from adamphase.report.reading import read_lists
from adamphase.report.run_view import RunView, StageView
from adamphase.report.tables import write_csv
from adamphase.store.manifest import FAILED, PENDING
from adamphase.store.store import file_stem

EXPLORER = "explorer.html"

_MOST_CSV_ROWS = 10_000


def export_small_tables(run: RunView, folder: Path) -> None:
    (folder / "tables").mkdir(parents=True, exist_ok=True)
    for stage in run.stages.values():
        if stage.rows <= _MOST_CSV_ROWS:
            write_csv(read_lists(stage), folder / _csv_name(stage))


def with_run_notes(page: Page, run: RunView) -> Page:
    offer = " Choose any slice, read each cell's exact values, and get the command for it."
    lead = [
        *_partial_notice(run),
        *page.lead,
        Invitation(Link("Open the explorer", EXPLORER), offer),
    ]
    notes: list[Block] = [
        *map(_data_links, run.stages.values()),
        Listing("Config", run.config_text),
        Listing("Code, libraries and hardware", yaml.safe_dump(run.provenance, sort_keys=False)),
    ]
    return replace(
        page, lead=lead, sections=[*page.sections, Section("Data and provenance", notes)]
    )


def missing_cells(run: RunView) -> str:
    """What a partial run lacks. Empty for a complete one."""
    counts = sum((Counter(stage.status_counts) for stage in run.stages.values()), Counter[str]())
    missing = " and ".join(f"{counts[word]:,} {word}" for word in (PENDING, FAILED) if counts[word])
    text = (
        f"Cells without a result: {missing}, of {counts.total():,}. "
        "This page shows the rest. Repeat the run's command to complete it."
    )
    return text if missing else ""


def _partial_notice(run: RunView) -> list[Notice]:
    text = missing_cells(run)
    return [Notice(Badge("partial run", "warning"), " ", text)] if text else []


def _data_links(stage: StageView) -> Paragraph:
    counts = ", ".join(f"{n:,} {status}" for status, n in stage.status_counts.items() if n)
    parts: list[Inline] = [Link(f"{stage.name}.parquet", stage.link)]
    if stage.rows <= _MOST_CSV_ROWS:
        parts += [" or ", Link("CSV", quote(_csv_name(stage)))]
    return Paragraph(*parts, f": task {stage.task}; cells: {counts}.")


def _csv_name(stage: StageView) -> str:
    return f"tables/{file_stem(stage.name)}_cells.csv"
