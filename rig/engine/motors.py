"""One hand's motors, as the engine knows them: the forces asked of them, and what they report.

The engine does not compute forces. A much faster loop in another process, the force loop, does that
and sends them to the robot. The engine only "declares" which force fields are to act, such as a
curl field or a channel, by logging a `Forces` event that the force loop then carries out. The force
loop reports back one row of numbers for each of its own turns.

Besides the fields there may be a `Guide`, with which the robot carries the hand to a point. Forces
fade from one set to the next, over a time that is called the ramp.
"""

from collections.abc import Callable, Sequence
from math import hypot, inf
from typing import Any

import msgspec

from rig.engine.streams import Stream, StreamField
from rig.forces.fields import DEFAULT_RAMP_S, STOP_RAMP_S, ForceField, Forces, Guide
from rig.forces.records import FORCES_EVENT, FORCES_STREAM, ForceRow

# The arm swings on after the measured reach has ended. Below this speed, in m/s, it has stopped.
SLOW_M_S = 0.05
LONGEST_SWING_S = 2.0  # a hand that never slows is waited for this long
ForceRows = Sequence[Sequence[float]]  # each with the fields of a ForceRow
# The indices of these fields in such a row.
_VELOCITY_X = ForceRow._fields.index("velocity_x_m_s")
_VELOCITY_Y = ForceRow._fields.index("velocity_y_m_s")
_FORCE_X = ForceRow._fields.index("force_x_n")
_FORCE_Y = ForceRow._fields.index("force_y_n")
_MEANINGS = {
    "t_s": "When the force loop read the position.",
    "declaration": "The number of the 'forces' event that was in force.",
    "hand_x_m": "The hand, to the right of the start position.",
    "hand_y_m": "The hand, ahead of the start position.",
    "velocity_x_m_s": "The hand's filtered velocity, to the right.",
    "velocity_y_m_s": "The hand's filtered velocity, forwards.",
    "asked_x_n": "The force that the paradigm asked for, to the right.",
    "asked_y_n": "The force that the paradigm asked for, forwards.",
    "force_x_n": "The force on the hand that was sent to the motors, to the right.",
    "force_y_n": "The force on the hand that was sent to the motors, forwards.",
    "limited": "1 if the guard sent another force than was asked for.",
    "measured_x_n": "The force on the hand by the rig's force sensor, to the right.",
    "measured_y_n": "The force on the hand by the rig's force sensor, forwards.",
}


def force_stream(name: str) -> Stream:
    """The stream that logs one hand's force loop."""
    fields = [StreamField(field, doc=_MEANINGS.get(field, "")) for field in ForceRow._fields]
    return Stream.of(name, fields)


class HandMotors:
    """The forces on one hand. Tasks say what they want, and `declare` logs it once a tick.

    `hand` is 'left' or 'right', or is empty on a rig with one hand.
    """

    def __init__(self, hand: str) -> None:
        self.hand = hand
        self.prefix = f"{hand}_" if hand else ""  # of the names of its stream and its fields
        self.stream = self.prefix + FORCES_STREAM
        self.state = "off"  # as the motors have last reported it, such as 'on' or 'off'
        self.required = False  # whether the trial needs the state to be 'on'
        self.rows: ForceRows = ()  # the force loop's rows since the last tick
        self.force_x = self.force_y = self.speed = 0.0  # from the newest row, in N and m/s
        self.guide_result = ""  # becomes 'done' or 'given_up' when the guide has ended
        # What is wanted now.
        self._fields: tuple[ForceField, ...] = ()
        self._guide: Guide | None = None
        self._ramp_s = DEFAULT_RAMP_S
        self._declared = Forces(0, hand=hand)  # the last declaration; they are numbered in turn
        # The number of the declaration that began the guide, or inf until there is one.
        self._guide_number: float = inf
        # While the fields are kept on for the hand to slow: the latest time to switch them off.
        self._kept_until_s: float | None = None

    @property
    def is_slow(self) -> bool:
        """Whether the hand has all but stopped."""
        return self.speed < SLOW_M_S

    def take(self, rows: ForceRows) -> None:
        """Take in the rows that have arrived since the last tick."""
        self.rows = rows
        if rows:
            newest = rows[-1]
            self.force_x, self.force_y = newest[_FORCE_X], newest[_FORCE_Y]
            self.speed = hypot(newest[_VELOCITY_X], newest[_VELOCITY_Y])

    def note_guide_result(self, report: dict[str, Any]) -> None:
        """Note the force loop's report of how a guide ended, unless that was an earlier guide."""
        if report["number"] >= self._guide_number:
            self.guide_result = report["result"]

    def apply(self, fields: tuple[ForceField, ...], ramp_s: float) -> None:
        """Change to these force fields, fading over `ramp_s`.

        Asking for no fields has no effect while `keep_until_slow` is keeping the present ones on.
        """
        if fields != self._fields and (fields or self._kept_until_s is None):
            self._fields, self._ramp_s = fields, ramp_s
        if fields:
            self._kept_until_s = None

    def keep_until_slow(self, t: float) -> None:
        """Leave the fields on until the hand has slowed, and then switch them off.

        Otherwise a channel's wall, say, could vanish while the moving arm still presses on it.
        """
        self._kept_until_s = t + LONGEST_SWING_S

    def carry(self, guide: Guide | None) -> None:
        """Have the robot carry the hand, or with None let go of it."""
        if guide != self._guide:
            self._guide = guide
            self._guide_number = inf
            self.guide_result = ""
            # Unless a new field begins with it, the guide does not take the fields' own ramp.
            if self._fields == self._declared.fields[: len(self._fields)]:
                self._ramp_s = DEFAULT_RAMP_S

    def ease_off(self) -> None:
        """Ramp every force down gently, for a pause or the session's end."""
        self._kept_until_s = None
        self.carry(None)
        self.apply((), STOP_RAMP_S)

    def declare(self, t: float, log: Callable[[str, Any], object]) -> None:
        """Log which forces are to act from now on, if that has changed during this tick.

        `log` takes an event's name and value.
        """
        if self._kept_until_s is not None and (self.is_slow or t >= self._kept_until_s):
            self._kept_until_s = None
            self._fields = ()
        fields = self._fields if self._guide is None else (*self._fields, self._guide)
        if self._guide is not None and self._guide_number == inf:
            # If a new guide equals the last one, the force loop would only carry on with that. A
            # declaration without it, in between, makes it begin again.
            if self._guide in self._declared.fields:
                self._log(self._fields, log)
            self._guide_number = self._declared.number + 1
        if fields != self._declared.fields:
            self._log(fields, log)

    def _log(self, fields: tuple[ForceField, ...], log: Callable[[str, Any], object]) -> None:
        self._declared = Forces(self._declared.number + 1, fields, self._ramp_s, self.hand)
        log(FORCES_EVENT, msgspec.to_builtins(self._declared))  # as plain dicts and lists
