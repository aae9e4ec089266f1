"""Large boundary maps through the whole command: throughput, memory and repeating a run."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import Figure, Skipped
from released import RELEASED, has_released, present_environment, released_environment
from shell import Finished, adamphase, python, sweep_file

MILLION = {
    "beta1": {"linear": [0, 0.99], "num": 10},
    "beta2": {"near_one": [1e-1, 1e-5], "num": 100},
    "C": {"log": [10, 1e7], "num": 100},
    "delta": {"log": [0.01, 1], "num": 10},
}
KERNEL_SECONDS = f"""
import sys, timeit, adamphase
table = adamphase.load(sys.argv[1])
cells = {{name: table[name].to_numpy()[::7] for name in {[*MILLION]}}}
print(min(timeit.repeat(lambda: adamphase.boundary(**cells), number=1, repeat=3)) / len(cells["C"]))
"""
NOISE = 5
"""Points by which the share may fall short of the released one, as each is timed only once."""


@dataclass(frozen=True)
class Maps:
    one_cell: float
    kernel: float
    million: Finished
    repeated: Finished
    ten_million: Finished

    def per_cell(self, run, cells):
        return (run.seconds - self.one_cell) / cells

    def share(self, run, cells):
        """In percent of twice the bare kernel's rate."""
        return 50 * self.kernel / self.per_cell(run, cells)


def measured(folder, env, *on_ray):
    out = Path(folder, "out")

    def run(grid, *overrides, is_fresh=True):
        if is_fresh:
            shutil.rmtree(out, ignore_errors=True)
        words = (sweep_file(folder, "boundary", grid), f"out={out}", "engine.workers=2")
        return adamphase("run", *words, *on_ray, *overrides, env=env)

    run(MILLION, "grid.C.num=2")  # fills the kernel cache
    one_cell = min(run({}).seconds for _ in range(3))
    million, repeated = run(MILLION), run(MILLION, is_fresh=False)
    kernel = float(python("-c", KERNEL_SECONDS, out, env=env).stdout)
    return Maps(one_cell, kernel, million, repeated, run(MILLION, "grid.C.num=1000"))


def figures():
    with tempfile.TemporaryDirectory() as folder:
        cache = {"NUMBA_CACHE_DIR": f"{folder}/cache"}
        now = measured(
            folder, present_environment(Path(folder, "a")) | cache, "engine.address=local"
        )
        old = has_released() and measured(folder, released_environment(Path(folder, "b")) | cache)

    first, large = now.million, now.ten_million
    per_cell = now.per_cell(first, 1e6)
    yield Figure("One-cell sweep on Ray", now.one_cell, "s")
    yield Figure("Bare kernel on these cells", now.kernel * 1e6, "us a cell")
    yield Figure("1e6 cells, whole command", first.seconds, "s")
    yield Figure("1e6 cells, share of twice the kernel's rate", now.share(first, 1e6), "%")
    allowed = max(6, now.kernel / 8 * 1e6)  # the second is the overhead at a share of 80%
    overhead = (per_cell - now.kernel / 2) * 1e6
    yield Figure("1e6 cells, overhead", overhead, "us a cell", most=allowed)
    yield Figure("1e6 cells, driver's peak memory", first.peak_bytes / 1e6, "MB")
    yield Figure("1e6 cells, repeated", now.repeated.seconds, "s", most=max(3, first.seconds / 10))
    yield Figure("1e7 cells, whole command", large.seconds, "s")
    growth = now.per_cell(large, 1e7) / per_cell
    yield Figure("1e7 cells, time a cell against 1e6", growth, "x", most=1.2)
    yield Figure("1e7 cells, driver's peak memory", large.peak_bytes / 1e6, "MB", most=1500)
    least = None
    if old:
        share = old.share(old.ten_million, 1e7)
        least = round(share - NOISE)
        yield Figure(f"Bare kernel, {RELEASED}", old.kernel * 1e6, "us a cell")
        yield Figure(f"1e6 cells, whole command, {RELEASED}", old.million.seconds, "s")
        yield Figure(f"1e7 cells, whole command, {RELEASED}", old.ten_million.seconds, "s")
        yield Figure(f"1e7 cells, share of twice the kernel's rate, {RELEASED}", share, "%")
    else:
        yield Skipped("Maps beside the released commit", f"this clone lacks {RELEASED}")
    yield Figure("1e7 cells, share of twice the kernel's rate", now.share(large, 1e7), "%", least)
