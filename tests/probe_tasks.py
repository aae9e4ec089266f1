"""Task kinds that the pipeline's tests can watch and sabotage through a control folder."""

import os
import signal
import time
from pathlib import Path

import numpy as np

from adamphase.parameters import Number, Text
from adamphase.store.columns import FLOAT
from adamphase.sweeps.task import CellTask, Task, Work


class Probe(CellTask):
    """value = a + b / 1000 + tolerance. Each cell that it finishes goes into `computed.log`.

    A file `fail-A` makes the cells with that a raise, `crash-A` kills their process, and
    `block-A` holds them until it is removed.
    """

    name = "probe"
    version = 1
    settings = (Number("tolerance", 0.0), Number("pause", 0.0), Text("control", "", str))
    budgets = ("pause", "control")
    axes = (Number("a", 0.0), Number("b", 0.0))
    record_schema = {"value": FLOAT}  # noqa: RUF012

    def seconds(self, cells, joins_previous):
        return np.full(len(joins_previous), self.chosen["pause"] or 1e-5)

    def compute(self, cells, parts):
        if self.chosen["control"]:
            self._obey(Path(self.chosen["control"]), cells)
        return {"value": cells["a"] + cells["b"] / 1000 + self.chosen["tolerance"]}

    def _obey(self, control, cells):
        for a in np.unique(cells["a"]):
            obey(control, a)
        time.sleep(self.chosen["pause"] * len(cells["a"]))
        node = os.getppid()  # on Ray, the raylet
        with (control / "computed.log").open("a") as log:
            log.write(
                "".join(f"{a:g} {b:g} {node}\n" for a, b in zip(*cells.values(), strict=True))
            )


class Chain(Task):
    """Each cell asks for `rounds` rounds of `width` records, and each round builds on the last.

    It obeys the same files as `Probe`, and `block-A` holds only the round `held`. Each record
    that it finishes goes into `computed.log`, with its round and its process.
    """

    name = "chain"
    version = 1
    settings = (
        *(Number("rounds", 4, whole=True), Number("width", 1, whole=True)),
        *(Number("held", 0, whole=True), Number("pause", 0.0), Text("control", "", str)),
    )
    budgets = ("rounds", "held", "pause", "control")
    axes = (Number("a", 0.0),)
    part_keys = ("round", "piece")
    record_schema = {"value": FLOAT}  # noqa: RUF012

    def pending(self, cells, stored):
        count, rounds, width = len(cells["a"]), self.chosen["rounds"], self.chosen["width"]
        values = np.full((count, rounds + 1, width), np.nan)
        stored = stored.select(stored.columns["round"] < rounds)
        number, piece = stored.columns["round"], stored.columns["piece"]
        values[stored.cell, number, piece] = stored.columns["value"]
        now = np.isnan(values).any(axis=2).argmax(axis=1)
        cell, piece = np.nonzero(np.isnan(values[np.arange(count), now]) & (now < rounds)[:, None])
        start = np.where(now > 0, values[np.arange(count), now - 1].sum(axis=1), cells["a"])
        parts = {"round": now[cell], "piece": piece, "start": start[cell]}
        seconds = self.chosen["pause"] or 1e-5
        later = seconds * width * np.maximum(rounds - now - 1, 0).sum()
        return Work(cell, np.full(len(cell), seconds), parts, later_seconds=later)

    def compute(self, cells, parts):
        control = Path(self.chosen["control"])
        for a, number in zip(cells["a"], parts["round"], strict=True):
            obey(control, a, may_block=number == self.chosen["held"])
            time.sleep(self.chosen["pause"])
            with (control / "computed.log").open("a") as log:
                log.write(f"{a:g} {number} {os.getpid()}\n")
        return {"value": np.sin(parts["start"] + parts["piece"])}

    def merge(self, cells, stored):
        stored = stored.select(stored.columns["round"] < self.chosen["rounds"])
        return {"value": np.bincount(stored.cell, stored.columns["value"])}


def obey(control, a, may_block=True):
    if (control / f"fail-{a:g}").exists():
        raise ArithmeticError(f"no luck with {a:g}")
    if (control / f"crash-{a:g}").exists():
        os.kill(os.getpid(), signal.SIGKILL)
    if may_block and (control / f"block-{a:g}").exists():
        (control / f"blocked-{a:g}").write_text(str(os.getpid()))
        (control / f"blocked-{a:g}-{os.getpid()}").touch()
    while may_block and (control / f"block-{a:g}").exists():
        time.sleep(0.02)
