"""Read a session's events and trial rows from its journals, and write the rows to trials.csv.

The engine logs each row as the event 'trial_end'. Two other events change earlier rows.
'pause_answers' adds the answers given in a pause to the last counted row. 'rewind' says that the
session went back in the schedule, as for a repeat, so that the attempts from that trial on no
longer count.

trials.csv is a copy of the rows for people to open, even during the session. `TrialsFile` keeps it
up to date for the recorder.
"""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from rig.engine.records import Event, Row
from rig.files.saving import replace_text
from rig.store.folder import Folder
from rig.store.journal import decode_events, read_journal

TRIALS_CSV = "trials.csv"
ROW_EVENTS = ("trial_end", "rewind", "pause_answers")  # these add a row, or change some
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")  # a spreadsheet computes text that begins so


def _events(folder: Folder) -> Iterator[Event]:
    for path in folder.journals():
        for batch in read_journal(path):
            yield from decode_events(batch.events)


def read_events(folder: Folder) -> list[Event]:
    """Read every event of a session."""
    return list(_events(folder))


def read_rows(folder: Folder) -> list[Row]:
    """Read a session's rows, one for each attempt, as the engine logged them."""
    return trial_rows(_events(folder))


def add_rows(rows: list[Row], events: Iterable[Event]) -> None:
    """Append the rows that these events hold. Rewinds and pauses' answers change earlier ones."""
    for event in events:
        if event.name == "trial_end":
            rows.append(dict(event.value))
        elif event.name == "pause_answers":
            # Answers that are given before the first trial are in that trial's own row.
            last_counted = next((row for row in reversed(rows) if row["counted"]), None)
            if last_counted is not None:
                last_counted.update(event.value)
        elif event.name == "rewind":
            for row in reversed(rows):
                if row["trial"] < event.value["trial"]:
                    break
                row["counted"] = 0


def trial_rows(events: Iterable[Event]) -> list[Row]:
    """Give one row for each attempt. Those that a rewind took back stay, uncounted."""
    rows: list[Row] = []
    add_rows(rows, events)
    return rows


def spreadsheet_safe(cell: Any) -> Any:
    """Put a quote before text that a spreadsheet would take for a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell


def fallback_csv_name(rows: int) -> str:
    """The name of the file that gets all the rows if a spreadsheet has trials.csv locked."""
    return f"trials-{rows}-rows.csv"


def attempts_in_csv(folder: Folder) -> set[tuple[int, int]]:
    """The trial and attempt of each row in trials.csv, as far as the file can be read."""
    found = set()
    with (
        suppress(OSError, csv.Error),
        (folder.path / TRIALS_CSV).open(encoding="utf-8-sig", errors="replace", newline="") as file,
    ):
        lines = csv.reader(file)
        names = next(lines, [])
        if "trial" in names and "attempt" in names:
            trial, attempt = names.index("trial"), names.index("attempt")
            for line in lines:
                with suppress(IndexError, ValueError):  # a half-written line, or someone's note
                    found.add((int(line[trial]), int(line[attempt])))
    return found


class TrialsFile:
    """Keeps trials.csv in step with the journal.

    New rows are normally appended. The file is written anew from the journals after a rewind, or if
    someone else has changed it. While a spreadsheet has it locked, writing raises PermissionError,
    and the rows wait for the next call.
    """

    def __init__(self, folder: Folder) -> None:
        record = folder.record
        self._folder, self._path = folder, folder.path / TRIALS_CSV
        self._column_names = [column.name for column in record.columns]
        self._session_cells = record.cells  # the participant, the session and the day
        # The rows that are yet to be appended, or None if the whole file must be written anew.
        self._waiting: list[Row] | None = None
        self._size = 0  # the file's size when it was last written
        # The last counted row and those after it, which a pause's answers may yet change.
        self._changeable_rows: list[Row] = []
        self._bytes_to_replace = 0  # outdated lines at the file's end, which waiting rows replace

    def begin(self, rows: list[Row]) -> None:
        """Write the file anew as a segment begins. `rows` are those that the journals hold."""
        self.copy_if_edited(rows, before="resume")
        with suppress(PermissionError):
            self._write_anew(rows, self._file_text(rows))

    def copy_if_edited(self, rows: list[Row], before: str) -> None:
        """If someone has edited the file, keep a copy, since it is about to be written anew.

        `rows` are those that the journals hold. `before` says what is about to happen, and goes
        into the copy's name, as in trials-before-resume-1.csv.
        """
        with suppress(FileNotFoundError, PermissionError):
            found = self._path.read_bytes()
            old, new = found.splitlines(), self._file_text(rows).encode().splitlines()
            # A resume may have added columns, so each line need only begin as it did.
            pairs = zip(old, new, strict=False)
            lines_match = all(new_line.startswith(old_line) for old_line, new_line in pairs)
            if len(old) > len(new) or not lines_match:
                names = (self._path.with_name(f"trials-before-{before}-{n}.csv") for n in count(1))
                next(path for path in names if not path.exists()).write_bytes(found)

    def finish(self) -> Path | None:
        """Bring the file up to date. If it is still locked, write another and return that."""
        self.catch_up()
        if self._waiting == []:  # nothing is left to write, which None would not mean
            return None
        self._path = self._path.with_name(fallback_csv_name(len(read_rows(self._folder))))
        self._waiting = None
        self.catch_up()
        return self._path

    def catch_up(self) -> None:
        """Write whatever the file lacks, unless it is locked."""
        self.add([])

    def add(self, events: Sequence[Event]) -> None:
        """Add the rows of these events, which are in the journal already."""
        names = {event.name for event in events}
        if self._waiting is None or "rewind" in names or not self._is_unchanged():
            self._waiting = None
        else:
            if "pause_answers" in names:  # the last rows will change, so they are written again
                self._bytes_to_replace += len(self._lines(self._changeable_rows).encode())
                self._waiting, self._changeable_rows = self._changeable_rows + self._waiting, []
            add_rows(self._waiting, events)
        with suppress(PermissionError):
            if self._waiting is None:
                rows = read_rows(self._folder)
                self._write_anew(rows, self._file_text(rows))
                return
            if self._waiting:
                with self._path.open("a", encoding="utf-8", newline="") as file:
                    if self._bytes_to_replace:
                        file.truncate(self._size - self._bytes_to_replace)
                    file.write(self._lines(self._waiting))
                self._changeable_rows = _from_last_counted(self._changeable_rows + self._waiting)
            self._note_up_to_date()

    def _write_anew(self, rows: list[Row], text: str) -> None:
        """Replace the file with the text of all the journals' rows."""
        in_journal = {(row["trial"], row["attempt"]) for row in rows}
        if attempts_in_csv(self._folder) - in_journal:
            return  # the journal is damaged, and the file is all that is left of some attempts
        replace_text(self._path, text)
        self._changeable_rows = _from_last_counted(rows)
        self._note_up_to_date()

    def _note_up_to_date(self) -> None:
        self._waiting, self._bytes_to_replace = [], 0
        self._size = self._path.stat().st_size

    def _is_unchanged(self) -> bool:
        """Whether the file is still there, with the size that it had when it was last written."""
        return self._path.exists() and self._path.stat().st_size == self._size

    def _file_text(self, rows: list[Row]) -> str:
        return _csv_text([self._column_names]) + self._lines(rows)

    def _lines(self, rows: list[Row]) -> str:
        """These rows as lines of CSV."""
        merged = (row | self._session_cells for row in rows)
        return _csv_text(
            [spreadsheet_safe(row.get(name)) for name in self._column_names] for row in merged
        )


def _from_last_counted(rows: list[Row]) -> list[Row]:
    """The last counted row, and those after it."""
    counted = [index for index, row in enumerate(rows) if row["counted"]]
    return rows[counted[-1] :] if counted else []


def _csv_text(lines: Iterable[list[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(lines)
    return text.getvalue()
