"""The explorer of a million cells: its size, and how soon Chromium opens and redraws it."""

import sys
import tempfile
from pathlib import Path

import numpy as np

from adamphase.report.explorer.page import write_explorer
from adamphase.report.explorer.thinning import kept_cells
from harness import Figure, best_seconds
from report import boundary_run

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from browsing import Explorer, chromium

SHAPES = {"a map of 1e6 cells": (1, 1, 1000, 1000), "four axes, 1e6 cells": (10, 10, 100, 100)}

# Resolves with the page's clock once the map's image is decoded and a frame has been painted.
PAINTED = """async () => {
  await document.querySelector("#plot image").decode();
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return performance.now() / 1000;
}"""
# Moves a slider or, if there is none, swaps the axes.
REDRAW = f"""async (turn) => {{
  const start = performance.now() / 1000;
  const control = document.querySelector("#sliders input") ?? document.getElementById("x");
  control.value = (turn + 1) % 2;
  control.dispatchEvent(new Event(control.id ? "change" : "input"));
  return await ({PAINTED})() - start;
}}"""


def visit(browser, path):
    """Seconds to open the page, in a fresh profile, and to redraw it."""
    explorer = Explorer(browser, path)
    opening = explorer.page.evaluate(PAINTED)
    redraws = [explorer.page.evaluate(REDRAW, turn) for turn in range(9)]
    assert not explorer.faults, explorer.faults
    explorer.page.close()
    return opening, np.median(redraws)


def measured(case, shape, folder, browser):
    run, path = boundary_run(folder, shape), folder / "explorer.html"
    writing = best_seconds(lambda: write_explorer(run, kept_cells(run.stages.values()), folder))
    openings, redraws = zip(*(visit(browser, path) for _ in range(3)), strict=True)
    yield Figure(f"Explorer, {case}, size", path.stat().st_size / 1e6, "MB", most=15)
    yield Figure(f"Explorer, {case}, writing", writing, "s")
    yield Figure(f"Explorer, {case}, opening, the slowest of 3", max(openings), "s", most=3)
    yield Figure(f"Explorer, {case}, redrawing", np.median(redraws), "s", most=0.2)


def figures():
    with chromium() as browser:
        for case, shape in SHAPES.items():
            with tempfile.TemporaryDirectory() as folder:
                yield from measured(case, shape, Path(folder), browser)
