"""The commands and the sweep tasks give what the Python functions give."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import adamphase
from adamphase.cli.main import main
from driving import run_inline, shard_files, write_sweep

LAW = {"values": [0, -1, 300], "probabilities": [0.9, 0.0996, 0.0004]}
ONSET = 202.56085176015324  # the C at which D is 0 at eps = 0


@pytest.fixture
def ask(capsys):
    def run(line):
        assert main(line.split()) == 0
        return capsys.readouterr().out

    return run


@pytest.fixture
def sweep(tmp_path):
    def run(task, *overrides, **grid):
        run_inline(write_sweep(tmp_path / "sweep.yaml", task, grid), tmp_path / "out", *overrides)
        return adamphase.load(tmp_path / "out", task)

    return run


@pytest.mark.parametrize(
    ("line", "answer"),
    [
        ("drift", "Adam ascends: D opposes the mean gradient"),
        ("drift C=100", "Adam descends"),
        ("drift eps=2667.3633972144607", "Undecided: D is within its error"),
        ("drift values=1,-1 probabilities=0.5,0.5", "Undecided: the mean gradient is 0"),
        ("drift values=1,-300 probabilities=0.996,0.004 beta2=0.9", "Adam ascends"),
        ("drift eps=1,1e4", "7.07383283353e-06  descends"),
        ("boundary lambda=2", "ascends for eps < 5334.72679"),
        ("boundary C=100", "descends at every eps"),
        ("boundary delta=1e-30 beta2=0.9999999999999999", "ascends for eps < 5.55"),
        ("drift beta2=0.9999999999999999", "beta2=0.9999999999999999 "),
        ("drift delta=1e-30 beta2=0.9999999999999999 C=10", "Adam ascends"),
        (f"boundary C={ONSET}", "eps* is undecided.\nAdam is undecided at some eps"),
        (f"boundary C=100,{ONSET}", "  undecided  "),
        ("boundary solve_for=lam eps=0", "lam has no effect"),
        ("boundary solve_for=beta2 C=1e3,1e10", "descends for beta2 > 0.99999999998"),
    ],
)
def test_commands_answer_in_words(ask, line, answer):
    assert answer in ask(line)


def test_json_is_strict_and_has_every_digit(ask):
    def parsed(line):
        return json.loads(ask(f"{line} --json"), parse_constant=pytest.fail)

    assert parsed("drift beta2=0.95")["drift"] == adamphase.drift(beta2=0.95)
    assert [row["eps_star"] for row in parsed("boundary C=100,1e4")] == [0, adamphase.boundary()]
    nowhere = parsed("boundary solve_for=beta1 C=100")
    assert (nowhere["beta1_star"], nowhere["crossings"], nowhere["below"]) == (None, [], "descends")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("drift beta3=1", "Unknown parameter 'beta3'"),
        ("drift solve_for=C", "Unknown parameter 'solve_for'"),
        ("drift C=nan", "C = nan is not allowed"),
        ("boundary optimizer=amsgrad", "does not cover optimizer 'amsgrad'"),
        ("boundary optimizer=adopt", "does not depend on eps"),
        ("boundary law=lomax,student", "law takes one value"),
    ],
)
def test_commands_refuse_bad_input(capsys, line, cause):
    assert main(line.split()) == 2
    assert cause in capsys.readouterr().err


def test_the_boundary_command_loads_no_heavy_library():
    script = (
        "import sys; from adamphase.cli.main import main; main(['boundary']); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "numpy" in loaded
    assert not {"pandas", "pyarrow", "hydra", "ray", "scipy.optimize", "flint"} & set(loaded)


def test_eps_and_lam_axes_repeat_no_transform(sweep, workspaces):
    table = sweep("drift", lam=[1, 3], eps={"log": [1e-8, 1e8], "num": 50}, C=[100, 1e4, 1e6])
    assert sum(work["transforms"] for work in workspaces) == 3
    expected = adamphase.drift(C=table["C"], eps=table["eps"], lam=table["lam"])
    assert (table["drift"] == expected).all()
    assert (table["verdict"] == np.where(expected < 0, "ascends", "descends")).all()


def test_a_boundary_sweep_shares_its_transform_along_lam(sweep, workspaces):
    table = sweep("boundary", C=[100, 1e4], lam=[1, 2])
    assert sum(work["transforms"] for work in workspaces) == 2
    assert table["eps_star"].tolist() == [0, 0, adamphase.boundary(), adamphase.boundary(lam=2)]


def test_a_sweep_along_another_axis_lists_the_crossings(sweep):
    cell = {"beta1": 0.996, "C": 44, "eps": 0}
    table = sweep("boundary", solve_for="beta2", delta=[0.005, 5], **cell)
    expected = adamphase.boundary(solve_for="beta2", delta=0.005, **cell)
    assert table["crossing_count"].tolist() == [2, 0]
    assert list(table["crossings"][0][:2]) == expected.values.tolist()
    assert table["beta2_star"][0] == expected.star
    assert table["beta2_star"].isna().tolist() == [False, True]
    assert table["below"].tolist() == ["descends", "descends"]


def test_an_undecided_threshold_is_null_and_the_report_says_so(sweep, tmp_path):
    table = sweep("boundary", C=[100, ONSET, 1e4], lam=[1, 2])
    assert table["eps_star"].isna().tolist() == (table["C"] == ONSET).tolist()
    assert "undecided" in (tmp_path / "out/report/index.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_released_store_has_its_wrong_cells_computed_again_and_no_others(tmp_path):
    """The first release wrote `faint_store`. Never write that folder again."""
    out = shutil.copytree(Path(__file__).with_name("faint_store"), tmp_path / "out")
    released, stages = set(shard_files(out)), ("threshold", "critical", "drift")
    old = {stage: adamphase.load(out, stage) for stage in stages}
    for _ in range(2):
        adamphase.rerun(out, [f"out={out}", "engine=inline"], quiet=True)
        added = pd.concat(map(pd.read_parquet, set(shard_files(out)) - released))
        assert added["delta"].tolist() == [1e-30] * 3
    adamphase.rerun(out, [f"out={tmp_path / 'fresh'}", "engine=inline"], quiet=True)
    for stage in stages:
        table = adamphase.load(out, stage)
        pd.testing.assert_frame_equal(
            table, adamphase.load(tmp_path / "fresh", stage), rtol=0, atol=0
        )
        assert not table.equals(old[stage])
    for row in adamphase.load(out, "threshold").itertuples():
        proof = adamphase.certify(C=row.C, delta=row.delta, beta2=row.beta2)
        assert row.eps_star == pytest.approx(proof.eps_star_upper, rel=1e-10)


def test_a_sweep_takes_finite_laws_and_presets(sweep):
    table = sweep("drift", optimizer=["adam", "optax_rmsprop"], clip=200, **LAW)
    assert table["eps_inside"].tolist() == [False, True]
    expected = [adamphase.drift(optimizer=name, clip=200, **LAW) for name in table["optimizer"]]
    assert table["drift"].tolist() == expected


def test_a_sweep_refuses_a_rule_that_is_not_covered(sweep):
    with pytest.raises(adamphase.InputError, match="running maximum"):
        sweep("drift", optimizer=["adam", "amsgrad"])
