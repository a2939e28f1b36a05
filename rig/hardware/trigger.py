"""Read a trigger input: a wire on which an MRI scanner sends a pulse with each image.

A real rig's source polls it on every tick, and passes each pulse to the engine as a `Signal`. The
`Reconnector` keeps the device open, and its `take` returns what was read since the last call.
"""

from typing import Any

from rig.engine.records import Signal
from rig.hardware.driver import TriggerInput
from rig.hardware.plugins import DeviceConfig
from rig.hardware.reconnector import DEVICE_FAILED, DEVICE_REOPENED, Reconnector


class Trigger:
    """Opens a trigger input, opens it again if it fails, and turns its pulses into `Signal`s."""

    def __init__(self, config: DeviceConfig[TriggerInput[Any]], realtime: bool) -> None:
        self._reconnector = Reconnector(config, realtime, lambda trigger: trigger.read())
        self._session_start = 0.0

    def start(self, session_start: float) -> None:
        """Begin the session, and drop all older pulses.

        `session_start` is on the clock `time.perf_counter`, as the times of the pulses are.
        """
        self._session_start = session_start
        self._reconnector.call(lambda trigger: trigger.start())
        self._reconnector.take()

    def poll(self, t_s: float) -> list[Signal]:
        """The pulses since the last call, and any loss or return of the input.

        `t_s` is this tick's time on the session's clock. No pulse is given a later one.
        """
        signals = []
        for report in self._reconnector.take():
            if report == DEVICE_FAILED:
                signals.append(Signal("trigger_lost", self._reconnector.failure))
            elif report == DEVICE_REOPENED:
                signals.append(Signal("trigger_back"))
            else:
                # Any other report is the time of a pulse.
                pulse_s = min(report - self._session_start, t_s)
                signals.append(Signal("trigger", None, pulse_s))
        return signals

    def close(self) -> None:
        """Close the input."""
        self._reconnector.close()
