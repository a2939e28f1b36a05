"""What the schedule hands out: a `Pause`, or a `Trial` with its settings worked out.

A trial may take several attempts, each of which has a row in the trials table. For each attempt:

1. `begin` gives a new row, in which the task fills in what it measures.
2. `judge` adds the outcome ('ok' or a fault), the reward and the score.
3. `close` finishes the row.
4. `record` adds it to the history, for later trials to read, if the attempt counted.

A trial's `scope` is a dict. Its `written` holds the trial's settings as the paradigm writes them,
its `active_step` is the step that is under way, and its `state` is what the whole session shares,
such as the history.

A derived setting is one that the task works out from others, as it does the target's position from
its direction and distance. An attempt is interrupted if the device was lost or the rig stalled.
"""

import json
import traceback
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from rig.errors import InputError, Place
from rig.paradigm.entries import entries_in, names_read
from rig.paradigm.events import TrialEvent
from rig.paradigm.history import Row
from rig.paradigm.model import ParadigmFile, Values
from rig.paradigm.names import FLIP
from rig.paradigm.questions import ParticipantQuestion
from rig.paradigm.scope import Scope
from rig.paradigm.settings import Setting, TaskSpec
from rig.paradigm.values import Constant, Cycle, Expression, Value


class DueTime(NamedTuple):
    """When a step should begin: seconds on the session's clock, or from the scanner's pulse."""

    seconds: float
    from_trigger: bool


@dataclass
class Pause:
    """A pause of the schedule, with its values worked out."""

    wait: float | str  # seconds, 'key', 'trigger' or 'experimenter'
    settings: dict[str, Any]  # its text, picture, sound, colours and so on
    block: str | None
    due: DueTime | None
    scope: Scope

    def record(self, answers: Row) -> None:
        """Note the answers to its questions, which later steps can read with past()."""
        self.scope.state.history.add_answers(answers, self.scope.active_step.block.path)


def reads_missing_answer_or_event(value: Value, scope: Scope) -> bool:
    """Whether a value reads an answer that was not given, or the time of what never happened."""
    declared = scope.state.paradigm.declared_columns  # those of its events and questions
    if not declared:
        return False
    return any(scope.get(name) is None for name in names_read(value) & declared)


def _as_cell(value: Any) -> Any:
    """A value as the trials table holds it."""
    value_type = type(value)
    if value_type is bool:
        return int(value)
    return json.dumps(value, ensure_ascii=False) if value_type in (list, tuple, dict) else value


def log_setting(row: Row, setting: Setting, value: Any) -> None:
    """Write a setting's value into its columns."""
    if value is not None and len(setting.columns) == 2:
        if not isinstance(value, str):  # a word, such as `previous`, is logged once it is a pair
            row[setting.columns[0].name], row[setting.columns[1].name] = value
    elif value is not None:
        row[setting.columns[0].name] = _as_cell(value)


class TrialTemplate:
    """What all trials of one step and trial type have in common, worked out once."""

    def __init__(self, paradigm: ParadigmFile, written: Values) -> None:
        # The defaults, and the settings that are constant.
        self.settings = {name: setting.default for name, setting in paradigm.settings.items()}
        self.per_trial: list[str] = []  # the settings that each trial has to work out
        self.per_attempt: list[str] = []  # those of them that are drawn again for each attempt
        self.after_movement: list[str] = []  # the settings that wait for the movement's results
        # The cycles and shuffles in settings that are worked out during or after the movement.
        self.later_generator_keys: list[str] = []
        for name, value in written.items():
            computed = paradigm.settings[name].computed
            if computed in ("end", "tick"):
                if computed == "end":
                    self.after_movement.append(name)
                self.later_generator_keys += [
                    part.key for part in value.walk() if isinstance(part, Cycle)
                ]
            elif isinstance(value, Constant):
                self.settings[name] = value.value
            else:
                self.per_trial.append(name)
                if computed == "attempt":
                    self.per_attempt.append(name)
        self.has_events = bool(entries_in(written.get("events")))
        self.asks = bool(entries_in(written.get("ask")))
        # Usually the score reads the reward, but a reward may read the score instead.
        reward_parts = written["reward"].walk() if "reward" in written else ()
        self.score_first = any(
            isinstance(part, Expression) and "score" in part.compiled.names for part in reward_parts
        )
        # The cells that are the same on every trial. The first two columns, participant and
        # session, are filled in when the row is stored.
        self.row: Row = dict.fromkeys(column.name for column in paradigm.columns[2:])
        # The settings whose cells each trial has to fill in.
        self.logged = [setting for setting in paradigm.logged if setting.name in self.per_trial]
        for setting in paradigm.logged:
            if setting.name not in self.per_trial:
                log_setting(self.row, setting, self.settings[setting.name])
        # For each task, the cells to empty: those of the settings that do not apply to it.
        self.empty_cells = {
            name: _cells_to_empty(paradigm, task, written) for name, task in paradigm.tasks.items()
        }


def _cells_to_empty(paradigm: ParadigmFile, task: type[TaskSpec], written: Values) -> Row:
    """Return None for each column of a setting that does not apply to this task's trials."""
    cells: Row = {}
    for setting in paradigm.logged:
        left_out = setting.name in task.logged_if_written and setting.name not in written
        if left_out or not task.takes(setting.name):
            cells.update((column.name, None) for column in setting.columns)
    return cells


def task_error(error: Exception, paradigm: ParadigmFile) -> InputError:
    """Turn a task's exception into an error that names the last line of the lab's code that ran."""
    lab_modules = {
        base.__module__
        for task in paradigm.tasks.values()
        for base in task.__mro__
        if getattr(base, "is_lab_code", False)
    }
    frames = list(traceback.walk_tb(error.__traceback__))  # Python's calls under way, with lines
    lab_frames = [
        (frame, line) for frame, line in frames if frame.f_globals.get("__name__") in lab_modules
    ]
    problem = f"{type(error).__name__}: {str(error).rstrip('.')}"
    problem += "" if problem.endswith("?") else "."
    if lab_modules and not lab_frames:  # the engine has found fault with what the task gave it
        names = " or ".join(
            f"'{name}'" for name, task in paradigm.tasks.items() if task.is_lab_code
        )
        return InputError(problem, f"Correct the Python file of the task {names}.")
    frame, line = (lab_frames or frames)[-1]
    if lab_frames:
        hint = "Correct this Python file."
    else:
        hint = "This is a fault in reachrig; please report it."
    return InputError(problem, hint, Place(Path(frame.f_code.co_filename), line))


class Trial:
    """One trial of the schedule, with its `settings` worked out. It may take several attempts.

    `attempts` counts those that have ended. A paced trial is never repeated.
    """

    def __init__(self, scope: Scope, template: TrialTemplate, due: DueTime | None) -> None:
        self.scope, self.template, self.due = scope, template, due
        self.number, self.block = scope.trial, scope.active_step.block.name
        paradigm = scope.state.paradigm
        self.paradigm = paradigm
        self.settings = template.settings.copy()
        for name in template.per_trial:
            self.settings[name] = scope[name]
        # These generators are marked as used now, since a resume does not compute their settings.
        for key in template.later_generator_keys:
            scope.turn(key)
        self.task = self._choose_task()
        self._kept_columns = paradigm.kept_columns[self.settings["task"]]
        # Where a lab's task has a setting of the same name, this task keeps its own default.
        self.settings.update(paradigm.overruled_defaults[self.settings["task"]])
        self._derived = self.task.derive(self.settings, scope.written, self._earlier)
        if self._derived:
            self._refuse_early_reading()
            self.settings.update(self._derived)
        if conflict := self.task.validate(self.settings):
            name, problem, hint = conflict
            raise InputError(
                problem, hint, (scope.written.get(name) or scope.active_step.step).place
            )
        flip = paradigm.analysis and paradigm.analysis.flip  # the sign that aligns the angles
        if flip and self._derived and not names_read(flip).isdisjoint(self._derived):
            self._let_derived_be_read()
        self._flip_cell = {FLIP.name: flip.get(scope)} if flip else {}
        self._named = {name: scope.get(name) for name in paradigm.named}
        self.events: tuple[TrialEvent, ...] = self.settings["events"] if template.has_events else ()
        self.questions: tuple[ParticipantQuestion, ...] = (
            self.settings["ask"] if template.asks else ()
        )
        self.is_paced: bool = self.settings["period"] is not None
        self.attempts = 0
        self._uninterrupted_attempts = 0

    def _choose_task(self) -> type[TaskSpec]:
        """Return the class of the task that runs this trial."""
        return self.paradigm.tasks[self.settings["task"]]

    def _refuse_early_reading(self) -> None:
        """Refuse an expression that has read a setting's default before the task derived it."""
        scope = self.scope
        for name in self._derived.keys() & scope.keys() - self.paradigm.factor_and_value_names:
            if name not in scope.written and scope[name] != self._derived[name]:
                problem = f"An expression reads '{name}', which here follows from other settings."
                hint = "Name the value under 'each', and use that name in both places."
                raise InputError(problem, hint, scope.active_step.step.place)

    def _let_derived_be_read(self) -> None:
        """From now on, expressions read the start and the target where they really are."""
        for name in self._derived.keys() - self.paradigm.factor_and_value_names:
            self.scope[name] = self._derived[name]

    def _earlier(self, column: str) -> Any:
        """Return a column of the last counted trial, or None before the first."""
        rows = self.scope.state.history.rows
        return self._cell_of(rows[-1], column) if rows else None

    def _cell_of(self, row: Row, column: str) -> Any:
        """Return a built-in column's cell, also if this paradigm has that column renamed."""
        return row.get(self.paradigm.renamed_columns.get(column, column))

    def begin(self, attempt: int) -> Row:
        """The row of a new attempt, as far as it is known before the attempt."""
        scope, settings, template = self.scope, self.settings, self.template
        if self.attempts:
            self._draw_waits_again()
        row = template.row.copy()
        for name in ("day", "trial", "block", "block_trial"):
            row[name] = scope[name]
        for name, value in (scope.state.conditions.factors | self._named).items():
            if name not in self.paradigm.renamed_columns:
                row[name] = _as_cell(value)
        for setting in template.logged:
            log_setting(row, setting, settings[setting.name])
        if self._derived:
            self._let_derived_be_read()
            for setting in self.paradigm.logged:
                if setting.name in self._derived:
                    log_setting(row, setting, settings[setting.name])
        row.update(template.empty_cells[settings["task"]], **self._flip_cell)
        for name in self._kept_columns:  # a setting may have been logged under such a name
            row[self.paradigm.renamed_columns[name]], row[name] = row[name], None
        if self.number == 1:  # answers on later pauses are stored with the trial before them
            row.update(scope.state.history.newest_answers())
        row["attempt"], row["block_path"] = attempt, scope.active_step.block.path
        row["type"], row["task"] = settings["type"], settings["task"]
        return row

    def _draw_waits_again(self) -> None:
        """Work out the waits, such as `hold`, anew for an attempt after the first."""
        scope, settings = self.scope, self.settings
        # `timeout` is both a setting and a column, and `judge` has put the column in the scope.
        scope["timeout"] = settings.get("timeout")
        scope.draw_suffix = f"attempt {self.attempts + 1}"  # so that the random draws differ
        for name in self.template.per_attempt:  # all first, since one may read another
            del scope[name]
        for name in self.template.per_attempt:
            with suppress(InputError):  # an impossible draw leaves the last one standing
                settings[name] = scope[name]
            scope[name] = settings[name]
        scope.draw_suffix = ""

    def fill_in(self, row: Row, cells: Row) -> None:
        """Write built-in columns into a row, and leave alone those of a lab's own task.

        Use this for every column that is not `reserved`, since a lab's task may have its name.
        """
        if self._kept_columns:
            renamed = {name: self.paradigm.renamed_columns[name] for name in self._kept_columns}
            cells = {renamed.get(name, name): cell for name, cell in cells.items()}
        row.update(cells)

    def close(self, row: Row) -> None:
        """Finish a row, by moving each result whose name is taken to its renamed column.

        The column with the original name then gets the paradigm's factor or named value.
        """
        if self.paradigm.renamed_columns:
            factors_and_named = self.scope.state.conditions.factors | self._named
            for name, renamed in self.paradigm.renamed_columns.items():
                if name not in self._kept_columns:  # `fill_in` has put those in their place
                    row[renamed] = row[name]
                    row[name] = _as_cell(factors_and_named.get(name))

    @cached_property
    def expects_score(self) -> bool:
        """Whether the trial will have a score, as far as that is known before the movement.

        Where that depends on the movement, it is expected once the session has had a score.
        """
        if not self.gives("score"):
            return self.gives("missed_score")
        score = self.scope.written["score"]
        expressions = [part for part in score.walk() if isinstance(part, Expression)]
        # These names may have a value already, but will have another after the movement.
        later = {"timeout", "reward", *self.paradigm.declared_columns}
        if not any(later & part.compiled.names for part in expressions):
            with suppress(InputError):
                return score.get(self.scope) is not None
        return self.scope.state.history.latest("total_score", None) is not None

    def gives(self, name: str) -> bool:
        """Whether this setting is written for this trial, as anything but a constant `off`."""
        value = self.scope.written.get(name)
        # Only a constant has a `value`, which is None if it is `off`.
        return value is not None and getattr(value, "value", True) is not None

    def compute_setting(self, name: str, t: float | None = None) -> Any:
        """Work out a setting that is computed at the movement's end, or at the time `t`.

        If it reads an answer or an event's time that is missing, it gets its default.
        """
        value = self.scope.written.get(name)
        if value is None:
            return self.settings[name]
        if t is not None:
            self.scope["t"] = t
        try:
            return value.get(self.scope)
        except InputError:
            if reads_missing_answer_or_event(value, self.scope):
                return self.paradigm.settings[name].default
            raise

    def compute_feedback_setting(self, name: str) -> Any:
        """Work out a setting of the feedback, even on an attempt without results.

        If it cannot be computed on an attempt that was missed or did not count, it gets its
        default.
        """
        try:
            return self.compute_setting(name)
        except InputError:
            if self.scope["missed"] or not self.scope["counted"]:
                return self.paradigm.settings[name].default
            raise

    def totals(self) -> Row:
        """The running totals of score and payment. They include this trial after `judge`."""
        return {name: self.scope[name] for name in ("total_score", "block_score", "payment")}

    def repeats(self, faults: Collection[str]) -> bool:
        """Whether an attempt with these faults is followed by another at the same trial."""
        if self.is_paced or not faults:
            return False
        if "interrupted" in faults:
            return True
        if not any(self._repeats_on(fault) for fault in faults):
            return False
        return bool(self._uninterrupted_attempts + 1 < self.settings["max_attempts"])

    def _repeats_on(self, fault: str) -> bool:
        """Whether this fault repeats the trial: by `repeat_on`, or else by the task's own rule."""
        if fault in self.settings["repeat_on"]:
            return True
        return self.task.all_faults[fault].repeats and "repeat_on" not in self.scope.written

    def judge(
        self, row: Row, faults: Collection[str], *, missed: bool, again: bool = False
    ) -> None:
        """Fill in the outcome, reward and score. With `again`, the attempt never counts."""
        scope, history = self.scope, self.scope.state.history
        counted = not again and not self.repeats(faults)
        self.fill_in(row, dict.fromkeys(self.task.all_faults, 0))
        row["outcome"] = "ok"
        if faults:
            self.fill_in(row, dict.fromkeys(faults, 1))
            # The outcome is the fault that comes first in the task's list.
            row["outcome"] = min(faults, key=list(self.task.all_faults).index)
        row.update(counted=int(counted), missed=int(missed), rewarded=None, score=None)
        row["payment"] = history.latest("payment", None)
        self._set_totals(row, history.latest("total_score", None))
        # The score may read this row. Named values and factors are put in after it, because their
        # cells may have another form, such as a list turned into text.
        scope.update(self._derived)
        scope.update(row)
        scope.update(self._named)
        scope.update(scope.state.conditions.factors)
        scope.update(total_score=row["total_score"] or 0, block_score=row["block_score"] or 0)
        scope.update(payment=row["payment"] or 0, reward=None)
        if counted and missed:
            row["rewarded"] = 0 if self._offers_reward() else None
            scope["rewarded"] = row["rewarded"]
            if "interrupted" not in faults and self.gives("missed_score"):  # not the rig's fault
                scope["reward"] = row["rewarded"]
                self._add_score(row, self.compute_setting("missed_score"))
                self._pay_after_miss(row)
        elif counted:
            self._reward_and_score(row)

    def rehearse_miss(self, row: Row) -> None:
        """For `check`: judge a copy of this row as a last attempt that has timed out."""
        attempts_so_far = self._uninterrupted_attempts
        self._uninterrupted_attempts = self.settings["max_attempts"]
        self.judge(dict(row), {"timeout"}, missed=True)
        self._uninterrupted_attempts = attempts_so_far

    def _reward_and_score(self, row: Row) -> None:
        """Fill in the reward, score and payment of a counted attempt that has a movement."""
        scope = self.scope
        if self.template.score_first:
            scope["score"] = self.compute_setting("score")
        reward = self.compute_setting("reward")
        row["rewarded"] = _as_cell(self.task.reward_by_task_rule(row) if reward is None else reward)
        scope["rewarded"] = scope["reward"] = row["rewarded"]
        self._add_score(row, self.compute_setting("score"))
        if (payment := self.compute_setting("payment")) is not None:
            scope["payment"] = row["payment"] = payment

    def _add_score(self, row: Row, score: float | None) -> None:
        """Fill in the trial's score, and add it to the totals."""
        row["score"] = score
        if score is not None:
            self._set_totals(row, round((row["total_score"] or 0) + score, 9))
            for name in ("score", "total_score", "block_score"):
                self.scope[name] = row[name]

    def _pay_after_miss(self, row: Row) -> None:
        """Fill in a missed trial's payment, unless that needs a result which the trial lacks."""
        if (payment := self.compute_feedback_setting("payment")) is not None:
            self.scope["payment"] = row["payment"] = payment

    def _offers_reward(self) -> bool:
        """Whether the trial could have been rewarded."""
        if self.task.offers_reward(self.settings):
            return True
        try:
            return self.compute_setting("reward") is not None
        except InputError:  # it needs a result, which a missed trial lacks
            return True

    def _set_totals(self, row: Row, total: float | None) -> None:
        """Fill in the session's total score, and the block's."""
        row["total_score"] = total
        before = self.scope.active_step.block.score_before
        row["block_score"] = None if total is None else round(total - before, 9)

    def record(self, row: Row) -> None:
        """Note that an attempt is over. If it counted, later trials can read it with past()."""
        self.attempts += 1
        if not row["interrupted"]:
            self._uninterrupted_attempts += 1
        if row["counted"]:
            self.scope.state.history.rows.append(row)
