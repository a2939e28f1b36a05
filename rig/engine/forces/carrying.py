"""Passive movements: the robot carries the hand back to the start, or as a trial's `guide` says.

Both classes are pieces, so the engine calls their `on_...` methods as the attempt goes on. They
move the hand by giving the motors a `Guide`, which names a point and a time. The motors'
`guide_result` later says whether it was 'done' or 'given_up'.

A task's `scheduled` holds the settings with which the trial began, and its `screen` chooses which
of its items it draws. `HOME` and `WATCH` are Asks. The setting `return_guide` says what leads the
hand home now. The column `returned_by` holds 'robot', or 'ring' once the robot has given up.
"""

from __future__ import annotations

from collections.abc import Callable, Generator
from math import hypot, inf
from typing import TYPE_CHECKING

from rig.engine.forces.spec import guide_of, guide_phase, phases_of
from rig.engine.hands import Point
from rig.engine.motors import LONGEST_SWING_S, HandMotors
from rig.engine.parts.start import HOME
from rig.engine.piece import Piece
from rig.engine.task import WATCH, Phase
from rig.forces.fields import Guide

if TYPE_CHECKING:
    from rig.engine.reach import Reach


class RobotReturn(Piece):
    """Carries the hand home, to the start, once it has slowed.

    If the robot gives up, the participant goes home by the ring: a circle about the start that
    shows the hand's distance from it, but not its direction.

    A hand that has arrived is left alone while it stays there. With two hands, the hold begins
    only when neither is being carried, so carrying the first one again could put it off for good.
    """

    def __init__(self, task: Reach, motors: HandMotors) -> None:
        self._task, self._motors = task, motors
        self._phase = ""
        # When to begin even if the hand has not slowed. None unless the robot is to carry it home.
        self._begin_by_s: float | None = None
        self._has_arrived = False

    def on_phase(self, name: str) -> None:
        """Work only in the phase `home`."""
        self._let_go()
        self._has_arrived = False
        given = self._task.given
        # Someone whom the trial's force has pushed out of the start must come back against it by
        # themselves. Carried there, they would relax, and be pushed out again.
        left_during_hold = self._phase == "hold" and name == "home"
        self._phase = name
        force = given["force"] or {}
        if left_during_hold and "hold" in phases_of(force) and not guide_phase(force):
            given["return_guide"] = "ring"
        elif self._task.row["returned_by"] == "robot":
            given["return_guide"] = "robot"
        by_robot = name == "home" and given["return_guide"] == "robot"
        # LONGEST_SWING_S is how long a hand that does not slow is waited for.
        self._begin_by_s = self._task.stage.t + LONGEST_SWING_S if by_robot else None

    def on_tick(self) -> float:
        """Begin the return, or take its result. Returns 0 if it must run on every tick, or inf."""
        task, motors = self._task, self._motors
        if self._begin_by_s is None:
            return inf
        from_home = hypot(task.hand.x - task.home_x, task.hand.y - task.home_y)
        if self._has_arrived and from_home < task.given["start_radius"]:
            return 0.0
        self._has_arrived = False
        if not task.stage.ready:  # there is trouble with the device, the motors or the display
            self._let_go()  # it begins again, from where the hand is then
        elif not task.carried and (motors.is_slow or task.stage.t >= self._begin_by_s):
            task.carried = True
            motors.carry(Guide((task.home_x, task.home_y), task.given["return_time"]))
        elif task.carried and motors.guide_result:
            if motors.guide_result == "given_up":
                self._begin_by_s = None
                task.given["return_guide"] = task.row["returned_by"] = "ring"
                task.draw()
            self._has_arrived = True
            self._let_go()
        return 0.0

    def on_end(self) -> None:
        """Let go, if the attempt was withdrawn on the way home."""
        self._let_go()

    def _let_go(self) -> None:
        if self._task.carried:
            self._task.carried = False
            self._motors.carry(None)


class TrialGuide(Piece):
    """Runs a trial's `guide`, in place of the phase in which it acts.

    In the hold or the preview, the hand is carried out and back, and the trial then goes on as
    usual. Otherwise it is carried out at the go cue, and the participant makes no movement. If the
    robot gives up, the attempt has the fault 'resisted'.

    Like the task's own phases, `hold`, `preview` and `move` are generators that run once a tick,
    and return the next phase.
    """

    def __init__(self, task: Reach, motors: HandMotors) -> None:
        self._task, self._motors = task, motors
        self._guide_phase = guide_phase(task.scheduled["force"])

    def instead_of(self, phase: Callable[[], Phase]) -> Callable[[], Phase]:
        """Take over the guide's phase."""
        if phase.__name__ != self._guide_phase:
            return phase
        return {"hold": self.hold, "preview": self.preview, "react": self.move}[phase.__name__]

    def on_phase(self, name: str) -> None:
        """Let go when the hand is to go home. Until then, a hand that was carried out is held."""
        if name == "home":
            self._motors.carry(None)

    def on_end(self) -> None:
        """Let go."""
        self._motors.carry(None)

    def hold(self) -> Phase:
        """Carry the hand out and back, and then hold as usual."""
        task = self._task
        task.screen = "hold"
        task.reveal()  # this trial's scenery and colours replace the last trial's
        task.draw(HOME)
        # In a paced trial, the clock sets a time at which the target appears whatever happens.
        was_done = yield from self._out_and_back(task.forced_onset_s())
        if was_done:
            return (yield from task.hold())
        if task.stage.t < task.forced_onset_s():
            return task.home
        return task.miss("resisted" if self._motors.guide_result else "interrupted")

    def preview(self) -> Phase:
        """Show the target as usual, and then carry the hand out and back before the go cue."""
        next_phase = yield from self._task.preview()
        if self._task.judged:  # the attempt has already ended, as with a false start
            return next_phase
        was_done = yield from self._out_and_back(inf)
        return next_phase if was_done else self._task.miss("resisted")

    def move(self) -> Phase:
        """Give the go cue, and carry the hand out in place of a movement."""
        task, stage = self._task, self._task.stage
        task.screen = "movement"
        task.go(WATCH)
        task.start = Point(stage.t, 0.0, 0.0)  # when and where the movement began, from the start
        self._motors.carry(self._guide())
        while not self._motors.guide_result:
            task.follow_hand()
            task.animate()
            yield 0.0
        if self._motors.guide_result != "done":
            return task.miss("resisted")
        end = Point(stage.t, task.hand.x - task.origin_x, task.hand.y - task.origin_y)
        return task.carried_to(end)

    def _guide(self) -> Guide:
        guide = guide_of(self._task.scheduled["force"], self._task.start_to_target())
        assert guide is not None
        return guide

    def _out_and_back(self, until_s: float) -> Generator[float, None, bool]:
        """Carry the unseen hand out and back. Returns whether that was done by `until_s`."""
        task, motors = self._task, self._motors
        task.stage.cursor.visible = False
        out = self._guide()
        start, _ = task.start_to_target()
        for leg in (out, Guide(start, out.seconds)):
            motors.carry(leg)
            while not motors.guide_result and task.stage.ready and task.stage.t < until_s:
                yield 0.0
            if motors.guide_result != "done":
                return False
        motors.carry(None)
        return True
