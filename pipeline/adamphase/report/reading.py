"""Reading a stage's table a batch at a time, so that its size does not matter."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from adamphase.arrays import Columns, Floats, Ints
from adamphase.report.run_view import StageView
from adamphase.store.arrow import from_list, to_stored
from adamphase.store.columns import INTEGER

if TYPE_CHECKING:
    import pandas as pd

ABSENT = -math.inf
"""Stands for a parameter that a row's task lacks. Unlike NaN, it equals itself."""

CROSSING_ENDS = {"lowest crossing": "lowest", "highest crossing": "highest"}
"""A `CodedTable` reads one column of lists, `crossings`, as these two results."""

_BATCH_ROWS = 1 << 17
_MOST_ROWS = 200_000
_SAMPLE_ROWS = 30_000


def _batches(
    stage: StageView, columns: Sequence[str] | None = None, coded: Sequence[str] = ()
) -> Iterator[pa.RecordBatch]:
    with pq.ParquetFile(stage.path, pre_buffer=False, read_dictionary=coded) as file:
        yield from file.iter_batches(_BATCH_ROWS, columns=columns, use_threads=False)


def read_lists(stage: StageView) -> dict[str, list[Any]]:
    """The whole of a table that is known to be small."""
    return cast(dict[str, list[Any]], pa.Table.from_batches(_batches(stage)).to_pydict())


def read_rows(
    stage: StageView,
    columns: Sequence[str] | None = None,
    where: Mapping[str, Sequence[Any]] | None = None,
    most_rows: int = _MOST_ROWS,
) -> pa.Table:
    """The rows whose columns have one of the values in `where`.

    If there are more than `most_rows`, every second, fourth, ... one is kept.
    """
    where = where or {}
    schema = pq.read_schema(stage.path)
    wanted = list(columns or schema.names)
    kept, seen, stride = pa.Table.from_batches([], schema).select(wanted), 0, 1
    for batch in _batches(stage, list(dict.fromkeys([*wanted, *where]))):
        rows = pa.Table.from_batches([rows_with(batch, where).select(wanted)])
        kept = pa.concat_tables([kept, _every(stride, rows[-seen % stride :])])
        seen += rows.num_rows
        while math.ceil(seen / stride) > most_rows:
            kept, stride = _every(2, kept), 2 * stride
    return kept


def read_frame(
    stage: StageView,
    columns: Sequence[str] | None = None,
    where: Mapping[str, Sequence[Any]] | None = None,
    most_rows: int = _MOST_ROWS,
) -> "pd.DataFrame":
    """The same as a DataFrame, with null as NaN."""
    return cast("pd.DataFrame", read_rows(stage, columns, where, most_rows).to_pandas())


def rows_with(batch: pa.RecordBatch, where: Mapping[str, Sequence[Any]]) -> pa.RecordBatch:
    """Those whose columns have one of these values, of which None stands for null."""
    for name, values in where.items():
        batch = batch.filter(pc.is_in(batch[name], from_list(values).cast(batch[name].type)))
    return batch


def _every(stride: int, rows: pa.Table) -> pa.Table:
    return rows.take(to_stored(np.arange(0, rows.num_rows, stride), INTEGER))


class CodedTable:
    """A stage's table with every scalar as a float: a word is its position in `words`."""

    def __init__(self, stage: StageView) -> None:
        self.stage = stage
        schema = pq.read_schema(stage.path)
        scalars = [f for f in schema if not pa.types.is_nested(f.type)]
        self.words: dict[str, list[Any]] = {
            field.name: list(stage.parameters.get(field.name, ()))
            for field in scalars
            if field.type == pa.string()
        }
        self.words |= {field.name: [False, True] for field in scalars if field.type == pa.bool_()}
        if any(product.task.shows_seed for product in stage.products):
            self.words["seed"] = list(stage.parameters["seed"])  # nothing lies between two seeds
        self.results = [field.name for field in scalars if field.name not in stage.parameters]
        self.results += CROSSING_ENDS if "crossings" in schema.names else ()
        self.varying = [name for name, values in stage.parameters.items() if len(values) > 1]

    def batches(self, columns: Sequence[str]) -> Iterator[Columns]:
        """A null result is NaN, and a null parameter is ABSENT."""
        words = [name for name in columns if name in self.words]
        sources = {name: "crossings" if name in CROSSING_ENDS else name for name in columns}
        for batch in _batches(self.stage, list(dict.fromkeys(sources.values())), words):
            yield {name: self._coded(name, batch[source]) for name, source in sources.items()}

    def sampled_rows(self) -> Ints:
        """All rows or a fixed random choice, with some of each member of a union, however small.

        Each member has row groups of its own. An even stride could fall in step with an axis.
        """
        file, random = pq.read_metadata(self.stage.path), np.random.default_rng(0)
        chosen, start = [], 0
        for size in (file.row_group(index).num_rows for index in range(file.num_row_groups)):
            share = max(size / file.num_rows, 1 / file.num_row_groups)
            count = min(size, math.ceil(share * _SAMPLE_ROWS))
            chosen.append(start + np.sort(random.choice(size, count, replace=False)))
            start += size
        return np.concatenate(chosen)

    def decode(self, name: str, code: float) -> Any:
        if code == ABSENT:
            return None
        return self.words[name][int(code)] if name in self.words else float(code)

    def _coded(self, name: str, column: pa.Array) -> Floats:
        null = ABSENT if name in self.stage.parameters else math.nan
        if name in CROSSING_ENDS:
            offsets = np.from_dlpack(column.offsets).astype(np.intp)
            places = offsets[:-1] if CROSSING_ENDS[name] == "lowest" else offsets[1:] - 1
            ends = np.append(_floats(column.values, null), null)[places]
            return np.where(np.diff(offsets) > 0, ends, null)
        if name in self.words and pa.types.is_integer(column.type):
            column = column.dictionary_encode()
        if not pa.types.is_dictionary(column.type):
            return _floats(column, null)
        known, found = self.words[name], column.dictionary.to_pylist()
        known += [word for word in found if word not in known]
        codes = np.array([*map(known.index, found), null])
        return codes[_floats(column.indices, -1).astype(np.intp)]


def _floats(column: pa.Array, null: float) -> Floats:
    """Read from the buffer, because `to_numpy` spends longer on importing pandas."""
    floats = column.cast(pa.float64(), safe=False)
    values = np.frombuffer(floats.buffers()[1], np.float64, len(floats), 8 * floats.offset)
    if not floats.null_count:
        return values
    return np.where(np.from_dlpack(floats.is_null().cast(pa.uint8())), null, values)
