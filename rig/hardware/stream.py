"""Read one device's raw samples, time them on the session's clock, and notice breaks in them.

A `DeviceReader` knows nothing of hands or metres, so any device can be read through one: an
encoder, a photodiode or an amplifier. Each `poll` returns what has arrived, in order, as
`SampleRun`s of unbroken samples and the `Break`s between them. `rig.hardware.position` makes a
hand's position from those, and `rig.hardware.record` logs them.

A raw sample is a tuple: the timestamp on the device's own clock (NaN if it has none), then a value
for each channel. A value may be NaN, which is left to whoever uses that channel.

Silence is a fault only if the driver's `streams` is true, which means that the device sends samples
even while nothing moves.
"""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from rig.display.settings import Screen
from rig.engine.records import Signal
from rig.hardware.clock import ClockMap
from rig.hardware.driver import Driver, RawSample
from rig.hardware.plugins import DeviceConfig
from rig.hardware.reconnector import DEVICE_FAILED, DEVICE_REOPENED, Reconnector

REOPEN_AFTER_S = 10.0  # a device that should be sending is opened again after this much silence
# For this long after reachrig's own loop has stalled, a gap in the samples is put down to that.
CATCH_UP_S = 0.25
LOG_EVERY_S = 0.25  # how often corrupt bytes and missed readings are logged, if there are more
CLOCK_SPEED_CHANGE = 0.002  # the speed of the device's clock is logged when it changes by this much


class SampleRun(NamedTuple):
    """Samples with no break between them, and the session time at which each was taken."""

    taken_s: list[float]
    samples: list[RawSample]


class Break(NamedTuple):
    """There are no samples for now: the device is 'lost', or its pen is 'lifted' off the tablet.

    With `zero_lost`, the device may count from another position when it comes back.
    """

    status: Literal["lost", "lifted"]
    zero_lost: bool = False


class DeviceReader:
    """Opens a driver, keeps it open, and puts its samples on the session's clock.

    `max_gap_s` is the longest silence that is not a break. `realtime` is passed to the
    `Reconnector`, which does the opening.
    """

    def __init__(self, config: DeviceConfig[Driver[Any]], max_gap_s: float, realtime: bool) -> None:
        self._reconnector = Reconnector(config, realtime, lambda driver: driver.read())
        self.driver = self._reconnector.device
        self.channels = tuple(self.driver.channels)
        self.clock = ClockMap()  # converts the device's timestamps to the session's clock
        # What the last poll returned, kept for any other hand or recording that shares the device.
        self.runs_and_breaks: list[SampleRun | Break] = []
        self._max_gap_s = max_gap_s
        self._last_timestamp: float | None = None  # the last sample's; None after a break
        self._last_arrival_s: float | None = None  # when the last sample arrived
        self._silent = False  # whether nothing has come for longer than `max_gap_s`
        self._polled_s = math.inf  # when `poll` was last called
        self._catching_up_until_s = -math.inf
        self._pending: list[SampleRun | Break] = []  # for the next poll to hand out
        self._signals: list[Signal] = []
        self._logged_s = 0.0
        self._logged_totals = {"corrupt_bytes": 0, "missed_readings": 0}
        self._logged_speed = 1.0

    def start(self, screen: Screen) -> None:
        """Begin the session: drop the older samples, but keep any reports of a break."""
        if self.driver.blocks:  # it is read on a thread of its own, which has queued its reports
            for report in self._reconnector.take():
                if isinstance(report, str):
                    self._add_break(report, 0.0)
        self._reconnector.call(lambda driver: driver.start(screen))

    def expect_poll(self) -> None:
        """Tell the driver that it is about to be read, unless a thread of its own does that."""
        if not self.driver.blocks:
            self._reconnector.call(lambda driver: driver.expect_read())

    def poll(self, t_s: float) -> tuple[list[SampleRun | Break], list[Signal]]:
        """Return all that has arrived since the last call, in order, and the `Signal`s to log.

        `t_s` is the session time now.
        """
        if self._last_arrival_s is None:
            self._last_arrival_s = t_s
        if t_s - self._polled_s > self._max_gap_s:
            self._catching_up_until_s = t_s + CATCH_UP_S
        self._polled_s = t_s
        if reports := self._reconnector.take():
            self._split(reports, t_s)
        if self.driver.streams and t_s - self._last_arrival_s > self._max_gap_s:
            self._note_silence(t_s - self._last_arrival_s, t_s)
        if t_s - self._logged_s >= LOG_EVERY_S:
            self._log_health(t_s)
        self.runs_and_breaks, self._pending = self._pending, []
        signals, self._signals = self._signals, []
        return self.runs_and_breaks, signals

    def close(self) -> None:
        """Close the device."""
        self._reconnector.close()

    def _split(self, reports: Sequence[Any], t_s: float) -> None:
        """Divide a driver's reports into runs of samples and the breaks between them.

        A report is a raw sample, or a word such as 'lifted' that is the cause of a break.
        """
        run: list[RawSample] = []
        for report in reports:
            if isinstance(report, str):
                cause, sample = report, None
            elif len(report) != 1 + len(self.channels):
                self._reconnector.give_up(ValueError("a sample is a time, then a value a channel"))
                continue
            else:
                cause, sample = self._break_before(report[0]), report
            if cause:
                self._add_samples(run, t_s)
                self._add_break(cause, t_s)
                run = []
            if sample is not None:
                run.append(sample)
                self._last_timestamp, self._silent = sample[0], False
        self._add_samples(run, t_s)

    def _break_before(self, timestamp: float) -> str:
        """The cause of any break before a sample with this timestamp: 'gap', 'restarted' or ''."""
        if self._last_timestamp is None:
            return ""
        step_s = timestamp - self._last_timestamp
        if math.isnan(step_s):
            # With no clock, nothing shows that the device went on counting through a silence.
            return "gap" if self._silent else ""
        if step_s < 0:
            return "restarted"
        return "gap" if self.driver.streams and step_s > self._max_gap_s else ""

    def _add_samples(self, samples: list[RawSample], t_s: float) -> None:
        """Add a run that arrived at `t_s`. Samples with no timestamp are given that time."""
        if not samples:
            return
        self._last_arrival_s = t_s
        if math.isnan(samples[0][0]):
            times = [t_s] * len(samples)
        else:
            times = self.clock.convert([sample[0] for sample in samples], t_s)
        self._pending.append(SampleRun(times, samples))

    def _add_break(self, cause: str, t_s: float) -> None:
        """Add a break, whose cause is 'gap', DEVICE_FAILED, DEVICE_REOPENED or a driver's own."""
        self._last_timestamp = None
        if cause == DEVICE_FAILED:
            self._signals.append(Signal("device_error", self._reconnector.failure))
        if cause in (DEVICE_REOPENED, "restarted"):
            self.clock.restart()
            self._last_arrival_s = t_s
        # A device that paused may have stopped counting too. But a gap just after the loop has
        # stalled only means that the device's buffer overflowed, so its zero still holds.
        device_paused = cause == "gap" and (self._silent or t_s > self._catching_up_until_s)
        zero_lost = device_paused or cause in (DEVICE_REOPENED, "restarted")
        self._pending.append(Break("lifted" if cause == "lifted" else "lost", zero_lost))

    def _note_silence(self, seconds: float, t_s: float) -> None:
        """Report the device as lost, and have it opened again if the silence has been long."""
        self._silent = True
        self._pending.append(Break("lost"))
        if seconds > REOPEN_AFTER_S:
            self._last_arrival_s = t_s
            self._reconnector.give_up(TimeoutError(f"nothing came for {REOPEN_AFTER_S:g} s"))

    def _log_health(self, t_s: float) -> None:
        """Log the totals of bad data and the device clock's speed, where they have changed."""
        self._logged_s = t_s
        totals = {"corrupt_bytes": self.driver.corrupt, "missed_readings": self.driver.missed}
        for name, total in totals.items():
            if total != self._logged_totals[name]:
                self._signals.append(Signal(name, total))
        self._logged_totals = totals
        # `speed` is the device's seconds in a true second, and `settled` says that it is reliable.
        if self.clock.settled and abs(self.clock.speed - self._logged_speed) > CLOCK_SPEED_CHANGE:
            self._logged_speed = self.clock.speed
            self._signals.append(Signal("clock_speed", round(self.clock.speed, 4)))
