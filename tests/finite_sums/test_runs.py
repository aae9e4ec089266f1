"""Orders, starts and tallies against their definitions, and the measures of the assumptions."""

import math
from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

import adamphase
from adamphase.problems.assumptions import theorem_quantity
from adamphase.problems.finite_sum import problem
from adamphase.problems.sum_source import gradient_sums
from sum_running import prepare, run_sum


def _tell_component(x, j, parameters):
    return (-j, x[1] * (j - parameters[0]))


# With SGD at lr = 1, the first coordinate rises by j.
TELLING = adamphase.FiniteSum(_tell_component, (0.0, 1e-300), "n", {"n": 3})


@pytest.fixture
def telling(monkeypatch, request):
    monkeypatch.syspath_prepend(request.path.parent)
    return "test_runs:TELLING"


def components_seen(name, order, n, steps, replicate=0, stops=()):
    given = {"order": order, "n": n, "replicate": replicate, "schedule": "constant", "lr": 1}
    runs, cells, _ = prepare(name, "sgd", 0, **given)
    lanes, pieces = runs.lanes(cells), []
    lanes["x"] = np.zeros_like(lanes["x"])
    for stop in (*stops, steps):
        pieces.append(lanes.advance(stop, np.arange(lanes.step, stop) + 1)[..., 0])
        saved, lanes = lanes.save(), runs.lanes(cells)
        lanes.restore(saved)
    return np.diff(np.concatenate(pieces), axis=0, prepend=0).T.astype(int)


def test_the_orders(telling):
    assert (components_seen(telling, "cyclic", 7, 700) == np.arange(700) % 7).all()
    epochs = components_seen(telling, "reshuffled", 4, 24_000).reshape(-1, 4)
    counts = Counter(map(tuple, epochs.tolist()))
    assert all(sorted(epoch) == [0, 1, 2, 3] for epoch in counts)
    assert len(counts) == 24
    assert chisquare(list(counts.values())).pvalue > 1e-3
    pairs = components_seen(telling, "iid", 3, 18_000).reshape(-1, 2) @ [3, 1]
    assert chisquare(np.bincount(pairs, minlength=9)).pvalue > 1e-3


@pytest.mark.parametrize("order", ["reshuffled", "iid"])
@pytest.mark.parametrize("n", [5, 700])
def test_an_order_depends_only_on_its_replicate(telling, order, n):
    replicates = np.repeat(np.arange(12), 3)
    together = components_seen(telling, order, n, 1500, replicates)
    assert len(np.unique(together, axis=0)) == 12
    alone = components_seen(telling, order, n, 1500, 11, stops=(1, 333, 1024))
    assert (together[33:] == alone).all()


def test_full_order_steps_along_the_sum_and_clips_its_norm(telling):
    given = {"order": "full", "n": 4, "schedule": "constant", "lr": 0.5, "clip": 2}
    runs, cells, _ = prepare(telling, "clipped_sgd", 0, **given)
    lanes = runs.lanes(cells)
    lanes["x"] = np.array([[0.0, 0.8]])  # the gradient is (-6, -8)
    assert lanes.advance(1, [1]).ravel() == pytest.approx([0.6, 1.6])


@pytest.mark.parametrize("start", ["zero", "warm", "shi"])
def test_algorithm_1_and_its_tallies_match_plain_python(start):
    def gradient(x, j):
        return 2 * (x - 3) if j == 0 else -0.2 * (x - 10 / 3)

    x, m, v, ends = -2.0, 0.0, 0.0, [-2.0]
    if start != "zero":
        m, v = (-0.4, 100.0) if start == "warm" else (-0.4 / 0.1, 100 / 0.01)
    for epoch in range(1, 61):
        for j in range(10):
            m, v = 0.9 * m + 0.1 * gradient(x, j), 0.99 * v + 0.01 * gradient(x, j) ** 2
            x -= 1 / math.sqrt(epoch) * m / (math.sqrt(v) + 1e-3)
        ends.append(x)
    norms = 0.2 * np.abs(ends)
    tolerance = np.mean(np.sort(norms)[30:32])
    given = {"beta2": 0.99, "eps": 1e-3, "lr": 1, "tolerance": tolerance, "points": 60}
    got = run_sum("plateau", "wang_adam", 609, start=start, **given)
    expected = {
        "x_half": ends[30],
        "x_final": x,
        "x_mean": np.mean(ends[31:]),
        "gradient_final": norms[-1],
        "gradient_mean": norms[31:].mean(),
        "gradient_min": norms.min(),
        "first_within": np.flatnonzero(norms <= tolerance)[0],
        "last_outside": np.flatnonzero(norms > tolerance)[-1],
        "x_curve": ends[:-1],
        "squares_curve": [sum(gradient(x, j) ** 2 for j in range(10)) for x in ends[:-1]],
        "smoothness_curve": [0.2] * 60,
    }
    for name, value in expected.items():
        assert got[name] == pytest.approx(value, rel=1e-9), name


@pytest.mark.parametrize(
    ("name", "optimizer", "axis", "given"),
    [
        ("lower_bound", "wang_adam", "M", {"L1": 3, "project": True}),
        ("plateau", "wang_adam", "a", {}),
        ("plateau", "sgd", "a", {}),
    ],
)
def test_a_full_tile_gives_the_bits_of_single_runs(optimizer, name, axis, given):
    def run(values):
        return run_sum(name, optimizer, 1500, points=9, lr=0.3, **given, **values)

    sizes = np.logspace(0, 6, 40)
    together = run({axis: sizes})
    for lane in (0, 20, 39):
        for column, alone in run({axis: sizes[lane]}).items():
            assert np.array_equal(together[column][lane], alone, equal_nan=True), column


def test_no_step_is_taken_where_the_denominator_is_zero():
    got = run_sum("plateau", "wang_adam", 100, a=0, x0=0, eps=0)
    assert (got["x_final"], got["diverged_at"]) == (0, 0)


def test_local_smoothness_of_an_exponential():
    ratios = adamphase.local_smoothness(np.exp, [[5.0], [5.0]], [[-0.1], [0.1]]) / np.exp(5)
    assert ratios.round(3).tolist() == [0.995, 1.052]
    assert np.isnan(adamphase.local_smoothness(np.exp, 1.0, 0.0))


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (adamphase.local_smoothness, (np.exp, [1, 2], [1, 2, 3]), "shapes broadcast"),
        (adamphase.local_smoothness, (np.sum, [1, 2], 0.1), "the shape of x"),
        (adamphase.affine_bound, ([1, 2], [1]), "equally long"),
        (adamphase.affine_bound, ([1], [-1]), "no negative number"),
    ],
)
def test_bad_points_are_refused(function, arguments, message):
    with pytest.raises(adamphase.InputError, match=message):
        function(*arguments)


@pytest.mark.slow
def test_affine_variance_of_the_plateau_problem():
    x = np.linspace(-50, 50, 20_001)[None, None]

    def moments(a):
        parameters = np.full((2, x.size), float(a))
        parts = [
            gradient_sums(problem("plateau"), parameters, x, range(j, j + 1)) for j in range(10)
        ]
        return np.sum(parts, axis=0) ** 2, np.sum(np.square(parts), axis=0)

    whole, squares = moments(3)
    assert np.max(squares - 218 * whole) == pytest.approx(79.96, abs=0.005)
    D0, D1 = adamphase.affine_bound(whole, squares)
    assert pytest.approx(40 + 484 * 9 / (D1 - 109), rel=1e-4) == D0
    assert adamphase.affine_bound(*moments(0)) == pytest.approx((0, 109), abs=1e-9)


def test_the_affine_bound_holds_and_no_other_is_tighter():
    rng = np.random.default_rng(0)
    for _ in range(50):
        x = rng.lognormal(0, 3, 30) * (rng.random(30) > 0.03)
        y = rng.random(30) * (rng.choice([0, 1]) + x ** rng.choice([0, 0.5, 1, 2]))
        a, b = adamphase.affine_bound(x, y)
        assert min(a, b) >= 0
        assert (y <= (a + b * x) * (1 + 1e-12)).all()
        slopes = np.append(0, np.logspace(-8, 8, 500))[:, None]
        others = np.maximum(y - slopes * x, 0).max(axis=1, keepdims=True) + slopes * x[y > 0]
        assert np.log(a + b * x[y > 0]).sum() <= np.log(others).sum(axis=1).min() + 1e-9


def test_the_theorems_quantity():
    assert theorem_quantity([0, 1, 8], 16, 1).tolist() == [0, 0.25, 8]
    assert theorem_quantity([0, 3], 0, 9).tolist() == [0, 1]
