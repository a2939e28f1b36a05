"""The driver `mouse`, which works in one of two ways.

By default it reads where the desktop's pointer is, in pixels (see `pointers`). With `raw: true` it
adds up the mouse's own counts, which measure the hand on the desk (see `raw`). Either way it asks
the operating system itself, and not the participant's window, which is in another process.
"""

import sys
from collections.abc import Iterable, Sequence

from rig.display.settings import Screen
from rig.files.models import Model
from rig.hardware.driver import NO_CLOCK, Discovered, Driver, Report, refuse
from rig.hardware.geometry import Cartesian, Geometry

from ..hidden_window import load_user32
from .pointers import Pointer, system_pointer
from .raw import Odometer, RawInput
from .raw_windows import WindowsRawInput
from .raw_x11 import X11RawInput

TYPICAL_COUNT_M = 0.0254 / 1000  # the length of a count, for a mouse with 1000 counts an inch


class MouseOptions(Model):
    """The settings of `driver: mouse`."""

    raw: bool = False  # True: the hand on the desk, in place of the pointer on the screen
    keep_acceleration: bool = False  # True: do not switch Windows' pointer acceleration off


def system_raw_input() -> RawInput:
    """Start listening to the raw counts of all mice, in this operating system's way."""
    if sys.platform == "win32":
        return WindowsRawInput(load_user32())
    elif sys.platform == "linux":
        return X11RawInput()
    else:
        hint = "Remove 'raw', and turn the system's pointer acceleration off."
        raise refuse("raw", "Raw counts are read on Windows and Linux only.", hint)


class Mouse(Driver[MouseOptions]):
    """The hand is where the pointer is on the screen or, with `raw`, where the mouse is."""

    Options = MouseOptions
    channels: tuple[str, ...] = ("x_px", "y_px")
    streams = False  # it sends only changes, so silence is no fault
    follows_screen = True  # the screen gives the pointer's scale, so nothing is calibrated

    _pointer: Pointer | None = None
    _odometer: Odometer | None = None
    _screen: Screen | None = None
    _last_position: tuple[float, float] | None = None  # the pointer's position, as last reported

    def __init__(self, options: MouseOptions) -> None:
        super().__init__(options)
        if options.raw and options.keep_acceleration:
            hint = "Remove it, or remove 'raw'."
            raise refuse("keep_acceleration", "Raw counts are never accelerated.", hint)
        if options.raw:
            self.channels = ("x_counts", "y_counts")
            self.homing = "always"  # counts tell only of movement, and not where the hand is
            self.follows_screen = False
            self.needs_calibration = True

    def open(self) -> None:
        """Connect to the desktop."""
        if self.options.raw:
            self._odometer = Odometer(system_raw_input())
        else:
            self._pointer, self._last_position = system_pointer(), None
            if not self.options.keep_acceleration:
                self._pointer.stop_accelerating()

    def start(self, screen: Screen) -> None:
        """Begin the session: count raw counts from 0, or put the pointer on the start position."""
        if self._odometer is not None:
            self._odometer.start()
        if self._pointer is not None:
            self._screen, self._last_position = screen, None
            self._pointer.move(*screen.start_px)

    def read(self) -> Sequence[Report]:
        """The position as (time, x, y), if it has changed. The time is NaN: there is no clock."""
        if self._odometer is not None:
            return self._odometer.read(self.homed)
        assert self._pointer is not None
        where = self._pointer.where()
        if where is None or where == self._last_position:
            return ()
        self._last_position = where
        return [(NO_CLOCK, *where)]

    def close(self) -> None:
        """Disconnect from the desktop."""
        opened = self._pointer or self._odometer
        self._pointer = self._odometer = None
        if opened is not None:
            opened.close()

    def default_geometry(self) -> Geometry:
        """The screen's own scale for the pointer. For raw counts it is a guess."""
        if self._screen is None:
            return Cartesian.model_validate({"kind": "cartesian", "scale": TYPICAL_COUNT_M})
        scale = [1 / pixels for pixels in self._screen.px_per_m]
        origin = self._screen.start_px
        return Cartesian.model_validate({"kind": "cartesian", "scale": scale, "origin": origin})

    @classmethod
    def discover(cls) -> Iterable[Discovered]:
        """The pointer, if there is a desktop."""
        system_pointer().close()
        return [Discovered("The desktop's pointer.", "The mouse or trackpad", {})]
