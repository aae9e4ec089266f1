"""The task kind `finite_sum` in sweeps, with users' own rules and problems."""

import sys

import pandas as pd
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import adamphase
from driving import run_inline, succeed, write_sweep
from sum_running import run_sum

MODULE = """
import numpy as np
from adamphase import FiniteSum, Rule

def sign_step(g, memory, hyperparameters, step):
    return np.sign(g) * hyperparameters[0] * FACTOR, memory

def bowl_gradient(x, j, parameters):
    return x[0] - parameters[0], x[1]

def no_tuple(g, memory, hyperparameters, step):
    return g

FACTOR = 1.0
sign = Rule(sign_step, hyperparameters={"size": 2.0}, lr=0.25)
broken = Rule(no_tuple)
bowl = FiniteSum(bowl_gradient, start=(0.0, 0.0), components=2, parameters={"centre": 100.0})
clashing = FiniteSum(bowl_gradient, start=(0.0, 0.0), parameters={"LR": 1.0})
too_short = FiniteSum(bowl_gradient, start=(0.0,) * 3, parameters={"centre": 1.0})
no_start = FiniteSum(bowl_gradient, start=lambda parameters: parameters[7])
"""
OWN = {
    "problem": "own_code:bowl",
    "optimizer": "own_code:sign",
    "schedule": "constant",
    "steps": 10,
}


@pytest.fixture
def module(tmp_path, monkeypatch):
    (tmp_path / "own_code.py").write_text(MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path / "own_code.py"
    sys.modules.pop("own_code", None)


def sweep_of(folder, grid):
    return write_sweep(folder / "sweep.yaml", "finite_sum", grid)


@pytest.mark.slow
def test_own_code_reaches_ray_workers(module, tmp_path):
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    sweep = sweep_of(tmp_path, OWN | {"centre": [-100, 100]})
    succeed("run", sweep, "out=out", "engine.workers=1", cwd=elsewhere)
    assert list(adamphase.load(elsewhere / "out", "finite_sum").x_final) == [-5, 5]


@pytest.mark.slow
def test_an_edit_to_own_code_is_computed_anew(module, tmp_path):
    sweep, out = sweep_of(tmp_path, OWN), tmp_path / "out"
    assert [run_inline(sweep, out).computed for _ in range(2)] == [1, 0]
    module.write_text(MODULE.replace("FACTOR = 1.0", "FACTOR = 1.25"))
    assert run_inline(sweep, out).computed == 1
    assert adamphase.load(out, "finite_sum").x_final.item() == 6.25


def test_a_rule_that_does_not_compile_gets_a_short_message(module):
    with pytest.raises(adamphase.InputError, match=r"^[^\n]*to return \(u,[^\n]*$"):
        adamphase.replay([1.0], "own_code:broken")


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"problem": "plateu"}, "Did you mean 'plateau'"),
        ({"problem": "own_code:sign"}, "must be an adamphase.FiniteSum"),
        ({"optimizer": "own_code:bowl"}, "must be an adamphase.Rule"),
        ({"problem": "own_code:clashing"}, "two uses for the name 'lr'"),
        ({"problem": "own_code:no_start"}, "The start of problem .* IndexError"),
        ({"problem": "divergence", "n": 1}, "n = 1 is not allowed"),
        ({"steps": 19}, "less than two epochs"),
        ({"steps": 2e10}, "steps = 20000000000 is not allowed"),
        ({"problem": "lower_bound", "steps": 6e9}, "Choose steps <= 5000000000"),
        ({"problem": "reddi", "n": [2, 1e4], "order": "full", "steps": 2e6}, "steps <= 1000000\\."),
    ],
)
def test_bad_grids_are_refused(module, tmp_path, grid, message):
    with pytest.raises(adamphase.InputError, match=message):
        run_inline(sweep_of(tmp_path, grid), tmp_path / "out")


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda: adamphase.Rule("lion"), "must be a function"),
        (lambda: adamphase.Rule(abs, memory=["m"]), "Rule.memory must map names to numbers"),
        (lambda: adamphase.Rule(abs, hyperparameters={"lr": 1}), "by lr itself"),
        (lambda: adamphase.FiniteSum(abs, (0,), parameters={"a": "1"}), "names to numbers"),
    ],
)
def test_bad_declarations_are_refused(declare, message):
    with pytest.raises(adamphase.InputError, match=message):
        declare()


def test_a_gradient_must_be_as_long_as_the_start(module):
    with pytest.raises(adamphase.InputError, match="as long as its start"):
        run_sum("own_code:too_short", "sgd", 10)


def test_a_grown_sweep_equals_a_fresh_one(tmp_path):
    grid = {"problem": "divergence", "order": "reshuffled", "steps": 1000, "points": 5, "lr": 0.1}
    sweep = sweep_of(tmp_path, grid | {"n": [3, 7], "beta2": [0.5, 0.9, 0.99], "seeds": 20})
    run_inline(sweep, tmp_path / "grown", "grid.seeds=3", "grid.n=7", "grid.beta2=0.9")
    tables = []
    for name in ("grown", "fresh"):
        run_inline(sweep, tmp_path / name)
        tables.append(adamphase.load(tmp_path / name, "finite_sum"))
    pd.testing.assert_frame_equal(*tables, check_exact=True)
    assert list(tables[0].meets_beta_condition) == [False, True, True] * 2


def test_an_overflow_is_a_status_with_a_step_and_leaves_no_nan(tmp_path):
    grid = {"optimizer": "sgd", "schedule": "constant", "a": 0, "lr": [0.1, 1e50], "points": 8}
    result = run_inline(sweep_of(tmp_path, grid), tmp_path / "out")
    table = pq.read_table(result.tables["finite_sum"])
    assert table["status"].to_pylist() == ["ok", "diverged"]
    assert table["diverged_at"].to_pylist() == [None, 7]  # x grows about 1e49-fold a step
    assert table["x_final"].is_null().to_pylist() == [False, True]
    for column in table.columns:
        values = pc.list_flatten(column) if hasattr(column.type, "value_type") else column
        assert values.type != "double" or not pc.any(pc.is_nan(values)).as_py()
