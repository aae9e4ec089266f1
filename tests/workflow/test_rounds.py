"""Cells that take several rounds advance on their own."""

import itertools
from collections import Counter

import numpy as np
import pytest

import adamphase
from adamphase.store.local_folder import LocalFolder
from adamphase.workflow.progress import Clock
from driving import ProbeSweep, run_inline, shard_files, started, succeed, table_bytes, wait_until


@pytest.fixture
def chain(tmp_path):
    return ProbeSweep(tmp_path, cells=6, task="Chain")


@pytest.fixture
def expected(chain, tmp_path):
    run_inline(chain.file, tmp_path / "undisturbed")
    assert chain.take_computed() == sorted(4 * chain.cells)
    return table_bytes(tmp_path / "undisturbed")


@pytest.mark.slow
def test_a_blocked_cell_holds_back_no_other_and_a_kill_changes_no_bit(chain, expected):
    chain.order("block", 0)
    with started("run", chain.file, "engine.workers=2") as driver:
        chain.blocked_worker(0)
        wait_until(lambda: len(shard_files(chain.out)) == 20)
        driver.kill()
    assert chain.take_computed() == sorted(4 * chain.cells[1:])
    assert adamphase.status(chain.out).stages[0].finished == 5
    chain.lift("block", 0)
    succeed("run", chain.file, "engine.workers=1")
    assert chain.take_computed() == [0] * 4
    assert table_bytes(chain.out) == expected


@pytest.mark.slow
def test_the_later_rounds_of_one_cell_use_several_workers(chain, tmp_path):
    grid = ["grid.a=1", "grid.width=8", "grid.rounds=3", "grid.held=1", "grid.pause=0.05"]
    chain.order("block", 1)
    with started("run", chain.file, *grid, "engine.workers=2") as driver:
        wait_until(lambda: len(list(chain.control.glob("blocked-1-*"))) == 2)
        chain.lift("block", 1)
        assert driver.finish().returncode == 0
    assert len({pid for _, number, pid in chain.log() if number != "0"}) == 2
    run_inline(chain.file, tmp_path / "inline", *grid)
    assert table_bytes(chain.out) == table_bytes(tmp_path / "inline")


@pytest.mark.slow
@pytest.mark.parametrize(
    "limit", ["agenda.FOLLOWED_BYTES", "ledger.MEMORY_BYTES", "grid.WINDOW_RECORDS"]
)
def test_a_top_up_in_little_memory_computes_each_record_once(chain, expected, monkeypatch, limit):
    monkeypatch.setattr(f"adamphase.sweeps.{limit}", 0)
    run_inline(chain.file, chain.out, "grid.rounds=2", "grid.a=[1,4]")
    run_inline(chain.file, chain.out)
    assert chain.take_computed() == sorted(4 * chain.cells)
    assert adamphase.load(chain.out).equals(adamphase.load(chain.out.with_name("undisturbed")))


@pytest.mark.slow
@pytest.mark.parametrize("left", [None, b"damaged"])
def test_a_shard_that_is_lost_in_mid_chain_is_recomputed(chain, expected, monkeypatch, left):
    write, shards = LocalFolder.write, itertools.count()

    def losing_one(self, name, content):
        if not name.startswith("shards/") or next(shards) != 9:
            write(self, name, content)
        elif left:
            write(self, name, left)

    monkeypatch.setattr(LocalFolder, "write", losing_one)
    run_inline(chain.file, chain.out)
    assert len(chain.take_computed()) == 25
    assert table_bytes(chain.out) == expected


def test_a_task_that_keeps_asking_for_the_same_records_ends_the_run(chain):
    (chain.control / "forgetful.py").write_text(
        "from probe_tasks import Chain\n"
        "class Forgetful(Chain):\n"
        "    def pending(self, cells, stored):\n"
        "        return super().pending(cells, stored.select(slice(0)))\n"
    )
    overrides = ["task=forgetful:Forgetful", f"module_folder={chain.control}"]
    with pytest.raises(adamphase.AdamphaseError, match="holds no more of it than before"):
        run_inline(chain.file, chain.out, *overrides)
    assert max(Counter(chain.take_computed()).values()) <= 3


def test_a_failed_cell_leaves_the_chains_of_its_batch_going(chain):
    chain.order("fail", 2)
    with pytest.raises(adamphase.CellsFailedError):
        run_inline(chain.file, chain.out, "engine.shard_seconds=5", "grid.pause=0")
    assert len(shard_files(chain.out)) == 4
    assert adamphase.load(chain.out)["status"].tolist() == [*["ok"] * 2, "failed", *["ok"] * 3]


def test_cheap_cells_share_their_shards(chain):
    run_inline(
        chain.file, chain.out, "engine.shard_seconds=5", "grid.pause=0", "grid.a=range(0,99)"
    )
    assert len(shard_files(chain.out)) == 4


def test_progress_counts_the_later_rounds_once(chain, monkeypatch):
    fractions = []

    def noting(self, tally, read=Clock.read):
        fractions.append((progress := read(self, tally)).fraction)
        return progress

    monkeypatch.setattr(Clock, "read", noting)
    run_inline(chain.file, chain.out)
    assert np.unique(np.round(24 * np.array(fractions), 6)).tolist() == list(range(25))
    assert (np.diff(fractions) > -1e-9).all()
