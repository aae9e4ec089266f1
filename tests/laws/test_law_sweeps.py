"""Laws in sweeps and commands: tables, stored results, refusals and users' own laws."""

import shlex
import shutil
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal
from scipy import stats

import adamphase
from adamphase.cli.main import main
from driving import run_inline, shard_files, succeed, table_bytes, write_sweep

OWN_LAW = """
from scipy import stats
from adamphase import Law, Number

weibull = Law(
    lambda shape: stats.weibull_min(shape, loc=0.1 - stats.weibull_min(shape).mean()),
    {"shape": Number("shape", 0.5, 0.2, 5)},
)
"""


def test_modifiers_extend_a_finished_sweep_and_give_pythons_bits(tmp_path):
    sweep, out = write_sweep(tmp_path / "s.yaml", "drift", {"C": [100, 1e4]}), tmp_path / "out"
    run_inline(sweep, out)
    more = ("grid.batch=1,4,8", "grid.noise=0,2")
    assert run_inline(sweep, out, *more).computed == 10
    table = adamphase.load(out)
    assert not table.duplicated(["C", "batch", "noise"]).any()
    cells = {name: table[name] for name in ("C", "batch", "burst", "noise", "clip")}
    assert (table["drift"] == adamphase.drift(**cells)).all()
    run_inline(sweep, tmp_path / "fresh", *more, "engine.shard_seconds=1e-5")
    assert table_bytes(tmp_path / "fresh") == table_bytes(out)


def test_tied_modifiers_stay_tied_and_a_union_holds_each_cell_once(tmp_path):
    tied = {"batch": [1, 4, 1], "noise": [0, 0, 3], "C": [10, 20, 30]}
    grid = [{"tied": tied}, {"C": 10, "batch": [1, 2]}]
    run_inline(write_sweep(tmp_path / "s.yaml", "drift", grid), tmp_path / "out")
    rows = adamphase.load(tmp_path / "out")[["C", "batch", "noise"]].to_numpy().tolist()
    assert sorted(rows) == [[10, 1, 0], [10, 2, 0], [20, 4, 0], [30, 1, 3]]


def test_each_law_has_a_short_label_of_its_own(tmp_path):
    lists = {"values": [[-1, 5], [-2, 6]], "probabilities": [0.5, 0.5]}
    grid = [{"law": ["spike", "Lomax"]}, lists]
    run_inline(write_sweep(tmp_path / "s.yaml", "boundary", grid), tmp_path / "out")
    table = adamphase.load(tmp_path / "out")
    assert table["law"].str.partition(" (")[0].tolist() == [
        "lomax",
        "spike",
        *["2 values, mean 2"] * 2,
    ]
    assert table["law"].is_unique
    assert table["tail"].notna().tolist() == [True, False, False, False]
    assert "values" not in table


@pytest.mark.slow
def test_a_released_store_with_clips_and_lists_is_extended_and_not_recomputed(tmp_path):
    """The first release wrote `released_store`. Never write that folder again."""
    out = shutil.copytree(Path(__file__).with_name("released_store"), tmp_path / "out")
    shards, stages = shard_files(out), ("clipped", "finite", "critical", "runs")
    old = {stage: adamphase.load(out, stage) for stage in stages}
    here = [f"out={out}", "engine=inline"]
    assert adamphase.rerun(out, here, quiet=True).computed == 0
    assert shard_files(out) == shards
    for stage, table in old.items():
        table = table.fillna({"clip": 0})  # every row now has a clip, which is 0 for none
        results = [
            name for name in ("drift", "eps_star", "beta2_star", "slope", "clip") if name in table
        ]
        new = adamphase.load(out, stage)[results].sort_values(results, ignore_index=True)
        assert_frame_equal(
            new, table[results].sort_values(results, ignore_index=True), rtol=0, atol=0
        )
    more = "stages.clipped.grid.clip=0,50,70,200"
    assert adamphase.rerun(out, [*here, more], quiet=True).computed == 2
    assert adamphase.verify(out).is_sound
    adamphase.rerun(out, [f"out={tmp_path}/fresh", "engine=inline"], quiet=True)
    assert table_bytes(tmp_path / "fresh") == table_bytes(out)


def test_a_sweep_with_no_exact_form_is_refused_before_any_work(tmp_path):
    sweep = write_sweep(tmp_path / "s.yaml", "boundary", {"law": "lomax", "batch": [1, 8]})
    with pytest.raises(adamphase.InputError, match="task=trajectory"):
        run_inline(sweep, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("question", "cell"),
    [
        ("law=lomax tail=1.7 batch=4 beta2=0.9", {"tail": 1.7, "batch": 4, "beta2": 0.9}),
        ("values=-1,30 probabilities=0.9,0.1 noise=1 clip=5 burst=2", {"noise": 1, "burst": 2}),
        ("law=own:weibull batch=2", {"law": "own:weibull", "batch": 2}),
        ("optimizer=amsgrad", {"optimizer": "amsgrad"}),
    ],
)
def test_a_refusals_command_simulates_the_cell(question, cell, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.py").write_text(OWN_LAW)
    assert main(["drift", *question.split()]) == 2
    command = shlex.split(capsys.readouterr().err.splitlines()[-1])
    assert main([*command[1:], "engine=inline", "grid.steps=1e4"]) == 0
    (row,) = adamphase.load("runs/simulated").to_dict("records")
    assert {name: row[name] for name in cell} == cell


@pytest.mark.slow
def test_a_users_law_is_swept_on_ray_by_every_task(tmp_path):
    (tmp_path / "own.py").write_text(OWN_LAW)
    (tmp_path / "s.yaml").write_text(
        """
stages:
  drift: {task: drift, grid: &cells {law: "own:weibull", shape: [0.5, 2], beta2: 0.9}}
  boundary: {task: boundary, grid: {law: "own:weibull", solve_for: shape, beta2: 0.9}}
  sample: {task: sample, grid: {<<: *cells, samples: 1e5}}
  sampled_boundary: {task: sampled_boundary, grid: {<<: *cells, samples: 1e6}}
  trajectory: {task: trajectory, grid: *cells}
"""
    )
    succeed("run", "s.yaml", "out=out", cwd=tmp_path)
    for stage in ("drift", "sample", "trajectory"):
        assert adamphase.load(tmp_path / "out", stage)["verdict"].tolist() == [
            "ascends",
            "descends",
        ]
    outcomes = adamphase.load(tmp_path / "out", "sampled_boundary")["outcome"]
    assert outcomes.tolist() == ["crosses", "never ascends"]
    shape = adamphase.load(tmp_path / "out", "boundary")["shape_star"].item()
    law = stats.weibull_min(shape, loc=0.1 - stats.weibull_min(shape).mean())
    assert adamphase.drift(law=law, beta2=0.9) == pytest.approx(0, abs=1e-9)
