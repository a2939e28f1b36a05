"""The two child processes of `doctor`: one lists the devices, and one measures the rig.

`list_devices` asks each driver what is plugged in. `probe` opens the rig's devices and reads them
for some seconds in a loop like a session's. It then returns a `Check` on each of these: a device's
rate, noise and connection, the measurements under `record` (such as EMG), the loop's timing, and
the screen's delays if there is a photodiode.

A driver's `streams` is true if its device sends readings all the time, and false if it sends them
only when it moves. A `Signal` is a notice from a device, such as that it was lost, and has nothing
to do with a `RecordedSignal` such as EMG.
"""

import gc
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from time import perf_counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rig.display.settings import Screen
from rig.engine.records import READING_FIELDS, Reading, Signal
from rig.errors import InputError, JobError
from rig.hardware import light
from rig.hardware.config import Rig
from rig.hardware.connect import RigSource
from rig.hardware.driver import Discovered, Driver, TriggerInput
from rig.hardware.guide import NO_WINDOW, SceneWriter
from rig.hardware.latency import save_delays
from rig.hardware.markers import NO_RECEIVER_WARNING
from rig.hardware.plugins import installed
from rig.hardware.position import HandPosition
from rig.hardware.preflight import Check
from rig.hardware.record import SignalRecorder
from rig.hardware.record_config import RecordedSignal
from rig.hardware.stream import DeviceReader
from rig.ipc.child import Parent
from rig.ipc.links import DisplayLinks
from rig.ipc.timing import raise_priority, wait_until

KEEP_STILL = "Let go, and leave the device still."
KEEP_MOVING = "Now keep moving it in circles."
FAILURE_SIGNALS = ("device_error", "markers_lost", "trigger_lost")
NOISY_M = 0.0003  # a device at rest should wander by less than this
FEWEST_READINGS = 10  # with fewer, no rate is worked out
SLOWEST_DEVICE_HZ = 95  # a slower device gets a warning
MOVING_POLL_HZ = 1000  # how often a device that sends only changes is read, to find its rate
CLOCK_TOLERANCE = 0.005  # a device's clock is mentioned if its speed is off by more than this share
LONGEST_BATCH_S = 0.008  # readings that arrive in lumps further apart than this get a warning
MOST_JITTER_S = 0.001  # 99% of the intervals between ticks should be this close to the right one


class ProbeRun(NamedTuple):
    """What some seconds of the loop gave: the time of each tick, the readings and signals."""

    ticks: list[float]
    readings: list[Reading]
    signals: list[Signal]

    def column(self, name: str) -> NDArray[np.float64]:
        """The values that one of the `READING_FIELDS` had in all the readings."""
        index = READING_FIELDS.index(name)
        return np.array([reading[index] for reading in self.readings])


def list_devices(parent: Parent) -> None:
    """The child process that sends its parent the devices that each driver finds.

    It is a process of its own because it loads every vendor's library.
    """
    by_driver: dict[str, list[Discovered]] = {}
    for name, entry_point in sorted((installed(TriggerInput) | installed(Driver)).items()):
        try:
            found = list(entry_point.load().discover()) or ["None."]
        except Exception as error:
            reason = error.problem if isinstance(error, InputError) else repr(error)
            found = [f"Not searched. {reason}"]
        by_driver[name] = [
            Discovered(device) if isinstance(device, str) else device for device in found
        ]
    parent.send(by_driver)


def probe(parent: Parent, rig: Rig, seconds: float, links: DisplayLinks) -> None:
    """The child process that measures a rig, for about `seconds` at each stage.

    It opens the devices, sends its parent 'open', and waits to be sent the `Screen`. It then sends
    an instruction whenever the person has to do something, and at the end the list of checks. It
    draws in the parent's window through `links`.
    """
    parent.exit_with_parent()
    writer = SceneWriter(links)

    def tell(instruction: str) -> None:
        writer.say(instruction)
        parent.send(instruction)

    with ExitStack() as opened:
        source = None if rig.simulated else opened.enter_context(closing(RigSource(rig)))
        recorded = opened.enter_context(closing(SignalRecorder(rig, source)))
        sensor = rig.light_sensor
        sensor_reader = None
        if sensor is not None and sensor.device is not None:
            sensor_reader = DeviceReader(sensor.device, rig.max_gap, rig.realtime)
            opened.callback(sensor_reader.close)
        parent.send("open")
        screen: Screen | None = parent.wait()
        if screen is None:  # the parent has stopped this process
            return
        priority = _set_up_like_a_session(rig)
        checks: list[Check] = []
        if source is None:
            at_rest = _run_loop(None, rig.rate, seconds)
        else:
            source.start(0.0, screen)
            for name in source.positions:
                hand_checks, at_rest = _device_checks(rig, source, name, seconds, tell)
                checks += hand_checks
        checks += _recording_checks(rig, source, recorded, screen, seconds)
        checks += _loop_checks(rig, priority, at_rest)
        if source is not None and sensor is not None and screen != NO_WINDOW:
            tell(light.INSTRUCTION)
            if sensor_reader is not None:
                sensor_reader.start(screen)
            trace = light.Flasher(rig, sensor, source, sensor_reader).run(writer, links)
            checks.append(_light_check(rig, trace, screen))
    parent.send(checks)


def _device_checks(
    rig: Rig, source: RigSource, hand: str, seconds: float, tell: Callable[[str], None]
) -> tuple[list[Check], ProbeRun]:
    """Check a hand's device at rest and, if it sends only changes, in motion.

    Returns the checks, and the run at rest, from which the loop's timing is checked later.
    """
    reader = source.readers[hand]
    position = source.positions[hand]
    assert isinstance(reader, DeviceReader), "the probe opens no motors"
    prefix = f"{hand.capitalize()} hand: " if rig.hands else ""
    tell(prefix + KEEP_STILL)
    settling = _run_loop(source, rig.rate, seconds / 4, hand)  # time to let go
    at_rest = moving = _run_loop(source, rig.rate, seconds, hand)
    signals = list(at_rest.signals)
    if not reader.driver.streams:
        tell(prefix + KEEP_MOVING)
        moving = _run_loop(source, MOVING_POLL_HZ, 1.5 * seconds, hand)
        signals += moving.signals
    checks = [
        _rate_check(rig, reader, moving),
        _noise_check(position, at_rest),
        _connection_check(reader, position, signals),
    ]
    if rig.hands:
        checks = [check._replace(name=f"{hand} {check.name}") for check in checks]
    # The recorder that is meant here is the lab's own program for markers, such as the EEG's.
    if any(signal.value == NO_RECEIVER_WARNING for signal in settling.signals + signals):
        checks.append(
            Check("markers", "warning", NO_RECEIVER_WARNING, "Start the recorder before a session.")
        )
    return checks, at_rest


def _recording_checks(
    rig: Rig, source: RigSource | None, recorded: SignalRecorder, screen: Screen, seconds: float
) -> list[Check]:
    """Say how fast each recorded signal comes, and between which values each channel lies."""
    if not rig.record:
        return []
    rows: dict[str, list[Sequence[float]]] = {signal.name: [] for signal in rig.record}
    recorded.start(screen)
    now = began = perf_counter()
    while (now := wait_until(now + 1 / rig.rate, spin_s=0.0)) < began + seconds:
        if source is not None:
            source.poll(now)
        recorded.poll(now, lambda name, new: rows[name].extend(new))
    return [_recording_check(signal, np.array(rows[signal.name]), seconds) for signal in rig.record]


def _recording_check(signal: RecordedSignal, rows: NDArray[np.float64], seconds: float) -> Check:
    """Check one recorded signal. Each of its `rows` is a time, then a value for each channel."""
    name = f"record: {signal.name}"
    if not len(rows):
        return Check(name, "warning", "No sample came.", "Check that the device is sending.")
    message = f"It sends {len(rows) / seconds:.0f} samples a second."
    hint = ""
    for channel, values in zip(signal.channels, rows.T[1:], strict=True):
        known = values[np.isfinite(values)]
        if len(known):
            message += f" {channel.name}: {known.min():.4g} to {known.max():.4g} {channel.unit}."
        else:
            message += f" {channel.name} has no value."
            hint = "Check that its sensor is connected."
    return Check(name, "warning" if hint else "ok", message, hint)


def _light_check(rig: Rig, trace: light.LightTrace, screen: Screen) -> Check:
    """Work out the screen's delays, and save them in the rig file."""
    try:
        delays = light.find_delays(trace)
    except InputError as error:
        return Check("light", "warning", f"{error.problem} Nothing was saved.", error.hint)
    message = (
        f"The screen lights {delays.flip_to_light_s * 1000:.1f} ms after a flip, and "
        f"{delays.hand_to_light_s * 1000:.1f} ms after the hand was read."
    )
    try:
        message += f" Saved in {save_delays(rig, delays, screen)}."
    except JobError as error:
        return Check("light", "warning", message, str(error))
    if delays.spread_s > 0.5 / screen.refresh_hz + 0.001:  # half a frame, and a millisecond
        message += f" The delay varies by {delays.spread_s * 1000:.0f} ms from flash to flash."
        hint = "Use the full screen, at full brightness, with the monitor's picture effects off."
        return Check("light", "warning", message, hint)
    return Check("light", "ok", message)


def _set_up_like_a_session(rig: Rig) -> str:
    """Set this process up as a session's control process is. Returns the priority that it got."""
    gc.disable()  # Python's garbage collection would stall the loop
    return raise_priority(1 / rig.rate) if rig.realtime else "normal"


def _run_loop(source: RigSource | None, rate: float, seconds: float, hand: str = "") -> ProbeRun:
    """Tick at `rate` for some seconds, and keep one hand's readings and `Signal`s."""
    run = ProbeRun([], [], [])
    next_tick_s = perf_counter()
    end = next_tick_s + seconds
    while (now := wait_until(next_tick_s)) < end:
        run.ticks.append(now)
        missed_ticks = int((now - next_tick_s) * rate)
        next_tick_s += (1 + missed_ticks) / rate
        if source is not None:
            readings, signals = source.poll(now)
            run.readings.extend(source.hand_readings.get(hand, readings))
            for signal in signals:
                name, _, side = signal.name.partition(".")  # with two hands, like 'device.left'
                if side in ("", hand):
                    run.signals.append(signal._replace(name=name))
            source.home(now)  # the true position does not matter, so home it wherever it is
    return run


def _rate_check(rig: Rig, reader: DeviceReader, run: ProbeRun) -> Check:
    """Check how many readings the device sends in a second, and how evenly they arrive."""
    name = "device rate"
    streams = reader.driver.streams
    if len(run.readings) < FEWEST_READINGS:
        if streams:
            hint = "Check its cable and power. It must send without pause."
            return Check(name, "failure", "The device has stopped sending.", hint)
        hint = "Run this again and move it when asked. If you did, no positions are arriving."
        return Check(name, "warning", "No movement was seen, so the rate is not known.", hint)
    # When each reading reached this computer, and when the device measured it.
    arrived, taken = run.column("t_s"), run.column("taken_s")
    if streams:
        rate = len(taken) / (run.ticks[-1] - run.ticks[0] + 1 / rig.rate)
        has_clock = np.isfinite(run.column("device_s")[0])
        if taken[-1] > taken[0] and has_clock:
            rate = (len(taken) - 1) / (taken[-1] - taken[0])
    else:
        # Unusually long intervals are pauses in the movement, and do not count.
        intervals = np.diff(taken)
        while_moving = intervals[intervals <= 3 * np.percentile(intervals, 75)]
        rate = 1 / max(while_moving.mean(), 1e-6)
    message = f"It sends {rate:.0f} readings a second."
    clock_error = reader.clock.speed - 1
    if abs(clock_error) > CLOCK_TOLERANCE and streams:
        way = "fast" if clock_error > 0 else "slow"
        message += f" Its clock runs {abs(clock_error):.1%} {way}, which is corrected."
    # The typical time from one lump of readings to the next, or 0 if all came at once.
    batch_s = float(np.median(np.diff(np.unique(arrived)))) if np.ptp(arrived) else 0.0
    if rate < SLOWEST_DEVICE_HZ:
        hint = "Raise the device's rate to 200 Hz or more, and the baud rate with it."
        return Check(name, "warning", f"{message} That is coarse for a fast reach.", hint)
    if streams and batch_s > max(LONGEST_BATCH_S, 1.5 / rig.rate, 1.5 / rate):
        hint = "For an FTDI adapter on Windows, set 'Latency Timer' to 1 in the Device Manager."
        return Check(name, "warning", f"{message} They come in {batch_s * 1e3:.0f} ms lumps.", hint)
    return Check(name, "ok", message)


def _noise_check(position: HandPosition, at_rest: ProbeRun) -> Check:
    """Check how far the position wanders while the device is at rest."""
    if not at_rest.readings and position.status != "ok":
        hint = "Rest the pen on the tablet, or check the cable, and run this again."
        return Check("noise", "warning", f"Not known: the device was {position.status}.", hint)
    noise = 0.0  # a device that sends only changes has sent nothing
    if at_rest.readings:
        noise = float(np.sqrt(at_rest.column("hand_x_m").var() + at_rest.column("hand_y_m").var()))
    message = f"At rest the position wanders by {noise * 1000:.3f} mm (RMS)."
    if noise > NOISY_M:
        hint = "If nobody touched it, check grounds and shields, and the geometry's scale."
        return Check("noise", "warning", message, hint)
    return Check("noise", "ok", message)


def _connection_check(reader: DeviceReader, position: HandPosition, signals: list[Signal]) -> Check:
    """Check the connection to the device for failures, losses and garbled messages."""
    losses = sum(signal.name == "device" and signal.value == "lost" for signal in signals)
    driver = reader.driver
    message = (
        f"{driver.corrupt} corrupt bytes, {driver.missed} missed readings, "
        f"{losses} losses of the device."
    )
    hint = "Check the cable and the baud rate, and plug it in without a hub."
    reasons = [signal.value for signal in signals if signal.name in FAILURE_SIGNALS]
    failed = [reason for reason in reasons if reason != NO_RECEIVER_WARNING]
    if failed:
        return Check("link", "failure", failed[0], hint)
    if losses or position.status == "lost":
        hint += " A device that sends slowly needs a longer 'max_gap'."
        return Check("link", "failure", message, hint)
    if driver.corrupt or driver.missed:
        return Check("link", "warning", message, hint)
    return Check("link", "ok", message)


def _loop_checks(rig: Rig, priority: str, run: ProbeRun) -> list[Check]:
    """Check how evenly the loop ticked, and the priority that it got."""
    intervals = np.diff(run.ticks)
    jitter = float(np.percentile(np.abs(intervals - 1 / rig.rate), 99))
    message = (
        f"{1 / intervals.mean():.1f} Hz; 99% of intervals are within {jitter * 1e3:.3f} ms, "
        f"and the longest is {intervals.max() * 1e3:.1f} ms."
    )
    hint = "Close other programs, plug the laptop in, and choose the high-performance power plan."
    loop = Check("loop", "ok", message)
    if intervals.max() > rig.max_gap:
        loop = Check("loop", "failure", f"{message} Such a stall interrupts a trial.", hint)
    elif jitter > MOST_JITTER_S:
        loop = Check("loop", "warning", message, hint)
    message = f"The loop runs at {priority} priority."
    if priority != "normal" or not rig.realtime:
        return [loop, Check("priority", "ok", message)]
    hint = "Close other programs during a session."
    if sys.platform == "linux":
        hint = "Add 'YOUR_USER - rtprio 50' to /etc/security/limits.conf, then log in again."
    return [loop, Check("priority", "warning", message, hint)]
