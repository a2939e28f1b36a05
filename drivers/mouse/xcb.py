"""A connection to the X server, which is the program that runs a Linux desktop's screen and mouse.

`pointers` and `raw_x11` both use it. It goes through the C library XCB, because with that, unlike
the better-known Xlib, a program never has to wait for the server's answer.
"""

import ctypes
from ctypes import POINTER, byref, c_int, c_uint32, c_void_p

from rig.errors import Command, Remedy
from rig.hardware.driver import refuse


class _ScreenIterator(ctypes.Structure):
    """XCB's xcb_screen_iterator_t, for stepping through the server's screens.

    `screen` points to the current one's description, whose first number is its root window.
    """

    _fields_ = (("screen", POINTER(c_uint32)), ("remaining", c_int), ("index", c_int))


class XConnection:
    """An open connection to the X server.

    `xcb` is the library, and `connection` is the first argument of most of its functions. `root` is
    the root window, which is the whole desktop.
    """

    def __init__(self) -> None:
        try:
            self.xcb = xcb = ctypes.CDLL("libxcb.so.1")
        except OSError:
            raise refuse("driver", "libxcb is missing.", "Install the libxcb1 package.") from None
        self.free = ctypes.CDLL(None).free  # for the replies and events that XCB hands out
        xcb.xcb_connect.restype = xcb.xcb_get_setup.restype = c_void_p
        xcb.xcb_setup_roots_iterator.restype = _ScreenIterator
        screen = c_int()  # XCB writes the number of the screen to use into this
        self.connection = c_void_p(xcb.xcb_connect(None, byref(screen)))
        if xcb.xcb_connection_has_error(self.connection):
            self.close()
            remedy = Remedy(
                "Run this on a desktop, or use {}, which needs none.", Command("dry-run")
            )
            raise refuse("driver", "There is no screen to read the mouse from.", remedy)
        screens = xcb.xcb_setup_roots_iterator(c_void_p(xcb.xcb_get_setup(self.connection)))
        for _ in range(screen.value):
            xcb.xcb_screen_next(byref(screens))
        self.root = c_uint32(screens.screen[0])

    def close(self) -> None:
        """Disconnect from the server."""
        self.xcb.xcb_disconnect(self.connection)
