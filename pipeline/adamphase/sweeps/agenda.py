"""The parcels that can be computed now, and which of them go next."""

import heapq
import itertools
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace

from adamphase.sweeps.backlog import SMALL_PARCEL_SECONDS, Backlog
from adamphase.sweeps.batch import Batch
from adamphase.sweeps.chains import Chains
from adamphase.sweeps.task import Records

FOLLOWED_BYTES = 512 << 20
"""While unfinished cells' records take more, those whose round ends wait for the next survey."""
_SMALL_BATCH_SECONDS = 0.5
"""Later rounds come in a trickle. Batches are smaller only if all open work is too little."""
_BEGUN_A_SLOT = 8
"""Enough cells under way that the last to begin do not end long after the rest."""
_ASKING_SHARE = 0.1
"""Of the driver's time, while other work is waiting."""


class Agenda:
    def __init__(self, backlogs: list[Backlog], shard_seconds: float) -> None:
        self.backlogs = backlogs
        self.seconds = sum(backlog.seconds for backlog in backlogs)
        """Of all waiting parcels."""
        self.open_seconds = self.seconds
        """Of those, and of the batches that are out."""
        self._chains = {b: Chains(b, shard_seconds) for b in backlogs if b.has_rounds}
        # Work of one round comes last, and fills the gaps that the chains leave.
        self._surveyed = deque(sorted(backlogs, key=lambda backlog: not backlog.has_rounds))
        self._following: dict[Backlog, list[tuple[float, int, Batch]]] = {}
        self._order = itertools.count()
        self._ready: dict[Chains, None] = {}
        self._ask_at = 0.0

    def __bool__(self) -> bool:
        return bool(self._surveyed or self._following or self._ready)

    @property
    def is_scant(self) -> bool:
        """Whether it would make only a tiny shard, which rounds that end soon may add to."""
        return not self._surveyed and self.seconds < _SMALL_BATCH_SECONDS

    @property
    def certain_seconds(self) -> float:
        """Of all waiting parcels, and of the later rounds that no target can make needless."""
        later = (backlog.later_seconds for backlog in self.backlogs if not backlog.may_stop_early)
        return self.seconds + sum(later)

    def waiting(self) -> Iterator[tuple[Backlog, list[Batch]]]:
        yield from ((backlog, list(backlog.parcels)) for backlog in self._surveyed)
        yield from ((b, [entry[-1] for entry in heap]) for b, heap in self._following.items())

    def receive(self, backlog: Backlog, batch: Batch, records: Records | None) -> None:
        self.open_seconds -= batch.seconds
        if (chains := self._chains.get(backlog)) and chains.receive(batch, records):
            self._ready[chains] = None

    def advance(self) -> bool:
        """Ask for the next work of cells whose round is over, and say whether it did."""
        start = time.monotonic()
        if not self._ready or (self._following and start < self._ask_at):
            return False
        has_room = sum(chains.held_bytes for chains in self._chains.values()) <= FOLLOWED_BYTES
        for chains in self._ready:
            for urgency, parcel in chains.advance(has_room):
                heap = self._following.setdefault(chains.backlog, [])
                heapq.heappush(heap, (-urgency, next(self._order), parcel))
                self.seconds += parcel.seconds
                self.open_seconds += parcel.seconds
        self._ready.clear()
        self._ask_at = start + (time.monotonic() - start) / _ASKING_SHARE
        return True

    def take(self, slots: int, shard: Callable[[Backlog], float]) -> tuple[Backlog, Batch] | None:
        """Parcels worth at most a `shard`. Batches shrink with the agenda, so all get a share."""
        if self._following and not self._may_begin_more(slots):
            backlog = min(self._following, key=lambda each: self._following[each][0])
            heap = self._following[backlog]
            least = min(_SMALL_BATCH_SECONDS, self.open_seconds / slots)
            room = min(shard(backlog), max(self.seconds / slots, least, SMALL_PARCEL_SECONDS))
            parcels = [heapq.heappop(heap)[-1]]
            while heap and heap[0][-1].seconds <= (room := room - parcels[-1].seconds):
                parcels.append(heapq.heappop(heap)[-1])
            if not heap:
                del self._following[backlog]
            batch = Batch.joined(parcels)
        elif self._surveyed:
            backlog = self._surveyed[0]
            queue, room = backlog.parcels, min(shard(backlog), self.seconds / slots)
            parcels = [queue.popleft()]
            while queue and queue[0].seconds <= (room := room - parcels[-1].seconds):
                parcels.append(queue.popleft())
            if not queue:
                self._surveyed.popleft()
            batch = Batch.joined(parcels)
            if backlog in self._chains:
                self._chains[backlog].begin(batch)
        else:
            return None
        self.seconds -= batch.seconds
        return backlog, replace(batch, is_followed=backlog in self._chains)

    def _may_begin_more(self, slots: int) -> bool:
        if not self._surveyed or self._surveyed[0] not in self._chains:
            return False
        return sum(len(chains.begun) for chains in self._chains.values()) < _BEGUN_A_SLOT * slots
