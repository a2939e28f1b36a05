"""The forces that the engine declares, as it declares scenes. They are computed elsewhere.

A *field* is one kind of force on the hand, such as a `Curl` or a `Channel`. To *declare* forces is
to send a `Forces`, which lists the fields that are to act from now on. `rig.forces.controller`
works out from it, and from the hand's movement, what the motors must give.

Each field's `tag` is the name under which it is stored and sent.
"""

from math import hypot

from msgspec import Struct

XY = tuple[float, float]
Matrix = tuple[XY, XY]  # two rows

DEFAULT_RAMP_S = 0.05  # the default ramp: the time over which one set of forces fades into the next
# A load that is dropped at once flings the arm, so a pause or a stop takes this long.
STOP_RAMP_S = 0.15


class Curl(Struct, frozen=True, tag="curl"):
    """The force `gain * (-vy, vx)`. A positive gain, in Ns/m, pushes counter-clockwise."""

    gain: float


class Viscous(Struct, frozen=True, tag="viscous"):
    """Minus a matrix, in Ns/m, times the velocity."""

    matrix: Matrix


class Spring(Struct, frozen=True, tag="spring"):
    """Minus a matrix, in N/m, times the position measured from `center`."""

    matrix: Matrix
    center: XY = (0.0, 0.0)


class Load(Struct, frozen=True, tag="load"):
    """A constant force."""

    force: XY


class Channel(Struct, frozen=True, tag="channel"):
    """Walls that hold the hand on the line through `start` and `end`, which goes on past both."""

    start: XY
    end: XY
    stiffness: float  # N/m
    damping: float  # Ns/m

    def distance_to(self, x: float, y: float) -> float:
        """How far a position is from the channel's line."""
        along_x, along_y = self.end[0] - self.start[0], self.end[1] - self.start[1]
        across = along_x * (y - self.start[1]) - along_y * (x - self.start[0])
        return abs(across) / (hypot(along_x, along_y) or 1.0)


class Guide(Struct, frozen=True, tag="guide"):
    """The robot carries the hand from where it is to `to`, and then holds it there.

    It takes longer than `seconds` if the speed limit requires. A guide that stands unchanged in
    the next declaration goes on, and does not begin again.
    """

    to: XY
    seconds: float


ForceField = Curl | Viscous | Spring | Load | Channel | Guide


class Forces(Struct, frozen=True, omit_defaults=True):
    """All that acts on one hand from now on. The fields add up, and only the first guide counts.

    Each declaration has the next `number`. The change from the one before takes `ramp_s`, and a
    field that is in both is undisturbed. `hand` is empty for the rig's first hand.
    """

    number: int
    fields: tuple[ForceField, ...] = ()
    ramp_s: float = DEFAULT_RAMP_S
    hand: str = ""


def same_in_all_directions(value: float) -> Matrix:
    """The matrix that multiplies by a plain number."""
    return ((value, 0.0), (0.0, value))
