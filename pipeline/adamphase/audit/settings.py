"""The optimizer that a log is judged under, and the options of a check."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from adamphase.arrays import Floats
from adamphase.errors import InputError, unknown
from adamphase.optimizers.presets import OPTIMIZER, Preset, preset
from adamphase.optimizers.stationary_form import StationaryForm
from adamphase.parameters import EPS, LAM, Choice, Flag, Number
from adamphase.user_code import is_reference

FEWEST_STEPS = 100

DTYPE = Choice("dtype", "float32", ("float16", "bfloat16", "float32", "float64"))
EPS_INSIDE = Flag("eps_inside", False)
START = Number("start", 0, 0, 1e15, whole=True)
STOP = Number("stop", 1e15, 1, 1e15, whole=True)
STRIDE = Number("stride", 1, 1, 1e15, whole=True)

_COMMON = (OPTIMIZER, LAM, DTYPE, EPS_INSIDE)
_OPTIONS = ("false_alarms", "start", "stop", "columns", "stride")
_BYPASS_THE_MOMENTS = ("lr", "weight_decay")
_SAFE_IN_FLOAT32 = 1e-15, 1e15
"""The sizes of gradients whose v is far from both ends of the type's range."""


@dataclass(frozen=True)
class Settings:
    hyperparameters: tuple[tuple[str, float], ...]
    """The preset's own, by name."""
    optimizer: str
    lam: float
    """A factor on all gradients, as a loss scale is."""
    dtype: str
    """The type in which the optimizer keeps its state."""
    eps_inside: bool
    """True moves eps under the root. Some presets have it there anyway."""

    @property
    def beta1(self) -> float:
        return dict(self.hyperparameters).get("beta1", 0.0)

    @property
    def beta2(self) -> float:
        return dict(self.hyperparameters).get("beta2", 0.0)

    @property
    def eps(self) -> float:
        return dict(self.hyperparameters).get("eps", 0.0)

    @property
    def named(self) -> dict[str, Any]:
        """The keywords that give these settings."""
        inside = {"eps_inside": True} if self.eps_inside else {}
        common = {"lam": self.lam, "dtype": self.dtype}
        return {"optimizer": self.optimizer, **dict(self.hyperparameters), **inside, **common}

    @cached_property
    def preset(self) -> Preset:
        plain = preset(self.optimizer)
        if self.eps_inside:
            return replace(plain, rule_name="adam", options={**plain.options, "eps_inside": True})
        return plain

    @property
    def is_narrow(self) -> bool:
        return self.dtype.endswith("16")

    @property
    def eps_power(self) -> int:
        """eps is measured in this power of the gradient's unit."""
        form = self.preset.stationary
        return 2 if isinstance(form, StationaryForm) and form.eps == "inside" else 1

    @property
    def scaled_eps(self) -> float:
        """The size of the unscaled gradients below which eps dominates."""
        return float(min(self.eps ** (1 / self.eps_power) / self.lam, EPS.high))

    @property
    def memory(self) -> int:
        """How many steps the optimizer remembers."""
        return math.ceil(1 / (1 - max(self.beta1, self.beta2)) - 1e-3)

    @property
    def fewest_steps(self) -> int:
        return max(FEWEST_STEPS, self.memory)

    def can_distort(self, rms: Floats) -> bool:
        """Whether the state's type can matter to gradients of these sizes."""
        (low, high), sizes = _SAFE_IN_FLOAT32, self.lam * rms[rms > 0]
        is_extreme = bool(((sizes < low) | (sizes > high)).any())
        return self.is_narrow or (self.dtype == "float32" and is_extreme)

    def changed(self, name: str, value: Any) -> "Settings":
        if name not in dict(self.hyperparameters):
            return replace(self, **{name: value})
        values = dict(self.hyperparameters) | {name: value}
        return replace(self, hyperparameters=tuple(values.items()))


def resolve(recorded: Mapping[str, object], given: Mapping[str, object]) -> Settings:
    """What the user gave, else what was recorded, else the optimizer's own defaults."""
    if "optimizer" not in given and is_reference(named := str(recorded.get("optimizer", ""))):
        raise InputError(
            f"The recording names the rule {named!r}, and a file may not choose code to run. "
            "If you trust that module, pass it as optimizer."
        )
    chosen = {**recorded, **given}
    common: list[Any] = [each.parse(chosen.get(each.name, each.default)) for each in _COMMON]
    optimizer = preset(common[0])
    names = [*optimizer.defaults, *(each.name for each in _COMMON), *_OPTIONS]
    for name in sorted(given.keys() - names):
        if name == "beta1":
            raise InputError(f"{optimizer.name} has no momentum. Leave out beta1.")
        raise unknown(f"parameter of a check of {optimizer.name}", name, names)
    values = {n.name: n.parse(chosen.get(n.name, n.default)) for n in optimizer.hyperparameters}
    own = tuple(item for item in values.items() if item[0] not in _BYPASS_THE_MOMENTS)
    settings = Settings(own, *common)
    if settings.eps_inside and optimizer.rule_name not in ("adam", "adamw"):
        raise InputError(f"{optimizer.name} has no eps to move under a root. Leave out eps_inside.")
    return settings


def refuse_bad_values(given: Mapping[str, object]) -> None:
    """Raise for what is wrong whichever optimizer a recording names."""
    known = {each.name for each in _COMMON} | preset(OPTIMIZER.default).defaults.keys()
    resolve({}, given if "optimizer" in given else {n: given[n] for n in given.keys() & known})
