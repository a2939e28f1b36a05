"""Find a session's flags: sentences that say what someone should know before they trust its data.

Examples are "Resumed 2 times." and "The device was lost 1 time." The page of one session shows its
flags at the top, and the page of a study lists those of all its sessions in a table.

A session's `attempts` has a row for every attempt, and its `rows` only the counted ones. Its
`incidents` are the events of trouble with the rig, and of blocks that were skipped or restarted.
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from rig.engine.records import Event, Row
from rig.paradigm.kinds import level_text
from rig.report.forces import force_flags
from rig.report.results import SessionResults
from rig.report.trials import ALIGNED_ANGLES, filled_cells
from rig.running import incidents
from rig.store.folder import Folder
from rig.store.record import SessionRecord
from rig.study.changes import versions
from rig.study.corrections import describe
from rig.study.slips import slip_flags
from rig.units import number_of

# A session is flagged if it has more than these shares of its ticks, frames and attempts.
MAX_LATE_TICK_SHARE = 0.001
MAX_DROPPED_FRAME_SHARE = 0.01
MAX_INTERRUPTED_SHARE = 0.02
MAX_FAULT_SHARE = 0.2
MAX_INCIDENTS = 5  # of one kind of trouble with the rig, that are listed one by one
# The names of the events that are logged when something is lost, each with its flag's first words.
_LOSSES = {
    "device": "The device was lost",
    "device.left": "The left hand's device was lost",
    "device.right": "The right hand's device was lost",
    "focus": "The participant's window lost the keyboard",
}


def pilot_and_correction_flags(record: SessionRecord) -> list[str]:
    """Say whether a session was a pilot, and what was changed afterwards, such as voiding it."""
    corrections = [describe(correction) for correction in record.corrections]
    return ["A pilot.", *corrections] if record.pilot else corrections


def session_flags(session: SessionResults, others: Sequence[Folder] = ()) -> list[str]:
    """List all that is unusual about a session. `others` are its participant's other sessions."""
    return [
        *_course_flags(session),
        *slip_flags(session.folder, others),  # the experimenter's mistakes, such as an early start
        *_experimenter_flags(session),
        *_incident_flags(session),
        *force_flags(session.rows),
        *_quality_flags(session),
    ]


def _course_flags(session: SessionResults) -> list[str]:
    """Flag a session that did not run straight through, or not as the study planned it."""
    record = session.record
    flags = []
    if record.status != "complete":
        how = session.folder.state.partition(",")[0].capitalize()  # such as 'Stopped' or 'Failed'
        flags.append(f"{how} after {len(session.rows)} of about {record.expected_trials} trials.")
        if record.segments and (why := record.segments[-1].why):
            flags.append(why)
    flags += pilot_and_correction_flags(record)
    if record.day_as_run not in (None, record.day):
        flags.append(f"It counts as day {record.day}, but ran day {record.day_as_run}'s schedule.")
    if len(record.segments) > 1:
        flags.append(f"Resumed {number_of(len(record.segments) - 1, 'time')}.")
    if record.given:  # the paradigm's named values that were replaced with --set
        given = ", ".join(f"{name}={level_text(value)}" for name, value in record.given.items())
        flags.append(f"Set by hand: {given}.")
    return flags


def _experimenter_flags(session: SessionResults) -> list[str]:
    """The blocks that were skipped or started again, and every note."""
    flags = []
    for event in session.incidents:
        if event.name == "advance":  # the schedule moved on, here at the experimenter's command
            before = [row for row in session.attempts if row["end_s"] <= event.t_s]
            when = "before the first trial"
            if before:
                block = f" (in “{before[-1]['block']}”)" if before[-1]["block"] else ""
                when = f"after trial {before[-1]['trial']}{block}"
            what = "skipped" if event.value == "skip_block" else "started again"
            flags.append(f"A block was {what} {when}.")
    notes = [event.value for event in session.notes if event.name == "note"]
    notes += [note["text"] for note in session.record.notes]
    for text, count in Counter(notes).items():
        flags.append(f"Note: {text}" if count == 1 else f"Note, {count} times: {text}")
    return flags


def _incident_flags(session: SessionResults) -> list[str]:
    """Flag what went wrong with the rig, such as a lost device or a display that was restarted."""
    kinds: dict[str, list[Event]] = {}
    for event in session.incidents:
        kinds.setdefault(event.name, []).append(event)
    flags = []
    for kind, events in kinds.items():
        if kind in _LOSSES:
            flags.append(f"{_LOSSES[kind]} {number_of(len(events), 'time')}.")
        elif kind != "advance":
            flags += [incidents.describe(event) for event in events[:MAX_INCIDENTS]]
            if len(events) > MAX_INCIDENTS:
                flags.append(f"That happened {len(events)} times in all.")
    return flags


def _quality_flags(session: SessionResults) -> list[str]:
    """Flag lost samples, poor timing, many faults, and a screen that was not measured."""
    totals = session.quality.totals
    flags = []
    written = sum(segment.ticks for segment in session.record.segments)
    if totals["ticks"] < written:
        flags.append(f"Only {totals['ticks']:,} of {written:,} samples can be read.")
    outcomes = Counter(row["outcome"] for row in session.attempts)
    attempts = outcomes.total()
    frames = totals["frames"] + totals["dropped_frames"]
    faults = attempts - outcomes["ok"] - outcomes["interrupted"]
    for count, total, largest_share, what in (
        (totals["late_ticks"], totals["ticks"], MAX_LATE_TICK_SHARE, "ticks were late"),
        (totals["dropped_frames"], frames, MAX_DROPPED_FRAME_SHARE, "frames were dropped"),
        (outcomes["interrupted"], attempts, MAX_INTERRUPTED_SHARE, "attempts were interrupted"),
        (faults, attempts, MAX_FAULT_SHARE, "attempts ended in a fault, such as being too slow"),
    ):
        if count > largest_share * total:
            flags.append(f"{count:,} of {total:,} {what} ({count / total:.1%}).")
    if any(session.screen_values("size_estimated")):
        flags.append("The screen's size was only estimated, so lengths may be off.")
    if not all(session.screen_values("vsync")):
        flags.append(
            "The screen's refresh rate could not be measured (no vertical sync), so onsets are "
            "less exact."
        )
    return flags


def study_flags(sessions: Sequence[SessionResults]) -> list[list[str]]:
    """List each session's flags, with those that show only beside the study's other sessions."""
    # The sessions that did not run their paradigm's commonest version.
    of_rarer_version: set[Path] = set()
    # For each paradigm, `versions` gives a list of folders for each version of its files.
    for folders_by_version in versions(session.folder for session in sessions).values():
        commonest = max(folders_by_version, key=len)
        for folders in folders_by_version:
            if folders is not commonest:
                of_rarer_version.update(folder.path for folder in folders)
    of_person: dict[tuple[str, str], list[SessionResults]] = {}
    for session in sessions:
        record = session.record
        of_person.setdefault((record.participant, record.paradigm), []).append(session)
    flags_of_each = []
    for session in sessions:
        record = session.record
        folders = [
            other.folder
            for other in of_person[record.participant, record.paradigm]
            if other is not session
        ]
        others = [folder.record for folder in folders]
        flags = session_flags(session, folders)
        if session.folder.path in of_rarer_version:
            flags.append("It ran another version of the paradigm than the most common one.")
        if any(other.factors != record.factors for other in others):
            flags.append("The participant was in another group in another session.")
        if any(other.day == record.day for other in others):
            flags.append("The participant has another session of this day; they are averaged.")
        if _lacks_aligned_angles(session.rows):
            flags.append("It has no baseline reach, so it is missing from aligned curves.")
        flags_of_each.append(flags)
    return flags_of_each


def _lacks_aligned_angles(rows: Sequence[Row]) -> bool:
    """Whether a hand has angles that should have been aligned, and none of them could be."""
    return any(
        aligned.column in rows[0] and not filled_cells(rows, aligned.column)
        for recorded, aligned in ALIGNED_ANGLES.items()
        if filled_cells(rows, recorded.column)
    )
