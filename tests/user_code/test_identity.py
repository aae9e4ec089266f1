"""Results and kernels follow every value that a user's function reads, and nothing else."""

import importlib
import subprocess
import sys
from pathlib import Path

import pytest

import adamphase
from adamphase.user_code import load_user_object, look_first_in
from driving import environment, run_inline, succeed, write_sweep

HEAD = """
import collections, dataclasses, enum, functools, logging, math, os, threading
from pathlib import Path
import numba, numba.extending, numpy as np
from adamphase import FiniteSum, Rule
HERE = Path(__file__).parent
def read():
    return float((HERE / "k").read_text())
"""
SCALING = "mine = Rule(lambda g, memory, h, step: ({} * g, memory), lr=1)"
GLOBAL = "K = read()\n" + SCALING.format("K")
HELPER = "K = read()\n@{}\ndef k():\n    return K\n" + SCALING.format("k()")
WAYS = {
    "global": GLOBAL,
    "closure": "def make(k):\n    return lambda g, m, h, s: (k * g, m)\nmine = Rule(make(read()))",
    "default": "mine = Rule(lambda g, m, h, s, k=read(): (k * g, m))",
    "array": "K = np.array([0, read()])\n" + SCALING.format("K[1]"),
    "record": "K = np.array([(1, read())], 'i1,f8')\n" + SCALING.format("K[0]['f1']"),
    "named tuple": "K = collections.namedtuple('P', 'k')(read())\n" + SCALING.format("K.k"),
    "enum": "class E(enum.Enum):\n    K = read()\n" + SCALING.format("E.K.value"),
    "module": "import beside\nbeside.K = read()\n" + SCALING.format("beside.K"),
    "njit helper": HELPER.format("numba.njit"),
    "jitable helper": HELPER.format("numba.extending.register_jitable"),
    "helper's helper": HELPER.format("numba.njit").replace("k() *", "outer() *")
    + "\nouter = numba.njit(lambda: k())",
    "overload": "K = read()\ndef k(): pass\n@numba.extending.overload(k)\n"
    "def _k():\n    return lambda: K\n" + SCALING.format("k()"),
    "choice of lambda": "mine = Rule((lambda *a: 1, lambda *a: -1)[read() < 0])",
    "memory": "mine = Rule(abs, {'m': read()})",
    "gradient": "K = read()\nmine = FiniteSum(lambda x, j, p: (K,), (0,))",
    "start": "K = read()\nmine = FiniteSum(abs, lambda p: (K,))",
    "any object": "class Law:\n    def __init__(self, k):\n        self.draw = lambda: k\n"
    "mine = Law(read())",
    "data frame": "import pandas\nK = pandas.DataFrame({'k': [read()]})\nmine = lambda: K",
    "scipy": "import scipy.stats\nmine = scipy.stats.norm(read())",
    "path": "K = f'/data/{read()}/k.txt'\nmine = lambda: K",
    "partial": "mine = functools.partial(max, read())",
}


@pytest.fixture(autouse=True)
def own_path(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    look_first_in()
    (tmp_path / "beside.py").touch()
    (tmp_path / "k").write_text("1")


def write(folder, body):
    (folder / "scaled.py").write_text(HEAD + body)


def first_step():
    return adamphase.replay([1.0], "scaled:mine", lr=1).item()


@pytest.mark.parametrize("way", WAYS)
def test_the_fingerprint_follows_a_value_from_a_file(tmp_path, way):
    write(tmp_path, WAYS[way])
    found = []
    for k in ("1", "-1", "1.0"):
        (tmp_path / "k").write_text(k)
        found.append(load_user_object("scaled:mine").fingerprint)
    assert found[0] == found[2] != found[1]


CACHED = "K = read()\n@numba.{}, cache=True)\ndef k(g):\n    return K * g\n" + SCALING.format(
    "k(1.)"
)
KEPT_ON_DISK = {
    "njit": CACHED.format("njit('f8(f8)'"),
    "cfunc": CACHED.format("cfunc('f8(f8)'"),
    "vectorize": CACHED.format("vectorize(['f8(f8)']"),
    "lazy vectorize": CACHED.format("vectorize(nopython=True"),
    "jitable": CACHED.format("extending.register_jitable(inline='never'"),
    "overload": WAYS["overload"].replace("overload(k)", "overload(k, {'cache': True})"),
}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::numba.NumbaExperimentalFeatureWarning")
@pytest.mark.parametrize("body", [GLOBAL, *KEPT_ON_DISK.values()], ids=["global", *KEPT_ON_DISK])
def test_a_rule_follows_its_data_within_one_process(tmp_path, body):
    write(tmp_path, body)
    assert first_step() == -1
    (tmp_path / "k").write_text("-1")
    assert first_step() == 1


@pytest.mark.slow
def test_a_rule_follows_its_data_from_one_run_to_the_next(tmp_path):
    write(tmp_path, GLOBAL)
    grid = {"optimizer": "scaled:mine", "steps": 1000, "seeds": 2}
    sweep, slopes = write_sweep(tmp_path / "s.yaml", "trajectory", grid), []
    for k in ("1", "-1"):
        (tmp_path / "k").write_text(k)
        succeed("run", sweep, f"out={tmp_path}/out{k}", "engine=inline")
        slopes.append(adamphase.load(tmp_path / f"out{k}")["slope"].item())
    assert slopes[0] == -slopes[1] != 0


@pytest.mark.slow
def test_a_finite_sum_follows_the_environment(tmp_path, monkeypatch):
    write(tmp_path, "K = float(os.environ['K'])\nmine = FiniteSum(lambda x, j, p: (K,), (0,))")
    grid = {"problem": "scaled:mine", "optimizer": "sgd", "schedule": "constant", "steps": 4}
    sweep = write_sweep(tmp_path / "s.yaml", "finite_sum", grid | {"lr": 1})
    for k in (1, -1):
        monkeypatch.setenv("K", str(k))
        run_inline(sweep, tmp_path / "out")
        assert adamphase.load(tmp_path / "out")["x_final"].item() == -4 * k


@pytest.mark.slow
def test_a_value_that_the_program_sets_reaches_a_compiled_helper(tmp_path):
    write(tmp_path, HELPER.format("numba.njit"))
    assert first_step() == -1
    module = importlib.import_module("scaled")
    module.k()
    module.K = 3.0
    assert first_step() == -3


def test_comments_docstrings_and_layout_keep_the_results(tmp_path):
    write(tmp_path, "def update(g, m, h, step):\n    return 2.0 * g, m\nmine = Rule(update)")
    sweep = write_sweep(
        tmp_path / "s.yaml", "finite_sum", {"optimizer": "scaled:mine", "steps": 20}
    )
    assert run_inline(sweep, tmp_path / "out").computed == 1
    reworded = (
        '# Twice SGD\n\ndef update(\n  g, m, h, step,\n):\n  """Doubles."""\n'
        "  return (2. *\n    g, m)  # u first\n\n\nmine = Rule( update )\n"
    )
    write(tmp_path, reworded)
    assert run_inline(sweep, tmp_path / "out").computed == 0


@pytest.mark.slow
def test_the_fingerprint_is_the_same_in_another_process_and_folder(tmp_path):
    body = """
WORDS, LOCK, LOG = set("abcdefgh"), threading.Lock(), logging.getLogger("mine")
PLACES, RANDOM = (HERE, HERE / "k.txt", str(HERE), __file__), np.random.default_rng(0)
from os import environ
import scipy.stats
LOMAX = scipy.stats.lomax(1.5)
@numba.njit
def odd(n):
    return n > 0 and not odd(n - 1)
@dataclasses.dataclass
class Law:
    k: float = 1.0
    @functools.cached_property
    def all(self):
        return WORDS, LOCK, LOG, PLACES, RANDOM, LOMAX, environ, odd, np.exp, "a" in {"a", "b"}
mine = Law()
"""
    script = "from adamphase.user_code import *; print(load_user_object('scaled:mine').fingerprint)"
    found = set()
    for seed in (1, 2):
        (folder := Path(tmp_path, f"node{seed}")).mkdir()
        write(folder, "\n" * seed + body)
        env = environment(PYTHONHASHSEED=seed)
        found.add(subprocess.check_output([sys.executable, "-c", script], cwd=folder, env=env))
    assert len(found) == 1


def test_the_fingerprint_is_the_same_on_every_python_and_numba(tmp_path):
    """If this value changes, users' stored results are all computed again."""
    write(tmp_path, WAYS["helper's helper"])
    assert load_user_object("scaled:mine").fingerprint == "3d14e05de58125dc"
