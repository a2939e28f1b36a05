"""A paradigm once it has been read: a `ParadigmFile`, which holds a tree of `Step`s.

`load` makes these from the YAML, and the checks and the schedule work from them. Nothing in them
has been computed for a session yet: each setting is still a `Value`, as it was written.

A named value under `let` is worked out when its step begins, and one under `each` for every trial.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from rig.errors import Place
from rig.paradigm.expressions import Lookback
from rig.paradigm.orders import RunLimit
from rig.paradigm.possible import Unit
from rig.paradigm.settings import Column, Setting, Settings, TaskSpec
from rig.paradigm.value_reader import Media
from rig.paradigm.values import Value
from rig.paradigm.windows import Window

Values = dict[str, Value]  # settings or named values as they are written, by name


class GeneratorRule(NamedTuple):
    """When a generator, such as a cycle or a ramp, goes to its next value or starts again."""

    moved_by: Literal["trial", "pass"]  # whether it gives a new value on each trial or each pass
    restarts: bool  # whether it starts again with its step, or runs on
    length: int  # how many items it has if it is a cycle or shuffle, and otherwise 0


@dataclass(eq=False)
class Step:
    """A step of the schedule: some trials, a group of other steps, or a pause.

    A table is read into a group that has a step of one trial for each row. Most fields hold what
    the YAML has under the same name.
    """

    kind: Literal["trials", "group", "pause"]
    place: Place
    key: str  # its path in the file, which tells its random draws from those of other steps
    count: Value | None = None  # its `trials` or, for a group, its `repeat`
    when: Value | None = None  # the step is run only if this is true
    until: Value | None = None  # the step ends early once this is true
    block: Value | None = None
    let: Values = field(default_factory=dict)
    each: Values = field(default_factory=dict)
    settings: Values = field(default_factory=dict)
    overriding: set[str] = field(default_factory=set)  # its settings that win over a trial type's
    at: Value | None = None  # the step is to begin this many seconds after `after`
    after: Value | None = None  # a block, whose end is meant, or 'trigger' for the scanner's
    children: list["Step"] = field(default_factory=list)
    pass_name: str | None = None  # what `as` calls the number of the pass
    is_table: bool = False
    shuffled: bool = False  # whether it has `order: shuffle`
    # Its `max_run`: the most children alike that its shuffle may put one after another.
    run_limit: RunLimit | None = None
    wait: Value | None = None  # of a pause: seconds, 'key', 'trigger' or 'experimenter'
    pause_content: Values = field(default_factory=dict)  # its text, picture and so on
    # The generators that belong to this step, by their keys. The module `generators` decides that.
    generators: dict[str, GeneratorRule] = field(default_factory=dict)

    def walk(self) -> Iterator["Step"]:
        """Yield this step and all steps within it."""
        yield self
        for child in self.children:
            yield from child.walk()

    def values_outside_trials(self) -> list[Value]:
        """Return the values that are worked out when no trial is under way."""
        single = [self.count, self.when, self.until, self.block, self.at, self.after, self.wait]
        return [*filter(None, single), *self.let.values(), *self.pause_content.values()]


@dataclass(frozen=True)
class Analysis:
    """The `analysis` section: how the results are aligned and summarised."""

    flip: Value | None = None  # where it is negative, the aligned angles change sign
    baseline: str | None = None  # the trials whose mean is taken off the angles
    bin: int | None = None  # the number of trials in one point of a learning curve
    # The columns for each of whose values there is a separate baseline, and where they are named.
    baseline_by: dict[str, Place] = field(default_factory=dict)
    windows: dict[str, Window] = field(default_factory=dict)

    def stored(self) -> dict[str, Any]:
        """Return what is stored of it with a session."""
        optional = {
            "baseline_by": list(self.baseline_by),
            "windows": {name: str(window) for name, window in self.windows.items()},
        }
        given = {key: value for key, value in optional.items() if value}
        return {"baseline": self.baseline, "bin": self.bin, **given}


@dataclass(eq=False, repr=False)
class ParadigmFile:
    """All that a paradigm file says. `rig.Paradigm` adds the ways to open one."""

    name: str
    path: Path
    description: str
    days: int | None
    currency: str
    factors: dict[str, list[Any]]
    defaults: Values
    trial_types: dict[str, Values]
    root: Step  # the whole schedule, as one group
    analysis: Analysis | None
    tasks: dict[str, type[TaskSpec]]  # those that it uses
    settings: dict[str, Setting]  # all that those tasks take, whether it writes them or not
    files: dict[str, Path]  # that it is made of, by the names that it gives them; its own is ''
    media: Media  # the pictures, sounds, texts and fonts that it names
    allow_code: bool = False  # whether it was allowed to run Python files of its own
    # The settings of one hand, each with its name without the side: {'left_target': 'target'}.
    side_settings: dict[str, str] = field(default_factory=dict)
    two_hands: Place | None = None  # where it first names a hand, if it does
    # The columns of which each hand has a copy, without 'left_' or 'right_' in front.
    side_columns: list[str] = field(default_factory=list)
    # The schedule's cache of what all trials of one step, trial type and hand have in common.
    templates: dict[tuple[Step, str | None, str | None], Any] = field(default_factory=dict)

    # The rest is filled in by rig.paradigm.names.
    named: list[str] = field(default_factory=list)  # its named values
    factor_and_value_names: set[str] = field(default_factory=set)
    # For each task, those of a lab's own columns that have the name of a built-in one.
    kept_columns: dict[str, dict[str, Column]] = field(default_factory=dict)
    # Built-in columns that have one of all those names, with their new names, such as 'rig_hand'.
    renamed_columns: dict[str, str] = field(default_factory=dict)
    declared_columns: set[str] = field(default_factory=set)  # those of its events and questions
    pause_question_columns: set[str] = field(default_factory=set)  # those that pauses fill in
    units: dict[str, frozenset[Unit]] = field(default_factory=dict)  # of the named values
    logged: list[Setting] = field(default_factory=list)  # the settings that have columns
    columns: list[Column] = field(default_factory=list)
    # The columns that a task has only because of something that is written, such as a region.
    optional_columns: dict[str, Column] = field(default_factory=dict)
    remembered: set[str] = field(default_factory=set)  # the columns that a later trial may read
    # Its calls of past(), by which an expression reads earlier trials.
    lookbacks: list[tuple[Lookback, Place]] = field(default_factory=list)

    @cached_property
    def prefixed_columns(self) -> list[tuple[str, str, str]]:
        """Each of the `side_columns`, with the names of the left hand's and the right hand's."""
        return [(name, f"left_{name}", f"right_{name}") for name in self.side_columns]

    @cached_property
    def side_names(self) -> list[str]:
        """The names that mean one hand's setting or result, in the expressions for that hand.

        In an expression for the left hand, for example, `target` means `left_target`.
        """
        names = dict.fromkeys((*self.side_settings.values(), *self.side_columns))
        return [name for name in names if name not in self.factor_and_value_names]

    @cached_property
    def overruled_defaults(self) -> dict[str, dict[str, Any]]:
        """For each task, the defaults of its settings that a lab's task has replaced.

        A lab's task may declare a setting with the same name as one of a built-in task. `settings`
        then holds the lab's, and the built-in task finds its own default here.
        """
        return {
            name: {
                setting.name: setting.default
                for setting in task.settings
                if self.settings[setting.name] != setting
            }
            for name, task in self.tasks.items()
        }

    def name_for_built_in(self, column: str) -> str:
        """Return a name for a built-in column that nothing of the lab's has, and note a new one."""
        taken = self.factor_and_value_names.union(*self.kept_columns.values())
        name = column
        while name in taken:
            name = self.renamed_columns[column] = f"rig_{name}"
        return name

    def layers(self) -> list[Values]:
        """Return each set of settings in the file: the defaults, then the types, then the steps."""
        steps = (step.settings for step in self.root.walk())
        return [self.defaults, *self.trial_types.values(), *steps]

    def task_of(self, settings: Settings) -> type[TaskSpec]:
        """Return the task that runs a trial with these settings."""
        return self.tasks[settings["task"]]

    def __repr__(self) -> str:
        return f"<Paradigm {self.name!r}>"
