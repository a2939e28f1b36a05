"""A simulated arm on a robot's handle: a point mass that a spring pulls along a planned path.

The *plan* is the path that the hand would take with no force on it. Only the hand's offset from the
plan is simulated, as if the arm made up perfectly for its own inertia. `rig.simulation.robot` adds
that offset to the plan.

The values are those of Shadmehr and Mussa-Ivaldi's (1994) arm at the hand, averaged over
directions.
"""

from collections.abc import Sequence
from itertools import pairwise
from math import degrees, hypot
from typing import NamedTuple

from rig.forces.fields import XY


class Grip(NamedTuple):
    """How firmly the arm holds the handle to the plan: its impedance."""

    mass: float  # kg
    stiffness: float  # N/m
    damping: float  # Ns/m
    # How quickly the arm builds up a force against an error that lasts, in N/(m s).
    integral_gain: float = 0.0


REACHING = Grip(mass=2.5, stiffness=100.0, damping=17.0)
CORRECTING = Grip(mass=2.5, stiffness=600.0, damping=70.0)  # with time to put an error right
BRACING = CORRECTING._replace(integral_gain=2500.0)  # the same, against a load or a spring
RELAXED = Grip(mass=2.5, stiffness=0.0, damping=10.0)


class SimulatedArm:
    """An arm that forces push off its plan. `x` and `y` are the hand's offset from the plan.

    `vx` and `vy` are how quickly that changes. `effort_x` and `effort_y` are the force, in newtons,
    that the arm has built up against an error that lasts.
    """

    __slots__ = ("effort_x", "effort_y", "grip", "vx", "vy", "x", "y")

    def __init__(self, grip: Grip = REACHING) -> None:
        self.grip = grip
        self.settle()

    def settle(self) -> None:
        """Put the hand on its plan, at rest and with no effort."""
        self.x = self.y = self.vx = self.vy = self.effort_x = self.effort_y = 0.0

    def push(self, seconds: float, fx: float, fy: float) -> None:
        """Let a force act for a short time."""
        mass, stiffness, damping, integral_gain = self.grip
        self.effort_x -= integral_gain * self.x * seconds
        self.effort_y -= integral_gain * self.y * seconds
        gained_vx = (fx + self.effort_x - stiffness * self.x - damping * self.vx) / mass * seconds
        gained_vy = (fy + self.effort_y - stiffness * self.y - damping * self.vy) / mass * seconds
        self.x += (self.vx + gained_vx / 2) * seconds
        self.y += (self.vy + gained_vy / 2) * seconds
        self.vx += gained_vx
        self.vy += gained_vy


class LateralErrorMeter:
    """Keeps a reach's largest distance to one side of the line from `start` to `towards`.

    It stops measuring once the hand is `ends_at` metres from the start.
    """

    def __init__(self, start: XY, towards: XY, ends_at: float) -> None:
        self._start, self._ends_at = start, ends_at
        length = hypot(towards[0] - start[0], towards[1] - start[1]) or 1.0
        self._along = (towards[0] - start[0]) / length, (towards[1] - start[1]) / length
        self._ended = False
        self.largest = 0.0  # in metres, counter-clockwise positive

    def take(self, x: float, y: float) -> None:
        """Take in the hand's next position."""
        x, y = x - self._start[0], y - self._start[1]
        self._ended = self._ended or hypot(x, y) > self._ends_at
        aside = self._along[0] * y - self._along[1] * x  # `_along` is the line's unit vector
        if abs(aside) > abs(self.largest) and not self._ended:
            self.largest = aside


def deflection_per_curl(
    plan: Sequence[XY], step_s: float, curl: float, lateral_error: LateralErrorMeter, extent: float
) -> float:
    """How far an unexpected curl field pushes this reach aside, in degrees for each Ns/m.

    `plan` has a position for every `step_s`, and `curl` is the field's strength in Ns/m. The angle
    is the largest lateral error, as `lateral_error` measures it, over the reach's length `extent`.
    """
    arm = SimulatedArm()
    for (from_x, from_y), (x, y) in pairwise(plan):
        vx, vy = (x - from_x) / step_s + arm.vx, (y - from_y) / step_s + arm.vy
        arm.push(step_s, -curl * vy, curl * vx)
        lateral_error.take(x + arm.x, y + arm.y)
    return degrees(lateral_error.largest / extent) / curl
