"""The driver `joystick`: a joystick or gamepad, read through pygame.

pygame wraps SDL, a library for games. SDL is set up here to need no window, and to read the stick
whichever program is in front. It updates the stick's axes only when `pygame.event.get` is called,
which also tells of sticks that were plugged in or out.
"""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from types import ModuleType
from typing import Any

from pydantic import NonNegativeInt, field_validator

from rig.display.settings import Screen
from rig.files.models import Model
from rig.hardware.driver import NO_CLOCK, Discovered, Driver, Report, library, refuse
from rig.hardware.geometry import Geometry, Joystick

# Environment variables, which SDL and pygame read as they start.
_SDL_SETTINGS = {
    "SDL_VIDEODRIVER": "dummy",
    "SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS": "1",
    "SDL_JOYSTICK_THREAD": "1",  # Windows: there is no window to receive the device's messages
    "SDL_NO_SIGNAL_HANDLERS": "1",  # leave Ctrl-C to reachrig
    "PYGAME_HIDE_SUPPORT_PROMPT": "1",
}


def start_sdl() -> ModuleType:
    """Start SDL with no window. Returns pygame."""
    os.environ.update(_SDL_SETTINGS)
    pygame = library("pygame", "Run 'pip install pygame-ce'.")
    pygame.display.init()  # SDL gives no events without this
    pygame.joystick.init()
    return pygame


def _sticks(pygame: ModuleType) -> list[Any]:
    """Open every stick that is plugged in."""
    sticks = []
    for index in range(pygame.joystick.get_count()):
        with suppress(pygame.error):  # it was just unplugged, or we may not open it
            sticks.append(pygame.joystick.Joystick(index))
    return sticks


class JoystickOptions(Model):
    """The settings of `driver: joystick`."""

    name: str = ""  # part of the stick's name, to choose among several
    axes: tuple[NonNegativeInt, NonNegativeInt] = (0, 1)  # the sideways and the forward one

    @field_validator("axes")
    @classmethod
    def _two_axes(cls, axes: tuple[int, int]) -> tuple[int, int]:
        if axes[0] == axes[1]:
            raise ValueError("This names one axis twice. Give the sideways and the forward one.")
        return axes


class SdlJoystick(Driver[JoystickOptions]):
    """A joystick or gamepad. x and y run from -1 to 1, positive to the right and forward."""

    Options = JoystickOptions
    channels = ("x", "y")
    streams = False  # it reports only on change, so silence is no fault

    _stick: Any = None
    _last_report: Report | None = None

    def open(self) -> None:
        """Find the stick and open it."""
        self._pygame = start_sdl()
        self._pygame.event.get()
        sticks = _sticks(self._pygame)
        name = self.options.name.casefold()
        wanted = [stick for stick in sticks if name in stick.get_name().casefold()]
        found = ", ".join(f"'{stick.get_name()}'" for stick in sticks)
        if not sticks:
            raise refuse("driver", "No joystick is plugged in.", "Plug it in and try again.")
        if len(wanted) != 1:
            problem = f"{len(wanted)} of the joysticks fit 'name'. There are: {found}."
            raise refuse("name", problem, "Set 'name' to a part of one, or unplug the others.")
        (stick,) = wanted
        if max(self.options.axes) >= (count := stick.get_numaxes()):
            problem = f"'{stick.get_name()}' has {count} axes."
            raise refuse("axes", problem, "They are counted from 0.")
        self._stick = stick
        self._model = stick.get_guid()  # by which it is recognised if it is plugged in again
        self._last_report = None

    def start(self, screen: Screen) -> None:
        """Report the position afresh at the next read."""
        self._last_report = None

    def read(self) -> Sequence[Report]:
        """The position if it has changed, or 'lost' once the stick is unplugged.

        A position is (time, x, y). The stick has no clock, so its time is NO_CLOCK, which is NaN.
        """
        # SDL must be used from one thread only, and reachrig would reopen a failed device on
        # another. So this driver raises no error, and finds its stick again by itself. The events
        # are read first, because an unplugged stick's axes would just read zero.
        pygame = self._pygame
        reports: list[Report] = []
        for event in pygame.event.get():
            if event.type == pygame.JOYDEVICEREMOVED and self._stick is not None:
                if event.instance_id == self._stick.get_instance_id():
                    self._stick, self._last_report = None, "lost"
                    reports.append("lost")
            elif event.type == pygame.JOYDEVICEADDED and self._stick is None:
                self._stick = next(
                    (stick for stick in _sticks(pygame) if stick.get_guid() == self._model), None
                )
                return reports  # its axes are known only after the next `event.get`
        current: Report = "lost"
        if self._stick is not None:
            x, y = self.options.axes
            current = (NO_CLOCK, self._stick.get_axis(x), -self._stick.get_axis(y))
        # NO_CLOCK is one object, so the tuples compare equal although it is NaN.
        if current != self._last_report:
            self._last_report = current
            reports.append(current)
        return reports

    def close(self) -> None:
        """Close the stick."""
        stick, self._stick = self._stick, None
        if stick is not None:
            stick.quit()

    def default_geometry(self) -> Geometry:
        """A joystick's geometry, with its default settings."""
        return Joystick.model_validate({"kind": "joystick"})

    @classmethod
    def discover(cls) -> Iterable[Discovered]:
        """Each stick that is plugged in."""
        for stick in _sticks(start_sdl()):
            name = stick.get_name()
            line = f"name: {name}  ({stick.get_numaxes()} axes)"
            yield Discovered(line, f"Joystick: {name}", {"name": name})
