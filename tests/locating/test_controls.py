"""The controls have the mean 0 on every law, and the intervals built on them keep their risk."""

import numpy as np
import pytest
from scipy import stats

import adamphase
from adamphase.optimizers.presets import preset
from adamphase.parameters import checked_cells
from adamphase.problems.named_laws import named_law
from adamphase.trajectories.locating.blocks import RUNS, Block, simulate
from adamphase.trajectories.locating.controls import CONTROLS
from adamphase.trajectories.locating.estimates import controlled
from adamphase.trajectories.locating.points import Points
from adamphase.trajectories.locating.question import Question
from adamphase.trajectories.locating.search import order_columns

CHAIN = adamphase.Law(
    lambda top: adamphase.Markov([-1, top], [[0.97, 0.03], [0.3, 0.7]]), {"top": 12}
)


def runs_of(blocks, optimizer="adam", law=None, steps=None, **given):
    """The mean steps and the controls that a search would use, and the skew of one block."""
    question = Question(preset(optimizer), named_law(law), "lam", "[1,2]", 0.01, 0.01, 1e9, 1e6, 0)
    lam = given.pop("lam", 1.0)
    cell = {name: float(x) for name, x in checked_cells(question.numbers, given, "lam").items()}
    points = Points(question, cell)
    (point,) = points.at([lam])
    burn_in, usual = points.shape([point])
    steps, recipe = steps or max(usual, round(point.fewest_steps)), points.recipe(lam, burn_in)
    orders = order_columns([(*Block(lam, burn_in, steps, n), *recipe) for n in range(blocks)])
    runs = simulate(question, {name: np.full(blocks, x) for name, x in cell.items()}, orders)
    return runs[:, 0], runs[:, 1 : 1 + int(recipe.known)], point.skew(steps, 1)


@pytest.mark.parametrize(
    ("given", "count"),
    [
        ({"C": 7, "beta2": 0.95}, CONTROLS),
        ({"C": 200, "steps": 2049, "lam": 1e-3}, CONTROLS),  # it ends within a stride
        ({"C": 7, "beta2": 0.95, "burst": 5}, CONTROLS),
        ({"C": 30, "burst": 5, "batch": 3, "clip": 4}, CONTROLS),
        ({"C": 7, "beta2": 0.95, "noise": 3, "clip": 4}, CONTROLS),
        ({"law": "lomax", "tail": 1.3, "beta2": 0.95}, CONTROLS),
        ({"C": 7, "beta2": 0.95, "noise": 3, "burst": 5}, 3),
        ({"law": CHAIN, "beta2": 0.95}, 3),
        ({"law": "lomax", "tail": 1.3, "beta2": 0.95, "batch": 2}, 0),
    ],
)
def test_every_control_in_use_has_the_mean_zero(given, count):
    controls = runs_of(100, **{"steps": 4096} | given)[1].swapaxes(0, 1).reshape(count, 100 * RUNS)
    assert (np.abs(controls.mean(axis=1)) < 4 * stats.sem(controls, axis=1)).all()


@pytest.mark.parametrize(
    ("given", "least"),
    [
        ({"C": 6.58, "beta2": 0.95}, 500),
        ({"C": 202.6}, 500),
        ({"C": 15, "optimizer": "lion"}, 500),
    ],
)
def test_they_remove_most_of_the_variance_at_a_root(given, least):
    steps, controls, skew = runs_of(20, **given)
    sample = controlled(steps.ravel(), np.concatenate(controls, axis=1), skew)
    assert steps.var() / sample.progress.var() > least


@pytest.mark.parametrize(
    "given",
    [
        {"C": 6.58, "beta2": 0.95},
        {"C": 8, "beta2": 0.95, "burst": 3},
        {"C": 1000, "beta2": 0.95, "eps": 300},  # few runs see two spikes within a memory
        {"law": "lomax", "tail": 2, "beta2": 0.95},
    ],
)
def test_a_single_block_keeps_its_risk_with_all_coefficients_fitted_to_it(given):
    blocks, risk, truth = 400, 0.05, adamphase.drift(**given)
    steps, controls, skew = runs_of(blocks, **given)
    samples = [controlled(*each, skew) for each in zip(steps, controls, strict=True)]
    misses = sum(abs(sample.mean - truth) > sample.margin(risk) for sample in samples)
    assert misses <= stats.binom(blocks, risk).ppf(0.9)


def test_the_fit_is_the_jackknife_of_least_squares():
    rng = np.random.default_rng(0)
    controls = rng.normal(size=(3, RUNS))
    steps = 2 + controls[0] + controls[1] ** 2 + rng.normal(size=RUNS)
    design = np.column_stack([np.ones(RUNS), controls.T])

    def level(rows):
        return np.linalg.lstsq(design[rows], steps[rows], rcond=None)[0][0]

    every = np.arange(RUNS)
    expected = [RUNS * level(every) - (RUNS - 1) * level(every != run) for run in every]
    useless = [2 * controls[0], np.zeros(RUNS), every == 5, 5 + rng.normal(size=RUNS)]
    sample = controlled(steps, np.vstack([controls, *useless]), 0.0)
    np.testing.assert_allclose(sample.progress, expected, atol=1e-11)
    assert sample.freedom == RUNS - 4


def with_an_outlier(size, chance):
    return {"values": [-1, 12, size], "probabilities": [0.915 - chance, 0.085, chance]}


@pytest.mark.parametrize(
    "given",
    [
        with_an_outlier(1e5, 1e-7),
        with_an_outlier(1e7, 1e-10),
        with_an_outlier(1e5, 1e-7) | {"burst": 1.1, "noise": 0.3},
        with_an_outlier(1e5, 1e-7) | {"batch": 2, "beta2": 0.8, "beta1": 0},
        {"law": adamphase.Markov([-1, 12, 1e5], [[0.91, 0.09 - 1e-7, 1e-7], *[[1, 0, 0]] * 2])},
    ],
)
def test_an_outlier_that_no_run_meets_is_not_taken_for_bad_luck(given):
    """It holds a good share of the mean gradient, yet v swallows it."""
    given = {"solve_for": "eps", "beta2": 0.9} | given
    truth = adamphase.boundary(**given)
    truth = getattr(truth, "star", truth)
    for seed in range(3):
        found = adamphase.locate(within=(0.01, 100), seed=seed, max_steps=1e8, **given)
        assert found.outcome == "located"
        assert found.lower <= truth <= found.upper


@pytest.mark.parametrize(("outlier", "count"), [(12.5, CONTROLS), (1e5, 0)])
def test_a_batch_that_cannot_be_cut_has_controls_only_without_outliers(outlier, count):
    values = np.append(np.linspace(-1, 12, 99), outlier)
    masses = np.append(np.full(99, (1 - 1e-9) / 99), 1e-9)
    assert runs_of(1, law=adamphase.Finite(values, masses), batch=2)[1].shape[1] == count
