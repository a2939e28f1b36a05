"""What a rig's motors may do, and how quick its loop is. Only a rig file sets these.

The loop is the force loop, which reads the hand's position and sends a force, many times a second.
The guard enforces these limits during a session, and `rig.forces.feasible` checks a paradigm
against them beforehand.
"""

from msgspec import Struct

from rig.forces.fields import XY

USUAL_CAP_N = 10.0  # the default for the largest force


class Fence(Struct, frozen=True):
    """The rectangle within which forces act, in metres from the rig's start position."""

    left: float
    right: float
    near: float  # the least y, nearest to the participant
    far: float

    def holds(self, x: float, y: float) -> bool:
        """Whether a position is inside. NaN is not."""
        return self.left <= x <= self.right and self.near <= y <= self.far


class Limits(Struct, frozen=True):
    """The guard's settings, and the facts that decide which fields are stable."""

    fence: Fence
    max_force_n: float = USUAL_CAP_N  # the cap: no larger force is sent
    max_speed_m_s: float = 1.5
    shortest_ramp_s: float = 0.01  # the least time over which a force may come on or go off
    safe_damping_ns_m: float = 20.0  # all that acts when the hand is too fast or outside the fence
    gravity_compensation_n: XY = (0.0, 0.0)  # offsets weight, and stays on between trials
    # The spring and the damper with which the robot carries the hand to a point.
    guide_stiffness_n_m: float = 2000.0
    guide_damping_ns_m: float = 40.0
    rate_hz: float = 1000.0  # of the force loop
    delay_s: float = 0.001  # from reading a position until its force acts
    handle_mass_kg: float = 1.0  # of the robot alone, as it is felt at the handle
    handle_damping_ns_m: float = 2.0
    axes: int = 2  # 1 for a knob, which moves and pushes along x only


# For a dry run that has no rig file.
DRY_RUN_LIMITS = Limits(Fence(-1.0, 1.0, -1.0, 1.0), max_force_n=40.0)
