"""Streams: the tables of numbers that a session logs, and the names and types of their fields.

A stream's rows are stored as raw bytes, and a `Stream` says how to write and read them. Each
journal begins with a description of its own streams, and readers find a field by its name. A new
field or a new stream therefore leaves stored sessions readable.
"""

import re
import struct
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from rig.engine.records import READING_FIELDS, Flip, Tick

FieldType = Literal["float64", "float32", "int64", "int32", "int16", "int8"]
# The stream of the extra ticks that are made just before each frame is drawn. It has the same
# fields as that of the regular ticks.
FRAME_TICKS = "frame_ticks"
# The letter for each type in Python's `struct` module, which turns numbers into bytes.
_STRUCT_CODES = {
    "float64": "d",
    "float32": "f",
    "int64": "q",
    "int32": "i",
    "int16": "h",
    "int8": "b",
}
# No stream may have one of these names, since other parts of a journal or an export have them.
RESERVED_NAMES = (
    "crc32",
    "events",
    "scenes",
    "trials",
    "samples",
    "frames",
    "sessions",
    "dictionary",
)


class StreamField(Struct, frozen=True, omit_defaults=True):
    """One column of a stream. `unit` is needed only where the name does not end in it."""

    name: str
    type: FieldType = "float64"
    unit: str = ""
    doc: str = ""


class Stream(Struct, frozen=True):
    """A named table, whose rows are stored as bytes one after another.

    Each number has its lowest byte first (little-endian, written "<"), and no bytes lie between the
    numbers. The first field is the row's time on the session's clock, in seconds.
    """

    name: str
    fields: tuple[StreamField, ...]

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w+", self.name) or self.name.lower() in RESERVED_NAMES:
            raise ValueError(f"'{self.name}' cannot be the name of a stream.")
        if not self.fields or len(set(self.names)) < len(self.fields):
            raise ValueError(f"The stream '{self.name}' needs fields with different names.")

    @classmethod
    def of(cls, name: str, fields: Iterable[str | StreamField]) -> "Stream":
        """Make a stream. A field that is given by its name alone is a float64."""
        described = (StreamField(field) if isinstance(field, str) else field for field in fields)
        return cls(name, tuple(described))

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the fields, in their order."""
        return tuple(field.name for field in self.fields)

    @property
    def packer(self) -> struct.Struct:
        """The object whose `pack` turns one row into bytes, and whose `unpack` turns them back."""
        return struct.Struct("<" + "".join(_STRUCT_CODES[field.type] for field in self.fields))

    @property
    def dtype(self) -> list[tuple[str, str]]:
        """One row's type, as NumPy takes it: `np.frombuffer(data, stream.dtype)["t_s"]`."""
        return [(field.name, f"<{_STRUCT_CODES[field.type]}") for field in self.fields]


def standard_streams(
    channels: Iterable[str | StreamField] = (), tick_fields: Iterable[str] = Tick._fields
) -> list[Stream]:
    """The streams of every session. `channels` names the raw numbers that its device sends."""
    return [
        Stream.of("ticks", tick_fields),
        Stream.of("readings", (*READING_FIELDS, *channels)),
        Stream.of("flips", Flip._fields),
    ]


def hand_stream(hand: str, channels: Iterable[str | StreamField] = ()) -> Stream:
    """The stream of the left or the right hand's readings, in a session with two hands.

    Tasks read one hand, which follows the left, the right or their mean. Its readings are in the
    standard stream 'readings'.
    """
    return Stream.of(f"{hand}_readings", (*READING_FIELDS, *channels))
