"""Play recorded movements as a device's readings.

`Playback` is the stand-in that takes a person's place when a file of movements is given. Its base
class, `Body`, takes the hand back to the start (`home`) and presses keys. It calls `asked` whenever
a scene asks for something new: to reach, to watch the feedback, to report a direction, and so on.
"""

from collections import deque
from collections.abc import Sequence
from math import nan

from rig.engine.records import Reading, Signal, Tick
from rig.engine.scene import Scene
from rig.simulation.body import Body
from rig.simulation.movements import Movements

# Where these fields are in a `tick`, the logged row of numbers of the tick that a frame shows.
_TRIAL, _CURSOR_X, _CURSOR_Y = map(Tick._fields.index, ("trial", "cursor_x_m", "cursor_y_m"))


class Playback(Body):
    """A body that plays each trial's recording.

    The recording's times count from the trial's go cue, and its positions from the trial's start.
    Like a mouse, it sends no readings while it is still.
    """

    streams = False

    def __init__(self, movements: Movements, of_left_hand: Movements | None = None) -> None:
        super().__init__()
        self._movements, self._of_left_hand = movements, of_left_hand
        self._rows: deque[tuple[float, float, float]] = deque()  # still to play: time, x and y
        self._go_s: float | None = None  # the time of a go cue whose rows are not yet looked up
        self._to_report = self._has_sent_position = False

    def left_hand(self) -> Body:
        """A body that plays the left hand's recording or, if there is only one, the same."""
        return Playback(self._movements if self._of_left_hand is None else self._of_left_hand)

    def see(self, scene: Scene, tick: Sequence[float] | None, t: float) -> None:
        """Look at a frame. The first one of a go cue tells which trial's rows are to be played."""
        super().see(scene, tick, t)
        if tick is not None and self._go_s is not None:
            recorded = self._movements.get(int(tick[_TRIAL]), ())
            x0, y0 = self.home
            self._rows = deque((self._go_s + since, x0 + x, y0 + y) for since, x, y in recorded)
            self._rows.appendleft((self._go_s, self.x, self.y))
            self._go_s = None
        elif tick is not None and self._to_report:
            self._to_report = False
            # A recording holds no report, so it always points straight ahead.
            self.point(90.0, (tick[_CURSOR_X], tick[_CURSOR_Y]), t)

    def asked(self, scene: Scene, t: float) -> None:
        """Note a go cue, or drop the rest of a recording once its trial is over."""
        action = scene.ask.action
        if action.startswith("reach") or action == "track":
            self._go_s, self._path = t, None  # drops any movement that the base class has planned
        elif action != "watch":
            self._rows.clear()
            self._to_report = action.startswith("report")
        super().asked(scene, t)

    def still_until(self) -> float:
        """The time of the next row, or of whatever else it will do first."""
        return min(super().still_until(), self._rows[0][0]) if self._rows else super().still_until()

    def has_more_to_do(self) -> bool:
        """Whether any row of this trial, a return to the start or a key press is still to come."""
        return bool(self._rows) or super().has_more_to_do()

    def poll(self, t_s: float) -> tuple[Sequence[Reading], Sequence[Signal]]:
        """The readings up to this time, from the recording or the way home, and any key presses."""
        before = self.x, self.y
        readings, signals = super().poll(t_s)
        is_new_position = (self.x, self.y) != before or not self._has_sent_position
        sent = list(readings) if is_new_position else []
        self._has_sent_position = True
        while self._rows and self._rows[0][0] <= t_s:
            row_s, self.x, self.y = self._rows.popleft()
            # When it arrived, when it was measured, and no time from a device's own clock.
            sent.append((row_s, row_s, nan, self.x, self.y))
        return sent, signals
