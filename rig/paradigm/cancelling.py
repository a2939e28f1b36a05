"""Refuse a setting that cancels another by accident.

A clamp fixes the cursor's direction, so it hides a rotation, a mirror, a shift and noise. That is
taken to be meant if the clamp is written beside them or on an inner step, as on probe trials within
a rotated block. Two cases are refused:

- The clamp is written further out than the rotation, and is always on. It was surely left on.
- The clamp is written as 0 and 1, as though that switched it off and on. It would really clamp
  the cursor at 0 or 1 degree.

A value's `possible()` lists all that it can give, with None for `off`. It returns None in place of
a list if they cannot be listed. `Meanings` knows what each name in an expression may hold.
"""

from collections.abc import Iterator

from rig.errors import InputError
from rig.paradigm import possible
from rig.paradigm.meanings import Meanings
from rig.paradigm.model import ParadigmFile, Step, Values
from rig.paradigm.values import Constant, Cycle, DrawnNoise, Expression, Value

# Each setting that hides others, and those others.
HIDES = {"clamp": ("rotation", "mirror", "shift", "noise")}


def refuse_cancelling(paradigm: ParadigmFile, meanings: Meanings) -> None:
    """Refuse a clamp that is used as a switch, or that was left on around a rotation."""
    for hider, hidden in HIDES.items():
        if not any(hider in layer for layer in paradigm.layers()):
            continue
        for group_settings, step in _trial_steps(paradigm.root, {}):
            written = paradigm.defaults | group_settings | step.settings
            for type_settings in _settings_of_possible_types(paradigm, written):
                # Outermost first. A group and a trial type rank alike.
                layers = [paradigm.defaults, type_settings | group_settings, step.settings]
                _check_trial(meanings, layers, type_settings, hider, hidden)


def _trial_steps(step: Step, group_settings: Values) -> Iterator[tuple[Values, Step]]:
    """Yield each step of trials, with the settings of the groups around it."""
    if step.kind == "trials":
        yield group_settings, step
    inner = group_settings | step.settings
    for child in step.children:
        yield from _trial_steps(child, inner)


def _settings_of_possible_types(paradigm: ParadigmFile, written: Values) -> list[Values]:
    """Return the settings of each trial type that trials with these settings can have."""
    names = written["type"].possible() if "type" in written else [None]
    return [paradigm.trial_types[name] if name else {} for name in dict.fromkeys(names or ())]


def _check_trial(
    meanings: Meanings,
    layers: list[Values],
    type_settings: Values,
    hider: str,
    hidden: tuple[str, ...],
) -> None:
    """Refuse the setting `hider` if it hides one of the settings `hidden` by accident.

    `layers` holds a trial's settings, outermost first, and a setting's rank is the index of its
    layer. `type_settings` holds those that come from the trial type.
    """
    rank, value = _innermost(layers, hider)
    if value is None:
        return
    for name in hidden:
        hidden_rank, hidden_value = _innermost(layers, name)
        if hidden_value is None or not _may_act(hidden_value, name):
            continue
        # A table's column was checked for 0 and 1 as a whole, when the table was read.
        in_table = value.place.file is not None and value.place.file.suffix not in (".yaml", ".yml")
        if not in_table and _is_switch(meanings, value):
            problem = f"This looks like a 0/1 switch, but '{hider}' is an angle, even at 0."
            hint = f"Write '{hider}: = ANGLE if CONDITION else off', or add 'deg' to the numbers."
            raise InputError(problem, hint, value.place)
        always_on = None not in (value.possible() or [None])
        # A clamp that comes with the trial type is taken to be meant.
        if hidden_rank > rank and always_on and value is not type_settings.get(hider):
            problem = f"The '{hider}' on line {value.place.line} hides this '{name}'."
            hint = f"Add '{hider}: off' here, or repeat the {hider} here if that is meant."
            raise InputError(problem, hint, hidden_value.place)


def _innermost(layers: list[Values], name: str) -> tuple[int, Value | None]:
    """Return a setting's rank and value in the innermost layer that has it, or -1 and None."""
    for rank in reversed(range(len(layers))):
        if name in layers[rank]:
            return rank, layers[rank][name]
    return -1, None


def _may_act(value: Value, name: str) -> bool:
    """Whether a value of the setting `name` can be something other than off or zero."""
    if isinstance(value, DrawnNoise):
        value = value.spread  # its standard deviations
    values = value.possible()
    neutral = (None, 0) if name == "rotation" else (None, (0, 0))
    return values is None or any(possible_value not in neutral for possible_value in values)


def _is_switch(meanings: Meanings, value: Value) -> bool:
    """Whether a value is sometimes 0 and sometimes 1, and has no unit."""
    # Either way, `found` has the values that it may take, and their units.
    if isinstance(value, Expression):
        found = meanings.of_value(value, meanings.paradigm.root)
    else:
        parts = value.parts() if isinstance(value, Cycle) else [value]
        nodes = [part.node for part in parts if isinstance(part, Constant) and part.node]
        if len(nodes) < len(parts):
            return False
        found = possible.either(possible.of_node(node) for node in nodes)
    return found.values == {0, 1} and possible.ANGLE not in found.units
