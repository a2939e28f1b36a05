"""The guard, which stands between every force and every motor. Only a rig file sets it.

On every tick, `Guard.filter` is given the *declared* force, the one that the paradigm asks for, and
returns the force that may be sent. It protects the participant in four ways:

- No force is larger than the *cap*, the rig file's `max_force`.
- If the hand is too fast or outside the fence, the motors give only damping.
- Forces come on and go off gradually, over a *ramp*. They also ramp down if the dead-man switch
  is released.
- A fault switches the motors off at once. Faults include a position or a force that is not a
  number, an oscillation, and a *leap*: a change of position that no arm could make, as when an
  encoder loses count.

The guard also adds the *support*, the constant force that offsets the arm's or the robot's weight.
`rig.forces.records` lists the states that it can be in.
"""

from math import hypot, isfinite, nan, sqrt

from rig.forces.fields import STOP_RAMP_S, XY
from rig.forces.law import capped
from rig.forces.limits import Limits
from rig.forces.oscillation import OscillationWatch
from rig.forces.records import MotorState

START_RAMP_S = 1.0  # how long the forces take to come up from nothing
# No arm is this fast, so the device's counts must have jumped. The allowance is for a device on
# which one count is a large step.
LEAP_M_S, LEAP_ALLOWANCE_M = 5.0, 0.001
# When ticks are further apart than this, a step also counts as a leap if an arm could not have
# accelerated enough to make it.
LATE_TICK_S, FASTEST_ARM_M_S2 = 0.002, 60.0
# After a time of damping only, forces return once the hand is below this share of the speed limit.
CALM_SHARE = 0.25
_ZERO_FORCE = (0.0, 0.0)


class Guard:
    """Turns the force that was asked for into the force that may be sent.

    The motors must be powered only while `enabled` is true. A fault clears it, and nothing but
    `enable` sets it again. `reason` says why the motors are not on. After each `filter`,
    `limited` says whether the force was changed, and `support` is the part of the result that
    is gravity compensation. `leapt` says whether the position leapt, even with the motors off.
    """

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.state: MotorState = "off"
        self.reason = ""
        self.enabled = self.limited = self.damping_only = self.leapt = False
        self.support = _ZERO_FORCE
        self._declared_share = 0.0  # how much of the declared force is let through, from 0 to 1
        self._support_share = 0.0  # the same for the support, and for the force of `damping_only`
        self._sent = _ZERO_FORCE  # the force that was last sent
        self._restart_oscillation_watches()
        self.forget_position()

    def enable(self, at_once: bool = False) -> None:
        """Switch on, at the experimenter's word. Only a simulation may skip the ramp."""
        if self.enabled:
            return
        self.state, self.reason, self.enabled = "starting", "", True
        self._restart_oscillation_watches()
        if at_once:
            self.state, self._declared_share, self._support_share = "on", 1.0, 1.0

    def stop(self, reason: str = "") -> None:
        """Ramp all force down, and then switch off."""
        if self.enabled and self.state != "stopping":
            self.state, self.reason = "stopping", reason

    def fault(self, reason: str) -> None:
        """Switch off at once, and stay off. Motors that are off already stay as they are."""
        if self.enabled:
            self.state, self.reason = "faulted", reason
            self._switch_off()

    def hold_switch(self, held: bool) -> None:
        """Say whether the dead-man switch is held. Without it, the declared forces ramp down."""
        if not held and self.state in ("starting", "on"):
            self.state, self.reason = "released", "The dead-man switch is not held."
        elif held and self.state == "released":
            self.state, self.reason = "starting", ""

    def forget_position(self) -> None:
        """Forget where the hand was, so that its next position cannot count as a leap."""
        self._t = self._x = self._y = nan
        self._speed = LEAP_M_S  # not known yet

    def filter(
        self, t: float, x: float, y: float, vx: float, vy: float, fx: float, fy: float
    ) -> XY:
        """The force to send, given the hand's position and velocity and the force asked for."""
        # With no earlier position, `_t`, `_x` and `_y` are NaN, and both comparisons are false.
        seconds = t - self._t if t > self._t else 0.0
        self.leapt = hypot(x - self._x, y - self._y) > self._longest_step(seconds)
        if self.enabled:  # asked again below, since each of these steps may switch the motors off
            self._look_for_faults(t, x, y, vx, vy, hypot(fx, fy))
        speed = hypot(vx, vy)
        if seconds:
            self._speed = speed
        self._t, self._x, self._y = t, x, y
        if self.enabled:
            self._watch_speed_and_fence(x, y, speed)
            self._ramp(seconds)
        if not self.enabled:
            self.limited = fx != 0 or fy != 0
            return _ZERO_FORCE

        limits = self.limits
        if self.damping_only:
            damping = self._support_share * limits.safe_damping_ns_m
            out_x, out_y = -damping * vx, -damping * vy
        else:
            # Capped first, so that a ramp takes its full time however much was asked for.
            out_x, out_y = capped(fx, fy, limits.max_force_n)
            out_x, out_y = self._declared_share * out_x, self._declared_share * out_y
        self.limited = out_x != fx or out_y != fy

        support_x = self._support_share * limits.gravity_compensation_n[0]
        support_y = self._support_share * limits.gravity_compensation_n[1]
        self.support = (support_x, support_y)
        out_x, out_y = out_x + support_x, out_y + support_y
        if not isfinite(hypot(out_x, out_y)):
            self.fault("A force was not a finite number.")
            return _ZERO_FORCE
        self._sent = capped(out_x, out_y, limits.max_force_n)
        if self._sent != (out_x, out_y):
            self.limited = True
        return self._sent

    def hold_plane(self, offset: float, velocity: float) -> float:
        """The force along a robot's third axis that keeps the handle in the plane of the task.

        `offset` and `velocity` are along that axis. The force is limited so that, together with the
        force that was last sent in the plane, it stays within the cap.
        """
        limits = self.limits
        force = -limits.guide_stiffness_n_m * offset - limits.guide_damping_ns_m * velocity
        room = sqrt(max(0.0, limits.max_force_n**2 - hypot(*self._sent) ** 2))
        return min(room, max(-room, self._support_share * force)) if isfinite(force) else 0.0

    def _longest_step(self, seconds: float) -> float:
        """How far the hand can have moved since the last tick, in metres.

        `LEAP_M_S` alone would let a leap of 10 cm hide in a tick that is 20 ms late.
        """
        metres = LEAP_M_S * seconds
        if seconds > LATE_TICK_S:
            acceleration = FASTEST_ARM_M_S2 + hypot(*self._sent) / self.limits.handle_mass_kg
            from_its_speed = (self._speed + acceleration * seconds / 2) * seconds
            metres = min(metres, LEAP_M_S * LATE_TICK_S + from_its_speed)
        return metres + LEAP_ALLOWANCE_M

    def _restart_oscillation_watches(self) -> None:
        self._oscillation_x = OscillationWatch(self.limits.max_force_n)
        self._oscillation_y = OscillationWatch(self.limits.max_force_n)

    def _look_for_faults(
        self, t: float, x: float, y: float, vx: float, vy: float, asked: float
    ) -> None:
        """Switch off if anything is wrong. `asked` is the declared force's size, in newtons."""
        if not isfinite(t + x + y + vx + vy):  # one NaN or infinity spoils the sum
            self.fault("The position was lost.")
            return
        if not isfinite(asked):
            self.fault("A force was not a finite number.")
            return
        if self.leapt:
            self.fault("The position leapt further than an arm can move.")
            return
        sent = hypot(*self._sent)
        if self._oscillation_x.oscillates(t, vx, sent) or self._oscillation_y.oscillates(
            t, vy, sent
        ):
            self.fault("The handle began to oscillate.")

    def _watch_speed_and_fence(self, x: float, y: float, speed: float) -> None:
        """Give only damping from when the hand is too fast or outside, until it is slow inside."""
        limits = self.limits
        if speed > limits.max_speed_m_s or not limits.fence.holds(x, y):
            self.damping_only = True
        elif speed < CALM_SHARE * limits.max_speed_m_s:
            self.damping_only = False

    def _ramp(self, seconds: float) -> None:
        """Let more or less of the force through, and move on to 'on' or 'off' at a ramp's end."""
        up, down = seconds / START_RAMP_S, seconds / STOP_RAMP_S
        if self.state == "stopping":
            self._support_share = max(0.0, self._support_share - down)
        else:
            self._support_share = min(1.0, self._support_share + up)

        if self.damping_only:
            self._declared_share = 0.0
        elif self.state in ("stopping", "released"):
            self._declared_share = max(0.0, self._declared_share - down)
        else:
            self._declared_share = min(1.0, self._declared_share + up)

        if self.state == "starting" and self._declared_share == 1:
            self.state = "on"
        elif self.state == "stopping" and self._support_share == self._declared_share == 0:
            self.state = "off"
            self._switch_off()

    def _switch_off(self) -> None:
        self.enabled = self.damping_only = False
        self._declared_share = self._support_share = 0.0
        self._sent = self.support = _ZERO_FORCE
