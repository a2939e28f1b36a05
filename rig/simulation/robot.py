"""A simulated robot with a stand-in's hand on its handle, behind the same guard as a real one.

`SimulatedRobot` wraps a `Body`. The movement that the body would make with no force on it is the
*plan*. The forces come from the same `Controller` that drives a real robot, and push a simulated
arm off that plan (see `rig.simulation.arm`). The hand is at the plan plus the arm's offset.

The arm's *grip* is how firmly it holds to the plan: from the loosest, `RELAXED`, `REACHING`,
`CORRECTING` or `BRACING`. With the last it also builds up an *effort*, a lasting force of its own.

Among the forces, a `Guide` is the robot carrying the hand to a point, and a `Load` is a constant
force.
"""

from collections.abc import Mapping, Sequence
from math import ceil, degrees, dist, hypot, inf, nan

import msgspec

from rig import angles
from rig.engine.forces.needs import first_curl, uses_motors
from rig.engine.forces.usage import returns_by_robot
from rig.engine.hands import ONE_HAND_NAME, TAKEN, X, Y
from rig.engine.motors import SLOW_M_S, ForceRows
from rig.engine.records import Event, Reading, Signal
from rig.engine.scene import Ask, Scene
from rig.forces.controller import Controller
from rig.forces.fields import Channel, Forces, Guide, Load, Spring
from rig.forces.guard import LEAP_M_S, Guard
from rig.forces.law import LinearForce
from rig.forces.limits import DRY_RUN_LIMITS, Limits
from rig.forces.records import FORCES_EVENT, FORCES_STREAM, MOTORS_OFF, MOTORS_ON, ForceRow
from rig.forces.stability import holds_with_margin
from rig.paradigm.model import ParadigmFile
from rig.paradigm.scope import Conditions
from rig.simulation.arm import (
    BRACING,
    CORRECTING,
    REACHING,
    RELAXED,
    LateralErrorMeter,
    SimulatedArm,
    deflection_per_curl,
)
from rig.simulation.body import Body
from rig.simulation.force_learner import ForceLearner
from rig.simulation.participant import Participant
from rig.simulation.steering import has_targets_waiting
from rig.simulation.two_hands import TwoHands

# The forces are computed at the lowest of these rates at which they do not oscillate.
RATES_HZ = (200.0, 500.0, 1000.0, 2000.0, 10_000.0)
RETURN_S = 0.5  # slower than without a robot, to stay under its speed limit
WAITS_FOR_ROBOT_S = 0.1  # before the hand sets off home by itself, where it expects to be carried
FEEDBACK_DELAY_S = 0.1  # from a load's coming until the arm braces against it
AT_REST_M_S = 0.001  # a slower hand counts as still
SETTLING_M_S = 0.04  # the hand's speed over the last millimetres to home
# A via point is a target on the way to another. The lateral error is measured over this share of
# the way to it.
BEFORE_VIA_POINT = 0.9
_RESTING = ("rest", "key", "trigger")  # the actions that ask nothing of the hand
# Where these fields are in a `ForceRow`, which logs one step of the force loop.
_T = ForceRow._fields.index("t_s")
_VX, _VY, _FX, _FY = map(
    ForceRow._fields.index, ("velocity_x_m_s", "velocity_y_m_s", "force_x_n", "force_y_n")
)


def on_robot(
    paradigm: ParadigmFile, conditions: Conditions, body: Body, motors: Mapping[str, Limits] | None
) -> Body:
    """This body with each hand on a simulated robot, if the paradigm uses motors.

    `motors` gives the limits of each hand that has motors. With None, all hands have them.
    """
    if not uses_motors(paradigm):
        return body
    # A viscous field that pushes sideways is learned like a curl, and so counts as one.
    curl = first_curl(paradigm, conditions, any_field=True)

    def on_its_robot(hand: str, hand_body: Body) -> Body:
        limits = DRY_RUN_LIMITS if motors is None else motors.get(hand)
        if limits is None:
            return hand_body
        return SimulatedRobot(hand_body, limits, hand, curl, returns_by_robot(paradigm))

    if isinstance(body, TwoHands):
        return TwoHands(*(on_its_robot(side, hand_body) for side, hand_body in body.bodies.items()))
    return on_its_robot(ONE_HAND_NAME, body)


class SimulatedRobot(Body):
    """Takes another body's movements as a plan, and gives the hand as the forces leave it.

    A recorded movement is pushed off its path only by a guide: other forces are just logged. `curl`
    is the strength, in Ns/m, of the curl field that a participant is to learn, if there is one.
    With `carries_home`, the hand waits after each trial for the robot to carry it to the start.
    """

    def __init__(
        self, body: Body, limits: Limits, hand: str, curl: float | None, carries_home: bool
    ) -> None:
        super().__init__()
        self.streams, self.motor_hands = body.streams, (hand,)
        self.arm, self.controller = SimulatedArm(), Controller(limits)
        self.controller.guard.enable(at_once=True)
        self._body, self._limits = body, limits
        self._curl, self._carries_home = curl, carries_home
        self._side = "" if hand == ONE_HAND_NAME else hand
        self._stream = f"{hand}_{FORCES_STREAM}" if self._side else FORCES_STREAM
        self._force_learner: ForceLearner | None = None  # None if the body plays a recording
        if isinstance(body, Participant):
            body.learner = self._force_learner = ForceLearner(body.learner, learns_field=bool(curl))
            body.manner.on_robot = True  # the arm bends and corrects the path, so the body does not
        body.return_s = RETURN_S
        self._t = -inf  # of the last poll
        self._step_s = 1 / RATES_HZ[0]  # the length of a step of the force loop
        self._rows: list[Sequence[float]] = []  # the `ForceRow`s that are not yet handed over
        self._newest_row: Sequence[float] = (0.0,) * len(ForceRow._fields)
        self._busy = True  # the last poll gave rows, so a dry run must not skip the next tick
        self._guide: Guide | None = None
        self._carried_from = (0.0, 0.0)  # where the hand was when the guide began
        self._grip_at_rest = CORRECTING
        self._braces_s = inf  # when the arm begins to resist a load or a spring in mid-reach
        # Of the reach under way: the curl that the arm pushes against, the reach's length, and how
        # far it goes aside.
        self._expected_curl = self._extent = 0.0
        self._lateral_error: LateralErrorMeter | None = None
        # For each kind of reach, how many degrees an unexpected curl of 1 Ns/m pushes it aside.
        self._deflections: dict[Ask, float] = {}

    # What the loop calls.

    def see(self, scene: Scene, tick: Sequence[float] | None, t: float) -> None:
        """Show the frame to the body, and prepare the arm for what that then plans."""
        body, ask_before = self._body, self.scene.ask
        self.scene = scene
        if self._force_learner and self._lateral_error:
            self._force_learner.felt_deg = degrees(self._lateral_error.largest / self._extent)
        body.see(scene, tick, t)
        action = scene.ask.action
        if self._carries_home and action in _RESTING:
            body.rest_at(body.x, body.y)
        if scene.ask == ask_before:
            return
        self._lateral_error = None
        # 'watch' is asked while the feedback shows, or the robot carries the hand. The reach that
        # came before may still be running out, so the arm goes on expecting its curl.
        if action != "watch":
            self._expected_curl = 0.0
        if action.startswith("reach"):
            self._begin_reach(scene.ask)
        elif action == "home" and self._carries_home:
            body.go_home(t + WAITS_FOR_ROBOT_S)
        elif action == "watch" and self._force_learner and self._guide:
            # The learner may be asked afterwards in which direction its hand was carried.
            (x, y), (to_x, to_y) = self._carried_from, self._guide.to
            self._force_learner.carried_deg = angles.direction(to_x - x, to_y - y)

    def notify(self, events: Sequence[Event]) -> None:
        """Take in the forces that the engine asks for, and the commands that switch the motors."""
        self._body.notify(events)
        for event in events:
            if event.name == FORCES_EVENT and event.value.get("hand", "") == self._side:
                self._declare(event.t_s, msgspec.convert(event.value, Forces))
            elif event.name == "command" and event.value in (MOTORS_ON, MOTORS_OFF):
                self._switch(on=event.value == MOTORS_ON)

    def poll(self, t_s: float) -> tuple[Sequence[Reading], Sequence[Signal]]:
        """Run the force loop up to this time. Returns the hand's readings, and the signals."""
        pushed = self._expected_curl or not self._is_at_rest()
        if self._guide or (self._force_learner and pushed):
            readings, signals = self._push_until(t_s)
        else:
            readings, signals = self._follow(t_s)
        self._t, self._busy = t_s, bool(self._rows)
        if motor_signals := self.controller.take_signals():
            ending = f".{self._side}" if self._side else ""  # with two hands: 'motors.left'
            signals = [*signals, *(Signal(name + ending, value) for name, value in motor_signals)]
        return readings, signals

    def force_rows(self) -> Mapping[str, ForceRows]:
        """The force loop's rows since the last call."""
        rows, self._rows = self._rows, []
        return {self._stream: rows}

    def still_until(self) -> float:
        """The time until which nothing moves, and no force acts."""
        return 0.0 if self._busy or not self._is_at_rest() else self._body.still_until()

    def has_more_to_do(self) -> bool:
        """Whether the body has a movement or a key still to come."""
        return self._body.has_more_to_do()

    # The arm.

    def _is_at_rest(self) -> bool:
        """Whether no force acts, and the hand is on its plan."""
        return self._is_idle(self._t) and not (self.arm.x or self.arm.y)

    def _is_idle(self, t: float) -> bool:
        """Whether no force acts, and the motors are neither coming on nor going off."""
        controller = self.controller
        return controller.is_idle(t) and controller.guard.state not in ("starting", "stopping")

    def _switch(self, on: bool) -> None:
        """Obey the experimenter, as real motors do."""
        self.controller.guard.forget_position()  # or the ramp would count the time before now
        if on:
            self.controller.guard.enable()
        else:
            self.controller.guard.stop("The experimenter switched them off.")

    def _declare(self, t: float, forces: Forces) -> None:
        """Pass new forces to the controller, and suit the arm and the loop's rate to them."""
        self.controller.declare(t, forces)
        body, limits = self._body, self._limits
        guide = next((field for field in forces.fields if isinstance(field, Guide)), None)
        if guide and not self._guide:  # the person relaxes, and has no plan any more
            body.rest_at(self.x, self.y)
            self.arm.settle()
            self._expected_curl = 0.0
        elif self._guide and not guide:
            self._replan(t)
            static_x, static_y = LinearForce.of(forces.fields).force(self.x, self.y, 0.0, 0.0)
            self.arm.effort_x, self.arm.effort_y = -static_x, -static_y  # against a lasting load
        if guide != self._guide:
            self._guide, self._carried_from = guide, (self.x, self.y)
        has_effort = self.arm.effort_x or self.arm.effort_y
        if any(isinstance(field, Channel) for field in forces.fields):
            self._grip_at_rest = REACHING  # nobody fights a wall
        elif has_effort or any(isinstance(field, Load | Spring) for field in forces.fields):
            self._grip_at_rest = BRACING
        else:
            self._grip_at_rest = CORRECTING
        is_bracing = self._grip_at_rest == BRACING
        self._braces_s = min(self._braces_s, t + FEEDBACK_DELAY_S) if is_bracing else inf

        # The stiffer the forces, the shorter the steps must be. k is stiffness, and b is damping.
        law = LinearForce.of(forces.fields)
        stiffness = abs(law.kxx) + abs(law.kyy) + (limits.guide_stiffness_n_m if guide else 0.0)
        damping = abs(law.bxx) + abs(law.byy) + (limits.guide_damping_ns_m if guide else 0.0)
        step_s = 1 / _stable_rate_hz(round(stiffness), round(damping))
        # A force that is still fading away needs steps as short as it did before.
        self._step_s = min(step_s, self._step_s) if self._busy else step_s

    def _replan(self, t: float) -> None:
        """Plan afresh from where the forces have left the hand."""
        body, action = self._body, self.scene.ask.action
        body.rest_at(self.x, self.y)
        self.arm.settle()
        if action == "home" or (action in _RESTING and not self._carries_home):
            body.return_s = min(RETURN_S, dist((self.x, self.y), body.home) / SETTLING_M_S + 0.02)
            body.go_home(t)
            body.return_s = RETURN_S

    def _begin_reach(self, ask: Ask) -> None:
        """Turn the learner's state into the curl that the arm expects.

        The learner would aim aside by some angle. The expected curl is the one that would push this
        reach aside by that angle, the other way.
        """
        if self._force_learner is None:
            # The guard may have cut the forces on the way home, which is no part of the recording.
            # A new guard keeps that from affecting this reach.
            self.controller.guard = Guard(self._limits)
            self.controller.guard.enable(at_once=True)
        plan = self._body.planned_path(self._step_s) if self._force_learner and self._curl else []
        if not (plan and self._force_learner and self._curl):
            return
        start = plan[0]
        farthest = max(plan, key=lambda point: dist(point, start))
        self._extent = ask.extent
        # A plain 'reach' ends at a distance. The others, such as 'reach_stop', end where they stop.
        ends_at = ask.extent if ask.action == "reach" else inf
        if has_targets_waiting(self.scene):  # the turn at a via point is no error
            ends_at = BEFORE_VIA_POINT * dist(start, farthest)
        if ask not in self._deflections:
            meter = LateralErrorMeter(start, farthest, ends_at)
            self._deflections[ask] = deflection_per_curl(
                plan, self._step_s, self._curl, meter, ask.extent
            )
        self._lateral_error = LateralErrorMeter(start, farthest, ends_at)
        self._expected_curl = -self._force_learner.against_deg / (self._deflections[ask] or inf)

    def _push_until(self, t_s: float) -> tuple[Sequence[Reading], Sequence[Signal]]:
        """Move the arm by the forces on it, one step of the force loop at a time."""
        body, arm = self._body, self.arm
        if body.still_until() > t_s and self._is_at_rest():  # as while waiting to react
            return self._follow(t_s)
        from_s = self._t if self._busy else max(self._t, t_s - self._step_s)
        steps = max(ceil((t_s - from_s) / self._step_s - 1e-6), 1)
        seconds = (t_s - from_s) / steps
        signals: list[Signal] = []
        for step in range(1, steps + 1):
            t = t_s if step == steps else from_s + step * seconds
            if self._guide:
                body.rest_at(body.x, body.y)
            plan_x, plan_y = body.x, body.y
            _, new_signals = body.poll(t)
            signals += new_signals
            self._choose_grip(t)
            # The person pushes against the curl that they expect, at the speed that they plan.
            against = self._expected_curl / (seconds or inf)
            fx = self._newest_row[_FX] + against * (body.y - plan_y)
            fy = self._newest_row[_FY] - against * (body.x - plan_x)
            arm.push(seconds, fx, fy)
            self._step(t, body.x + arm.x, body.y + arm.y)
            if self._lateral_error:
                self._lateral_error.take(self.x, self.y)
        if self._may_replan(t_s):
            self._replan(t_s)
        # One reading, which arrived and was measured now, and has no device's time.
        return ((t_s, t_s, nan, self.x, self.y),), signals

    def _choose_grip(self, t: float) -> None:
        """Relax while carried, brace against a load, or else grip for a reach or for rest."""
        reaching = self._body.is_moving and self.scene.ask.action != "home"
        if self._guide:
            self.arm.grip = RELAXED
        elif t >= self._braces_s:
            self.arm.grip = BRACING
        else:
            self.arm.grip = REACHING if reaching else self._grip_at_rest

    def _may_replan(self, t: float) -> bool:
        """Whether the forces are over and the arm has slowed, so that a new plan can begin."""
        arm, action = self.arm, self.scene.ask.action
        if not self.controller.is_idle(t) or hypot(arm.vx, arm.vy) > SLOW_M_S:
            return False
        return action == "home" or (action in ("watch", *_RESTING) and not self._body.is_moving)

    def _follow(self, t_s: float) -> tuple[Sequence[Reading], Sequence[Signal]]:
        """Let the hand go exactly as the body moves it, and log the forces that it meets."""
        readings, signals = self._body.poll(t_s)
        # A still hand gets a step too: on the first tick, while a force acts, and until its
        # filtered velocity has died away.
        active = self._t == -inf or not self._is_idle(t_s)
        active = active or hypot(self._newest_row[_VX], self._newest_row[_VY]) > AT_REST_M_S
        for reading in readings:
            x, y = reading[X], reading[Y]  # and reading[TAKEN] is when that was measured
            if active or (x, y) != (self.x, self.y):
                # The guard takes a jump that is faster than any arm for a fault of the device.
                seconds = reading[TAKEN] - self._newest_row[_T]
                if dist((x, y), (self.x, self.y)) > LEAP_M_S * seconds:
                    self.controller.forget_position()  # a recording may begin anywhere
                self._step(reading[TAKEN], x, y)
        if active and not readings and not self._body.has_more_to_do():
            self._step(t_s, self.x, self.y)  # a recording sends nothing while it rests
        if self._force_learner is None and self.controller.guard.state == "faulted":
            # The guard may take a recorded tremor for an oscillation that the motors drive. The
            # forces did not move this hand, so switch them on again and report nothing.
            self.controller.guard.enable(at_once=True)
            self.controller.signals.clear()
        return readings, signals

    def _step(self, t: float, x: float, y: float) -> None:
        """Put the hand at this position, and compute and log the forces on it."""
        self.x, self.y = x, y
        self._newest_row = self.controller.step(t, x, y)
        self._rows.append(self._newest_row)


def _stable_rate_hz(stiffness: float, damping: float) -> float:
    """The lowest rate at which the held handle is stable under these forces, or the highest."""
    for rate_hz in RATES_HZ:
        loop = msgspec.structs.replace(
            DRY_RUN_LIMITS,
            rate_hz=rate_hz,
            delay_s=0.0,
            handle_mass_kg=RELAXED.mass,
            handle_damping_ns_m=RELAXED.damping,
        )
        if holds_with_margin(loop, stiffness, damping):
            break
    return rate_hz
