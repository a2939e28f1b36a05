"""Notice an encoder that has stopped counting, as it does when its cable comes out.

Forces that are computed from such a frozen position are wrong, so `Servo` gives each of the
geometry's channels a `FreezeDetector`, and switches the motors off if one of them freezes. A hand
always trembles, so a working channel is never quite still for long. There are two signs:

- The count stops dead in the middle of a fast movement.
- The count stays exactly the same for a long time, although a force acts along it.
"""

from math import inf, nan

SUSTAINED_N = 3.0  # a force of this size should not leave a channel perfectly still
# No arm goes from this speed to standing perfectly still within SPEED_INTERVAL_S.
MOVING_M_S = 0.15
SPEED_INTERVAL_S = 0.008  # the shortest time over which the speed is measured


class FreezeDetector:
    """Watches one channel. It may stand still under force for `frozen_after_s` at most."""

    def __init__(self, frozen_after_s: float) -> None:
        self._frozen_after_s = frozen_after_s
        # `_count` is the newest count, and `_changed_s` when it last changed. The speed is measured
        # from the count and the time at the start of an interval.
        self._count = self._interval_start_count = nan
        self._changed_s = self._interval_start_s = -inf
        self._still_under_force_since_s = inf
        self._speed = 0.0  # of the handle along this channel, in m/s, as last measured

    def is_frozen(self, t: float, count: float, metres_per_count: float, force_n: float) -> bool:
        """Take in one tick, and say whether the channel has frozen.

        `force_n` is the size of the force along it, without any gravity compensation.
        """
        if count != self._count:
            self._count, self._changed_s, self._still_under_force_since_s = count, t, inf
            if t - self._interval_start_s >= SPEED_INTERVAL_S:
                metres = abs(count - self._interval_start_count) * metres_per_count
                self._speed = metres / (t - self._interval_start_s)
                self._interval_start_count, self._interval_start_s = count, t
            return False
        if self._speed > MOVING_M_S and t - self._changed_s >= SPEED_INTERVAL_S:
            return True
        if force_n >= SUSTAINED_N:
            self._still_under_force_since_s = min(self._still_under_force_since_s, t)
        else:
            self._still_under_force_since_s = inf
        return t - self._still_under_force_since_s >= self._frozen_after_s
