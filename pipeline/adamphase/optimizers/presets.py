"""Optimizers by name. A preset, in conf/optimizer, is a rule with its options and defaults.

Nothing here loads numba until a preset is asked for its rule.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, cast

import yaml

from adamphase.errors import InputError, unknown
from adamphase.optimizers.rule import Rule
from adamphase.optimizers.stationary_form import StationaryForm
from adamphase.parameters import BETA1, BETA2, EPS, LR, Number, Scalar, Text
from adamphase.resources import packaged
from adamphase.user_code import UserObject, is_reference, load_user_object
from adamphase.user_code.objects import reference_to

_RANGES = {number.name: number for number in (BETA1, BETA2, EPS, LR)} | {
    name: Number(name, 1.0, 0, 1e100, "(]") for name in ("clip", "atan_a", "atan_b")
}
# A user's rule may mean something else by these names, so they bind the packaged ones alone.
_PACKAGED_RANGES = _RANGES | {
    "beta3": replace(BETA2, name="beta3"),
    "alpha": Number("alpha", 0.0, 0, 1e100),
    "weight_decay": Number("weight_decay", 0.0, 0, 1e100),
}


@dataclass(frozen=True)
class Preset:
    name: str
    rule_name: str
    """A module of this package, or a user's `module:attribute`."""
    hyperparameters: tuple[Number, ...]
    """Those that it takes, with its own defaults. One without beta1 has no momentum."""
    options: Mapping[str, Scalar] = field(default_factory=dict)
    """Where it departs from its rule's defaults."""
    user_code: UserObject | None = None

    @property
    def defaults(self) -> dict[str, float]:
        return {number.name: number.default for number in self.hyperparameters}

    @property
    def identity(self) -> dict[str, Any]:
        """All that determines its steps besides the hyperparameters, as JSON values."""
        code = {"code": self.user_code.fingerprint} if self.user_code else {}
        return {"rule": self.rule_name, **self.options, **code}

    @property
    def user_modules(self) -> list[Path]:
        return self.user_code.modules if self.user_code else []

    @cached_property
    def stationary(self) -> StationaryForm | str:
        """What its step settles to, or the reason why the exact drift does not cover it."""
        return self.rule().stationary

    def rule(self) -> Rule:
        if self.user_code:
            return cast(Rule, self.user_code.value)
        return _packaged_rule(self.rule_name, **self.options)

    def refuse_others(self, names: Mapping[str, object]) -> None:
        """Raise for a name that is none of its hyperparameters."""
        for name in names:
            if name not in self.defaults:
                raise unknown(f"hyperparameter of {self.name}", name, self.defaults)


@cache
def _packaged_rule(module: str, **options: Scalar) -> Rule:
    return cast(Rule, import_module(f"adamphase.optimizers.{module}").rule(**options))


@cache
def preset_names() -> tuple[str, ...]:
    return tuple(sorted(path.stem for path in (packaged("conf") / "optimizer").glob("*.yaml")))


def preset(name: object) -> Preset:
    """A packaged preset, named in any letter case, or a user's Rule or its `module:attribute`."""
    text = reference_to(name) if isinstance(name, Rule) else str(name)
    if is_reference(text):
        return _user_preset(text)
    if text.lower() not in preset_names():
        raise unknown("optimizer", name, (*preset_names(), "module:your_rule"))
    return _packaged_preset(text.lower())


@cache
def _packaged_preset(name: str) -> Preset:
    path = packaged("conf") / "optimizer" / f"{name}.yaml"
    entry = yaml.safe_load(path.read_text(encoding="utf-8"))
    numbers = _numbers(entry["defaults"], _PACKAGED_RANGES)
    return Preset(name, entry["rule"], numbers, entry.get("options", {}))


def _user_preset(reference: str) -> Preset:
    code = load_user_object(reference)
    if not isinstance(code.value, Rule):
        raise InputError(
            f"Optimizer {reference!r} is a {type(code.value).__name__}: it must be an "
            "adamphase.Rule, such as Rule(update, memory={...}, hyperparameters={...})."
        )
    defaults = {**code.value.hyperparameters, "lr": code.value.lr}
    return Preset(reference, reference, _numbers(defaults, _RANGES), user_code=code)


def _numbers(defaults: Mapping[str, float], ranges: Mapping[str, Number]) -> tuple[Number, ...]:
    numbers = (ranges.get(name, Number(name, 0.0)) for name in defaults)
    return tuple(replace(each, default=each.parse(defaults[each.name])) for each in numbers)


OPTIMIZER = Text("optimizer", "adam", lambda name: preset(name).name)
