"""Decide when to draw each frame, and find out when it really appeared.

The loop in `rig.display.frames` asks `Pacer.latch_s` when to begin drawing, waits until then, and
calls `Pacer.show`. Each frame is drawn as late as still makes the next refresh of the screen, so
that the hand's position on the screen is as recent as it can be. One frame goes like this:

    latch ---- drawing ----> swap ---- at least the lead ----> flip

The margin is the whole time that is allowed from the latch to the flip. A frame is punctual if its
drawing ended at least the lead before the refresh that it aimed at.

Some graphics drivers keep a queue of frames. The pacer keeps it empty, since a frame grows older
while it waits there. How it learns a flip's time depends on the driver. There are four methods:

- 'presentation': the system says when each frame appeared.
- 'swap': the call that swaps does not return until the refresh, so its return is the flip.
- 'predicted': the driver queues the frame and the call returns at once, so the flip is taken to be
  the refresh that was aimed at. Now and then this is checked: more frames are swapped until the
  queue is full and the driver has to wait, and that wait ends at a real flip.
- 'clock': no refresh can be seen, so a clock paces the frames.

`rig.display.survey` chooses the method before the session, and the pacer changes it if the driver
changes its behaviour.

All times are seconds on `perf_counter`. Throughout, `drawn_s` is when a frame's drawing ended,
`returned_s` is when its swap returned, and `shown_s` is when it appeared.
"""

from collections.abc import Callable
from math import inf
from time import perf_counter
from typing import Generic, TypeVar

from rig.display.refresh import DrawingTimes
from rig.display.survey import MOST_QUEUED, FlipBehaviour, SwapChain, is_plausible
from rig.engine.records import Signal
from rig.ipc.timing import wait_until

Content = TypeVar("Content")  # the caller's note of what a frame shows, handed back with its flip
_CHECK_EVERY_S = 5.0  # how often predicted flips are checked against a real one
# A check makes two frames wait in the queue, so while timing matters it is put off for this long.
_LONGEST_UNCHECKED_S = 20.0
_INTERRUPT_S = 0.0005  # any computer may interrupt a frame for this long, however idle it is
_MISSES_WITHIN_S = 5.0  # two punctual frames that miss their refresh this close are not chance
_LEAD_STEP = 1 / 12  # of a refresh period: the lead grows by this when punctual frames keep missing
_REPORTED_LEAD_CHANGE = 1 / 8  # of a refresh period: a lead that has grown by more is logged
_NEW_SCENE_ALLOWANCE = 1 / 8  # of a refresh period: the extra time for a scene that is unfamiliar
_FORGET_LEAD_S = 600.0  # the time constant with which a grown lead returns to the measured one


class Pacer(Generic[Content]):
    """Times the frames of a window, and follows changes in how its graphics driver behaves.

    `chain` is the window, and `behaviour` is what was measured of it before the session. Its `grid`
    predicts the times of the refreshes, and `system_refreshes` says whether the operating system
    reports them too. `draw` draws the newest tick and returns what it drew. `send` tells the
    control process of each change of behaviour, so that it is logged.
    """

    def __init__(
        self,
        chain: SwapChain,
        behaviour: FlipBehaviour,
        draw: Callable[[], Content],
        send: Callable[[Signal], None],
    ) -> None:
        self._chain, self._draw, self._send = chain, draw, send
        self.behaviour, self._grid = behaviour, behaviour.grid
        self._drawing = DrawingTimes(self._grid.period_s)
        self._measured_lead_s = self._reported_lead_s = behaviour.lead_s
        self._missed_s = -inf  # the last refresh that a punctual frame missed
        self._checked_s = perf_counter()  # when a flip was last seen, and not only predicted
        self._check_next_flip = False
        self._lead_uncertain = False  # while it is, every predicted flip is checked
        self._skip_a_refresh = False
        # The refresh that the last swap waited for, although it should have returned at once.
        # The next swap will show why: see `_flip_by_prediction`.
        self._suspect_refresh_s: float | None = None
        self.next_flip_s = self._grid.after(perf_counter())  # the refresh that is aimed at

    def latch_s(self, new_scene: bool = False) -> float:
        """When to take the newest reading and draw. A time in the past means at once.

        A `new_scene` is unlike any that has been drawn, so how long it takes is not yet known.
        """
        period_s = self._grid.period_s
        drawing = self._drawing
        # Allow for the slowest recent drawing, or for an ordinary one with some time to spare.
        spare_s = _INTERRUPT_S
        if new_scene:
            spare_s = max(spare_s, _NEW_SCENE_ALLOWANCE * period_s + self._extra_margin_s)
        margin_s = max(drawing.allowance_s + self._extra_margin_s, drawing.ordinary_s + spare_s)
        margin_s += self.behaviour.lead_s
        # A frame whose flip is to be checked is given the largest margin: a whole period.
        return self.next_flip_s - (period_s if self._check_next_flip else min(margin_s, period_s))

    def empty_queue(self) -> None:
        """Leave out one refresh, in case the driver has begun to queue frames unnoticed.

        With a full queue, each swap waits for a refresh just as it does with no queue. Once the
        queue has had time to empty, the next swap returns at once, which gives it away.
        """
        self._skip_a_refresh = self.behaviour.method == "swap"

    def show(self, draw_at_s: float, timing_matters: bool = False) -> list[tuple[float, Content]]:
        """Draw and swap a frame whose drawing was to begin at `draw_at_s`.

        Returns each frame's flip time and content. There is more than one frame if a flip had to be
        checked, and a predicted time may be still to come. While `timing_matters`, as during a
        movement, routine checks are put off.
        """
        content = self._draw()
        drawn_s = self._chain.finish()  # waits until the graphics card has done the drawing
        self._drawing.add(drawn_s - draw_at_s)  # waking late costs the same as drawing slowly
        match self.behaviour.method:
            case "presentation":
                flips = self._flip_by_presentation(content, drawn_s)
            case "swap":
                flips = self._flip_by_swap(content, drawn_s)
            case "predicted":
                flips = self._flip_by_prediction(content, drawn_s)
            case _:  # 'clock'
                flips = [(wait_until(self._grid.after(drawn_s)), content)]
                self._chain.swap()
        last_flip_s, _ = flips[-1]
        self._plan_next(last_flip_s, timing_matters)
        return flips

    @property
    def _extra_margin_s(self) -> float:
        """How much earlier to swap, so that a swap that waits can be told from one that does not.

        Half of it is the slack that is allowed when a time is compared with a refresh.
        """
        return self._grid.tolerance_s if self.behaviour.method in ("swap", "predicted") else 0.0

    def _flip_by_presentation(
        self, content: Content, drawn_s: float
    ) -> list[tuple[float, Content]]:
        """Swap, and ask the system when the frame appeared. If it cannot say, change method."""
        returned_s = self._chain.swap()
        shown_s = self._chain.presented()
        if shown_s is None or not is_plausible(shown_s, drawn_s):
            if self.behaviour.queued_frames:
                self._change_to("predicted", self.behaviour.queued_frames)
                return self._check_flip(content, drawn_s)
            self._change_to("swap", 0)
            shown_s = returned_s
        self._learn_from_seen_flip(shown_s, drawn_s)
        return [(shown_s, content)]

    def _flip_by_swap(self, content: Content, drawn_s: float) -> list[tuple[float, Content]]:
        """Swap, and take the swap's return for the flip, unless it came too soon to be one."""
        returned_s, slack_s = self._chain.swap(), self._extra_margin_s / 2
        # A `variable` screen (G-Sync or FreeSync) has no fixed times for its refreshes.
        if returned_s < self._grid.after(drawn_s - slack_s) - slack_s and not self._grid.variable:
            # No refresh can have shown it yet, so the driver has begun to queue frames.
            self._change_to("predicted", 1)
            self._lead_uncertain = True
            return self._check_flip(content, drawn_s)
        shown_s = self.behaviour.refresh_at(self._chain, returned_s)
        self._learn_from_seen_flip(shown_s, drawn_s)
        return [(shown_s, content)]

    def _flip_by_prediction(self, content: Content, drawn_s: float) -> list[tuple[float, Content]]:
        """Swap, and take the refresh that was aimed at for the flip, unless it must be checked.

        The swap should return at once. If it waits for the refresh instead, either the queue was
        full or the driver has stopped queueing. The check that follows leaves the queue empty, so
        the next frame's swap tells which it was.
        """
        aimed_at_s, slack_s = self.next_flip_s, self._extra_margin_s / 2
        returned_s = self._chain.swap()
        punctual = drawn_s <= aimed_at_s - self.behaviour.lead_s - slack_s
        waited = drawn_s <= aimed_at_s - self._extra_margin_s and returned_s > aimed_at_s - slack_s
        suspect_refresh_s, self._suspect_refresh_s = self._suspect_refresh_s, None
        if waited and suspect_refresh_s is not None:
            # The queue was known to be empty this time, so the driver no longer has one.
            self._change_to("swap", 0)
            return [(self.behaviour.refresh_at(self._chain, returned_s), content)]
        if suspect_refresh_s is not None:
            # The last swap waited because the queue was full. So the frame before that one had
            # missed the refresh that was logged as its flip.
            self._send(Signal("late_flip", None, suspect_refresh_s))
        if punctual and not (waited or self._check_next_flip or self._lead_uncertain):
            if self.behaviour.system_refreshes:
                self._observe_system_refresh(returned_s)
            return [(aimed_at_s, content)]
        flips = self._check_flip(content, drawn_s)
        shown_s, _ = flips[0]
        if waited and self._is_late(shown_s):
            self._suspect_refresh_s = aimed_at_s
        return flips

    def _observe_system_refresh(self, now_s: float) -> None:
        """Correct the predicted refreshes by the system's time for the last one, if it has one."""
        if refresh_s := self._chain.refresh_before(now_s, self._grid.period_s):
            self._grid.observe(refresh_s)

    def _check_flip(self, content: Content, drawn_s: float) -> list[tuple[float, Content]]:
        """See when a queued frame appears, by swapping more frames until the driver waits."""
        chain, behaviour, period_s = self._chain, self.behaviour, self._grid.period_s
        contents, swapped_s = [content], [drawn_s]
        for _ in range(MOST_QUEUED + 2):
            contents.append(self._draw())
            swapped_s.append(chain.finish())
            if (returned_s := chain.swap()) > swapped_s[-1] + period_s / 2:
                break
        else:  # no swap waited, so refreshes can no longer be seen
            self._change_to("clock", 0)
            return list(zip(swapped_s, contents, strict=True))
        # That wait ended as one of these frames appeared. Those after it are still in the queue,
        # whose length therefore tells which frame it was. But no more frames can have appeared
        # before it than there was time for. If that is fewer, the queue has become longer.
        refresh_s = behaviour.refresh_at(chain, returned_s)
        last_index = len(contents) - 1
        highest_possible_index = int((refresh_s - drawn_s + self._extra_margin_s) / period_s)
        shown_index = min(max(last_index - behaviour.queued_frames, 0), highest_possible_index)
        if last_index - shown_index != behaviour.queued_frames:
            self._change_to("predicted", last_index - shown_index)
        flips_s = [refresh_s + (index - shown_index) * period_s for index in range(len(contents))]
        self._grid.observe(refresh_s)
        self._checked_s = refresh_s
        self._learn_from_checked_flip(flips_s[0], drawn_s)
        return list(zip(flips_s, contents, strict=True))

    def _learn_from_checked_flip(self, shown_s: float, drawn_s: float) -> None:
        """Correct the lead by a predicted flip that was checked.

        Once a punctual frame has missed its refresh, every flip is checked until one is on time,
        which shows what lead is enough.
        """
        if self._is_late(shown_s):
            if self._was_punctual(drawn_s):
                self._lead_uncertain = True
                self._note_miss(shown_s)
        elif self._lead_uncertain:
            self._lead_uncertain = False
            enough_s = self.next_flip_s - drawn_s - self._extra_margin_s / 2
            self.behaviour.lead_s = max(self.behaviour.lead_s, enough_s)

    def _learn_from_seen_flip(self, shown_s: float, drawn_s: float) -> None:
        """Correct the predicted refreshes and the lead, by a flip whose time is known directly."""
        behaviour = self.behaviour
        if self._is_late(shown_s) and self._was_punctual(drawn_s):
            self._note_miss(shown_s)
        self._grid.observe(shown_s)
        grown_s = behaviour.lead_s - self._measured_lead_s
        behaviour.lead_s -= grown_s * self._grid.period_s / _FORGET_LEAD_S

    def _is_late(self, shown_s: float) -> bool:
        """Whether a frame appeared at a later refresh than the one that it aimed at."""
        return shown_s > self.next_flip_s + self._grid.period_s / 2

    def _was_punctual(self, drawn_s: float) -> bool:
        return drawn_s <= self.next_flip_s - self.behaviour.lead_s

    def _note_miss(self, shown_s: float) -> None:
        """Note that a punctual frame was shown late. If that keeps happening, lengthen the lead."""
        behaviour, period_s = self.behaviour, self._grid.period_s
        if shown_s - self._missed_s < _MISSES_WITHIN_S:
            behaviour.lead_s = min(behaviour.lead_s + _LEAD_STEP * period_s, period_s)
            if behaviour.lead_s > self._reported_lead_s + _REPORTED_LEAD_CHANGE * period_s:
                self._change_to(behaviour.method, behaviour.queued_frames)
        self._missed_s = shown_s

    def _change_to(self, method: str, queued_frames: int) -> None:
        """Take up a method and a length of the queue, and have them logged with the lead."""
        behaviour = self.behaviour
        behaviour.method, behaviour.queued_frames = method, queued_frames
        self._reported_lead_s = behaviour.lead_s
        change = {"method": method, "queued_frames": queued_frames, "lead_s": behaviour.lead_s}
        self._send(Signal("flip_timing", change, perf_counter()))

    def _plan_next(self, last_flip_s: float, timing_matters: bool) -> None:
        """Choose the refresh at which the next frame aims, and whether its flip will be checked."""
        grid, now_s = self._grid, perf_counter()
        self.next_flip_s = grid.after(max(last_flip_s + grid.period_s / 4, now_s))
        if self._skip_a_refresh:
            self.next_flip_s += grid.period_s
            self._skip_a_refresh = False
        self._check_next_flip = self._needs_check(now_s - self._checked_s, timing_matters)

    def _needs_check(self, unchecked_s: float, timing_matters: bool) -> bool:
        """Whether the next predicted flip must be checked against a real one.

        `unchecked_s` is the time since the last check. Predictions drift, and soonest while the
        refresh period has been measured over a short time only. They do not drift where the system
        reports its refreshes, so there a check can wait for as long as timing matters.
        """
        if self.behaviour.method != "predicted" or self._lead_uncertain:
            return False
        if self.behaviour.system_refreshes:
            return not timing_matters and unchecked_s > _CHECK_EVERY_S
        longest_s = _LONGEST_UNCHECKED_S if timing_matters else _CHECK_EVERY_S
        # `off_grid` counts the latest flips that did not fit the predicted refreshes, and
        # `known_for_s` is the time over which the period has been measured.
        return self._grid.off_grid > 0 or unchecked_s > min(longest_s, self._grid.known_for_s / 2)
