"""The acceleration of a position that is sampled once a tick."""

from math import pi, sqrt, tan

CUTOFF_HZ = 10.0
HIGHEST_CUTOFF = 0.4  # as a share of the tick rate: the filter fails at a half


class Acceleration:
    """Smooths a position and differentiates it twice, one sample at a time.

    The position goes twice through a second-order Butterworth low-pass filter. That smooths it as
    much as the usual forward-and-backward filter does, but with a lag. The lag does not matter to a
    trial's mean, and filtering as the samples come leaves no work for the trial's last tick.
    """

    def __init__(self, tick_s: float, position: float) -> None:
        # The coefficients that scipy.signal.butter would give: (b, 2b, b) and (1, a1, a2).
        k = tan(pi * min(CUTOFF_HZ * tick_s, HIGHEST_CUTOFF))
        scale = 1 / (1 + sqrt(2) * k + k * k)
        self._b = k * k * scale
        self._a1 = 2 * (k * k - 1) * scale
        self._a2 = (1 - sqrt(2) * k + k * k) * scale
        self._past = (position,) * 6  # the last two of the input and of each pass's output
        self._per_tick_squared = 1 / (tick_s * tick_s)

    def next(self, raw: float) -> float:
        """Take the next position, and return the acceleration."""
        # `once` and `twice` are filtered that often. _1 and _2 mean one and two samples ago.
        raw_1, raw_2, once_1, once_2, twice_1, twice_2 = self._past
        once = self._b * (raw + 2 * raw_1 + raw_2) - self._a1 * once_1 - self._a2 * once_2
        twice = self._b * (once + 2 * once_1 + once_2) - self._a1 * twice_1 - self._a2 * twice_2
        self._past = raw, raw_1, once, once_1, twice, twice_1
        return (twice - 2 * twice_1 + twice_2) * self._per_tick_squared
