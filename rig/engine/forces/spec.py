"""The setting `force`, its columns, and the fields that it stands for.

A paradigm writes, for example, `force: {curl: 15 Ns/m, during: [move]}`. This module says what may
be written there, and turns it into the *fields* of `rig.forces.fields`: the separate forces that
add up on the hand. A `load` is a constant force, and a `guide` has the robot carry the passive hand
to a point. A channel's `reference_curl` is the curl field with which the press on its wall is
compared.

Of the kinds that are used here, a `Number` has a lowest value, a highest value and a dimension. A
`Record` is a mapping with the given keys. `Off` also allows the word `off`, which then stands for
its second argument, or else for None.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from rig.engine.hands import XY
from rig.errors import InputError
from rig.forces.fields import (
    Channel,
    Curl,
    ForceField,
    Guide,
    Load,
    Spring,
    Viscous,
    same_in_all_directions,
)
from rig.paradigm.kinds import POINT, Choice, ListOf, Number, Off, Pair, Record, duration
from rig.paradigm.settings import Column, Conflict, Fault, Setting, Settings, one_of
from rig.paradigm.values import Value

PHASES = (
    "home", "report", "ask", "hold", "preview", "react", "move", "wait", "feedback", "intertrial",
)  # fmt: skip
MOVEMENT = ("react", "move")  # when a force acts unless `during` says otherwise
ROBOT_RETURNS = ("robot", "robot_or_ring")  # the values of `return_guide` that may use the robot
USUAL_GUIDE_S = 1.0  # how long a guide takes, unless it gives a `time`
Force = Mapping[str, Any]  # the value of the setting
Line = tuple[XY, XY]  # from a start to a target, in the rig's frame


class Matrix(ListOf):
    """The kind of a 2 by 2 matrix, or of one number that is the same in all directions."""

    def __init__(self, number: Number) -> None:
        super().__init__(Pair(number, ("x", "y")), 2)
        self.number = number
        self.description = f"{number.description}, or a matrix of two rows of two"

    def read(self, text: str) -> Any:
        """Read a single number."""
        return self.number.read(text)

    def accept(self, value: Any) -> Any:
        """Check a number or two rows, and return two rows."""
        if not isinstance(value, list | tuple):
            return same_in_all_directions(self.number.accept(value))
        if len(value) != 2:
            raise self.refusal(f"a list of {len(value)}")
        return super().accept(value)


class ChannelKind(Record):
    """The kind of a channel's mapping, in which the stiffness must be given."""

    def accept(self, value: Any) -> Any:
        """Check the entries, and that they make a channel."""
        channel = super().accept(value)
        if "stiffness" not in channel:
            raise InputError("The channel has no stiffness.", "Add 'stiffness: 6000 N/m'.")
        if channel.get("reference_curl") == 0:
            raise InputError("Compensation cannot be a share of no curl.", "Give the field's curl.")
        return channel


_VISCOSITY = Number(-1000, 1000, "viscosity")
_CHANNEL = {
    "stiffness": Number(0, 1e5, "stiffness"),
    "damping": Number(0, 1000, "viscosity"),
    "from": POINT,
    "to": POINT,
    "reference_curl": _VISCOSITY,
}
_FORCE = {
    "curl": Off(_VISCOSITY),
    "viscous": Off(Matrix(_VISCOSITY)),
    "spring": Off(Matrix(Number(-1e5, 1e5, "stiffness"))),
    "load": Off(Pair(Number(-1000, 1000, "force"), ("x", "y"))),
    "channel": Off(ChannelKind(_CHANNEL)),
    "guide": Off(Record({"to": POINT, "time": duration(0.2, 60)})),
    "during": ListOf(Choice(PHASES, "phase")),
    "ramp": duration(0, 10),
}
FORCE = Setting(
    "force",
    Off(Record(_FORCE)),
    None,
    "The robot's forces on the hand. They add up, from the go cue until the hand has slowed. "
    "A channel takes `stiffness`, `damping`, `from`, `to` and `reference_curl`.",
)
RETURN_GUIDES = Off(Choice(("ring", "cursor", "none", *ROBOT_RETURNS)), "none")
FORCE_SETTINGS = (
    FORCE,
    Setting(
        "return_time",
        duration(0.2, 10),
        0.7,
        "How long the robot takes to carry the hand home, if its speed limit allows.",
        needs=one_of("return_guide", *ROBOT_RETURNS),
    ),
)
# A fault has a name, a message for the participant, and its column's description.
RESISTED = Fault(
    "resisted",
    "Relax, and let the robot move you",
    "1 if the robot gave up carrying the hand.",
    repeats=True,  # the trial is tried again, unless the paradigm has its own `repeat_on`
)
FORCE_COLUMNS = (
    Column("curl_ns_m", "The curl field. Positive pushes counter-clockwise of the movement."),
    Column(
        "lateral_error_m",
        "The hand's largest distance from the line from the start to the target, during the "
        "movement. Positive is counter-clockwise.",
    ),
    Column("force_limited", "1 if the guard cut the force.", "int"),
    Column(
        "expected_curl_ns_m",
        "In a channel: the slope, through the origin, of the wall's force (counter-clockwise "
        "positive) on the forward speed, during the movement.",
    ),
    Column("force_compensation", "expected_curl_ns_m over the reference curl. 1 is complete."),
    Column("measured_curl_ns_m", "As expected_curl_ns_m, from the rig's force sensor."),
    Column("measured_compensation", "As force_compensation, from the rig's force sensor."),
    Column("guided", "1 if the robot carried the hand in place of a movement.", "int"),
)
RETURNED_BY = Column(
    "returned_by", "What led the hand home for this attempt: robot or ring.", "text"
)


def force_columns(values: Iterable[Value]) -> list[Column]:
    """The force columns that a paradigm needs, given all the values that are written in it."""
    # An event may set just a part of a force, so the parts' kinds count too. The ramp's kind does
    # not, since it is only a duration.
    force_kinds = {FORCE.kind, *_FORCE.values()} - {_FORCE["ramp"]}
    has_force = has_return = False
    for value in values:
        has_force = has_force or value.kind in force_kinds
        if value.kind is RETURN_GUIDES:
            guides = value.possible() or ROBOT_RETURNS  # an expression might give any of them
            has_return = has_return or any(guide in ROBOT_RETURNS for guide in guides)
    columns = list(FORCE_COLUMNS) if has_force else []
    if has_return:
        columns.append(RETURNED_BY)
    return columns


def rehearsed_forces(settings: Settings, error: float) -> dict[str, Any]:
    """Make up the force columns of a trial that is about `error` degrees off, for `check`."""
    force = settings["force"] or {}
    guided = guide_phase(force) == "react"
    row = {"curl_ns_m": force.get("curl") or 0.0, "force_limited": 0, "guided": int(guided)}
    # The divisors only bring the made-up cells to a likely size.
    row["lateral_error_m"] = None if guided else error / 1000
    if force.get("channel"):
        row["expected_curl_ns_m"] = row["measured_curl_ns_m"] = error / 5
        row["force_compensation"] = row["measured_compensation"] = error / 50
    row["returned_by"] = "robot" if settings["return_guide"] in ROBOT_RETURNS else None
    return row


def phases_of(force: Force) -> tuple[str, ...]:
    """The phases in which a force acts."""
    return tuple(force.get("during", MOVEMENT))


def fields_of(force: Force, line: Line) -> tuple[ForceField, ...]:
    """The fields that a trial's `force` stands for, apart from its guide."""
    start, target = line
    fields: list[ForceField] = []
    if force.get("curl"):
        fields.append(Curl(force["curl"]))
    if force.get("viscous"):
        fields.append(Viscous(force["viscous"]))
    if force.get("spring"):
        fields.append(Spring(force["spring"], start))
    if force.get("load"):
        fields.append(Load(force["load"]))
    if channel := force.get("channel"):
        ends = (
            _point_from_start(channel, "from", start, start),
            _point_from_start(channel, "to", start, target),
        )
        fields.append(Channel(*ends, channel["stiffness"], channel.get("damping", 0.0)))
    return tuple(fields)


def guide_of(force: Force, line: Line) -> Guide | None:
    """The trial's guide, if it has one. It leads to the target unless it says otherwise."""
    if (guide := force.get("guide")) is None:
        return None
    return Guide(_point_from_start(guide, "to", *line), guide.get("time", USUAL_GUIDE_S))


def guide_phase(force: Force) -> str | None:
    """The phase in which the trial's guide carries the hand, if it has a guide.

    It is 'hold', 'preview' or 'react'. The last means that the guide takes the movement's place.
    """
    if force.get("guide") is None:
        return None
    phases = {"react" if phase == "move" else phase for phase in phases_of(force)}
    return next((phase for phase in ("hold", "preview", "react") if phase in phases), None)


def _point_from_start(entry: Mapping[str, Any], key: str, start: XY, otherwise: XY) -> XY:
    """The point `entry[key]`, which counts from the trial's start, as a position on the rig."""
    if key not in entry:
        return otherwise
    return start[0] + entry[key][0], start[1] + entry[key][1]


def force_conflict(settings: Settings) -> Conflict | None:
    """Find a force that could never act as it is written.

    Returns the setting to blame, the problem and a hint, or None if all is well.
    """
    # `recentre` makes the place where the hand rests the start of each trial.
    if settings["return_guide"] in ROBOT_RETURNS and settings["recentre"]:
        problem = "With 'recentre' there is no fixed start for the robot to return to."
        return "return_guide", problem, "Switch one of the two off."
    force = settings["force"]
    if not force:
        return None
    phases = set(phases_of(force))
    if not settings["go_delay"]:
        phases.discard("preview")
    if not settings["report"]:
        phases.discard("report")
    if not settings.get("ask"):
        phases.discard("ask")
    if not phases:
        hint = "Name other phases. A preview needs 'go_delay', and a report needs 'report'."
        return "force", "This trial has none of the phases under 'during'.", hint
    if force.get("guide") is not None and guide_phase(force) not in phases | set(MOVEMENT):
        hint = "Name hold, preview or move. To bring the hand home, write 'return_guide: robot'."
        return "force", "A guide cannot carry the hand in these phases.", hint
    channel = force.get("channel") or {}
    if "to" in channel and channel["to"] == channel.get("from", (0.0, 0.0)):
        return "force", "The channel's two ends are the same point.", "Move 'from' or 'to'."
    return None
