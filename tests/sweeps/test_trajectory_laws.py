"""The task kind `trajectory` on other laws, and with weight decay."""

import numpy as np
import pandas as pd
import pytest

import adamphase
from adamphase.sweeps.tasks.trajectory import TrajectoryTask
from adamphase.trajectories import law_runs, spike_runs
from driving import run_inline, shard_files, write_sweep

pytestmark = pytest.mark.slow

OWN_RULES = """
from adamphase import Rule

def momentum(g, memory, hyper, step):
    m = 0.9 * memory[0] + 0.1 * g
    return m, (m,)

def sign(g, memory, hyper, step):
    return (g, abs(g)), memory

def decayed(g, memory, hyper, step):
    return g + hyper[1] * hyper[0] * step.x, memory

MOMENTUM = Rule(momentum, {"m": 0})
SIGN = Rule(sign, is_fraction=True)
DECAYED = Rule(decayed, hyperparameters={"weight_decay": 1, "noise": 1})
"""


@pytest.fixture
def sweep(tmp_path):
    (tmp_path / "law_rules.py").write_text(OWN_RULES)

    def run(out="out", *overrides, **grid):
        file = write_sweep(tmp_path / "sweep.yaml", "trajectory", {"steps": 2e5} | grid)
        run_inline(file, tmp_path / out, *overrides)
        return adamphase.load(tmp_path / out)

    return run


def covers(table, name="slope"):
    return table[f"predicted_{name}"].between(table[f"{name}_lower"], table[f"{name}_upper"])


def test_modifiers_are_axes_and_leave_the_plain_cells_as_they_are(sweep, tmp_path):
    plain = sweep(C=20, beta2=0.95)
    shards = set(shard_files(tmp_path / "out"))
    table = sweep(C=20, beta2=0.95, batch=[1, 16], burst=[1, 3], noise=[0, 1], clip=[0, 5])
    is_plain = table.eval("batch == 1 and burst == 1 and noise == 0 and clip == 0")
    pd.testing.assert_frame_equal(table[is_plain].reset_index(drop=True), plain, check_exact=True)
    added = set(shard_files(tmp_path / "out")) - shards
    assert {path.parent for path in added}.isdisjoint(path.parent for path in shards)
    has_no_form = table.eval("burst > 1 and noise > 0 and clip > 0")
    assert table["predicted_slope"].isna().equals(has_no_form)
    assert covers(table[~has_no_form]).all()
    assert {*table["verdict"]} >= {"ascends", "descends"}


def test_a_refused_prediction_leaves_those_of_its_neighbours(sweep):
    table = sweep(values=[0, -1, 3], probabilities=[0.2, 0.5, 0.3], eps=[0, 1e-8, 1], beta2=0.9)
    assert covers(table).tolist() == [False, True, True]


@pytest.mark.parametrize("project", [False, True])
def test_the_verdict_is_against_the_mean_before_the_cut(sweep, project):
    grid = {"optimizer": "sgd", "clip": [0, 1], "project": project, "probabilities": [0.9, 0.1]}
    for values in ([-1, 20], [1, -20]):
        assert sweep(values=values, **grid)["verdict"].tolist() == ["descends", "ascends"]
    level = sweep(values=[-1, 9], target="sign", seeds=64, **grid)
    assert level["verdict"].tolist() == ["undecided"] * 2
    assert level["seeds_used"].tolist() == [8, 8]


def test_beside_clipped_sgd_clip_is_its_norm_clip_after_lam(sweep):
    grid = {"law": "lomax", "lam": 4, "clip": 8}
    after, before = sweep(optimizer="clipped_sgd", **grid), sweep(optimizer="sgd", **grid)
    same = sweep(optimizer="sgd", **grid | {"clip": 2})
    for name in ("slope", "predicted_slope"):
        assert after[name][0] == pytest.approx(same[name][0], rel=1e-9)
    assert after["slope_lower"][0] > before["slope_upper"][0]
    assert covers(after)[0]


def test_a_users_rule_is_probed_for_whether_heavy_tails_reach_its_step(sweep):
    rules = ["law_rules:MOMENTUM", "law_rules:SIGN"]
    table = sweep(optimizer=rules, law="lomax", tail=[1.5, 4], target="sign", seeds=64)
    assert table["caveat"].tolist() == ["heavy tails", "none", "none", "none"]
    assert table["verdict"].tolist() == ["undecided", "descends", "ascends", "ascends"]
    assert table["seeds_used"][0] == 8


@pytest.mark.parametrize("law", [{"C": 30}, {"law": "student", "batch": [2, 9], "burst": 3}])
def test_segments_join_up_and_do_not_depend_on_the_schedule(sweep, monkeypatch, law):
    grid = law | {"optimizer": "adamw", "weight_decay": [0, 1], "beta2": 0.9, "steps": 30_001}
    whole = sweep("whole", **grid)
    monkeypatch.setattr(law_runs, "LONGEST_SEGMENT", 2**13)
    monkeypatch.setattr(spike_runs, "SHORTEST_SEGMENT", 2**13)
    cut = sweep("cut", **grid)
    pd.testing.assert_frame_equal(cut, whole, rtol=1e-9, atol=0)
    apart = sweep("apart", "engine.shard_seconds=0.0001", **grid)
    pd.testing.assert_frame_equal(apart, cut, check_exact=True)


@pytest.mark.parametrize("schedule", ["constant", "sqrt"])
def test_with_weight_decay_the_verdict_is_about_where_x_comes_to_rest(sweep, schedule):
    grid = {"optimizer": "adamw", "beta2": 0.95, "lr": 0.1, "schedule": schedule}
    table = sweep(C=[3, 100], weight_decay=[0, 1e-5, 0.5], **grid)
    free, restless, resting = (rows for _, rows in table.groupby("weight_decay"))
    assert free["verdict"].tolist() == resting["verdict"].tolist() == ["descends", "ascends"]
    assert covers(free).all()
    assert free[["rest", "rest_lower", "predicted_rest"]].isna().all(axis=None)
    assert covers(resting, "rest").all()
    expected = -adamphase.drift(C=[3, 100], beta2=0.95) / 0.5
    np.testing.assert_allclose(resting["predicted_rest"], expected, rtol=1e-12)
    assert resting[["slope_lower", "predicted_slope"]].isna().all(axis=None)
    assert {*restless["caveat"], *restless["verdict"]} == {"transient", "undecided"}


def test_adamw_comes_to_rest_uphill_at_its_defaults(sweep, tmp_path):
    (row,) = sweep(optimizer="adamw", steps=2e6).itertuples()
    assert (row.verdict, row.caveat) == ("ascends", "none")
    assert row.rest_lower < 33.57 < row.rest_upper
    assert "comes to rest" in (tmp_path / "out/report/index.html").read_text("utf-8")


def test_a_users_own_weight_decay_settles_only_if_it_is_what_its_name_says(sweep):
    table = sweep(optimizer="law_rules:DECAYED", noise=[1, 2], C=3, delta=1)
    assert table["caveat"].tolist() == ["none", "unsettled"]
    assert table["rest"].tolist() == pytest.approx([-1, -0.5], rel=0.02)


def test_a_prediction_that_an_older_record_lacks_is_filled_in(sweep, monkeypatch, tmp_path):
    grid, compute = {"optimizer": "adopt", "C": 5, "beta2": 0.99}, TrajectoryTask.compute

    def as_before(task, cells, parts):
        return compute(task, cells, parts) | {"predicted_slope": np.full(len(cells["C"]), np.nan)}

    fresh = sweep("fresh", **grid)
    monkeypatch.setattr(TrajectoryTask, "compute", as_before)
    pd.testing.assert_frame_equal(sweep(**grid), fresh, check_exact=True)
    assert covers(fresh).all()


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"law": "lomax", "batch": 1e6}, "Choose batch <= 100,000"),
        ({"law": "lomax", "batch": 1e5, "steps": 1e13}, "the limit is"),
        ({"law": "lomax", "C": 10}, "'C'"),
        ({"C": 2, "delta": 2, "batch": 4}, "p must be below 1"),
        ({"values": [1, 2]}, "both lists"),
    ],
)
def test_bad_input_is_refused(sweep, grid, message):
    with pytest.raises(adamphase.InputError, match=message):
        sweep(**grid)
