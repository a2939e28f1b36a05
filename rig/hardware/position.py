"""Turn a device's raw samples into readings of one hand's position, in metres.

On each tick, `HandPosition.follow` takes what a `DeviceReader` has read: runs of raw samples, and
the breaks between them. It adds the offsets that homing found to each sample's counts, and applies
the geometry. The result is a reading: when it arrived, when it was measured, the device's own time,
the hand's x and y, and then the raw channels.

It also tells the engine, with a `Signal`, whenever the hand's status changes.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import groupby
from math import isfinite
from typing import Any

from rig.engine.records import Reading, Signal
from rig.hardware.driver import Driver, Homing, RawSample
from rig.hardware.geometry import Geometry
from rig.hardware.hand_config import channel_indices
from rig.hardware.homing import HomingOffsets
from rig.hardware.spikes import SpikeFilter
from rig.hardware.stream import LOG_EVERY_S, Break, SampleRun

NEVER_HOMED = "This rig is never homed: its device knows its own zero."


class HandPosition:
    """Turns raw samples into readings, and keeps the hand's `status`.

    The status is 'ok', 'lost' (the device gives no position), 'lifted' (the pen is off the tablet)
    or 'unhomed' (it waits for homing). This class reads no device itself, so that two hands can
    share one.

    `homing` says when the device must be homed: 'always' (at the start and after a loss),
    'after_loss' or 'never'.
    """

    def __init__(self, driver: Driver[Any], geometry: Geometry | None, homing: Homing) -> None:
        geometry = geometry or driver.default_geometry()
        assert geometry is not None, "load_rig refuses a device without one"
        self.geometry, self._to_metres = geometry, geometry.mapping()
        self.status = "ok"
        self._driver, self._homing = driver, homing
        # Where a sample holds each of the geometry's channels. Its first value is the time.
        self._indices = [1 + i for i in channel_indices(geometry, tuple(driver.channels))]
        self._homing_offsets = HomingOffsets(geometry, known=homing != "always")
        self._newest: RawSample | None = None
        self._break_status = ""  # 'lost' or 'lifted' during a break, and otherwise ''
        self._zero_lost = False  # whether the counts may have a new zero since the newest sample
        self._just_homed = False
        self._status_changes: deque[str] = deque(maxlen=4)  # those that are yet to be logged
        self._signals: list[Signal] = []
        self._spikes = SpikeFilter()  # drops single readings that jump away and come straight back
        self._logged_spikes, self._logged_s = 0, 0.0
        self._update_status()

    def follow(
        self, runs_and_breaks: Sequence[SampleRun | Break], t_s: float
    ) -> tuple[list[Reading], list[Signal]]:
        """Return this tick's readings and `Signal`s, given what the device's poll at `t_s` gave."""
        readings: list[Reading] = []
        for entry in self._without_nan(runs_and_breaks):
            if isinstance(entry, Break):
                self._note_break(entry)
            else:
                readings += self._readings(entry, t_s)
        if self._just_homed and not runs_and_breaks and self._newest and not self._driver.streams:
            # This device sends nothing until it moves, but the hand is known to be at home.
            readings = self._readings(SampleRun([t_s], [self._newest]), t_s)
        self._just_homed = False
        if self._spikes.count != self._logged_spikes and t_s - self._logged_s >= LOG_EVERY_S:
            self._logged_spikes, self._logged_s = self._spikes.count, t_s
            self._signals.append(Signal("implausible_readings", self._spikes.count))
        signals, self._signals = self._signals, []
        # One change a tick, so that even the shortest loss is the state of a whole tick.
        if self._status_changes:
            signals.append(Signal("device", self._status_changes.popleft()))
        return readings, signals

    def counts(self) -> list[float] | None:
        """The newest counts of the geometry's channels plus the homing offsets; None in a break."""
        if self._newest is None or self._break_status:
            return None
        return self._homing_offsets.corrected(self._raw_counts(self._newest))

    def offsets(self) -> list[float] | None:
        """What is added to the counts of the geometry's channels, or None until it is homed."""
        return list(self._homing_offsets.offsets) if self._homing_offsets.known else None

    def home(self, t_s: float) -> None:
        """Take the handle as being at its home position now, if homing is being waited for."""
        if self.status == "unhomed" and self._newest is not None:
            self._signals += self._homing_offsets.home(self._raw_counts(self._newest), t_s)
            self._just_homed = self._homing_offsets.known
            self._update_status()

    def ask_for_homing(self) -> None:
        """Wait for the device to be homed again, as the experimenter has asked."""
        if self._homing == "never":
            self._signals.append(Signal("command_refused", NEVER_HOMED))
        else:
            self._homing_offsets.forget()
            self._spikes.forget()
            self._update_status()

    def _raw_counts(self, sample: RawSample) -> list[float]:
        return [sample[index] for index in self._indices]

    def _without_nan(
        self, runs_and_breaks: Sequence[SampleRun | Break]
    ) -> Iterator[SampleRun | Break]:
        """Put a break where this hand's channels are NaN, as when a tracker sees nothing."""
        for entry in runs_and_breaks:
            if isinstance(entry, Break) or all(map(self._has_position, entry.samples)):
                yield entry
                continue
            # Pairs of a time and a sample, grouped into stretches with and without a position.
            pairs = zip(entry.taken_s, entry.samples, strict=True)
            for has_position, run in groupby(pairs, lambda pair: self._has_position(pair[1])):
                times, samples = zip(*run, strict=True)
                yield SampleRun(list(times), list(samples)) if has_position else Break("lost")

    def _has_position(self, sample: RawSample) -> bool:
        # A geometry has one channel or two, and a sum is NaN if either of its terms is.
        return isfinite(sample[self._indices[0]] + sample[self._indices[-1]])

    def _note_break(self, new_break: Break) -> None:
        self._break_status = new_break.status
        if new_break.zero_lost and self._homing != "never":
            self._homing_offsets.forget()
            self._zero_lost = True
        self._spikes.forget()
        self._update_status()

    def _update_status(self) -> None:
        self._driver.homed = self._homing_offsets.known
        status = self._break_status or ("ok" if self._homing_offsets.known else "unhomed")
        if status != self.status:
            self.status = status
            self._status_changes.append(status)

    def _readings(self, run: SampleRun, t_s: float) -> list[Reading]:
        """Convert a run of samples that arrived at `t_s`. Gives nothing until it is homed."""
        if self._zero_lost and self._newest is not None:
            self._homing_offsets.guess_after_loss(
                self._raw_counts(self._newest), self._raw_counts(run.samples[0])
            )
        self._newest = run.samples[-1]
        self._break_status = ""
        self._zero_lost = False
        self._update_status()
        if not self._homing_offsets.known:
            return []
        axes = list(zip(self._indices, self._homing_offsets.offsets, strict=True))
        readings = []
        for taken_s, sample in zip(run.taken_s, run.samples, strict=True):
            hand = self._to_metres(*[sample[index] + offset for index, offset in axes])
            readings.append((t_s, taken_s, sample[0], *hand, *sample[1:]))
        # A device whose messages have no checksum can send a garbled position.
        return readings if self._driver.checked else self._spikes.remove(readings)
