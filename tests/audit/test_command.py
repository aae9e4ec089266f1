import json

import numpy as np
import pytest

from adamphase.cli.main import main
from adamphase.resources import packaged

EXAMPLE = str(packaged("data") / "example_gradients.csv")


@pytest.mark.parametrize(("mean", "code"), [(0.5, 0), (0, 3), (np.nan, 2)])
def test_exit_codes_without_an_alarm(tmp_path, mean, code):
    np.save(tmp_path / "log.npy", np.random.default_rng(0).standard_normal(2000) + mean)
    assert main(["check", str(tmp_path / "log.npy")]) == code


def test_an_alarm_in_words_and_in_json(capsys):
    assert main(["check", EXAMPLE, "beta2=0.95"]) == 1
    assert "Remedies" in capsys.readouterr().out
    assert main(["check", EXAMPLE, "--json", "beta2=0.95"]) == 1
    answer = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)
    assert {row["parameter"]: row["verdict"] for row in answer["coordinates"]} == {
        "steady": "follows",
        "noise": "undecided",
        "spiky": "opposes",
        "rare_label": "stalls",
    }


def test_the_page_escapes_names_and_replaces_only_its_own_kind(tmp_path, capsys):
    log, page = tmp_path / "log.csv", tmp_path / "check.html"
    text = (packaged("data") / "example_gradients.csv").read_text().replace("spiky", "<b>$x")
    log.write_text(text)
    for _ in range(2):
        assert main(["check", str(log), "beta2=0.95", f"html={page}"]) == 1
    html = page.read_text(encoding="utf-8")
    assert (html.count("data:image/png"), "<b>" in html, "&lt;b&gt;$x" in html) == (3, False, True)
    assert main(["check", str(log), "beta2=0.95", f"html={log}"]) == 2
    assert "is not the page of a check" in capsys.readouterr().err
    assert log.read_text() == text
    assert sorted(tmp_path.iterdir()) == [page, log]
