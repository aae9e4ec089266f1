import numpy as np
import pytest

import adamphase

LAW = {"C": 100.0, "delta": 0.5}


@pytest.fixture(scope="module")
def gradients():
    rng = np.random.default_rng(0)
    spiky = np.where(rng.random((60_000, 20)) < 1.5 / 101, 100.0, -1.0) * np.resize([1, -1], 20)
    return np.c_[spiky, rng.normal(0.1, 1, (60_000, 2))]


@pytest.fixture(scope="module")
def found(gradients):
    return adamphase.check(gradients, beta2=0.95)


def test_every_remedy_restores_the_sign_on_the_log_and_for_its_law(gradients, found):
    assert len(found.flagged) == 20
    assert len(found.remedies) == 9
    for remedy in found.remedies.itertuples():
        settings = {"beta2": 0.95, remedy.change: remedy.value}
        again = adamphase.check(gradients, **settings).coordinates
        assert remedy.restored == 20
        if remedy.goal == "bias":
            assert (again["bias_high"] < 0.1).all()
        else:
            assert (again["verdict"] == "follows").all()
            assert adamphase.drift(**LAW, **settings) > 0
        lost = 1 - again["step_size"] / found.coordinates["step_size"]
        assert remedy.step_lost == pytest.approx(lost[:20].median())
        assert remedy.step_lost_elsewhere == pytest.approx(lost[20:].median())
        assert remedy.peak_step == pytest.approx(again["peak_step"][:20].max())


def test_a_slightly_smaller_change_is_not_enough(gradients, found):
    least = found.remedies.query("goal == 'sign'").set_index("change")["value"]
    for smaller in ({"eps": least["eps"] / 1.2}, {"beta2": 1 - 1.2 * (1 - least["beta2"])}):
        assert adamphase.check(gradients, **{"beta2": 0.95, **smaller}).counts["follows"] < 22


@pytest.mark.slow
def test_on_a_long_log_the_least_eps_is_close_to_the_boundary(gradients):
    joined = np.abs(gradients[:, :20]).ravel()
    found = adamphase.check(np.where(joined > 1, joined, -1), beta2=0.95)
    least = found.remedies.set_index(["change", "goal"]).loc[("eps", "sign"), "value"]
    assert 1 < least / adamphase.boundary(**LAW, beta2=0.95) < 1.5


def test_a_loss_scale_cannot_help_without_eps(gradients):
    found = adamphase.check(gradients[:, 0], beta2=0.95, eps=0)
    assert list(found.remedies["value"].isna()) == [False] * 6 + [True] * 3
    assert "A row without a value" in str(found)


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"dtype": "float16", "eps": 1e-4},
        {"dtype": "bfloat16"},
        {"optimizer": "optax_rmsprop"},
        {"optimizer": "adabelief", "beta2": 0.8},
        {"optimizer": "lion", "beta2": 0.8},
        {"optimizer": "clipped_sgd", "clip": 5},
    ],
    ids=str,
)
def test_remedies_hold_for_the_type_and_the_rule_that_are_judged(gradients, settings):
    settings = settings if "clip" in settings else {"beta2": 0.95, **settings}
    remedies = adamphase.check(gradients[:, 0], **settings).remedies.dropna(subset="value")
    assert len(remedies)
    for remedy in remedies.itertuples():
        again = adamphase.check(gradients[:, 0], **settings | {remedy.change: remedy.value})
        (row,) = again.coordinates.itertuples()
        assert row.bias_high < 0.1 if remedy.goal == "bias" else row.drift_low > 0
        assert remedy.peak_step == pytest.approx(row.peak_step, rel=1e-4)


def test_a_caveat_names_what_the_type_does_to_other_coordinates_under_a_remedy(gradients, found):
    assert set(found.remedies["caveat"]) == {""}
    small = np.random.default_rng(0).normal(0, 0.0007, len(gradients))
    narrow = adamphase.check(np.c_[gradients[:, 0], small], beta2=0.95, eps=1e-4, dtype="float16")
    assert not narrow.notes
    remedy = narrow.remedies.set_index(["change", "goal"]).loc["beta2", "lasting"]
    again = adamphase.check(small, beta2=remedy["value"], eps=1e-4, dtype="float16")
    assert again.coordinates["rounding_factor"][0] > 1.5
    assert "1 of 2 coordinates are larger than with float64" in remedy["caveat"]
    assert "After the lasting remedy of beta2" in str(narrow)
