"""Write a compressed MATLAB file ("level 5"), as MathWorks' "MAT-File Format" lays it out.

`rig.export.mat` uses this in place of SciPy's writer, which stores text in a form that Octave cuts
short wherever it is not ASCII, and is slow on the hundred thousand small arrays of a session.

In the format's words, every value is a *matrix*, which is a list of *elements*. An element is a
*tag* of eight bytes, which gives its kind and its size, and then its data, padded to a multiple of
eight bytes.

`struct.pack` turns numbers into bytes. In its patterns, "<" puts the lowest byte first (which is
called little-endian), "I" and "i" are whole numbers of four bytes, "H" is one of two, and "d" is a
double, an ordinary floating-point number.
"""

import struct
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_BYTES = 2**31  # of one variable
_CHUNK_BYTES = 2**20  # the most of a long value that is held in memory at once
# The format's numbers for the kinds of element, and for the classes of matrix.
_INT8, _INT32, _UINT32, _DOUBLE = 1, 5, 6, 9
_MATRIX, _COMPRESSED = 14, 15
_UTF8, _UTF16, _UTF32 = 16, 17, 18
_CELL_CLASS, _STRUCT_CLASS, _CHAR_CLASS, _DOUBLE_CLASS = 1, 2, 4, 6
# The header's text, an unused offset, the version, and the mark of little-endian numbers.
_HEADER = b"MATLAB 5.0 MAT-file, written by reachrig".ljust(116) + bytes(8) + b"\x00\x01IM"


class Structs(NamedTuple):
    """A MATLAB struct array of n by 1, given as the n values of each field."""

    fields: Mapping[str, Sequence[Any]]


class _OnDisk:
    """Bytes that wait in a temporary file in `folder`, because there may be very many."""

    def __init__(self, folder: Path) -> None:
        self._file = SpooledTemporaryFile(_CHUNK_BYTES, dir=str(folder))  # noqa: SIM115
        self.size = 0  # in bytes
        self.rows = 0

    def __len__(self) -> int:
        return self.size

    def chunks(self) -> Iterator[bytes]:
        self._file.seek(0)
        while chunk := self._file.read(_CHUNK_BYTES):
            yield chunk

    def close(self) -> None:
        self._file.close()


class LongColumn(_OnDisk):
    """A column of doubles that is added to piece by piece, and kept on the disk."""

    def add(self, values: NDArray[np.float64]) -> None:
        """Append these numbers."""
        self.size += self._file.write(values.astype("<f8").tobytes())
        self.rows += len(values)


class LongStructs(_OnDisk):
    """A column of structs that is added to one by one, and kept on the disk."""

    names: tuple[str, ...] = ()  # of the fields

    def add(self, values: Iterable[Any]) -> None:
        """Append a struct, given the value of each field."""
        chunks = (chunk for value in values for chunk in _chunks(_matrix(value)))
        self.size += self._file.write(b"".join(chunks))
        self.rows += 1


def save(path: Path, variables: Mapping[str, Any]) -> None:
    """Write these variables to a new file. Raises OverflowError if one is too large.

    A dict becomes a struct, and a list or an array of objects becomes a column of cells. None
    becomes [], and any number becomes a double.
    """
    with path.open("xb") as file:
        file.write(_HEADER)
        for name, value in variables.items():
            start = file.tell()
            compressor = zlib.compressobj(1)  # the fastest level
            file.write(bytes(8))  # the tag, which is filled in once the size is known
            file.writelines(map(compressor.compress, _chunks(_matrix(value, name))))
            file.write(compressor.flush())
            end = file.tell()
            file.seek(start)
            file.write(struct.pack("<II", _COMPRESSED, end - start - 8))
            file.seek(end)


class _Matrix(NamedTuple):
    """A matrix's bytes, as a list of parts and their total size.

    Long arrays stay where they are, so that a session is not copied at each level of nesting.
    """

    parts: list[bytes | memoryview | _OnDisk]
    size: int


def _chunks(matrix: _Matrix) -> Iterator[bytes | memoryview]:
    """Give a matrix's bytes in order, reading those that wait on the disk."""
    for part in matrix.parts:
        if isinstance(part, _OnDisk):
            yield from part.chunks()
        else:
            yield part


def _tag(kind: int, size: int) -> bytes:
    if size >= MAX_BYTES:
        raise OverflowError
    return struct.pack("<II", kind, size)


def _element(kind: int, data: bytes) -> bytes:
    """An element with its tag. Up to four bytes are packed into the tag itself."""
    if 0 < len(data) <= 4:
        return struct.pack("<HH4s", kind, len(data), data)
    return b"".join((_tag(kind, len(data)), data, bytes(-len(data) % 8)))


@lru_cache(maxsize=4096)
def _matrix_header(matrix_class: int, rows: int, columns: int, name: str) -> bytes:
    """The elements with which every matrix begins: its class, its shape and its name."""
    flags = _element(_UINT32, struct.pack("<II", matrix_class, 0))
    return (
        flags + _element(_INT32, struct.pack("<ii", rows, columns)) + _element(_INT8, name.encode())
    )


@lru_cache(maxsize=64)
def _field_names(names: tuple[str, ...]) -> bytes:
    """The elements that name a struct's fields: the width of a padded name, and the names."""
    width = max(map(len, names), default=0) + 1
    padded = b"".join(name.encode("ascii").ljust(width, b"\0") for name in names)
    return _element(_INT32, struct.pack("<i", width)) + _element(_INT8, padded)


def _matrix(value: Any, name: str = "") -> _Matrix:
    """Lay out a value as a matrix, with a matrix inside it for each field or cell."""
    parts: list[bytes | memoryview | _OnDisk]
    inner: Iterable[Any] = ()  # the values of its fields or cells
    if isinstance(value, int | float):
        parts = [_matrix_header(_DOUBLE_CLASS, 1, 1, name), struct.pack("<IId", _DOUBLE, 8, value)]
    elif isinstance(value, str):
        kind, codec = (_UTF8, "ascii") if value.isascii() else (_UTF16, "utf-16-le")
        if kind == _UTF16 and max(value) > "\uffff":
            # UTF-16 needs two units for such a character, and readers count those differently.
            kind, codec = _UTF32, "utf-32-le"
        header = _matrix_header(_CHAR_CLASS, 1 if value else 0, len(value), name)  # '' is 0 by 0
        parts = [header, _element(kind, value.encode(codec))]
    elif value is None:
        parts = [_matrix_header(_DOUBLE_CLASS, 0, 0, name), _element(_DOUBLE, b"")]
    elif isinstance(value, np.ndarray) and value.dtype != object:
        data = np.ascontiguousarray(value, "<f8").view(np.uint8).data
        parts = [_matrix_header(_DOUBLE_CLASS, len(value), 1, name), _tag(_DOUBLE, len(data)), data]
    elif isinstance(value, LongColumn):
        parts = [
            _matrix_header(_DOUBLE_CLASS, value.rows, 1, name),
            _tag(_DOUBLE, value.size),
            value,
        ]
    elif isinstance(value, LongStructs):
        parts = [
            _matrix_header(_STRUCT_CLASS, value.rows, 1, name),
            _field_names(value.names),
            value,
        ]
    elif isinstance(value, dict):
        parts = [_matrix_header(_STRUCT_CLASS, 1, 1, name), _field_names(tuple(value))]
        inner = value.values()
    elif isinstance(value, Structs):
        rows = list(zip(*value.fields.values(), strict=True))
        parts = [
            _matrix_header(_STRUCT_CLASS, len(rows), 1, name),
            _field_names(tuple(value.fields)),
        ]
        inner = (cell for row in rows for cell in row)
    else:
        parts = [_matrix_header(_CELL_CLASS, len(value), 1, name)]
        inner = value
    size = sum(map(len, parts))
    for matrix in map(_matrix, inner):
        parts += matrix.parts
        size += matrix.size
    parts.insert(0, _tag(_MATRIX, size))
    return _Matrix(parts, size + 8)  # with the tag
