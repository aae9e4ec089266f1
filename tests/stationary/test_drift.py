from pathlib import Path

import numpy as np
import pytest
from scipy import signal

import adamphase
from adamphase import InputError, drift
from adamphase.jit import kernel
from adamphase.stationary.exact.drift import exact_drifts
from adamphase.stationary.exact.integral import phi
from adamphase.stationary.exact.model import build_model
from plain_drift import finite_drift, plain_drift, random_cell, spike_law
from plain_drift import phi as plain_phi

LAW = {"values": [0, -1, 300], "probabilities": [0.9, 0.0996, 0.0004]}


def test_matches_the_reference_values():
    table = np.genfromtxt(Path(__file__).with_name("drift_values.csv"), delimiter=",", names=True)
    found = drift(**{name: table[name] for name in table.dtype.names[:-1]})
    assert (abs(found - table["drift"]) * (1 + table["eps"]) < 1e-13 * table["delta"].clip(1)).all()


@pytest.mark.parametrize(
    ("values", "probabilities", "beta2", "eps", "expected"),
    [
        (*LAW.values(), 0.99, 1e-8, -0.22323393568),
        ([-2, -0.5, 1, 40, 900], [0.3, 0.5, 0.19, 0.009, 0.001], 0.95, 1, -0.13672230186),
        ([1e-3, 0], [0.001, 0.999], 0.999, 1e-8, 0.02342560247),
    ],
)
def test_matches_the_table_of_finite_laws(values, probabilities, beta2, eps, expected):
    found = drift(values=values, probabilities=probabilities, beta2=beta2, eps=eps)
    assert found == pytest.approx(expected, abs=6e-12)
    assert found == pytest.approx(plain_drift(values, probabilities, 0.9, beta2, [eps]), abs=1e-14)


@pytest.mark.parametrize("inside", [False, True])
def test_corners_of_the_spike_family_are_within_the_stated_error(inside):
    rng, model = np.random.default_rng(inside), build_model(eps_inside=inside)
    for _ in range(120):
        cell = random_cell(rng, least_forgetting=3e-3)
        floor = np.array([0, *10 ** rng.uniform([-8, 0, 10], [0, 10, 40])])
        eps = floor**2 if inside else floor
        found, error, _ = exact_drifts(model, model.cells({**cell, "eps": eps}))
        law = spike_law(cell["C"], cell["delta"])
        miss = abs(found - plain_drift(*law, cell["beta1"], cell["beta2"], eps, inside))
        assert (miss <= error).all(), cell
        assert (miss * (1 + floor) <= 1e-13 * max(1, cell["delta"])).all(), cell
        assert (error * (1 + floor) <= 1e-11 * max(1, cell["delta"])).all(), cell


def test_a_long_memory_matches_the_sum_over_every_lag():
    eps = [0, 1e3]
    expected = plain_drift(*spike_law(1e6, 0.1), 0.9999, 0.9999, eps)
    found = drift(beta1=0.9999, beta2=0.9999, C=1e6, eps=eps)
    np.testing.assert_allclose(found, expected, rtol=1e-12)


def test_random_finite_laws_are_within_the_stated_error():
    rng = np.random.default_rng(2)
    for index in range(100):
        size, inside = rng.integers(2, 7), index % 4 == 0
        values = rng.choice([-1, 1], size) * 10 ** rng.uniform(-8, 3, size)
        values[0] *= index % 3 > 0
        weights = 10 ** rng.uniform(-6, 0, size)
        cell = random_cell(rng, least_forgetting=0.01)
        arguments = (values, weights, cell["beta1"], cell["beta2"], 10 ** rng.uniform(-15, 6, 3))
        found, error = finite_drift(*arguments, eps_inside=inside)
        assert (abs(found - plain_drift(*arguments, inside)) <= error).all(), arguments


@pytest.mark.parametrize("inside", [False, True])
def test_matches_a_simulation(inside):
    values, masses = [0, -1, 0.3, 20], [0.3, 0.5, 0.17, 0.03]
    gradients = 3 * np.random.default_rng(3).choice(values, 5_000_000, p=masses).clip(-15, 15)
    m = signal.lfilter([0.2], [1, -0.8], gradients)
    v = signal.lfilter([0.1], [1, -0.9], gradients**2)
    blocks = (m / (np.sqrt(v + 5) if inside else np.sqrt(v) + 5)).reshape(100, -1).mean(1)
    law = {"values": values, "probabilities": masses, "clip": 15, "lam": 3}
    exact = drift(beta1=0.8, beta2=0.9, eps=5, eps_inside=inside, **law)
    assert abs(exact - blocks.mean()) < 4 * blocks.std() / 10 < 0.02 * abs(exact)


@kernel("phi")
def phi_of_each(values):
    return np.array([phi(z) for z in values])


def test_phi_keeps_its_digits_at_every_size():
    z = np.append(np.linspace(0, 10, 500), np.logspace(1, 100, 500))
    np.testing.assert_allclose(phi_of_each(z), plain_phi(z), rtol=3e-14)


def test_without_memory_the_drift_is_elementary():
    C, eps = np.array([1 + 1e-12, 7, 1e15]), np.array([[0], [2], [1e30]])
    p = (1 + C / 3) / (C + 1)
    expected = p * C / (C + eps) - (1 - p) / (1 + eps)
    found = drift(beta1=0, beta2=0, C=C, delta=C / 3, eps=eps)
    np.testing.assert_allclose(found, expected, rtol=1e-13)


def test_the_far_corners_of_the_allowed_ranges_are_finite_and_obey_the_limits():
    betas = np.array([0, 5e-324, 1e-290, 0.5, 1 - 2**-53])
    beta1, beta2, eps, lam = np.ix_(betas, betas, [0, 1e-300, 1e100], [1e-100, 1e100])
    for C, delta in [(1 + 2**-52, 1e-30), (1 + 2**-52, 1), (1e15, 1e-30), (1e15, 1e15 - 0.125)]:
        found = drift(beta1=beta1, beta2=beta2, eps=eps, lam=lam, C=C, delta=delta)
        assert (abs(found) <= C * (1 + 1e-12)).all()
        np.testing.assert_allclose(found[:, :, 2, 0], delta * 1e-200, rtol=1e-13)


def test_only_eps_over_lam_matters():
    rng = np.random.default_rng(4)
    for _ in range(30):
        cell, (eps, lam) = random_cell(rng), 10 ** rng.uniform(-4, 4, 2)
        law = dict(zip(LAW, np.array(spike_law(cell["C"], cell["delta"]), float), strict=True))
        law["values"] *= lam  # really scaled, not divided out
        betas = {"beta1": cell["beta1"], "beta2": cell["beta2"]}
        for inside, power in ((False, 1), (True, 2)):
            unit = drift(eps=eps, eps_inside=inside, **cell)
            scaled = {"eps": eps * lam**power, "eps_inside": inside}
            close = pytest.approx(unit, abs=1e-13 * max(1, cell["delta"]))
            assert drift(lam=lam, **scaled, **cell) == close
            assert drift(**scaled, **betas, **law) == close


def test_arrays_share_transforms_and_give_the_bits_of_scalars(workspaces):
    eps, C, lam = np.ix_([0, 1, 300], [10, 1e4], [1, 0.5])
    found = drift(eps=eps, C=C, lam=lam)
    assert workspaces[0]["transforms"] == 2
    for i, j, k in np.ndindex(found.shape):
        assert found[i, j, k] == drift(eps=eps.flat[i], C=C.flat[j], lam=lam.flat[k])
    assert type(drift()) is float
    assert drift(C=np.empty((0, 3))).shape == (0, 3)


def test_a_preset_brings_its_defaults_and_its_place_for_eps():
    assert drift(optimizer="rmsprop") == drift(beta1=0, beta2=0.99)
    assert drift(optimizer="keras_adam") == drift(eps=1e-7) != drift()
    assert drift(optimizer="optax_rmsprop", eps=2) == drift(
        beta1=0, beta2=0.9, eps=2, eps_inside=True
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"beta2": 1}, r"beta2 = 1 is not allowed.*\[0, 1\)"),
        ({"eps": -1.0}, "eps = -1 is not allowed"),
        ({"C": [5, 1]}, "C = 1 is not allowed"),
        ({"C": 1e16}, r"C = 1e\+16 is not allowed.*1e\+15"),
        ({"delta": 0}, "delta = 0 is not allowed"),
        ({"lam": np.nan}, "lam = nan is not allowed"),
        ({"C": 3, "delta": 3}, "p must be below 1"),
        ({"C": [2, 3], "eps": [1, 2, 3]}, r"C \(2,\), eps \(3,\)"),
        ({"optimizer": "adan"}, "Did you mean 'adam'"),
        ({"optimizer": "amsgrad"}, "running maximum"),
        ({"optimizer": "rmsprop", "beta1": 0.9}, "no momentum"),
        ({"optimizer": "keras_rmsprop", "eps_inside": False}, "inside the root"),
        ({"values": [1, 2]}, "needs both lists"),
        ({"values": [1, 2], "probabilities": [1]}, "2 values but 1 probabilities"),
        ({"values": [1, 2], "probabilities": [0.5, 0.6]}, "sum to 1.1"),
        ({"values": [1, 2], "probabilities": [-0.5, 1.5]}, "probabilities = -0.5"),
        ({"values": [0, 2], "probabilities": [1, 0]}, "needs a value of magnitude"),
        ({**LAW, "eps": 0}, "exact zeros"),
        ({**LAW, "C": 5}, "belongs to the spike family"),
        ({"clip": -1}, "clip = -1 is not allowed"),
    ],
)
def test_bad_input_is_refused_with_its_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        adamphase.drift(**arguments)
