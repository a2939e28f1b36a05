"""Send markers on an NI board's digital lines, and count an MRI scanner's pulses on a counter.

A digital line is one pin, which is either high or low. Each driver here sets up one task, which is
NI's word for a group of channels that are used together. In NI's names, 'do' is digital output and
'ci' is counter input. `setting_to_blame` is the setting that an error names if NI refuses the task.
`self.constants` and `self.readers` are modules of the package nidaqmx, which `NiDevice` loads.
"""

import re
from collections.abc import Sequence
from importlib import import_module
from time import perf_counter

import numpy as np
from pydantic import field_validator

from rig.hardware.driver import MarkerOutput, Pulse, TriggerInput

from .board import TIMEOUT_S, BoardOptions, NiDevice, board_of

MOST_LINES = 32
MOST_PULSES = 100  # from one read: a pin that is not connected picks up millions from noise
_LINES = re.compile(r"/?[^/,]+/port\d+/line(\d+)(?::(\d+))?", re.IGNORECASE)


class NiMarkerOptions(BoardOptions):
    """The settings of a `nidaq` marker output."""

    lines: str  # like Dev1/port0/line0:7; the first line carries the code's lowest bit
    pulse: Pulse = 0.01  # how long each code is held

    @field_validator("lines")
    @classmethod
    def _a_range(cls, lines: str) -> str:
        if not _LINES.fullmatch(lines):
            raise ValueError("Write one line or a range, like 'Dev1/port0/line0:7'.")
        return lines


class NiMarkers(NiDevice[NiMarkerOptions], MarkerOutput[NiMarkerOptions]):
    """Sends each code as a pattern on the board's digital lines."""

    Options = NiMarkerOptions
    setting_to_blame = "lines"

    def __init__(self, options: NiMarkerOptions) -> None:
        super().__init__(options)
        line_range = options.lines.lower().rpartition("line")[2]  # like '0:7', or just '3'
        first, _, last = line_range.partition(":")
        self._line_count = min(abs(int(last or first) - int(first)) + 1, MOST_LINES)
        self.highest_code = 2**self._line_count - 1
        self.pulse_s = options.pulse

    def set_up(self) -> None:
        """Take the lines, and set them low."""
        task = self.task()
        task.do_channels.add_do_chan(self.options.lines)
        task.start()
        writers = import_module("nidaqmx.stream_writers")
        self._writer = writers.DigitalSingleChannelWriter(task.out_stream, auto_start=False)
        self._writer.verify_array_shape = False  # that check would ask NI-DAQmx at every write
        self.clear()

    def send(self, code: int | None, label: str, at: float) -> None:
        """Set the lines to the code, lowest bit first. The event's name and time are not sent."""
        bits = np.array([(code or 0) >> bit & 1 for bit in range(self._line_count)], bool)
        self._writer.write_one_sample_multi_line(bits, TIMEOUT_S)

    def clear(self) -> None:
        """Set all the lines low."""
        self.send(0, "", 0.0)


class NiTriggerOptions(BoardOptions):
    """The settings of a `nidaq` trigger input."""

    counter: str  # which of the board's counters to use, like Dev1/ctr2
    # The pin that the pulses come to, such as PFI0; empty: the counter's default.
    terminal: str = ""
    falling: bool = False  # True: count when the voltage falls, and not when it rises


class NiTrigger(NiDevice[NiTriggerOptions], TriggerInput[NiTriggerOptions]):
    """Reads scanner pulses. The board itself counts them, so none is too short to be seen."""

    Options = NiTriggerOptions
    setting_to_blame = "counter"

    def set_up(self) -> None:
        """Start counting edges, which are the rises or the falls of the pin's voltage."""
        options = self.options
        task = self.task()
        edges = self.constants.Edge
        edge = edges.FALLING if options.falling else edges.RISING
        channel = task.ci_channels.add_ci_count_edges_chan(options.counter, edge=edge)
        if pin := options.terminal.rpartition("/")[2]:
            channel.ci_count_edges_term = f"/{board_of(options.counter)}/{pin}"
        task.start()
        self._reader = self.readers.CounterReader(task.in_stream)
        self._count = 0

    def read(self) -> Sequence[float]:
        """The time now, once for each pulse since the last call."""
        before = self._count
        self._count = self._reader.read_one_sample_uint32(TIMEOUT_S)
        pulses = (self._count - before) % 2**32  # the counter goes back to 0 after 32 bits
        return [perf_counter()] * min(pulses, MOST_PULSES)
