"""Read a tablet on Windows, through Wintab: the C library that a tablet's maker installs.

`WintabPen` calls it with `ctypes`. It opens a context, which is Wintab's word for a program's
connection to the tablet, and then takes packets from that context's queue. A packet is one reading.
Wintab calls the tool that made it a cursor: a pen, or a puck, which lies on the tablet like a
mouse.

`WTInfoW(category, item, buffer)` answers all questions about the tablets. The names and numbers of
the constants are those of the Wintab 1.4 specification.
"""

import ctypes
import math
import struct
import sys
from ctypes import byref, c_int, c_int32, c_uint16, c_uint32, c_void_p
from time import perf_counter
from typing import Any

from rig.hardware.driver import Report, Unwrap, refuse

from ..hidden_window import HiddenWindow, load_user32
from .pen import Pen

# On each line, the names that begin with WTI are categories of `WTInfoW`, and the rest their items.
WTI_INTERFACE, IFC_NDEVICES = 1, 4
WTI_DEFCONTEXT, WTI_DDCTXS = 3, 400  # default contexts: for any tablet, and for the first one
WTI_CURSORS, CSR_PKTDATA = 200, 3
WTI_DEVICES, DVC_NAME, DVC_X, DVC_Y, DVC_NPRESSURE, DVC_ORIENTATION = 100, 1, 12, 13, 15, 17
CXO_SYSTEM, CXO_MESSAGES = 0x1, 0x4  # a context's options: move the pointer, send messages
TPS_PROXIMITY, TPS_QUEUE_ERR = 0x1, 0x2  # a packet's status: out of range, queue overflowed
MM_PER_UNIT = {1: 25.4, 2: 10.0}  # TU_INCHES, TU_CENTIMETERS
PK_NORMAL_PRESSURE, PK_ORIENTATION = 0x400, 0x1000  # the bits that stand for two packet fields
# The fields to ask for, as one bit each, and their layout in a packet: status, time, serial number,
# cursor, buttons, x, y and pressure.
PACKET_FIELDS = 0x5F6
PACKET = struct.Struct("<5I2iI")
TILT_PACKET = struct.Struct(f"{PACKET.format}3i")  # with azimuth, altitude and twist
QUEUE_SIZE = 512  # packets
FIXED_POINT_ONE = 65536  # Wintab gives resolutions as whole numbers of 1/65536
QUIET_S = 0.02  # after this long without a packet, ask whether the tablet is still there

_INSTALL_HINT = "Install the tablet maker's driver, plug the tablet in, and restart the computer."


class _Axis(ctypes.Structure):
    """Wintab's AXIS: the range of an axis's counts, and how many make one of its `units`."""

    _fields_ = (("min", c_int32), ("max", c_int32), ("units", c_uint32), ("per_unit", c_uint32))


class _Context(ctypes.Structure):
    """Wintab's LOGCONTEXTW: the settings of a context."""

    _fields_ = (
        ("name", c_uint16 * 40),
        *((name, c_uint32) for name in ("options", "status", "locks", "message_base", "device")),
        *((name, c_uint32) for name in ("rate", "fields", "relative", "move", "down", "up")),
        *((name, c_int32 * 3) for name in ("in_origin", "in_extent", "out_origin", "out_extent")),
        ("sensitivity", c_uint32 * 3),
        ("system", c_int32 * 7),
    )


def _load(name: str) -> Any:
    """Load the Wintab library, and tell `ctypes` the types that its functions take and return."""
    try:
        if sys.platform == "win32":
            dll = ctypes.WinDLL(name)
        else:
            dll = ctypes.CDLL(name)
    except OSError:
        raise refuse("library", f"Wintab ({name}) is not installed.", _INSTALL_HINT) from None
    dll.WTInfoW.argtypes = [c_uint32, c_uint32, c_void_p]
    dll.WTOpenW.argtypes, dll.WTOpenW.restype = [c_void_p, c_void_p, c_int], c_void_p
    dll.WTPacketsGet.argtypes = [c_void_p, c_int, c_void_p]
    dll.WTQueueSizeSet.argtypes = dll.WTOverlap.argtypes = [c_void_p, c_int]
    dll.WTClose.argtypes = [c_void_p]
    return dll


def _tablet_count(dll: Any) -> int:
    count = c_uint32()
    dll.WTInfoW(WTI_INTERFACE, IFC_NDEVICES, byref(count))
    return count.value


def _tablet_names(dll: Any) -> list[str]:
    names = []
    is_running = dll.WTInfoW(0, 0, None)
    for device in range(_tablet_count(dll) if is_running else 0):
        name_bytes = dll.WTInfoW(WTI_DEVICES + device, DVC_NAME, None)
        text = ctypes.create_string_buffer(max(1024, name_bytes))
        dll.WTInfoW(WTI_DEVICES + device, DVC_NAME, text)
        names.append(text.raw.decode("utf-16-le", "replace").partition("\0")[0])
    return names


def wintab_pens() -> list[str]:
    """The names of the tablets that Wintab knows."""
    return _tablet_names(_load("wintab32.dll"))


def _tilt_deg(azimuth: float, altitude: float) -> tuple[float, float]:
    """The tilt to the right and away, from the angles in radians that Wintab gives.

    The azimuth is clockwise from straight ahead. The altitude is negative for an upturned pen.
    """
    across, up = math.cos(altitude), abs(math.sin(altitude))
    right, ahead = across * math.sin(azimuth), across * math.cos(azimuth)
    return math.degrees(math.atan2(right, up)), math.degrees(math.atan2(ahead, up))


class WintabPen(Pen):
    """A pen that is read through Wintab.

    The base class's `report(near, touching, time_s, *channels)` returns a list: of one sample if
    the pen is down, of the word 'lifted' if it has just left, and otherwise empty. It keeps
    `_lifted`, and `_time_s`, which is the newest sample's time.
    """

    _handle: int | None = None
    _window: HiddenWindow | None = None

    def open(self) -> None:
        """Find the tablet, ask for its size, and open a context on its whole surface."""
        self._dll = dll = _load(self.options.library)
        names = _tablet_names(dll)
        wanted = [i for i, name in enumerate(names) if self.options.name.lower() in name.lower()]
        if not names:
            raise refuse("driver", "Wintab finds no tablet.", _INSTALL_HINT)
        if len(wanted) != 1:
            problem = f"{len(wanted)} of the tablets fit 'name'. There are: {', '.join(names)}."
            raise refuse("name", problem, "Set 'name' to a part of one, or unplug the others.")
        self._tablet_count_at_open = len(names)
        x, y, pressure = axes = _Axis(), _Axis(), _Axis()
        for index, axis in zip((DVC_X, DVC_Y, DVC_NPRESSURE), axes, strict=True):
            dll.WTInfoW(WTI_DEVICES + wanted[0], index, byref(axis))
        if not all(axis.units in MM_PER_UNIT and axis.per_unit for axis in (x, y)):
            raise refuse("driver", "The tablet does not tell its size.", "Use 'driver: mouse'.")
        self._mm_per_count = [
            MM_PER_UNIT[axis.units] * FIXED_POINT_ONE / axis.per_unit for axis in (x, y)
        ]
        self._middle = [(axis.max - axis.min) / 2 for axis in (x, y)]
        self._full_pressure = pressure.max or 1
        orientation = (_Axis * 3)()
        dll.WTInfoW(WTI_DEVICES + wanted[0], DVC_ORIENTATION, byref(orientation))
        per_turn = [axis.per_unit / FIXED_POINT_ONE for axis in orientation[:2]]
        # For the azimuth and for the altitude. It is empty if the tablet senses no tilt.
        self._radians_per_count = (
            [math.tau / counts for counts in per_turn] if all(per_turn) else []
        )
        self._packet = TILT_PACKET if self._radians_per_count else PACKET
        self._pucks: dict[int, bool] = {}  # whether each cursor that has been seen is a puck
        self._open_context(wanted[0], x, y)

    def _open_context(self, device: int, x: _Axis, y: _Axis) -> None:
        """Open a context on the tablet of this number, whose axes are `x` and `y`."""
        dll, context = self._dll, _Context()
        if not dll.WTInfoW(WTI_DDCTXS + device, 0, byref(context)):  # before Wintab 1.1
            dll.WTInfoW(WTI_DEFCONTEXT, 0, byref(context))
        context.options &= ~(CXO_SYSTEM | CXO_MESSAGES)
        context.device = device
        context.relative = 0  # no field is given as a change since the last packet
        tilt_field = PK_ORIENTATION if self._radians_per_count else 0
        # `fields` are what a packet holds, and a change in any of `move` sends one.
        context.fields = context.move = PACKET_FIELDS | tilt_field
        # The whole surface, in the tablet's own counts, whatever its control panel maps.
        for i, axis in enumerate((x, y)):
            context.in_origin[i], context.out_origin[i] = axis.min, 0
            context.in_extent[i] = context.out_extent[i] = axis.max - axis.min + 1
        # Without one more count, Wacom's driver maps a pen display to the whole desktop.
        context.out_extent[0] += 1
        self._x_stretch = context.out_extent[0] / context.in_extent[0]
        # A context must belong to a window. A window ends with the thread that made it, and
        # reopening is done on a short-lived thread, so the first window is kept.
        if self._window is None and (user32 := load_user32()):
            self._window = HiddenWindow(user32)
        self._handle = dll.WTOpenW(self._window.handle if self._window else None, byref(context), 1)
        # Try ever smaller queues until one is accepted, since a refusal leaves no queue at all.
        sizes = (QUEUE_SIZE >> halvings for halvings in range(7))
        if not self._handle or not any(dll.WTQueueSizeSet(self._handle, size) for size in sizes):
            hint = "Close other programs that use the pen, or restart the tablet's service."
            raise refuse("driver", "Wintab refuses to open the tablet.", hint)
        self._packets = ctypes.create_string_buffer(QUEUE_SIZE * self._packet.size)
        # The packets' time is a 32-bit counter, which wraps.
        self._milliseconds = Unwrap(32, signed=False)

    def start(self) -> list[Report]:
        """Drop older input. Returns a report of the pen's state now."""
        self._dll.WTOverlap(self._handle, 1)  # puts this context above other programs'
        self._serial_number: int | None = None
        self._lifted, self._last_seen_at = False, perf_counter()
        # Wintab cannot be asked where the pen is: it counts as lifted until it sends.
        self._dll.WTPacketsGet(self._handle, QUEUE_SIZE, self._packets)
        return self.report(near=False, touching=False, time_s=0.0)

    def read(self) -> list[Report]:
        """Everything that the pen has sent since the last call."""
        count = self._dll.WTPacketsGet(self._handle, QUEUE_SIZE, self._packets)
        now = perf_counter()
        if self._window is not None:
            self._window.handle_messages()
        if count:
            self._last_seen_at = now
        elif now - self._last_seen_at > QUIET_S:
            self._last_seen_at = now
            if _tablet_count(self._dll) < self._tablet_count_at_open:
                raise OSError("the tablet was unplugged")
            self._dll.WTOverlap(self._handle, 1)  # only the topmost context gets packets
        reports: list[Report] = []
        packets = memoryview(self._packets)[: count * self._packet.size]
        for packet in self._packet.iter_unpack(packets):
            status, milliseconds, serial_number, cursor, buttons, x, y, pressure = packet[:8]
            puck = self._is_puck(cursor)
            tilt = (0.0, 0.0)
            if self._radians_per_count and not puck:
                azimuth, altitude, _twist = packet[8:]
                per_azimuth, per_altitude = self._radians_per_count
                tilt = _tilt_deg(azimuth * per_azimuth, altitude * per_altitude)
            if status & TPS_QUEUE_ERR:
                if self._serial_number is None:
                    self.missed += 1
                else:
                    self.missed += max(1, serial_number - self._serial_number - 1)
                self._lifted = False  # so that a pen that is still up is reported as lifted again
                reports.append("lost")
            self._serial_number = serial_number
            reports += self.report(
                not status & TPS_PROXIMITY,  # the bit is set when the pen is out of range
                puck or bool(pressure or buttons & 1),  # the first button is the tip
                self._milliseconds(milliseconds) / 1000,
                (x / self._x_stretch - self._middle[0]) * self._mm_per_count[0],
                (y - self._middle[1]) * self._mm_per_count[1],
                pressure / self._full_pressure,
                *tilt,
            )
        return reports

    def _is_puck(self, cursor: int) -> bool:
        """Whether this tool is a puck, which is known by its reporting no pressure."""
        if cursor not in self._pucks:
            fields = c_uint32()
            self._dll.WTInfoW(WTI_CURSORS + cursor, CSR_PKTDATA, byref(fields))
            self._pucks[cursor] = bool(fields.value) and not fields.value & PK_NORMAL_PRESSURE
        return self._pucks[cursor]

    def close(self) -> None:
        """Close the context."""
        handle, self._handle = self._handle, None
        if handle:
            self._dll.WTClose(handle)
        self._time_s = 0.0
