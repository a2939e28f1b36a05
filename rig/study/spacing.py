"""The time between a participant's days: what a study allows, and what really passed.

A `Node` is a value of the study file's YAML that knows its own line. A `Folder` is a stored
session, and its `record` is what its session.json says.
"""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from rig import units
from rig.errors import InputError
from rig.files.nodes import Node
from rig.store.folder import Folder

HOUR_S = 3600.0
DAY_S = 24 * HOUR_S
MAX_GAP_S = 3650 * DAY_S
_DAY_UNITS = ("d", "day", "days")
_HINT = "Write the shortest and the longest time, as in 'between_days: [12 h, 48 h]'."


class Spacing(NamedTuple):
    """The shortest and longest time from the end of one day to the start of the next."""

    shortest_s: float
    longest_s: float | None = None

    def early_or_late(self, gap_s: float) -> str:
        """Return 'early' or 'late', or '' if this time between two days is allowed."""
        if gap_s < self.shortest_s:
            return "early"
        if self.longest_s is not None and gap_s > self.longest_s:
            return "late"
        return ""

    def __str__(self) -> str:
        if self.longest_s is None:
            return f"at least {duration_text(self.shortest_s)}"
        return f"{duration_text(self.shortest_s)} to {duration_text(self.longest_s)}"


# Where a study names no spacing: less than this cannot hold a night's sleep.
DEFAULT_SPACING = Spacing(6 * HOUR_S)


def read_spacing(node: Node) -> Spacing:
    """Read a study file's `between_days`, such as [12 h, 48 h]. The longest time may be `off`."""
    if not isinstance(node.value, list) or len(node.value) != 2:
        raise node.error("'between_days' needs two times.", _HINT)
    shortest, longest = node.value
    unlimited = longest.text().strip().casefold() == "off"
    spacing = Spacing(_seconds(shortest), None if unlimited else _seconds(longest))
    if spacing.longest_s is not None and spacing.longest_s <= spacing.shortest_s:
        raise node.error("The second time must be longer than the first.", _HINT)
    return spacing


def _seconds(node: Node) -> float:
    """Read one of the two times under `between_days`, which may also be given in days."""
    value, unit = units.split(node.text()) or (0.0, "")
    if unit.casefold() in _DAY_UNITS:
        seconds = value * DAY_S
    else:
        try:
            seconds = units.quantity(node.text(), "time")
        except InputError as error:
            raise node.error(error.problem, _HINT) from None
    if not 0 <= seconds <= MAX_GAP_S:
        raise node.error(f"'{node.text()}' is not between nothing and ten years.", _HINT)
    return seconds


def duration_text(seconds: float) -> str:
    """Write a time for people: '40 s', '12 h', '25 h 10 min' or '6.5 days'."""
    if seconds > 3 * DAY_S:
        return f"{round(seconds / DAY_S, 1):g} days"
    return units.clock_time(max(seconds, 0)).removesuffix(" 00 min").removesuffix(" 00 s")


def ended_at(folder: Folder) -> datetime:
    """When a session ended. If the program crashed, that is when its last segment began."""
    record = folder.record
    if not (record.segments and record.segments[-1].utc and rigs_of(folder)):
        return record.started  # a dry run takes no real time
    last = record.segments[-1]
    return datetime.fromisoformat(last.utc) + timedelta(seconds=last.seconds)


def day_before(sessions: Iterable[Folder], day: int) -> Folder | None:
    """Of a participant's sessions, the last one of the latest day before `day`."""
    earlier = [folder for folder in sessions if folder.record.day < day]
    return max(
        earlier, key=lambda folder: (folder.record.day, folder.record.started_utc), default=None
    )


def rigs_of(folder: Folder) -> list[str]:
    """The rigs that a session ran on, in order. A dry run, whose rig is 'virtual', has none."""
    return [name for name in folder.record.rigs if name != "virtual"]


def spacing_of(folder: Folder) -> Spacing:
    """The time between days that a session's study allowed when that session started."""
    stored = folder.record.between_days_s
    if not stored:
        return DEFAULT_SPACING
    shortest_s, longest_s = stored
    return Spacing(shortest_s or 0.0, longest_s)


def describe_gap(before: Folder, gap_s: float, spacing: Spacing) -> str:
    """The end of a sentence that says how long after the session `before` a day starts."""
    return (
        f"{duration_text(gap_s)} after day {before.record.day} ended, "
        f"where there should be {spacing} between days."
    )
