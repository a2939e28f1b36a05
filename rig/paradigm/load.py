"""Read a paradigm file into a `ParadigmFile`.

`load` is the way in. It has `sources` read the YAML, finds the tasks and their settings, and has
`steps` read the schedule. It reads the other sections itself. Last, `names` works out the columns
and runs the checks that need no rehearsal.
"""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from rig.errors import InputError
from rig.files.nodes import Node
from rig.paradigm import hands, kinds, names, windows, within_trial
from rig.paradigm.model import Analysis, ParadigmFile, Step, Values
from rig.paradigm.reserved import RESERVED_SETTINGS
from rig.paradigm.settings import Setting, TaskSpec, common_settings
from rig.paradigm.sources import Sources
from rig.paradigm.steps import StepReader, check_name
from rig.paradigm.value_reader import ValueReader

SECTIONS = {
    "name": "Names the sessions. By default, the file's name.",
    "description": "One line, for `list` and reports.",
    "extends": "Another paradigm, whose sections this one adds to or replaces.",
    "days": "How many sessions the paradigm spans.",
    "currency": "The unit of `payment`.",
    "factors": "Names and their levels. One level of each is fixed for a session.",
    "let": "Named values for the whole session.",
    "each": "Named values that are computed for every trial.",
    "defaults": "Settings for every trial.",
    "trial_types": "Named sets of settings.",
    "parts": "Named steps, which the schedule takes in with `use`.",
    "schedule": "The steps, in order.",
    "analysis": "How to analyse: `flip`, `baseline`, `baseline_by`, `bin` and `windows`.",
    "tasks": "Your own tasks: a name, and `file.py:Class`.",
}
DEFAULT_TASK = "reach"
# Keys of the section `analysis`. `flip` is negative where a trial's angles are to change sign, and
# `bin` is how many trials are averaged for one point of a curve.
ANALYSIS: dict[str, kinds.Kind] = {
    "flip": kinds.NUMBER,
    "baseline": kinds.Off(kinds.TEXT),
    "bin": kinds.Number(1, 10_000, whole=True),
}
DAYS = kinds.Number(1, 1000, whole=True)
MAX_LEVELS = 1000  # of one factor

# A function that is given the section `tasks` and the paradigm's files, and returns every task that
# the paradigm may name. The engine supplies it, since this package cannot import tasks.
FindTasks = Callable[[dict[str, Node], Sources], dict[str, type[TaskSpec]]]


P = TypeVar("P", bound=ParadigmFile)


def load(cls: type[P], path: Path, find_tasks: FindTasks, sources: Sources) -> P:
    """Read the paradigm at `path`, and refuse what can be seen to be wrong without rehearsing it.

    `cls` is the class of the result: `ParadigmFile` or a subclass.
    """
    top = sources.read(path)
    fields = top.fields(SECTIONS)
    if "schedule" not in fields:
        raise top.error("The paradigm has no 'schedule'.", "Add 'schedule: [{trials: 10}]'.")
    reader = ValueReader(sources)

    def section(name: str) -> dict[str, Node]:
        return fields[name].fields() if name in fields else {}

    def constant(name: str, kind: kinds.Kind, default: Any) -> Any:
        return reader.constant(fields[name], kind) if name in fields else default

    # The outcomes with which the paradigm's events end an attempt become faults of every task.
    tasks = within_trial.with_outcomes(find_tasks(section("tasks"), sources), top)
    settings = all_settings(tasks, list(section("trial_types")))
    side_settings = hands.side_settings(settings, tasks[DEFAULT_TASK])  # such as `left_rotation`
    settings |= side_settings
    # Under a table's `columns`, a lab may name the settings of its own tasks without writing
    # {setting: NAME}, since it knows them.
    lab_settings = {setting.name for name in section("tasks") for setting in tasks[name].settings}
    steps = StepReader(reader, settings, section("parts"), RESERVED_SETTINGS | lab_settings)
    setting_keys = {*settings, *hands.SIDES}
    default_fields = fields["defaults"].fields(setting_keys) if "defaults" in fields else {}
    defaults = steps.read_settings(default_fields)
    trial_types = {
        name: steps.read_settings(node.fields(setting_keys - {"type"}))
        for name, node in section("trial_types").items()
    }
    root_fields: dict[str, Node] = {
        key: fields[key] for key in ("let", "each", "schedule") if key in fields
    }
    root = steps.read(Node(root_fields, top.place))
    tasks_used = _tasks_used(tasks, [defaults, *trial_types.values()], root)
    paradigm = cls(
        name=constant("name", kinds.TEXT, path.stem),
        path=path,
        description=constant("description", kinds.TEXT, "").strip(),
        days=constant("days", DAYS, None),
        currency=constant("currency", kinds.TEXT, ""),
        factors=dict(_factors(reader, section("factors"))),
        defaults=defaults,
        trial_types=trial_types,
        root=root,
        analysis=_analysis(reader, fields["analysis"]) if "analysis" in fields else None,
        tasks=tasks_used,
        settings=all_settings(tasks_used, list(trial_types)),
        files=sources.files,
        media=reader.media,
    )
    _add_settings_of_sides(paradigm, side_settings)
    places = {name: node.place for name, node in section("factors").items()}
    names.resolve(paradigm, places, sources)
    within_trial.add_anchors(paradigm)  # one for each thing that events may move
    return paradigm


def _add_settings_of_sides(paradigm: ParadigmFile, side_settings: dict[str, Setting]) -> None:
    """Give the paradigm settings such as `left_rotation`, but only if it names a hand."""
    # 'left_rotation' stands for 'rotation'.
    paradigm.side_settings = {name: name.partition("_")[2] for name in side_settings}
    paradigm.two_hands = hands.first_mention(paradigm)  # where it first names a hand, or None
    if paradigm.two_hands:
        paradigm.settings |= side_settings
    else:
        paradigm.side_settings = {}


def all_settings(tasks: Mapping[str, type[TaskSpec]], types: list[str]) -> dict[str, Setting]:
    """Return the settings of these tasks, in a paradigm whose trial types have the names `types`.

    Tasks that declare a setting of the same name must mean the same by it.
    """
    kind_of_type = kinds.Off(kinds.Choice(types, "trial type"))
    of_every_paradigm = (
        Setting("type", kind_of_type, None, "The trial type.", logged="never"),
        Setting("task", kinds.Choice(tasks, "task"), DEFAULT_TASK, "The task.", logged="never"),
        hands.HAND,
        hands.CURSORS,
    )
    settings = {
        setting.name: setting for setting in (*of_every_paradigm, *common_settings(tasks.values()))
    }
    # A lab's task keeps a setting of its own, even if a built-in task has since taken the name.
    declared_by_labs = [
        setting for task in tasks.values() if task.is_lab_code for setting in task.settings
    ]
    lab_settings = {
        setting.name: setting
        for setting in declared_by_labs
        if setting.name not in RESERVED_SETTINGS | settings.keys()
    }
    for name, task in tasks.items():
        for declared in task.settings:
            setting = declared if task.is_lab_code else lab_settings.get(declared.name, declared)
            if settings.setdefault(setting.name, setting) != setting:
                problem = f"The task '{name}' gives '{setting.name}' a second meaning."
                raise InputError(problem, "Rename that setting, or use the existing one.")
    for setting in within_trial.event_and_question_settings(settings):
        settings.setdefault(setting.name, setting)  # unless a lab's task has that name
    return settings


def _tasks_used(
    tasks: dict[str, type[TaskSpec]], shared: list[Values], root: Step
) -> dict[str, type[TaskSpec]]:
    """Return the default task, and any other that a trial can have.

    `shared` holds the defaults and the trial types.
    """
    used = {DEFAULT_TASK}
    for values in (*shared, *(step.settings for step in root.walk())):
        if "task" in values:
            used.update(values["task"].possible() or tasks)  # all, if its values cannot be listed
    return {name: task for name, task in tasks.items() if name in used}


def _factors(reader: ValueReader, fields: dict[str, Node]) -> Iterator[tuple[str, list[Any]]]:
    """Read the section `factors`, and yield each factor's name and levels."""
    for name, node in fields.items():
        if node.value == "off":  # takes away a factor of the paradigm that this one extends
            continue
        levels: list[Any] = []
        for item in node.items():
            item.text()  # refuses a list or a mapping
            level = kinds.as_level(reader.constant(item, kinds.ANY))
            if level in levels:
                raise item.error(f"The level '{item.value}' stands twice.", "Keep one of them.")
            levels.append(level)
        if not 0 < len(levels) <= MAX_LEVELS:
            raise node.error(
                f"The factor has {len(levels)} levels.", f"Give it 1 to {MAX_LEVELS:,}."
            )
        yield check_name(name, node), levels


def _analysis(reader: ValueReader, node: Node) -> Analysis:
    """Read the section `analysis`."""
    fields = node.fields([*ANALYSIS, "baseline_by", "windows"])
    # `baseline_by: off` and `windows: off` are the same as leaving them out.
    fields = {
        key: child for key, child in fields.items() if key in ANALYSIS or child.value != "off"
    }
    flip = reader.read(fields["flip"], ANALYSIS["flip"]) if "flip" in fields else None
    baseline, bin_size = (
        reader.constant(fields[key], ANALYSIS[key]) if key in fields else None
        for key in ("baseline", "bin")
    )
    baseline_by = {}
    if by_node := fields.get("baseline_by"):
        if not baseline:
            problem = "There is no baseline to take for each level."
            raise by_node.error(problem, "Add 'baseline: BLOCK', or write 'baseline_by: off'.")
        named = by_node.items() if isinstance(by_node.value, list) else [by_node]
        baseline_by = {item.text(): item.place for item in named}
    declared = _windows(fields["windows"]) if "windows" in fields else {}
    return Analysis(flip, baseline, bin_size, baseline_by, declared)


def _windows(node: Node) -> dict[str, windows.Window]:
    """Read the `windows` of the section `analysis`."""
    fields = node.fields()
    if len(fields) > windows.MAX_WINDOWS:
        raise node.error(f"There are over {windows.MAX_WINDOWS} windows.", "Declare fewer.")
    return {
        windows.check_name(name, child.place): windows.Window.read(child.plain(), child.place)
        for name, child in fields.items()
    }
