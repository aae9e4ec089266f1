"""A checked config joined to its store: what every verb starts from."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from adamphase.errors import InputError, unknown
from adamphase.report.write import REPORTS
from adamphase.store.store import CONFIG, FAILURES, Out, Store
from adamphase.sweeps.backlog import Backlog, survey
from adamphase.sweeps.config import compose_config, stored_text
from adamphase.sweeps.config_source import ConfigFiles
from adamphase.sweeps.engines.ray_session import is_ray_asked_for
from adamphase.sweeps.ledger import Ledger, Shelf
from adamphase.sweeps.memory import refuse_beyond_memory
from adamphase.sweeps.schema import NO_REPORT, SweepConfig
from adamphase.sweeps.stages import build_stages
from adamphase.sweeps.sweep_file import read_yaml


@dataclass(frozen=True)
class Failure:
    stage: str
    parameters: dict[str, Any]
    error: str

    def __str__(self) -> str:
        given = " ".join(
            f"{name}={value}" for name, value in self.parameters.items() if value != ""
        )
        return f"{self.stage}: {given}: {self.error.splitlines()[0]}"


def stored_files(store: Store) -> ConfigFiles:
    content = store.location.read(CONFIG) or b""
    return ConfigFiles(read_yaml(content, store.location.describe(CONFIG)), "sweep")


def recorded_failures(store: Store) -> Iterator[tuple[Failure, int, int]]:
    """The latest run's, each with the positions of its product and its cell."""
    for line in (store.location.read(FAILURES) or b"").splitlines():
        with suppress(ValueError, LookupError, TypeError):  # a damaged line: its cell is pending
            record = json.loads(line)
            failure = Failure(record["stage"], record["parameters"], record["error"])
            yield failure, record["product"], record["cell"]


class SweepState:
    def __init__(self, config: SweepConfig, store: Store | None = None) -> None:
        """Check everything. This writes nothing."""
        if config.report not in (*REPORTS, NO_REPORT):
            raise unknown("report", config.report, (*REPORTS, NO_REPORT))
        self.config = config
        self.stages = build_stages(config)
        self.store = store or Store(_out_of(config))
        self.shelf = Shelf(self.store)
        self.ledgers = [
            Ledger(self.shelf, stage.name, product)
            for stage in self.stages
            for product in stage.products
        ]
        refuse_beyond_memory(self.ledgers)
        if config.report != NO_REPORT and any(x.product.task.shows_seed for x in self.ledgers):
            config.report = SweepConfig.report  # the packaged ones would mix the seeds' rows
        if not self.user_modules:
            config.module_folder = None
        self.config_text = stored_text(config)

    @classmethod
    def of_run(cls, out: Out) -> "SweepState":
        """The latest run in `out`, with the failures that it recorded."""
        store = Store.open(out)
        stored = store.location.read(CONFIG) or b""
        state = cls(compose_config(stored_files(store), ()), store)
        state.config_text = stored.decode()
        for failure, product, cell in recorded_failures(store):
            with suppress(LookupError):
                state.ledgers[product].failures[cell] = failure.error
        return state

    @property
    def user_modules(self) -> list[Path]:
        return [path for ledger in self.ledgers for path in ledger.product.task.user_modules()]

    @property
    def has_objects(self) -> bool:
        return any(ledger.product.task.objects() for ledger in self.ledgers)

    @property
    def needs_ray(self) -> bool:
        """Even for short work. Users' code may crash or hang, which only a worker can afford."""
        has_user_code = self.has_objects or bool(self.user_modules)
        return has_user_code or is_ray_asked_for(self.config.engine.address)

    def ledgers_of(self, stage: str) -> list[Ledger]:
        return [ledger for ledger in self.ledgers if ledger.stage == stage]

    def survey(self) -> list[Backlog]:
        return survey(self.ledgers, self.config.engine.shard_seconds)

    def failures(self) -> list[Failure]:
        return [failure for ledger in self.ledgers for failure in _failures_of(ledger).values()]

    def save_failures(self) -> None:
        lines = [
            json.dumps({**vars(failure), "product": position, "cell": cell}) + "\n"
            for position, ledger in enumerate(self.ledgers)
            for cell, failure in _failures_of(ledger).items()
        ]
        if lines:
            self.store.location.write(FAILURES, "".join(lines).encode())
        else:
            self.store.location.delete(FAILURES)


def _out_of(config: SweepConfig) -> str:
    if config.out is not None:
        return config.out
    if not config.name or Path(config.name).name != config.name or config.name == "..":
        raise InputError(f"name = {config.name!r} cannot name a folder. Change it, or give out.")
    return f"runs/{config.name}"


def _failures_of(ledger: Ledger) -> dict[int, Failure]:
    indices = sorted(ledger.failures)
    cells = {n: c.tolist() for n, c in ledger.product.cells(np.array(indices, np.int64)).items()}
    return {
        index: Failure(
            ledger.stage,
            ledger.product.task.shown | {name: column[row] for name, column in cells.items()},
            ledger.failures[index],
        )
        for row, index in enumerate(indices)
    }
