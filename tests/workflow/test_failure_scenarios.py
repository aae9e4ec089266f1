"""What goes wrong in overnight sweeps, each on real Ray."""

import json
import signal

import psutil
import pyarrow.parquet as pq
import pytest

import adamphase
from adamphase.store.local_folder import LocalFolder
from driving import (
    command,
    environment,
    is_alive,
    python,
    run_inline,
    shard_files,
    started,
    succeed,
    table_bytes,
    wait_until,
    write_sweep,
)


def fingerprints(paths):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}


@pytest.mark.slow
def test_a_killed_driver_loses_only_what_was_in_flight(probe, tmp_path):
    probe.order("block", 10)
    with started("run", probe.file, "engine.workers=2") as driver:
        old_worker = probe.blocked_worker(10)
        wait_until(lambda: len(shard_files(probe.out)) >= 17)
        assert adamphase.status(probe.out).state == "running"
        driver.kill()
        before = fingerprints(shard_files(probe.out))
        stored = {pq.read_table(path)["a"][0].as_py() for path in before}
        assert adamphase.status(probe.out).state == "stopped"

        # The run starts at once, while the old Ray is still winding down.
        with started("run", probe.file) as resumed:
            wait_until(lambda: not is_alive(old_worker))
            probe.take_computed()
            probe.lift("block", 10)
            assert resumed.finish().returncode == 0

    assert 10 in probe.take_computed()
    assert fingerprints(before) == before
    assert len(shard_files(probe.out)) == 20 > len(stored)
    run_inline(probe.file, tmp_path / "undisturbed")
    assert table_bytes(probe.out) == table_bytes(tmp_path / "undisturbed")


@pytest.mark.slow
def test_a_changed_config_reuses_exactly_what_still_holds(probe):
    succeed("run", probe.file)
    assert probe.take_computed() == probe.cells

    succeed("run", probe.file, "grid.tolerance=0.5")
    assert probe.take_computed() == probe.cells
    assert adamphase.load(probe.out)["value"].tolist() == [a + 0.5 for a in probe.cells]

    succeed("run", probe.file, "grid.a=range(0,21)")
    assert probe.take_computed() == [20]

    succeed("run", probe.file, "engine.workers=1")
    assert probe.take_computed() == []
    assert probe.is_complete()


@pytest.mark.slow
def test_failed_cells_are_named_and_tried_again(probe):
    for a in (3, 4, 17):
        probe.order("fail", a)
    done = command("run", probe.file, "engine.shard_seconds=5")
    assert done.returncode == 1
    for a in (3, 4, 17):
        assert f"a={a}.0 b=0.0: ArithmeticError: no luck with {a}" in done.stderr
    table = adamphase.load(probe.out)
    assert table["a"][table["status"] == "failed"].tolist() == [3, 4, 17]
    assert table["value"].count() == 17
    now = adamphase.status(probe.out)
    assert now.state == "failed"
    assert [failure.parameters["a"] for failure in now.failures] == [3, 4, 17]

    probe.take_computed()
    for a in (3, 4, 17):
        probe.lift("fail", a)
    succeed("run", probe.file)
    assert probe.take_computed() == [3, 4, 17]
    assert probe.is_complete()
    assert adamphase.status(probe.out).failures == []


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_resumes_with_its_failed_and_unstarted_cells(probe, number):
    probe.order("fail", 1)
    probe.order("block", 10)
    with started("run", probe.file, "engine.workers=1") as driver:
        probe.blocked_worker(10)
        wait_until(lambda: len(shard_files(probe.out)) == 9)
        helpers = driver.descendants()
        driver.send_signal(number)
        done = driver.finish()
        wait_until(lambda: not any(map(is_alive, helpers)))
    assert done.returncode == 128 + number
    assert f"adamphase run {probe.file} engine.workers=1" in done.stderr

    assert "(partial)" in succeed("report", probe.out).stdout
    assert "partial" in (probe.out / "report/index.html").read_text().lower()
    assert adamphase.load(probe.out)["value"].count() == 9

    probe.take_computed()
    probe.lift("fail", 1)
    probe.lift("block", 10)
    run_inline(probe.file, probe.out)
    assert probe.take_computed() == [1, *range(10, 20)]


@pytest.mark.slow
def test_a_second_run_on_the_same_folder_is_refused(probe):
    probe.order("block", 5)
    with started("run", probe.file) as first:
        probe.blocked_worker(5)
        for overrides in ([], ["grid.tolerance=1"]):
            second = command("run", probe.file, *overrides)
            assert second.returncode == 2
            assert "Another run is using" in second.stderr
        assert "(partial)" in succeed("report", probe.out).stdout
        probe.lift("block", 5)
        assert first.finish().returncode == 0
    assert probe.is_complete()


@pytest.mark.slow
def test_damaged_shards_are_named_and_recomputed_alone(probe):
    run_inline(probe.file, probe.out)
    whole = table_bytes(probe.out)
    truncated, emptied, flipped = victims = shard_files(probe.out)[:3]
    lost = sorted(pq.read_table(path)["a"][0].as_py() for path in victims)
    truncated.write_bytes(truncated.read_bytes()[:-40])
    emptied.write_bytes(b"")
    content = bytearray(flipped.read_bytes())
    content[len(content) // 2] ^= 1
    flipped.write_bytes(content)
    (truncated.parent / ".left-over.tmp").write_bytes(b"PAR1")
    (truncated.parent / "other.parquet.tmp").write_bytes(b"PAR1")

    checked = command("verify", probe.out)
    assert checked.returncode == 1
    assert checked.stdout.count("Damaged") == 3
    probe.take_computed()
    done = succeed("run", probe.file)
    assert [path.name in done.stderr for path in victims] == [True] * 3
    assert done.stderr.count("Damaged shard") == 3
    assert probe.take_computed() == lost
    assert len(list(probe.out.glob("damaged/*/*"))) == 3
    assert table_bytes(probe.out) == whole
    assert adamphase.verify(probe.out).is_sound


@pytest.mark.slow
def test_a_cell_that_kills_its_worker_fails_alone(probe):
    probe.order("crash", 7)
    done = command("run", probe.file, "engine.shard_seconds=5")
    assert done.returncode == 1
    assert "a=7.0 b=0.0: WorkerCrashedError" in done.stderr
    table = adamphase.load(probe.out)
    assert table["a"][table["value"].isna()].tolist() == [7]


@pytest.mark.slow
def test_a_large_grid_stores_shards_as_it_goes_with_few_batches_in_flight(probe):
    script = f"""
import json, adamphase
from pathlib import Path
from adamphase.sweeps.engines.ray_engine import RayEngine

submit, unstored = RayEngine.submit, []

def counting(*arguments):
    unstored.append(len(unstored) + 1 - len(list(Path({str(probe.out)!r}).glob("shards/*/*"))))
    return submit(*arguments)

RayEngine.submit = counting
grid = ["grid.b={{linear:[1,5000],num:5000}}", "grid.pause=0"]
adamphase.run({str(probe.file)!r}, [*grid, "engine.workers=1", "engine.shard_seconds=0.002"])
print(json.dumps(unstored))
"""
    unstored = json.loads(python(script).stdout)
    assert len(unstored) > 20
    assert max(unstored) == 2
    assert len(probe.log()) == len(adamphase.load(probe.out)) == 100_000


def test_a_round_that_stores_nothing_ends_the_run(probe, monkeypatch):
    write = LocalFolder.write

    def losing_shards(self, name, content):
        if not name.startswith("shards/"):
            write(self, name, content)

    monkeypatch.setattr(LocalFolder, "write", losing_shards)
    with pytest.raises(adamphase.AdamphaseError, match="holds no more of it than before"):
        run_inline(probe.file, probe.out, "time_limit=20s")
    assert probe.take_computed() == probe.cells


@pytest.mark.slow
def test_workers_that_race_on_an_empty_or_damaged_kernel_cache_agree(tmp_path):
    grid = {"beta2": [0.9, 0.99], "C": {"log": [1e2, 1e3], "num": 60}}
    engine = {"address": "local", "shard_seconds": 1e-6}
    sweep = write_sweep(tmp_path / "s.yaml", "boundary", grid, engine=engine)
    env = environment(NUMBA_CACHE_DIR=tmp_path / "cache")

    def kernels():
        return sorted((tmp_path / "cache").glob("adamphase/*-numba*/[!.]*"))

    assert "Compiling" in succeed("run", sweep, f"out={tmp_path}/cold", env=env).stderr
    compiled = fingerprints(kernels())
    assert compiled
    assert "Compiling" not in succeed("run", sweep, f"out={tmp_path}/warm", env=env).stderr
    assert fingerprints(kernels()) == compiled
    kernels()[0].write_bytes(kernels()[0].read_bytes()[:1000])
    succeed("run", sweep, f"out={tmp_path}/mended", env=env)
    assert table_bytes(tmp_path / "cold") == table_bytes(tmp_path / "warm")
    assert table_bytes(tmp_path / "cold") == table_bytes(tmp_path / "mended")


@pytest.mark.slow
def test_the_time_limit_stops_cleanly_and_the_next_run_finishes(probe):
    probe.order("block", 10)
    run_inline(probe.file, probe.out, "grid.a=[0,1,2]")
    done = succeed("run", probe.file, "time_limit=6s")
    assert "time limit" in done.stdout
    assert "(partial)" in done.stdout
    assert json.loads(succeed("status", probe.out, "--json").stdout)["state"] == "stopped"
    assert adamphase.load(probe.out)["status"][10] == "pending"
    probe.lift("block", 10)
    run_inline(probe.file, probe.out)
    assert probe.is_complete()


@pytest.mark.slow
def test_a_full_disk_ends_the_run_with_a_message_and_loses_nothing(probe):
    run_inline(probe.file, probe.out, "grid.a=[0,1]")
    before = fingerprints(shard_files(probe.out))
    probe.order("block", 10)
    with started("run", probe.file, "engine=inline") as driver:
        probe.blocked_worker(10)
        psutil.Process(driver.pid).rlimit(psutil.RLIMIT_FSIZE, (700, 700))
        probe.lift("block", 10)
        done = driver.finish()
    assert done.returncode == 2
    assert "Cannot write to" in done.stderr
    assert fingerprints(before) == before
    assert adamphase.verify(probe.out).is_sound
    run_inline(probe.file, probe.out)
    assert probe.is_complete()
