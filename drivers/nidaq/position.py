"""The driver `nidaq`: encoders and voltages, read by a National Instruments (NI) board.

Each encoder is read by one of the board's counters, which counts its steps in either direction, and
each voltage by an analog input. `NiInputs` sets those up, for this driver and for `nidaq-motors`.
`NiDriver` has them all measured at the same instants, on one sample clock, which is a train of
pulses within the board. The samples wait in a buffer until `read` takes them.

A task is NI's word for a group of channels that are set up and read together. In NI's names, 'ai'
is analog input, 'ci' counter input and 'co' counter output. `setting_to_blame` is the setting of
the rig file that an error points to, should NI refuse the next call. `self.constants` and
`self.readers` are nidaqmx's modules of named values and of classes that read a task.
"""

import re
from collections.abc import Sequence
from time import perf_counter, sleep
from typing import Annotated, Any, Literal, Self, TypeVar

import numpy as np
from pydantic import Field, field_validator, model_validator

from rig.files.models import Rate
from rig.hardware.driver import NO_CLOCK, Driver, Report, Unwrap, refuse
from rig.hardware.geometry import IgnoreCase, OneOrMore

from .board import TIMEOUT_S, BoardOptions, NiDevice, board_of

BUFFER_S = 10  # NI-DAQmx keeps this many seconds of samples while nothing reads them


class NiInputOptions(BoardOptions):
    """The settings that name a board's inputs."""

    counters: Annotated[tuple[str, ...], OneOrMore] = ()
    analog: Annotated[tuple[str, ...], OneOrMore] = ()
    # What each voltage is measured against: the board's ground (rse, referenced single-ended), a
    # pin that all inputs share (nrse, non-referenced), or a second pin of its own (diff).
    terminal: Annotated[Literal["rse", "nrse", "diff"], IgnoreCase] = "rse"
    volts: float = Field(10.0, gt=0)  # the range is from minus this to plus this

    @field_validator("counters", "analog")
    @classmethod
    def _single_channels(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if not re.fullmatch(r"/?[^/,]+/[A-Za-z]+\d+", name):
                hint = "Name each by itself, like [Dev1/ctr0, Dev1/ctr1] or [Dev1/ai0, Dev1/ai1]."
                raise ValueError(f"'{name}' is not one channel. {hint}")
        return names

    @model_validator(mode="after")
    def _one_board(self) -> Self:
        if len({board_of(name).lower() for name in self.counters + self.analog}) != 1:
            raise ValueError("Give 'counters', 'analog' or both, and all of them on one board.")
        for name in ("terminal", "volts"):
            if name in self.model_fields_set and not self.analog:
                raise ValueError(f"'{name}' is for analog inputs, and there are none. Remove it.")
        return self


class NiOptions(NiInputOptions):
    """The settings of `driver: nidaq`."""

    rate: Rate = Field(1000.0, ge=100, le=10_000)


InputOptions = TypeVar("InputOptions", bound=NiInputOptions)


class NiInputs(NiDevice[InputOptions], Driver[InputOptions]):
    """A board's input channels: first the counters, and then the analog inputs, in volts.

    A counter gives four counts for each line on its encoder's disc.
    """

    def __init__(self, options: InputOptions) -> None:
        super().__init__(options)
        self._names = options.counters + options.analog
        self.channels = tuple(name.rpartition("/")[2].lower() for name in self._names)
        self.units = ("counts",) * len(options.counters) + ("V",) * len(options.analog)
        self.homing = "always" if options.counters else "never"  # a task starts its count at 0

    def counter_task(self, name: str) -> Any:
        """A task that counts one encoder."""
        task, constants = self.task(), self.constants
        # X_4 asks for four counts to a line, and TICKS for plain counts, not degrees.
        task.ci_channels.add_ci_ang_encoder_chan(
            name, decoding_type=constants.EncoderType.X_4, units=constants.AngleUnits.TICKS
        )
        return task

    def voltage_task(self) -> Any:
        """A task that reads all the analog inputs."""
        task = self.task()
        volts = self.options.volts
        blamed_before = self.setting_to_blame
        self.setting_to_blame = "analog"
        mode = self.constants.TerminalConfiguration[self.options.terminal.upper()]
        for name in self.options.analog:
            task.ai_channels.add_ai_voltage_chan(
                name, terminal_config=mode, min_val=-volts, max_val=volts
            )
        self.setting_to_blame = blamed_before
        return task


class NiDriver(NiInputs[NiOptions]):
    """Reads an NI board's channels on one sample clock."""

    Options = NiOptions

    def set_up(self) -> None:
        """Make a task for each counter and one for the analog inputs, and start them as one."""
        options, constants = self.options, self.constants
        self.setting_to_blame = "counters" if options.counters else "analog"
        board = self.board(self._names[0])
        if (
            options.counters
            and constants.UsageTypeCI.POSITION_ANGULAR_ENCODER not in board.ci_meas_types
        ):
            hint = "Use an M or X Series board, or read the encoders with an Arduino or a QSB."
            raise refuse("counters", f"The {board.product_type} cannot read an encoder.", hint)
        counters = [self.counter_task(name) for name in options.counters]
        # A counter has 32 bits, and rolls over when they are full. `Unwrap` undoes that.
        self._counters = [
            (self.readers.CounterReader(task.in_stream), Unwrap(32)) for task in counters
        ]
        self._analog = None
        tasks = list(counters)
        if options.analog:
            tasks.append(self.voltage_task())
            self._analog = self.readers.AnalogMultiChannelReader(tasks[-1].in_stream)
            self._analog.verify_array_shape = False  # that check would slow every read
        for reader, _ in self._counters:
            reader.verify_array_shape = False
        self._first_stream = tasks[0].in_stream
        self._samples_taken = 0
        self._next_read_at = perf_counter()
        # The rate of the sample clock. If the board cannot give one, this stays None, and `read`
        # asks for one sample at a time, at the moment `_next_read_at`.
        self._rate: float | None = None
        continuous = constants.AcquisitionType.CONTINUOUS
        if continuous in (board.ci_samp_modes if counters else board.ai_samp_modes):
            analog_tasks = tasks[len(counters) :]
            tasks += self._share_a_clock(board, counters, analog_tasks)
        # Reserve the hardware for all tasks before any starts. A module of NI's CompactDAQ range
        # refuses to set up one task's pins while another task runs.
        for task in tasks:
            task.control(constants.TaskMode.TASK_RESERVE)
        # The clock's task comes last, so that all take their first sample at the same instant.
        for task in tasks:
            task.start()

    def _share_a_clock(self, board: Any, counters: list[Any], analog: list[Any]) -> list[Any]:
        """Set up a sample clock, and have the counters, which have none of their own, follow it.

        `counters` and `analog` are lists of tasks, and `analog` has one or none. The clock is that
        of the analog task if there is one. Otherwise an unused analog input or a spare counter is
        set up to give it, and that extra task is returned in a list. If there is neither, `_rate`
        stays None.
        """
        timing = {
            "sample_mode": self.constants.AcquisitionType.CONTINUOUS,
            "samps_per_chan": round(self.options.rate * BUFFER_S),
        }
        # A CompactDAQ module plugs into a chassis, to which its clocks and counters really belong.
        in_chassis = board.product_category == self.constants.ProductCategory.C_SERIES_MODULE
        owner = board.compact_daq_chassis_device.name if in_chassis else board.name
        source = f"/{owner}/ai/SampleClock"
        if analog:
            clock = analog[0]
            clock.timing.cfg_samp_clk_timing(self.options.rate, **timing)
            self._rate = clock.timing.samp_clk_rate
        elif inputs := board.ai_physical_chans.channel_names:
            # An analog input that nobody reads gives the clock. The setting `terminal` is not
            # applied to it, since some boards have no single-ended inputs.
            clock = self.task()
            clock.ai_channels.add_ai_voltage_chan(inputs[0])
            clock.timing.cfg_samp_clk_timing(self.options.rate, **timing)
            clock.in_stream.overwrite = self.constants.OverwriteMode.OVERWRITE_UNREAD_SAMPLES
            self._rate = clock.timing.samp_clk_rate
        elif spare := self._spare_counter(board):
            clock = self.task()
            number = spare.rpartition("ctr")[2]
            # Under the chassis's name for it, the counter's pulses stay inside. Under the module's,
            # they would come out on a pin among the encoders' inputs.
            counter = f"{owner}/_ctr{number}" if in_chassis else spare
            pulses = clock.co_channels.add_co_pulse_chan_freq(counter, freq=self.options.rate)
            clock.timing.cfg_implicit_timing(**timing)
            source = f"/{owner}/Ctr{number}InternalOutput"
            self._rate = pulses.co_pulse_freq
        else:
            return []
        for task in counters:
            task.timing.cfg_samp_clk_timing(self._rate, source=source, **timing)
        return [] if analog else [clock]

    def _spare_counter(self, board: Any) -> str:
        """The name of the board's last counter that reads no encoder, or '' if there is none."""
        names: list[str] = board.co_physical_chans.channel_names
        for name in reversed(names):
            if re.search(r"/ctr\d+$", name) and name.rpartition("/")[2] not in self.channels:
                return name
        return ""

    def read(self) -> Sequence[Report]:
        """Wait for a sample, and return all that are new.

        If the buffer has overflowed, NI-DAQmx raises an error, as it does when the board is lost.
        """
        sample_count = max(1, self._first_stream.avail_samp_per_chan) if self._rate else 1
        # `columns` gets a list of the times, and then a list of values for each channel. Without a
        # sample clock, the time is NO_CLOCK, which is NaN.
        if self._rate:
            columns = [[(self._samples_taken + i) / self._rate for i in range(sample_count)]]
            self._samples_taken += sample_count
        else:
            self._next_read_at = max(self._next_read_at + 1 / self.options.rate, perf_counter())
            sleep(max(0.0, self._next_read_at - perf_counter()))
            columns = [[NO_CLOCK]]
        for reader, unwrap in self._counters:
            counts = np.empty(sample_count, np.uint32)
            if self._rate:
                reader.read_many_sample_uint32(counts, sample_count, TIMEOUT_S)
            else:
                counts[0] = reader.read_one_sample_uint32(TIMEOUT_S)
            columns.append([float(unwrap(raw_count)) for raw_count in counts.tolist()])
        if self._analog is not None:
            # The array must fit exactly. NI-DAQmx ignores its rows, so more room would mix
            # channels.
            volts = np.empty((len(self.options.analog), sample_count))
            self._analog.read_many_sample(volts, sample_count, TIMEOUT_S)
            columns += volts.tolist()
        return list(zip(*columns, strict=True))
