"""Work out a paradigm's columns, and refuse names that are unknown or that collide.

`load` calls `resolve` once the file has been read. That fills in the rest of the `ParadigmFile`,
and then runs the other checks that need no rehearsal. It reads every expression, even those in
steps that no rehearsal happens to enter.

A paradigm's own names are those of its factors and named values. If one of them is also the name of
a built-in column, that column is renamed, with the prefix 'rig_'. The few names in `reserved`
cannot be taken in this way. `lab_columns` does the same for the columns of a lab's task.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rig.errors import NOWHERE, InputError, Place, nearest, suggest
from rig.files.nodes import Node
from rig.paradigm import hands, kinds, possible, within_trial
from rig.paradigm.cancelling import refuse_cancelling
from rig.paradigm.columns import LEADING_COLUMNS, RESULT_COLUMNS
from rig.paradigm.conflicts import refuse_conflicts
from rig.paradigm.declared import declared_columns
from rig.paradigm.event_checks import refuse_impossible_events
from rig.paradigm.functions import CONSTANTS
from rig.paradigm.lab_columns import kept_columns
from rig.paradigm.meanings import Meanings
from rig.paradigm.model import Analysis, ParadigmFile, Step, Values
from rig.paradigm.possible import Possible
from rig.paradigm.region_checks import refuse_regions_off_screen
from rig.paradigm.reserved import RESERVED_COLUMNS, RESERVED_SETTINGS
from rig.paradigm.settings import Column
from rig.paradigm.sources import Sources
from rig.paradigm.values import Constant, Expression, Value

# The names that any expression can read, at any point of the schedule.
_ALWAYS_KNOWN = ("trial", "block_trial", "block", "day", "total_score", "block_score", "payment")
_AFTER_FEEDBACK = {"feedback_s", "feedback_seen", "end_s"}  # columns that are filled in last
FLIP = Column("analysis_flip", "The sign that aligns this trial with the others.")


def resolve(paradigm: ParadigmFile, factor_places: dict[str, Place], sources: Sources) -> None:
    """Fill in the paradigm's columns and names, and check what its expressions refer to."""
    steps, layers = list(paradigm.root.walk()), paradigm.layers()
    for layer in layers:
        for name, value in layer.items():
            if name not in paradigm.settings:
                problem = f"No task that this paradigm uses has the setting '{name}'."
                raise InputError(problem, "Name the task, as in 'task: track'.", value.place)
    named = _named_values(steps)
    paradigm.named = list(named)
    paradigm.factor_and_value_names = {*paradigm.factors, *named}
    factors = {name: factor_places[name] for name in paradigm.factors}
    _refuse_collisions(paradigm, factors, named, layers)
    # `with_own_values` adds what is written for one hand, such as `left_rotation`, as `rotation`.
    _choose_columns(paradigm, hands.with_own_values(paradigm, layers))
    hands.add_side_columns(paradigm)
    refuse_conflicts(paradigm, [paradigm.root])
    blocks = _block_names(steps)
    # The columns that a later trial may read. Checking the expressions adds to them.
    paradigm.remembered = {"total_score", "payment", "end_s", *_remembered_by_tasks(paradigm)}
    paradigm.pause_question_columns = within_trial.columns_of(
        within_trial.pause_questions(paradigm)
    )
    _check_expressions(paradigm, _every_value(paradigm, layers, steps), blocks)
    _check_blocks_after(steps, blocks)
    if paradigm.analysis:
        paradigm.analysis = _resolved_analysis(paradigm, paradigm.analysis, blocks)
    meanings = Meanings(paradigm, sources, blocks)
    meanings.check()  # first, since it settles how each expression compares its values
    refuse_regions_off_screen(paradigm)
    refuse_impossible_events(paradigm)
    paradigm.units = {name: meanings.describe(name, paradigm.root).units for name in named}
    refuse_cancelling(paradigm, meanings)  # such as a clamp that hides a rotation by accident


def read_replacement(paradigm: ParadigmFile, name: str, text: str) -> Any:
    """Read the value that an experimenter gives in place of a named value's own."""
    found = possible.of_node(Node(text, NOWHERE))
    possible.common_units([Possible(paradigm.units.get(name, frozenset())), found], "mixes")
    return kinds.ANY.read(text)


def _resolved_analysis(
    paradigm: ParadigmFile, analysis: Analysis, blocks: set[str] | None
) -> Analysis:
    """Check the blocks and columns that `analysis` names. A setting stands for its columns."""
    _check_known("block", analysis.baseline, blocks, Place(paradigm.path, setting="baseline"))
    columns = {column.name for column in paradigm.columns}
    baseline_by: dict[str, Place] = {}
    for name, place in analysis.baseline_by.items():
        meant = [name]
        if name not in columns and name in paradigm.settings:
            meant = [column.name for column in paradigm.settings[name].columns]
            if not meant or not columns.issuperset(meant):
                problem = f"The trials do not log '{name}', so it has no levels."
                raise InputError(problem, "Name a setting that differs between trials.", place)
        _check_known("column", meant[0], columns, place)
        baseline_by |= dict.fromkeys(meant, place)
    windows = {}
    for name, window in analysis.windows.items():
        if window.place.file == paradigm.path:
            _check_known("block", window.block, blocks, window.place)
        # A variant with a schedule of its own keeps those of its base's windows that still apply.
        if blocks is None or window.block in (None, *blocks):
            windows[name] = window
    return replace(analysis, baseline_by=baseline_by, windows=windows)


def _remembered_by_tasks(paradigm: ParadigmFile) -> set[str]:
    """The columns of the last trial that a task reads, as they are called in this paradigm."""
    names = [name for task in paradigm.tasks.values() for name in task.remembers]
    names += [f"{side}_{name}" for side in hands.SIDES for name in names]
    called = {paradigm.renamed_columns.get(name, name) for name in names}
    return called & {column.name for column in paradigm.columns}


def _named_values(steps: list[Step]) -> dict[str, Place]:
    """Return the name of each named value, with the place where it is first defined."""
    named: dict[str, Place] = {}
    for step in steps:
        if step.pass_name:  # the name that `as` gives to the number of the pass
            named.setdefault(step.pass_name, step.place._replace(setting="as"))
        for name, value in (step.let | step.each).items():
            named.setdefault(name, value.place)
    return named


def _settings_to_log(paradigm: ParadigmFile, layers: list[Values]) -> set[str]:
    """The settings that may vary, or that get a column whenever they are written."""
    defaults, *others = layers
    names = {name for layer in others for name in layer}
    for name, value in defaults.items():
        if not isinstance(value, Constant) or paradigm.settings[name].logged == "if written":
            names.add(name)
    if any("targets" in layer for layer in layers):
        names.add("ends_by")  # its default then differs from trial to trial
    return names


def _factor_and_value_columns(paradigm: ParadigmFile) -> list[Column]:
    """A column for each of the paradigm's factors and named values."""
    factors = [Column(name, "A factor.", "any") for name in paradigm.factors]
    about = "A named value; lengths in m, times in s."
    return [*factors, *(Column(name, about, "any") for name in paradigm.named)]


def _choose_columns(paradigm: ParadigmFile, layers: list[Values]) -> None:
    """Decide which columns the trials table has, and in which order."""
    varying = _settings_to_log(paradigm, layers)
    always_logged = [
        setting for setting in paradigm.settings.values() if setting.logged == "always"
    ]
    others = [
        setting
        for setting in paradigm.settings.values()
        if setting.logged != "always" and setting.name in varying
    ]
    paradigm.logged = [setting for setting in (*always_logged, *others) if setting.columns]
    written = {value for layer in layers for value in layer.values()}
    written_parts = [part for value in written for part in value.walk()]
    for task in paradigm.tasks.values():
        paradigm.optional_columns |= {
            column.name: column for column in task.optional_columns(written_parts)
        }
    paradigm.kept_columns = kept_columns(paradigm, written_parts)
    built_in = [
        *LEADING_COLUMNS,
        *(column for setting in always_logged for column in setting.columns),
        *(column for task in paradigm.tasks.values() for column in task.columns),
        *paradigm.optional_columns.values(),
        *RESULT_COLUMNS,
    ]
    factors_and_named = _factor_and_value_columns(paradigm)
    last = [column for setting in others for column in setting.columns]
    if paradigm.analysis and paradigm.analysis.flip:
        last.append(FLIP)
    declared = declared_columns(paradigm, [column.name for column in (*built_in, *last)])
    paradigm.declared_columns = {column.name for column in declared}
    columns = [
        *_renamed_if_taken(paradigm, built_in),
        *declared,
        *factors_and_named,
        *_renamed_if_taken(paradigm, last),
    ]
    paradigm.columns = list({column.name: column for column in columns}.values())


def _renamed_if_taken(paradigm: ParadigmFile, columns: list[Column]) -> Iterator[Column]:
    """Yield these columns, renaming any whose name the paradigm or a lab's task has taken."""
    kept = [column for of_task in paradigm.kept_columns.values() for column in of_task.values()]
    for column in columns:
        name = column.name if column in kept else paradigm.name_for_built_in(column.name)
        yield column._replace(name=name)


def _refuse_collisions(
    paradigm: ParadigmFile, factors: dict[str, Place], named: dict[str, Place], layers: list[Values]
) -> None:
    """Refuse a factor or named value with a reserved name, or that of a setting in this file."""
    of_tasks = (column for task in paradigm.tasks.values() for column in task.columns)
    of_settings = (column for setting in paradigm.settings.values() for column in setting.columns)
    columns = {
        column.name for column in (*LEADING_COLUMNS, *RESULT_COLUMNS, *of_tasks, *of_settings, FLIP)
    }
    taken = dict.fromkeys(columns & RESERVED_COLUMNS, "a column")
    taken |= {name: "a setting that this paradigm uses" for layer in layers for name in layer}
    taken |= dict.fromkeys(paradigm.settings.keys() & RESERVED_SETTINGS, "a setting")
    taken |= dict.fromkeys(CONSTANTS, "a unit or constant")
    for places, what in ((factors, "a factor"), (named, "a named value")):
        for name, place in places.items():
            if name in taken:
                problem = f"'{name}' is already {taken[name]}."
                raise InputError(problem, "Choose another name.", place)
            taken[name] = what


def _block_names(steps: list[Step]) -> set[str] | None:
    """Return the names of all blocks, or None if some are computed and cannot be listed."""
    names_by_step = [step.block.possible() for step in steps if step.block]
    return (
        None if None in names_by_step else {name for names in names_by_step for name in names or ()}
    )


def _every_value(
    paradigm: ParadigmFile, layers: list[Values], steps: list[Step]
) -> Iterator[tuple[Value, str]]:
    """Yield each value of the paradigm, with a word for when it is computed.

    For a setting, the word is its `computed`: 'trial', 'attempt', 'end' (of the movement) or
    'tick'. A step's other values have 'entry' if they are computed as it begins, and its `until`
    has 'until'.
    """
    for layer in layers:
        for name, value in layer.items():
            yield value, paradigm.settings[name].computed
    for step in steps:
        yield from ((value, "trial") for value in step.each.values())
        yield from (
            (value, "until" if value is step.until else "entry")
            for value in step.values_outside_trials()
        )
    if paradigm.analysis and paradigm.analysis.flip:
        yield paradigm.analysis.flip, "trial"


def _check_blocks_after(steps: list[Step], blocks: set[str] | None) -> None:
    """Refuse a step whose `after` names a block that does not exist."""
    for step in steps:
        if step.after is None:
            continue
        for name in step.after.possible() or ():
            if name != "trigger":
                _check_known("block", name, blocks, step.after.place)


def _check_expressions(
    paradigm: ParadigmFile, values: Iterator[tuple[Value, str]], blocks: set[str] | None
) -> None:
    """Check the names in each expression within these values, which `_every_value` yields."""
    too_late = {paradigm.renamed_columns.get(name, name) for name in _AFTER_FEEDBACK}
    too_late |= within_trial.known_too_late(paradigm)
    results = {column.name for column in paradigm.columns} - too_late - {"participant", "session"}
    readable = within_trial.extra_readable_names(paradigm, results)
    checked = set()  # the rows of a table share their expressions
    for value, computed in values:
        for part in value.walk():
            if isinstance(part, Expression) and part.compiled not in checked:
                checked.add(part.compiled)
                also_known = readable.get(part, results if computed == "end" else set())
                _check_expression(paradigm, part, computed, blocks, also_known)


def _check_expression(
    paradigm: ParadigmFile,
    value: Expression,
    computed: str,
    blocks: set[str] | None,
    also_known: set[str],
) -> None:
    """Refuse a name that has no value when this expression is computed, and note what it reads.

    `computed` is as in `_every_value`. `also_known` holds the further names that it may read where
    it stands, such as the results once the movement has ended.
    """
    columns = {column.name for column in paradigm.columns} - {"participant", "session"}
    settings_known_ahead = {
        setting.name
        for setting in paradigm.settings.values()
        if setting.computed in ("trial", "attempt")
    }
    known = {*_ALWAYS_KNOWN, *paradigm.factors, *paradigm.named, *settings_known_ahead, *also_known}
    if computed == "end":
        known.add("reward")
    elif computed == "until":
        known |= columns | {"reward"}
    elif computed == "tick":
        known.add("t")
    for name in sorted(value.compiled.names - known):
        if name in paradigm.declared_columns:  # those of the paradigm's events and questions
            hint = f'For earlier trials, write past("{name}").'
            if computed == "end" and name not in paradigm.pause_question_columns:
                hint += " Or ask sooner, with 'asked: after_movement'."
            raise InputError(f"'{name}' is not known yet when this is needed.", hint, value.place)
        if name in columns:
            problem = f"'{name}' is not known until the movement has ended."
            raise InputError(problem, f'For earlier trials, write past("{name}").', value.place)
        hint = suggest(name, known)
        # `without_off` looks through the wrapper that also allows the word `off`.
        if isinstance(kinds.without_off(value.kind), kinds.Text) and not nearest(name, known):
            hint = f'Put text in quotes: "{name}".'
        raise InputError(f"The name '{name}' is not known.", hint, value.place)
    # `calculated_with` holds the names that are used in arithmetic, or with < or >.
    if computed in ("end", "until") and "timeout" in value.compiled.calculated_with:
        problem = "Once the movement has ended, 'timeout' is the fault: true or false."
        hint = "For the time limit, name it with 'each: {limit: = timeout}'."
        raise InputError(problem, hint, value.place)
    if computed == "until":
        paradigm.remembered |= {"rewarded", "missed", *(value.compiled.names & columns)}
    for lookback in value.compiled.lookbacks:  # one for each call of past()
        paradigm.remembered |= {lookback.column, "type", "block_path"}
        paradigm.lookbacks.append((lookback, value.place))
        if lookback.paradigm in (None, paradigm.name):
            _check_known("column", lookback.column, columns, value.place)
            _check_known("block", lookback.block, blocks, value.place)
            _check_known("trial type", lookback.type, set(paradigm.trial_types), value.place)


def _check_known(noun: str, name: str | None, known: set[str] | None, place: Place) -> None:
    """Refuse a name that is not among those `known`, unless that is None: they cannot be listed."""
    if name is not None and known is not None and name not in known:
        raise InputError(f"There is no {noun} '{name}'.", suggest(name, known), place)
