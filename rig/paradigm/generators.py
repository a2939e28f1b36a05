"""Decide which step each generator belongs to, and refuse one that could never move on.

A generator is a cycle (its items in turn), a shuffle (its items in a random order), a ramp (from
one number to another in equal steps), or noise. It moves on to its next value with each trial, or
with each pass, of the step that it belongs to. As a rule it starts again when that step does, but
a shuffle with `max_run` (a limit on repeats in a row) never does.

A generator in a setting or under `each` moves on with each trial. One in the `let` or `block` of a
group that repeats moves on with each pass. Any other is read only on entry, which is when its step
begins. `steps` calls `assign_generators` for each step that it reads.
"""

from collections.abc import Iterable, Iterator
from typing import Literal

from rig.errors import InputError
from rig.paradigm.model import GeneratorRule, Step
from rig.paradigm.values import Constant, Cycle, DrawnNoise, Ramp, Shuffle, Value


def assign_generators(step: Step, repeating_group: Step) -> None:
    """Note this step's generators on the steps that they belong to.

    `repeating_group` is the nearest group around it that repeats, or else the whole schedule. A
    generator that is read on entry belongs to that, since it would otherwise always give its first
    value.
    """
    for_trials = [*step.settings.values(), *step.each.values()]
    for_passes: list[Value] = []
    if step.kind == "group" and step.count:  # a step's count is its `trials`, or a group's `repeat`
        for_passes = [*step.let.values(), *filter(None, [step.block])]
    on_entry = [value for value in step.values_outside_trials() if value not in for_passes]
    _give_to(for_trials, step, "trial")
    _give_to(for_passes, step, "pass")
    _give_to(on_entry, repeating_group, "pass")
    if step.is_table:
        noises = (row.settings.get("noise") for row in step.walk())
        _give_to([noise for noise in noises if isinstance(noise, DrawnNoise)], step, "trial")
    if step.kind == "trials" and _is_one(step.count):
        # Noise that is written with its own `seed` is a fixed sequence. Steps of one trial would
        # all give its first draw, so they share one sequence.
        for value in _all_parts(for_trials):
            if isinstance(value, DrawnNoise):
                value.share_sequence()
    # Without a group around it that repeats, a step is entered only once.
    if repeating_group.count is None or repeating_group is step:
        _refuse_read_once(on_entry)
    if repeating_group.count is None and step.count is None:
        if step.kind != "group":  # a single trial, or a pause
            _refuse_read_once(for_trials)
        elif step.is_table:
            rows = (row for row in step.walk() if row.kind == "trials")
            _refuse_read_once(value for row in rows for value in (row.settings | row.let).values())


def _is_one(count: Value | None) -> bool:
    """Whether a step's `trials` is left out or is written as 1."""
    return count is None or (isinstance(count, Constant) and count.value == 1)


def _all_parts(values: Iterable[Value]) -> Iterator[Value]:
    """Yield these values and all the values within them."""
    for value in values:
        yield from value.walk()


def _give_to(values: Iterable[Value], owner: Step, moved_by: Literal["trial", "pass"]) -> None:
    """Give `owner` the generators within these values."""
    for value in _all_parts(values):
        if isinstance(value, Cycle | Ramp | DrawnNoise):  # a `Shuffle` is a `Cycle` too
            has_limit = isinstance(value, Shuffle) and value.run_limit is not None
            length = len(value.items) if isinstance(value, Cycle) else 0
            owner.generators[value.key] = GeneratorRule(
                moved_by, restarts=not has_limit, length=length
            )


def _refuse_read_once(read_once: Iterable[Value]) -> None:
    """Refuse a cycle or ramp that is read only once, and so gives only its first value.

    A shuffle that is read once is a fair draw, and is allowed.
    """
    for value in _all_parts(read_once):
        if type(value) in (Cycle, Ramp) and len(value.parts()) > 1:
            problem = f"This {type(value).__name__.lower()} is read only once, so it cannot move."
            hint = "Give the step 'trials' or 'repeat'. For a named value, use 'each', not 'let'."
            raise InputError(problem, hint, value.place)
