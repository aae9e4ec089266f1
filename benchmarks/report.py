"""The automatic report on tables from one cell to ten million, with made-up results."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from adamphase.report.run_view import RunView, StageView
from adamphase.report.write import write_report
from adamphase.sweeps.quantity import Quantity
from adamphase.sweeps.schema import SweepConfig
from adamphase.sweeps.stages import build_stages
from harness import Timing, best_seconds

# The numbers of values of beta1, delta, beta2 and C, and the panels that they get.
SHAPES = {
    "a curve of 100 cells": ((1, 1, 1, 100), 1),
    "a curve of 1e6 cells": ((1, 1, 1, 1_000_000), 1),
    "a map of 400 cells": ((1, 1, 20, 20), 1),
    "a map of 1e6 cells": ((1, 1, 1000, 1000), 1),
    "four axes, 1e6 cells": ((10, 10, 100, 100), 6),
    "four axes, 1e7 cells": ((10, 10, 250, 400), 6),
}


def boundary_run(folder, shape):
    axes = {
        "beta1": np.linspace(0, 0.9, shape[0]),
        "delta": np.logspace(-1, 0, shape[1]),
        "beta2": 1 - np.logspace(-1, -5, shape[2]),
        "C": np.logspace(1, 7, shape[3]),
        "lam": np.ones(1),
    }
    shape = (*shape, 1)
    path, rows = folder / "boundary.parquet", int(np.prod(shape))
    schema = pa.schema(dict.fromkeys([*axes, "eps_star"], pa.float64()) | {"status": pa.string()})
    with pq.ParquetWriter(path, schema, use_dictionary=[*axes, "status"]) as writer:
        for start in range(0, rows, 1 << 18):
            positions = np.unravel_index(np.arange(start, min(start + (1 << 18), rows)), shape)
            cells = {name: axes[name][at] for name, at in zip(axes, positions, strict=True)}
            gap = 1 - cells["beta2"]
            cells["eps_star"] = np.maximum(cells["C"] - 1 / gap, 0) * np.sqrt(gap) / cells["delta"]
            writer.write_table(pa.table(cells | {"status": pa.repeat("ok", len(gap))}))
    parameters = {name: values.tolist() for name, values in axes.items()}
    declared = {Quantity("eps_star", solves_for="eps"): [{"solve_for": "eps"}]}
    (products,) = (s.products for s in build_stages(SweepConfig(task="boundary", grid=parameters)))
    stage = StageView(
        "boundary", "boundary", path, path.name, rows, {"ok": rows}, parameters, (), declared
    )
    stage = replace(stage, products=products)
    return RunView("benchmark", "auto", {stage.name: stage}, "", {})


def timings():
    for case, (shape, panels) in SHAPES.items():
        with tempfile.TemporaryDirectory() as folder:
            write = partial(write_report, boundary_run(Path(folder), shape), Path(folder))
            yield Timing(
                "automatic report", "Python", case, best_seconds(write, 1), panels, "panel"
            )
