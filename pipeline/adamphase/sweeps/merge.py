"""Merging a stage's records into its table, one window at a time."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from adamphase.arrays import Bools
from adamphase.store.arrow import repeated, spread, table_type, to_table
from adamphase.store.columns import FLOAT, INTEGER, Labels, Schema
from adamphase.store.manifest import FAILED, OK, PENDING
from adamphase.sweeps.ledger import Ledger, Standing
from adamphase.sweeps.task import Records, Task, take

STATUS = "status"


def write_table(ledgers: Sequence[Ledger], path: Path) -> dict[str, int]:
    """Write one row for each cell of a stage, and count the rows by status."""
    schema = _table_schema([ledger.product.task for ledger in ledgers])
    repetitive = {name for ledger in ledgers for name in ledger.product.distinct_values}
    repetitive |= {field.name for field in schema if field.type == pa.string()}
    counts: Counter[str] = Counter()
    with pq.ParquetWriter(path, schema, use_dictionary=sorted(repetitive)) as writer:
        for ledger in ledgers:
            for standing in ledger.standings():
                columns = _columns(ledger, standing, counts)
                length = len(standing.window.indices)
                arrays = [columns.get(f.name, pa.nulls(length, f.type)) for f in schema]
                writer.write_table(pa.Table.from_arrays(arrays, schema=schema))
    return {status: count for status, count in counts.items() if count}


def _table_schema(tasks: Sequence[Task]) -> pa.Schema:
    """Settings, axes, results and the status. Tasks of one stage can differ in the middle two."""
    fields = {name: repeated(value, 0).type for task in tasks for name, value in task.shown.items()}
    for schema in [*map(_axis_schema, tasks), *(task.result_schema for task in tasks)]:
        fields |= {name: table_type(kind) for name, kind in schema.items() if name != STATUS}
    return pa.schema({**fields, STATUS: pa.string()})


def _axis_schema(task: Task) -> Schema:
    return {axis.name: INTEGER if axis.whole else FLOAT for axis in task.axes}


def _columns(ledger: Ledger, standing: Standing, counts: Counter[str]) -> dict[str, pa.Array]:
    task, window = ledger.product.task, standing.window
    is_finished = standing.is_finished
    given = {name: value for name, value in task.shown.items() if value != ""}
    columns = {name: repeated(value, len(is_finished)) for name, value in given.items()}
    columns |= {n: to_table(window.cells[n], kind) for n, kind in _axis_schema(task).items()}

    own_status = task.result_schema.get(STATUS)
    statuses = Labels(
        (*(own_status.names if isinstance(own_status, Labels) else (OK,)), PENDING, FAILED)
    )
    codes = np.full(len(is_finished), statuses.names.index(PENDING), np.int8)
    codes[np.isin(window.indices, list(ledger.failures))] = statuses.names.index(FAILED)
    if is_finished.any():
        results = task.merge(take(window.cells, is_finished), _of_finished(standing, is_finished))
        codes[is_finished] = results.get(STATUS, 0)
        for name, kind in task.result_schema.items():
            columns[name] = spread(to_table(results[name], kind), is_finished)
    for status, count in zip(statuses.names, np.bincount(codes), strict=False):
        counts[status] += int(count)
    return {**columns, STATUS: to_table(codes, statuses)}


def _of_finished(standing: Standing, is_finished: Bools) -> Records:
    if is_finished.all():
        return standing.stored
    records = standing.stored.select(is_finished[standing.stored.cell])
    return Records((np.cumsum(is_finished) - 1)[records.cell], records.columns)
