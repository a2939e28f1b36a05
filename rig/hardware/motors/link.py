"""The control process's side of a force process: start it, send it orders and read its reports.

A robot is opened and read by its force process, so the control process gets the hand's counts from
that process's reports. A live session has a `ForceLink` for each hand with motors. `messages`
describes the orders and reports.

The counts are passed on as any device's are: in `SampleRun`s, each an unbroken series of raw
samples, with a `Break` wherever the device was lost.

On every tick the link also sends a heartbeat, which is a number that keeps rising. If it stops, the
force process switches the motors off.
"""

import multiprocessing
from array import array
from collections.abc import Sequence
from math import inf
from time import perf_counter

import msgspec

from rig.engine.records import Event, Signal
from rig.errors import Command, JobError
from rig.forces.fields import Forces
from rig.forces.records import FORCES_EVENT, MOTORS_OFF, MOTORS_ON, MOTORS_SIGNAL, ForceRow
from rig.hardware.config import Rig
from rig.hardware.driver import NO_CLOCK
from rig.hardware.motors.messages import (
    TICK_REPORT,
    Declare,
    EaseOff,
    Enable,
    ForceRings,
    Order,
    SetZero,
    Stop,
)
from rig.hardware.stream import Break, SampleRun
from rig.ipc.child import Child
from rig.ipc.links import encode
from rig.ipc.ring import Overrun

OPEN_TIMEOUT_S = 90.0
PAUSE_PHASES = ("pause", "paused")
# Where each part lies among the floats of a tick's report.
_ZERO_LOSSES = 0
_ROW = slice(1, 1 + len(ForceRow._fields))
_CHANNELS = slice(_ROW.stop, None)


class ForceLink:
    """Reads a hand that has motors, as a `DeviceReader` reads any other.

    Once it has been made, only `close` ever waits.

    After each `poll`, `force_rows` holds a `ForceRow`'s fields for each new tick of the force
    process, with the time on the session's clock. `hand` is 'left' or 'right', or '' on a rig with
    one hand, as in the `Forces` that the engine sends.
    """

    def __init__(self, rig: Rig, hand: str) -> None:
        assert rig.device is not None
        self.driver = rig.device.build()  # never opened here: it only describes the device
        self.channels = tuple(self.driver.channels)
        self.runs_and_breaks: list[SampleRun | Break] = []
        self.force_rows: list[tuple[float, ...]] = []
        self._hand, self._max_gap_s = hand, rig.max_gap
        self._rings = ForceRings()
        self._session_start, self._last_report_s = 0.0, inf
        # A zero loss is an occasion after which the device may be counting from another position.
        self._zero_losses, self._heartbeats = 0, 0
        self._last_set_zero: SetZero | None = None
        self._signals: list[Signal] = []
        # The control process is started as a daemon, which `multiprocessing` forbids to have
        # children in case they outlive it. This child must outlive it, to ramp the forces down.
        multiprocessing.current_process().daemon = False
        self.child = Child("force", "rig.hardware.motors.process:run", rig, self._rings)
        try:
            # Its first message says that it is open, and which priority the system has granted it.
            self.priority: str = self.child.wait(OPEN_TIMEOUT_S)
        except BaseException:
            self.close()
            raise
        self._reports = self._rings.reports.reader()

    def start(self, session_start: float) -> None:
        """Begin the session, and drop all older input. `session_start` is on `perf_counter`."""
        self._session_start, self._last_report_s = session_start, inf
        self._reports = self._rings.reports.reader(from_newest=True)
        self._reports.read()
        self._signals = [Signal(MOTORS_SIGNAL, {"state": "off", "reason": ""})]

    def poll(self, t_s: float) -> tuple[list[SampleRun | Break], list[Signal]]:
        """Send a heartbeat, and return the raw samples, breaks and `Signal`s that have arrived."""
        self._heartbeats += 1
        self._rings.heartbeat.write(self._heartbeats.to_bytes(8))
        self.runs_and_breaks, self.force_rows = [], []
        signals, self._signals = self._signals, []
        try:
            reports = self._reports.read()
        except Overrun:
            # Unread reports were overwritten. Control must have stood still for about a minute, so
            # the motors have long been stopped.
            reports = []
            self.runs_and_breaks.append(Break("lost"))
            self._signals = [Signal(MOTORS_SIGNAL, {"state": "off", "reason": ""})]
        for report in reports:
            if report[:1] == TICK_REPORT:
                self._take_tick(array("d", report[1:]))
                self._last_report_s = t_s
            else:
                signals.append(Signal(*msgspec.msgpack.decode(report[1:])))
        # Before any report has come, a silence is timed from the first poll.
        self._last_report_s = min(self._last_report_s, t_s)
        if t_s - self._last_report_s > self._max_gap_s:
            self._note_silence()
        return self.runs_and_breaks, signals

    def send_homing_offsets(self, offsets: list[float] | None) -> None:
        """Pass on the offsets that homing has found, or None while they are not known."""
        order = SetZero(offsets, self._zero_losses)
        if order != self._last_set_zero:
            self._last_set_zero = order
            self._send(order)
        if offsets is None:
            self.force_rows = []  # without homing, their positions mean nothing

    def notify(self, events: Sequence[Event]) -> None:
        """Pass on the forces that the engine asks for, the experimenter's commands, and pauses."""
        for event in events:  # `event.input` is true of one that came from outside the engine
            if event.name == FORCES_EVENT and not event.input:
                forces = msgspec.convert(event.value, Forces)
                if forces.hand == self._hand:
                    self._send(Declare(forces))
            elif event.name == "command" and event.value == MOTORS_ON and event.input:
                self._send(Enable(perf_counter()))
            elif event.name == "command" and event.value in (MOTORS_OFF, "stop"):
                self.stop_motors()
            elif event.name == "phase" and event.value in PAUSE_PHASES:
                self._send(EaseOff())

    def stop_motors(self) -> None:
        """Have the forces ramped down and the motors switched off."""
        self._send(Stop())

    def close(self) -> None:
        """Have the forces ramped down and the device closed, and wait for that."""
        self.child.stop()

    def _send(self, order: Order) -> None:
        self._rings.orders.write(encode(order))

    def _take_tick(self, fields: Sequence[float]) -> None:
        """Add one tick's report to `force_rows`, and its raw channels to `runs_and_breaks`."""
        if fields[_ZERO_LOSSES] != self._zero_losses:
            self._zero_losses = int(fields[_ZERO_LOSSES])
            self.runs_and_breaks.append(Break("lost", zero_lost=True))
        t_s, *rest = fields[_ROW]
        t_s -= self._session_start
        self.force_rows.append((t_s, *rest))
        if not self.runs_and_breaks or isinstance(self.runs_and_breaks[-1], Break):
            self.runs_and_breaks.append(SampleRun([], []))
        run = self.runs_and_breaks[-1]
        assert isinstance(run, SampleRun)
        run.taken_s.append(t_s)
        run.samples.append((NO_CLOCK, *fields[_CHANNELS]))

    def _note_silence(self) -> None:
        """Report the device as lost, and raise an error if the force process has ended."""
        self.runs_and_breaks.append(Break("lost"))
        self.child.receive()  # raises the error that ended it, if one did
        if not self.child.process.is_alive():
            raise JobError(
                f"The force process died (code {self.child.exit_code}), so the watchdog has cut "
                f"the motors. Use {Command('resume')}."
            )
