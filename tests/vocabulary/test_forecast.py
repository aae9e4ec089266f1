"""`tokens` against reference values, the exact drift, torch and its own invariants."""

import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq

import adamphase
from adamphase.vocabulary.counts import Counts
from adamphase.vocabulary.logit import Logit, Training
from adamphase.vocabulary.pools import Pools
from peers import peer

SEEDS = range(40)


@pytest.mark.parametrize(
    ("beta2", "batch", "ratios"),
    [
        (0.95, 512, [2.44e-4, 0.0216, 0.264, 0.616, 0.824, 0.968]),
        (0.95, 4e6, [0.252, 0.354, 0.507, 0.702, 0.848, 0.970]),
        (0.999, 512, [8.52e-4, 0.00869, 0.147, 0.507, 0.752, 0.951]),
    ],
)
def test_a_free_logit_settles_at_the_reference_ratios(beta2, batch, ratios):
    training = Training(float(batch), 0.9, beta2, 1e-8)
    logits = [Logit(n * (1 - beta2) / batch, training) for n in (0.1, 0.25, 0.5, 1, 2, 10)]
    assert [float(f"{math.exp(logit.shift(0, 1e-9)):.3g}") for logit in logits] == ratios


@pytest.mark.parametrize(
    ("size", "batch", "beta2", "drift", "loss", "rarest"),
    [
        (4096, 256, 0.95, 0.13993, 0.12255, 0.025191),
        (4096, 256, 0.999, 0.0030104, 2.375e-5, 0.96452),
        (50257, 1024, 0.95, 0.21881, 0.48226, 0.0042648),
        (50257, 1024, 0.9999, 0.00059465, 2.883e-6, 0.98598),
        (50257, 32768, 0.95, 0.037195, 5.365e-4, 0.80285),
        (50257, 524288, 0.95, 0.0080028, 1.055e-6, 0.99148),
    ],
)
def test_zipfs_law_gives_the_reference_values(size, batch, beta2, drift, loss, rarest):
    forecast = adamphase.tokens(size, batch=batch, beta2=beta2)
    assert forecast.drift == pytest.approx(drift, rel=5e-5)
    assert forecast.excess_loss == pytest.approx(loss, rel=2e-4)
    assert forecast.tokens["ratio"].iloc[-1] == pytest.approx(rarest, rel=2e-5)
    assert forecast.rarest_ratio == pytest.approx(rarest, rel=2e-5)


@pytest.mark.slow
def test_the_ratios_match_a_bias_only_model_trained_in_torch():
    torch = peer("torch")
    size, batch, replicas, steps = 40, 4, 384, 8000
    frequencies = np.arange(1.0, size + 1) ** -1.25
    frequencies /= frequencies.sum()
    logits = torch.tensor(np.log(frequencies)).repeat(replicas, 1).requires_grad_()
    optimizer = torch.optim.Adam([logits], betas=(0.9, 0.95))
    random, settled = np.random.default_rng(0), 0
    for step in range(steps):
        optimizer.param_groups[0]["lr"] = 4e-2 * 0.1 ** min(2 * step / steps, 1)
        drawn = torch.tensor(random.choice(size, (replicas, batch), p=frequencies))
        shares = torch.nn.functional.one_hot(drawn, size).sum(1) / batch
        probabilities = logits.detach().softmax(1)
        logits.grad = probabilities - shares
        optimizer.step()
        if step >= steps / 2:
            settled += probabilities.mean(0).numpy() / (steps / 2)
    forecast = adamphase.tokens(frequencies, batch=batch, beta2=0.95)
    assert forecast.rarest_ratio < 0.35
    np.testing.assert_allclose(settled / frequencies, forecast.tokens["ratio"], rtol=0.08)
    loss = (frequencies * np.log(frequencies / settled)).sum()
    assert loss == pytest.approx(forecast.excess_loss, rel=0.05)


def random_case(seed):
    random = np.random.default_rng(seed)
    size = int(10 ** random.uniform(0.5, 4))
    counts = [
        np.arange(1.0, size + 1) ** -random.uniform(0.5, 2),
        np.exp(random.normal(0, 3, size)),
        np.floor(random.pareto(0.8, size)) + (np.arange(size) < 2),  # half of them are 0
        np.append(random.integers(1, 100, size), 10 ** random.uniform(3, 10)),  # one dominates
    ][seed % 4]
    settings = {
        "batch": int(10 ** random.uniform(0, 7)) if seed % 5 else 1,
        "beta1": random.choice([0, 0.5, 0.89]),
        "beta2": random.choice([0.8, 0.9, 0.95, 0.99, 0.999, 0.999999]),
        "eps": random.choice([0, 1e-15, 1e-8, 1e-8, 1e-3]),
    }
    return random, counts, settings


@pytest.mark.parametrize("seed", SEEDS)
def test_the_probabilities_sum_to_one_and_give_the_loss(seed):
    _, counts, settings = random_case(seed)
    forecast = adamphase.tokens(counts, **settings)
    r, q, ratios = forecast.tokens.to_numpy().T
    assert q.sum() == pytest.approx(1, abs=1e-12)
    # This one is from before the probabilities are normalised.
    rarest = ratios[np.where(r > 0, r, 1).argmin()]
    assert forecast.rarest_ratio == pytest.approx(rarest, rel=1e-5)
    assert (np.isnan(ratios) == (counts == 0)).all()
    if (ratios[r > 0] > 0).all():
        loss = -(r * np.log(ratios))[r > 0].sum()
        assert forecast.excess_loss == pytest.approx(loss, rel=1e-4, abs=1e-15)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_order_and_the_scale_of_the_counts_do_not_matter(seed):
    random, counts, settings = random_case(seed)
    forecast, order = adamphase.tokens(counts, **settings), random.permutation(len(counts))
    ratios = forecast.tokens["ratio"].to_numpy()
    shuffled = adamphase.tokens(counts[order], **settings)
    assert shuffled.excess_loss == forecast.excess_loss
    np.testing.assert_array_equal(shuffled.tokens["ratio"], ratios[order])
    for scale in (1 / counts.sum(), 1e290):
        scaled = adamphase.tokens(counts * scale, **settings)
        assert scaled.excess_loss == pytest.approx(forecast.excess_loss, rel=1e-5, abs=1e-20)
        np.testing.assert_allclose(scaled.tokens["ratio"], ratios, rtol=1e-4)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_interpolated_ratios_match_direct_solves(seed):
    random, counts, settings = random_case(seed)
    forecast = adamphase.tokens(counts, **settings)
    training = Training(**{name: float(value) for name, value in settings.items()})
    rows = forecast.tokens.query("0 < frequency <= 0.5").sample(
        8, replace=True, random_state=random
    )
    direct = [math.exp(Logit(r, training).shift(forecast.drift, 1e-11)) for r in rows["frequency"]]
    np.testing.assert_allclose(rows["ratio"], direct, rtol=1e-4, atol=1e-300)  # no subnormals


@pytest.mark.parametrize(
    ("counts", "batch", "beta2", "eps"),
    [
        ([500, 300, 150, 40, 9, 1], 16, 0.95, 1e-8),
        ([9000, 700, 250, 50, 0, 0], 4, 0.9, 1e-2),
        ([5, 4, 3, 2, 1], 100_000, 0.9, 0),
        ([500, 300, 150, 40, 9, 1], 2, 0.8, 1e-8),  # m outlasts sqrt(v)
        ([400, 300, 200, 90, 7, 3], 1, 0.99, 0),
    ],
)
def test_every_token_has_the_common_drift(counts, batch, beta2, eps):
    forecast = adamphase.tokens(counts, batch=batch, beta2=beta2, eps=eps)
    assert forecast.drift > 0
    for r, q, _ in forecast.tokens.to_numpy():
        law = {"values": [q - 1, q], "probabilities": [r, 1 - r]}
        found = adamphase.drift(**law, batch=batch, beta2=beta2, eps=eps)
        assert found == pytest.approx(forecast.drift, rel=2e-4)


@pytest.mark.parametrize("seed", SEEDS)
def test_pools_come_back_from_their_text(seed):
    pools = Pools.of(Counts.of(random_case(seed)[1]).frequencies)
    again = Pools.parse(str(pools))
    for name in ("sizes", "frequencies", "unseen"):
        np.testing.assert_array_equal(getattr(again, name), getattr(pools, name))


def test_two_tokens_are_one_free_logit():
    forecast = adamphase.tokens([99, 1], batch=1, beta2=0.99)
    q = adamphase.settled_probability(0.01, beta2=0.99)
    assert forecast.tokens["probability"].tolist() == pytest.approx([1 - q, q], rel=1e-6)
    assert forecast.drift == pytest.approx(0, abs=1e-8)


def test_equal_counts_lose_nothing():
    forecast = adamphase.tokens(np.ones(1000), batch=1, beta2=0.9)
    assert forecast.excess_loss < 1e-12
    assert forecast.drift > 0.5


@pytest.mark.parametrize("frequency", [2e-3, 1.5e-3, 1e-3])
def test_without_eps_a_probability_far_below_the_searched_range_is_exact(frequency):
    def drift_at(shift):
        q = frequency * math.exp(shift)
        law = {"values": [q - 1, q], "probabilities": [frequency, 1 - frequency]}
        return adamphase.drift(**law, beta2=0.9, eps=0) - 0.15

    expected = brentq(drift_at, -115, -35)
    found = Logit(frequency, Training(1.0, 0.9, 0.9, 0.0)).shift(0.15, 1e-10)
    assert found == pytest.approx(expected, rel=1e-3)


def test_a_million_tokens_at_the_ends_of_the_ranges():
    starved = adamphase.tokens(1_000_000, batch=1, beta2=0.9, eps=0)
    assert 1e3 < starved.excess_loss < np.inf
    assert starved.tokens["probability"].sum() == pytest.approx(1)
    fed = adamphase.tokens(1_000_000, batch=1e8, beta2=0.999999)
    assert fed.excess_loss < 1e-15
    assert fed.starved == 0


@pytest.mark.parametrize(
    ("counts", "settings"),
    [
        (4096, {"batch": 256, "beta2": 0.95}),
        (300, {"batch": 2, "beta2": 0.9, "eps": 0, "target": 0.05}),
        ([100, 5, 1], {"batch": 4, "beta2": 0.9}),
    ],
)
def test_each_remedy_reaches_the_target_and_a_smaller_change_does_not(counts, settings):
    forecast = adamphase.tokens(counts, **settings)
    assert list(forecast.remedies) == ["beta2", "eps", "batch"]
    for name, remedy in forecast.remedies.items():
        loss = adamphase.tokens(counts, **settings | {name: remedy.value}).excess_loss
        assert loss == remedy.excess_loss <= forecast.target
        less = 1 - (1 - remedy.value) * 1.01 if name == "beta2" else remedy.value / 1.01
        less = math.floor(less) if name == "batch" else less
        assert adamphase.tokens(counts, **settings | {name: less}).excess_loss > forecast.target
        assert f"{name}={remedy.value:.15g} leaves" in str(forecast)


def test_a_smaller_eps_can_be_the_remedy():
    counts = np.append(1 / np.arange(1, 51), np.zeros(100_000))
    forecast = adamphase.tokens(counts, batch=64, beta2=0.95, eps=1e-4)
    assert forecast.remedies["eps"].value < 1e-4
    assert forecast.remedies["eps"].excess_loss <= 1e-3 < forecast.excess_loss


def test_it_says_where_no_value_helps_and_where_there_is_nothing_to_fix():
    hopeless = adamphase.tokens(100_000, batch=1, beta2=0.9, target=1e-12)
    assert hopeless.remedies["beta2"] == adamphase.TokenRemedy("beta2", None, None)
    assert "no beta2 does" in str(hopeless)
    healthy = adamphase.tokens(50257, batch=524288, beta2=0.95)
    assert healthy.remedies == {}
    for words in ("nothing to fix", "biases alone", "understates", "weight decay", "bursts"):
        assert words in " ".join(str(healthy).split())


def test_counts_come_in_any_container():
    counted = Counter({"the": 70, ",": 20, "NA": 9, ("a", "b"): 1})
    values = list(counted.values())
    expected = adamphase.tokens(np.array(values), batch=2, beta2=0.9).tokens
    for counts in (values, tuple(values), counted.values(), np.uint8([values]), np.float16(values)):
        assert adamphase.tokens(counts, batch=2, beta2=0.9).tokens.equals(expected)
    series = pd.Series(values, list(counted), dtype="Int64")
    for counts in (counted, counted.most_common(), series):
        table = adamphase.tokens(counts, batch=2, beta2=0.9).tokens
        assert list(table.index) == list(counted)
        np.testing.assert_array_equal(table, expected)


def test_counts_come_as_a_tensor():
    torch = peer("torch")
    expected = adamphase.tokens([70, 20, 1], batch=2).excess_loss
    for options in ({}, {"dtype": torch.bfloat16, "requires_grad": True}):
        counts = torch.tensor([70, 20, 1], **options)
        assert adamphase.tokens(counts, batch=2).excess_loss == expected


@pytest.mark.parametrize(
    ("counts", "settings", "message"),
    [
        ([3, -1, 2], {}, "token number 1 is -1"),
        ({"a": 3, "b": math.nan}, {}, "token 'b' is nan"),
        ([3, 0, 0], {}, "Fewer than two"),
        ([], {}, "Fewer than two"),
        ([[1, 2], [3, 4]], {}, "shape"),
        (["a", "b"], {}, "not all numbers"),
        (None, {}, "shape|not all numbers"),
        ([1, 1e-40], {}, "limit is 1e-30"),
        ({f"t{n}": n for n in range(100)}, {}, "the tokens' ids"),
        (1, {}, "vocabulary's size"),
        (1e12, {}, "vocabulary's size"),
        (range(10**12), {}, "limit is 10,000,000"),
        (np.broadcast_to(1, 10**10), {}, "limit is 10,000,000"),
        (100, {"batch": 0.5}, "batch = 0.5"),
        (100, {"batch": [1, 2]}, "one value"),
        (100, {"beta2": 1}, "beta2 = 1"),
        (100, {"eps": 1e-40}, "must be 0, or 1e-30"),
        (100, {"eps": 0, "beta1": 0.99, "beta2": 0.95}, "no bound"),
        (100, {"target": 0}, "target = 0"),
    ],
)
def test_bad_input_is_refused(counts, settings, message):
    with pytest.raises(adamphase.InputError, match=message):
        adamphase.tokens(counts, **{"batch": 8} | settings)


def test_a_short_sample_gets_no_all_clear():
    zipf = 1 / np.arange(1, 50258)
    short, long = np.random.default_rng(0).multinomial([10**4, 10**6], zipf / zipf.sum())
    forecast = adamphase.tokens(short, batch=1024, beta2=0.95)
    text = " ".join(str(forecast).split())
    assert forecast.excess_loss < forecast.target
    assert "nothing to fix" not in text
    assert "only 10,000, and v remembers 20,480" in text
    assert "sample" not in str(adamphase.tokens(long, batch=1024, beta2=0.95, target=0.01))
    assert "nothing to fix" in str(adamphase.tokens(zipf, batch=524288, beta2=0.95))
