"""Arrow arrays as NumPy arrays.

These read the buffers, because `to_numpy` imports pandas and `cast` imports `pyarrow.compute`: together
that takes longer than reading a whole experiment.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from plantrc.dataset.table import FloatArray, IntArray

BoolArray = NDArray[np.bool_]


def value_type(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def is_text(kind: pa.DataType) -> bool:
    return value_type(kind) in (pa.string(), pa.large_string(), pa.string_view())


def is_numeric(kind: pa.DataType) -> bool:
    tests = (
        pa.types.is_floating,
        pa.types.is_integer,
        pa.types.is_decimal,
        pa.types.is_boolean,
        pa.types.is_null,
    )
    return any(test(value_type(kind)) for test in tests)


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
