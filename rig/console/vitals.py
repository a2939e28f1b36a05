"""Count whether the device, the loop and the display have kept up in the last seconds.

The console shows these vital signs as three lines under 'Last 5 s', and raises an alarm if one is
bad. `Vitals` is given each batch that the control process logs. It keeps running totals, and a rate
comes from the difference between two of those.
"""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rig.engine.log import Batch
from rig.engine.records import Row
from rig.engine.stage import Timing
from rig.engine.streams import Stream
from rig.store.health import Health

RECENT_S = 5.0  # rates are measured over this long
SILENT_S = 1.0  # whatever has sent nothing for this long has stopped
LATE_SHARE = 0.02  # an alarm is raised if more than this share of the ticks are late
DROPPED_SHARE = 0.1  # or more than this share of the frames are dropped
INTERRUPTED_ATTEMPTS, RECENT_ATTEMPTS = 3, 10  # or the rig interrupts 3 of the last 10 attempts
_DEVICE_ALARMS = {
    "lost": "The device is lost. Check its cable and power.",
    "lifted": "The pen is lifted or off the tablet.",
    "unhomed": "The device has to be homed.",
}


class Vital(NamedTuple):
    """One of the three lines, and the alarm that it raises, if any."""

    text: str
    alarm: str = ""


class _Totals(NamedTuple):
    """The running totals of the session, as they were at time `t`."""

    t: float
    ticks: int
    late_ticks: int
    frames: int
    dropped_frames: int
    readings: float


class Vitals:
    """Keeps the totals of the last seconds. `timing` says how long a tick and a frame should be."""

    def __init__(self, timing: Timing) -> None:
        self._health = Health(timing)  # does the counting
        self._totals: deque[_Totals] = deque()
        self._readings = 0.0
        self._frame_s: float | None = None  # the session's time when a frame was last shown

    def add(
        self, batch: Batch, readings: float, streams: Mapping[str, Stream] | None = None
    ) -> None:
        """Take in a batch, which holds this many of the device's readings.

        `streams` describes the columns of the journal's tables, which is needed to read the batch.
        """
        health, totals = self._health, self._totals
        health.streams.update(streams or {})
        health.add(batch)
        self._readings += readings
        if not batch.ticks:
            return
        if batch.flips or self._frame_s is None:
            self._frame_s = health.last_s
        counts = health.ticks, health.late_ticks, health.frames, health.dropped_frames
        totals.append(_Totals(health.last_s, *counts, self._readings))
        while len(totals) > 2 and totals[1].t < health.last_s - RECENT_S:
            totals.popleft()

    def read(self, device: str, silent_s: float) -> dict[str, Vital]:
        """The lines for 'Device', 'Loop' and 'Display'.

        `device` is the device's status, such as 'ok' or 'lost', and `silent_s` is how long ago the
        last batch came.
        """
        vitals = dict.fromkeys(("Device", "Loop", "Display"), Vital("measuring"))
        if self._totals and self._totals[-1].t - self._totals[0].t >= SILENT_S:
            first, last = self._totals[0], self._totals[-1]
            seconds, ticks, late, frames, dropped, readings = (
                after - before for before, after in zip(first, last, strict=True)
            )
            vitals["Device"] = Vital(f"{readings / seconds:.0f} readings/s")
            expected_ticks = seconds / self._health.timing.tick_s
            is_slow = max(late, expected_ticks - ticks) > LATE_SHARE * expected_ticks
            vitals["Loop"] = Vital(
                f"{ticks / seconds:.0f} Hz, {late:.0f} late",
                "The loop is running late. Close other programs." if is_slow else "",
            )
            drops_many = dropped > DROPPED_SHARE * (frames + dropped)
            vitals["Display"] = Vital(
                f"{frames / seconds:.0f} Hz, {dropped:.0f} dropped",
                "The display is dropping frames. Close other programs." if drops_many else "",
            )
        if self._frame_s is not None and self._health.last_s - self._frame_s > SILENT_S:
            vitals["Display"] = Vital("no frames", "The participant's screen has stopped.")
        if device != "ok":
            vitals["Device"] = Vital(device, _DEVICE_ALARMS.get(device, f"The device is {device}."))
        if silent_s > SILENT_S:
            vitals["Loop"] = Vital("silent", "The session does not answer.")
        return vitals


def interruptions(rows: Sequence[Row]) -> str:
    """An alarm if the rig has spoilt many of the last attempts, whose rows these are; else ''."""
    recent = rows[-RECENT_ATTEMPTS:]
    count = sum(row["interrupted"] for row in recent)
    alarm = f"The rig interrupted {count} of the last {len(recent)} attempts."
    return alarm if count >= INTERRUPTED_ATTEMPTS else ""
