"""Spike-to-spike sums against the stepper, on the same spikes."""

import math

import numpy as np
import pytest

from adamphase.jit import kernel
from adamphase.optimizers.presets import preset
from adamphase.problems.spike_source import spike_source
from adamphase.trajectories.lanes import Lanes
from adamphase.trajectories.spike_sums.lattice_gauss import (
    NODES,
    ROW,
    SHORTEST,
    fill_rule,
    gauss_table,
)
from adamphase.trajectories.spike_sums.sums import SpikeSums

# Between them these use every option of the two rules that the sums cover.
OPTIMIZERS = ("adam", "keras_amsgrad", "paper_amsgrad", "tf1_rmsprop", "clipped_sgd")


def random_cells(optimizer, count, seed):
    rng = np.random.default_rng(seed)

    def log_uniform(low, high):
        return 10 ** rng.uniform(low, high, count)

    def sometimes(special, values):
        return np.where(rng.random(count) < 0.15, special, values)

    C, lam = log_uniform(0.3, 6), sometimes(1.0, log_uniform(-30, 30))
    delta = np.minimum(log_uniform(-3, 1), C / 2)
    # Spikes of up to 1e12, kept frequent enough to be seen.
    boost = sometimes(1e6, 1.0)
    C, delta = C * boost, (1 + delta) * boost - 1
    unit = lam**2 if "eps_inside" in optimizer.options else lam
    values = {
        "beta1": sometimes(0.0, 1 - log_uniform(-4, 0)),
        "beta2": sometimes(0.0, 1 - log_uniform(-6, 0)),
        "eps": unit * sometimes(0.0, sometimes(1.0, log_uniform(-8, 7))),
        "lr": log_uniform(-6, 1),
        "clip": lam * log_uniform(-1, 6),
    }
    own = {name: values[name] for name in optimizer.defaults}
    return own | {"C": C, "delta": delta, "lam": lam, "replicate": np.arange(count)}


def both_methods(optimizer, cells, schedule, seed=3):
    source = spike_source(seed, cells["C"], cells["delta"], cells["replicate"], cells["lam"])
    return SpikeSums(optimizer, seed, cells, schedule), Lanes(optimizer, source, cells, schedule)


def test_gauss_rules_sum_a_steep_exponential():
    fill, rule = kernel("a test")(lambda *given: fill_rule(*given)), np.empty(2 * ROW)
    for n in [*range(1, NODES + 1), *range(SHORTEST, 600), 10**4, 10**6]:
        fill(gauss_table(), float(n), rule)
        nodes, weights = rule[:NODES], rule[ROW : ROW + NODES]
        exact = math.expm1(-36) / math.expm1(-36 / n)
        assert weights @ np.exp(-36 * nodes / n) == pytest.approx(exact, rel=1e-13, abs=0)


@pytest.mark.parametrize("schedule", ["constant", "sqrt"])
@pytest.mark.parametrize("name", OPTIMIZERS)
def test_sums_match_the_stepper_on_random_cells(name, schedule):
    optimizer = preset(name)
    sums, stepper = both_methods(optimizer, random_cells(optimizer, 128, seed=1), schedule)
    marks = [1, 7, 100, 5000, 100_000, 400_000]
    x, expected = sums.advance(marks[-1], marks), stepper.advance(marks[-1], marks)
    np.testing.assert_allclose(x, expected, rtol=1e-9)
    if "maximum" in optimizer.options:
        np.testing.assert_allclose(sums["v_max"], stepper["v_max"], rtol=1e-9)


@pytest.mark.parametrize("schedule", ["constant", "sqrt"])
def test_sums_match_the_stepper_where_spikes_and_quiet_steps_nearly_cancel(schedule):
    cells = {"C": 1e4, "delta": 0.1, "lam": 1.0, "replicate": np.arange(8)}
    cells["eps"] = np.array([1e-8, 1, 300, 2667.36, 3000, 1e4, 1e6, 1e12])
    sums, stepper = both_methods(preset("adam"), cells, schedule)
    np.testing.assert_allclose(sums.advance(10**7, [10**7]), stepper.advance(10**7, [10**7]), 1e-9)


def test_a_run_depends_on_neither_its_neighbours_nor_a_pause_at_a_mark():
    adam = preset("adam")
    cells = random_cells(adam, 16, seed=2)
    whole = SpikeSums(adam, 0, cells, "sqrt").advance(60_000, [25_000, 60_000])
    for run in range(16):
        own = {name: values[run] for name, values in cells.items()}
        first, second = (SpikeSums(adam, 0, own, "sqrt") for _ in range(2))
        first.advance(25_000)
        second.restore(first.save())
        assert second.advance(60_000, [60_000]).item() == whole[1, run].item()
