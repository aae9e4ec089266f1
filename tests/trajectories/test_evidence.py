"""Intervals and caveats on every sort of law, against many simulated runs."""

import numpy as np
import pytest
from scipy import integrate, stats

from adamphase.optimizers.presets import preset
from adamphase.problems.distributions import Finite, Markov, as_distribution
from adamphase.problems.gradients import MODIFIERS, Gradients
from adamphase.problems.named_laws import named_law
from adamphase.trajectories.evidence.intervals import CAVEATS
from adamphase.trajectories.law_runs import LawRuns
from adamphase.trajectories.mean_gradient import mean_gradient

SEEDS, TRIALS, RISK = 8, 200, 0.05
# Its quick steps hide a state that is seldom entered, and then kept for long.
STICKY = Markov([-1, 1.2, 3], [[0.5, 0.499, 0.001], [0.5, 0.5, 0], [0.03, 0, 0.97]])
CYCLE = Markov([-1] * 9 + [10], np.roll(np.eye(10), 1, axis=1))
LOTTERY = Finite([-1, 1, 1e9], [0.5, 0.5 - 1e-10, 1e-10])


def runs_and_cell(optimizer, law, steps, given):
    law, optimizer = named_law(law), preset(optimizer)
    values = {each.name: each.default for each in law.parameters} | optimizer.defaults
    modifiers = tuple(each.name for each in MODIFIERS if each.name in given.keys() - values.keys())
    cell = {name: np.array([float(x)]) for name, x in (values | {"lam": 1} | given).items()}
    return LawRuns(optimizer, "constant", int(steps), False, 0, law, modifiers), cell


def caveat(optimizer, law, steps, given):
    runs, cell = runs_and_cell(optimizer, law, steps, given)
    return CAVEATS[runs.evidence(cell, np.array([SEEDS]), RISK).caveat[0]]


def coverage(optimizer, law, given):
    """In the shortest runs that get an interval, where it is least sure."""
    lengths = (200 * 1.3**power for power in range(28))
    steps = next(n for n in lengths if caveat(optimizer, law, n, given) in ("none", "unsettled"))
    runs, cell = runs_and_cell(optimizer, law, steps, given)
    lanes = {name: x.repeat(SEEDS * TRIALS) for name, x in cell.items()}
    lanes["replicate"] = np.arange(SEEDS * TRIALS)
    results = runs.segment(lanes, 0, np.zeros((SEEDS * TRIALS, 0)))
    judged, (truth,) = results["slope"].reshape(TRIALS, SEEDS), runs.predicted_slope(cell)
    if runs.may_rest:
        judged = results["rest"].reshape(TRIALS, SEEDS)
        truth /= cell["lr"] * cell["weight_decay"]
    evidence = runs.evidence(cell, np.array([SEEDS]), RISK)
    if CAVEATS[evidence.caveat[0]] == "unsettled":
        truth = judged.mean()
    means = judged.mean(axis=1)
    return np.mean(np.abs(means - truth) <= evidence.margin(means, judged.std(axis=1, ddof=1)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("optimizer", "law", "given"),
    [
        ("sgd", "lomax", {"tail": 2.4}),
        ("sgd", "lomax", {"tail": 2.6, "batch": 8}),
        ("sgd", "lomax", {"tail": 1.2, "clip": 100}),
        ("sgd", "lognormal", {"sigma": 1.5}),
        ("sgd", "spike", {"C": 1000, "noise": 1}),
        ("sgd", "spike", {"C": 10, "burst": 100}),
        ("sgd", STICKY, {}),
        ("sgd", STICKY, {"batch": 4}),
        ("clipped_sgd", "lomax", {"tail": 1.2, "clip": 30, "lam": 2}),
        ("adam", "lomax", {"tail": 1.1, "beta2": 0.99}),
        ("adam", "lomax", {"tail": 3, "beta2": 0.5}),
        ("adam", "spike", {"C": 30, "noise": 0.1, "beta2": 0.95}),
        ("adam", "spike", {"C": 1e4, "batch": 8, "beta2": 0.95}),
        ("adam", "spike", {"C": 100, "burst": 10, "beta2": 0.95}),
        ("adam", Finite([0, -1, 3], [0.99, 0.007, 0.003]), {"beta2": 0.95}),
        ("adam", LOTTERY, {}),
        ("adam", CYCLE, {"beta2": 0.95}),
        ("adam", [2.0], {"beta2": 0.95}),
        ("amsgrad", "lomax", {"tail": 1.5, "beta2": 0.95}),
        ("adopt", "lomax", {"tail": 1.5, "beta2": 0.99}),
        ("ademamix", "lomax", {"tail": 3, "beta2": 0.99, "beta3": 0.999, "weight_decay": 1}),
        ("adamw", "lomax", {"tail": 1.5, "beta2": 0.95, "weight_decay": 1}),
    ],
)
def test_intervals_cover_as_soon_as_they_are_given(optimizer, law, given):
    assert coverage(optimizer, law, given) >= 0.93


@pytest.mark.parametrize(
    ("optimizer", "law", "given", "expected"),
    [
        ("sgd", "lomax", {"tail": 1.5}, "heavy tails"),
        ("sgd", "student", {"tail": 1.5, "batch": 100}, "heavy tails"),
        ("sgd", "lomax", {"tail": 1.5, "clip": 100}, "none"),
        ("sgd", "lomax", {"tail": 3}, "none"),
        ("adam", "lomax", {"tail": 1.1}, "none"),
        ("adam", "lomax", {"tail": 1.1, "beta2": 0.1}, "heavy tails"),  # m outlasts sqrt(v)
        ("laprop", "lomax", {"tail": 1.1, "beta2": 0.1}, "none"),
        ("ademamix", "lomax", {"tail": 1.2}, "heavy tails"),
        ("ademamix", "student", {"tail": 9, "beta3": 1 - 1e-6}, "transient"),
        ("sgd", LOTTERY, {}, "few spikes"),
        ("adam", LOTTERY, {}, "none"),
        ("adam", "spike", {"C": 1e6, "noise": 1}, "few spikes"),
        ("adam", "spike", {"C": 10, "burst": 1e6}, "long bursts"),
        ("sgd", Markov([-1, 9], [[1 - 1e-7, 1e-7], [8e-7, 1 - 8e-7]]), {}, "long bursts"),
        ("amsgrad", "student", {"tail": 9}, "unsettled"),
        ("adopt", "lomax", {"tail": 1.5}, "unsettled"),
        ("adopt", "spike", {"C": 10, "burst": 2}, "none"),
        # Between spikes AdaBelief's v sinks to nothing, so the rarest gaps make the mean.
        ("adabelief", "spike", {"C": 30, "beta2": 0.95}, "few spikes"),
        ("adabelief", "spike", {"C": 10, "beta2": 0.95}, "none"),
        ("adabelief", "spike", {"C": 30, "beta2": 0.95, "noise": 1}, "none"),
        ("adabelief", "lomax", {"tail": 1.5}, "none"),
    ],
)
def test_a_caveat_names_its_cause(optimizer, law, given, expected):
    assert caveat(optimizer, law, 2e6, given) == expected


@pytest.mark.parametrize("noise", [0, 0.01, 3])
def test_the_mean_of_a_cut_gradient_is_the_integral_of_its_tail(noise):
    law = stats.exponnorm(1 / noise, -0.5, noise) if noise else stats.expon(-0.5)
    expected = integrate.quad(law.sf, -2, 2, points=[-0.5], epsabs=1e-12)[0] - 2
    gradients = Gradients(as_distribution(stats.expon(-0.5)), noise=noise, clip=2)
    assert mean_gradient(gradients) == pytest.approx(expected, abs=1e-7)
