"""A rule, problem or task that is written wrongly is refused before anything is stored."""

import numpy as np
import pytest

import adamphase
from driving import command, run_inline, write_sweep

METHODS = """
import math, numba
from adamphase import FiniteSum, Rule
from adamphase.optimizers import adam

def adam_update(g, memory, hyperparameters, step):
    b1, b2 = hyperparameters
    t, c1, c2, x, norm = step
    m, v = b1 * memory[0] + (1 - b1) * g, b2 * memory[1] + (1 - b2) * g * g
    return m / c1 / (math.sqrt(v / c2) + 1e-8), (m, v)

def unpacking(g, memory, hyperparameters, step):
    t, c1, c2, x, norm = step
    return g / t, memory

late = numba.njit(lambda step: step.c2 if step.t > 9 else 1.0)
keep = lambda g, memory, h, step: (g, memory)
MV, BETAS = {"m": 0, "v": 0}, {"beta1": 0.9, "beta2": 0.999}

named = Rule(adam_update, MV, BETAS)
misnamed = Rule(adam_update, MV, {"b1": 0.9, "b2": 0.999})
half_named = Rule(adam_update, MV, {"beta1": 0.9, "b2": 0.999})
promising = Rule(adam_update, MV, BETAS, corrects_bias=False)
in_helper = Rule(lambda g, m, h, step: (g / late(step), m))
decaying = Rule(lambda g, m, h, step: ((g + step.x, 1.0), m), is_fraction=True)
harmless = Rule(unpacking, corrects_bias=False)
dead_branch = adam.rule(correction="none")
bare_memory = Rule(lambda g, m, h, step: (g, m[0]), {"m": 0})
short_memory = Rule(lambda g, m, h, step: (g, (g,)), MV)
no_fraction = Rule(keep, is_fraction=True)
fraction = Rule(lambda g, m, h, step: ((g, 1.0), m))
three_arguments = Rule(lambda g, m, h: (g, m))
importing = Rule(lambda g, m, h, step: (__import__("math").pi, m))
other_memory = Rule(keep, {"first": 0, "second": 0})
no_betas = Rule(keep, MV)

bare_gradient = FiniteSum(lambda x, j, p: x[0], (1,))
long_gradient = FiniteSum(lambda x, j, p: (x[0], x[0]), (1,))
mixed_gradient = FiniteSum(lambda x, j, p: (x[0], 0), (1, 1))
"""
TASK = """
from adamphase.parameters import Number
from adamphase.store.columns import FLOAT
from adamphase.sweeps.quantity import Quantity
from adamphase.sweeps.task import CellTask

class Mine(CellTask):
    name = "mine"
    version = 1
    axes = (Number("a", 0.0),)
    record_schema = {"y": FLOAT}
    def seconds(self, cells, joins_previous): return 1e-6 + 0 * cells["a"]
    def compute(self, cells, parts): return {"y": cells["a"]}
"""


@pytest.fixture(autouse=True)
def methods(tmp_path, monkeypatch):
    (tmp_path / "methods.py").write_text(METHODS)
    monkeypatch.syspath_prepend(tmp_path)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("misnamed", "reads step.c1, .* no hyperparameter named beta1"),
        ("half_named", "reads step.c2, .* no hyperparameter named beta2"),
        ("in_helper", "reads step.c2"),
        ("promising", "reads step.c1, but corrects_bias=False"),
        ("decaying", "reads step.x, but is_fraction=True"),
        ("bare_memory", r"returns \(float, float\)\. .* return \(u, \(m,\)\)"),
        ("short_memory", r"returns \(float, \(float,\)\)\. .* return \(u, \(m, v\)\)"),
        ("no_fraction", r"return \(\(numerator, denominator\), \(\)\)"),
        ("fraction", "is_fraction=False"),
        ("three_arguments", r"def update\(g, memory, hyperparameters, step\)"),
        ("importing", "^numba cannot compile [^\n]*methods.py, line [^\n]*$"),
    ],
)
def test_a_rule_that_breaks_its_declaration_is_refused(rule, message):
    with pytest.raises(adamphase.InputError, match=message):
        adamphase.replay([1.0], f"methods:{rule}")


@pytest.mark.slow
def test_rules_that_keep_their_declaration_run():
    g = np.random.default_rng(0).standard_normal(50)
    for rule, expected in {
        "named": adamphase.replay(g, "adam"),
        "harmless": -1e-3 * np.cumsum(g / np.arange(1, 51)),
        "dead_branch": -1e-3 * np.cumsum(np.sign(g)),
    }.items():
        np.testing.assert_allclose(adamphase.replay(g, f"methods:{rule}"), expected, atol=1e-14)


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"optimizer": "methods:other_memory", "start": "warm"}, "named m and v, .* first, second"),
        ({"optimizer": "methods:no_betas", "start": "shi"}, "no hyperparameter beta1"),
        ({"problem": "methods:bare_gradient"}, r"returns float, .* Write \(g,\)"),
        ({"problem": "methods:long_gradient"}, "as long as its start, which has 1"),
        ({"problem": "methods:mixed_gradient"}, r"returns \(float, int64\)"),
    ],
)
def test_a_finite_sum_that_cannot_run_as_asked_is_refused(tmp_path, grid, message):
    sweep = write_sweep(tmp_path / "s.yaml", "finite_sum", grid | {"steps": 20})
    with pytest.raises(adamphase.InputError, match=message):
        run_inline(sweep, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_command_refuses_a_wrong_rule_before_it_starts_any_work(tmp_path):
    grid = {"optimizer": "methods:bare_memory", "steps": 1000}
    sweep = write_sweep(tmp_path / "s.yaml", "trajectory", grid)
    done = command("run", sweep, f"out={tmp_path}/out", "engine=inline")
    assert (done.returncode, "(m,)" in done.stderr) == (2, True)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("def seconds", "def secs", r"lacks seconds. Add: def seconds\(self, cells, joins_prev"),
        ("def compute", "def run", "lacks compute"),
        ("name =", "title =", "lacks name"),
        ("version =", "release =", "lacks version. Add: version = 1"),
        ("axes =", "axis =", "lacks axes"),
        ("record_schema =", "schema =", "lacks record_schema"),
        ('"mine"', '"../mine"', "wrong `name`"),
        ("0.0),)", "0.0))", "wrong `axes`"),
        ("version = 1", "version = 1; settings = ('n',)", "wrong `settings`"),
        ('"y": FLOAT', '"y": float', "wrong `record_schema`"),
        ('"y": FLOAT', '"a": FLOAT', "two uses for the name 'a'"),
        ("version = 1", "version = 1; quantities = ('y',)", "wrong `quantities`"),
        ("version = 1", "version = 1; quantities = (Quantity('z'),)", "wrong `quantities`"),
        ("cells, parts", "cells", r"wrong `compute`. .*\(self, cells, parts\)"),
        ("return 1e-6", "1e-6", "`seconds` of the task mine gave None"),
        ('{"y": cells', '{"z": cells', "`compute` of the task mine .* lacks the column 'y'"),
        ('{"y": cells["a"]}', 'cells["a"]', "`compute` of the task mine must return a dict"),
        ('{"y": cells["a"]}', '{"y": 1.0}', r"'y' .* shape \(\), not \(1,\)"),
    ],
)
def test_a_task_that_is_written_wrongly_is_refused(tmp_path, old, new, message):
    (tmp_path / "own_task.py").write_text(TASK.replace(old, new))
    sweep = write_sweep(tmp_path / "s.yaml", "own_task:Mine", {"a": 1})
    with pytest.raises(adamphase.AdamphaseError, match=message):
        run_inline(sweep, tmp_path / "out")
