"""The packaged sweep `optimizers`, on a few of its cells."""

import pandas as pd
import pytest
import yaml

from adamphase.optimizers.presets import preset
from adamphase.resources import packaged
from driving import run_inline

pytestmark = pytest.mark.slow

GRID, MAP = "stages.trajectories.grid", "stages.boundaries.grid"
SMALL = [
    *(f"{GRID}.{each}" for each in ("optimizer=adam", "C=50", "steps=4e5", "seeds=8")),
    *(f"{MAP}.{each}" for each in ("optimizer=adam", "beta2=0.9", "burst=1", "within=[2,20]")),
    *(f"stages.{name}.grid.optimizer=adam" for name in ("onset", "exact")),
]


def report(out, *overrides, table="onsets"):
    run_inline("optimizers", out, *SMALL, *overrides)
    table = pd.read_parquet(out / "report" / "tables" / f"{table}.parquet").set_index("optimizer")
    return table, (out / "report" / "index.html").read_text(encoding="utf-8")


def test_every_optimizer_with_an_exact_drift_gets_its_onset():
    stages = yaml.safe_load((packaged("conf") / "sweep" / "optimizers.yaml").read_text())["stages"]
    simulated, solved = (stages[name]["grid"]["optimizer"] for name in ("trajectories", "onset"))
    assert solved == [
        name for name in simulated if preset(name).rule_name == "adam" and "amsgrad" not in name
    ]


def test_the_measured_onset_brackets_the_exact_one(tmp_path):
    table, page = report(tmp_path, f"{GRID}.optimizer=[adam,sgd]", f"{GRID}.C=[50,200,400,1e10]")
    adam, sgd = table.loc["adam"], table.loc["sgd"]
    assert (adam["outcome"], adam["last_descent"], adam["first_ascent"]) == ("ascends", 50, 400)
    assert adam["exact_onset"] == pytest.approx(202.560852)
    assert sgd["outcome"] == "descends"
    assert "400,000 steps" in page
    assert "few spikes (2)" in page


def test_an_ascent_that_has_not_settled_is_told_apart(tmp_path):
    table, page = report(
        tmp_path, f"{GRID}.optimizer=[adam,adopt]", f"{GRID}.C=[50,5000]", f"{GRID}.steps=2e6"
    )
    assert table["outcome"].tolist() == ["ascends", "ascends"]
    assert table["holds"].to_dict() == {"adam": "longer runs too", "adopt": "this horizon"}
    assert "For adopt, only runs that had not settled do so." in page


@pytest.mark.parametrize("project", ["false", "true"])
def test_other_axes_become_rows_of_their_own(tmp_path, project):
    overrides = ("optimizer=adam", "C=50", "beta2=[0.95,0.999]", f"project={project}")
    table, _ = report(tmp_path, *(f"{GRID}.{override}" for override in overrides))
    assert list(table.index) == ["adam, β₂ = 0.95", "adam, β₂ = 0.999"]
    assert table["exact_onset"].isna().tolist() == [True, False]


def test_runs_on_other_gradients_get_the_automatic_report(tmp_path):
    changes = [f"{GRID}.{each}" for each in ("optimizer=adam", "C=[5,50]", "steps=1e4", "burst=2")]
    run_inline("optimizers", tmp_path, *SMALL, *changes, f"{MAP}.noise=1")
    figures = {path.stem for path in tmp_path.glob("report/figures/*.png")}
    assert figures == {"trajectories_slope_curves"}


def test_located_boundaries_stand_beside_the_exact_ones(tmp_path):
    changes = ("optimizer=[adam,adamax,amsgrad]", "beta2=[0.9,0.99]", "burst=[1,10]", "horizon=2e4")
    table, page = report(tmp_path, *(f"{MAP}.{each}" for each in changes), table="boundaries")
    onsets = table.set_index("gradients", append=True)
    assert list(table.index.unique()) == ["adamax", "adam", "amsgrad"]
    assert onsets.loc["adam", "independent"]["beta2=0.9"].startswith("4.")  # exactly 4.58
    assert onsets.loc["adam", "independent"]["beta2=0.99"] == "no ascent found"  # 22, past `within`
    assert onsets.loc["adam", "bursts of 10"]["beta2=0.9"] == "no descent found"  # 1.4, short of it
    assert "It holds the exact boundary in 2 of the 2 cells that have one." in page
    assert "1 of 3 optimizers turn from descent to ascent: adamax at C = 15" in page
    assert "The slope of amsgrad depends on the length of the run" in page
    assert (tmp_path / "report" / "figures" / "boundaries.png").exists()
