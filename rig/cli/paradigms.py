"""The `check` and `list` commands, and the two pictures that `check` can draw.

A `Summary` is the result of checking a paradigm. Its `sessions` are the combinations of a day and
factor levels that were rehearsed.
"""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from rig.cli.options import AllowCode, ParadigmName
from rig.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from rig.api.summary import Summary

MAX_PANELS = 12  # in the picture of the schedule, which has a panel for each session drawn
_LONGEST_NAME = 100  # characters of a paradigm's name that go into a picture's file name


def check(
    paradigm: ParadigmName,
    plot: Annotated[
        bool, Option("--plot", help="Draw the schedule, to NAME-schedule.png in this folder.")
    ] = False,
    timeline: Annotated[
        int | None,
        Option(
            metavar="TRIAL",
            min=1,
            help="Draw one trial of a dry run in time, to NAME-trial-N.png in this folder.",
        ),
    ] = None,
    allow_code: AllowCode = False,
) -> None:
    """Check a paradigm at every factor level, or a study or a rig file, and summarise it."""
    from rig.api.checking import RigSummary, check_any

    summary = check_any(paradigm, allow_code)
    if isinstance(summary, RigSummary):
        if plot or timeline:
            hint = f"Leave out {'--plot' if plot else '--timeline'}."
            raise InputError("A rig file has no schedule to draw.", hint)
        print(summary)
        return
    print(summary)
    if plot:
        _draw_schedule(summary)
    if timeline:
        _draw_timeline(summary, timeline)


def _draw_timeline(summary: "Summary", trial: int) -> None:
    """Draw a trial of the first session, as a simulated participant does it."""
    from tempfile import TemporaryDirectory

    from rig.api.functions import dry_run
    from rig.report.timeline import draw_timeline

    session = summary.sessions[0]
    name = summary.paradigm.name
    seed = session.conditions.seed
    title = ", ".join(filter(None, (name, summary.label([session]), f"trial {trial}")))
    # The session stays on disk, so that only one trial's samples have to be in memory.
    with TemporaryDirectory(prefix="reachrig-", ignore_cleanup_errors=True) as out:
        data = dry_run(summary.paradigm, factors=session.factors, seed=seed, out=out)
        figure = draw_timeline(data, trial, title)
    path = _save(figure, name, f"trial-{trial}")
    print(f"Timeline: {path}. The movement and the answers are a simulated participant's.")


def _save(figure: "Figure", name: str, ending: str) -> Path:
    """Save a figure in this folder as NAME-ENDING.png, and return its path."""
    from rig.api.starters import unwritable

    path = Path(re.sub(r"[^\w-]+", "-", name)[:_LONGEST_NAME] + f"-{ending}.png")
    try:
        figure.savefig(path, dpi=110)
    except OSError as error:
        raise unwritable(path, error) from None
    return path


def _draw_schedule(summary: "Summary") -> None:
    """Draw up to `MAX_PANELS` sessions, each with a day or factor level that no earlier one has."""
    from rig.paradigm.plot import draw
    from rig.paradigm.rehearsal import Rehearsal, rehearse
    from rig.paradigm.within_trial import named_in

    paradigm = summary.paradigm
    levels_drawn: set[tuple[str, object]] = set()
    panels: list[tuple[str, Rehearsal]] = []
    for session in summary.sessions:
        levels = {("day", session.day), *session.factors.items()}
        if levels - levels_drawn:
            rehearsal = session.rehearsal
            # To save time, `check` may have rehearsed only some rows of a long table.
            if rehearsal.sampled and len(panels) < MAX_PANELS:
                rehearsal = rehearse(paradigm, session.conditions)
            panels.append((summary.label([session]), rehearsal))
        levels_drawn |= levels
    # `named_in` gives the events and questions to mark, and `named` the values under `let`.
    figure = draw(paradigm.name, panels[:MAX_PANELS], named_in(paradigm), paradigm.named)
    path = _save(figure, paradigm.name, "schedule")
    left_out = f" (the first {MAX_PANELS} of {len(panels)})" if len(panels) > MAX_PANELS else ""
    print(
        f"Schedule{left_out}: {path}. What depends on the participant is drawn from a made-up one."
    )


def list_shipped() -> None:
    """List the paradigms, rig files and examples that ship."""
    from rig.files.shipped import FileKind, description, examples, shipped

    kinds: tuple[FileKind, ...] = ("paradigm", "rig")
    for kind in kinds:
        files = shipped(kind)
        print(f"{kind.title()}s")
        for name, path in files.items():
            print(f"  {name:<{max(map(len, files))}}  {description(path)}".rstrip())
    print(f"Examples\n  {', '.join(examples())}")
