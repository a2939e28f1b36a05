"""Make sessions fit for sharing: with no dates, notes, paths or free text.

For an anonymous export, `anonymize` changes the pool before any format writes it, so the formats
need to know nothing of this. The keys of session.json, and the events that may keep their text, are
listed here by name, so that one that is added later cannot leak.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from rig.engine.records import Event
from rig.store.folder import Folder
from rig.store.journal import StreamRows
from rig.store.pool import Pool
from rig.store.segments import JournalPiece
from rig.store.tables import Tables

# The keys of session.json that are shared, and then those of each entry under its `segments`.
_KEPT_KEYS = (
    *("format_version", "status", "participant", "simulated", "pilot", "voided", "counted_as_done"),
    *("paradigm", "paradigm_hash", "study", "day", "days", "factors", "seed", "expected_trials"),
    *("currency", "analysis", "versions", "columns"),
)
_KEPT_SEGMENT_KEYS = ("rig", "hand", "start_s", "tick_s", "frame_s", "status", "seconds")
# The words in these events' values come from reachrig or from the paradigm, and never from typing.
_EVENTS_WITH_FIXED_WORDS = frozenset(
    (
        *("phase", "fault", "trial_end", "pause_start", "command", "device", "focus", "marker"),
        *("region_entered", "region_left", "sound_onset", "forces", "guide"),
        *("trial_event", "trial_event_over", "send_marker", "answer", "pause_answers"),
        *("device.left", "device.right", "signal_lost", "signal_back"),
    )
)
# A function that names those of a study's questions about the participant, its fields, whose
# answers are chosen from a list. Such answers are shared, whereas typed text is not.
ChoiceFields = Callable[[Folder], Collection[str]]


def anonymize(pool: Pool, choice_fields: ChoiceFields) -> None:
    """Make the pool give its sessions anonymously. Nothing on the disk is changed.

    A participant's sessions are named session-01, session-02 and so on, in order of time.
    """
    counts: Counter[str] = Counter()
    anonymous: list[Tables] = []
    for tables in pool.tables:
        participant = tables.folder.record.participant
        counts[participant] += 1
        name = f"session-{counts[participant]:02}"
        anonymous.append(_AnonymousTables(tables, name, choice_fields(tables.folder)))
    pool.tables = anonymous
    pool.folders = [tables.folder for tables in anonymous]


class _AnonymousTables(Tables):
    """A session's tables, read through a filter that leaves out whatever could identify it."""

    def __init__(self, original: Tables, name: str, choice_fields: Collection[str]) -> None:
        folder = Folder(original.folder.path)
        folder.info = _anonymous_record(original.folder.info, name, choice_fields)
        super().__init__(folder, original.cutoff_hz)
        self._original = original

    @cached_property
    def trials(self) -> pa.Table:
        """The trials with the session's new name, and without text that was given with --set."""
        trials = self._original.trials
        replaced = {"session": pa.repeat(self.folder.record.session, len(trials))}
        for name, value in self._original.folder.record.given.items():
            if isinstance(value, str):  # the experimenter typed it for this session
                replaced[name] = pa.nulls(len(trials), pa.string())
        return pa.table({name: replaced.get(name, trials[name]) for name in trials.column_names})

    def pieces(self) -> Iterator[JournalPiece]:
        """The journal, a stretch at a time, without notes, typed text or the devices' dates."""
        clock_starts: dict[str, float] = {}  # the device's first time in each stream
        for piece in self._original.pieces():
            streams = {
                name: _device_clock_from_zero(rows, name, clock_starts)
                for name, rows in piece.streams.items()
            }
            events = [_anonymous_event(event) for event in piece.events if event.name != "note"]
            yield piece._replace(streams=streams, events=events)

    def warnings(self) -> list[str]:
        return self._original.warnings()

    def release(self) -> None:
        super().release()
        self._original.release()


def _anonymous_record(
    info: dict[str, Any], name: str, choice_fields: Collection[str]
) -> dict[str, Any]:
    """The parts of session.json that may be shared."""
    record = {key: info[key] for key in _KEPT_KEYS if key in info}
    record |= {"session": name, "started_utc": "", "files": {}}
    record["given"] = _numbers_only(info.get("given", {}))  # the values that were set with --set
    record["participant_fields"] = {
        field: answer
        for field, answer in info.get("participant_fields", {}).items()
        if field in choice_fields or isinstance(answer, int | float)
    }
    record["segments"] = [
        {key: segment[key] for key in _KEPT_SEGMENT_KEYS if key in segment}
        for segment in info.get("segments", ())
    ]
    return record


def _anonymous_event(event: Event) -> Event:
    if event.name in _EVENTS_WITH_FIXED_WORDS:
        return event
    return replace(event, value=_numbers_only(event.value))


def _numbers_only(value: Any) -> Any:
    """The value without any text that it holds."""
    if isinstance(value, dict):
        return {
            key: _numbers_only(part) for key, part in value.items() if not isinstance(part, str)
        }
    if isinstance(value, list):
        return [_numbers_only(part) for part in value]
    return None if isinstance(value, str) else value


def _device_clock_from_zero(
    rows: StreamRows, stream: str, clock_starts: dict[str, float]
) -> StreamRows:
    """Count a device's clock from its first reading, because some devices tell the date by it."""
    if "device_s" not in (rows.dtype.names or ()):
        return rows
    stamps = rows["device_s"][np.isfinite(rows["device_s"])]
    if not len(stamps):
        return rows
    shifted = rows.copy()
    shifted["device_s"] -= clock_starts.setdefault(stream, float(stamps[0]))
    return shifted
