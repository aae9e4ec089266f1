"""What the benchmarks share: a timer, the kinds of result, and the paper's script.

A benchmark module defines any of `ratios(script)`, `timings()`, `figures()` and `rows(pattern)`,
as generators.
"""

import ast
import os
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace


@dataclass(frozen=True)
class Ratio:
    """One piece of work, timed for a baseline and for adamphase in the same run."""

    work: str
    baseline: str
    baseline_seconds: float
    seconds: float
    target: float

    @property
    def value(self):
        return self.baseline_seconds / self.seconds


@dataclass(frozen=True)
class Timing:
    """One feature through one interface. Timings of one feature, interface and unit compare."""

    feature: str
    interface: str
    case: str
    seconds: float
    count: float
    unit: str

    @property
    def per_unit(self):
        return self.seconds / self.count


@dataclass(frozen=True)
class Figure:
    """Any other measurement, with the bounds that it must keep."""

    name: str
    value: float
    unit: str
    least: float | None = None
    most: float | None = None


@dataclass(frozen=True)
class Row:
    """One line of a table of times."""

    label: str
    seconds: dict[str, float]


@dataclass(frozen=True)
class Skipped:
    work: str
    reason: str = "it needs --script"


@dataclass(frozen=True)
class Limit:
    """Why a ratio or a timing cannot meet its target, and the bound that it must keep instead."""

    bound: float
    cause: str


def best_seconds(function, repeats=3, warm_up=True):
    """The shortest wall time of `repeats` calls."""
    if warm_up:
        function()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


@contextmanager
def one_core():
    """Keep this thread, and the threads it starts, on one core."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def script_functions(script):
    """The functions of the paper's script, without the experiments that it runs on import."""
    module = ast.parse(Path(script).read_text(encoding="utf-8"))
    definitions = (ast.Import, ast.ImportFrom, ast.FunctionDef)
    module.body = [node for node in module.body if isinstance(node, definitions)]
    namespace = {}
    exec(compile(module, str(script), "exec"), namespace)
    return SimpleNamespace(**namespace)
