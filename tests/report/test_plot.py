"""`adamphase.plot`: what it draws is what the table holds."""

import io
import re

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.figure import Figure

import adamphase
from adamphase import InputError, plot
from adamphase.report import style
from driving import python, run_inline, write_sweep
from report.drawn import black_line

C = {"log": [10, 1e5], "num": 17}
BETA2 = {"near_one": [1e-1, 1e-3], "num": 17}


@pytest.fixture(autouse=True)
def no_windows():
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    def run(name, task, **grid):
        folder = tmp_path_factory.mktemp("plot")
        return run_inline(write_sweep(folder / "s.yaml", task, grid), folder / name, "report=none")

    return run


@pytest.fixture(scope="module")
def wide(sweep):
    return sweep("wide", "drift", beta1=[0, 0.9], beta2=BETA2, C=C, eps=[0, 1, 10, 100]).out


@pytest.fixture(scope="module")
def pair(sweep):
    return [
        sweep(name, "drift", beta2=BETA2, C=C, batch=size)
        for name, size in (("single", 1), ("batched", 8))
    ]


def labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def curve(ax, label):
    (line,) = (line for line in ax.lines if line.get_label() == label)
    return line.get_xydata()


def test_curves_hold_the_tables_values_and_name_every_parameter(wide):
    ax = plot(wide, x="C", beta2=[0.9, 0.99], eps=10)
    table = adamphase.load(wide).query("eps == 10")
    assert (ax.get_title(), ax.get_xlabel(), ax.get_ylabel()) == ("ε = 10", "C", "drift D")
    assert len(labels(ax)) == 5
    for beta1 in (0, 0.9):
        for beta2 in (0.9, 0.99):
            rows = table[(table["beta1"] == beta1) & np.isclose(table["beta2"], beta2)]
            drawn = curve(ax, f"β₁ = {beta1}, β₂ = {beta2}")
            np.testing.assert_array_equal(drawn, rows[["C", "drift"]])


@pytest.mark.parametrize(("x", "y"), [("C", "beta2"), ("beta2", "C")])
def test_a_map_is_red_where_the_table_ascends_on_the_axes_asked_for(wide, x, y):
    ax = Figure().add_subplot()
    assert plot(wide, x=x, y=y, beta1=0.9, eps=1, ax=ax) is ax
    table = adamphase.load(wide).query("beta1 == 0.9 and eps == 1").sort_values([y, x])
    red, _, blue, _ = ax.collections[0].get_array().reshape(-1, 4).T
    np.testing.assert_array_equal(red > blue, table["verdict"] == "ascends")
    corners = ax.collections[0].get_coordinates()[[0, -1], [0, -1]]
    np.testing.assert_allclose(corners, table[[x, y]].iloc[[0, -1]])
    assert ax.get_title() == "β₁ = 0.9, ε = 1"
    assert not plt.get_fignums()


def test_a_free_parameter_of_a_map_gets_titled_panels(wide):
    ax = plot(wide, "C", "beta2", eps=0)
    assert [panel.get_title() for panel in ax.figure.axes[:2]] == ["β₁ = 0", "β₁ = 0.9"]
    assert ax.figure.get_suptitle() == "ε = 0"


def test_without_arguments_it_draws_the_reports_picture_and_says_what_that_omits(wide):
    ax = plot(wide)
    assert (ax.get_ylabel(), ax.figure.axes[-2].get_xlabel()) == ("C", "β₂")
    assert "It shows 4 of the grid's choices of ε, β₁" in ax.figure.get_suptitle()


def test_a_list_gives_curves_also_without_x(pair):
    beta2 = adamphase.load(pair[0].out)["beta2"].unique()[:10]
    ax = plot(pair[0], beta2=beta2)
    assert (ax.get_xlabel(), len(ax.figure.axes), len(labels(ax))) == ("C", 1, 11)


def test_runs_are_overlaid_as_curves_with_what_sets_them_apart(pair):
    ax = plot(pair, x="C", beta2=0.99)
    assert ax.get_title() == "β₂ = 0.99"
    for label, batch in (("single (batch = 1)", 1), ("batched (batch = 8)", 8)):
        C, drift = curve(ax, label).T
        np.testing.assert_allclose(drift, adamphase.drift(C=C, beta2=0.99, batch=batch), rtol=1e-9)


def test_runs_are_overlaid_on_a_map_by_their_boundaries(pair):
    ax = plot(dict(zip("ab", pair, strict=True)), x="beta2", y="C")
    assert labels(ax)[2:] == ["a (batch = 1)", "b (batch = 8)"]
    ax.figure.canvas.draw()
    box = ax.get_legend().get_window_extent()
    for colour, batch in ((style.INK, 1), (style.GREEN, 8)):
        beta2, C = black_line(ax, colour).T
        lower, upper = (adamphase.drift(beta2=beta2, C=C * k, batch=batch) for k in (0.9, 1.1))
        assert len(C) > 5
        assert not box.count_contains(ax.transData.transform(black_line(ax, colour)))
        assert upper.max() < 0 < lower.min()


def test_exact_and_sampled_results_share_a_panel_and_only_one_has_intervals(sweep):
    exact = sweep("exact", "drift", beta2=0.9, C=[10, 20, 30])
    sampled = sweep("sampled", "sample", beta2=0.9, C=[10, 20], samples=1000)
    ax = plot([exact, sampled])
    (bars,) = (line for line in ax.lines if line.get_marker() == "_")
    ends = adamphase.load(sampled.out)[["lower", "upper"]]
    np.testing.assert_array_equal(bars.get_ydata().reshape(-1, 3)[:, :2], ends)
    other = plot(sampled, x="C", y="standard_error").lines[0].get_ydata()
    np.testing.assert_array_equal(other, adamphase.load(sampled.out)["standard_error"])


def test_no_clip_has_one_place_in_runs_with_different_clips(sweep):
    ax = plot({n: sweep("clips", "drift", clip=[0, 10, n]) for n in (100, 1000)})
    assert curve(ax, "100")[-1].tolist() == curve(ax, "1000")[-1].tolist()


def test_a_fixed_unknown_picks_its_quantity(sweep):
    run = sweep("both", "boundary", solve_for=["eps", "lam"], C=[1e3, 1e4])
    expected = adamphase.boundary(solve_for="lam", C=[1e3, 1e4]).star
    np.testing.assert_array_equal(plot(run, solve_for="lam").lines[0].get_ydata(), expected)


def test_either_of_two_tied_parameters_can_be_the_axis(sweep):
    run = sweep("tied", "drift", tied={"C": [10, 100, 1000], "beta2": [0.9, 0.99, 0.999]})
    ax = plot(run, x="beta2")
    np.testing.assert_array_equal(
        ax.lines[0].get_xydata(), adamphase.load(run.out)[["beta2", "drift"]]
    )
    assert ax.get_title() == "C tied to β₂"
    with pytest.raises(InputError, match="C and beta2 are tied together"):
        plot(run, x="C", y="beta2")


def test_a_union_says_which_cells_it_leaves_out_and_a_name_gets_dots(sweep, tmp_path):
    members = [{"batch": [1, 2, 3]}, {"noise": [0, 10, 100]}]
    run = run_inline(write_sweep(tmp_path / "s.yaml", "drift", members), tmp_path / "out")
    assert plot(run, x="noise").get_title() == "batch = 1\nwithout the cells that vary batch"
    ax = plot(sweep("rules", "drift", optimizer=["adam", "adopt"]), x="optimizer")
    assert [text.get_text() for text in ax.get_yticklabels()] == ["adam", "adopt"]


def test_one_cell_gets_a_dot(wide):
    ax = plot(wide, C=10, beta2=0.9, eps=0, beta1=0)
    assert ax.lines[0].get_xdata() == pytest.approx(
        [adamphase.drift(C=10, beta2=0.9, eps=0, beta1=0)]
    )


def test_a_value_may_be_typed_as_a_label_shows_it(wide):
    assert plot(wide, x="beta2", C=316.2, eps=0, beta1=0).get_title() == "β₁ = 0, C = 316.2, ε = 0"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": "C"}, "also varies beta2, eps, beta1, which makes 136 curves where there is room"),
        ({"x": "C", "y": "beta2"}, "8 maps where there is room for 6. Fix some by keyword, as in"),
        ({"x": "C", "y": "beta2", "eps": 0, "ax": Figure().add_subplot()}, "as in beta1=0.0."),
        ({"eps": 5}, "eps = 5 is not in the grid. The nearest values are 1 and 10."),
        ({"beta2": 0.9991}, "The nearest value is 0.999."),
        ({"eps": "1"}, "eps must be a number"),
        ({"eps": []}, "empty list"),
        ({"optimizer": "adan"}, "Did you mean 'adam'?"),
        ({"epss": 1}, "Did you mean 'eps'?"),
        ({"x": "c"}, "Did you mean 'C'?"),
        (
            {"x": "delta"},
            "delta does not vary in these cells. Those that do: beta1, beta2, C, eps.",
        ),
        ({"x": "C", "y": "C"}, "x and y are both C"),
        ({"y": "C"}, "A map needs x as well as y"),
        ({"x": "drift"}, "drift is a result"),
        ({"x": ["C"]}, "x must be the name of a column"),
        ({"quantity": "drfit"}, "Did you mean 'drift'?"),
        ({"stage": "drfit"}, "Did you mean 'drift'?"),
        ({"ax": [1, 2]}, "ax must be one matplotlib Axes"),
    ],
)
def test_what_cannot_be_drawn_is_refused_with_the_cure_and_opens_no_figure(
    wide, arguments, message
):
    with pytest.raises(InputError, match=re.escape(message)):
        plot(wide, **arguments)
    assert not plt.get_fignums()


def test_an_overlay_names_the_run_that_does_not_fit(pair, sweep):
    with pytest.raises(InputError, match="In other: There is no drift to overlay"):
        plot([pair[0], sweep("other", "boundary", C=[10, 100], beta2=0.9)], x="C", beta2=0.9)
    with pytest.raises(InputError, match="run must be"):
        plot(adamphase.load(pair[0].out))


def test_a_stopped_run_is_drawn_from_its_shards_and_left_as_it_is(sweep, tmp_path):
    out = tmp_path / "out"
    run_inline(write_sweep(tmp_path / "s.yaml", "drift", {"C": [10, 100]}), out)
    config = out / "config.yaml"  # as a longer run leaves it, if it is killed at once
    longer = sweep("longer", "drift", C=[10, 100, 1000]).out
    config.write_bytes((tmp_path / longer / "config.yaml").read_bytes())
    before = {path: path.stat().st_mtime_ns for path in out.rglob("*")}
    ax = plot(out)
    assert ax.get_title() == "partial run: 2 of 3 cells"
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), [*adamphase.drift(C=[10, 100]), np.nan])
    with pytest.raises(InputError, match="None of these cells has a result yet"):
        plot(out, C=1000)
    assert {path: path.stat().st_mtime_ns for path in out.rglob("*")} == before


def test_the_user_can_finish_the_picture_in_their_own_style(pair):
    with mpl.rc_context({"font.family": "cmss10", "axes.facecolor": "ivory"}):
        before = repr(mpl.rcParams)
        figure, (left, right) = plt.subplots(1, 2, figsize=(9, 4))
        right.set_title("mine")
        for beta2 in (0.999, 0.9):
            plot(pair[0], x="C", beta2=beta2, ax=left)
        plot(pair[0], ax=right)
        left.plot([10, 100], [0, 0], label="own")
        assert {"own", "ascends"} == {text.get_text() for text in left.legend().get_texts()}
        figure.tight_layout()
        figure.savefig(io.BytesIO(), format="pdf")  # a missing glyph would warn
        assert repr(mpl.rcParams) == before
    first, second = (line for line in left.lines if line.get_gid())
    assert first.get_color() != second.get_color()
    assert left.get_ylim()[0] < second.get_ydata().min() < first.get_ydata().min()
    assert (right.get_title(), right.get_facecolor()) == ("mine", mpl.colors.to_rgba("ivory"))
    assert plt.get_fignums() == [figure.number]


@pytest.mark.slow
def test_a_run_of_objects_is_drawn_by_a_process_that_lacks_them(tmp_path):
    python(
        "import adamphase\n"
        "coin = adamphase.Law(lambda p: adamphase.Finite([-1, 30], [1 - p, p]), {'p': 0.04})\n"
        "grid = {'law': coin, 'p': [0.04, 0.1]}\n"
        "adamphase.run({'task': 'drift', 'grid': grid, 'report': 'none'}, out='out')",
        cwd=tmp_path,
    )
    table = adamphase.load(tmp_path / "out")
    np.testing.assert_array_equal(
        plot(tmp_path / "out").lines[0].get_xydata(), table[["p", "drift"]]
    )


def test_a_small_member_of_a_large_union_is_drawn(tmp_path):
    fine = {"beta1": 0, "beta2": {"near_one": [0.3, 0.01], "num": 500}, "eps": [0, 1]}
    fine["C"] = {"log": [3, 100], "num": 150}
    few = {"beta1": 0.5, "beta2": [0.81, 0.91], "C": 50, "eps": 0}
    sweep = write_sweep(tmp_path / "s.yaml", "drift", [fine, few])
    out = run_inline(sweep, tmp_path / "out", "report=none").out
    large, small, _ = plot(out, x="beta2", y="C", eps=0).figure.axes
    assert (large.get_title(), small.get_title()) == ("β₁ = 0", "β₁ = 0.5")
    assert small.collections[0].get_array().shape[:2] == (1, 2)


def test_a_short_curve_keeps_its_points_beside_a_long_one(tmp_path):
    members = [{"beta1": 0, "C": {"log": [3, 100], "num": 5000}}, {"beta1": 0.5, "C": [7, 11, 13]}]
    sweep = write_sweep(tmp_path / "s.yaml", "drift", members)
    ax = plot(run_inline(sweep, tmp_path / "out", "report=none").out, x="C")
    assert len(curve(ax, "β₁ = 0")) == 1000
    C, drawn = curve(ax, "β₁ = 0.5").T
    assert C.tolist() == [7, 11, 13]
    np.testing.assert_allclose(drawn, adamphase.drift(beta1=0.5, C=C))


@pytest.mark.slow
def test_seeds_get_curves_of_their_own_and_are_no_axis(tmp_path):
    sweep = write_sweep(tmp_path / "s.yaml", "sample", {"C": [3, 10, 30], "samples": 1e4})
    out = run_inline(sweep, tmp_path / "out", "seed=[2027010401,2027010402,5]", "report=none").out
    ax, table = plot(out), adamphase.load(out)
    assert labels(ax) == ["seed = 5", "seed = 2027010401", "seed = 2027010402", "ascends"]
    for seed, rows in table.groupby("seed"):
        np.testing.assert_array_equal(curve(ax, f"seed = {seed}"), rows[["C", "drift"]])


def test_the_names_of_folders_stay_text(sweep):
    ax = plot([sweep(name, "drift", C=[10, 100]) for name in ("_old", "a$_$b")], x="C")
    ax.figure.canvas.draw()
    assert labels(ax) == ["\N{ZERO WIDTH SPACE}_old", r"a\$_\$b", "ascends"]


def test_a_value_can_be_an_array_and_a_stage_must_be_a_name(wide):
    assert plot(wide, x="beta2", y="C", beta1=0, eps=np.array(1.0)).get_title() == "β₁ = 0, ε = 1"
    with pytest.raises(InputError, match="stage must be a stage's name"):
        plot(wide, stage=0)


def test_fixing_a_parameter_leaves_out_the_cells_that_solve_for_it(tmp_path):
    grid = [{"beta2": BETA2, "C": [1e3, 1e4]}, {"solve_for": "C", "beta2": BETA2}]
    run = adamphase.run({"task": "boundary", "grid": grid, "report": None}, out=tmp_path / "a")
    (curve,) = [line for line in plot(run, x="beta2", C=1e4).lines if len(line.get_xdata()) == 17]
    assert curve.get_ydata() == pytest.approx(adamphase.boundary(beta2=curve.get_xdata(), C=1e4))
    with pytest.raises(InputError, match="solve for C"):
        plot(run, x="beta2", solve_for="C", C=1e4)
    with pytest.raises(InputError, match="must be a number"):
        plot(run, C=10**400)
