"""Read from a session's journal what a report needs: its attempts, notes, incidents and timing.

The result is a `SessionResults`, which the other modules of the report work from. It holds no
samples, so a study's page can keep one for every session. An *incident* is something that went
wrong with the rig, or a block that the experimenter skipped or started again.
"""

from dataclasses import dataclass, field
from hashlib import sha256
from inspect import getfile
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from rig.analysis.align import Array
from rig.engine.records import Event, Row
from rig.report.trials import column, counted_rows
from rig.running.incidents import describe as describe_incident
from rig.store.cache import cached
from rig.store.folder import Folder
from rig.store.health import Health
from rig.store.record import SessionRecord
from rig.store.rows import trial_rows
from rig.store.segments import JournalPiece
from rig.store.tables import Tables

COUNTS = ("ticks", "late_ticks", "frames", "dropped_frames")


@dataclass
class TimingQuality:
    """A session's measured timing. The gap between a stop and its resume is no interval."""

    totals: dict[str, int] = field(default_factory=lambda: dict.fromkeys(COUNTS, 0))
    seconds: float = 0.0  # how long it ran
    achieved_hz: float | None = None  # the mean rate of the ticks
    tick_error_s: float | None = None  # the 99th percentile of |interval - intended interval|
    longest_tick_s: float | None = None  # the longest interval between two ticks
    reading_hz: float | None = None  # the rate of the device's readings during movements
    age_s: float | None = None  # the median time from a reading to its frame, during movements


@dataclass
class SessionResults:
    """One session's attempts, notes and measured timing."""

    folder: Folder
    attempts: list[Row]
    rows: list[Row]  # the attempts that count as trials
    notes: list[Event]  # the experimenter's notes and commands
    quality: TimingQuality
    incidents: list[Event]  # trouble with the rig, and blocks that were skipped or started again

    @property
    def record(self) -> SessionRecord:
        """Its session.json."""
        return self.folder.record

    @property
    def is_dry_run(self) -> bool:
        """Whether it ran on a dry run's clock, where timing says nothing."""
        return all(segment.rig == "virtual" for segment in self.record.segments)

    def screen_values(self, name: str) -> list[Any]:
        """One fact about the screen, such as 'vsync', from each segment that recorded it."""
        screen_values = (segment.screen or {} for segment in self.record.segments)
        return [screen[name] for screen in screen_values if name in screen]


def read_results(tables: Tables) -> SessionResults:
    """Read from a session's journal what a report needs."""
    events = tables.journal_events
    attempts = trial_rows(events)
    notes = [event for event in events if event.name in ("note", "command")]
    incidents = [event for event in events if _is_incident(event)]
    return SessionResults(
        tables.folder,
        attempts,
        counted_rows(attempts),
        notes,
        _measure_timing(tables, attempts),
        incidents,
    )


# What is cached: the attempts, the notes, the timing's quality and the incidents.
_Cached = tuple[list[Row], list[Event], TimingQuality, list[Event]]
_decode_cached = msgspec.msgpack.Decoder(_Cached).decode


def cached_results(tables: Tables) -> SessionResults:
    """Give a session's results for a study's page, with the aligned columns added to its rows.

    The results are cached on the disk, so that only a session's first report reads its samples.
    """

    def work_out() -> bytes:
        read = read_results(tables)
        return msgspec.msgpack.encode((read.attempts, read.notes, read.quality, read.incidents))

    encoded = cached(tables.folder, "report", _code_version(), work_out)
    attempts, notes, quality, incidents = _decode_cached(encoded)
    if tables.folder.record.analysis:
        for name in tables.trials.column_names:
            if "_aligned_" in name:
                for row, cell in zip(attempts, tables.trials[name].to_pylist(), strict=True):
                    row[name] = cell
    return SessionResults(
        tables.folder, attempts, counted_rows(attempts), notes, quality, incidents
    )


def _code_version() -> bytes:
    """A checksum of the code that makes the cached results, so that a change to it renews them."""
    return sha256(
        Path(__file__).read_bytes() + Path(getfile(describe_incident)).read_bytes()
    ).digest()


def _is_incident(event: Event) -> bool:
    """Whether an event tells of something that went wrong, or of a block that was cut short."""
    if event.name == "advance":  # the schedule moved on
        return bool(event.value)  # it has a value only if a command cut the block short
    # A device, which with two hands is named like 'device.left', or the window's keyboard focus.
    if event.name.partition(".")[0] in ("device", "focus"):
        return bool(event.value == "lost")
    # "confirm_key" only asks the experimenter to press a key again.
    return event.name != "confirm_key" and bool(describe_incident(event))


def joined_column(segments: list[JournalPiece], stream: str, name: str) -> Array:
    """One column of the ticks, readings or flips, over the whole session."""
    return np.concatenate([np.empty(0), *(segment.streams[stream][name] for segment in segments)])


def intervals(segments: list[JournalPiece], stream: str) -> Array:
    """The times between the ticks, or between the flips, within each segment."""
    time = "flip_s" if stream == "flips" else "t_s"
    return np.concatenate(
        [np.empty(0), *(np.diff(segment.streams[stream][time]) for segment in segments)]
    )


def _measure_timing(tables: Tables, attempts: list[Row]) -> TimingQuality:
    """Measure a session's timing from its ticks, readings and flips."""
    segments = tables.journals_for_report  # each one's journal, with only the fields needed
    quality = TimingQuality()
    errors = [np.empty(0)]
    for segment in segments:
        health = Health(segment.header.timing)  # counts late ticks and dropped frames
        health.add_times(segment.ticks["t_s"], segment.flips["flip_s"])
        summary = health.summary()
        quality.seconds += summary["seconds"]
        for name in COUNTS:
            quality.totals[name] += summary[name]
        gaps = np.diff(segment.ticks["t_s"])
        errors.append(np.abs(gaps - segment.header.tick_s))
    if len(error := np.concatenate(errors)):
        quality.achieved_hz = len(error) / quality.seconds
        quality.tick_error_s = float(np.percentile(error, 99, method="higher"))
        quality.longest_tick_s = float(intervals(segments, "ticks").max())

    # The readings are measured only during movements, since a mouse at rest sends none.
    # `edges` has a row for each movement, with the times of its start and its end.
    edges = np.column_stack([column(attempts, f"movement_{edge}_s") for edge in ("start", "end")])
    is_tracking = np.isfinite(column(attempts, "rms_error_m"))
    tracking_edges = np.column_stack(
        [column(attempts, "go_s"), tracking_end_times(tables, attempts)]
    )
    edges[is_tracking] = tracking_edges[is_tracking]
    edges = edges[np.isfinite(edges).all(axis=1)]
    if moving_s := float(np.diff(edges).sum()):
        readings_before = np.searchsorted(joined_column(segments, "readings", "t_s"), edges)
        quality.reading_hz = float(np.diff(readings_before).sum()) / moving_s
        flips = joined_column(segments, "flips", "flip_s")
        ages = flips - joined_column(segments, "flips", "reading_s")
        # Starts and ends take turns, so an odd number of them lies before a flip in a movement.
        in_movement = np.searchsorted(edges.ravel(), flips) % 2 == 1
        ages = ages[in_movement & np.isfinite(ages)]
        quality.age_s = float(np.median(ages)) if len(ages) else None
    return quality


def tracking_end_times(tables: Tables, rows: list[Row]) -> Array:
    """When the tracking ended in each of these attempts, or NaN. Only the journal's events say."""
    ends = [event.t_s for event in tables.journal_events if event.name == "movement_end"]
    following = np.searchsorted(ends, column(rows, "go_s"))
    return np.array([*ends, np.nan])[following]
