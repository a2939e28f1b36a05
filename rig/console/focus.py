"""On Windows, leave the keyboard with the participant's window while the console is clicked.

The active window is the one that has the keyboard. When another window becomes the active one,
Windows may change how it shows the participant's, which shifts the timing of its frames in
mid-session. So the console takes the keyboard only while a note is typed. On other systems, this
module does nothing.
"""

import ctypes
import sys
from ctypes.wintypes import MSG
from typing import Any

from PyQt6.QtCore import QAbstractNativeEventFilter
from PyQt6.QtWidgets import QWidget

from rig.console.look import application
from rig.display import win32

# Windows' own names and numbers (winuser.h).
GWL_EXSTYLE = -20  # selects a window's extended style, which is a set of flags such as these two
WS_EX_APPWINDOW = 0x0004_0000  # keeps the taskbar button, which the next flag would take away
WS_EX_NOACTIVATE = 0x0800_0000  # a click does not make the window the active one
WM_MOUSEACTIVATE = 0x0021  # the message that asks whether a click is to activate the window
MA_NOACTIVATE = 3  # the answer 'no'


def user32() -> Any:
    """The library of Windows' window manager, or None on another system."""
    return win32.user32() if sys.platform == "win32" else None


class _ClicksDoNotActivate(QAbstractNativeEventFilter):
    """Says no when the system asks whether a click is to make a window the active one.

    Windows should not ask a window that has `WS_EX_NOACTIVATE`. But Wine, which runs Windows
    programs on Linux, does.
    """

    def nativeEventFilter(self, kind: Any, message: Any) -> tuple[bool, Any]:
        """Whether the message is answered here, and the answer."""
        if MSG.from_address(int(message)).message == WM_MOUSEACTIVATE:
            return True, MA_NOACTIVATE
        return False, 0


class KeyboardFocus:
    """Decides when a window has the keyboard: once declined, only from `borrow` to `give_back`."""

    def __init__(self, window: QWidget) -> None:
        self._window, self._user32 = window, user32()
        self._declined, self._clicks = False, _ClicksDoNotActivate()
        self._lender: int | None = None  # the window that had the keyboard

    def decline(self) -> None:
        """From now on, a click on the window does not give it the keyboard."""
        if self._user32:
            handle = ctypes.c_void_p(int(self._window.winId()))
            style = self._user32.GetWindowLongW(handle, GWL_EXSTYLE)
            style |= WS_EX_NOACTIVATE | WS_EX_APPWINDOW
            self._user32.SetWindowLongW(handle, GWL_EXSTYLE, style)
            application().installNativeEventFilter(self._clicks)
            self._declined = True

    def borrow(self) -> None:
        """Take the keyboard, so that a note can be typed."""
        if not self._declined:
            return
        own, active = int(self._window.winId()), self._user32.GetForegroundWindow()
        if active != own:
            self._lender = active
            self._user32.SetForegroundWindow(ctypes.c_void_p(own))

    def give_back(self) -> None:
        """Return the keyboard to the window that had it."""
        if self._lender:
            self._user32.SetForegroundWindow(ctypes.c_void_p(self._lender))
        self._lender = None
