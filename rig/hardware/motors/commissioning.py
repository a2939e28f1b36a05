"""Lead a person through the tests that a rig's motors must pass before any session.

`commission` is the work of `reachrig doctor --motors`. For each hand it tests, in this order:

- Sign: each motor twitches the free handle, which must move the way that it is pushed.
- Delay: the twitches show how long a force takes to act, which must agree with the rig file.
- Watchdog: the loop stops sending forces in the middle of a push, and the push must end by itself.
- Scale: each motor pulls on a force gauge, which must show the force that was asked for. A robot
  that was calibrated by its maker skips this.
- Mass: the twitches also show the handle's mass, which must not be far below the rig file's.

`pushes` does the pushing and the fitting, and `approval` remembers a rig that has passed. A
motor's *effort* is its own force along its axis, or its torque about its joint.
"""

import gc
from collections.abc import Iterator
from math import atan2, degrees, hypot, isfinite
from statistics import fmean, median
from typing import Protocol

from rig.errors import InputError, Place
from rig.forces.fields import XY, Load, Viscous, same_in_all_directions
from rig.forces.records import ForceRow
from rig.hardware.config import Rig
from rig.hardware.geometry import Knob
from rig.hardware.motors.approval import approve, withdraw_approval
from rig.hardware.motors.opening import open_servo
from rig.hardware.motors.pushes import Clock, Pusher, PushResponse, StepFailed, fit_response
from rig.hardware.motors.robot import MotorsCut
from rig.hardware.motors.servo import Servo
from rig.hardware.preflight import Check
from rig.ipc.timing import raise_priority

PUSH_S = 0.06  # a twitch pushes one way for this long, then as long the other way, to stop
FIRST_PUSH_M_S2 = 1.0  # the first push accelerates the handle by this much; later ones double it
ENOUGH_TRAVEL_M = 0.005  # a twitch that goes this far is measured, and a shorter one made stronger
LEAST_TRAVEL_M = ENOUGH_TRAVEL_M / 5  # under this, the handle has not moved
REPEATS = 3  # measured twitches of each motor
LIGHTEST_SHARE = 0.75  # the handle must weigh at least this share of its mass in the rig file
DELAY_TOLERANCE_S = 0.0005  # the loop's delay may exceed the rig file's by this much
BUSIEST_SHARE = 0.8  # reading and writing may take this share of a tick, at the median
GAUGE_N = 5.0  # the pull on the force gauge
GAUGE_S = 4.0  # how long that pull is held
GAUGE_RAMP_S = 1.0
GAUGE_TOLERANCE = 0.1  # the gauge may differ from the pull by this share
WATCHDOG_PUSH_S = 0.015  # in the watchdog's test, the loop pushes for this long
SILENCE_S = 0.12  # and then it sends nothing for this long
# In that test, the handle may go at most this share of how far it goes if the push is kept up.
SILENT_TRAVEL_SHARE = 0.6
BRAKING_S = 0.3  # how long the handle is damped between that test's two pushes
REAL_TIME = Clock()


class Commissioner(Protocol):
    """The person who commissions the rig. The motors are off whenever they are asked anything."""

    def do(self, instruction: str) -> None:
        """Show an instruction, and wait until it has been carried out."""

    def measure(self, question: str) -> float:
        """Ask for a number."""


def commission(rig: Rig, person: Commissioner, clock: Clock = REAL_TIME) -> list[Check]:
    """Test each motor's sign and scale, the loop's delay, the watchdog and the handle's mass.

    If all pass, sessions on this computer may use this rig file's motors, until the file changes.
    """
    if not rig.has_motors or rig.simulated:
        hint = "Name a real rig's file that has a 'motors' section."
        raise InputError("This rig has no motors to commission.", hint, Place(rig.path))
    withdraw_approval(rig)
    if rig.realtime:
        raise_priority(0.001, first=True)  # for ticks of 1 ms, and as high as the force process's
    checks: list[Check] = []
    gc.disable()  # Python's garbage collection can take longer than the watchdog allows
    try:
        for name, hand in rig.each_hand().items():
            if hand.motors is None:
                continue
            prefix = f"{name} " if rig.hands else ""
            with open_servo(hand, clock.now) as servo:
                found = Commissioning(hand, servo, person, clock).checks()
            checks += [check._replace(name=prefix + check.name) for check in found]
            if checks[-1].status == "failure":
                return checks
    finally:
        gc.enable()
    approve(rig, [check.message for check in checks])
    return checks


class Commissioning:
    """The tests of one hand's motors. They stop at the first failure."""

    def __init__(self, rig: Rig, servo: Servo, person: Commissioner, clock: Clock) -> None:
        self._rig, self._servo, self._person = rig, servo, person
        self._pusher = Pusher(servo, clock)
        self._limits = servo.limits
        self._geometry = rig.geometry or servo.robot.default_geometry()
        # The strongest push that the guard will allow, on top of the gravity compensation.
        self._strongest_n = self._limits.max_force_n - hypot(*self._limits.gravity_compensation_n)
        self._push_n = FIRST_PUSH_M_S2 * self._limits.handle_mass_kg
        self._step = "device"  # the name of the test that is running, for its `Check`

    def checks(self) -> list[Check]:
        """Run the tests, and return what each one found."""
        checks = []
        try:
            for message in self._steps():
                checks.append(Check(self._step, "ok", message))
        except StepFailed as failure:
            checks.append(Check(self._step, "failure", *failure.args))
        return checks

    def _steps(self) -> Iterator[str]:
        """Run each test in turn, and yield what it found. A test that fails raises StepFailed."""
        self._home()
        motors = range(self._limits.axes)
        responses = []
        for motor in motors:
            self._step = f"motor {motor + 1} sign"
            responses.append(self._push_back_and_forth(motor))
            yield "It pushes the way that it should."
        self._step = "delay"
        yield self._check_delay(max(response.delay_s for response in responses))
        self._step = "watchdog"
        yield self._test_watchdog()
        if not self._servo.robot.factory_calibrated:
            for motor in motors:
                self._step = f"motor {motor + 1} scale"
                yield self._pull_on_gauge(motor)
        self._step = "mass"
        yield self._check_mass(min(response.mass_kg for response in responses))

    def _home(self) -> None:
        """Have the person home the handle if the rig needs that, and then stand clear of it."""
        servo, side = self._servo, f"{self._rig.side} " if self._rig.side else ""
        assert self._geometry is not None
        offsets = [0.0] * self._limits.axes
        if self._rig.homing != "never":
            self._person.do(f"Put the {side}handle at its home position.")
            self._pusher.read()
            counts = zip(self._geometry.home_counts, servo.counts(), strict=True)
            offsets = [home - now for home, now in counts]
        servo.set_zero(offsets)
        self._person.do(
            f"Put the {side}handle in the middle of the fence, let go of it, and stand clear with "
            "a hand on the emergency stop. The motors will twitch it a few times."
        )

    def _direction(self, motor: int) -> XY:
        """The unit vector of the force that this motor gives alone, when its effort is positive."""
        servo = self._servo
        self._pusher.read()
        counts = servo.counts()
        # For each motor, the x and y by which the handle moves for a unit of its movement.
        jacobian = servo.linkage.jacobian(counts, *servo.linkage.position(*counts))
        own_x, own_y = x, y = jacobian[motor]
        if len(jacobian) == 2:
            other_x, other_y = jacobian[1 - motor]
            # A force at right angles to the other motor's movement needs no effort of that motor.
            # Of the two such directions, take the one in which this motor's effort is positive.
            if own_y * other_x > own_x * other_y:
                x, y = -other_y, other_x
            else:
                x, y = other_y, -other_x
        return x / hypot(x, y), y / hypot(x, y)

    def _twitch(self, direction: XY) -> tuple[list[ForceRow], float]:
        """Push and stop the handle. Raises StepFailed if it goes the wrong way.

        Returns a row for each tick, and the metres that it went in the direction of the push.
        """
        pusher = self._pusher
        pusher.switch_on()
        rows = pusher.run(PUSH_S, _steady_force(direction, self._push_n))
        rows += pusher.run(PUSH_S, _steady_force(direction, -self._push_n))
        pusher.run(self._limits.shortest_ramp_s)
        pusher.switch_off()
        moves = [(row.hand_x_m - rows[0].hand_x_m, row.hand_y_m - rows[0].hand_y_m) for row in rows]
        dx, dy = max(moves, key=lambda move: hypot(*move))
        along, size = dx * direction[0] + dy * direction[1], hypot(dx, dy)
        if size > LEAST_TRAVEL_M and along < 0.5 * size:  # more than 60° from the push
            if along < -0.5 * size:
                hint = "Change the sign of this motor's gain in the rig file."
                raise StepFailed("The handle moved against the push.", hint)
            hint = "List the outputs in the order of the geometry's channels, and check the signs."
            raise StepFailed("The handle moved across the push.", hint)
        return rows, along

    def _push_back_and_forth(self, motor: int) -> PushResponse:
        """Find a push that moves the handle a little, and fit the responses to a few of them."""
        x, y = self._direction(motor)
        self._push_n = min(self._push_n, self._strongest_n)
        responses: list[PushResponse] = []
        while len(responses) < REPEATS:
            rows, travel_m = self._twitch((x, y))
            at_strongest = self._push_n >= self._strongest_n
            if travel_m >= (LEAST_TRAVEL_M if at_strongest else ENOUGH_TRAVEL_M):
                responses.append(fit_response(rows, (x, y)))
            elif at_strongest:
                hint = "Check the amplifier's power, its enable line and the emergency stop."
                raise StepFailed(f"{self._push_n:.1f} N did not move the handle.", hint)
            else:
                self._push_n = min(2 * self._push_n, self._strongest_n)
            x, y = -x, -y
        return PushResponse(*(median(values) for values in zip(*responses, strict=True)))

    def _check_delay(self, delay_s: float) -> str:
        """Refuse a loop that is too slow for its rate, or has more delay than the rig file says."""
        limits, work_s = self._limits, median(self._pusher.tick_durations_s)
        if work_s > BUSIEST_SHARE / limits.rate_hz:
            raise StepFailed(
                f"Reading and writing take {1000 * work_s:.2f} ms, which is too long for a loop "
                f"at {limits.rate_hz:g} Hz.",
                "Use a PCIe board in place of USB, or a lower 'rate' under 'motors'.",
            )
        message = f"A force acts {1000 * delay_s:.1f} ms after its position was read."
        if delay_s > limits.delay_s + DELAY_TOLERANCE_S:
            hint = f"Write 'delay: {1000 * delay_s:.1f} ms' under 'motors', and run this again."
            raise StepFailed(f"{message} The rig file allows {1000 * limits.delay_s:g} ms.", hint)
        return f"{message} Reading and writing take {1000 * work_s:.2f} ms."

    def _check_mass(self, mass_kg: float) -> str:
        """Refuse a handle lighter than the rig file says, since that makes fields less stable."""
        written_kg = self._limits.handle_mass_kg
        message = f"The handle weighs {mass_kg:.2g} kg, and the rig file says {written_kg:g} kg."
        if mass_kg < LIGHTEST_SHARE * written_kg:
            hint = f"Write 'handle: {{mass: {mass_kg:.2g} kg}}' under 'motors', and run this again."
            raise StepFailed(message, hint)
        return message

    def _test_watchdog(self) -> str:
        """Check that the watchdog cuts the motors when the loop stops sending forces.

        The handle is pushed twice. The first push is kept up, to see how far that takes it. In the
        second the loop falls silent, and the handle must go much less far.
        """
        pusher, servo = self._pusher, self._servo
        x, y = self._direction(0)
        pusher.switch_on()
        load = _steady_force((x, y), self._push_n)
        rows = pusher.run(self._limits.shortest_ramp_s + WATCHDOG_PUSH_S + SILENCE_S, load)
        kept_up_m = hypot(
            rows[-1].hand_x_m - rows[0].hand_x_m, rows[-1].hand_y_m - rows[0].hand_y_m
        )
        pusher.run(BRAKING_S, Viscous(same_in_all_directions(self._limits.safe_damping_ns_m)))
        pusher.switch_off()

        pusher.switch_on()
        load = _steady_force((x, y), -self._push_n)
        first, *_, last = pusher.run(self._limits.shortest_ramp_s + WATCHDOG_PUSH_S, load)
        pusher.clock.wait_until(last.t_s + SILENCE_S)
        no_efforts = [0.0] * self._limits.axes
        if servo.robot.plane_channel:  # a third axis, which keeps the handle in the reaches' plane
            no_efforts.append(0.0)
        driver_noticed = False
        try:
            servo.robot.push(no_efforts)
        except MotorsCut:
            driver_noticed = True
        after = pusher.read()  # the servo sees that this tick is late, and disables the motors
        silent_m = hypot(after.hand_x_m - first.hand_x_m, after.hand_y_m - first.hand_y_m)
        if silent_m > SILENT_TRAVEL_SHARE * kept_up_m:
            hint = "The watchdog must cut the amplifiers. Check the wiring of the enable line."
            raise StepFailed("The motors went on pushing when the loop fell silent.", hint)
        if not driver_noticed:
            hint = "The driver's 'push' must raise MotorsCut until 'enable' is called again."
            raise StepFailed("The motors took a new force after the watchdog had expired.", hint)
        return "The motors let go by themselves when the loop fell silent."

    def _pull_on_gauge(self, motor: int) -> str:
        """Check a motor's scale against a force gauge that the person reads."""
        pusher, force_n = self._pusher, min(GAUGE_N, self._strongest_n)
        x, y = self._direction(motor)
        way = f"towards {degrees(atan2(y, x)):.0f}° (0 is right, and 90 is straight ahead)"
        expected, unit = force_n, "N"
        if isinstance(self._geometry, Knob):
            way = "clockwise" if x > 0 else "counter-clockwise"
            # The knob acts as a wheel whose radius is its metres per radian, and `degrees` turns
            # metres per degree into that.
            expected, unit = force_n * degrees(self._geometry.per_degree), "Nm"
        self._person.do(
            f"Leave the handle where it is, and tie it tautly to a fixed force gauge. It will pull "
            f"{way} for {GAUGE_S:g} s. Stand clear, and read the gauge while it pulls."
        )
        # A tied handle stands still under force, which would be taken for a stuck encoder.
        self._servo.watches_for_freezing = False
        pusher.switch_on()
        rows = pusher.run(
            GAUGE_RAMP_S + GAUGE_S, _steady_force((x, y), force_n), ramp_s=GAUGE_RAMP_S
        )
        pusher.switch_off()
        self._servo.watches_for_freezing = True

        share = abs(self._person.measure(f"What did the gauge show, in {unit}?")) / expected
        message = f"It gave {share:.0%} of the {expected:.3g} {unit} that was asked for."
        if not abs(share - 1) <= GAUGE_TOLERANCE:
            hint = f"Multiply this motor's gain in the rig file by {share:.2f}, and run this again."
            raise StepFailed(message, hint)
        self._check_force_sensor(rows[len(rows) // 2 :], (force_n * x, force_n * y))
        return message

    def _check_force_sensor(self, rows: list[ForceRow], force: XY) -> None:
        """Refuse a force sensor that disagrees with the pull which the gauge has confirmed."""
        x, y = fmean(row.measured_x_n for row in rows), fmean(row.measured_y_n for row in rows)
        if isfinite(x) and hypot(x - force[0], y - force[1]) > 2 * GAUGE_TOLERANCE * hypot(*force):
            raise StepFailed(
                f"The force sensor read [{x:.1f} N, {y:.1f} N] in a pull of "
                f"[{force[0]:.1f} N, {force[1]:.1f} N].",
                "Correct its 'scale', 'zero' or 'turns_with'.",
            )


def _steady_force(direction: XY, size_n: float) -> Load:
    return Load((size_n * direction[0], size_n * direction[1]))
