"""The lines, colours and marks on a map."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb

import adamphase
from adamphase.report import style
from adamphase.report.scales import nines
from report.drawn import black_line, drawn_figures, legend
from report.made_up import BETA2, CASES, C, grid, located, run_view, searched, stage_view


def map_of(folder, cells):
    figures = drawn_figures(run_view(stage_view(folder, cells)))
    ((panel,),) = (panels for name, panels in figures.items() if name.endswith("_map"))
    return panel


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    cells = grid(beta2=1 - np.logspace(-1, -5, 121), C=np.geomspace(2, 1e7, 121))
    cells["eps_star"] = adamphase.boundary(beta2=cells["beta2"].values, C=cells["C"].values)
    return map_of(tmp_path_factory.mktemp("quick"), cells.drop(columns="eps"))


def test_the_onset_is_drawn_to_a_fiftieth_of_a_cell(quick):
    beta2, drawn = black_line(quick).T
    exact = adamphase.boundary(solve_for="C", eps=0, beta2=beta2).star
    assert len(beta2) > 121
    assert np.abs(np.log(drawn / exact)).max() < np.log(1e7 / 2) / 120 / 50


@pytest.mark.parametrize(("size", "share"), [(24, 0.15), (48, 0.06)])
def test_the_onset_does_not_wobble_on_a_coarser_map(tmp_path, size, share):
    cells = grid(beta2=1 - np.logspace(-1, -5, size), C=np.geomspace(2, 1e7, size))
    cells["eps_star"] = adamphase.boundary(beta2=cells["beta2"].values, C=cells["C"].values)
    beta2, drawn = black_line(map_of(tmp_path, cells.drop(columns="eps"))).T
    exact = adamphase.boundary(solve_for="C", eps=0, beta2=beta2).star
    assert np.abs(np.log(drawn / exact)).max() < share * np.log(1e7 / 2) / (size - 1)


def test_a_straight_threshold_has_its_onset_in_the_exact_place(tmp_path):
    cells = grid(beta2=BETA2, C=np.linspace(100, 200, 21))
    cells = cells.drop(columns="eps").assign(eps_star=(cells["C"] - 131).clip(0))
    np.testing.assert_allclose(black_line(map_of(tmp_path, cells))[:, 1], 131)


def test_the_colours_end_at_the_onset_and_not_at_the_cells_edges(quick):
    quick.figure.canvas.draw()
    pixels = np.asarray(quick.figure.canvas.buffer_rgba())[::-1, :, :3] / 255
    x, y = quick.transData.transform(black_line(quick))[5:-5].astype(int).T
    np.testing.assert_allclose(pixels[y - 3, x], [to_rgb(style.PALE)] * len(x), atol=0.01)
    assert pixels[y + 2, x].mean(axis=1).max() < 0.5


def test_each_label_of_a_contour_lies_where_the_threshold_has_that_value(quick):
    assert [text.get_text() for text in quick.texts] == [
        "10⁷",
        "10⁶",
        "10⁵",
        "10⁴",
        "10³",
        "10²",
        "10",
    ]
    beta2, C = np.transpose([text.get_position() for text in quick.texts])
    expected = 10.0 ** np.arange(7, 0, -1)
    np.testing.assert_allclose(adamphase.boundary(beta2=beta2, C=C), expected, rtol=0.01)


def test_a_floor_at_a_power_of_ten_gets_no_contour(tmp_path):
    cells = grid(beta2=BETA2, C=C).assign(loss=lambda cells: cells["C"].clip(1e3))
    assert {text.get_text() for text in map_of(tmp_path, cells).texts} == {"10⁴", "10⁵"}


def test_a_threshold_that_jumps_to_zero_has_its_onset_between_the_cells(tmp_path):
    cells = CASES["boundary_map"].assign(eps_star=lambda cells: 5.0 * (cells["C"] > C[20]))
    np.testing.assert_allclose(black_line(map_of(tmp_path, cells))[:, 1], np.sqrt(C[20] * C[21]))


@pytest.mark.parametrize("size", [5, 100])
def test_a_line_parts_never_ascends_from_always_ascends(tmp_path, size):
    beta2 = 1 - np.logspace(-1, -5, size)
    cells = grid(beta2=beta2, delta=np.linspace(0.1, 1, size)).drop(columns="C")
    below = np.where(cells["beta2"] <= beta2[2], "ascends", "descends")
    panel = map_of(tmp_path, searched(cells, np.nan, below))
    assert legend([panel]) == {"always ascends", "never ascends", "onset of ascent"}
    np.testing.assert_allclose(nines(black_line(panel)[:, 0]), nines(beta2[2:4]).mean())


def test_a_critical_c_has_logarithmic_colours(tmp_path):
    cells = grid(beta2=BETA2[:3], delta=[0.1, 0.2, 0.3]).drop(columns="C")
    panel = map_of(tmp_path, searched(cells, np.geomspace(2, 8, 9), "descends"))
    assert panel.figure.axes[1].get_yscale() == "log"


def test_searches_that_did_not_finish_have_their_own_marks(tmp_path):
    cells = located()
    figures = drawn_figures(run_view(stage_view(tmp_path, cells)))
    doubts = {"budget ran out", "undecided in part of the range", "undecided"}
    for kind, columns in (("map", ["beta2", "delta"]), ("curves", ["beta2", "C_star"])):
        (panel,) = figures[f"cells_C_star_{kind}"]
        assert doubts <= legend([panel])
        for marker, row in (("X", 1), ("d", 2)):
            marks = [line.get_xydata() for line in panel.lines if line.get_marker() == marker]
            pd.testing.assert_frame_equal(
                pd.DataFrame(np.vstack(marks), [row], columns), cells.loc[[row], columns]
            )
