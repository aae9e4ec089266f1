"""Work that is shorter than Ray's start-up stays in the driver, and longer work leaves it."""

import signal
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest
from numba.core.compiler_lock import global_compiler_lock

import adamphase
from adamphase.jit import waiting
from adamphase.sweeps.engines.driver_first import seconds_waiting
from adamphase.sweeps.engines.engine import InlineEngine, Tally
from adamphase.sweeps.tasks.drift import DriftTask
from driving import (
    ON_RAY,
    PATIENCE,
    environment,
    python,
    run_inline,
    shard_files,
    table_bytes,
    write_sweep,
)

CELLS = 8


@pytest.fixture
def sweep(tmp_path):
    grid = {"C": {"log": [10, 1e4], "num": CELLS}}
    return write_sweep(tmp_path / "s.yaml", "drift", grid, out=str(tmp_path / "out"))


class StandIn(InlineEngine):
    """In Ray's place. It counts its cells."""

    def __init__(self):
        self.started = threading.Event()
        self.cells = 0

    @contextmanager
    def start(self, *_):
        self.started.set()
        yield self

    def submit(self, product, batch):
        self.cells += len(batch.indices)
        return super().submit(product, batch)


@pytest.fixture
def ray(monkeypatch):
    stand_in = StandIn()
    monkeypatch.setattr("adamphase.workflow.run._ray_engine", stand_in.start)
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    set_start_up(monkeypatch, 60)
    return stand_in


def set_start_up(monkeypatch, seconds):
    for verb in ("run", "plan"):
        monkeypatch.setattr(f"adamphase.workflow.{verb}.ray_seconds", lambda *_: seconds)


def change_drift(monkeypatch, seconds, before=lambda: None):
    """Claim `seconds` for each cell, and call `before` ahead of each batch."""
    compute = DriftTask.compute
    monkeypatch.setattr(DriftTask, "seconds", lambda _, cells, joins: np.full(len(joins), seconds))
    monkeypatch.setattr(DriftTask, "compute", lambda *given: (before(), compute(*given))[1])


def test_short_work_stays_in_the_driver_and_gives_the_same_bits(sweep, ray, tmp_path):
    assert adamphase.run(sweep, quiet=True).computed == CELLS
    assert not ray.started.is_set()
    run_inline(sweep, tmp_path / "inline")
    assert table_bytes(tmp_path / "out") == table_bytes(tmp_path / "inline")


def test_plainly_long_work_goes_to_ray_at_once(sweep, ray, monkeypatch):
    change_drift(monkeypatch, 100)
    adamphase.run(sweep, quiet=True)
    assert ray.cells == CELLS


def test_a_time_limit_below_the_start_up_is_not_spent_on_it(sweep, ray, monkeypatch):
    change_drift(monkeypatch, 100)
    adamphase.run(sweep, ["time_limit=59s"], quiet=True)
    assert not ray.started.is_set()


@pytest.mark.parametrize("named_by", ["engine.address", "RAY_ADDRESS"])
def test_short_work_goes_to_a_ray_that_is_named(sweep, ray, monkeypatch, named_by):
    if named_by == "RAY_ADDRESS":
        monkeypatch.setenv("RAY_ADDRESS", "local")
    adamphase.run(sweep, [ON_RAY] * (named_by == "engine.address"), quiet=True)
    assert ray.cells == CELLS


def test_users_code_never_runs_in_the_driver(probe, ray):
    adamphase.run(probe.file, quiet=True)
    assert ray.cells == len(probe.cells)


def test_work_that_proves_long_moves_to_ray_and_keeps_its_first_batch(sweep, ray, monkeypatch):
    set_start_up(monkeypatch, 0.5)
    change_drift(monkeypatch, 0.06, lambda: ray.started.wait(PATIENCE))
    assert adamphase.run(sweep, quiet=True).computed == CELLS
    assert ray.cells == CELLS - 1


def test_compiling_does_not_count_as_pace(sweep, ray, monkeypatch):
    clock, skipped = time.perf_counter, [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: clock() + skipped[0])

    def compile_for_an_hour():
        with waiting.clock().running():
            skipped[0] += 3600

    change_drift(monkeypatch, 0.06, compile_for_an_hour)
    adamphase.run(sweep, quiet=True)
    assert not ray.started.is_set()


def test_a_search_is_expected_to_go_on_and_work_at_its_end_is_not():
    search = Tally(done=5, left=1e6, waiting=0.01, is_upper_bound=True)
    assert seconds_waiting(search, spent=0.1) == 0.1
    assert seconds_waiting(search, spent=4) == 4
    assert seconds_waiting(Tally(done=5, left=0.05, waiting=0.05), spent=4) == pytest.approx(0.04)
    assert seconds_waiting(Tally(left=1, running=1), spent=100) == 0


@pytest.mark.slow
def test_the_time_limit_ends_a_batch_that_hangs_in_the_driver(sweep, ray, monkeypatch):
    monkeypatch.setattr("adamphase.sweeps.scheduler._GRACE_SECONDS", 0)
    threads = []

    def compile_forever():
        threads.append(threading.current_thread())
        while True:
            with global_compiler_lock:
                time.sleep(0.01)

    change_drift(monkeypatch, 1e-6, compile_forever)
    assert adamphase.run(sweep, ["time_limit=8s"], quiet=True).unfinished == CELLS
    threads[0].join(PATIENCE)
    assert not threads[0].is_alive()


@pytest.mark.slow
def test_the_forecast_counts_ray_for_long_work_only(sweep, monkeypatch):
    set_start_up(monkeypatch, 1000)
    short = adamphase.plan(sweep)
    assert (short.workers, short.seconds < 1000) == (1, True)
    assert adamphase.plan(sweep, [ON_RAY]).seconds > 1000
    long = adamphase.plan(write_sweep(sweep, "sample", {"samples": 1e12}), ["engine.workers=1"])
    assert long.seconds > long.core_seconds + 1000


@pytest.mark.slow
def test_the_quick_sweep_imports_neither_ray_nor_pandas_even_with_an_empty_cache(tmp_path):
    script = "import sys, adamphase; adamphase.run('quick'); print(*sys.modules)"
    loaded = python(script, cwd=tmp_path, env=environment(NUMBA_CACHE_DIR=tmp_path)).stdout.split()
    assert {"numba", "ray", "pandas"} & set(loaded) == {"numba"}


@pytest.mark.slow
def test_a_run_that_moves_to_real_ray_gives_the_same_bits(sweep, tmp_path):
    python(f"""
import sys, time, numpy, adamphase
from adamphase.sweeps.tasks.drift import DriftTask
compute, here = DriftTask.compute, []

def until_ray_starts(*given):
    here.append(given)
    while "ray" not in sys.modules:
        time.sleep(0.05)
    return compute(*given)

DriftTask.compute = until_ray_starts
DriftTask.seconds = lambda _, cells, joins: numpy.full(len(joins), 0.06)
assert adamphase.run({str(sweep)!r}).computed == {CELLS} and len(here) == 1
""")
    run_inline(sweep, tmp_path / "inline")
    assert table_bytes(tmp_path / "out") == table_bytes(tmp_path / "inline")


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_driver_inside_a_kernel_and_keeps_its_shards(sweep, tmp_path, number):
    script = f"""
import os, sys, numba, numpy
from adamphase.cli.main import main
from adamphase.sweeps.tasks.drift import DriftTask
compute, batches = DriftTask.compute, []

@numba.njit("float64(float64)", nogil=True)
def forever(x):
    while x < 2:
        x = numpy.sin(x)
    return x

def second_hangs(*given):
    batches.append(given)
    if len(batches) == 2:
        os.kill(os.getpid(), {int(number)})
        forever(1.0)
    return compute(*given)

DriftTask.compute = second_hangs
DriftTask.seconds = lambda _, cells, joins: numpy.full(len(joins), 0.06)
sys.exit(main(["run", {str(sweep)!r}]))
"""
    done = python(script, check=False)
    assert done.returncode == 128 + number, done.stderr
    assert "To resume" in done.stderr
    assert len(shard_files(tmp_path / "out")) == 1
