"""Read the mice's raw counts on Windows, through the interface that it calls Raw Input.

Raw counts are the steps that a mouse itself sends, before Windows scales or accelerates them. A
program registers a window for a kind of device, and Windows then sends that window a message for
each movement. The calls go through `ctypes` to user32, the Windows library for windows. The
constants and structures are those of its C header, winuser.h.
"""

import ctypes
from ctypes import byref, c_int32, c_size_t, c_ssize_t, c_uint16, c_uint32, c_void_p, sizeof
from typing import Any

from rig.hardware.driver import refuse

from ..hidden_window import HiddenWindow
from .raw import Motion, Unplugged

GENERIC_DESKTOP_PAGE, MOUSE_USAGE = 1, 2  # the two numbers by which USB identifies a mouse
# Flags of a registration: end it; send input even to a window that is not in front; tell of devices
# that are plugged in or out.
RIDEV_REMOVE, RIDEV_INPUTSINK, RIDEV_DEVNOTIFY = 0x1, 0x100, 0x2000
WM_INPUT_DEVICE_CHANGE, GIDC_REMOVAL = 0xFE, 2  # the message about that, and its code for 'out'
# The message that input has come; the request for that input; the type of a mouse's input.
WM_INPUT, RID_INPUT, RIM_TYPEMOUSE = 0xFF, 0x10000003, 0
MOUSE_MOVE_ABSOLUTE = 0x1  # flags input that is a place on the screen, and not a movement


class _Registration(ctypes.Structure):
    """Windows' RAWINPUTDEVICE: which kind of device is to send its input to which window."""

    _fields_ = (("page", c_uint16), ("usage", c_uint16), ("flags", c_uint32), ("target", c_void_p))


class _Header(ctypes.Structure):
    """Windows' RAWINPUTHEADER, which says from which device some input came."""

    _fields_ = (("type", c_uint32), ("size", c_uint32), ("device", c_ssize_t), ("code", c_size_t))


class _MouseInput(ctypes.Structure):
    """Windows' RAWINPUT, holding a RAWMOUSE: one report of a mouse."""

    _fields_ = (
        ("header", _Header),
        ("flags", c_uint16),
        ("buttons", c_uint32),
        ("raw_buttons", c_uint32),
        ("dx", c_int32),
        ("dy", c_int32),
        ("extra", c_uint32),
    )


class WindowsRawInput:
    """Receives every mouse's reports in a hidden window, whichever window is in front."""

    def __init__(self, user32: Any) -> None:
        self._user32 = user32
        self._events: list[Motion | Unplugged] = []
        self._window = HiddenWindow(user32, self._on_message)
        if not self._register(RIDEV_INPUTSINK | RIDEV_DEVNOTIFY, self._window.handle):
            self._window.close()
            hint = "Run this on the computer's own desktop, or remove 'raw'."
            raise refuse("raw", "Windows refuses to give the mouse's raw counts.", hint)

    def read(self) -> list[Motion | Unplugged]:
        """What has happened since the last call."""
        self._window.handle_messages()
        events, self._events = self._events, []
        return events

    def close(self) -> None:
        """Stop listening."""
        self._register(RIDEV_REMOVE, None)
        self._window.close()

    def _register(self, flags: int, window: int | None) -> bool:
        """Begin or end the sending of all mice's input to a window. Returns whether that worked."""
        mice = _Registration(GENERIC_DESKTOP_PAGE, MOUSE_USAGE, flags, window)
        return bool(self._user32.RegisterRawInputDevices(byref(mice), 1, sizeof(mice)))

    def _on_message(self, message: int, wparam: int, lparam: int) -> None:
        """Note a movement or an unplugging. `lparam` identifies the input, or the device."""
        if message == WM_INPUT_DEVICE_CHANGE and wparam == GIDC_REMOVAL:
            self._events.append(Unplugged(lparam))
        elif message == WM_INPUT:
            report, size = _MouseInput(), c_uint32(sizeof(_MouseInput))
            arguments = RID_INPUT, byref(report), byref(size), sizeof(_Header)
            if self._user32.GetRawInputData(lparam, *arguments) <= 0:
                return
            # A pen, a touch screen or a remote desktop gives places on the screen, not counts.
            is_movement = (
                report.header.type == RIM_TYPEMOUSE and not report.flags & MOUSE_MOVE_ABSOLUTE
            )
            if is_movement and (report.dx or report.dy):
                self._events.append(Motion(report.header.device, report.dx, report.dy))
