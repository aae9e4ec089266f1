from dataclasses import replace
from importlib import import_module

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import adamphase
from adamphase.report.figures import render_figure
from adamphase.report.page import Figure, Table
from adamphase.report.paper.summary import page
from adamphase.report.tables import TableText

pytestmark = pytest.mark.slow

# The cells at C = 100 take most of the sampling time, and no verdict rests on their samples.
QUICKER = ["engine=inline", "stages.sampled_boundary.grid.samples=3e5"]


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    """The run's folder, and a view of it whose tables outlive the run."""
    out, views = tmp_path_factory.mktemp("paper"), []
    publish = import_module("adamphase.workflow.publish")
    write_report = publish.write_report

    def keep_view(run, folder):
        views.append(run)
        write_report(run, folder)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(publish, "write_report", keep_view)
        adamphase.run("paper", overrides=[f"out={out}", *QUICKER])
    stages = {n: replace(s, path=out / "tables" / s.path.name) for n, s in views[-1].stages.items()}
    return out, replace(views[-1], stages=stages)


def edited(run, folder, stage, edit):
    frame = edit(pd.read_parquet(run.stages[stage].path))
    pq.write_table(pa.Table.from_pandas(frame, preserve_index=False), folder / stage)
    return replace(
        run, stages=run.stages | {stage: replace(run.stages[stage], path=folder / stage)}
    )


def verdicts(run):
    _, claims, found, _ = page(run).sections[0].blocks[0].columns
    return dict(zip(claims.values, map(str, found.values), strict=True))


def test_the_main_result_holds_and_the_errata_are_found(paper):
    claims = pd.read_csv(paper[0] / "report/tables/claims.csv").set_index("claim").verdict
    doubted = {
        "Hoeffding": "fails",
        "Corollary 5": "partly",
        "monotonically": "fails",
        "printed 95% intervals": "partly",
        "overshoots": "partly",
        "Momentum": "partly",
        "At ε = 3000": "partly",
        "316": "fails",
        "Proposition 3": "vacuous",
    }
    for claim, verdict in claims.items():
        assert verdict == next((doubted[key] for key in doubted if key in claim), "holds"), claim
    html = (paper[0] / "report/index.html").read_text(encoding="utf-8")
    assert html.count(">erratum<") == len(doubted)
    assert "the main result is proved" in html


def test_every_table_and_figure_is_written_in_every_format(paper):
    report = paper[0] / "report"
    for part in "5_1_drift*", "5_2_eps*", "5_2_boundary", "5_3_trajectories", "5_4_loss*":
        suffixes = {path.suffix for path in report.glob(f"tables/{part}.*")}
        assert suffixes == {".parquet", ".csv", ".md", ".tex"}
    assert len(list(report.glob("figures/*.png"))) == len(list(report.glob("figures/*.pdf"))) == 5
    assert (report / "index.html").read_text(encoding="utf-8").count('src="data:image/png') == 5


@pytest.mark.parametrize("name", ["5_1_drift_at_defaults", "5_2_eps_sweep"])
def test_sampled_drifts_agree_with_printed_and_exact_ones(paper, name):
    table = pd.read_parquet(paper[0] / f"report/tables/{name}.parquet")
    for source in "printed", "reproduced":
        assert ((table[source] - table.exact).abs() < 3.5 * table.reproduced_error).all()


def test_the_boundary_is_sampled_and_enclosed(paper):
    table = pd.read_parquet(paper[0] / "report/tables/5_2_boundary.parquet")
    proved = pd.read_parquet(paper[0] / "report/tables/5_2_boundary_proved.parquet")
    assert table.exact.between(table.reproduced_lower, table.reproduced_upper).sum() >= 11
    assert list(table.exact) == pytest.approx(list(proved.upper), rel=1e-9)


@pytest.mark.parametrize(
    ("stage", "change", "claim", "verdict"),
    [
        ("certificates", {"verdict": "descends"}, "At its defaults", "fails"),
        ("long_runs", {"verdict": "undecided"}, "With ε = 0.01", "undecided"),
        ("trajectories", {"predicted_slope": 1.0}, "Runs move", "fails"),
        ("trajectories", {"denominator_min": 310, "denominator_max": 320}, "AMSGrad's", "holds"),
        ("exact_drift", {"status": "pending"}, "D changes sign", "not run"),
        ("boundary", {"delta": 0.2}, "The boundary grows", "not run"),
        ("projected", {"distance": 1e7}, "Proposition 3", "fails"),
        ("projected", {"distance": 0.9}, "Projected Adam", "partly"),
        ("exact_drift", {"clip": 10.0}, "D changes sign", "not run"),
        ("trajectories", {"project": True}, "Neither a decaying", "not run"),
    ],
)
def test_verdicts_follow_the_tables(paper, tmp_path, stage, change, claim, verdict):
    found = verdicts(edited(paper[1], tmp_path, stage, lambda frame: frame.assign(**change)))
    assert [found[text] for text in found if text.startswith(claim)] == [verdict]


@pytest.mark.parametrize("kept", [slice(0), slice(1, None, 2)])
def test_a_partial_run_still_has_its_page(paper, tmp_path, kept):
    run = paper[1]
    for stage in run.stages:
        run = edited(run, tmp_path, stage, lambda frame: frame[kept])
    run.stages.pop("long_runs")
    assert "not run" in verdicts(run).values()
    whole = page(run)
    for block in (*whole.lead, *(block for section in whole.sections for block in section.blocks)):
        if isinstance(block, Figure):
            assert render_figure(block, ["png"])["png"].startswith(b"\x89PNG")
        elif isinstance(block, Table):
            assert "nan" not in str(TableText(block).rows)
