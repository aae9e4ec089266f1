"""The command `tokens` and its sweeps give what the function gives."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import adamphase
from adamphase.cli.main import main
from driving import ON_RAY, run_inline, succeed, table_bytes, write_sweep

COUNTS = {"the": 9000, ",": 4000, "NA": 300, "7": 20, "rare": 3, "unseen": 0}
GRID = {"counts": "counts.json", "batch": [1, 8, 64], "beta2": [0.9, 0.99]}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("counts.json").write_text(json.dumps(COUNTS))
    write_sweep(Path("s.yaml"), "tokens", GRID)


def test_the_command_prints_the_forecast_and_writes_its_table(capsys):
    assert main(["tokens", "counts.json", "batch=4", "beta2=0.9", "csv=out.csv"]) == 0
    forecast = adamphase.tokens(COUNTS, batch=4, beta2=0.9)
    assert capsys.readouterr().out == f"{forecast}\n"
    table = pd.read_csv("out.csv", keep_default_na=False, na_values={"ratio": [""]})
    assert table["token"].tolist() == list(COUNTS)
    np.testing.assert_allclose(table["ratio"], forecast.tokens["ratio"])


def test_a_token_in_the_table_is_no_formula():
    Path("counts.json").write_text(json.dumps({"=1+1": 90, "@a": 5, " -x": 3, "b=": 1}))
    assert main(["tokens", "counts.json", "batch=4", "csv=out.csv"]) == 0
    assert pd.read_csv("out.csv")["token"].tolist() == ["'=1+1", "'@a", "' -x", "b="]


def test_json_keeps_every_bit(capsys):
    assert main(["tokens", "4096", "--json", "batch=256", "beta2=0.95", "target=0.01"]) == 0
    answer = json.loads(capsys.readouterr().out)
    forecast = adamphase.tokens(4096, batch=256, beta2=0.95, target=0.01)
    assert (answer["excess_loss"], answer["drift"]) == (forecast.excess_loss, forecast.drift)
    assert answer["remedies"]["batch"] == vars(forecast.remedies["batch"])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("4096", "batch is missing"),
        ("batch=256", "counts first"),
        ("4096 batch=1,024", "thousands"),
        ("4096 batch=8,16", "one value"),
        ("4096 batch=8 beta=0.9", "Did you mean"),
        ("4096 batch=8 beta2=0.2", "beta2 = 0.2"),
        ("50,257 batch=8", "no such file"),
        ("1e9 batch=8", "vocabulary's size"),
        ("counts.json batch=8 csv=./counts.json", "write over"),
        ("counts.json batch=8 csv=no/folder.csv", "'no'"),
    ],
)
def test_the_command_refuses_briefly(words, message, capsys):
    assert main(["tokens", *words.split()]) == 2
    error = capsys.readouterr().err
    assert message in error
    assert len(error) < 200


@pytest.mark.slow
def test_the_table_has_the_bits_of_the_python_call_on_ray_too():
    both = "grid.counts=[counts.json,300]"
    run_inline("s.yaml", "a", both)
    table = adamphase.load("a")
    assert len(table) == 12
    for row in table.itertuples():
        counts = 300 if row.counts == "Zipf 300" else COUNTS
        forecast = adamphase.tokens(counts, batch=row.batch, beta2=row.beta2)
        for name in ("excess_loss", "rarest_ratio", "drift"):
            assert getattr(row, name) == getattr(forecast, name)
    succeed("run", "s.yaml", "out=b", both, ON_RAY, "engine.workers=1")
    assert table_bytes(Path("b")) == table_bytes(Path("a"))


@pytest.mark.slow
def test_results_follow_the_counts_and_not_their_file():
    assert run_inline("s.yaml", "a").computed == 6
    np.save("other.npy", 2 * np.array([*COUNTS.values()])[::-1])
    assert run_inline("s.yaml", "a", "grid.counts=[other.npy,counts.json]").computed == 0
    Path("counts.json").write_text(json.dumps(COUNTS | {"rare": 4}))
    assert run_inline("s.yaml", "a").computed == 6


def test_rerun_needs_only_the_store():
    np.save("many  counts.npy", np.random.default_rng(0).pareto(1, 20_000).round())
    Path("beside").mkdir()
    Path("counts.json").rename("beside/counts.json")
    tied = {"counts": ["counts.json", "many  counts.npy"], "batch": [4, 64]}
    stages = {"both": {"task": "tokens", "grid": [{"tied": tied}]}}
    Path("beside/s.yaml").write_text(json.dumps({"stages": stages}))
    run_inline("beside/s.yaml", "a")
    for name in ("beside/counts.json", "beside/s.yaml", "many  counts.npy"):
        Path(name).unlink()
    assert adamphase.status("a").state == "complete"
    assert adamphase.rerun("a", ["out=b", "engine=inline"], quiet=True).computed == 2
    assert table_bytes(Path("b")) == table_bytes(Path("a"))
    assert Path("b/config.yaml").read_text() == Path("a/config.yaml").read_text()


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("grid.counts=missing.json", "missing.json: There is no such file"),
        ("grid.counts=1", "vocabulary's size = 1"),
        ("grid.counts='x holds tokens at frequencies: 1 at 0.5'", "damaged"),
        ("grid.eps=1e-50", "must be 0, or"),
        ("grid.C=10", r"with counts=counts.json \(\w{6}\): Unknown parameter 'C'"),
        (f"grid.counts=[{','.join(['wide.npy'] * 12)}]", "fewer files"),
    ],
)
def test_a_bad_sweep_is_refused_before_it_starts(word, message):
    np.save("wide.npy", np.logspace(0, 20, 20_000))
    with pytest.raises(adamphase.InputError, match=message):
        run_inline("s.yaml", "a", word)
    assert not Path("a").exists()


@pytest.mark.slow
def test_the_packaged_report_gives_the_least_beta2():
    run_inline("tokens", "a", "grid.counts=4096", "grid.batch=[256,1024,1e6]")
    table = pd.read_csv("a/report/tables/tokens_least_beta2.csv", dtype=str)
    least = adamphase.tokens(4096, batch=256, beta2=0.9).remedies["beta2"].value
    assert 0.97 < (1 - float(table["least β₂"][0])) / (1 - least) <= 1
    assert table["least β₂"][2] == "0.9 or less"
    assert Path("a/report/figures/tokens_excess_loss_map.png").exists()
    assert "understates" in Path("a/report/index.html").read_text("utf-8")


def test_the_packaged_report_shows_a_sweep_that_is_no_map():
    run_inline("tokens", "a", "grid.batch=256", "grid.beta2=[0.9,0.95,0.99]")
    assert list(Path("a/report/figures").glob("tokens_excess_loss*.png"))
