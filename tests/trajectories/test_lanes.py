"""The stepper's promises: its spikes, independent lanes, resuming, overflow and its cache."""

import os
import subprocess
import sys

import numpy as np
import pytest

import adamphase
from adamphase.jit import kernel
from adamphase.optimizers.presets import preset
from adamphase.problems.source import given_gradients
from adamphase.problems.spike import gap_scale, quiet_steps, spike_probability, spike_stream
from adamphase.problems.spike_source import spike_source
from adamphase.trajectories.lanes import Lanes

STEPS = 3000
EVERY = np.arange(1, STEPS + 1)
RNG = np.random.default_rng(3)
COUNT = 71  # two full tiles and part of a vector
C, LAM = RNG.choice([1.5, 20, 500], COUNT), RNG.choice([1e-6, 1, 7], COUNT)
HYPERPARAMETERS = {
    "beta1": RNG.choice([0, 0.5, 0.9], COUNT),
    "beta2": RNG.choice([0, 0.9, 0.999], COUNT),
    "eps": RNG.choice([0, 1e-8, 3], COUNT),
    "lr": RNG.choice([1e-3, 0.1], COUNT),
}


def adam_lanes(chosen=slice(None), **options):
    source = spike_source(5, C[chosen], 0.1, np.arange(COUNT)[chosen], LAM[chosen])
    values = {name: column[chosen] for name, column in HYPERPARAMETERS.items()}
    return Lanes(preset("adam"), source, values, **options)


def _spike_gradients(C, replicate, gradients):
    key, scale = spike_stream(5, C, 0.1, replicate), gap_scale(spike_probability(C, 0.1))
    index, step = 0, int(quiet_steps(key, 0, scale))
    while step < len(gradients):
        gradients[step] = C
        index += 1
        step += int(quiet_steps(key, index, scale)) + 1


def test_lanes_see_the_spikes_of_their_streams_times_lam():
    gradients, draw = np.full((COUNT, STEPS), -1.0), kernel("a test")(_spike_gradients)
    for lane in range(COUNT):
        draw(C[lane], lane, gradients[lane])
    replayed = adamphase.replay(gradients.T * LAM, **HYPERPARAMETERS)
    assert np.array_equal(adam_lanes().advance(STEPS, EVERY)[..., 0], replayed)


@pytest.mark.parametrize("options", [{}, {"schedule": "sqrt", "project": True}])
def test_bits_depend_on_neither_neighbours_nor_records_nor_interruptions(options):
    whole = adam_lanes(**options)
    path = whole.advance(STEPS, EVERY)
    for chosen in ([0], [70], np.flatnonzero(HYPERPARAMETERS["beta2"] < 0.99), slice(None, 3, -1)):
        saved = adam_lanes(chosen, **options).save()
        for until in (1, 255, 256, 1001, STEPS):
            part = adam_lanes(chosen, **options)
            part.restore(saved)
            assert np.array_equal(part.advance(until, [until])[0], path[until - 1, chosen])
            saved = part.save()
        assert np.array_equal(saved, whole.save()[chosen])


def test_projection_and_decay_follow_their_definitions():
    gradients = RNG.normal(0.1, 1, (STEPS, 3))
    moves = np.diff(adamphase.replay(gradients, lr=1.0), axis=0, prepend=0)
    x, expected = np.zeros(3), []
    for t, move in enumerate(moves, 1):
        x = np.clip(x + move / np.sqrt(t), -1, 1)
        expected.append(x)
    lanes = Lanes(preset("adam"), given_gradients(gradients), {"lr": 1.0}, "sqrt", project=True)
    assert np.allclose(lanes.advance(STEPS, [10, STEPS])[..., 0], [expected[9], x], atol=1e-11)
    assert np.allclose(lanes["x_sum"][:, 0], np.sum(expected, axis=0), rtol=1e-10)
    assert np.min(expected) == -1


@pytest.mark.parametrize("name", ["adam", "adopt", "adam_atan2"])
def test_an_overflow_has_its_step_and_spares_the_other_lanes(name):
    gradients = RNG.normal(size=(STEPS, 40))
    healthy = adamphase.replay(gradients, name)
    steps = np.zeros(40, int)
    steps[[0, 1, 2, 3, 39]] = 1, 256, 257, 300, STEPS
    gradients[steps[steps > 0] - 1, steps > 0] = 1e200
    lanes = Lanes(preset(name), given_gradients(gradients), {})
    x = lanes.advance(STEPS, EVERY)[..., 0]
    assert np.array_equal(lanes.diverged_at, steps)
    healthy[(steps > 0) & (EVERY[:, None] >= steps)] = np.nan
    assert np.array_equal(x, healthy, equal_nan=True)
    assert np.isfinite(lanes.save()).all()


def test_memory_does_not_stick_at_subnormal_numbers():
    gradients = np.zeros((10_240, 1))
    gradients[0] = 1
    lanes = Lanes(preset("adam"), given_gradients(gradients), {"beta2": 0.9})
    lanes.advance(len(gradients))
    assert lanes["m"] == lanes["v"] == 0


SCRIPT = """
import hashlib, logging, sys
from adamphase.optimizers.presets import preset
from adamphase.problems.spike_source import spike_source
from adamphase.trajectories.lanes import Lanes
logging.basicConfig(level=logging.INFO, stream=sys.stdout)
lanes = Lanes(preset("adam"), spike_source(1, 30, 0.1, range(9)), {"beta2": 0.9}, "sqrt")
print(hashlib.sha256(lanes.advance(2000, [7, 2000]).tobytes()).hexdigest())
"""


@pytest.mark.slow
def test_a_second_process_compiles_nothing_and_another_cpu_gives_the_same_bits():
    def output(**environment):
        command = [sys.executable, "-c", SCRIPT]
        return subprocess.check_output(command, env=os.environ | environment, text=True).split()

    first = output()
    assert output() == first[-1:]
    assert output(NUMBA_CPU_NAME="generic")[-1] == first[-1]
