"""Send markers out of a serial port, and receive an MRI scanner's pulses through one.

`SerialMarkers` is for a box that puts each byte that it is sent on eight output lines, which lead
to equipment such as EEG. `SerialTrigger` is for a box that sends something each time that the
scanner begins a scan.
"""

from collections.abc import Sequence
from time import perf_counter
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from rig.hardware.driver import MarkerOutput, Pulse, TriggerInput, whole_number

from .port import PortOptions, SerialDevice

Byte = Annotated[int, BeforeValidator(whole_number), Field(ge=0, le=255)]


def _off_as_none(value: Any) -> Any:
    return None if str(value).lower() == "off" else value


class MarkerOptions(PortOptions):
    """The settings of a `serial` marker output."""

    # How long each code is held. It is 'off' for a box that clears its lines by itself.
    pulse: Annotated[Pulse | None, BeforeValidator(_off_as_none)] = 0.01


class SerialMarkers(SerialDevice[MarkerOptions], MarkerOutput[MarkerOptions]):
    """Sends one byte for an event, and a zero byte once it has been held for the time `pulse`."""

    Options = MarkerOptions

    def open(self) -> None:
        """Open the port, and set the lines low unless the box does that by itself."""
        self.open_port(self.options)
        self.pulse_s = self.options.pulse
        if self.pulse_s:
            self.clear()

    def send(self, code: int | None, label: str, at: float) -> None:
        """Send the code as one byte. The event's name (`label`) and time (`at`) are not sent."""
        self.transmit(bytes([code or 0]))

    def clear(self) -> None:
        """Send a zero byte."""
        self.transmit(b"\0")


class TriggerOptions(PortOptions):
    """The settings of a `serial` trigger input."""

    character: str = Field("5", pattern="^[ -~]$")  # the character that is sent for a pulse
    byte: Byte | None = None  # the same as a number, for a byte that is not printable
    # For a box that keeps sending the state of its lines: the bits that are set during a pulse.
    mask: Annotated[Byte, Field(ge=1)] | None = None

    @model_validator(mode="after")
    def _one_kind_of_pulse(self) -> Self:
        if len({"character", "byte", "mask"} & self.model_fields_set) > 1:
            raise ValueError("Give only one of 'character', 'byte' and 'mask'.")
        return self


class SerialTrigger(SerialDevice[TriggerOptions], TriggerInput[TriggerOptions]):
    """Reads scanner pulses from a serial port."""

    Options = TriggerOptions

    def open(self) -> None:
        """Open the port."""
        self.open_port(self.options)
        self._high = False  # whether the last byte had one of the bits of `mask` set

    def start(self) -> None:
        """Drop older pulses."""
        self.port.reset_input_buffer()

    def read(self) -> Sequence[float]:
        """The time now, once for each pulse since the last call."""
        data, options = self.receive(), self.options
        if options.mask is None:
            pulse_byte = ord(options.character) if options.byte is None else options.byte
            pulses = data.count(pulse_byte)
        else:
            pulses = 0
            for byte in data:
                was_high = self._high
                self._high = bool(byte & options.mask)
                if self._high and not was_high:
                    pulses += 1
        return [perf_counter()] * pulses
