"""Speed a dry run up, by passing over the ticks on which nothing can happen.

Most ticks of a session only wait. The engine says when it must next run even if no input changes,
which is its `wake` time. A tick before then need not be stepped if the hand is still. Nor need it
be if the hand moves within the `Leeway` of the trial's phase: the range of distances from a centre
within which a movement changes nothing but the cursor's place.

`Skipper` finds such ticks, and leaves the log, the engine and the `body` as if each had been run.
For a moving hand it needs the body's `Stroke`: a planned movement that only goes out or only comes
back, and so leaves the leeway at most once. `Grid` converts between times and the numbers of ticks
and flips, and `_BlankRows` prepares log rows.
"""

from bisect import bisect_left
from collections.abc import Sequence
from math import ceil, hypot, inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rig.engine.hands import TAKEN, X, Y
from rig.engine.log import Log
from rig.engine.records import READING_FIELDS, Flip, Tick
from rig.engine.stage import Leeway
from rig.running.endless import EndlessWatch
from rig.simulation.body import Body, Stroke

FLIP_OFFSET = 0.37  # of a frame, from the start to the first flip: no screen is in step with a loop
LONGEST_SKIP_S = 20.0
PREPARE_AHEAD_S = 10.0  # how far ahead rows are prepared
FEWEST_LOGGED = 7  # fewer ticks are quicker stepped one by one than logged in bulk
ROUNDING = 0.001  # of a tick: one that falls this little before a time may count as at that time
# The positions of fields in a logged tick or flip, which is a plain sequence of numbers.
_TIME = Tick._fields.index("t_s")
_READING_TIME = Tick._fields.index("reading_s")
_TRIAL = Tick._fields.index("trial")
_HAND_X = Tick._fields.index("hand_x_m")
_HAND_Y = Tick._fields.index("hand_y_m")
_READING_COUNT = Tick._fields.index("readings")
_FLIP_COUNT = Tick._fields.index("flips")
_FLIP_SCENE = Flip._fields.index("scene")
_FLIP_READING_TIME = Flip._fields.index("reading_s")
_AFTER_CURSOR = Tick._fields.index("cursor_visible") + 1  # ends the hand's and cursor's fields
Rows = NDArray[np.float64]


class Grid(NamedTuple):
    """The times of a virtual clock's ticks and flips, which are both numbered from 0."""

    start_s: float
    tick_s: float
    frame_s: float

    def flip_s(self, frame: int) -> float:
        """The time of this frame's flip."""
        return self.start_s + (frame + FLIP_OFFSET) * self.frame_s

    def ticks_before(self, t: float) -> int:
        """How many ticks come before this time, which is the number of the first that does not."""
        start_s, tick_s, _ = self
        number = ceil((t - start_s) / tick_s - ROUNDING)
        return number + 1 if start_s + number * tick_s < t else number

    def flips_until(self, t: float) -> int:
        """How many flips have happened by this time."""
        frame = ceil((t - self.start_s) / self.frame_s - FLIP_OFFSET - ROUNDING)
        return frame + 1 if self.flip_s(frame) <= t else frame


class Skipper:
    """Skips ticks for a dry run's host. Skipping fewer than `fewest_ticks` saves no time.

    `endless` supplies the error for a session in which nothing will ever happen again.
    """

    def __init__(self, log: Log, body: Body, grid: Grid, endless: EndlessWatch) -> None:
        self._log, self._body, self._grid, self._endless = log, body, grid, endless
        self._engine = log.engine
        self._stage = log.engine.stage  # holds the engine's time, hands, cursor and scene
        self.fewest_ticks = FEWEST_LOGGED if log.keeps_ticks else 2
        self._blank: _BlankRows | None = None
        # A hand's readings have a stream, and a tick counts them in a field of the same name.
        first, *others = self._stage.hands.values()
        self._hands = {"readings": first} | {f"{hand.name}_readings": hand for hand in others}
        self._reading_count_columns = [
            log.engine.tick_fields.index(stream) for stream in self._hands
        ]

    def skip(
        self, tick: Sequence[float], first: int, frame: int
    ) -> tuple[Sequence[float], int, int]:
        """Skip what can be skipped after the newest tick, whose fields are `tick`.

        `first` is the number of the next tick, and `frame` that of the next flip. Returns the same
        three, as they are afterwards. Every scene must have been shown.
        """
        engine, stage, body = self._engine, self._stage, self._body
        stroke = self._skippable_stroke() if stage.leeway else None
        # The body's next key or pulse must be stepped, and so must any movement but that stroke.
        until_s = body.next_signal_s() if stroke else body.still_until()
        # The engine is settled if another tick like the last would change nothing.
        if until_s <= stage.t or not engine.is_settled():
            return tick, first, frame
        if engine.wake == until_s == inf and not stroke:
            raise self._endless.stuck()
        until_s = min(engine.wake, until_s, stage.t + LONGEST_SKIP_S)
        # The number of the first tick that will be stepped again.
        end = self._grid.ticks_before(until_s - ROUNDING * self._grid.tick_s)
        if stage.motors:
            end -= 1  # a simulated robot measures its first step from the tick before
        moving = range(end, end)  # the skipped ticks on which the hand moves: none so far
        if stroke:
            moving, end = self._moving_ticks(stroke, first, end)
        if end - first < self.fewest_ticks:
            return tick, first, frame
        return self._pass_over(tick, range(first, end), frame, stroke, moving)

    def _skippable_stroke(self) -> Stroke | None:
        """The stand-in's planned movement, if the engine need not see every reading of it."""
        stage, stroke = self._stage, self._body.stroke()
        if stroke is None or stage.leeway is None:
            return None
        feedback = stage.feedback_kind
        if feedback and feedback not in stage.feedback_seen and stage.cursor.visible:
            return None  # any frame may be the one on which the cursor is first seen
        if stage.leeway.centre not in (None, stroke.centre):
            return None
        return None if _is_beyond(stage.leeway, stage.hand.x, stage.hand.y) else stroke

    def _moving_ticks(self, stroke: Stroke, first: int, end: int) -> tuple[range, int]:
        """Find the ticks, from `first` up to `end`, on which the hand moves within its leeway.

        Returns them, and the new `end`, which is earlier if the hand leaves the leeway before then.
        """
        grid, leeway = self._grid, self._stage.leeway
        start_s, tick_s, _ = grid
        moving = range(
            max(first, grid.ticks_before(stroke.from_s)),
            min(end, max(first, grid.ticks_before(stroke.until_s)) + 1),
        )
        if leeway and leeway.centre:
            # How many of them are within the leeway, found by a binary search.
            within = bisect_left(
                moving, True, key=lambda n: _is_beyond(leeway, *stroke.at(start_s + n * tick_s))
            )
            if within < len(moving):
                return moving[:within], moving[within]
        return moving, end

    def _pass_over(
        self, tick: Sequence[float], ticks: range, frame: int, stroke: Stroke | None, moving: range
    ) -> tuple[Sequence[float], int, int]:
        """Pass over these ticks, and return what `skip` does.

        The stand-in is shown only the last frame among them.
        """
        stage, body, grid = self._stage, self._body, self._grid
        last_s = grid.start_s + ticks[-1] * grid.tick_s
        frames = range(frame, grid.flips_until(last_s))
        flip_s = grid.flip_s(frames[-1]) if frames else stage.last_flip_s
        # `stall_interrupts` is true from the go cue to the end of the movement.
        if self._log.keeps_ticks and (stage.stall_interrupts or not self._log.only_movements):
            self._log_ticks(tick, ticks, frames, stroke, moving)
        if stroke and moving:
            shown = grid.ticks_before(flip_s) - 1  # the number of the tick that the last flip shows
            if frames:
                drawn = tick
                if shown >= moving.start:
                    drawn = self._tick_with_hand_moved(tick, stroke, shown)
                body.see(stage.scene, drawn, flip_s)
            tick = self._tick_with_hand_moved(tick, stroke, ticks[-1])
            body.poll(last_s)
        else:
            body.see(stage.scene, tick, stage.t)
        self._engine.skip(last_s, flip_s, body.streams)
        # A tick's first two fields are its own time and the time of its newest reading.
        last_tick = (last_s, stage.hand.newest[0], *tick[2:])
        return last_tick, ticks.stop, frames.stop

    def _tick_with_hand_moved(
        self, tick: Sequence[float], stroke: Stroke, number: int
    ) -> Sequence[float]:
        """A copy of `tick`, with the hand and the cursor where they are on the tick `number`."""
        position = stroke.at(self._grid.start_s + number * self._grid.tick_s)
        hand_and_cursor = self._engine.glide([position])  # places the cursor, with no other step
        return (*tick[:_HAND_X], *hand_and_cursor, *tick[_AFTER_CURSOR:])

    def _log_ticks(
        self,
        tick: Sequence[float],
        ticks: range,
        frames: range,
        stroke: Stroke | None,
        moving: range,
    ) -> None:
        """Log these ticks, their readings and these frames' flips.

        Each tick is a copy of `tick`, apart from its times, its counts and the stroke's movement.
        """
        log, stage, blank = self._log, self._stage, self._blank
        if blank is None or ticks.stop > blank.tick_numbers.stop:
            ahead = range(ticks.start, ticks.stop + round(PREPARE_AHEAD_S / self._grid.tick_s))
            blank = self._blank = _BlankRows(self._grid, ahead, frames.start, len(tick))
        rows, readings, flips = blank.part(ticks, frames)
        rows[:, _TRIAL:_READING_COUNT] = tick[_TRIAL:_READING_COUNT]
        rows[:, _FLIP_COUNT + 1 :] = tick[_FLIP_COUNT + 1 :]
        flips[:, _FLIP_SCENE] = stage.scene.number
        is_still = not (stroke and moving)
        if stroke and moving:
            first_moving, after_moving = moving.start - ticks.start, moving.stop - ticks.start
            positions = stroke.along(rows[first_moving:after_moving, _TIME].tolist())
            fields = self._engine.glide(positions)  # the hand's and cursor's, in one flat list
            moved = np.fromiter(fields, float, len(fields)).reshape(len(moving), -1)
            rows[first_moving:after_moving, _HAND_X:_AFTER_CURSOR] = moved
            rows[after_moving:, _HAND_X:_AFTER_CURSOR] = moved[-1]
        if self._body.streams:  # it sends a reading on every tick, moving or not
            for stream, hand in self._hands.items():
                if is_still:
                    readings[:, X], readings[:, Y] = hand.x, hand.y
                else:
                    readings[:, X], readings[:, Y] = rows[:, _HAND_X], rows[:, _HAND_Y]
                log.buffers[stream] += readings.data
        else:
            rows[:, self._reading_count_columns] = 0
            rows[:, _READING_TIME] = flips[:, _FLIP_READING_TIME] = tick[_READING_TIME]
        log.ticks += rows.data
        log.flips += flips.tobytes()


class _BlankRows:
    """The rows of many coming ticks, their readings and their flips, with only the times filled in.

    Working those out for many skips at once is much quicker than for each.
    """

    def __init__(self, grid: Grid, ticks: range, first_frame: int, tick_width: int) -> None:
        self.tick_numbers, self._first_frame = ticks, first_frame
        # The times begin one tick early, since the first flip may show that tick.
        times = grid.start_s + np.arange(ticks.start - 1, ticks.stop) * grid.tick_s
        frames = np.arange(first_frame, grid.flips_until(times[-1]))
        flip_times = grid.start_s + (frames + FLIP_OFFSET) * grid.frame_s
        shown = times.searchsorted(flip_times) - 1  # the tick that each flip shows

        self._ticks = np.empty((len(ticks), tick_width))
        self._ticks[:, _TIME] = self._ticks[:, _READING_TIME] = times[1:]
        self._ticks[:, _READING_COUNT] = 1
        # A flip is counted by the tick after the one that it shows. That tick has the same index
        # here, because `times` begins one earlier.
        self._ticks[:, _FLIP_COUNT] = np.bincount(shown, minlength=len(ticks))
        self._readings = np.full((len(ticks), len(READING_FIELDS)), np.nan)
        # Column 0 is when a reading arrived, and TAKEN is when it was measured.
        self._readings[:, 0] = self._readings[:, TAKEN] = times[1:]
        self._flips = np.empty((len(frames), len(Flip._fields)))
        self._flips[:, 0] = flip_times
        self._flips[:, _FLIP_READING_TIME] = times[shown]

    def part(self, ticks: range, frames: range) -> tuple[Rows, Rows, Rows]:
        """The rows of these ticks, of their readings and of these frames, to be filled in."""
        first, first_frame = self.tick_numbers.start, self._first_frame
        tick_rows = slice(ticks.start - first, ticks.stop - first)
        flips = self._flips[frames.start - first_frame : frames.stop - first_frame]
        return self._ticks[tick_rows], self._readings[tick_rows], flips


def _is_beyond(leeway: Leeway, x: float, y: float) -> bool:
    """Whether a hand that is here is outside the leeway, so that the phase has to react."""
    _, centre, inner, outer = leeway
    return centre is not None and not inner <= hypot(x - centre[0], y - centre[1]) < outer
