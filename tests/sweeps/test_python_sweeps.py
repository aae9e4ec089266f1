"""Sweeps given as dicts, and what `report=none` leaves."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from omegaconf import OmegaConf

import adamphase
from adamphase.sweeps.config import config_of_sweep
from driving import table_bytes

PLAIN = {"task": "drift", "grid": {"C": [10, 20, 30]}, "engine": "inline", "report": None}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "axis",
    [
        np.array([10.0, 20, 30]),
        np.arange(10, 31, 10),
        range(10, 31, 10),
        (10, np.float32(20), np.int64(30)),
        pd.Series([10, 20, 30]),
        {"linear": (10, np.float64(30)), "num": np.int64(3)},
    ],
)
def test_any_sequence_is_an_axis(axis):
    adamphase.run(PLAIN | {"grid": {"C": axis}}, out=Path("a"), quiet=True)
    table = adamphase.load("a")
    assert table["C"].tolist() == [10, 20, 30]
    assert table["drift"].tolist() == adamphase.drift(C=[10, 20, 30]).tolist()


def test_a_dict_is_planned_stored_and_left_as_it_was():
    sweep = {"defaults": ["quick"], **PLAIN, "grid": {"C": np.geomspace(10, 1e4, 50), "beta2": 0.9}}
    before = repr(sweep)
    assert adamphase.plan(sweep, out="a").stages[0].cells == 50
    assert adamphase.run(sweep, ["out=b"], out="a", quiet=True).computed == 50
    assert adamphase.load("a")["C"].tolist() == sweep["grid"]["C"].tolist()
    adamphase.rerun("a", ["out=b", "engine=inline"], quiet=True)
    assert table_bytes("a") == table_bytes("b")
    assert repr(sweep) == before


def test_a_dict_config_follows_overrides_and_the_config_around_it():
    own = OmegaConf.create({"task": "drift", "spike": 5, "grid": {"C": "${spike}"}})
    assert config_of_sweep(own, ["spike=7"]).grid == {"C": 7}
    outer = OmegaConf.create({"seed": 9, "sweep": {"task": "drift", "grid": {"C": "${seed}"}}})
    assert config_of_sweep(outer.sweep).grid == {"C": 9}


@pytest.mark.parametrize(
    ("sweep", "words"),
    [
        (PLAIN | {"gird": {}}, "Did you mean 'grid'"),
        (PLAIN | {"grid": {"C": len}}, "C cannot be a builtin"),
        (PLAIN | {"grid": {"C": range(2, 10**12)}}, "over 10,000,000 values"),
        (PLAIN | {"grid": {"C": np.array([5, np.nan])}}, "C = nan"),
        (PLAIN | {"grid": {"C": np.full((2, 2), 5)}}, "C takes one value"),
        (PLAIN | {"grid": {"optimizer": len}}, "must be an adamphase.Rule"),
        (PLAIN | {"grid": {"law": len}}, "is no law"),
        (OmegaConf.create({"task": "${nothing}"}), "nothing"),
        ({}, "`task` is missing"),
    ],
)
def test_bad_dicts_are_refused(sweep, words):
    with pytest.raises(adamphase.InputError, match=words):
        adamphase.run(sweep)


@pytest.mark.parametrize("overrides", [iter(["seed=1"]), [1], None])
def test_overrides_that_are_no_list_of_words_are_refused(overrides):
    with pytest.raises(adamphase.InputError, match="must be a list"):
        adamphase.run(PLAIN, overrides)


@pytest.mark.slow
@pytest.mark.parametrize("word", ["report=none", "report=null"])
def test_a_report_that_was_left_out_can_be_made_later(word):
    sweep = PLAIN | {"report": "auto"}
    result = adamphase.run(sweep, [word], out="a", quiet=True)
    assert (result.report, Path("a/report").exists()) == ("", False)
    assert "Report" not in str(result)
    assert adamphase.verify("a").is_sound
    page = Path(adamphase.make_report("a").report)
    assert page.is_file()
    assert adamphase.run(sweep, [word], out="a", quiet=True).report == str(page)
