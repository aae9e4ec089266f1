"""The bias in a check: its value, its alarm, its remedies, and when there is no all-clear."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import adamphase
from adamphase.audit.bias import Sums, Tally, block_lengths
from adamphase.cli.main import main


def settled_spikes(steps, columns, C=100, seed=0):
    """Their mean is 0, as it is once training has settled."""
    return np.where(np.random.default_rng(seed).random((steps, columns)) < 1 / (C + 1), C, -1.0)


def exit_code(tmp_path, gradients, *words):
    """Beside a coordinate that follows."""
    steady = np.random.default_rng(1).normal(0.5, 1, len(gradients))
    np.save(tmp_path / "log.npy", np.c_[steady, gradients])
    return main(["check", str(tmp_path / "log.npy"), *words])


def test_settled_spikes_are_an_alarm_in_words_and_in_json(tmp_path, capsys):
    gradients = settled_spikes(20_000, 20) * np.resize([1, -1], 20)
    assert exit_code(tmp_path, gradients, "beta2=0.95") == 1
    assert "biased 20" in capsys.readouterr().out
    assert exit_code(tmp_path, gradients, "beta2=0.95", "--json") == 1
    answer = json.loads(capsys.readouterr().out)
    assert (answer["outcome"], answer["counts"]["biased"]) == ("alarm", 20)
    assert all(0.2 < row["bias"] < row["bias_high"] < 0.5 for row in answer["coordinates"][1:])
    assert exit_code(tmp_path, gradients, "beta2=0.999") == 0


@pytest.mark.parametrize("optimizer", ["adam", "adamax"])
def test_the_bias_is_that_of_the_optimizers_own_state(optimizer):
    lengths = [length for length, _ in zip(block_lengths(0.9), range(30), strict=False)]
    g = settled_spikes(sum(lengths), 3, C=30)
    t = np.arange(1, len(g) + 1)[:, None]
    m = lfilter([0.1], [1, -0.9], g, axis=0) / (1 - 0.9**t)
    if optimizer == "adam":
        w = 1 / (np.sqrt(lfilter([0.05], [1, -0.95], g * g, axis=0) / (1 - 0.95**t)) + 0.5)
    else:
        w = 1 / (0.95**t * np.maximum.accumulate((abs(g) + 0.5) / 0.95**t))
    tally = Tally(3)
    for rows in np.split(np.arange(len(g)), np.cumsum(lengths)[:-1]):
        sums = (each[rows].sum(axis=0)[:, None] for each in (m, w, m * w, abs(g), np.sign(g)))
        tally.add(*Sums(len(rows), *sums).by_row(np.zeros(1)))
    table = adamphase.check(g, optimizer=optimizer, beta2=0.95, eps=0.5).coordinates
    for name in ("bias", "bias_high"):
        np.testing.assert_allclose(table[name], tally.judge(0.01)[name], rtol=1e-5)


def test_each_remedy_is_about_the_least_that_removes_the_bias():
    gradients = settled_spikes(20_000, 20)
    found = adamphase.check(gradients, beta2=0.95)
    assert list(found.remedies["goal"]) == ["bias"] * 3
    assert list(found.remedies["restored"]) == [len(found.flagged)] * 3 == [20] * 3
    for remedy in found.remedies.itertuples():
        again = adamphase.check(gradients, **{"beta2": 0.95, remedy.change: remedy.value})
        assert again.flagged.empty
        assert again.coordinates["bias_high"].max() < 0.1
    least = found.remedies.set_index("change")["value"]
    for smaller in ({"eps": least["eps"] / 1.2}, {"beta2": 1 - 1.2 * (1 - least["beta2"])}):
        table = adamphase.check(gradients, **{"beta2": 0.95, **smaller}).coordinates
        assert table["bias"].max() >= 0.07 or table["bias_high"].max() >= 0.1


def test_noise_without_a_mean_stays_undecided_but_allows_an_all_clear(tmp_path, capsys):
    gradients = np.random.default_rng(0).standard_normal((3000, 5)) * [1, 1, 1e-3, 50, 0]
    assert exit_code(tmp_path, gradients) == 0
    assert "(undecided 5, follows 1)" in " ".join(capsys.readouterr().out.split())


def test_a_log_too_short_for_its_spikes_says_what_would_decide(tmp_path, capsys):
    assert exit_code(tmp_path, settled_spikes(1000, 1), "beta2=0.95") == 3
    text = " ".join(capsys.readouterr().out.split())
    assert "cannot rule out harm to 1 of 2 coordinates" in text
    assert "steps would typically tell" in text
    assert "no alarm" not in text.lower()


@pytest.mark.parametrize(
    "words", ["beta2=0.95", "beta2=0.999", "beta2=0.999 start=50", "optimizer=amsgrad start=9000"]
)
@pytest.mark.parametrize("huge", [1e6, 1e12, 1e30])
def test_one_huge_early_value_gives_no_all_clear(tmp_path, words, huge):
    gradients = settled_spikes(20_000, 1, C=1000)
    gradients[3] = huge
    assert exit_code(tmp_path, gradients, *words.split()) in (1, 3)


@pytest.mark.parametrize("length", [200, 2000])
@pytest.mark.parametrize("spike", [9.0, 20.0])
def test_bursts_that_fill_whole_blocks_give_no_all_clear(tmp_path, capsys, length, spike):
    gradients = np.repeat(np.where(np.random.default_rng(0).random(100) < 0.1, spike, -1), length)
    assert exit_code(tmp_path, gradients, "--json") == 3
    answer = json.loads(capsys.readouterr().out)
    row = answer["coordinates"][1]
    assert row["bias_high"] < 0.1 < -row["drift_gap"]
    assert (answer["leaning"], answer["unresolved"]) == (1, 1)


def test_a_clear_drift_against_the_mean_gives_no_all_clear_though_the_bias_is_small():
    assert adamphase.drift(C=300, delta=0.05) < 0
    rng = np.random.default_rng(0)
    spiky = np.where(rng.random(1_000_000) < 1.05 / 301, 300, -1.0)
    found = adamphase.check({"steady": rng.normal(0.5, 1, len(spiky)), "spiky": spiky})
    assert found.coordinates["bias_high"].max() < 0.1
    assert list(found.leaning["parameter"]) == [found.ranked["parameter"].iloc[0]] == ["spiky"]
    assert found.outcome == "undecided"
    assert "at odds with the mean" in " ".join(str(found).split())


def test_a_coordinate_that_went_quiet_before_the_window_does_not_lean():
    gradients = np.random.default_rng(0).normal(0.5, 1, (3000, 2))
    gradients[990:, 1] = 0
    found = adamphase.check(gradients, start=1000)
    assert (found.outcome, len(found.leaning)) == ("clear", 0)


@pytest.mark.parametrize(("beta1", "least"), [(0.9, 376), (0.99, 3256)])
def test_a_log_too_short_for_any_bound_names_the_least_length(beta1, least):
    gradients = np.random.default_rng(0).normal(1, 0.1, least)
    short = adamphase.check(gradients[:-1], beta1=beta1, beta2=0.95)
    assert short.outcome == "undecided"
    assert f"takes at least {least:,}." in " ".join(str(short).split())
    assert adamphase.check(gradients, beta1=beta1, beta2=0.95).outcome == "clear"


def test_steps_that_the_type_distorts_give_no_all_clear(tmp_path):
    falling = np.random.default_rng(0).normal(0.3, 1, 20_000) * np.repeat([1, 0.01], [5000, 15_000])
    assert exit_code(tmp_path, falling, "start=15000") == 0
    assert exit_code(tmp_path, falling, "start=15000", "dtype=bfloat16") == 3
    found = adamphase.check(np.full(5000, 1e-3), dtype="float16", eps=1e-4)
    assert found.outcome == "undecided"
    assert "type distorts the steps" in " ".join(str(found).split())


def test_the_headline_does_not_call_another_optimizer_adam():
    found = adamphase.check(np.random.default_rng(0).normal(1, 1, 3000), optimizer="lion")
    assert "Adam" not in str(found)


def test_a_thinned_log_has_no_bias_and_gives_no_all_clear():
    steady = np.random.default_rng(0).normal(0.5, 1, 3000)
    found = adamphase.check(pd.DataFrame({"step": 50 * np.arange(3000), "a": steady}))
    assert (found.outcome, len(found.unresolved)) == ("undecided", 1)
    assert found.coordinates[["bias", "bias_high"]].isna().all(axis=None)
    assert "not finite" not in " ".join(found.notes)


@pytest.mark.parametrize("optimizer", ["lion", "laprop"])
def test_a_rule_without_such_a_denominator_has_no_bias(tmp_path, optimizer):
    noise = np.random.default_rng(0).standard_normal(3000)
    table = adamphase.check(noise, optimizer=optimizer).coordinates
    assert table[["bias", "bias_high"]].isna().all(axis=None)
    assert exit_code(tmp_path, noise, f"optimizer={optimizer}") == 3
    assert exit_code(tmp_path, noise + 1, f"optimizer={optimizer}") == 0


TIME = np.linspace(0, 1, 4000)[:, None]
SIZES = np.resize([0.03, -0.3, 1, -3], 12)
NOISES = {
    "gaussian": lambda rng, shape: rng.standard_normal(shape),
    "student": lambda rng, shape: rng.standard_t(2, shape),
    "cauchy": lambda rng, shape: rng.standard_cauchy(shape),
    "sparse": lambda rng, shape: rng.standard_normal(shape) * (rng.random(shape) < 0.02),
}
COURSES = {
    "no mean": lambda noise, _: noise,
    "a mean": lambda noise, _: noise + SIZES,
    "a falling mean": lambda noise, _: noise + SIZES * (np.exp(-5 * TIME) - 0.1),
    "a falling scale": lambda noise, _: noise * 1e-3**TIME,
    "both trends": lambda noise, _: (noise + SIZES * (0.7 - TIME)) * 0.01**TIME,
    "a wandering mean": lambda noise, wander: noise + SIZES * wander,
    "a wandering scale": lambda noise, wander: (noise + 0.2) * np.exp(wander),
}


@pytest.mark.parametrize("name", NOISES)
def test_symmetric_noise_raises_alarms_within_the_stated_rate(name):
    rng, alarms = np.random.default_rng(0), 0
    for course, beta2 in product(COURSES.values(), (0.9, 0.95, 0.99, 0.999)):
        noise, slow = NOISES[name](rng, (4000, 12)), rng.standard_normal((4000, 12))
        wander = lfilter([0.03], [1, -0.9995], slow, axis=0, zi=slow[-1:])[0]
        found = adamphase.check(course(noise, wander), beta2=beta2, false_alarms=0.05)
        alarms += len(found.flagged) > 0
    assert alarms <= 1  # 5% of 28 logs
