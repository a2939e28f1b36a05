"""The functions that a script calls: `rig.check`, `rig.dry_run`, `rig.run` and `rig.resume`.

Each turns its arguments into the library's objects (`rig.api.inputs`), hands them to the code that
the command line uses too, and returns the result. Each imports what it needs only when it is
called, so that `check` stays quick.

Their docstrings are the users' reference.
"""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from rig.api import inputs
from rig.api.inputs import AnyParadigm, AnyPath
from rig.api.summary import Summary, summarise_paradigm
from rig.errors import Command, JobError

if TYPE_CHECKING:
    from rig.api.outcome import Outcome
    from rig.models.learner import Learner
    from rig.store.load import Sessions


def check(paradigm: AnyParadigm, *, allow_code: bool = False) -> Summary:
    """Rehearse every day of a paradigm at every factor level, and return a summary of it.

    `paradigm` is a `rig.Paradigm`, a path, a shipped name, a dict or a study. Raises
    `rig.InputError` for anything that would fail in a session.
    """
    return summarise_paradigm(inputs.open_any_paradigm(paradigm, allow_code))


def dry_run(
    paradigm: AnyParadigm,
    *,
    learner: str | Learner | None = None,
    hand: AnyPath | None = None,
    factors: Mapping[str, Any] | None = None,
    day: int | None = None,
    seed: int | None = None,
    out: AnyPath | None = None,
    participant: str | None = None,
    pilot: bool = False,
    regroup: bool = False,
    rig: AnyPath | None = None,
    watch: bool = False,
    console: bool = False,
    allow_code: bool = False,
) -> Sessions:
    """Run one session with a simulated participant, and return its data as `rig.load` does.

    Parameters
    ----------
    paradigm: a `rig.Paradigm`, a path, a shipped name, a dict or a study.
    learner: a name, a name with values such as "two-rate:noise=0", or a `rig.Learner`.
    hand: a file of recorded movements, to play in place of a learner.
    factors: the levels of factors, and named values. A factor left out takes its first level.
    day: which day to run. The learner first goes through the days before it.
    seed: decides every draw. By default it is fresh, and logged.
    out: a data folder to store the session in. Without it, nothing is kept on disk.
    participant: an id. With `out`, that participant's days follow one another.
    pilot, regroup, console, allow_code: as for `rig.run`.
    rig: a rig file whose rate, screen and motors' limits are taken. Its devices are not opened.
    watch: show the session in a window, in real time.
    """
    from rig.api import sessions
    from rig.study import Visit

    assignments = inputs.assignments_of(factors, day)
    who = sessions.DRY_PARTICIPANT if participant is None else inputs.checked_id(participant)
    visit = Visit(who, simulated=True, pilot=pilot, assignments=assignments, regroup=regroup)
    stand_in = inputs.stand_in_of(learner, hand, allow_code)
    with TemporaryDirectory(prefix="reachrig-", ignore_cleanup_errors=True) as temporary:
        study = inputs.open_study(paradigm, temporary if out is None else out, allow_code)
        outcome = sessions.dry_run(
            study if out is not None else inputs.without_backup(study),
            visit,
            stand_in,
            sessions.ScriptObserver(),
            fresh=participant is None,  # with no id, stored sessions are ignored
            seed=seed,
            rig=inputs.open_rig(rig, allow_code) if rig else None,
            watch=watch,
            console=console,
        )
        return _session_data(outcome, stays_on_disk=out is not None)


def run(
    paradigm: AnyParadigm,
    *,
    participant: str,
    rig: AnyPath = "mouse",
    out: AnyPath | None = None,
    factors: Mapping[str, Any] | None = None,
    day: int | None = None,
    fields: Mapping[str, Any] | None = None,
    seed: int | None = None,
    pilot: bool = False,
    regroup: bool = False,
    overrule: bool = False,
    learner: str | Learner | None = None,
    hand: AnyPath | None = None,
    console: bool = False,
    allow_code: bool = False,
) -> Sessions:
    """Run a new live session, store it, and return its data as `rig.load` does.

    If the experimenter stops it, the data so far are returned, and `data.info["status"]` is
    "stopped". If it fails, `rig.JobError` says why and where its data are.

    Parameters
    ----------
    paradigm: a `rig.Paradigm`, a path, a shipped name, a dict or a study.
    participant: the participant's code, such as "P01".
    rig: a rig file, or a shipped one's name.
    out: the data folder. By default it is the study's, or "sessions".
    factors: the levels of factors, and named values. A study assigns its own factors.
    day: which day to run. By default it is the participant's next.
    fields: the answers to a study's fields, with None for one that is declined.
    seed: decides every draw. By default it is fresh, and logged.
    pilot: keep this session out of the study.
    regroup: let `factors` change this participant's group.
    overrule: start although the study objects, as it does to a day that is not yet due.
    learner, hand: what moves the hand if the rig is the mock one, as for `rig.dry_run`.
    console: open the experimenter's window too.
    allow_code: run any Python file of the lab's own that the paradigm, rig or learner names.
    """
    from rig.api import sessions
    from rig.study import ALL_QUESTIONS, Visit

    study = inputs.open_study(paradigm, out, allow_code)
    hardware = inputs.open_rig(rig, allow_code)
    visit = Visit(
        inputs.checked_id(participant),
        simulated=hardware.simulated,
        pilot=pilot,
        assignments=inputs.assignments_of(factors, day),
        answers=inputs.answers_of(fields),
        regroup=regroup,
        rig=hardware.name,
        overruled=ALL_QUESTIONS if overrule else (),
    )
    stand_in = inputs.stand_in_for_rig(hardware, learner, hand, allow_code)
    observer = sessions.ScriptObserver()
    sessions.warn_instead_of_asking(study, visit, observer)
    return _session_data(
        sessions.run(study, visit, hardware, stand_in, observer, seed=seed, console=console)
    )


def resume(
    session: AnyPath,
    *,
    rig: AnyPath | None = None,
    learner: str | Learner | None = None,
    hand: AnyPath | None = None,
    console: bool = False,
    allow_code: bool = False,
) -> Sessions:
    """Go on with a session that stopped, at its unfinished trial, and return all of its data.

    `session` is its folder, or one above it that holds no other unfinished session. It runs on
    its own copy of the rig file, unless `rig` names another. A simulated session needs `hand`
    again if it played one, and `learner` again if that was an object of your own class.
    """
    from rig.api import resuming, sessions

    folder = resuming.find_unfinished(Path(session))
    hardware = inputs.open_rig(rig, allow_code) if rig else None
    stand_in = inputs.stand_in_of(learner, hand, allow_code) if learner or hand else None
    observer = sessions.ScriptObserver()
    return _session_data(
        resuming.resume(
            folder, hardware, stand_in, observer, console=console, allow_code=allow_code
        )
    )


def _session_data(outcome: Outcome, stays_on_disk: bool = True) -> Sessions:
    """The data of a session that has ended. Raises JobError if it failed.

    Unless it `stays_on_disk`, its folder is about to be deleted, so it is all read into memory.
    """
    from rig.store.load import Sessions

    recorder = outcome.recorder
    if recorder.status == "failed":
        go_on = ""
        if stays_on_disk:
            go_on = f" To go on, use {Command('resume', recorder.folder.path)}."
        raise JobError(f"{recorder.why}{go_on}")
    if recorder.moved_from:  # its folder was removed or changed, so it went on in another
        warnings.warn(recorder.kept, stacklevel=3)  # the message says where the data are now
    return Sessions.of(recorder.folder, in_memory=not stays_on_disk)
