"""The task kind `tokens`: the loss that Adam's bias costs on a vocabulary."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from adamphase.arrays import Bools, Columns, Floats
from adamphase.parameters import Scalar, Text
from adamphase.store.columns import FLOAT, Schema
from adamphase.sweeps.quantity import Quantity
from adamphase.sweeps.task import CellTask
from adamphase.vocabulary.counts import SIZE, Counts, is_size
from adamphase.vocabulary.pools import Pools
from adamphase.vocabulary.settings import BATCH, BETA1, BETA2, EPS, check_eps

_POOLS_START = " holds tokens at frequencies: "


def _embedded(raw: object, find: Callable[[str], Path]) -> object:
    """A file's name, followed by all that its counts can affect."""
    if not isinstance(raw, str) or is_size(raw) or _POOLS_START in raw:
        return raw
    return f"{raw}{_POOLS_START}{Pools.of(Counts.of(find(raw)).frequencies)}"


def _spelt(raw: object) -> str:
    return str(raw if _POOLS_START in str(raw) else SIZE.parse(raw))


@lru_cache(maxsize=16)
def _pools(counts: str) -> Pools:
    if _POOLS_START in counts:
        return Pools.parse(counts.rpartition(_POOLS_START)[2])
    return Pools.of(Counts.of(counts).frequencies)


class TokensTask(CellTask):
    name = "tokens"
    version = 1
    settings = (Text("counts", "50257", _spelt, embed=_embedded),)
    axes = (BATCH, BETA1, BETA2, EPS)
    quantities = (
        Quantity("excess_loss", "excess loss, nats"),
        Quantity("rarest_ratio", "q/r of the rarest token"),
    )

    @property
    def record_schema(self) -> Schema:
        return dict.fromkeys(("excess_loss", "rarest_ratio", "drift"), FLOAT)

    @property
    def shown(self) -> dict[str, Scalar]:
        counts = self.chosen["counts"]
        if is_size(counts):
            return {"counts": f"Zipf {counts}"}
        return {"counts": f"{counts.rpartition(_POOLS_START)[0]} ({_pools(counts).digest[:6]})"}

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"counts": _pools(self.chosen["counts"]).digest}

    def validate(self, cells: Columns) -> None:
        check_eps(cells["beta1"], cells["beta2"], cells["eps"])

    def seconds(self, cells: Columns, joins_previous: Bools) -> Floats:
        return np.full(len(joins_previous), 5e-3)

    def compute(self, cells: Columns, parts: Columns) -> Columns:
        from adamphase.vocabulary.logit import Training
        from adamphase.vocabulary.softmax import settle

        pools = _pools(self.chosen["counts"])
        rows = zip(*(cells[axis.name].tolist() for axis in self.axes), strict=True)
        settled = [settle(pools, Training(*row)) for row in rows]
        return {name: np.array([getattr(s, name) for s in settled]) for name in self.record_schema}
