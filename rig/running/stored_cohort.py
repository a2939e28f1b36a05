"""Store the people of a simulated cohort as ordinary simulated sessions.

A cohort normally keeps only its tables of results. With `--store`, each of its sessions is run by
`store_session`, so that it can be loaded, reported and exported like any other.
"""

from collections.abc import Callable
from pathlib import Path

from rig.engine.forces.needs import force_needs
from rig.engine.log import Batch
from rig.engine.records import Row
from rig.engine.stage import Timing
from rig.errors import InputError, JobError, Option, Place, Remedy
from rig.paradigm.check import rehearse_all_ways
from rig.paradigm.model import ParadigmFile
from rig.paradigm.scope import Conditions
from rig.running.dry import run_dry
from rig.running.plan import Plan
from rig.simulation.body import Body


def require_unused(folder: Path) -> None:
    """Refuse a folder that holds anything, since every cohort has the same participants' ids."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        remedy = Remedy("Name a new or empty folder with {}.", Option("store"))
        problem = "A cohort's sessions need a folder to themselves, and this one is in use."
        raise InputError(problem, remedy, Place(folder))


def store_session(
    paradigm: ParadigmFile,
    conditions: Conditions,
    body: Body,
    timing: Timing,
    on_batch: Callable[[Batch], object] | None,
    *,
    folder: Path,
    participant: str,
    learner: str,
) -> list[Row]:
    """Simulate one session, store it in the data folder `folder`, and return its trial rows.

    The first five arguments are those of `rig.running.dry.simulate_session`, which it replaces:
    `body` is the simulated participant, and `on_batch` is given the log as it grows. `learner` is
    the learner's name and values, for session.json.
    """
    rehearsal = rehearse_all_ways(paradigm, conditions)
    force_needs(paradigm, conditions)  # refuses forces that no session could have
    session_info = {"pilot": False, "learner": str(learner)}
    plan = Plan(
        paradigm,
        conditions,
        participant,
        folder,
        simulated=True,
        rehearsal=rehearsal,
        extra=session_info,
    )
    recorder = run_dry(plan, body, timing, on_batch=on_batch)
    if recorder.why:  # the error, if the session failed
        raise JobError(recorder.why)
    return list(recorder.rows)
