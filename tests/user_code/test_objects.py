"""Rules, laws and problems that a script or a notebook passes as objects."""

import json
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import scipy.stats
from matplotlib.figure import Figure

import adamphase
from adamphase.user_code import objects
from driving import python, shard_files, table_bytes
from servers import ray_cluster

CELL = """
import adamphase
SPIKE = {spike}
def coin(p):
    return adamphase.Finite([-1, SPIKE], [1 - p, p])
law = adamphase.Law(coin, {{"p": 0.1}})
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def evaluated(text):
    """As in a notebook, the code has no file."""
    namespace = {"__name__": "__main__"}
    exec(text, namespace)
    return namespace


def run(task="drift", *overrides, **grid):
    sweep = {"task": task, "grid": grid, "engine": "inline", "report": None}
    return adamphase.run(sweep, overrides, out="out", quiet=True)


def test_identity_follows_the_code_and_the_values_that_it_reads():
    def computed(law):
        return run(law=law, p=[0.1, 0.2], beta2=0.9).computed

    first = evaluated(CELL.format(spike=30))
    assert computed(first["law"]) == 2
    assert computed(first["law"]) == 0
    assert computed(evaluated("# moved down\n" + CELL.format(spike=30))["law"]) == 0
    assert computed(evaluated(CELL.format(spike=30).replace("-1", "-2"))["law"]) == 2
    first["SPIKE"] = 40
    assert computed(first["law"]) == 2
    expected = adamphase.drift(values=[-1, 40], probabilities=[0.8, 0.2], beta2=0.9)
    assert adamphase.load("out")["drift"][1] == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("spike", "change"),
    [
        ("getattr(knobs, 'K')", "knobs.K = {}"),
        ("member_of(knobs)", "knobs.K = {}"),
        ("imported()", "knobs.K = {}"),
        ("globals()['K']", "K = {}"),
        ("os.getenv('SPIKE')", "os.environ['SPIKE'] = '{}'"),
        ("np.load('k.npy')", "np.save('k.npy', {})"),
        ("np.load(DATA / 'k.npy')", "np.save('data/k.npy', {})"),
    ],
)
def test_identity_follows_what_a_law_looks_up_as_it_runs(spike, change, tmp_path, monkeypatch):
    Path("knobs.py").write_text("K = 1")
    Path("data").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("SPIKE", "1")
    cell = evaluated(f"""
import os, pathlib, adamphase, knobs, numpy as np
DATA = pathlib.Path("data")
def member_of(module):
    return module.K
def imported():
    from knobs import K
    return K
law = adamphase.Law(lambda: [-1, float({spike})])
""")
    try:
        for value, computed in [(3, 1), (3, 0), (4, 1)]:
            exec(change.format(value), cell)
            assert run(law=cell["law"]).computed == computed
    finally:
        del sys.modules["knobs"]
    assert adamphase.load("out")["drift"].item() == adamphase.drift(law=np.array([-1.0, 4]))


def test_the_names_of_a_functions_arguments_count():
    text = "import adamphase\nlaw = adamphase.Law(lambda {0}, {1}: [{0}, -{1}], dict(a=3, b=1))"
    laws = [evaluated(text.format(*names))["law"] for names in ("ab", "ba")]
    run(law=laws)
    assert sorted(np.sign(adamphase.load("out")["drift"])) == [-1, 1]


@pytest.mark.slow
def test_whatever_drift_takes_as_a_law_is_a_value_of_the_axis():
    def laws():
        lomax = [scipy.stats.lomax(tail, loc=-0.3) for tail in (1.5, 2.5)]
        return [*lomax, np.array([-1.0, -1, 5]), adamphase.Finite([-1, 9], [0.8, 0.2])]

    given = laws()
    assert run(law=given, beta2=0.9).computed == 4
    table = adamphase.load("out")
    assert sorted(table["drift"]) == sorted(adamphase.drift(law=law, beta2=0.9) for law in given)
    assert table["law"].str.startswith("object:lomax(1.5,loc=-0.3)#").sum() == 1
    assert run(law=given, beta2=0.9).computed == run(law=laws(), beta2=0.9).computed == 0


@pytest.mark.slow
def test_a_store_is_read_without_the_object(monkeypatch):
    text = CELL.format(spike=30)
    run(law=evaluated(text)["law"], p=[0.1, 0.2, 0.3], beta2=[0.9, 0.99])
    with_object, tables = adamphase.status("out"), table_bytes("out")
    monkeypatch.setattr(objects, "_given", {})
    assert adamphase.status("out") == with_object
    assert "<img" in Path(adamphase.make_report("out").report).read_text("utf-8")
    assert adamphase.verify("out").is_sound
    assert adamphase.plot("out", x="p", ax=Figure().subplots()).get_xlabel() == "p"
    assert (len(adamphase.load("out")), table_bytes("out")) == (6, tables)
    with pytest.raises(adamphase.InputError, match=r"object:coin#.* Repeat the call"):
        adamphase.rerun("out", ["out=again"])
    assert not Path("again").exists()
    kinds = {path.suffix for path in Path("out").rglob("*") if path.parts[1] != "report"}
    assert kinds <= {"", ".json", ".yaml", ".parquet", ".lock"}

    run(law=evaluated(text)["law"], p=[0.1, 0.2, 0.3], beta2=[0.9, 0.99])
    adamphase.rerun("out", ["out=again", "engine=inline"], quiet=True)
    assert table_bytes("again") == tables


def test_an_unmerged_run_says_what_it_cannot_tell_without_the_object(monkeypatch, caplog):
    law = evaluated(CELL.format(spike=30))["law"]
    run(law=law, p=0.1)
    run(law=law, p=[0.1, 0.2])
    Path("out/manifest.json").unlink()
    monkeypatch.setattr(objects, "_given", {})
    (stage,) = adamphase.status("out").stages
    assert (stage.cells, stage.finished) == (2, 1)
    assert "More may be finished" in caplog.text
    with pytest.raises(adamphase.InputError, match=r"no tables .* Repeat the call"):
        adamphase.make_report("out")


@pytest.mark.slow
def test_a_rule_is_an_object_outside_sweeps_too():
    rule = adamphase.Rule(lambda g, memory, hyperparameters, step: (2 * g, memory))
    doubled = adamphase.replay([1.0, 2.0], rule, lr=0.5)
    assert np.array_equal(doubled, adamphase.replay([1.0, 2.0], "sgd", lr=1))


RULE = """
import adamphase
GAIN = 2.0
def update(g, memory, hyperparameters, step):
    return GAIN * g, memory
rule = adamphase.Rule(update)
"""


@pytest.mark.slow
def test_a_redefined_rule_is_compiled_and_computed_again():
    def outcome(cell):
        computed = run("trajectory", optimizer=cell["rule"], C=10, steps=1000, seeds=2).computed
        return computed, adamphase.load("out")["slope"][0]

    cell = evaluated(RULE)
    computed, slope = outcome(cell)
    assert (computed, bool(slope)) == (1, True)
    assert outcome(evaluated(RULE)) == (0, slope)
    assert outcome(evaluated(RULE.replace("GAIN *", "-GAIN *"))) == (1, -slope)
    cell["GAIN"] = 4.0
    assert outcome(cell) == (1, 2 * slope)


@pytest.mark.slow
def test_an_object_that_cannot_travel_is_refused():
    from adamphase.sweeps.engines.shipping import pack_object

    lock = threading.Lock()
    law = adamphase.Law(lambda: lock and [1.0, -0.5])
    with pytest.raises(adamphase.InputError, match=r"cannot be sent .* engine=inline"):
        pack_object(objects.reference_to(law))


HELPERS = """
import numba
GAIN = 3.0
@numba.njit
def scaled(g):
    return GAIN * g
def weights(p):
    return [1 - p, p]
"""
SCRIPT = """
import json, os, sys
import adamphase, helpers
from helpers import scaled

def update(g, memory, hyperparameters, step):
    return scaled(g), memory

def gradient(x, j, parameters):
    return (x[0] - j,)

rule = adamphase.Rule(update)
law = adamphase.Law(lambda p: adamphase.Finite([-1, 9], helpers.weights(p)), {"p": 0.2})
problem = adamphase.FiniteSum(gradient, start=(1.0,), components=3)
budget = {"optimizer": [rule, "sgd"], "steps": 1000, "seeds": 2}
stages = {
    "runs": {"task": "trajectory", "grid": {"law": law, **budget}},
    "sums": {"task": "finite_sum", "grid": {"problem": problem, **budget}},
}
result = adamphase.run({"stages": stages, "report": None}, sys.argv[1:], quiet=True)
print(result.computed)
"""


@pytest.mark.slow
def test_a_cluster_without_the_scripts_files_gives_the_same_bits(tmp_path):
    (home := tmp_path / "home").mkdir()
    (home / "helpers.py").write_text(HELPERS)
    (home / "script.py").write_text(SCRIPT)

    def computed(*words, hidden=False):
        # Workers of this machine could read the files, so they go while the script runs.
        start = f"""
import os, runpy, sys
import adamphase.sweeps.engines.ray_session as session
sys.argv, join = ["script.py", *{words!r}], session.ray_session
def without_files(*arguments):
    os.rename("helpers.py", "helpers.gone")
    return join(*arguments)
if {hidden}:
    session.ray_session = without_files
runpy.run_path("script.py", run_name="__main__")
"""
        return json.loads(python(start, cwd=home).stdout)

    assert computed("out=inline", "engine=inline") == 4
    assert computed("out=inline", "engine=inline") == 0
    with ray_cluster(nodes=1) as cluster:
        assert computed("out=joined", f"engine.address={cluster.address}", hidden=True) == 4
    assert not (home / "helpers.py").exists()
    assert table_bytes(home / "joined") == table_bytes(home / "inline")
    folders = ({file.parent.name for file in shard_files(home / n)} for n in ("joined", "inline"))
    assert next(folders) == next(folders)
    slopes = adamphase.load(home / "joined", "runs")["slope"]
    assert slopes[0] == pytest.approx(3 * slopes[1], rel=1e-9)


def test_a_rerun_refuses_an_object_whose_values_have_changed():
    cell = evaluated(CELL.format(spike=30))
    run(law=cell["law"])
    cell["SPIKE"] = 40
    with pytest.raises(adamphase.InputError, match="Repeat the call"):
        adamphase.rerun("out", ["out=again", "engine=inline"])


@pytest.mark.slow
def test_a_rule_from_a_bare_exec_runs():
    exec("def update(g, memory, hyperparameters, step): return 2 * g, memory", made := {})
    rule = adamphase.Rule(made["update"], {}, {})
    assert adamphase.replay([1.0, 2.0], rule, lr=0.5).tolist() == [-1.0, -3.0]
