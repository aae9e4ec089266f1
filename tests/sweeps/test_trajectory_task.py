"""The task kind `trajectory`, run as a user runs it."""

import numpy as np
import pandas as pd
import pytest

import adamphase
from adamphase.optimizers.presets import preset
from adamphase.problems.spike_source import spike_source
from adamphase.sweeps.tasks.trajectory import TrajectoryTask
from adamphase.trajectories import spike_runs
from adamphase.trajectories.lanes import Lanes
from driving import run_inline, shard_files, write_sweep

DOUBLING_RULE = """
from adamphase import Rule

def update(g, memory, hyper, step):
    return g * memory[0], (memory[0] * hyper[0],)

RULE = Rule(update, memory={"gain": 1.0}, hyperparameters={"growth": 1.0}, corrects_bias=False)
CLASHING = Rule(update, memory={"gain": 1.0}, hyperparameters={"lam": 1.0})
"""

OWN_RULES = """
import math

from adamphase import Rule

def adam(g, memory, hyper, step):
    b1, b2 = hyper
    m, v = b1 * memory[0] + (1 - b1) * g, b2 * memory[1] + (1 - b2) * g * g
    return m / (1 - b1**step.t) / (math.sqrt(v / (1 - b2**step.t)) + 1e-8), (m, v)

def chosen(g, memory, hyper, step):
    (kind,), (v, extra) = hyper, memory
    u, v = g / math.sqrt(v), 0.9 * v + 0.1 * g * g
    if kind == 1:  # a running maximum
        extra = max(extra, v)
        u = g / math.sqrt(extra)
    if kind == 2:  # a sum
        extra += g * g
        u = g / math.sqrt(extra)
    if kind == 3:  # a growing clip
        u = min(u, step.t**0.25)
    if kind == 4:  # the same, by its own count
        extra += 1
        u = min(u, extra**0.25)
    if kind == 5:  # weight decay
        u += 1e-6 * step.x
    if kind == 6:  # a warm-up that is soon over
        u *= min(1.0, step.t / 1000)
    if kind == 7:  # momentum after the division
        u = extra = 0.9 * extra + 0.1 * u
    return u, (v, extra)

def sign(g, memory, hyper, step):
    return (g, abs(g)), memory

ADAM = Rule(adam, {"m": 0, "v": 0}, {"b1": 0.9, "b2": 0.999})
CHOSEN = Rule(chosen, {"v": 1, "extra": 0}, {"kind": 0})
SIGN = Rule(sign, is_fraction=True)
"""


@pytest.fixture
def sweep(tmp_path):
    def run(out="out", *overrides, **grid):
        file = write_sweep(tmp_path / "sweep.yaml", "trajectory", grid)
        run_inline(file, tmp_path / out, *overrides)
        return adamphase.load(tmp_path / out)

    return run


@pytest.fixture
def computed(monkeypatch):
    """The (replicate, segment) of each record that gets computed."""
    seen, compute = [], TrajectoryTask.compute

    def spy(task, cells, parts):
        seen.extend(zip(parts["replicate"].tolist(), parts["segment"].tolist(), strict=True))
        return compute(task, cells, parts)

    monkeypatch.setattr(TrajectoryTask, "compute", spy)
    return seen


def shorten_segments(monkeypatch):
    monkeypatch.setattr(spike_runs, "SHORTEST_SEGMENT", 2**15)
    monkeypatch.setattr(spike_runs, "_SPIKES_A_SEGMENT", 4)


def assert_same_bits(first, second):
    pd.testing.assert_frame_equal(first, second, check_exact=True)


@pytest.mark.parametrize("schedule", ["constant", "sqrt"])
def test_results_are_the_statistics_of_the_steppers_runs(sweep, schedule):
    table = sweep(C=[30, 3000], steps=200_000, seeds=5, schedule=schedule, lam=0.5, eps=2)
    assert table["method"].tolist() == ["stepper", "sums"]
    marks = np.arange(1, 101) * 2000
    for row in table.itertuples():
        source = spike_source(0, row.C, 0.1, np.arange(5), 0.5)
        x = Lanes(preset("adam"), source, {"eps": 2}, schedule).advance(200_000, marks)[:, :, 0]
        slopes = np.polyfit(marks[49:] ** (0.5 if schedule == "sqrt" else 1), x[49:], 1)[0]
        expected = [x[-1].mean(), x[-1].std(ddof=1), slopes.mean(), slopes.std(ddof=1)]
        np.testing.assert_allclose([row.x_mean, row.x_sd, row.slope, row.slope_sd], expected, 1e-8)
        np.testing.assert_allclose(row.path_mean, x[9::10].mean(axis=1), 1e-8)
        np.testing.assert_allclose(row.path_sd, x[9::10].std(axis=1, ddof=1), 1e-8)


def test_slopes_agree_with_their_predictions(sweep):
    optimizers = ["adam", "tf1_rmsprop", "sgd", "clipped_sgd"]
    table = sweep(optimizer=optimizers, C=[30, 1e4], lam=0.01, schedule=["constant", "sqrt"])
    assert table["predicted_slope"].between(table["slope_lower"], table["slope_upper"]).all()
    assert (table["verdict"] != "undecided").sum() >= 14


def test_a_long_run_settles_the_descent_just_above_the_boundary(sweep):
    (row,) = sweep(eps=3000, steps=4e9).itertuples()
    assert (row.verdict, row.method) == ("descends", "sums")
    assert row.predicted_slope == pytest.approx(-3.29e-9, abs=1e-11)
    assert row.slope_lower < row.predicted_slope < row.slope_upper


@pytest.mark.parametrize(
    "grid",
    [
        {"optimizer": "sgd", "C": 1e4, "steps": 1e5},
        {"C": 3000, "steps": 6e5},
        {"C": 1e5, "steps": 2e6, "eps": 3e4},
    ],
    ids=["few spikes", "heavy-tailed gaps", "near the boundary"],
)
def test_intervals_cover_at_their_rate_where_slopes_are_most_skewed(sweep, grid):
    # Each delta has spikes of its own, so these are 400 independent trials.
    table = sweep(**grid, delta={"linear": [0.1, 0.1001], "num": 400}, risk=0.05, points=0)
    assert (table["caveat"] == "none").all()
    covers = table["predicted_slope"].between(table["slope_lower"], table["slope_upper"])
    assert 0.94 <= covers.mean() < 1


def test_intervals_allow_for_the_early_spikes_that_slow_amsgrad_for_good(sweep):
    trials = {"linear": [3, 3.0001], "num": 300}
    table = sweep(optimizer="paper_amsgrad", C=1e4, delta=trials, steps=4e6, risk=0.05, points=0)
    mean = table["slope"].mean()
    assert ((table["slope_lower"] < mean) & (mean < table["slope_upper"])).mean() >= 0.94
    assert (table["verdict"] == "descends").all()


@pytest.mark.parametrize(
    ("grid", "caveat"),
    [
        ({"seeds": 1}, "one seed"),
        ({"steps": 20_000, "C": 100}, "transient"),
        ({"optimizer": "paper_amsgrad", "steps": 1e5, "seeds": 64}, "transient"),
        ({"optimizer": "sgd", "C": 1e10}, "few spikes"),  # all runs climb, with no spread
    ],
)
def test_weak_evidence_gives_no_verdict(sweep, grid, caveat):
    (row,) = sweep(**grid).itertuples()
    assert (row.verdict, row.caveat, row.status) == ("undecided", caveat, "ok")
    assert np.isnan(row.slope_lower)


def test_adopt_is_unsettled_until_its_clip_lets_the_spikes_through(sweep):
    table = sweep(optimizer="adopt", beta2=0.9, C=[10, 100], steps=4e6)
    assert table["verdict"].tolist() == ["descends", "ascends"]
    assert table["caveat"].tolist() == ["none", "unsettled"]
    short, long = sweep(optimizer="adopt", beta2=0.9, C=40, steps=[1e5, 6e6]).itertuples()
    assert (short.verdict, short.caveat) == ("ascends", "unsettled")
    assert (long.verdict, long.caveat) == ("descends", "none")
    assert sweep(optimizer="adopt", C=100)["caveat"][0] == "none"  # a long memory keeps v large


@pytest.mark.slow
def test_every_amsgrad_is_unsettled_until_its_maximum_is_full(sweep, tmp_path):
    names = ["amsgrad", "keras_amsgrad", "optax_amsgrad", "paper_amsgrad"]
    table = sweep(optimizer=names, C=300, beta2=[0, 0.999], delta=1)
    assert table["caveat"].tolist() == ["none", "unsettled"] * 4
    assert (table["verdict"] == "descends").all()
    assert "4 cells have not settled" in (tmp_path / "out/report/index.html").read_text("utf-8")


@pytest.mark.slow
def test_adam_under_other_names_gets_adams_caveats_and_intervals(sweep, tmp_path):
    (tmp_path / "own_rules.py").write_text(OWN_RULES)
    grid, decays = {"C": [100, 3000], "steps": [2e4, 2e5]}, [0.9, 0.999, 1 - 1e-9]
    own = sweep("own", optimizer="own_rules:ADAM", b2=decays, **grid)
    packaged = sweep(beta2=decays, **grid)
    assert own["caveat"].tolist() == packaged["caveat"].tolist()
    assert {"none", "transient", "few spikes"} == set(own["caveat"])
    np.testing.assert_allclose(own["slope_upper"], packaged["slope_upper"], rtol=1e-6)


@pytest.mark.slow
def test_a_users_rule_is_unsettled_if_it_keeps_changing(sweep, tmp_path):
    (tmp_path / "own_rules.py").write_text(OWN_RULES)
    table = sweep(optimizer="own_rules:CHOSEN", kind=list(range(8)), C=100, steps=2e5)
    assert table["caveat"].tolist() == ["none", *["unsettled"] * 5, "none", "none"]
    assert sweep(optimizer="own_rules:SIGN", C=100, steps=2e5)["caveat"][0] == "none"


def test_projected_adam_is_pinned_at_the_wrong_end(sweep):
    table = sweep(project=True, C=[100, 1e4])
    assert table["verdict"].tolist() == ["descends", "ascends"]
    assert table["distance_lower"][1] < 0.013 < table["distance_upper"][1] < 0.02


def test_amsgrad_reports_its_final_denominator(sweep):
    (row,) = sweep(optimizer="paper_amsgrad").itertuples()
    one_spike = 1e4 * np.sqrt(1 - 0.999)
    assert one_spike < row.denominator_min < row.denominator < row.denominator_max <= 1e4


@pytest.mark.slow
def test_added_seeds_compute_only_the_shortfall(sweep, computed):
    grid = {"C": [30, 1e4], "steps": 1e5}
    few = sweep(**grid, seeds=3)
    computed.clear()
    extended = sweep(**grid, seeds=5)
    assert sorted(computed) == [(3, 0), (3, 0), (4, 0), (4, 0)]
    assert_same_bits(extended, sweep("fresh", "engine.shard_seconds=0.0001", **grid, seeds=5))
    assert_same_bits(sweep(**grid, seeds=3), few)


def test_a_cell_does_not_depend_on_its_neighbours(sweep):
    together = sweep(C=[30, 1e4], eps=[1e-8, 1, 100], steps=1e5, seeds=3)
    alone = sweep("alone", C=[30, 1e4], eps=1, steps=1e5, seeds=3)
    assert_same_bits(together[together["eps"] == 1].reset_index(drop=True), alone)


@pytest.mark.parametrize("grid", [{"optimizer": "paper_amsgrad"}, {"project": True}])
def test_segments_join_up_to_the_whole_run(sweep, monkeypatch, computed, grid):
    grid = grid | {"C": [30, 3000, 2e4], "steps": 300_000, "seeds": 3}
    whole = sweep("whole", **grid)
    shorten_segments(monkeypatch)
    cut = sweep("cut", **grid)
    assert max(computed) == (2, 9)
    pd.testing.assert_frame_equal(cut, whole, rtol=1e-9, atol=0)


def test_a_lost_segment_is_recomputed_from_the_one_before(sweep, monkeypatch, computed, tmp_path):
    shorten_segments(monkeypatch)
    grid = {"C": [30, 3000], "steps": 150_000, "seeds": 2}
    complete = sweep(**grid)
    for shard in shard_files(tmp_path / "out"):
        if set(pd.read_parquet(shard)["segment"]) == {2}:
            shard.unlink()
    computed.clear()
    assert_same_bits(sweep(**grid), complete)
    assert sorted(computed) == [(0, 2), (0, 2), (1, 2), (1, 2)]


def test_a_target_stops_each_cell_on_its_own_whatever_is_stored(sweep, computed):
    grid = {"eps": [1e-8, 1000, 2667], "steps": 4e6, "seeds": 100}
    table = sweep(**grid, target="sign")
    assert table["verdict"].tolist() == ["ascends", "ascends", "undecided"]
    assert table["seeds_used"].tolist() == [8, 16, 100]
    assert len(computed) == 124
    sweep("full", **grid)
    assert_same_bits(sweep("full", **grid, target="sign"), table)


def test_with_a_target_the_forecast_counts_open_cells_up_to_the_cap(sweep, monkeypatch):
    forecasts, pending = [], TrajectoryTask.pending

    def spy(task, cells, stored):
        work = pending(task, cells, stored)
        forecasts.append(work.seconds.sum() + work.later_seconds)
        return work

    monkeypatch.setattr(TrajectoryTask, "pending", spy)
    grid = {"eps": [1e-8, 2667], "steps": 4e6, "seeds": 100}
    sweep("full", **grid)
    whole = forecasts[0]
    forecasts.clear()
    assert sweep(**grid, target="sign")["seeds_used"].tolist() == [8, 100]
    runs_left = sorted(set(forecasts), reverse=True) / whole * 200
    assert runs_left == pytest.approx([200, 92, 84, 68, 36, 0], rel=0.01)


def test_a_width_target_narrows_the_interval(sweep):
    (row,) = sweep(seeds=1000, width=4e-5).itertuples()
    assert 2e-5 < row.slope_upper - row.slope_lower <= 4e-5
    assert 8 < row.seeds_used < 1000


def test_an_overflow_is_a_status_with_its_step(sweep, monkeypatch, computed, tmp_path):
    (tmp_path / "doubling.py").write_text(DOUBLING_RULE)
    shorten_segments(monkeypatch)
    table = sweep(optimizer="doubling:RULE", growth=[1, 2], C=3, steps=1e5, seeds=1)
    assert table["status"].tolist() == ["ok", "diverged"]
    assert 1020 < table["diverged_at"][1] <= 1024
    assert table[["x_mean", "slope"]].isna().to_numpy().tolist() == [[False] * 2, [True] * 2]
    assert computed.count((0, 1)) == 1
    before_any_mark = sweep(optimizer="doubling:RULE", growth=2, C=3, steps=1e9, seeds=1)
    assert before_any_mark["x_mean"].isna().all()


def test_a_hyperparameter_cannot_take_the_name_of_another_axis(sweep, tmp_path):
    (tmp_path / "clashing.py").write_text(DOUBLING_RULE)
    with pytest.raises(adamphase.InputError, match="two uses for the name 'lam'"):
        sweep(optimizer="clashing:CLASHING")


def test_the_largest_values_do_not_overflow_the_statistics(sweep):
    (row,) = sweep(optimizer="sgd", lr=1e100, lam=1e100, C=100).itertuples()
    assert row.slope_lower < -1e199 < row.slope_upper < 0


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"steps": 1e14}, "steps = 100000000000000 is not allowed"),
        ({"seeds": 1e7}, "seeds = 10000000 is not allowed"),
        ({"steps": 1e13, "seeds": 1e6, "C": 2}, "the limit is"),
        ({"points": 7}, "divide 100"),
        ({"C": 2, "delta": 2}, "p must be below 1"),
        ({"optimizer": "sgd", "beta2": 0.9}, "beta2"),
    ],
)
def test_bad_input_is_refused(sweep, grid, message):
    with pytest.raises(adamphase.InputError, match=message):
        sweep(**grid)
