"""Align people who were perturbed in opposite directions, so that their values can be averaged.

`rig.analysis.perturbations` says which way each trial was pushed. `trial_signs` gives each trial a
sign, 1 or -1, by which its value is multiplied before averaging. `warn_of_cancelling` then looks
for means that still mix directions.

The user's option `flip` says where the signs come from: a column, 'perturbation' or 'none'. Without
it, they come from `flip` in the paradigm's `analysis`, whose value on each trial is stored in the
column `analysis_flip`, or else from the direction of the perturbation.

`trials.rows` is the table of counted trials, and `trials.person` and `trials.group` number each
row's person and group from 0. `measure` is the column that is summarised, and `remarks` gathers the
notes and warnings for the user. `numbers(rows, name, 0)` gives a column, with 0 (or by default NaN)
where it is empty or absent. `codes_for` numbers the distinct combinations of some columns.
"""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from rig.analysis.align import Array, means_by
from rig.analysis.perturbations import (
    direction_in,
    is_cross_phase,
    is_mirrored,
    perturbations,
    prevailing_direction,
    turns_with,
)
from rig.errors import InputError, Option, Remedy
from rig.fit.coordinates import Mask
from rig.fit.selecting import find_column
from rig.fit.series import numbers
from rig.summaries.trials import Remarks, Trials, cell_texts, codes_for, first_few
from rig.summaries.values import Measure

NONE, PERTURBATION = "none", "perturbation"  # the values of `flip` that name no column
_CLEAR_OF_ZERO_DEG = 5  # a mean this far from zero is more than a person's natural bias
_PERTURBATION_WORDS = "rotation, clamp, shift, field, load, target jump or shifted reward zone"
# These can be negative, but are the same whichever way a person is pushed.
_COLUMNS_WITHOUT_DIRECTION = re.compile(
    r"compensation|^(total_|block_)?score$|^phase_|^target_deg$|_m?s$"
)


def trial_signs(
    trials: Trials,
    measure: Measure,
    windows: Mapping[str, Mask],
    flip: str | None,
    remarks: Remarks,
) -> Array:
    """Give each trial its sign: by `flip`, or by the paradigm's flip, or by the perturbation."""
    if flip == NONE or (not flip and not _needs_signs(trials, measure)):
        remarks.notes.append("Signs: none was changed.")
        return np.ones(len(trials))
    if is_cross_phase(measure.column):
        remarks.notes.append(
            "Phases: to change the sign of a response is to add 180° to its phase."
        )
    if flip:
        _refuse_useless_flip(trials, measure, flip)
    if flip and flip != PERTURBATION:
        return _signs_from_column(trials, find_column(trials.rows, flip, "flip"), remarks)

    # The paradigm's flip comes first, unless the user asked for the perturbation's direction.
    paradigm_flip = np.full(len(trials), np.nan) if flip else numbers(trials.rows, "analysis_flip")
    has_flip = np.isin(trials.person, trials.person[~np.isnan(paradigm_flip)])
    by_paradigm = np.where(paradigm_flip < 0, -1.0, 1.0)
    if has_flip.any():
        remarks.notes.append("Signs: changed where the paradigm's flip is negative.")
    if has_flip.all():
        return by_paradigm

    # The other people go by their perturbation. Unasked, that is done only if they need aligning.
    pushes = perturbations(trials.rows, measure.column, trials.person)
    by_perturbation = np.where(
        has_flip, 0, _signs_from_perturbation(trials, windows, pushes)[trials.person]
    )
    has_both_directions = by_perturbation.min() < 0 < by_perturbation.max()
    if not flip and not has_both_directions:
        if not has_flip.any():
            why = "the trials show no two people who were pushed opposite ways"
            if not by_perturbation.any():
                why = f"the trials show no {_PERTURBATION_WORDS} that goes one way"
            remarks.notes.append(f"Signs: none was changed, as {why}.")
        return by_paradigm
    if not by_perturbation.any():
        remedy = Remedy("Name a column that holds the signs, with {}.", Option("flip", "COLUMN"))
        raise InputError(f"The trials show no {_PERTURBATION_WORDS} that goes one way.", remedy)
    meaning = _meaning_of_signs(trials, measure, windows, by_perturbation * pushes)
    changed = len(np.unique(trials.person[by_perturbation < 0]))
    remarks.notes.append(f"Signs: {meaning}. The signs of {changed} of the people were changed.")
    return np.where(by_perturbation == 0, by_paradigm, by_perturbation)


def _meaning_of_signs(
    trials: Trials, measure: Measure, windows: Mapping[str, Mask], aligned_pushes: Array
) -> str:
    """The words of a note that say how to read values that were aligned by the perturbation."""
    meaning = "positive is against the perturbation, or towards a reward zone or a target's jump"
    if is_cross_phase(measure.column):
        meaning = "the phases are those under a clockwise perturbation"
    table = _directions_in_windows(trials, windows, aligned_pushes)
    opposite = table[table["sign"] > 0]
    if len(opposite):
        meaning += (
            f". The opposite holds in {first_few(list(opposite['window'].unique()))} for "
            f"{opposite['person'].nunique()} of the people: someone whose perturbation was "
            "reversed keeps one sign throughout, and the others are matched to them in each window"
        )
    return meaning


def has_direction(trials: Trials, measure: Measure) -> bool:
    """Whether the measure is known to be mirrored when the perturbation is."""
    if is_mirrored(measure.column):
        return True
    return measure.is_angle and not _lacks_direction(trials, measure)


def _lacks_direction(trials: Trials, measure: Measure) -> bool:
    """Whether the measure is known to have no direction, as a time or an absolute error has none.

    For a column that a lab has added, this and `has_direction` can both be false.
    """
    is_signed = (numbers(trials.rows, measure.column) < 0).any()
    return not is_signed or bool(_COLUMNS_WITHOUT_DIRECTION.search(measure.column))


def _needs_signs(trials: Trials, measure: Measure) -> bool:
    """Whether the measure has a direction, and has not been aligned already."""
    return has_direction(trials, measure) and "_aligned_" not in measure.column


def _refuse_useless_flip(trials: Trials, measure: Measure, flip: str) -> None:
    """Refuse to change the signs of a measure that has no direction."""
    if _lacks_direction(trials, measure) and not has_direction(trials, measure):
        problem = f"{measure.column} has no direction, so its sign must stay as it is."
        raise InputError(problem, Remedy("Leave out {}.", Option("flip", flip)))


def total_signs(trials: Trials, measure: Measure, sign: Array) -> Array:
    """Each trial's sign relative to the angles as they were recorded.

    That is `sign`, unless the measure is an aligned column, to which the paradigm's flip was
    applied before the summary read it.
    """
    if "_aligned_" not in measure.column:
        return sign
    return np.where(numbers(trials.rows, "analysis_flip") < 0, -sign, sign)


def _signs_from_column(trials: Trials, column: str, remarks: Remarks) -> Array:
    """Take the signs from a column of numbers, or from one of two words such as cw and ccw."""
    cells = pd.Series(cell_texts(trials.rows[column]))
    values = pd.to_numeric(cells, errors="coerce")
    levels = sorted(set(cells) - {""})
    if (values < 0).any():
        sign, where = np.sign(values).replace(0, np.nan), "negative"
    elif len(levels) == 2:
        sign, where = cells.map({levels[0]: 1.0, levels[1]: -1.0}), f"'{levels[1]}'"
    else:
        problem = f"'{column}' gives no signs: it holds {first_few(levels) or 'nothing'}."
        raise InputError(problem, "Name a column with positive and negative numbers, or two words.")
    remarks.notes.append(f"Signs: changed where {column} is {where}.")
    # A trial with no sign of its own, as in a washout, keeps the last one.
    sign = sign.groupby(trials.person).ffill()
    sign = sign.groupby(trials.person).bfill()  # the trials before a person's first sign take that
    return np.asarray(sign.fillna(1), float)


def _directions_in_windows(
    trials: Trials, windows: Mapping[str, Mask], perturbation: Array
) -> pd.DataFrame:
    """A table of the perturbation's direction, with a row for each person, group and window.

    `sign` is 1 or -1 for the direction that prevailed, and 0 if none did. A window with no
    perturbation, such as a washout, takes the direction of the perturbed trials before it. `mixed`
    marks a window that has perturbed trials, but no prevailing direction.
    """
    found = []
    for rows in trials.each_person():  # each is a slice
        person = trials.person[rows.start]
        of_person, groups = perturbation[rows], trials.group[rows]
        for name, in_window in windows.items():
            for group in np.unique(groups[in_window[rows]]):
                chosen = in_window[rows] & (groups == group)
                is_perturbed, direction = of_person[chosen].any(), direction_in(of_person, chosen)
                found.append((person, group, name, direction, is_perturbed and not direction))
    return pd.DataFrame(found, columns=["person", "group", "window", "sign", "mixed"])


def _signs_from_perturbation(
    trials: Trials, windows: Mapping[str, Mask], perturbation: Array
) -> Array:
    """One sign for each person, which makes everyone's perturbations in the windows alike.

    After it, the first of those perturbations is negative, so that learning is positive. The sign
    is 0 for someone whose perturbation had no direction.
    """
    table = _directions_in_windows(trials, windows, perturbation)
    if table["person"].nunique() == len(table[["person", "group"]].drop_duplicates()):
        table["group"] = 0  # nobody is in two groups, so all groups are aligned with each other
    # `directions` has a row for each person, and a column for each window of each group.
    column_count = len(table[["window", "group"]].drop_duplicates())
    directions = np.zeros((trials.person.max() + 1, column_count))
    directions[table["person"], codes_for(table["window"], table["group"])] = table["sign"]
    # Whoever was perturbed in the most windows sets the pattern, and all others are matched to it.
    most_perturbed = directions[np.abs(directions).sum(axis=1).argmax()]
    pattern = -most_perturbed * _first_sign(most_perturbed)
    signs = np.sign(directions @ pattern)  # 1 if a person mostly agrees with it, -1 if opposite
    for rows in trials.each_person():
        person = trials.person[rows.start]
        if not signs[person]:  # neither: go by their first window, or else by all their trials
            signs[person] = -(
                _first_sign(directions[person]) or prevailing_direction(perturbation[rows])
            )
    return np.asarray(signs)


def _first_sign(values: Array) -> float:
    """The sign of the first value that is not 0, or 0 if there is none."""
    return float(np.sign(values[values != 0][:1]).sum())


def warn_of_cancelling(
    trials: Trials,
    measure: Measure,
    windows: Mapping[str, Mask],
    values: Array,
    sign: Array,
    remarks: Remarks,
    is_from_sessions: bool,
) -> None:
    """Warn of windows whose means still mix opposite directions.

    `values` have been aligned already, and `sign` is what each was multiplied by. Stored sessions
    record a perturbation with its sign, while a lab's own table may hold only its size.
    """
    paradigm_flip = numbers(trials.rows, "analysis_flip")
    follows_flip = np.array_equal(total_signs(trials, measure, sign) < 0, paradigm_flip < 0)
    pushes = perturbations(trials.rows, measure.column, trials.person, trust_flip=follows_flip)
    perturbation = pushes * sign
    if not (values < 0).any():
        return
    # A column that a lab has added shows that it has a direction by turning with the perturbation.
    can_cancel = has_direction(trials, measure) or (
        not _lacks_direction(trials, measure) and turns_with(values, perturbation)
    )
    if not can_cancel:
        return
    table = _directions_in_windows(trials, windows, perturbation)
    extremes = (
        table.groupby(["window", "group"], sort=False)["sign"].agg(["min", "max"]).reset_index()
    )
    opposed = list(extremes["window"][(extremes["min"] < 0) & (extremes["max"] > 0)].unique())
    if opposed:
        remarks.warnings.append(
            f"In {first_few(opposed)}, people of one group were pushed opposite ways, so a "
            "measure with a direction cancels. "
            f"Use {Option('flip', PERTURBATION)} or {Option('by', 'COLUMN')}."
        )
    if mixed := list(table["window"][table["mixed"]].unique()):
        remarks.warnings.append(
            f"In {first_few(mixed)}, one person's trials were pushed both ways, so their effects "
            f"cancel. Use {Option('flip', 'rotation_deg')} or {Option('by', 'COLUMN')}."
        )
    has_true_signs = is_from_sessions or not np.isnan(paradigm_flip).any()
    if has_true_signs and follows_flip and pushes.any():
        return  # the pushes were checked above, so people who lie apart have learned differently
    is_from_zero = measure.is_angle and not is_cross_phase(measure.column)
    split = [
        name
        for name, in_window in windows.items()
        if is_from_zero and name not in opposed and _is_split(trials, in_window, values)
    ]
    if split:
        remarks.warnings.append(
            f"In {first_few(split)}, some people of one group lie far above zero and others far "
            "below. If they met opposite perturbations, say which with "
            f"{Option('flip', 'COLUMN')}. If the angles were aligned already, use "
            f"{Option('flip', NONE)}."
        )


def _is_split(trials: Trials, in_window: Mask, values: Array) -> bool:
    """Whether some group's people fall into two camps, clearly above zero and clearly below it.

    Each camp must hold at least a quarter of the group, and the two together over three quarters.
    """
    person_in_group = codes_for(trials.person[in_window], trials.group[in_window])
    means = means_by(person_in_group, values[in_window], circular=True)
    _, first_rows = np.unique(person_in_group, return_index=True)
    groups = trials.group[in_window][first_rows]  # the group of each of the means
    camps = pd.DataFrame(
        {"above": means > _CLEAR_OF_ZERO_DEG, "below": means < -_CLEAR_OF_ZERO_DEG}
    )
    shares = camps.groupby(groups).mean()
    return bool(((shares.min(axis=1) >= 0.25) & (shares.sum(axis=1) > 0.75)).any())
