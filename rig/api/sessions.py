"""Start a session, live or dry. Scripts, the command line and the launcher all come through here.

Each of those front ends gathers what the user wants in a `Study` (the paradigm, the data folder and
any rules) and a `Visit` (what the experimenter entered, such as the participant's id). It then
calls `run` or `dry_run`, and is told how the session goes through its `Observer`.

Both functions take the same three steps. They admit the participant, which gives them their group
and day and holds their place in that group while the session runs. They run the plan that results
(`run_planned`). And they copy the session to the study's backup folder. A dry run is not admitted
if it has no study file, or if its participant is `fresh` (see `dry_run`).
"""

from __future__ import annotations

import signal
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING

from rig.api.inputs import open_rig
from rig.api.outcome import Outcome
from rig.engine.stage import Timing
from rig.errors import InputError, Option, Remedy
from rig.running.dry import run_dry
from rig.running.motors import with_motors
from rig.running.observer import Observer, StopOnSignal
from rig.running.plan import Plan
from rig.running.prepare import prepare, read_assignments
from rig.simulation.stand_in import StandIn
from rig.study import Preview, Study, Visit, admitted, back_up, preview

if TYPE_CHECKING:
    from rig.hardware.config import Rig
    from rig.store.recorder import Recorder

DRY_PARTICIPANT = "dry-run"  # the id of a dry run's participant, unless one is given
DEFAULT_REFRESH_HZ = 60.0  # of a dry run's screen, unless the rig file gives a rate


class ScriptObserver(StopOnSignal):
    """The observer of a script's session: it raises Python warnings, and passes Ctrl-C on."""

    def __init__(self) -> None:
        super().__init__()
        self._postponed_warnings: list[str] | None = None  # a list only while a session runs

    @contextmanager
    def watching(self, plan: Plan, live: bool) -> Iterator[None]:
        """Hold back Ctrl-C and warnings until the session has ended and its data are safe.

        Warnings wait too, because a script may have set Python to raise them as errors.
        """
        postponed: list[str] = []
        self._postponed_warnings = postponed
        try:
            with super().watching(plan, live):
                yield
        finally:
            self._postponed_warnings = None
        for text in postponed:
            self.warned(text)
        if self.received:  # Ctrl-C or the like stopped the session, and must stop the script too
            signal.raise_signal(self.received)

    def warned(self, text: str) -> None:
        """Raise a Python warning: now, or once the session has ended."""
        if self._postponed_warnings is None:
            warnings.warn(text, stacklevel=2)
        else:
            self._postponed_warnings.append(text)


def warn_instead_of_asking(study: Study, visit: Visit, observer: Observer) -> None:
    """Where nobody can be asked, give the study's questions and warnings as warnings.

    A study's questions are what it would ask the experimenter to agree to, such as an early start.
    """
    foreseen = preview(study, visit)  # what would happen if the session started now
    if foreseen.refusal:
        raise foreseen.refusal
    for text in foreseen.warnings:
        observer.warned(text)
    for question in foreseen.questions:
        # Three kinds need no warning here. A 'new' id is the usual case. A day that is run 'again'
        # is among the warnings above. A `strict` question stops the session later, at admission,
        # unless it is among the kinds that have been agreed to (`overruled`).
        if question.kind not in ("new", "again", *visit.overruled) and not question.strict:
            observer.warned(question.text)


def run(
    study: Study,
    visit: Visit,
    rig: Rig,
    stand_in: StandIn | None,
    observer: Observer,
    *,
    seed: int | None = None,
    console: bool = False,
) -> Outcome:
    """Admit a participant, and run and store their session in real time."""
    _refuse_unanswered(preview(study, visit), visit)
    with admitted(study, visit, seed=seed, stand_in=stand_in) as plan:
        outcome = run_planned(plan, rig, observer, live=True, console=console)
    return backed_up(outcome, observer)


def dry_run(
    study: Study,
    visit: Visit,
    stand_in: StandIn,
    observer: Observer,
    *,
    fresh: bool,
    seed: int | None = None,
    rig: Rig | None = None,
    watch: bool = False,
    console: bool = False,
) -> Outcome:
    """Run and store a simulated session: as fast as possible, or with `watch` in a window.

    A `fresh` participant has no stored sessions, whatever the data folder holds. Any other goes
    through a study as a real one would. Of `rig`, only the rate, the screen and the motors' limits
    are taken.
    """
    live = watch or console
    if rig:
        from rig.hardware.paradigm_check import unknown_phases

        for error in unknown_phases(rig, study.paradigm.tasks.values()):
            raise error  # the first, if there is any
    elif live:
        rig = open_rig("mock")
    planning: AbstractContextManager[Plan]
    if study.path and not fresh:  # a study has a path only if it comes from a study file
        warn_instead_of_asking(study, visit, observer)
        planning = admitted(study, visit, seed=seed, stand_in=stand_in, simulate_earlier=True)
    else:
        planning = nullcontext(_plan_without_admission(study, visit, stand_in, fresh, seed))
    with planning as plan:
        if rig and not live:  # a window makes this check by itself
            _refuse_small_screen(plan, rig)
        plan = with_motors(plan, rig)  # adds their limits, and refuses a force that is beyond them
        simulated_rig = without_devices(rig) if rig else None
        outcome = run_planned(plan, simulated_rig, observer, live, console)
    return backed_up(outcome, observer)


def _plan_without_admission(
    study: Study, visit: Visit, stand_in: StandIn, fresh: bool, seed: int | None
) -> Plan:
    """Plan a dry run whose participant takes no place in a study's groups."""
    asked_levels, _, _ = read_assignments(study.paradigm, visit.assignments)
    # `fixed` holds the levels that the study file sets for every new participant.
    group = study.fixed | asked_levels if study.fixed else None
    plan = prepare(
        study.paradigm,
        visit.participant,
        study.data,
        assignments=visit.assignments,
        seed=seed,
        simulated=True,
        default_to_first_level=True,
        fresh=fresh,
        pilot=visit.pilot,
        regroup=visit.regroup,
        group=group,
        stand_in=stand_in,
        simulate_earlier=True,
    )
    # `recording` adds these keys to what session.json will hold.
    return plan.recording({"hide_groups": True} if study.hide_groups else {})


def _refuse_small_screen(plan: Plan, rig: Rig) -> None:
    """Refuse a task that does not fit on the rig's screen, if the rig file gives its size."""
    from rig.display.layout import lay_out

    if size := rig.display.size:
        # The extent is the rectangle that the task needs. Each edge has the line that asks for it.
        places = [str(place) for place in plan.rehearsal.extent_places]
        # Laying the task out raises an error if it does not fit. The resolution is unknown and
        # makes no difference, so the screen is given as one pixel.
        lay_out(rig.display, plan.rehearsal.extent, (1, 1), (1 / size[0], 1 / size[1]), places)


def without_devices(rig: Rig) -> Rig:
    """A simulated rig with this one's rate and screen."""
    silent = replace(rig, markers=(), drops_markers=True)
    return replace(silent, device=None, hands={}, side="", record=(), trigger=None)


def run_planned(
    plan: Plan, rig: Rig | None, observer: Observer, live: bool, console: bool = False
) -> Outcome:
    """Run a planned session and store it: in real time on `rig` if `live`, or else dry."""
    if plan.motors is None:
        plan = with_motors(plan, rig)
    # Built first even for a live session, so that a bad one is refused before anything opens.
    stand_in = plan.stand_in
    body = stand_in.build(plan.conditions.seed, plan.certain_trial_count()) if stand_in else None
    with observer.watching(plan, live):
        if live and rig:
            recorder = _run_live(plan, rig, observer, console)
        else:
            assert body is not None
            recorder = run_dry(plan, body, _timing(rig), observer.progressed, observer.wants_stop)
    return Outcome(plan, recorder, live)


def backed_up(outcome: Outcome, observer: Observer) -> Outcome:
    """Copy the session to its study's backup folder, if there is one, and return `outcome`.

    The session's folder must no longer be locked.
    """
    for problem in back_up(outcome.recorder.folder):
        observer.warned(problem)
    return outcome


def _run_live(plan: Plan, rig: Rig, observer: Observer, console: bool) -> Recorder:
    from rig.console.launch import run_with_console
    from rig.running.live import LiveSession

    session = LiveSession(plan, rig, observer)
    return run_with_console(session) if console else session.run()


def _timing(rig: Rig | None) -> Timing:
    """The periods of a dry run's ticks and frames: the rig's, or else the defaults."""
    if rig is None:
        return Timing()
    return Timing(1 / rig.rate, 1 / (rig.display.refresh or DEFAULT_REFRESH_HZ), rig.max_gap)


def _refuse_unanswered(foreseen: Preview, visit: Visit) -> None:
    """Refuse a visit that the study refuses, or that lacks an answer to one of its fields."""
    if foreseen.refusal:
        raise foreseen.refusal
    if foreseen.ask and not visit.pilot:
        wanted = "; ".join(f"{field.name} ({field.hint})" for field in foreseen.ask)
        options = [Option("fields", f"{field.name}=VALUE") for field in foreseen.ask]
        placeholders = " ".join("{}" for _ in options)
        remedy = Remedy(f"Add {placeholders}, with no value for one that is declined.", *options)
        raise InputError(f"The study asks for: {wanted}.", remedy)
