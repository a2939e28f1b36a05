"""What the participant's window needs of a Linux desktop, beyond what pyglet does.

pyglet is the library through which PsychoPy opens windows, and X11 is the window system of Linux.
`TaskWindow` replaces pyglet's window, and overrides some of its private methods. `staying_awake`
keeps the screen on while the participant uses neither keyboard nor mouse.
"""

import ctypes
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager

from pyglet.libs.x11 import xlib
from pyglet.window.xlib import XlibWindow
from Xlib.display import Display
from Xlib.protocol import rq

_SAVER_EXTENSION = "MIT-SCREEN-SAVER"
_SAVER_SERVICE = "org.freedesktop.ScreenSaver"


class TaskWindow(XlibWindow):  # type: ignore[misc]
    """A window that opens on the monitor that was asked for, and never confines the pointer."""

    def _map(self) -> None:
        """Put the window on the screen, which X11 calls mapping it."""
        # Some window managers (the programs that place windows), such as Openbox and Xfwm4, choose
        # the monitor themselves unless the position is marked as user-specified (US).
        if self.fullscreen:
            hints = xlib.XSizeHints()
            hints.flags = xlib.USPosition | xlib.USSize
            hints.x, hints.y = self.screen.x, self.screen.y
            hints.width, hints.height = self.screen.width, self.screen.height
            xlib.XSetWMNormalHints(self._x_display, self._window, ctypes.byref(hints))
        super()._map()

    def _update_exclusivity(self) -> None:
        """Do nothing, where pyglet would confine the pointer to a full-screen window.

        It does that if there is only one screen, and the console could then not be clicked.
        """

    def has_focus(self) -> bool:
        """Whether keys go to this window."""
        focus, revert_to = xlib.Window(), ctypes.c_int()
        xlib.XGetInputFocus(self._x_display, ctypes.byref(focus), ctypes.byref(revert_to))
        return focus.value in (self._window, self._view)  # pyglet draws in `_view`, a child window

    def real_place(self) -> tuple[int, int, int, int]:
        """The left, top, width and height that the window manager has given it."""
        attributes = xlib.XWindowAttributes()
        xlib.XGetWindowAttributes(self._x_display, self._window, ctypes.byref(attributes))
        left, top = self.get_location()
        return left, top, attributes.width, attributes.height


class _Suspend(rq.Request):  # type: ignore[misc]
    """The message that asks X11 to suspend its screen saver.

    The library python-xlib lacks it, so its bytes are laid out here as X11's saverproto.h has them.
    """

    _request = rq.Struct(rq.Card8("opcode"), rq.Opcode(5), rq.RequestLength(), rq.Card32("suspend"))


@contextmanager
def staying_awake() -> Iterator[None]:
    """Keep the screen from being blanked, switched off or locked for want of keys and clicks.

    X11 and the desktop each have an idle timer, and both are asked to stop it. Each request lasts
    only as long as this process's connection, so it ends however the process ends.
    """
    with closing(Display()) as display:
        if extension := display.query_extension(_SAVER_EXTENSION):
            _Suspend(display=display.display, opcode=extension.major_opcode, suspend=1)
            display.sync()
        _inhibit_desktop_saver()
        yield


def _inhibit_desktop_saver() -> None:
    """Ask a desktop such as GNOME or KDE not to lock. One without this service is left alone.

    The request goes over D-Bus, through which the programs of a Linux desktop call each other.
    """
    if not os.environ.get("DBUS_SESSION_BUS_ADDRESS"):
        return
    from PyQt6.QtDBus import QDBusConnection, QDBusMessage

    path = "/org/freedesktop/ScreenSaver"
    call = QDBusMessage.createMethodCall(_SAVER_SERVICE, path, _SAVER_SERVICE, "Inhibit")
    call.setArguments(["reachrig", "A session is running"])
    QDBusConnection.sessionBus().call(call, timeout=1000)
