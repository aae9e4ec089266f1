"""A user's module is the one on disk, beside the sweep that names it."""

import importlib
import pickle
import subprocess
import sys

import pytest

import adamphase
from adamphase.user_code import load_user_object, look_first_in, with_neighbours
from driving import TESTS, command, python, run_inline, succeed, write_sweep

TASK = (TESTS / "probe_tasks.py").read_text() + (
    "\nfrom offset import OFFSET\n"
    "class Mine(Probe):\n"
    "    def compute(self, cells, parts):\n"
    "        if self.chosen['control']:\n"
    "            Path(self.chosen['control']).write_text('OFFSET = 9')\n"
    "        return {'value': cells['a'] + OFFSET}\n"
)


@pytest.fixture(autouse=True)
def own_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


def project(folder, offset):
    folder.mkdir(exist_ok=True)
    (folder / "shifted.py").write_text(TASK)
    (folder / "offset.py").write_text(f"OFFSET = {offset}")
    return write_sweep(folder / "s.yaml", "shifted:Mine", {"a": 0})


def value_of(sweep, out):
    run_inline(sweep, out)
    return adamphase.load(out)["value"].item()


@pytest.mark.slow
def test_an_edit_to_a_neighbouring_module_invalidates_the_results(tmp_path):
    assert value_of(project(tmp_path, 1), tmp_path / "out") == 1
    assert value_of(project(tmp_path, 2), tmp_path / "out") == 2
    succeed("run", project(tmp_path, 3), f"out={tmp_path}/out")
    assert adamphase.load(tmp_path / "out")["value"].item() == 3
    assert run_inline(project(tmp_path, 1), tmp_path / "out").computed == 0


def test_each_sweep_gets_the_module_beside_it(tmp_path):
    first, second = project(tmp_path / "a", 1), project(tmp_path / "b", 2)
    assert [value_of(sweep, tmp_path / "out") for sweep in (first, second, first)] == [1, 2, 1]


def test_an_edit_during_a_run_stores_nothing_under_the_old_code(tmp_path):
    with pytest.raises(adamphase.AdamphaseError, match="edited during the run"):
        run_inline(project(tmp_path, 1), tmp_path / "out", f"grid.control={tmp_path}/offset.py")
    assert not list(tmp_path.glob("out/shards/*/*"))


def test_a_module_that_the_caller_imported_before_an_edit_is_imported_again(tmp_path, caplog):
    sys.path.append(str(tmp_path))
    look_first_in()
    (tmp_path / "early.py").write_text("VALUE = 1")
    importlib.import_module("early")
    (tmp_path / "early.py").write_text("VALUE = 2")
    assert load_user_object("early:VALUE").value == 2
    assert "early is being imported again" in caplog.text

    importlib.import_module("early").VALUE = 3
    (tmp_path / "early.py").write_text("VALUE = 2")  # saved again, unchanged
    assert load_user_object("early:VALUE").value == 3


def test_two_modules_of_one_package_are_not_imported_over_and_over(tmp_path, caplog):
    look_first_in(str(tmp_path))
    (tmp_path / "pair").mkdir()
    for name in ("__init__", "a", "b"):
        (tmp_path / f"pair/{name}.py").write_text("VALUE = []")
    a, b, a_again, b_again = (load_user_object(f"pair.{name}:VALUE").value for name in "abab")
    assert (a is a_again, b is b_again, caplog.text) == (True, True, "")


def test_an_unedited_module_that_the_caller_imported_stays_the_same_object():
    script = (
        "from peers import peer; from adamphase.user_code import load_user_object;"
        "assert load_user_object('peers:peer').value is peer"
    )
    subprocess.run([sys.executable, "-c", script], cwd=TESTS, check=True)


@pytest.mark.slow
def test_a_namespace_package_loads_counts_and_reaches_workers(tmp_path):
    sweep, out = project(tmp_path, 0), tmp_path / "out"
    (tmp_path / "offset.py").write_text("from lib.consts import OFFSET")
    (tmp_path / "lib").mkdir()
    for offset in (1, 2):
        (tmp_path / "lib/consts.py").write_text(f"OFFSET = {offset}")
        assert value_of(sweep, out) == offset
    (tmp_path / "numpy").mkdir()  # no package: the installed one comes first
    parts = with_neighbours(tmp_path / "shifted.py")
    assert [part.name for part in parts] == ["shifted.py", "offset.py", "lib"]

    (tmp_path / "lib/consts.py").write_text("OFFSET = 3")
    succeed("run", sweep, f"out={out}", "engine.workers=1")
    assert adamphase.load(out)["value"].item() == 3


def test_a_task_can_live_in_a_namespace_package(tmp_path):
    project(tmp_path, 4)
    (tmp_path / "kinds").mkdir()
    (tmp_path / "shifted.py").rename(tmp_path / "kinds/shifted.py")
    sweep = write_sweep(tmp_path / "s.yaml", "kinds.shifted:Mine", {"a": 0})
    assert value_of(sweep, tmp_path / "out") == 4


def test_a_task_follows_the_data_that_its_module_has_read(tmp_path):
    sweep, data = project(tmp_path, 0), tmp_path / "offset.txt"
    reading = "import numpy as np; OFFSET = np.loadtxt(__file__[:-2] + 'txt')"
    (tmp_path / "offset.py").write_text(reading)
    for offset in (1, 2):
        data.write_text(str(offset))
        assert value_of(sweep, tmp_path / "out") == offset
    data.write_text("1")
    assert run_inline(sweep, tmp_path / "out").computed == 0


def test_a_cache_that_a_task_fills_is_no_edit(tmp_path):
    sweep = project(tmp_path, 1)
    noting = TASK.replace("        return {'value'", "        SEEN.append(1); return {'value'")
    (tmp_path / "shifted.py").write_text(noting + "SEEN = []")
    assert [run_inline(sweep, tmp_path / "out").computed for _ in range(2)] == [1, 0]


PASSING_STATE = """
import os, time, numpy as np
from pathlib import Path
os.environ.setdefault("OMP_NUM_THREADS", "4")
LENGTHS = {name: len(name) for name in set("a bb ccc dddd eeeee ffffff".split())}
STARTED, PID, BUFFER, MEMO, CALLS = time.time(), os.getpid(), np.empty(1000), {}, 0
TABLE = Path(__file__).with_name("table.npy")
ONE = np.load(TABLE) if TABLE.exists() else np.save(TABLE, 1) or 1
def offset():
    BUFFER[:] = STARTED + PID
    return MEMO.setdefault("offset", ONE * LENGTHS["bb"])
"""


@pytest.mark.slow
def test_the_passing_state_of_a_task_is_no_part_of_its_results(tmp_path):
    sweep, out = project(tmp_path, 0), tmp_path / "out"
    (tmp_path / "offset.py").write_text(PASSING_STATE)
    (tmp_path / "shifted.py").write_text(
        TASK.replace("import OFFSET", "import offset").replace("+ OFFSET", "+ offset()")
    )
    succeed("run", sweep, f"out={out}", "engine.workers=1")
    assert adamphase.load(out)["value"].item() == 2
    script = (
        "import adamphase, shifted; shifted.offset();"
        "assert adamphase.run('s.yaml', ['out=out', 'engine=inline']).computed == 0"
    )
    python(script, cwd=tmp_path)
    succeed("report", out)


@pytest.mark.parametrize(
    "reading",
    [
        "float(os.getenv('OFF' + 'SET'))",
        "float(dict(os.environ)['OFFSET'])",
        "pyarrow.csv.read_csv(Path(__file__).with_name('k.csv'))['k'][0].as_py()",
    ],
)
def test_a_task_follows_variables_and_files_read_in_c(tmp_path, monkeypatch, reading):
    sweep = project(tmp_path, 0)
    imports = "import os; from pathlib import Path" + "; import pyarrow.csv" * ("csv" in reading)
    (tmp_path / "offset.py").write_text(f"{imports}\nOFFSET = {reading}")
    for offset in (1, 2):
        monkeypatch.setenv("OFFSET", str(offset))
        (tmp_path / "k.csv").write_text(f"k\n{offset}")
        assert value_of(sweep, tmp_path / "out") == offset
    monkeypatch.setenv("UNRELATED", "1")
    assert run_inline(sweep, tmp_path / "out").computed == 0


def test_a_task_follows_the_path_that_it_is_given(tmp_path, monkeypatch):
    sweep = project(tmp_path, "__import__('os').environ['DATA']")
    (tmp_path / "shifted.py").write_text(TASK.replace("+ OFFSET", "+ np.loadtxt(OFFSET)"))
    for offset in (1, 2):
        (tmp_path / f"d{offset}").mkdir()
        (tmp_path / f"d{offset}/k.txt").write_text(str(offset))
        monkeypatch.setenv("DATA", f"{tmp_path}/d{offset}/k.txt")
        assert value_of(sweep, tmp_path / "out") == offset


@pytest.mark.slow
def test_a_task_follows_a_constant_that_the_program_sets(tmp_path):
    sweep = project(tmp_path, 1)
    (tmp_path / "shifted.py").write_text(TASK.replace("from offset import OFFSET", "OFFSET = 1"))
    assert value_of(sweep, tmp_path / "out") == 1
    importlib.import_module("shifted").OFFSET = 5
    assert value_of(sweep, tmp_path / "out") == 5
    with pytest.raises(adamphase.AdamphaseError, match=r"value shifted\.OFFSET\. .*engine=inline"):
        adamphase.run(sweep, [f"out={tmp_path}/ray", "engine.workers=1"], quiet=True)


@pytest.mark.slow
def test_a_worker_that_loads_other_values_stops_the_run(tmp_path):
    (tmp_path / "unseeded.py").write_text(
        "import os, adamphase\nK, L = os.getpid(), 2\n"
        "law = adamphase.Law(lambda: adamphase.Finite([-L, K], [0.5, 0.5]))"
    )
    sweep = write_sweep(tmp_path / "s.yaml", "drift", {"law": "unseeded:law"})
    done = command("run", sweep, f"out={tmp_path}/out", "engine.workers=1")
    assert done.returncode == 2
    assert "other values than the driver: the value K. " in " ".join(done.stderr.split())
    assert "Install" not in done.stderr
    assert not list(tmp_path.glob("out/shards/*/*"))


@pytest.mark.slow
def test_a_refusal_on_a_worker_reaches_the_user_as_it_is(tmp_path):
    sweep = project(tmp_path, 1)
    (tmp_path / "shifted.py").write_text(TASK.replace("{'value'", "{'other'"))
    on_ray, inline = (
        command("run", sweep, f"out={tmp_path}/out", engine).stderr.splitlines()[-1]
        for engine in ("engine.workers=1", "engine=inline")
    )
    assert on_ray == inline
    assert "lacks the column 'value'" in inline


LAWS = """
from pathlib import Path
import numpy as np, scipy.stats
from adamphase import Finite, Law, Markov
samples = np.loadtxt(Path(__file__).with_name("samples.txt"))
top = samples.max()
finite = Finite([-1, top], [0.9, 0.1])
chain = Markov([-1, top], [[0.9, 0.1], [0.8, 0.2]])
frozen = scipy.stats.norm(1, top)
family = Law(lambda p: Finite([-1, top], [1 - p, p]), {"p": 0.2})
"""


@pytest.mark.slow
def test_a_law_has_one_identity_everywhere_and_follows_its_file(tmp_path):
    (tmp_path / "own_laws.py").write_text(LAWS)
    (tmp_path / "samples.txt").write_text("-1 -1 -1 9")
    laws = [f"own_laws:{name}" for name in ("samples", "finite", "chain", "frozen", "family")]
    sweep = write_sweep(tmp_path / "s.yaml", "drift", {"law": laws, "beta2": 0.9})
    succeed("run", sweep, f"out={tmp_path}/out", "engine.workers=1")
    assert run_inline(sweep, tmp_path / "out").computed == 0
    assert run_inline(sweep, tmp_path / "other").computed == 5
    assert run_inline(sweep, tmp_path / "out").computed == 0
    (tmp_path / "samples.txt").write_text("-1 -1 -1 8")
    assert run_inline(sweep, tmp_path / "out").computed == 5


def test_a_task_can_be_sent_after_its_module_was_imported_again(tmp_path):
    project(tmp_path, 1)
    look_first_in(str(tmp_path))
    task = load_user_object("shifted:Mine").value({"control": ""}, 7)
    (tmp_path / "shifted.py").write_text(TASK + "# a comment")
    assert load_user_object("shifted:Mine").value is not type(task)
    assert pickle.loads(pickle.dumps(task)).seed == 7
