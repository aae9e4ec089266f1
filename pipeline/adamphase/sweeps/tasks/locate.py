"""The task kind `locate`: where any optimizer turns, found by simulation."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from adamphase.arrays import Columns
from adamphase.optimizers.presets import OPTIMIZER
from adamphase.parameters import Number
from adamphase.store.columns import BOOLEAN, FLOAT, INTEGER, Labels, Schema, float_list
from adamphase.sweeps.quantity import Quantity
from adamphase.sweeps.task import Records, Work, row_count
from adamphase.sweeps.tasks.stepping import SteppingTask
from adamphase.sweeps.tasks.with_law import LAW_SETTINGS, LawTask
from adamphase.trajectories.locating.blocks import RUNS, Block, simulate
from adamphase.trajectories.locating.controls import CONTROLS
from adamphase.trajectories.locating.locate import stacked
from adamphase.trajectories.locating.question import BUDGETS, SOLVE_FOR, Question
from adamphase.trajectories.locating.result import CAVEATS, MOST_CROSSINGS, OUTCOMES
from adamphase.trajectories.locating.search import Search, order_columns
from adamphase.verdicts import VERDICTS

_SECONDS_A_RECORD = 5e-5
_USUAL_BLOCKS = 32


class LocateTask(LawTask, SteppingTask):
    """A record is one block of runs at one value of the unknown, whose bits are its `point`."""

    name = "locate"
    version = 3
    settings = (SOLVE_FOR, OPTIMIZER, *LAW_SETTINGS, *BUDGETS)
    budgets = tuple(setting.name for setting in BUDGETS)
    part_keys = ("point", "burn_in", "steps", "block")

    def __init__(self, chosen: Mapping[str, Any], seed: int) -> None:
        super().__init__(chosen, seed)
        self.unknown = self.chosen["solve_for"] = self.question.unknown.name
        self._searches: dict[tuple[float, ...], tuple[Search, int]] = {}
        """On the driver: each cell's search as far as it has come, and the records that it saw."""

    @cached_property
    def question(self) -> Question:
        given = {name: self.chosen[name] for name in ("solve_for", *self.budgets)}
        return Question(self.optimizer, self.law, seed=self.seed, **given)

    @property
    def optional_axes(self) -> tuple[Number, ...]:
        return tuple(axis for axis in self.question.modifiers if axis.name != self.unknown)

    @property
    def axes(self) -> tuple[Number, ...]:
        absent = {self.unknown, *(axis.name for axis in self.optional_axes)} - self.in_use
        return tuple(axis for name, axis in self.question.numbers.items() if name not in absent)

    @property
    def has_target(self) -> bool:
        return True

    @property
    def record_schema(self) -> Schema:
        return {"mean_step": float_list(RUNS), "controls": float_list(CONTROLS * RUNS)}

    @property
    def result_schema(self) -> Schema:
        return {
            **{f"{self.unknown}_{end}": FLOAT for end in ("star", "lower", "upper")},
            "outcome": Labels(OUTCOMES),
            "crossing_count": INTEGER,
            "crossings": float_list(MOST_CROSSINGS),
            "below": Labels(VERDICTS),
            "decided": BOOLEAN,
            "caveat": Labels(CAVEATS),
            "at_horizon": FLOAT,
            "steps_used": INTEGER,
        }

    @property
    def quantities(self) -> tuple[Quantity, ...]:
        ends = f"{self.unknown}_lower", f"{self.unknown}_upper"
        return (Quantity(f"{self.unknown}_star", interval=ends, solves_for=self.unknown),)

    def records_per_cell(self, values: Columns) -> int:
        return _USUAL_BLOCKS

    def validate(self, cells: Columns) -> None:
        self.question.validate(cells)

    def pending(self, cells: Columns, stored: Records) -> Work:
        rows, orders, seconds, later = [], [], [], 0.0
        for row, search in enumerate(self._resumed(cells, stored)):
            for block in search.wanted:
                if block not in search.runs:
                    a_step = search.points.seconds_a_step(block.value)
                    rows.append(row)
                    orders.append(search.order(block))
                    seconds.append(RUNS * (block.burn_in + block.steps) * a_step)
            if search.wanted:
                later += (self.question.max_steps - search.steps_used) * a_step
        parts = order_columns(orders)
        parts["point"], parts["block"] = parts.pop("value").view(np.int64), parts.pop("number")
        return Work(
            np.array(rows, np.int64), np.array(seconds) + _SECONDS_A_RECORD, parts, None, later
        )

    def compute(self, cells: Columns, parts: Columns) -> Columns:
        value = np.ascontiguousarray(parts["point"]).view(np.float64)
        blocks = parts | {"value": value, "number": parts["block"]}
        runs = simulate(self.question, cells, blocks)
        return {"mean_step": runs[:, 0], "controls": runs[:, 1:].reshape(len(runs), -1)}

    def merge(self, cells: Columns, stored: Records) -> Columns:
        found = stacked([search.found for search in self._resumed(cells, stored) if search.found])
        words = {"outcome": OUTCOMES, "below": VERDICTS, "caveat": CAVEATS}
        found |= {n: np.array([*map(names.index, found[n])], np.int8) for n, names in words.items()}
        names = {"count": "crossing_count", "horizon": "at_horizon"}
        names |= {end: f"{self.unknown}_{end}" for end in ("star", "lower", "upper")}
        return {names.get(name, name): column for name, column in found.items()}

    def _resumed(self, cells: Columns, stored: Records) -> Iterator[Search]:
        """Each cell's search, taken as far as its stored blocks allow."""
        edges = np.searchsorted(stored.cell, np.arange(row_count(cells) + 1)).tolist()
        for row, values in enumerate(zip(*(c.tolist() for c in cells.values()), strict=True)):
            own = stored.select(slice(edges[row], edges[row + 1])).columns
            search, seen = self._searches.get(values, (None, 0))
            if search is None or len(own["block"]) < seen:  # a shard was lost
                search = Search(self.question, dict(zip(cells, values, strict=True)))
            self._searches[values] = search, len(own["block"])
            if search.wanted:
                _feed(search, own)
            yield search


def _feed(search: Search, stored: Columns) -> None:
    value = np.ascontiguousarray(stored["point"]).view(np.float64)
    keys = (value, stored["burn_in"], stored["steps"], stored["block"])
    places = {key: row for row, key in enumerate(zip(*(k.tolist() for k in keys), strict=True))}

    def take(block: Block) -> bool:
        if (row := places.get(block)) is not None:
            runs = np.concatenate([stored["mean_step"][row], stored["controls"][row]])
            search.runs[block] = runs.reshape(-1, RUNS)
        return block in search.runs

    while search.wanted and all([take(block) for block in search.wanted]):  # noqa: C419
        search.advance()
