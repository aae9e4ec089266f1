"""The sentences that open the automatic report."""

import numpy as np
import pandas as pd
import pytest

from adamphase.report import render
from adamphase.report.auto import overview
from driving import run_inline, write_sweep
from report.made_up import CASES, drift, grid, located, run_view, stage_view, unfinished


def text_of(page):
    return " ".join(each for each in page.lead if isinstance(each, str)).replace(
        "\N{NO-BREAK SPACE}", " "
    )


@pytest.fixture
def opening(tmp_path, monkeypatch):
    pages = []
    monkeypatch.setattr(render, "write_page", lambda page, *_: pages.append(page))

    def run(task, grid):
        run_inline(write_sweep(tmp_path / "s.yaml", task, grid), tmp_path / "out")
        return text_of(pages[-1])

    return run


def test_a_map_of_thresholds(opening):
    # The onset is at C = 4.6, 22.6 and 202.6.
    text = opening("boundary", {"beta2": [0.9, 0.99, 0.999], "C": [2, 10, 100, 1000, 1e4]})
    assert text == (
        "This sweep computes the value of ε at which Adam turns between ascent and descent. "
        "The gradients follow the spike law: a spike is C times as large as the others. "
        "Its 15 cells vary β₂ and C. "
        "Adam ascends (climbs the loss) at some ε in 9 of the 15 cells. "
        "All of those have C ≥ 10. It ascends in every cell with C ≥ 1000. "
        "The values of ε* run from 0 to 21320. "
        "On the map, the colour gives ε*. The ascent lies below that value of ε. "
        "Any black line parts the cells that ascend from those that do not."
    )


@pytest.mark.parametrize(
    ("task", "grid", "said", "unsaid"),
    [
        (
            "drift",
            {"values": [1, -300], "probabilities": [0.996, 0.004], "beta2": [0.9, 0.99, 0.9999]},
            ["in 2 of the 3 cells. Those are the cells with β₂ ≤ 0.99.", "tinted side"],
            ["spike"],
        ),
        (
            "drift",
            {"optimizer": "adopt", "C": [10, 1e4]},
            ["The optimizer adopt ascends (climbs the loss) in none of the 2 cells"],
            ["Adam"],
        ),
        (
            "drift",
            {"C": {"linear": [202.5, 202.7], "num": 21}},
            ["in 14 of the 21 cells. Those are the cells with C ≥ 202.57."],
            [],
        ),
        ("drift", {"C": [10, 1234.56, 1e4]}, ["cells with C ≥ 1234."], []),
        ("drift", {"eps": [0, 1234.12, 1e6]}, ["cells with ε ≤ 1235."], []),
        ("drift", {"C": [202.56, 202.57]}, ["That is the cell with C ≥ 202.57."], []),
        ("drift", {"C": [10, 1e4], "batch": 4}, ["are modified by batch = 4."], []),
        ("drift", {"optimizer": ["adam", "nadam"]}, ["of each optimizer"], ["modified"]),
        ("drift", {"clip": [0, 1.01, 100]}, ["vary clip"], ["clip ≤", "clip ≥"]),
        (
            "boundary",
            {"solve_for": "C", "beta2": [0.9, 0.99]},
            ["at some C in all 2 cells", "lies above that value of C"],
            [],
        ),
        ("boundary", {"solve_for": ["eps", "lam"], "C": [10, 1e4]}, ["of ε or λ"], ["climbs"]),
        (
            "trajectory",
            {"optimizer": ["adam", "sgd"], "beta2": 0.9, "C": 50, "delta": 0.5, "steps": 1e5},
            ["That is the cell with optimizer = adam."],
            [],
        ),
        ("finite_sum", {"steps": 1000, "beta2": [0.9, 0.99]}, ["final x run from"], ["ascen"]),
    ],
)
def test_the_sentences_follow_the_task_the_optimizer_and_the_law(opening, task, grid, said, unsaid):
    text = opening(task, grid)
    assert [part for part in [*said, *unsaid] if part in text] == said, text


def test_nothing_is_claimed_for_cells_without_a_result(tmp_path):
    cells = unfinished(drift(grid(C=[10, 2e3, 1e4, 1e5])), [3])
    text = text_of(overview.page(run_view(stage_view(tmp_path, cells))))
    assert "in 2 of the 4 cells. All of those have C ≥ 2000." in text
    assert "The question is open in 1 of the 4 cells." in text
    assert "every cell" not in text


def test_the_order_of_a_partial_run_makes_no_condition(tmp_path):
    cells = unfinished(drift(grid(beta1=[0, 0.9], C=[10, 1e4])), [2, 3])
    text = text_of(overview.page(run_view(stage_view(tmp_path, cells))))
    assert "in 1 of the 4 cells. The question is open in 2" in text


def test_a_parameter_that_some_rows_lack_bounds_nothing(tmp_path):
    cells = pd.concat([grid(beta2=[0.9, 0.99999]), grid(beta2=[np.nan])]).assign(drift=[-1, 1, -1])
    text = text_of(overview.page(run_view(stage_view(tmp_path, cells))))
    assert "in 2 of the 3 cells. In the picture" in text


def test_an_undecided_search_does_not_count_as_ascent(tmp_path):
    text = text_of(overview.page(run_view(stage_view(tmp_path, located()))))
    assert "is shown to ascend (climb the loss) at some C in 7 of the 9 cells" in text
    assert "open in 1 of the 9" in text


def test_each_of_several_stages_opens_with_its_own_sentences(tmp_path):
    stages = (stage_view(tmp_path, CASES[name], name) for name in ("all_ascend", "own_kind"))
    first, second = overview.page(run_view(*stages)).sections
    assert "in all 100 cells" in first.blocks[1]
    assert second.blocks[1].startswith("The values of loss run from 3.162 to 10¹²")
