"""What a search is asked. Python calls, commands and sweeps all check their input here."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from adamphase.arrays import Columns
from adamphase.errors import InputError
from adamphase.optimizers.presets import Preset
from adamphase.parameters import LAM, Number, Text, spelling
from adamphase.problems import gradients
from adamphase.problems.drawing import require_drawable
from adamphase.problems.gradients import MODIFIERS
from adamphase.problems.named_laws import NamedLaw
from adamphase.trajectories.evidence.intervals import RISK
from adamphase.trajectories.locating.lattice import Lattice

T = TypeVar("T")
_END = Number("within", 0.0)
_RANGE_OF_C = (2.0, 1e4)


def _spell_range(raw: object) -> str:
    if isinstance(raw, str):  # as a table spells it
        raw = raw.strip("[] ").split(",") if raw.strip("[] ") else None
    if raw is None:
        return ""
    ends = _END.array(raw)
    if ends.shape != (2,) or not ends[0] < ends[1]:
        raise InputError("within takes two rising values, such as within=[2,1e4].")
    return json.dumps(ends.tolist())


SOLVE_FOR = Text("solve_for", "C", lambda name: str(name).strip())
WITHIN = Text("within", "", _spell_range, is_list=True)
TOLERANCE = Number("tolerance", 0.01, 1e-5, 0.5)
MAX_STEPS = Number("max_steps", 10_000_000_000, 1e6, 1e13, whole=True)
HORIZON = Number("horizon", 1_000_000, 1e3, 1e9, whole=True)
BUDGETS = (WITHIN, TOLERANCE, RISK, MAX_STEPS, HORIZON)
"""They decide which runs a search asks for, and not what those runs give."""


@dataclass(frozen=True)
class Question:
    optimizer: Preset
    law: NamedLaw
    solve_for: str
    within: str
    tolerance: float
    risk: float
    max_steps: int
    horizon: int
    seed: int

    @cached_property
    def numbers(self) -> dict[str, Number]:
        """All that it takes, the unknown included. A rule's own name shadows a modifier's."""
        own = self.optimizer.hyperparameters
        numbers = (*self.law.parameters, *self.modifiers, *own, LAM)
        if len(named := {each.name: each for each in numbers}) < len(numbers):
            raise InputError(
                f"The law {self.law.label} and {self.optimizer.name} have a parameter of the same "
                "name. Rename it in one of them."
            )
        return named

    @cached_property
    def modifiers(self) -> tuple[Number, ...]:
        return tuple(each for each in MODIFIERS if each.name not in self.optimizer.defaults)

    @cached_property
    def unknown(self) -> Number:
        if self.solve_for == SOLVE_FOR.default and self.solve_for not in self.numbers:
            raise InputError(
                f"The law {self.law.label} has no C. Name the unknown with solve_for, as one of "
                f"{', '.join(self.numbers)}."
            )
        return self.numbers[spelling(self.solve_for, self.numbers, "solve_for")]

    @cached_property
    def lattice(self) -> Lattice:
        name = self.unknown.name
        if not self.within and name != "C":
            raise InputError(f"Say where to look for {name}: add within=[lowest,highest].")
        ends = self.unknown.array(json.loads(self.within) if self.within else _RANGE_OF_C).tolist()
        if self.unknown.whole and ends[1] - ends[0] < 2:
            raise InputError(f"{name} takes whole numbers, so within must hold at least three.")
        lattice = Lattice.of(self.unknown, ends[0], ends[1], name in self.optimizer.defaults)
        if lattice.relative(*ends) < TOLERANCE.low / 10:
            raise InputError("The ends of within are too close to tell apart. Widen the range.")
        return lattice

    def shape(self, cells: Mapping[str, T]) -> dict[str, T]:
        """Those that determine the gradients."""
        names = [each.name for each in (*self.law.parameters, *self.modifiers, LAM)]
        return {name: cells[name] for name in names if name in cells}

    def validate(self, cells: Columns) -> None:
        """Check flat columns at both ends of the range, and along it if the law changes."""
        name, lattice = self.unknown.name, self.lattice
        some = gradients.some_cells(cells)
        for end in (lattice.low, lattice.high):
            shape = self.shape(cells | {name: np.full(_count(cells), end)})
            gradients.validate(self.law, shape)
            require_drawable(self.law, shape)
        values = lattice.survey() if name in self.law.definition.parameters else [lattice.low]
        for _, cell in gradients.distinct_rows(self.shape(some), _count(some)):
            sides = {gradients.gradients_of(self.law, cell | {name: x}).direction for x in values}
            if {-1, 1} <= sides:
                raise InputError(
                    f"The mean gradient changes sign along {name}, and uphill turns round with it. "
                    "Keep within to one side of that value."
                )


def _count(cells: Columns) -> int:
    return len(next(iter(cells.values())))
