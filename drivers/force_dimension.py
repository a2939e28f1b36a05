"""The driver `force-dimension`: a Force Dimension robot (omega, delta, sigma) or a Novint Falcon.

It uses the maker's software development kit (SDK), whose module of calls to the device is named
`dhd`. `rig.hardware.motors.robot.Robot` says what each method must do.

These robots move in three dimensions. The SDK's axes are x towards the user, y to the right and z
up, in metres. The setting `plane` chooses the two in which the hand reaches, which become the
channels x and y. The third becomes the channel z, along which the handle is held still.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import Field

from rig.files.models import Model
from rig.hardware.driver import library, refuse
from rig.hardware.geometry import Cartesian, Geometry, IgnoreCase
from rig.hardware.motors.robot import LONGEST_WATCHDOG_S, MotorsCut, Robot, Watchdog

WATCHDOG_STEP_S = 125e-6  # the unit in which the SDK sets the watchdog
MOTOR_SATURATED = 2  # what `setForce` returns if a motor cannot give the force
# `push` must return the share of the force that was given. The SDK says that it has weakened a
# force, but not by how much. A share just under 1 has the tick logged as limited.
UNKNOWN_SHARE = 1 - 1e-9
# For each channel, the SDK's axis (0 is x) and a sign. The channels point to the right, up the
# screen, and out of the plane.
PLANES = {"horizontal": ((1, 1), (0, -1), (2, 1)), "vertical": ((1, 1), (2, 1), (0, 1))}
# Why the device has switched its forces off, by the SDK's code for that (ForceOffCause).
CUT_REASONS = {
    1: "The device's force button was pressed.",
    2: "The device braked, because it moved too fast.",
    3: "The device's watchdog expired.",
    5: "The device's USB cable came out.",
    6: "The device's dead-man switch was let go.",
}
_INSTALL_HINT = (
    "Run 'pip install reachrig[force-dimension]', install the maker's SDK, 3.16 or later, and "
    "set the variable FDSDK to its folder."
)


class ForceDimensionOptions(Model):
    """The settings of `driver: force-dimension`."""

    index: int = Field(0, ge=0, le=15)  # among the devices that are plugged in
    plane: Annotated[Literal["horizontal", "vertical"], IgnoreCase] = "horizontal"
    dead_man: bool = False  # True: forces act only while the handle's button is held down
    watchdog: Watchdog = LONGEST_WATCHDOG_S


class ForceDimension(Robot[ForceDimensionOptions]):
    """Reads and drives the device. While it is enabled, the SDK carries the device's weight."""

    Options = ForceDimensionOptions
    channels = ("x", "y", "z")
    plane_channel = "z"
    effort = "force"
    factory_calibrated = True

    def __init__(self, options: ForceDimensionOptions) -> None:
        super().__init__(options)
        self.watchdog_s = options.watchdog
        self._axes = PLANES[options.plane]
        self._id = -1  # the SDK's number for the open device; negative if none is open
        self._position, self._force = [0.0] * 3, [0.0] * 3

    def default_geometry(self) -> Geometry:
        """Metres from the middle of the workspace."""
        return Cartesian.model_validate({"kind": "cartesian", "scale": 1.0})

    def open(self) -> None:
        """Open the device with its forces off, and check that it knows its zero."""
        sdk = library("forcedimension_core", _INSTALL_HINT)
        self._dhd, self._status = sdk.dhd, sdk.containers.Status()
        self._id = self._dhd.openID(self.options.index)
        if self._id < 0:
            problem = (
                f"No such Force Dimension device can be opened: {self._dhd.errorGetLastStr()}."
            )
            raise refuse("index", problem, "Plug it in, switch it on, and close its other users.")
        self.disable()
        self._check(self._dhd.getStatus(self._status, self._id))
        if self._status.reset:  # it has not been calibrated since it was switched on
            hint = "Put the handle in its calibration pit, until the light stops blinking."
            raise refuse(
                "driver", "The device has not found its zero since it was switched on.", hint
            )
        if self.max_force_n:  # set only when the motors are to be used
            self._set_up_safety()

    def _set_up_safety(self) -> None:
        """Set the device's own force limit, gravity compensation and watchdog."""
        dhd = self._dhd
        self._check(dhd.setMaxForce(self.max_force_n, self._id))
        self._check(dhd.setGravityCompensation(True, self._id))
        steps = round(self.options.watchdog / WATCHDOG_STEP_S)
        dhd.expert.enableExpertMode()
        dhd.expert.setWatchdog(steps, self._id)
        if dhd.expert.getWatchdog(self._id) != steps:
            problem = "This device has no watchdog, so a crash would leave the motors pushing."
            raise refuse("watchdog", problem, "It needs firmware 3.0 or later.")

    def sense(self) -> Sequence[float]:
        """The position along each channel, in metres."""
        position = self._position
        self._check(self._dhd.getPosition(position, self._id))
        return [sign * position[axis] for axis, sign in self._axes]

    def switch_is_held(self) -> bool:
        """Whether the handle's button is held, if it is to be a dead-man switch."""
        return not self.options.dead_man or self._check(self._dhd.getButton(0, self._id)) == 1

    def enable(self) -> None:
        """Set the force to zero, and switch forces on. The device's watchdog runs meanwhile."""
        self._check(self._dhd.setForce((0.0, 0.0, 0.0), self._id))
        self._check(self._dhd.enableForce(True, self._id))

    def push(self, efforts: Sequence[float]) -> float:
        """Send the force, which restarts the watchdog, and see that the forces are still on.

        `efforts` are the newtons along each channel.
        """
        force, dhd = self._force, self._dhd
        for (axis, sign), effort in zip(self._axes, efforts, strict=True):
            force[axis] = sign * effort
        saturated = self._check(dhd.setForce(force, self._id)) == MOTOR_SATURATED
        self._check(dhd.getStatus(self._status, self._id))
        if not self._status.force:
            cause = self._status.forceoffcause
            raise MotorsCut(CUT_REASONS.get(cause, "The device switched its forces off."))
        return UNKNOWN_SHARE if saturated else 1.0

    def disable(self) -> None:
        """Switch the forces off and the brakes on."""
        self._check(self._dhd.stop(self._id))

    def close(self) -> None:
        """Brake, and close the device."""
        if self._id >= 0:
            with suppress(OSError):
                self.disable()
            self._dhd.close(self._id)
            self._id = -1

    def _check(self, result: Any) -> int:
        """Return the result of a call of the SDK, or raise OSError if it is negative: a failure."""
        if result < 0:
            raise OSError(self._dhd.errorGetLastStr())
        return int(result)
