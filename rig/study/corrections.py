"""Correct a stored session, or add a note to it.

A session can be voided, counted as done although it stopped early, given to another participant, or
have its day or its participant's fields corrected. The public functions here do these things, for
the commands and the launcher, and put the corrections into words.

Every correction is made in session.json, which also keeps its reason and the old value. The journal
is never touched.

A session's `Folder` gives session.json as `record`. Its `exclusions` hold 'voided' or 'pilot' if
the session is either, and it is `done` if it is complete or is counted as done.
"""

from collections.abc import Mapping
from contextlib import ExitStack, suppress
from itertools import takewhile
from typing import Any

from rig.errors import InputError, Option, Place, Remedy
from rig.running.plan import utc_now
from rig.running.prepare import sessions_of
from rig.store.folder import AnySession, Folder, one_session, participant_folder
from rig.store.record import Correction, SessionRecord
from rig.store.rows import TrialsFile, read_rows
from rig.study.fields import Answer, Field, read_answers
from rig.study.file import read_fields, study_file_of

MAX_NOTE_LENGTH = 2000
_FIELDS_KEY = "participant_fields"  # in session.json


def void(folder: AnySession, reason: str, undo: bool = False) -> Folder:
    """Take a session out of its study without deleting it, or with `undo` put it back.

    It then does not count for the participant's days, for `past()` in expressions, for the
    balancing of groups, or in anything that combines sessions.
    """
    return _store(one_session(folder), reason, voided=not undo)


def count_as_done(folder: AnySession, reason: str, undo: bool = False) -> Folder:
    """Let a session that stopped early stand for its day. Its `status` stays as it was."""
    folder = one_session(folder)
    if folder.record.status == "complete":
        raise InputError("This session is complete already.", place=Place(folder.path))
    return _store(folder, reason, counted_as_done=not undo)


def add_note(folder: AnySession, text: str) -> Folder:
    """Add a note to a session that has ended. Reports show it."""
    text = text.strip()
    if not 0 < len(text) <= MAX_NOTE_LENGTH:
        raise InputError(f"A note needs from 1 to {MAX_NOTE_LENGTH:,} characters.")
    folder = one_session(folder)
    with folder.locked():
        folder.refresh()
        _save(folder, notes=[*folder.record.notes, {"utc": utc_now(), "text": text}])
    return folder


def correct(
    folder: AnySession,
    reason: str,
    fields: Mapping[str, object] | None = None,
    day: int | None = None,
) -> Folder:
    """Correct a participant's fields, in all their sessions, or the day that a session stands for.

    An empty answer, or None, means that it was declined. A corrected day changes where the
    session counts; the trials that it ran stay what they were.
    """
    _require_reason(reason)
    folder = Folder(one_session(folder).path)  # a new `Folder` reads session.json afresh
    answers = _checked_answers(folder, fields, day)
    changed = _set_fields_and_day(folder, reason, answers, day)
    if not changed:
        raise _changes_nothing(folder)
    return Folder(folder.path)


def _checked_answers(
    folder: Folder, fields: Mapping[str, object] | None, day: int | None
) -> dict[str, Answer]:
    """Refuse an impossible day or answer, and return the answers' values."""
    days = folder.record.days or 1
    if day is not None and not 1 <= day <= days:
        raise InputError(f"There is no day {day}.", f"Choose from 1 to {days}.", Place(folder.path))
    typed = {name: "" if text is None else str(text) for name, text in (fields or {}).items()}
    return read_answers(fields_of(folder), typed) if typed else {}


def _set_fields_and_day(
    folder: Folder, reason: str, answers: dict[str, Answer], day: int | None
) -> bool:
    """Store answers in all of a participant's sessions, and the day in this one.

    Returns whether anything changed.
    """
    sessions = [folder, *siblings(folder)]
    _refuse_running(sessions)
    changed = False
    for session in sessions:
        changes: dict[str, Any] = {}
        if answers:
            changes[_FIELDS_KEY] = session.record.participant_fields | answers
        if day is not None and session is folder:
            changes["day"] = day
        changed |= _store_if_new(session, reason, **changes)
    return changed


def fields_of(folder: Folder) -> tuple[Field, ...]:
    """The fields of a session's study, or if its file is gone, those that the session has had."""
    if file := study_file_of(folder):
        return read_fields(file)
    answers: dict[str, Answer] = {}
    for correction in folder.record.corrections:
        if correction.what == _FIELDS_KEY:
            answers |= correction.was or {}
    answers |= folder.record.participant_fields
    return tuple(
        Field(name, "number" if isinstance(answer, int | float) else "text")
        for name, answer in answers.items()
    )


def unanswered(folder: Folder) -> list[Field]:
    """The fields that a session has no answer to, as after its id was corrected."""
    return [
        field for field in fields_of(folder) if field.name not in folder.record.participant_fields
    ]


def relabel(
    folder: AnySession,
    reason: str,
    participant: str | None = None,
    pilot: bool | None = None,
    fields: Mapping[str, object] | None = None,
    day: int | None = None,
) -> Folder:
    """Give a session to another participant, or say whether it was a pilot.

    With a new id the session moves to that participant's folder and takes their fields. If they
    have none yet, it has none until they are asked again. Neither participant is left with a
    later day that has no day before it. `fields` and `day` are as for `correct`. Returns the
    session in its new place.
    """
    _require_reason(reason)
    folder = Folder(one_session(folder).path)
    answers = _checked_answers(folder, fields, day)
    changes: dict[str, Any] = {} if pilot is None else {"pilot": pilot}
    if participant is None:
        folder = _store(folder, reason, **changes)
    elif participant == folder.record.participant:
        folder = _store(_move(folder, participant), reason, **changes)
    else:
        left_behind = siblings(folder)
        old_record = folder.record
        _refuse_running([folder, *left_behind])
        folder = _store(_move(folder, participant), reason, participant=participant, **changes)
        _fit_to_new_participant(folder, reason)
        _repair_old_participant(old_record, left_behind, reason)
    _set_fields_and_day(Folder(folder.path), reason, answers, day)
    return Folder(folder.path)


def _move(folder: Folder, participant: str) -> Folder:
    """Move a session into a participant's folder, and return it in its new place."""
    path = folder.path.resolve()
    # A session that was copied out of its participant's folder stays where it is.
    is_in_participant_folder = path.parent.name in (folder.record.participant, participant)
    destination = participant_folder(
        path.parent.parent if is_in_participant_folder else path, participant
    )
    if not is_in_participant_folder or destination == path.parent:
        return folder
    _refuse_running([folder])  # Windows moves no folder that has an open file
    try:
        destination.mkdir(exist_ok=True)
        moved = Folder(path.rename(destination / path.name))
    except OSError as error:
        hint = "Close every program that has one of its files open."
        problem = f"The session cannot be moved to {destination}: {error.strerror}."
        raise InputError(problem, hint, Place(path)) from None
    with suppress(OSError):
        path.parent.rmdir()  # the wrong id's folder, if it is now empty
    return moved


def _fit_to_new_participant(folder: Folder, reason: str) -> None:
    """Give a moved session its new participant's fields, and a day that follows on from theirs."""
    others = siblings(folder)
    answers: dict[str, Answer] = {}
    for other in others:
        answers |= other.record.participant_fields
    _store_if_new(folder, reason, **{_FIELDS_KEY: answers})
    last_day = 0
    for session in sorted([folder, *others], key=lambda each: each.record.started_utc):
        day = session.record.day
        # Only a session whose day was corrected has a `day_as_run`. If that correction lowered the
        # day, it goes back up now that the day before it may have arrived.
        if session is folder or session.record.day_as_run:
            highest_day = max(day, session.record.day_as_run or day)
            day = min(highest_day, last_day + 1)
            _store_if_new(session, reason, day=day)
        last_day = max(last_day, day)


def _repair_old_participant(moved: SessionRecord, sessions: list[Folder], reason: str) -> None:
    """Correct the `sessions` of the participant from whom a session was moved away.

    Their later sessions lose the answers that they only inherited from it. If it was their only
    session of its day, each later day moves down by one.
    """
    later = [each for each in sessions if each.record.started_utc > moved.started_utc]
    day_is_gone = not moved.voided and all(session.record.day != moved.day for session in sessions)
    for session in later:
        changes: dict[str, Any] = {}
        if len(later) == len(sessions):  # the fields were answered at the moved session
            inherited = moved.participant_fields.items()
            changes[_FIELDS_KEY] = {
                name: answer
                for name, answer in session.record.participant_fields.items()
                if (name, answer) not in inherited
            }
        if day_is_gone and session.record.day > moved.day:
            changes["day"] = session.record.day - 1
        _store_if_new(session, reason, **changes)


def siblings(folder: Folder) -> list[Folder]:
    """The participant's other sessions of this paradigm that are not voided, oldest first."""
    record = folder.record
    home = folder.path.resolve().parent
    if home.name != record.participant:  # it was copied out of its participant's folder
        return []
    sessions = sessions_of(home.parent, home.name, record.simulated, "pilot" in folder.exclusions)
    return [
        other
        for other in sessions
        if other.path.name != folder.path.name and other.record.paradigm == record.paradigm
    ]


def conflicts_with_other_sessions(folder: Folder) -> list[str]:
    """Say what does not fit between a session and its participant's others, after a correction."""
    if "voided" in folder.exclusions:
        return []
    record = folder.record
    who = record.participant
    warnings = []
    for other in siblings(folder):
        name = other.record.session
        if other.record.factors != record.factors:
            warnings.append(f"{who} is in another group in {name}.")
        if other.done and folder.done and other.record.day == record.day:
            remedy = "Void one of them, or correct its day." if record.days else "Void one of them."
            warnings.append(f"{who} has done day {record.day} in {name} too. {remedy}")
    return warnings


def _require_reason(reason: str) -> None:
    if not reason.strip():
        raise InputError(
            "A correction needs a reason.", Remedy("Give one with {}.", Option("reason"))
        )


def _refuse_running(sessions: list[Folder]) -> None:
    """Refuse before anything changes if one of these sessions is running."""
    with ExitStack() as stack:  # a running session holds its lock, so taking that raises an error
        for session in sessions:
            stack.enter_context(session.locked())


def _store(folder: Folder, reason: str, **changes: Any) -> Folder:
    """Store a correction, or refuse one that changes nothing. Return the session, read anew."""
    if not _store_if_new(folder, reason, **changes):
        raise _changes_nothing(folder)
    return Folder(folder.path)


def _changes_nothing(folder: Folder) -> InputError:
    return InputError("That would change nothing.", place=Place(folder.path))


def _store_if_new(folder: Folder, reason: str, **wanted: Any) -> bool:
    """Set these keys of session.json, and log a correction for each one whose value changes.

    Returns whether any did.
    """
    _require_reason(reason)
    folder = Folder(folder.path)  # read afresh, under the lock
    with folder.locked():
        # A key that is missing means no answers or, for a mark such as `voided`, False.
        was = {key: folder.info.get(key, {} if key == _FIELDS_KEY else False) for key in wanted}
        changes = {key: value for key, value in wanted.items() if value != was[key]}
        if not changes:
            return False
        corrections = [
            {"utc": utc_now(), "what": key, "was": was[key], "now": now, "reason": reason}
            for key, now in changes.items()
        ]
        if "day" in changes:  # a resume or a replay must follow the schedule that really ran
            changes["day_as_run"] = folder.record.day_as_run or was["day"]
        changes_trials_csv = bool(changes.keys() & {"participant", "day"})
        if changes_trials_csv:
            # If someone has edited trials.csv by hand, a copy of it is kept.
            TrialsFile(folder).copy_if_edited(read_rows(folder), before="correction")
        _save(folder, **changes, corrections=[*folder.info.get("corrections", ()), *corrections])
        if changes_trials_csv:
            TrialsFile(folder).catch_up()  # writes it anew, with the new id or day
    return True


def _save(folder: Folder, **changes: Any) -> None:
    try:
        folder.update(**changes)
    except OSError as error:
        problem = f"The change cannot be stored: {error.strerror}."
        raise InputError(problem, "Check your rights to the folder.", Place(folder.path)) from None


# For each mark that a session can get: the words for taking it back, and for giving it.
_WORDS_FOR_MARKS = {
    "voided": ("No longer voided", "Voided"),
    "pilot": ("No longer a pilot", "Marked as a pilot"),
    "counted_as_done": ("No longer counted as done", "Counted as done"),
}


def describe_latest(folder: Folder) -> list[str]:
    """Put a session's last corrections into words: those that were made for one reason."""
    corrections = folder.record.corrections
    latest = takewhile(
        lambda correction: correction.reason == corrections[-1].reason, reversed(corrections)
    )
    return [describe(correction) for correction in latest][::-1]


def describe(correction: Correction) -> str:
    """Put one correction into words, with its reason."""
    what, was, now = correction.what, correction.was, correction.now
    if what in _WORDS_FOR_MARKS:
        taken_back, marked = _WORDS_FOR_MARKS[what]
        words = marked if now else taken_back
    elif what == "day":
        words = f"Changed from day {was} to day {now}"
    elif what == _FIELDS_KEY:
        # The default `...` tells a missing answer from a declined one, which is None.
        names = [name for name in was | now if was.get(name, ...) != now.get(name, ...)]
        words = f"{'Corrected' if now else 'Cleared'} {', '.join(names)}"
    else:
        words = f"Relabelled from {was} to {now}"
    return f"{words}: {correction.reason}"
