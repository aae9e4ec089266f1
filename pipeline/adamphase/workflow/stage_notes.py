"""What is known of a run's stages, kept in its store for processes that lack its objects."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from adamphase.parameters import Number, Text
from adamphase.store.store import HISTORY, Store
from adamphase.sweeps.backlog import Backlog
from adamphase.sweeps.grid import Axis, Product
from adamphase.sweeps.quantity import Quantity
from adamphase.sweeps.stages import Stage
from adamphase.sweeps.task import Task
from adamphase.user_code.objects import MissingObject

_PLAIN_FACTS = ("name", "is_random", "chosen", "seed", "shown")


@dataclass(frozen=True)
class StageCount:
    stage: str
    cells: int
    finished: int
    begun: int
    """Unfinished cells that have some of their blocks."""
    failed: int


def count_by_stage(backlogs: Sequence[Backlog]) -> list[StageCount]:
    counts = []
    for stage in dict.fromkeys(backlog.ledger.stage for backlog in backlogs):
        own = [backlog for backlog in backlogs if backlog.ledger.stage == stage]
        rows = [(b.cells, b.finished, b.begun, len(b.ledger.failures)) for b in own]
        counts.append(StageCount(stage, *(int(sum(column)) for column in zip(*rows, strict=True))))
    return counts


def save_notes(store: Store, stages: Sequence[Stage], backlogs: Sequence[Backlog]) -> None:
    notes = [
        {"name": stage.name, "tied": stage.tied, "products": list(map(_note, stage.products))}
        for stage in stages
    ]
    counts = list(map(asdict, count_by_stage(backlogs)))
    store.location.write_json(_name(store), {"counts": counts, "stages": notes})


def read_notes(store: Store, error: MissingObject) -> tuple[list[StageCount], list[Stage]]:
    """The counts as the latest run began, and stages that cannot compute. Without notes, raises."""
    if not (notes := store.location.read_json(_name(store))):
        raise error
    stages = [
        Stage(note["name"], tuple(map(_product, note["products"])), tuple(map(tuple, note["tied"])))
        for note in notes["stages"]
    ]
    return [StageCount(**count) for count in notes["counts"]], stages


def _note(product: Product) -> dict[str, Any]:
    task = product.task
    return {
        "plain": {name: getattr(task, name) for name in _PLAIN_FACTS},
        "axes": [(axis.name, axis.default, axis.whole) for axis in task.axes],
        "settings": [(setting.name, setting.default) for setting in task.settings],
        "quantities": list(map(asdict, task.quantities)),
        "values": [{n: x.tolist() for n, x in axis.columns.items()} for axis in product.axes],
    }


def _product(note: dict[str, Any]) -> Product:
    facts = note["plain"] | {
        "axes": [Number(name, default, whole=whole) for name, default, whole in note["axes"]],
        "settings": [Text(name, default, str) for name, default in note["settings"]],
        "quantities": [
            Quantity(**each | {"interval": tuple(each["interval"])}) for each in note["quantities"]
        ],
        "__module__": __name__,
    }
    # It describes its cells as the real one did, and can neither compute nor merge them.
    kind = type("NotedTask", (Task,), facts | dict.fromkeys(Task.__abstractmethods__ - {"axes"}))
    axes = (Axis({n: np.array(x, np.float64) for n, x in axis.items()}) for axis in note["values"])
    return Product(kind(facts["chosen"], facts["seed"]), tuple(axes))


def _name(store: Store) -> str:
    return f"{HISTORY}/stages-{store.config_checksum()}.json"
