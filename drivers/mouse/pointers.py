"""Read and move the desktop's pointer, in pixels from the top left, on each operating system.

The driver `mouse` calls `system_pointer`, and gets the subclass of `Pointer` for this computer.
Each subclass calls its system's C library through `ctypes`: user32 on Windows, Quartz on macOS, and
XCB on Linux, where the desktop is run by a program called the X server.
"""

import ctypes
import select
import sys
from ctypes import POINTER, byref, c_double, c_int16, c_int32, c_uint, c_void_p
from typing import Any

from .xcb import XConnection

QUARTZ = "/System/Library/Frameworks/ApplicationServices.framework/ApplicationServices"
X_WAIT_S = 0.0003  # how long to wait for the X server; a later answer is taken next tick
# The requests that get and set Windows' pointer acceleration. It is three numbers: two thresholds
# of speed, and whether to accelerate at all.
SPI_GETMOUSE, SPI_SETMOUSE = 3, 4
PROCESS_PER_MONITOR_DPI_AWARE = 2


class Pointer:
    """The desktop's pointer. Each system has a subclass."""

    def where(self) -> tuple[float, float] | None:
        """Where the pointer is, or None if the system has not answered yet."""
        raise NotImplementedError

    def move(self, x: float, y: float) -> None:
        """Put the pointer at a place."""
        raise NotImplementedError

    def stop_accelerating(self) -> None:
        """Make the pointer move in proportion to the mouse until `close`, if the system allows."""

    def close(self) -> None:
        """Release whatever was opened."""


def system_pointer() -> Pointer:
    """This system's pointer."""
    if sys.platform == "win32":
        return WindowsPointer(ctypes.WinDLL("user32"), ctypes.WinDLL("shcore"))
    elif sys.platform == "darwin":
        return MacPointer(ctypes.CDLL(QUARTZ))
    else:
        return XPointer()


class WindowsPointer(Pointer):
    """The pointer on Windows."""

    def __init__(self, user32: Any, shcore: Any) -> None:
        # Ask for real pixels. Without this, a desktop that is scaled to 150% reports scaled ones.
        shcore.SetProcessDpiAwareness(PROCESS_PER_MONITOR_DPI_AWARE)
        self._user32 = user32
        self._point = (c_int32 * 2)()  # a C array, into which Windows writes x and y
        self._saved_acceleration: ctypes.Array[c_int32] | None = None  # to give back at the end

    def where(self) -> tuple[float, float] | None:
        """Where the pointer is."""
        if not self._user32.GetCursorPos(self._point):
            raise OSError("Windows hides the pointer, as it does on the lock screen")
        return float(self._point[0]), float(self._point[1])

    def move(self, x: float, y: float) -> None:
        """Put the pointer at a place."""
        self._user32.SetCursorPos(round(x), round(y))

    def stop_accelerating(self) -> None:
        """Switch 'Enhance pointer precision' off.

        The change is not saved in the user's profile, so signing out undoes it even after a crash.
        """
        acceleration = (c_int32 * 3)()
        was_read = self._user32.SystemParametersInfoW(SPI_GETMOUSE, 0, acceleration, 0)
        _, _, accelerates = acceleration
        if was_read and accelerates:
            self._saved_acceleration = acceleration
            self._user32.SystemParametersInfoW(SPI_SETMOUSE, 0, (c_int32 * 3)(), 0)

    def close(self) -> None:
        """Give the pointer its acceleration back."""
        if self._saved_acceleration is not None:
            self._user32.SystemParametersInfoW(SPI_SETMOUSE, 0, self._saved_acceleration, 0)
            self._saved_acceleration = None


class _CGPoint(ctypes.Structure):
    _fields_ = (("x", c_double), ("y", c_double))


class MacPointer(Pointer):
    """The pointer on macOS."""

    def __init__(self, quartz: Any) -> None:
        self._quartz = quartz
        quartz.CGEventCreate.argtypes, quartz.CGEventCreate.restype = [c_void_p], c_void_p
        quartz.CGEventGetLocation.argtypes, quartz.CGEventGetLocation.restype = [c_void_p], _CGPoint
        quartz.CFRelease.argtypes, quartz.CFRelease.restype = [c_void_p], None
        quartz.CGWarpMouseCursorPosition.argtypes = [_CGPoint]

    def where(self) -> tuple[float, float] | None:
        """Where the pointer is."""
        # A new, empty event comes with the pointer's position in it.
        event = self._quartz.CGEventCreate(None)
        if not event:
            raise OSError("macOS gives no pointer to this process")
        point = self._quartz.CGEventGetLocation(event)
        self._quartz.CFRelease(event)
        return point.x, point.y

    def move(self, x: float, y: float) -> None:
        """Put the pointer at a place."""
        self._quartz.CGWarpMouseCursorPosition(_CGPoint(x, y))
        # Moving the pointer freezes the mouse for a quarter of a second, unless this follows.
        self._quartz.CGAssociateMouseAndMouseCursorPosition(1)


class XPointer(Pointer):
    """The pointer on Linux, as the X server gives it.

    The server is sent a request, and answers in its own time. If it is busy, the loop does not
    wait, and the answer is taken on a later tick.
    """

    def __init__(self) -> None:
        self._x = XConnection()
        self._xcb = self._x.xcb
        self._connection = self._x.connection
        self._root = self._x.root  # X's window for the whole desktop
        self._xcb.xcb_query_pointer.restype = c_uint
        self._socket = [self._xcb.xcb_get_file_descriptor(self._connection)]
        self._pending_request: int | None = None  # its number, until it has been answered

    def where(self) -> tuple[float, float] | None:
        """Where the pointer is, or None if the server has not answered yet."""
        late_answer = None
        if self._pending_request is not None:
            late_answer = self._answer()
            if late_answer is None:
                return None
        self._pending_request = self._xcb.xcb_query_pointer(self._connection, self._root)
        self._xcb.xcb_flush(self._connection)
        select.select(self._socket, (), (), X_WAIT_S)  # waits briefly for an answer
        return self._answer() or late_answer

    def _answer(self) -> tuple[float, float] | None:
        """The position in the answer to the pending request, or None if that has not come."""
        reply = POINTER(c_int16)()
        if not self._xcb.xcb_poll_for_reply(
            self._connection, self._pending_request, byref(reply), None
        ):
            return None
        self._pending_request = None
        if not reply:
            raise OSError("the X server has gone")
        where = float(reply[8]), float(reply[9])  # the reply's fields root_x and root_y
        self._x.free(reply)
        return where

    def move(self, x: float, y: float) -> None:
        """Put the pointer at a place."""
        if self._pending_request is not None:
            self._xcb.xcb_discard_reply(self._connection, self._pending_request)
            self._pending_request = None
        # The zeros mean that it moves from wherever it is, and not only from within some window.
        self._xcb.xcb_warp_pointer(self._connection, 0, self._root, 0, 0, 0, 0, round(x), round(y))
        self._xcb.xcb_flush(self._connection)

    def close(self) -> None:
        """Disconnect from the server."""
        self._x.close()
