"""Keep the columns of a lab's task apart from those of the same name that reachrig fills in.

The lab's column keeps its name, and reachrig's is renamed, as it is for a paradigm's own names (see
`names`). So a column that a later release adds takes nothing from an existing task. Where the two
cannot be kept apart, the task is refused.

A name in `reserved` is never renamed. Tasks share such a column, as they do `reaction_time_s`, and
each fills it in on its own trials.

Some columns are added only when a session is loaded, and are left out if the name is taken. That is
harmless for a measure such as `peak_speed_m_s`. But fits and summaries would mistake a lab's `bin`
or `baseline_deg` for reachrig's, so those names are refused.
"""

import inspect
import re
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
# The columns that the analyses read by name, although no task fills them in.
_OF_ANALYSIS = re.compile(
    r"analysis_flip|baseline_level|bin|paradigm|simulated"
    r"|(left_|right_)?(baseline_deg|peak_speed_angle_deg|curl_aligned_ns_m|lateral_error_aligned_m"
    r"|((hand|cursor)_angle(_2)?|peak_speed_angle|task_error|report|rotation|clamp|noise"
    r"|target_jump|reward_low|reward_high)_aligned_deg)"
)


def kept_columns(paradigm: ParadigmFile, values: list[Value]) -> dict[str, dict[str, Column]]:
    """For each task, by name, its own columns for which one of reachrig's must be renamed.

    `values` are all that the paradigm writes, on which the optional columns depend.
    """
    filled = list(_filled_by_reachrig(paradigm))
    names = {column.name for column in filled}
    if paradigm.two_hands:
        names |= {HAND.name, CURSORS.name}
    renamable = names - _NEVER_RENAMED
    kept = {}
    for task_name, task in paradigm.tasks.items():
        # A task may take over a built-in column as it is, with `*Reach.columns`, for example.
        taken_over = {column._replace(main=False) for column in (*filled, *_inherited(task))}
        own = [column for column in task.columns if column._replace(main=False) not in taken_over]
        if own:
            inseparable = _scheduled(paradigm, task) - renamable
            inseparable |= paradigm.factor_and_value_names & names  # these are renamed already
            _refuse_overwritten(task, own, values, inseparable)
        kept[task_name] = {column.name: column for column in own if column.name in renamable}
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


def _scheduled(paradigm: ParadigmFile, task: type[TaskSpec]) -> set[str]:
    """The names of the columns in which this task's settings are logged."""
    settings = (setting for setting in paradigm.logged if task.takes(setting.name))
    return {column.name for setting in settings for column in setting.columns}


def _built_in_bases(task: type[TaskSpec]) -> list[type[TaskSpec]]:
    """The classes of reachrig's from which a task is derived."""
    bases = (base for base in task.__mro__ if issubclass(base, TaskSpec) and base is not TaskSpec)
    return [base for base in bases if not base.is_lab_code]


def _inherited(task: type[TaskSpec]) -> list[Column]:
    """The columns of the built-in task from which this one is derived, if it is."""
    return [column for base in _built_in_bases(task) for column in base.columns]


def _refuse_overwritten(
    task: type[TaskSpec], own: Iterable[Column], values: list[Value], inseparable: set[str]
) -> None:
    """Refuse a column of a lab's own into which reachrig would write on the task's own trials.

    `inseparable` are the names for which that follows from the paradigm.
    """
    bases = _built_in_bases(task)
    # The code of a base class writes into the same row as the lab's. Only its faults go elsewhere.
    of_bases = [*_inherited(task), *(c for base in bases for c in base.optional_columns(values))]
    taken = {column.name for column in of_bases} - task.all_faults.keys()
    taken |= {column.name for column in _OF_EVERY_TASK} & _NEVER_RENAMED
    for column in own:
        if column.name in taken | inseparable or _OF_ANALYSIS.fullmatch(column.name):
            raise InputError(
                f"{task.__name__} has a column '{column.name}', which reachrig fills in too, so "
                "one would be lost or taken for the other.",
                "Give that Column another name, and use it in self.row.",
                Place(Path(inspect.getfile(task))),
            )
