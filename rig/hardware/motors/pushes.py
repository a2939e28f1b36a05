"""Give a free handle short pushes, and work out its mass and the loop's delay from how it moves.

These are the tools of `commissioning`. A `Pusher` ticks the `Servo`, which reads the robot and
sends it a force, as the force process does in a session. Each tick gives a `ForceRow`, with the
time, the position and the force. `fit_response` fits a simple model of the handle to those rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import hypot
from time import perf_counter
from typing import NamedTuple

import numpy as np

from rig.forces.fields import XY, ForceField, Forces
from rig.forces.records import ForceRow
from rig.hardware.motors.servo import Servo
from rig.ipc.timing import wait_until

FURTHEST_M = 0.06  # how far the handle may travel in one test
STILL_M, STILL_S = 0.0005, 0.1  # the handle is still if it moves less than this in this time
SWITCH_ON_TIMEOUT_S = 5.0
CANDIDATE_DELAYS_S = np.arange(0.0, 0.012, 0.00005)  # the delays that the fit tries


class StepFailed(Exception):
    """A step of commissioning has failed. Its arguments are the problem and what to do."""


@dataclass(frozen=True)
class Clock:
    """How commissioning tells the time and waits. Tests pass one that a simulated robot keeps."""

    now: Callable[[], float] = perf_counter
    wait_until: Callable[[float], object] = wait_until


class Pusher:
    """Runs a servo for a moment at a time. Every force goes through the guard, as in a session."""

    def __init__(self, servo: Servo, clock: Clock) -> None:
        self.servo, self.clock = servo, clock
        self.tick_durations_s: list[float] = []  # how long each tick with the motors on took
        self._tick_s = 1 / servo.limits.rate_hz
        self._began_at: XY = (0.0, 0.0)  # where the handle was when the motors were switched on
        self._due_s = 0.0  # when the newest tick was scheduled

    def read(self) -> ForceRow:
        """Do one tick now."""
        try:
            return ForceRow(*self.servo.tick())
        except Exception as error:  # a vendor's library can raise anything
            raise StepFailed(f"The device failed: {error}", "Check it and its cable.") from None

    def switch_on(self) -> None:
        """Enable the motors with no force, and wait until they are on and the handle is still."""
        servo = self.servo
        servo.controller.ease_off(self.clock.now())  # ends the last test's forces
        servo.controller.forget_position()  # so that the guard allows a jump since the last tick
        self._began_at = _hand(self.read())
        if refusal := servo.enable():
            raise StepFailed(refusal, "Put that right, and run this again.")
        gives_up_s = self.clock.now() + SWITCH_ON_TIMEOUT_S
        while True:
            rows = self.run(STILL_S)
            if servo.guard.state == "on" and _distance(rows[0], _hand(rows[-1])) < STILL_M:
                return
            if self.clock.now() > gives_up_s:
                if servo.guard.state == "released":  # the dead-man switch is not held
                    raise StepFailed(servo.guard.reason, "Tape it down for this test only.")
                raise StepFailed("The handle does not come to rest.", "Nobody may touch it.")

    def switch_off(self) -> None:
        """Ramp the force down, and disable the motors."""
        self.servo.guard.stop()
        while self.servo.guard.enabled:
            self._tick()

    def run(self, seconds: float, *fields: ForceField, ramp_s: float = 0.0) -> list[ForceRow]:
        """Apply these force fields for a time, and return a row for each tick.

        The forces fade in over `ramp_s`, or over the rig's shortest ramp if that is longer.
        """
        now = self.clock.now()
        self.servo.controller.declare(now, Forces(number=0, fields=fields, ramp_s=ramp_s))
        rows = [self._tick()]
        while rows[-1].t_s < now + seconds:
            rows.append(self._tick())
        return rows

    def _tick(self) -> ForceRow:
        """Wait for the next tick and do it. Raises StepFailed on a fault or a runaway."""
        servo, clock = self.servo, self.clock
        self._due_s = max(self._due_s + self._tick_s, clock.now())
        clock.wait_until(self._due_s)
        began = clock.now()
        row = self.read()
        self.tick_durations_s.append(clock.now() - began)
        if servo.guard.state == "faulted":
            raise StepFailed(servo.guard.reason, "Put that right, and run this again.")
        # When the handle is too fast or outside the fence, the guard only damps it. A motor with
        # the wrong sign would turn that damping into a runaway, so the power is cut instead.
        if servo.guard.damping_only or _distance(row, self._began_at) > FURTHEST_M:
            servo.guard.fault("The handle ran away.")
            servo.cut_power()
            hint = "Begin in the middle of the fence, and check each motor's gain and offset."
            raise StepFailed("The handle went too far or too fast, so the motors were cut.", hint)
        return row


def _hand(row: ForceRow) -> XY:
    return row.hand_x_m, row.hand_y_m


def _distance(row: ForceRow, point: XY) -> float:
    return hypot(row.hand_x_m - point[0], row.hand_y_m - point[1])


class PushResponse(NamedTuple):
    """What a push shows: the handle's mass, and how long after its tick a force begins to act."""

    mass_kg: float
    delay_s: float


def fit_response(rows: Sequence[ForceRow], direction: XY) -> PushResponse:
    """Fit the handle's mass, and the delay after which each tick's force began to act.

    The rows begin at rest, and the handle moves along `direction`, which is a unit vector. The
    model is a mass with two kinds of friction:

        mass * acceleration = force(t - delay) - viscosity * velocity - dry friction

    Acceleration and velocity would be noisy, so both sides are integrated twice over time. The
    distance moved is then a weighted sum of: the force, integrated twice (its weight is 1 / mass);
    the distance, integrated once (for the viscosity); time squared (for the dry friction); time;
    and a constant. That is a linear regression. It is done for each candidate delay, and the best
    fit is kept.
    """
    table = np.array(rows)
    column = ForceRow._fields.index
    t = table[:, column("t_s")] - table[0, column("t_s")]
    # The position and the force, each as its component along `direction`.
    moved = table[:, column("hand_x_m") : column("hand_y_m") + 1] @ direction
    force = table[:, column("force_x_n") : column("force_y_n") + 1] @ direction
    moved -= moved[0]
    force_steps = np.diff(force, prepend=0.0)
    # Dry friction is a constant force only while the handle is clearly moving forwards.
    has_started = moved > 0.02 * moved.max()
    nearly_stopped_s = t[np.argmax(moved > 0.98 * moved.max())]
    used = has_started & (t < nearly_stopped_s)
    # By the trapezium rule.
    integral_of_moved = np.concatenate(
        [[0.0], np.cumsum((moved[1:] + moved[:-1]) / 2 * np.diff(t))]
    )
    other_terms = np.column_stack([integral_of_moved, t**2, t, np.ones_like(t)])[used]

    fits = []
    for delay_s in CANDIDATE_DELAYS_S:
        # The force is a sum of steps, and a step that has acted for a time T adds its size times
        # T²/2 to the double integral. This is T, with a row for each used tick and a column for
        # each step.
        acted_s = np.maximum(0.0, t[used, None] - t - delay_s)
        terms = np.column_stack([acted_s**2 / 2 @ force_steps, other_terms])
        weights = np.linalg.lstsq(terms, moved[used], rcond=None)[0]
        misfit = np.sum((terms @ weights - moved[used]) ** 2)
        fits.append((misfit, PushResponse(float(1 / weights[0]), float(delay_s))))
    _, best = min(fits)
    return best
