"""What `plan` and the start of a run say, and sweeps too large to begin."""

import json
import resource

import pytest

import adamphase
from adamphase.cli import plan as plan_command
from adamphase.cli.main import main
from adamphase.sweeps.sweep_file import packaged_sweeps
from adamphase.workflow import progress
from driving import command, run_inline, write_sweep

SIGNS = {"C": {"log": [1e4, 1e6], "num": 20}, "samples": 1e12, "target": "sign"}


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def printed(capsys, *words):
    assert main([*map(str, words), "engine=inline"]) == 0
    return capsys.readouterr()


@pytest.mark.slow
@pytest.mark.parametrize("sweep", packaged_sweeps())
def test_every_packaged_sweep_can_be_planned(sweep, tmp_path):
    forecast = adamphase.plan(sweep, ["engine=inline"])
    assert all(stage.cells > stage.finished == 0 for stage in forecast.stages)
    assert 0 < forecast.core_seconds < forecast.seconds < float("inf")
    assert forecast.disk_bytes > 0
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_with_a_target_the_forecast_says_at_most(tmp_path, capsys):
    sweep = write_sweep(tmp_path / "signs.yaml", "sample", SIGNS)
    text = printed(capsys, "plan", sweep).out
    assert "Time: at most" in text
    assert "Disk: at most" in text
    assert json.loads(printed(capsys, "plan", sweep, "--json").out)["is_upper_bound"]

    whole = ["grid.target=none", "grid.samples=1e7"]
    assert "at most" not in printed(capsys, "plan", sweep, *whole).out


@pytest.fixture
def _with_time_to_follow_cells(monkeypatch):
    monkeypatch.setattr("adamphase.workflow.early_stops._SECONDS", 600)


@pytest.mark.usefixtures("_with_time_to_follow_cells")
def test_the_likely_time_follows_cells_until_they_stop(tmp_path):
    """Both times come from the same probes, so the machine's speed does not matter."""
    sweep = write_sweep(tmp_path / "signs.yaml", "sample", SIGNS)
    early = adamphase.plan(sweep, ["engine=inline"])
    assert early.likely_seconds < early.seconds / 1000

    never = ["engine=inline", "grid.C=1e5", "grid.width=1e-9", f"grid.samples={2**22}"]
    late = adamphase.plan(sweep, never)
    assert late.likely_seconds == pytest.approx(late.seconds, rel=1e-9)


def test_there_is_no_likely_time_if_a_cell_goes_on(tmp_path, monkeypatch):
    monkeypatch.setattr("adamphase.workflow.early_stops._SECONDS", 0.2)
    sweep = write_sweep(tmp_path / "signs.yaml", "sample", SIGNS | {"width": 1e-9})
    forecast = adamphase.plan(sweep, ["engine=inline"])
    assert forecast.is_upper_bound
    assert forecast.likely_seconds is None


@pytest.mark.parametrize("target", ["sign", "none"])
def test_with_a_target_the_time_left_says_at_most(tmp_path, capsys, monkeypatch, target):
    monkeypatch.setattr(progress, "LINE_SECONDS", 0)
    grid = SIGNS | {"samples": 2**21, "target": target}
    sweep = write_sweep(tmp_path / "signs.yaml", "sample", grid)
    lines = printed(capsys, "run", sweep, "engine.shard_seconds=0.01").err.splitlines()
    midway = [line for line in lines if " left," in line and "100%" not in line]
    assert {"at most" in line for line in midway} == {target == "sign"}


def test_a_run_and_a_plan_begin_with_the_range_of_each_axis(tmp_path, capsys):
    grid = {"beta2": {"near_one": [0.9, 0.999], "num": 5}, "C": [10, 1e7], "optimizer": "rmsprop"}
    sweep = write_sweep(tmp_path / "slip.yaml", "drift", grid)
    for text in (printed(capsys, "plan", sweep).out, printed(capsys, "run", sweep).err):
        first = text.splitlines()[0]
        assert first.startswith("drift: ")
        assert "beta2=0.001..0.1 (5 values)  C=10,1e+07  delta=0.1" in first
        assert first.endswith("optimizer=rmsprop")
    run_inline(sweep, "quiet")
    assert capsys.readouterr() == ("", "")


def test_a_large_union_takes_one_short_line(tmp_path, capsys):
    grid = [{"C": 10 + n, "beta2": 0.99999999} for n in range(100)]
    first = printed(capsys, "plan", write_sweep(tmp_path / "u.yaml", "drift", grid)).out
    expected = "drift: beta1=0.9  beta2=0.99999999  C=10..109 (100 values)  delta=0.1"
    assert first.startswith(expected)
    assert first.splitlines()[1].startswith("stage")


@pytest.mark.slow
def test_more_blocks_than_memory_can_list_are_refused_before_any_change(tmp_path):
    grid = {"C": {"log": [1e3, 1e5], "num": 1000}, "seeds": 1e6}
    sweep = write_sweep(tmp_path / "huge.yaml", "trajectory", grid)
    out = tmp_path / "out"
    run_inline(write_sweep(tmp_path / "small.yaml", "drift", {}), out)
    config = (out / "config.yaml").read_text()

    def refused(*words):
        def limit():
            resource.setrlimit(resource.RLIMIT_AS, (6_144_000_000,) * 2)

        done = command(*words, preexec_fn=limit)
        return done.returncode == 2 and "1,000,000,000 or more blocks" in done.stderr

    assert refused("plan", sweep, "engine=inline")
    assert refused("run", sweep, "engine=inline", f"out={out}")
    assert (out / "config.yaml").read_text() == config
    (out / "config.yaml").write_text(sweep.read_text())
    assert refused("status", out)


def test_running_out_of_memory_gives_a_short_message(capsys, monkeypatch):
    monkeypatch.setattr(plan_command, "plan_config", lambda *_: bytearray(2**62))
    assert main(["plan", "quick"]) == 2
    assert capsys.readouterr().err.startswith("error: Out of memory.")
