"""Settle, before a session starts, which hands have motors, and whether they can do the job.

The result goes into the session's `Plan`, as the `Limits` of each hand that has motors. Those are
the settings of its guard, such as the largest force and speed.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from rig.engine.forces.needs import force_needs, uses_motors
from rig.engine.hands import ONE_HAND_NAME
from rig.forces.limits import DRY_RUN_LIMITS, Limits
from rig.paradigm.hands import SIDES
from rig.paradigm.model import ParadigmFile
from rig.running.plan import Plan

if TYPE_CHECKING:
    from rig.hardware.config import Rig


def with_motors(plan: Plan, rig: Rig | None) -> Plan:
    """The plan with this rig's motors. Raises InputError for a force that they cannot give."""
    motors = motors_of(rig, plan.paradigm)
    force_needs(plan.paradigm, plan.conditions).refuse(motors, rig.name if rig else "")
    return replace(plan, motors=motors)


def needs_switching_on(plan: Plan) -> bool:
    """Whether the rig has motors with work to do, which the experimenter must then switch on.

    The work is either the paradigm's, or holding the handle up against gravity.
    """
    if not plan.motors:
        return False
    holds_up_handle = any(any(limits.gravity_compensation_n) for limits in plan.motors.values())
    return uses_motors(plan.paradigm) or holds_up_handle


def motors_of(rig: Rig | None, paradigm: ParadigmFile) -> dict[str, Limits]:
    """The limits of each hand that has motors, by the engine's name for it: left, right or hand.

    With no rig, or a simulated one without the section `hands`, every hand has a simulated robot.
    """
    names = SIDES if paradigm.two_hands else (ONE_HAND_NAME,)
    if rig is None:
        return dict.fromkeys(names, DRY_RUN_LIMITS)
    from rig.hardware.paradigm_check import rig_for

    if rig.simulated and not rig.hands:
        return dict.fromkeys(names, rig.motors.limits if rig.motors else DRY_RUN_LIMITS)
    # For a paradigm with one hand, `rig_for` keeps only one of the rig's two.
    hands = rig_for(rig, paradigm).each_hand() if rig.hands else dict.fromkeys(names, rig)
    return {name: hand.motors.limits for name, hand in hands.items() if hand.motors}
