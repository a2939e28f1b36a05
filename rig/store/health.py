"""Count how regularly a session's loop and screen ran.

The recorder keeps these counts for session.json, and the console and the report show them. A tick
is late if it follows the one before by much more than the planned period. A frame is dropped when
the screen refreshes without a new picture, which shows as a long interval between two flips.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rig.engine.log import Batch
from rig.engine.stage import Timing
from rig.engine.streams import standard_streams

LATE_PERIODS = 1.5  # an interval of more periods than this is a late tick, or a dropped frame


class Health:
    """Counts ticks and frames, late ticks and dropped frames.

    `add` needs to know the fields of a batch's rows, so first set `streams` to those in the
    journal's header.
    """

    def __init__(self, timing: Timing) -> None:
        self.timing = timing
        self.streams = {stream.name: stream for stream in standard_streams()}
        self.ticks = self.late_ticks = self.frames = self.dropped_frames = 0
        self.first_s = self.last_s = np.nan  # the times of the first and the newest tick
        self._last_flip_s = np.nan

    def add(self, batch: Batch) -> None:
        """Count the ticks and flips of the next batch."""
        ticks = np.frombuffer(batch.ticks, self.streams["ticks"].dtype)
        flips = np.frombuffer(batch.flips, self.streams["flips"].dtype)
        self.add_times(ticks["t_s"], flips["flip_s"])

    def add_times(self, ticks: NDArray[np.float64], flips: NDArray[np.float64]) -> None:
        """Count the next ticks and flips, given their times."""
        if len(ticks):
            gaps = np.diff(ticks, prepend=self.last_s)
            self.late_ticks += int((gaps > LATE_PERIODS * self.timing.tick_s).sum())
            if not self.ticks:
                self.first_s = float(ticks[0])
            self.ticks += len(ticks)
            self.last_s = float(ticks[-1])
        if len(flips):
            periods = np.diff(flips, prepend=self._last_flip_s) / self.timing.frame_s
            # An interval of three periods, for example, means that two frames were dropped.
            dropped = periods[periods > LATE_PERIODS].round() - 1
            self.dropped_frames += int(dropped.sum())
            self.frames += len(flips)
            self._last_flip_s = float(flips[-1])

    def summary(self) -> dict[str, Any]:
        """The counts so far, under the keys of a segment's entry in session.json."""
        seconds = self.last_s - self.first_s if self.ticks else 0.0
        return {
            "seconds": seconds,
            "ticks": self.ticks,
            "achieved_hz": (self.ticks - 1) / seconds if seconds else None,
            "late_ticks": self.late_ticks,
            "frames": self.frames,
            "dropped_frames": self.dropped_frames,
        }
