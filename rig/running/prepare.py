"""Settle a new session's factors, day and history, and refuse what could not run.

A participant's group is the level that they have of each factor. A paradigm looks back when one of
its expressions reads the results of earlier trials or sessions.

A session is done if it is complete, or if the experimenter has had it count as done although it
stopped early. To relabel a session is to change its participant's id.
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

MAX_SEED = 2**53  # a spreadsheet or a double holds it exactly
_log = logging.getLogger("reachrig")


def prepare(
    paradigm: ParadigmFile,
    participant: str,
    out: Path,
    *,
    assignments: Sequence[str] = (),
    seed: int | None = None,
    simulated: bool = False,
    guess: bool = False,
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
    assignments: NAME=VALUE for factors, named values and the day. A factor that is left out
        keeps the level that it had on the participant's other days.
    seed: by default a fresh one.
    simulated, pilot: the kind of session. Each kind knows only the sessions of its own kind.
    guess: give a factor that still has no level its first, where it would be refused.
    fresh: do not look at stored sessions.
    regroup: let `assignments` change the participant's group.
    group: the levels that a study has settled.
    stand_in: what moves the hand of a simulated session.
    simulate_earlier: let the stand-in's earlier sessions count for those that are not stored.
    """
    factors, given, day = read_assignments(paradigm, assignments)
    participant_folder(out, participant)  # this refuses an id that cannot name a folder
    stored = [] if fresh else sessions_of(out, participant, simulated, pilot)
    own = [folder for folder in stored if folder.record.paradigm == paradigm.name]
    for folder in own:
        if problem := folder.damage:  # its record still tells its day and its group
            _log.warning("Restore the earlier session %s from a backup. %s", folder.path, problem)
    day = day or next_day(paradigm, participant, own)
    factors = group or keep_group(paradigm, factors, other_days(paradigm, own, day), regroup)
    if not guess:
        refuse_open_factors(paradigm, factors)
    factors = {name: factors.get(name, levels[0]) for name, levels in paradigm.factors.items()}
    conditions = Conditions(_settle_seed(seed), factors, day, given, _earlier(paradigm, stored))
    extra: dict[str, Any] = {"pilot": pilot}
    if stand_in:
        extra |= stand_in.describe()
        stand_in = after_earlier_days(stand_in, paradigm, conditions, keep=simulate_earlier)
    conditions = replace(conditions, earlier=_with_needed_columns(paradigm, conditions.earlier))
    refuse_unused(paradigm)
    rehearsal = rehearse_all_ways(paradigm, conditions)
    return Plan(paradigm, conditions, participant, out, simulated, rehearsal, stand_in, extra)


def _settle_seed(seed: int | None) -> int:
    if seed is None:
        return secrets.randbelow(2**31)
    if not isinstance(seed, Integral) or not 0 <= seed <= MAX_SEED:
        raise InputError(f"{seed!r} cannot be a seed.", "Give a whole number from 0 to 2**53.")
    return int(seed)


def regroup_remedy() -> Remedy:
    """What to do about a level that would change a participant's group."""
    return Remedy("Leave that level out. If the change is meant, use {}.", Option("regroup", True))


def other_days(paradigm: ParadigmFile, own: Sequence[Folder], day: int | None) -> list[Folder]:
    """The sessions whose group this day must keep. A first day may start again in another."""
    return [folder for folder in own if paradigm.days and folder.record.day != day]


def keep_group(
    paradigm: ParadigmFile, asked: dict[str, Any], before: Sequence[Folder], regroup: bool = False
) -> dict[str, Any]:
    """The levels that were asked for, and for the rest those of the last session `before`."""
    if not before:
        return asked
    record, factors = before[-1].record, dict(asked)
    for name, level in record.factors.items():
        if name not in paradigm.factors or (regroup and name in asked):
            continue
        had = f"{record.participant} had {name}={level_text(level)} in {record.session}"
        if factors.setdefault(name, level) != level:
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
    """The factors, the named values and the day that these set."""
    factors: dict[str, Any] = {}
    given: dict[str, Any] = {}
    day = None
    named_values = {name for step in paradigm.root.walk() for name in step.let}
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        try:
            if not equals or not text:
                raise InputError(
                    "This gives no value.", Remedy("Use {}.", Assignment(name, "VALUE"))
                )
            if name in factors or name in given or (name == "day" and day):
                raise InputError(f"'{name}' is set twice.", "Keep one of them.")
            if name in paradigm.factors:
                factors[name] = read_level(paradigm.factors[name], text)
            elif name == "day":
                days = kinds.Number(1, paradigm.days or 1, whole=True)
                day = days.accept(days.read(text))
            elif name in named_values:
                given[name] = read_replacement(paradigm, name, text)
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
    return factors, given, day


def read_level(levels: list[Any], text: str) -> Any:
    """The level that this text stands for: as it is written, by its value, or in any case."""
    texts = [level_text(level) for level in levels]
    value = kinds.ANY.read(text)
    folded = [written.casefold() for written in texts]
    if text in texts:
        return levels[texts.index(text)]
    if value in levels:
        return levels[levels.index(value)]
    if text.casefold() in folded:
        return levels[folded.index(text.casefold())]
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
        if normalize("NFC", other := folder.record.participant) != normalize("NFC", participant):
            problem = f"This session is in {participant}'s folder, but was recorded as {other}'s."
            hint = Remedy("Move it back, or give it this id with {}.", Command("relabel"))
            raise InputError(problem, hint, Place(folder.path))
    return sorted(found, key=lambda folder: folder.record.started_utc)


def is_kind(folder: Folder, simulated: bool, pilot: bool = False, voided: bool = False) -> bool:
    """Whether a session is simulated, a pilot and voided exactly as these say."""
    marks = folder.exclusions
    kind = folder.record.simulated, "pilot" in marks, "voided" in marks
    return kind == (simulated, pilot, voided)


def unfinished(sessions: Sequence[Folder]) -> Folder | None:
    """The session that is waiting to be resumed, among one participant's of one paradigm."""
    if sessions and not sessions[-1].done:
        return sessions[-1]
    # The clocks of two computers differ, so a later day may carry an earlier time.
    last_done = max((folder.record.day for folder in sessions if folder.done), default=0)
    return next((folder for folder in reversed(sessions) if folder.record.day > last_done), None)


def next_day(paradigm: ParadigmFile, participant: str, own: Sequence[Folder]) -> int:
    """The day that follows a participant's sessions. Refuses where that is not clear."""
    if not paradigm.days:
        return 1
    if folder := unfinished(own):
        day = folder.record.day
        hint = Remedy(
            "Go on with {}, start again with {}, or use {} or {} on it.",
            Command("resume", folder.path),
            Assignment("day", str(day)),
            Command("count-as-done"),
            Command("void"),
        )
        raise InputError(f"{participant}'s day {day} is not finished.", hint)
    done = {folder.record.day for folder in own if folder.done}  # a day run twice counts once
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


def _earlier(paradigm: ParadigmFile, stored: list[Folder]) -> EarlierSessions:
    """The counted trials of the stored sessions that the paradigm looks back on."""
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
    """Keep only the columns that the paradigm reads, since all of them go into the journal."""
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
