"""The `report` command, which has `rig.report` write an HTML page about sessions."""

from pathlib import Path
from typing import Annotated

from typer import Option

from rig.cli.options import Include, SessionPaths, Simulated
from rig.cli.printing import print_warnings
from rig.cli.progress import session_counter
from rig.units import number_of


def report(
    sessions: SessionPaths,
    out: Annotated[Path, Option(metavar="DIR", help="Where report.html goes.")] = Path("report"),
    by: Annotated[
        list[str] | None, Option(metavar="FACTOR", help="Group by these factors only.")
    ] = None,
    include: Include = None,
    simulated: Simulated = False,
) -> None:
    """Write one HTML page about a session, or about several as a study."""
    from rig.report.write import PAGE, write_report

    with session_counter("Reading") as show_progress:
        page = write_report(
            sessions, out, by=by or (), include=include or (), simulated=simulated or None,
            on_progress=show_progress,
        )  # fmt: skip
    print_warnings(page.warnings)
    print(f"Report of {number_of(page.sessions, 'session')}: {out / PAGE}")
