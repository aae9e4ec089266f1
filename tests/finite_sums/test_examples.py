"""Results on the packaged problems that the sweep `nonuniform` does not hold."""

import numpy as np
import pytest

import adamphase
from adamphase.problems.sums import plateau
from adamphase.stationary.cyclic import cyclic_drift
from sum_running import prepare, run_sum, to_digits

pytestmark = pytest.mark.slow

BETA2 = np.array([0.9, 0.99, 0.999, 0.9999])
SEEDS = np.arange(20)


def plateau_height(epochs, **given):
    given = {"lr": 0.1, "eps": 0, "beta2": BETA2} | given
    return run_sum("plateau", "wang_adam", 10 * epochs, **given)["gradient_mean"]


def test_plateau_after_1e5_epochs():
    heights = plateau_height(1e5)
    assert to_digits(heights[:3], 3) + to_digits(heights[3:], 2) == [
        0.452,
        2.98e-2,
        2.77e-3,
        4.6e-4,
    ]
    runs = plateau_height(1e5, order="reshuffled", replicate=np.arange(16)[:, None])
    error = runs.std(axis=0) * np.sqrt(1 / 16 + 1 / 5)  # the reference has five seeds
    assert (abs(runs.mean(axis=0) - [1.04, 5.6e-2, 2.3e-2, 8.8e-2]) < 3 * error).all()
    assert (plateau_height(1e5, a=0) < 1e-4).all()


def test_the_three_starts_reach_one_plateau_and_iid_draws_none():
    zero, warm, shi = (plateau_height(1e6, start=start) for start in ("zero", "warm", "shi"))
    assert np.allclose([warm, shi], zero, rtol=0.01, atol=0)
    assert 15 < plateau_height(1e6, beta2=0.9, order="iid") < 23.5
    assert 15 < plateau_height(1e6, beta2=0.9, order="reshuffled", beta1=0) < 23.5


@pytest.mark.parametrize(("beta2", "limit"), [(0.9, 1.69), (0.99, 4.44e-2), (0.999, 4.08e-3)])
def test_the_reshuffled_limit_is_where_a_frozen_x_feels_no_drift(beta2, limit):
    x = -5 * limit * np.array([1.03, 0.97])
    gradients = np.array([plateau.DEFINITION.gradient((x,), j, (3.0,))[0] for j in range(10)])
    order = np.random.default_rng(0).permuted(np.tile(np.arange(10), (400_000, 1)), axis=1)
    path = adamphase.replay(gradients[order.ravel()], "wang_adam", beta2=beta2)
    assert np.sign(path[-1] - path[50_000]).tolist() == [1, -1]


def test_divergence_follows_its_predictor():
    cell = {"n": 20, "beta1": 0.5, "beta2": 0.5, "lr": 0.1}
    epochs = np.array([2500, 10_000, 40_000])
    runs, cells, _ = prepare("divergence", "wang_adam", 0, **cell)
    x = runs.lanes(cells).advance(20 * epochs[-1], 20 * epochs).ravel()
    assert x.round().tolist() == [112, 225, 451]
    drift = cyclic_drift([20] + [-1] * 19, 0.5, 0.5)
    assert np.diff(x) == pytest.approx(-2 * drift * 0.1 * np.diff(np.sqrt(epochs)), rel=1e-3)


def test_one_cell_of_the_diagram_is_decided_by_rounding():
    cell = {"n": 20, "beta1": 0.96, "beta2": 0, "lr": 0.1, "x0": 1 + 1e-15 * np.arange(32)}
    got = run_sum("divergence", "wang_adam", 5e4, **cell)
    assert 0 < np.mean((got["x_final"] > -1) & (got["x_final"] > got["x_half"])) < 1


def last_tenth(optimizer, **given):
    """The mean of x over the last tenth of Reddi's experiment."""
    given |= {"schedule": "sqrt", "project": True, "lam": 10, "lr": 0.5}
    runs, cells, _ = prepare("reddi", optimizer, 0, **given)
    lanes = runs.lanes(cells)
    lanes.advance(4_500_000)
    before = lanes["x_sum"]
    lanes.advance(5_000_000)
    return (lanes["x_sum"] - before).ravel() / 500_000


def test_reddis_examples():
    short = {"n": 3, "C": 4, "beta1": 0, "beta2": 1 / 17, "lr": 0.1, "schedule": "sqrt"}
    for optimizer, end in (("adam", 1), ("amsgrad", -1)):
        got = run_sum("reddi", optimizer, 1e5, project=True, **short)
        assert got["x_final"] == pytest.approx(end, abs=5e-4)
    periodic = [*last_tenth("adam", beta2=[0.99, 0.9999]), *last_tenth("amsgrad", beta2=0.99)]
    assert np.round(periodic, 3).tolist() == [0.999, -0.999, -0.999]
    for optimizer, beta2, mean in (
        ("adam", 0.99, 0.997),
        ("adam", 0.9999, -0.95),
        ("amsgrad", 0.99, -0.98),
    ):
        x = last_tenth(optimizer, beta2=beta2, n=100, order="iid", replicate=np.arange(4))
        assert abs(x.mean() - mean) < 3 * x.std(ddof=1) + 5e-4


def test_adam_needs_no_tuning_and_grows_only_with_the_gap():
    given = {"start": "warm", "beta2": 0.99, "tolerance": 0.25}
    tuned = run_sum("lower_bound", "wang_adam", 1e5, M=1e6, lr=[0.03, 0.1, 1, 10, 30], **given)
    assert tuned["last_outside"].max() + 1 == 64_486
    M = np.array([10, 30, 100])
    wide = run_sum("lower_bound", "wang_adam", 1e5, M=M, y0=2 * M - 0.5, lr=1, **given)
    assert (wide["last_outside"] + 1).tolist() == [111, 915, 10_056]


@pytest.mark.parametrize(("M", "steps"), [(10, 783), (30, 37_440), (100, 2_952_754)])
def test_descent_on_the_wide_gap_at_its_largest_stable_step_size(M, steps):
    lr = (1 + np.log(M)) / M * np.linspace(2, 2.2, 2001)
    largest = lr[run_sum("lower_bound", "sgd", 100, M=M, lr=lr)["diverged_at"] == 0].max()
    got = run_sum("lower_bound", "sgd", steps, M=M, y0=2 * M - 0.5, lr=largest, tolerance=0.25)
    assert 0.997 * steps <= got["first_within"] <= steps


@pytest.mark.parametrize("M", [10, 1e3, 1e6])
def test_a_fixed_step_size_diverges_just_above_its_threshold(M):
    lr = 2 * (1 + np.log(M)) / M * np.array([0.99, 1.01])
    got = run_sum("lower_bound", "sgd", 1000, schedule="constant", M=M, lr=lr)
    assert (got["diverged_at"] > 0).tolist() == [False, True]


def test_clipping_drives_sgd_away():
    given = {"order": "iid", "schedule": "sqrt", "lr": 0.1, "replicate": SEEDS}
    clipped, plain, adam = (
        abs(run_sum("clipping", name, 1e5, **given)["x_final"])
        for name in ("clipped_sgd", "sgd", "wang_adam")
    )
    assert 39 < clipped.mean() < 40.1
    # The largest of 20 runs is heavy-tailed: the reference's are 2e-27 and 7e-5.
    assert np.quantile(plain, 0.8) < 2e-27
    assert np.quantile(adam, 0.8) < 7e-5


@pytest.mark.parametrize(("order", "noise"), [("cyclic", 0), ("reshuffled", 0.1), ("iid", 1.5)])
def test_clipping_drives_sgd_off_the_plateau_problem(order, noise):
    runs, cells, _ = prepare("plateau", "clipped_sgd", 0, a=0, x0=2, lr=0.1, order=order)
    x = runs.lanes(cells).advance(10**7, [10**3, 10**5, 10**7]).ravel()
    assert (abs(x - [14.8, 159, 1599]) < np.array([0.05, 0.5, 0.5]) + noise).all()


def test_adam_solves_that_problem_in_cyclic_order():
    assert abs(run_sum("plateau", "wang_adam", 1e5, a=0, x0=2, lr=0.1)["x_final"]) < 1e-9
