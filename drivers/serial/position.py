"""The driver `serial`: read a device's channels from a serial port.

The setting `protocol` says what the device sends. It is `lines` of text, the binary `frames` of the
Arduino program that comes with reachrig, or `qsb`, for US Digital's QSB adapter for encoders.
`protocols` has a decoder for each. The setting `fields` names the numbers of a reading in the order
in which they come, such as [time_ms, x, y] for the line '1200,35,-8'. Two kinds of name are
special: one of `CLOCK_FIELDS`, such as time_ms, is the device's clock, and `SEQUENCE_FIELD` numbers
the lines, so that missing ones can be counted.

Wrong settings are common, so `open` listens until it has understood a few readings, and otherwise
works out from what it heard which setting is at fault.
"""

import os
import re
import sys
from collections.abc import Sequence
from itertools import pairwise
from time import perf_counter, sleep
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from rig.display.settings import Screen
from rig.errors import InputError
from rig.files.models import Time
from rig.hardware.driver import Driver, Report, refuse
from rig.hardware.geometry import IgnoreCase, OneOrMore

from .port import PortOptions, SerialDevice
from .protocols import CLOCK_FIELDS, SEQUENCE_FIELD, Decoder, FrameDecoder, LineDecoder, QsbDecoder

MAX_FIELDS = 32
# For this long after the port has been emptied, old bytes still come out of the device's buffers.
STALE_S = 0.02
CLOCK_CHECK_S = 0.1  # how long the device's clock is watched, to check its unit
GOOD_SAMPLES = 3  # noise at a wrong baud rate can pass for one line, but not for this many
HEARD_BYTES = 400  # the last bytes that are kept, to explain why they were not understood


class SerialOptions(PortOptions):
    """The settings of `driver: serial`."""

    protocol: Annotated[Literal["lines", "frames", "qsb"], IgnoreCase] = "lines"
    fields: Annotated[tuple[str, ...], OneOrMore] = ("x", "y")
    wait: Time = Field(4.0, gt=0, le=60)  # for the first readings: an Arduino restarts on opening

    @field_validator("fields")
    @classmethod
    def _names(cls, fields: tuple[str, ...]) -> tuple[str, ...]:
        if not 1 <= len(fields) <= MAX_FIELDS:
            raise ValueError(f"Name 1 to {MAX_FIELDS} fields, like [x, y].")
        for name in fields:
            if not name.isidentifier():
                raise ValueError(f"'{name}' is no name for a field. Write them like [x, y].")
        if sum(name in CLOCK_FIELDS for name in fields) > 1:
            raise ValueError("Two fields are clocks. Give one of them another name.")
        return fields

    @model_validator(mode="after")
    def _fields_suit_the_protocol(self) -> Self:
        if self.protocol == "qsb" and "fields" in self.model_fields_set and len(self.fields) > 1:
            raise ValueError("A QSB has one channel. Remove 'fields'.")
        if self.protocol != "lines" and {*CLOCK_FIELDS, SEQUENCE_FIELD} & {*self.fields}:
            raise ValueError("This protocol has its own clock. Name only channels in 'fields'.")
        return self


class SerialDriver(SerialDevice[SerialOptions], Driver[SerialOptions]):
    """Reads channels from a serial port, in one of three protocols."""

    Options = SerialOptions

    def __init__(self, options: SerialOptions) -> None:
        super().__init__(options)
        self._is_qsb = options.protocol == "qsb"
        self.channels = tuple(name for name in options.fields if name not in CLOCK_FIELDS)
        if self._is_qsb and "fields" not in options.model_fields_set:
            self.channels = ("count",)
        self.checked = options.protocol == "frames"  # only frames have a checksum
        # The handle is homed whenever the device was lost and, if 'always', at the start too.
        self.homing = "after_loss" if options.protocol == "lines" else "always"
        self._decoder = self._new_decoder()
        self._stale_until = 0.0

    def _new_decoder(self) -> Decoder:
        if self.options.protocol == "frames":
            return FrameDecoder(len(self.channels))
        return QsbDecoder() if self._is_qsb else LineDecoder(self.options.fields)

    def open(self) -> None:
        """Open the port, and wait until what comes is understood."""
        use_qsb_baud = self._is_qsb and "baud" not in self.options.model_fields_set
        self.open_port(self.options, QsbDecoder.BAUD if use_qsb_baud else None)
        self._decoder = self._new_decoder()
        heard = b""
        good_samples = 0
        send_setup_at = 0.0
        deadline = perf_counter() + self.options.wait
        while good_samples < GOOD_SAMPLES:
            if perf_counter() > deadline:
                raise self._not_understood(heard)
            if self._is_qsb and not good_samples and perf_counter() > send_setup_at:
                # A QSB ignores commands while it restarts, so repeat them until it answers.
                for command in QsbDecoder.SETUP:
                    self.transmit(command)
                    sleep(0.005)
                send_setup_at = perf_counter() + 0.5
            data = self.receive()
            heard = (heard + data)[-HEARD_BYTES:]
            good_samples += len(self._decoder.feed(data))
            sleep(0.002)
        clock = next((name for name in self.options.fields if name in CLOCK_FIELDS), None)
        if clock:
            self._check_clock(clock)
        self._decoder.corrupt = self._decoder.missed = 0

    def _check_clock(self, name: str) -> None:
        """Refuse a clock that counts in another unit than its field says."""
        timestamps = []
        began = perf_counter()
        while (seconds := perf_counter() - began) < CLOCK_CHECK_S:
            sleep(0.002)
            timestamps += [float(report[0]) for report in self._decoder.feed(self.receive())]
        # The smallest and largest steps are left out. They may be a restart, or the jump from
        # lines that had long been waiting to new ones.
        steps = sorted(later - earlier for earlier, later in pairwise(timestamps))[1:-1]
        if len(steps) < 2:
            return
        speed = sum(steps) / seconds  # about 1, and a wrong unit is off by 1000 times or more
        if not 0.01 < speed < 100:
            problem = f"The clock '{name}' runs far too {'fast' if speed > 1 else 'slowly'}."
            hint = f"Name the field by its unit: {', '.join(CLOCK_FIELDS)}."
            raise refuse("fields", problem, hint)

    def start(self, screen: Screen) -> None:
        """Drop older input."""
        self.port.reset_input_buffer()
        self._decoder.resynchronise()
        self._stale_until = perf_counter() + STALE_S

    def expect_read(self) -> None:
        """Make the same calls to the operating system as a read does, but take no byte.

        While the loop sleeps, the code of those calls drops out of the processor's fast memory (its
        cache), and fetching it again takes a time that varies. That time is better spent just
        before the tick than during it.
        """
        if sys.platform != "win32":  # on Windows, what these calls cost is not known
            _ = self.port.in_waiting
            os.read(self.port.fileno(), 0)

    def read(self) -> Sequence[Report]:
        """The samples that have arrived."""
        data, decoder = self.receive(), self._decoder
        if not data or perf_counter() < self._stale_until:
            return ()
        reports = decoder.feed(data)
        if decoder.corrupt or decoder.missed:
            self.corrupt += decoder.corrupt
            self.missed += decoder.missed
            decoder.corrupt = decoder.missed = 0
        return reports

    def _not_understood(self, heard: bytes) -> InputError:
        """The error that best explains the last bytes that were heard."""
        name, baud, protocol = self.port.port, self.port.baudrate, self.options.protocol
        if not heard:
            problem = f"Nothing came from {name} in {self.options.wait:g} s."
            hint = "Check that it is the right port and baud rate, and that the device is sending."
            # The rig file has chosen the port with one of these two settings.
            return refuse("port" if self.options.port else "usb", problem, hint)
        # Each binary frame begins with the two bytes SYNC, and then the number of its channels.
        channel_counts = [
            ord(byte) for byte in re.findall(FrameDecoder.SYNC + b"(.)", heard, re.DOTALL)
        ]
        whole_lines = heard.splitlines()[1:-1]  # the first and the last may be cut short
        lines = [line for line in whole_lines or heard.splitlines() if line]
        if len(channel_counts) >= GOOD_SAMPLES:
            count = max(channel_counts, key=channel_counts.count)  # the commonest
            hint = f"Set 'protocol: frames', and name {count} in 'fields'."
            return refuse("fields", f"{name} sends binary frames of {count} channels.", hint)
        if lines and re.fullmatch(rb"[ -~\t]+", lines[-1]):  # printable text
            problem = f"{name} sends lines like '{lines[-1][:60].decode('ascii')}'."
            if protocol != "lines":
                return refuse("protocol", problem, "Set 'protocol: lines'.")
            hint = "It must keep sending numbers only, and 'fields' must name each of them."
            return refuse("fields", f"{problem} {len(self.options.fields)} fields are named.", hint)
        problem = f"What {name} sends at {baud} baud cannot be read as '{protocol}'."
        return refuse("baud", problem, "Set 'baud' to the device's rate, and check 'protocol'.")
