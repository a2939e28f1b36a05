"""The Jacobian of a geometry, with which a force at the handle becomes each motor's effort.

A motor's effort is its force in newtons along an axis, or its torque in newton metres at a joint.
The Jacobian has a column for each channel: how far the handle moves, along x and y, for one metre
or radian of that axis or joint. A motor's effort is the dot product of the force with its column
(efforts = Jacobian transposed, times force), which `Servo` works out on each tick.

The columns are found numerically, by nudging each count a little and seeing how the position
changes, so that one method serves every geometry.
"""

from collections.abc import Sequence
from math import copysign, hypot, tau

from rig.forces.fields import XY
from rig.hardware.geometry import Arm, Cartesian, Geometry, Knob

NUDGE = 1e-7  # metres or radians: small enough to give the slope, too large to be rounded away


class Linkage:
    """A geometry, as the motors see it. Each channel measures one axis or joint.

    `position` turns counts into the handle's (x, y). `count_sizes` has the size of one count of
    each channel, in metres or radians.
    """

    def __init__(self, geometry: Geometry) -> None:
        self.position = geometry.mapping()
        self.count_sizes = _count_sizes(geometry)
        self._nudges = [NUDGE / size for size in self.count_sizes]  # NUDGE, in counts
        self._lower_link_sign = 1.0
        if isinstance(geometry, Arm):
            self._lower_link_sign = copysign(1.0, geometry.counts_per_turn[1])

    def jacobian(self, counts: Sequence[float], x: float, y: float) -> list[XY]:
        """The Jacobian's column for each channel, at these counts and their position (x, y)."""
        columns = []
        for axis, nudge in enumerate(self._nudges):
            nudged = list(counts)
            nudged[axis] += nudge
            moved_x, moved_y = self.position(*nudged)
            columns.append(((moved_x - x) / NUDGE, (moved_y - y) / NUDGE))
        return columns

    def lower_link_direction(self, jacobian: Sequence[XY]) -> XY:
        """The unit vector along an arm's lower link, from the elbow towards the handle.

        Turning the second joint moves the handle at right angles to that link, so this is that
        joint's column, turned by a quarter of a circle.
        """
        column_x, column_y = jacobian[1]
        scale = self._lower_link_sign / hypot(column_x, column_y)
        return scale * column_y, -scale * column_x


def _count_sizes(geometry: Geometry) -> list[float]:
    """The size of one count of each channel: in metres on an axis, and in radians at a joint."""
    if isinstance(geometry, Cartesian):
        return [hypot(*column) for column in zip(*geometry.scale, strict=True)]
    if isinstance(geometry, Arm):
        return [tau / abs(counts) for counts in geometry.counts_per_turn]
    assert isinstance(geometry, Knob), "a rig file with motors has no other geometry"
    return [tau / abs(geometry.counts_per_turn)]
