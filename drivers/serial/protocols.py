"""Decoders, which turn the bytes from a serial port into raw samples.

The driver `serial` has one for each protocol: `LineDecoder` for lines of text, `FrameDecoder` for
the Arduino's binary messages, and `QsbDecoder` for US Digital's QSB adapter. They never touch a
port. `feed` gives them whatever bytes have come, even half a message, and returns reports. A report
is a raw sample (the device's time in seconds, then its channels), or the word 'restarted' if the
device has begun again, so that its counts may have a new zero.

Text has no checksum, so a line that has lost a digit still looks good. `GapCounter` and `LineClock`
therefore doubt a line's number or timestamp if it does not fit those around it.

A device's clock is a counter, and like any counter it wraps: after its highest value it begins
again at 0.
"""

import math
import re
import struct
from binascii import crc_hqx

from rig.hardware.driver import NO_CLOCK, Report, Unwrap

MAX_LINE_BYTES = 1024
CLOCK_FIELDS = {"time_us": 1e-6, "time_ms": 1e-3, "time_s": 1.0}  # each with its unit, in seconds
SEQUENCE_FIELD = "sequence"  # the field that numbers the lines
CLOCK_SPAN = 2**32  # a device's clock wraps when it reaches this
# A step between timestamps is suspect if it is longer than both JUMP_S and STEP_GROWTH times the
# step before it.
JUMP_S = 0.02
STEP_GROWTH = 4
WRAP_S = 5.0  # a clock that goes back has wrapped, if the step across the wrap is under this


class GapCounter:
    """Counts the lines that are missing from a numbered series.

    A line's number may be damaged, as in 41, 2, 43. So each is tested only when the next has come,
    and is believed only if it fits between the last believed number and that next one.
    """

    def __init__(self) -> None:
        self._believed: int | None = None
        self._pending: int | None = None  # the newest number, which is yet to be tested
        self._damaged = 0  # lines since the believed one, which came but are not believed

    def missed_before(self, following: int) -> int:
        """Take the newest line's number. Returns the size of any gap before the previous line."""
        number = self._pending
        self._pending = following
        if number is None:
            return 0
        last = self._believed
        if following <= number or (last is not None and number <= last < following):
            self._damaged += 1
            return 0
        damaged = self._damaged
        self._believed = number
        self._damaged = 0
        # A series that has wrapped or begun again gives a negative gap.
        return 0 if last is None else max(0, number - last - 1 - damaged)


class LineClock:
    """Turns the timestamps of lines into seconds, undoing wraps and rejecting a damaged one.

    `unit_s` is the unit in which the device counts time, such as 0.001 for milliseconds.
    """

    def __init__(self, unit_s: float) -> None:
        self._unit_s = unit_s
        self._wraps_total = 0  # CLOCK_SPAN for each wrap so far
        self._last_timestamp: float | None = None  # the last one that was accepted
        self._last_step = math.inf  # from the timestamp before that one to it
        self.jump_expected = False  # True: the next timestamp is accepted, however far it jumps

    def seconds(self, timestamp: float) -> float | None:
        """Return a timestamp in seconds, or None if it jumps backwards or unusually far forwards.

        If the next one jumps too, the clock really has jumped, and that one is accepted.
        """
        step = math.inf if self._last_timestamp is None else timestamp - self._last_timestamp
        if step < 0 and 0 < (step + CLOCK_SPAN) * self._unit_s < WRAP_S:
            self._wraps_total += CLOCK_SPAN
            step += CLOCK_SPAN
        plausible = 0 <= step <= max(JUMP_S / self._unit_s, STEP_GROWTH * self._last_step)
        if not (plausible or self.jump_expected):
            self.jump_expected = True
            return None
        self._last_timestamp = timestamp
        self._last_step = abs(step)
        self.jump_expected = False
        return (timestamp + self._wraps_total) * self._unit_s


class Decoder:
    """Turns bytes into samples, and counts the `corrupt` bytes and the `missed` messages."""

    corrupt = 0
    missed = 0

    def __init__(self) -> None:
        self._leftover = b""
        self.resynchronise()

    def resynchronise(self) -> None:
        """Begin afresh. The next bytes may begin in mid-message, which is no fault."""
        self._leftover = b""  # the start of a message whose end has not come yet
        self._seeking_start = True

    def feed(self, data: bytes) -> list[Report]:
        """Take the next bytes. Returns the samples that they complete."""
        raise NotImplementedError


class _TextDecoder(Decoder):
    """The base of the decoders of lines. `unit_s` is the unit of their clock, if they have one."""

    def __init__(self, unit_s: float) -> None:
        self._clock = LineClock(unit_s)
        super().__init__()

    def resynchronise(self) -> None:
        super().resynchronise()
        self._gaps = GapCounter()
        self._clock.jump_expected = True  # time has passed

    def feed(self, data: bytes) -> list[Report]:
        *lines, self._leftover = (self._leftover + data).replace(b"\r", b"\n").split(b"\n")
        if self._seeking_start and lines:
            self._seeking_start = False
            del lines[0]  # its beginning may have been missed
        if len(self._leftover) > MAX_LINE_BYTES:
            # Drop this endless line. The '?' keeps the rest of it from passing for a whole line.
            self.corrupt += len(self._leftover) - 1
            self._leftover = b"?"
        reports: list[Report] = []
        for line in lines:
            if line and (len(line) > MAX_LINE_BYTES or not self._parse(line, reports)):
                self.corrupt += len(line)
        return reports

    def _parse(self, line: bytes, reports: list[Report]) -> bool:
        """Add the line's sample to `reports`. Returns False if the line is corrupt."""
        raise NotImplementedError


class LineDecoder(_TextDecoder):
    """Decodes text with one reading a line: numbers between commas, semicolons, tabs or spaces.

    `fields` names the numbers of a line in their order, as in ('time_ms', 'x', 'y').
    """

    def __init__(self, fields: tuple[str, ...]) -> None:
        clock = next((name for name in fields if name in CLOCK_FIELDS), None)
        super().__init__(CLOCK_FIELDS[clock] if clock else 1.0)
        # Build a regular expression for a whole line. A number is like 12, -0.5, .5 or 1e-3.
        number = rb"[-+]?(?:\d{1,20}(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,2})?"
        number_only = rb"(" + number + rb")"
        # A channel may be 'nan', as gaze is in a blink, while the others go on.
        number_or_nan = rb"(" + number + rb"|-?(?i:nan))"
        cells = [
            number_only if name in (clock, SEQUENCE_FIELD) else number_or_nan for name in fields
        ]
        between = rb"(?:[ \t]*[,;][ \t]*|[ \t]+)"  # a comma, a semicolon, or just spaces or tabs
        line = rb"[ \t]*" + between.join(cells) + rb"[ \t]*(?:[,;][ \t]*)?"
        self._match = re.compile(line).fullmatch
        self._clock_index = fields.index(clock) if clock else None
        self._sequence_index = fields.index(SEQUENCE_FIELD) if SEQUENCE_FIELD in fields else None

    def _parse(self, line: bytes, reports: list[Report]) -> bool:
        match = self._match(line)
        if match is None:
            return False
        values = list(map(float, match.groups()))
        device_s: float | None = NO_CLOCK
        if self._clock_index is not None:
            device_s = self._clock.seconds(values[self._clock_index])
        if device_s is None:
            return False
        if self._sequence_index is not None:
            self.missed += self._gaps.missed_before(int(values[self._sequence_index]))
        if self._clock_index is not None:
            del values[self._clock_index]
        reports.append((device_s, *values))
        return True


class FrameDecoder(Decoder):
    """Decodes the binary messages, called frames, of reachrig's program for the Arduino.

    A frame has these fields, each with its lowest byte first:

        2 bytes   SYNC (A5 5A), by which the start of a frame is found
        1 byte    the number of channels
        2 bytes   the frame's number, which rises by 1 and wraps
        4 bytes   the device's clock, in microseconds
        4 bytes   a signed count, for each channel
        2 bytes   a checksum of all that follows SYNC (the kind called CRC-16/CCITT-FALSE)
    """

    SYNC = b"\xa5\x5a"

    def __init__(self, channels: int) -> None:
        super().__init__()
        self._head = self.SYNC + bytes([channels])
        self._frame = struct.Struct(f"<3xHI{channels}iH")  # '3x' skips the head
        self._last_microseconds = 0
        # Each `Unwrap` undoes the wraps of one 32-bit counter.
        self._unwrap_clock = Unwrap(32, signed=False)
        self._unwrap_counts = [Unwrap(32) for _ in range(channels)]

    def resynchronise(self) -> None:
        """Begin afresh. The frames that went by meanwhile are not counted as missed."""
        super().resynchronise()
        self._last_number: int | None = None

    def feed(self, data: bytes) -> list[Report]:
        """Take the next bytes. Returns a sample for each frame whose checksum is right."""
        data = self._leftover + data
        size = self._frame.size
        done = 0  # the bytes before this index have been dealt with
        reports: list[Report] = []
        while (start := data.find(self._head, done)) >= 0 and start + size <= len(data):
            number, microseconds, *counts, checksum = self._frame.unpack_from(data, start)
            self._skip(start - done)
            if crc_hqx(data[start + 2 : start + size - 2], 0xFFFF) == checksum:
                done = start + size
                self._seeking_start = False
                self._add_sample(number, microseconds, counts, reports)
            else:
                done = start + 1  # a true frame may begin within this false one
                self._skip(1)
        # Keep a frame that is not yet whole, or else the last bytes, which may begin one.
        keep = start if start >= 0 else max(done, len(data) - len(self._head) + 1)
        self._skip(keep - done)
        self._leftover = data[keep:]
        return reports

    def _skip(self, count: int) -> None:
        """Count bytes that belong to no frame as corrupt, unless no frame has been found yet."""
        if not self._seeking_start:
            self.corrupt += count

    def _add_sample(
        self, number: int, microseconds: int, counts: list[int], reports: list[Report]
    ) -> None:
        """Add a good frame's sample to `reports`, and notice a restart or missed frames."""
        # If the clock went back, but by less than a wrap would take it, the device has restarted.
        if WRAP_S * 1e6 - CLOCK_SPAN < microseconds - self._last_microseconds < 0:
            reports.append("restarted")
            self._unwrap_clock = Unwrap(32, signed=False)
            self._unwrap_counts = [Unwrap(32) for _ in counts]
        elif self._last_number is not None:
            self.missed += (number - self._last_number - 1) % 2**16
        self._last_number, self._last_microseconds = number, microseconds
        values = [
            float(unwrap(count)) for unwrap, count in zip(self._unwrap_counts, counts, strict=True)
        ]
        reports.append((self._unwrap_clock(microseconds) * 1e-6, *values))


class QsbDecoder(_TextDecoder):
    """Decodes US Digital's QSB, an adapter that reads one encoder.

    It is set up by writing to its numbered registers, and `SETUP` has those commands. It then keeps
    sending lines like 's 0E 0000012C 00004A10 !': the kind of reply, the register (0E holds the
    count), its value and a timestamp. The numbers are in hexadecimal.
    """

    BAUD = 230400
    TICKS_PER_S = 512  # of the QSB's own clock
    SETUP = (
        b"W150000000F\r\n",  # reply with spaces, a time stamp and CR LF
        b"W0000000000\r\n",  # count a quadrature encoder (an earlier mode outlasts a power cut)
        b"W0300000003\r\n",  # four counts a cycle
        b"W0400000000\r\n",  # count upwards
        b"W0B00000000\r\n",  # send whether or not the count has changed
        b"W0C00000001\r\n",  # at every tick of the clock
        b"S0E\r\n",  # stream the count register
    )
    _REPLY = re.compile(rb"([rwsex]) ([0-9A-F]{2}) ([0-9A-F]{8}) ([0-9A-F]{8}) ?!")

    def __init__(self) -> None:
        super().__init__(1 / self.TICKS_PER_S)

    def _parse(self, line: bytes, reports: list[Report]) -> bool:
        match = self._REPLY.fullmatch(line)
        if match is None:
            return False
        kind, register, value, timestamp = match.groups()
        if kind == b"s" and register == b"0E":  # a streamed value of the count register
            ticks = int(timestamp, 16)
            count = (int(value, 16) + 2**31) % 2**32 - 2**31  # as a signed 32-bit number
            if (device_s := self._clock.seconds(ticks)) is None:
                return False
            self.missed += self._gaps.missed_before(ticks)  # it sends one line for each tick
            reports.append((device_s, float(count)))
        return True
