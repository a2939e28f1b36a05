"""Find and open a serial port, and say what is wrong when that fails.

All the serial drivers derive from `SerialDevice`, which uses the package pyserial. A rig file
chooses the port either by its name (`port: COM3`) or by the device's USB id (`usb: 2341:0043`),
which is its vendor's number and its product number, in hexadecimal.
"""

import errno
import os
import select
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Self

from pydantic import Field, field_validator, model_validator

from rig.errors import Command, InputError
from rig.files.models import Model
from rig.hardware.driver import Device, Discovered, Settings, refuse

if TYPE_CHECKING:
    from serial import Serial

# Bytes that Windows keeps until they are read. Its default of 4096 would hold only a fifth of a
# second of the Arduino's readings.
WINDOWS_BUFFER_BYTES = 2**16
MOST_UNSENT_BYTES = 4096  # with this many unsent, a port counts as full on Windows, as on Linux


class PortOptions(Model):
    """The settings that find and open a serial port."""

    port: str = ""
    usb: str = ""  # 'VENDOR:PRODUCT', or 'VENDOR:PRODUCT:SERIAL_NUMBER' to tell two alike apart
    baud: int = Field(115200, ge=300, le=12_000_000)  # bits per second

    @field_validator("usb")
    @classmethod
    def _usb_id(cls, text: str) -> str:
        try:
            vendor, product, *serial_number = text.split(":", 2)
            return ":".join(
                [f"{int(vendor, 16):04x}", f"{int(product, 16):04x}", *serial_number]
            ).lower()
        except ValueError:
            hint = f"Write it like '2341:0043'; {Command('doctor')} lists them."
            raise ValueError(f"'{text}' is not a USB id. {hint}") from None

    @model_validator(mode="after")
    def _one_way_to_find_it(self) -> Self:
        if bool(self.port) == bool(self.usb):
            raise ValueError(f"Give either 'port' or 'usb'. {Command('doctor')} lists both.")
        return self


class SerialDevice(Device[Settings]):
    """Holds the port for a position driver, a marker output or a trigger input.

    `Settings` stands for the class of a driver's own options, which each subclass fills in.
    """

    _port: "Serial | None" = None

    @property
    def port(self) -> "Serial":
        """The open port."""
        assert self._port is not None
        return self._port

    def open_port(self, options: PortOptions, baud: int | None = None) -> None:
        """Open the port, such that no read or write ever waits. `baud` overrides the options."""
        import serial

        name = options.port or _by_usb_id(options.usb)
        try:
            port = serial.Serial(
                name, baud or options.baud, timeout=0, write_timeout=0, exclusive=True
            )
        except ValueError as error:
            raise refuse("baud", f"{name} refuses this: {error}.", "Try 115200.") from None
        except OSError as error:
            raise _cannot_open(name, "port" if options.port else "usb", error) from None
        self._port = port
        if sys.platform == "win32":
            port.set_buffer_size(rx_size=WINDOWS_BUFFER_BYTES)
        elif sys.platform == "linux":
            # USB adapters with a chip made by FTDI collect bytes for 16 ms before passing them on.
            # This cuts that to 1 ms. Other ports have no such setting.
            with suppress(ValueError):
                port.set_low_latency_mode(True)

    def receive(self) -> bytes:
        """The bytes that have arrived."""
        # Never read an empty port: on Linux that waits for the system, even with no timeout.
        port = self.port
        waiting = port.in_waiting
        if not waiting:
            return b""
        # On Linux and macOS, pyserial's `read` would check the port again and set a timer, which
        # takes a time that varies. So there the bytes are read directly.
        return port.read(waiting) if sys.platform == "win32" else os.read(port.fileno(), waiting)

    def transmit(self, data: bytes) -> None:
        """Send bytes. Raises OSError if the port is full."""
        if sys.platform == "win32":
            # Windows queues writes without end, and pyserial reports each as done.
            full = self.port.out_waiting >= MOST_UNSENT_BYTES
        else:
            # On a full port, pyserial would keep trying until there is room, so ask first.
            _, writable, _ = select.select((), [self.port], (), 0)
            full = not writable
        if full or self.port.write(data) != len(data):
            raise OSError("the port takes no more bytes")

    def close(self) -> None:
        """Close the port."""
        port, self._port = self._port, None
        if port is not None:
            port.close()

    @classmethod
    def discover(cls) -> Iterable[Discovered]:
        """Each serial port, as a line for `doctor`, a title for the launcher, and its settings.

        A setting that is None is to be removed from the rig file.
        """
        for name, usb, description in _ports():
            if usb:  # it is chosen by its id, since its port's name may change from day to day
                line = f"port: {name}  or  usb: {usb}  ({description})"
                yield Discovered(line, f"{description}, on {name}", {"port": None, "usb": usb})
            else:
                settings = {"usb": None, "port": name}
                yield Discovered(f"port: {name}", f"Serial port {name}", settings)


def _ports() -> list[tuple[str, str, str]]:
    """List the name, the USB id (or '') and the description of each port."""
    from serial.tools import list_ports

    found = []
    for port in sorted(list_ports.comports(), key=lambda port: port.device):
        usb = "" if port.vid is None else f"{port.vid:04x}:{port.pid:04x}"
        if usb and port.serial_number:
            usb += f":{port.serial_number}"
        found.append((port.device, usb, port.description))
    return found


def _describe_ports() -> str:
    """A sentence that lists the ports, for the hint of an error."""
    ports = [f"{name} (usb: {usb})" if usb else name for name, usb, _ in _ports()]
    return f"The ports now are: {', '.join(ports)}." if ports else "No port is present now."


def _by_usb_id(wanted: str) -> str:
    """Find the name of the one port that has this USB id."""
    names = [name for name, usb, _ in _ports() if f"{usb.lower()}:".startswith(f"{wanted}:")]
    if len(names) > 1:
        hint = f"Add the serial number, or give 'port'. {_describe_ports()}"
        raise refuse("usb", f"{len(names)} ports have the USB id {wanted}.", hint)
    if not names:
        raise refuse("usb", f"No port has the USB id {wanted}.", f"Plug it in. {_describe_ports()}")
    return names[0]


def _cannot_open(name: str, setting: str, error: OSError) -> InputError:
    """Explain why the port `name` did not open, pointing at `setting` in the rig file."""
    # On Windows, pyserial gives only the text of the cause, and a busy port is a PermissionError.
    if error.errno in (errno.EBUSY, errno.EAGAIN) or "PermissionError" in str(error):
        hint = "Close what holds it, such as the Arduino Serial Monitor or another session."
        return refuse(setting, f"The port {name} is in use.", hint)
    if error.errno == errno.EACCES:
        hint = "Run 'sudo usermod -aG dialout $USER', then log in again."
        return refuse(setting, f"You may not open the port {name}.", hint)
    hint = f"Plug the device in, or correct the name. {_describe_ports()}"
    if error.errno == errno.ENOENT or "FileNotFoundError" in str(error):
        return refuse(setting, f"There is no port {name}.", hint)
    return refuse(setting, f"{name} cannot be used as a serial port ({error}).", hint)
