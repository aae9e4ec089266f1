"""The reports that a sweep can name, and the one call that writes any of them."""

from importlib import import_module
from pathlib import Path

from adamphase.errors import unknown
from adamphase.report.run_view import RunView

# Each has a module with `page(run) -> Page`, imported on use since it loads matplotlib.
_MODULES = {
    "auto": "auto.overview",
    "nonuniform": "nonuniform.overview",
    "paper": "paper.summary",
    "atlas": "atlas.overview",
    "optimizers": "optimizers.overview",
    "realistic": "realistic.overview",
    "tokens": "tokens",
}

REPORTS = tuple(_MODULES)


def write_report(run: RunView, folder: Path) -> None:
    """Fill a local folder with index.html, figures/ and tables/."""
    from adamphase.report.render import write_page
    from adamphase.report.run_notes import export_small_tables, with_run_notes

    if run.report not in REPORTS:
        raise unknown("report", run.report, REPORTS)
    page = import_module(f"adamphase.report.{_MODULES[run.report]}").page(run)
    export_small_tables(run, folder)
    write_page(with_run_notes(page, run), folder)
