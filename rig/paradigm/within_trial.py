"""Fit events and questions into a paradigm: its settings, its tasks and its names.

An event that ends an attempt needs an outcome, which is the name of a fault. One that moves
something needs an anchor. A task declares both in its class, so `with_outcomes` and `add_anchors`
replace the tasks by subclasses that declare them.

The other functions list a paradigm's events and questions, and say which names their expressions
may read. An event's trigger, or cause, is what sets it off.
"""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, cast

from rig.files.nodes import Node
from rig.paradigm.entries import Entries, entries_in
from rig.paradigm.events import HAND_POSITION, EventList, TrialEvent, chain_to
from rig.paradigm.kinds import Off
from rig.paradigm.model import ParadigmFile
from rig.paradigm.questions import ParticipantQuestion, QuestionList
from rig.paradigm.settings import Fault, Setting, TaskSpec
from rig.paradigm.values import Value

Tasks = dict[str, type[TaskSpec]]
# The names of the anchors that are kept for things that events move.
MOVING_ANCHORS = ("moving_1", "moving_2", "moving_3", "moving_4")
AFTER_MOVEMENT = ("movement_end", "feedback")  # the moments at which the results are known
# The columns that have a value as soon as the movement has begun.
_KNOWN_ONCE_MOVING = {"onset_s", "go_s", "movement_start_s", "reaction_time_s"}


def event_and_question_settings(settings: Mapping[str, Setting]) -> list[Setting]:
    """Return the settings `events` and `ask`, for a paradigm that has these others."""
    events = "What happens in the course of a trial: a list of triggers, each with its actions."
    ask = "Questions that the participant answers with the keyboard."
    # `Off(kind, ())` also allows the word `off`, which stands for an empty list.
    return [
        Setting("events", Off(EventList(settings), ()), (), events, logged="never"),
        Setting("ask", Off(QuestionList(), ()), (), ask, logged="never"),
    ]


def with_outcomes(tasks: Tasks, top: Node) -> Tasks:
    """Give the tasks the outcomes that events name under `end`, as further faults.

    They are looked for in `top`, the YAML of the whole file, before its settings are read, since
    `repeat_on` and others may name them.
    """
    outcomes = dict.fromkeys(_outcomes(top, under_events=False))
    extended = {}
    for name, task in tasks.items():
        new = [outcome for outcome in outcomes if outcome not in ("ok", *task.all_faults)]
        faults = [
            Fault(fault, "", f"1 if an event ended the attempt as '{fault}'.") for fault in new
        ]
        extended[name] = extend(task, own_faults=(*task.own_faults, *faults)) if new else task
    return extended


def _outcomes(node: Node, under_events: bool) -> Iterator[str]:
    """Yield the name under each event's `end`, anywhere within this part of the file."""
    if isinstance(node.value, list):
        for item in node.value:
            yield from _outcomes(item, under_events)
    elif isinstance(node.value, dict):
        for key, child in node.value.items():
            if key == "end" and under_events and isinstance(child.value, str):
                if child.value.isidentifier():
                    yield child.value
            elif key not in ("let", "each", "factors"):
                yield from _outcomes(child, under_events or key.endswith("events"))


def add_anchors(paradigm: ParadigmFile) -> None:
    """Give the tasks an anchor for each thing that events may move at one time."""
    most = 0
    for events in event_lists(paradigm):
        # The values that change with the time or the hand.
        moving = [value for event in events for value in event.moving.values()]
        most = max(most, sum(_things_in(value) for value in moving))
    if paradigm.side_columns:  # with two cursors, each hand takes every other one
        most *= 2
    if most:
        for name, task in paradigm.tasks.items():
            paradigm.tasks[name] = extend(task, anchors=(*task.anchors, *MOVING_ANCHORS[:most]))


def _things_in(value: Value) -> int:
    """How many things a value moves: one, unless it is a list of shapes or targets."""
    # A shape or target with something computed in it is a mapping, which has `fields`.
    return sum(hasattr(part, "fields") for part in value.parts()) or 1


def extend(task: type[TaskSpec], **declarations: Any) -> type[TaskSpec]:
    """Make a subclass that declares more, and in all else passes for the task itself.

    Its `extended_from` is the class that was written.
    """
    return _subclass(cast(Any, task), tuple(declarations.items()))


@cache  # a trial with both hands asks for its task every time
def _subclass(task: Any, declarations: tuple[tuple[str, Any], ...]) -> type[TaskSpec]:
    """Make the subclass for `extend`. The declarations are pairs, since a cache takes no dict."""
    same: dict[str, Any] = {"__module__": task.__module__, "__doc__": task.__doc__}
    same["extended_from"] = getattr(task, "extended_from", task)
    return type(task.__name__, (task,), same | dict(declarations))


def event_lists(paradigm: ParadigmFile) -> list[tuple[TrialEvent, ...]]:
    """Return each list of events in the paradigm."""
    names = ("events", "left_events", "right_events")
    written = [layer[name] for layer in paradigm.layers() for name in names if name in layer]
    parts = dict.fromkeys(part for value in written for part in value.walk())
    lists: list[Any] = [part.entries for part in parts if isinstance(part, Entries)]
    return lists


def trial_questions(paradigm: ParadigmFile) -> list[ParticipantQuestion]:
    """Return the questions that are asked on trials."""
    return [question for layer in paradigm.layers() for question in entries_in(layer.get("ask"))]


def pause_questions(paradigm: ParadigmFile) -> list[ParticipantQuestion]:
    """Return the questions that are asked on pauses."""
    steps = paradigm.root.walk()
    return [question for step in steps for question in entries_in(step.pause_content.get("ask"))]


def columns_of(entries: list[Any]) -> set[str]:
    """Return the names of the columns that these events or questions give."""
    return {column.name for entry in entries for column in entry.columns()}


def named_in(paradigm: ParadigmFile) -> dict[str, str]:
    """Return a label for each named event and each question, by the column that it fills in."""
    events = [event for events in event_lists(paradigm) for event in events if event.name]
    questions = trial_questions(paradigm) + pause_questions(paradigm)
    named = {f"{event.name}_s": f"event {event.name}" for event in events}
    return named | {question.name: f"question {question.name}" for question in questions}


def known_too_late(paradigm: ParadigmFile) -> set[str]:
    """Return the columns of the answers that are never given before a trial's feedback."""
    on_trials = trial_questions(paradigm)
    in_time = [question for question in on_trials if question.asked != "after_feedback"]
    return columns_of(on_trials + pause_questions(paradigm)) - columns_of(in_time)


def extra_readable_names(paradigm: ParadigmFile, results: set[str]) -> dict[Value, set[str]]:
    """For each value within an event or a question, the names that it may read besides a trial's.

    `results` are the names that have a value once the movement has ended.
    """
    questions = trial_questions(paradigm)
    before = columns_of([question for question in questions if question.asked == "before"])
    readable: dict[Value, set[str]] = {}

    def allow(value: Value, names: set[str]) -> None:
        readable.update((part, names) for part in value.walk())

    for events in event_lists(paradigm):
        for event in events:
            # An event may come `after` another. This is what sets off the first of such a chain.
            cause = chain_to(event, events)[0].cause
            known = before | columns_of(list(events))
            if cause in AFTER_MOVEMENT:
                known |= results
            elif cause not in ("hold", "target_on", "go"):
                known |= _KNOWN_ONCE_MOVING & results
            # The `lasting` values are those under `set` and `show`, which stay on for a while.
            for key, value in event.values.items():
                if key == "show":
                    allow(value, known | {"t", *HAND_POSITION})
                else:
                    allow(value, known | {"t"} if key in event.lasting else known)
    for question in questions:
        known = before if question.asked == "before" else results | columns_of(questions)
        for value in question.values.values():
            allow(value, known)
    on_pauses = pause_questions(paradigm)
    for question in on_pauses:
        for value in question.values.values():
            allow(value, columns_of(on_pauses))
    return readable
