import math

import numpy as np
import pytest
from scipy import optimize, signal

from adamphase.stationary.cyclic import cyclic_drift
from adamphase.stationary.exact.chain.transform import Chain, chain_seconds, chain_transform
from adamphase.stationary.exact.evaluation import load
from adamphase.stationary.exact.integral import drift_of_cells
from adamphase.stationary.exact.methods import Method
from adamphase.stationary.exact.workspace import AT_EPS, CELL_AXES, workspace
from plain_drift import LONG, finite_drift, phi


def chain_drift(chain, beta1, beta2, eps, inside=False, is_lagged=False):
    """D and its error at each eps of a list. Inside the root, these are the roots of eps."""
    work = workspace(inside)
    load(work, Method())
    chain_transform(work, chain, beta1, beta2, is_lagged)
    work["held"] = 0
    cells, results = np.zeros((len(eps), len(CELL_AXES))), np.empty((len(eps), 2))
    cells[:, AT_EPS] = eps
    drift_of_cells(work, np.ones((2, 2)), cells, results)
    return results.T


def plain_chain_drift(chain, beta1, beta2, eps, inside=False, is_lagged=False):
    """The same from every lag in extended precision, with no series."""
    values, masses = np.array(chain.values, LONG), np.array(chain.probabilities, LONG)
    beta1, beta2, noise, eps = LONG(beta1), LONG(beta2), LONG(chain.noise), np.array(eps, LONG)
    masses, redraw, stay = masses / masses.sum(), 1 / LONG(chain.burst), np.eye(len(values))
    moves = (masses + 0 * stay if chain.transitions is None else chain.transitions).astype(LONG)
    moves = (1 - redraw) * stay + redraw * moves / moves.sum(1, keepdims=True)
    a, b, power, weight = masses, masses * values, moves, beta1
    for _ in range(64):  # m over twice as many lags each time
        b, power, weight = (b + weight * b @ power) / (1 + weight), power @ power, weight**2
        power /= power.sum(1, keepdims=True)

    per_lag = -np.log(beta2) if beta2 else LONG(400)
    stride, skip = math.ceil(per_lag / 0.2), max(int(0.2 / per_lag), 1)
    lowest = 1e-18 / (abs(values).max() + 3 * noise) ** 2
    highest = 1e112 * lowest / 1e-18 if noise or not values.all() else 60 / (values**2).min()
    count = int(np.log(highest / lowest) / per_lag) + 1
    s = lowest * np.exp(per_lag / stride * np.arange(count * stride)).reshape(count, stride)
    found = np.zeros_like(s)
    for lag in range(count):
        t = (1 - beta2) * s[lag, :, None]
        u = 1 + 2 * t * noise**2
        e = np.exp(-t * values**2 / u) / np.sqrt(u)
        a = a @ moves * e
        b = beta1 * (b @ moves) * e + (1 - beta1) * a * values / u
        found[lag] = a @ moves @ values if is_lagged else b.sum(1)
        if a.max() < 1e-150:
            break

    step = per_lag / stride * skip
    below = np.arange(-int((85 + 2 * np.log1p(eps.max() * np.sqrt(lowest))) / step), 0)
    roots = np.sqrt(np.concatenate([lowest * np.exp(step * below), s.ravel()[::skip]]))
    found = np.concatenate([np.full(below.size, masses @ values), found.ravel()[::skip]])
    z = eps[:, None] * roots
    weights = np.exp(-z * z) / math.sqrt(math.pi) if inside else phi(z)
    return (step * (weights * roots * found).sum(1)).astype(float)


def spikes(C, burst, delta=0.1, noise=0.0):
    masses = np.array([C - delta, 1 + delta]) / (C + 1)
    return Chain(np.array([-1.0, C]), masses, None, burst, noise)


def random_values(rng, states, decades):
    return rng.choice([-1, 1], states) * 10 ** rng.uniform(-decades / 2, decades / 2, states)


def random_moves(rng, states):
    """A stationary law and its transitions, from flows round random cycles."""
    flows = np.zeros((states, states))
    for length in [states, *rng.integers(1, states + 1, rng.integers(0, 6))]:
        cycle = rng.permutation(states)[:length]
        flows[cycle, np.roll(cycle, 1)] += 10 ** rng.uniform(-rng.choice([1, 8]), 0)
    return flows.sum(1) / flows.sum(), flows / flows.sum(1, keepdims=True)


def random_chain(rng):
    states, kind = rng.integers(1, 9), rng.integers(4)
    burst = rng.choice([1, 1 + 10 ** rng.uniform(-2, 3), 10 ** rng.uniform(0, 9)])
    values = random_values(rng, states, rng.choice([1, 8]))
    noise = rng.choice([0, 0, 10 ** rng.uniform(-4, 4)])
    if kind == 0:
        return spikes(1 + 10 ** rng.uniform(0, 15), burst, noise=noise)
    if states > 1 and rng.random() < 0.25:
        values[0] = 0
    if kind == 1:
        masses = 10 ** rng.uniform(-8, 0, states)
        return Chain(values, masses / masses.sum(), None, burst, noise)
    return Chain(values, *random_moves(rng, states), burst, noise)


def random_beta(rng, least_forgetting):
    long = 1 - least_forgetting ** rng.random(3)
    return rng.choice([0, 10 ** rng.uniform(-12, 0), *long, 1 - least_forgetting])


def eps_for(rng, chain, beta2):
    largest = abs(chain.values).max()
    reaches_zero = beta2 >= 1e-13 if chain.noise else chain.values.all()
    shares = [0 if reaches_zero else 1e-40, *10 ** rng.uniform([-20, -3, 3], [-3, 3, 40])]
    return largest * np.array(shares)


@pytest.mark.parametrize(
    ("C", "burst", "beta2", "eps", "is_lagged", "expected"),
    [
        (1e4, 2, 0.999, 1e-8, False, -0.559103729399),
        (100, 10, 0.999, 1e-8, False, -0.0632505717445),
        (100, 10, 0.95, 553.3365947, False, 0),
        (1e4, 2, 0.999, 0, True, -0.251293885077),
        (100, 1, 0.95, 0, True, 0.0383088272354),
    ],
)
def test_matches_the_reference_values(C, burst, beta2, eps, is_lagged, expected):
    found, _ = chain_drift(spikes(C, burst), 0.9, beta2, [eps], is_lagged=is_lagged)
    assert found == pytest.approx(expected, abs=1e-11)


@pytest.mark.parametrize(
    ("burst", "drift", "eps_star", "critical_C"),
    [
        (1, -0.335689, 2667.36, 202.56),
        (2, -0.559104, 4618.57, 76.31),
        (10, -0.875520, 10797.9, 15.68),
        (100, -0.983995, 28194.8, 3.05),
    ],
)
def test_bursts_bring_the_ascent_on(burst, drift, eps_star, critical_C):
    def at(eps=1e-8, C=1e4):
        return chain_drift(spikes(C, burst), 0.9, 0.999, [eps])[0, 0]

    assert at() == pytest.approx(drift, abs=5e-7)
    assert optimize.brentq(at, 1, 1e5) == pytest.approx(eps_star, rel=2e-6)
    assert optimize.brentq(lambda C: at(C=C), 2, 1e3) == pytest.approx(critical_C, abs=5e-3)


@pytest.mark.slow
@pytest.mark.parametrize("is_lagged", [False, True])
def test_random_chains_are_within_the_stated_error(is_lagged):
    rng = np.random.default_rng(is_lagged)
    for index in range(40):
        chain, beta1, beta2 = random_chain(rng), random_beta(rng, 1e-15), random_beta(rng, 7e-3)
        arguments = (chain, beta1, beta2, eps_for(rng, chain, beta2), index % 4 == 0, is_lagged)
        found, error = chain_drift(*arguments)
        assert (abs(found - plain_chain_drift(*arguments)) <= error).all(), arguments


def test_independent_draws_match_their_own_kernel_at_every_beta():
    rng = np.random.default_rng(2)
    for index in range(150):
        states = rng.choice([2, 3, 6, 40])
        values = random_values(rng, states, rng.choice([2, 15, 50]))
        values[0] *= index % 5 > 0
        masses = 10 ** rng.uniform(-rng.choice([2, 15, 60]), 0, states)
        masses /= masses.sum()
        moves = np.tile(masses, (states, 1)) if states < 10 and index % 2 else None
        chain = Chain(values, masses, moves, 1, 0)
        betas = random_beta(rng, 1e-15), random_beta(rng, 1e-15)
        eps = eps_for(rng, chain, betas[1])
        found, error = chain_drift(chain, *betas, eps)
        expected, its_error = finite_drift(values, masses, *betas, eps)
        assert (abs(found - expected) <= error + its_error).all(), (chain, betas)


def test_permutations_match_the_closed_form_at_every_beta():
    rng = np.random.default_rng(3)
    for _ in range(60):
        states = rng.choice([2, 3, 7, 16])
        values = random_values(rng, states, rng.choice([1, 15]))
        chain = Chain(values, np.full(states, 1 / states), np.roll(np.eye(states), 1, 1), 1, 0)
        betas = random_beta(rng, 1e-15), random_beta(rng, 1e-15)
        eps = eps_for(rng, chain, betas[1])
        found, error = chain_drift(chain, *betas, eps)
        assert (abs(found - cyclic_drift(values, *betas, eps) / states) <= error).all(), betas


def test_bursts_match_their_own_matrix_at_every_beta():
    rng = np.random.default_rng(4)
    for _ in range(60):
        masses = 10 ** rng.uniform(-10, 0, 5)
        burst, noise = 10 ** rng.uniform(0, 9), rng.choice([0, 1])
        chain = Chain(random_values(rng, 5, 12), masses / masses.sum(), None, burst, noise)
        spelt_out = chain._replace(transitions=np.tile(chain.probabilities, (5, 1)))
        betas = random_beta(rng, 1e-15), random_beta(rng, 1e-15)
        eps = eps_for(rng, chain, betas[1])
        found, error = chain_drift(chain, *betas, eps)
        assert (abs(found - chain_drift(spelt_out, *betas, eps)[0]) <= error).all(), (chain, betas)


@pytest.mark.slow
@pytest.mark.parametrize("states", [2, 4])
def test_long_bursts_in_a_long_memory_continue_the_trend_of_shorter_ones(states):
    values, masses = np.array([-1, 8, 0.5, -3.0]), np.array([0.6, 0.1, 0.2, 0.1])

    def arguments(memory):
        chain = Chain(values[:states], masses[:states], None, memory / 2, 0.3)
        return chain, 1 - 5 / memory, 1 - 1 / memory, [0.5]

    memories = np.array([100, 128, 160, 200, 300, 500, 1000])
    drifts = [plain_chain_drift(*arguments(memory))[0] for memory in memories]
    trend = np.polynomial.Polynomial.fit(1 / memories, drifts, len(memories) - 1)
    memory = 2.0**30  # so that the betas are exact
    assert chain_drift(*arguments(memory))[0] == pytest.approx(trend(1 / memory), abs=1e-10)


def test_the_error_covers_the_rounding_that_builds_up_over_many_lags():
    values, masses = np.array([8.303e18, -1.269e-25]), np.array([7.106e-44, 1])
    for beta2 in (0.985, 0.9914673282430221, 0.993, 0.999):
        found, error = chain_drift(Chain(values, masses, None, 1, 0), 1 - 1e-15, beta2, [0])
        assert abs(found - finite_drift(values, masses, 1 - 1e-15, beta2, 0)[0]) <= error


@pytest.mark.parametrize("beta2", [0, 0.5, 0.95, 0.999, 1 - 1e-9, 1 - 1e-15])
def test_the_error_is_small_on_the_spike_family(beta2):
    eps = np.array([0, 1, 1e4, 1e20])
    for C in (2, 1e4, 1e15):
        for burst in (1, 30, 1e9):
            _, error = chain_drift(spikes(C, burst), 0.9, beta2, eps)
            assert (error * (1 + eps) < 1e-11).all(), (C, burst)


@pytest.mark.parametrize("is_lagged", [False, True])
@pytest.mark.parametrize("noise", [0, 2])
def test_matches_a_simulation(noise, is_lagged):
    rng = np.random.default_rng(5)
    moves = np.array([[0.7, 0.3, 0], [0, 0.4, 0.6], [0.9, 0.1, 0]])
    values, masses = np.array([-2, 0.5, 12]), np.linalg.matrix_power(moves, 200)[0]
    states = np.empty((3000, 1000), int)
    states[0] = rng.choice(3, 1000, p=masses)
    for step in range(1, len(states)):
        drawn = (rng.random((1000, 1)) > moves.cumsum(1)[states[step - 1], :2]).sum(1)
        states[step] = np.where(rng.random(1000) < 1 / 2.5, drawn, states[step - 1])
    gradients = values[states] + noise * rng.standard_normal(states.shape)
    m = signal.lfilter([0.4], [1, -0.6], gradients, axis=0)
    v = signal.lfilter([0.1], [1, -0.9], gradients**2, axis=0)
    steps = (gradients[1:] if is_lagged else m[:-1]) / (np.sqrt(v[:-1]) + 0.3)
    means = steps[300:].mean(0)
    chain = Chain(values, masses, moves, 2.5, noise)
    found, _ = chain_drift(chain, 0.6, 0.9, [0.3], is_lagged=is_lagged)
    assert abs(found - means.mean()) < 4 * means.std() / math.sqrt(means.size) < 0.005


@pytest.mark.parametrize("beta2", [0, 0.9, 0.999])
def test_the_nodes_do_not_depend_on_beta1(beta2):
    chain = Chain(np.array([0, -1, 50.0]), np.array([0.6, 0.39, 0.01]), None, 20, 0)
    short, long = workspace(False), workspace(False)
    chain_transform(short, chain, 0, beta2)
    chain_transform(long, chain, 0.9999, beta2)
    count = min(short["count"][0], long["count"][0])
    assert (short["root"][0, :count] == long["root"][0, :count]).all()
    assert short[["scale", "spacing"]] == long[["scale", "spacing"]]


def test_the_cost_stops_growing_as_beta2_nears_one():
    beta2 = np.array([0, 0.9, 0.9999, 1 - 1e-15])
    for states, is_independent in [(2, True), (16, False), (400, True)]:
        seconds = chain_seconds(states, is_independent, beta2, np.array(1e50))
        assert 0 < seconds[0] < seconds[1] < seconds[2] == seconds[3] < 2
