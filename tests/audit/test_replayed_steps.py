"""The steps behind a verdict are the optimizer's own: from its start, by its rule, in its type."""

import numpy as np
import pytest

import adamphase
from adamphase import InputError
from adamphase.audit.recording import Header, Sample
from adamphase.cli.main import main
from adamphase.optimizers.presets import preset, preset_names
from peers import peer

GRADIENTS = np.random.default_rng(3).standard_t(3, (1500, 35)) + 0.1


def steps_of(gradients, optimizer="adam", **hyperparameters):
    x = adamphase.replay(gradients, optimizer, lr=1.0, **hyperparameters)
    return -np.diff(x, axis=0, prepend=0)


def assert_has_steps(found, steps, tolerance=1e-9):
    table = found.coordinates
    size = np.abs(steps).mean(axis=0)
    np.testing.assert_allclose(table["step_size"], size, rtol=tolerance)
    np.testing.assert_allclose(table["drift"] / size, steps.mean(axis=0) / size, atol=tolerance)
    np.testing.assert_allclose(table["peak_step"], np.abs(steps).max(axis=0), rtol=3 * tolerance)


def test_the_end_of_a_log_does_not_reach_its_beginning():
    gradients = np.random.default_rng(0).standard_normal(5000) + 0.3
    gradients[-20:] *= (-2.0) ** np.arange(20)
    found = adamphase.check(gradients)
    assert found.coordinates["drift"][0] == pytest.approx(0.288, abs=5e-4)
    assert_has_steps(found, steps_of(gradients), 1e-5)


def test_a_window_has_the_steps_that_follow_from_the_rows_before_it():
    gradients = GRADIENTS * np.geomspace(100, 1, 1500)[:, None]
    found = adamphase.check(gradients, start=300, stop=1400, dtype="float64")
    assert_has_steps(found, steps_of(gradients)[300:1400])


def test_start_can_pass_over_values_that_are_not_finite():
    spoilt, zeroed = GRADIENTS.copy(), GRADIENTS.copy()
    spoilt[[3, 7], 0], zeroed[[3, 7], 0] = [np.nan, np.inf], 0
    assert_has_steps(adamphase.check(spoilt, start=8, dtype="float64"), steps_of(zeroed)[8:])


def test_a_window_of_a_recording_follows_from_each_coordinates_own_updates(tmp_path):
    rows = GRADIENTS[:, :2].copy()
    rows[:100, 0] = rows[::3, 1] = np.nan
    group = {"optimizer": "ademamix", "beta2": 0.99, "alpha": 2.0, "dtype": "float64"}
    header = Header("<f8", [group], [Sample("x", 0, [0, 1])])
    (tmp_path / "run.grads").write_bytes(header.encode() + rows.tobytes())
    table = adamphase.check(tmp_path / "run.grads", start=300).coordinates
    for column, drift, earlier in zip(rows.T, table["drift"], (200, 200), strict=True):
        steps = steps_of(column[~np.isnan(column)], "ademamix", beta2=0.99, alpha=2.0)
        assert drift == pytest.approx(steps[earlier:].mean(), rel=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("name", preset_names())
def test_every_preset_is_judged_with_its_own_hyperparameters(name):
    changes = {"beta1": 0.8, "beta2": 0.98, "beta3": 0.99, "eps": 0.01, "clip": 2, "atan_b": 2}
    own = {key: value for key, value in changes.items() if key in preset(name).defaults}
    no_decay = {"weight_decay": 0} if "weight_decay" in preset(name).defaults else {}
    found = adamphase.check(GRADIENTS, optimizer=name, lam=3, dtype="float64", **own)
    assert_has_steps(found, steps_of(3 * GRADIENTS, name, **own, **no_decay))


def test_a_rule_of_ones_own_is_judged_but_a_file_cannot_name_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "heavy_ball.py").write_text(
        "from adamphase import Rule\n"
        "def update(g, memory, hyper, step):\n"
        "    t, c1, c2, x, norm = step\n"
        "    velocity = hyper[0] * memory[0] + g\n"
        "    return velocity, (velocity,)\n"
        "rule = Rule(update, {'velocity': 0.0}, {'keep': 0.5})\n"
    )
    header = Header("<f8", [{"optimizer": "heavy_ball:rule"}], [Sample("x", 0, [0])])
    (tmp_path / "run.grads").write_bytes(header.encode() + GRADIENTS[:, 0].tobytes())
    with pytest.raises(InputError, match="may not choose code"):
        adamphase.check("run.grads")
    found = adamphase.check("run.grads", optimizer="heavy_ball:rule", keep=0.7)
    assert_has_steps(found, steps_of(GRADIENTS[:, :1], "heavy_ball:rule", keep=0.7), 1e-6)


def test_eps_can_be_moved_inside_the_root():
    found = adamphase.check(np.full(2000, 0.3), optimizer="adamw", eps=0.16, eps_inside=True)
    assert found.coordinates["drift"][0] == pytest.approx(0.3 / 0.5, rel=1e-4)
    with pytest.raises(InputError, match="lion has no eps"):
        adamphase.check(GRADIENTS, optimizer="lion", eps_inside=True)


def test_the_command_takes_a_presets_hyperparameters_and_no_others(tmp_path, capsys):
    np.save(log := tmp_path / "log.npy", np.ones(2000))
    assert main(["check", str(log), "optimizer=ademamix", "alpha=2"]) == 0
    assert "alpha=2.0" in capsys.readouterr().out
    assert main(["check", str(log), "alpha=2"]) == 2
    assert "'alpha'" in capsys.readouterr().err


def test_the_independent_drift_is_that_of_the_rule():
    gradients = np.tile([30.0] + [-1.0] * 19, 100)
    for name in ("nadam", "laprop"):
        found = adamphase.check(gradients, optimizer=name, beta2=0.9)
        law = {"values": [30, -1], "probabilities": [0.05, 0.95]}
        exact = adamphase.drift(optimizer=name, beta2=0.9, **law)
        assert found.coordinates["drift_independent"][0] == pytest.approx(exact, rel=1e-9)


def torch_steps(gradients, dtype, kind="Adam", **settings):
    torch = peer("torch")
    x = torch.zeros(gradients.shape[1], dtype=getattr(torch, dtype))
    optimizer, steps = getattr(torch.optim, kind)([x], lr=1.0, **settings), []
    for gradient in torch.from_numpy(gradients).to(x.dtype):
        x.grad = gradient
        x.zero_()
        optimizer.step()
        steps.append(-x.double().numpy())
    return np.array(steps)


def test_v_underflows_in_float16():
    gradients = np.full((2000, 1), 1e-3)
    found = adamphase.check(gradients, dtype="float16", eps=1e-4)
    assert found.coordinates["drift"][0] == pytest.approx(10.0, rel=0.005)
    assert "larger than with float64, typically by a factor of 11" in found.notes[0]
    assert_has_steps(found, torch_steps(gradients, "float16", eps=1e-4), 0.005)


@pytest.mark.slow
def test_v_cannot_decay_in_bfloat16():
    gradients = np.random.default_rng(0).normal(0.5, 1, (12_000, 4))
    gradients[2000:] /= 100
    found = adamphase.check(gradients, dtype="bfloat16", start=11_000)
    assert_has_steps(found, torch_steps(gradients, "bfloat16")[11_000:], 0.01)
    assert found.coordinates["rounding_factor"].between(0.01, 0.05).all()


@pytest.mark.slow
@pytest.mark.parametrize(("dtype", "tolerance"), [("float16", 0.003), ("bfloat16", 0.02)])
@pytest.mark.parametrize("kind", ["Adam", "NAdam", "Adamax", "RMSprop"])
def test_narrow_state_takes_the_steps_of_torch(kind, dtype, tolerance):
    gradients = GRADIENTS[:, :8].clip(-5, 5) * np.geomspace(1e-3, 30, 8)
    found = adamphase.check(gradients, optimizer=kind, dtype=dtype, eps=1e-4)
    assert_has_steps(found, torch_steps(gradients, dtype, kind, eps=1e-4), tolerance)


@pytest.mark.parametrize(("dtype", "scale"), [("float16", 1e3), ("float32", 1e21)])
def test_an_overflow_of_v_stops_the_steps(dtype, scale):
    gradients = scale * np.random.default_rng(0).normal(3, 1, (2000, 1))
    found = adamphase.check(gradients, dtype=dtype, start=100, eps=1e-4)
    assert not torch_steps(gradients, dtype, eps=1e-4)[100:].any()
    assert found.coordinates["step_size"][0] == 0
    assert found.coordinates["verdict"][0] == "stalls"
    assert found.remedies.groupby("change")["restored"].max().to_dict()["lam"] == 1
    assert "smaller than with float64" in found.notes[0]


def test_a_step_that_is_not_finite_is_named():
    gradients = np.full((1000, 1), 1e-3)
    found = adamphase.check(gradients, dtype="float16")
    assert np.isinf(torch_steps(gradients, "float16")).all()
    assert found.coordinates["verdict"][0] == "undecided"
    assert "take a step that is not finite" in found.notes[0]
