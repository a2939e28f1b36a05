"""Refuse a setting that no trial can use, such as `reward_color` where nothing is rewarded.

A setting has an effect on a trial if the trial's task takes it, and if the trial meets its need
(`Setting.needs`), such as having a reward zone. A lab's task must also have code that reads it.
`refuse_unused` looks for one such trial for each setting. It works from what is written, so it also
covers steps that no rehearsal enters.

Two of its tools serve other checks too. `similar_trials` goes through the sorts of trial that the
schedule can give. `true_in_some_case` tries a test on each case, which is one way in which a
trial's settings could turn out. A value whose results cannot be listed is taken to pass every test,
so nothing that could have an effect is refused.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from rig.errors import InputError, Place
from rig.paradigm.entries import entries_in
from rig.paradigm.hands import SIDES, values_of_side
from rig.paradigm.kinds import without_off
from rig.paradigm.model import ParadigmFile, Step, Values
from rig.paradigm.settings import Setting, TaskSpec
from rig.paradigm.unread import may_read
from rig.paradigm.values import Constant, Expression, ListValue, MappingValue, Value

MAX_VALUES_TRIED = 64  # of one setting; if it can have more, it is taken to pass any test


class _WrittenSetting(NamedTuple):
    """A setting at one place in the files. A table's whole column counts as one place."""

    name: str
    moment: str | None  # one moment or fault that it names, such as `go` under `sounds`
    where: object  # its place, or the table's step


@dataclass
class SimilarTrials:
    """The trials of one step that have one trial type and one task."""

    step: Step
    table: Step | None  # the table that the step is a row of
    task_name: str
    type_name: str | None
    values: Values  # all the settings that are written for these trials
    is_certain: bool  # False if the type or the task is not known ahead, so that this is a guess
    idle_side: str = ""  # the hand that `values` are for, if it does not move in these trials


def refuse_unused(paradigm: ParadigmFile) -> None:
    """Raise InputError at the first setting that has no effect on any trial that it is given to."""
    read_by_expressions = _names_read(paradigm)
    used: set[_WrittenSetting] = set()
    unused: dict[_WrittenSetting, InputError] = {}
    for trials in similar_trials(paradigm):
        for name, value in trials.values.items():
            setting = paradigm.settings[name]
            # These four say what sort of trial it is, and are never refused.
            if name in ("type", "task", "hand", "cursors") or _has_no_effect_anyway(setting, value):
                continue
            _refuse_setting_of_other_task(paradigm, trials, name)
            if name in read_by_expressions or _is_from_base(paradigm, trials, name):
                continue
            where = trials.table if trials.table and name in trials.step.settings else value.place
            for moment in (None, *_moments_named(setting, value)):
                written = _WrittenSetting(name, moment, where)
                if written in used:
                    continue
                if error := _why_unused(paradigm, trials, written, value.place):
                    unused.setdefault(written, error)
                else:
                    used.add(written)
    for written, error in unused.items():
        if written not in used:
            raise error


def similar_trials(paradigm: ParadigmFile) -> Iterator[SimilarTrials]:
    """Yield each set of similar trials that the schedule can give."""
    return _similar_trials(paradigm, paradigm.root, {}, None)


def _similar_trials(
    paradigm: ParadigmFile, step: Step, outer: Values, table: Step | None
) -> Iterator[SimilarTrials]:
    """Yield the sets of similar trials within a step. `outer` has the settings of its groups."""
    of_steps = outer | step.settings
    for child in step.children:
        yield from _similar_trials(paradigm, child, of_steps, step if step.is_table else table)
    if step.kind != "trials":
        return
    types = _possible_values(paradigm, paradigm.defaults | of_steps, "type")
    for type_name in types or (None, *paradigm.trial_types):
        values = paradigm.defaults | paradigm.trial_types.get(type_name or "", {}) | of_steps
        tasks = _possible_values(paradigm, values, "task")
        is_certain = types is not None and tasks is not None and len(tasks) == 1
        for task_name in tasks or paradigm.tasks:
            trials = SimilarTrials(step, table, task_name, type_name, values, is_certain)
            yield from _for_each_hand(paradigm, trials) if paradigm.two_hands else [trials]


def _for_each_hand(paradigm: ParadigmFile, trials: SimilarTrials) -> Iterator[SimilarTrials]:
    """Yield these trials once for each hand, with the settings that hold for that hand."""
    side_settings = paradigm.side_settings  # such as {'left_target': 'target'}
    moving = _possible_values(paradigm, trials.values, "hand") or [None]
    common_values = {
        name: value for name, value in trials.values.items() if name not in side_settings
    }
    cursors = _possible_values(paradigm, trials.values, "cursors")
    always_shared = cursors == ["shared"] and set(moving) <= {"both", None}
    for side in SIDES:
        side_values = values_of_side(trials.values, side, side_settings)
        if always_shared and "start" in side_values:
            # The shared cursor keeps the trial's start, so a hand's own start meets no need.
            yield replace(trials, values={"start": side_values.pop("start")})
        if {side, "both", None} & set(moving):
            yield replace(trials, values=common_values | side_values)
        else:
            yield replace(trials, values=side_values, idle_side=side)


def _possible_values(paradigm: ParadigmFile, values: Values, name: str) -> list[Any] | None:
    """Each different value that a setting can have, or None if they cannot be listed."""
    if name not in values:
        return [paradigm.settings[name].default]
    possible = values[name].possible()
    return None if possible is None else list({repr(value): value for value in possible}.values())


def _has_no_effect_anyway(setting: Setting, value: Value) -> bool:
    """Whether the value is the default or switches something off, which suits any trial."""
    if not isinstance(value, Constant):
        return False
    nothing: tuple[Any, ...] = (None, (), [], {}, setting.default)
    # `without_off` gives the kind that the setting has when it is not `off`.
    is_zero_seconds = value.value == 0 and getattr(without_off(setting.kind), "unit", "") == "s"
    return value.value is False or value.value in nothing or is_zero_seconds


def _refuse_setting_of_other_task(paradigm: ParadigmFile, trials: SimilarTrials, name: str) -> None:
    """Refuse a setting on a step of trials or a trial type, if their task does not have it.

    A setting of a group or of the defaults passes, since it may be meant for other steps.
    """
    value = trials.values[name]
    of_type = paradigm.trial_types.get(trials.type_name or "", {})
    # With several types, the step's setting may be meant for those of another task.
    is_on_step = (
        name in trials.step.settings
        and len(_possible_values(paradigm, trials.values, "type") or ()) == 1
    )
    is_on_step_or_type = is_on_step or of_type.get(name) is value
    task = paradigm.tasks[trials.task_name]
    if is_on_step_or_type and trials.is_certain and not trials.idle_side and not task.takes(name):
        raise _not_of_this_task(trials, name, value.place)


def _not_of_this_task(trials: SimilarTrials, name: str, place: Place) -> InputError:
    hint = "Remove it, or give it only to trials of a task that has it."
    return InputError(f"The task '{trials.task_name}' has no '{name}'.", hint, place)


def _is_from_base(paradigm: ParadigmFile, trials: SimilarTrials, name: str) -> bool:
    """Whether a setting is written in a paradigm that this one extends, and cannot be removed."""
    in_row = trials.table is not None and name in trials.step.settings
    place = trials.table.place if trials.table and in_row else trials.values[name].place
    return place.file != paradigm.path


def _moments_named(setting: Setting, value: Value) -> list[str]:
    """The moments (such as the go cue) and faults that `sounds` or `repeat_on` names.

    Those that the setting has by default are left out.
    """
    if not setting.names_moments:
        return []
    if isinstance(value, MappingValue):
        return list(value.fields)
    named: list[Any] = []
    if type(value) is ListValue:
        named = [moment for item in value.items for moment in item.possible() or ()]
    elif isinstance(value, Constant) and isinstance(value.value, Mapping):
        named = [moment for moment, given in value.value.items() if given]
    elif isinstance(value, Constant):
        named = list(value.value)
    default = setting.default or ()
    return [moment for moment in named if moment not in default]


def _why_unused(
    paradigm: ParadigmFile, trials: SimilarTrials, written: _WrittenSetting, place: Place
) -> InputError | None:
    """Return an error that says why a setting has no effect on these trials, if it has none."""
    task, name, moment = paradigm.tasks[trials.task_name], written.name, written.moment
    if trials.idle_side:
        problem = f"The {trials.idle_side} hand moves in no trial that this '{name}' is given to."
        return InputError(problem, "Remove it, or change 'hand'.", place)
    if not task.takes(name):
        return _not_of_this_task(trials, name, place)
    if task.is_lab_code and not may_read(task, name):
        problem = f"The task '{trials.task_name}' declares '{name}', but its code never reads it."
        hint = f"Read it with self.given[\"{name}\"]. To log a value only, name it under 'each'."
        return InputError(problem, hint, place)
    need = paradigm.settings[name].needs if moment is None else task.moment_needs.get(moment)
    if need is None or true_in_some_case(need.holds, WrittenCase(paradigm, task, trials.values)):
        return None
    subject = f"'{name}'" if moment is None else f"'{moment}' under '{name}'"
    problem = f"{subject} has no effect on any trial that it is given to: it needs {need.what}."
    return InputError(problem, "Remove it, or give what it needs.", place)


class Undecided(Exception):
    """A test has read something that could go several ways, and none has been chosen yet.

    `key` says what it read. `possible` holds the ways, or is None if they cannot be listed.
    """

    def __init__(self, key: Any, possible: Sequence[Any] | None) -> None:
        self.key, self.possible = key, possible


class WrittenCase(dict[Any, Any]):
    """One case of a trial's settings, which a test reads by name like a dict.

    It starts empty. A setting with one possible value gives that. One with several raises
    `Undecided`, until `true_in_some_case` has chosen one of them and put it in the dict.
    """

    def __init__(self, paradigm: ParadigmFile, task: type[TaskSpec], values: Values) -> None:
        self.paradigm, self.task, self.written = paradigm, task, values

    def __missing__(self, name: str) -> Any:
        """Look a setting up. A dict calls this when it is asked for a name that it lacks."""
        if name == "task":
            return self.task
        if not self.is_fixed_in_trial(name):
            raise Undecided(name, None)
        possible = _possible_values(self.paradigm, self.written, name)
        if possible is None or len(possible) > MAX_VALUES_TRIED:
            raise Undecided(name, None)
        if len(possible) > 1:
            raise Undecided(name, possible)
        return possible[0]

    def is_fixed_in_trial(self, name: str) -> bool:
        """Whether the task has this setting, and no event changes it in mid-trial.

        A lab's task may borrow a setting without the ones that it needs in a built-in task.
        """
        events = entries_in(self.written.get("events"))
        return self.task.takes(name) and not any(name in event.settings_set for event in events)


def true_in_some_case(test: Callable[[WrittenCase], object], case: WrittenCase) -> bool:
    """Whether a test can be true, for some choice among the values of what it reads.

    Whenever the test reads something undecided, this tries each of its values in turn.
    """
    try:
        return bool(test(case))
    except Undecided as undecided:
        key, possible = undecided.key, undecided.possible
    if not possible:
        return True  # nothing is known of it, so the test may be true
    for choice in possible:
        case[key] = choice
        if true_in_some_case(test, case):
            return True
    del case[key]
    return False


def _names_read(paradigm: ParadigmFile) -> set[str]:
    """The names that any expression reads. A setting that is read has an effect through it."""
    written = [*paradigm.defaults.values()]
    for values in paradigm.trial_types.values():
        written += values.values()
    for step in paradigm.root.walk():
        written += [*step.settings.values(), *step.each.values(), *step.values_outside_trials()]
    if paradigm.analysis and paradigm.analysis.flip:
        written.append(paradigm.analysis.flip)
    parts = (part for value in set(written) for part in value.walk())
    return {name for part in parts if isinstance(part, Expression) for name in part.compiled.names}
