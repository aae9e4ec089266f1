"""Verdicts, intervals and the two drifts, on logs whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import adamphase
from adamphase.audit import log


def spikes(steps, C, delta, columns=1, seed=0):
    chance = (1 + delta) / (C + 1)
    return np.where(np.random.default_rng(seed).random((steps, columns)) < chance, C, -1.0)


def only(gradients, **options):
    (row,) = adamphase.check(gradients, **options).coordinates.itertuples()
    return row


def autoregressive(noise, persistence):
    """Of unit variance, and stationary from the first step."""
    start = persistence * noise[-1:]
    return lfilter([(1 - persistence**2) ** 0.5], [1, -persistence], noise, axis=0, zi=start)[0]


NOISES = {
    "gaussian": lambda rng, shape: rng.standard_normal(shape),
    "student": lambda rng, shape: rng.standard_t(2.5, shape),
    "correlated": lambda rng, shape: autoregressive(rng.standard_normal(shape), 0.99),
    "hidden slow part": lambda rng, shape: (
        rng.standard_normal(shape) + 0.1 * autoregressive(rng.standard_normal(shape), 0.99)
    ),
    "sparse": lambda rng, shape: rng.standard_normal(shape) * (rng.random(shape) < 0.02),
}


@pytest.mark.parametrize("beta2", [0.95, 0.999])
def test_a_thousand_healthy_coordinates_raise_no_alarm(beta2):
    rng = np.random.default_rng(1)
    means = np.resize([0, 0, 0.02, -0.1, 0.5], 200)
    gradients = {name: draw(rng, (5000, 200)) for name, draw in NOISES.items()}
    for name, noise in gradients.items():
        noise += means * (noise != 0 if name == "sparse" else 1)
    found = adamphase.check(gradients, beta2=beta2)
    assert found.flagged.empty
    assert found.remedies.empty
    verdicts = found.coordinates["verdict"].to_numpy().reshape(len(NOISES), 200)
    assert (verdicts[:, means == 0] == "undecided").all()
    assert (verdicts[0, means == 0.5] == "follows").all()


@pytest.mark.parametrize("name", NOISES)
def test_intervals_cover_a_zero_mean_at_about_their_rate(name):
    noise = NOISES[name](np.random.default_rng(2), (10_000, 10 * 25))
    tables = [
        adamphase.check(part, optimizer="amsgrad", false_alarms=0.5).coordinates
        for part in np.hsplit(noise, 25)
    ]
    table = pd.concat(tables)  # each interval may miss with probability 0.5/2/10
    misses = ((table["mean_low"] > 0) | (table["mean_high"] < 0)).sum()
    assert 1 <= misses <= 14  # 6.25 expected, give or take 2.5


def test_gradients_of_one_sign_get_no_warning_about_their_direction():
    found = adamphase.check(0.998 ** np.arange(5000.0), beta2=0.95)
    assert found.coordinates["drift"][0] > 0
    assert found.flagged.empty
    assert not found.notes
    assert "direction" not in str(found)


@pytest.mark.parametrize("deviation", [0.03, 0.05])
def test_under_slow_wander_the_intervals_hold_the_mean_of_the_logs_own_steps(deviation):
    rng = np.random.default_rng(7)
    noise, slow = rng.standard_normal((2, 20_000, 200))
    wander = deviation * autoregressive(slow, 1 - 1 / 5000)
    found = adamphase.check(noise + wander, beta2=0.95)
    table, truth = found.coordinates, wander.mean(axis=0)
    assert table["verdict"].eq("follows").any()
    assert ((table["mean_low"] < truth) & (truth < table["mean_high"])).all()
    assert found.flagged.empty
    assert "Each mean and drift is that of these steps" in " ".join(str(found).split())


@pytest.mark.slow
@pytest.mark.parametrize("sign", [1, -1])
def test_a_spike_log_is_flagged_and_both_drifts_match_the_exact_one(sign):
    gradients = sign * spikes(1_000_000, 1000, 0.5)[:, 0]
    row = only(gradients)
    exact = sign * adamphase.drift(C=1000, delta=0.5, beta2=0.999)
    assert row.mean == pytest.approx(gradients.mean(), rel=1e-12)
    assert row.drift_low < exact < row.drift_high
    row = only(gradients, beta2=0.99)
    assert row.verdict == "opposes"
    assert (row.spike_ratio, row.mean_low < sign * 0.5 < row.mean_high) == (1000, True)
    law = adamphase.drift(C=1000, delta=sign * row.mean, beta2=0.99)
    assert row.drift_independent == pytest.approx(sign * law, rel=1e-9)


@pytest.mark.slow
def test_order_flips_the_sign():
    periodic = np.tile(np.r_[329.0, -np.ones(299)], 15_000)
    ordered = adamphase.check(periodic)
    (row,) = ordered.coordinates.itertuples()
    shuffled = only(np.random.default_rng(0).permutation(periodic))
    assert (row.verdict, shuffled.verdict) == ("follows", "opposes")
    assert row.drift == pytest.approx(0.0013, abs=5e-5)
    assert row.drift_independent == pytest.approx(-0.0035, abs=5e-5)
    assert shuffled.drift_low < row.drift_independent < shuffled.drift_high
    assert "depends on the order" in ordered.notes[0]


@pytest.mark.parametrize("beta2", [0.9, 0.999])
def test_the_binned_law_is_within_its_stated_error(beta2):
    rng = np.random.default_rng(4)
    gradients = np.c_[rng.lognormal(0, 2, 2000) - 5, rng.normal(0.3, 1, 2000), rng.random(2000)]
    table = adamphase.check(gradients, beta2=beta2).coordinates
    for column, row in zip(gradients.T, table.itertuples(), strict=True):
        exact = adamphase.drift(values=column, probabilities=np.full(2000, 1 / 2000), beta2=beta2)
        assert abs(row.drift_independent - exact) <= row.drift_independent_error < 0.01


def test_a_rare_label_at_its_settled_probability_stalls():
    q = adamphase.settled_probability(0.01, beta2=0.95)
    row = only(q - (np.random.default_rng(5).random(200_000) < 0.01), beta2=0.95)
    assert row.verdict == "stalls"


@pytest.mark.slow
def test_the_forecast_length_decides_most_logs():
    forecasts = [only(spikes(20_000, 200, 0.2, seed=s), beta2=0.95).steps_needed for s in range(21)]
    steps = int(np.nanmedian(forecasts))
    assert 30_000 < steps < 1_000_000
    verdicts = [only(spikes(steps, 200, 0.2, seed=s), beta2=0.95).verdict for s in range(30, 40)]
    assert verdicts.count("opposes") >= 7


def test_constant_and_zero_columns():
    gradients = np.tile([[0.3, -1e-20, 0, 0.1], [0.3, -1e-20, 0, -0.1]], (1000, 1))
    for eps in (1e-8, 0):
        found = adamphase.check(gradients, eps=eps)
        assert list(found.coordinates["verdict"]) == ["follows"] * 2 + ["undecided"] * 2
        assert found.coordinates["steps_needed"][2] == np.inf
        assert "no gradient but 0" in str(found)


def test_results_do_not_depend_on_chunks_or_tracks(monkeypatch):
    gradients = spikes(3000, 50, 1, columns=7)
    whole = adamphase.check(gradients, beta2=0.9)
    monkeypatch.setattr(log, "_CHUNK_VALUES", 1000)
    monkeypatch.setattr(log, "_MAPPED_BYTES", 50_000)
    monkeypatch.setattr(log, "_TRACK_WIDTH", 3)
    pieces = adamphase.check(gradients, beta2=0.9)
    pd.testing.assert_frame_equal(pieces.coordinates, whole.coordinates, rtol=1e-9)
    pd.testing.assert_frame_equal(pieces.remedies, whole.remedies, rtol=1e-9)


def test_a_note_says_where_eps_dominates():
    noise = np.random.default_rng(6).standard_normal(2000)
    assert not adamphase.check(noise).notes
    for scale, options in {1e-10: {}, 1e-5: {"eps_inside": True}}.items():
        (note,) = adamphase.check(scale * noise, **options).notes
        assert "eps dominates the denominator for 1 of 1" in note
