"""Read the mice's raw counts on Linux, from the X server: the program that runs the desktop.

Raw counts are the steps that a mouse itself sends, before any acceleration. The server gives them
through an extension called XInput 2. A program sends the server requests, some of which get a
reply, and the server sends events when something happens. All of these are packed bytes, which are
made and read here with `struct`, and carried by the C library XCB. The constants and the positions
of the fields are those of the extension's C header, XI2proto.h.

In the server's terms, a word is four bytes, a slave pointer is one physical mouse, a master pointer
is the arrow on the screen that the mice drive, and a valuator is one axis of a device.
"""

import ctypes
import struct
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_uint8, c_void_p

from rig.hardware.driver import refuse

from .raw import Motion, Unplugged
from .xcb import XConnection

SELECT_EVENTS, QUERY_VERSION, QUERY_DEVICE = 46, 47, 48  # the codes (opcodes) of three requests
ALL_DEVICES, ALL_MASTER_DEVICES = 0, 1
# The type of all the extension's events, and two kinds of them: a device was plugged in or out, and
# a mouse has moved.
GENERIC_EVENT, HIERARCHY_CHANGED, RAW_MOTION = 35, 11, 17
# In a list of devices: a physical pointer; the description of an axis; an axis that gives
# movements, and not places.
SLAVE_POINTER, VALUATOR_CLASS, MODE_RELATIVE = 3, 2, 0
VALUATOR_MODE_BYTE = 40  # where the description of an axis has its mode
# From this version on, raw events name their mouse, and come even while another program has taken
# (grabbed) the pointer for itself.
VERSION = (2, 1)
# The fixed first part of a reply or event. Its bytes 4 to 7 hold the number of words that follow.
HEAD_BYTES = 32
EVENT_HEAD_BYTES = 36  # XCB adds a word of its own to an event's head
_FIRST_FIELD_BYTE = 8  # where the fields that are particular to a reply or event begin
_MOTION_MOUSE_BYTE = 20  # where a RawMotion event has its mouse's id, and then its mask's length


class _Extension(ctypes.Structure):
    """XCB's xcb_extension_t, which names an extension of the X server."""

    _fields_ = (("name", c_char_p), ("id", c_int))


class _Request(ctypes.Structure):
    """XCB's xcb_protocol_request_t, which says what kind of request is being sent."""

    _fields_ = (
        ("parts", c_size_t),
        ("extension", POINTER(_Extension)),
        ("opcode", c_uint8),
        ("no_reply", c_uint8),
    )


class _Buffer(ctypes.Structure):
    """C's struct iovec: the address and length of some bytes to send."""

    _fields_ = (("start", c_void_p), ("length", c_size_t))


_XINPUT, _XWAYLAND = _Extension(b"XInputExtension"), _Extension(b"XWAYLAND")


class X11RawInput:
    """Receives every mouse's raw motion from the X server, whichever window is in front."""

    def __init__(self) -> None:
        self._x = x = XConnection()
        x.xcb.xcb_get_extension_data.restype = POINTER(c_uint8)
        x.xcb.xcb_wait_for_reply.restype = x.xcb.xcb_poll_for_event.restype = c_void_p
        # Wayland is a newer kind of desktop that only imitates an X server. It tells a program of
        # the mouse only while the pointer is over a window of such an X program.
        if (
            self._has_extension(_XWAYLAND)
            or not self._has_extension(_XINPUT)
            or self._version() < VERSION
        ):
            x.close()
            hint = "Log in to an X11 session, not a Wayland one, or remove 'raw'."
            raise refuse("raw", "This desktop does not give the mouse's raw counts.", hint)
        # Ask for two kinds of event. Each mask is: the devices, its length in words, and a bit for
        # each kind of event that is wanted. Before the masks come the window that is watched (the
        # root, which is the whole desktop) and their number.
        masks = struct.pack("HHI", ALL_MASTER_DEVICES, 1, 1 << RAW_MOTION)
        masks += struct.pack("HHI", ALL_DEVICES, 1, 1 << HIERARCHY_CHANGED)
        self._send(SELECT_EVENTS, struct.pack("IH2x", x.root.value, 2) + masks, no_reply=True)
        self._mice = mouse_ids(self._wait_for(self._ask_for_devices()))
        # The numbers of the requests for a list of devices that have not been answered yet.
        self._pending_requests: list[int] = []

    def read(self) -> list[Motion | Unplugged]:
        """What has happened since the last call."""
        x = self._x
        events: list[Motion | Unplugged] = []
        while address := x.xcb.xcb_poll_for_event(x.connection):
            if ctypes.string_at(address, 1)[0] != GENERIC_EVENT:
                x.free(c_void_p(address))
                continue
            event = self._copy_and_free(address, EVENT_HEAD_BYTES)
            (kind,) = struct.unpack_from("H", event, _FIRST_FIELD_BYTE)
            if kind == HIERARCHY_CHANGED:
                self._pending_requests.append(self._ask_for_devices())
            elif kind == RAW_MOTION:
                motion = raw_motion(event)
                if motion.mouse in self._mice and (motion.dx or motion.dy):
                    events.append(motion)
        if x.xcb.xcb_connection_has_error(x.connection):
            raise OSError("the X server has gone")
        # Each new list of devices shows which mice have been unplugged.
        reply = c_void_p()
        while self._pending_requests and x.xcb.xcb_poll_for_reply(
            x.connection, self._pending_requests[0], byref(reply), None
        ):
            del self._pending_requests[0]
            before = self._mice
            self._mice = mouse_ids(self._copy_and_free(reply.value, HEAD_BYTES))
            events += map(Unplugged, before - self._mice)
        return events

    def close(self) -> None:
        """Stop listening."""
        self._x.close()

    def _has_extension(self, extension: _Extension) -> bool:
        reply = self._x.xcb.xcb_get_extension_data(self._x.connection, byref(extension))
        return bool(reply and reply[_FIRST_FIELD_BYTE])  # the reply's field 'present'

    def _version(self) -> tuple[int, ...]:
        """The version of XInput that the server agrees to use, as (major, minor)."""
        reply = self._wait_for(self._send(QUERY_VERSION, struct.pack("HH", *VERSION)))
        return struct.unpack_from("HH", reply, _FIRST_FIELD_BYTE)

    def _ask_for_devices(self) -> int:
        return self._send(QUERY_DEVICE, struct.pack("H2x", ALL_DEVICES))

    def _send(self, opcode: int, body: bytes, no_reply: bool = False) -> int:
        """Send a request of the extension. Returns its number, by which its reply is found."""
        data = ctypes.create_string_buffer(bytes(4) + body, 4 + len(body))  # XCB fills in 4 bytes
        parts = (_Buffer * 3)()  # XCB needs two spare entries before the one that is sent
        parts[2] = _Buffer(ctypes.addressof(data), len(data))
        request = _Request(1, ctypes.pointer(_XINPUT), opcode, no_reply)
        number: int = self._x.xcb.xcb_send_request(
            self._x.connection, 0, byref(parts[2]), byref(request)
        )
        self._x.xcb.xcb_flush(self._x.connection)
        return number

    def _wait_for(self, request: int) -> bytes:
        """Wait for the reply to the request of this number, and return it."""
        return self._copy_and_free(
            self._x.xcb.xcb_wait_for_reply(self._x.connection, request, None), HEAD_BYTES
        )

    def _copy_and_free(self, address: int | None, head_bytes: int) -> bytes:
        """Copy a reply or event out of XCB's memory, and free that memory."""
        if not address:
            raise OSError("the X server refused a request")
        words = ctypes.c_uint32.from_address(address + 4).value
        data = ctypes.string_at(address, head_bytes + 4 * words)
        self._x.free(c_void_p(address))
        return data


def raw_motion(event: bytes) -> Motion:
    """Read the mouse and its movement from the bytes of a RawMotion event.

    After the head comes a mask, with a bit for each axis that moved: 1 for x and 2 for y. Then come
    those axes' accelerated values, and then their raw ones. Each value takes 8 bytes: a whole
    number, and a fraction in units of 1 / 2**32.
    """
    mouse, mask_words = struct.unpack_from("HH", event, _MOTION_MOUSE_BYTE)
    values_at = EVENT_HEAD_BYTES + 4 * mask_words
    mask = int.from_bytes(event[EVENT_HEAD_BYTES:values_at], "little")
    raw = struct.iter_unpack("iI", event[values_at + 8 * mask.bit_count() :])
    counts = (whole + fraction / 2**32 for whole, fraction in raw)
    dx = next(counts) if mask & 1 else 0.0
    dy = next(counts) if mask & 2 else 0.0
    return Motion(mouse, dx, dy)


def mouse_ids(reply: bytes) -> set[int]:
    """The ids of the mice in the reply to QUERY_DEVICE.

    A mouse is a physical pointer whose x axis gives movements, whereas a pen or touch screen gives
    places. The reply lists each device's fields, its name, and then its 'classes', each of which
    describes one part of it, such as an axis.
    """
    mice, offset = set(), HEAD_BYTES
    (device_count,) = struct.unpack_from("H", reply, _FIRST_FIELD_BYTE)
    for _ in range(device_count):
        device, use, _, class_count, name_length, enabled = struct.unpack_from("5HB", reply, offset)
        offset += 12 + (name_length + 3) // 4 * 4  # past those fields and the name, padded to words
        for _ in range(class_count):
            kind, words, _, axis = struct.unpack_from("4H", reply, offset)
            is_x_axis = kind == VALUATOR_CLASS and axis == 0
            relative_x = is_x_axis and reply[offset + VALUATOR_MODE_BYTE] == MODE_RELATIVE
            if relative_x and enabled and use == SLAVE_POINTER:
                mice.add(device)
            offset += 4 * words
    return mice
