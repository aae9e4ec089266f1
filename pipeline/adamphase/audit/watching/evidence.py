"""What the finished blocks say about one parameter's rows."""

from typing import TYPE_CHECKING

import numpy as np

from adamphase.arrays import Columns, Floats
from adamphase.audit.bias import THRESHOLD, Sums, Tally
from adamphase.audit.watching.block import on_host

if TYPE_CHECKING:
    from torch import Tensor


class Evidence:
    def __init__(self, rows: int) -> None:
        self._tally = Tally(np.zeros(rows, np.int64))
        self._blocks, self._sizes, self._squares = 0, np.zeros(rows), np.zeros(rows)
        self._whole_run: Tensor | None = None

    @np.errstate(invalid="ignore", divide="ignore", over="ignore")
    def add(self, sums: "Tensor | None", rows: Floats) -> None:
        """A block, as its bank gives it. `sums` is None if the parameter has had no step."""
        bias, size, square = rows
        weight = self._tally.add(bias, size)
        self._blocks += 1
        self._sizes += weight
        self._squares += np.where(size > 0, square * (weight / size) ** 2, 0)
        if sums is not None:
            self._whole_run = sums + (0 if self._whole_run is None else self._whole_run.to(sums))

    @np.errstate(invalid="ignore", divide="ignore")
    def judge(self, miss_rate: float) -> Columns:
        found = self._tally.judge(miss_rate)
        if self._whole_run is not None:
            # A burst that outlasts a block shows only across blocks, where a trend can mimic it.
            is_in_doubt = on_host(Sums(*self._whole_run).by_row()[0]) >= THRESHOLD
            found["verdict"][is_in_doubt & (found["verdict"] == "unbiased")] = "undecided"
        return found | {"rarity": self._blocks * self._squares / self._sizes**2}
