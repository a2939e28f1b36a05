"""The engine's inputs and outputs, in the form in which they are logged.

A `Reading`, a `Flip` and a `Signal` go in, and a `Tick` and `Event`s come out. In the code that
runs on every tick, ticks, readings and flips are plain tuples of floats, because those are quicker
to make. The definitions here name their fields.
"""

import struct
from array import array
from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec import Struct

RUN_ENDS_S = 10.0  # an MRI scanner that has sent no pulse for this long has ended its run
# The name of the event that asks for a marker to be sent. Its value is {"event": the label of the
# paradigm's event, "codes": {name of an output device: code}}.
SEND_MARKER = "send_marker"


class Tick(NamedTuple):
    """One turn of the loop. Times are on the session's clock.

    `readings` and `flips` are the numbers of readings and flips that arrived on this tick.
    """

    t_s: float
    reading_s: float  # when the newest reading arrived
    trial: float  # 0 outside a trial
    attempt: float
    phase: float  # phases are numbered in the order of their first 'phase' event
    scene: float  # the number of the newest scene
    hand_x_m: float
    hand_y_m: float
    cursor_x_m: float
    cursor_y_m: float
    cursor_visible: float
    input_x_m: float  # the motion that a tracking trial makes, and NaN on other trials
    input_y_m: float
    readings: float
    flips: float


# A reading is a tuple of these fields, followed by the raw numbers that the device sent:
#   t_s       when it arrived
#   taken_s   when it was measured: device_s converted to the session's clock, or else t_s
#   device_s  the time on the device's own clock, or NaN if it has none
READING_FIELDS = ("t_s", "taken_s", "device_s", "hand_x_m", "hand_y_m")
Reading = tuple[float, ...]


class Flip(NamedTuple):
    """One frame: when it reached the screen, which scene it showed, and how new its hand was.

    `scene` is the scene's number, and `reading_s` is when the reading that it showed had arrived.
    """

    flip_s: float
    scene: float
    reading_s: float


# These turn a tick or a flip into bytes and back. Each field is a "d", an 8-byte float.
TICK = struct.Struct(f"<{len(Tick._fields)}d")
FLIP = struct.Struct(f"<{len(Flip._fields)}d")


def pack_tick(fields: Sequence[float]) -> bytes:
    """A tick as the bytes that are sent to the display: a Tick's fields, and any that follow."""
    return array("d", fields).tobytes()


def unpack_tick(message: bytes) -> tuple[Tick, Sequence[float]]:
    """Undo `pack_tick`. Returns the Tick, and the fields that follow it, such as more anchors."""
    fields = array("d", message)
    return Tick(*fields[: len(Tick._fields)]), fields[len(Tick._fields) :]


class Signal(NamedTuple):
    """An input other than a position. The main names, each with its value, are:

    key      a key's name: space, left, right, up, down, a, 5 ...
    key_held an arrow key that is being held down, and so repeats
    trigger  a scanner pulse
    point    [x, y] of a click on the screen, in metres
    command  pause, continue, repeat, skip_block, restart_block or stop
    note     the experimenter's text
    device   ok, lost, lifted or unhomed. For a named hand, the name is like device.left.
    display  lost
    sleep    the seconds for which the computer slept or stalled

    A device is 'lifted' when a pen or the like has left its surface, and 'unhomed' while it waits
    for homing.
    """

    name: str
    value: Any = None
    at_s: float | None = None  # when it happened, if that is known more exactly than its tick


class Event(Struct, array_like=True):
    """Something that happened, as it is logged. `t_s` is the time of the tick that logged it.

    Each signal is logged as an event too, with its name and value and with `input` set. `at_s` is
    as in `Signal`. msgspec's `Struct` is a fast kind of dataclass, and `array_like` stores it as a
    list, without the fields' names.
    """

    t_s: float
    trial: int
    name: str
    value: Any = None
    input: bool = False
    at_s: float | None = None


# An attempt's row in the table of trials. For each column's name it has a number, a text or None.
Row = dict[str, Any]
