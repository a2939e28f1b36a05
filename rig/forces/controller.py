"""One tick of force control: from the hand's position to the force that the motors are to give.

The engine *declares* forces: it sends a `Forces`, which says what is to act from now on. On each
tick, the controller estimates the hand's velocity and adds up two things. One is the *law*: the
force of curls, springs, loads and channels at this position and velocity. The other is the force of
any *guide*, with which the robot carries the hand to a point. The sum goes through the guard.

One declaration fades into the next over a time that is called the *ramp*.
"""

from math import isfinite, nan
from typing import Any

from rig.forces.fields import STOP_RAMP_S, XY, Forces, Guide
from rig.forces.guard import Guard
from rig.forces.guide import GuidedMovement
from rig.forces.law import NO_FORCE, LinearForce, RampedLaw, VelocityFilter
from rig.forces.limits import Limits
from rig.forces.records import GUIDE_SIGNAL, MOTORS_SIGNAL

LONGEST_RAMP_S = 60.0


class Controller:
    """Computes one hand's forces, for a real robot and for a simulated one alike.

    Call `declare` with each declaration and `step` on each tick. The motors are off until
    `guard.enable()`. After a step, `output` is the force for the motors, and `take_signals` gives
    any news for the engine, as pairs of a name and a value.
    """

    def __init__(self, limits: Limits) -> None:
        self.guard = Guard(limits)
        self.output: XY = (0.0, 0.0)
        self.signals: list[tuple[str, dict[str, Any]]] = []
        self._limits = limits
        self._velocity = VelocityFilter()
        self._law = RampedLaw(limits.max_force_n)
        self._declaration_number = 0
        self._guide: Guide | None = None  # as declared
        self._movement: GuidedMovement | None = None  # the movement that carries that guide out
        self._fading: list[GuidedMovement] = []  # earlier ones, whose last forces still fade away
        # The motors' state and the guide's result, as the engine was last told them.
        self._signalled_state = self._signalled_result = ""

    def declare(self, t: float, forces: Forces) -> None:
        """Change to new forces, no faster than the rig's shortest ramp."""
        self._declaration_number = forces.number
        ramp_s = min(LONGEST_RAMP_S, max(self._limits.shortest_ramp_s, forces.ramp_s))
        # While the motors stop, or the dead-man switch is released, the guard is ramping the force
        # down. No paradigm may hurry that.
        if self.guard.state in ("stopping", "released"):
            ramp_s = max(ramp_s, STOP_RAMP_S)
        law = LinearForce.of(forces.fields)
        if not isfinite(sum(law)):  # one NaN or infinity among its numbers spoils their sum
            self.guard.fault("A force was not a finite number.")
            law = NO_FORCE
        self._law.change(t, law, ramp_s)
        guide = next((field for field in forces.fields if isinstance(field, Guide)), None)
        if guide != self._guide:
            self._guide = guide
            if self._movement is not None:
                self._movement.let_go(t, ramp_s)
                self._fading.append(self._movement)
            self._movement = None  # the next step begins a new guide, from where the hand is then

    def ease_off(self, t: float) -> None:
        """Ramp the declared forces down, for a pause. The force that offsets weight stays."""
        self.declare(t, Forces(self._declaration_number, (), STOP_RAMP_S))

    def is_idle(self, t: float) -> bool:
        """Whether nothing is declared or still fading, so that a simulation may skip ticks."""
        return self._guide is None and not self._fading and self._law.is_idle(t)

    def forget_position(self) -> None:
        """Say that the position is about to jump, as in homing, so that the guard allows it."""
        self._velocity.forget()
        self.guard.forget_position()

    def step(
        self, t: float, x: float, y: float, measured_x: float = nan, measured_y: float = nan
    ) -> tuple[float, ...]:
        """Take the position at time `t`, set `output`, and return the fields of a `ForceRow`.

        `measured_x` and `measured_y` are what a force sensor read. They are only logged.
        """
        velocity, guard = self._velocity, self.guard
        velocity.take(t, x, y)
        vx, vy = velocity.vx, velocity.vy
        if not isfinite(t + x + y + vx + vy):
            velocity.forget()
        asked_x, asked_y = self._law.force(t, x, y, vx, vy)
        if self._guide is not None:
            guide_x, guide_y = self._guide_force(t, x, y, vx, vy)
            asked_x, asked_y = asked_x + guide_x, asked_y + guide_y
        if self._fading:
            for earlier in self._fading:
                guide_x, guide_y = earlier.force(t, x, y, vx, vy)
                asked_x, asked_y = asked_x + guide_x, asked_y + guide_y
            self._fading = [earlier for earlier in self._fading if t < earlier.ends_s]
        self.output = out_x, out_y = guard.filter(t, x, y, vx, vy, asked_x, asked_y)
        if guard.state != self._signalled_state:
            self._signal_state()
        # The force that is logged leaves out the guard's `support`, which only offsets weight.
        # The field after it says whether the force had to be limited.
        return (
            t, self._declaration_number, x, y, vx, vy, asked_x, asked_y,
            out_x - guard.support[0], out_y - guard.support[1],
            guard.limited or self._law.new_law_was_capped, measured_x, measured_y,
        )  # fmt: skip

    def take_signals(self) -> list[tuple[str, dict[str, Any]]]:
        """Hand over, and forget, the signals for the engine."""
        if self.guard.state != self._signalled_state:  # as after a fault between two steps
            self._signal_state()
        signals, self.signals = self.signals, []
        return signals

    def _signal_state(self) -> None:
        self._signalled_state = state = self.guard.state
        self.signals.append((MOTORS_SIGNAL, {"state": state, "reason": self.guard.reason}))

    def _guide_force(self, t: float, x: float, y: float, vx: float, vy: float) -> XY:
        """The guide's force. The engine is told when the guide is done or has given up."""
        if self._movement is None:
            assert self._guide is not None
            self._movement, self._signalled_result = (
                GuidedMovement(self._guide, self._limits, t, x, y),
                "",
            )
        movement = self._movement
        # The guard gives only damping once the hand has been too fast or outside the fence.
        if self.guard.state not in ("on", "starting") or self.guard.damping_only:
            movement.give_up(t)  # so that it cannot pull at a hand that has since gone elsewhere
        force = movement.force(t, x, y, vx, vy)
        if movement.result != self._signalled_result:
            self._signalled_result = movement.result
            self.signals.append(
                (GUIDE_SIGNAL, {"number": self._declaration_number, "result": movement.result})
            )
        return force
