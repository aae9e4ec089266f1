"""Tables with simple made-up results, so that a test knows what a report must show."""

from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from adamphase.report.run_view import RunView, StageView
from adamphase.sweeps.quantity import Quantity

PARAMETERS = ("optimizer", "project", "beta1", "beta2", "C", "delta", "lam", "eps")


def grid(**axes):
    axes = {"beta1": [0.9], "beta2": [0.999], "C": [1e4], "eps": [1e-8]} | axes
    return pd.MultiIndex.from_product(list(axes.values()), names=list(axes)).to_frame(index=False)


def threshold(cells):
    """Zero up to C = 1 / (1 - beta2), and growing from there."""
    gap = 1 - cells["beta2"].astype(float).fillna(1 - 1e-12)
    return np.maximum(cells["C"] - 1 / gap, 0) * np.sqrt(gap)


def drift(cells):
    level = threshold(cells)
    return cells.assign(drift=(cells["eps"] + 0.1 - level) / (1 + level) / (1 + cells["eps"]))


def boundary(cells):
    return cells.drop(columns="eps").assign(eps_star=threshold(cells))


def with_interval(cells, margin):
    return cells.assign(lower=cells["drift"] - margin, upper=cells["drift"] + margin)


def searched(cells, star, below):
    cells = cells.assign(C_star=star, below=below, decided=True)
    return cells.assign(crossing_count=cells["C_star"].notna().astype(int))


def located():
    """Searches of which the second to the fifth each end in another way."""
    cells = grid(beta2=[0.9, 0.99, 0.999], delta=[0.1, 0.2, 0.3]).drop(columns="C")
    cells = searched(cells, [2, 3, 4, np.nan, np.nan, 7, 8, 9, 10], "descends")
    cells["outcome"] = "located"
    cells.loc[[1, 3, 4], "outcome"] = ["budget ran out", "undecided", "no crossing"]
    cells.loc[[2, 3], "decided"] = False
    return cells


def unfinished(cells, rows, status="pending"):
    results = [name for name in cells if name not in PARAMETERS]
    cells = cells.assign(status="ok")
    cells.loc[rows, results] = np.nan
    cells.loc[rows, "status"] = status
    return cells


def stage_view(folder, cells, name="cells", tied=()):
    cells = cells if "status" in cells else cells.assign(status="ok")
    cells = cells.drop(columns=[n for n in cells if n in PARAMETERS and cells[n].isna().all()])
    table = pa.Table.from_pandas(cells, preserve_index=False)
    fields = [f.with_type(pa.string()) if f.type == pa.large_string() else f for f in table.schema]
    path = folder / f"{name}.parquet"
    pq.write_table(table.cast(pa.schema(fields)), path)
    parameters = {n: sorted(cells[n].dropna().unique().tolist()) for n in cells if n in PARAMETERS}
    counts = Counter(cells["status"].value_counts().to_dict())
    interval = ("lower", "upper") if "lower" in cells else ()
    known = [Quantity("drift", interval=interval, ascent=-1)]
    known += [Quantity(f"{axis}_star", solves_for=axis) for axis in ("eps", "C")]
    declared = {quantity: [{}] for quantity in known if quantity.column in cells}
    return StageView(
        name, "made_up", path, path.name, len(cells), counts, parameters, tied, declared
    )


def run_view(*stages):
    provenance = {"version": "1.0", "libraries": {"numpy": "2.0"}}
    return RunView(
        "trial", "auto", {stage.name: stage for stage in stages}, "seed: 0\n", provenance
    )


C, BETA2 = np.logspace(0.5, 6, 40), 1 - np.logspace(-1, -5, 30)
EPS = np.r_[0, np.logspace(-8, 6, 29)]
_OPTIMIZERS = pd.concat(
    grid(optimizer=[name], beta2=[beta2], C=C[::4])
    for name, beta2 in (("adam", 0.999), ("rmsprop", 0.99), ("sgd", np.nan))
)
_LACKING = pd.concat(
    [grid(optimizer=["adam"], beta2=BETA2, C=C), grid(optimizer=["sgd"], beta2=[np.nan], C=C)]
)

CASES = {
    "one_cell": drift(grid()),
    "eps_from_zero": drift(grid(eps=EPS)),
    "two_points": drift(grid(C=[10, 1e4])),
    "two_by_two": boundary(grid(beta2=[0, 0.9], C=[2, 1e4])),
    "sign_map": drift(grid(beta2=BETA2, eps=EPS)),
    "boundary_map": boundary(grid(beta2=BETA2, C=C)),
    "uneven": boundary(grid(beta2=[0, 0.5, 0.95, 0.999], C=[2, 3, 50, 1e5, 1e6])),
    "panels": boundary(grid(beta1=np.linspace(0, 0.9, 5), beta2=BETA2, C=C, delta=[0.1, 1, 2])),
    "never_ascends": boundary(grid(beta2=BETA2[20:], C=C[:10])),
    "all_ascend": drift(grid(beta2=BETA2[:10], C=C[30:])),
    "partial": unfinished(drift(grid(beta2=BETA2, C=C)), slice(700, None)),
    "all_pending": unfinished(drift(grid(C=C)), slice(None)),
    "union": drift(pd.concat([grid(beta2=BETA2[:12], C=C), grid(beta2=BETA2[12:], C=C[25:])])),
    "intervals": with_interval(drift(grid(beta2=[0.9, 0.99, 0.999], C=C[::4])), 0.15),
    "optimizers": drift(_OPTIMIZERS),
    "lacking_axis": drift(_LACKING),
    "names_only": with_interval(drift(_OPTIMIZERS[_OPTIMIZERS["C"] == C[20]]), 0.2),
    "own_kind": grid(C=C, project=[False, True]).eval("loss = C ** (1 + project)"),
}
