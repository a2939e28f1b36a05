"""The `analyze` command, which repeats a published paper's analysis on a lab's own trials."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from rig.cli.options import Columns, Include, ResultsFolder, Sheet, TrialSources, read_columns
from rig.cli.printing import print_written

_PAPERS = "sugiyama-2023, herzfeld-2014, leow-2020, galea-2015 or izawa-2011."


def analyze(
    paper: Annotated[str, Argument(metavar="PAPER", help=_PAPERS)],
    inputs: TrialSources,
    out: ResultsFolder = Path("analysis"),
    column: Columns = None,
    sheet: Sheet = None,
    include: Include = None,
) -> None:
    """Work out a paper's own measures from sessions of its paradigm."""
    from rig.fit import analyze as analyze_paper
    from rig.store.folder import check_outside_sessions

    check_outside_sessions(out)
    found = analyze_paper(
        paper, inputs, columns=read_columns(column or []), sheet=sheet, include=include or ()
    )
    written = found.save(out)
    for note in found.notes:
        print(note)
    # These are the means of each group, and what is estimated from everyone together.
    for table in (found.groups, found.estimates):
        if table is not None:
            if table["paradigm"].nunique() == 1:
                table = table.drop(columns="paradigm")
            print(table.to_string(index=False, float_format="{:.3g}".format, na_rep=""), end="\n\n")
    print("low and high are a 95% interval over people.")
    print_written(written, out)
