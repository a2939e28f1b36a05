"""The manipulations that turn a hand's position into its cursor's, which all tasks share.

They are applied in this order: delay, mirror, rotation, gain, shift, noise and clamp.
`MANIPULATIONS` holds their settings, except for `clamp`, which only a reach has. `hand_to_cursor`
joins those that a trial uses into one function, and `CursorPipeline` delays the hand and applies
that function on every tick. Positions are in metres from the start.

A tracking task may add rate control, under which the hand's position sets the cursor's velocity.
"""

from collections import deque
from collections.abc import Callable, Iterable
from math import hypot

from rig import angles
from rig.engine.hands import XY, Point, TrackedHand
from rig.paradigm import kinds
from rig.paradigm.kinds import ANGLE, Off
from rig.paradigm.settings import Setting, Settings

# A manipulation that depends only on where the hand is now. It takes x and y, and returns new ones.
Map = Callable[[float, float], XY]
# One that may also depend on the past. It is called once a tick, with x, y and the seconds since
# the last tick.
Filter = Callable[[float, float, float], XY]

# Each has its name, the kind of value that it takes, its default, and its help for users.
# `Off(kind, value)` also allows the word `off`, which stands for that value, or else for None.
# `logged` says when the table of trials has columns for it. By default that is if it varies.
MANIPULATIONS = (
    Setting("delay", Off(kinds.duration(0, 10), 0.0), 0.0, "How far the cursor lags the hand."),
    Setting(
        "mirror",
        Off(ANGLE),
        None,
        "The direction of an axis through the start, about which the cursor is mirrored.",
    ),
    Setting(
        "rotation",
        Off(ANGLE, 0.0),
        0.0,
        "Turns the cursor counter-clockwise about the start.",
        logged="always",
    ),
    Setting(
        "gain",
        Off(kinds.Number(-100, 100), 1.0),
        1.0,
        "The cursor's distance over the hand's. Under rate control, per second.",
    ),
    Setting(
        "shift",
        Off(kinds.POINT, (0.0, 0.0)),
        (0.0, 0.0),
        "Displaces the cursor, after `gain` and before `noise`.",
        logged="if written",
    ),
    Setting(
        "noise",
        Off(kinds.Noise()),
        None,
        "The SDs of one Gaussian offset a trial. Its own `seed` gives everyone the same draws.",
        logged="never",
    ),
)


def mirror(axis_deg: float) -> Map:
    """Reflect about the line through the start that has this direction."""
    cos, sin = angles.point(2 * axis_deg, 1)  # the point on the unit circle in that direction
    return lambda x, y: (cos * x + sin * y, sin * x - cos * y)


def rotation(angle_deg: float) -> Map:
    """Turn counter-clockwise about the start."""
    cos, sin = angles.point(angle_deg, 1)
    return lambda x, y: (cos * x - sin * y, sin * x + cos * y)


def gain(factor: float) -> Map:
    """Scale the distance from the start."""
    return lambda x, y: (factor * x, factor * y)


def shift(dx: float, dy: float) -> Map:
    """Move by a fixed offset."""
    return lambda x, y: (x + dx, y + dy)


def clamp(direction_deg: float) -> Map:
    """Keep the distance from the start, but take this direction."""
    cos, sin = angles.point(direction_deg, 1)
    return lambda x, y: (cos * hypot(x, y), sin * hypot(x, y))


def hand_to_cursor(settings: Settings, clamp_deg: float | None = None) -> Map:
    """Join the manipulations that these settings switch on, except the delay, into one function.

    `clamp_deg` is the direction in which a clamped cursor moves, and not its angle from the target.
    """
    maps = []
    if settings["mirror"] is not None:
        maps.append(mirror(settings["mirror"]))
    if settings["rotation"]:
        maps.append(rotation(settings["rotation"]))
    if settings["gain"] != 1:
        maps.append(gain(settings["gain"]))
    if any(settings["shift"]):
        maps.append(shift(*settings["shift"]))
    if settings["noise"]:
        angle_deg, dx, dy = settings["noise"]  # the offsets that were drawn for this trial
        maps += [rotation(angle_deg), shift(dx, dy)]
    if clamp_deg is not None:
        maps.append(clamp(clamp_deg))
    if len(maps) == 1:
        return maps[0]

    def chained(x: float, y: float) -> XY:
        for manipulate in maps:
            x, y = manipulate(x, y)
        return x, y

    return chained


class RateControl:
    """A `Filter` that treats the position that it is given as a velocity, and integrates it.

    `offset` is what it is given while the hand is in the start, which is not zero if there is a
    shift or noise. The cursor begins there, and the offset does not count as a velocity.
    """

    def __init__(self, offset: XY) -> None:
        self._offset = offset
        self.x, self.y = offset

    def __call__(self, x: float, y: float, seconds: float) -> XY:
        """Move the cursor at this velocity for `seconds`, and return its new position."""
        self.x += (x - self._offset[0]) * seconds
        self.y += (y - self._offset[1]) * seconds
        return self.x, self.y


class CursorPipeline:
    """Turns one hand into one cursor, tick by tick.

    The hand is delayed, measured from `origin`, put through `to_cursor`, and then through each of
    `filters`. A task may replace `to_cursor` or change `filters` in the middle of a movement.
    `hand_x` and `hand_y` are what went into `to_cursor` on the last step.
    """

    def __init__(self, hand: TrackedHand, origin: XY, to_cursor: Map, delay_s: float = 0.0) -> None:
        self.hand, self.to_cursor, self.delay_s = hand, to_cursor, delay_s
        self.filters: list[Filter] = []
        self.follows_y = True  # if not, the hand counts as lying on the x axis
        self._origin_x, self._origin_y = origin
        self.hand_x, self.hand_y = hand.x - origin[0], hand.y - origin[1]
        self._delayed: deque[Point] = deque()  # the readings that the delay still holds back
        self._released: list[Point] = []  # those that it let through on the last step

    def step(self, t: float, seconds: float = 0.0) -> XY:
        """Take in this tick's readings, and return the cursor's position.

        `seconds` is the time since the last step, which only the filters need.
        """
        if self.delay_s:
            self._release(t)
        else:
            self.hand_x = self.hand.x - self._origin_x
            self.hand_y = self.hand.y - self._origin_y
        x, y = self.to_cursor(self.hand_x, self.hand_y if self.follows_y else 0.0)
        for apply in self.filters:
            x, y = apply(x, y, seconds)
        return x, y

    def path(self) -> list[Point]:
        """The cursor's time and position for each reading of the last step, without the filters."""
        return self._as_cursor(self._released if self.delay_s else self._new_points())

    def path_to_come(self) -> list[Point]:
        """Like `path`, for the readings that the delay still holds back."""
        return self._as_cursor(self._delayed)

    def _as_cursor(self, points: Iterable[Point]) -> list[Point]:
        """Turn points of the hand into points of the cursor, which gets there `delay_s` later."""
        return [Point(t + self.delay_s, *self.to_cursor(x, y)) for t, x, y in points]

    def _new_points(self) -> list[Point]:
        return self.hand.points(self._origin_x, self._origin_y)

    def _release(self, t: float) -> None:
        """Let through the readings that have waited for `delay_s`."""
        delayed = self._delayed
        delayed.extend(self._new_points())
        self._released = []
        while delayed and round(t - delayed[0].t - self.delay_s, 9) >= 0:
            self._released.append(delayed.popleft())
        if self._released:
            _, self.hand_x, self.hand_y = self._released[-1]
