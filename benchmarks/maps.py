"""Large boundary maps through the whole command: throughput, memory and repeating a run."""

import shutil
import tempfile

import adamphase as library
from harness import Figure, best_seconds
from shell import adamphase, sweep_file

MILLION = {
    "beta1": {"linear": [0, 0.99], "num": 10},
    "beta2": {"near_one": [1e-1, 1e-5], "num": 100},
    "C": {"log": [10, 1e7], "num": 100},
    "delta": {"log": [0.01, 1], "num": 10},
}


def figures():
    with tempfile.TemporaryDirectory() as folder:

        def run(grid, *overrides, is_fresh=True):
            if is_fresh:
                shutil.rmtree(f"{folder}/out", ignore_errors=True)
            sweep = sweep_file(folder, "boundary", grid)
            on_ray = ("engine.address=local", "engine.workers=2")  # also for the one cell
            return adamphase("run", sweep, f"out={folder}/out", *on_ray, *overrides)

        one_cell = min(run({}).seconds for _ in range(3))
        first = run(MILLION)
        again = run(MILLION, is_fresh=False)
        table = library.load(f"{folder}/out")
        cells = {name: table[name].to_numpy()[::7] for name in MILLION}
        kernel = best_seconds(lambda: library.boundary(**cells), repeats=2) / len(cells["C"])
        large = run(MILLION, "grid.C.num=1000")

    a_cell = (first.seconds - one_cell) / 1e6
    yield Figure("One-cell sweep on Ray", one_cell, "s")
    yield Figure("Bare kernel on these cells", kernel * 1e6, "us a cell")
    yield Figure("1e6 cells, whole command", first.seconds, "s")
    yield Figure("1e6 cells, share of twice the kernel's rate", 50 * kernel / a_cell, "%")
    allowed = max(6, kernel / 8 * 1e6)  # the second is the overhead at a share of 80%
    yield Figure("1e6 cells, overhead", (a_cell - kernel / 2) * 1e6, "us a cell", most=allowed)
    yield Figure("1e6 cells, driver's peak memory", first.peak_bytes / 1e6, "MB")
    yield Figure("1e6 cells, repeated", again.seconds, "s", most=max(3, first.seconds / 10))
    yield Figure("1e7 cells, whole command", large.seconds, "s")
    growth = (large.seconds - one_cell) / 1e7 / a_cell
    yield Figure("1e7 cells, time a cell against 1e6", growth, "x", most=1.2)
    yield Figure("1e7 cells, driver's peak memory", large.peak_bytes / 1e6, "MB", most=1500)
