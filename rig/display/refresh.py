"""Predict when the screen will refresh, and how long the next frame will take to draw.

`RefreshGrid` does the first and `DrawingTimes` the second. From the two, `rig.display.pacer` works
out when each frame's drawing has to begin. Both keep learning throughout a session.
"""

from collections import deque
from math import floor
from statistics import median

CAUTIOUS_S = 5  # for this long after the window opens, every frame is allowed time for a hiccup
_OFF_GRID_TIMES = 4  # after this many refreshes in a row at unexpected times, the grid is moved
_FEWEST_OBSERVATIONS = 30  # of refreshes, before the period is taken from them
_CLOCK_DRIFT = 1e-4  # how far the screen's clock may drift from the computer's, per second


class RefreshGrid:
    """The evenly spaced times at which the screen refreshes, learnt from observed refreshes.

    The period is the slope of a line through the observations' times, against the number of each
    refresh. `tolerance_s` is how late an observation may be merely because the computer was doing
    something else. A `variable` screen (G-Sync or FreeSync) waits for a late frame, which delays
    all later refreshes, so there the grid begins again at each observation.
    """

    def __init__(
        self, first_s: float, period_s: float, tolerance_s: float, variable: bool = False
    ) -> None:
        self.period_s, self.tolerance_s, self.variable = period_s, tolerance_s, variable
        self.off_grid = 0  # how many of the latest observations, in a row, did not fit
        self._origin_s = self._latest_s = first_s  # the times of the first and the latest refresh
        self._refreshes_counted = 0  # from the origin to the latest
        self._period_fit = _RunningLine()
        self._period_fit.add(0, 0.0)

    @property
    def known_for_s(self) -> float:
        """The time that the observations span. The longer it is, the better the period is known."""
        return self._refreshes_counted * self.period_s

    def after(self, time_s: float) -> float:
        """The first refresh after this time."""
        refreshes = floor((time_s - self._latest_s) / self.period_s) + 1
        return self._latest_s + refreshes * self.period_s

    def observe(self, time_s: float) -> None:
        """Learn from a time that is at a refresh, or a little after one."""
        # A time up to a quarter of a period before a predicted refresh belongs to that refresh.
        refreshes = floor((time_s - self._latest_s) / self.period_s + 0.25)
        if refreshes < 1 and not self.variable:
            return
        self._refreshes_counted += refreshes
        expected_s = self._latest_s + refreshes * self.period_s
        error_s = time_s - expected_s
        self.off_grid = self.off_grid + 1 if abs(error_s) > self.tolerance_s else 0
        if self.variable or self.off_grid >= _OFF_GRID_TIMES:
            self._origin_s += error_s
            self._latest_s, self.off_grid = time_s, 0
            return
        # A refresh can be seen late but never early, so the grid follows an early observation at
        # once, and a late one only as fast as an error in the period could explain. That error is
        # taken to be a tenth of the tolerance, spread over all the time that has been observed.
        drift = _CLOCK_DRIFT + self.tolerance_s / self.known_for_s / 10
        self._latest_s = min(time_s, expected_s + drift * refreshes * self.period_s)
        if not self.off_grid:
            self._period_fit.add(self._refreshes_counted, time_s - self._origin_s)
            if self._period_fit.points >= _FEWEST_OBSERVATIONS:
                self.period_s = self._period_fit.slope


class _RunningLine:
    """A least-squares line that is updated point by point, without keeping the points.

    It keeps the means, and the sums of products of the deviations from them (Welford's method).
    """

    def __init__(self) -> None:
        self.points = 0
        self._mean_x = self._mean_y = self._sum_xx = self._sum_xy = 0.0

    def add(self, x: float, y: float) -> None:
        self.points += 1
        step_x = x - self._mean_x
        self._mean_x += step_x / self.points
        self._mean_y += (y - self._mean_y) / self.points
        self._sum_xx += step_x * (x - self._mean_x)
        self._sum_xy += step_x * (y - self._mean_y)

    @property
    def slope(self) -> float:
        return self._sum_xy / self._sum_xx


class DrawingTimes:
    """How long recent frames took to draw, and from that, the time to allow for the next.

    `ordinary_s` is enough for nearly every frame. `allowance_s` also covers the last minute's
    hiccups. A hiccup is a delay of up to 2 ms beyond the ordinary time, and a stall is a longer
    one.
    """

    _FEWEST_FRAMES = 10  # until there are this many, a whole refresh period is allowed
    _KEPT_FRAMES = 300
    _KEPT_SECONDS = 60
    _SAFETY_FACTOR = 1.1
    _HICCUP_S = 0.002  # to allow for longer delays would make every frame show an older position

    def __init__(self, period_s: float) -> None:
        self.allowance_s = self.ordinary_s = self._period_s = period_s
        self._frames = 0
        self._recent: deque[float] = deque(maxlen=self._KEPT_FRAMES)
        # Until the computer has been watched for a while, it is taken to have hiccups. A made-up
        # one is placed where it drops out of this history after CAUTIOUS_S seconds.
        assumed = [0.0] * self._KEPT_SECONDS
        assumed[CAUTIOUS_S] = self._HICCUP_S
        self._slowest_each_second = deque(assumed, maxlen=self._KEPT_SECONDS)

    def add(self, seconds: float) -> None:
        """Learn from one frame, which took this long to draw."""
        if self._frames % round(1 / self._period_s) == 0:  # another second begins
            self._slowest_each_second.append(0.0)
        self._frames += 1
        self._recent.append(seconds)
        if self._frames < self._FEWEST_FRAMES:
            return
        ordered = sorted(self._recent)
        slow, typical = ordered[-3], median(ordered)  # the two slowest may be stalls
        # A rare frame will be slower than `slow`, by about as much as that is slower than a typical
        # one. At most a typical frame's time is added: if `slow` is itself a stall, to add all of
        # it would double the age of the hand's position in every frame after it.
        ordinary_s = self.ordinary_s = slow + min(slow - typical, typical)
        if seconds < ordinary_s + self._HICCUP_S:
            self._slowest_each_second[-1] = max(self._slowest_each_second[-1], seconds)
        slowest_s = self._SAFETY_FACTOR * max(self._slowest_each_second)
        self.allowance_s = min(max(ordinary_s, slowest_s), self._period_s)
