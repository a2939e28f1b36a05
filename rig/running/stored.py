"""Make the plan of a stored session, so that it can be resumed or replayed.

The session's folder has all that is needed: its own copy of the paradigm, its seed and levels in
session.json, and its events so far in the journals. Someone may edit that copy to correct a mistake
before a resume. `plan_resume` allows that only if the trials already run stay the same.
"""

from pathlib import Path

from rig.engine.records import Event
from rig.engine.registry import open_paradigm
from rig.errors import Command, InputError, JobError, Place, Remedy
from rig.paradigm.history import EarlierSessions
from rig.paradigm.model import ParadigmFile
from rig.paradigm.rehearsal import rehearse
from rig.paradigm.scope import Conditions
from rig.running.plan import Plan, fingerprint, versions
from rig.running.recompute import check_schedule, recompute
from rig.store.folder import Folder
from rig.store.record import FORMAT_VERSION
from rig.store.segments import read_pieces
from rig.store.whole import require_undamaged


class _Copies(dict[str, Path]):
    """The paths of a session's copies of its paradigm's files, by the names that the paradigm uses.

    Looking up a name that is not there, as an edited paradigm may, raises an InputError.
    """

    def __missing__(self, name: str) -> Path:
        problem = f"The session's paradigm names '{name}', which the session has no copy of."
        raise InputError(problem, "Use only the files that it began with.", Place(self.get("")))


def stored_paradigm(folder: Folder, allow_code: bool = False) -> ParadigmFile:
    """Read a session's own copy of its paradigm. Its Python runs only with `allow_code`."""
    files = _Copies(folder.files)
    for path in files.values():
        if not path.is_file():
            hint = "Restore the session's folder from a backup."
            raise InputError("This file of the session is missing.", hint, Place(path))
    # The paradigm's own file has the name ''.
    paradigm = open_paradigm(files[""], allow_code=allow_code, stored=files)
    paradigm.name = folder.record.paradigm  # the copy's file has another name
    return paradigm


def is_edited(folder: Folder, paradigm: ParadigmFile) -> bool:
    """Whether the session's copy of its paradigm has been changed since the session began."""
    return fingerprint(paradigm) != folder.record.paradigm_hash


def stored_conditions(folder: Folder, events: list[Event]) -> Conditions:
    """The seed, levels, day and earlier sessions with which a stored session began."""
    record = folder.record
    # The event 'earlier' holds what the paradigm reads from the participant's earlier sessions.
    earlier: EarlierSessions = next(
        (event.value for event in events if event.name == "earlier"), {}
    )
    day = record.day_as_run or record.day  # a corrected day does not change what ran
    # `record.given` holds the values that the experimenter gave in place of those under `let`.
    return Conditions(record.seed, record.factors, day, record.given, earlier)


def plan_resume(folder: Folder, allow_code: bool = False) -> Plan:
    """Plan the rest of a session. The caller holds the folder's lock.

    Refuses a session that is damaged or complete, or whose paradigm no longer gives the trials that
    have been run.
    """
    folder.refresh()
    require_undamaged(folder, recount=True)
    if folder.record.status == "complete":
        remedy = Remedy("Start a new one with {}.", Command("run"))
        raise InputError("This session is complete.", remedy, Place(folder.path))
    plan = stored_plan(folder, allow_code)
    _require_same_trials_so_far(folder, plan)
    # A corrected paradigm, or a later release, may record columns that the session lacked.
    known = {column.name for column in folder.record.columns}
    if new := [column._asdict() for column in plan.paradigm.columns if column.name not in known]:
        folder.info["columns"] = [*folder.info["columns"], *new]  # saved to session.json later
    return plan


def stored_plan(folder: Folder, allow_code: bool = False) -> Plan:
    """Make the plan of a stored session, with its events so far."""
    record = folder.record
    events: list[Event] = []
    last_s = 0.0  # the time of the last tick
    for stretch in read_pieces(folder):  # the journals, a stretch at a time
        events += stretch.events
        if len(stretch.ticks):
            last_s = float(stretch.ticks["t_s"][-1])
    paradigm = stored_paradigm(folder, allow_code)
    conditions = stored_conditions(folder, events)
    return Plan(
        paradigm=paradigm,
        conditions=conditions,
        participant=record.participant,
        out=folder.path.absolute().parent.parent,
        simulated=record.simulated,
        rehearsal=rehearse(paradigm, conditions),
        folder=folder,
        events=events,
        last_s=last_s,
    )


def _require_same_trials_so_far(folder: Folder, plan: Plan) -> None:
    """Refuse to resume if the paradigm no longer gives the trials that have been run."""
    edited = is_edited(folder, plan.paradigm)
    record = folder.record
    release = record.versions.get("reachrig")
    same_release = (record.format_version, release) == (FORMAT_VERSION, versions().get("reachrig"))
    try:
        check_schedule(plan.paradigm, plan.conditions, plan.events)
        if edited:
            # Run the engine again on the logged inputs, and compare the rows. What was shown can be
            # compared too only if this same release ran the session.
            recompute(folder, plan.paradigm, plan.conditions, edited=True, scenes=same_release)
    except JobError as error:
        if edited:
            problem = "This paradigm was edited, and no longer gives the trials that were run."
            hint = "Take the edit back. Only what is still to come may be changed."
        else:
            problem = "This release reads the paradigm differently from the one that ran it."
            hint = f"Resume it with the release that began it, which is {release}."
        raise InputError(f"{problem} {error}", hint, Place(folder.files[""])) from None
