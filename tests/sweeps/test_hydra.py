"""A Hydra user's habits, in a project with its own conf/ folder."""

import shlex
import shutil
from datetime import datetime
from pathlib import Path

import pytest
import yaml

import adamphase
from adamphase.cli.main import main
from adamphase.sweeps.config import config_of_sweep
from adamphase.workflow.sweep_state import SweepState
from driving import TESTS, table_bytes

PROJECT = {
    "config": """
defaults:
  - optimizer: adam
  - data: mild
  - engine: inline
  - _self_
scale: 2
report: none
task: drift
grid:
  optimizer: ${optimizer.name}
  beta2: ${optimizer.beta2}
  lam: ${scale}
""",
    "optimizer/adam": "name: adam\nbeta2: 0.999",
    "optimizer/short": "name: rmsprop\nbeta2: [0.9, 0.99]",
    "data/mild": "# @package _global_\ngrid: {C: [10, 100]}",
    "data/wild": "\ufeff# Rare spikes\n# @package _global_\ngrid: {C: {log: [1e2, 1e4], num: 3}}",
    "experiment/big": "# @package _global_\ndefaults: [override /data: wild]\nscale: 8",
    "experiment/edge": "# @package _global_\ntask: boundary",
    "experiment/lucky": "# @package _global_\nseed: 7\ngrid: {C: 50}",
    "experiment/nothing": "# an empty choice",
    "grid/coarse": "eps: [1, 2]",
    "engine/laptop": "kind: inline\nshard_seconds: 0.5",
    "sweep/mine": "task: certify",
    "sampled": "report: none\nengine: inline\ntask: sample\ngrid: {C: 20, samples: 2000}",
}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in PROJECT.items():
        write(f"conf/{name}.yaml", text)


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")
    return name


@pytest.fixture
def cli(capsys):
    def printed(line, exit_code=0):
        code = main(shlex.split(line))
        output = capsys.readouterr()
        assert code == exit_code, output.err
        return output.err if exit_code else output.out

    return printed


def rows(out, *columns, stage=None):
    return [tuple(row) for row in adamphase.load(out, stage)[list(columns)].itertuples(False)]


@pytest.mark.parametrize(
    "words",
    [
        "conf/config.yaml",
        "--config-dir conf",
        "config -cd conf",
        "-cp conf -cn config",
        "scale=2 --config-name=config.yaml --config-dir=conf",
    ],
)
def test_every_way_to_name_the_config(cli, words):
    cli(f"run {words}")
    assert rows("runs/config", "optimizer", "beta2", "C", "lam") == [
        ("adam", 0.999, 10, 2),
        ("adam", 0.999, 100, 2),
    ]


@pytest.mark.parametrize(
    ("words", "changes"),
    [
        ("optimizer=short", {"optimizer": "rmsprop", "beta2": [0.9, 0.99]}),
        ("optimizer.beta2=0.5 scale=[3,4]", {"beta2": 0.5, "lam": [3, 4]}),
        ("data=wild", {"C": {"log": [100, 1e4], "num": 3}}),
        ("+experiment=big grid.C.num=5", {"C": {"log": [100, 1e4], "num": 5}, "lam": 8}),
        ("+experiment=nothing", {}),
        ("+grid=coarse", {"eps": [1, 2]}),
        ("+tiny=1e-12 grid.eps=${tiny}", {"eps": 1e-12}),
        ("grid.lam=5", {"lam": 5}),
        ("~scale grid.lam=5", {"lam": 5}),
        ("scale=??? grid.lam=5", {"lam": 5}),
        ("+grid={eps:2,lam:3}", {"eps": 2, "lam": 3}),
        ("+own={eps:2,key:'${oc.env:NO_SUCH_VARIABLE}'} grid.eps=${own.eps}", {"eps": 2}),
        ("+own={a:2,b:'${.a}'} own.a=3 grid.eps=${own.b}", {"eps": 3}),
    ],
)
def test_groups_and_variables(words, changes):
    plain = {"C": [10, 100], "optimizer": "adam", "beta2": 0.999, "lam": 2}
    assert config_of_sweep("conf/config.yaml", words.split()).grid == plain | changes


def test_an_engine_of_ones_own():
    assert config_of_sweep("conf/config.yaml", ["engine=laptop"]).engine.shard_seconds == 0.5
    assert config_of_sweep("conf/config.yaml", ["engine=ray"]).engine.kind == "ray"
    assert config_of_sweep("conf/config.yaml").engine.kind == "inline"


@pytest.mark.parametrize("base", ["quick", "sweep/quick", "sweep: quick"])
@pytest.mark.parametrize(
    ("axis", "merged"),
    [
        ("[1e3, 1e4]", [1e3, 1e4]),
        ("7", 7),
        ("{num: 3}", {"log": [2, 1e7], "num": 3}),
        ("{linear: [2, 4]}", {"linear": [2, 4], "num": 121}),
    ],
)
def test_a_packaged_sweep_as_a_base(base, axis, merged):
    config = config_of_sweep(write("a.yaml", f"defaults: [{base}, _self_]\ngrid: {{C: {axis}}}"))
    assert config.task == "boundary"
    assert config.grid == {"beta2": {"near_one": [0.1, 1e-5], "num": 121}, "C": merged}


def test_a_base_with_stages_and_a_sweep_group_of_ones_own():
    text = "defaults: [sweep: atlas, _self_]\nstages: {limit: {grid: {C: 5}}}"
    config = config_of_sweep(write("conf/a.yaml", text), ["~stages.phases"])
    assert (config.report, list(config.stages)) == ("atlas", ["threshold", "momentum", "limit"])
    assert config.stages["limit"].grid["C"] == 5
    assert config_of_sweep("conf/a.yaml", ["sweep=mine", "~stages"]).task == "certify"


def test_folders_beside_the_file_do_not_capture_its_keys():
    for name in ("out", "report", "seed"):
        write(f"{name}/config.yaml", "a: 1")
    config = config_of_sweep(write("a.yaml", "task: drift"), ["report=none", "seed=2", "out=out"])
    assert (config.report, config.seed, config.out) == ("none", 2, "out")


def test_a_variable_that_only_another_choice_uses_is_no_misspelling():
    write("conf/data/tall.yaml", "# @package _global_\ngrid: {C: '${height}'}")
    assert config_of_sweep("conf/config.yaml", ["+height=3"]).grid["C"] == [10, 100]


def test_out_interpolates(monkeypatch):
    monkeypatch.setenv("SCRATCH", "/my disk")
    out = "out=${oc.env:SCRATCH}/${hydra:runtime.choices.data}-${seed}-${grid.lam}/${now:%Y}"
    years = [datetime.now().year]
    config = config_of_sweep("conf/config.yaml", [out, "seed=4", "grid.lam=9"])
    assert config.out in [f"/my disk/mild-4-9/{year}" for year in (*years, datetime.now().year)]


def test_out_can_name_the_sweep_and_its_overrides():
    out = "out=${name}/${hydra:job.config_name}/${hydra:job.override_dirname}"
    config = config_of_sweep("conf/config.yaml", [out, "seed=4", "grid.lam=9"])
    assert config.out == "config/config/grid.lam=9,seed=4"


def test_a_mandatory_axis_is_given_by_an_override():
    sweep = write("a.yaml", "task: drift\ngrid:\n  C: ???")
    assert config_of_sweep(sweep, ["grid.C=4"]).grid == {"C": 4}


def test_a_secret_that_no_key_uses_stays_out_of_the_store(cli, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    write("conf/site/lab.yaml", "token: ${oc.env:TOKEN}\nfolder: here")
    assert "hunter2" not in cli("run -cd conf +site=lab 'out=${site.folder}' --cfg job")
    cli("run -cd conf +site=lab 'out=${site.folder}'")
    stored = [path.read_bytes() for path in Path("here").rglob("*") if path.is_file()]
    assert stored
    assert not any(b"hunter2" in content for content in stored)


def test_the_command_to_resume_names_the_folder_that_the_time_gave(cli):
    printed = cli("run -cd conf data=wild time_limit=0.000001s +to=at 'out=${to}/${now:%f}'")
    command = printed.split("To resume:\n")[1].splitlines()[0].split(None, 1)[1]
    assert "3 computed" in cli(f"{command} time_limit=1h")
    assert len(list(Path("at").iterdir())) == 1


def test_cfg_prints_a_sweep_file_and_runs_nothing(cli):
    text = cli("run -cd conf --cfg job scale=3 grid.eps=1,2")
    assert yaml.safe_load(text)["grid"]["lam"] == "${scale}"
    assert config_of_sweep(write("printed.yaml", text)).grid["eps"] == [1, 2]
    resolved = cli("plan -cd conf -c job --resolve -m scale=3,4")
    assert [job["grid"]["lam"] for job in yaml.safe_load_all(resolved)] == [3, 4]
    assert not Path("runs").exists()


def test_a_multirun_is_one_sweep_whose_cells_single_runs_reuse(cli):
    assert "12 computed" in cli("run -cd conf -m optimizer=adam,short 'data=glob(*)'")
    assert sorted(rows("runs/config", "optimizer", "beta2", "C")) == [
        (optimizer, beta2, C)
        for optimizer, beta2 in [("adam", 0.999), ("rmsprop", 0.9), ("rmsprop", 0.99)]
        for C in (10, 100, 1e3, 1e4)
    ]
    assert "0 computed, 6 reused" in cli("run -cd conf optimizer=short data=wild")


def test_a_multirun_of_two_tasks_has_a_stage_for_each(cli):
    cli("run -cd conf --multirun +experiment=nothing,edge seed=0,1")
    assert rows("runs/config", "C", stage="drift") == rows("runs/config", "C", stage="boundary")
    assert rows("runs/config", "C", stage="drift") == [(10,), (100,)]  # these ignore the seed


def test_seeds_do_not_split_a_task_that_ignores_them():
    config = config_of_sweep("conf/config.yaml", ["+experiment=nothing,lucky"], multirun=True)
    assert (config.task, [grid["C"] for grid in config.grid]) == ("drift", [[10, 100], 50])


def test_a_multirun_finds_the_task_beside_its_config(cli):
    shutil.copy(TESTS / "probe_tasks.py", "conf/beside.py")
    write("conf/a.yaml", "task: beside:Probe\nx: 0\ngrid: {a: '${x}'}")
    cli("run a -cd conf -m x=1,2 engine=inline report=none")
    assert rows("runs/a", "a") == [(1,), (2,)]


@pytest.mark.slow
def test_several_seeds_are_told_apart_and_keep_their_identity(cli):
    cli("run sampled -cd conf seed=1 out=alone")
    cli("run sampled -cd conf seed=0 out=all")
    assert "2 computed, 1 reused" in cli("run sampled -cd conf -m 'seed=range(3)' out=all")
    table = adamphase.load("all")
    assert table["seed"].tolist() == [0, 1, 2]
    assert table["drift"].nunique() == 3
    assert table["drift"][1] == adamphase.load("alone")["drift"][0]
    assert "0 computed, 1 reused" in cli("run sampled -cd conf seed=2 out=all")


def test_several_seeds_get_the_automatic_report():
    for seeds, report in [("1", "paper"), ("[1,2]", "auto")]:
        config = config_of_sweep("conf/sampled.yaml", ["report=paper", f"seed={seeds}"])
        assert SweepState(config).config.report == report


def test_choices_with_seeds_of_their_own_keep_them(cli):
    cli("run sampled -cd conf -m +experiment=nothing,lucky")
    assert [rows("runs/sampled", "C", stage=f"sample_{n}") for n in (1, 2)] == [[(20,)], [(50,)]]
    assert "0 computed" in cli("run sampled -cd conf seed=7 grid.C=50")


def test_a_seed_that_no_stage_would_take_is_refused(cli):
    write("own.yaml", "stages: {exact: {task: drift, seed: 2}, drawn: {task: sample, seed: 3}}")
    for words in ("seed=5", "++seed=5", "-m seed=5,6", "seed=5 'out=runs/${seed}'"):
        assert "stages.drawn.seed=1" in cli(f"plan own.yaml {words}", 2)
    assert config_of_sweep("own.yaml", ["stages.drawn.seed=5"]).stages["drawn"].seed == 5
    following = config_of_sweep("own.yaml", ["seed=5", "+n=1${seed}", "stages.drawn.seed=${n}"])
    assert following.stages["drawn"].seed == 15
    for other in ("+stages.more.task=sample", "stages.drawn.task=drift"):
        assert config_of_sweep("own.yaml", ["seed=5", other]).seed == 5


@pytest.mark.parametrize("words", ["-m data=mild,wild", "sampled -m seed=1,2"])
def test_rerun_needs_nothing_but_the_store(cli, words):
    cli(f"run -cd conf {words} out=first")
    shutil.rmtree("conf")
    assert "complete" in cli("status first")
    cli("rerun first out=second engine=inline")
    assert table_bytes("second") == table_bytes("first") != {}


@pytest.mark.parametrize(
    ("words", "cure"),
    [
        ("hydra/launcher=joblib", "engine.workers"),
        ("-m hydra/sweeper=optuna", "locate"),
        ("hydra.run.dir=x", "out=DIR"),
        ("+hydra.sweep.dir=x", "out=DIR"),
        ("hydra.searchpath=[x]", "--config-dir"),
        ("-m 'scale=interval(1,2)'", "range(a,b,step)"),
        ("data=mild,wild", "add -m"),
        ("-m 'seed=range(1000)'", "seed=[1,2,3]"),
        ("-m seed=1,2 'out=runs/${seed}'", "the same `out`"),
        ("data=wlid", "Did you mean 'wild'"),
        ("optimizer=lion", "Allowed: adam, short."),
        ("experiment=big", "+experiment=big"),
        ("scael=3", "Did you mean 'scale'"),
        ("optimizer.beta=3", "Did you mean 'beta2'"),
        ("optimizer=short optimizer.beta2.0=0.5", "Replace it whole"),
        ("-m seed=1,2 +stages.a.task=drift", "either `task` and `grid`, or `stages`"),
        ("+optimizer.beta1=0.5", "optimizer.beta1 would change nothing"),
        ("-m ++optimizer.beta=0.5,0.6", "optimizer.beta would change nothing"),
        ("-m 'data=glob(x*)'", "matches no file"),
        ("'out=${hydra:runtime.choices.dta}'", "out: ${hydra:runtime.choices.dta} has no value"),
        ("+sed=3", "Did you mean 'seed'"),
        ("+C=5", "grid.beta2=0.95"),
        ("'out=${oc.env:NO_SUCH_VARIABLE}'", "NO_SUCH_VARIABLE"),
        ("'out=${'", "out"),
        ("--resolve", "--cfg job"),
        ("quick -cn config", "Give one"),
        ("-cn confgi", "Did you mean 'config'"),
        ("-cd nowhere", "no config folder"),
    ],
)
def test_what_cannot_work_names_the_cure(cli, words, cure):
    error = cli(f"run -cd conf {words}", 2)
    assert cure in error
    assert error.count("\n") == 1
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("text", "cure"),
    [
        ("hydra: {run: {dir: x}}", "out=DIR"),
        ("hydra: 5", "not supported"),
        ("defaults: [override hydra/launcher: submitit]", "engine.address"),
        ("defaults: [optimizer: adam]", "@package _global_"),
        ("defaults: [model: big]", "--config-dir"),
        ("defaults: [qiuck]", "Did you mean 'quick'"),
        ("defaults: [a]", "its own file"),
        ("defaults: quick", "must be a list"),
        ("defaults: [5]", "defaults"),
        ("defaults: [data: '???']", "You must specify 'data'"),
        ("defaults: [bad]", "bad.yaml, line 1: YAML would misread 000"),
        ("x: ???\ngrid: {C: '${x}'}", "Missing mandatory value: x"),
        ("time_limt: 8h", "Did you mean 'time_limit'"),
        ("C: 5\ngrid: {lam: '${grid.C}'}", "Unknown key 'C'"),
    ],
)
def test_what_a_file_cannot_say_names_the_cure(cli, text, cure):
    write("conf/bad.yaml", "grid: {C: [1,000]}")
    assert cure in cli(f"run {write('conf/a.yaml', f'task: drift{chr(10)}{text}')}", 2)
