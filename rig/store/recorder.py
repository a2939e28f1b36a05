"""Write one segment of a session to its folder, whether the session is live or a dry run.

The `Recorder` is handed the log in batches, each of which holds all that was logged in a short
stretch of time. It appends them to a new journal, and keeps session.json and trials.csv up to date
with that. It also keeps a safety copy, so that the session can go on in a new folder if its own is
removed or changed meanwhile.

What a program writes stays in the operating system's memory for a while, where a power cut would
lose it. To sync is to force it onto the disk itself.
"""

from contextlib import ExitStack, closing, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from rig.engine.log import Batch
from rig.engine.records import Event, Row
from rig.engine.stage import Timing
from rig.store.folder import Folder
from rig.store.health import Health
from rig.store.journal import Header, JournalWriter, decode_events
from rig.store.record import FORMAT_VERSION
from rig.store.reserve import SafetyCopy
from rig.store.rows import ROW_EVENTS, TrialsFile, read_rows
from rig.store.tables import Tables
from rig.units import number_of


class Recorder:
    """Writes a segment's batches to a new journal, and keeps session.json and trials.csv in step.

    The caller holds the folder's lock. `segment` holds the first keys of this segment's entry in
    session.json (see `SegmentRecord`), to which more are added. If the folder is removed or changed
    meanwhile, `folder` becomes a new one with the whole session.
    """

    def __init__(self, folder: Folder, timing: Timing, segment: dict[str, Any]) -> None:
        self.folder = folder
        self.health = Health(timing)  # counts late ticks and dropped frames
        earlier_rows = read_rows(folder)
        self.last: Row | None = earlier_rows[-1] if earlier_rows else None  # the newest attempt
        self.status = "running"  # later complete, stopped or failed
        self.why = ""  # the error, if it failed
        self.fallback_csv: Path | None = None  # written if a spreadsheet has trials.csv locked
        self.moved_from: Path | None = None  # the folder that was removed or changed
        self._write_failed = False
        # Set by a caller that calls `sync`. A row then enters trials.csv only once it is safe in
        # the journal, so that a power cut cannot leave what looks like a damaged journal.
        self.waits_for_sync = False
        self._waiting_for_csv: list[Event] = []  # events whose rows are not yet in trials.csv
        # How many batches have been written, and how many of them are surely on the disk.
        self._batches_written = self._batches_synced = 0
        self._last_row_batch = 0  # the number of the last batch that added or changed a row
        self._to_close = ExitStack()  # the files and locks that `close` is to release
        self._safety_copy: SafetyCopy | None = None
        with suppress(OSError):  # no room for a second copy is no reason not to record
            self._safety_copy = self._to_close.enter_context(closing(SafetyCopy(folder)))
        copy = self._safety_copy.journal if self._safety_copy else None
        self.journal = JournalWriter(folder.next_journal(), copy)
        self._segment = {"journal": self.journal.path.name, **segment}
        segments = [*folder.info["segments"], self._segment]
        # The format is updated too: a resumed session of an earlier format gets a journal that the
        # release which began it cannot read.
        folder.update(format_version=FORMAT_VERSION, status="running", segments=segments)
        self._trials_csv = TrialsFile(folder)
        self._trials_csv.begin(earlier_rows)

    @cached_property
    def rows(self) -> list[Row]:
        """One row for each attempt, once the recorder is closed.

        They are read back from the journals, so that they need no memory during the session.
        """
        return read_rows(self.folder)

    @property
    def kept(self) -> str:
        """A message for when it is closed: which trials are stored, and where if they moved."""
        if self._write_failed:
            stored = number_of(len(self.rows), "attempt")
            return f"The folder holds {stored}. What could not be written is lost."
        if self.moved_from:
            return (
                f"{self.moved_from} was removed or changed during the session. Every finished "
                f"trial is kept, in {self.folder.path}."
            )
        return "Every finished trial is kept."

    def write(self, batch: Batch) -> bool:
        """Store a batch. Returns whether it added or changed a trial's row."""
        events = decode_events(batch.events)
        try:
            self._write_journal(batch)
        except OSError:
            self._write_failed = True
            raise
        self._batches_written += 1
        if header := Header.among(events):
            self.health.streams = header.streams
            # The first batch's 'segment' event gives the timing, and perhaps the rig. All of it
            # goes into session.json, except for the description of the streams.
            segment_info = next(event.value for event in events if event.name == "segment")
            self._segment.update(
                (key, segment_info[key]) for key in segment_info if key != "streams"
            )
            with suppress(OSError):  # session.json is locked or gone; `close` writes it again
                self.folder.update()  # saves it, since `_segment` is a part of `folder.info`
        self.health.add(batch)
        for event in events:
            if event.name == "session_end":
                self.status, self.why = event.value["status"], event.value["why"]
            elif event.name == "trial_end":
                self.last = event.value
        row_events = [event for event in events if event.name in ROW_EVENTS]
        if row_events:
            self._waiting_for_csv += row_events
            self._last_row_batch = self._batches_written
        rows_are_synced = self._batches_synced >= self._last_row_batch
        if self._waiting_for_csv and (rows_are_synced or not self.waits_for_sync):
            with suppress(FileNotFoundError):  # the next batch finds that the folder is gone
                self._add_rows_to_csv()
        return bool(row_events)

    def sync(self) -> None:
        """Force the journal onto the disk, against a power cut. Another thread may call this."""
        written = self._batches_written
        try:
            self.journal.sync()
        except OSError:
            if self.journal.is_in_place():  # otherwise the next batch moves the session
                raise
        self._batches_synced = written

    def close(self, failure: str = "") -> None:
        """End the segment. `failure` is the error that ended it, if one did.

        On a full disk this does as much as it can, since what is in the journal is readable anyway.
        """
        if failure or self.status == "running":
            self.status, self.why = "failed", failure or "The session ended without warning."
        with self._to_close:
            try:
                if not self._is_untouched():
                    self._move_to_new_folder()
            except OSError as error:
                self._write_failed = True
                self.status, self.why = "failed", f"The data cannot be written: {error}"
            self._segment.update(self.health.summary(), status=self.status, why=self.why)
            with suppress(OSError):
                self.journal.close()
            with suppress(OSError):
                self._add_rows_to_csv()
                self.fallback_csv = self._trials_csv.finish()
            with suppress(OSError):
                self.folder.update(status=self.status)
            with suppress(Exception):  # the session is stored; a reader would meet the error again
                Tables(self.folder).fill_session_cache()

    def _write_journal(self, batch: Batch) -> None:
        """Append a batch to the journal. If that is gone or changed, move to a new folder."""
        if not self.journal.is_in_place():
            self._move_to_new_folder()
        try:
            self.journal.write(batch)
        except OSError:
            if self.journal.is_in_place():
                raise
            self._move_to_new_folder()  # the safety copy has this batch already

    def _add_rows_to_csv(self) -> None:
        """Add the rows that have been waiting to trials.csv."""
        events, self._waiting_for_csv = self._waiting_for_csv, []
        self._trials_csv.add(events)

    def _is_untouched(self) -> bool:
        """Whether the folder is as it was written, or else a move to a new one would not help.

        This reads too much to do for each batch.
        """
        if self._write_failed:  # the journal lacks a batch, and nothing more can be written
            return True
        other_files_match = self._safety_copy is None or self._safety_copy.matches(self.folder)
        return other_files_match and self.journal.is_in_place() and self.journal.reads_as_written()

    def _move_to_new_folder(self) -> None:
        """Go on in a new folder, which gets all that the session has written so far."""
        if self._safety_copy is None or not self.journal.has_copy:
            raise OSError(f"{self.folder.path} was removed or changed, and there is no other copy")
        lost = self.folder
        folder = self._safety_copy.restore(lost)
        self._to_close.enter_context(folder.locked())
        self.journal.move_to(folder.path / self.journal.path.name)
        folder.update(recovered_from=lost.path.name)
        self.folder = folder
        self.moved_from = self.moved_from or lost.path
        self._trials_csv = TrialsFile(folder)
        self._waiting_for_csv = []  # the new trials.csv is written from the journals
        self._trials_csv.catch_up()
