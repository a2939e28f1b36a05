"""Work out who has a session of a study still to come, and when. The launcher lists them."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from rig.running import prepare
from rig.store.folder import Folder
from rig.study.file import Study
from rig.study.spacing import DEFAULT_SPACING, day_before, ended_at


class Due(NamedTuple):
    """A participant's next day, with the first and last moment at which it should start.

    `state` is 'unfinished' (a session stopped early), 'overdue' (the last moment has passed),
    'due' (it may start now), 'waiting' (it is too early) or 'not started' (there is no session).
    """

    participant: str
    day: int
    state: str
    earliest: datetime | None = None
    latest: datetime | None = None


_URGENCY = ("unfinished", "overdue", "due", "waiting", "not started")


def due(study: Study, simulated: bool = False, now: datetime | None = None) -> list[Due]:
    """List everyone who has not finished the study, the most urgent first.

    People in the allocation table who have no session yet come last. With `simulated`, it goes by
    the simulated sessions, and otherwise by the real ones.
    """
    now = now or datetime.now(UTC)
    people: dict[str, list[Folder]] = {}
    for folder in study.sessions():
        if prepare.is_kind(folder, simulated):  # this also leaves out pilots and voided sessions
            people.setdefault(folder.record.participant, []).append(folder)
    found = [entry for sessions in people.values() if (entry := _next_visit(study, sessions, now))]
    started = {participant.casefold() for participant in people}
    in_table = study.allocation.ids if study.allocation else []
    found += [Due(who, 1, "not started") for who in in_table if who.casefold() not in started]
    never = datetime.max.replace(tzinfo=UTC)
    return sorted(found, key=lambda entry: (_URGENCY.index(entry.state), entry.earliest or never))


def _next_visit(study: Study, sessions: list[Folder], now: datetime) -> Due | None:
    """The next day of the participant whose sessions these are, or None if they have done all."""
    who = sessions[0].record.participant
    if stopped := prepare.unfinished(sessions):
        return Due(who, stopped.record.day, "unfinished")
    done = [folder for folder in sessions if folder.done]
    day = 1 + max(folder.record.day for folder in done)
    last_session = day_before(done, day)
    if last_session is None or day > (study.paradigm.days or 1):
        return None
    spacing = study.between_days or DEFAULT_SPACING  # the shortest and longest gap between days
    ended = ended_at(last_session)
    earliest = ended + timedelta(seconds=spacing.shortest_s)
    latest = None if spacing.longest_s is None else ended + timedelta(seconds=spacing.longest_s)
    states = {"early": "waiting", "late": "overdue", "": "due"}
    state = states[spacing.early_or_late((now - ended).total_seconds())]
    return Due(who, day, state, earliest, latest)
