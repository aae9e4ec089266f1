"""Measuring what missing work costs, by computing a little of it."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numba.core import event

from adamphase.jit import waiting
from adamphase.sweeps.backlog import Backlog
from adamphase.sweeps.batch import Batch
from adamphase.sweeps.grid import Product
from adamphase.sweeps.task import row_count, take
from adamphase.sweeps.worker import Outcome, compute_batch

_SAMPLE_SECONDS = 3.0
"""About how long to compute in all."""
_PROBES_A_KIND = 16
_SHORT_PROBE_SECONDS = 1.0
_GOLDEN_RATIO = (5**0.5 + 1) / 2
IMPORT_SECONDS = 0.4
"""About what a new process takes to import the libraries, or to load its first kernel."""


@dataclass(frozen=True)
class Probe:
    """What computing the first few records of one parcel cost."""

    backlog: Backlog
    parcel: Batch
    pace: float
    """Real seconds for each of the task's rough seconds."""
    record_bytes: float
    shard_bytes: int
    """The size of a shard with one record."""
    loading_seconds: float


def take_probes(backlogs: list[Backlog]) -> list[Probe]:
    """Probes of every task kind, spread evenly over its work."""
    by_kind: dict[str, list[Backlog]] = defaultdict(list)
    for backlog in backlogs:
        by_kind[backlog.ledger.product.task.name].append(backlog)
    probes, budget = [], _SAMPLE_SECONDS / len(by_kind)
    for group in by_kind.values():
        parcels = [(backlog, parcel) for backlog in group for parcel in backlog.parcels]
        elapsed = np.cumsum([parcel.seconds for _, parcel in parcels])
        # Golden-ratio steps cover the work evenly, however early the budget ends them.
        marks = (0.5 + _GOLDEN_RATIO * np.arange(_PROBES_A_KIND)) % 1 * elapsed[-1]
        spent = 0.0
        for position in dict.fromkeys(np.searchsorted(elapsed, marks)):
            backlog, parcel = parcels[position]
            sample = _head(parcel, budget / _PROBES_A_KIND)
            probes.append(_probe(backlog, parcel, sample))
            if (spent := spent + probes[-1].pace * sample.seconds) > budget:
                break
    return probes


def _probe(backlog: Backlog, parcel: Batch, sample: Batch) -> Probe:
    product = backlog.ledger.product
    outcome, seconds = _timed(product, sample)
    loading = min(outcome.seconds - seconds, IMPORT_SECONDS)
    if not outcome.is_warm and seconds < _SHORT_PROBE_SECONDS:  # imports would swamp it
        first, (outcome, seconds) = seconds, _timed(product, sample)
        loading += max(0.0, first - seconds)
    pace = seconds / sample.seconds if sample.seconds else 1.0
    if outcome.shard is None:
        return Probe(backlog, parcel, pace, 0.0, 0, loading)
    records = product.shard_format.decode(outcome.shard.content)
    least = len(product.shard_format.encode(take(records, slice(1))).content)
    plain = sum(column[0].nbytes for column in records.values())
    count = row_count(records)
    record_bytes = (len(outcome.shard.content) - least) / (count - 1) if count > 1 else plain
    return Probe(backlog, parcel, pace, record_bytes, least, loading)


def _timed(product: Product, sample: Batch) -> tuple[Outcome, float]:
    """The seconds are without the wait for machine code: ours, or a user's own from numba."""
    compiling: list[float] = []
    before = waiting.clock().seconds
    with event.install_timer("numba:compiler_lock", compiling.append):
        outcome = compute_batch(product, sample)
    return outcome, outcome.seconds - max(sum(compiling), waiting.clock().seconds - before)


def most_alike(probes: list[Probe], backlog: Backlog) -> list[Probe]:
    kind = backlog.ledger.product.task.name
    own = [probe for probe in probes if probe.backlog is backlog]
    return own or [probe for probe in probes if probe.backlog.ledger.product.task.name == kind]


def _head(parcel: Batch, seconds: float) -> Batch:
    records = int(parcel.lengths.sum())
    kept = max(64, records * seconds / (parcel.seconds or seconds))
    return parcel.select(np.arange(records) < kept)
