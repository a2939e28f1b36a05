"""The driver `nidaq-motors`: a lab-built robot on a National Instruments (NI) board.

The board reads the encoders, and sends each motor's amplifier a voltage that sets its effort: its
torque or force. One digital output, the enable line, must be high for the amplifiers to give any
power. A digital input may read a dead-man switch, which a person must hold for forces to act.

The board's watchdog is a timer that expires unless the program keeps resetting (feeding) it. An
analog output keeps its last voltage when its program dies, and the watchdog of NI's X Series boards
cannot change that. So the watchdog is set to pull the enable line low instead.

A task is NI's word for a group of channels that are set up and used together. In NI's names, 'ao'
is analog output, 'do' digital output and 'di' digital input. `setting_to_blame` is the setting that
an error message will name if NI refuses the next call. The base classes supply `_ni`, which is the
package nidaqmx, and `_remote`, which is set if the board is reached through a server.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from time import sleep
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from rig.files.models import Force
from rig.hardware.driver import Unwrap, refuse
from rig.hardware.geometry import OneOrMore
from rig.hardware.motors.robot import LONGEST_WATCHDOG_S, MotorsCut, Robot, Torque, Watchdog

from .board import TIMEOUT_S, board_of
from .position import NiInputOptions, NiInputs

# NI-DAQmx's error codes.
NO_WATCHDOG = -200662
# An expired watchdog gives one of these: on feeding it, on a write, or on a CompactDAQ chassis.
WATCHDOG_EXPIRED = (-200644, -200678, -201478)


class NiRobotOptions(NiInputOptions):
    """The settings of `driver: nidaq-motors`."""

    outputs: Annotated[tuple[str, ...], OneOrMore]  # one for each channel of the geometry, in order
    # Each motor's gain, of one kind or the other. It is negative if a positive voltage makes the
    # counts fall.
    torque_per_volt: Annotated[tuple[Torque, ...], OneOrMore] = ()
    force_per_volt: Annotated[tuple[Force, ...], OneOrMore] = ()
    max_volts: float = Field(10.0, gt=0, le=10)
    enable: str  # the digital line that is set high to power the amplifiers
    dead_man: str = ""  # the digital line that is high while the switch is held
    watchdog: Watchdog = LONGEST_WATCHDOG_S

    @field_validator("outputs")
    @classmethod
    def _analog_outputs(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        are_outputs = all(re.fullmatch(r"/?[^/,]+/ao\d+", name, re.IGNORECASE) for name in names)
        if not are_outputs or len({name.lower() for name in names}) < len(names):
            raise ValueError("Give each motor an analog output, like [Dev1/ao0, Dev1/ao1].")
        return names

    @field_validator("enable", "dead_man")
    @classmethod
    def _one_line(cls, line: str) -> str:
        if not re.fullmatch(r"/?[^/,]+/port\d+/line\d+", line, re.IGNORECASE):
            raise ValueError("Name one digital line, like Dev1/port0/line0.")
        return line

    @model_validator(mode="after")
    def _a_gain_for_each_output(self) -> Self:
        gains = self.torque_per_volt + self.force_per_volt
        both = self.torque_per_volt and self.force_per_volt
        if both or len(gains) != len(self.outputs) or 0 in gains:
            raise ValueError(
                "Give one gain for each output, and none of 0: 'torque_per_volt' for an arm or a "
                "knob, or 'force_per_volt' for straight axes."
            )
        if self.enable.lower().strip("/") == self.dead_man.lower().strip("/"):
            raise ValueError("'enable' and 'dead_man' are the same line. Give each its own.")
        return self


class NiRobot(NiInputs[NiRobotOptions], Robot[NiRobotOptions]):
    """Reads and drives a lab-built robot. Each value is read or written at once, unbuffered."""

    Options = NiRobotOptions

    def __init__(self, options: NiRobotOptions) -> None:
        super().__init__(options)
        self.watchdog_s, self.motor_count = options.watchdog, len(options.outputs)
        self.effort = "torque" if options.torque_per_volt else "force"
        self._gains = options.torque_per_volt or options.force_per_volt
        self._volts_in, self._volts_out = np.zeros(len(options.analog)), np.zeros(self.motor_count)
        self._watchdog_running = False

    def set_up(self) -> None:
        """Make and start the tasks, with the amplifiers disabled and the outputs at 0 V."""
        options = self.options
        writers = import_module("nidaqmx.stream_writers")
        self.setting_to_blame = "enable"
        self._watchdog = self._make_watchdog()
        line = self.task()
        line.do_channels.add_do_chan(options.enable)
        line.start()
        self._enable_line = _without_shape_check(
            writers.DigitalSingleChannelWriter(line.out_stream, auto_start=False)
        )
        self._enable_line.write_one_sample_one_line(False, TIMEOUT_S)

        self.setting_to_blame = "outputs"
        outputs = self.task()
        for name in options.outputs:
            outputs.ao_channels.add_ao_voltage_chan(name, min_val=-10.0, max_val=10.0)
        outputs.start()
        self._outputs = _without_shape_check(
            writers.AnalogMultiChannelWriter(outputs.out_stream, auto_start=False)
        )
        self._write_zero()
        self._set_up_inputs()

    def _make_watchdog(self) -> Any:
        """Make the watchdog's task, which is to pull the enable line low. `enable` starts it."""
        watchdogs = import_module("nidaqmx.system.watchdog")
        try:
            watchdog = watchdogs.WatchdogTask(
                board_of(self.options.enable), "", self.options.watchdog, self._remote
            )
            self._tasks += (watchdog,)
            state = import_module("nidaqmx.types").DOExpirationState
            watchdog.cfg_watchdog_do_expir_states(
                [state(self.options.enable, self.constants.Level.LOW)]
            )
            watchdog.clear_expiration()  # a session that crashed leaves it expired
        except self._ni.errors.DaqError as error:
            if error.error_code != NO_WATCHDOG:
                raise
            problem = "This board has no watchdog, so a crash would leave the motors pushing."
            raise refuse("enable", problem, "Use an X Series board.") from None
        return watchdog

    def _set_up_inputs(self) -> None:
        """Start the tasks that read the encoders, the analog inputs and the dead-man switch."""
        options = self.options
        self.setting_to_blame = "counters"
        self._counters = []
        for name in options.counters:
            task = self.counter_task(name)
            task.start()
            reader = _without_shape_check(self.readers.CounterReader(task.in_stream))
            # The board counts in 32 bits. `Unwrap` carries the count on when those overflow.
            self._counters.append((reader, Unwrap(32)))
        self._analog = self._switch = None
        if options.analog:
            task = self.voltage_task()
            task.start()
            self._analog = _without_shape_check(
                self.readers.AnalogMultiChannelReader(task.in_stream)
            )
        if options.dead_man:
            self.setting_to_blame = "dead_man"
            task = self.task()
            task.di_channels.add_di_chan(options.dead_man)
            task.start()
            self._switch = _without_shape_check(
                self.readers.DigitalSingleChannelReader(task.in_stream)
            )

    def sense(self) -> Sequence[float]:
        """The encoders' counts, and then the analog inputs' volts."""
        values = [
            float(unwrap(reader.read_one_sample_uint32(TIMEOUT_S)))
            for reader, unwrap in self._counters
        ]
        if self._analog is not None:
            self._analog.read_one_sample(self._volts_in, TIMEOUT_S)
            values += self._volts_in.tolist()
        return values

    def switch_is_held(self) -> bool:
        """Whether the dead-man switch's line is high."""
        return self._switch is None or bool(self._switch.read_one_sample_one_line(TIMEOUT_S))

    def enable(self) -> None:
        """Write 0 V, start the watchdog, and raise the enable line."""
        self._write_zero()
        self._watchdog.start()
        self._watchdog_running = True
        try:
            self._enable_line.write_one_sample_one_line(True, TIMEOUT_S)
        except self._ni.errors.DaqError as error:
            raise _as_motors_cut(error) from None

    def push(self, efforts: Sequence[float]) -> float:
        """Write the efforts as volts, and feed the watchdog.

        If one is beyond `max_volts`, all are scaled down by one factor. Returns that factor, or 1.
        """
        max_volts = self.options.max_volts
        volts = [effort / gain for effort, gain in zip(efforts, self._gains, strict=True)]
        share = max_volts / max(max_volts, *map(abs, volts))
        self._volts_out[:] = [min(max_volts, max(-max_volts, share * each)) for each in volts]
        try:
            self._outputs.write_one_sample(self._volts_out, TIMEOUT_S)
            self._watchdog.reset_timer()
        except self._ni.errors.DaqError as error:
            raise _as_motors_cut(error) from None
        return share

    def disable(self) -> None:
        """Drop the enable line and write 0 V. The watchdog stops only once both are done."""
        try:
            self._enable_line.write_one_sample_one_line(False, TIMEOUT_S)
        except self._ni.errors.DaqError as error:
            if error.error_code not in WATCHDOG_EXPIRED:  # in which case the line is low already
                raise
        self._write_zero()
        if self._watchdog_running:
            self._watchdog.stop()
            self._watchdog.clear_expiration()
            self._enable_line.write_one_sample_one_line(False, TIMEOUT_S)
            self._watchdog_running = False

    def close(self) -> None:
        """Disable the amplifiers if they may be on, and release the tasks."""
        if self._watchdog_running:
            with suppress(self._ni.errors.Error):
                self.disable()
        if self._watchdog_running:
            # Disabling failed, so only the watchdog can drop the enable line now. Releasing its
            # task would stop it, so wait until it has expired.
            sleep(2 * self.options.watchdog)
            self._watchdog_running = False
        super().close()

    def _write_zero(self) -> None:
        self._volts_out[:] = 0.0
        self._outputs.write_one_sample(self._volts_out, TIMEOUT_S)


def _without_shape_check(reader_or_writer: Any) -> Any:
    """Stop an NI reader or writer from checking its array's shape, which slows every call."""
    reader_or_writer.verify_array_shape = False
    return reader_or_writer


def _as_motors_cut(error: Any) -> Exception:
    """`MotorsCut` if NI's error says that the watchdog has expired, and otherwise that error."""
    if error.error_code in WATCHDOG_EXPIRED:
        return MotorsCut("The board's watchdog expired.")
    assert isinstance(error, Exception)
    return error
