"""The messages that the control process and a force process send each other.

The control process (`link`) sends orders, which are the five small classes below. The force process
(`process`) sends back reports, which are bytes.

Homing finds the device's zero: the offsets that make the encoders' counts give true positions. The
zero is lost when the counts can no longer be trusted, as when an encoder has jumped or stopped
counting.
"""

from dataclasses import dataclass

import msgspec
from msgspec import Struct

from rig.forces.fields import Forces
from rig.ipc.links import ring
from rig.ipc.ring import Ring

# A report's first byte says which kind it is. A tick's report goes on with 64-bit floats: the
# number of times that the zero has been lost, the fields of a ForceRow, and the raw channels. A
# signal's report, which is a notice such as a change in the motors' state, has a name and a value.
TICK_REPORT, SIGNAL_REPORT = b"t", b"s"


class Declare(Struct, tag=True):
    """The forces that the engine asks for from now on."""

    forces: Forces


class EaseOff(Struct, tag=True):
    """Ramp the engine's forces down for a pause. The motors stay on."""


class SetZero(Struct, tag=True):
    """The offsets that homing found, or None while they are not known.

    `losses` is how many times the zero had been lost, as far as the control process knew. If it has
    been lost again since, the offsets are out of date, and the force process ignores them.
    """

    offsets: list[float] | None
    losses: int


class Enable(Struct, tag=True):
    """The experimenter switches the motors on. `asked_at` is when, on `time.perf_counter`."""

    asked_at: float


class Stop(Struct, tag=True):
    """Ramp all force down, and switch the motors off."""


Order = Declare | EaseOff | SetZero | Enable | Stop
# Turns bytes back into an order. `tag=True` puts the class's name into the bytes for this.
decode_order = msgspec.msgpack.Decoder(Order).decode


@dataclass(frozen=True)
class ForceRings:
    """The rings (message queues in shared memory) between control and one force process.

    Their sizes are in bytes.
    """

    orders: Ring = ring(1 << 20)  # from control
    heartbeat: Ring = ring(1 << 10)  # from control on each of its ticks, to show that it is alive
    reports: Ring = ring(1 << 23)  # to control
