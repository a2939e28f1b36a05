"""The process that checks and simulates a paradigm while it is edited, so typing never waits.

The designer starts `serve` in a new process. After each change it sends a `PreviewRequest` with the
paradigm's YAML text, which need not have been saved. `rig.gui.preview` shows the answers. This
module does not import Qt.
"""

from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

from rig import angles
from rig.api import check
from rig.api.drafts import SimulatedTrial, rehearse_steps, simulate_trials
from rig.api.summary import RehearsedSession, Summary
from rig.console.brief import is_about_forces, main_measures
from rig.engine.records import Row
from rig.errors import InputError, JobError
from rig.files.text import unsaved
from rig.ipc.child import Parent
from rig.units import clock_time, number_of

SEND_EVERY_S = 0.25
MAX_TRIALS = 5000  # no more than these are drawn and simulated


class PreviewRequest(NamedTuple):
    """A paradigm's text, to be previewed as if it were saved at `path`."""

    number: int  # goes up with each request, and comes back with each answer
    path: Path
    text: str
    session: str  # the label of the session to show, such as 'day 2, group=abrupt'
    allow_code: bool  # whether the paradigm's own Python code may be run


class SessionOutline(NamedTuple):
    """One session of a paradigm that has passed its check."""

    sessions: list[str]  # the label of each session that could be shown
    session: str  # this one's label
    factors: dict[str, Any]
    day: int | None
    about: str  # how many trials it has, and how long it takes
    rows: list[Row]  # one for each trial, from a rehearsal
    step_indices: list[int]  # for each trial, the index of its step in the schedule
    targets: list[tuple[float, float]]  # where they lie from the start, in metres
    measure: str  # the column that shows learning
    about_forces: bool  # whether it tests learning about forces
    curves: dict[str, tuple[str, str]]  # for each column that is drawn, its label and its colour


class SimulationUpdate(NamedTuple):
    """The next trials of the simulated participant."""

    trials: list[SimulatedTrial]
    is_last: bool


class _StopSimulating(Exception):
    """The simulation is to end early."""


def serve(parent: Parent, connection: Connection) -> None:
    """Answer each request with an error, or with a SessionOutline and then SimulationUpdates.

    Every answer goes with its request's number. A newer request ends the work on an older one.
    """
    parent.exit_with_parent()
    with suppress(EOFError, ConnectionError):
        while True:
            request: PreviewRequest = connection.recv()
            if not connection.poll():  # no newer request is waiting
                _answer(request, connection)


def _answer(request: PreviewRequest, connection: Connection) -> None:
    def send(answer: object) -> None:
        connection.send((request.number, answer))

    try:
        with unsaved(request.path, request.text):
            summary = check(request.path, allow_code=request.allow_code)
            labelled = {summary.label([session]): session for session in summary.sessions}
            session = labelled.get(request.session, summary.sessions[0])
            send(_outline(summary, session, list(labelled)))
            _simulate(summary, session, send, connection.poll)
    except (InputError, JobError) as error:
        send(error)
    except Exception as error:  # a lab's own task can raise anything
        send(JobError(f"The preview failed: {error!r}"))


def _outline(summary: Summary, session: RehearsedSession, labels: list[str]) -> SessionOutline:
    """Rehearse one session, and describe it. `labels` are those of all the paradigm's sessions."""
    # Imported here because it loads Matplotlib, and the designer's process imports this module too.
    from rig.paradigm.plot import CURVES

    paradigm = summary.paradigm
    rehearsal, step_indices = rehearse_steps(paradigm, session.conditions)
    rows = rehearsal.rows[:MAX_TRIALS]
    about = f"{number_of(session.trials, 'trial')}, about {clock_time(session.seconds)}."
    if session.trials > MAX_TRIALS:
        about += f" The first {MAX_TRIALS:,} are shown."
    return SessionOutline(
        sessions=labels,
        session=summary.label([session]),
        factors=session.factors,
        day=session.day if paradigm.days else None,
        about=about,
        rows=rows,
        step_indices=step_indices[:MAX_TRIALS],
        targets=_targets_of(rows),
        measure=main_measures(paradigm).get(rows[-1]["task"] if rows else "", "hand_angle_deg"),
        about_forces=is_about_forces(paradigm, rows),
        curves=CURVES,
    )


def _targets_of(rows: list[Row]) -> list[tuple[float, float]]:
    """The x and y, in metres from the start, of each different target in these rows."""
    places = {(row.get("target_deg"), row.get("distance_m")) for row in rows}
    return [
        angles.point(angle, distance)
        for angle, distance in places
        if angle is not None and distance
    ]


def _simulate(
    summary: Summary,
    session: RehearsedSession,
    send: Callable[[SimulationUpdate], None],
    is_outdated: Callable[[], bool],
) -> None:
    """Do a dry run, and send its trials a few times a second, until it ends or is outdated."""
    unsent: list[SimulatedTrial] = []
    sent_s = perf_counter()

    def take(trials: list[SimulatedTrial]) -> None:
        nonlocal sent_s
        unsent.extend(trial for trial in trials if trial.row["trial"] <= MAX_TRIALS)
        if is_outdated() or any(trial.row["trial"] >= MAX_TRIALS for trial in trials):
            raise _StopSimulating
        if perf_counter() - sent_s > SEND_EVERY_S:
            send(SimulationUpdate(unsent, is_last=False))
            unsent.clear()
            sent_s = perf_counter()

    with suppress(_StopSimulating):
        simulate_trials(summary.paradigm, session.conditions, take)
    send(SimulationUpdate(unsent, is_last=True))
