"""Make the columns of an Arrow table, without calling `pyarrow.array`.

Arrow is the library that holds the tables of a session, with an array for each column. Its own
`pyarrow.array` imports pandas, for which the end of every session would have to wait. So these
functions hand Arrow the blocks of bytes (buffers) that an array consists of: one that says which
cells have a value, and one with the values.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def number_array(values: NDArray[Any], empty: NDArray[np.bool_] | None = None) -> pa.Array:
    """Make an array of these numbers. The cells in `empty`, by default the NaNs, are empty."""
    values = np.ascontiguousarray(values)
    if values.ndim != 1:  # Arrow would take the bytes as they lie, and so mix up the rows
        raise ValueError("A column takes one number for each row")
    empty = np.isnan(values) if empty is None else empty
    buffers = [_has_value_bits(empty), pa.py_buffer(values)]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def float_array(cells: Sequence[float | None]) -> pa.Array:
    """Make an array of floats, in which None is an empty cell."""
    return number_array(np.array(cells, np.float64))


def int_array(cells: Sequence[int | None]) -> pa.Array:
    """Make an array of whole numbers, in which None or NaN is an empty cell."""
    empty = [cell is None or cell != cell for cell in cells]  # only NaN differs from itself
    values = [0 if is_empty else cell for cell, is_empty in zip(cells, empty, strict=True)]
    return number_array(np.array(values, np.int64), np.array(empty, bool))


def text_array(cells: Sequence[object]) -> pa.Array:
    """Make an array of each cell's text, in which None is an empty cell."""
    empty = np.array([cell is None for cell in cells], bool)
    texts = [b"" if cell is None else str(cell).encode() for cell in cells]
    # Arrow keeps all the texts end to end, with the position at which each begins.
    offsets = np.cumsum([0, *map(len, texts)], dtype=np.int32)
    buffers = [_has_value_bits(empty), pa.py_buffer(offsets), pa.py_buffer(b"".join(texts))]
    return pa.Array.from_buffers(pa.string(), len(cells), buffers)


def _has_value_bits(empty: NDArray[np.bool_]) -> pa.Buffer | None:
    """Arrow's form of a mask: one bit for each cell that has a value, or nothing if all have."""
    return pa.py_buffer(np.packbits(~empty, bitorder="little")) if empty.any() else None
