"""Make the tables that grow with time: samples, readings, frames, events and any other stream.

`rig.store.tables` calls `tables_in_pieces`, which turns one piece of a journal at a time into the
next rows of these tables, so that a session of any length needs little memory. The tables are
pyarrow's. Most are a stream of the journal, with columns added for the trial and the attempt.
"""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rig.analysis.arrays import number_array, text_array
from rig.engine.log import Batch
from rig.engine.records import Event
from rig.engine.streams import FRAME_TICKS, standard_streams
from rig.store.dictionary import IDS, STANDARD_COLUMNS
from rig.store.journal import Header, StreamRows
from rig.store.segments import JournalPiece, ticks_drawn

STANDARD_TABLES = ("samples", "readings", "frames", "events")
# The stream in the journal from which each of these tables is made.
STREAM_OF = {"samples": "ticks", "readings": "readings", "frames": "flips"}
_TRIAL_AND_ATTEMPT = ("trial", "attempt")
_BOOKKEEPING_EVENTS = ("advance", "earlier")  # only a resume needs them
# The columns participant, session, trial and attempt.
_IN_EVERY_TABLE = (*(column.name for column in IDS), *_TRIAL_AND_ATTEMPT)
_TICKS_KEPT = 1000  # from earlier pieces, since a frame may show a tick from before its own piece
Columns = dict[str, pa.Array]  # by name


def other_streams(headers: Iterable[Header]) -> list[str]:
    """The names of the streams, such as 'emg', that become tables besides the standard ones."""
    names = (name for header in headers for name in header.streams)
    return [name for name in dict.fromkeys(names) if name not in (*STREAM_OF.values(), FRAME_TICKS)]


def column_name(field: str) -> str:
    """The column name for a stream's field: its own, or 'raw_trial' for a name such as 'trial'.

    The prefix keeps it apart from the columns that every table has.
    """
    return f"raw_{field}" if field in _IN_EVERY_TABLE else field


def empty_table(name: str, header: Header | None = None) -> pa.Table:
    """The table that a journal with this header would give if it had no rows."""
    header = header or Header({stream.name: stream for stream in standard_streams()})
    return _TableBuilder().table(name, JournalPiece.unpack(header, Batch()))


def tables_in_pieces(
    pieces: Iterable[JournalPiece], names: Iterable[str]
) -> Iterator[dict[str, pa.Table]]:
    """Yield, for each piece of a journal, its rows of the named tables, by the tables' names.

    The events all come last, because they are sorted by when they happened.
    """
    names = list(names)
    events: list[pa.Table] = []
    builder, journal = _TableBuilder(), None
    for piece in pieces:
        if piece.header.journal != journal:
            builder, journal = _TableBuilder(), piece.header.journal
        builder.begin_piece(piece)
        if "events" in names:
            events.append(builder.table("events", piece))
        present = (name for name in names if STREAM_OF.get(name, name) in piece.streams)
        yield {name: builder.table(name, piece) for name in present}
    if events:
        yield {"events": pa.concat_tables(events).sort_by("t_s")}


class _TableBuilder:
    """Makes tables of one journal's pieces, and remembers what the earlier pieces said."""

    def __init__(self) -> None:
        self._phases: dict[str, None] = {}  # in order of first use; a tick holds the index of one
        self._attempt: int | None = None  # the number of the last attempt that began
        # The time, trial and attempt of each tick on which the attempt changed.
        self._attempt_changes = np.array([[-np.inf, 0, 0]])
        # Up to two arrays of ticks: the last few before this piece, and then the piece's own. They
        # include the frame ticks.
        self._recent_ticks: list[StreamRows] = []

    def begin_piece(self, piece: JournalPiece) -> None:
        """Take in the next piece. Call this before asking for its tables."""
        self._phases |= {event.value: None for event in piece.events if event.name == "phase"}
        all_ticks = piece.all_ticks
        if self._recent_ticks:
            ends = [part[-_TICKS_KEPT:] for part in self._recent_ticks]
            self._recent_ticks = [np.concatenate(ends)[-_TICKS_KEPT:]]
        self._recent_ticks.append(all_ticks)
        rows = np.column_stack([all_ticks[name] for name in ("t_s", *_TRIAL_AND_ATTEMPT)])
        attempts, attempt_before = rows[:, 1:], self._attempt_changes[-1:, 1:]
        has_changed = np.diff(attempts, axis=0, prepend=attempt_before).any(axis=1)
        self._attempt_changes = np.vstack([self._attempt_changes, rows[has_changed]])

    def table(self, name: str, piece: JournalPiece) -> pa.Table:
        """Make a piece's part of the named table."""
        if name == "events":
            return pa.table(self._events(piece.events))
        stream = STREAM_OF.get(name, name)
        rows = piece.streams[stream]
        # Only a replay needs a scene's number, and how many rows of each stream a tick took.
        hidden_by_stream = {"ticks": ("scene", *piece.streams), "flips": ("scene",)}
        hidden = hidden_by_stream.get(stream, ())
        fields = [field for field in rows.dtype.names or () if field not in hidden]
        if name == "samples":
            columns = {field: number_array(rows[field]) for field in fields}
            columns |= self._non_float_sample_columns(rows)
        else:
            columns = {column_name(field): number_array(rows[field]) for field in fields}
            columns |= self._attempts(piece, stream)
        if name == "frames":
            columns |= self._cursor_in_frames(piece)
        # The standard columns come first, in their documented order.
        if name in STANDARD_COLUMNS:
            leading = [column.name for column in STANDARD_COLUMNS[name]]
        else:
            time_column = next(iter(columns))
            leading = [time_column, *_TRIAL_AND_ATTEMPT]
        return pa.table({key: columns[key] for key in (*leading, *columns) if key in columns})

    def _non_float_sample_columns(self, ticks: StreamRows) -> Columns:
        """The columns of `samples` that are not plain floats."""
        phases = number_array(ticks["phase"].astype(np.int32))
        return {
            **{name: _trial_or_attempt_column(ticks[name]) for name in _TRIAL_AND_ATTEMPT},
            "phase": text_array(list(self._phases)).take(phases),
            "cursor_visible": number_array(ticks["cursor_visible"].astype(np.int8)),
        }

    def _cursor_in_frames(self, piece: JournalPiece) -> Columns:
        """Where each frame showed the cursor."""
        all_ticks = np.concatenate(self._recent_ticks) if self._recent_ticks else piece.all_ticks
        drawn = ticks_drawn(all_ticks, piece.flips)  # the index of the tick that each frame showed
        rows = all_ticks[drawn]
        unknown = drawn < 0
        columns = {
            name: number_array(np.where(unknown, np.nan, rows[name]))
            for name in ("cursor_x_m", "cursor_y_m")
        }
        visible = number_array(rows["cursor_visible"].astype(np.int8), unknown)
        return columns | {"cursor_visible": visible}

    def _attempts(self, piece: JournalPiece, stream: str) -> Columns:
        """The columns `trial` and `attempt` for a stream's rows.

        If each tick has counted the rows that it took from this stream, a row gets its tick's trial
        and attempt. Otherwise it gets those that were under way at its own time.
        """
        ticks, rows = piece.all_ticks, piece.streams[stream]
        if stream in (ticks.dtype.names or ()):
            rows_per_tick = ticks[stream].astype(np.int64)
            return {
                name: _trial_or_attempt_column(ticks[name].repeat(rows_per_tick))
                for name in _TRIAL_AND_ATTEMPT
            }
        time_field = (rows.dtype.names or ())[0]
        changed_s, trials, attempts = self._attempt_changes.T
        last_change = changed_s.searchsorted(rows[time_field], "right") - 1
        return {
            "trial": _trial_or_attempt_column(trials[last_change]),
            "attempt": _trial_or_attempt_column(attempts[last_change]),
        }

    def _events(self, events: list[Event]) -> Columns:
        """The columns of the table `events`."""
        shown, attempts = [], []
        for event in events:
            if event.name == "trial_start":
                self._attempt = event.value
            if event.name not in _BOOKKEEPING_EVENTS:
                shown.append(event)
                attempts.append((self._attempt or 0) if event.trial else 0)
        # `t_s` is the tick that logged an event. `at_s`, if known, is when it really happened.
        times = [event.t_s if event.at_s is None else event.at_s for event in shown]
        return {
            "t_s": number_array(np.array(times, np.float64)),
            "trial": _trial_or_attempt_column(np.array([event.trial for event in shown])),
            "attempt": _trial_or_attempt_column(np.array(attempts)),
            "name": text_array([event.name for event in shown]),
            "value": text_array([_event_text(event) for event in shown]),
        }


def _trial_or_attempt_column(values: NDArray[Any]) -> pa.Array:
    """Make a column of trial or attempt numbers. Zero, for 'outside any trial', is left empty."""
    numbers = values.astype(np.int32)
    return number_array(numbers, empty=numbers == 0)


def _event_text(event: Event) -> str | None:
    """An event's value as a cell of text, without the bulky parts that are found elsewhere."""
    value = event.value
    if event.name == "trial_end":
        value = value["outcome"]
    elif event.name == "segment":
        value = {key: item for key, item in value.items() if key != "streams"}
    return value if isinstance(value, str | None) else json.dumps(value, ensure_ascii=False)
