"""The rings between the processes of a session, and the messages that they carry.

A *ring* is a buffer in shared memory, to which one process writes messages and from which others
read them (see `rig.ipc.ring`). Messages are bytes. Those that are only numbers are packed by a
`struct.Struct`, in which 'd' is one float. The others go through `encode` and a decoder.

Two small rings keep the picture up to date. The display says when it will next take the newest tick
to draw, a moment that is called the *latch*. Just before then, the control process makes an extra
step of the engine, a *frame tick*, and says that it has done so.
"""

import struct
from dataclasses import dataclass, field
from typing import Any

import msgspec

# The binary layouts of a flip and a tick. `as` offers them to the modules that import this one.
from rig.engine.records import FLIP as FLIP
from rig.engine.records import TICK as TICK
from rig.engine.records import Signal
from rig.engine.scene import Scene
from rig.ipc.ring import KIB, MIB, Ring

LATCH = struct.Struct("<2d")  # when the display will next take a tick, and the frame's length
STEPPED = struct.Struct("<d")  # when the newest tick that was sent to the display began
# A tick that began no longer than this before a latch is new enough for it.
MAX_TICK_AGE_S = 0.00035
encode = msgspec.msgpack.encode
decode_scene = msgspec.msgpack.Decoder(Scene).decode
decode_signal = msgspec.msgpack.Decoder(Signal).decode  # a key, a click or a command


def ring(capacity: int) -> Any:
    """A dataclass field that holds a new ring."""
    return field(default_factory=lambda: Ring(capacity))


@dataclass(frozen=True)
class DisplayLinks:
    """The rings to and from the display. A scene is written before the first tick that names it.

    The times of latches, steps, flips and signals are on the clock `time.perf_counter`, and do not
    count from the session's start.
    """

    scenes: Ring = ring(MIB)  # to the display
    ticks: Ring = ring(64 * KIB)  # to the display, which takes only the newest
    latches: Ring = ring(4 * KIB)  # `LATCH`es from the display; only the newest counts
    stepped: Ring = ring(4 * KIB)  # `STEPPED`s to the display, likewise; empty without frame ticks
    flips: Ring = ring(MIB)  # from the display: when each frame reached the screen
    signals: Ring = ring(64 * KIB)  # from the display: keys and clicks


@dataclass(frozen=True)
class SessionLinks:
    """All the rings of a live session."""

    display: DisplayLinks = field(default_factory=DisplayLinks)
    # Batches of logged data from the control process, for the recorder and the console. It has room
    # for over a minute of them at the highest rate.
    journal: Ring = ring(32 * MIB)
    commands: Ring = ring(256 * KIB)  # `Signal`s from the console, timed by `perf_counter`
