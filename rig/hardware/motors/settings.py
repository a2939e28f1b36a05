"""Read and check the `motors` section of a rig file. Nothing else can set the guard's limits.

`read_motors` checks the section against `_MotorsSection` and returns it as `Motors`. It refuses a
driver that has no watchdog or does not suit the geometry, and a stiffness or damping that the robot
could not hold steady. docs/motors.md explains each setting at more length.

A `Node` is a value of the file's YAML that knows its own line, for error messages.
"""

from dataclasses import dataclass
from math import hypot
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from rig.errors import InputError
from rig.files.models import Force, Length, Model, Rate, Speed, Stiffness, Time, Viscosity, validate
from rig.files.nodes import Node
from rig.forces.feasible import refuse_unstable_pair
from rig.forces.limits import Fence, Limits
from rig.hardware.driver import Driver
from rig.hardware.geometry import Arm, Cartesian, Geometry, IgnoreCase, Knob
from rig.hardware.motors.robot import LONGEST_WATCHDOG_S, Mass, Robot

_DEFAULTS = Limits(Fence(0, 0, 0, 0))  # for its default values; the fence has none, and is a dummy
_FenceSide = Annotated[Length, Field(ge=-2, le=2)]


class _FenceSection(Model):
    """The fence's sides, measured from the start position: x is [left, right], y [near, far]."""

    x: tuple[_FenceSide, _FenceSide]
    y: tuple[_FenceSide, _FenceSide] | None = None  # a knob has none

    @field_validator("x", "y")
    @classmethod
    def _around_the_start(cls, sides: tuple[float, float]) -> tuple[float, float]:
        if not sides[0] < 0 < sides[1]:
            hint = "Measure both sides from it, the negative one first, like [-15 cm, 15 cm]."
            raise ValueError(f"The start position must lie inside the fence. {hint}")
        return sides


class _HandleSection(Model):
    """The robot's own mass and damping, as they are felt at the handle."""

    mass: Mass = Field(_DEFAULTS.handle_mass_kg, ge=0.01, le=100)
    damping: Viscosity = Field(_DEFAULTS.handle_damping_ns_m, ge=0.1, le=100)


class _GuideSection(Model):
    """The spring and damper with which the robot carries the hand, or holds it in its plane."""

    stiffness: Stiffness = Field(_DEFAULTS.guide_stiffness_n_m, ge=100)
    damping: Viscosity = Field(_DEFAULTS.guide_damping_ns_m, ge=0)


class ForceSensor(Model):
    """Two channels that give the handle's force on the hand: `scale * (value - zero)`."""

    channels: tuple[str, str]
    scale: tuple[Force, Force]  # for each volt or count
    zero: tuple[float, float] = (0.0, 0.0)
    # A sensor may be fixed to an arm's lower link, which carries the handle. The first channel then
    # points outwards along that link, and the second to its left.
    turns_with: Annotated[Literal["nothing", "lower_link"], IgnoreCase] = "nothing"

    @field_validator("scale")
    @classmethod
    def _not_zero(cls, scale: tuple[float, float]) -> tuple[float, float]:
        if 0 in scale:
            raise ValueError("This cannot be 0. Give the force for one volt or one count.")
        return scale


class _MotorsSection(Model):
    """The section `motors`, as the rig file has it."""

    fence: _FenceSection
    max_force: Force = Field(_DEFAULTS.max_force_n, ge=1, le=200)
    max_speed: Speed = Field(_DEFAULTS.max_speed_m_s, ge=0.1, le=3)
    # The least time over which a force may come on or go off.
    shortest_ramp: Time = Field(_DEFAULTS.shortest_ramp_s, ge=0.002, le=1)
    # The damping that acts, in place of the paradigm's forces, outside the fence or above
    # `max_speed`.
    safe_damping: Viscosity = Field(_DEFAULTS.safe_damping_ns_m, ge=1)
    gravity_compensation: tuple[Force, Force] = (0.0, 0.0)
    # How long one of the device's channels, such as an encoder's count, may stay exactly the same
    # under force before it is taken to have failed.
    frozen_after: Time = Field(0.5, ge=0.05, le=2)
    rate: Rate = Field(_DEFAULTS.rate_hz, ge=1000, le=4000)  # of the force process's ticks
    # From reading a position until the force that was computed from it acts.
    delay: Time = Field(_DEFAULTS.delay_s, ge=0, le=0.01)
    handle: _HandleSection = Field(default={}, validate_default=True)
    guide: _GuideSection = Field(default={}, validate_default=True)
    force_sensor: ForceSensor | None = None

    @model_validator(mode="after")
    def _room_under_max_force(self) -> Self:
        if hypot(*self.gravity_compensation) >= self.max_force:
            raise ValueError("'gravity_compensation' takes all of 'max_force'. Raise that.")
        return self

    def limits(self, axes: int) -> Limits:
        """These settings as the guard takes them. `axes` is 1 for a knob, and otherwise 2."""
        return Limits(
            fence=Fence(*self.fence.x, *(self.fence.y or (0.0, 0.0))),
            max_force_n=self.max_force,
            max_speed_m_s=self.max_speed,
            shortest_ramp_s=self.shortest_ramp,
            safe_damping_ns_m=self.safe_damping,
            gravity_compensation_n=self.gravity_compensation,
            guide_stiffness_n_m=self.guide.stiffness,
            guide_damping_ns_m=self.guide.damping,
            rate_hz=self.rate,
            delay_s=self.delay,
            handle_mass_kg=self.handle.mass,
            handle_damping_ns_m=self.handle.damping,
            axes=axes,
        )


@dataclass(frozen=True)
class Motors:
    """What a rig file says of one hand's motors. `sensor` is None if it has no force sensor."""

    limits: Limits
    frozen_after_s: float
    sensor: ForceSensor | None


def read_motors(node: Node, driver: Driver[Any] | None, geometry: Geometry | None) -> Motors:
    """Read and check a `motors` section. The mock rig has no driver and no geometry."""
    if not isinstance(node.value, dict) or "fence" not in node.fields():
        hint = "Add one, like 'fence: {x: [-15 cm, 15 cm], y: [-5 cm, 20 cm]}'."
        raise node.error("Motors need a fence, outside which they only damp.", hint)
    section, fields = validate(_MotorsSection, node), node.fields()
    axes = geometry.axes if geometry else 2
    if axes == 2 and section.fence.y is None:
        raise fields["fence"].error("'y' is missing.", "Add it, like 'y: [-5 cm, 20 cm]'.")
    if axes == 1 and (section.fence.y or section.gravity_compensation[1]):
        raise node.error("A knob moves along x only.", "Remove what is given for y.")
    if driver is not None:
        _check_driver(node, driver, geometry)
    if section.force_sensor is not None:
        _check_sensor(fields["force_sensor"], section.force_sensor, driver, geometry)

    limits = section.limits(axes)
    # The stiffness and damping of each force that the rig file itself sets.
    stiffness_and_damping = {
        "safe_damping": (0.0, limits.safe_damping_ns_m),
        "guide": (limits.guide_stiffness_n_m, limits.guide_damping_ns_m),
    }
    for name, (stiffness, damping) in stiffness_and_damping.items():
        try:
            refuse_unstable_pair(stiffness, damping, limits)
        except InputError as error:
            raise fields.get(name, node).error(
                error.problem, f"{error.hint} This is set by '{name}'."
            ) from None
    return Motors(limits, section.frozen_after, section.force_sensor)


def _check_driver(node: Node, driver: Driver[Any], geometry: Geometry | None) -> None:
    """Refuse a driver that has no motors or no watchdog, or does not suit the geometry."""
    if not isinstance(driver, Robot):
        hint = "Use the driver nidaq-motors, force-dimension or a Robot of your own."
        raise node.error("This device's driver drives no motors.", hint)
    if driver.watchdog_s is None or not 0 < driver.watchdog_s <= LONGEST_WATCHDOG_S:
        raise node.error(
            f"This driver has no watchdog of {1000 * LONGEST_WATCHDOG_S:g} ms or less, so a "
            "crash would leave the motors pushing.",
            "Have the hardware cut the motors by itself, and give the driver's 'watchdog_s'.",
        )
    if not isinstance(geometry, Cartesian | Arm | Knob):
        raise node.error("Motors cannot drive this geometry.", "Use cartesian, arm or knob.")
    needed = "force" if isinstance(geometry, Cartesian) else "torque"
    if driver.effort not in (needed, "either"):
        problem = f"This geometry's motors give a {needed}, and the device's a {driver.effort}."
        raise node.error(problem, "Check the geometry's 'kind' and the device's settings.")
    if driver.motor_count != geometry.axes:
        problem = f"The geometry needs {geometry.axes} motors; the device has {driver.motor_count}."
        raise node.error(problem, "Give one motor for each of the geometry's channels.")


def _check_sensor(
    node: Node, sensor: ForceSensor, driver: Driver[Any] | None, geometry: Geometry | None
) -> None:
    """Refuse a force sensor that does not suit the device's channels or the geometry."""
    if driver is None:
        raise node.error("The mock rig opens no device.", "Remove 'force_sensor'.")
    for name in sensor.channels:
        if name not in driver.channels:
            hint = f"Its channels are: {', '.join(driver.channels)}."
            raise node.fields()["channels"].error(f"'{name}' is no channel of the device.", hint)
    if sensor.turns_with == "lower_link" and not isinstance(geometry, Arm):
        raise node.fields()["turns_with"].error("Only an arm has a lower link.", "Remove this.")
