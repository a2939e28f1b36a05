"""Read a session's journals into NumPy arrays, from which its tables and replays are made.

A journal is stored as many small batches of bytes. `read_pieces` joins neighbouring batches and
unpacks them, a few megabytes at a time, so that a session of any length needs little memory.
`read_segments` gives each journal in one piece.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rig.engine.log import Batch
from rig.engine.records import Event
from rig.engine.streams import FRAME_TICKS
from rig.store.folder import Folder
from rig.store.journal import (
    Header,
    StreamRows,
    as_float_array,
    decode_events,
    read_header,
    read_journal,
)

PIECE_BYTES = 8 * 2**20


class JournalPiece(NamedTuple):
    """The unpacked data of a stretch of one journal, which may be all of it."""

    header: Header  # of the journal that it comes from
    streams: dict[str, StreamRows]  # each stream's rows, read as in streams["ticks"]["t_s"]
    events: list[Event]
    scenes: bytes  # still as lines of JSON, which `decode_scenes` reads

    @property
    def ticks(self) -> StreamRows:
        """One row for each regular tick of the loop."""
        return self.streams["ticks"]

    @property
    def all_ticks(self) -> StreamRows:
        """The regular ticks and the frame ticks together, in the order of time."""
        frame_ticks = self.streams.get(FRAME_TICKS)
        if frame_ticks is None or not len(frame_ticks):
            return self.ticks
        insert_before = self.ticks["t_s"].searchsorted(frame_ticks["t_s"])
        return np.insert(self.ticks, insert_before, frame_ticks)

    @property
    def readings(self) -> StreamRows:
        """One row for each reading of the device."""
        return self.streams["readings"]

    @property
    def flips(self) -> StreamRows:
        """One row for each frame."""
        return self.streams["flips"]

    @classmethod
    def unpack(cls, header: Header, batch: Batch) -> "JournalPiece":
        """Unpack a batch of the journal that has this header."""
        streams = {name: header.rows(batch, name) for name in header.streams}
        return cls(header, streams, decode_events(batch.events), batch.scenes)


def ticks_drawn(all_ticks: StreamRows, flips: StreamRows) -> NDArray[np.intp]:
    """For each frame, the index of the tick that it drew, or -1 if that came before all of these.

    `all_ticks` includes the frame ticks. A flip does not log which tick it drew, but it does log
    its scene and the time of its reading. So it drew the last tick that is no later than the flip,
    and has neither a newer scene nor a newer reading.
    """
    arrived = np.nan_to_num(all_ticks["reading_s"], nan=-1.0)  # NaN: no reading had come yet
    # For each flip, how many ticks meet each of the three conditions.
    limits = (
        all_ticks["t_s"].searchsorted(flips["flip_s"], "right"),
        all_ticks["scene"].searchsorted(flips["scene"], "right"),
        arrived.searchsorted(flips["reading_s"], "right"),
    )
    drawn: NDArray[np.intp] = np.min(limits, axis=0) - 1
    return drawn


def read_headers(folder: Folder) -> list[Header]:
    """Read the header of each of a session's journals, which gives its timing and its streams."""
    return [header for path in folder.journals() if (header := read_header(path))]


def read_segments(folder: Folder) -> Iterator[JournalPiece]:
    """Read each of a session's journals into memory, whole."""
    return read_pieces(folder, inf)


def read_pieces(folder: Folder, piece_bytes: float | None = None) -> Iterator[JournalPiece]:
    """Read a session's journals in order, in pieces of about `piece_bytes`, or `PIECE_BYTES`.

    A piece holds whole ticks, with the readings, flips and events that those ticks took.
    """
    for path in folder.journals():
        if (header := read_header(path)) is None:
            continue
        batches, size = [], 0
        for batch in read_journal(path):
            batches.append(batch)
            size += sum(map(len, batch.streams.values()))
            if size >= (piece_bytes or PIECE_BYTES):
                yield JournalPiece.unpack(header, Batch.join(batches))
                batches, size = [], 0
        if batches:
            yield JournalPiece.unpack(header, Batch.join(batches))


def join_keeping_fields(
    pieces: Iterable[JournalPiece], fields: Mapping[str, Sequence[str]]
) -> Iterator[JournalPiece]:
    """Join each journal's pieces into one, keeping only its events and some fields of its streams.

    `fields` names them by stream, as in {"ticks": ["t_s", "hand_x_m"]}.
    """
    for _, same_journal in groupby(pieces, key=lambda piece: piece.header.journal):
        events: list[Event] = []
        packed: dict[str, bytearray] = {}
        for piece in same_journal:
            events += piece.events
            for name in fields.keys() & piece.streams.keys():
                kept = as_float_array(piece.streams[name], fields[name])
                packed.setdefault(name, bytearray()).extend(kept.tobytes())
        streams = {
            name: np.frombuffer(rows, [(field, np.float64) for field in fields[name]])
            for name, rows in packed.items()
        }
        yield JournalPiece(piece.header, streams, events, b"")
