"""Check what a lab's own task hands to the engine, and say plainly what is wrong with it.

`Task` calls these checks on its faults, its phases, the items (shapes and texts) that it draws, and
its row. They run in the engine, so a dry run finds the mistakes too. Otherwise these would first
show in the display or the journal, with a participant in the chair. The checks raise `TaskMistake`,
and not an `InputError`.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from math import isfinite
from numbers import Integral, Real
from typing import Any, get_args

from rig.engine.records import Row
from rig.engine.scene import Action, Ask, Item, PsychoPyShape, Shape
from rig.engine.stage import Stage
from rig.errors import suggest
from rig.paradigm.model import ParadigmFile
from rig.paradigm.stimuli import PATTERNS

# get_args() gives the words that a Literal type lists.
_SHAPES = (*get_args(Shape), *get_args(PsychoPyShape))
_ACTIONS = get_args(Action)  # what a scene can ask the participant to do, such as 'reach'
_NUMERIC_FIELDS = ("x", "y", "width", "height", "line", "angle", "opacity")
_MOST_PHASES_IN_A_TICK = 100  # a sound task passes through a handful at most


class TaskMistake(Exception):
    """A task's code has done something that the engine cannot go on from."""


def check_faults(faults: Iterable[str], declared: Collection[str]) -> None:
    """Refuse a fault that the task has not declared."""
    for fault in faults:
        if fault not in declared:
            raise TaskMistake(
                f"The fault '{fault}' is not declared. Add Fault({fault!r}, MESSAGE, DESCRIPTION) "
                f"to the task's own_faults, or use one of: {', '.join(declared)}"
            )


def check_phases_yield(names: Sequence[str]) -> None:
    """Refuse phases that go round in a circle. `names` are those that have begun on this tick."""
    if len(names) > _MOST_PHASES_IN_A_TICK:
        circle = dict.fromkeys(names[len(names) // 2 :])
        raise TaskMistake(
            f"Phases follow one another without ever yielding: {', '.join(circle)}. "
            "Let one of them yield, or return another phase"
        )


def check_scene(items: Iterable[Item], ask: Ask, stage: Stage, paradigm: ParadigmFile) -> None:
    """Refuse what the display could not draw, or a simulated participant could not understand."""
    _check_known("action", ask.action, _ACTIONS)
    for item in items:
        if not isinstance(item, Item):
            raise TaskMistake(f"items() gave {item!r}, which is not an Item")
        _check_known("shape", item.shape, _SHAPES)
        if item.follows:  # with 'radius', its radius is the hand's distance from it
            _check_known("anchor", item.follows, ["radius", *stage.anchors])
        if item.shape == "picture":
            _check_known("picture of this paradigm", item.text, paradigm.media.pictures)
        if item.shape == "stimulus":
            tasks = paradigm.tasks.values()
            stimuli = [name for task in tasks for name in getattr(task, "stimuli", ())]
            _check_known("stimulus of this task", item.text, stimuli)
        elif item.shape in PATTERNS and not item.options:  # a grating or moving dots
            raise TaskMistake(f"Make a {item.shape} with self.shape_items([{{'shape': ...}}])")
        if not re.fullmatch("#[0-9a-fA-F]{6}", str(item.color)):
            raise TaskMistake(f"An item's colour is {item.color!r}. Write it as '#rrggbb'")
        if not isinstance(item.text, str):
            raise TaskMistake(f"An item's text is {item.text!r}. Give it as str(...)")
        for field in _NUMERIC_FIELDS:
            number = getattr(item, field)
            if type(number) not in (int, float) or not isfinite(number):
                raise TaskMistake(f"An item's {field} is {number!r}. Give a finite Python float")


def _check_known(noun: str, word: str, known: Collection[str]) -> None:
    if word not in known:
        raise TaskMistake(f"'{word}' is not a known {noun}. {suggest(str(word), known)}")


def plain_row(row: Row) -> Row:
    """The row with only Python's plain types in it, since the journal can store no others."""
    return {name: _plain_cell(cell) for name, cell in row.items()}


def _plain_cell(cell: Any) -> Any:
    if cell is None or type(cell) in (int, float, str, bool):
        return cell
    if hasattr(cell, "tolist"):  # one of NumPy's numbers or arrays
        return cell.tolist()
    if isinstance(cell, Real):
        return int(cell) if isinstance(cell, Integral) else float(cell)
    if isinstance(cell, list | tuple):
        return [_plain_cell(part) for part in cell]
    return str(cell)
