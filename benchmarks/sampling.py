"""The sampler against the paper's script, and its cost on hard inputs."""

from collections import deque
from functools import partial

import numpy as np

from adamphase.problems.named_laws import named_law
from adamphase.stationary.sampled.law_boundary import lattice
from adamphase.stationary.sampled.sampler import Cell, moments, step_sums
from adamphase.stationary.sampled.stretches import Stretches
from harness import Ratio, Skipped, Timing, best_seconds, script_functions

SCRIPT_SAMPLES = {1e2: 100_000, 1e3: 500_000, 3e3: 1_000_000, 1e4: 4_000_000}


def draw(cell, count):
    deque(moments(cell, 0, 0, count), maxlen=0)


def ratios(script):
    if script is None:
        yield Skipped("Sampling against the paper's script")
        return
    sample_w = script_functions(script).sample_W
    for C, count in SCRIPT_SAMPLES.items():
        baseline = partial(sample_w, C, 0.1, 0.9, 0.999, count, seed=0)
        yield Ratio(
            f"Sampling (W1, W2), C = {C:g}",
            "script",
            best_seconds(baseline, repeats=2, warm_up=False),
            best_seconds(partial(draw, Cell(0.9, 0.999, C, 0.1), count)),
            target=15,
        )


def timings():
    yield from spike_timings()
    yield from stretch_timings()


def spike_timings():
    for beta1, beta2, C, count in [
        (0.9, 0.999, 1e4, 10_000),
        (0.9, 0.999, 1e4, 4_000_000),
        (0.9, 0.999, 2.0, 5_000),
        (0.9, 0.999, 1e10, 4_000_000),
        (0.0, 0.0, 2.0, 4_000_000),
        (0.9999, 0.95, 100.0, 4_000_000),
        (0.9, 0.999999, 1e4, 20_000),
    ]:
        cell = Cell(beta1, beta2, C, 0.1)
        seconds = best_seconds(partial(step_sums, cell, np.array([1e-8]), 0, 0, count))
        spikes = count * (2 + 8 * 1.1 / (C + 1) / (1 - beta2))  # see docs/sampling.md
        case = f"beta1={beta1:g} beta2={beta2:g} C={C:g} samples={count}"
        yield Timing("sample", "Python", case, seconds, spikes, "spike")


def stretch_timings():
    """Other laws, at a quarter of the default budget."""
    for law, values in [
        ("spike", {"batch": 32}),
        ("spike", {"noise": 10}),
        ("spike", {"burst": 10}),
        ("spike", {"batch": 32, "beta2": 0.1}),
        ("lomax", {}),
        ("lomax", {"batch": 16}),
    ]:
        named = named_law(law)
        defaults = {each.name: each.default for each in named.parameters}
        stretches = Stretches(named, {"beta1": 0.9, "beta2": 0.999} | defaults | values)
        count = 2**20 // stretches.samples_each
        case = " ".join([law, *(f"{name}={value:g}" for name, value in values.items())])
        for task, eps in ("sample", np.array([1e-8])), ("sampled_boundary", lattice(stretches)):
            seconds = best_seconds(partial(stretches.sums, eps, 0, 0, count))
            yield Timing(task, "Python", case, seconds, count * stretches.length, "step")
