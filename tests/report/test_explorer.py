"""What the explorer's file holds. `test_explorer_in_chromium.py` drives it."""

import base64
import json
import re
import tracemalloc

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from adamphase.report.explorer import thinning
from adamphase.report.explorer.page import write_explorer
from adamphase.report.explorer.thinning import kept_cells
from adamphase.report.run_view import RunView, StageView
from adamphase.sweeps.schema import SweepConfig
from adamphase.sweeps.stages import build_stages
from driving import python, run_inline, write_sweep
from report import made_up

C_AXIS = {"log": [10, 1e7], "num": 1000}
BETA2_AXIS = {"near_one": [1e-1, 1e-5], "num": 1000}


def stages_in(folder):
    page = (folder / "explorer.html").read_text()
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])


def unpacked(column):
    return np.frombuffer(base64.b64decode(column["base64"]), column["type"][:-5].lower())


def stage_of(folder, grid, name="s"):
    """A drift sweep's real grid, with each row's number as its result."""
    (stage,) = build_stages(SweepConfig(task="drift", grid=grid))
    names, path, rows = list(stage.products[0].distinct_values), folder / f"{name}.parquet", 0
    schema = pa.schema(dict.fromkeys([*names, "row"], pa.float64()) | {"status": pa.string()})
    with pq.ParquetWriter(path, schema) as writer:
        for window in (window for product in stage.products for window in product.windows()):
            count = len(window.indices)
            results = {"row": rows + np.arange(count), "status": pa.repeat("ok", count)}
            writer.write_table(pa.table(window.cells | results, schema))
            rows += count
    values = {n: np.hstack([p.distinct_values[n] for p in stage.products]) for n in names}
    values = {n: np.unique(column).tolist() for n, column in values.items()}
    return StageView(
        name, "drift", path, path.name, rows, {"ok": rows}, values, stage.tied, {}, stage.products
    )


def written(folder, *stages):
    run = RunView("trial", "auto", {stage.name: stage for stage in stages}, "", {})
    write_explorer(run, kept_cells(stages), folder)
    return stages_in(folder)


@pytest.mark.slow
def test_a_million_cells_are_thinned_to_a_grid_of_their_own_and_the_page_says_so(tmp_path):
    stage = stage_of(tmp_path, {"beta2": BETA2_AXIS, "C": C_AXIS})
    (shown,) = written(tmp_path, stage)

    assert (tmp_path / "explorer.html").stat().st_size < 15e6
    assert shown["size"].startswith(
        "Thinned to 250,000 of 1,000,000 cells: 500 of 1,000 values of β₂, 500 of 1,000 values of C"
    )
    table = pq.read_table(stage.path).take(unpacked(shown["results"][0]["values"]).astype(int))
    for each in shown["parameters"]:
        values = np.array(each["texts"], float)
        assert (values[unpacked(each["codes"])] == table[each["name"]].to_numpy()).all()
        assert values[[0, -1]].tolist() == [stage.parameters[each["name"]][at] for at in (0, -1)]


@pytest.mark.slow
def test_many_large_stages_share_the_page_and_a_small_one_stays_whole(tmp_path):
    large = {"beta2": BETA2_AXIS | {"num": 500}, "C": C_AXIS | {"num": 500}}
    stages = [stage_of(tmp_path, large, name) for name in "abc"]
    shown = written(tmp_path, *stages, stage_of(tmp_path, {"C": C_AXIS}, "small"))

    assert (tmp_path / "explorer.html").stat().st_size < 15e6
    assert [stage["isThinned"] for stage in shown] == [True, True, True, False]
    assert all(stage["rows"] > 80_000 for stage in shown[:3])


@pytest.mark.slow
def test_thinning_holds_a_batch_and_not_the_table(tmp_path):
    stage = stage_of(tmp_path, {"beta2": BETA2_AXIS, "C": C_AXIS, "eps": [1, 2, 3, 4, 5]})
    tracemalloc.start()
    (kept,) = kept_cells([stage])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 200_000 < kept.stage.rows <= 250_000
    assert peak < 8 * stage.rows  # one of its columns


def test_thinning_keeps_ties_and_every_member_of_a_union(tmp_path, monkeypatch):
    monkeypatch.setattr(thinning, "MOST_CELLS", 300)
    tied = {"beta1": {"linear": [0.99, 0], "num": 70}, "beta2": BETA2_AXIS | {"num": 70}}
    grid = [{"tied": tied, "C": C_AXIS | {"num": 90}}, {"beta2": 0.97, "C": 777, "eps": [1, 2]}]
    (kept,) = kept_cells([stage_of(tmp_path, grid)])

    is_small = kept.cells["C"] == 777
    assert kept.cells["eps"][is_small].tolist() == [1, 2]
    sizes = [len(set(kept.cells[name][~is_small])) for name in ("beta1", "beta2", "C")]
    assert sizes == [17, 17, 17]
    assert kept.stage.rows == 17 * 17 + 2


def test_an_axis_keeps_at_most_2000_values_over_all_members(tmp_path):
    grid = [{"C": {"log": [low, 10 * low], "num": 1500}} for low in (10, 1e3)]
    (kept,) = kept_cells([stage_of(tmp_path, grid)])
    assert kept.stage.rows == 2000
    assert {10, 100, 1e3, 1e4} < set(kept.cells["C"])


EXTREMES = {
    f"{column}_{at}": made_up.grid(C=[10, 20, 30]).assign(**{column: values})
    for column in ("drift", "eps_star", "loss")
    for at, values in enumerate(
        [
            [0.0, 0.0, 0.0],
            [-2.0, -2.0, -2.0],
            [np.inf, 1e300, 5e-324],
            [-np.inf, -1e150, 1e150],
            [1e-150, 1.0, 1e150],
            [1.0, 1 + 2e-16, 1 + 4e-16],
            [np.nan, np.nan, 3.0],
        ]
    )
}


@pytest.mark.parametrize("case", made_up.CASES | EXTREMES)
def test_every_shape_of_table_has_its_exact_values_and_a_picture(tmp_path, case):
    cells = (made_up.CASES | EXTREMES)[case]
    (shown,) = written(tmp_path, made_up.stage_view(tmp_path, cells))

    for result in (each for each in shown["results"] if "values" in each):
        values = np.broadcast_to(unpacked(result["values"]), len(cells))
        np.testing.assert_array_equal(values, cells[result["name"]])
    assert bool(shown["layers"]) == bool(shown["controls"]) == (len(cells) > 1)


def test_parameters_that_follow_from_others_get_no_control(tmp_path):
    grid = {"optimizer": ["adam", "rmsprop"], "tied": {"C": [10, 20, 30], "delta": [1, 2, 2]}}
    run_inline(write_sweep(tmp_path / "sweep.yaml", "drift", grid), tmp_path / "out")
    (shown,) = stages_in(tmp_path / "out/report")
    controls = [(each["name"], each["tied"]) for each in shown["controls"]]
    assert controls == [("C", ["delta"]), ("optimizer", [])]


def test_axes_have_the_scales_of_the_figures(tmp_path):
    grid = {"beta2": [0.9, 0.99, 0.999], "C": [10, 100, 1e3], "clip": [0, 2, 4], "delta": [1, 2]}
    run_inline(write_sweep(tmp_path / "sweep.yaml", "drift", grid), tmp_path / "out")
    axes = {each["name"]: each for each in stages_in(tmp_path / "out/report")[0]["controls"]}

    assert axes["beta2"]["positions"] == pytest.approx([1, 2, 3])
    assert axes["C"]["positions"] == [1, 2, 3]
    assert axes["delta"]["positions"] == [1, 2]
    assert axes["clip"]["labels"] == ["2", "4", "none"]
    assert axes["beta2"]["marks"]["language models"] == pytest.approx(-np.log10(0.05))


@pytest.mark.slow
def test_equal_data_give_equal_bytes_and_plotly_is_never_imported(tmp_path):
    sweep = write_sweep(tmp_path / "sweep.yaml", "drift", {"C": [10, 1e4], "beta2": [0, 0.9]})
    run_inline(sweep, tmp_path / "a")
    python(
        "import sys, adamphase, matplotlib\n"
        "matplotlib.rcParams.update({'figure.dpi': 30, 'font.size': 40, 'image.cmap': 'jet'})\n"
        f"adamphase.run({str(sweep)!r}, ['out={tmp_path / 'b'}', 'engine=inline'])\n"
        "assert 'plotly' not in sys.modules"
    )
    first, second = ((tmp_path / out / "report/explorer.html").read_bytes() for out in "ab")
    assert first == second
    assert 'href="explorer.html"' in (tmp_path / "a/report/index.html").read_text()
