"""Presets whose libraries are not at hand, against their formulas, and their arithmetic."""

import math

import numpy as np
import pytest

import adamphase
from adamphase.jit import kernel
from adamphase.optimizers.arithmetic import atan2, series_quotient
from adamphase.trajectories.replay import Replay
from sum_running import prepare

RNG = np.random.default_rng(11)
GRADIENTS = np.where(RNG.random(1500) < 0.02, 300, RNG.normal(-1, 1, 1500)) * 1e-6  # eps matters


def adam_moments(beta1, beta2, v=0.0):
    """g, m, v, the largest v so far, c1 and c2 at each step."""
    m = peak = 0.0
    for t, g in enumerate(GRADIENTS, 1):
        m, v = beta1 * m + (1 - beta1) * g, beta2 * v + (1 - beta2) * g * g
        peak = max(peak, v)
        yield g, m, v, peak, 1 - beta1**t, 1 - beta2**t


def eps_hat(eps, amsgrad=False):
    return [
        math.sqrt(c2) / c1 * m / (math.sqrt(peak if amsgrad else v) + eps)
        for _, m, v, peak, c1, c2 in adam_moments(0.9, 0.999)
    ]


def eps_inside(eps, first_v):
    return [g / math.sqrt(v + eps) for g, _, v, *_ in adam_moments(0, 0.9, first_v)]


def laprop():
    n = 0.0
    for g, _, v, _, c1, c2 in adam_moments(0.9, 0.999):
        n = 0.9 * n + 0.1 * g / (math.sqrt(v / c2) + 1e-15)
        yield 0.4 * n / c1  # its lr is 4e-4


STEPS = {
    "laprop": list(laprop()),
    "keras_adam": eps_hat(1e-7),
    "keras_amsgrad": eps_hat(1e-7, amsgrad=True),
    "tf1_adam": eps_hat(1e-8),
    "keras_rmsprop": eps_inside(1e-7, 0.0),
    "tf1_rmsprop": eps_inside(1e-10, 1.0),
    "wang_adam": [m / (math.sqrt(v) + 1e-8) for _, m, v, *_ in adam_moments(0.9, 0.999)],
    "adam_atan2": [
        1.27 * math.atan2(m / c1, math.sqrt(v / c2))
        for _, m, v, _, c1, c2 in adam_moments(0.9, 0.99)
    ],
}


@pytest.mark.parametrize("name", STEPS)
def test_matches_its_formula(name):
    expected = -1e-3 * np.cumsum(STEPS[name])
    error = abs(adamphase.replay(GRADIENTS, name) - expected)
    assert (error <= 1e-12 * np.maximum.accumulate(abs(expected))).all()


@pytest.mark.parametrize("project", [False, True])
def test_weight_decay_acts_once_a_step_however_the_steps_are_grouped(project):
    options = {"lr": 0.1, "weight_decay": [0.0, 0.5, 2.0], "project": project}
    gradients = np.column_stack([GRADIENTS] * 3)
    every_step = adamphase.replay(gradients, "adamw", **options)
    seldom = Replay(3, "adamw", **options).feed(gradients, [7, 700, 1500])
    assert (seldom == every_step[[6, 699, 1499]]).all()
    assert (every_step[:, 0] == adamphase.replay(GRADIENTS, lr=0.1, project=project)).all()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["adamw", "nadam", "laprop", "ademamix", "adamax", "adabelief"])
def test_a_finite_sum_takes_the_steps_of_a_replay_of_its_gradients(name):
    """There the gradient reads x, so the stepper orders its divisions in another way."""
    given = {"beta1": 0.5, "beta2": np.linspace(0.5, 0.9, 20), "lr": 0.01}
    given |= {} if name == "laprop" else {"weight_decay": 0.7}
    runs, cells, _ = prepare("plateau", name, 1500, schedule="constant", **given)
    x = runs.lanes(cells).advance(1500, np.arange(1, 1501))[..., 0]
    at_once = runs.lanes(cells).advance(1500, [1500])[0, :, 0]
    assert (at_once == x[-1]).all()

    before = np.vstack([np.full(20, -2.0), x[:-1]])
    is_first = np.arange(1500)[:, None] % 10 == 0
    gradients = np.where(is_first, 2 * (before - 3), -0.2 * (before - 10 / 3))
    start = -2 * (1 - 0.01 * given.get("weight_decay", 0)) ** np.arange(1, 1501)[:, None]
    assert np.allclose(x, start + adamphase.replay(gradients, name, **given), rtol=0, atol=1e-11)


@pytest.mark.parametrize(
    ("name", "given", "noise", "drift", "largest_error"),
    [
        ("adamax", {}, 0, 8.9999999991e-05, 2e-5),
        ("adamax", {"beta2": 0.95, "eps": 0.5}, 0, -0.321863757723, 2e-3),
        ("lion", {}, 1, -0.112940558527, 5e-3),
    ],
)
def test_a_simulation_has_the_exact_drift(name, given, noise, drift, largest_error):
    """On spikes of 100. Each drift comes from an integral for that rule alone."""
    rng, shape, start = np.random.default_rng(3), (110_000, 64), 10_000
    gradients = np.where(rng.random(shape) < 1.1 / 101, 100.0, -1.0)
    gradients += noise * rng.normal(size=shape)
    x = Replay(shape[1], name, lr=1, **given).feed(gradients, [start, shape[0]])
    mean_steps = (x[0] - x[1]) / (shape[0] - start)
    # The known mean gradient, 0.1, takes out the luck in the count of spikes.
    luck = gradients[start:].mean(axis=0) - 0.1
    (_, estimate), covariance = np.polyfit(luck, mean_steps, 1, cov=True)
    error = math.sqrt(covariance[1, 1])
    assert error < largest_error
    assert abs(estimate - drift) < 3 * error


def test_clipped_sgd_cuts_each_column_on_its_own():
    x = adamphase.replay([[0.5, -30], [4, 1]], "clipped_sgd", lr=1, clip=2)
    assert x.tolist() == [[-0.5, 2], [-2.5, 1]]


def test_adopt_without_eps_clips_a_gradient_that_follows_zeros():
    x = adamphase.replay([0, 0, -3], "adopt", lr=1, beta1=0, eps=0)
    assert x == pytest.approx([0, 0, 2**0.25], rel=1e-15)


def _apply(a, b, quotients, angles):
    for index in range(len(a)):
        quotients[index] = series_quotient(a[index], b[index])
        angles[index] = atan2(a[index], b[index])


def test_arithmetic_is_accurate_to_1e_15():
    scale = 10 ** RNG.uniform(-290, 290, 100_000)
    a = np.append(RNG.standard_cauchy(scale.size) * scale, [0, 0, -2])
    b = np.append(scale, [0, 1, 0])
    quotients, angles = np.empty((2, a.size))
    kernel("a test")(_apply)(a, b, quotients, angles)
    assert np.allclose(quotients, np.divide(a, b, out=0 * a, where=b > 0), rtol=1e-15, atol=0)
    assert np.allclose(angles, np.arctan2(a, b), rtol=1e-15, atol=0)
