"""The packaged sweep `realistic`, with coarser maps."""

import html
import re
import shutil

import pandas as pd
import pytest

import adamphase
from driving import run_inline, shard_files

pytestmark = pytest.mark.slow

COARSE = [f"stages.{axis}_map.grid.C.num=9" for axis in ("batch", "noise", "burst")]
FIGURES = {
    *(f"{axis}_map_drift_map" for axis in ("batch", "noise", "burst")),
    *(f"tail_curves_drift_curves_{axis}_beta2" for axis in ("tail", "sigma")),
    *(f"{name}_curves_drift_curves" for name in ("clip", "adopt")),
}


def text_of(out):
    page = (out / "report" / "index.html").read_text(encoding="utf-8")
    return " ".join(html.unescape(re.sub("<[^>]*>", "", page)).split())


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    out = tmp_path_factory.mktemp("realistic")
    run_inline("realistic", out, *COARSE)
    return out


@pytest.mark.parametrize(
    "answer",
    [
        "(β₂ = 0.999), Adam ascends up to a batch of 4 at C = 1000, up to a batch of 49 at "
        "C = 10000, and up to a batch of 4950 at C = 10⁶.",
        "(β₂ = 0.95), Adam ascends up to a batch of 165 at C = 1000, up to a batch of 1653 at "
        "C = 10000, and up to a batch of 165319 at C = 10⁶.",
        "(β₂ = 0.999), Adam ascends up to noise of deviation 61.18 at C = 1000, up to noise of "
        "deviation 678.9 at C = 10000, and up to noise of deviation 68586 at C = 10⁶.",
        "(β₂ = 0.95), Adam ascends up to noise of deviation 382.2 at C = 1000, up to noise of "
        "deviation 3833 at C = 10000, and up to noise of deviation 383443 at C = 10⁶.",
        "(β₂ = 0.999), Adam ascends beyond C = 202.6 when they are independent, beyond C = 15.68 "
        "with bursts of 10 steps, and beyond C = 3.05",
        "On Lomax gradients, Adam ascends up to a tail index of 2.687 at β₂ = 0.95, and up to a "
        "tail index of 1.45 at β₂ = 0.999.",
        "On lognormal gradients, Adam ascends beyond σ = 1.201 at β₂ = 0.95, and beyond σ = 2.265",
        "On Student's t gradients, Adam never ascends at β₂ = 0.95, nor at β₂ = 0.999.",
        "Adam descends with no clip (D = +0.00401), and ascends with a clip of 10 (D = −0.0734).",
        "ADOPT never ascends when they are independent, ascends beyond C =",
        "ADOPT descends when they are independent (D = +0.0339), and ascends with bursts of 2 "
        "steps (D = −0.251).",
    ],
)
def test_it_states_the_known_answers(finished, answer):
    assert answer in text_of(finished)


def test_simulated_runs_agree_on_both_sides_of_each_boundary(finished):
    table = pd.read_parquet(finished / "report/tables/runs.parquet").set_index("setting")
    assert table["exact"].between(table["lower"], table["upper"]).all()
    assert table["verdict"].tolist() == ["ascends" if D < 0 else "descends" for D in table["exact"]]
    assert table["verdict"].value_counts().to_dict() == {"ascends": 6, "descends": 5}
    exact = adamphase.drift(beta2=0.95, C=1e3, batch=64)
    assert table["exact"]["adam, spike, β₂ = 0.95, C = 1000, batch = 64"] == pytest.approx(exact)
    assert "The 99% interval holds the exact drift in 11 of 11 settings." in text_of(finished)


def test_each_question_has_its_figures(finished):
    assert {path.stem for path in finished.glob("report/figures/*.png")} == FIGURES


def test_the_answers_follow_overrides(tmp_path):
    stages = {
        "batch": "{task: boundary, grid: {solve_for: eps, optimizer: laprop, C: [10, 1e4]}}",
        "noise": "{task: boundary, grid: {solve_for: beta2, beta1: 0.99, C: 100}}",
        "burst": "{task: boundary, grid: {solve_for: C, eps: {log: [1, 100], num: 13}}}",
        "tails": "{task: certify, grid: {C: 100}}",
        "clip": "{task: drift, grid: {values: [-1, 1], probabilities: [0.5, 0.5]}}",
        "adopt": "{task: boundary, grid: {solve_for: burst, optimizer: adopt, batch: 2}}",
    }
    listed = ", ".join(f"{name}: {stage}" for name, stage in stages.items())
    (tmp_path / "changed.yaml").write_text(f"report: realistic\nstages: {{{listed}}}")
    run_inline(tmp_path / "changed.yaml", tmp_path / "out")
    text = text_of(tmp_path / "out")
    threshold = adamphase.boundary(optimizer="laprop")
    assert f"laprop never ascends at C = 10, and ascends up to ε = {threshold:.0f} at" in text
    assert re.search(r"Adam ascends between β₂ = [\d.]+ and β₂ = [\d.]+ at C = 100\.", text)
    assert "The table has 7 more settings." in text
    assert (tmp_path / "out/report/figures/burst_C_star_curves.png").exists()
    assert "Task certify, 1 cell." in text
    assert "Adam is undecided at β₂ = 0.999" in text
    assert "(β₂ = 0.9999, C = 10000, batch = 2), ADOPT ascends beyond bursts of 1." in text


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_partial_run_states_only_what_it_has(finished, tmp_path, kept):
    out = shutil.copytree(finished, tmp_path / "out")
    shards = shard_files(out)
    for path in [*shards[int(kept * len(shards)) :], out / "manifest.json"]:
        path.unlink()
    adamphase.make_report(out)
    text, whole = text_of(out), text_of(finished)
    assert "partial run" in text
    assert ("Adam ascends" in text) == bool(kept)
    assert ("This run has no results for this section." in text) or kept
    claims = re.findall(r"(?:up to|beyond) [^,]*? (?:at|with|when) \S+", text)
    assert [claim for claim in claims if claim not in whole] == []
