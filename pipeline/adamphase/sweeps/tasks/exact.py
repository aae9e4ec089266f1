"""What the `drift` and `boundary` tasks share: their settings, their model and their cost."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from adamphase.arrays import Columns, Floats
from adamphase.optimizers.presets import OPTIMIZER
from adamphase.parameters import Number, Parameter
from adamphase.problems.distributions import Continuous, Distribution, Finite, Markov
from adamphase.problems.gradients import CLIP, MODIFIERS, some_cells
from adamphase.stationary.exact.chain.transform import chain_seconds
from adamphase.stationary.exact.methods import methods
from adamphase.stationary.exact.model import EPS_INSIDE, Model, build_model
from adamphase.sweeps.task import CellTask, Former
from adamphase.sweeps.tasks.with_law import LAW_SETTINGS, LawTask

_MIDDLE_C, _MIDDLE_BETA2 = np.array(1e8), np.array(0.95)  # what a scan along them averages to
_WIDEST_SPREAD, _SPREAD_OF_A_DENSITY = 1e54, 1e12
_MERGED_ATOMS, _ATOMS_OF_A_BATCH = 300, 20
_SECONDS_TO_LIST_ATOMS = 1e-4
_MOST_FORMER_CLIPS = 2_000


class ExactTask(LawTask, CellTask):
    settings: ClassVar[tuple[Parameter, ...]] = (OPTIMIZER, EPS_INSIDE, *LAW_SETTINGS)
    shared_axes = ("eps", "lam")
    unknown = ""
    """The axis that it solves for, if any."""

    def __init__(self, chosen: Mapping[str, Any], seed: int) -> None:
        super().__init__(chosen, seed)
        self.chosen["eps_inside"] = self.model.eps_inside  # a preset can put it there too

    @cached_property
    def model(self) -> Model:
        return build_model(self.chosen["optimizer"], self.chosen["eps_inside"] or None, self.law)

    @property
    def optional_axes(self) -> tuple[Number, ...]:
        return tuple(axis for axis in MODIFIERS if axis.name != self.unknown)

    @property
    def axes(self) -> tuple[Number, ...]:
        absent = {self.unknown, *(axis.name for axis in MODIFIERS)} - self.in_use
        return tuple(axis for name, axis in self.model.axes.items() if name not in absent)

    def identity(self) -> dict[str, Any]:
        code = self.model.optimizer.user_code
        own = {"rule": code.fingerprint} if code else {}
        always = {"values": "", "probabilities": "", "clip": 0.0}  # in store format 1
        return always | super().identity() | own

    def user_modules(self) -> list[Path]:
        return super().user_modules() + self.model.optimizer.user_modules

    def former_identities(self, values: Columns) -> Iterator[Former]:
        if self.in_use == {CLIP.name}:
            for clip in values[CLIP.name][:_MOST_FORMER_CLIPS].tolist():
                yield self.identity() | {CLIP.name: clip}, {CLIP.name: clip}

    def validate(self, cells: Columns) -> None:
        super().validate(cells)
        if not self.is_plain_spike and self.unknown in ("", *self.shared_axes):
            tried = some_cells(cells)
            if self.unknown:
                tried.pop("eps", None)
            list(methods(self.model, tried, self.model.table(tried, self.model.momenta(tried))))

    def spread(self, cells: Columns) -> Floats:
        """The largest magnitude over the smallest above 0. It sets the length of a lattice."""
        if self.law.is_spike:
            return cells.get("C", _MIDDLE_C)
        if isinstance(law := self._example, Continuous):
            return np.array(_SPREAD_OF_A_DENSITY)
        magnitudes = np.abs(law.values)
        return np.array(min(magnitudes.max() / magnitudes[magnitudes > 0].min(), _WIDEST_SPREAD))

    def step_seconds(self, cells: Columns) -> tuple[Floats, Floats]:
        """Rough times for each cell's transform, and for one eps from it."""
        beta2, spread = cells.get("beta2", _MIDDLE_BETA2), self.spread(cells)
        nodes = 48 + 3.7 * np.log1p((1 - beta2) * spread**2)
        law, used = self._example, {self.unknown, *self.in_use}
        size = _MERGED_ATOMS if isinstance(law, Continuous) else law.values.size
        if isinstance(law, Finite) and not law.is_literal:
            size = min(size, _MERGED_ATOMS)
        size = _ATOMS_OF_A_BATCH if "batch" in used else size
        if isinstance(law, Markov) or "burst" in used:
            transform = chain_seconds(size, not isinstance(law, Markov), beta2, spread)
        else:
            points = np.clip(0.28 / (1 - beta2), 1, 10)
            transform = 1e-6 + nodes * (20e-9 + points * (2e-9 + 1.6e-9 * size))
        if used & {"batch", "burst"} or (self.law.parameters and not self.law.is_spike):
            transform = transform + _SECONDS_TO_LIST_ATOMS
        return transform * len(self.model.momenta(self.model.optimizer.defaults)), 2e-9 * nodes

    @cached_property
    def _example(self) -> Distribution:
        """The law at its defaults."""
        return self.law.at({axis.name: axis.default for axis in self.law.parameters})
