"""Between the tasks' numpy columns and Arrow arrays.

Arrays are built from buffers because `pyarrow.array` imports pandas, which takes a tenth of
a short run.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from adamphase.arrays import Bools
from adamphase.parameters import Scalar
from adamphase.store.columns import ColumnType, Labels


def stored_type(column_type: ColumnType) -> pa.DataType:
    """The type in a shard, which holds labels as their positions and lists at their full length."""
    if isinstance(column_type, Labels):
        return pa.int8()
    element = pa.from_numpy_dtype(column_type.base)
    return pa.list_(element, column_type.shape[0]) if column_type.shape else element


def to_stored(values: NDArray[Any], column_type: ColumnType) -> pa.Array:
    if isinstance(column_type, Labels):
        return _flat(np.asarray(values, np.int8))
    flat = _flat(np.asarray(values, column_type.base).ravel())
    if not column_type.shape:
        return flat
    return pa.Array.from_buffers(stored_type(column_type), len(values), [None], children=[flat])


def from_stored(column: pa.ChunkedArray, column_type: ColumnType) -> NDArray[Any]:
    array = column.combine_chunks()
    if isinstance(column_type, Labels):
        return np.from_dlpack(array)
    flat = array.flatten() if column_type.shape else array
    values = np.from_dlpack(flat.cast(pa.uint8()) if column_type.base == np.bool_ else flat)
    return values.view(column_type.base).reshape(len(array), *column_type.shape)


def table_type(column_type: ColumnType) -> pa.DataType:
    """The type in a merged table."""
    if isinstance(column_type, Labels):
        return pa.string()
    element = pa.from_numpy_dtype(column_type.base)
    return pa.list_(element) if column_type.shape else element


def to_table(values: NDArray[Any], column_type: ColumnType) -> pa.Array:
    """Labels become words and NaN becomes null. NaN that pads the end of a list is dropped."""
    if isinstance(column_type, Labels):
        return _words(column_type.names).take(to_stored(values, column_type))
    values = np.asarray(values, column_type.base)
    if not column_type.shape:
        return _flat(values, valid=values == values)
    kept = np.logical_or.accumulate((values == values)[:, ::-1], axis=1)[:, ::-1]
    offsets = np.append(0, np.cumsum(kept.sum(axis=1))).astype(np.int32)
    return pa.ListArray.from_arrays(_flat(offsets), to_table(values[kept], column_type.base))


def from_list(values: Sequence[Scalar | None]) -> pa.Array:
    """Words, flags or numbers, of which None is null."""
    if not (present := [value for value in values if value is not None]):
        return pa.nulls(len(values))
    is_text = isinstance(present[0], str)
    array = _words(list(map(str, present))) if is_text else _flat(np.array(present))
    return spread(array, np.array([value is not None for value in values]))


def repeated(value: Scalar, length: int) -> pa.Array:
    if isinstance(value, str):
        return to_table(np.zeros(length, np.int8), Labels((value,)))
    return _flat(np.full(length, value))


def spread(values: pa.Array, rows: Bools) -> pa.Array:
    """The values in the marked rows, with nulls between them."""
    return values if rows.all() else values.take(_flat(np.cumsum(rows) - 1, valid=rows))


def _words(words: Sequence[str]) -> pa.Array:
    encoded = [word.encode() for word in words]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(words), buffers)


def _flat(values: NDArray[Any], valid: Bools | None = None) -> pa.Array:
    data = _bitmap(values) if values.dtype == np.bool_ else np.ascontiguousarray(values)
    validity = None if valid is None or valid.all() else pa.py_buffer(_bitmap(valid))
    arrow_type = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(arrow_type, len(values), [validity, pa.py_buffer(data)])


def _bitmap(flags: NDArray[Any]) -> NDArray[np.uint8]:
    return np.packbits(flags, bitorder="little")
