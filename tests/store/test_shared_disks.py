"""One run at a time, on disks whose locks fail or do not reach other hosts."""

import pytest

import adamphase
from adamphase.store import lease
from adamphase.store.store import Store
from adamphase.workflow import publish
from driving import ProbeSweep, command, on_shared_disk, run_inline, started, succeed


@pytest.fixture
def probe(tmp_path):
    return ProbeSweep(tmp_path, cells=4)


@pytest.mark.slow
@pytest.mark.parametrize("locks", ["ENOSYS", "ENOLCK", "local"])
def test_a_live_run_keeps_others_out_and_a_dead_one_does_not(probe, tmp_path, locks):
    words = ("run", probe.file, "engine=inline")
    first, second = (on_shared_disk(tmp_path / "site", locks, host) for host in ("a", "b"))
    probe.order("block", 2)
    with started(*words, env=first) as driver:
        probe.blocked_worker(2)
        refused = command(*words, "grid.a=7", env=second)
        assert refused.returncode == 2
        assert "Another run is using" in refused.stderr
        driver.kill()
    probe.lift("block", 2)
    succeed(*words, env=second if locks == "local" else first)
    assert probe.take_computed() == probe.cells
    assert probe.is_complete()


def test_a_run_that_lost_the_store_while_it_merged_commits_nothing(probe, monkeypatch):
    def taken_meanwhile(*_):
        lease.Lease(Store(probe.out)).beat(is_first=True)

    monkeypatch.setattr(publish, "_report", taken_meanwhile)
    with pytest.raises(adamphase.AdamphaseError, match="Another run"):
        run_inline(probe.file, probe.out)
    assert not (probe.out / "tables").exists()
