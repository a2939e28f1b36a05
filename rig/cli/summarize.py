"""The `summarize` command, and the tables that it prints.

`rig.summaries` works out each group's mean in each window of trials, and the contrasts.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from rig.cli.options import Columns, Include, ResultsFolder, Sheet, TrialSources, read_columns
from rig.cli.printing import print_written
from rig.errors import InputError
from rig.paradigm.windows import FORMS, Window

if TYPE_CHECKING:
    import pandas as pd

_MAX_PRINTED = 24  # rows of a table, or notes


def summarize(
    inputs: TrialSources,
    window: Annotated[
        list[str] | None,
        Option(metavar="NAME=TRIALS", help=f"By default the paradigm's windows. {FORMS}"),
    ] = None,
    baseline: Annotated[
        str | None,
        Option(
            metavar="TRIALS|none", help="Subtract these trials' mean. By default the paradigm's."
        ),
    ] = None,
    by: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Each level is a group. May be repeated.")
    ] = None,
    out: ResultsFolder = Path("summary"),
    measure: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="What is averaged. By default the hand angle, or a field's compensation.",
        ),
    ] = None,
    flip: Annotated[
        str | None,
        Option(metavar="COLUMN|perturbation|none", help="What gives each trial its sign."),
    ] = None,
    column: Columns = None,
    sheet: Sheet = None,
    participants: Annotated[
        Path | None, Option(metavar="FILE", help="A table of each participant's group.")
    ] = None,
    keep_outliers: Annotated[bool, Option("--keep-outliers", help="Leave no trial out.")] = False,
    outlier_limit: Annotated[
        float | None, Option(metavar="X", help="Leave out only the values further from zero.")
    ] = None,
    include: Include = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an earlier summary.")] = False,
) -> None:
    """Compare groups' means in windows of trials, and draw a figure."""
    windows, columns = _read_windows(window or []), read_columns(column or [])

    from rig import summaries
    from rig.summaries.results import check_folder

    check_folder(out, overwrite)
    summary = summaries.summarize(
        inputs, windows, baseline=baseline, by=by or (), measure=measure, flip=flip,
        columns=columns, sheet=sheet, participants=participants, keep_outliers=keep_outliers,
        outlier_limit=outlier_limit, include=include or (),
    )  # fmt: skip
    written = summary.save(out, overwrite=overwrite)
    for note in summary.notes[-_MAX_PRINTED:]:
        print(note)
    _print_table(summary.groups)
    _print_table(summary.contrasts.drop(columns=["paired", "n_first", "n_second", "sem"]))
    print()
    print_written(written, out)
    if summary.warnings:
        print("Read the warnings above, which notes.txt has too, before you use these results.")


def _read_windows(texts: list[str]) -> dict[str, str]:
    """Read each --window NAME=TRIALS. A block or a range with no name is its own name."""
    windows = {}
    for text in texts:
        name, equals, trials = (part.strip() for part in text.partition("="))
        if name in windows:
            raise InputError(f"--window gives {name} twice.", "Give each its own name.")
        windows[name] = trials if equals else name
        Window.read(windows[name])  # refuse a wrong one before the slow imports
    return windows


def _print_table(table: "pd.DataFrame") -> None:
    if len(table):
        shown = table.head(_MAX_PRINTED)
        print("\n" + shown.to_string(index=False, na_rep="", float_format="{:.4g}".format))
    if len(table) > _MAX_PRINTED:
        print(f"And {len(table) - _MAX_PRINTED} more rows.")
