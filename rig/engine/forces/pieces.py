"""The pieces that apply a trial's `force`, and that fill in its columns.

The engine calls a piece's `on_...` methods as the attempt goes on (see `rig.engine.piece`).
`TrialForce` tells the motors which fields, such as a curl or a channel, act at each time.
`ForceMeasures` measures how the hand moved in them.

A `Force` is the setting's value, as a dict. Its `during` names the phases in which it acts, which
by default are those of the `MOVEMENT`: 'react' and 'move'. A task's `scheduled` holds the settings
with which the trial began, before events changed any. A *via point* is a target on the way to
another, and the moment 'reaching NAME' comes when a target is reached.
"""

from __future__ import annotations

from collections.abc import Collection
from math import inf
from typing import TYPE_CHECKING

from rig.engine.forces.measures import WallPress, lateral_error
from rig.engine.forces.resting import TIMED_FROM_LEAVING, moves_waiting_hand
from rig.engine.forces.spec import MOVEMENT, Force, fields_of, guide_phase, phases_of
from rig.engine.hands import ONE_HAND_NAME, Point
from rig.engine.motors import LONGEST_SWING_S, HandMotors
from rig.engine.piece import Piece
from rig.forces.fields import DEFAULT_RAMP_S, STOP_RAMP_S, Channel
from rig.forces.records import ForceRow

if TYPE_CHECKING:
    from rig.engine.reach import Reach

# `motors.rows` has a `ForceRow` for each tick of the force loop since the engine's last tick.
_LIMITED = ForceRow._fields.index("limited")  # where a row says that the guard changed the force
_NO_FORCE: Force = {}


class TrialForce(Piece):
    """Switches a trial's fields on and off as its phases pass, and as events change them.

    A force that acts during the movement stays on through the whole *swing* of the arm: until the
    hand has slowed, which may be after the measured movement has ended.
    """

    def __init__(self, task: Reach, motors: HandMotors) -> None:
        self._task, self._motors = task, motors
        self._phase = ""
        self._swinging = False  # from the go cue until the hand has slowed after the movement
        self._swing_ends_by_s = inf  # when to stop waiting for a hand that never slows
        self._acts = False  # whether the trial's force acts now
        self._acting = _NO_FORCE  # the force that acts now
        self._pushed_at_rest = False  # whether a force may have pushed the hand out of the start
        self._ramp_s = DEFAULT_RAMP_S  # the time over which the force last changed
        self._channel_ended = False  # whether it has ended at a via point, where the way turns
        # Whether the channel is kept off until a hand that is going home is near its line.
        self._channel_waits = False
        task.row["force_limited"] = 0

    def on_phase(self, name: str) -> None:
        """Apply the fields if they act in this phase."""
        # A load that pushes the hand out of the start stays on, or the hold could never end.
        if not (name == "home" and self._phase == "hold"):
            self._phase = name
        self._channel_waits = self._phase == "home" and self._is_off_the_channel()
        if name in MOVEMENT:
            self._swinging = True
        self._apply()

    def on_moment(self, name: str, at_s: float) -> None:
        """When a via point is reached, end the channel if a later target lies off its line.

        A channel that is given its own end, with `to`, is left alone.
        """
        channel = self._force().get("channel")
        if not (name.startswith("reaching ") and channel) or "to" in channel:
            return
        targets = self._task.targets
        to_come = [targets.current[index] for index in targets.order or ()]
        for target in to_come[1:]:
            aside = lateral_error([Point(at_s, *target.position)], to_come[0].position)
            self._channel_ended = self._channel_ended or abs(aside) > target.radius
        self._apply()

    def on_change(self, names: Collection[str]) -> None:
        """Apply a force that an event has set, or has put back."""
        if "force" in names:
            self._apply(self._ramp_s)  # a pulse falls as quickly as it rose

    def on_tick(self) -> float:
        """Watch for a force that the guard has limited, and for the end of the swing."""
        self._note_limit()
        if self._channel_waits and not self._is_off_the_channel():
            self._channel_waits = False
            self._apply()
        if self._swinging and self._task.judged:  # the movement is over, and its outcome known
            t = self._task.stage.t
            self._swing_ends_by_s = min(self._swing_ends_by_s, t + LONGEST_SWING_S)
            if self._motors.is_slow or t >= self._swing_ends_by_s:
                self._swinging = False
                self._apply()
        return inf

    def on_finish(self) -> None:
        """Fill in the columns that a force affects, before the score may read them."""
        self._note_limit()
        if self._pushed_at_rest:
            for name in TIMED_FROM_LEAVING:  # the reaction time and the movement time
                self._task.row[name] = None

    def on_end(self) -> None:
        """Take the fields away, unless they are to last between trials or the hand still swings."""
        force = self._force()
        if "intertrial" in phases_of(force):
            self._phase = "intertrial"
            self._apply()
        elif self._swinging and self._acts:
            self._motors.keep_until_slow(self._task.stage.t)
        else:
            self._motors.apply((), max(force.get("ramp", 0.0), STOP_RAMP_S))

    def _force(self) -> Force:
        return self._task.given["force"] or _NO_FORCE

    def _is_off_the_channel(self) -> bool:
        """Whether the hand is further from a channel's line than it could be in the start."""
        task = self._task
        for field in fields_of(self._force(), task.start_to_target()):
            if isinstance(field, Channel):
                return not field.distance_to(task.hand.x, task.hand.y) <= task.given["start_radius"]
        return False

    def _apply(self, default_ramp_s: float | None = None) -> None:
        """Work out which fields act now, and ask the motors for them.

        The change takes the force's own `ramp` or, if it has none, `default_ramp_s`.
        """
        task, force = self._task, self._force()
        phases = phases_of(force)
        set_by_event = "during" not in force and task.given["force"] != task.scheduled["force"]
        self._acts = (
            self._phase in phases
            # A force of the movement outlasts it, until the hand has slowed.
            or (self._swinging and "move" in phases and self._phase != "react")
            # One that an event has set, and that names no phases, acts from then on.
            or (set_by_event and self._phase not in ("home", "report"))
        )
        if self._channel_ended or self._channel_waits:
            force = {**force, "channel": None}
        before = self._acting
        self._acting = force if self._acts else _NO_FORCE
        if self._phase in ("preview", "react") and self._acting != before:
            radius = task.given["start_radius"]
            self._pushed_at_rest |= moves_waiting_hand(
                before, self._acting, task.start_to_target(), radius
            )
        fields = fields_of(force, task.start_to_target()) if self._acts else ()
        self._ramp_s = force.get(
            "ramp", DEFAULT_RAMP_S if default_ramp_s is None else default_ramp_s
        )
        self._motors.apply(fields, self._ramp_s)

    def _note_limit(self) -> None:
        """Note in the row if the guard has cut the trial's force on this tick."""
        # What the guard does to the return home says nothing of the trial.
        if self._acts and self._phase != "home":
            for row in self._motors.rows:
                if row[_LIMITED]:
                    self._task.row["force_limited"] = 1


class ForceMeasures(Piece):
    """Measures the movement's lateral error and, in a channel, the curl that was expected."""

    def __init__(self, task: Reach, motors: HandMotors) -> None:
        self._task, self._motors = task, motors
        self._path: list[Point] = []
        self._wall: WallPress | None = None  # gathers the force of a channel's wall, if any
        self._moving = False  # from the go cue to the movement's end
        self._via_point_s = inf  # when the first of several targets in turn was reached
        self._channel: Force = _NO_FORCE  # the force's `channel` entry, while `_wall` measures it
        force = task.scheduled["force"] or _NO_FORCE
        task.row["curl_ns_m"] = force.get("curl") or 0.0
        # A guide that acts from the go cue on makes the movement in the participant's place.
        task.row["guided"] = int(guide_phase(force) == "react")

    def on_moment(self, name: str, at_s: float) -> None:
        """Begin at the go cue. Like the angles, the measures end at the first via point."""
        if name.startswith("reaching ") and self._task.targets.legs > 1:
            self._via_point_s = min(self._via_point_s, at_s)
        if name == "go":
            self._moving = not self._task.row["guided"]
            self.on_change(("force",))

    def on_change(self, names: Collection[str]) -> None:
        """Take up the fields that act now."""
        if "force" in names and self._moving:
            force = self._task.given["force"] or _NO_FORCE
            row = self._task.row
            row["curl_ns_m"] = row["curl_ns_m"] or force.get("curl") or 0.0  # an event may bring it
            if self._wall is None and force.get("channel") and "move" in phases_of(force):
                self._wall, self._channel = WallPress(), force["channel"]
            if self._wall:
                self._wall.set_fields(fields_of(force, self._task.start_to_target()))

    def on_tick(self) -> float:
        """Gather this tick's readings and forces."""
        if self._moving:
            task = self._task
            self._path += task.hand.points(task.origin_x, task.origin_y)
            if self._wall:
                self._wall.take(self._motors.rows)
        return inf

    def on_finish(self) -> None:
        """Fill in the columns of a movement that has ended."""
        task, row = self._task, self._task.row
        self.on_tick()
        moved, self._moving = self._moving, False
        if not moved or task.end is None:
            return
        start, end_s = task.start, min(task.end.t, self._via_point_s)
        path = [start, *(point for point in self._path if start.t < point.t < end_s)]
        if end_s == task.end.t:
            path.append(task.end)
        # Adding zero turns -0.0 into 0.0.
        row["lateral_error_m"] = round(lateral_error(path, task.measured_target()), 9) + 0.0
        if self._wall is None:
            return
        # The curl against which a press on the wall would be complete compensation.
        first_curl = task.stage.setup.first_curls.get(self._motors.hand or ONE_HAND_NAME)
        reference = self._channel.get("reference_curl", first_curl)
        # The slopes of the wall's force on the hand's speed: as sent, and as a sensor measured it.
        sent, measured = self._wall.slopes(start.t, end_s)
        row["expected_curl_ns_m"], row["measured_curl_ns_m"] = sent, measured
        for name, slope in (("force_compensation", sent), ("measured_compensation", measured)):
            if slope is not None and reference:
                row[name] = slope / reference
