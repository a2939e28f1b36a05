"""Catch the experimenter's slips, such as a day that starts too early or on the wrong rig.

Before a session, each possible slip becomes a `Question`, to which the experimenter has to agree.
Afterwards, `slip_flags` finds the slips that were made, and gives a sentence about each for the
session's report.
"""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from rig.errors import InputError
from rig.store.folder import Folder, folders_below, participant_folder
from rig.study.file import Study, data_folder, studies_beside
from rig.study.spacing import (
    DEFAULT_SPACING,
    day_before,
    describe_gap,
    ended_at,
    rigs_of,
    spacing_of,
)

# The kinds of question.
ALL_QUESTIONS = (
    "new",  # the id has no session yet, so it may be mistyped
    "again",  # the participant has done this day already
    "early",  # too little time has passed since their last day
    "late",  # too much time has passed
    "other_rig",  # their last day was on another rig
    "outside_study",  # a paradigm was opened without the study file that runs it
)


class Question(NamedTuple):
    """Something that the experimenter should agree to before a session starts.

    `kind` is one of ALL_QUESTIONS, and `text` states the facts. A `strict` question stops the
    session unless the experimenter overrules it, even where nobody can be asked.
    """

    kind: str
    text: str
    strict: bool = False


def day_questions(
    study: Study, sessions: Sequence[Folder], day: int, rig: str
) -> Iterator[Question]:
    """Ask about a day that starts too early, too late, or on another rig than the one before.

    `sessions` are the participant's, and `rig` is the name of today's rig.
    """
    before = day_before(sessions, day)
    if before is None:
        return
    who = before.record.participant
    spacing = study.between_days or DEFAULT_SPACING  # the least and most time between two days
    gap_s = (datetime.now(UTC) - ended_at(before)).total_seconds()
    if kind := spacing.early_or_late(gap_s):
        text = f"{who}'s day {day} would start {describe_gap(before, gap_s, spacing)}"
        yield Question(kind, text, strict=kind == "early" and study.between_days is not None)
    if rig and (rigs_before := rigs_of(before)) and rig != rigs_before[-1]:
        last_rig = rigs_before[-1]
        text = f"{who} did day {before.record.day} on the rig '{last_rig}', but this is '{rig}'."
        yield Question("other_rig", text)


def study_questions(study: Study, participant: str, simulated: bool) -> Iterator[Question]:
    """Ask about a paradigm that was opened in place of the study file beside it."""
    if study.path or not study.paradigm.path:  # only a study that was read from a file has a path
        return
    for file in studies_beside(study.paradigm.path):
        text = f"The study {file} runs this paradigm, but the paradigm was opened without it."
        try:
            data = data_folder(file)
            is_in_study = any(
                folder.record.simulated == simulated and not folder.exclusions
                for folder in folders_below(participant_folder(data, participant))
            )
        except InputError:  # the study's data are out of reach, so nobody is known there
            yield Question("outside_study", text)
            continue
        would_seem_new = is_in_study and data.resolve() != study.data.resolve()
        if would_seem_new:
            text += f" {participant} has sessions in that study, and would count as new here."
        yield Question("outside_study", text, strict=would_seem_new)


def slip_flags(folder: Folder, others: Sequence[Folder]) -> list[str]:
    """Say what was amiss when a session started. `others` are its participant's other sessions."""
    record, rigs = folder.record, rigs_of(folder)
    flags = list(record.slips)  # the sentences that were stored when the session began
    if len(rigs) > 1:
        flags.append(f"It was begun on the rig '{rigs[0]}' and went on on '{rigs[-1]}'.")
    before = day_before(others, record.day)
    if before is None or (record.simulated and not rigs):  # a first day, or a dry run
        return flags
    gap_s = (record.started - ended_at(before)).total_seconds()
    spacing = spacing_of(folder)
    if kind := spacing.early_or_late(gap_s):
        flags.append(f"It started too {kind}: {describe_gap(before, gap_s, spacing)}")
    if rigs and (rigs_before := rigs_of(before)) and rigs[0] != rigs_before[-1]:
        flags.append(
            f"It ran on the rig '{rigs[0]}', and day {before.record.day} on '{rigs_before[-1]}'."
        )
    return flags
