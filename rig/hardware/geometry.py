"""The geometries, which turn a device's counts into metres: x to the right, y away from the body.

Each subclass of `Geometry` holds the settings of one `kind` under `geometry` in a rig file, and its
`mapping` returns the function that does the conversion. A channel's raw value is called its count,
even if it is in volts or pixels. In the formulas, `u` and `v` are the counts of the two channels,
and `u0` and `v0` are their counts at the start position.

The module also has two annotations that drivers use for their settings: `OneOrMore` and
`IgnoreCase`.
"""

import math
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from rig.files.models import Angle, Length, Model

Point = tuple[float, float]
CountsToMetres = Callable[..., Point]  # takes one count for each of the geometry's channels


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _as_pair(value: Any) -> Any:
    """Read a single value as that value for both axes."""
    return value if isinstance(value, list | tuple) else [value, value]


def _not_zero(value: float) -> float:
    if value == 0:
        raise ValueError("This cannot be 0. Give its size, with a minus sign to turn it round.")
    return value


# Written as `Annotated[TYPE, OneOrMore]`, these make pydantic convert a setting before checking it.
OneOrMore = BeforeValidator(_as_list)  # a single value is read as a list of one
IgnoreCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
NonZero = Annotated[float, AfterValidator(_not_zero)]
NonZeroPair = Annotated[tuple[NonZero, NonZero], BeforeValidator(_as_pair)]
LinkLength = Annotated[Length, Field(gt=0, le=2)]  # of one of an arm's two links, in metres


class Geometry(Model):
    """How a device's channels become a position. Each kind of linkage has a subclass."""

    axes: ClassVar[int] = 2  # how many channels it takes

    kind: str = ""
    channels: Annotated[tuple[str, ...], OneOrMore] = ()  # empty: x and y, or else the first ones
    origin: Annotated[tuple[float, ...], OneOrMore] = ()  # the counts at the start position
    home: Annotated[tuple[float, ...], OneOrMore] = ()  # the counts that homing sets; empty: origin
    calibrated: str = ""  # the date of the last calibration

    @field_validator("channels", "origin", "home")
    @classmethod
    def _one_for_each_axis(cls, value: tuple[Any, ...]) -> tuple[Any, ...]:
        if len(value) != cls.axes:
            form = "one value" if cls.axes == 1 else "two, like [a, b]"
            raise ValueError(f"This has {len(value)} of {cls.axes} values. Give {form}.")
        return value

    @property
    def start_counts(self) -> tuple[float, ...]:
        """The counts at the start position."""
        return self.origin or (0.0,) * self.axes

    @property
    def home_counts(self) -> tuple[float, ...]:
        """The counts that homing gives to the home position."""
        return self.home or self.start_counts

    def mapping(self) -> CountsToMetres:
        """Return the function from counts to metres. It runs on every reading, so keep it quick."""
        raise NotImplementedError


class Cartesian(Geometry):
    """Two straight axes: position = scale · (counts - origin).

    `scale` is one length, one for each axis, or a matrix.
    """

    scale: tuple[tuple[Length, Length], tuple[Length, Length]]

    @field_validator("scale", mode="before")
    @classmethod
    def _as_matrix(cls, value: Any) -> Any:
        value = _as_pair(value)
        if len(value) != 2:
            raise ValueError("Give one length, two as [x, y], or two rows of two.")
        x, y = value
        return value if isinstance(x, list | tuple) else [[x, 0.0], [0.0, y]]

    @field_validator("scale")
    @classmethod
    def _spans_the_plane(cls, value: tuple[Point, Point]) -> tuple[Point, Point]:
        (x_per_u, x_per_v), (y_per_u, y_per_v) = value
        if x_per_u * y_per_v == x_per_v * y_per_u:  # the determinant is 0
            raise ValueError("This puts every position on one line. Give the length of a count.")
        return value

    def mapping(self) -> CountsToMetres:
        """The function from counts to metres."""
        (x_per_u, x_per_v), (y_per_u, y_per_v) = self.scale
        u0, v0 = self.start_counts

        def position(u: float, v: float) -> Point:
            x = x_per_u * (u - u0) + x_per_v * (v - v0)
            y = y_per_u * (u - u0) + y_per_v * (v - v0)
            return x, y

        return position


class Arm(Geometry):
    """Two links in the plane: the upper from the base to the elbow, the lower on to the handle.

    The first joint's angle is the upper link's direction. In a serial arm the second is the elbow's
    bend, measured from the upper link. In a parallelogram it is the lower link's own direction.
    """

    linkage: Annotated[Literal["serial", "parallelogram"], IgnoreCase]
    lengths: tuple[LinkLength, LinkLength]
    angles: tuple[Angle, Angle]  # of the joints, at the start position
    counts_per_turn: NonZeroPair  # positive: the counts rise counter-clockwise

    def mapping(self) -> CountsToMetres:
        """The function from counts to metres."""
        upper_m, lower_m = self.lengths
        first_angle, second_angle = map(math.radians, self.angles)
        radians_per_u, radians_per_v = (math.tau / counts for counts in self.counts_per_turn)
        u0, v0 = self.start_counts
        serial = self.linkage == "serial"

        def handle(u: float, v: float, x0: float = 0.0, y0: float = 0.0) -> Point:
            """The handle's position relative to (x0, y0), with the arm's base at (0, 0)."""
            upper_direction = first_angle + (u - u0) * radians_per_u
            lower_direction = second_angle + (v - v0) * radians_per_v
            if serial:
                lower_direction += upper_direction
            x = upper_m * math.cos(upper_direction) + lower_m * math.cos(lower_direction)
            y = upper_m * math.sin(upper_direction) + lower_m * math.sin(lower_direction)
            return x - x0, y - y0

        x0, y0 = handle(u0, v0)
        return lambda u, v: handle(u, v, x0, y0)


class Knob(Geometry):
    """A rotary knob. Turning it clockwise moves to the right."""

    axes: ClassVar[int] = 1

    counts_per_turn: NonZero  # positive: the counts rise clockwise
    per_degree: Length = Field(0.002, gt=0)  # how far the position moves for a degree of turn

    def mapping(self) -> CountsToMetres:
        """The function from counts to metres."""
        (u0,) = self.start_counts
        metres_per_count = 360 * self.per_degree / self.counts_per_turn
        return lambda u: ((u - u0) * metres_per_count, 0.0)


class Joystick(Geometry):
    """A stick with two axes. Full travel along an axis is `radius` from the start."""

    radius: Length = Field(0.12, gt=0, le=2)
    travel: NonZeroPair = (1.0, 1.0)  # the change in counts from rest to full right, full forward

    def mapping(self) -> CountsToMetres:
        """The function from counts to metres."""
        u0, v0 = self.start_counts
        metres_per_u, metres_per_v = (self.radius / counts for counts in self.travel)
        return lambda u, v: ((u - u0) * metres_per_u, (v - v0) * metres_per_v)


GEOMETRIES: dict[str, type[Geometry]] = {
    "cartesian": Cartesian,
    "arm": Arm,
    "knob": Knob,
    "joystick": Joystick,
}
