"""Check, before a session starts, that a rig is fit to run this paradigm.

`rig_for` picks the hand or hands that the paradigm uses. `check_rig` then refuses a marker for a
phase that does not exist, a device whose counts have no known length in metres, and motors that are
needed but have not passed commissioning. `doctor` and `check` report the same findings through the
other functions.
"""

from collections.abc import Iterable

from rig.engine.forces.needs import uses_motors
from rig.engine.registry import TASKS
from rig.errors import Command, InputError, Remedy, suggest
from rig.hardware.config import Rig
from rig.hardware.motors.approval import unapproved_motors
from rig.hardware.motors.robot import Robot
from rig.paradigm.model import ParadigmFile
from rig.paradigm.phases import phases_of

BETWEEN_TRIALS = ("intertrial", "pause", "paused", "homing", "ask")  # the engine's own phases


def check_rig(rig: Rig, paradigm: ParadigmFile) -> None:
    """Refuse a marker for an unknown phase, an unknown scale, or needed motors never approved."""
    if errors := unknown_phases(rig, paradigm.tasks.values()) + missing_calibration(rig):
        raise errors[0]
    # The force process never switches on motors that have not passed commissioning, so a session
    # that needs no force may still run.
    if (uses_motors(paradigm) or _compensates_gravity(rig)) and (errors := unapproved_motors(rig)):
        raise errors[0]


def _compensates_gravity(rig: Rig) -> bool:
    """Whether the rig's motors act in every session, to compensate for gravity."""
    hands = rig.each_hand().values() if rig.hands else [rig]
    forces = [hand.motors.limits.gravity_compensation_n for hand in hands if hand.motors]
    return any(force != (0, 0) for force in forces)


def rig_for(rig: Rig, paradigm: ParadigmFile) -> Rig:
    """The rig as this paradigm uses it.

    If the paradigm names no hand, a rig with two keeps only the one that its file gives as
    `usual_hand`. Raises InputError if the paradigm names a hand, and the rig has only one.
    """
    if paradigm.two_hands is None:  # otherwise it is the place where a hand is first named
        return rig.for_hand(rig.side) if rig.hands else rig
    if not (rig.hands or rig.simulated):
        problem = f"This paradigm is for two hands, but the rig '{rig.name}' has one."
        hint = (
            "Give the rig file 'hands', with 'left' and 'right'. If the participant only takes one "
            "device into the other hand, note that with a named value: 'let: {hand: left}'."
        )
        raise InputError(problem, hint, paradigm.two_hands)
    return rig


def unknown_phases(rig: Rig, own_tasks: Iterable[type] = ()) -> list[InputError]:
    """An error for each 'phase:NAME' among the rig file's markers that names no task's phase.

    `own_tasks` are the paradigm's tasks, which may include a lab's own. The built-in tasks always
    count too, so that one rig file serves all of a lab's paradigms.
    """
    known = set(BETWEEN_TRIALS)
    for task in (*TASKS.values(), *own_tasks):
        known |= phases_of(task)
    return [
        InputError(f"There is no phase '{phase}'.", suggest(phase, known), place)
        for config in rig.markers
        for phase, place in config.phases.items()
        if phase not in known
    ]


def missing_calibration(rig: Rig) -> list[InputError]:
    """An error for each device that has to be calibrated, and has no geometry in the rig file."""
    remedy = Remedy("Measure it with {}.", Command("calibrate --rig", rig.path))
    return [
        InputError("The length of a count is not known.", remedy, hand.device.driver.place)
        for hand in rig.each_hand().values()
        if hand.device and hand.geometry is None and hand.device.build().needs_calibration
    ]


def never_calibrated(rig: Rig) -> str:
    """A warning if a device can be calibrated and the rig file has no date for that, or else ''."""
    for hand in rig.each_hand().values():
        if hand.device and not (hand.geometry and hand.geometry.calibrated):
            driver = hand.device.build()
            if isinstance(driver, Robot) and driver.factory_calibrated:
                continue
            # A driver that takes its scale from the screen, as a mouse's pointer does, has nothing
            # to calibrate unless the file gives it a geometry.
            if hand.geometry or not driver.follows_screen:
                return "This rig was never calibrated, as far as its file says."
    return ""
