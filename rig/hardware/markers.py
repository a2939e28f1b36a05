"""Send markers to other equipment, such as EEG or TMS, one at a time.

A marker comes either from the rig file, which gives codes to events (`events: {go_shown: 1}`), or
from the paradigm, which asks for one within a trial. `RigSource`, the source for a real rig, has a
`Markers` for each output, and passes it every event that the engine logs. A `Reconnector` opens the
output, makes each `call` on it, and opens it again if it fails.

Most outputs hold a code on their wires for some milliseconds, which is called a pulse, and then
clear it. Nothing here waits for that during a session: markers queue, and each tick moves the queue
on. The times `at`, `now` and `_free_at` are on the clock `time.perf_counter`.
"""

from collections import deque
from collections.abc import Sequence
from time import perf_counter, sleep
from typing import Any, NamedTuple

from rig.engine.records import SEND_MARKER, Event, Signal
from rig.hardware.config import MarkerConfig
from rig.hardware.driver import MarkerOutput
from rig.hardware.reconnector import DEVICE_FAILED, Reconnector

NO_RECEIVER_WARNING = "No program is recording the markers."


class _Marker(NamedTuple):
    """A marker that waits for its turn. `label` names its event, which happened at time `at`."""

    code: int | None
    label: str
    at: float


class Markers:
    """Sends the markers of one output.

    Markers that coincide go out in turn, with a rest of half a pulse between them, so that the
    other equipment sees each one begin.
    """

    def __init__(self, config: MarkerConfig, realtime: bool) -> None:
        self._reconnector = Reconnector(config.output, realtime)
        self._name, self._codes = config.name, config.codes
        self._pulse_s = self._reconnector.device.pulse_s
        self._waiting: deque[_Marker] = deque()
        self._pulse_is_on = False
        self._free_at = 0.0  # when the pulse, or the rest after it, is over
        self._signals: list[Signal] = []
        self._has_receiver = True  # False while the output says that nothing receives its markers
        self.session_start = 0.0  # on perf_counter; set by the `RigSource`

    def notify(self, events: Sequence[Event]) -> None:
        """Queue a marker for each of these events that has a code here, and begin to send."""
        for event in events:
            if event.input:  # such as a key press: only what the engine does gets a marker
                continue
            at_s = event.t_s if event.at_s is None else event.at_s
            if event.name == SEND_MARKER:
                self._queue_paradigm_marker(event.value, self.session_start + at_s)
                continue
            label = f"phase:{event.value}" if event.name == "phase" else event.name
            # A code for this one phase, like 'phase:move', goes before a code for every 'phase'.
            key = label if label in self._codes else event.name
            if key in self._codes:
                self._waiting.append(_Marker(self._codes[key], label, self.session_start + at_s))
        self._advance()

    def _queue_paradigm_marker(self, marker: dict[str, Any], at: float) -> None:
        """Queue a paradigm's marker ahead of the rig file's, since it may time a stimulator.

        `marker['codes']` is by the name of the output. A code under '' names no output, and the
        checks before the session allow that only if this is the rig's only one.
        """
        codes = marker["codes"]
        if (code := codes.get(self._name, codes.get(""))) is not None:
            # Only a paradigm's markers have labels like 'event:NAME'. They keep their order.
            ahead = sum(waiting.label.startswith("event:") for waiting in self._waiting)
            self._waiting.insert(ahead, _Marker(code, marker["event"], at))

    def poll(self) -> list[Signal]:
        """Go on sending. Returns `Signal`s to log: what was sent, and any loss or return."""
        if self._pulse_is_on or self._waiting:
            self._advance()
        for report in self._reconnector.take():
            reason = self._reconnector.failure if report == DEVICE_FAILED else None
            self._signals.append(Signal("markers_lost" if reason else "markers_back", reason))
        if not self._reconnector.device.blocks:  # one that blocks is called on another thread
            self._reconnector.call(self._check_receiver)
        signals, self._signals = self._signals, []
        return signals

    def close(self) -> None:
        """Finish the last pulses, so that no code is left on the wires, and close the output."""
        deadline = perf_counter() + 1.0
        while (self._pulse_is_on or self._waiting) and perf_counter() < deadline:
            self._advance()
            sleep(0.001)
        if self._pulse_is_on:
            self._reconnector.call(lambda output: output.clear())
        self._reconnector.close()

    def _check_receiver(self, output: MarkerOutput[Any]) -> None:
        """Log it when the program that receives the markers goes away or comes back."""
        had_receiver, self._has_receiver = self._has_receiver, output.is_heard()
        if had_receiver and not self._has_receiver:
            self._signals.append(Signal("markers_lost", NO_RECEIVER_WARNING))
        elif self._has_receiver and not had_receiver:
            self._signals.append(Signal("markers_back"))

    def _advance(self) -> None:
        """End the pulse whose time is up, and send the markers whose turn has come."""
        while (self._pulse_is_on or self._waiting) and (now := perf_counter()) >= self._free_at:
            if self._pulse_is_on:
                self._pulse_is_on = False
                self._reconnector.call(lambda output: output.clear())
                self._free_at = now + (self._pulse_s or 0.0) / 2
            else:
                code, label, at = self._waiting.popleft()
                sent = self._send(code, label, at, now)
                if sent and self._pulse_s:
                    self._pulse_is_on = True
                    self._free_at = now + self._pulse_s

    def _send(self, code: int | None, label: str, at: float, now: float) -> bool:
        """Send one marker, and log that. Returns False if the output has failed."""
        sent = self._reconnector.call(lambda output: output.send(code, label, at))
        value = {"output": self._name, "event": label, "code": code}
        name = "marker" if sent and self._has_receiver else "marker_failed"
        self._signals.append(Signal(name, value, now - self.session_start))
        return sent
