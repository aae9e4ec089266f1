"""What the finished blocks say about one parameter's rows."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from adamphase.arrays import Bools, Columns, Floats
from adamphase.audit.bias import THRESHOLD, Sums, Tally, carried_signs
from adamphase.audit.watching.block import on_host

if TYPE_CHECKING:
    from torch import Tensor


class Conditions(NamedTuple):
    shape: tuple[int, ...]
    beta2: float
    eps: float

    def is_like(self, other: "Conditions") -> bool:
        pairs = (1 - self.beta2, 1 - other.beta2), (self.eps, other.eps)
        return self.shape == other.shape and all(max(pair) <= 2 * min(pair) for pair in pairs)


class Evidence:
    def __init__(self, conditions: Conditions) -> None:
        self.conditions, rows = conditions, conditions.shape[0]
        self._tally = Tally(rows)
        self._blocks, self._sizes, self._squares = 0, np.zeros(rows), np.zeros(rows)
        self._whole_run: Tensor | None = None
        self.earlier_signs: Tensor | None = None

    @np.errstate(invalid="ignore", divide="ignore", over="ignore")
    def add(self, sums: "Tensor | None", rows: Floats) -> None:
        """A block, as its bank gives it. `sums` is None if the parameter has had no step."""
        now, lasting, size, square = rows
        weight = self._tally.add(now, lasting, size)
        self._blocks += 1
        self._sizes += weight
        self._squares += np.where(size > 0, square * (weight / size) ** 2, 0)
        if sums is not None:
            signs, whole = (
                0 if each is None else each.to(sums)
                for each in (self.earlier_signs, self._whole_run)
            )
            self.earlier_signs = carried_signs(signs, Sums(*sums).sign_g)
            self._whole_run = sums + whole

    @np.errstate(invalid="ignore", divide="ignore")
    def judge(self, miss_rate: float, has_had_gradient: Bools) -> Columns:
        found = self._tally.judge(miss_rate)
        found["verdict"][has_had_gradient & (found["verdict"] == "idle")] = "undecided"
        if self._whole_run is not None:
            # A burst that outlasts a block shows only across blocks, where a trend can mimic it.
            is_in_doubt = on_host(Sums(*self._whole_run).by_row(self.earlier_signs)[0]) >= THRESHOLD
            found["verdict"][is_in_doubt & (found["verdict"] == "unbiased")] = "undecided"
        return found | {"rarity": self._blocks * self._squares / self._sizes**2}
