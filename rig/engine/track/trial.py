"""The phases of a tracking trial: hold, track and feedback.

The input is a position that changes with time. In pursuit tracking it moves the target, and in
compensatory tracking it pushes the cursor off a fixed target.

Each phase is a generator that runs once a tick, and returns the next phase: see `rig.engine.task`,
which also has the feedback phase. A phase yields the time at which it must next run, or 0.0 for the
next tick. `self.trial.compute_setting` works out a setting that changes with time.
"""

from collections.abc import Callable, Collection
from math import hypot, inf, sqrt

from rig.engine import looks
from rig.engine.parts import marks
from rig.engine.parts.cursor import CursorPipeline, RateControl, hand_to_cursor
from rig.engine.scene import Ask, Item
from rig.engine.task import REST, Phase, Task
from rig.engine.track import sines
from rig.engine.track.acceleration import Acceleration
from rig.engine.track.spec import TrackSpec

RUNAWAY_M = 0.5  # a cursor this far from the target is out of sight and out of control


class Track(Task, TrackSpec):
    """One attempt at keeping a cursor on a target, against an input that is a function of time."""

    def first(self) -> Callable[[], Phase]:
        """Start with the hold: tracking has no start circle to go home to."""
        return self.hold

    def hold(self) -> Phase:
        """Wait for the time of `hold`, and until the clock and the rig allow tracking to begin."""
        stage = self.stage
        device = None  # the device's state as last shown: 'ok', or the name of a message
        # The trial is `forced` if the clock alone decides when it begins.
        until_s = -inf if self.forced else stage.t + self.given["hold"]
        self.reveal()  # this trial's colours and text replace the last trial's
        self.tell_pieces("hold")  # for any event that waits for the hold
        while stage.t < until_s or not self.may_begin():
            if device != stage.device:
                device = stage.device
                if device == "ok":
                    self.say()  # takes any message off the screen
                else:
                    self.say(device)
                self.draw(REST)
            yield max(until_s, self.earliest_s)
        self.say()
        self.begin()
        return self.track

    def track(self) -> Phase:
        """Move the cursor and the target for `duration`, and add up error and acceleration."""
        stage, given, hand = self.stage, self.given, self.hand
        compute_setting = self.trial.compute_setting
        cursor, moving_input = stage.cursor, stage.input
        has_y = self.trial.gives("input_y") or bool(given["sines_y"])
        # An input may include sine waves. `response` then fits the hand's motion at each frequency.
        input_sines = sines.sines_of(given)
        response = sines.FrequencyResponse(given) if input_sines else None
        pursuit = given["tracking"] == "pursuit"
        duration = given["duration"]
        pipeline = self.cursor = self._pipeline()
        acceleration_x = Acceleration(stage.timing.tick_s, hand.x)
        acceleration_y = Acceleration(stage.timing.tick_s, hand.y)
        cue = self.go(Ask("track", about=given["control"]))
        cursor.visible = given["feedback"] == "online"
        elapsed = 0.0
        # Integrals over time. The last is that of the size of the hand's acceleration.
        squared_errors = errors = time_on_target = total_acceleration = 0.0
        filtered_ax = filtered_ay = 0.0
        while True:
            # The time since the go cue reached the screen, and the length of this tick.
            now = 0.0 if cue.at is None else min(stage.t - cue.at, duration)
            seconds = now - elapsed
            elapsed = now
            input_x = compute_setting("input_x", t=now)
            input_y = compute_setting("input_y", t=now) if has_y else None
            # While input_y is off, the cursor keeps to the x axis and the hand's y is ignored.
            x_only = input_y is None and not given["sines_y"]
            input_y = input_y or 0.0
            if response:
                wave_x, wave_y = sines.sum_at(input_sines, now, given["warm_up"])
                input_x, input_y = input_x + wave_x, input_y + wave_y
                response.add(now, hand.x - self.origin_x, hand.y - self.origin_y)
            moving_input.x, moving_input.y = input_x, input_y
            pipeline.follows_y = not x_only
            x, y = pipeline.step(stage.t, seconds)
            if x_only:
                y = 0.0
            if pursuit:
                cursor.x, cursor.y = x, y
                error = hypot(x - input_x, y - input_y)
                if not stage.on_screen(input_x, input_y):
                    self.faults.add("off_screen")
            else:
                cursor.x, cursor.y = x + input_x, y + input_y
                error = hypot(cursor.x, cursor.y)
            if error > RUNAWAY_M:
                return self.miss("off_screen")

            squared_errors += error * error * seconds
            errors += error * seconds
            if error <= given["target_radius"]:
                time_on_target += seconds
            # The filter needs evenly spaced samples, so it leaves out the extra ticks that are made
            # just before a frame is drawn.
            if stage.is_regular_tick:
                filtered_ax = acceleration_x.next(hand.x)
                filtered_ay = acceleration_y.next(hand.y) if has_y else 0.0
            total_acceleration += seconds * hypot(filtered_ax, 0.0 if x_only else filtered_ay)
            if now >= duration:
                break
            yield 0.0
        self.log_moment("movement_end")
        self.row["rms_error_m"] = sqrt(squared_errors / duration)
        self.row["mean_error_m"] = errors / duration
        self.row["time_on_target_s"] = time_on_target
        self.row["mean_acceleration_m_s2"] = total_acceleration / duration
        if response:
            self.row.update(response.cells(sines.AXES if has_y else "x"))
        self.finish()
        cursor.visible = given["feedback"] == "endpoint"
        return self.feedback

    def on_change(self, names: Collection[str]) -> None:
        """Bring the cursor's manipulations, and whether it is seen, up to date."""
        if self.stage.stall_interrupts:  # true while the tracking is under way
            self.cursor.to_cursor = hand_to_cursor(self.given)
            self.stage.cursor.visible = self.given["feedback"] == "online"

    def _pipeline(self) -> CursorPipeline:
        """Make what turns the hand's position into the cursor's.

        With `control: rate`, the hand's position sets the cursor's velocity instead.
        """
        to_cursor = hand_to_cursor(self.given)
        origin = self.origin_x, self.origin_y
        pipeline = CursorPipeline(self.hand, origin, to_cursor, self.given["delay"])
        if self.given["control"] == "rate":
            pipeline.filters.append(RateControl(offset=to_cursor(0.0, 0.0)))
        return pipeline

    def items(self) -> list[Item]:
        """The target, and the cursor while it is to be seen."""
        tracking = self.stage.stall_interrupts
        # `judged` is true once the tracking is over and its outcome is known.
        shows_endpoint = self.judged and self.stage.cursor.visible
        if not tracking and not shows_endpoint:
            return self.between()
        items = self._target_items("input" if self.given["tracking"] == "pursuit" else "")
        if shows_endpoint or self.given["feedback"] == "online":
            items.append(marks.cursor_item("cursor", self.given))
        # The wider of the two goes behind, so that both stay in sight.
        return sorted(items, key=lambda item: item.width, reverse=True)

    def between(self) -> list[Item]:
        """The target, which stays in the middle between trials."""
        return self._target_items("")

    def _target_items(self, follows: str) -> list[Item]:
        """The target, unless it is hidden. It moves with the input if `follows` is 'input'."""
        given = self.given
        if not given["target_shape"]:
            return []
        shape, radius, color = given["target_shape"], given["target_radius"], given["target_color"]
        return [looks.mark("target", shape, radius, color, follows=follows)]
