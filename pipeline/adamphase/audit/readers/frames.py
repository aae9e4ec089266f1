"""DataFrames, Parquet files and the log history of the Hugging Face Trainer."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from adamphase.audit.log import Log, unusable
from adamphase.audit.readers.layout import number_in
from adamphase.audit.readers.names import INDEX, Name
from adamphase.audit.readers.selection import Selection
from adamphase.audit.readers.tables import BlankError, add_table
from adamphase.errors import InputError

_BATCH_VALUES = 2**21
_WRAPPED = "c"
"""The kind of numbers that are not plain. They could be gradients, so they are not passed over."""


def add_frame(log: Log, frame: pd.DataFrame) -> None:
    frame = frame.infer_objects()
    names = [str(name) for name in frame.columns]
    levels = [n for n, name in enumerate(frame.index.names) if _index_name(name) != INDEX]
    index = frame.index.get_level_values(levels[0]) if levels else frame.index
    is_numbered = index.dtype.kind in "iu" and not index.equals(pd.RangeIndex(len(index)))
    has_index = is_numbered or bool(levels)
    types = [*frame.dtypes, *[index.dtype] * has_index]
    names += [_index_name(index.name)] * has_index
    kinds = [kind.kind for kind in types]
    for n, kind in enumerate(kinds[: frame.shape[1]]):
        kinds[n] = _WRAPPED if kind == "O" and _wraps_numbers(frame.iloc[:, n]) else kind
    selection = _selection(log, names, types, kinds)
    read = [number for number in selection.read if number < frame.shape[1]]
    rows = _BATCH_VALUES // (len(read) + 1)

    def chunks() -> Iterator[NDArray[Any]]:
        for start in range(0, len(frame), rows):
            piece, labels = frame.iloc[start : start + rows, read], index[start : start + rows]
            values = piece.to_numpy(np.float64, na_value=np.nan)
            yield values if read == selection.read else np.column_stack([values, labels])

    add_table(log, selection, chunks(), _blank_error(log, names))


def read_parquet(log: Log, path: Path) -> None:
    with pq.ParquetFile(path, buffer_size=2**16, pre_buffer=False) as file:
        schema = file.schema_arrow
        indexes = (schema.pandas_metadata or {}).get("index_columns", [])
        # pandas stores an evenly spaced index as its ends and step alone.
        ranges = [each for each in indexes if isinstance(each, dict) and each["step"] != 1][:1]
        names = [_index_name(name) if name in indexes else name for name in schema.names]
        names += [_index_name(each["name"]) for each in ranges]
        types = [*schema.types, *[pa.int64()] * len(ranges)]
        selection = _selection(log, names, types, [_kind(each) for each in types])
        read = [schema.names[number] for number in selection.read if number < len(schema)]

        def chunks() -> Iterator[NDArray[Any]]:
            start = 0
            for batch in file.iter_batches(_BATCH_VALUES // (len(read) + 1), columns=read):
                columns = [column.to_numpy(zero_copy_only=False) for column in batch.columns]
                if len(read) < len(selection.read):
                    columns.append(np.arange(start, start + len(batch)) * ranges[0]["step"])
                start += len(batch)
                yield np.array(columns).T

        add_table(log, selection, chunks(), _blank_error(log, names))


def read_json(log: Log, path: Path) -> None:
    try:
        history = json.loads(path.read_bytes())["log_history"]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(
            f"{path} is JSON, but no complete trainer_state.json. Load it with pandas.read_json, "
            "and check that DataFrame or save it as CSV."
        ) from None
    add_records(log, history)


def add_records(log: Log, records: object) -> None:
    """Each record holds what one call of a logger was given."""
    if not (isinstance(records, list) and all(isinstance(each, dict) for each in records)):
        raise InputError(f"The history in {log.name} must be a list with a mapping for each step.")
    add_frame(log, pd.DataFrame(records))


def _index_name(name: object) -> str:
    return str(name) if Name(str(name)).is_step else INDEX


def _wraps_numbers(column: "pd.Series[Any]") -> bool:
    """Whether it holds tensors, lists or numbers as text."""
    cell = next(iter(column.dropna()), None)
    if isinstance(cell, str):
        return number_in(cell) is not None
    return isinstance(cell, list | tuple) or (hasattr(cell, "__float__") and type(cell) is not bool)


def _kind(kind: pa.DataType) -> str:
    if pa.types.is_nested(kind) or pa.types.is_decimal(kind):
        return _WRAPPED
    return "i" if pa.types.is_integer(kind) else "f" if pa.types.is_floating(kind) else "O"


def _selection(log: Log, names: list[str], types: list[Any], kinds: list[str]) -> Selection:
    """`kinds` are numpy's letters for the `types`."""
    whole = {number for number, kind in enumerate(kinds) if kind in "iu"}
    text = {number for number, kind in enumerate(kinds) if kind not in "fiu" + _WRAPPED}
    selection = Selection(log, names, whole, text)
    for number in (n for n in selection.read if kinds[n] not in "fiu"):
        raise InputError(
            f"Column {names[number]!r} of {log.name} holds {types[number]}, not numbers. Give "
            "each coordinate a numeric column, and remove the others or name the gradients with "
            "columns=NAME."
        )
    return selection


def _blank_error(log: Log, names: list[str]) -> BlankError:
    def error(row: int, column: int) -> InputError:
        return unusable(f"In {log.name}, {names[column]} at row {row} (from 0)", np.nan)

    return error
