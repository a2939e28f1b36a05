"""The commands that look after a study's sessions: list, correct, annotate and back up.

`rig.study` does the work. Each function here reads a command's options and prints the result, and
its docstring is the command's help. In that help, a session stands for a day when it counts as that
day's session, so that the participant goes on to the next day.
"""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from rig.cli.options import SESSIONS, AllowCode, DataFolder
from rig.cli.printing import print_warnings
from rig.cli.progress import session_counter
from rig.errors import InputError, Place

if TYPE_CHECKING:
    from rig.store.folder import Folder

OneSession = Annotated[Path, Argument(metavar="SESSION", help="The session's folder.")]
Reason = Annotated[str, Option(metavar="TEXT", help="Why. It is kept with the session.")]
StudyPath = Annotated[Path, Argument(metavar="STUDY", help="The study file.")]
Fields = Annotated[
    list[str] | None, Option("--field", metavar="NAME=VALUE", help="The right answer to a field.")
]
Day = Annotated[int | None, Option(metavar="N", help="The day that the session stands for.")]
Undo = Annotated[bool, Option("--undo", help="Take this correction back.")]


def sessions(
    where: Annotated[
        Path, Argument(metavar="[DIR|STUDY]", help="A data folder, or a study file.")
    ] = SESSIONS,
) -> None:
    """List stored sessions, with their groups and what became of them."""
    from rig.paradigm.kinds import level_text
    from rig.store.folder import folders_below
    from rig.study.file import data_folder, hides_groups
    from rig.study.spacing import rigs_of

    if where != SESSIONS and not where.exists():  # the default data folder need not exist yet
        raise InputError("There is no such file or folder.", "Check the name.", Place(where))
    data = data_folder(where)
    # Whether to hide the groups. A study file, if one was named, decides for all its sessions.
    # Otherwise each session says whether they were hidden when it ran.
    study_hides = hides_groups(where) if data != where else None
    lines = [("Participant", "Day", "Group", "Rig", "State", "Folder")]
    problems = []
    for folder in folders_below(data):
        if problem := folder.damage:
            problems.append(f"{folder.path}: {problem}")
        try:
            record = folder.record
        except InputError:
            lines.append(("?", "?", "", "", "damaged", str(folder.path)))
            continue
        group = ", ".join(f"{name}={level_text(level)}" for name, level in record.factors.items())
        is_hidden = record.hide_groups if study_hides is None else study_hides
        if group and is_hidden:
            group = "hidden"
        who, day, rig = record.participant, str(record.day), ", ".join(rigs_of(folder))
        lines.append((who, day, group, rig, folder.state, str(folder.path)))
    if len(lines) == 1:
        print(f"There is no session in {data}.")
        return
    _print_table(lines)
    print_warnings(problems)


def due(
    study_file: StudyPath,
    out: DataFolder = None,
    simulated: Annotated[bool, Option("--simulated", help="List simulated participants.")] = False,
    allow_code: AllowCode = False,
) -> None:
    """List who has a session still to come, and when it should start."""
    from rig import study

    def local_time(moment: datetime | None) -> str:
        return f"{moment.astimezone():%a %Y-%m-%d %H:%M}" if moment else ""

    lines = [
        (
            entry.participant,
            str(entry.day),
            entry.state,
            local_time(entry.earliest),
            local_time(entry.latest),
        )
        for entry in study.due(study.load_study(study_file, out, allow_code), simulated)
    ]
    if lines:
        _print_table([("Participant", "Day", "State", "From", "Until"), *lines])
    else:
        print("Nobody has a session still to come.")


def backup(study_file: StudyPath, out: DataFolder = None, allow_code: AllowCode = False) -> None:
    """Bring a study's backup up to date, and compare every file with its copy."""
    from rig import study

    loaded = study.load_study(study_file, out, allow_code)
    with session_counter("Backing up") as count:
        problems = study.back_up_study(loaded, count)
    if problems:
        print_warnings(problems)
        raise Exit(1)
    print(f"Every session that has ended has a verified copy in {loaded.backup}")


def _print_table(lines: Sequence[Sequence[str]]) -> None:
    """Print these lines of cells, with each column padded to one width."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def void(session: OneSession, reason: Reason, undo: Undo = False) -> None:
    """Take a session out of its study. Its data are kept."""
    from rig import study

    _report_correction(study.void(session, reason, undo))


def count_as_done(session: OneSession, reason: Reason, undo: Undo = False) -> None:
    """Let a session that stopped early stand for its day."""
    from rig import study

    _report_correction(study.count_as_done(session, reason, undo))


def relabel(
    session: OneSession,
    reason: Reason,
    participant: Annotated[str | None, Option(metavar="ID", help="The right id.")] = None,
    pilot: Annotated[bool | None, Option("--pilot/--no-pilot", help="Whether it was one.")] = None,
    fields: Fields = None,
    day: Day = None,
) -> None:
    """Give a session another participant's id, or say whether it was a pilot."""
    from rig import study
    from rig.cli.prompts import ask_field, can_ask
    from rig.study.corrections import unanswered

    if participant is None and pilot is None:
        if fields or day is not None:
            return correct(session, reason, fields, day)
        raise InputError("There is no new label.", "Add --participant ID, --pilot or --no-pilot.")
    folder = study.relabel(session, reason, participant, pilot, _split_answers(fields or ()), day)
    # With a new id, the session may lack answers to fields. A person at the terminal is asked.
    if participant and can_ask(yes=False) and (missing := unanswered(folder)):
        folder = study.correct(folder, reason, {field.name: ask_field(field) for field in missing})
    _report_correction(folder)


def correct(session: OneSession, reason: Reason, fields: Fields = None, day: Day = None) -> None:
    """Correct a participant's fields, or the day that a session stands for."""
    from rig import study

    if not fields and day is None:
        raise InputError("There is nothing to correct.", "Add --field NAME=VALUE or --day N.")
    from rig.store.folder import one_session

    folder = one_session(session)
    _report_correction(study.correct(folder, reason, _split_answers(fields or ()), day))


def note(
    session: OneSession, text: Annotated[str, Argument(metavar="TEXT", help="The note.")]
) -> None:
    """Add a note to a session that has ended. Reports show it."""
    from rig import study

    folder = study.add_note(session, text)
    print(f"The note is kept with {folder.path}")
    print_warnings(study.back_up(folder))


def _split_answers(texts: Sequence[str]) -> dict[str, str]:
    """Read each --field NAME=VALUE into a dict."""
    from rig.study.fields import split_answers

    return split_answers(texts)


def _report_correction(folder: "Folder") -> None:
    """Print what was corrected and what is still amiss, and bring the backup up to date."""
    from rig.study import back_up
    from rig.study.corrections import conflicts_with_other_sessions, describe_latest, unanswered

    print(*describe_latest(folder), sep="\n")
    print(f"Nothing was deleted. The session ({folder.state}) is in {folder.path}")
    # A session has `exclusions` if it is voided or a pilot.
    if not folder.exclusions and (missing := unanswered(folder)):
        wanted = " ".join(f"--field {field.name}=VALUE" for field in missing)
        print(
            f"{folder.record.participant}'s fields are asked at their next session. To give them "
            f'now: reachrig correct "{folder.path}" {wanted} --reason TEXT'
        )
    print_warnings([*conflicts_with_other_sessions(folder), *back_up(folder)])
