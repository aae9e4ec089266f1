"""The reports that a sweep can name, and the one call that writes any of them."""

from concurrent.futures import ThreadPoolExecutor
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
    """Fill a local folder with index.html, explorer.html, figures/ and tables/."""
    from adamphase.report.explorer.page import write_explorer
    from adamphase.report.explorer.thinning import kept_cells
    from adamphase.report.render import write_page
    from adamphase.report.run_notes import export_small_tables, with_run_notes

    if run.report not in REPORTS:
        raise unknown("report", run.report, REPORTS)
    with ThreadPoolExecutor(1) as pool:  # drawing the figures leaves a core idle
        tables = pool.submit(kept_cells, run.stages.values())
        page = import_module(f"adamphase.report.{_MODULES[run.report]}").page(run)
        export_small_tables(run, folder)
        write_page(with_run_notes(page, run), folder)
    write_explorer(run, tables.result(), folder)
