"""The `export` command, which writes sessions in formats that other programs read.

It gathers the sessions in a `Pool`, and `rig.export.job` writes the files.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from rig.cli.options import Include, SessionPaths, Simulated
from rig.cli.printing import print_warnings
from rig.cli.progress import session_counter
from rig.units import number_of

if TYPE_CHECKING:
    from rig.store.folder import Folder

MAX_LISTED = 8  # files whose names are printed


def export(
    sessions: SessionPaths,
    out: Annotated[Path, Option(metavar="DIR", help="Where the files go.")] = Path("export"),
    form: Annotated[
        str, Option("--format", metavar="FORMAT", help="csv, parquet, mat or bids.")
    ] = "csv",
    tables: Annotated[
        list[str] | None,
        Option(metavar="NAMES", help="Write only these tables, as in trials,events."),
    ] = None,
    cutoff: Annotated[
        str, Option(metavar="HZ", help="The cut-off of the filter for kinematics. [default: 10]")
    ] = "",
    simulated: Simulated = False,
    include: Include = None,
    anonymize: Annotated[
        bool, Option("--anonymize", help="Leave out dates, notes, paths and free text.")
    ] = False,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace the files of an earlier export.")
    ] = False,
) -> None:
    """Write sessions as CSV, Parquet, MATLAB files or a BIDS data set."""
    from rig import units
    from rig.analysis.kinematics import CUTOFF_HZ
    from rig.export import anonymous, job
    from rig.store.pool import Pool
    from rig.store.tables import Tables
    from rig.study.changes import paradigm_changes
    from rig.study.file import choice_fields, data_folder

    cutoff_hz = units.number(cutoff.lower().removesuffix("hz")) if cutoff else CUTOFF_HZ
    pool = Pool(map(data_folder, sessions), simulated or None, include or (), cutoff_hz)
    warnings = paradigm_changes(pool.folders)  # sessions that ran different versions of a paradigm
    if anonymize:
        # `choice_fields` lists a study's fields whose answers are picked from a list, not typed.
        anonymous.anonymize(pool, choice_fields)
    attempts: list[int] = []  # how many each exported session has

    def after_session(session: Tables) -> None:
        """Collect a session's warnings and move the progress bar, once it has been exported."""
        warnings.extend(session.warnings())
        attempts.append(len(session.trials))
        show_progress(len(attempts), len(pool.folders))

    pool.on_read = after_session
    names = [name for option in tables or () for name in option.replace(",", " ").split()]
    with session_counter("Exporting") as show_progress:
        files = job.export(
            pool, form, out, overwrite=overwrite, tables=names, is_anonymous=anonymize
        )
    _print_result(pool.folders, sum(attempts), files, out)
    print_warnings(warnings)


def _print_result(folders: Sequence["Folder"], attempts: int, files: list[Path], out: Path) -> None:
    """Say what was exported to which files, and which sessions are not complete."""
    records = [folder.record for folder in folders]
    what = number_of(len(records), "simulated session" if records[0].simulated else "session")
    people = number_of(len({record.participant for record in records}), "participant")
    print(f"Exported {what} of {people}, with {number_of(attempts, 'attempt')}, to {out}")
    if len(files) <= MAX_LISTED and all(path.parent == out for path in files):
        print(f"  {', '.join(path.name for path in files)}")
    else:
        print(f"  {number_of(len(files), 'file')}")
    for folder in folders:
        if (status := folder.record.status) != "complete":
            print(f"Not complete ({status}), and exported as far as it goes: {folder.path}")
