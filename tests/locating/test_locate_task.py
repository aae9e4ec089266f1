"""Sweeps of `locate` give Python's bits on any schedule, after a kill and after a top-up."""

import pyarrow.parquet as pq
import pytest

import adamphase
from driving import (
    ON_RAY,
    run_inline,
    shard_files,
    started,
    succeed,
    table_bytes,
    wait_until,
    write_sweep,
)

GRID = {"beta2": [0.9, 0.95, 0.99], "burst": [1, 2], "within": [2, 200], "tolerance": 0.02}


@pytest.fixture
def sweep(tmp_path):
    return write_sweep(tmp_path / "s.yaml", "locate", GRID, seed=3)


def records(out):
    keys = ["beta2", "point", "burn_in", "steps", "block"]
    return [
        (path.parent.name, *row.values())
        for path in shard_files(out)
        for row in pq.read_table(path, columns=keys).to_pylist()
    ]


def test_the_table_has_the_bits_of_the_python_call(sweep, tmp_path):
    run_inline(sweep, tmp_path / "out")
    table = adamphase.load(tmp_path / "out")
    cells = {name: table[name] for name in ("beta2", "burst")}
    found = adamphase.locate(**cells, within=(2, 200), tolerance=0.02, seed=3)
    for column, field in (("C_star", "star"), ("C_upper", "upper"), ("steps_used", "steps_used")):
        assert table[column].tolist() == getattr(found, field).tolist()
    assert table["outcome"].tolist() == ["located"] * 6
    assert table["at_horizon"].isna().all()


@pytest.mark.slow
def test_workers_and_a_kill_change_no_bit(sweep, tmp_path):
    run_inline(sweep, tmp_path / "inline")
    succeed("run", sweep, f"out={tmp_path}/one", ON_RAY, "engine.workers=1")
    words = ("run", sweep, f"out={tmp_path}/killed", ON_RAY, "engine.shard_seconds=0.002")
    with started(*words) as driver:
        wait_until(lambda: len(shard_files(tmp_path / "killed")) > 10)
        driver.kill()
    assert adamphase.status(tmp_path / "killed").state == "stopped"
    succeed(*words)
    for other in ("one", "killed"):
        assert table_bytes(tmp_path / other) == table_bytes(tmp_path / "inline")


@pytest.mark.slow
def test_a_tighter_tolerance_reuses_the_stored_runs(sweep, tmp_path):
    out, tighter = tmp_path / "out", "grid.tolerance=0.012"
    run_inline(sweep, out)
    before = records(out)
    run_inline(sweep, out, tighter)
    run_inline(sweep, tmp_path / "fresh", tighter)
    assert table_bytes(out) == table_bytes(tmp_path / "fresh")
    after, fresh = records(out), records(tmp_path / "fresh")
    assert len(after) == len(set(after)) > len(before)
    assert len(set(before) & set(fresh)) > 0.8 * len(before)
    assert run_inline(sweep, out).computed == 0


def test_a_lost_shard_is_computed_again(sweep, tmp_path):
    run_inline(sweep, out := tmp_path / "out")
    whole = table_bytes(out)
    shard_files(out)[0].write_bytes(b"")
    assert run_inline(sweep, out).computed > 0
    assert table_bytes(out) == whole
