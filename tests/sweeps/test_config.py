"""Sweep files and overrides, as people write them."""

import os
import subprocess
import sys

import numpy as np
import pytest

import adamphase
from adamphase.sweeps.config import config_of_sweep, stored_text
from adamphase.sweeps.schema import parse_duration
from adamphase.sweeps.stages import build_stages
from driving import run_inline

CLEAN = "task: drift\ngrid:\n  beta2: [0.95, 0.999]\n  C: {log: [10, 1e3], num: 3}\n  lam: 2\n"

ALIAS_BOMB = "task: drift\ngrid:\n  x0: &a0 [1, 2]\n" + "".join(
    f"  x{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)
)


@pytest.fixture
def cells(tmp_path):
    """The parameter values of every cell of a sweep file's first stage."""

    def expand(text, *overrides, name="sweep.yaml"):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        products = build_stages(config_of_sweep(str(path), overrides))[0].products
        windows = [window.cells for product in products for window in product.windows()]
        return {name: np.concatenate([w[name] for w in windows]).tolist() for name in windows[0]}

    return expand


def test_omitted_parameters_take_their_defaults(cells):
    assert cells(CLEAN) == {
        "beta1": [0.9] * 6,
        "beta2": [0.95] * 3 + [0.999] * 3,
        "C": [10, 100, 1000] * 2,
        "delta": [0.1] * 6,
        "eps": [1e-8] * 6,
        "lam": [2] * 6,
    }


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        "# A title\n---\n\n" + CLEAN.replace("\n", "\n\n"),
        CLEAN.upper(),
        CLEAN.replace("lam", "lambda"),
        CLEAN.replace("[0.95, 0.999]", "[.999, '0.95', 0.95]"),
        "grid: {lam: 2, C: [1e3, 100, 10.0], beta2: {near_one: [0.05, 1e-3], num: 2}}\ntask: drift",
    ],
)
def test_other_ways_to_write_a_sweep_give_the_same_cells(cells, text):
    assert cells(text) == cells(CLEAN)


@pytest.mark.parametrize("name", ["config.yaml", "a.yml", "my sweep é.YAML"])
def test_any_file_name_works(cells, name):
    assert cells(CLEAN, name=name) == cells(CLEAN)


@pytest.mark.parametrize(
    ("override", "values"),
    [
        ("grid.C=[1e3,1e4]", [1e3, 1e4]),
        ("grid.C=1e3,1e4", [1e3, 1e4]),
        ("+grid.C=50", [50]),
        ("grid.C={linear:[2,4],num:3}", [2, 3, 4]),
        ("grid.C=range(2,5)", [2, 3, 4]),
        ("grid.C.num=2", [10, 1000]),
        ("~grid.C", [1e4]),
    ],
)
def test_an_override_replaces_the_whole_axis(cells, override, values):
    assert sorted(set(cells(CLEAN, override)["C"])) == values


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("range(0.1,0.4,0.1)", [0.1, 0.2, 0.3]),
        ("range(0.4,0.1,-0.1)", [0.2, 0.3, 0.4]),
        ("range(start=1e-8,stop=4e-8,step=1e-8)", [1e-8, 2e-8, 3e-8]),
        ("range(0.7,1,0.1)", [0.7, 0.8, 0.9]),
        ("range(0.01,1,0.01)", [float(f"0.{n:02}") for n in range(1, 100)]),
        ("sort(range(0.4,0.1,-0.1))", [0.2, 0.3, 0.4]),
        ("sort(range(1,10,4),reverse=true)", [1, 5, 9]),
        ("shuffle(range(0.1,0.4,0.1))", [0.1, 0.2, 0.3]),
        ("float(range(0.1,0.4,0.1))", [0.1, 0.2, 0.3]),
        ("int(range(2,8,1.5))", [2, 3, 5, 6]),
        ("choice(range(0.1,0.4,0.1))", [0.1, 0.2, 0.3]),
        ("tag(a,range(0.1,0.4,0.1))", [0.1, 0.2, 0.3]),
    ],
)
def test_a_range_gives_the_numbers_a_user_would_type(cells, text, values):
    assert cells("task: drift", f"grid.delta={text}")["delta"] == values


def test_a_narrow_range_keeps_all_its_points(cells):
    values = cells("task: drift", "grid.C={linear:[1000,1000.00000001],num:11}")["C"]
    assert values == pytest.approx(1000 + 1e-9 * np.arange(11), abs=1e-12, rel=0)


def test_refining_tied_ranges_keeps_them_tied(cells):
    text = "task: drift\ngrid:\n  tied: {C: &r {linear: [2, 4], NUM: 2}, lam: *r}"
    table = cells(text, "grid.C.num=3", "grid.lam.num=3")
    assert table["C"] == table["lam"] == [2, 3, 4]


def test_deleting_an_axis_leaves_the_others(cells):
    text = "task: drift\ngrid:\n  tied: {C: [2, 4], lam: [3, 5]}"
    assert cells(text, "~grid.tied.lam")["C"] == [2, 4]
    assert cells(text, "~grid.eps") == cells(text)


def test_an_interpolation_follows_the_overridden_axis(cells):
    text = "task: drift\ngrid: {C: 5, lam: '${grid.C}'}"
    assert cells(text, "grid.C=7")["lam"] == [7]
    assert cells(text, "grid.eps=${grid.C}")["eps"] == [5]


def test_overriding_a_borrowed_grid_leaves_its_source(cells):
    text = """
    stages:
      a: {task: drift, grid: {C: {log: [10, 1e3], num: 3}}}
      b: {task: drift, grid: '${stages.a.grid}'}
    """
    assert cells(text, "stages.b.grid.C.num=2")["C"] == [10, 100, 1000]


def test_a_union_holds_each_cell_once_and_overrides_reach_every_member(cells):
    text = "task: drift\ngrid:\n- {C: [10, 20], beta1: 0}\n- {C: [20, 30], beta1: [0, 0.5]}"
    table = cells(text)
    pairs = list(zip(table["beta1"], table["C"], strict=True))
    assert pairs == [(0, 10), (0, 20), (0, 30), (0.5, 20), (0.5, 30)]
    assert cells(text, "grid.C=7")["C"] == [7, 7]


def test_tied_axes_vary_together_until_one_is_overridden(cells):
    text = "task: drift\ngrid:\n  tied: {beta1: [0.9, 0, 0.9], beta2: [0.999, 0.999, 0.95]}"
    table = cells(text)
    assert (table["beta1"], table["beta2"]) == ([0, 0.9, 0.9], [0.999, 0.95, 0.999])
    assert cells(text, "grid.beta1=0.5")["beta2"] == [0.95, 0.999]


@pytest.mark.parametrize(
    "axis", ["C: {log: [1.5, 7e9], num: %d}", "beta2: {near_one: [0.9, 1e-6], num: %d}"]
)
def test_a_refined_axis_meets_its_old_points(cells, axis):
    name = axis.partition(":")[0]
    coarse, fine = (cells("task: drift\ngrid:\n  " + axis % num)[name] for num in (200, 399))
    assert fine[::2] == coarse


def test_near_one_gives_the_numbers_a_user_would_type(cells):
    text = "task: drift\ngrid: {beta2: {near_one: [1e-1, 1e-6], num: 6}}"
    assert cells(text)["beta2"] == [0.9, 0.99, 0.999, 0.9999, 0.99999, 0.999999]


@pytest.mark.parametrize(
    ("text", "overrides", "words"),
    [
        (CLEAN, ["grid.beta2=1"], r"beta2 = 1 .*\[0, "),
        (CLEAN, ["grid.eps=-1"], "eps = -1"),
        (CLEAN, ["grid.C=1"], r"C = 1 .*\(1, "),
        (CLEAN, ["grid.delta=0"], "delta = 0"),
        (CLEAN, ["grid.delta=10"], "C = 10 with delta = 10.*below 1"),
        (CLEAN, ["grid.eps=nan"], "eps = nan"),
        (CLEAN, ["grid.eps=true"], "eps = True"),
        (CLEAN, ["grid.betta2=0.5"], "Did you mean 'beta2'"),
        (CLEAN, ["beta2=0.5"], "grid.beta2"),
        (CLEAN, ["grid.C=[1,000]"], "thousands"),
        (CLEAN, ["grid.C=[]"], "no values"),
        (CLEAN, ["grid.C=[1e3"], "Cannot read the override"),
        (CLEAN, ["grid.C=range(5,2)"], "no values"),
        (CLEAN, ["grid.C=range(2,5,0)"], "step other than 0"),
        (CLEAN, ["grid.C=range(2,inf)"], "finite ends"),
        (CLEAN, ["grid.C=range(2,1e300)"], "over 10,000,000 values"),
        (CLEAN, ["grid.C=[range(2,5),9]"], "one list of values"),
        (CLEAN, ["grid.C={log:range(2,4),num:2}"], "one list of values"),
        (CLEAN, ["grid.C=glob(*)"], "one list of values"),
        (CLEAN, ["~grid.betta2"], "Did you mean 'beta2'"),
        (CLEAN, ["~grid.C.num"], "not a range"),
        (CLEAN, ["report.xlabel=foo"], "report takes one plain value"),
        (CLEAN, ["+seed.a.b=1"], "seed takes one plain value"),
        (CLEAN, ["engine.workers.most=2"], "engine.workers takes one plain value"),
        ("stages: {a: {task: drift}}", ["stages.a.task.x=1"], "stages.a.task takes one plain"),
        (CLEAN + "report: {xlabel: foo}", [], "report takes one plain value"),
        (CLEAN + "engine: {workers: [1, 2]}", [], "engine.workers takes one plain value"),
        (CLEAN + "seed: !!int x", [], "not valid YAML"),
        (CLEAN, ["engine=rey"], "Did you mean 'ray'"),
        (CLEAN, ["engine.worker=2"], "Did you mean 'workers'"),
        (CLEAN, ["engine.workers=0"], "engine.workers = 0"),
        (CLEAN, ["engine.workers=two"], "engine.workers"),
        (CLEAN, ["seed=1,2"], "several values"),
        (CLEAN, ["seed=-1"], "seed = -1"),
        (CLEAN, ["time_limit=8"], "8h"),
        (CLEAN, ["stages.a.grid.C=5"], "no stages"),
        (CLEAN.replace("drift", "drfit"), [], "Did you mean 'drift'"),
        (CLEAN.replace("grid", "gird"), [], "Did you mean 'grid'"),
        (CLEAN.replace("lam: 2", "lam: [1,000]"), [], "line 5.*thousands"),
        (CLEAN.replace("lam: 2", "lam: 1,000"), [], "thousands"),
        (CLEAN.replace("lam: 2", "lam: 010"), [], "line 5"),
        (CLEAN.replace("lam: 2", "lam: 1:30"), [], "line 5"),
        (CLEAN.replace("lam: 2", "lam: ${nothing}"), [], "nothing"),
        (CLEAN.replace("  lam", "\tlam"), [], "line 5.*spaces"),
        (CLEAN.replace("num: 3", "num: 2.5"), [], "whole number"),
        (CLEAN.replace(", num: 3", ""), [], "not a range"),
        (CLEAN + "  lambda: 3\n", [], "twice"),
        (CLEAN + "  lam: 3\n", [], "duplicate"),
        (CLEAN.encode("utf-16"), [], "UTF-8"),
        ("", [], "holds no sweep"),
        (CLEAN, ["task=boundary", "grid.solve_for=C"], "with solve_for=C: Unknown parameter 'C'"),
        ("task: drift\ngrid: &a {C: *a}", [], "contains itself"),
        (ALIAS_BOMB, [], "over 100,000 entries"),
        ("grid: {C: 5}", [], "`task` is missing"),
        ("task: drift\ngrid: {tied: {beta1: [0], beta2: [0, 0.5]}}", [], "equally many"),
        ("stages: {a: {task: drift}}", ["grid.C=5"], "stages.STAGE.grid.C=5"),
        ("stages: {a: {task: drift}}", ["stages.b.grid.C=5"], "Unknown stage"),
        ("stages: {../a: {task: drift}}", [], "names a file"),
        (
            "task: drift\ngrid: {C: &r {log: [2, 9], num: 1e6}, eps: *r}",
            [],
            "1,000,000,000,000 cells",
        ),
    ],
)
def test_bad_input_is_refused_with_its_cause(cells, text, overrides, words):
    with pytest.raises(adamphase.InputError, match=words):
        cells(text, *overrides)


@pytest.mark.slow
@pytest.mark.parametrize("depth", [100, 1000])
@pytest.mark.parametrize("ends", [("[", "]"), ("{a: ", "}")])
def test_deep_nesting_is_refused(cells, depth, ends):
    value = ends[0] * depth + "5" + ends[1] * depth
    for arguments in (
        [f"{CLEAN}  eps: {value}"],
        [CLEAN, f"grid.eps={value}"],
        [CLEAN, f"+stages.a={{grid: {value}}}"],
    ):
        with pytest.raises(adamphase.InputError, match="over 20 levels deep"):
            cells(*arguments)


def test_a_long_list_can_be_shared_by_interpolation(cells):
    values = list(range(2, 200))
    text = "task: drift\ngrid:\n  tied: {C: %s, lam: '${grid.tied.C}'}" % values  # noqa: UP031
    assert cells(text)["C"] == cells(text)["lam"] == values


def test_the_stored_config_stands_alone(cells, tmp_path):
    expected = cells(CLEAN.replace("lam: 2", "lam: ${seed}"), "seed=3", "grid.eps=1e-7,1e22")
    config = config_of_sweep(str(tmp_path / "sweep.yaml"), ["seed=3", "grid.eps=1e-7,1e22"])
    assert cells(stored_text(config), name="stored.yaml") == expected
    assert set(expected["lam"]) == {3}


@pytest.mark.parametrize("out", ["~/a", "with space/é ü", "a=b,c", "'quoted one'", r"\${x}"])
def test_out_is_taken_as_typed(tmp_path, monkeypatch, out):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os.path, "expanduser", lambda path: path.replace("~", str(tmp_path)))
    (tmp_path / "s.yaml").write_text("task: drift")
    run_inline("s.yaml", out)
    assert (tmp_path / out.strip("'\\").removeprefix("~/") / "tables/drift.parquet").exists()


def test_it_works_inside_another_hydra_application(cells, tmp_path):
    from hydra import compose, initialize_config_dir

    (tmp_path / "theirs.yaml").write_text("answer: 42")
    with initialize_config_dir(str(tmp_path), version_base="1.3"):
        assert cells(CLEAN)["lam"] == [2] * 6
        assert compose("theirs").answer == 42


HYDRA_APPLICATION = """
import copy
import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.singleton import Singleton
from hydra.core.utils import JobRuntime
from omegaconf import OmegaConf
import adamphase

def state():
    return {
        "version base": str(hydra.version.getbase()),
        "job name": JobRuntime().get("name"),
        "store": copy.deepcopy(ConfigStore.instance().repo),
        "singletons": dict(Singleton._instances),
        "resolver": OmegaConf.create({"a": "${now:%Y}"}).a,
    }

@hydra.main(config_path=None, version_base="1.1")
def main(config):
    OmegaConf.register_new_resolver("now", lambda pattern: "mine", replace=True)
    before = state()
    adamphase.run("quick", ["grid.C=10", "grid.beta2=0.9", "engine=inline"], quiet=True)
    try:
        adamphase.run("quick", ["seed=x"])
    except adamphase.InputError:
        print("Changed:", [name for name, value in state().items() if value != before[name]])

main()
"""


def test_a_hydra_application_keeps_its_global_state(tmp_path):
    (tmp_path / "theirs.py").write_text(HYDRA_APPLICATION)
    done = subprocess.run(
        [sys.executable, "theirs.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.endswith("Changed: []\n"), done.stdout + done.stderr


def test_durations():
    assert [parse_duration(text) for text in ("90s", "1h30m", "0.5d")] == [90, 5400, 43200]
