"""Refuse settings that cannot go together, also in steps that no rehearsal happens to enter.

There are two such mistakes. A group and a trial type clash if both give the same setting, unless
the group gives it under `override`. And a task may find that two settings conflict, in its
`validate`. A rehearsal finds the second too, but may skip a step that has a `when`, so such steps
are checked here.

`nested_steps` is always a list of steps within each other, from the whole schedule down to the step
in question.
"""

from collections.abc import Sequence
from contextlib import suppress

from rig.errors import InputError
from rig.paradigm.model import ParadigmFile, Step, Values
from rig.paradigm.values import Constant


def refuse_conflicts(paradigm: ParadigmFile, nested_steps: Sequence[Step]) -> None:
    """Refuse conflicting settings in the last of `nested_steps`, and in every step within it."""
    step = nested_steps[-1]
    for child in step.children:
        refuse_conflicts(paradigm, [*nested_steps, child])
    if step.kind != "trials":
        return
    written_types = (
        outer.settings["type"] for outer in reversed(nested_steps) if "type" in outer.settings
    )
    types = next(written_types, paradigm.defaults.get("type"))
    # A type that is computed, so that its names cannot be listed, is left to the rehearsal.
    type_names = [None] if types is None else types.possible()
    for type_name in type_names or ():
        refuse_clash(paradigm, nested_steps, type_name)
        if any(outer.when for outer in nested_steps):
            _validate_constants(paradigm, nested_steps, type_name)


def refuse_clash(
    paradigm: ParadigmFile, nested_steps: Sequence[Step], type_name: str | None
) -> None:
    """Refuse a setting that both a group and the trial type give, unless the group overrides."""
    trial_step = nested_steps[-1]
    for name in paradigm.trial_types[type_name] if type_name else ():
        # The innermost step that gives this setting, if one does.
        giver = next((step for step in reversed(nested_steps) if name in step.settings), trial_step)
        if giver is not trial_step and name not in giver.overriding:
            problem = f"Both this group and the trial type '{type_name}' set '{name}'."
            hint = "Put it under 'override:' if the group should win, or remove one."
            raise InputError(problem, hint, giver.settings[name].place)


def _validate_constants(
    paradigm: ParadigmFile, nested_steps: Sequence[Step], type_name: str | None
) -> None:
    """Have the task validate a step's constant settings, since a rehearsal may skip the step."""
    written: Values = paradigm.defaults | (paradigm.trial_types[type_name] if type_name else {})
    for step in nested_steps:
        written |= step.settings
    if written.keys() & paradigm.side_settings.keys():  # one hand's own, such as `left_target`
        return  # what each hand ends up with is checked when its trial is made
    known = {
        name: setting.default for name, setting in paradigm.settings.items() if name not in written
    }
    known |= {name: value.value for name, value in written.items() if isinstance(value, Constant)}
    no_last_trial: dict[str, object] = {}
    with suppress(KeyError):  # it needs a setting that is computed, or the last trial's results
        task = paradigm.tasks[known["task"]]
        # This task's own defaults, for any settings that a lab's task has declared differently.
        known |= paradigm.overruled_defaults[known["task"]]
        # The settings that follow from the others.
        known |= task.derive(known, written, no_last_trial.__getitem__)
        if conflict := task.validate(known):
            blamed, problem, hint = conflict
            raise InputError(problem, hint, (written.get(blamed) or nested_steps[-1]).place)
