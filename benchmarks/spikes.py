"""Spike-to-spike sums against optax, and whole runs on hard inputs."""

from functools import partial

import numpy as np

from adamphase.optimizers.presets import preset
from adamphase.trajectories.evidence.spike_traits import spike_rate
from adamphase.trajectories.slopes import MARKS
from adamphase.trajectories.spike_runs import SpikeRuns
from harness import Ratio, Timing, best_seconds, one_core
from stepper import PAPER_STEPS, spike_ratio

OPTAX_SEEDS = 1024  # enough for its best rate


def runs_of(optimizer="adam", schedule="constant", steps=2e6, seeds=8, project=False, **values):
    """Runs of one segment, and their cells, as the task `trajectory` computes them."""
    runs = SpikeRuns(preset(optimizer), schedule, int(steps), project, seed=0)
    values = runs.optimizer.defaults | {"C": 1e4, "delta": 0.1, "lam": 1.0} | values
    cells = {name: np.full(seeds, float(value)) for name, value in values.items()}
    assert runs.segment_steps(cells)[0] >= steps
    return runs, cells | {"replicate": np.arange(seeds)}


def seconds_of(runs, cells):
    return best_seconds(partial(runs.segment, cells, 0, np.zeros((len(cells["C"]), 0))))


def ratios(script):
    with one_core():
        import jax

        jax.config.update("jax_enable_x64", True)
        baseline = spike_ratio(OPTAX_SEEDS).baseline_seconds / (OPTAX_SEEDS * PAPER_STEPS)
        for schedule in ("constant", "sqrt"):
            runs, cells = runs_of(schedule=schedule, steps=1e9)
            steps = runs.steps * len(cells["C"])
            work = f"Spike to spike, C = 1e4, {schedule} steps"
            yield Ratio(work, "optax", baseline * steps, seconds_of(runs, cells), target=20)


def timings():
    for case in [
        {},
        {"steps": 1e10, "seeds": 1},
        {"steps": 1e5, "seeds": 10_000},
        {"steps": 1e8, "schedule": "sqrt"},
        {"steps": 1e8, "eps": 1.0},
        {"steps": 1e8, "beta1": 0.0, "beta2": 0.0},
        {"steps": 1e8, "beta1": 0.5, "beta2": 0.8},
        {"steps": 1e8, "beta1": 0.9999, "beta2": 0.999999},
        {"steps": 1e8, "lam": 1e-100},
        {"steps": 1e13, "C": 1e10},
        {"steps": 1e13, "C": 1e10, "beta2": 0.88, "schedule": "sqrt"},
        {"steps": 1e8, "optimizer": "amsgrad"},
        {"steps": 1e8, "optimizer": "optax_rmsprop"},
        {"steps": 1e8, "optimizer": "sgd"},
        {"steps": 1e8, "optimizer": "sgd", "schedule": "sqrt"},
        {"C": 100.0},
        {"C": 2.0},
        {"project": True},
    ]:
        runs, cells = runs_of(**case)
        words = (f"{n}={x:g}" if isinstance(x, float) else f"{n}={x}" for n, x in case.items())
        label = " ".join(words) or "defaults"
        if runs.uses_sums(cells)[0]:  # a recorded point costs as much as a spike
            count, unit = (runs.steps * spike_rate(cells) + MARKS).sum(), "spike"
        else:
            count, unit = runs.steps * len(cells["C"]), "step"
        yield Timing("trajectory", "Python", label, seconds_of(runs, cells), count, unit)
