"""Run an export, in such a way that a failure leaves no half-written files.

`export` checks the format, the tables and the destination. It has the format write into a temporary
folder within the destination, and only then moves the files into place.
"""

import os
import shutil
from collections.abc import Collection
from pathlib import Path

from rig.errors import InputError, JobError, Option, Place, Remedy, suggest
from rig.export.formats import FORMATS, Format
from rig.export.tidy import table_names
from rig.store.folder import ANOTHER_FOLDER, check_outside_sessions
from rig.store.pool import Pool


def export(
    pool: Pool,
    name: str,
    out: Path,
    *,
    overwrite: bool = False,
    tables: Collection[str] = (),
    is_anonymous: bool = False,
) -> list[Path]:
    """Write the sessions of `pool` into `out`, in the format `name`, and return the new files.

    `tables` names the tables to write, by default all. `is_anonymous` says that the pool has been
    made anonymous, and so must not land beside another export. No file in `out` is changed until
    the whole export has been written.
    """
    if (file_format := FORMATS.get(name.lower())) is None:
        raise InputError(f"'{name}' is not a format.", suggest(name, FORMATS))
    known = [table for table in table_names(pool) if table not in file_format.lacks]
    for table in tables:
        if table not in (*known, "sessions", "dictionary"):  # those two are always written
            problem = f"A {name} export of these sessions has no table '{table}'."
            raise InputError(problem, suggest(table, known))
    chosen = [table for table in known if table in tables or not tables]
    check_outside_sessions(out)
    if is_anonymous:
        _refuse_other_formats(file_format, out)
    existing = sorted({path for pattern in file_format.files for path in out.glob(pattern)})
    _check_free(existing, overwrite)
    temporary = out / f".unfinished-export-{os.getpid()}"
    try:
        temporary.mkdir(parents=True)
    except OSError as error:
        problem = f"Nothing can be written here: {error.strerror}."
        raise InputError(problem, ANOTHER_FOLDER, Place(out)) from None
    try:
        file_format.write(pool, temporary, chosen)
        source_of = {
            out / path.relative_to(temporary): path
            for path in sorted(temporary.rglob("*"))
            if path.is_file()
        }
        if left_over := [path for path in existing if path not in source_of]:
            problem = "This is no part of the new export, and would be taken for one."
            raise InputError(problem, "Remove it, or choose an empty folder.", Place(left_over[0]))
        _check_free([path for path in source_of if path.exists()], overwrite)
        for target, source in source_of.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            source.replace(target)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        raise JobError(f"The export did not finish. {where}{error.strerror or error}.") from None
    finally:
        shutil.rmtree(temporary, ignore_errors=True)
    return list(source_of)


def _refuse_other_formats(file_format: Format, out: Path) -> None:
    """Refuse a folder with an export in another format, as an anonymous export must.

    That export may hold dates and notes, and they would be shared with the folder.
    """
    patterns = [
        pattern
        for other in FORMATS.values()
        for pattern in other.files
        if other is not file_format
        and pattern != "README"  # any folder that is shared may have one
    ]
    if found := sorted(path for pattern in patterns for path in out.glob(pattern)):
        problem = "This seems to be part of another export, which may not be anonymous."
        raise InputError(problem, ANOTHER_FOLDER, Place(found[0]))


def _check_free(paths: list[Path], overwrite: bool) -> None:
    """Refuse files that exist already, unless they may be replaced and can be."""
    for path in paths:
        if not overwrite:
            hint = Remedy(
                "Choose another folder with {}, or replace it with {}.",
                Option("out"),
                Option("overwrite", True),
            )
            raise InputError("This file exists already.", hint, Place(path))
        try:  # Windows lets nobody write a file that Excel has open
            path.open("r+b").close()
        except OSError:
            problem = "This file is open in another program, such as Excel, or is read-only."
            raise InputError(problem, "Close it, and export again.", Place(path)) from None
