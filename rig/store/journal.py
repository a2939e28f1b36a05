"""Write and read a journal: the file in which one segment of a session logs all that happens.

The recorder writes it with a `JournalWriter`, one batch at a time. `read_journal` gives the batches
back, and every table is made from them. The first batch holds the `Header`, which tells how to
unpack the streams.

The file is in Apache Arrow's IPC stream format, which is made for a table that is written a part at
a time. Each batch is one row. Its columns are a checksum, the bytes of each stream, the events and
the scenes. The checksum (a CRC-32) is a number that is computed from the other cells, so that a
reader can tell if any byte has changed. Since rows are only ever appended, a crash can leave no
more than the last one half written.

If the recorder dies, the batches that it had not yet written are put in a second file, the
journal's tail (see `rig.store.rescue`). Reading a journal reads its tail too.
"""

import io
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO
from zlib import crc32

import msgspec
import numpy as np
import pyarrow as pa
from msgspec.structs import replace
from numpy.typing import NDArray

from rig.engine.log import Batch
from rig.engine.records import Event
from rig.engine.scene import Scene
from rig.engine.stage import Setup, Timing
from rig.engine.streams import Stream
from rig.files.saving import sync_file

decode_events = msgspec.json.Decoder(Event).decode_lines
decode_scenes = msgspec.json.Decoder(Scene).decode_lines
_END_MARK = b"\xff\xff\xff\xff\0\0\0\0"  # the last bytes of a file that Arrow has closed
_READ_BYTES = 2**20  # a file is read this much at a time
# Some rows of one stream, as a NumPy structured array, whose fields are read by name: rows["t_s"].
StreamRows = NDArray[np.void]
# Format 1 is how the first release stored sessions. Its headers do not give the engine's setup.
# After a repeat or a skip, that release went through the schedule in one tick, which None asks for.
FORMAT_1_SETUP = Setup(planned_per_s=None)
_DEFAULT_TIMING = Timing()


class Header(msgspec.Struct, frozen=True):
    """How a journal was recorded. It is stored in the journal's first event, called 'segment'.

    If an older journal lacks a key, the default here is the value with which that journal ran.
    """

    streams: dict[str, Stream]  # the fields of each stream, by the stream's name
    utc: str = ""  # the date and time at which the segment began
    start_s: float = 0.0  # the same moment, on the session's clock
    tick_s: float = _DEFAULT_TIMING.tick_s  # the planned time between two ticks
    frame_s: float = _DEFAULT_TIMING.frame_s  # the planned time between two frames
    max_gap_s: float = _DEFAULT_TIMING.max_gap_s  # a longer gap in either interrupts a trial
    channels: tuple[str, ...] = ()  # the names of the raw numbers that the device sent
    setup: Setup = FORMAT_1_SETUP  # the engine's other settings, such as which hands it had
    journal: str = ""  # the name of the file, if it was read from one

    @classmethod
    def among(cls, events: Sequence[Event]) -> "Header | None":
        """Find the header among the events of a batch. Only a journal's first batch has one."""
        for event in events:
            if event.name == "segment":
                if "streams" in event.value:
                    streams = msgspec.convert(event.value["streams"], list[Stream])
                else:
                    streams = _format_1_streams(event.value["channels"])
                header = msgspec.convert(event.value | {"streams": {}}, cls)
                return replace(header, streams={stream.name: stream for stream in streams})
        return None

    @property
    def timing(self) -> Timing:
        """The timing with which the engine ran."""
        return Timing(self.tick_s, self.frame_s, self.max_gap_s)

    def rows(self, batch: Batch, stream: str) -> StreamRows:
        """Unpack one stream's rows from a batch of this journal."""
        return np.frombuffer(batch.streams.get(stream, b""), self.streams[stream].dtype)


def _format_1_streams(channels: Sequence[str]) -> list[Stream]:
    """The streams of a journal of format 1, whose header does not describe them."""
    ticks = (
        *("t_s", "reading_s", "trial", "attempt", "phase", "scene", "hand_x_m", "hand_y_m"),
        *("cursor_x_m", "cursor_y_m", "cursor_visible", "input_x_m", "input_y_m"),
        *("readings", "flips"),
    )
    return [
        Stream.of("ticks", ticks),
        Stream.of("readings", ("t_s", "taken_s", "device_s", "hand_x_m", "hand_y_m", *channels)),
        Stream.of("flips", ("flip_s", "scene", "reading_s")),
    ]


def as_float_array(rows: StreamRows, names: Sequence[str]) -> NDArray[np.float64]:
    """Give rows as a plain array with one column for each name. A field that they lack is NaN."""
    table = np.full((len(rows), len(names)), np.nan)
    for index, name in enumerate(names):
        if name in (rows.dtype.names or ()):
            table[:, index] = rows[name]
    return table


def _checksum(parts: Sequence[bytes]) -> int:
    """The CRC-32 of a batch's parts, each with its length."""
    checksum = 0
    for part in parts:
        checksum = crc32(len(part).to_bytes(4, "little"), checksum)
        checksum = crc32(part, checksum)
    return checksum


class JournalWriter:
    """Writes a new journal. Every batch must have the same streams as the first.

    If an open file is given as `copy`, everything is written there too. The journal can then be
    made again elsewhere (`move_to`) if someone removes or changes it during the session.
    """

    def __init__(self, path: Path, copy: IO[bytes] | None = None) -> None:
        self.path, self._copy = path, copy
        self._files = [path.open("xb")]  # `move_to` adds one; only the last is written to
        self._size = self._crc32 = 0  # the bytes written so far: their number and their checksum
        # Whether the operating system can tell this file from another that replaces it at the same
        # path. On some network drives it cannot.
        self._can_detect_replacement = self._is_same_file()
        self._stream_names: list[str] = []
        self._encoded = io.BytesIO()  # Arrow writes here, and `_append_encoded` passes it on
        self._arrow_writer: pa.ipc.RecordBatchStreamWriter | None = None

    @property
    def has_copy(self) -> bool:
        """Whether `move_to` is possible."""
        return self._copy is not None

    def write(self, batch: Batch) -> None:
        """Append a batch. Once this returns, the batch is kept even if the process dies."""
        if self._arrow_writer is None:
            self._stream_names = list(batch.streams)
            columns = [(name, pa.binary()) for name in (*self._stream_names, "events", "scenes")]
            self._schema = pa.schema([("crc32", pa.uint32()), *columns])
            options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
            self._arrow_writer = pa.ipc.new_stream(self._encoded, self._schema, options=options)
        parts = [batch.streams.get(name, b"") for name in self._stream_names]
        parts += [batch.events, batch.scenes]
        # Each cell is an Arrow array of length 1. They are made from raw bytes, because the simpler
        # pa.array() imports pandas.
        checksum = pa.py_buffer(_checksum(parts).to_bytes(4, "little"))
        cells = [pa.Array.from_buffers(pa.uint32(), 1, [None, checksum])]
        for part in parts:
            # Where the cell's bytes begin (at 0) and end, as two 4-byte integers.
            offsets = pa.py_buffer(bytes(4) + len(part).to_bytes(4, "little"))
            cells.append(pa.Array.from_buffers(pa.binary(), 1, [None, offsets, pa.py_buffer(part)]))
        self._arrow_writer.write_batch(pa.RecordBatch.from_arrays(cells, schema=self._schema))
        self._append_encoded()

    def is_in_place(self) -> bool:
        """Whether `path` still holds what has been written. As long as it does, this is quick."""
        try:
            replaced = self._can_detect_replacement and not self._is_same_file()
            if not replaced and self.path.stat().st_size >= self._size:
                return True
            return self.reads_as_written()  # a network drive may be slow to tell a file's size
        except OSError:
            return False

    def reads_as_written(self) -> bool:
        """Whether every byte at `path` is as it was written. This reads the whole file."""
        return files_checksum([self.path]) == self._crc32

    def move_to(self, path: Path) -> None:
        """Make the journal again from its copy, and go on writing there."""
        assert self._copy is not None
        file = path.open("xb")
        self._copy.seek(0)
        shutil.copyfileobj(self._copy, file)
        file.flush()
        self._files.append(file)  # the old one stays open, as another thread may be syncing it
        self.path, self._size = path, file.tell()
        self._can_detect_replacement = self._is_same_file()
        self.sync()

    def sync(self) -> None:
        """Force what was written out of the system's memory and onto the disk, against a power cut.

        Another thread may call this.
        """
        sync_file(self._files[-1].fileno())

    def close(self) -> None:
        """Mark the journal's end, and sync it."""
        with ExitStack() as files:
            for file in self._files:
                files.enter_context(file)
            if self._arrow_writer is not None:
                self._arrow_writer.close()
                self._append_encoded()
            self.sync()

    def _is_same_file(self) -> bool:
        """Whether the file at `path` is the very one that this writer has open."""
        return os.path.samestat(self.path.stat(), os.fstat(self._files[-1].fileno()))

    def _append_encoded(self) -> None:
        """Move the bytes that Arrow has encoded to the copy and to the file."""
        data = self._encoded.getvalue()
        self._encoded.seek(0)
        self._encoded.truncate()
        self._crc32 = crc32(data, self._crc32)
        if self._copy is not None:
            try:
                self._copy.write(data)
                self._copy.flush()
            except OSError:  # no room for the copy must not stop the session
                self._copy = None
        self._files[-1].write(data)
        self._files[-1].flush()
        self._size += len(data)


def files_checksum(paths: Iterable[Path]) -> int:
    """The CRC-32 of these files, one after another."""
    checksum = 0
    for path in paths:
        with path.open("rb") as file:
            while block := file.read(_READ_BYTES):
                checksum = crc32(block, checksum)
    return checksum


def tail_of(journal: Path, tick_bytes: int) -> Path:
    """The path of a journal's tail, which holds the batches that a dead recorder did not write.

    The name says where the tail joins on: after `tick_bytes` bytes of the journal's stream 'ticks'.
    """
    return journal.with_name(f"{journal.stem}-tail-{tick_bytes}.arrows")


def has_end_mark(path: Path) -> bool:
    """Whether a journal ends with the mark that is written when it is closed."""
    try:
        with path.open("rb") as file:
            file.seek(-len(_END_MARK), os.SEEK_END)
            return file.read() == _END_MARK
    except OSError:
        return False


def read_header(path: Path) -> Header | None:
    """Read only a journal's header. Returns None if its first batch is half written or damaged."""
    for batch in read_journal(path):
        header = Header.among(decode_events(batch.events))
        return replace(header, journal=path.name) if header else None
    return None


def read_journal(path: Path) -> Iterator[Batch]:
    """Read a journal's batches up to any that is half written or damaged, and then its tail's."""
    tick_bytes = 0
    for batch in _read_file(path):
        tick_bytes += len(batch.ticks)
        yield batch
    if (tail := tail_of(path, tick_bytes)).exists():
        yield from _read_file(tail)


def _read_file(path: Path) -> Iterator[Batch]:
    """Read one file's batches, up to the first that is half written or fails its checksum."""
    with pa.OSFile(str(path)) as file:
        try:
            options = pa.ipc.IpcReadOptions(use_threads=False)
            reader = pa.ipc.open_stream(pa.BufferedInputStream(file, _READ_BYTES), options=options)
            names = reader.schema.names[1:-2]  # the streams: all but checksum, events and scenes
            for number, row in enumerate(reader):
                row.validate(full=True)
                checksum, *parts = (column[0].as_py() for column in row.columns)
                if checksum != _checksum(parts):
                    return
                *rows, events, scenes = parts
                # The streams' names in the header are preferred to the columns' names, because only
                # those in the header are protected by the checksum.
                header = Header.among(decode_events(events)) if number == 0 else None
                if header:
                    names = list(header.streams)
                yield Batch(dict(zip(names, rows, strict=True)), events, scenes)
        except (pa.ArrowException, OSError, UnicodeDecodeError):
            return
