"""The sampled tasks on gradients other than the plain spike family."""

import numpy as np
import pytest

import adamphase
from adamphase import InputError
from sample_running import BLOCK, Store, over_seeds

HUGE_EPS = 1e30  # there D is the mean gradient over eps
TWO_CROSSINGS = {"C": 1e3, "delta": 0.05, "batch": 800, "beta1": 0, "beta2": 0.1}
STICKY_LAW = """
from adamphase import Markov
law = Markov([-1, 1e5], [[1 - 2e-11, 2e-11], [1e-6, 1 - 1e-6]])
"""


def listed(values, probabilities, **others):
    """A cell whose drift the exact method is asked for."""
    return {"values": values, "probabilities": probabilities, **others}, None


@pytest.mark.parametrize(
    ("values", "exact"),
    [
        ({"C": 1e4, "batch": 32}, -0.00314517474037),
        ({"C": 1e3, "batch": 1e6, "beta2": 0.95}, 0.949367787103),
        ({"C": 1e3, "noise": 10}, -0.0103005630041),
        ({"C": 10, "noise": 1, "beta1": 0, "beta2": 0.1, "eps": 0}, -0.440953568177),
        ({"C": 100, "burst": 10}, -0.0632505717445),
        ({"law": "student", "beta2": 0.95}, 0.0304332425725),
        ({"law": "lomax"}, 0.0040056688539),
        ({"law": "lomax", "clip": 10}, -0.073434417468),
        ({"law": "lognormal", "sigma": 3}, -0.0210751866305),
    ],
)
def test_the_sampled_drift_agrees_with_reference_values(values, exact):
    (row,) = Store(**values).run(samples=BLOCK).itertuples()
    assert abs(row.drift - exact) < 4 * row.standard_error < 0.2 * abs(exact)
    assert row.lower < exact < row.upper < row.lower + 12 * row.standard_error
    assert row.verdict == ("ascends" if exact < 0 else "descends")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("values", "exact"),
    [
        listed([-1, 1e5], [1 - 1.1e-5, 1.1e-5]),
        listed([-1, 1e6], [1 - 1.1e-6, 1.1e-6], eps=1e7),
        listed([0, -1, 30], [0.999, 0.00096, 0.00004]),
        ({"law": "lomax"}, -0.117589806005),
        ({"law": "lomax", "tail": 1.05, "eps": HUGE_EPS}, 0.1 / HUGE_EPS),
        ({"law": "lomax", "batch": 4, "eps": HUGE_EPS}, 0.1 / HUGE_EPS),
        ({"C": 100, "burst": 10, "eps": 553.3365947}, 0.0),
        ({"C": 100, "burst": 1000, "eps": HUGE_EPS}, 0.1 / HUGE_EPS),
    ],
)
def test_the_intervals_cover_with_the_fewest_stretches(values, exact):
    values = {"beta2": 0.95} | values
    if exact is None:
        exact = adamphase.drift(**values)
    table = over_seeds(200, {"samples": 2, "risk": 0.05}, **values)
    assert table.lower.le(exact).mean() >= 0.965
    assert table.upper.ge(exact).mean() >= 0.965
    assert ((table.drift - exact).abs() <= table.hoeffding).all()


def test_values_too_rare_to_be_seen_leave_the_sign_undecided(tmp_path, monkeypatch):
    (tmp_path / "sticky_chain.py").write_text(STICKY_LAW)
    monkeypatch.syspath_prepend(tmp_path)
    for values in {"C": 1e9, "batch": 2}, {"law": "sticky_chain:law"}:  # both have a positive mean
        (row,) = Store(beta2=0.95, eps=HUGE_EPS, **values).run(samples=20_000).itertuples()
        assert row.drift < -100 * row.standard_error
        assert row.verdict == "undecided"


def test_the_burn_in_outlasts_a_huge_gradient():
    law = {"values": [-1, 1e30], "probabilities": [1 - 1e-4, 1e-4], "beta2": 0.9}
    (row,) = Store(**law).run(samples=BLOCK).itertuples()
    assert abs(row.drift - adamphase.drift(**law)) < 4 * row.standard_error < 0.01


@pytest.mark.parametrize(
    ("probabilities", "verdicts"),
    [([0.989, 0.011], ["ascends", "descends"]), ([100 / 101, 1 / 101], ["undecided"] * 2)],
)
def test_verdicts_follow_the_sign_of_the_mean(probabilities, verdicts):
    law = {"values": [1, -100], "probabilities": probabilities}
    table = Store(beta2=0.95, eps=[0, 1e4], **law).run(samples=BLOCK)
    assert table.lower[0] > 0
    assert table.verdict.tolist() == verdicts


def test_steps_without_a_bound_have_no_guarantee_and_no_verdict():
    (row,) = Store(law="student", tail=30, beta2=0, eps=0).run(samples=20_000).itertuples()
    assert np.isnan(row.hoeffding)
    assert row.verdict == "undecided"


def test_a_larger_budget_computes_the_shortfall_and_equals_a_fresh_run():
    values = {"law": "lomax", "beta2": 0.9, "eps": [1, 8, 0], "lam": [1, 8, 1]}
    store = Store(**values)
    small = store.run(samples=BLOCK + 10)
    assert small.samples_used.tolist() == [BLOCK + 64] * 3
    assert small.drift[0] == small.drift[1]
    large = store.run(samples=BLOCK + 640, batch=1)
    assert store.computed == 3 * 640
    assert large.equals(Store(**values).run(samples=BLOCK + 640))


def test_a_target_stops_each_cell_at_its_own_look():
    values = {"C": 100, "burst": 10, "beta2": 0.95, "eps": [0, 553.3365947]}
    table = Store(**values).run(target="sign", samples=2 * BLOCK + 1)
    assert table.verdict.tolist() == ["ascends", "undecided"]
    assert table.samples_used.tolist() == [BLOCK, 2 * BLOCK + 64]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("values", "outcome", "exact"),
    [
        ({"C": 1e4, "batch": 256, "beta2": 0.95}, "crosses", 32.76389927),
        ({"C": 1e4, "batch": 32, "lam": 10}, "crosses", 94.4029),
        (TWO_CROSSINGS, "crosses more than once", None),
        ({"C": 1e4, "batch": 1024}, "never ascends", 0),
        ({"law": "lomax", "clip": 10}, "always ascends", None),
        ({"law": "lomax", "tail": 1.05, "beta2": 0.95}, "undecided", None),
        ({"values": [-1, 1], "probabilities": [0.5, 0.5]}, "undecided", None),
    ],
)
def test_the_boundary_names_what_the_sample_shows(values, outcome, exact):
    (row,) = Store("sampled_boundary", **values).run(samples=BLOCK).itertuples()
    assert row.outcome == outcome
    assert np.isnan(row.eps_star) == (outcome in ("undecided", "always ascends"))
    if exact is not None:
        assert 0.7 * exact <= row.eps_lower <= exact <= row.eps_upper <= 1.3 * exact
    if values is TWO_CROSSINGS:  # D is negative at 0.5, and positive at 1e-8 and 10
        assert 0.5 < row.eps_lower < row.eps_star < row.eps_upper < 10


def test_a_descent_at_small_eps_does_not_settle_the_boundary():
    """Cut, the mean is negative. But v damps the large negative values, so a small eps descends."""
    law = {"values": [1, -100, 1e9], "probabilities": [0.988999, 0.011, 1e-6], "clip": 100}
    (row,) = Store("sampled_boundary", beta2=0.95, **law).run(samples=BLOCK // 4).itertuples()
    assert row.outcome == "ends in ascent"


@pytest.mark.slow
def test_the_boundary_interval_covers():
    values = {"C": 100, "burst": 10, "beta2": 0.95}
    table = over_seeds(100, {"samples": 30_000}, "sampled_boundary", **values)
    exact = 553.3365947
    assert ((table.eps_lower <= exact) & ~(table.eps_upper < exact)).mean() >= 0.93
    assert table.eps_lower.median() > exact / 2


@pytest.mark.parametrize(
    ("values", "message"),
    [({"beta2": 1 - 1e-7}, "remembers 1e\\+07 steps"), ({"batch": 1e6}, "too large to simulate")],
)
def test_cells_that_would_take_too_long_are_refused(values, message):
    with pytest.raises(InputError, match=message):
        Store(law="lomax", **values).run()


def test_a_sweep_mixes_plain_and_other_cells(tmp_path):
    grid = "{C: 100, beta2: 0.95, batch: [1, 64], samples: 50000}"
    (tmp_path / "mixed.yaml").write_text(f"task: sample\ngrid: {grid}\n")
    adamphase.run(tmp_path / "mixed.yaml", [f"out={tmp_path}/out", "engine=inline"], quiet=True)
    table = adamphase.load(tmp_path / "out").sort_values("batch")
    assert table.verdict.tolist() == ["ascends", "descends"]
    assert table.samples_used.tolist() == [50_000, 50_048]
