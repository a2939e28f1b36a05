"""The commands `run`, `dry-run` and `resume`.

Each reads its options into the library's objects, asks the experimenter what it must
(`rig.cli.prompts`), and has `rig.api` run the session while a `Terminal` shows its progress. It
then prints the summary and exits. The options' types are explained in `rig.cli.options`.

A `Visit` holds what the experimenter has entered, such as the id and the answers to the fields.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from rig.cli import cohort
from rig.cli.options import (
    AllowCode,
    Assignments,
    DataFolder,
    HandFile,
    Jobs,
    LearnerSpec,
    ParadigmOrStudy,
    Pilot,
    Regroup,
    Seed,
    SessionPath,
    StudyFile,
)
from rig.errors import InputError

if TYPE_CHECKING:
    from rig.api.outcome import Outcome
    from rig.cli.terminal import Terminal
    from rig.study import Study

_RIG_HELP = "A rig file, or a name from 'list'."
Console = Annotated[bool, Option("--console", help="Open the experimenter's window too.")]


def run(
    paradigm: ParadigmOrStudy = None,
    study_file: StudyFile = None,
    participant: Annotated[str | None, Option(metavar="ID", help="The participant's code.")] = None,
    rig: Annotated[str, Option("--rig", metavar="RIG", help=_RIG_HELP)] = "mouse",
    assignments: Assignments = None,
    pilot: Pilot = False,
    fields: Annotated[
        list[str] | None,
        Option("--field", metavar="NAME=VALUE", help="An answer to one of the study's fields."),
    ] = None,
    yes: Annotated[bool, Option("--yes", help="Ask nothing: start a new session.")] = False,
    regroup: Regroup = False,
    overrule: Annotated[
        bool, Option("--overrule", help="Start although the study objects, as to an early day.")
    ] = False,
    out: DataFolder = None,
    seed: Seed = None,
    learner: LearnerSpec = None,
    hand: HandFile = None,
    allow_code: AllowCode = False,
    console: Console = False,
) -> None:
    """Run a live session."""
    from rig.api import inputs, resuming, sessions
    from rig.cli.prompts import confirm, wants_resume
    from rig.study import ALL_QUESTIONS, Visit, preview
    from rig.study.fields import split_answers

    study = _open_study(paradigm, study_file, out, allow_code)
    hardware = inputs.open_rig(rig, allow_code)
    stand_in = inputs.stand_in_for_rig(hardware, learner, hand, allow_code)
    if participant is None:
        hint = "Add --participant ID, as in --participant P01."
        raise InputError("A live session needs a participant.", hint)
    visit = Visit(
        participant,
        simulated=hardware.simulated,
        pilot=pilot,
        assignments=assignments or (),
        answers=split_answers(fields or ()),
        regroup=regroup,
        rig=hardware.name,
        overruled=ALL_QUESTIONS if overrule else (),  # the study's objections that are set aside
    )
    foreseen = preview(study, visit)  # what would happen if the session started now
    with _terminal() as terminal:
        if foreseen.unfinished and wants_resume(foreseen.unfinished, yes):
            # Unless the user named a stand-in, the session goes on with the one that began it.
            chosen_stand_in = stand_in if learner or hand else None
            outcome = resuming.resume(
                foreseen.unfinished,
                hardware,
                chosen_stand_in,
                terminal,
                console=console,
                allow_code=allow_code,
            )
        else:
            visit = confirm(visit, foreseen, yes)
            outcome = sessions.run(
                study, visit, hardware, stand_in, terminal, seed=seed, console=console
            )
    _finish(terminal, outcome)


def dry_run(
    paradigm: ParadigmOrStudy = None,
    study_file: StudyFile = None,
    learner: LearnerSpec = None,
    hand: HandFile = None,
    watch: Annotated[bool, Option("--watch", help="Show it in a window, in real time.")] = False,
    participant: Annotated[
        str | None, Option(metavar="ID", help="With an id, days follow one another.")
    ] = None,
    assignments: Assignments = None,
    pilot: Pilot = False,
    regroup: Regroup = False,
    out: DataFolder = None,
    seed: Seed = None,
    rig: Annotated[
        str | None, Option("--rig", metavar="RIG", help="Take this rig's rate and screen.")
    ] = None,
    allow_code: AllowCode = False,
    console: Console = False,
    participants: cohort.Participants = None,
    spread: cohort.Spread = None,
    versus: cohort.Versus = None,
    learner_for: cohort.LearnerFor = None,
    store: cohort.Store = None,
    contrast: cohort.ContrastText = None,
    measure: cohort.Measure = None,
    where: cohort.Where = None,
    jobs: Jobs = None,
) -> None:
    """Run a session with a simulated participant, or a cohort, on a virtual clock."""
    from rig.api import inputs, sessions
    from rig.models.registry import DEFAULT_LEARNER, allowed
    from rig.study import Visit

    study = _open_study(paradigm, study_file, out, allow_code)
    stand_in = inputs.stand_in_of(learner, hand, allow_code)
    cohort_options = cohort.CohortOptions(
        participants, spread, versus, contrast, measure, where, jobs, learner_for, store
    )
    if cohort_options.asked(
        hand=hand, watch=watch, console=console, participant=participant, rig=rig
    ):
        # `allowed` marks a learner in a Python file as one that may run, if code is allowed.
        spec = allowed(learner or DEFAULT_LEARNER, allow_code)
        return cohort.run_cohort(study, cohort_options, spec, assignments or (), seed, allow_code)
    visit = Visit(
        participant or sessions.DRY_PARTICIPANT,
        simulated=True,
        pilot=pilot,
        assignments=assignments or (),
        regroup=regroup,
    )
    with _terminal() as terminal:
        outcome = sessions.dry_run(
            study,
            visit,
            stand_in,
            terminal,
            fresh=participant is None,  # without an id, no stored session counts as an earlier day
            seed=seed,
            rig=inputs.open_rig(rig, allow_code) if rig else None,
            watch=watch,
            console=console,
        )
    _finish(terminal, outcome, _learning_curve(outcome))


def resume(
    session: SessionPath,
    rig: Annotated[
        str | None, Option("--rig", metavar="RIG", help="Another rig than the session's own copy.")
    ] = None,
    hand: HandFile = None,
    allow_code: AllowCode = False,
    console: Console = False,
) -> None:
    """Go on with a session that stopped, at its unfinished trial."""
    from rig.api import inputs, resuming

    folder = resuming.find_unfinished(session)
    hardware = inputs.open_rig(rig, allow_code) if rig else None
    stand_in = inputs.stand_in_of(None, hand) if hand else None
    with _terminal() as terminal:
        outcome = resuming.resume(
            folder, hardware, stand_in, terminal, console=console, allow_code=allow_code
        )
    _finish(terminal, outcome)


def _open_study(
    paradigm: str | None, file: Path | None, out: Path | None, allow_code: bool
) -> "Study":
    """Open the study or the paradigm, whichever of the two the command was given."""
    from rig.api.inputs import open_study
    from rig.study import load_study

    if paradigm and file:
        raise InputError("The study names its own paradigm.", f"Leave out '{paradigm}'.")
    if file:
        return load_study(file, out, allow_code)
    if not paradigm:
        raise InputError("There is nothing to run.", "Name a paradigm, or add --study FILE.")
    return open_study(paradigm, out, allow_code)


@contextmanager
def _terminal() -> Iterator["Terminal"]:
    """Give the `Terminal` that shows a session, and end quietly on a Ctrl-C before it begins."""
    from rig.cli.terminal import open_terminal

    terminal = open_terminal()
    try:
        yield terminal
    except KeyboardInterrupt:  # once the session runs, Ctrl-C stops it and keeps its data instead
        if terminal.began:
            raise
        print("Stopped before the session began. Nothing was stored.")
        raise typer.Exit(1) from None


def _learning_curve(outcome: "Outcome") -> Path | None:
    """Draw a dry run's learning curve in its folder. Return the picture's path, if there is one."""
    from rig.report.learning import save_picture

    if outcome.plan.hides_groups:  # the curve shows the blocks and the perturbation
        return None
    recorder = outcome.recorder
    with suppress(OSError):  # on a full disk, the summary matters more
        return save_picture(recorder.folder.path, recorder.folder.record, recorder.rows)
    return None


def _finish(terminal: "Terminal", outcome: "Outcome", picture: Path | None = None) -> None:
    """Print the summary and exit: with 0 if the session is complete, and otherwise with 1."""
    terminal.summarise(outcome, picture)
    raise typer.Exit(0 if outcome.recorder.status == "complete" else 1)
