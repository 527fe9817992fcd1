"""Arrow arrays as NumPy arrays, and back.

These read the buffers, because `to_numpy` imports pandas and `cast` imports `pyarrow.compute`: together
that takes longer than reading a whole experiment.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from plantrc.dataset.table import BoolArray, FloatArray, IntArray

_TEXT_TYPES = (pa.types.is_string, pa.types.is_large_string, pa.types.is_string_view)
_NUMERIC_TYPES = (
    pa.types.is_floating,
    pa.types.is_integer,
    pa.types.is_decimal,
    pa.types.is_boolean,
    pa.types.is_null,
)


def is_text(kind: pa.DataType) -> bool:
    return _is_among(kind, _TEXT_TYPES)


def is_numeric(kind: pa.DataType) -> bool:
    return _is_among(kind, _NUMERIC_TYPES)


def _is_among(kind: pa.DataType, tests: Sequence[Callable[[pa.DataType], bool]]) -> bool:
    values = kind.value_type if pa.types.is_dictionary(kind) else kind
    return any(test(values) for test in tests)


def to_floats(values: pa.Array | pa.ChunkedArray) -> FloatArray:
    """NaN for null. One array of float64 without nulls is not copied, and is read-only."""
    if isinstance(values, pa.ChunkedArray):
        return _join([to_floats(chunk) for chunk in values.chunks], np.float64)
    if values.null_count == len(values):
        return np.full(len(values), np.nan)
    if pa.types.is_dictionary(values.type) or pa.types.is_decimal(values.type):
        return to_floats(values.cast(pa.float64()))
    floats = _stored(values).astype(np.float64, copy=False)
    return np.where(is_valid(values), floats, np.nan) if values.null_count else floats


def to_integers(values: pa.ChunkedArray) -> IntArray:
    """The counts that stand for times, dates or indices, with 0 for null."""
    integers = _join([_stored(chunk) for chunk in values.chunks if len(chunk)], np.int64)
    return np.where(is_valid(values), integers, 0) if values.null_count else integers


def is_valid(values: pa.Array | pa.ChunkedArray) -> BoolArray:
    if values.null_count in (0, len(values)):
        return np.full(len(values), not values.null_count)
    if isinstance(values, pa.ChunkedArray):
        return _join([is_valid(chunk) for chunk in values.chunks], np.bool_)
    return _bits(values.buffers()[0], values.offset, len(values))


def cast(values: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
    """`values.cast(kind)`, by way of a reader, which does without `pyarrow.compute`."""
    reader = pa.Table.from_arrays([values], [""]).to_reader()
    return reader.cast(pa.schema([("", kind)])).read_all().column(0)


def _stored(array: pa.Array) -> NDArray[Any]:
    data = array.buffers()[1]
    if pa.types.is_boolean(array.type):
        return _bits(data, array.offset, len(array))
    letter = (
        "f" if pa.types.is_floating(array.type) else "u" if pa.types.is_unsigned_integer(array.type) else "i"
    )
    width = array.type.bit_width // 8
    view = np.frombuffer(data, f"{letter}{width}", len(array), array.offset * width)
    view.flags.writeable = False
    return view


def _bits(buffer: pa.Buffer, offset: int, length: int) -> BoolArray:
    packed = np.frombuffer(buffer, np.uint8)[offset // 8 :]
    return np.unpackbits(packed, count=offset % 8 + length, bitorder="little")[offset % 8 :].view(np.bool_)


def _join(pieces: list[NDArray[Any]], dtype: type[np.generic]) -> NDArray[Any]:
    if len(pieces) == 1:
        return pieces[0].astype(dtype, copy=False)
    return np.concatenate(pieces, dtype=dtype, casting="unsafe") if pieces else np.empty(0, dtype)


# The other way, for the same reason: `pyarrow.array` imports pandas.


def from_mask(mask: BoolArray) -> pa.Array:
    return pa.Array.from_buffers(pa.bool_(), len(mask), [None, _pack(mask)])


def from_floats(values: FloatArray) -> pa.Array:
    """Null for NaN."""
    return _wrap(pa.float64(), values, ~np.isnan(values))


def from_integers(
    values: IntArray, kind: pa.DataType | None = None, valid: BoolArray | None = None
) -> pa.Array:
    """`kind` is a signed integer or a time of any width; int64 if it is left out."""
    kind = kind or pa.int64()
    return _wrap(kind, values.astype(f"i{kind.byte_width}", copy=False), valid)


def from_strings(cells: Sequence[str | None]) -> pa.Array:
    encoded = [(cell or "").encode() for cell in cells]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    valid = _pack(np.array([cell is not None for cell in cells], bool))
    buffers = [valid, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(cells), buffers)


def take(values: pa.ChunkedArray, rows: IntArray) -> pa.ChunkedArray:
    """Null where the row is negative."""
    return values.take(from_integers(np.maximum(rows, 0), valid=rows >= 0))


def _wrap(kind: pa.DataType, values: NDArray[Any], valid: BoolArray | None) -> pa.Array:
    validity = None if valid is None or valid.all() else _pack(valid)
    return pa.Array.from_buffers(kind, len(values), [validity, pa.py_buffer(np.ascontiguousarray(values))])


def _pack(mask: BoolArray) -> pa.Buffer:
    return pa.py_buffer(np.packbits(mask, bitorder="little"))
