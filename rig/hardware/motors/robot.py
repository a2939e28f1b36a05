"""`Robot`, the base class of drivers with motors, and the types of their settings.

On each tick of the force loop, `servo.Servo` calls a robot's `sense` and, while the motors are on,
its `push`. `enable` and `disable` switch the motors on and off. docs/robots.md has an example.

Every robot must have a watchdog, and may also have a dead-man switch. To feed the watchdog is to
restart its timer, which each `push` does.
"""

import re
from collections.abc import Sequence
from time import sleep
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from rig import units
from rig.files.models import Time
from rig.hardware.driver import NO_CLOCK, Driver, Report, Settings

# If the program hangs, its last force goes on until the watchdog runs out. In 20 ms, 10 N moves a
# free 1 kg handle by 2 mm. In 100 ms it would move it by 50 mm.
LONGEST_WATCHDOG_S = 0.02
Watchdog = Annotated[Time, Field(ge=0.005, le=LONGEST_WATCHDOG_S)]


def _measured_in(sizes: dict[str, float]) -> BeforeValidator:
    """Make a pydantic validator that reads a text like '500 g' as a number.

    It is for the quantities that only a robot has. `sizes` gives the size of each unit, measured in
    the first of them.
    """

    def read(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        number, unit = units.split(value) or (0.0, "")
        for name, size in sizes.items():
            # Case, spaces and signs of multiplication are ignored, so that 'N·m' is 'Nm'.
            if name.casefold() == re.sub(r"[ .·⋅*-]", "", unit).casefold():
                return number * size
        raise ValueError(f"'{value}' cannot be used. Write it like '1.5 {next(iter(sizes))}'.")

    return BeforeValidator(read)


Mass = Annotated[float, _measured_in({"kg": 1.0, "g": 1e-3})]
Torque = Annotated[float, _measured_in({"Nm": 1.0, "Ncm": 1e-2, "mNm": 1e-3})]


class MotorsCut(Exception):
    """The hardware has switched its motors off by itself. The message is a sentence saying why."""


class Robot(Driver[Settings]):
    """A device that measures the handle's position and pushes on it.

    There is a motor for each channel of the geometry. A motor's effort is its force in newtons
    along a straight axis, or its torque in newton metres about a joint, and **a positive effort
    makes that channel rise**. Any exception but `MotorsCut` means that the device is disconnected,
    and it is opened again.
    """

    blocks = True  # its calls may have to wait for the device
    # After this long without a `push`, the hardware itself must switch the motors off.
    watchdog_s: float | None = None
    motor_count = 2
    effort: Literal["force", "torque", "either"] = "either"  # must suit the geometry
    # For a robot that moves in three dimensions: the channel, in metres, that points out of the
    # plane of the reaches. The handle is held still along it, and its effort comes last in `push`.
    plane_channel: str | None = None
    factory_calibrated = False  # True: its metres and newtons need no measuring
    max_force_n = 0.0  # set by reachrig before `open`, for a device that can limit its own force

    def sense(self) -> Sequence[float]:
        """A value for each channel, measured now and not taken from a buffer."""
        raise NotImplementedError

    def enable(self) -> None:
        """Set the efforts to zero, start the watchdog, and only then power the motors."""
        raise NotImplementedError

    def push(self, efforts: Sequence[float]) -> float:
        """Send the efforts, and feed the watchdog. Nothing else may feed it.

        If a motor cannot give its effort, scale all of them down by one factor, so that the force
        keeps its direction. Returns that factor, which is usually 1. Raises `MotorsCut` once the
        watchdog has run out.
        """
        raise NotImplementedError

    def disable(self) -> None:
        """Cut the power, apply any brakes, and set the efforts to zero. It may be called twice."""
        raise NotImplementedError

    def switch_is_held(self) -> bool:
        """Whether the dead-man switch is held. A device with none says that it is."""
        return True

    def read(self) -> Sequence[Report]:
        """One sample, for a rig file with no `motors`, in which this is a plain position device."""
        sleep(0.001)
        return [(NO_CLOCK, *self.sense())]
