"""Find the trials of each window of a summary, and where the windows lie on its learning curves.

The windows are those that the user chose, or else those in each paradigm's `analysis` section. Each
becomes a `Mask`: an array with True for each of its trials. Whatever the user should know, such as
who has no trial in a window, is added to `remarks`, the summary's notes and warnings.

`Trials` has an array each of every trial's `person`, `session` and `group`, as codes from 0, and of
its `day` and `trial` number. `codes_for` gives such codes to the combinations of some columns. A
`Window` runs from its `first` to its `last` trial, within its `block` if it has one. If `last` is
None, it takes them all.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from rig.analysis.align import Array
from rig.errors import InputError, Option, Remedy, suggest
from rig.fit.coordinates import Mask
from rig.paradigm.windows import FORMS, Window
from rig.store.record import AnalysisRecord
from rig.summaries.trials import Remarks, Trials, codes_for, first_few, varies_within

_LEAST_SHARE_ALIKE = 0.8  # a window is shaded if it begins alike in over this share of sessions


def window_trials(
    trials: Trials,
    chosen: Mapping[str, Window],
    analyses: Mapping[str, AnalysisRecord],
    remarks: Remarks,
) -> dict[str, Mask]:
    """Mark the trials of each window, by its name.

    If no windows were `chosen`, they come from `analyses`, which has each paradigm's `analysis`
    section.
    """
    found: dict[str, Mask] = {}
    described = []
    for name, window in chosen.items():
        found[name] = _chosen_window_trials(trials, name, window, remarks)
        described.append(f"{name} is {window}")
        _note_occurrences_left_out(trials, name, window, found[name], remarks)
    analyses_to_use = {} if chosen else analyses
    for paradigm, analysis in analyses_to_use.items():
        of_paradigm = (trials.rows["paradigm"] == paradigm).to_numpy()
        for name, text in analysis.windows.items():
            window = Window.read(text)
            inside = of_paradigm & trials.in_window(window)
            if inside.any():
                found[name] = inside | found.get(name, False)  # paradigms may share a window's name
                described.append(name if name == text else f"{name} is {text}")
                _note_occurrences_left_out(trials, name, window, inside, remarks)
            else:
                remarks.warnings.append(f"No one has done the window {name}: {text}.")
    if not found:
        options = Option("windows", "late=81-100")
        remedy = Remedy("Name one with {}, or declare them under the paradigm's analysis.", options)
        raise InputError("There is no window that has trials.", remedy)
    remarks.notes.append(f"Windows: {'; '.join(dict.fromkeys(described))}.")
    if clashing := found.keys() & trials.by:
        raise InputError(f"'{min(clashing)}' names a window and a column.", "Rename the window.")
    return dict(
        part for name, inside in found.items() for part in _split_by_day(trials, name, inside)
    )


def _chosen_window_trials(trials: Trials, name: str, window: Window, remarks: Remarks) -> Mask:
    """The trials of a window that the user has asked for. One that nobody has is refused."""
    inside = trials.in_window(window)
    if not inside.any():
        blocks = trials.blocks()
        hint = f"Trials run from {trials.trial.min():g} to {trials.trial.max():g}."
        if window.day is not None and window.day not in trials.day:
            hint = f"The days are {first_few([f'{day:g}' for day in np.unique(trials.day)])}."
        elif window.block in blocks:
            most = np.bincount(trials.session[trials.in_window(Window(window.block))]).max()
            hint = f"The block has at most {most} trials."
        elif window.block and blocks:
            hint = suggest(window.block, blocks)
        elif window.block:
            hint = f"The trials have no column 'block'. {FORMS}"
        raise InputError(f"No one has a trial in the window {name}, '{window}'.", hint)
    if window.last is None:
        return inside
    numbered = pd.Series(codes_for(trials.session, trials.group, trials.trial)[inside])
    if not window.block and not window.from_end and numbered.duplicated().any():
        problem = f"The trials' numbers start again in each block, so '{window}' is ambiguous."
        raise InputError(problem, f"Write '{window} of BLOCK'.")
    most, asked = np.bincount(trials.session[inside]).max(), window.last - window.first + 1
    if most < asked:
        remarks.warnings.append(f"No one has more than {most} of the {asked} trials of {name}.")
    return inside


def _note_occurrences_left_out(
    trials: Trials, name: str, window: Window, inside: Mask, remarks: Remarks
) -> None:
    """Add a note if a window's block occurs several times, and the window misses some of them."""
    if not window.block or window.last is None:
        return
    in_block = trials.in_window(Window(window.block)) & np.isin(
        trials.session, trials.session[inside]
    )
    occurrence = trials.occurrence_numbers(in_block, window.block)
    if len(np.unique(occurrence[inside])) < len(np.unique(occurrence[in_block])):
        remarks.notes.append(
            f"Blocks: {window.block} is entered more than once, and {name} counts through its "
            "entries as one. Group by a column that tells them apart to have it in each."
        )


def _split_by_day(trials: Trials, name: str, inside: Mask) -> Iterator[tuple[str, Mask]]:
    """Give a window's name and trials, or one such pair for each day, as in 'late_day2'.

    It is split if someone has it on several days, unless the groups keep those days apart.
    """
    person_in_group = codes_for(trials.person[inside], trials.group[inside])
    if not varies_within(trials.day[inside], person_in_group):
        yield name, inside
        return
    for day in np.unique(trials.day[inside]):
        yield f"{name}_day{day:g}", inside & (trials.day == day)


def warn_of_missing_values(counts: pd.DataFrame, by: Sequence[str], remarks: Remarks) -> None:
    """Warn of people who have no or few values in a window, or an empty cell in a column of `by`.

    `counts` has the participant, then the columns `by` that form the groups, and then the number of
    trials in each window. Few means under half of the group's median.
    """
    groups = codes_for(np.zeros(len(counts)), *(counts[name] for name in by))
    participants = counts["participant"]
    for window in counts.columns[1 + len(by) :]:
        count = counts[window]
        group_median = count.where(count > 0).groupby(groups).transform("median")
        with_none = participants[(count == 0) & (group_median > 0)].unique()
        if len(with_none):
            remarks.warnings.append(
                f"Left out of {window}, with no value there: {first_few(with_none)}."
            )
        with_few = participants[(count > 0) & (count < group_median / 2)].unique()
        if len(with_few):
            remarks.warnings.append(
                f"Under half the usual trials in {window}: {first_few(with_few)}."
            )
    for name in by:
        without_level = participants[counts[name] == ""].unique()
        if len(without_level):
            remarks.warnings.append(
                f"A group of their own, as {name} is empty: {first_few(without_level)}."
            )


def axis_positions(trials: Trials) -> Array:
    """Each trial's position on the horizontal axis of the learning curves.

    That is its trial number or, if those start again within a session, its count from the session's
    start. Each day follows on from the one before, unless the days are groups to be drawn side by
    side.
    """
    position = trials.trial.copy()
    restarts = np.r_[False, (np.diff(position) <= 0) & (np.diff(trials.session) == 0)]
    if restarts.any():
        position = np.array(pd.Series(position).groupby(trials.session).cumcount() + 1, float)
    if "day" in trials.by:
        return position
    previous_day_end = -np.inf
    for day in np.unique(trials.day):
        today = trials.day == day
        if position[today].min() <= previous_day_end:
            position[today] += previous_day_end - position[today].min() + 1
        previous_day_end = position[today].max()
    return position


def window_spans(
    trials: Trials, windows: Mapping[str, Mask], positions: Array
) -> dict[str, tuple[float, float]]:
    """Each window's first and last position on the learning curves' axis, for shading it.

    A window is left out unless it is nearly one stretch, and begins alike in most sessions.
    """
    found = {}
    for name, inside in windows.items():
        by_session = pd.Series(positions[inside]).groupby(trials.session[inside])
        extents = by_session.agg(["min", "max", "count"])
        first, last, count = extents.median()
        begins_alike = (extents["min"] - first).abs() <= max(count / 2, 1)
        is_one_stretch = last - first < 2 * count
        if begins_alike.mean() > _LEAST_SHARE_ALIKE and is_one_stretch:
            found[name] = first, last
    return found
