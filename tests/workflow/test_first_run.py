"""A run on a machine that has compiled nothing yet."""

import os

import pytest

import adamphase
from adamphase.sweeps.compiling_ahead import CompilingAhead
from adamphase.sweeps.config import config_of_sweep
from adamphase.workflow.sweep_state import SweepState
from driving import PATIENCE, environment, succeed, write_sweep

MANY = {"C": {"log": [10, 1e4], "num": 500}}


def kernels(cache):
    return sorted(path.name.split("-")[0] for path in cache.glob("adamphase/*-numba*/[!.]*"))


def test_a_sweep_of_a_few_cells_compiles_nothing(tmp_path):
    sweep = write_sweep(tmp_path / "s.yaml", "boundary", {"C": [1e3, 1e4]}, report="none")
    env = environment(NUMBA_CACHE_DIR=tmp_path)
    assert "Compiling" not in succeed("run", sweep, f"out={tmp_path}/out", env=env).stderr
    assert kernels(tmp_path) == []
    assert adamphase.load(tmp_path / "out").eps_star[1] == adamphase.boundary(C=1e4)


@pytest.mark.slow
def test_a_map_compiles_its_one_kernel_and_names_it(tmp_path):
    sweep = write_sweep(tmp_path / "s.yaml", "drift", MANY, report="none")
    env = environment(NUMBA_CACHE_DIR=tmp_path)
    said = succeed("run", sweep, f"out={tmp_path}/out", env=env).stderr
    assert "Compiling the exact drift" in said
    assert kernels(tmp_path) == ["adamphase.stationary.exact.integral.drift_of_cells"]


@pytest.mark.slow
def test_a_spare_core_compiles_a_later_stage_once_the_first_compiles(tmp_path, monkeypatch):
    stages = {task: {"task": task, "grid": MANY} for task in ("boundary", "drift")}
    state = SweepState(config_of_sweep({"stages": stages}, [f"out={tmp_path}/out"]))
    monkeypatch.setitem(os.environ, "NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr("adamphase.sweeps.compiling_ahead._LOOKING_SECONDS", 0)
    compiling = []
    monkeypatch.setattr("adamphase.sweeps.compiling_ahead.being_compiled", lambda _: compiling)
    ahead = CompilingAhead(state.survey(), spare_cores=3)
    ahead.look()
    assert ahead._processes == []
    compiling.append("the exact boundary")
    ahead.look()
    ahead.look()
    assert [process.wait(PATIENCE) for process in ahead._processes] == [0]
    assert kernels(tmp_path) == ["adamphase.stationary.exact.integral.drift_of_cells"]
