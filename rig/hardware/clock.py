"""Convert the timestamps of a device's own clock to the session's clock.

A device's clock starts at another moment than the computer's (an offset), and runs slightly fast or
slow (its speed). `ClockMap` estimates both from when the readings arrive. A reading can arrive late
but never before it was taken, so the readings that were least delayed show best how the two clocks
relate.

Time is therefore cut into short periods, and the least delayed reading of each is remembered. The
speed is fitted to those of the last few seconds, and the offset comes from the most recent ones.
"""

import math
from collections import deque
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

PERIOD_S = 0.1  # the length of one period
PERIODS_FOR_SPEED = 40  # enough to average the delays out, and few enough to follow a drift
FEWEST_PERIODS = 8  # until there are this many, the speed is taken to be exactly 1
OFFSET_WINDOW_S = 0.4  # the offset comes from the readings of this last stretch of time
# If a new estimate moves the times later by less than this, the change is made gradually, so that
# velocities stay smooth.
SMALL_CORRECTION_S = 0.005
MAX_CORRECTION_RATE = 0.02  # seconds of such a gradual change in each second
# If a new estimate moves the times earlier, they still advance by this much in each `convert`.
LEAST_ADVANCE_S = 1e-4


class Arrival(NamedTuple):
    """When a reading arrived, on the session's clock, and its timestamp on the device's."""

    arrived_s: float
    device_s: float


class ClockMap:
    """Converts one device's timestamps. `speed` is the device's seconds in one true second."""

    def __init__(self) -> None:
        self._last_time_s = -math.inf  # the last session time that `convert` returned
        self.restart()

    def restart(self) -> None:
        """Forget what was learnt, because the device's clock has started again."""
        self.speed = 1.0
        # The least delayed arrival of each period. The last is that of the current period.
        self._history: deque[Arrival] = deque(maxlen=PERIODS_FOR_SPEED)
        self._period_ends_s = -math.inf
        # Holds the one least delayed arrival of the last OFFSET_WINDOW_S, or is empty.
        self._best_recent: list[Arrival] = []
        self._last_timestamp: float | None = None

    @property
    def settled(self) -> bool:
        """Whether `speed` has been fitted to the full number of periods."""
        return len(self._history) == PERIODS_FOR_SPEED

    def convert(self, timestamps: Sequence[float], t_s: float) -> list[float]:
        """Return the session times of a batch of timestamps that arrived together at `t_s`.

        The times are in order, and none is later than `t_s`.
        """
        newest_timestamp = timestamps[-1]
        self._remember(Arrival(t_s, newest_timestamp))
        # Each arrival sets a latest possible time for the newest reading. Take the tightest.
        newest_s = t_s
        for arrival in (*self._best_recent, self._history[-1]):
            newest_s = min(newest_s, self._latest_possible_s(newest_timestamp, arrival))
        if self._last_timestamp is not None:
            elapsed_s = (newest_timestamp - self._last_timestamp) / self.speed
            gradual_s = self._last_time_s + elapsed_s * (1 + MAX_CORRECTION_RATE)
            if 0 < newest_s - gradual_s < SMALL_CORRECTION_S:
                newest_s = gradual_s
        times = [newest_s - (newest_timestamp - timestamp) / self.speed for timestamp in timestamps]
        last_s = self._last_time_s
        if times[0] <= last_s:
            # The estimate moved back. Squeeze this batch in, so that time never runs backwards.
            step = (max(newest_s, min(last_s + LEAST_ADVANCE_S, t_s)) - last_s) / len(times)
            times = [last_s + step * (i + 1) for i in range(len(times))]
        self._last_timestamp, self._last_time_s = newest_timestamp, times[-1]
        return times

    def _latest_possible_s(self, timestamp: float, arrival: Arrival) -> float:
        """The latest session time at which a reading with this timestamp can have been taken.

        That is the time that it gets if `arrival` had no delay at all.
        """
        return arrival.arrived_s + (timestamp - arrival.device_s) / self.speed

    def _remember(self, arrival: Arrival) -> None:
        """Keep the least delayed arrival of this period. When one ends, renew the estimates."""
        history = self._history
        if arrival.arrived_s < self._period_ends_s:
            if arrival.arrived_s < self._latest_possible_s(arrival.device_s, history[-1]):
                history[-1] = arrival
            return
        if len(history) >= FEWEST_PERIODS:
            self.speed = _estimate_speed(history) or self.speed
        recent = [old for old in history if arrival.arrived_s - old.arrived_s < OFFSET_WINDOW_S]
        recent.sort(key=lambda old: self._latest_possible_s(arrival.device_s, old))
        self._best_recent = recent[:1]
        history.append(arrival)
        self._period_ends_s = arrival.arrived_s + PERIOD_S


def _estimate_speed(arrivals: Sequence[Arrival]) -> float:
    """Estimate the device's seconds in one true second.

    Plot each arrival's device time against the time at which it arrived. Readings with no delay lie
    on a straight line whose slope is the speed, and delayed ones lie below it. So the best line is
    the lowest one that has no point above it.

    To find it, stretch a string over the tops of the points. The points that it touches are their
    upper convex hull, and the best line is the stretch of string that is above their mean time.
    """
    hull: list[Arrival] = []
    for arrival in arrivals:
        # Drop each point that the string no longer touches once it is led to this one.
        while len(hull) > 1 and _slope(hull[-2], hull[-1]) <= _slope(hull[-1], arrival):
            hull.pop()
        hull.append(arrival)
    middle_s = sum(arrival.arrived_s for arrival in arrivals) / len(arrivals)
    return next(
        _slope(earlier, later) for earlier, later in pairwise(hull) if later.arrived_s >= middle_s
    )


def _slope(earlier: Arrival, later: Arrival) -> float:
    return (later.device_s - earlier.device_s) / (later.arrived_s - earlier.arrived_s)
