"""Paradigms for two hands: which hand a trial is for, and each hand's settings and columns.

`left: {rotation: 30}` is read as a separate setting, `left_rotation`. So it is inherited, drawn,
combined under `cross` and read from a table as any other is. In the same way, the trials table gets
a copy of a column for each hand, such as `left_hand_angle_deg`. The plain name of such a setting or
column is the one without `left_` or `right_`.

A setting of the kind `Off(...)` may also be written as `off`, and then holds None. A value's
`possible()` lists all that it can give, or is None if that cannot be told beforehand.

The functions come in three sets: those that make and pick out each hand's settings, those that add
each hand's columns to a paradigm, and those that read them from a table of trials.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from rig.errors import Place
from rig.paradigm import within_trial
from rig.paradigm.columns import LEADING_COLUMNS, RESULT_COLUMNS
from rig.paradigm.history import Row
from rig.paradigm.kinds import Choice, Off
from rig.paradigm.settings import COMMON, Column, Setting, TaskSpec

if TYPE_CHECKING:
    from rig.paradigm.model import ParadigmFile, Values

SIDES = ("left", "right")
HAND = Setting(
    "hand",
    Off(Choice((*SIDES, "both"), "hand")),
    None,
    "The hand that moves. Off: both if the trial has `left` or `right`, and else the right one.",
    logged="never",
)
CURSORS = Setting(
    "cursors",
    Off(Choice(("shared", "separate"))),
    None,
    "Whether both hands move one cursor, or each its own. Off: separate if the trial has `left` "
    "or `right`.",
    logged="never",
)
SIDE_DOC = "Settings for the {} hand alone. They overrule the trial's."
# These cannot differ between the hands, which wait, begin and are asked questions together.
_ALWAYS_FOR_BOTH = ("go_cue", "recentre", "report", "report_by", "ask", "withhold")
# The settings that every task has (COMMON) cannot differ between the hands either, except these.
_COMMON_BUT_ALSO_PER_HAND = ("scenery", "events", "force")

_COLUMN_DOCS = {
    HAND.name: "The hand that moved: left, right or both.",
    CURSORS.name: "With both hands, whether their cursors were shared or separate.",
}

T = TypeVar("T")


def side_settings(settings: Mapping[str, Setting], task: type[TaskSpec]) -> dict[str, Setting]:
    """Return settings such as `left_rotation`, for all that can differ between hands in `task`."""
    common = {setting.name for setting in COMMON} - set(_COMMON_BUT_ALSO_PER_HAND)
    per_hand = [
        setting
        for name, setting in settings.items()
        if (task.takes(name) or name == "events")
        and name not in (*common, *_ALWAYS_FOR_BOTH)
        and setting.computed != "attempt"  # drawn anew for each attempt, as a random wait is
    ]
    made = {}
    for side in SIDES:
        for setting in per_hand:
            name = f"{side}_{setting.name}"
            if name not in settings:
                # Its columns are added later, as copies of the plain ones. `falls_back` would name
                # another setting for expressions to read while this one is not given.
                made[name] = replace(setting, name=name, logged="never", falls_back="")
    return made


def values_of_side(values: Mapping[str, T], side: str, names: Mapping[str, str]) -> dict[str, T]:
    """Return those of `values` that are for this hand alone, under their plain names.

    `names` is a paradigm's `side_settings`, such as {'left_rotation': 'rotation'}.
    """
    prefix = f"{side}_"
    return {
        names[key]: value
        for key, value in values.items()
        if key in names and key.startswith(prefix)
    }


def as_one_hand_sees(values: Mapping[str, T], side: str, names: Mapping[str, str]) -> dict[str, T]:
    """The trial's values, overruled by this hand's own, and without those of the other hand."""
    prefix = f"{side}_"
    kept = {
        key: value for key, value in values.items() if key not in names or key.startswith(prefix)
    }
    return kept | values_of_side(values, side, names)


def first_mention(paradigm: "ParadigmFile") -> Place | None:
    """Where a paradigm first names a hand, if it does."""
    names = (HAND.name, CURSORS.name)
    for layer in paradigm.layers():
        for name, value in layer.items():
            if name in paradigm.side_settings or (name in names and value.possible() != [None]):
                return value.place
    return None


def moves_both(paradigm: "ParadigmFile") -> bool:
    """Whether both hands may move in one of the paradigm's trials."""
    layers = paradigm.layers()
    if any(layer.keys() & {CURSORS.name, *paradigm.side_settings} for layer in layers):
        return True
    possible_hands = [layer[HAND.name].possible() for layer in layers if HAND.name in layer]
    if None in possible_hands:  # it is computed, from words that stand somewhere in the paradigm
        return "both" in _all_written_text(paradigm).lower()
    return any("both" in possible for possible in possible_hands if possible)


def _all_written_text(paradigm: "ParadigmFile") -> str:
    """Return the paradigm's `hand` values, named values, blocks, factors and types as one text."""
    values = [layer[HAND.name] for layer in paradigm.layers() if HAND.name in layer]
    for step in paradigm.root.walk():
        values += [*step.let.values(), *step.each.values(), *filter(None, [step.block])]
    # A value's identity holds its constant, or the text of its expression.
    written = [part.identity() for value in values for part in value.walk()]
    return repr([written, paradigm.factors, list(paradigm.trial_types)])


def with_own_values(paradigm: "ParadigmFile", layers: list["Values"]) -> list["Values"]:
    """Return these sets of settings, followed by each hand's part of each, under plain names."""
    names = paradigm.side_settings
    of_each_hand = (
        values_of_side(layer, side, names) for layer in layers for side in SIDES if names
    )
    return [*layers, *filter(None, of_each_hand)]


def add_side_columns(paradigm: "ParadigmFile") -> None:
    """Add the columns `hand` and `cursors` and, if both hands may move, the copies for each."""
    if paradigm.two_hands is None:
        return
    if moves_both(paradigm):
        _add_columns_of_each(paradigm)
    after_task = 1 + [column.name for column in paradigm.columns].index("task")
    for setting in (CURSORS, HAND):
        name = paradigm.name_for_built_in(setting.name)
        paradigm.columns.insert(after_task, Column(name, _COLUMN_DOCS[setting.name], "text"))


def _add_columns_of_each(paradigm: "ParadigmFile") -> None:
    """Add a left and a right copy of each column that is not about the trial as a whole."""
    per_hand_settings = set(paradigm.side_settings.values())
    of_whole_trial = {column.name for column in (*LEADING_COLUMNS, *RESULT_COLUMNS)}
    of_whole_trial |= {
        *paradigm.factor_and_value_names,
        *paradigm.renamed_columns.values(),
        "analysis_flip",
    }
    questions = [*within_trial.trial_questions(paradigm), *within_trial.pause_questions(paradigm)]
    of_whole_trial |= within_trial.columns_of(questions)
    for setting in paradigm.logged:
        if setting.name not in per_hand_settings:
            of_whole_trial.update(column.name for column in setting.columns)
    written = {value for layer in paradigm.layers() for value in layer.values()}
    values = [part for value in written for part in value.walk()]
    for name, task in paradigm.tasks.items():
        of_whole_trial.update(task.all_faults)
        if name != "reach":  # only a reach can give each hand a cursor
            task_columns = (*task.columns, *task.optional_columns(values))
            of_whole_trial.update(
                column.name
                for column in task_columns
                if column not in paradigm.tasks["reach"].columns
            )
    columns = [column for column in paradigm.columns if column.name not in of_whole_trial]
    taken = {column.name for column in paradigm.columns}
    columns = [
        column for column in columns if not any(f"{side}_{column.name}" in taken for side in SIDES)
    ]
    paradigm.side_columns = [column.name for column in columns]
    for side in SIDES:
        paradigm.columns += _side_columns(columns, side)


def _side_columns(columns: Iterable[Column], side: str) -> list[Column]:
    """Return one hand's copies of these columns."""
    return [
        Column(f"{side}_{column.name}", f"Of the {side} hand: {column.doc}", column.type)
        for column in columns
    ]


def side_names(columns: Collection[str]) -> list[str]:
    """Given a table's columns, return the plain names of those that have a copy for each hand."""
    if not all(f"{side}_hand_angle_deg" in columns for side in SIDES):
        return []
    known = set(columns)
    return [name for name in columns if all(f"{side}_{name}" in known for side in SIDES)]


def hand_of(row: Row) -> str | None:
    """The hand that moved in a trial, if its paradigm is for two hands."""
    # The column is called 'rig_hand' if the paradigm or a lab's task has a 'hand' of its own.
    hand = row.get("rig_hand", row.get(HAND.name)) if CURSORS.name in row else None
    return hand if hand in (*SIDES, "both") else None


def rows_of_each_hand(rows: Sequence[Row]) -> dict[str, list[Row]]:
    """For each hand, the trials in which it moved, with its cells under their plain names.

    This is empty if these are not the trials of a paradigm for two hands.
    """
    if not rows or not hand_of(rows[0]):
        return {}
    names = side_names(list(rows[0]))
    found: dict[str, list[Row]] = {}
    for side in SIDES:
        for row in rows:
            if hand_of(row) == side:
                found.setdefault(side, []).append(row)
            elif hand_of(row) == "both":
                cells_of_side = {name: row[f"{side}_{name}"] for name in names}
                found.setdefault(side, []).append(row | cells_of_side)
    return found
