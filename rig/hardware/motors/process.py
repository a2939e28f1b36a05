"""The force process: it owns one robot, and keeps ticking whatever the other processes are doing.

`ForceLink`, in the control process, starts `run` here. On each tick the `Servo` reads the robot,
computes the force and writes it. Only then does the loop read the control process's orders (see
`messages`), and it carries out only a few in a tick. So that no tick is late, it never uses the
disk or waits for a lock, and Python's garbage collection is off.

The control process sends a heartbeat, which is a number that keeps rising. If that stops, this
process ramps the forces down and switches the motors off. If this process itself dies or hangs, the
robot's watchdog cuts the motors.

The *zero* is the position from which the device counts, which homing finds. It is lost if the
device fails, or if its counts jump or freeze.
"""

import gc
import sys
from array import array
from collections import deque
from contextlib import suppress
from math import inf
from time import perf_counter
from typing import Any

from rig.errors import Command
from rig.hardware.config import Rig
from rig.hardware.motors.approval import is_approved
from rig.hardware.motors.messages import (
    SIGNAL_REPORT,
    TICK_REPORT,
    Declare,
    EaseOff,
    Enable,
    ForceRings,
    SetZero,
    Stop,
    decode_order,
)
from rig.hardware.motors.opening import open_servo
from rig.hardware.motors.servo import Servo
from rig.ipc.child import Parent
from rig.ipc.links import encode
from rig.ipc.timing import SPIN_S, raise_priority, wait_until

ORDERS_IN_A_TICK = 4
CHECK_CONTROL_EVERY_S = 0.01  # how often the loop checks that the control process is still there
REOPEN_EVERY_S = 1.0  # how often a device that has failed is tried again
STALE_ORDER_S = 0.5  # an order to switch the motors on is refused once it is this old
# The motors stop when the heartbeat has paused for the rig's `max_gap`, kept within these bounds.
LEAST_SILENCE_S, MOST_SILENCE_S = 0.08, 1.0


def run(parent: Parent, rig: Rig, rings: ForceRings) -> None:
    """Open the robot of a rig with one hand, and tick until told to end.

    When it is ready, it sends its parent the priority that the operating system has granted it.
    """
    approved = is_approved(rig)
    with open_servo(rig) as servo:
        loop = ForceLoop(parent, rig, rings, servo, approved)
        gc.collect()
        gc.disable()
        tick_s = 1 / servo.limits.rate_hz
        parent.send(raise_priority(tick_s, first=True) if rig.realtime else "normal")
        loop.run(tick_s)


class ForceLoop:
    """Ticks a servo at a steady rate, reports each tick, and carries out control's orders.

    `approved` says whether the rig has passed commissioning, without which the motors stay off.
    """

    def __init__(
        self, parent: Parent, rig: Rig, rings: ForceRings, servo: Servo, approved: bool
    ) -> None:
        self._parent, self._rig, self._rings, self._servo = parent, rig, rings, servo
        self._approved = approved
        self._order_reader = rings.orders.reader()
        self._orders: deque[bytes] = deque()
        self._zero_losses = 0  # how many times the counts could no longer be trusted
        self._longest_silence_s = min(max(rig.max_gap, LEAST_SILENCE_S), MOST_SILENCE_S)
        self._heartbeat: bytes | None = None
        self._heartbeat_s = self._next_check_s = -inf
        self._reopen_s: float | None = None  # while the device is gone: when to try it again
        self._ending = False

    def run(self, tick_s: float) -> None:
        """Tick until control has ended or died, and the forces have been ramped down."""
        began, tick_number = perf_counter(), 1
        # Each wait ends with a spin: for `spin_s` it watches the clock instead of sleeping. Linux
        # stalls a real-time process that never sleeps, and Windows wakes a sleeping one late.
        spin_s = SPIN_S if sys.platform == "win32" else min(SPIN_S, tick_s / 2)
        while not self._ending or self._servo.guard.enabled:
            now = wait_until(began + tick_number * tick_s, spin_s)
            self.turn(now)
            # A tick that is overdue by more than half an interval is skipped, not made up.
            tick_number = max(tick_number + 1, int((perf_counter() - began) / tick_s + 0.5))

    def turn(self, now: float) -> None:
        """Do one tick's work, with the force first."""
        servo = self._servo
        if self._reopen_s is None:
            self._tick()
        elif now >= self._reopen_s:
            self._reopen()
        # If unread orders were overwritten, this raises, which ends the process and the forces.
        self._orders += self._order_reader.read()
        for _ in range(min(len(self._orders), ORDERS_IN_A_TICK)):
            self._obey(decode_order(self._orders.popleft()), now)
        if now >= self._next_check_s:
            self._next_check_s = now + CHECK_CONTROL_EVERY_S
            self._check_control(now)
        for name, value in servo.controller.take_signals():
            self._send_signal(name, value)

    def _tick(self) -> None:
        """Tick the servo, and report the result to the control process."""
        servo = self._servo
        try:
            row = servo.tick()
        except Exception as error:  # a vendor's library can raise anything
            self._lose_device(error)
            return
        if servo.zero_uncertain:
            servo.zero_uncertain = False
            self._lose_zero()
        # `row` is a `ForceRow`, and `values` are the device's raw channels. The first byte of a
        # message says whether it is a tick's report or a signal.
        report = array("d", (self._zero_losses, *row, *servo.values))
        self._rings.reports.write(TICK_REPORT + report.tobytes())

    def _lose_zero(self) -> None:
        """Note that the counts may have a new zero. A rig that is homed must be homed again."""
        self._zero_losses += 1
        if self._rig.homing != "never":
            self._servo.set_zero(None)

    def _lose_device(self, error: Exception) -> None:
        """Report that the device has failed, and set a time to open it again."""
        assert self._rig.device is not None
        self._send_signal("device_error", self._rig.device.explain(error).problem)
        self._lose_zero()
        self._reopen_s = perf_counter() + REOPEN_EVERY_S

    def _reopen(self) -> None:
        """Try the device again. This may block, which is harmless while the motors are off."""
        with suppress(Exception):
            self._servo.robot.close()
        try:
            self._servo.robot.open()
            self._reopen_s = None
        except Exception:
            self._reopen_s = perf_counter() + REOPEN_EVERY_S
        gc.collect()  # exceptions leave objects behind that only a collection frees

    def _obey(self, order: object, now: float) -> None:
        servo = self._servo
        match order:
            case Declare(forces):
                servo.controller.declare(now, forces)
            case EaseOff():
                servo.controller.ease_off(now)
            # Offsets that were found before the zero's latest loss are out of date.
            case SetZero(offsets, losses) if offsets is None or losses == self._zero_losses:
                servo.set_zero(offsets)
            case Stop():
                servo.guard.stop()
            case Enable(asked_at):
                if refusal := self._enable(now - asked_at):
                    self._send_signal("command_refused", refusal)

    def _enable(self, waited_s: float) -> str:
        """Switch the motors on, as was asked `waited_s` ago. Returns why not, or '' if it did."""
        if waited_s > STALE_ORDER_S:  # nobody expects them to start now
            return "The motors stay off, because the force loop was not answering when asked."
        if not self._approved:
            return f"The motors stay off until {Command('doctor --motors')} has passed."
        if self._ending or self._reopen_s is not None:
            return "The motors stay off while the device is not answering."
        try:
            return self._servo.enable()
        except Exception as error:
            with suppress(Exception):
                self._servo.cut_power()
            self._lose_device(error)
            return "The motors stay off, because the device failed."

    def _check_control(self, now: float) -> None:
        """Stop the motors if the control process has fallen silent, has ended or has died."""
        if (heartbeat := self._rings.heartbeat.newest()) != self._heartbeat:
            self._heartbeat, self._heartbeat_s = heartbeat, now
        elif now - self._heartbeat_s > self._longest_silence_s:
            self._servo.guard.stop("The session stopped answering.")
        # Asking the operating system whether control is alive takes time, so a fresh heartbeat is
        # taken as proof.
        if self._parent.wants_stop() or (self._heartbeat_s < now and not self._parent.is_alive()):
            self._ending = True
            self._servo.guard.stop()

    def _send_signal(self, name: str, value: Any) -> None:
        """Send the control process the name and value of a `Signal`, for the engine."""
        self._rings.reports.write(SIGNAL_REPORT + encode((name, value)))
