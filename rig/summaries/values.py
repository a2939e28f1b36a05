"""Turn the column that is summarised into the values that are averaged, one for each trial.

`Measure` names the column. `without_outliers` replaces the trials that are left out by NaN, and
`subtract_baseline` removes each person's bias, which is their mean in the baseline trials. `job`
chooses the baseline and calls the two in turn.

A paradigm's `baseline_by` can ask for separate baselines, such as one for each hand. The column
`baseline_level` then says which of them applies to each trial.

A *code* is a whole number that stands for a person, a session or the like. `trials.person` and
`trials.session` have one for each trial, and `codes_for` gives one to each distinct combination of
some columns. `remarks` gathers the notes and warnings that go with the summary.
"""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rig.analysis.align import PERTURBATIONS, Array, before_learning, means_by, wrapped
from rig.errors import InputError, Option, Remedy, suggest
from rig.fit.adaptation import FAR_OFF_DEG, FIRST_TRIALS
from rig.fit.baselines import baseline_levels
from rig.fit.coordinates import Mask
from rig.fit.outliers import OUTLIER_LEAST_DEG, OUTLIER_SDS, find_outliers
from rig.fit.series import Series, numbers
from rig.paradigm.windows import Window
from rig.summaries.trials import Codes, Remarks, Trials, codes_for, first_few

HAND_ANGLE = "hand_angle_deg"
_ANGLE_IN_NAME = re.compile(r"(^|_)(deg|degrees|angle|theta)(_|$)", re.IGNORECASE)
_OTHER_UNIT_IN_NAME = re.compile(r"_(s|ms|m|cm|mm|rad|sd)$", re.IGNORECASE)
# The endings of columns' names, each with its unit as an axis shows it.
_UNITS = {
    "deg": "°", "m_s": "m/s", "ns_m": "Ns/m", "s": "s", "ms": "ms", "m": "m", "mm": "mm", "n": "N",
}  # fmt: skip
# The measures that, on a channel trial, show the channel's wall and not the person's aim.
_DECIDED_BY_WALL = re.compile(
    r"(left_|right_)?(lateral_error|hand_angle|peak_speed_angle|cursor_angle|task_error)_"
)


class Measure(NamedTuple):
    """The column that is summarised."""

    column: str

    @property
    def is_angle(self) -> bool:
        """Whether it is in degrees, so that its means are taken on the circle."""
        name = self.column
        return bool(_ANGLE_IN_NAME.search(name)) and not _OTHER_UNIT_IN_NAME.search(name)

    @property
    def hand_prefix(self) -> str:
        """'left_' or 'right_' if it is a measure of one of two hands, and otherwise ''."""
        return next((side for side in ("left_", "right_") if self.column.startswith(side)), "")

    @property
    def is_of_hand(self) -> bool:
        """Whether it is a direction of the hand, to which a paradigm's baseline applies."""
        # `hand_angle_2_deg` is the hand's angle at a second radius, `measure_also_at`.
        plain_name = self.column.removeprefix(self.hand_prefix)
        return plain_name in (HAND_ANGLE, "hand_angle_2_deg", "peak_speed_angle_deg")

    @property
    def label(self) -> str:
        """Its name on an axis, as in 'Hand angle (°)'."""
        ending = next((ending for ending in _UNITS if self.column.endswith(f"_{ending}")), "")
        words = self.column.removesuffix(f"_{ending}").replace("_", " ").replace("rms", "RMS")
        return words[:1].upper() + words[1:] + (f" ({_UNITS[ending]})" if ending else "")


def without_outliers(
    trials: Trials, measure: Measure, keep: bool, limit: float | None, remarks: Remarks
) -> Array:
    """The measure on each trial, with NaN for an outlier and where a channel decided the value.

    With a `limit`, outliers are the values further from zero than that. Otherwise they are angles
    that lie far from those of the neighbouring trials, unless `keep` says to keep them.
    """
    values = _outside_channels(trials, measure, remarks)
    if limit is not None:
        outliers = np.abs(wrapped(values) if measure.is_angle else values) > limit
        rule = f"beyond ±{limit:g}"
    elif keep or not measure.is_angle:
        remarks.notes.append("Outliers: no trial was left out.")
        return values
    else:
        outliers = _far_from_neighbours(trials, values)
        rule = (
            f"over {OUTLIER_SDS:g} SD and {OUTLIER_LEAST_DEG:g}° from the median of their "
            "neighbours, and further than a change of the perturbation explains"
        )
    known = np.count_nonzero(~np.isnan(values))
    remarks.notes.append(f"Outliers: left out {outliers.sum():,} of {known:,} trials, {rule}.")
    return np.where(outliers, np.nan, values)


def _outside_channels(trials: Trials, measure: Measure, remarks: Remarks) -> Array:
    """The measure, without the angles and lateral errors of a hand that a channel kept straight."""
    values = numbers(trials.rows, measure.column)
    if not (match := _DECIDED_BY_WALL.match(measure.column)):
        return values
    hand_prefix = match[1] or ""
    # This column is filled only on channel trials.
    in_channel = ~np.isnan(numbers(trials.rows, f"{hand_prefix}expected_curl_ns_m"))
    if count := np.count_nonzero(in_channel & ~np.isnan(values)):
        remarks.notes.append(f"Channel trials: left out {count:,}, as the wall kept them straight.")
    return np.where(in_channel, np.nan, values)


def _far_from_neighbours(trials: Trials, values: Array) -> Mask:
    """Mark each person's outliers, by the rule that the fits use."""
    needed_columns = (
        "day", "rotation_deg", "clamp_deg", "noise_deg", "target_deg", "feedback", "feedback_seen",
        "missed", "cue",
    )  # fmt: skip
    present_columns = [name for name in needed_columns if name in trials.rows]
    rows = trials.rows[present_columns].assign(hand_angle_deg=values)
    # The rule compares only trials with the same `cue`, the context in which a reach was made.
    # Another hand, or a target of another colour, is another context.
    cues = [trials.rows[n] for n in ("cue", "target_color", "baseline_level") if n in trials.rows]
    rows = rows.assign(cue=codes_for(trials.person, *cues))
    # This `Series` is the fits' form of one person's trials, and not that of pandas.
    return np.concatenate([find_outliers(Series.of(rows[one])) for one in trials.each_person()])


def warn_of_absolute_angles(trials: Trials, values: Array, remarks: Remarks) -> None:
    """Warn of hand angles that seem to be directions in the room, not angles from the target."""
    unrotated = (numbers(trials.rows, "rotation_deg", 0) == 0) & (trials.day == 1)
    first_angles = np.abs(values[unrotated & (trials.trial <= FIRST_TRIALS) & ~np.isnan(values)])
    if len(first_angles) and np.median(first_angles) > FAR_OFF_DEG:
        remarks.warnings.append(
            "The first reaches are far off. Hand angles must count from the target; if these do "
            f"not, give each target a baseline with {Option('baseline')}."
        )


def baseline_trials(trials: Trials, baseline: Window) -> Mask:
    """Mark the baseline's trials. Trial numbers with no day mean those of a person's first day."""
    inside = trials.in_window(baseline, count_occurrences_apart=False)
    if not baseline.block and baseline.day is None:
        inside &= trials.day == pd.Series(trials.day).groupby(trials.person).transform("min")
    if not inside.any():
        hint = "Give trials as in 45-80."
        if baseline.block and (blocks := trials.blocks()):
            hint = suggest(baseline.block, blocks)
        raise InputError(f"No one has a trial in the baseline '{baseline}'.", hint)
    return np.asarray(inside)


def before_first_perturbation(trials: Trials, measure: Measure, baseline: Mask) -> Mask:
    """Narrow a paradigm's baseline to the trials before their session's first perturbation.

    The baseline's block may come again later, as a washout. Where too few early trials would be
    left for a session and baseline level, `before_learning` keeps them all.
    """
    names = [f"{measure.hand_prefix}{name}" for name in PERTURBATIONS]
    perturbed = np.any([numbers(trials.rows, name, 0) for name in names], axis=0)
    not_yet_perturbed = pd.Series(perturbed).groupby(trials.session).cumsum().to_numpy() == 0
    rows = np.flatnonzero(baseline)
    which_baseline = codes_for(trials.session, baseline_levels(trials.rows))[rows]
    kept = baseline.copy()
    for _, rows_of_one in pd.Series(rows).groupby(which_baseline):
        indices = rows_of_one.to_numpy()
        kept[indices] = before_learning(baseline[indices], not_yet_perturbed[indices])
    return kept


def less_stored_baseline(trials: Trials, values: Array, measure: Measure) -> Array:
    """For people whose first day is not among the trials, the values less their stored baseline.

    These are the stored aligned angles, with the paradigm's flip undone. All other trials get NaN.
    """
    aligned = numbers(trials.rows, measure.column.replace("_deg", "_aligned_deg"))
    unflipped = np.where(numbers(trials.rows, "analysis_flip") < 0, -aligned, aligned)
    first_day = pd.Series(trials.day).groupby(trials.person).transform("min").to_numpy()
    return np.where((first_day > 1) & ~np.isnan(values), unflipped, np.nan)


def subtract_baseline(
    trials: Trials,
    values: Array,
    measure: Measure,
    name: str,
    in_baseline: Mask,
    in_windows: Mask,
    remarks: Remarks,
) -> Array:
    """Subtract each person's mean in the baseline trials. `name` is the baseline's, for messages.

    Each `baseline_level` has its own mean. So has each target, provided that every target in the
    person's windows comes in the baseline; if not, the mean is taken over all targets. The first
    day with a baseline serves for all days, since a later day's shows what was retained.
    """
    in_baseline = in_baseline & ~np.isnan(values)
    levels = baseline_levels(trials.rows)
    baseline_session = _baseline_sessions(trials, in_baseline, levels)
    targets = numbers(trials.rows, f"{measure.hand_prefix}target_deg").round(1) % 360

    def biases(condition: Codes) -> Array:
        """For each trial, the mean of the baseline trials in the same condition, or NaN."""
        # Coded in one call, so that the same session and condition get one code in both halves.
        sessions = np.concatenate([trials.session, baseline_session])
        both = codes_for(sessions, np.concatenate([condition, condition]))
        own_code, baseline_code = both[: len(trials)], both[len(trials) :]
        means = means_by(
            own_code[in_baseline], values[in_baseline], measure.is_angle, both.max() + 1
        )
        return means[baseline_code]

    over_all_targets = biases(codes_for(levels))
    by_target = biases(codes_for(levels, targets))
    needed = in_windows & ~np.isnan(values)
    uses_all_targets = np.isin(trials.person, trials.person[needed & np.isnan(by_target)])
    bias = np.where(uses_all_targets | np.isnan(by_target), over_all_targets, by_target)

    how = _words_about_targets(trials, uses_all_targets, targets, needed)
    if (levels != "").any():
        how += f", and apart for {first_few(np.unique(levels[levels != '']))}"
    if (in_baseline & (baseline_session != trials.session)).any():
        how += ". That of the first day serves for the later days too"
    remarks.notes.append(f"Baseline: subtracted each person's mean in '{name}'{how}.")
    lacks_baseline = needed & np.isnan(bias)
    if lacks_baseline.any():
        if lacks_baseline[needed].all():
            remedy = Remedy("Choose another with {}.", Option("baseline"))
            raise InputError(f"No one has a {measure.column} in the baseline '{name}'.", remedy)
        remarks.warnings.append(
            f"Some or all trials of {first_few(trials.participant_ids(lacks_baseline))} have no "
            f"value in the baseline '{name}', so those trials are left out."
        )
    return wrapped(values - bias) if measure.is_angle else values - bias


def _baseline_sessions(trials: Trials, in_baseline: Mask, levels: NDArray[np.str_]) -> Codes:
    """For each trial, the code of the session whose baseline applies, or -1 if there is none.

    That is a session of the first day on which the person has baseline trials at the trial's level.
    """
    person_at_level = codes_for(trials.person, trials.rows["paradigm"], levels)
    baseline_days = pd.Series(np.where(in_baseline, trials.day, np.nan))
    first_day = baseline_days.groupby(person_at_level).transform("min")
    in_first_baseline = in_baseline & (trials.day == first_day)
    candidates = pd.Series(np.where(in_first_baseline, trials.session, np.nan))
    # A table's sessions of one day may be conditions, each with a baseline of its own.
    same_session = candidates.groupby(codes_for(trials.session, levels)).transform("min")
    first_session = candidates.groupby(person_at_level).transform("min")
    return same_session.fillna(first_session).fillna(-1).to_numpy(np.intp)


def _words_about_targets(
    trials: Trials, uses_all_targets: Mask, targets: Array, needed: Mask
) -> str:
    """The words of a note that say whether each target had its own baseline.

    `needed` marks the trials that will be averaged.
    """
    if len(np.unique(targets)) < 2:
        return ""
    if not uses_all_targets.any():
        return ", for each target"
    reason = "as not every target has a baseline trial"
    if uses_all_targets[needed].all():
        return f", over all targets, {reason}"
    who = first_few(trials.participant_ids(uses_all_targets))
    return f", for each target; but over all targets for {who}, {reason}"
