"""The optimizer that a log is judged under, and the options of a check."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from adamphase.errors import InputError
from adamphase.optimizers.presets import preset, preset_names
from adamphase.parameters import BETA1, BETA2, EPS, LAM, Choice, Number, Text, folded, spelling

FEWEST_STEPS = 100

_JUDGED = ("adam", "amsgrad", "rmsprop")


def _judged_optimizer(raw: object) -> str:
    name = folded(raw)
    if name == "adamw":  # its decay bypasses the moments, so it adds no bias
        return "adam"
    if name in preset_names() and name not in _JUDGED:
        raise InputError(
            f"check cannot judge {name}. Choose adam, adamw, amsgrad or rmsprop, or see its steps "
            "on these gradients with adamphase.replay."
        )
    return spelling(raw, (*_JUDGED, "adamw"), "optimizer")


OPTIMIZER = Text("optimizer", "adam", _judged_optimizer)
DTYPE = Choice("dtype", "float32", ("float16", "bfloat16", "float32", "float64"))
FALSE_ALARMS = Number("false_alarms", 0.01, 1e-9, 0.5)
START = Number("start", 0, 0, 1e15, whole=True)
STOP = Number("stop", 1e15, 1, 1e15, whole=True)
STRIDE = Number("stride", 1, 1, 1e15, whole=True)

SETTINGS = (OPTIMIZER, BETA1, BETA2, EPS, LAM, DTYPE)
OPTIONS = (FALSE_ALARMS, START, STOP, STRIDE)


@dataclass(frozen=True)
class Settings:
    optimizer: str
    beta1: float
    beta2: float
    eps: float
    lam: float
    """A factor on all gradients, as a loss scale is."""
    dtype: str
    """The type in which the optimizer keeps its state."""

    @property
    def hyperparameters(self) -> dict[str, Any]:
        """Those that give the same steps on the unscaled gradients."""
        values = {"beta1": self.beta1, "beta2": self.beta2, "eps": self.scaled_eps}
        return {name: values[name] for name in values if name in preset(self.optimizer).defaults}

    @property
    def scaled_eps(self) -> float:
        # The floor keeps steps finite where v has decayed to 0 and m has not.
        return min(max(self.eps / self.lam, 1e-100), EPS.high)

    @property
    def memory(self) -> int:
        """How many steps the optimizer remembers."""
        return math.ceil(1 / (1 - max(self.beta1, self.beta2)) - 1e-3)

    @property
    def fewest_steps(self) -> int:
        return max(FEWEST_STEPS, self.memory)

    def changed(self, name: str, value: Any) -> "Settings":
        return replace(self, **{name: value})


def resolve(recorded: Mapping[str, object], given: Mapping[str, object]) -> Settings:
    """What the user gave, else what was recorded, else the optimizer's own defaults."""
    chosen = {**recorded, **given}
    optimizer = preset(OPTIMIZER.parse(chosen.get("optimizer", OPTIMIZER.default)))
    chosen = {**optimizer.defaults, **chosen}
    if "beta1" not in optimizer.defaults:
        if "beta1" in given:
            raise InputError(f"{optimizer.name} has no momentum. Leave out beta1.")
        chosen["beta1"] = 0
    values: list[Any] = [each.parse(chosen.get(each.name, each.default)) for each in SETTINGS]
    return Settings(*values)
