"""Verify a stored session, for the command `replay --verify`.

Three things are checked. The session's journals must all be there and undamaged. The engine, fed
the logged readings and keys again, must make the same trial rows (see `rig.running.recompute`). And
trials.csv must agree with those rows.
"""

import csv
import io
from math import isclose
from typing import Any

from rig import units
from rig.engine.records import Row
from rig.errors import JobError
from rig.files.text import read_text
from rig.running.recompute import TOLERANCE, check_schedule, recompute
from rig.running.stored import is_edited, stored_conditions, stored_paradigm
from rig.store.folder import Folder
from rig.store.rows import TRIALS_CSV, fallback_csv_name, read_events, spreadsheet_safe, trial_rows
from rig.store.whole import damage
from rig.units import number_of

_MAX_CSV_BYTES = 10**9
_EARLIER_RELEASE = (
    "An earlier release ran this session, and the changelog lists the rules that have changed "
    "since. The record is what happened, and it is what loads and exports."
)
_CSV_IS_HARMLESS = "The journal is whole, and exports do not read that file."


def verify(folder: Folder, allow_code: bool = False) -> int:
    """Return how many rows agree. Raises JobError at the first thing that does not.

    `allow_code` lets the session's copy of the paradigm run its own Python files.
    """
    if problem := damage(folder, recount=True):
        raise JobError(problem)
    paradigm, events = stored_paradigm(folder, allow_code), read_events(folder)
    conditions = stored_conditions(folder, events)
    edited = is_edited(folder, paradigm)  # whether the copy was changed after the session began
    try:
        check_schedule(paradigm, conditions, events)
        recompute(folder, paradigm, conditions, edited)
    except JobError as error:
        if folder.record.format_version == 1 and not edited:
            raise JobError(f"{error} {_EARLIER_RELEASE}") from None
        raise
    rows = trial_rows(events)
    # After a crash, the file may be behind the journal or end in half a line.
    if folder.record.status in ("complete", "stopped"):
        # The participant, session and day come from session.json, where they can be corrected.
        _compare_csv(folder, [row | folder.record.cells for row in rows])
    return len(rows)


def _compare_csv(folder: Folder, rows: list[Row]) -> None:
    """Raise JobError unless trials.csv has these rows.

    If a spreadsheet had that file locked, the one that was written in its place is checked.
    """
    path = folder.path / fallback_csv_name(len(rows))
    if not path.exists():
        path = folder.path / TRIALS_CSV
    if not path.exists():
        raise JobError(f"{TRIALS_CSV} is missing. {_CSV_IS_HARMLESS}")
    reader = csv.DictReader(io.StringIO(read_text(path, _MAX_CSV_BYTES)))
    lines = [line for line in reader if any(line.values())]
    if len(lines) != len(rows):
        counts = f"{number_of(len(lines), 'row')}, but the session has {len(rows)}"
        raise JobError(f"{path.name} has {counts}. {_CSV_IS_HARMLESS}")
    names = [column.name for column in folder.record.columns]
    for name in names:
        if name not in (reader.fieldnames or ()):
            raise JobError(f"{path.name} has no column '{name}'. {_CSV_IS_HARMLESS}")
    for row, line in zip(rows, lines, strict=True):
        for name in names:
            if not _cell_matches(line[name], row.get(name)):
                where = f"Trial {row['trial']}, attempt {row['attempt']}"
                found = f"{name} is '{line[name] or ''}' in {path.name}"
                raise JobError(
                    f"{where}: {found}, {row.get(name)!r} in the replay. {_CSV_IS_HARMLESS}"
                )


def _cell_matches(text: str | None, cell: Any) -> bool:
    """Whether a text in the file shows the value `cell`. A spreadsheet may have rounded it."""
    if text is None:  # the line has been cut
        return False
    if text == ("" if cell is None else str(spreadsheet_safe(cell))):
        return True
    number_and_unit = units.split(text) if isinstance(cell, int | float) else None
    if not number_and_unit:
        return False
    return isclose(number_and_unit[0], cell, rel_tol=1e-5, abs_tol=TOLERANCE)
