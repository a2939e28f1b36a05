"""Find a session that stopped, decide whether it may go on, and go on with it.

The command `resume` and `rig.resume` both call `find_unfinished` and then `resume`. A session goes
on as it began: with a person or with the same kind of stand-in, and by default on its own copy of
the rig file. `allow_code` lets a lab's own Python files run.
"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from rig.api.inputs import open_rig
from rig.api.outcome import Outcome
from rig.api.sessions import backed_up, run_planned, without_devices
from rig.errors import Command, InputError, Option, Place, Remedy
from rig.models.own import OWN_SPEC
from rig.models.registry import DEFAULT_LEARNER, allowed, read_spec
from rig.running.observer import Observer
from rig.running.practice import after_finished_trials
from rig.running.stored import plan_resume
from rig.simulation.stand_in import StandIn
from rig.store.choose import find_sessions
from rig.store.folder import Folder
from rig.store.whole import require_undamaged

if TYPE_CHECKING:
    from rig.hardware.config import Rig


def find_unfinished(path: Path) -> Folder:
    """The one unfinished session in or below a folder. Refuses if there are several.

    If there is none, it returns the last session there, which `resume` will refuse with the reason.
    """
    damaged: dict[Path, str] = {}
    found = find_sessions([path], include=["pilot", "damaged"], damaged=damaged)
    unfinished = [folder for folder in found if not folder.done]
    if not unfinished:
        for other in damaged:  # a damaged one may be the one that is meant, so report it
            require_undamaged(Folder(other))
        return found[-1]
    if len(unfinished) > 1:
        names = "".join(f"\n  {folder.path}" for folder in unfinished)
        problem = f"{len(unfinished)} sessions here are unfinished."
        raise InputError(problem, f"Name one:{names}", Place(path))
    return unfinished[0]


def resume(
    folder: Folder,
    rig: Rig | None,
    stand_in: StandIn | None,
    observer: Observer,
    *,
    console: bool = False,
    allow_code: bool = False,
) -> Outcome:
    """Go on with a session. Without a `rig` or a `stand_in`, it takes those that it began with.

    A dry run that nobody watched has no rig file, and goes on as a dry run. A learner first does
    the finished trials again, so that it goes on with what it had learned.
    """
    _refuse_voided_or_counted_as_done(folder)
    with folder.locked():
        plan = plan_resume(folder, allow_code)
        rig = rig or _stored_rig(folder, allow_code)
        if rig and rig.simulated != plan.simulated:
            remedy = Remedy("Choose another rig with {}.", Option("rig"))
            raise InputError("Real and simulated trials cannot share a session.", remedy)
        if plan.simulated:
            stand_in = _stand_in_to_finish(folder, stand_in, allow_code)
            plan = replace(plan, stand_in=after_finished_trials(stand_in, plan))
        elif stand_in:
            problem = "A person did this session, so no learner or recording can finish it."
            raise InputError(problem, "Leave that out.", Place(folder.path))
        elif rig is None:
            remedy = Remedy("Name the rig file that it ran with: add {}.", Option("rig", "FILE"))
            raise InputError(
                "This session has no copy of its rig file.", remedy, Place(folder.path)
            )
        outcome = run_planned(plan, rig, observer, live=rig is not None, console=console)
    return backed_up(outcome, observer)  # copies the session to its study's backup folder, if any


def _refuse_voided_or_counted_as_done(folder: Folder) -> None:
    """Refuse a session that was voided, or that the experimenter let stand though unfinished."""
    if folder.record.voided:
        problem, undo = "This session was voided.", "void --undo"
    elif folder.record.counted_as_done:
        problem, undo = "This session was counted as done.", "count-as-done --undo"
    else:
        return
    raise InputError(problem, Remedy("First use {}.", Command(undo)), Place(folder.path))


def _stored_rig(folder: Folder, allow_code: bool) -> Rig | None:
    """The session's copy of its rig file, if it ran in real time."""
    copy = folder.path / "rig.yaml"
    if not copy.exists():
        return None
    try:
        rig = open_rig(copy, allow_code)
    except InputError as error:
        if error.asks_for(Option("allow_code", True)):  # it already gives the right remedy
            raise
        # A session keeps its rig file, but not a driver's file beside it.
        remedy = Remedy(
            "Name the rig file that the session ran with: add {}.", Option("rig", "FILE")
        )
        raise InputError(error.problem, remedy, error.place) from None
    # A dry run that was watched may have borrowed a real rig's screen.
    return without_devices(rig) if folder.record.simulated else rig


def _stand_in_to_finish(folder: Folder, given: StandIn | None, allow_code: bool) -> StandIn:
    """What finishes a simulated session: the same kind of stand-in as began it.

    `given` is the one that the user named, if any.
    """
    record = folder.record
    if record.hand and not (given and given.file):  # `hand` names a file of recorded movements
        remedy = Remedy("Add {}.", Option("hand", record.hand))
        raise InputError("This session played recorded movements.", remedy)
    if given:
        return given
    # A spec is a learner written as text, such as 'two-rate:noise=0'. With `allow_code`, `allowed`
    # marks one that names a Python file as free to run.
    spec = allowed(record.learner or DEFAULT_LEARNER, allow_code)
    try:
        read_spec(spec)
    except InputError:
        if OWN_SPEC.fullmatch(spec):  # it names a Python file, and the error says what is wrong
            raise
        problem = f"This session's learner, {spec}, came from a script."
        raise InputError(problem, "Resume it from Python, and give it again as learner=.") from None
    return StandIn(spec)
