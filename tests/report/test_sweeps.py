"""Reports of real sweeps: each task kind, `quick` and `atlas`."""

import re

import numpy as np
import pandas as pd
import pytest
import yaml

import adamphase
from adamphase.report import render
from driving import run_inline, write_sweep
from report.drawn import legend, panels_of

SMALL_ATLAS = [
    "stages.threshold.grid.C=[3,1e2,1e4]",
    "stages.momentum.grid.beta1=[0,0.9,0.99]",
    "stages.phases.grid.eps=[1e-10,1,1e6]",
    "stages.limit.grid.C=[2,1e4,1e10]",
]


@pytest.fixture
def figures_of(tmp_path, monkeypatch):
    """Runs a sweep, and returns the panels of its page instead of writing it."""
    pages = []
    monkeypatch.setattr(render, "write_page", lambda page, folder: pages.append(page))

    def run(sweep, *overrides):
        if isinstance(sweep, dict):
            (tmp_path / "sweep.yaml").write_text(yaml.safe_dump({"stages": {"s": sweep}}))
            sweep = str(tmp_path / "sweep.yaml")
        adamphase.run(sweep, overrides=[f"out={tmp_path / 'out'}", "engine=inline", *overrides])
        return panels_of(pages[-1])

    return run


@pytest.mark.parametrize(
    ("task", "grid", "expected"),
    [
        (
            "boundary",
            {"solve_for": "C", "beta1": 0.9999, "beta2": [0, 0.99, 0.999]},
            {"C_star_curves": {"never ascends"}},
        ),
        (
            "boundary",
            {"solve_for": ["eps", "lam"], "C": [10, 1e4]},
            {"eps_star_curves": {"never ascends"}, "lam_star_curves": {"never ascends"}},
        ),
        (
            "certify",
            {"eps": [0, 1e4]},
            {"upper_curves": {"ascends"}},
        ),
        (
            "sample",
            {"samples": 1000, "C": [10, 20, 30], "beta2": [0.5, 0.9]},
            {"drift_curves": {"β₂ = 0.5", "β₂ = 0.9", "ascends"}},
        ),
        (
            "trajectory",
            {"steps": 1000, "project": [False, True], "C": [10, 20]},
            {"slope_curves": {"ascends"}, "distance_curves": set()},
        ),
        (
            "finite_sum",
            {"steps": 1000, "beta2": [0.9, 0.99]},
            {"gradient_mean_curves": set(), "x_final_curves": set()},
        ),
    ],
)
def test_each_task_kind_gets_its_figures(figures_of, task, grid, expected):
    figures = figures_of({"task": task, "grid": grid})
    assert {name[2:]: legend(panels) for name, panels in figures.items()} == expected


def test_the_lowest_and_highest_of_several_crossings_are_drawn(figures_of):
    grid = {"solve_for": "beta2", "beta1": 0.99, "C": [100, 1000]}
    figures = figures_of({"task": "boundary", "grid": grid})
    found = adamphase.boundary(**grid).values
    for end, expected in zip(("lowest", "highest"), found.T, strict=True):
        (panel,) = figures[f"s_beta2_{end}_curves"]
        np.testing.assert_array_equal(panel.lines[0].get_ydata(), expected)


def test_red_means_ascent_also_under_a_negative_mean_gradient(figures_of, tmp_path):
    law = {"values": [1, -300], "probabilities": [0.996, 0.004]}
    grid = law | {"beta2": [0.9, 0.99, 0.9999], "eps": [0, 1, 1e4]}
    (panel,) = figures_of({"task": "drift", "grid": grid})["s_drift_map"]
    ascends = adamphase.load(tmp_path / "out", "s")["verdict"] == "ascends"
    red, _, blue, _ = panel.collections[0].get_array().T
    assert 0 < ascends.sum() < 9
    np.testing.assert_array_equal((red > blue).ravel(), ascends)


def test_ascent_is_below_zero_where_the_mean_gradient_has_either_sign(figures_of, tmp_path):
    grid = {"values": [[-1, 300], [1, -300]], "probabilities": [0.996, 0.004]}
    grid |= {"beta2": [0.9, 0.99, 0.9999]}
    (panel,) = figures_of({"task": "drift", "grid": grid})["s_drift_curves"]
    table = adamphase.load(tmp_path / "out", "s")
    assert np.sign(table.query("verdict == 'ascends'")["drift"]).unique().size == 2
    assert [np.sign(line.get_ydata()).tolist() for line in panel.lines[:2]] == [[-1, -1, 1]] * 2
    assert set(table["law"]) < legend([panel])


def test_axes_that_no_cell_uses_together_get_figures_of_their_own(figures_of):
    members = [
        {"law": ["lomax", "student"], "tail": [1.5, 2, 3]},
        {"batch": [1, 2, 3]},
        {"noise": [0, 10, 100]},
    ]
    figures = figures_of({"task": "drift", "grid": members})
    assert figures.keys() == {f"s_drift_curves_{axis}" for axis in ("tail", "batch", "noise")}
    assert {"lomax", "student"} < legend(figures["s_drift_curves_tail"])
    (panel,) = figures["s_drift_curves_noise"]
    expected = adamphase.drift(noise=[0, 10, 100])
    assert any(np.array_equal(line.get_ydata(), expected) for line in panel.lines)
    assert all(tick % 1 == 0 for tick in figures["s_drift_curves_batch"][0].get_xticks())


@pytest.mark.parametrize(
    ("grid", "figure", "labels"),
    [
        ({"C": [10, 20, 30]}, "curves", {"C"}),
        ({"C": [10, 20, 30], "lam": [1, 2, 3]}, "map", {"C", "λ"}),
    ],
)
def test_seeds_are_no_axis(figures_of, grid, figure, labels):
    figures = figures_of({"task": "sample", "grid": grid | {"samples": 1000}}, "seed=[0,1,2,3]")
    assert ("s_drift_map" in figures) == (figure == "map")
    panels = figures[f"s_drift_{figure}"]
    texts = " ".join(each.get_xlabel() + " " + each.get_ylabel() for each in panels)
    assert {name for name in ("C", "λ", "seed") if name in texts.split()} == labels


def test_seeds_alone_get_a_dot_each(figures_of):
    figures = figures_of({"task": "sample", "grid": {"C": 10, "samples": 1000}}, "seed=[0,5]")
    assert [*figures] == ["s_drift"]
    ticks = figures["s_drift"][0].get_yticklabels()
    assert sorted(each.get_text() for each in ticks) == ["seed = 0", "seed = 5"]


def test_labels_leave_out_what_does_nothing(figures_of):
    grid = {"C": [10, 100, 1000], "batch": [1, 4], "burst": [1, 2]}
    labels = legend(figures_of({"task": "drift", "grid": grid})["s_drift_curves"])
    assert labels == {"plain", "batch = 4", "burst = 2", "batch = 4, burst = 2", "ascends"}


def test_no_clip_is_drawn_beyond_the_largest_clip(figures_of):
    (panel,) = figures_of({"task": "drift", "grid": {"clip": [0, 10, 100]}})["s_drift_curves"]
    x, drift = panel.lines[0].get_data()
    np.testing.assert_array_equal(drift, adamphase.drift(clip=[10, 100, 0]))
    last = panel.get_xticklabels()[-1]
    assert (last.get_text(), last.get_position()[0]) == ("none", x.max())


def test_thresholds_and_searches_in_one_table_are_drawn_and_counted_together(tmp_path):
    shape = {"beta1": 0, "beta2": 0.1, "C": 1000, "delta": 0.05}  # two crossings at batch 800
    members = [shape | {"batch": [1, 4, 800]}, {"C": 10}]
    run_inline(write_sweep(tmp_path / "s.yaml", "boundary", members), tmp_path / "out")
    page = re.sub("<[^>]*>", "", (tmp_path / "out/report/index.html").read_text())
    counts = (
        "ascends up to ε* in 2 of 4 cells, changes sign more than once in 1, never ascends in 1"
    )
    assert counts in page
    assert "noise" not in page.partition("Data and provenance")[0].partition("Task boundary")[2]


def test_a_row_without_a_list_of_crossings_keeps_its_threshold(figures_of):
    grid = {"beta1": 0, "beta2": 0.1, "C": 1000, "delta": 0.05}
    figures = figures_of({"task": "boundary", "grid": grid | {"batch": [1, 800]}})
    for end in ("lowest", "highest"):
        assert figures[f"s_eps_{end}_curves"][0].lines[0].get_ydata()[0] == adamphase.boundary(
            **grid
        )


@pytest.mark.parametrize(
    ("optimizer", "expected"),
    [("nadam", {"slope": {"ascends"}}), ("adamw", {"rest": {"ascends"}, "slope": set()})],
)
def test_only_the_result_that_is_judged_is_shaded(figures_of, optimizer, expected):
    grid = {"optimizer": optimizer, "beta2": 0.9, "C": [2, 30, 50], "lr": 0.1, "steps": 1e5}
    figures = figures_of({"task": "trajectory", "grid": grid})
    assert {name.split("_")[1]: legend(panels) for name, panels in figures.items()} == expected
    assert "sign" not in figures["s_slope_curves"][0].get_ylabel()


def test_a_users_law_is_drawn_over_its_own_parameter(figures_of, tmp_path):
    (tmp_path / "coin_law.py").write_text(
        "from adamphase import Finite, Law\n"
        "coin = Law(lambda beta: Finite([-1, 30], [1 - beta, beta]), {'beta': 0.04})"
    )
    grid = {"law": "coin_law:coin", "beta": {"log": [0.003, 0.3], "num": 9}}
    (panel,) = figures_of({"task": "drift", "grid": grid})["s_drift_curves"]
    assert (panel.get_xlabel(), panel.get_xscale()) == ("beta", "log")  # it is no decay


def test_quick_shows_one_map(figures_of):
    (panels,) = figures_of("quick").values()
    assert legend(panels) == {"never ascends", "onset of ascent"}


@pytest.mark.slow
def test_the_atlas_has_its_figures_and_kappa(tmp_path):
    adamphase.run("atlas", overrides=[f"out={tmp_path}", "engine=inline", *SMALL_ATLAS])
    assert {path.stem for path in tmp_path.glob("report/figures/*.pdf")} == {
        "threshold_eps_star_map",
        "momentum_eps_star_map",
        "phases_drift_map",
        "limit",
    }
    limit = pd.read_csv(tmp_path / "report/tables/limit.csv").set_index(["beta1", "beta2"])
    assert limit.loc[(0.9, 0.999), "kappa"] == pytest.approx(0.3148101242, rel=1e-9)
    np.testing.assert_allclose(limit["ratio"], limit["kappa"], rtol=1e-4)


def test_an_atlas_stage_that_no_longer_fits_gets_the_automatic_report(figures_of):
    changes = ["stages.threshold.grid.beta2=0.9", "stages.limit.grid.lam=2"]
    figures = figures_of("atlas", *SMALL_ATLAS, *changes)
    assert {"threshold_eps_star_curves", "limit_eps_star_curves"} < set(figures)
    assert "Keras" in legend(figures["phases_drift_map"])
