"""Computing one batch, in whichever process: failing cells are set apart from the rest."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from adamphase.arrays import Columns
from adamphase.errors import AdamphaseError
from adamphase.jit import interpreter, waiting
from adamphase.store.shards import Shard
from adamphase.sweeps.batch import Batch
from adamphase.sweeps.grid import Product
from adamphase.sweeps.task import Records, Task, concatenate, take
from adamphase.sweeps.task_checks import WrongRecords, checked_records

_warm_folders: set[str] = set()


@dataclass(frozen=True)
class Outcome:
    shard: Shard | None
    """What the driver must store: nothing if every cell failed or the worker has stored it."""
    seconds: float
    is_warm: bool
    """Whether the time is free of imports, and of loading, compiling or interpreting kernels."""
    failures: dict[int, str] = field(default_factory=dict)
    records: Records | None = None
    """Of a batch that is followed, with the indices of their cells."""


def is_small(product: Product) -> bool:
    """Whether its kernels may be interpreted. A batch, which may be tiny, cannot tell."""
    return product.size <= interpreter.MOST_CELLS


def compute_batch(product: Product, batch: Batch) -> Outcome:
    start, waited = time.perf_counter(), waiting.clock().seconds
    indices, shard_format = batch.indices, product.shard_format
    cells = product.cells(indices)
    pieces, computed, failures = [], [], {}
    with interpreter.allowed(is_small(product)):
        attempts = list(_attempts(product.task, cells, batch.parts, slice(0, len(indices))))
    for rows, result in attempts:
        if isinstance(result, str):
            failures.update(dict.fromkeys(indices[rows].tolist(), result))
        else:
            keys = cells | {name: batch.parts[name] for name in product.task.part_keys}
            pieces.append(result | take(keys, rows))
            computed.append(indices[rows])
    if product.task.identity() != shard_format.identity:
        raise AdamphaseError("Your code was edited during the run. Repeat the command.")
    shard = records = None
    if pieces:
        shard = shard_format.encode(columns := concatenate(pieces))
        if batch.is_followed:
            own = {name: column for name, column in columns.items() if name not in cells}
            records = Records(np.concatenate(computed), own)
    is_warm = shard_format.folder in _warm_folders and waiting.clock().seconds == waited
    _warm_folders.add(shard_format.folder)
    return Outcome(shard, time.perf_counter() - start, is_warm, failures, records)


def _attempts(
    task: Task, cells: Columns, parts: Columns, rows: slice
) -> Iterator[tuple[slice, Columns | str]]:
    """Records or an error for each stretch of the rows, halving a stretch that raises."""
    count = rows.stop - rows.start
    try:
        records = task.compute(take(cells, rows), take(parts, rows))
        records = checked_records(task, records, count)
    except (ImportError, WrongRecords):  # the installation or the task is at fault, not a cell
        raise
    except Exception as error:
        message = f"{type(error).__name__}: {error}".strip()
        is_compile_error = type(error).__module__.startswith("numba.")  # the same for every cell
    else:
        yield rows, records
        return
    if count == 1 or is_compile_error:
        yield rows, message
    else:
        middle = rows.start + count // 2
        yield from _attempts(task, cells, parts, slice(rows.start, middle))
        yield from _attempts(task, cells, parts, slice(middle, rows.stop))
