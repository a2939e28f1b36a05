"""What the participant's window needs of Windows, beyond what pyglet 1.4.11 and 1.5 do.

pyglet is the library with which PsychoPy opens its window. Windows talks to a window by sending it
numbered messages, such as that the screen saver is about to start, and `task_window` makes a window
that answers two of them itself. The 'cursor' in Windows' names is the mouse's arrow.

Nothing here loads a Windows library until it is used, so that other systems can test it.
"""

import ctypes
import sys
from functools import cache
from typing import Any

# Windows' own names and numbers (winuser.h): messages (WM), system commands (SC), settings (SPI).
_WM_SETCURSOR, _WM_SYSCOMMAND = 0x0020, 0x0112
_SC_SCREENSAVE, _SC_MONITORPOWER = 0xF140, 0xF170
_SPI_GETSCREENSAVETIMEOUT, _SPI_GETSCREENSAVEACTIVE, _SPI_GETSCREENSAVESECURE = 0x0E, 0x10, 0x76


@cache
def user32() -> Any:
    """Windows' library for windows, the keyboard and the mouse.

    It is loaded apart from pyglet's copy, so that the types set here do not change pyglet's.
    """
    if sys.platform == "win32":
        library = ctypes.WinDLL("user32")
        library.GetForegroundWindow.restype = ctypes.c_void_p
        return library
    raise OSError("user32.dll is part of Windows")


def task_window(base: Any) -> Any:
    """The class of the participant's window, made from pyglet's `Win32Window`."""

    class TaskWindow(base):  # type: ignore[misc]
        """Keeps the arrow hidden while another window is active, and refuses the screen saver."""

        def _create(self) -> None:
            self._view_event_handlers[_WM_SETCURSOR] = self._choose_cursor
            self._event_handlers[_WM_SYSCOMMAND] = self._system_command
            super()._create()

        def set_mouse_platform_visible(self, platform_visible: bool | None = None) -> None:
            """Show or hide the arrow. pyglet would show it whenever another window is clicked."""
            shown = self._mouse_visible if platform_visible is None else platform_visible
            super().set_mouse_platform_visible(shown)

        def _choose_cursor(self, *_: int) -> int | None:
            """Windows asks this each time that the mouse moves. None leaves it to Windows."""
            if self._mouse_visible:
                return None
            user32().SetCursor(None)
            return 1  # tells Windows that the message has been dealt with

        def _system_command(self, message: int, command: int, detail: int) -> Any:
            """Refuse the screen saver and power saving, and leave other commands to pyglet."""
            # Windows uses a command's lowest four bits for itself, so they are masked out.
            if command & 0xFFF0 in (_SC_SCREENSAVE, _SC_MONITORPOWER):
                return 0
            return self._event_syscommand(message, command, detail)

        def has_focus(self) -> bool:
            """Whether keys go to this window."""
            return bool(user32().GetForegroundWindow() == self._hwnd)

        def real_place(self) -> tuple[int, int, int, int]:
            """The left, top, width and height that Windows has given it."""
            left_top_right_bottom = (ctypes.c_int32 * 4)()
            user32().GetClientRect(ctypes.c_void_p(self._hwnd), left_top_right_bottom)
            left, top = self.get_location()
            _, _, width, height = left_top_right_bottom  # counted from its own corner
            return left, top, width, height

    return TaskWindow


def screen_saver_s() -> float | None:
    """The idle time after which the screen saver starts and locks, or None if it does not.

    Windows reports a saver as active even if none is chosen. What counts is whether it asks for a
    password (is 'secure'), because the window can refuse a saver that does not.
    """

    def setting(action: int) -> int:
        value = ctypes.c_int32()
        user32().SystemParametersInfoW(action, 0, ctypes.byref(value), 0)
        return value.value

    if setting(_SPI_GETSCREENSAVEACTIVE) and setting(_SPI_GETSCREENSAVESECURE):
        return float(setting(_SPI_GETSCREENSAVETIMEOUT)) or None
    return None


def allow_foreground() -> None:
    """Pass on this process's right to bring a window to the front, if it has that right."""
    any_process = -1
    user32().AllowSetForegroundWindow(any_process)
