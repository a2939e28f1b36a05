"""Find the names of a task's phases, and refuse scenery that names a phase which no task has.

A shape of the scenery that has `during`, as in `during: [hold, move]`, is shown only in those
phases. A task does not list its phases. It writes each as a Python generator function (one with
`yield`) that is named after the phase, so they are found by looking for those.
"""

import inspect
import sys

from rig.errors import InputError, suggest
from rig.paradigm.model import ParadigmFile
from rig.paradigm.values import Constant, MappingValue, Value


def phases_of(task: type) -> set[str]:
    """Return the names of a task's phases: its generator methods, and those of its module."""
    phases = set()
    for owner in (task, sys.modules.get(task.__module__)):
        for _, function in inspect.getmembers(owner, inspect.isgeneratorfunction):
            name = function.__name__
            built_in = function.__module__.startswith("rig.")
            # reachrig's own `run`, which leads through the phases, and its helpers are no phases.
            if not (built_in and (name == "run" or name.startswith("_"))):
                phases.add(name)
    return phases


def refuse_unknown_phases(paradigm: ParadigmFile) -> None:
    """Raise InputError for scenery whose `during` names a phase that no task here has."""
    written = {layer["scenery"] for layer in paradigm.layers() if "scenery" in layer}
    # `walk` gives a value and all the values within it.
    named = [(phase, part) for value in written for part in value.walk() for phase in _during(part)]
    if not named:
        return
    # The engine adds these two phases to every task's own.
    known = {"ask", "intertrial"}.union(*map(phases_of, paradigm.tasks.values()))
    for phase, value in named:
        if phase not in known:
            raise InputError(f"There is no phase '{phase}'.", suggest(phase, known), value.place)


def _during(value: Value) -> list[str]:
    """The phases that a shape, or a constant list of shapes, is known to name."""
    if isinstance(value, MappingValue) and "during" in value.fields:
        return [phase for phases in value.fields["during"].possible() or () for phase in phases]
    if not isinstance(value, Constant):
        return []
    shapes = value.value if isinstance(value.value, tuple) else [value.value]
    return [
        phase for shape in shapes if isinstance(shape, dict) for phase in shape.get("during", ())
    ]
