"""The hands that the engine follows, and the anchors that move things on the screen.

A `TrackedHand` holds one hand's readings for the current tick, and an `Anchor` is a point that a
task moves, such as the cursor. Between two readings, a hand is taken to move along a straight line
at a steady speed. That gives times and positions that are finer than the device's rate.
"""

from bisect import bisect_right
from collections.abc import Sequence
from math import hypot, nan, sqrt
from operator import itemgetter
from typing import NamedTuple

from rig.engine.motors import HandMotors
from rig.engine.records import READING_FIELDS, Reading

# After this long without a reading the hand was at rest: a mouse or pen sends only changes.
REST_S = 0.1
# A reading is a plain tuple. These are the indices of the time at which it was measured, and of the
# position.
TAKEN, X, Y = (READING_FIELDS.index(name) for name in ("taken_s", "hand_x_m", "hand_y_m"))

# The name of the hand that tasks read. With two hands it follows the left, the right or their mean.
ONE_HAND_NAME = "hand"

XY = tuple[float, float]


class Point(NamedTuple):
    """A position in metres, and the time at which something was there."""

    t: float
    x: float
    y: float

    def towards(self, later: "Point", fraction: float) -> "Point":
        """The point that lies this fraction (0 to 1) of the way along the line to a later one.

        If the two are more than `REST_S` apart, the hand was at rest and began to move only just
        before the later point. The result then has that point's time.
        """
        seconds = later.t - self.t
        t = later.t if seconds > REST_S else self.t + fraction * seconds
        return Point(
            t, self.x + fraction * (later.x - self.x), self.y + fraction * (later.y - self.y)
        )


class TrackedHand:
    """One hand: its newest position, this tick's readings, and the status of its device.

    `status` is ok, lost (the device does not answer), lifted (a pen is off its tablet) or unhomed
    (its zero is not known). The position is NaN until the first reading.
    """

    __slots__ = ("motors", "name", "newest", "previous", "readings", "status", "x", "y")

    def __init__(self, name: str) -> None:
        self.name = name
        self.status = "ok"
        self.motors: HandMotors | None = None
        self.x = self.y = nan
        self.readings: Sequence[Reading] = ()
        self.previous: Reading = (nan,) * len(READING_FIELDS)  # the last before this tick's
        self.newest: Reading = self.previous

    def take(self, readings: Sequence[Reading]) -> None:
        """Take in the readings that have arrived since the last tick."""
        self.previous = self.newest
        self.readings = readings
        if readings:
            self.newest = newest = readings[-1]
            self.x = newest[X]
            self.y = newest[Y]

    def points(self, x0: float = 0.0, y0: float = 0.0) -> list[Point]:
        """This tick's readings as points, measured from (x0, y0)."""
        return [
            Point(reading[TAKEN], reading[X] - x0, reading[Y] - y0) for reading in self.readings
        ]

    def crossing(self, radius: float, x0: float = 0.0, y0: float = 0.0) -> Point | None:
        """Where and when this tick's readings first leave a circle around (x0, y0), if they do.

        The point lies on the line between two readings, and is measured from the circle's centre.
        """
        before = self.previous
        for reading in self.readings:
            x, y = reading[X] - x0, reading[Y] - y0
            if hypot(x, y) >= radius:
                inner = Point(before[TAKEN], before[X] - x0, before[Y] - y0)
                outer = Point(reading[TAKEN], x, y)
                if hypot(inner.x, inner.y) < radius:
                    return inner.towards(outer, _fraction_to_circle(inner, outer, radius))
                return outer  # it was outside already, or there was no reading before
            before = reading
        return None


def position_at(readings: Sequence[Reading], t: float) -> XY:
    """The hand's position at time `t`, interpolated between the two readings around it.

    Before the first reading or after the last, it is that reading's position.
    """
    after = bisect_right(readings, t, key=itemgetter(TAKEN))  # the index of the first after `t`
    earlier, later = readings[max(after - 1, 0)], readings[min(after, len(readings) - 1)]
    seconds = later[TAKEN] - earlier[TAKEN]
    if not seconds > 0:  # also true of NaN, where there was no earlier reading
        return later[X], later[Y]
    fraction = 0.0 if seconds > REST_S else (t - earlier[TAKEN]) / seconds
    x = earlier[X] + fraction * (later[X] - earlier[X])
    y = earlier[Y] + fraction * (later[Y] - earlier[Y])
    return x, y


def _fraction_to_circle(inner: Point, outer: Point, radius: float) -> float:
    """The fraction f of the way from `inner` to `outer` at which a circle around (0, 0) is met.

    With d = outer - inner, squaring |inner + f d| = radius gives the quadratic equation
    length_squared f^2 + 2 dot_product f - gap_squared = 0. This is its positive root.
    """
    dx, dy = outer.x - inner.x, outer.y - inner.y
    dot_product = inner.x * dx + inner.y * dy
    length_squared = dx * dx + dy * dy
    gap_squared = max(radius * radius - inner.x * inner.x - inner.y * inner.y, 0.0)
    root = sqrt(dot_product * dot_product + length_squared * gap_squared)
    return (root - dot_product) / length_squared


class Anchor:
    """A named point that a task moves on every tick. Items on the screen can follow it.

    Its position is logged with each tick. An item that follows it is drawn only while the anchor
    has a position and is `visible`. The anchor 'input', which is the motion that a tracking trial
    makes, needs only a position.
    """

    __slots__ = ("visible", "x", "y")

    def __init__(self) -> None:
        self.x = self.y = nan
        self.visible = False

    def place(self, x: float, y: float, visible: bool = True) -> None:
        """Move the anchor, in metres from the start position."""
        self.x, self.y, self.visible = x, y, visible

    def clear(self) -> None:
        """Hide the anchor and take its position away."""
        self.place(nan, nan, visible=False)
