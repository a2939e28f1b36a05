"""Dry runs: whole sessions with a stand-in for the person, on a clock that does not wait.

`run_dry` runs a planned session and stores it, as the command `dry-run` does. `simulate_session`
only returns the trials, for cohorts, fits and previews. `simulate_days` and `simulate_missing` take
one learner through several sessions, so that it carries its learning from each to the next.

`conditions` holds the seed, the factors' levels and the day. Its `earlier` holds the results of
earlier sessions, which the paradigm's expressions can read with past().
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from rig.engine.forces.needs import force_needs
from rig.engine.forces.usage import has_forces
from rig.engine.log import Batch, EventLog, Log
from rig.engine.progress import Progress
from rig.engine.records import Row
from rig.engine.registry import open_paradigm
from rig.engine.stage import Timing
from rig.errors import InputError, JobError
from rig.files import shipped
from rig.models.learner import Learner
from rig.paradigm.model import ParadigmFile
from rig.paradigm.scope import Conditions
from rig.running.plan import Plan
from rig.running.segment import start_segment
from rig.running.virtual import run_virtual
from rig.simulation.body import Body
from rig.simulation.participant import Participant
from rig.simulation.robot import on_robot
from rig.simulation.two_hands import with_hands_for
from rig.store.journal import decode_events
from rig.store.recorder import Recorder
from rig.store.rows import ROW_EVENTS, add_rows

DAY_S = 24 * 3600.0
DEFAULT_TIMING = Timing()  # the default rates of the loop and the screen
_SEED_STEP = 1_000_003  # from one day's seed to the next: far apart, so that people share none


def simulate_session(
    paradigm: ParadigmFile,
    conditions: Conditions,
    body: Body,
    timing: Timing = DEFAULT_TIMING,
    on_batch: Callable[[Batch], object] | None = None,
    *,
    only_movements: bool = False,
) -> list[Row]:
    """Simulate one session and return its trial rows. Nothing is stored.

    `on_batch` is called with each new batch of the log, which holds ticks, events and scenes.
    Without it, no ticks are logged at all, which is quicker. With `only_movements`, the ticks are
    complete only from each go cue to the end of its movement.
    """
    body = with_hands_for(paradigm, body)
    needs = force_needs(paradigm, conditions)  # refuses forces that no session could have
    # A robot that would only carry the hand home is left out if the paradigm can do without it. A
    # ring on the screen then guides the hand: the reaches are the same, and far quicker to make.
    if has_forces(paradigm) or not needs.is_optional:
        body = on_robot(paradigm, conditions, body, None)
    log = _start_log(Progress(paradigm, conditions), timing, 0.0, body)
    log.only_movements = only_movements
    if on_batch is None:
        log = EventLog(log, {*ROW_EVENTS, "session_end"})
    rows: list[Row] = []

    def collect_rows(batch: Batch) -> None:
        if on_batch:
            on_batch(batch)
        events = decode_events(batch.events)
        add_rows(rows, events)
        for event in events:
            if event.name == "session_end" and event.value["why"]:  # the error, if it failed
                raise JobError(event.value["why"])

    run_virtual(log, body, collect_rows)
    return rows


def _start_log(
    progress: Progress, timing: Timing, start_s: float, body: Body, **header_extras: Any
) -> Log:
    """Make the engine and its log for this stand-in, which has no raw channels."""
    hands, motors = body.hand_channels, body.motor_hands
    return start_segment(
        progress, timing, start_s, (), hand_channels=hands, motors=motors, **header_extras
    )


def simulate_days(
    paradigm: ParadigmFile,
    conditions: Conditions,
    learner: Learner,
    days: range,
    timing: Timing = DEFAULT_TIMING,
    on_batch: Callable[[Batch], object] | None = None,
    store: Callable[..., list[Row]] | None = None,
) -> list[Row]:
    """Take a learner through these days, 24 hours apart, and return all their trial rows.

    Each day is added to `conditions.earlier`. If the function `store` is given, it runs each
    session in place of `simulate_session`.
    """
    all_rows: list[Row] = []
    for day in days:
        seed = conditions.seed + _SEED_STEP * (day - conditions.day)
        today = replace(conditions, day=day, seed=seed)
        body = Participant(learner, (day - 1) * DAY_S)
        if store:
            rows = store(paradigm, today, body, timing, on_batch)
        else:
            rows = simulate_session(paradigm, today, body, timing, on_batch)
        finished = {
            "session": "simulated",
            "day": day,
            "rows": [row for row in rows if row["counted"]],
        }
        conditions.earlier.setdefault(paradigm.name, []).append(finished)
        all_rows += rows
    return all_rows


def simulate_missing(paradigm: ParadigmFile, conditions: Conditions, learner: Learner) -> None:
    """Take a learner through what comes before a session: other paradigms, then earlier days.

    The sessions that are not stored are added to `conditions.earlier`. A stored day stays as it
    is there, but the learner does it too, or it would come to today as a beginner.
    """
    # The paradigms whose results this one reads: each lookback is a call of past().
    read_by_past = {lookback.paradigm for lookback, _ in paradigm.lookbacks if lookback.paradigm}
    for name in sorted(read_by_past - {paradigm.name} - conditions.earlier.keys()):
        if other := _open_earlier(name, paradigm, conditions):
            levels = {
                factor: conditions.factors.get(factor, its_levels[0])
                for factor, its_levels in other.factors.items()
            }
            other_conditions = Conditions(conditions.seed + 1, levels)
            simulate_days(other, other_conditions, learner, range(1, (other.days or 1) + 1))
            conditions.earlier[name] = other_conditions.earlier[other.name]
    stored_days = {session["day"] for session in conditions.earlier.get(paradigm.name, ())}
    for day in range(1, conditions.day):
        simulate_days(paradigm, conditions, learner, range(day, day + 1))
        if day in stored_days:
            conditions.earlier[paradigm.name].pop()  # the simulated day, which was just added


def _open_earlier(name: str, paradigm: ParadigmFile, conditions: Conditions) -> ParadigmFile | None:
    """Open another paradigm whose results this one reads, or return None if it is not found.

    It gets the same permission to run Python code as this one has.
    """
    try:
        path = shipped.find("paradigm", name, paradigm.path.parent)
    except InputError:
        return None  # the rehearsal says what is missing, if it is needed at all
    try:
        return open_paradigm(path, allow_code=paradigm.allow_code)
    except InputError:
        if conditions.given:  # values set for this session may replace what is read from it
            return None
        raise


def run_dry(
    plan: Plan,
    body: Body,
    timing: Timing = DEFAULT_TIMING,
    on_progress: Callable[[Recorder], object] = lambda recorder: None,
    stop: Callable[[], bool] = lambda: False,
    on_batch: Callable[[Batch], object] | None = None,
) -> Recorder:
    """Run a planned session and store it. Returns its closed recorder, which says how it ended.

    `on_progress` and `on_batch` are called after each batch of the log is stored. `stop` is asked
    as often whether the session should stop early.
    """
    folder = plan.folder or plan.create_folder(None)
    progress = Progress(plan.paradigm, plan.conditions, plan.events)  # a resume has events
    body = with_hands_for(plan.paradigm, body)
    body = on_robot(plan.paradigm, plan.conditions, body, plan.motors)
    log = _start_log(progress, timing, plan.start_s(), body, rig="virtual")
    with folder.locked():
        recorder = Recorder(folder, timing, {})

        def store_batch(batch: Batch) -> None:
            recorder.write(batch)
            if on_batch:
                on_batch(batch)
            on_progress(recorder)

        failure = ""
        try:
            run_virtual(log, body, store_batch, stop)
        except JobError as error:
            store_batch(log.take())
            failure = str(error)
        except OSError as error:
            failure = f"The data cannot be written: {error.strerror or error}."
        finally:
            recorder.close(failure)
    return recorder
