"""One table of laws and modifiers, against the exact, the sampled and the simulated drift."""

import pytest

import adamphase
from driving import run_inline, write_sweep

pytestmark = pytest.mark.slow

OBJECTS = """
import numpy as np
from scipy import stats
from adamphase import Markov

chain = Markov([-1, 2, 30], [[0.9, 0.09, 0.01], [0.5, 0.4, 0.1], [0.6, 0, 0.4]])
gamma = stats.gamma(0.3, loc=-1.3, scale=5)
poisson = stats.poisson(0.7, loc=-0.5)
samples = 0.6 - np.random.default_rng(0).lognormal(-1, 1.5, 20_000)
"""
LAWS = {
    "spike": {"C": 40},
    "finite": {"values": [0, -1, 25], "probabilities": [0.5, 0.47, 0.03]},
    "lomax": {"law": "lomax", "tail": 1.8},
    "lognormal": {"law": "lognormal", "sigma": 1.5},
    "student": {"law": "student", "tail": 2.5},
    **{name: {"law": f"objects:{name}"} for name in ("chain", "gamma", "poisson", "samples")},
}
MODIFIERS = {
    "plain": {},
    "batch": {"batch": 3},
    "burst": {"burst": 4},
    "noise": {"noise": 1.5},
    "clip": {"clip": 3},
    "noise and clip": {"noise": 1.5, "clip": 3},
    "batch, burst and noise": {"batch": 3, "burst": 4, "noise": 1.5},
}
LISTED = ("spike", "finite", "poisson")
"""Only these have an exact form for a batch, and for clip after noise."""
CELL = {"beta1": 0.5, "beta2": 0.9, "eps": 0.1, "lam": 2}
RISK, LR = 1e-5, 1e-3


def table_of(task, grid, folder):
    (folder / "objects.py").write_text(OBJECTS)
    run_inline(write_sweep(folder / f"{task}.yaml", task, grid), folder / task)
    return adamphase.load(folder / task)


@pytest.fixture(autouse=True)
def without_reports(monkeypatch):
    monkeypatch.setattr("adamphase.workflow.publish.write_report", lambda *_: None)


@pytest.mark.parametrize("modifier", MODIFIERS)
@pytest.mark.parametrize("law", LAWS)
def test_exact_sampled_and_simulated_drifts_agree(law, modifier, tmp_path):
    grid = LAWS[law] | MODIFIERS[modifier] | CELL
    sampled = table_of("sample", grid | {"samples": 1e5, "risk": RISK}, tmp_path).iloc[0]
    run = table_of("trajectory", grid | {"steps": 4e5, "seeds": 32, "risk": RISK}, tmp_path).iloc[0]
    lower, upper = -run["slope_upper"] / LR, -run["slope_lower"] / LR
    assert max(upper - lower, sampled["upper"] - sampled["lower"]) < 0.04  # or they show little
    if law in LISTED or not ("batch" in grid or {"noise", "clip"} <= grid.keys()):
        exact = table_of("drift", grid, tmp_path).iloc[0]
        assert sampled["lower"] <= exact["drift"] <= sampled["upper"]
        assert lower <= exact["drift"] <= upper
        assert run["predicted_slope"] == pytest.approx(-LR * exact["drift"])
        assert {sampled["verdict"], run["verdict"]} <= {exact["verdict"], "undecided"}
    else:
        assert max(lower, sampled["lower"]) <= min(upper, sampled["upper"])
        with pytest.raises(adamphase.InputError, match="task=trajectory"):
            table_of("drift", grid, tmp_path)


@pytest.mark.parametrize("law", ["spike", "finite", "lomax", "lognormal", "gamma", "samples"])
@pytest.mark.parametrize("modifier", ["plain", "burst", "noise"])
def test_the_sampled_boundary_is_near_the_exact_one(law, modifier, tmp_path):
    grid = LAWS[law] | MODIFIERS[modifier] | {"beta1": 0, "beta2": 0.5}
    exact = table_of("boundary", grid, tmp_path).iloc[0]["eps_star"]
    sampled = table_of("sampled_boundary", grid | {"samples": 2e5}, tmp_path).iloc[0]
    if exact:  # the interval is one of 95%, so twice its reach is missed once in 10,000
        star = sampled["eps_star"]
        assert 2 * sampled["eps_lower"] - star <= exact <= 2 * sampled["eps_upper"] - star
    else:
        assert sampled["outcome"] in ("never ascends", "undecided")


@pytest.mark.parametrize("optimizer", ["nadam", "laprop", "ademamix", "adopt", "keras_rmsprop"])
def test_each_stationary_form_is_what_its_rule_does(optimizer, tmp_path):
    grid = {"optimizer": optimizer, "C": 8, "beta2": 0.9, "burst": [1, 3], "noise": [0, 0.5]}
    grid |= {"beta3": 0.99, "alpha": 2} if optimizer == "ademamix" else {}
    exact = table_of("drift", grid, tmp_path)["drift"]
    runs = table_of(
        "trajectory", grid | {"steps": 2e6, "seeds": 16, "risk": RISK, "lr": LR}, tmp_path
    )
    assert (-LR * exact).between(runs["slope_lower"], runs["slope_upper"]).all()
    assert (runs["slope_upper"] - runs["slope_lower"] < 0.05 * LR).all()
