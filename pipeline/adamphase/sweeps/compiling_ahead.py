"""Compiling different kernels side by side. numba compiles one at a time in a process.

Once a run on this machine begins to compile, spare cores compute one record of its later products
and discard it. That leaves their kernels on the disk, for the driver and for Ray's workers.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import replace

import numpy as np

from adamphase.jit import waiting
from adamphase.jit.cache import being_compiled
from adamphase.sweeps.backlog import Backlog
from adamphase.sweeps.batch import Batch
from adamphase.sweeps.grid import Product
from adamphase.sweeps.worker import compute_batch, is_small

_MOST_PROCESSES, _MOST_RECORDS = 4, 24
_LOOKING_SECONDS = 0.2
_PROGRAM = f"from {__name__} import compute_given_records; compute_given_records()"


class CompilingAhead:
    def __init__(self, backlogs: list[Backlog], spare_cores: int) -> None:
        self._records = _first_records(backlogs)[1:][:_MOST_RECORDS]
        self._count = min(spare_cores, _MOST_PROCESSES, len(self._records))
        self._processes: list[subprocess.Popen[bytes]] = []
        self._began, self._look_at = time.time(), 0.0

    def look(self) -> bool:
        """Whether any process is compiling. If so, say what, and set the spare cores to work."""
        if time.monotonic() < self._look_at:
            return False
        self._look_at = time.monotonic() + _LOOKING_SECONDS
        if not (kernels := being_compiled(self._began)):
            return False
        for what in kernels:
            waiting.announce(what)
        count, self._count = self._count, 0
        for first in range(count):  # from the end, since the run begins at the other
            with suppress(OSError):
                self._processes.append(_start(self._records[::-1][first::count]))
        return True

    def close(self) -> None:
        for process in self._processes:
            process.kill()
            process.wait()


def _first_records(backlogs: list[Backlog]) -> list[tuple[Product, Batch]]:
    """One for each task with its names, such as the optimizer's. Users' code runs only on Ray."""
    records = {}
    for backlog in backlogs:
        product, task = backlog.ledger.product, backlog.ledger.product.task
        if backlog.parcels and not (task.user_modules() or task.objects()):
            names = [value for value in task.shown.values() if isinstance(value, str | bool)]
            if (kind := (task.name, *names, is_small(product))) not in records:
                parcel = backlog.parcels[0]
                first = parcel.select(np.arange(parcel.lengths.sum()) == 0)
                records[kind] = replace(product, earlier=()), first
    return list(records.values())


def _start(records: list[tuple[Product, Batch]]) -> "subprocess.Popen[bytes]":
    with tempfile.TemporaryFile() as given:
        pickle.dump(records, given)
        given.seek(0)
        return subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            stdin=given,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        )


def compute_given_records() -> None:
    for product, batch in pickle.load(sys.stdin.buffer):
        compute_batch(product, batch)
