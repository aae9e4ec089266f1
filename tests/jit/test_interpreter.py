"""The interpreter gives the bits of the machine code, and small questions never wait for that."""

import math
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest

import adamphase
from adamphase.elementary import bits_of, exp, fma, from_bits
from adamphase.jit import Kernel, interpreter, kernel
from adamphase.optimizers.presets import preset_names
from adamphase.problems.distributions.gauss import solve_rule
from driving import environment


def bits(result):
    if isinstance(result, adamphase.Crossings):
        return bits(result.values), bits(result.star), result.below, result.decided
    return np.where(np.isnan(result), np.nan, result).tobytes()


@pytest.fixture
def both_ways(monkeypatch):
    """The result with every kernel interpreted that ever is, and with all of them compiled."""

    def ask(question):
        interpreted, compiled_call = [], Kernel.__call__

        def interpret(self, *arguments):
            if self._seconds is None:
                return compiled_call(self, *arguments)
            interpreted.append(self)
            return interpreter.run(self._function, arguments)

        with monkeypatch.context() as patch:
            patch.setattr(Kernel, "__call__", interpret)
            slow = question()
        assert interpreted
        with interpreter.allowed(False):
            return slow, question()

    return ask


def decay(random):
    return random.choice(
        [0.0, random.random(), 1 - 10 ** random.uniform(-15.9, -1)], p=[0.1, 0.2, 0.7]
    )


def spike(random):
    C = 1 + 10 ** random.uniform(-1, 10)
    return {"C": C, "delta": min(10 ** random.uniform(-12, 1), C / 2)}


def finite(random):
    values = random.choice([-1, 1], 4) * 10 ** random.uniform(-3, 3, 4)
    values[0] *= random.random() < 0.7
    return {"values": values, "probabilities": random.dirichlet(np.ones(4))}


def chain(random):
    return {"law": adamphase.Markov([-1, random.uniform(2, 99)], random.dirichlet([9, 1], 2))}


LAWS = {
    "spike": (40, spike),
    "finite": (8, finite),
    "noise": (8, lambda r: spike(r) | {"noise": 10 ** r.uniform(-2, 3)}),
    "clip": (8, lambda r: spike(r) | {"clip": 10 ** r.uniform(-1, 4)}),
    "batch": (5, lambda r: {"C": 10 ** r.uniform(1, 4), "batch": r.integers(2, 300)}),
    "other rules": (8, lambda r: spike(r) | {"optimizer": r.choice(["nadam", "laprop"])}),
    "eps inside": (8, lambda r: spike(r) | {"eps_inside": True}),
    "burst": (4, lambda r: spike(r) | {"burst": r.uniform(1, 50)}),
    "chain": (4, chain),
    "burst of batches": (3, lambda r: {"C": r.uniform(5, 999), "burst": 3, "batch": 4}),
    "noisy burst": (2, lambda r: {"C": r.uniform(5, 999), "burst": 4, "noise": 1}),
    "samples": (2, lambda r: {"law": r.lognormal(0, 1, 300) - 1.2}),
    "lomax": (1, lambda r: {"law": "lomax", "tail": r.uniform(1.2, 3), "beta2": 0.99}),
    "lognormal": (1, lambda r: {"law": "lognormal", "sigma": r.uniform(1, 3), "beta2": 0.9}),
    "student": (1, lambda r: {"law": "student", "tail": r.uniform(1.5, 4), "beta2": 0.999}),
    "clipped noise": (1, lambda r: {"C": 30, "noise": r.uniform(1, 3), "clip": 9, "beta2": 0.9}),
}


@pytest.mark.parametrize(
    "law",
    [pytest.param(n, marks=[pytest.mark.slow] * (size < 5)) for n, (size, _) in LAWS.items()],
)
def test_random_cells_have_the_same_bits(both_ways, law):
    random, (count, draw) = np.random.default_rng(list(LAWS).index(law)), LAWS[law]
    for _ in range(count):
        cell = {"beta1": decay(random), "beta2": decay(random), **draw(random)}
        eps = 10 ** random.uniform(-9, 5, 3)

        def question(cell=cell, eps=eps):
            return bits(adamphase.drift(**cell, eps=eps)), bits(adamphase.boundary(**cell))

        slow, fast = both_ways(question)
        assert slow == fast, cell


@pytest.mark.slow
@pytest.mark.parametrize("axis", ["beta1", "beta2", "C", "delta", "noise"])
def test_a_search_along_another_axis_has_the_same_bits(both_ways, axis):
    slow, fast = both_ways(lambda: bits(adamphase.boundary(solve_for=axis, eps=0.3)))
    assert slow == fast


def test_adopt_on_bursts_has_the_same_bits(both_ways):
    slow, fast = both_ways(lambda: bits(adamphase.drift(optimizer="adopt", burst=4, beta2=0.99)))
    assert slow == fast


def test_kappa_has_the_same_bits(both_ways):
    random = np.random.default_rng(0)
    beta1, beta2 = ([min(decay(random), 0.999) for _ in range(20)] for _ in range(2))
    delta = 10 ** random.uniform(-6, 5, 20)
    slow, fast = both_ways(lambda: bits(adamphase.kappa(beta1=beta1, beta2=beta2, delta=delta)))
    assert slow == fast


def test_gauss_rules_have_the_same_bits(both_ways):
    def question():
        nodes, couplings, weights = np.random.default_rng(0).random((3, 20))
        solve_rule(nodes, couplings, weights)
        return bits(nodes), bits(weights)

    slow, fast = both_ways(question)
    assert slow == fast


def heavy_gradients(steps):
    gradients = np.random.default_rng(1).standard_cauchy((steps, 3)) * [1e-6, 1, 1e4] + [0, 0.5, 0]
    gradients[:5, 1] = 0.0
    return gradients


@pytest.mark.parametrize(
    "optimizer", [pytest.param(n, marks=[pytest.mark.slow] * (n != "adam")) for n in preset_names()]
)
def test_a_replay_has_the_same_bits(both_ways, optimizer):
    gradients = heavy_gradients(600)
    gradients[300, 2] = 1e200  # which overflows in most rules
    slow, fast = both_ways(lambda: bits(adamphase.replay(gradients, optimizer)))
    assert slow == fast


@pytest.mark.slow
@pytest.mark.parametrize(
    ("optimizer", "dtype"),
    [("adam", "float64"), ("adam", "float16"), ("amsgrad", "bfloat16"), ("lion", "float32")],
)
def test_a_check_has_the_same_bits(both_ways, optimizer, dtype):
    def question():
        settings = {"optimizer": optimizer, "dtype": dtype, "beta2": 0.9}
        return adamphase.check(heavy_gradients(1500)[:, :2], **settings).coordinates.to_csv()

    slow, fast = both_ways(question)
    assert slow == fast


@kernel("fused products")
def fused(triples, results):
    for row in range(len(triples)):
        results[row] = fma(triples[row, 0], triples[row, 1], triples[row, 2])


def test_pythons_fma_is_the_instruction():
    random = np.random.default_rng(0)
    edges = [0.0, -0.0, 5e-324, -1e-310, 1e-160, 1.0, -3.0, 1e305, math.inf, -math.inf, math.nan]
    wild = random.integers(-(2**63), 2**63, (5000, 3)).view(np.float64)
    near = random.standard_normal((5000, 3)) * 10.0 ** random.integers(-160, 150, (5000, 1))
    near[:, 2] = -near[:, 0] * near[:, 1] * (1 + random.integers(-2, 3, 5000) * 2.0**-52)
    triples = np.concatenate([np.array(np.meshgrid(*[edges] * 3)).reshape(3, -1).T, wild, near])
    fused(triples, wanted := np.empty(len(triples)))
    for (a, b, c), value in zip(triples.tolist(), wanted, strict=True):
        try:
            assert bits(fma(a, b, c)) == bits(value), (a, b, c)
        except OverflowError:
            assert math.isinf(value)
    assert fma(0.1, 10.0, -1.0) == Fraction(0.1) * 10 - 1
    assert from_bits(bits_of(-2.5) + 2**64) == -2.5


def test_what_python_refuses_is_compiled_with_its_arguments_unharmed():
    @kernel("a test", seconds=lambda *_: 0.0)
    def count_and_divide(counter, divisor):
        counter[0] += 1
        return 1.0 / divisor

    counter = np.zeros(1)
    assert count_and_divide(counter, 2.0) == 0.5
    assert count_and_divide(counter, 0.0) == math.inf
    assert counter[0] == 2


SMALL_QUESTIONS = [
    "boundary(C=1e4)",
    "boundary(C=[1e3, 1e4], noise=2)",
    "drift(batch=8)",
    "boundary(burst=6)",
    "drift(values=[-1, 0, 30], probabilities=[0.6, 0.3, 0.1], optimizer='nadam')",
    "kappa()",
    "certify(C=100)",
    "replay([1.0, -2.0, 3.0] * 100)",
    "check([1.0, -2.0, 3.0] * 500, beta2=0.9)",
]


def compiled_by(code, cache):
    script = f"import logging, sys, adamphase; logging.basicConfig(level='INFO')\n{code}"
    env = environment(NUMBA_CACHE_DIR=cache)
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [line for line in done.stderr.splitlines() if "Compiling" in line]


@pytest.mark.parametrize("question", SMALL_QUESTIONS)
def test_a_small_question_compiles_nothing(tmp_path, question):
    assert compiled_by(f"adamphase.{question}", tmp_path) == []


def test_the_first_question_does_not_import_numba(tmp_path):
    compiled_by("adamphase.boundary(C=1e4); assert 'numba' not in sys.modules", tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(
    "job", ["adamphase.drift(C=range(2, 999))", "for C in range(2, 999): adamphase.drift(C=C)"]
)
def test_a_large_job_compiles_only_the_kernel_that_it_calls(tmp_path, job):
    (notice,) = compiled_by(job, tmp_path)
    assert "the exact drift" in notice


@pytest.mark.slow
def test_a_call_that_outlasts_its_estimate_is_compiled(monkeypatch):
    monkeypatch.setattr("adamphase.jit._LOADING_SECONDS", 0.0)
    monkeypatch.setattr("adamphase.jit._COMPILING_SECONDS", 0.01)

    def search(count):
        for _ in range(10**8):  # an hour in the interpreter
            count[0] += exp(0.0)

    kernel("a long search", seconds=lambda _: 0.0)(search)(count := np.zeros(1))
    assert count[0] == 10**8
