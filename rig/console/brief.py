"""The messages between the console and the process that starts it.

The console learns most things by reading the session's journal. The rest is sent to it by
`rig.console.launch`: first a `Brief`, which `describe` makes from the session's plan, and then the
`StartDetails`, once the session has begun. The console keeps answering with a `SignOfLife`.
"""

import msgspec

from rig.display.settings import Screen
from rig.engine.forces.needs import uses_motors
from rig.engine.forces.usage import has_forces
from rig.engine.records import Row
from rig.engine.stage import Timing
from rig.hardware.config import Rig
from rig.paradigm.kinds import level_text
from rig.paradigm.model import ParadigmFile
from rig.running.plan import Plan

# The columns of each planned trial that the console needs.
_PLANNED_COLUMNS = (
    "block",
    "block_path",
    "block_trial",
    "task",
    "rotation_deg",
    "clamp_deg",
    "reward_low_deg",
    "reward_high_deg",
    "curl_ns_m",
    "expected_curl_ns_m",
)


class Brief(msgspec.Struct):
    """What is known of a session before its device and its window are opened.

    `planned` has a row for each trial that the session is expected to have, as found by a
    rehearsal. Each row has the `_PLANNED_COLUMNS` and `left_s`: how long the session takes from
    that trial on.
    """

    participant: str
    about: str  # the paradigm, the day, the levels and the rig, on one line
    planned: list[Row]
    extent: tuple[float, float, float, float]  # left, bottom, right and top of the task, in metres
    simulated: bool = False
    currency: str = ""
    trigger_keys: tuple[str, ...] = ()  # the keys that an MRI scanner types for each of its pulses
    screen: int = 0  # the number of the participant's screen
    fullscreen: bool = False
    measures: dict[str, str] = {}  # for each task, the column that shows learning
    about_forces: bool = False  # if so, the hand's lateral error shows learning, not its angle
    hides_groups: bool = False  # whether the experimenter must not learn the participant's group
    needs_motors: bool = False


class StartDetails(msgspec.Struct):
    """What is known of a session once it has begun."""

    folder: str  # in which the session is stored
    timing: Timing  # how long a tick and a frame should take
    screen: Screen  # the participant's
    warnings: list[str]  # from the preflight


class SignOfLife(msgspec.Struct):
    """Says that the console still works. `draft` is a note that is being typed, and not sent."""

    draft: str = ""


def describe(plan: Plan, rig: Rig) -> Brief:
    """Gather what the console needs to know of a planned session."""
    paradigm, conditions, rehearsal = plan.paradigm, plan.conditions, plan.rehearsal
    about = [paradigm.name]
    if paradigm.days:
        about.append(f"day {conditions.day} of {paradigm.days}")
    about += [f"{name} = {level_text(level)}" for name, level in plan.shown_factors.items()]
    about += ["simulated" if plan.simulated else f"rig {rig.name}"]
    trial_starts_s = [0.0, *(row["end_s"] for row in rehearsal.rows)]
    planned = [
        {name: row.get(name) for name in _PLANNED_COLUMNS} | {"left_s": rehearsal.seconds - start_s}
        for row, start_s in zip(rehearsal.rows, trial_starts_s, strict=False)
    ]
    # Some values depend on what the participant does, as on a staircase. The rehearsal has only
    # made those up, so they are not shown.
    for block_path, name in rehearsal.adaptive:
        for row in planned:
            if row["block_path"] == block_path:
                row[name] = None
    return Brief(
        participant=plan.participant,
        about="  ·  ".join(about),
        planned=planned,
        extent=rehearsal.extent,
        simulated=plan.simulated,
        currency=paradigm.currency,
        trigger_keys=rig.trigger_keys,
        screen=rig.display.screen,
        fullscreen=rig.display.fullscreen,
        measures=main_measures(paradigm),
        about_forces=is_about_forces(paradigm, rehearsal.rows),
        hides_groups=plan.hides_groups,
        needs_motors=uses_motors(paradigm),
    )


def is_about_forces(paradigm: ParadigmFile, rows: list[Row]) -> bool:
    """Whether these trials test learning about forces.

    A paradigm may have forces only in a supporting part: the robot carries the hand (the trial is
    `guided`), or what is learnt is a rotation. A curl field always counts.
    """
    if not has_forces(paradigm):
        return False
    if any(row.get("curl_ns_m") for row in rows):
        return True
    return not any(row.get("guided") or row.get("rotation_deg") for row in rows)


def main_measures(paradigm: ParadigmFile) -> dict[str, str]:
    """For each task, the column that shows learning."""
    tasks = paradigm.tasks.items()
    return {name: column.name for name, task in tasks for column in task.columns if column.main}
