"""NumPy arrays as Arrow arrays, through their buffers: `pyarrow.array` would import pandas."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from plantrc.dataset.table import BoolArray


def to_arrow(values: NDArray[Any], missing: BoolArray | None = None, kind: Any = None) -> pa.Array:
    valid = None
    if missing is not None and missing.any():
        valid = pa.py_buffer(np.packbits(~missing, bitorder="little"))
    buffers = [valid, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(kind or pa.from_numpy_dtype(values.dtype), len(values), buffers)


def to_arrow_text(codes: NDArray[np.int8], names: tuple[str, ...]) -> pa.Array:
    """`names[code]` for each code. Quick where the code seldom changes."""
    starts = np.flatnonzero(np.diff(codes, prepend=-1))
    counts = np.diff(starts, append=len(codes))
    text = "".join(names[code] * count for code, count in zip(codes[starts], counts, strict=True))
    offsets = np.zeros(len(codes) + 1, np.int32)
    np.cumsum(np.array(list(map(len, names)))[codes], out=offsets[1:])
    return pa.Array.from_buffers(
        pa.string(), len(codes), [None, pa.py_buffer(offsets), pa.py_buffer(text.encode("ascii"))]
    )
