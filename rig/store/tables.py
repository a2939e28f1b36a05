"""One stored session's tables: its trials, samples, readings, frames and events.

Loading, exporting and reporting all read a session through `Tables`, which gives tables of the
library pyarrow (Arrow). Those that grow with time are made by `rig.store.samples`. The trials are
made by `rig.store.trials`, then aligned here, and cached.

Aligning subtracts a baseline. On a later day of a paradigm, that is the baseline of the
participant's first day that has one, because a later baseline holds what was retained. Much of this
module is the search for that earlier session.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from hashlib import sha256
from math import inf
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa

from rig.analysis.align import Array, numbers
from rig.analysis.kinematics import CUTOFF_HZ
from rig.analysis.sides import aligned_with_each_hand, has_baseline
from rig.engine.records import Event
from rig.errors import InputError
from rig.store.cache import cached
from rig.store.folder import Folder
from rig.store.journal import Header
from rig.store.samples import STANDARD_TABLES, empty_table, tables_in_pieces
from rig.store.segments import (
    JournalPiece,
    join_keeping_fields,
    read_headers,
)
from rig.store.trials import measured_trials
from rig.store.whole import JournalCounts, attempts_to_expect, cache_counts_in_session, damage

TABLES = ("trials", *STANDARD_TABLES)


class Tables:
    """The tables of one session. Only `trials` has the participant and session columns.

    `cutoff_hz` is the cut-off of the low-pass filter on the hand's path, from which the kinematic
    columns, such as the peak speed, are worked out.

    A baseline on an earlier day is looked for in the folders beside this session's, and among
    `other_sessions`, which holds the participant's sessions by their absolute paths.

    If the journals turn out to hold less than they once did, `on_loss` is called with the
    folder and a sentence that says so, once they have been read.
    """

    def __init__(
        self,
        folder: Folder,
        cutoff_hz: float = CUTOFF_HZ,
        other_sessions: Mapping[Path, Folder] | None = None,
        on_loss: Callable[[Folder, str], object] = lambda folder, problem: None,
    ) -> None:
        self.folder, self.cutoff_hz, self._on_loss = folder, cutoff_hz, on_loss
        self._other_sessions = other_sessions or {}
        self._stays_in_memory = False

    @cached_property
    def headers(self) -> list[Header]:
        """Each journal's header, which gives its timing and its streams."""
        return read_headers(self.folder)

    @cached_property
    def segments(self) -> list[JournalPiece]:
        """All of every journal, in memory at once. For a long session, `pieces` needs less."""
        return list(self._read_pieces(inf))

    @cached_property
    def journals_for_report(self) -> list[JournalPiece]:
        """Every journal, with only its events and the fields that a report draws or counts."""
        has_tracking = any(column.name == "rms_error_m" for column in self.folder.record.columns)
        tracking = ("input_x_m", "cursor_x_m", "input_y_m", "cursor_y_m") if has_tracking else ()
        hand_path = ("taken_s", "hand_x_m", "hand_y_m")
        fields = {
            "ticks": ("t_s", *tracking),
            "flips": ("flip_s", "reading_s"),
            "readings": ("t_s", *hand_path),
            "left_readings": hand_path,
            "right_readings": hand_path,
            "forces": ("t_s", "force_x_n", "force_y_n", "velocity_x_m_s", "velocity_y_m_s"),
        }
        return list(join_keeping_fields(self.pieces(), fields))

    @cached_property
    def journal_events(self) -> list[Event]:
        """Every event, as the engine logged it."""
        return [event for segment in self.journals_for_report for event in segment.events]

    @cached_property
    def trials(self) -> pa.Table:
        """One row for each attempt, with the kinematic and the aligned columns."""
        return pa.ipc.open_stream(self._cached_trials(self.pieces())).read_all()

    def keep_in_memory(self) -> None:
        """Read all of the session into memory, so that its folder is no longer needed."""
        for name in ("headers", "segments", "trials", "_missing_day"):
            getattr(self, name)  # a cached property keeps its value once it has been read
        self._stays_in_memory = True

    def release(self) -> None:
        """Free the memory of what has been read, unless `keep_in_memory` was called."""
        if not self._stays_in_memory:
            for name in ("segments", "journals_for_report", "journal_events", "trials"):
                vars(self).pop(name, None)  # this is where a cached property keeps its value

    def pieces(self) -> Iterable[JournalPiece]:
        """The journals' streams and events, a stretch at a time, to need little memory."""
        return self.segments if self._stays_in_memory else self._read_pieces()

    def _read_pieces(self, piece_bytes: float | None = None) -> Iterator[JournalPiece]:
        in_csv, counts = attempts_to_expect(self.folder), JournalCounts()
        yield from counts.read_and_count(self.folder, piece_bytes)
        if problem := counts.shortfall(self.folder.record, in_csv):
            self._on_loss(self.folder, problem)

    def in_pieces(self, names: Iterable[str]) -> Iterator[dict[str, pa.Table]]:
        """Read the named tables, other than `trials`, in one pass through the journals.

        Each item is a dict with the next rows of some of these tables, by their names.
        """
        return tables_in_pieces(self.pieces(), names)

    def get(self, name: str) -> pa.Table:
        """Read all of one table."""
        if name == "trials":
            return self.trials
        parts = [piece[name] for piece in self.in_pieces([name]) if name in piece]
        return pa.concat_tables(parts or [empty_table(name)], promote_options="permissive")

    def warnings(self) -> list[str]:
        """What someone who analyses this session must be told."""
        analysis, trials = self.folder.record.analysis, self.trials
        baselines = _baselines(trials)
        if analysis and analysis.baseline and np.isnan(baselines).any():
            if missing_day := self._missing_day:
                return [
                    f"{self.folder.path}: Day {missing_day} is missing, set aside or damaged, so "
                    f"no reach in the baseline '{analysis.baseline}' is known to be the first, and "
                    "the aligned hand angles are empty. Put that day's folder beside this one."
                ]
            if analysis.baseline_by and not np.isnan(baselines).all():
                return [
                    f"{self.folder.path}: Not every level of {', '.join(analysis.baseline_by)} has "
                    f"a reach in '{analysis.baseline}', so some aligned hand angles are empty."
                ]
            return [
                f"{self.folder.path}: It has no reach in the baseline '{analysis.baseline}', nor "
                "has an earlier day, so its aligned hand angles are empty."
            ]
        return []

    @cached_property
    def _missing_day(self) -> int | None:
        """The missing or damaged earlier day that leaves the baseline unknown, if there is one."""
        _, missing_day = self._first_baseline(self._earlier_days())
        return missing_day

    def fill_session_cache(self) -> None:
        """Cache the trials and the journals' counts in the session's own folder.

        Its recorder does this at the end, since they are what every reader asks for first.
        """
        counts = JournalCounts()
        self._cached_trials(counts.read_and_count(self.folder), in_session=True)
        cache_counts_in_session(self.folder, counts)

    def _cached_trials(self, pieces: Iterable[JournalPiece], in_session: bool = False) -> bytes:
        """The table of trials as the bytes of an Arrow stream, from the cache if it is there."""
        record, earlier = self.folder.record, self._earlier_days()
        depends_on = [  # if any of this changes, a cached table is out of date
            _code_version(),
            record.cells,  # the participant, the session's name and the day
            (record.paradigm, record.simulated, record.analysis, record.columns),
            [segment.rig for segment in record.segments],
            [(folder.record.cells, _journal_sizes(folder), damage(folder)) for folder in earlier],
        ]
        key = sha256(msgspec.msgpack.encode(depends_on)).digest()

        def work_out() -> bytes:
            trials = self._aligned_trials(pieces, earlier)
            sink = pa.BufferOutputStream()  # collects the bytes in memory
            with pa.ipc.new_stream(sink, trials.schema) as stream:
                stream.write_table(trials)
            return bytes(sink.getvalue())

        return cached(self.folder, f"trials-{self.cutoff_hz:g}-hz", key, work_out, in_session)

    def _aligned_trials(
        self, pieces: Iterable[JournalPiece], earlier_days: list[Folder]
    ) -> pa.Table:
        """Work out the trials, with the baseline of the first earlier day that has one."""
        trials = measured_trials(self.folder.record, pieces, self.cutoff_hz)
        earlier, missing_day = None, None
        if "hand_angle_deg" in trials.column_names:
            earlier, missing_day = self._first_baseline(earlier_days)
        # This session's own baseline may be used only if no missing day could have had the first.
        return aligned_with_each_hand(
            trials, self.folder.info, earlier, may_use_own_baseline=missing_day is None
        )

    def _first_baseline(self, earlier_days: list[Folder]) -> tuple[pa.Table | None, int | None]:
        """Search the earlier days, from the first on, for one that has the baseline.

        Returns (that day's trials, None) if one has it, and (None, None) if none does. Returns
        (None, the day's number) if a missing or damaged day stops the search. That day may have had
        the baseline, and a later day's cannot replace it, since it holds what was retained.
        """
        if not (block := self._baseline_block_to_look_for()):
            return None, None
        for day in range(1, self.folder.record.day):
            of_day = [folder for folder in earlier_days if folder.record.day == day]
            undamaged = [folder for folder in of_day if not damage(folder)]
            for folder in undamaged:
                trials = Tables(folder, self.cutoff_hz, self._other_sessions).trials
                if has_baseline(trials, block):
                    return trials, None
            if not of_day or len(undamaged) < len(of_day):
                return None, day
        return None, None

    def _baseline_block_to_look_for(self) -> str | None:
        """The name of the baseline block, or None if no earlier day's can serve this session."""
        record, analysis = self.folder.record, self.folder.record.analysis
        if record.day == 1 or analysis is None or "day" in analysis.baseline_by:
            return None
        return analysis.baseline

    def _earlier_days(self) -> list[Folder]:
        """The participant's earlier sessions of this paradigm, from the first day on.

        Of a day that was run twice, the latest session that is done comes first. A voided session
        or a pilot counts only if this session is excluded from the study in the same way.
        """
        this = self.folder.record
        if not self._baseline_block_to_look_for():
            return []
        beside = self.folder.path.resolve().parent.iterdir()
        candidates = {path: Folder(path) for path in beside if path not in self._other_sessions}
        found = []
        for folder in (*self._other_sessions.values(), *candidates.values()):
            with suppress(InputError):  # it is not a session's folder
                other = folder.record
                if (
                    (other.participant, other.paradigm) == (this.participant, this.paradigm)
                    and other.simulated == this.simulated
                    and folder.exclusions in ([], self.folder.exclusions)
                    and other.day < this.day
                ):
                    found.append(folder)
        found.sort(key=lambda folder: folder.record.started_utc, reverse=True)
        return sorted(found, key=lambda folder: (folder.record.day, not folder.done))


def _journal_sizes(folder: Folder) -> list[int]:
    return [path.stat().st_size for path in folder.journal_files()]


def _baselines(trials: pa.Table) -> Array:
    """The trials' baselines in degrees. With two hands, that of every angle that was measured."""
    if "baseline_deg" not in trials.column_names:
        return np.empty(0)
    if "left_baseline_deg" not in trials.column_names:
        return numbers(trials, "baseline_deg")
    found = []
    for prefix in ("", "left_", "right_"):
        measured = ~np.isnan(numbers(trials, f"{prefix}hand_angle_deg"))
        found.append(numbers(trials, f"{prefix}baseline_deg")[measured])
    return np.concatenate(found)


@cache
def _code_version() -> bytes:
    """A checksum of the code that works out the trials, so that a change outdates the cache."""
    store = Path(__file__).parent
    files = [*sorted(store.with_name("analysis").glob("*.py")), store / "trials.py", Path(__file__)]
    digest = sha256()
    for path in files:
        digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.digest()
