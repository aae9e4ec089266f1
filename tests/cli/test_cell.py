"""`adamphase cell`. The explorer's tests run it for every kind of task."""

import pytest

import adamphase
from adamphase.cli.main import main


def test_it_prints_the_row_in_full_and_leaves_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["cell", "drift", "C=1e3", "lambda=2"]) == 0
    row = dict(map(str.split, capsys.readouterr().out.splitlines()))
    assert float(row["drift"]) == adamphase.drift(C=1e3, lam=2)
    assert row["verdict"] == "ascends"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("words", "error"),
    [
        ("drift C=10,20", "C = "),
        ("drift Cc=10", "Cc"),
        ("drif", "drift"),
        ("sample seed=x", "seed"),
    ],
)
def test_bad_input_is_named(words, error, capsys):
    assert main(["cell", *words.split()]) == 2
    assert error in capsys.readouterr().err
