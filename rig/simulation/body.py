"""`Body`, the base class of every stand-in for a person.

To the session's loop, a body looks like a device: on each tick, `poll` gives the hand's position
and any signals. Unlike a device, it is also shown each frame, through `see`. It then does the
`action` of the scene's `ask`, such as to go 'home' (to the start) or to press a 'key'. The ask's
`extent` says how far to move, in metres.

The base class does what all stand-ins have in common: it goes home, presses keys, sends scanner
pulses, and carries out a planned movement. Its subclasses plan the reaches.
"""

from bisect import insort
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import deepcopy
from math import cos, inf, nan, pi
from operator import itemgetter
from typing import Any, NamedTuple

from rig import angles
from rig.engine.hands import XY
from rig.engine.motors import ForceRows
from rig.engine.records import Event, Reading, Signal
from rig.engine.scene import Scene

KEY_AFTER_S = 0.5  # from a screen that asks for keys to the first of them
KEY_EVERY_S = 0.05  # between the presses of a series
PULSE_EVERY_S = 2.0  # of the simulated scanner
RETURN_S = 0.25  # how long the way back to the start takes
REPORT_AFTER_S = 0.3  # from a screen that asks for a direction to the start of the answer
POINTING_S = 0.4  # how long the hand takes to point in the direction that it reports
POINTING_OVERSHOOT = 1.2  # a hand that reports a direction goes this many times as far as it must
# A movement, as a function. Given a share of its duration, from 0 to 1, it returns the hand's
# position at that time.
Trajectory = Callable[[float], tuple[float, float]]


def eased(share: float) -> float:
    """The share of a movement's length that is covered in this share of its time.

    Both run from 0 to 1. The movement speeds up from rest and slows down again smoothly.
    """
    return (1 - cos(pi * share)) / 2


class Stroke(NamedTuple):
    """A movement whose distance from `centre` only grows or only shrinks.

    Such a movement crosses any circle about `centre` at most once. A dry run can therefore find
    the tick of the crossing, and skip the ticks before it.
    """

    from_s: float
    until_s: float
    path: Trajectory
    centre: XY

    def at(self, t: float) -> XY:
        """The hand's position at a time from `from_s` on."""
        from_s, until_s, path, _ = self
        return path((t - from_s) / (until_s - from_s) if t < until_s else 1.0)

    def along(self, times: Iterable[float]) -> list[XY]:
        """The hand's position at each of these times, as `at` gives it."""
        from_s, until_s, path, _ = self
        seconds = until_s - from_s
        return [path((t - from_s) / seconds if t < until_s else 1.0) for t in times]


class Body:
    """A simulated person's body: a source of readings that is shown each frame."""

    channels: tuple[str, ...] = ()  # the names of a device's raw numbers, of which it has none
    streams = True  # whether it sends a reading on every tick, moving or not
    motor_hands: tuple[str, ...] = ()  # the hands that hold a simulated robot
    return_s = RETURN_S  # how long it takes to go home

    def __init__(self) -> None:
        self.x = self.y = 0.0  # the hand's position, in metres
        self.home = 0.0, 0.0  # the start that the screen last showed
        self.scene = Scene(0)
        # Only a body with two hands fills these in, for 'left' and 'right'.
        self.hand_readings: dict[str, Sequence[Reading]] = {}
        self.hand_channels: dict[str, tuple[str, ...]] = {}
        # The planned movement, as `move` was given it.
        self._path: Trajectory | None = None
        self._from_s = self._until_s = 0.0
        self._centre: XY | None = None
        self._planned_signals: list[tuple[float, Signal]] = []  # each with its time, soonest first
        self._next_pulse_s = inf  # when the scanner's next pulse comes

    def left_hand(self) -> "Body":
        """A body like this one, to be the left hand beside it. Call it before either has moved."""
        return deepcopy(self)

    def start(self, zero: float, screen: Any) -> None:
        """Do nothing: a body has no device to start.

        A real device needs `zero`, the clock's time at the session's start, and the screen's size.
        """

    def notify(self, events: Sequence[Event]) -> None:
        """Do nothing: a body knows only what the screen shows."""

    def force_rows(self) -> Mapping[str, ForceRows]:
        """Return nothing: only a simulated robot has forces."""
        return {}

    def close(self) -> None:
        """Do nothing: a body has no device to close."""

    def see(self, scene: Scene, tick: Sequence[float] | None, t: float) -> None:
        """Look at a frame that reached the screen at `t`.

        `tick` is the logged row of the tick that the frame shows, with the cursor's position. It is
        None if that is not known.
        """
        if scene is not self.scene:
            ask_before, home_before = self.scene.ask, self.home
            self.scene = scene
            self.home = self.start_in(scene)
            if scene.ask != ask_before or scene.ask.action in ("key", "trigger"):
                self.asked(scene, t)
            elif self.home != home_before and scene.ask.action in ("home", "rest"):
                self.go_home(t)

    def start_in(self, scene: Scene) -> tuple[float, float]:
        """The position of the start in this scene.

        If the scene shows none, it is (0, 0) for going home or tracking, and otherwise unchanged.
        """
        for item in scene.items:
            if item.role == "start":
                return item.x, item.y
        return (0.0, 0.0) if scene.ask.action in ("home", "track") else self.home

    def asked(self, scene: Scene, t: float) -> None:
        """Respond to a screen that asks for something new."""
        action = scene.ask.action
        if action in ("answer", "home"):  # keys for a question that has timed out are not pressed
            self._planned_signals = [
                (at_s, signal) for at_s, signal in self._planned_signals if signal.name != "key"
            ]
        if action == "key":
            self.send(t + KEY_AFTER_S, Signal("key", "space"))
        elif action == "experimenter":
            self.send(t + KEY_AFTER_S, Signal("command", "continue"))
        elif action == "answer":
            for number, key in enumerate(scene.ask.keys):
                self.send(t + KEY_AFTER_S + KEY_EVERY_S * number, Signal("key", key))
        elif action == "trigger":  # the session waits for the scanner, so start its pulses
            self._next_pulse_s = min(self._next_pulse_s, t + PULSE_EVERY_S)
        if action in ("home", "rest", "key", "trigger"):
            self.go_home(t)

    def send(self, t: float, signal: Signal) -> None:
        """Plan a signal, such as a key press, for the time `t`."""
        insort(self._planned_signals, (t, signal), key=itemgetter(0))

    def move(
        self, from_s: float, seconds: float, path: Trajectory, centre: XY | None = None
    ) -> None:
        """Plan a movement that begins at `from_s` and lasts `seconds`.

        `centre` is a point from which the hand's distance only grows or only shrinks, if known.
        """
        self._centre = centre
        self._from_s, self._until_s, self._path = from_s, from_s + seconds, path

    @property
    def is_moving(self) -> bool:
        """Whether a movement is under way, or is planned."""
        return self._path is not None

    def planned_path(self, step_s: float) -> list[tuple[float, float]]:
        """The planned movement, as a position for about every `step_s`."""
        steps = max(round((self._until_s - self._from_s) / step_s), 1)
        return [self._path(step / steps) for step in range(steps + 1)] if self._path else []

    def rest_at(self, x: float, y: float) -> None:
        """Drop any planned movement, and be at this position."""
        self.x, self.y, self._path = x, y, None

    def go_home(self, t: float) -> None:
        """Drop any planned movement, and return to the start."""
        self._path = None
        home_x, home_y = self.home
        x, y = self.x - home_x, self.y - home_y

        def path(share: float) -> tuple[float, float]:
            remaining = 1 - eased(share)
            return home_x + x * remaining, home_y + y * remaining

        if x or y:
            self.move(t, self.return_s, path, self.home)

    def still_until(self) -> float:
        """The time until which it neither moves nor sends a signal, unless the scene changes."""
        soonest = self.next_signal_s()
        return self._from_s if self._path and self._from_s < soonest else soonest

    def next_signal_s(self) -> float:
        """When it will send its next signal, unless the scene changes."""
        return (
            min(self._next_pulse_s, self._planned_signals[0][0])
            if self._planned_signals
            else self._next_pulse_s
        )

    def stroke(self) -> Stroke | None:
        """The planned movement, if nothing but a new scene can change it, or else None.

        A dry run may skip the frames and ticks of such a movement. This base class promises none,
        and a subclass that knows its movements overrides it.
        """
        return None

    def has_more_to_do(self) -> bool:
        """Whether a movement or a key is still to come, even if the scene does not change."""
        return self._path is not None or bool(self._planned_signals)

    def poll(self, t_s: float) -> tuple[Sequence[Reading], Sequence[Signal]]:
        """The hand's position at this time, as one reading, and the signals whose time has come."""
        if self._path and t_s >= self._from_s:
            if t_s < self._until_s:
                self.x, self.y = self._path((t_s - self._from_s) / (self._until_s - self._from_s))
            else:
                self.x, self.y = self._path(1.0)
                self._path = None
        # A reading begins with three times: when it arrived, when it was measured, and the time on
        # the device's own clock, which a body does not have.
        readings = ((t_s, t_s, nan, self.x, self.y),)
        if not self._planned_signals and t_s < self._next_pulse_s:
            return readings, ()
        signals = []
        while self._planned_signals and self._planned_signals[0][0] <= t_s:
            signals.append(self._planned_signals.pop(0)[1])
        if t_s >= self._next_pulse_s:
            signals.append(Signal("trigger", None, self._next_pulse_s))
            self._next_pulse_s += PULSE_EVERY_S
        return readings, signals

    def point(self, direction: float, cursor: tuple[float, float], t: float) -> None:
        """Report a direction, in degrees, by hand, by a click or by keys, as the screen asks.

        The keys turn a marker that is now at the position `cursor`.
        """
        ask = self.scene.ask
        x0, y0 = self.home
        if ask.action == "report_hand":
            x, y = angles.point(direction, POINTING_OVERSHOOT * ask.extent)

            def path(share: float) -> tuple[float, float]:
                return x0 + x * eased(share), y0 + y * eased(share)

            self.move(t + REPORT_AFTER_S, POINTING_S, path)
        elif ask.action == "report_pointer":
            x, y = angles.point(direction, ask.extent)
            self.send(t + KEY_AFTER_S, Signal("point", [x0 + x, y0 + y]))
        else:
            turn = round(angles.wrap(direction - angles.direction(cursor[0] - x0, cursor[1] - y0)))
            by_ten_deg, by_one_deg = ("up", "left") if turn > 0 else ("down", "right")
            tens, ones = divmod(abs(turn), 10)
            keys = [by_ten_deg] * tens + [by_one_deg] * ones + ["space"]
            for number, key in enumerate(keys):
                self.send(t + REPORT_AFTER_S + KEY_EVERY_S * number, Signal("key", key))
