"""Verify a stored session: it is whole, its rows follow from its inputs, and trials.csv agrees.

A session is whole if its journals are all there and undamaged. Its rows follow from its inputs if
the engine, fed the logged readings and keys again, makes the same rows. It is edited if its copy of
the paradigm has been changed since it began.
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
from rig.store.rows import TRIALS_CSV, as_text, fallback_csv_name, read_events, trial_rows
from rig.store.whole import damage
from rig.units import number_of

_MAX_CSV_BYTES = 10**9
_EARLIER_RELEASE = (
    "An earlier release ran this session, and the changelog lists the rules that have changed "
    "since. The record is what happened, and it is what loads and exports."
)
_NOT_READ = "The journal is whole, and exports do not read that file."


def verify(folder: Folder, allow_code: bool = False) -> int:
    """Return how many rows agree. Raises JobError at the first thing that does not."""
    if problem := damage(folder, recount=True):
        raise JobError(problem)
    paradigm, events = stored_paradigm(folder, allow_code), read_events(folder)
    conditions = stored_conditions(folder, events)
    edited = is_edited(folder, paradigm)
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
        _compare_csv(folder, [row | folder.record.cells for row in rows])
    return len(rows)


def _compare_csv(folder: Folder, rows: list[Row]) -> None:
    path = folder.path / fallback_csv_name(len(rows))
    if not path.exists():
        path = folder.path / TRIALS_CSV
    if not path.exists():
        raise JobError(f"{TRIALS_CSV} is missing. {_NOT_READ}")
    reader = csv.DictReader(io.StringIO(read_text(path, _MAX_CSV_BYTES)))
    lines = [line for line in reader if any(line.values())]
    if len(lines) != len(rows):
        counts = f"{number_of(len(lines), 'row')}, but the session has {len(rows)}"
        raise JobError(f"{path.name} has {counts}. {_NOT_READ}")
    names = [column.name for column in folder.record.columns]
    for name in names:
        if name not in (reader.fieldnames or ()):
            raise JobError(f"{path.name} has no column '{name}'. {_NOT_READ}")
    for row, line in zip(rows, lines, strict=True):
        for name in names:
            if not _shows(line[name], row.get(name)):
                where = f"Trial {row['trial']}, attempt {row['attempt']}"
                found = f"{name} is '{line[name] or ''}' in {path.name}"
                raise JobError(f"{where}: {found}, {row.get(name)!r} in the replay. {_NOT_READ}")


def _shows(text: str | None, cell: Any) -> bool:
    """Whether a cell of the file shows this value. A spreadsheet may have rounded a number."""
    if text is None:  # the line has been cut
        return False
    number = units.split(text) if isinstance(cell, int | float) else None
    if number and isclose(number[0], cell, rel_tol=1e-5, abs_tol=TOLERANCE):
        return True
    return text == ("" if cell is None else str(as_text(cell)))
