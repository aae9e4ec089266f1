"""Hands batches to an engine and stores what comes back, until no work is left."""

import math
import time
from collections import defaultdict, deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, replace
from queue import Empty, SimpleQueue

import numpy as np

from adamphase.store.location import Location, StorageError
from adamphase.sweeps.agenda import Agenda
from adamphase.sweeps.backlog import Backlog, survey
from adamphase.sweeps.batch import Batch
from adamphase.sweeps.engines.engine import Engine, Tally, WorkerLost
from adamphase.sweeps.task import Records
from adamphase.sweeps.worker import Outcome

MOST_LOSSES = 4
"""A cell fails once this many workers have died with it."""
MOST_FAILURES, MOST_LETHAL_CELLS = 10_000, 100
"""With this many, the fault is not in single cells, and the run stops."""
_TICK_SECONDS = 0.25
_ASKING_SECONDS = 2.0
_GRACE_SECONDS = 2.0
"""How long after the deadline to wait for batches that are running."""


class Pace:
    """Real seconds for each of a task kind's rough seconds, as measured so far."""

    def __init__(self) -> None:
        self._rough = self._real = 0.0

    def add(self, batch: Batch, outcome: Outcome) -> None:
        if outcome.is_warm and not outcome.failures:
            self._rough += batch.seconds
            self._real += outcome.seconds

    def rough_seconds_in(self, seconds: float) -> float:
        """Zero until something is measured, which keeps the first batches small."""
        return seconds * self._rough / self._real if self._real else 0.0

    def real_seconds_in(self, rough: float) -> float:
        return rough * self._real / self._rough if self._rough else rough


@dataclass(frozen=True)
class Limits:
    shard_seconds: float
    deadline: float
    """On the clock of `time.monotonic`."""


class Scheduler:
    def __init__(
        self, engine: Engine, location: Location, limits: Limits, on_tick: Callable[[Tally], None]
    ) -> None:
        self.tally = Tally()
        self._engine = engine
        self._location = location
        self._limits = limits
        self._on_tick = on_tick
        self._paces: dict[str, Pace] = defaultdict(Pace)
        self._agenda = Agenda([], limits.shard_seconds)
        self._asked_at = -math.inf
        self._failures = self._lethal_cells = 0
        self._retries: deque[tuple[Backlog, Batch]] = deque()
        self._in_flight: dict[Future[Outcome], tuple[Backlog, Batch]] = {}
        self._finished: SimpleQueue[Future[Outcome]] = SimpleQueue()

    def run(self, backlogs: list[Backlog]) -> None:
        """Work until nothing is left, the deadline has passed, or too much has failed."""
        try:
            while backlogs := [backlog for backlog in backlogs if backlog.parcels]:
                self.work_through(backlogs)
                if self._must_stop():
                    return
                backlogs = self._survey_again(backlogs)
        finally:
            self._engine.ask_for(0)
        self.tally.left = 0.0
        self._on_tick(self.tally)

    def work_through(self, backlogs: list[Backlog]) -> None:
        """Compute what a survey found missing, and every round that follows from it."""
        self._agenda = Agenda(backlogs, self._limits.shard_seconds)
        self._recount()
        while True:
            self.tally.waiting = self._agenda.certain_seconds
            self.tally.running = self._agenda.open_seconds - self._agenda.seconds
            if not self._must_stop():
                self._engine.review(self.tally)
            self.tally.workers = self._engine.workers
            self._on_tick(self.tally)
            self._ask_for_workers()
            self._fill_slots()
            is_over = time.monotonic() >= self._limits.deadline + _GRACE_SECONDS
            is_waiting = (self._retries or self._agenda) and not self._must_stop()
            if not (self._in_flight or is_waiting) or (is_over and self._finished.empty()):
                return
            with suppress(Empty):
                self._collect(self._finished.get(timeout=_TICK_SECONDS))
                # Rounds that end together are asked about together, unless workers would run dry.
                while len(self._in_flight) > self._engine.workers:
                    self._collect(self._finished.get_nowait())

    def _recount(self) -> None:
        """The work left, with what the tasks now say of later rounds."""
        backlogs, now = self._agenda.backlogs, max(0.0, self._agenda.open_seconds)
        self.tally.left = now + sum(backlog.later_seconds for backlog in backlogs)
        self.tally.is_upper_bound = any(backlog.may_stop_early for backlog in backlogs)

    def _survey_again(self, backlogs: list[Backlog]) -> list[Backlog]:
        """What the store still lacks: lost or damaged shards, and cells that were not followed."""
        following = survey([backlog.ledger for backlog in backlogs], self._limits.shard_seconds)
        for before, after in zip(backlogs, following, strict=True):
            if after.parcels and after.outcomes == before.outcomes:
                raise StorageError(
                    f"Stage {after.ledger.stage} was computed, but {self._location.address} holds "
                    "no more of it than before. Check that nothing removes or alters its shards, "
                    "and that a task of your own asks only for records that are missing."
                )
        return following

    def _ask_for_workers(self) -> None:
        """One for each shard's worth of waiting work, as far as that can be divided."""
        if time.monotonic() < self._asked_at + _ASKING_SECONDS:
            return
        self._asked_at, wanted = time.monotonic(), float(len(self._in_flight) + len(self._retries))
        for backlog, parcels in self._agenda.waiting():
            seconds = self._pace(backlog).real_seconds_in(sum(p.seconds for p in parcels))
            wanted += min(seconds / self._limits.shard_seconds, len(parcels))
        self._engine.ask_for(math.ceil(wanted))

    def _must_stop(self) -> bool:
        is_hopeless = self._failures >= MOST_FAILURES or self._lethal_cells >= MOST_LETHAL_CELLS
        return is_hopeless or time.monotonic() >= self._limits.deadline

    def _fill_slots(self) -> None:
        while len(self._in_flight) < self._engine.slots and not self._must_stop():
            if self._agenda.advance():
                self._recount()
            if not (chosen := self._next_batch()):
                return
            backlog, batch = chosen
            failures = backlog.ledger.failures
            if failures and all(index in failures for index in batch.indices.tolist()):
                self._count(backlog, batch)
                continue
            future = self._engine.submit(backlog.ledger.product, batch)
            self._in_flight[future] = (backlog, batch)
            future.add_done_callback(self._finished.put)

    def _next_batch(self) -> tuple[Backlog, Batch] | None:
        if self._retries:
            return self._retries.popleft()
        slots, workers = max(self._engine.slots, 1), max(self._engine.workers, 1)
        if self._agenda.is_scant and len(self._in_flight) >= workers:
            return None
        time_left = (self._limits.deadline - time.monotonic()) * workers / slots
        seconds = min(self._limits.shard_seconds, self._engine.longest_batch, time_left)
        return self._agenda.take(slots, lambda b: self._pace(b).rough_seconds_in(seconds))

    def _pace(self, backlog: Backlog) -> Pace:
        return self._paces[backlog.ledger.product.task.name]

    def _collect(self, future: Future[Outcome]) -> None:
        backlog, batch = self._in_flight.pop(future)
        try:
            outcome = self._engine.outcome(future)
        except WorkerLost as loss:
            self._retry(backlog, batch, str(loss))
            return
        if outcome.shard:
            self._location.write(outcome.shard.name, outcome.shard.content)
        backlog.ledger.failures.update(outcome.failures)
        self._failures += len(outcome.failures)
        self._pace(backlog).add(batch, outcome)
        self._count(backlog, batch, outcome.records)

    def _retry(self, backlog: Backlog, batch: Batch, reason: str) -> None:
        """Try again whole, as most losses are a node's; then in halves, to find a lethal cell."""
        cells = np.unique(batch.indices)
        if batch.losses and len(cells) > 1:
            is_first_half = batch.indices < cells[len(cells) // 2]
            for half in (batch.select(is_first_half), batch.select(~is_first_half)):
                self._retries.append((backlog, replace(half, losses=1)))
        elif batch.losses + 1 < MOST_LOSSES:
            self._retries.append((backlog, replace(batch, losses=batch.losses + 1)))
        else:
            backlog.ledger.failures[int(cells[0])] = f"{reason}, {MOST_LOSSES} times"
            self._lethal_cells += 1
            self._count(backlog, batch)

    def _count(self, backlog: Backlog, batch: Batch, records: Records | None = None) -> None:
        self._agenda.receive(backlog, batch, records)
        self.tally.done += batch.seconds
        self.tally.left = max(0.0, self.tally.left - batch.seconds)
        self.tally.batches += 1
