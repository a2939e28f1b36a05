"""Frame ticks: one more step of the engine just before each frame is drawn.

A reading that arrives between two ticks would otherwise wait for the next one, which at 200 Hz
makes the cursor 2.5 ms older on average. A frame tick is a full step and is logged, so a replay is
exact. It has a stream of its own, so the samples stay evenly spaced.

The display announces each latch beforehand. A tick that began at most MAX_TICK_AGE_S before a latch
is new enough for it. If no regular tick will be, control makes a frame tick. All times here are
those of perf_counter(). LATCH and STEPPED convert the two processes' messages to and from bytes.
"""

from math import floor, inf

from rig.ipc.links import LATCH, MAX_TICK_AGE_S, STEPPED, DisplayLinks

# A frame tick begins at least this long before the next regular tick, so as not to delay it. Being
# just under MAX_TICK_AGE_S, it leaves the frame tick new enough for a latch that falls in between.
_CLEARANCE_S = 0.95 * MAX_TICK_AGE_S


class FrameTicks:
    """Decides when control makes frame ticks, from the latches that the display announces."""

    def __init__(self, display: DisplayLinks) -> None:
        self._display = display
        self._stepped_s = -inf  # when the newest tick began

    def stepped(self, began_s: float) -> None:
        """Tell the display that the tick which began at this time has been sent to it."""
        self._stepped_s = began_s
        self._display.stepped.write(STEPPED.pack(began_s))

    def between(self, now_s: float, deadline_s: float) -> float | None:
        """When to make a frame tick before the regular tick at `deadline_s`, or None for none."""
        latest_s = deadline_s - _CLEARANCE_S
        message = self._display.latches.newest()
        if message is None or now_s > latest_s:
            return None
        latch_s, frame_s = LATCH.unpack(message)
        # A latch up to this time needs no frame tick: it has a new enough tick, or it is over.
        settled_until_s = max(self._stepped_s + MAX_TICK_AGE_S, now_s - MAX_TICK_AGE_S)
        # On a fast screen, the first latch after that may not have been announced yet, so it is
        # found by counting on in whole frames.
        frames_ahead = max(floor((settled_until_s - latch_s) / frame_s) + 1, 0)
        next_latch_s = latch_s + frames_ahead * frame_s
        return min(next_latch_s, latest_s) if next_latch_s < deadline_s else None
