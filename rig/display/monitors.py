"""Find the participant's screen, and ask the system for its size in metres.

`rig.display.process` uses this before the window opens. The system's size is used only if the rig
file gives none. A `screen` here is an object of pyglet, the library with which PsychoPy opens its
window. Its `x`, `y`, `width` and `height` give its place on the desktop, in pixels.
"""

import ctypes
import sys
from contextlib import suppress
from typing import Any

import pyglet

from rig.display.launch import NO_SCREEN
from rig.errors import InputError

_DEFAULT_PX_PER_M = 96 / 0.0254  # 96 pixels an inch
_FEWEST_PX_PER_M, _MOST_PX_PER_M = 1000, 16000  # outside these, the system's size is not believed
_PROCESS_PER_MONITOR_DPI_AWARE = 2  # Windows' code for a program that wants no scaling


def use_real_pixels() -> None:
    """Keep Windows from scaling this process's window and pointer. Call it before using either."""
    if sys.platform == "win32":
        ctypes.windll.shcore.SetProcessDpiAwareness(_PROCESS_PER_MONITOR_DPI_AWARE)


def find_screen(number: int) -> Any:
    """The screen that PsychoPy opens for this number. Refuses a number that no screen has.

    PsychoPy itself would only warn of that.
    """
    try:
        screens = pyglet.canvas.get_display().get_screens()
    except Exception:  # each system raises its own kind
        raise NO_SCREEN from None
    if sys.platform == "linux" and len(screens) == 1:
        from pyglet.canvas.xlib import NoSuchDisplayException

        screens = list(screens)
        # Guides to precise timing advise making each monitor a separate 'X screen', with a desktop
        # of its own. pyglet lists only one of those, so ask for more until there is none.
        with suppress(NoSuchDisplayException):
            while True:
                screens.append(pyglet.canvas.Display(x_screen=len(screens)).get_screens()[0])
    if number >= len(screens):
        known = ", ".join(
            f"{index} ({screen.width} x {screen.height})" for index, screen in enumerate(screens)
        )
        raise InputError(
            f"There is no screen {number}. The screens are: {known}.",
            "Plug it in and extend the desktop to it, or change `screen` in the rig file.",
        )
    return screens[number]


def other_rates_hz(screen: Any) -> tuple[float, ...]:
    """The refresh rates that the other screens are set to, on Windows."""
    others = (
        other
        for other in screen.display.get_screens()
        if (other.x, other.y) != (screen.x, screen.y)
    )
    rates = (float(other.get_mode().rate) for other in others)
    return tuple(rate for rate in rates if rate > 1)  # 0 and 1 stand for the hardware's default


def estimate_size(screen: Any) -> tuple[float, float]:
    """The screen's size in metres, as the system reports it unless that is nonsense."""
    width_mm = _reported_width_mm(screen)
    px_per_m = 1000 * screen.width / width_mm if width_mm else 0
    if not _FEWEST_PX_PER_M < px_per_m < _MOST_PX_PER_M:
        px_per_m = _DEFAULT_PX_PER_M
    return screen.width / px_per_m, screen.height / px_per_m


def _reported_width_mm(screen: Any) -> float:
    """The screen's width as the operating system reports it, or 0 if it does not know."""
    if sys.platform == "win32":
        gdi = ctypes.WinDLL("gdi32")  # Windows' graphics library
        horizontal_size = 4  # its code for asking a device's width in millimetres
        gdi.CreateDCW.restype = ctypes.c_void_p
        context = ctypes.c_void_p(gdi.CreateDCW(screen.get_device_name(), None, None, None))
        width = gdi.GetDeviceCaps(context, horizontal_size)
        gdi.DeleteDC(context)
        return float(width)
    elif sys.platform == "darwin":
        import Quartz

        return float(Quartz.CGDisplayScreenSize(screen._cg_display_id).width)
    else:
        from Xlib import display, error

        try:
            connection = display.Display()
            root = connection.screen(screen.display.x_screen).root
            monitors = root.xrandr_get_monitors().monitors
            connection.close()
        except (AttributeError, error.DisplayError, error.XError):
            return 0  # the desktop lacks RandR 1.5, the extension that describes monitors
        widths_of_this_screen = (
            monitor.width_in_millimeters
            for monitor in monitors
            if (monitor.x, monitor.y) == (screen.x, screen.y)
        )
        return float(next(widths_of_this_screen, 0))
