"""Carry the hand to a point: a spring and a damper that pull it along a minimum-jerk path.

A `Guide` only says where to, and in what time. The controller makes a `GuidedMovement` to carry it
out. That gives up if the hand resists, and gives up at once if its beginning or its end lies
outside the fence.
"""

from math import hypot, inf

from rig.forces.fields import STOP_RAMP_S, XY, Guide
from rig.forces.law import capped
from rig.forces.limits import Limits

PEAK_OVER_MEAN_SPEED = 1.875  # of a minimum-jerk movement
# The path's peak speed keeps to this share, which leaves room for a hand that lags and catches up.
SHARE_OF_SPEED_LIMIT = 0.5
SHORTEST_S = 0.2  # no guided movement is quicker
# The guide gives up if the hand is this far behind the path, or this late at its end.
GIVE_UP_LAG_M = 0.03
GIVE_UP_LATE_S = 2.0
ARRIVED_M, ARRIVED_M_S = 0.003, 0.05  # the hand has arrived when it is this near and this slow


class GuidedMovement:
    """One guided movement, which begins at the time `t` from the position `x`, `y`.

    `result` is empty until it becomes 'done' or 'given_up'.
    """

    def __init__(self, guide: Guide, limits: Limits, t: float, x: float, y: float) -> None:
        self.guide, self.result = guide, ""
        self._limits = limits
        self._began_s, self._from = t, (x, y)
        self._displacement = (guide.to[0] - x, guide.to[1] - y)
        top_speed = SHARE_OF_SPEED_LIMIT * limits.max_speed_m_s
        quickest_s = PEAK_OVER_MEAN_SPEED * hypot(*self._displacement) / top_speed
        self._seconds = max(SHORTEST_S, quickest_s, guide.seconds)
        self._force = (0.0, 0.0)  # the last force with which it pulled
        # Once it has let go: how long that force takes to fade, and when it is gone.
        self._fade_s, self.ends_s = STOP_RAMP_S, inf
        if not (limits.fence.holds(*guide.to) and limits.fence.holds(x, y)):
            self.give_up(t)

    def let_go(self, t: float, ramp_s: float) -> None:
        """Stop pulling. The last force fades away, and is gone at `ends_s`."""
        if self.ends_s == inf:
            self._fade_s, self.ends_s = ramp_s, t + ramp_s
            self._force = capped(*self._force, self._limits.max_force_n)

    def give_up(self, t: float) -> None:
        """Let go gently, because the hand cannot be brought there or kept there."""
        self.let_go(t, STOP_RAMP_S)
        self.result = "given_up"

    def force(self, t: float, x: float, y: float, vx: float, vy: float) -> XY:
        """The guide's force on this tick."""
        if self.ends_s < inf:  # it has let go
            remaining = max(0.0, (self.ends_s - t) / self._fade_s)
            return remaining * self._force[0], remaining * self._force[1]

        elapsed_s = t - self._began_s
        u = min(1.0, max(0.0, elapsed_s / self._seconds))  # the share of the time that has passed
        # The share of the way that a minimum-jerk movement has gone, and how fast it grows.
        share = u * u * u * (10 - 15 * u + 6 * u * u)
        share_per_s = 30 * u * u * (1 - u) * (1 - u) / self._seconds
        lag_x = self._from[0] + share * self._displacement[0] - x
        lag_y = self._from[1] + share * self._displacement[1] - y
        lag = hypot(lag_x, lag_y)

        is_late = not self.result and elapsed_s > self._seconds + GIVE_UP_LATE_S
        if lag > GIVE_UP_LAG_M or is_late:
            self.give_up(t)
            return self._force
        if u == 1 and lag < ARRIVED_M and hypot(vx, vy) < ARRIVED_M_S:
            self.result = "done"
        stiffness, damping = self._limits.guide_stiffness_n_m, self._limits.guide_damping_ns_m
        self._force = (
            stiffness * lag_x + damping * (share_per_s * self._displacement[0] - vx),
            stiffness * lag_y + damping * (share_per_s * self._displacement[1] - vy),
        )
        return self._force
