"""The force *law*: the rule that gives the force on the hand from its position and velocity.

The engine asks for a list of fields, such as a curl and a channel. Every field is linear in
position and velocity, except the guide, which `rig.forces.guide` computes. Any number of them
therefore add up to one `LinearForce`, and a tick takes the same time whatever the paradigm asks.

`RampedLaw` fades from one law into the next, and `VelocityFilter` estimates the velocity. The *cap*
is the largest force that the motors may give.
"""

from collections.abc import Iterable
from math import expm1, hypot, inf, nan, pi
from typing import NamedTuple

from rig.forces.fields import XY, Channel, Curl, ForceField, Load, Matrix, Spring, Viscous

VELOCITY_FILTER_HZ = 100.0  # the cut-off frequency


class LinearForce(NamedTuple):
    """The force `f - K * position - B * velocity`, with the matrices K and B written out.

    f is a constant force in N, K is the stiffness in N/m, and B is the damping in Ns/m. `kxy`, for
    example, is the part of K by which the position along y changes the force along x.
    """

    fx: float = 0.0
    fy: float = 0.0
    kxx: float = 0.0
    kxy: float = 0.0
    kyx: float = 0.0
    kyy: float = 0.0
    bxx: float = 0.0
    bxy: float = 0.0
    byx: float = 0.0
    byy: float = 0.0

    @classmethod
    def of(cls, fields: Iterable[ForceField]) -> "LinearForce":
        """The sum of these fields. Guides are left out."""
        terms = [_linear(field) for field in fields]
        return cls(*(sum(values) for values in zip(*terms, strict=True)))

    def force(self, x: float, y: float, vx: float, vy: float) -> XY:
        """The force on a hand with this position and velocity."""
        fx, fy, kxx, kxy, kyx, kyy, bxx, bxy, byx, byy = self
        return (
            fx - kxx * x - kxy * y - bxx * vx - bxy * vy,
            fy - kyx * x - kyy * y - byx * vx - byy * vy,
        )

    def towards(self, other: "LinearForce", share: float) -> "LinearForce":
        """The law that lies this share of the way to another."""
        return LinearForce(*(a + share * (b - a) for a, b in zip(self, other, strict=True)))


NO_FORCE = LinearForce()
_ZERO: Matrix = ((0.0, 0.0), (0.0, 0.0))


def _linear(field: ForceField) -> LinearForce:
    """Write one field as a `LinearForce`."""
    match field:
        case Curl(gain):
            return LinearForce(bxy=gain, byx=-gain)
        case Viscous(matrix):
            return _spring_and_damper(_ZERO, (0.0, 0.0), matrix)
        case Spring(matrix, center):
            return _spring_and_damper(matrix, center, _ZERO)
        case Load(force):
            return LinearForce(*force)
        case Channel(start, end, stiffness, damping):
            walls = _across(start, end, stiffness)
            return _spring_and_damper(walls, start, _across(start, end, damping))
    return NO_FORCE


def _spring_and_damper(stiffness: Matrix, center: XY, damping: Matrix) -> LinearForce:
    fx, fy = (row[0] * center[0] + row[1] * center[1] for row in stiffness)
    return LinearForce(fx, fy, *stiffness[0], *stiffness[1], *damping[0], *damping[1])


def _across(start: XY, end: XY, gain: float) -> Matrix:
    """The matrix that acts only across a line. A line with no length gives NaN, and so a fault."""
    length = hypot(end[0] - start[0], end[1] - start[1]) or nan
    # The unit vector at right angles to the line.
    nx, ny = (start[1] - end[1]) / length, (end[0] - start[0]) / length
    return ((gain * nx * nx, gain * nx * ny), (gain * nx * ny, gain * ny * ny))


def capped(fx: float, fy: float, cap_n: float) -> XY:
    """A force that is no larger than the cap. It is scaled whole, and so keeps its direction."""
    size = hypot(fx, fy)
    return (fx / size * cap_n, fy / size * cap_n) if size > cap_n else (fx, fy)


class RampedLaw:
    """A linear law that changes gradually to each new one.

    The change, or *ramp*, blends the two laws' forces after each has been capped. Otherwise a law
    that asks for far too much would reach the cap almost at once. `new_law_was_capped` says whether
    the last call of `force` had to cap the new law.
    """

    def __init__(self, cap_n: float) -> None:
        self._cap_n = cap_n
        self._old = self._new = NO_FORCE
        self._from_s, self._until_s = -inf, -inf
        self._hand = (0.0, 0.0, 0.0, 0.0)  # the last position and velocity
        self.new_law_was_capped = False

    def change(self, t: float, law: LinearForce, ramp_s: float) -> None:
        """Begin the change to a new law, from whatever acts now. `ramp_s` is above zero."""
        if law == self._new:
            return  # a ramp that is under way keeps its pace
        if t < self._until_s:  # in the middle of a ramp: go on from the blend that acts now
            old, new = self._within_cap(self._old), self._within_cap(self._new)
            self._old = old.towards(new, self._progress(t))
        else:
            self._old = self._new
        self._new, self._from_s, self._until_s = law, t, t + ramp_s

    def is_idle(self, t: float) -> bool:
        """Whether there is no force, wherever the hand may go."""
        return t >= self._until_s and self._new == NO_FORCE

    def force(self, t: float, x: float, y: float, vx: float, vy: float) -> XY:
        """The force at this time."""
        fx, fy = self._new.force(x, y, vx, vy)
        self._hand, self.new_law_was_capped = (x, y, vx, vy), False
        if t >= self._until_s:
            return fx, fy
        self.new_law_was_capped = hypot(fx, fy) > self._cap_n
        fx, fy = capped(fx, fy, self._cap_n)
        old_x, old_y = capped(*self._old.force(x, y, vx, vy), self._cap_n)
        share = self._progress(t)
        return old_x + share * (fx - old_x), old_y + share * (fy - old_y)

    def _within_cap(self, law: LinearForce) -> LinearForce:
        """A law, weakened as the cap weakens it where the hand is."""
        size = hypot(*law.force(*self._hand))
        return NO_FORCE.towards(law, self._cap_n / size) if size > self._cap_n else law

    def _progress(self, t: float) -> float:
        """How far the change to the new law has come, from 0 to 1."""
        return (t - self._from_s) / (self._until_s - self._from_s) if t > self._from_s else 0.0


def filter_weight(seconds: float) -> float:
    """The weight, from 0 to 1, that the filter gives a new velocity after a tick this long."""
    return -expm1(-2 * pi * VELOCITY_FILTER_HZ * seconds)  # expm1(x) is exp(x) - 1, but more exact


class VelocityFilter:
    """The hand's velocity: the difference of two positions, smoothed by a first-order filter."""

    __slots__ = ("t", "vx", "vy", "x", "y")

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        """Take the next position as that of a hand at rest."""
        self.t = self.x = self.y = nan
        self.vx = self.vy = 0.0

    def take(self, t: float, x: float, y: float) -> None:
        """Take in a position, and update `vx` and `vy`."""
        seconds = t - self.t
        if seconds > 0:  # false for the first position, when `self.t` is NaN
            weight = filter_weight(seconds)
            self.vx += weight * ((x - self.x) / seconds - self.vx)
            self.vy += weight * ((y - self.y) / seconds - self.vy)
        self.t, self.x, self.y = t, x, y
