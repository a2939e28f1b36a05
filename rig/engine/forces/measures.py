"""What is measured of a movement under force: its lateral error, and its press on a wall.

In a channel trial, a person who expects a curl field presses on the channel's wall in proportion to
their forward speed. The slope of that force on speed is the curl that they expect. It is found
twice: from the *sent* force, which the motors were told to give, and from the *measured* force,
which a sensor in the handle read. `rig.engine.forces.pieces` puts the results in the trial's row.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from math import hypot, isfinite
from typing import NamedTuple

from rig.engine.hands import XY, Point
from rig.engine.motors import ForceRows
from rig.forces.fields import Channel, ForceField
from rig.forces.law import LinearForce
from rig.forces.records import ForceRow

# Speed is taken over steps of at least this long. Over shorter ones, the rounding of the position
# to whole counts would add noise, and so inflate the speed's square.
SHORTEST_STEP_S = 0.004


def unit_vector(start: XY, end: XY) -> XY:
    """The direction from one point to another, with a length of 1. Equal points give (0, 0)."""
    length = hypot(end[0] - start[0], end[1] - start[1]) or 1.0
    return (end[0] - start[0]) / length, (end[1] - start[1]) / length


def lateral_error(path: Iterable[Point], target: XY) -> float:
    """A path's largest distance from the line from (0, 0) to the target, in metres.

    It is positive if it is counter-clockwise of the line. Each point is a time, an x and a y.
    """
    along_x, along_y = unit_vector((0.0, 0.0), target)
    return max((along_x * y - along_y * x for _, x, y in path), key=abs)


class _Sums(NamedTuple):
    """Integrals over time, from the go cue up to `t`."""

    t: float
    speed_squared: float = 0.0
    sent_by_speed: float = 0.0  # of the sent force times the speed
    measured_by_speed: float = 0.0


class WallPress:
    """Gathers the force of a channel's wall, for its slope on the hand's forward speed.

    The wall's force is what the motors were sent across the channel, less that of any other fields,
    such as a load.

    The slope is that of a least-squares line through the origin: the integral of force times speed,
    over the integral of speed squared.
    """

    def __init__(self) -> None:
        self._sums: list[_Sums] = []  # as they stood at the end of each step
        self._along = (0.0, 0.0)  # the channel's direction, as a unit vector
        self._others = LinearForce()  # the sum of the other fields
        self._ended = False
        self._last = (0.0, 0.0, 0.0)  # the last row's time, sent force and measured force
        self._step_from_m = 0.0  # how far along the channel the present step began
        # The two forces' integrals over time, within the present step.
        self._sent_impulse = self._measured_impulse = 0.0

    def set_fields(self, fields: Sequence[ForceField]) -> None:
        """Say what acts from now on. Once the channel is gone, nothing more is gathered."""
        self._ended = self._ended or not any(isinstance(field, Channel) for field in fields)
        self._others = LinearForce.of(field for field in fields if not isinstance(field, Channel))
        for field in fields:
            if isinstance(field, Channel) and not self._sums:
                self._along = unit_vector(field.start, field.end)

    def take(self, rows: ForceRows) -> None:
        """Add the force loop's `ForceRow`s. Any that were added before are passed over."""
        if self._ended:
            return
        along_x, along_y = self._along
        for row in map(ForceRow._make, rows):
            last_s, last_sent, last_measured = self._last
            if self._sums and row.t_s <= last_s:
                continue
            other_x, other_y = self._others.force(
                row.hand_x_m, row.hand_y_m, row.velocity_x_m_s, row.velocity_y_m_s
            )
            # Each force's part across the channel, with counter-clockwise positive.
            other = along_x * other_y - along_y * other_x
            sent = along_x * row.force_y_n - along_y * row.force_x_n - other
            measured = along_x * row.measured_y_n - along_y * row.measured_x_n - other
            forward_m = along_x * row.hand_x_m + along_y * row.hand_y_m
            self._last = row.t_s, sent, measured
            if not self._sums:
                self._sums.append(_Sums(row.t_s))
                self._step_from_m = forward_m
                continue
            self._sent_impulse += (last_sent + sent) / 2 * (row.t_s - last_s)
            self._measured_impulse += (last_measured + measured) / 2 * (row.t_s - last_s)
            if row.t_s - self._sums[-1].t >= SHORTEST_STEP_S:
                self._end_step(row.t_s, forward_m)

    def _end_step(self, t: float, forward_m: float) -> None:
        """Add the present step to the integrals, at its mean speed, and begin the next."""
        before = self._sums[-1]
        speed = (forward_m - self._step_from_m) / (t - before.t)
        self._sums.append(
            _Sums(
                t,
                before.speed_squared + speed * speed * (t - before.t),
                before.sent_by_speed + speed * self._sent_impulse,
                before.measured_by_speed + speed * self._measured_impulse,
            )
        )
        self._step_from_m, self._sent_impulse, self._measured_impulse = forward_m, 0.0, 0.0

    def slopes(self, from_s: float, to_s: float) -> tuple[float | None, float | None]:
        """The slopes of the sent and of the measured force between two times, in Ns/m."""
        if len(self._sums) < 2:
            return None, None
        # An integral between two times is the difference of its values at those times.
        _, speed_squared, sent, measured = (
            last - first for first, last in zip(self._at(from_s), self._at(to_s), strict=True)
        )
        if not speed_squared > 0:
            return None, None
        # With no sensor, the measured force is NaN.
        measured_slope = measured / speed_squared if isfinite(measured) else None
        return sent / speed_squared, measured_slope

    def _at(self, t: float) -> list[float]:
        """The fields of `_Sums` at any time, interpolated between the ends of two steps."""
        index = min(max(bisect_left(self._sums, (t,)), 1), len(self._sums) - 1)
        before, after = self._sums[index - 1], self._sums[index]
        share = min(max((t - before.t) / (after.t - before.t), 0.0), 1.0)
        return [a + share * (b - a) for a, b in zip(before, after, strict=True)]
