"""Record the measurements, such as EMG, that a rig file lists under `record`.

The control process calls `SignalRecorder.poll` on every tick, and logs the rows that it gives. The
engine never uses these measurements, so a fault in one of them never ends a trial.

Two classes here have similar names. A `RecordedSignal` is one such measurement, as the rig file
describes it. A `Signal` is a notice to the engine, such as that a device was lost.
"""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from math import isfinite, nan

from rig.display.settings import Screen
from rig.engine.records import Signal
from rig.hardware.config import Rig
from rig.hardware.connect import RigSource
from rig.hardware.driver import RawSample
from rig.hardware.reconnector import MAX_QUEUED_REPORTS
from rig.hardware.record_config import RecordedSignal
from rig.hardware.stream import Break, DeviceReader, SampleRun

LOST_AFTER_S = 1.0  # a device that has sent nothing for this long is lost
# A device may hand over seconds of samples at once. So that no tick takes long, they are logged
# over the following ticks, at no more than this many numbers a second for each recorded signal.
MOST_VALUES_PER_S = 400_000
# A function that logs rows. It takes the name of a recorded signal, and its new rows.
AddRows = Callable[[str, Sequence[Sequence[float]]], object]


class _Recording:
    """One recorded signal: its samples that wait to be logged, and whether its device answers."""

    def __init__(self, signal: RecordedSignal, device: DeviceReader, tick_rate: float) -> None:
        self.signal, self.device = signal, device
        # Each raw sample, with the session time at which it was taken.
        self._waiting: deque[tuple[float, RawSample]] = deque(maxlen=MAX_QUEUED_REPORTS)
        self._most_rows_per_tick = max(
            round(MOST_VALUES_PER_S / tick_rate / len(signal.channels)), 1
        )
        self._lost = False

    def queue_samples(self, runs_and_breaks: Sequence[SampleRun | Break]) -> list[Signal]:
        """Queue the device's new samples. Returns a `Signal` for each loss or return of it.

        A run is a series of samples with no gap. A break says that the device has stopped sending.
        """
        signals = []
        for run_or_break in runs_and_breaks:
            if isinstance(run_or_break, SampleRun):
                self._waiting.extend(zip(run_or_break.taken_s, run_or_break.samples, strict=True))
            lost = isinstance(run_or_break, Break)
            if lost != self._lost:
                self._lost = lost
                signals.append(Signal("signal_lost" if lost else "signal_back", self.signal.name))
        return signals

    def rows(self) -> list[list[float]]:
        """The next rows to log: the time, then each channel in its unit."""
        rows = []
        for _ in range(min(len(self._waiting), self._most_rows_per_tick)):
            taken_s, sample = self._waiting.popleft()
            row = [taken_s]
            for _name, sample_index, _unit, scale, zero in self.signal.channels:
                value = (sample[sample_index] - zero) * scale
                row.append(value if isfinite(value) else nan)
            rows.append(row)
        return rows


class SignalRecorder:
    """Reads all the recorded signals of a rig.

    It opens their devices, except any that `source` has opened already to measure a hand, which it
    shares. `streams` describes the tables that it fills.
    """

    def __init__(self, rig: Rig, source: RigSource | None = None) -> None:
        self.streams = [signal.stream() for signal in rig.record]
        devices = dict(source.devices) if source else {}
        # The devices that were opened here, each under the name of the first signal that uses it.
        self._unshared_devices: dict[str, DeviceReader] = {}
        # If one device fails to open, the ExitStack closes those before it.
        with ExitStack() as opened:
            for signal in rig.record:
                if signal.device.key not in devices:  # the key is the same for the same device
                    device = DeviceReader(signal.device, LOST_AFTER_S, rig.realtime)
                    opened.enter_context(closing(device))
                    self._unshared_devices[signal.name] = devices[signal.device.key] = device
            self._opened = opened.pop_all()
        self._recordings = [
            _Recording(signal, devices[signal.device.key], rig.rate) for signal in rig.record
        ]

    def start(self, screen: Screen) -> None:
        """Begin the session, and drop all older samples."""
        for device in self._unshared_devices.values():
            device.start(screen)

    def poll(self, t_s: float, add: AddRows) -> list[Signal]:
        """Pass the new rows to `add`, and return the `Signal`s that are to be logged as events.

        Call it once after each poll of the `RigSource`, since a shared device is read by that.
        """
        signals = []
        for name, device in self._unshared_devices.items():
            _, device_signals = device.poll(t_s)
            signals += [signal._replace(name=f"{signal.name}.{name}") for signal in device_signals]
        for recording in self._recordings:
            signals += recording.queue_samples(recording.device.runs_and_breaks)
            if rows := recording.rows():
                add(recording.signal.name, rows)
        return signals

    def close(self) -> None:
        """Close the devices that it opened."""
        self._opened.close()
