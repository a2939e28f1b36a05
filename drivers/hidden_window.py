"""A window that is never shown, for the tablet and raw mouse drivers on Windows.

Windows delivers their input only to a window, and the control process has none of its own. It
delivers it as messages, each of which is a number that says what happened, and two more numbers,
called wParam and lParam, with the details. user32 is the Windows library for windows and their
messages, and is called here through `ctypes`.
"""

import ctypes
import sys
from collections.abc import Callable
from ctypes import c_int, c_size_t, c_ssize_t, c_uint32, c_void_p, c_wchar_p
from typing import Any

# From winuser.h.
PM_REMOVE = 1  # take a message out of the queue
GWLP_WNDPROC = -4  # the function that handles a window's messages
MESSAGE_BYTES = 64  # room for one message (a MSG structure)


def load_user32() -> Any:
    """Load user32, and declare its functions' types. Returns None on systems other than Windows.

    Each call gives a separate copy, so that these types cannot disturb another library's.
    """
    if sys.platform == "win32":
        user32 = ctypes.WinDLL("user32")
        user32.CreateWindowExW.argtypes = [c_uint32, c_wchar_p, c_wchar_p, c_uint32]
        user32.CreateWindowExW.argtypes += [c_int] * 4 + [c_void_p] * 4
        user32.CreateWindowExW.restype = c_void_p
        user32.PeekMessageW.argtypes = [c_void_p, c_void_p, c_uint32, c_uint32, c_uint32]
        user32.SetWindowLongPtrW.argtypes = [c_void_p, c_int, c_void_p]
        user32.DefWindowProcW.argtypes = [c_void_p, c_uint32, c_size_t, c_ssize_t]
        user32.DefWindowProcW.restype = c_ssize_t
        user32.DestroyWindow.argtypes = [c_void_p]
        user32.GetRawInputData.argtypes = [c_ssize_t, c_uint32, c_void_p, c_void_p, c_uint32]
        return user32
    else:
        return None


class HiddenWindow:
    """An invisible window. Only the thread that made it may handle its messages and close it.

    `on_message` is called with each message's number, wParam and lParam.
    """

    def __init__(
        self, user32: Any, on_message: Callable[[int, int, int], None] | None = None
    ) -> None:
        self._user32 = user32
        self._message = ctypes.create_string_buffer(MESSAGE_BYTES)
        style = x = y = width = height = 0
        parent = menu = module = data = None
        # STATIC is the simplest kind of window that Windows has ready.
        self.handle = user32.CreateWindowExW(
            0, "STATIC", "reachrig", style, x, y, width, height, parent, menu, module, data
        )
        if on_message is None:
            return

        def procedure(window: int, message: int, wparam: int, lparam: int) -> Any:
            """What Windows calls with each message. It ends with Windows' default handling."""
            on_message(message, wparam, lparam)
            return user32.DefWindowProcW(window, message, wparam, lparam)

        # Wrap it as a C function (64-bit Windows has only one way of calling those). It is kept in
        # an attribute, because it must live as long as the window.
        signature = ctypes.CFUNCTYPE(c_ssize_t, c_void_p, c_uint32, c_size_t, c_ssize_t)
        self._procedure = signature(procedure)
        user32.SetWindowLongPtrW(self.handle, GWLP_WNDPROC, self._procedure)

    def handle_messages(self) -> None:
        """Handle the waiting messages.

        Without this, another program that sends a message to all windows would hang.
        """
        while self._user32.PeekMessageW(self._message, self.handle, 0, 0, PM_REMOVE):
            self._user32.DispatchMessageW(self._message)

    def close(self) -> None:
        """Destroy the window."""
        self._user32.DestroyWindow(self.handle)
