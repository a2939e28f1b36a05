"""One tick of a real robot: read the position, compute the force and write it, in that order.

The force process and commissioning both drive a robot through a `Servo`. It has a `Controller`
(`rig.forces`) compute the force on the handle and pass it through the guard. The geometry's
Jacobian (see `linkage`) then turns that force into each motor's effort, which is its force or
torque. The servo also switches the motors off if the device fails, a tick comes too late or an
encoder stops counting.

A robot that moves in three dimensions has a `plane_channel`, which points out of the plane of the
reaches. The servo holds it where it was when the motors came on.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from math import hypot, isfinite, nan
from time import perf_counter
from typing import Any

from rig.forces.controller import Controller
from rig.forces.fields import XY
from rig.forces.law import VelocityFilter
from rig.forces.records import ForceRow
from rig.hardware.geometry import Geometry
from rig.hardware.hand_config import channel_indices
from rig.hardware.motors.frozen import FreezeDetector
from rig.hardware.motors.linkage import Linkage
from rig.hardware.motors.robot import MotorsCut, Robot
from rig.hardware.motors.settings import Motors

_FORCE_X, _LIMITED = ForceRow._fields.index("force_x_n"), ForceRow._fields.index("limited")


class Servo:
    """Drives an open robot through the guard. It is the only code that sends a robot a force.

    `values` are the newest raw channels. `zero_uncertain` is set when the counts have jumped or
    frozen, so that homing may no longer hold. It stays set until the caller clears it.
    """

    def __init__(
        self,
        robot: Robot[Any],
        geometry: Geometry,
        motors: Motors,
        clock: Callable[[], float] = perf_counter,
    ) -> None:
        self.robot, self.limits, self.linkage = robot, motors.limits, Linkage(geometry)
        self.controller = Controller(motors.limits)
        self.guard = self.controller.guard
        self.values: Sequence[float] = ()
        self.homed = self.zero_uncertain = False
        self.watches_for_freezing = True  # False in commissioning, while a gauge holds the handle
        self._motors, self._clock = motors, clock
        self._watchdog_s, self._tick_s = robot.watchdog_s or 0.0, 1 / motors.limits.rate_hz
        channels = tuple(robot.channels)
        self._indices = channel_indices(geometry, channels)
        # For each of the geometry's channels: its index in `values`, and its homing offset.
        self._indices_and_offsets = [(index, 0.0) for index in self._indices]
        self._sensor_indices = (
            [channels.index(name) for name in motors.sensor.channels] if motors.sensor else []
        )
        self._plane_index = channels.index(robot.plane_channel) if robot.plane_channel else None
        # Where the plane channel is to be held, and the filter that gives its velocity.
        self._plane_m, self._plane_motion = 0.0, VelocityFilter()
        self._freeze_detectors: list[FreezeDetector] = []
        self._powered = False
        self._read_s = nan  # when the robot was last read
        self._hand: XY = (nan, nan)

    def counts(self) -> list[float]:
        """The newest counts of the geometry's channels, with the homing offsets added."""
        return [self.values[index] + offset for index, offset in self._indices_and_offsets]

    def set_zero(self, offsets: Sequence[float] | None) -> None:
        """Set the offsets that homing found, or None if they are no longer known.

        Either way, motors that are on are switched off.
        """
        self.guard.fault("The device has to be homed again.")
        self.homed, self._hand = offsets is not None, (nan, nan)
        if offsets is not None:
            self._indices_and_offsets = list(zip(self._indices, offsets, strict=True))
            self.controller.forget_position()

    def enable(self) -> str:
        """Switch the motors on. Returns why that cannot be done now, or '' if it was."""
        if self.guard.enabled:
            return ""
        if not self.homed:
            return "The motors stay off until the device has been homed."
        if not self.limits.fence.holds(*self._hand):
            return "The motors stay off until the handle is inside the fence."
        self.cut_power()
        self._freeze_detectors = [
            FreezeDetector(self._motors.frozen_after_s) for _ in self._indices_and_offsets
        ]
        if self._plane_index is not None:
            self._plane_m = self.values[self._plane_index]
            self._plane_motion.forget()
        self._powered = True  # first, so that an `enable` that fails half-way is undone
        try:
            self.robot.enable()
        except MotorsCut as cut:
            self.cut_power()
            return f"The motors stay off. {cut}"
        self.guard.enable()
        self._read_s = self._clock()
        return ""

    def tick(self) -> tuple[float, ...]:
        """Read, compute and write. Returns the fields of a `ForceRow`.

        If the device fails, the motors are disabled before its exception is passed on.
        """
        try:
            return self._tick()
        except BaseException:
            self.guard.fault("The device stopped answering.")
            self._hand = (nan, nan)
            self.controller.forget_position()
            with suppress(Exception):  # if this fails too, the watchdog is left to do it
                self.cut_power()
            raise

    def cut_power(self) -> None:
        """Disable the motors now, if they are powered."""
        if self._powered:
            self._powered = False
            self.robot.disable()

    def _tick(self) -> tuple[float, ...]:
        robot, guard = self.robot, self.guard
        t = self._read()
        counts = self.counts()
        self._hand = x, y = self.linkage.position(*counts)
        jacobian = self.linkage.jacobian(counts, x, y)
        if guard.enabled:
            guard.hold_switch(robot.switch_is_held())  # the dead-man switch
            if self.watches_for_freezing:
                self._watch_for_freezing(t, counts, jacobian)
        row = self.controller.step(t, x, y, *self._measured_force(jacobian))
        if guard.leapt:  # the position jumped further than an arm can move
            self.zero_uncertain = True
        if not guard.enabled:
            self.cut_power()
            return row

        fx, fy = self.controller.output
        efforts = [column_x * fx + column_y * fy for column_x, column_y in jacobian]
        if self._plane_index is not None:
            motion = self._plane_motion
            # The filter is made for x and y, so this one channel goes in as its x.
            motion.take(t, self.values[self._plane_index] - self._plane_m, 0.0)
            efforts.append(guard.hold_plane(motion.x, motion.vx))
        try:
            # `share` is the part of the force that the motors could give: 1 for all of it.
            share = robot.push(efforts)
        except MotorsCut as cut:
            guard.fault(str(cut))
            self.cut_power()
            share = 0.0
        return row if share >= 1 else _weakened(row, share)

    def _read(self) -> float:
        """Read the channels into `values`, and return the time at which they were read.

        If the last reading was longer ago than the watchdog allows, the motors are switched off.
        """
        t = self._clock()
        values = self.robot.sense()
        now = self._clock()
        if now - t > self._tick_s:
            # Nothing says when in that long call the reading was taken, so take another.
            t, values = now, self.robot.sense()
            now = self._clock()
        if len(values) != len(self.robot.channels) or not isfinite(sum(values)):
            raise ValueError("it did not give a finite number for each channel")
        if now - self._read_s > self._watchdog_s:
            late_ms = 1000 * (now - self._read_s)
            self.guard.fault(f"The force loop was held up for {late_ms:.0f} ms.")
        self.values, self._read_s = values, t
        return t

    def _watch_for_freezing(self, t: float, counts: list[float], jacobian: list[XY]) -> None:
        """Switch the motors off if a channel has stopped counting."""
        fx, fy = self.controller.output
        # Leave out the gravity compensation: under that alone, an untouched handle does stand
        # still.
        support_x, support_y = self.guard.support
        for axis, (column_x, column_y) in enumerate(jacobian):
            length = hypot(column_x, column_y)
            force_n = abs(column_x * (fx - support_x) + column_y * (fy - support_y)) / (length or 1)
            metres_per_count = length * self.linkage.count_sizes[axis]
            if self._freeze_detectors[axis].is_frozen(t, counts[axis], metres_per_count, force_n):
                channel = self.robot.channels[self._indices[axis]]
                self.guard.fault(f"The channel {channel} stopped counting.")
                self.zero_uncertain = True

    def _measured_force(self, jacobian: list[XY]) -> XY:
        """The force that the handle's sensor measures along x and y, or NaN if there is none."""
        sensor = self._motors.sensor
        if sensor is None:
            return nan, nan
        first = sensor.scale[0] * (self.values[self._sensor_indices[0]] - sensor.zero[0])
        second = sensor.scale[1] * (self.values[self._sensor_indices[1]] - sensor.zero[1])
        if sensor.turns_with == "nothing":
            return first, second
        # The sensor turns with the arm's lower link, so rotate its force into x and y.
        along_x, along_y = self.linkage.lower_link_direction(jacobian)
        return first * along_x - second * along_y, first * along_y + second * along_x


def _weakened(row: tuple[float, ...], share: float) -> tuple[float, ...]:
    """Correct a `ForceRow`'s fields, when the motors could give only this share of the force."""
    fields = list(row)
    fields[_FORCE_X] *= share
    fields[_FORCE_X + 1] *= share  # force_y_n
    fields[_LIMITED] = 1.0
    return tuple(fields)
