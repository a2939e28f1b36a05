"""Notice an oscillation that the motors are driving, as they do when the loop is unstable.

The guard watches each axis with an `OscillationWatch`, and switches the motors off if either finds
one. The *cap* is the largest force that the guard lets through to the motors.
"""

from math import inf

LONGEST_SWING_S = 0.125  # half a cycle at 4 Hz; slower swings soon meet the speed limit
QUICKER_THAN_AN_ARM_S = 0.06  # half a cycle at about 8 Hz
SMALLEST_PEAK_M_S = 0.03  # well above the noise of an encoder's counts
SMALLEST_FORCE_N = 0.5  # with less, the motors are not what moves the handle
# A swing's peak speed, over that of the last swing in the same direction, at which it counts as
# growing, and as not dying away.
GROWING, NOT_DYING_AWAY = 1.03, 0.95
SWINGS_IN_A_ROW = 8  # this many swings that seem driven by the motors are an oscillation
AT_THE_CAP = 0.99  # a force above this share of the cap is being cut by it


class OscillationWatch:
    """Follows the swings along one axis. A swing lasts from one reversal to the next.

    A person may shake the handle steadily, and that is no fault. Swings seem driven by the motors
    if they keep growing. If they are too quick for an arm, or their force has reached the cap, it
    is enough that they do not die away.
    """

    def __init__(self, cap_n: float) -> None:
        self._cap_n = cap_n
        # The present swing's direction (1 or -1) and beginning, and the driven swings in a row.
        self._direction, self._began_s, self._driven_swings = 1.0, -inf, 0
        # The present swing's highest speed and largest force so far.
        self._peak_speed = self._strongest_n = 0.0
        self._earlier_peaks = (0.0, 0.0)  # of the two swings before this one

    def oscillates(self, t: float, velocity: float, force_n: float) -> bool:
        """Take in one tick, and say whether the handle now oscillates.

        `force_n` is the size of the force that was last sent.
        """
        speed = velocity * self._direction
        if speed > self._peak_speed:
            self._peak_speed = speed
        if force_n > self._strongest_n:
            self._strongest_n = force_n
        if speed > -SMALLEST_PEAK_M_S:
            return False

        # The handle is clearly going the other way, so one swing ends and the next begins.
        self._driven_swings = (
            self._driven_swings + 1 if self._swing_seems_driven(t - self._began_s) else 0
        )
        self._earlier_peaks = (self._earlier_peaks[1], self._peak_speed)
        self._peak_speed, self._strongest_n = -speed, 0.0
        self._direction, self._began_s = -self._direction, t
        return self._driven_swings >= SWINGS_IN_A_ROW

    def _swing_seems_driven(self, seconds: float) -> bool:
        """Whether the swing that has just ended, after `seconds`, seems driven by the motors."""
        if seconds > LONGEST_SWING_S or self._strongest_n < SMALLEST_FORCE_N:
            return False
        at_the_cap = self._strongest_n > AT_THE_CAP * self._cap_n
        least_ratio = NOT_DYING_AWAY if at_the_cap or seconds < QUICKER_THAN_AN_ARM_S else GROWING
        return self._peak_speed >= least_ratio * self._earlier_peaks[0]
