"""`locate` against exact boundaries, and its outcomes."""

import json
import math

import numpy as np
import pytest
from scipy import stats

import adamphase
from adamphase import InputError, boundary, locate
from adamphase.cli.main import main

CASES = [
    ("C", (2, 500), {"beta2": 0.95}),
    ("C", (2, 100), {"beta2": 0.9, "optimizer": "nadam", "burst": 1.5}),
    ("eps", (1, 1e4), {"beta2": 0.9, "C": 50}),
    ("beta2", (0.5, 0.999), {"C": 8}),
    ("noise", (0, 30), {"beta2": 0.9, "C": 20}),
    ("tail", (1.2, 10), {"beta2": 0.95, "law": "lomax"}),
    ("burst", (1, 50), {"beta2": 0.98, "C": 6}),
    ("eps", (1, 300), {"beta2": 0.9, "values": [1, 0, -30], "probabilities": [0.5, 0.48, 0.02]}),
]


def exact(axis, within, given):
    found = boundary(solve_for=axis, **given)
    roots = [found] if isinstance(found, float) else found.values
    (root,) = (float(x) for x in roots if within[0] < x < within[1])
    return root


@pytest.mark.slow
def test_intervals_miss_no_more_often_than_the_risk_allows():
    risk, seeds, misses, errors = 0.2, 12, 0, []
    for axis, within, given in CASES:
        truth = exact(axis, within, given)
        for seed in range(seeds):
            found = locate(
                solve_for=axis, within=within, tolerance=0.03, risk=risk, seed=seed, **given
            )
            assert found.outcome == "located", (axis, given, seed)
            sizes = (
                (found.lower, found.upper)
                if axis != "beta2"
                else (1 - found.upper, 1 - found.lower)
            )
            assert (sizes[1] - sizes[0]) / sum(sizes) <= 0.03
            misses += not found.lower <= truth <= found.upper
            errors.append(abs(found.star - truth) / (found.upper - found.lower) * 2)
    assert misses <= stats.binom(len(errors), risk).ppf(0.9)
    assert np.mean(errors) > 0.1  # or the intervals are far wider than they need be


@pytest.mark.slow
@pytest.mark.parametrize("given", [{"beta2": 0.95}, {"beta2": 0.9, "burst": 1.5}])
def test_the_risk_holds_where_the_noise_sets_the_width(given):
    risk, truth = 0.2, exact("C", (2, 20), given)
    found = [locate(within=(2, 20), tolerance=0.002, risk=risk, seed=n, **given) for n in range(60)]
    misses = sum(not each.lower <= truth <= each.upper for each in found)
    assert {each.outcome for each in found} == {"located"}
    assert misses <= stats.binom(len(found), risk).ppf(0.9)


@pytest.mark.parametrize(
    ("axis", "within", "given", "most"),
    [
        ("C", (2, 2e3), {"beta2": 0.95}, 5e6),
        ("C", (10, 1e4), {}, 1.2e8),
        ("eps", (30, 3e4), {}, 3e8),
    ],
)
def test_one_percent_from_three_decades_takes_few_steps(axis, within, given, most):
    found = locate(solve_for=axis, within=within, **given)
    assert found.lower < exact(axis, within, given) < found.upper < 1.0203 * found.lower
    assert found.steps_used <= most


@pytest.mark.slow
def test_lion_turns_where_long_plain_runs_do():
    found = locate(optimizer="lion", within=(2, 2e3))
    assert (found.outcome, found.below) == ("located", "descends")
    assert found.steps_used <= 3e7
    uniform = np.random.default_rng(0).random(20_000_000)
    for factor, side in ((0.7, -1), (1.4, 1)):
        C = factor * found.star
        assert (
            np.sign(adamphase.replay(np.where(uniform < 1.1 / (C + 1), C, -1), "lion")[-1]) == side
        )


def test_a_batch_is_the_last_whole_value_that_ascends():
    found = locate(solve_for="batch", within=(1, 100), C=1e3)
    assert (found.lower, found.star, found.upper) == (4, 4, 4)


def test_a_kink_and_a_rule_without_noise_are_located():
    """Clipped SGD's drift is (1.1 clip - C + 0.1)/(C + 1), and the control explains all of it."""
    found = locate(optimizer="clipped_sgd", clip=10, tolerance=1e-4)
    assert found.lower <= 11.1 <= found.upper < 11.103


def test_no_crossing():
    for within, side in (((2, 5), "descends"), ((20, 1e4), "ascends")):
        found = locate(beta2=0.95, within=within)
        assert (found.outcome, found.below, found.count) == ("no crossing", side, 0)
        assert math.isnan(found.star)


def test_several_crossings():
    given = {"C": 1000, "delta": 0.05, "batch": 800, "beta1": 0, "beta2": 0.1}
    found, truth = locate(solve_for="eps", within=(0.01, 100), **given), boundary(**given)
    assert (found.outcome, found.count, found.below) == ("several crossings", 2, "descends")
    np.testing.assert_allclose(found.crossings[:2], truth.values, rtol=0.01)
    assert found.lower < truth.star < found.upper


def test_a_budget_that_runs_out_leaves_a_wider_interval():
    found = locate(beta2=0.95, within=(2, 100), tolerance=1e-4, max_steps=2e7)
    assert found.outcome == "budget ran out"
    assert found.steps_used <= 2e7
    assert 6 < found.lower < 6.582 < found.upper < 7


@pytest.mark.parametrize(
    "given",
    [
        {"within": (1e9, 1e12)},  # no run meets a spike, and every one would say "ascends"
        {
            "optimizer": "sgd",
            "law": "lomax",
            "tail": 1.1,
            "solve_for": "delta",
            "within": (0.01, 0.1),
        },
        {"values": [-1, 1], "probabilities": [0.5, 0.5], "solve_for": "eps", "within": (1, 9)},
    ],
)
def test_what_runs_cannot_tell_is_undecided(given):
    found = locate(**given, max_steps=1e8)
    assert (found.outcome, found.below, found.decided) == ("undecided", "undecided", False)


def test_a_rule_that_never_settles_names_its_horizon_and_depends_on_it():
    given = {"optimizer": "adopt", "beta2": 0.9, "within": (2, 300), "tolerance": 0.05}
    short, long = (locate(**given, horizon=horizon) for horizon in (1e4, 3e5))
    assert (short.horizon, long.horizon) == (1e4, 3e5)
    assert short.upper < long.lower
    assert "in runs of 10,000 steps" in str(short)
    assert math.isnan(locate(beta2=0.95, within=(2, 5)).horizon)


def test_weight_decay_and_the_loss_scale_leave_the_answer():
    given = {"beta2": 0.95, "within": (2, 100)}
    plain = locate(**given).star
    assert locate(optimizer="adamw", weight_decay=0.1, **given).star == pytest.approx(plain)
    assert locate(lam=1024, **given).star == pytest.approx(plain)


def test_arrays_give_each_cells_own_answer():
    found = locate(beta2=[[0.9], [0.95]], delta=[0.1, 0.2], within=(2, 100), tolerance=0.1)
    alone = locate(beta2=0.95, delta=0.1, within=(2, 100), tolerance=0.1)
    assert found.crossings.shape == (2, 2, 4)
    assert (found.star[1, 0], found.outcome[1, 0]) == (alone.star, "located")


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"solve_for": "eps"}, "add within"),
        ({"within": (5, 2)}, "two rising values"),
        ({"within": (0.5, 9)}, "C = 0.5 is not allowed"),
        ({"within": (2, 9), "delta": 3}, "choose delta < C"),
        ({"C": 5}, "is the unknown here"),
        ({"optimizer": "lion", "solve_for": "eps", "within": (1, 2)}, "Unknown solve_for 'eps'"),
        ({"solve_for": "batch", "within": (1, 2)}, "at least three"),
        ({"tolerance": 0}, "tolerance = 0"),
    ],
)
def test_refusals_name_the_cause(given, cause):
    with pytest.raises(InputError, match=cause):
        locate(**given)


def test_the_command_gives_pythons_answer_and_boundary_names_it(capsys):
    assert main(["locate", "beta2=0.95", "within=2,100", "--json"]) == 0
    answer = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)
    found = locate(beta2=0.95, within=(2, 100))
    assert (answer["star"], answer["horizon"], answer["crossings"]) == (
        found.star,
        None,
        [found.star],
    )
    assert main(["boundary", "optimizer=lion"]) == 2
    assert "`adamphase locate optimizer=lion`" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("axis", "within", "given"),
    [
        ("clip", (0.1, 100), {"C": 3.95, "beta1": 0, "beta2": 0.95}),  # beside the kink at clip = C
        ("tail", (1.001, 30), {"law": "lomax", "delta": 0.68, "beta1": 0, "beta2": 0.96}),
        ("eps", (0, 1000), {"C": 100, "beta2": 0.95, "lam": 1e-6}),  # all but at the end
    ],
)
def test_the_interval_holds_a_root_where_no_parabola_fits(axis, within, given):
    truth = exact(axis, within, given)
    for seed in range(4):
        found = locate(solve_for=axis, within=within, max_steps=1e8, seed=seed, **given)
        assert found.lower <= truth <= found.upper


OWN_RULE = """
import adamphase

def update(g, memory, hyperparameters, step):
    v = hyperparameters[0] * memory[0] + (1 - hyperparameters[0]) * g * g
    return g / v**0.5, (v,)

rule = adamphase.Rule(update, memory={"v": 1.0}, hyperparameters={"rho": 0.99})
"""
tilted = adamphase.Law(lambda top: adamphase.Finite([-1, top], [0.9, 0.1]), {"top": 10})


@pytest.mark.slow
def test_a_rule_of_ones_own_has_its_decay_recognised_and_its_start_forgotten(tmp_path, monkeypatch):
    (tmp_path / "own_rmsprop.py").write_text(OWN_RULE)
    monkeypatch.syspath_prepend(tmp_path)
    own, same = {"optimizer": "own_rmsprop:rule"}, {"optimizer": "rmsprop", "eps": 0}
    found = locate(solve_for="rho", within=(0.5, 0.999), C=30, **own)
    truth = exact("beta2", (0.5, 0.999), same | {"C": 30})
    assert found.lower < truth < found.upper < found.lower + 2e-4
    found = locate(within=(2, 200), lam=1e-6, **own)
    assert found.lower < exact("C", (2, 200), same) < found.upper


def test_it_says_when_no_budget_would_do():
    heavy = {"law": "lomax", "tail": 1.2, "beta2": 0.5, "solve_for": "delta", "within": (0.01, 10)}
    assert "More steps would not help" in str(locate(**heavy))
    assert locate(within=(1e9, 1e12), max_steps=1e6).caveat == "beyond any budget"
    assert locate(within=(1e4, 1e5), max_steps=1e6).caveat == "none"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"law": tilted, "solve_for": "top", "within": (1, 1000)}, "changes sign along top"),
        ({"within": (2, 2 + 1e-13)}, "too close"),
        ({"law": "lomax"}, "has no C. Name the unknown"),
    ],
)
def test_a_question_without_an_answer_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        locate(**given)
