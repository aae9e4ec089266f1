"""The explorer as a reader uses it. Every page must open with no error and no request."""

import json
import os
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import yaml

import adamphase
from adamphase.cli.main import main
from adamphase.report import style
from adamphase.report.colour_scales import ColourScale
from adamphase.report.quantities import Plotted
from adamphase.sweeps.tasks import KINDS
from adamphase.workflow.result import CellsFailedError
from browsing import CHROMIUM, NARROW, WIDE, Explorer, chromium
from driving import run_inline

pytestmark = pytest.mark.slow

FIVE_AXES = {
    "beta1": [0, 0.9],
    "beta2": {"near_one": [1e-1, 1e-5], "num": 17},
    "C": [100, 1e4, 1e5],
    "delta": [0.1, 1],
    "eps": {"log": [1e-10, 1e6], "num": 33},
}
OWN_CODE = """
import numpy as np
from adamphase.parameters import Number, Text
from adamphase.problems.distributions import Finite
from adamphase.problems.law import Law
from adamphase.store.columns import FLOAT
from adamphase.sweeps.task import CellTask

coin = Law(lambda prize: Finite([-1, prize], [0.9, 0.1]), {"prize": 20})

class Root(CellTask):
    name, version, is_random = "root", 1, True
    settings = (Text("note", "", str),)
    axes = (Number("a", 1), Number("b", 1))
    record_schema = {"root": FLOAT}

    def validate(self, cells):
        pass

    def seconds(self, cells, joins_previous):
        return np.full(len(cells["a"]), 1e-6)

    def compute(self, cells, parts):
        if (cells["a"] == 13).any():
            raise ValueError("unlucky")
        return {"root": np.sqrt(cells["a"] + self.seed + len(self.chosen["note"])) / cells["b"]}
"""


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    with chromium() as started:
        yield started


@pytest.fixture
def explore(browser):
    opened = []

    def open_run(out, size=WIDE):
        opened.append(Explorer(browser, out / "report/explorer.html", size))
        return opened[-1]

    yield open_run
    for explorer in opened:
        explorer.page.close()
        assert explorer.faults == []


def swept(folder, stages, *overrides, **keys):
    (folder / "sweep.yaml").write_text(yaml.safe_dump({"stages": stages, **keys}, sort_keys=False))
    run_inline(folder / "sweep.yaml", folder / "out", *overrides)
    return folder / "out"


@pytest.fixture(scope="module")
def five_axes(tmp_path_factory):
    return swept(tmp_path_factory.mktemp("five"), {"s": {"task": "drift", "grid": FIVE_AXES}})


def assert_shows(shown, table, **place):
    """The values shown are those of the one row at this place, to the last bit."""
    (row,) = table.loc[(table[list(place)] == pd.Series(place)).all(axis=1)].to_dict("records")
    assert_same(shown, row)
    assert shown.keys() >= {name for name in place if table[name].nunique() > 1} | {"status"}
    return row


def assert_same(shown, row):
    for name, text in shown.items():
        if isinstance(row[name], bool | str):
            assert text == json.dumps(row[name]) or text == row[name], name
        else:
            assert float(text) == row[name], name


def rgb(colour):
    return list(bytes.fromhex(colour[1:]))


def test_five_axes_are_read_by_pointing_at_any_slice(explore, five_axes):
    explorer, table = explore(five_axes), adamphase.load(five_axes)
    values = {name: np.unique(table[name]) for name in FIVE_AXES}
    colours = ColourScale(table["drift"].to_numpy(), Plotted("drift", ascent=-1))
    rng = np.random.default_rng(0)
    for x, y in [("beta2", "eps"), ("eps", "beta2"), ("delta", "eps"), ("beta2", "delta")]:
        symbols = {"beta2": "β₂", "eps": "ε", "delta": "δ"}
        explorer.choose(x=symbols[x], y=symbols[y])
        for _ in range(3):
            at = {name: int(rng.integers(len(each))) for name, each in values.items()}
            explorer.slide(**{name: at[name] for name in at if name not in (x, y)})
            spot = [(at[name] + 0.5) / len(values[name]) for name in (x, y)]
            place = {name: values[name][at[name]] for name in at}
            shown = explorer.hover(*spot)
            row = assert_shows(shown, table, **place)
            assert shown.keys() >= {"drift", "verdict"}
            assert explorer.click(*spot) == shown
            expected = 255 * colours.image(np.array([row["drift"]]))[0, :3]
            assert explorer.colour_at(*spot) == pytest.approx(expected, abs=0.5)


def test_the_boundary_and_common_settings_are_in_their_places(explore, five_axes):
    explorer = explore(five_axes)
    explorer.slide(beta1=1, C=1, delta=0)

    (path,) = (shape["path"] for shape in explorer.layout["shapes"] if shape["type"] == "path")
    points = np.array([p.split(",") for p in path.replace("L", "M").split("M")[1:]], float)
    nines, powers = points[points[:, 0] < 4].T
    thresholds = adamphase.boundary(beta2=1 - 10**-nines, C=1e4)
    assert len(nines) > 20
    assert np.abs(powers - np.log10(thresholds)).max() < 0.25  # half a cell
    traces = explorer.page.evaluate("document.getElementById('plot').data")
    marks = np.array([[*trace["x"], *trace["y"]] for trace in traces[1:]])
    assert marks[:2] == pytest.approx(np.array([[3, -8], [3, -7]]))
    assert explorer.legend[:5] == ["ascends", "descends", "boundary", "PyTorch, optax", "Keras"]


def test_the_boundary_is_interpolated_in_the_drift_and_not_in_its_scale(explore, tmp_path):
    grid = {"beta2": {"near_one": [0.5, 0.25], "num": 17}, "C": {"log": [3, 300], "num": 21}}
    explorer = explore(swept(tmp_path, {"s": {"task": "drift", "grid": grid}}))

    (path,) = (shape["path"] for shape in explorer.layout["shapes"] if shape["type"] == "path")
    nines, powers = np.array([p.split(",") for p in path.replace("L", "M").split("M")[1:]], float).T
    exact = adamphase.boundary(solve_for="C", beta2=1 - 10**-nines).star
    assert len(nines) > 30
    assert np.abs(powers - np.log10(exact)).max() < 0.005  # a twentieth of a cell


def test_a_curve_that_would_lie_flat_is_enlarged_and_labelled_with_its_values(explore, five_axes):
    explorer, table = explore(five_axes), adamphase.load(five_axes)
    explorer.choose(y="the quantity (a curve)", x="C")
    explorer.slide(eps=28, beta2=0, beta1=1, delta=0)

    drifts = table.query("eps == 1e4 and beta2 == 0.9 and beta1 == 0.9 and delta == 0.1")["drift"]
    labels = [float(label.replace("−", "-")) for label in explorer.texts(".ytick text")]
    assert labels[0] == pytest.approx(drifts.min(), rel=5e-3)
    assert -1e-2 < labels[0] < 0


def test_dragging_zooms_and_cells_are_still_read_rightly(explore, five_axes):
    explorer, table = explore(five_axes), adamphase.load(five_axes)
    explorer.slide(beta1=1, C=1, delta=0)
    whole = explorer.layout["xaxis"]["range"]
    explorer.point_at(0.5, 0.5)
    explorer.page.mouse.down()
    explorer.point_at(0.6, 0.6)
    explorer.point_at(0.75, 0.75)
    explorer.page.mouse.up()
    explorer.page.wait_for_function("document.getElementById('plot').layout.xaxis.range[0] > 2.9")

    place = {"beta1": 0.9, "C": 1e4, "delta": 0.1, "beta2": 0.9999, "eps": 100}
    assert_shows(explorer.hover(0.94, 0.97), table, **place)
    explorer.press("Escape")
    assert explorer.layout["xaxis"]["range"] == whole


def test_the_keyboard_alone_reads_a_cell_and_copies_its_command(explore, five_axes):
    explorer, table = explore(five_axes), adamphase.load(five_axes)
    explorer.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    explorer.press(*["Tab"] * 6, "End")  # past two links and three menus: a curve
    explorer.press("Tab", "Home", "ArrowRight", "Shift+ArrowRight", "ArrowRight")
    explorer.press("Tab", "Home", "ArrowRight", "Tab", "End", "Tab", "Home", "Tab", "Home")

    assert explorer.text("#heading") == "drift D against β₂"
    place = {"beta2": 0.99, "eps": np.unique(table["eps"])[1], "C": 1e5, "beta1": 0, "delta": 0.1}
    assert_shows(explorer.values(), table, **place)
    explorer.press(*["Shift+Tab"] * 4, "Enter")
    explorer.page.wait_for_selector("#copy:text('Copied')")
    assert explorer.page.evaluate("navigator.clipboard.readText()") == (
        "adamphase cell drift beta1=0 beta2=0.99 C=100000 delta=0.1 eps=3.16227766017e-10 lam=1"
    )


def test_a_narrow_screen_needs_no_sideways_scrolling(explore, five_axes):
    explorer = explore(five_axes, NARROW)
    assert explorer.page.evaluate("document.documentElement.scrollWidth") == NARROW[0]
    assert explorer.page.locator(".nsewdrag").bounding_box()["width"] > 200
    place = {"beta1": 0.9, "beta2": 0.9, "C": 1e4, "delta": 1, "eps": 1e6}
    assert_shows(explorer.click(0.02, 0.99), adamphase.load(five_axes), **place)


def test_a_locate_sweep_shows_intervals_and_every_outcome(explore, tmp_path):
    grid = {
        "optimizer": ["adam", "lion", "sgd"],
        "within": [1.2, 400],
        "tolerance": 0.1,
        "max_steps": [1e6, 1e8],
    }
    out = swept(tmp_path, {"s": {"task": "locate", "grid": grid}})
    explorer, table = explore(out), adamphase.load(out)
    explorer.choose(x="optimizer", y="max_steps")

    readings = {}
    for i, optimizer in enumerate(grid["optimizer"]):
        for j, budget in enumerate(grid["max_steps"]):
            shown = explorer.hover((i + 0.5) / 3, (j + 0.5) / 2)
            row = assert_shows(shown, table, optimizer=optimizer, max_steps=budget)
            assert ("C_lower" in shown) == ("C_upper" in shown) == (not np.isnan(row["C_lower"]))
            readings[optimizer, budget] = [shown["outcome"], *explorer.texts("#tip .reading")]
    assert readings["adam", 1e8] == ["located"]
    assert readings["sgd", 1e8] == ["no crossing", "no ascent in the range"]
    assert readings["adam", 1e6][:2] in (["undecided"] * 2, ["budget ran out"] * 2)
    explorer.choose(quantity="outcome")
    assert set(explorer.legend) == set(table["outcome"])


def test_a_partial_run_shows_its_pending_cells(explore, tmp_path):
    stages = {"s": {"task": "drift", "grid": {"C": [10, 100, 1e3], "beta2": [0.9, 0.99, 0.999]}}}
    swept(tmp_path, stages)
    out = swept(tmp_path, stages, "stages.s.grid.C=[10,100,1e3,1e4,1e5]", "time_limit=0.000001s")
    explorer, table = explore(out), adamphase.load(out)

    assert "6 pending, of 15" in explorer.text(".notice")
    assert "pending" in explorer.legend
    assert explorer.values()["status"] == "ok"
    assert assert_shows(explorer.hover(0.5, 0.5), table, beta2=0.99, C=1e3)["status"] == "ok"
    assert explorer.click(0.5, 0.9) == {"status": "pending", "beta2": "0.99", "C": "100000"}
    assert "C=100000" in explorer.text("#command")


def test_failed_cells_are_told_from_those_outside_the_grid(explore, tmp_path):
    (tmp_path / "mine.py").write_text(OWN_CODE)
    grid = [{"a": [11, 12, 13], "b": [1, 2]}, {"a": 11, "b": 3}]
    with pytest.raises(CellsFailedError):
        swept(tmp_path, {"s": {"task": "mine:Root", "grid": grid}})
    explorer = explore(tmp_path / "out")

    assert explorer.legend == ["failed", "not in the grid"]
    assert explorer.click(0.8, 0.2) == {"status": "failed", "a": "13", "b": "1"}
    assert explorer.click(0.8, 0.8) == {}
    assert explorer.text("#cell") == "not in the grid"
    assert explorer.page.is_hidden("#command")


def test_unions_missing_axes_and_cells_that_never_or_always_ascend(explore, tmp_path):
    cuts = [{"C": 1e4, "eps": [1, 10, 100]}, {"C": [10, 100, 1e3], "eps": 1e-8, "delta": 1}]
    laws = [{"law": "spike", "C": [10, 100, 1e3]}, {"law": "lognormal"}]
    searches = {"solve_for": ["lam", "beta1"], "C": [10, 1e4], "eps": 0}
    stages = {
        "cuts": {"task": "drift", "grid": cuts},
        "laws": {"task": "drift", "grid": laws},
        "sides": {"task": "boundary", "grid": searches},
    }
    out = swept(tmp_path, stages)
    explorer = explore(out)
    explorer.choose(x="ε", y="the quantity (a curve)")
    explorer.slide(delta=1)
    explorer.slide(C=3)  # only the other member has it, so delta must follow
    assert_shows(explorer.values(), adamphase.load(out, "cuts"), C=1e4, eps=1, delta=0.1)
    assert explorer.texts("#sliders output") == ["10000", "0.1"]

    explorer.choose(stage="laws", x="C", y="law")
    for across in (0.1, 0.9):
        shown = explorer.hover(across, 0.25)
        assert_shows(shown, adamphase.load(out, "laws"), law="lognormal")
        assert "C" not in shown
    assert "no C is drawn as constant" in explorer.text("#note")

    explorer.choose(stage="sides", quantity="λ*", x="C", y="solve_for")
    assert explorer.legend == [
        "never ascends",
        "always ascends",
        "does not apply",
        "onset of ascent",
    ]
    assert explorer.colour_at(0.25, 0.75).tolist() == rgb(style.PALE)
    explorer.hover(0.75, 0.75)
    assert explorer.texts("#tip .reading") == ["always ascends"]


def test_markup_in_names_stays_text(explore, tmp_path):
    (tmp_path / "mine.py").write_text(OWN_CODE)
    stage, notes = "</script><b>", ["<!--<script>", "<b>x</b>", "<img src=x onerror=alert(1)>"]
    grid = {"a": [1, 2, 3], "note": notes}
    explorer = explore(swept(tmp_path, {stage: {"task": "mine:Root", "grid": grid}}, name=stage))

    assert explorer.texts("#stage option") == explorer.texts("h1") == [stage]
    assert explorer.texts(".ytick text") == notes
    assert explorer.click(0.5, 0.9)["note"] == notes[2]
    assert explorer.page.locator("b, img, tspan").count() == 0


def test_the_command_gives_the_cell_again_for_every_kind_of_task(explore, tmp_path, capsys):
    folder = tmp_path / "it's a $folder"
    folder.mkdir()
    (folder / "mine.py").write_text(OWN_CODE)
    (folder / "counts.txt").write_text("900\n50\n7\n1\n")
    beta2 = {"near_one": [0.3, 0.01], "num": 4}
    grids = {
        "drift": {"beta2": beta2, "optimizer": "keras_adam", "batch": [1, 2], "eps_inside": True},
        "boundary": {"beta2": beta2, "values": [-1, 30.5], "probabilities": [0.95, 0.05]},
        "certify": {"beta2": beta2, "C": 30},
        "sample": {"beta2": beta2, "law": "mine:coin", "prize": 100 / 3, "samples": 2000},
        "sampled_boundary": {"beta2": beta2, "C": 30, "samples": 2000},
        "trajectory": {"beta2": beta2, "project": True, "steps": 500, "seeds": 3},
        "locate": {"beta2": [0.5, 0.9], "within": [1.2, 100], "tolerance": 0.2, "max_steps": 3e6},
        "finite_sum": {"beta2": beta2, "steps": 500},
        "tokens": {"beta2": beta2, "counts": "counts.txt", "batch": 8},
        "mine:Root": {"a": [1e-7, 2e22], "note": "a, 'b' $HOME; *"},
    }
    assert grids.keys() > KINDS.keys()
    stages = {task.replace(":", " "): {"task": task, "grid": grid} for task, grid in grids.items()}
    out = swept(folder, stages, seed=7)
    (folder / "counts.txt").unlink()
    explorer = explore(out)

    for stage in stages:
        explorer.choose(stage=stage)
        shown, command = explorer.values(), explorer.text("#command")
        capsys.readouterr()
        assert main([*shlex.split(command)[1:], "--json"]) == 0, command
        row = json.loads(capsys.readouterr().out)
        assert_same(shown | explorer.values("#fixed"), row)
        table = adamphase.load(out, stage)
        assert_shows(shown, table, **{n: row[n] for n in ("a", "beta2", "batch") if n in row})
    script = f'adamphase() {{ {shlex.quote(sys.executable)} -m adamphase "$@"; }}; {command} --json'
    printed = subprocess.run(
        ["sh", "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert_same(shown, json.loads(printed))


def test_each_seed_has_its_own_command_and_an_object_is_named_as_such(explore, tmp_path):
    grid = {"law": np.array([-1.0, -1.0, 3.0]), "beta2": 0.9, "samples": 1000}
    sweep = {"task": "sample", "grid": grid, "seed": [3, 4], "engine": "inline"}
    adamphase.run(sweep, out=tmp_path, quiet=True)
    explorer = explore(tmp_path)

    for across, seed in ((0.25, 3), (0.75, 4)):
        assert_shows(explorer.click(across, 0.5), adamphase.load(tmp_path), seed=seed)
        assert f"seed={seed}" in explorer.text("#command").split()
    assert "is a Python object" in explorer.text("#needs")
