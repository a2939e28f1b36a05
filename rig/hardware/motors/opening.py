"""Open a rig's robot, and see to it that its motors are off before it is closed.

The force process and commissioning both use `with open_servo(rig) as servo`. The `Servo` is the
object that, on each tick, reads the robot's position and sends it a force.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from time import perf_counter

from rig.hardware.config import Rig
from rig.hardware.motors.robot import Robot
from rig.hardware.motors.servo import Servo


@contextmanager
def open_servo(rig: Rig, clock: Callable[[], float] = perf_counter) -> Iterator[Servo]:
    """Open the robot of a rig with one hand, and give its `Servo`, with the motors off.

    Raises InputError if the robot cannot be opened.
    """
    assert rig.device is not None and rig.motors is not None
    robot = rig.device.build()
    assert isinstance(robot, Robot), "load_rig refuses motors on any other driver"
    robot.max_force_n = rig.motors.limits.max_force_n
    geometry = rig.geometry or robot.default_geometry()
    assert geometry is not None
    try:
        try:
            robot.open()
            robot.disable()
        except Exception as error:
            raise rig.device.explain(error) from None
        yield Servo(robot, geometry, rig.motors, clock)
    finally:
        # A disconnected device fails at both of these, but its watchdog has cut the motors by now.
        with suppress(Exception):
            robot.disable()
        with suppress(Exception):
            robot.close()
