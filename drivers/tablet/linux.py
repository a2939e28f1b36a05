"""Read a tablet on Linux, through evdev: the interface by which Linux's kernel gives out input.

The kernel sends a series of input events, each with a type, a code and a value. An event of type
EV_ABS says that an axis, such as x or the pressure, has a new value. One of type EV_KEY says that a
button has changed, and "buttons" include whether the pen is in range and whether it touches. Only
changes are sent, so `EvdevPen` keeps the last value of each.

Events of type EV_SYN are punctuation. SYN_REPORT ends the events of one reading, and SYN_DROPPED
says that some events were lost.

A `Report` is a time with the pen's position, pressure and tilt, or else the word 'lifted' or
'lost'. `_lifted`, which belongs to the base class, notes that 'lifted' has been reported already.
"""

import errno
import math
import struct
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from importlib import import_module
from types import ModuleType
from typing import Any

from rig.errors import Command
from rig.hardware.driver import Report, library, refuse

from .pen import Pen

# From linux/input.h and linux/input-event-codes.h.
EV_SYN, EV_KEY, EV_ABS = 0, 1, 3
SYN_REPORT, SYN_DROPPED = 0, 3
ABS_X, ABS_Y, ABS_PRESSURE, ABS_TILT_X, ABS_TILT_Y = 0x00, 0x01, 0x18, 0x1A, 0x1B
BTN_TOOL_PEN, BTN_TOUCH = 0x140, 0x14A
PENS = range(BTN_TOOL_PEN, 0x145)  # pen, rubber, brush, pencil and airbrush
# A puck is a mouse that belongs to the tablet, and has no tip: BTN_TOOL_MOUSE and BTN_TOOL_LENS.
PUCKS = (0x146, 0x147)
# The request that chooses the clock of a device's timestamps, and the clock that never jumps.
EVIOCSCLOCKID, CLOCK_MONOTONIC = 0x400445A0, 1

_PERMISSION_HINT = "Run 'sudo usermod -aG input $USER', then log in again."


def _evdev() -> ModuleType:
    return library("evdev", "Run 'pip install evdev', which needs a C compiler.")


def evdev_pens() -> dict[str, str]:
    """The name of each tablet that has a pen, by the path of its device file."""
    evdev, pens = _evdev(), {}
    for path in sorted(evdev.list_devices()):
        with suppress(OSError), closing(evdev.InputDevice(path)) as device:
            if BTN_TOOL_PEN in device.capabilities().get(EV_KEY, ()):
                pens[path] = device.name
    return pens


class EvdevPen(Pen):
    """A pen that is read from the kernel's event device."""

    _device: Any = None

    def open(self) -> None:
        """Find the tablet, take it from the desktop, and turn the kernel's smoothing off."""
        path = self.options.path or self._find()
        try:
            self._device = device = _evdev().InputDevice(path)
            abilities = device.capabilities()
            self._axes = dict(abilities.get(EV_ABS, ()))
            if BTN_TOOL_PEN not in abilities.get(EV_KEY, ()) or ABS_Y not in self._axes:
                raise refuse("path", f"'{device.name}' has no pen.", "Remove 'path'.")
            if not (self._axes[ABS_X].resolution and self._axes[ABS_Y].resolution):
                hint = "Give its resolution in a udev hwdb entry, or use 'driver: mouse'."
                raise refuse("driver", f"'{device.name}' does not tell its size.", hint)
            device.grab()  # for this program alone, or the pen would click on the desktop
            for axis in (ABS_X, ABS_Y):
                # The kernel smooths away steps smaller than `fuzz`.
                device.set_absinfo(axis, fuzz=0)
            # Until this is set, timestamps are the time of day, which can jump.
            clock = struct.pack("i", CLOCK_MONOTONIC)
            import_module("fcntl").ioctl(device.fd, EVIOCSCLOCKID, clock)
        except OSError as error:
            hints: dict[int | None, str] = {
                errno.EACCES: _PERMISSION_HINT,
                errno.EBUSY: "Close the program that holds it, such as another session.",
            }
            hint = hints.get(error.errno, f"Plug it in. {Command('doctor')} lists the tablets.")
            raise refuse("path", f"{path} cannot be used: {error.strerror}.", hint) from None

    def _find(self) -> str:
        """Return the path of the one tablet that fits the setting `name`."""
        pens = evdev_pens()
        name = self.options.name.casefold()
        wanted = [path for path in pens if name in pens[path].casefold()]
        if not pens:
            hint = f"Plug it in. If it is: {_PERMISSION_HINT}"
            raise refuse("driver", "No tablet was found.", hint)
        if len(wanted) != 1:
            found = ", ".join(f"'{name}' at {path}" for path, name in pens.items())
            problem = f"{len(wanted)} of the tablets fit 'name'. There are: {found}."
            raise refuse("name", problem, "Set 'name' to a part of one, or give its 'path'.")
        return wanted[0]

    def start(self) -> list[Report]:
        """Drop older input. Returns a report of the pen's state now."""
        for _ in self._events():
            pass
        self._lifted = self._dropping = False
        self._ask_state()
        return self._report_state(time.monotonic())

    def read(self) -> list[Report]:
        """Everything that the pen has sent since the last call."""
        reports: list[Report] = []
        for event in self._events():
            if event.type != EV_SYN:
                if not self._dropping:
                    self._state[event.type, event.code] = event.value
            elif event.code == SYN_DROPPED:
                self._dropping = True  # events are ignored until the next SYN_REPORT
                reports.append("lost")
                self._lifted = False
            elif event.code == SYN_REPORT and self._dropping:
                # Ask the kernel for the whole state afresh, and drop the older queued events.
                return reports + self.start()
            elif event.code == SYN_REPORT:
                reports += self._report_state(event.timestamp())
        return reports

    def close(self) -> None:
        """Give the tablet back to the desktop as it was."""
        device, self._device = self._device, None
        if device is not None:
            with closing(device), suppress(AttributeError, KeyError, OSError):
                for axis in (ABS_X, ABS_Y):
                    device.set_absinfo(axis, fuzz=self._axes[axis].fuzz)

    def _events(self) -> Iterator[Any]:
        """Yield the events that are waiting. Reading raises BlockingIOError when none is left."""
        with suppress(BlockingIOError):
            while True:
                yield from self._device.read()

    def _ask_state(self) -> None:
        """Ask the kernel for the value of every button and axis, and keep it by (type, code)."""
        self._state = {(EV_KEY, key): 1 for key in self._device.active_keys()}
        for axis in {ABS_X, ABS_Y, ABS_PRESSURE, ABS_TILT_X, ABS_TILT_Y} & {*self._axes}:
            self._state[EV_ABS, axis] = self._device.absinfo(axis).value

    def _report_state(self, time_s: float) -> list[Report]:
        """Report the state that the events have built up. A pen that stays lifted gives nothing."""
        state = self._state
        # Each axis has a `min`, a `max`, and a `resolution` in counts per millimetre.
        x, y = self._axes[ABS_X], self._axes[ABS_Y]
        pressure = self._axes.get(ABS_PRESSURE)
        puck = any(state.get((EV_KEY, tool)) for tool in PUCKS)
        near = puck or any(state.get((EV_KEY, tool)) for tool in PENS)
        touching = puck or bool(state.get((EV_KEY, BTN_TOUCH)))
        return self.report(
            near,
            touching,
            time_s,
            (state[EV_ABS, ABS_X] - (x.min + x.max) / 2) / x.resolution,
            ((y.min + y.max) / 2 - state[EV_ABS, ABS_Y]) / y.resolution,  # the kernel's y is down
            state[EV_ABS, ABS_PRESSURE] / pressure.max if pressure and pressure.max else 0.0,
            self._tilt_deg(ABS_TILT_X),
            -self._tilt_deg(ABS_TILT_Y),
        )

    def _tilt_deg(self, code: int) -> float:
        axis = self._axes.get(code)
        if axis is None:
            return 0.0
        value = self._state[EV_ABS, code]
        # The resolution is in counts per radian. A tablet that gives none counts in degrees.
        return math.degrees(value / axis.resolution) if axis.resolution else float(value)
