"""Make the plan of a new session: settle its day, its group and its seed, and rehearse it.

`prepare` does this for every new session, live or dry, and refuses one that could not run. It works
from what the experimenter has set and from the participant's stored sessions, which tell the next
day and the group that they must stay in. A participant's group is the level that they have of each
factor. `rig.study` uses the other functions to tell beforehand what would happen.

A stored session is `done` if it is complete, or if it stopped early but the experimenter has
counted it as done.
"""

import logging
import secrets
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any
from unicodedata import normalize

from rig.errors import Assignment, Command, InputError, Option, Place, Remedy, suggest
from rig.paradigm import kinds
from rig.paradigm.check import rehearse_all_ways
from rig.paradigm.history import EarlierSessions, Row
from rig.paradigm.kinds import level_text
from rig.paradigm.model import ParadigmFile
from rig.paradigm.names import read_replacement
from rig.paradigm.scope import Conditions
from rig.paradigm.usage import refuse_unused
from rig.running.plan import Plan
from rig.running.practice import after_earlier_days
from rig.simulation.stand_in import StandIn
from rig.store.folder import Folder, folders_below, participant_folder
from rig.store.rows import read_rows
from rig.store.whole import require_undamaged

MAX_SEED = 2**53  # a float, and so a spreadsheet, holds whole numbers exactly up to here
_log = logging.getLogger("reachrig")


def prepare(
    paradigm: ParadigmFile,
    participant: str,
    out: Path,
    *,
    assignments: Sequence[str] = (),
    seed: int | None = None,
    simulated: bool = False,
    default_to_first_level: bool = False,
    fresh: bool = False,
    pilot: bool = False,
    regroup: bool = False,
    group: dict[str, Any] | None = None,
    stand_in: StandIn | None = None,
    simulate_earlier: bool = False,
) -> Plan:
    """Plan a new session, and rehearse it. Nothing is stored.

    Parameters
    ----------
    out: the data folder, in which the participant's earlier sessions are looked for.
    assignments: NAME=VALUE for factors, for the day, and for values that the paradigm names under
        `let`. A factor that is left out keeps the level that it had on the participant's other
        days.
    seed: by default a new random one.
    simulated, pilot: the kind of session. Each kind knows only the sessions of its own kind.
    default_to_first_level: give a factor that has no level its first, instead of refusing to start.
    fresh: treat the participant as new, without looking at stored sessions.
    regroup: let `assignments` change the participant's group.
    group: the level of each factor, if a study has settled them.
    stand_in: what moves the hand of a simulated session.
    simulate_earlier: if the paradigm reads the results of earlier sessions that are not stored, let
        it read those of the stand-in's simulated ones.
    """
    factors, replaced_values, day = read_assignments(paradigm, assignments)
    participant_folder(out, participant)  # this refuses an id that cannot name a folder
    stored = [] if fresh else sessions_of(out, participant, simulated, pilot)
    same_paradigm = [folder for folder in stored if folder.record.paradigm == paradigm.name]
    for folder in same_paradigm:
        if problem := folder.damage:  # its session.json still tells its day and its group
            _log.warning("Restore the earlier session %s from a backup. %s", folder.path, problem)
    day = day or next_day(paradigm, participant, same_paradigm)
    if group:
        factors = group
    else:
        factors = keep_group(paradigm, factors, other_days(paradigm, same_paradigm, day), regroup)
    if not default_to_first_level:
        refuse_open_factors(paradigm, factors)
    factors = {name: factors.get(name, levels[0]) for name, levels in paradigm.factors.items()}
    conditions = Conditions(
        _checked_or_new_seed(seed),
        factors,
        day,
        replaced_values,
        _earlier_sessions(paradigm, stored),
    )
    extra: dict[str, Any] = {"pilot": pilot}  # more keys for session.json
    if stand_in:
        extra |= stand_in.describe()
        # Its learner first goes through the earlier sessions, so that it has learned from them.
        stand_in = after_earlier_days(
            stand_in, paradigm, conditions, add_to_earlier=simulate_earlier
        )
    conditions = replace(conditions, earlier=_with_needed_columns(paradigm, conditions.earlier))
    refuse_unused(paradigm)  # a setting that has no effect on any trial
    rehearsal = rehearse_all_ways(paradigm, conditions)  # with ordinary and unusual results
    return Plan(paradigm, conditions, participant, out, simulated, rehearsal, stand_in, extra)


def _checked_or_new_seed(seed: int | None) -> int:
    if seed is None:
        return secrets.randbelow(2**31)
    if not isinstance(seed, Integral) or not 0 <= seed <= MAX_SEED:
        raise InputError(f"{seed!r} cannot be a seed.", "Give a whole number from 0 to 2**53.")
    return int(seed)


def regroup_remedy() -> Remedy:
    """What to do about a level that would change a participant's group."""
    return Remedy("Leave that level out. If the change is meant, use {}.", Option("regroup", True))


def other_days(
    paradigm: ParadigmFile, same_paradigm: Sequence[Folder], day: int | None
) -> list[Folder]:
    """The participant's sessions on other days than `day`, whose group this day must keep.

    A session of the same day does not bind it, so a first day may be run again in another group.
    """
    return [folder for folder in same_paradigm if paradigm.days and folder.record.day != day]


def keep_group(
    paradigm: ParadigmFile, asked: dict[str, Any], before: Sequence[Folder], regroup: bool = False
) -> dict[str, Any]:
    """Return each factor's level: the one `asked` for, or else that of the last session `before`.

    Refuses a level that differs from that session's, unless `regroup` allows it.
    """
    if not before:
        return asked
    record, factors = before[-1].record, dict(asked)
    for name, level in record.factors.items():
        if name not in paradigm.factors or (regroup and name in asked):
            continue
        had = f"{record.participant} had {name}={level_text(level)} in {record.session}"
        factors.setdefault(name, level)
        if factors[name] != level:
            raise InputError(f"{had}, not {level_text(asked[name])}.", regroup_remedy())
        if level not in paradigm.factors[name]:
            hint = Remedy(
                "Put it back, or use {} with {}.",
                Assignment(name, "LEVEL"),
                Option("regroup", True),
            )
            raise InputError(f"{had}, and that level is gone.", hint, Place(paradigm.path))
    return factors


def refuse_open_factors(paradigm: ParadigmFile, factors: dict[str, Any]) -> None:
    """Refuse a session in which a factor with several levels has been given none."""
    for name, levels in paradigm.factors.items():
        if name not in factors and len(levels) > 1:
            choices = ", ".join(map(level_text, levels))
            hint = Remedy("Use {}, with one of: {}.", Assignment(name, "LEVEL"), choices)
            raise InputError(f"The factor '{name}' has no level.", hint, Place(paradigm.path))


def read_assignments(
    paradigm: ParadigmFile, assignments: Sequence[str]
) -> tuple[dict[str, Any], dict[str, Any], int | None]:
    """Read NAME=VALUE texts, such as 'direction=-1' or 'day=2'.

    Returns the factors' levels, the values that replace those under the paradigm's `let`, and the
    day, which is None if it is not set.
    """
    factors: dict[str, Any] = {}
    replaced_values: dict[str, Any] = {}
    day = None
    named_values = {name for step in paradigm.root.walk() for name in step.let}
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        try:
            if not equals or not text:
                raise InputError(
                    "This gives no value.", Remedy("Use {}.", Assignment(name, "VALUE"))
                )
            if name in factors or name in replaced_values or (name == "day" and day):
                raise InputError(f"'{name}' is set twice.", "Keep one of them.")
            if name in paradigm.factors:
                factors[name] = read_level(paradigm.factors[name], text)
            elif name == "day":
                days = kinds.Number(1, paradigm.days or 1, whole=True)
                day = days.accept(days.read(text))
            elif name in named_values:
                replaced_values[name] = read_replacement(paradigm, name, text)
            else:
                known = [*paradigm.factors, *named_values]
                if paradigm.days:
                    known.append("day")
                raise InputError(
                    f"'{name}' is not a factor or a named value.", suggest(name, known)
                )
        except InputError as error:
            place = Place(setting=str(Assignment(name, text)))
            raise InputError(error.problem, error.remedy, place) from None
    return factors, replaced_values, day


def read_level(levels: list[Any], text: str) -> Any:
    """Find the level that a typed text means.

    The same spelling is tried first, then the same value ('1.0' for 1), then other letter case.
    """
    texts = [level_text(level) for level in levels]
    value = kinds.ANY.read(text)
    caseless = [written.casefold() for written in texts]
    if text in texts:
        return levels[texts.index(text)]
    if value in levels:
        return levels[levels.index(value)]
    if text.casefold() in caseless:
        return levels[caseless.index(text.casefold())]
    raise InputError(f"'{text}' is not one of its levels.", f"Choose from: {', '.join(texts)}.")


def sessions_of(
    out: Path, participant: str, simulated: bool, pilot: bool = False, voided: bool = False
) -> list[Folder]:
    """A participant's sessions of one kind (real, simulated, pilot or voided), oldest first."""
    found = [
        folder
        for folder in folders_below(participant_folder(out, participant))
        if is_kind(folder, simulated, pilot, voided)
    ]
    for folder in found:
        other = folder.record.participant
        # Unicode can spell an accented letter in two ways. The form NFC makes the two alike.
        if normalize("NFC", other) != normalize("NFC", participant):
            problem = f"This session is in {participant}'s folder, but was recorded as {other}'s."
            hint = Remedy("Move it back, or give it this id with {}.", Command("relabel"))
            raise InputError(problem, hint, Place(folder.path))
    return sorted(found, key=lambda folder: folder.record.started_utc)


def is_kind(folder: Folder, simulated: bool, pilot: bool = False, voided: bool = False) -> bool:
    """Whether a session is simulated, a pilot and voided exactly as these say."""
    exclusions = folder.exclusions
    kind = folder.record.simulated, "pilot" in exclusions, "voided" in exclusions
    return kind == (simulated, pilot, voided)


def unfinished(sessions: Sequence[Folder]) -> Folder | None:
    """The session that is waiting to be resumed, if there is one.

    `sessions` are one participant's sessions of one paradigm, oldest first.
    """
    if sessions and not sessions[-1].done:
        return sessions[-1]
    # The clocks of two computers differ, so a later day may carry an earlier time.
    last_done = max((folder.record.day for folder in sessions if folder.done), default=0)
    return next((folder for folder in reversed(sessions) if folder.record.day > last_done), None)


def next_day(paradigm: ParadigmFile, participant: str, same_paradigm: Sequence[Folder]) -> int:
    """The day that follows a participant's sessions of this paradigm. Refuses if it is unclear."""
    if not paradigm.days:
        return 1
    if folder := unfinished(same_paradigm):
        day = folder.record.day
        hint = Remedy(
            "Go on with {}, start again with {}, or use {} or {} on it.",
            Command("resume", folder.path),
            Assignment("day", str(day)),
            Command("count-as-done"),
            Command("void"),
        )
        raise InputError(f"{participant}'s day {day} is not finished.", hint)
    # A day that was run twice counts once.
    done = {folder.record.day for folder in same_paradigm if folder.done}
    day = 1 + len(done)
    if missing := set(range(1, day)) - done:
        problem = f"{participant} has finished day {max(done)}, but not day {min(missing)}."
        raise InputError(problem, Remedy("Say which day this is with {}.", Assignment("day", "N")))
    if day > paradigm.days:
        problem = f"{participant} has finished all {paradigm.days} days of '{paradigm.name}'."
        raise InputError(
            problem, Remedy("Check the id, or repeat a day with {}.", Assignment("day", "N"))
        )
    return day


def _earlier_sessions(paradigm: ParadigmFile, stored: list[Folder]) -> EarlierSessions:
    """The counted trials of the stored sessions that the paradigm reads, by paradigm name.

    Each of a paradigm's `lookbacks` is a call of past(), by which an expression reads a column of
    earlier trials, with its place in the file. It has `elsewhere` set if it may read another
    session.
    """
    names = {
        lookback.paradigm or paradigm.name
        for lookback, _ in paradigm.lookbacks
        if lookback.elsewhere
    }
    earlier: EarlierSessions = {}
    for folder in stored:
        record = folder.record
        if record.paradigm in names and folder.done:
            require_undamaged(folder, recount=True)
            rows = [row for row in read_rows(folder) if row["counted"]]
            session = {"session": record.session, "day": record.day, "rows": rows}
            earlier.setdefault(record.paradigm, []).append(session)
    return earlier


def _with_needed_columns(paradigm: ParadigmFile, earlier: EarlierSessions) -> EarlierSessions:
    """Keep only the columns that past() reads, since these rows are all stored in the journal.

    Refuses a past() that names a paradigm whose stored session lacks the column.
    """
    columns = sorted({lookback.column for lookback, _ in paradigm.lookbacks if lookback.elsewhere})

    def narrowed(row: Row) -> Row:
        return {name: row.get(name) for name in ("block_path", "type", *columns)}

    for lookback, place in paradigm.lookbacks:
        for session in earlier.get(lookback.paradigm or "", ()):
            if session["rows"] and lookback.column not in session["rows"][0]:
                problem = f"The session {session['session']} has no column '{lookback.column}'."
                raise InputError(problem, suggest(lookback.column, session["rows"][0]), place)
    return {
        name: [{**session, "rows": list(map(narrowed, session["rows"]))} for session in sessions]
        for name, sessions in earlier.items()
        if columns
    }
