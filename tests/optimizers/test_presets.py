"""Presets' names, identities and stationary forms."""

import subprocess
import sys

import pytest

import adamphase
from adamphase import InputError
from adamphase.optimizers.presets import OPTIMIZER, preset, preset_names
from adamphase.optimizers.stationary_form import ADAMS_FORM, StationaryForm


@pytest.mark.parametrize("name", preset_names())
def test_a_preset_sets_only_what_its_rule_takes(name):
    chosen = preset(name)
    unset = {"lr", *chosen.rule().hyperparameters} ^ set(chosen.defaults)
    assert unset == ({"beta1"} if "rmsprop" in name else set())


def test_names_ignore_case_and_suggest_the_nearest():
    assert OPTIMIZER.parse("AMSGrad") == "amsgrad"
    with pytest.raises(InputError, match="Did you mean 'keras_adam'"):
        preset("keras.adam")


def test_identity_follows_the_rule_and_its_options():
    assert preset("paper_amsgrad").identity == preset("optax_amsgrad").identity
    assert preset("amsgrad").identity != preset("optax_amsgrad").identity


def test_stationary_forms():
    forms = {name: preset(name).stationary for name in preset_names()}
    inside = {name for name, form in forms.items() if form == StationaryForm(eps="inside")}
    assert inside == {"optax_rmsprop", "keras_rmsprop", "tf1_rmsprop"}
    assert all(forms[name] == ADAMS_FORM for name in forms if name.endswith("_adam"))
    with pytest.raises(InputError, match="running maximum"):
        adamphase.drift(optimizer="amsgrad")


@pytest.mark.parametrize(("name", "value"), [("beta3", 1), ("alpha", -1), ("weight_decay", -0.1)])
def test_the_hyperparameters_of_ademamix_have_ranges(name, value):
    with pytest.raises(InputError, match=f"{name} = {value} is not allowed"):
        adamphase.replay([1.0], "ademamix", **{name: value})


def test_presets_load_without_numba():
    code = "import sys, adamphase.optimizers.presets as p; p.preset('adam'); print(*sys.modules)"
    assert "numba" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()
