"""The base classes of all drivers, and a few helpers for writing one (see docs/own-driver.md).

There are three kinds of device. A `Driver` reads channels, such as an encoder's counts or an EMG
amplifier's volts. A `MarkerOutput` sends markers to other equipment. A `TriggerInput` receives the
pulse that an MRI scanner sends as each scan begins. All three are opened and closed as `Device`
describes.

`Driver.read` returns a list of reports. A report is either a raw sample, which is one measurement
of all the channels, or a status word that says what has happened to the device. For example:

    [(12.001, 40.0, -3.0), (12.002, 41.0, -3.0), "lifted"]

Times "on `perf_counter`" are seconds on Python's `time.perf_counter`, the computer's precise clock.
"""

from collections.abc import Iterable, Sequence
from importlib import import_module
from types import ModuleType
from typing import Annotated, Any, ClassVar, Generic, Literal, NamedTuple, TypeVar

from pydantic import Field

from rig.display.settings import Screen
from rig.errors import InputError, Place, Remedy
from rig.files.models import Model, Time
from rig.hardware.geometry import Geometry

# The device's own time in seconds (NaN if it has no clock), then a value for each channel.
RawSample = tuple[float, ...]
# 'lifted': a pen or the like has left its surface. 'lost': the device does not answer. Both last
# until the next raw sample. 'restarted': the device may be counting from a new zero.
Status = Literal["lifted", "lost", "restarted"]
Report = RawSample | Status
# When the handle must be put at its home position: at the start and after a loss of the device,
# only after a loss, or never.
Homing = Literal["always", "after_loss", "never"]
Pulse = Annotated[Time, Field(ge=0.001, le=0.1)]  # how long a marker's code is held

NO_CLOCK = float("nan")  # the time in the samples of a device that has no clock
Settings = TypeVar("Settings", bound=Model)  # stands for a driver's own `Options` class


class Discovered(NamedTuple):
    """A device that was found plugged in.

    `line` is the line of text that `doctor` prints about it. `settings` are the keys under `device`
    in a rig file that select it, such as {'usb': '2341:0043', 'port': None}, where None means that
    the key is to be removed. If it has `settings`, the launcher offers it under its `title`.
    """

    line: str
    title: str = ""
    settings: dict[str, Any] | None = None


class Device(Generic[Settings]):
    """The base class of position drivers, marker outputs and trigger inputs.

    `__init__` must not touch the hardware. If any method raises an exception after the device was
    opened, reachrig takes the device to be disconnected: it closes it, and keeps trying to open it
    again.
    """

    Options: ClassVar[type[Model]] = Model  # the pydantic model of its settings in the rig file
    blocks = False  # True: its calls may wait, so they are made on a thread of their own

    def __init__(self, options: Settings) -> None:
        self.options = options

    def open(self) -> None:
        """Open the device, which may take its time. Raises `refuse(...)` if it cannot be used."""

    def close(self) -> None:
        """Close the device. It is also called after an `open` that failed."""

    @classmethod
    def discover(cls) -> Iterable[Discovered | str]:
        """List each such device on this computer, as a `Discovered` or as a line for `doctor`."""
        return ()


class Driver(Device[Settings]):
    """A device that measures some channels. For a hand, a geometry turns them into metres."""

    channels: tuple[str, ...] = ()  # their names, in the order in which a raw sample holds them
    units: tuple[str, ...] = ()  # of the channels, if the driver knows them
    # True: the device sends all the time, so silence is a fault. False: it sends only changes.
    streams = True
    homing: Homing = "never"  # the default for the rig file's `homing`
    checked = True  # False: its messages have no checksum, so a garbled one can look good
    # True: its `default_geometry` comes from the screen, so there is nothing to calibrate.
    follows_screen = False
    needs_calibration = False  # True: its `default_geometry` is only a guess, unfit for a session
    homed = True  # set by reachrig: False while it waits for the handle to be homed
    corrupt = 0  # how many bytes have been skipped so far because they made no sense
    missed = 0  # how many readings never came, judging by gaps in the device's numbering

    def start(self, screen: Screen) -> None:
        """The session begins: drop all older input."""

    def expect_read(self) -> None:
        """Get ready for a `read` that is about to come, so that it takes a less variable time.

        It must not take any input from the device.
        """

    def read(self) -> Sequence[Report]:
        """Return all reports since the last call, oldest first. It may wait only if `blocks`."""
        raise NotImplementedError

    def default_geometry(self) -> Geometry | None:
        """The geometry for a rig file that gives none.

        It is asked for when the file is read, and again after `start`.
        """
        return None


class MarkerOutput(Device[Settings]):
    """Somewhere to send event markers."""

    needs_codes = True  # False: it sends the event's name, and can do without a number
    highest_code = 255
    pulse_s: float | None = None  # how long a code is held before `clear`; None: never cleared

    def send(self, code: int | None, label: str, at: float) -> None:
        """Send one marker: its number `code`, if it has one, for the event named `label`.

        `at` is when the event happened, on `perf_counter`.
        """
        raise NotImplementedError

    def clear(self) -> None:
        """Stop holding the last code, which ends its pulse."""

    def is_heard(self) -> bool:
        """Whether anything receives the markers. Only some outputs can tell."""
        return True


class TriggerInput(Device[Settings]):
    """A device that receives an MRI scanner's pulses."""

    def start(self) -> None:
        """The session begins: drop all older input."""

    def read(self) -> Sequence[float]:
        """The time on `perf_counter` of each pulse since the last call."""
        raise NotImplementedError


def refuse(setting: str, problem: str, hint: str | Remedy) -> InputError:
    """Make an error for the driver to raise. It will name the rig file's line for `setting`.

    `problem` says what is wrong, and `hint` what the user should do about it.
    """
    return InputError(problem, hint, Place(setting=setting))


def whole_number(value: Any) -> Any:
    """Turn '0x10' into 16, since manuals write codes in hex. Leave anything else as it is."""
    return int(value, 16) if str(value).lower().startswith("0x") else value


def library(module: str, hint: str) -> ModuleType:
    """Import a vendor's library, or refuse the driver with a hint on how to install it."""
    try:
        return import_module(module)
    except (ImportError, OSError, RuntimeError) as error:
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise refuse("driver", f"The {module} library cannot be loaded: {reason}.", hint) from None


class Unwrap:
    """Undoes the wrapping of a hardware counter that has `bits` bits.

    Such a counter wraps, like a car's odometer: an 8-bit one goes 254, 255, 0, 1. Called with those
    counts in turn, `Unwrap(8, signed=False)` returns 254, 255, 256, 257. It also works when the
    counter runs backwards. With `signed`, the counter is taken to have begun at 0, so that a first
    count of 255 means -1.
    """

    def __init__(self, bits: int, *, signed: bool = True) -> None:
        self._span: int = 2**bits  # how many different values the counter has
        self._half_span: int = self._span // 2
        self._value: int | None = 0 if signed else None

    def __call__(self, count: int) -> int:
        """The counter's value, as though it had never wrapped."""
        last = count if self._value is None else self._value
        # The counter is taken to have gone the shorter way round.
        step = (count - last + self._half_span) % self._span - self._half_span
        self._value = last + step
        return self._value
