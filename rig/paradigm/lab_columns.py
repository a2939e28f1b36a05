"""Keep the columns of a lab's task apart from those of the same name that reachrig fills in.

The lab's column keeps its name, and reachrig's is renamed, as it is for a paradigm's own names (see
`names`). So a column that a later release adds takes nothing from an existing task. Where the two
cannot be kept apart, the task is refused.

A name in `reserved` is never renamed. Tasks share such a column, as they do `reaction_time_s`, and
each fills it in on its own trials.
"""

import inspect
from collections.abc import Iterable, Iterator
from pathlib import Path

from rig.errors import InputError, Place
from rig.paradigm.columns import LEADING_COLUMNS, RESULT_COLUMNS, Column
from rig.paradigm.hands import CURSORS, HAND
from rig.paradigm.model import ParadigmFile
from rig.paradigm.reserved import RESERVED_COLUMNS, RESERVED_SETTINGS
from rig.paradigm.settings import TaskSpec
from rig.paradigm.values import Value

_NEVER_RENAMED = RESERVED_COLUMNS | RESERVED_SETTINGS
_OF_EVERY_TASK = (*LEADING_COLUMNS, *RESULT_COLUMNS)


def kept_columns(paradigm: ParadigmFile, values: list[Value]) -> dict[str, dict[str, Column]]:
    """For each task, by name, its own columns for which one of reachrig's must be renamed.

    `values` are all that the paradigm writes, on which the optional columns depend.
    """
    filled = list(_filled_by_reachrig(paradigm))
    names = {column.name for column in filled}
    if paradigm.two_hands:
        names |= {HAND.name, CURSORS.name}
    kept = {}
    for task_name, task in paradigm.tasks.items():
        # A task may take over a built-in column as it is, with `*Reach.columns`, for example.
        taken_over = {column._replace(main=False) for column in (*filled, *_inherited(task))}
        own = [column for column in task.columns if column._replace(main=False) not in taken_over]
        if own:
            _refuse_overwritten(task, own, values, paradigm.factor_and_value_names & names)
        kept[task_name] = {c.name: c for c in own if c.name in names - _NEVER_RENAMED}
    return kept


def _filled_by_reachrig(paradigm: ParadigmFile) -> Iterator[Column]:
    """Yield the columns that the engine and the built-in tasks fill in, in this paradigm."""
    yield from _OF_EVERY_TASK
    yield from paradigm.optional_columns.values()
    for task in paradigm.tasks.values():
        yield from (fault.column for fault in task.own_faults)
        if not task.is_lab_code:
            yield from task.columns
            for setting in paradigm.logged:
                if task.takes(setting.name):
                    yield from setting.columns


def _built_in_bases(task: type[TaskSpec]) -> list[type[TaskSpec]]:
    """The classes of reachrig's from which a task is derived."""
    bases = (base for base in task.__mro__ if issubclass(base, TaskSpec) and base is not TaskSpec)
    return [base for base in bases if not base.is_lab_code]


def _inherited(task: type[TaskSpec]) -> list[Column]:
    """The columns of the built-in task from which this one is derived, if it is."""
    return [column for base in _built_in_bases(task) for column in base.columns]


def _refuse_overwritten(
    task: type[TaskSpec], own: Iterable[Column], values: list[Value], already_renamed: set[str]
) -> None:
    """Refuse a column of a lab's own into which reachrig would write on the task's own trials."""
    bases = _built_in_bases(task)
    # The code of a base class writes into the same row as the lab's. Only its faults go elsewhere.
    of_bases = [*_inherited(task), *(c for base in bases for c in base.optional_columns(values))]
    taken = {column.name for column in of_bases} - task.all_faults.keys()
    taken |= {column.name for column in _OF_EVERY_TASK} & _NEVER_RENAMED
    for column in own:
        if column.name in taken | already_renamed:
            raise InputError(
                f"{task.__name__} has a column '{column.name}', which reachrig fills in too, so "
                "its values would be lost.",
                "Give that Column another name, and use it in self.row.",
                Place(Path(inspect.getfile(task))),
            )
