"""Go through one session's schedule with made-up results, which is called rehearsing it.

No task runs and no time passes. Each task only says what a trial's row might hold and how long the
trial might last, so a rehearsal is quick enough to precede every session. It shows that every value
can be computed, how long the session will take, and what it needs of the rig.

`rehearse` is the way in, and returns a `Rehearsal`. The results come from a made-up participant: a
function that gives each trial's error in degrees, or a miss. An extent is the rectangle that has to
fit on the screen: left, bottom, right and top, in metres.
"""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from random import Random
from typing import Any

from rig.errors import NOWHERE, InputError, Place
from rig.paradigm import kinds
from rig.paradigm.conflicts import refuse_clash
from rig.paradigm.history import Row
from rig.paradigm.model import ParadigmFile, Step
from rig.paradigm.rehearsed_events import (
    Needs,
    refuse_lost_answers,
    rehearse_events,
    rehearse_questions,
)
from rig.paradigm.sampling import SkippableRow, rows_to_leave_out
from rig.paradigm.schedule import Schedule
from rig.paradigm.scope import ActiveStep, Conditions, ScheduleState, Scope
from rig.paradigm.settings import Extent
from rig.paradigm.trial import Pause, Trial, task_error
from rig.paradigm.value_reader import MAX_TRIALS
from rig.paradigm.values import Constant, Expression

KEY_WAIT_S = 5.0  # allowed for a pause that waits for a key, the experimenter or a scanner
FAULTY_DEG = 40  # a made-up trial that is this far off may also get one of the TIMING_FAULTS
TIMING_FAULTS = ("too_early", "too_late", "too_fast", "too_slow")
RETRY_DEG = 25.0  # the error of the attempt that follows a made-up miss
# The settings that are blamed if a trial does not fit on the screen, the likeliest first.
_LAYOUT_SETTINGS = ("targets", "target_position", "start", "distance", "regions", "input_x")
# A function that is given random numbers and the trial's number, and returns the error in degrees.
# None stands for a miss, which is followed by a retry if the trial repeats.
MadeUpParticipant = Callable[[Random, int], float | None]


def _ordinary(random: Random, trial: int) -> float:
    return random.gauss(0, 3)


def _perfect(random: Random, trial: int) -> float:
    return 0.0


def _far_off(random: Random, trial: int) -> float | None:
    if trial == 1 or random.random() < 0.2:
        return None
    return random.choice((-1, 1)) * random.uniform(25, 50)


ORDINARY: MadeUpParticipant = _ordinary
# Each key completes the sentence "This happens ...", in the message of an error that it meets.
UNUSUAL: dict[str, MadeUpParticipant] = {
    "if every trial is perfect": _perfect,
    "if the participant is far off or misses trials": _far_off,
}


@dataclass
class Rehearsal:
    """A session as a made-up participant did it. `extent` is what must fit on the screen."""

    rows: list[Row] = field(default_factory=list)
    pauses: int = 0
    seconds: float = 0.0
    extent: Extent = (0.0, 0.0, 0.0, 0.0)
    # For each edge of the extent, where the paradigm asks for the trial that reaches it.
    extent_places: list[Place] = field(default_factory=lambda: [NOWHERE] * 4)
    texts: dict[str, None] = field(default_factory=dict)  # that are shown; only the keys matter
    sound_is_cue: bool = False  # in some trial, so that the session cannot run without sound
    needs: Needs = field(default_factory=Needs)  # the markers and answer keys that it uses
    # When each trial and pause is expected to begin, in seconds, in the order of the schedule.
    starts: list[float] = field(default_factory=list)
    sampled: bool = False  # whether some rows are copies that stand in for rows of a long table
    # Each block path and column in which the schedule follows what the participant does. `check`
    # fills this in, by comparing the rehearsals of different made-up participants.
    adaptive: set[tuple[str | None, str]] = field(default_factory=set)


class TableSampler:
    """A way to rehearse long tables quickly, by copying the results of similar rows.

    One sampler serves all the rehearsals of a paradigm. It rehearses every row of a table once.
    After that, it skips those that `sampling` has marked as skippable, and counts each as a copy of
    the last rehearsed row of the same trial type.

    Rows with the same `type_key` have the same trial type, unless a cycle or a shuffle chooses it.
    That is then the row's `type_generator`, and the type has to be drawn from it.
    """

    def __init__(self, paradigm: ParadigmFile) -> None:
        self._skippable = rows_to_leave_out(paradigm)
        self._rehearsed: dict[Step, SkippableRow] = {}  # those of them that were rehearsed once
        # For each set of rows with one trial type: the last results, and the seconds they took.
        self._examples: dict[Hashable, tuple[Row, float]] = {}
        self._scope: Scope | None = None  # for drawing trial types, which needs no names

    def run(self, schedule: Schedule, participant: MadeUpParticipant, result: Rehearsal) -> None:
        """Rehearse one session into `result`."""
        self._examples, self._scope = {}, None
        if self._rehearsed:
            schedule.copy_row = partial(self._copy_row, schedule.state, result)
        for item in rehearsal_steps(schedule, None, participant, result):
            step = item.scope.active_step.step
            if isinstance(item, Trial) and step in self._skippable:
                self._rehearsed[step] = self._skippable[step]
                type_key, type_generator = self._skippable[step]
                if type_generator:
                    type_key = type_key, item.settings["type"]
                self._examples[type_key] = result.rows[-1], result.seconds - result.starts[-1]

    def _copy_row(
        self, state: ScheduleState, result: Rehearsal, step: Step, active: ActiveStep
    ) -> bool:
        """Count a table's row as a copy of a similar one. Return whether that was possible."""
        skippable = self._rehearsed.get(step)
        if skippable is None:
            return False
        type_key, type_generator = skippable
        if type_generator:
            self._scope = self._scope or Scope(state, active)
            scope = self._scope
            scope.turns_used.clear()
            type_key = type_key, type_generator.get(scope)
        example = self._examples.get(type_key)
        if example is None:
            return False
        if type_generator:
            scope.move_on()
        row, seconds = example
        if row["block_path"] != active.block.path:
            row = row | {"block": active.block.name, "block_path": active.block.path}
            self._examples[type_key] = row, seconds
        state.history.rows.append(row)
        result.rows.append(row)
        result.starts.append(result.seconds)
        result.seconds += seconds
        result.sampled = True
        return True


def rehearse(
    paradigm: ParadigmFile,
    conditions: Conditions,
    participant: MadeUpParticipant = ORDINARY,
    sampler: TableSampler | None = None,
) -> Rehearsal:
    """Go through one session's schedule."""
    _refuse_too_many(paradigm, conditions.factors)
    schedule = Schedule(paradigm, conditions)
    if sampler is None:
        return rehearse_rest(schedule, None, participant)
    result = Rehearsal()
    sampler.run(schedule, participant, result)
    return result


def rehearse_rest(
    schedule: Schedule, command: str | None, participant: MadeUpParticipant = ORDINARY
) -> Rehearsal:
    """Rehearse a schedule from where it is to its end, which uses it up.

    `command` is the experimenter's skip_block or restart_block, if it is to begin with one.
    """
    result = Rehearsal()
    for _ in rehearsal_steps(schedule, command, participant, result):
        pass
    return result


def rehearsal_steps(
    schedule: Schedule,
    command: str | None,
    participant: MadeUpParticipant = ORDINARY,
    result: Rehearsal | None = None,
) -> Iterator[Trial | Pause]:
    """Do what `rehearse_rest` does a trial or pause at a time, yielding each when it is done."""
    paradigm, conditions = schedule.paradigm, schedule.state.conditions
    result = result or Rehearsal()
    random = Random(conditions.seed)
    trigger_s = 0.0  # when the scanner's last trigger came
    # A template holds what the trials of one step and trial type share, so one check serves all.
    checked_template = None
    asked: dict[tuple[int, str], Place] = {}  # where pauses asked questions, by trial and name
    try:
        while item := schedule.advance(command):
            command = None
            if item.due:
                due = item.due.seconds + (trigger_s if item.due.from_trigger else 0)
                result.seconds = max(result.seconds, due)
            result.starts.append(result.seconds)
            if item.settings.get("text"):
                result.texts[item.settings["text"]] = None
            if isinstance(item, Pause):
                _rehearse_pause(item, result, random, asked)
                if item.wait == "trigger":
                    trigger_s = result.seconds
            else:
                if item.template is not checked_template and item.settings["type"]:
                    checked_template = item.template
                    # A group of steps and the trial type must not both give one setting.
                    nested_steps = [active.step for active in item.scope.active_step.chain]
                    refuse_clash(paradigm, nested_steps, item.settings["type"])
                result.sound_is_cue |= item.settings.get("go_cue") == "sound"
                _rehearse_trial(item, participant(random, item.number), result, random)
            yield item
    except InputError as error:
        where = [f"trial {schedule.state.trial}"]
        where += [f"day {conditions.day}"] if paradigm.days else []
        where += [f"{name}={kinds.shown(level)}" for name, level in conditions.factors.items()]
        problem = f"At {', '.join(where)}: {error.problem}"
        raise type(error)(problem, error.remedy, error.place) from None
    except Exception as error:
        if not any(task.is_lab_code for task in paradigm.tasks.values()):
            raise
        raise task_error(error, paradigm) from None


def _rehearse_pause(
    pause: Pause, result: Rehearsal, random: Random, asked: dict[tuple[int, str], Place]
) -> None:
    """Add a pause to `result`, with made-up answers. `asked` is as in `refuse_lost_answers`."""
    result.pauses += 1
    if questions := pause.settings.get("ask"):
        answers: Row = {}
        result.seconds += rehearse_questions(pause.scope, questions, answers, random, result.needs)
        refuse_lost_answers(pause.scope, questions, answers, asked)
        pause.record(answers)
        if result.rows:  # a pause's answers are stored with the trial before it
            result.rows[-1] = result.rows[-1] | answers
    result.seconds += KEY_WAIT_S if isinstance(pause.wait, str) else pause.wait


def _rehearse_trial(trial: Trial, error: float | None, result: Rehearsal, random: Random) -> None:
    """Make up one trial's row, `error` degrees off or missed, and add it to `result`."""
    settings, task = trial.settings, trial.task
    row = trial.begin(1)
    row["start_s"] = row["onset_s"] = row["go_s"] = result.seconds
    row.update(max_tick_gap_s=0.005, max_frame_gap_s=0.017)  # at 200 Hz, and at 60 Hz
    if trial.is_paced or trial.due:
        row.update(due_s=result.seconds, lateness_s=0.0)
    asking_s = _ask(trial, "before", row, result, random)
    # A miss that would be repeated leaves no row here: only its retry is made up.
    missed = error is None and not trial.repeats({"timeout"})
    if not missed:
        if trial.gives("missed_score"):  # which only a miss would compute
            trial.rehearse_miss(row)
        row.update(
            task.rehearse(settings, RETRY_DEG if error is None else error, trial.compute_setting)
        )
    if optional := trial.paradigm.optional_columns:
        made_up = task.rehearse_optional(settings, error or 0.0)
        trial.fill_in(row, {name: made_up[name] for name in made_up.keys() & optional})
    faults = {"timeout"} if missed else set()
    if error and abs(error) > FAULTY_DEG:
        fault = TIMING_FAULTS[trial.number % len(TIMING_FAULTS)]
        if not trial.repeats({fault}):
            faults = {fault}
    _fire_events(trial, row, result, late=False)
    trial.judge(row, faults, missed=missed)
    if trial.questions and not missed:
        asking_s += _ask(trial, "after_movement", row, result, random)
        trial.judge(row, faults, missed=missed)  # again, since the score may read the answers
    _fire_events(trial, row, result, late=True)
    for name in trial.template.after_movement:
        if name not in ("reward", "score", "missed_score", "payment"):
            trial.compute_feedback_setting(name)  # only to see that it can be computed
    if not missed:
        asking_s += _ask(trial, "after_feedback", row, result, random)
    length_s = task.expected_s(settings) + asking_s
    row["end_s"] = result.seconds + min(length_s, settings["period"] or math.inf)
    result.seconds += settings["period"] or length_s + settings["intertrial"]
    _widen_extent(result, task.extent(settings, trial.compute_setting), trial, _LAYOUT_SETTINGS)
    trial.close(row)  # renames any column whose name the paradigm uses for a value of its own
    trial.record(row)
    result.rows.append(row)


def _ask(trial: Trial, when: str, row: Row, result: Rehearsal, random: Random) -> float:
    """Answer the questions that are asked at this point of the trial. Return their seconds."""
    if not trial.questions:
        return 0.0
    questions = [question for question in trial.questions if question.asked == when]
    return rehearse_questions(trial.scope, questions, row, random, result.needs)


def _fire_events(trial: Trial, row: Row, result: Rehearsal, *, late: bool) -> None:
    """Fire the trial's events that come before its outcome or, if `late`, those after it."""
    if trial.events:
        for extent in rehearse_events(trial, row, result.needs, late=late):
            _widen_extent(result, extent, trial, ["events"])


def _widen_extent(result: Rehearsal, extent: Extent, trial: Trial, blamed: Sequence[str]) -> None:
    """Widen the session's extent to hold a trial's, and note which line of the file caused that.

    That is the line of the first of the `blamed` settings that the trial has, or else of its step.
    """
    wider = union(result.extent, extent)
    if wider != result.extent:
        written = trial.scope.written
        cause = next((written[name] for name in blamed if trial.gives(name)), None)
        for edge in range(4):
            if wider[edge] != result.extent[edge]:
                result.extent_places[edge] = (cause or trial.scope.active_step.step).place
        result.extent = wider


def union(a: Extent, b: Extent) -> Extent:
    """The smallest extent that holds both."""
    # The edges are left, bottom, right and top.
    return min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])


def _refuse_too_many(paradigm: ParadigmFile, factors: Any) -> None:
    """Refuse a schedule with too many trials before rehearsing it, if the factors alone show it."""

    def known_ahead(value: Any, otherwise: int) -> Any:
        """Return a value if it is constant or reads only factors, and else `otherwise`."""
        if isinstance(value, Expression) and value.compiled.names <= factors.keys():
            with suppress(InputError):
                return otherwise if value.compiled.random_or_past_calls else value.get(factors)
        return value.value if isinstance(value, Constant) else otherwise

    def fewest_trials(step: Step) -> int:
        """Count the trials that a step is sure to have, and refuse too many."""
        if step.until or step.kind == "pause" or (step.when and not known_ahead(step.when, 0)):
            return 0
        count = 1 if step.count is None else known_ahead(step.count, 0)
        if step.is_table:  # its rows have no counts, and only those in blocks have children
            total: int = count * sum([len(row.children) or 1 for row in step.children])
        else:
            total = count * sum(map(fewest_trials, step.children)) if step.children else count
        if total > MAX_TRIALS:
            problem = f"This makes {total:,} trials; the limit is {MAX_TRIALS:,} a session."
            raise InputError(problem, "Check each 'repeat', or split it into days.", step.place)
        return total

    fewest_trials(paradigm.root)
