"""A sleeping stand-in for a search, in a module that is quick for workers to load and hash."""

import json
import time
from functools import cached_property
from pathlib import Path

import numpy as np

from adamphase.parameters import Number, Text
from adamphase.store.columns import float_list
from adamphase.sweeps.task import Task, Work


class Replay(Task):
    """`trace` is a JSON file with, by cell and round, the seconds of the driver and each record."""

    name, version = "replay", 1
    settings = (Text("trace", "", str),)
    axes = (Number("cell", 0, whole=True),)
    part_keys = ("round", "block")
    record_schema = dict.fromkeys(("first", "second"), float_list(128))
    has_target = True

    @cached_property
    def trace(self):
        return json.loads(Path(self.chosen["trace"]).read_text())

    @cached_property
    def planned(self):
        """As in a search, only the first question about a round takes time."""
        return set()

    def pending(self, cells, stored):
        counts = np.bincount(stored.cell, minlength=len(cells["cell"]))
        rows, later = [], 0.0
        for row, (cell, count) in enumerate(zip(cells["cell"], counts, strict=True)):
            driver, rounds = (self.trace[int(cell)][name] for name in ("driver", "records"))
            now = np.searchsorted(np.cumsum([*map(len, rounds)]), count, side="right")
            if (cell, now) not in self.planned:
                self.planned.add((cell, now))
                time.sleep(driver[now])
            if now < len(rounds):
                rows += [(row, now, *record) for record in enumerate(rounds[now])]
                later += sum(map(sum, rounds[now + 1 :]))
        row, now, block, seconds = np.reshape(rows, (-1, 4)).T
        parts = {"round": now.astype(int), "block": block.astype(int), "sleep": seconds}
        return Work(row.astype(int), seconds, parts, later_seconds=later)

    def compute(self, cells, parts):
        time.sleep(parts["sleep"].sum())
        values = np.sin(np.add.outer(parts["block"] + cells["cell"], np.arange(128)))
        return {"first": values, "second": -values}
