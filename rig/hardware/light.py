"""Measure the screen's delays for `doctor`, by flashing the screen at a photodiode.

`Flasher` shows the flashes and records the photodiode. `find_delays` then finds when each flash
really appeared. The photodiode's raw values are called levels. They are scaled to a brightness, in
which dark is 0 and lit is 1, and a flash has appeared when the brightness passes one half.

Two delays are found, both up to that moment. One runs from the flash's flip. The other runs from
when the device measured the hand's position that was drawn in that frame.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rig.engine.records import FLIP, READING_FIELDS, Flip
from rig.engine.scene import Item
from rig.errors import InputError
from rig.hardware.config import LightSensor, Rig
from rig.hardware.connect import RigSource
from rig.hardware.guide import SceneWriter
from rig.hardware.latency import Delays
from rig.hardware.stream import DeviceReader, SampleRun
from rig.ipc.links import DisplayLinks
from rig.ipc.timing import wait_until

INSTRUCTION = "Keep the photodiode on the flashing disc."
FLASHES = 24
HALF_FLASH_S = 0.2  # dark for this long, then lit for this long
LEVEL_S = 0.04  # the dark and the lit level are each read over this long, just before a change
# The time that is logged for a flip can be late, so the light may come up to this long before it.
LATE_FLIP_S = 0.02
POLL_S = 0.0005  # the sensor is read this often, since one with no clock is timed by the read
LONGEST_INTERVAL_S = 0.0055  # the sensor's readings must be no further apart than this
FEWEST_INTERVALS = 100  # and there must be at least this many intervals between them
LEAST_SHARE_SEEN = 0.75  # of the flashes
LEAST_CONTRAST_TO_NOISE = 5  # lit must differ from dark by this many times the noise in the dark
HALF_LIT = 0.5
_TAKEN_S = READING_FIELDS.index("taken_s")
_DISC = Item("target", "circle", 0.0, 0.0, 0.04, 0.04, "#ffffff")
_INSTRUCTION_TEXT = Item("message", "text", 0.0, 0.05, height=0.006, text=INSTRUCTION)


class Flash(NamedTuple):
    """The times of one flash.

    `on_s` and `off_s` are the flips that began and ended it. `reading_s` is when the hand's
    position in its first frame was measured.
    """

    on_s: float
    off_s: float
    reading_s: float


class LightTrace(NamedTuple):
    """A photodiode's levels and the flashes that it was shown. Times are on `perf_counter`."""

    times: list[float]
    levels: list[float]
    flashes: list[Flash]


class Flasher:
    """Flashes the screen and records the photodiode.

    It runs as a session's loop does: it reads the hand, and passes a tick to the display.
    `sensor_reader` reads the photodiode's device. It is None if the photodiode is a channel of the
    hand's device.
    """

    def __init__(
        self, rig: Rig, sensor: LightSensor, source: RigSource, sensor_reader: DeviceReader | None
    ) -> None:
        self._rig, self._source, self._sensor_reader = rig, source, sensor_reader
        channels = (sensor_reader or source.reader).channels
        # The sensor's raw samples and the hand's readings begin differently, but both end with the
        # channels. So the index is negative, and counts from the end.
        self._level_index = channels.index(sensor.channel) - len(channels)
        self._trace = LightTrace([], [], [])
        self._reading_s = 0.0  # when the hand's newest position was measured

    def run(self, writer: SceneWriter, links: DisplayLinks) -> LightTrace:
        """Flash a disc at the start position, and the rig's photodiode patch if it has one.

        The patch is a spot on the screen that lights with the go cue, or here with `cue`. `writer`
        sends scenes and ticks to the display process, whose flips come back through `links`.
        """
        flips = links.flips.reader()
        flips.read()  # which discards the earlier ones
        scenes = []  # their numbers: dark, lit, dark, lit, ..., dark
        now = next_tick_s = wait_until(0.0)  # which returns the time at once
        for change in range(2 * FLASHES + 1):
            lit = change % 2 == 1
            scenes.append(
                writer.show([_DISC, _INSTRUCTION_TEXT] if lit else [_INSTRUCTION_TEXT], cue=lit)
            )
            # The lengths vary, so that the flashes do not fall into step with the sensor's
            # sampling.
            until = now + HALF_FLASH_S + 0.004 * (change % 5)
            while (now := wait_until(now + POLL_S, spin_s=0.0)) < until:
                self._read(now)
                if now >= next_tick_s:
                    writer.tick(self._reading_s)
                    next_tick_s = max(next_tick_s + 1 / self._rig.rate, now)
        first_flips: dict[float, Flip] = {}  # the first flip that showed each scene
        for message in flips.read():
            flip = Flip(*FLIP.unpack(message))
            first_flips.setdefault(flip.scene, flip)
        for lit_scene, dark_scene in zip(scenes[1::2], scenes[2::2], strict=True):
            if lit_scene in first_flips and dark_scene in first_flips:
                on, off = first_flips[lit_scene], first_flips[dark_scene]
                self._trace.flashes.append(Flash(on.flip_s, off.flip_s, on.reading_s))
        return self._trace

    def _read(self, now: float) -> None:
        """Read the hand and the photodiode, and add the new levels to the trace."""
        readings, _ = self._source.poll(now)
        # Of two hands, take the one that is being tested.
        readings = self._source.hand_readings.get(self._rig.side, readings)
        self._source.position.home(now)  # the true position does not matter here
        if not self._source.reader.driver.streams:
            self._reading_s = now  # this device sends only changes, so its last position is current
        elif readings:
            self._reading_s = readings[-1][_TAKEN_S]
        if self._sensor_reader is None:
            self._trace.times.extend(reading[_TAKEN_S] for reading in readings)
            self._trace.levels.extend(reading[self._level_index] for reading in readings)
            return
        runs_and_breaks, _ = self._sensor_reader.poll(now)
        for run_or_break in runs_and_breaks:
            if isinstance(run_or_break, SampleRun):  # some samples, and not a gap between them
                self._trace.times.extend(run_or_break.taken_s)
                self._trace.levels.extend(
                    sample[self._level_index] for sample in run_or_break.samples
                )


def find_delays(trace: LightTrace) -> Delays:
    """The delays until the light is halfway from dark to lit. Raises InputError if none is seen."""
    times, levels = np.array(trace.times), np.array(trace.levels)
    times, levels = times[np.isfinite(levels)], levels[np.isfinite(levels)]
    intervals = np.diff(np.unique(times))
    if len(intervals) < FEWEST_INTERVALS or np.median(intervals) > LONGEST_INTERVAL_S:
        hint = "It must send 200 readings a second or more, and its clock if they come in lumps."
        raise InputError("The photodiode's readings are too few to time a flash.", hint)
    brightness = _brightness(times, levels, trace.flashes)
    # Each flash that was seen adds a pair of numbers to each list, for the photodiode's readings
    # just before and after the light: their delays from the flip and from the hand's reading, and
    # their brightness.
    from_flip, from_hand, brightness_pairs = [], [], []
    for flash in trace.flashes:
        around = _around_first_light(times, brightness, flash)
        if around is not None:
            from_flip.append(times[around] - flash.on_s)
            from_hand.append(times[around] - flash.reading_s)
            brightness_pairs.append(brightness[around])
    if len(brightness_pairs) < LEAST_SHARE_SEEN * FLASHES:
        raise _not_seen_error()
    flash_delays = [
        np.interp(HALF_LIT, brightness_pair, delays)
        for brightness_pair, delays in zip(brightness_pairs, from_flip, strict=True)
    ]
    low, high = np.percentile(flash_delays, [10, 90]).tolist()
    return Delays(
        _median_delay(from_flip, brightness_pairs),
        _median_delay(from_hand, brightness_pairs),
        spread_s=high - low,
    )


def _median_delay(
    delay_pairs: list[NDArray[np.float64]], brightness_pairs: list[NDArray[np.float64]]
) -> float:
    """The median delay over the flashes.

    For each flash, `delay_pairs` has the delays of the two readings around its light, and
    `brightness_pairs` their brightness. A sensor's readings can keep step with the screen's frames,
    so interpolating within each pair would err the same way every time. Instead all the pairs are
    pooled and sorted. The middle two readings then close in on the light from both sides.
    """
    all_delays, brightness = np.concatenate(delay_pairs), np.concatenate(brightness_pairs)
    middle = np.argsort(all_delays)[len(delay_pairs) - 1 : len(delay_pairs) + 1]
    if brightness[middle[0]] < HALF_LIT <= brightness[middle[1]]:
        return float(np.interp(HALF_LIT, brightness[middle], all_delays[middle]))
    return float(all_delays[middle].mean())


def _brightness(
    times: NDArray[np.float64], levels: NDArray[np.float64], flashes: list[Flash]
) -> NDArray[np.float64]:
    """The levels scaled so that dark is 0 and lit is 1, whichever way the sensor is wired."""

    def levels_before(changes: list[float]) -> NDArray[np.float64]:
        """The levels just before these flips, when the screen had long been steady."""
        chosen = np.zeros(len(times), bool)
        for change_s in changes:
            chosen |= (times > change_s - LATE_FLIP_S - LEVEL_S) & (times < change_s - LATE_FLIP_S)
        return levels[chosen]

    dark = levels_before([flash.on_s for flash in flashes])
    lit = levels_before([flash.off_s for flash in flashes])
    if not (len(dark) and len(lit)):
        raise _not_seen_error()
    dark_level = np.median(dark)
    # A dimmed backlight flickers on and off, so the lit level is that of its peaks: the 10th or the
    # 90th percentile, whichever is further from dark.
    contrast = max(np.percentile(lit, [10, 90]) - dark_level, key=abs)
    noise = np.percentile(np.abs(dark - dark_level), 90)
    if abs(contrast) <= LEAST_CONTRAST_TO_NOISE * noise:
        raise _not_seen_error()
    scaled: NDArray[np.float64] = (levels - dark_level) / contrast
    return scaled


def _around_first_light(
    times: NDArray[np.float64], brightness: NDArray[np.float64], flash: Flash
) -> slice | None:
    """The two readings between which the light first rose through one half, or None."""
    first, last = np.searchsorted(times, [flash.on_s - LATE_FLIP_S, flash.off_s])
    (lit,) = np.nonzero(brightness[first:last] >= HALF_LIT)
    if not len(lit) or lit[0] == 0:
        return None
    return slice(first + lit[0] - 1, first + lit[0] + 1)


def _not_seen_error() -> InputError:
    hint = "Tape it over the flashing disc, shade it from the room, and check its 'channel'."
    return InputError("The photodiode did not see the flashes.", hint)
