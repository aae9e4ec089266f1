"""The example on real text, with half of its words and steps."""

import runpy
from pathlib import Path

import pytest

import adamphase
from adamphase.cli.main import main
from peers import peer

pytestmark = pytest.mark.slow

torch = peer("torch")
SIZE, STEPS = 2048, 3000


def test_the_harm_is_forecast_seen_and_repaired(tmp_path):
    torch.set_num_threads(1)
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "rare_tokens.py"))
    corpus = example["Corpus"](SIZE)
    is_rare = corpus.counts / corpus.counts.sum() * 256 < 1 / 50
    assert is_rare.sum() > 300

    def flagged_share(result):
        assert set(result.rows.query("verdict == 'biased'")["parameter"]) <= {"words"}
        return (result.rows.query("parameter == 'words'")["verdict"][is_rare] == "biased").mean()

    model, optimizer = example["start"](corpus, 0.95)
    watcher = adamphase.watch(optimizer, model=model)
    adamphase.record(optimizer, tmp_path / "run.grads", model=model)
    harmed, found = example["train"](model, optimizer, corpus, STEPS), watcher.result()
    assert flagged_share(found) >= 0.8
    assert main(["check", str(tmp_path / "run.grads")]) in (1, 3)

    healthy, control = example["watched_run"](corpus, STEPS, 0.999)
    fixed, after = example["watched_run"](corpus, STEPS, 0.95, found.fix)
    assert max(flagged_share(control), flagged_share(after)) <= 0.05
    assert harmed - fixed >= 0.8 * (harmed - healthy)
    forecast = adamphase.tokens(corpus.counts, batch=256, beta2=0.95).excess_loss
    assert forecast < harmed - healthy < 10 * forecast
