"""Summarise stored sessions or tables of trials: every step from the inputs to a `WindowSummary`.

`summarize` is what users call. It reads the inputs and hands the trials to `summary_of`, which a
study's report calls too. That finds the trials of each window, leaves out outliers, subtracts the
baseline, aligns the signs of people who were perturbed in opposite directions, and averages.

A stored session comes with a `SessionRecord`, the contents of its session.json, which includes the
`analysis` section of its paradigm. That section supplies the windows, baseline and bin size where
the user chooses none. A plain table of trials has no such record.
"""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from math import comb
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rig.analysis.align import Array, wrapped
from rig.analysis.perturbations import is_cross_phase, mirrored
from rig.errors import InputError, Option, Place, Remedy, suggest
from rig.files.tables import column_name
from rig.fit.columns import as_numbers
from rig.fit.coordinates import Mask
from rig.fit.inputs import Source, read_trials
from rig.fit.participants import missing_columns
from rig.fit.selecting import find_column
from rig.fit.series import numbers
from rig.paradigm.windows import MAX_WINDOWS, Window, check_name
from rig.store.record import AnalysisRecord, SessionRecord
from rig.summaries import signs
from rig.summaries.results import WindowSummary
from rig.summaries.tables import FROM_TRAINED, STATISTICS, Averager
from rig.summaries.trials import Remarks, Trials, codes_for, first_few
from rig.summaries.values import (
    HAND_ANGLE,
    Measure,
    baseline_trials,
    before_first_perturbation,
    less_stored_baseline,
    subtract_baseline,
    warn_of_absolute_angles,
    without_outliers,
)
from rig.summaries.windows import (
    axis_positions,
    warn_of_missing_values,
    window_spans,
    window_trials,
)

MAX_GROUPS = 40
MAX_CONTRASTS = 5000
_log = logging.getLogger("reachrig")
_MAX_BINS = 120  # of a learning curve, roughly, where the paradigm names no bin
_MAX_TARGETS_IN_CYCLE = 16  # with more targets, a bin is not made to hold whole cycles of them


@dataclass(frozen=True)
class Choices:
    """What the user has chosen. Whatever is left out comes from the sessions' paradigm."""

    windows: Mapping[str, Window] = field(default_factory=dict)
    baseline: Window | None = None
    by: Sequence[str] = ()  # the columns whose values form the groups
    measure: str | None = None  # the column to average
    flip: str | None = None  # the source of the signs: a column, 'perturbation' or 'none'
    keep_outliers: bool = False
    outlier_limit: float | None = None  # values further from zero than this are left out


def summarize(
    inputs: Source | Sequence[Source],
    windows: Mapping[str, Any] | None = None,
    *,
    baseline: Any = None,
    by: str | Sequence[str] = (),
    measure: str | None = None,
    flip: str | None = None,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
    participants: str | PathLike[str] | None = None,
    keep_outliers: bool = False,
    outlier_limit: float | None = None,
    include: Collection[str] = (),
) -> WindowSummary:
    """Work out each person's and each group's mean in some windows of trials, and compare them.

    `inputs` are folders of sessions, a study file, table files, data frames or what `rig.load`
    returns. `windows` names each window, as in `{"early": "49-56", "late": "last 8 of clamp"}`.
    The options are those of the command, which docs/summaries.md describes. Nothing is written
    until the result's `save` is called.
    """
    if windows is not None and not isinstance(windows, Mapping):
        raise InputError("The windows have no names.", "Write windows={'early': '49-56'}.")
    if len(windows or {}) > MAX_WINDOWS:
        raise InputError(f"There are over {MAX_WINDOWS} windows.", "Give fewer.")
    if outlier_limit is not None and (keep_outliers or not outlier_limit > 0):
        remedy = Remedy("Give a positive limit, or {}.", Option("keep_outliers", True))
        raise InputError("This limit for outliers cannot be applied.", remedy)
    choices = Choices(
        {check_name(str(name)): Window.read(window) for name, window in (windows or {}).items()},
        None if baseline is None else Window.read(baseline),
        [by] if isinstance(by, str) else by,
        measure,
        flip,
        keep_outliers,
        outlier_limit,
    )
    named_columns = list(choices.by)
    if measure:
        named_columns.append(measure)
    if flip and flip not in (signs.NONE, signs.PERTURBATION):
        named_columns.append(flip)
    loaded = read_trials(
        inputs,
        {},  # no column is required yet
        columns=columns,
        sheet=sheet,
        include=include,
        accounted_for=named_columns,
        participants=Path(participants) if participants else None,
    )
    summary = summary_of(loaded.trials, loaded.records, choices)
    summary.notes = [*loaded.notes, *summary.notes]
    summary.inputs = loaded.files
    for warning in summary.warnings:
        _log.warning("%s", warning)
    return summary


def summary_of(
    table: pd.DataFrame, records: Sequence[SessionRecord], choices: Choices
) -> WindowSummary:
    """Summarise trials as `read_trials` gives them. `records` are those of its stored sessions."""
    remarks = Remarks()  # collects the notes and warnings for the user
    table, measure = _with_measure(table, records, choices.measure)
    by = _grouping_columns(table, records, choices.by, remarks)
    stopped_early = {
        (record.participant, record.session): record.status != "complete" for record in records
    }
    trials = Trials(table, by, remarks, stopped_early)
    # Where a paradigm was edited during a study, its newest version says how to analyse it.
    newest_last = sorted(records, key=lambda record: record.started_utc)
    analyses = {record.paradigm: record.analysis for record in newest_last if record.analysis}
    # A window that is a lone number, such as '3', means the block of that name if there is one.
    blocks = trials.blocks()
    chosen_windows = {name: window.among_blocks(blocks) for name, window in choices.windows.items()}
    baseline = choices.baseline.among_blocks(blocks) if choices.baseline else None
    windows = window_trials(trials, chosen_windows, analyses, remarks)
    in_windows = np.any(list(windows.values()), axis=0)
    _refuse_too_many(trials, in_windows, len(windows))

    kind = "circular means" if measure.is_angle else "means"
    people = trials.person.max() + 1
    remarks.notes.insert(0, f"Measure: {kind} of {measure.column}. People: {people}.")
    values = without_outliers(
        trials, measure, choices.keep_outliers, choices.outlier_limit, remarks
    )
    if np.isnan(values[in_windows]).all():
        remedy = Remedy("Choose other windows, or another {}.", Option("measure"))
        raise InputError(f"No trial in the windows has a {measure.column}.", remedy)
    values = _with_baseline_subtracted(
        trials, values, measure, baseline, analyses, in_windows, remarks
    )
    if measure.is_of_hand:
        warn_of_absolute_angles(trials, values, remarks)
    sign = signs.trial_signs(trials, measure, windows, choices.flip, remarks)
    # A mirror moves a phase and its baseline alike, and so leaves their difference as it is.
    if not (is_cross_phase(measure.column) and baseline not in (None, Window("none"))):
        values = mirrored(values, sign, measure.column)
    values = wrapped(values) if measure.is_angle else values
    signs.warn_of_cancelling(
        trials, measure, windows, values, sign, remarks, is_from_sessions=bool(records)
    )
    # From here on, `sign` includes any flip that an aligned column had before it was read.
    sign = signs.total_signs(trials, measure, sign)

    averager = Averager(trials, values, windows, measure.is_angle)
    counts = averager.counts()
    warn_of_missing_values(counts, by, remarks)
    positions = axis_positions(trials)
    # Each group's mean at each target. If each person trained at one target, the column
    # FROM_TRAINED gives the others as angles from it.
    generalisation = averager.generalisation(sign, measure.column)
    has_trained_target = generalisation is not None and FROM_TRAINED in generalisation
    is_mirrored = has_trained_target and bool((sign[in_windows] < 0).any())
    if is_mirrored:
        remarks.notes.append(
            "Generalisation: where the signs were changed, the targets were mirrored about the "
            "trained one too. So a positive target lies on the side of a positive measure."
        )
    remarks.notes.append("Intervals: 95%, over people, and not corrected for how many there are.")
    return WindowSummary(
        participants=averager.participants(),
        groups=averager.groups(),
        contrasts=averager.contrasts(),
        counts=counts,
        curves=averager.curves(positions, _bin_size(trials, positions, analyses)),
        generalisation=generalisation,
        measure=measure,
        by=by,
        spans=window_spans(trials, windows, positions),
        notes=remarks.notes,
        warnings=remarks.warnings,
        targets_mirrored=is_mirrored,
    )


def field_measures(table: pd.DataFrame, hand: str = "") -> list[str]:
    """The columns that show learning if a force field was the only perturbation, or else none.

    In a field the hand comes back to the target, so its angle there shows little. A `hand` of
    'left_' or 'right_' asks for the columns of a hand that has its own cursor.
    """
    rotation, clamp, curl = (
        numbers(table, f"{hand}{name}", 0) for name in ("rotation_deg", "clamp_deg", "curl_ns_m")
    )
    if rotation.any() or clamp.any() or not curl.any():
        return []
    names = (f"{hand}force_compensation", f"{hand}lateral_error_m")
    return [name for name in names if name in table and table[name].notna().any()]


def _with_measure(
    table: pd.DataFrame, records: Sequence[SessionRecord], name: str | None
) -> tuple[pd.DataFrame, Measure]:
    """Find the measure, and return it with the table, whose column for it is turned into numbers.

    Without a `name`, it is the first of these that has values: a measure of force-field learning,
    the hand angle, the main measure of the sessions' task, or the tracking error.
    """
    if name is None:
        main_measures = [
            column.name for record in records for column in record.columns if column.main
        ]
        candidates = dict.fromkeys(
            [*field_measures(table), HAND_ANGLE, *main_measures, "rms_error_m"]
        )
        name = next((one for one in candidates if one in table and table[one].notna().any()), None)
    if name is None:
        remedy = Remedy(
            "Say which column it is with {}, or choose another with {}. The table has: {}.",
            Option("columns", f"{HAND_ANGLE}=THEIRS"),
            Option("measure"),
            ", ".join(map(str, table.columns[:30])),
        )
        raise InputError("There are no hand angles.", remedy)
    column = find_column(table, name, "measure")
    return table.assign(**{column: as_numbers(table[column], Place())}), Measure(column)


def _grouping_columns(
    table: pd.DataFrame, records: Sequence[SessionRecord], names: Sequence[str], remarks: Remarks
) -> list[str]:
    """Check the columns that the user named to form the groups, and return their exact names.

    If there are several paradigms, `paradigm` is added, since they are never averaged together.
    """
    for name in missing_columns(table, names):  # the first that the table does not have
        remedy = Remedy(
            "{} If it is in a table of participants, name that with {}.",
            suggest(name, map(str, table.columns)),
            Option("participants", "FILE"),
        )
        raise InputError(f"The trials have no column '{name}' to group by.", remedy)
    by = list(dict.fromkeys(find_column(table, name, "by") for name in names))
    for name in by:
        if column_name(name) in ("participant", "window", "trial", *STATISTICS):
            problem = f"'{name}' cannot form groups: the results have a column of that name."
            raise InputError(problem, "Group by another column, or rename this one.")
        if (table[name].isna() | (table[name].astype(str) == "")).all():
            raise InputError(f"The column '{name}' is empty.", "Fill it in, or group by another.")
    if table["paradigm"].nunique() > 1 and "paradigm" not in by:
        by.insert(0, "paradigm")
    factors = dict.fromkeys(name for record in records for name in record.factors)
    unused = [name for name in factors if name not in by and name in table]
    pooled = [name for name in unused if table[name].nunique() > 1]
    if pooled:
        remarks.notes.append(f"Groups: pooled over {first_few(pooled)}.")
    return by


def _refuse_too_many(trials: Trials, in_windows: Mask, windows: int) -> None:
    """Refuse a summary with too many groups or contrasts. `windows` is the number of windows."""
    groups = len(np.unique(trials.group[in_windows]))
    contrasts = windows * comb(groups, 2) + groups * comb(windows, 2)
    if groups > MAX_GROUPS or contrasts > MAX_CONTRASTS:
        problem = f"{groups} groups in {windows} windows are too many to compare."
        hint = f"The limits are {MAX_GROUPS} groups and {MAX_CONTRASTS:,} contrasts."
        raise InputError(problem, hint)


def _with_baseline_subtracted(
    trials: Trials,
    values: Array,
    measure: Measure,
    chosen: Window | None,
    analyses: Mapping[str, AnalysisRecord],
    in_windows: Mask,
    remarks: Remarks,
) -> Array:
    """Subtract the baseline that the user has `chosen`, or else a default one.

    Only an angle of the hand has a default: the paradigm's baseline block or, failing that, the
    column `baseline_deg` of an exported table. `analyses` has each paradigm's `analysis` section.
    """
    if chosen and chosen != Window("none"):  # `--baseline none` asks for no baseline
        in_baseline = baseline_trials(trials, chosen)
        return subtract_baseline(
            trials, values, measure, str(chosen), in_baseline, in_windows, remarks
        )
    if not chosen and measure.is_of_hand:
        blocks = {name: one.baseline for name, one in analyses.items() if one.baseline}
        in_baseline = np.full(len(trials), False)
        has_baseline = np.full(len(trials), False)  # the trial's paradigm names a baseline block
        for paradigm, block in blocks.items():
            of_paradigm = (trials.rows["paradigm"] == paradigm).to_numpy()
            in_baseline |= of_paradigm & trials.in_window(Window(block))
            has_baseline |= of_paradigm
        # On a later day, that block shows what was retained. It may serve as a baseline only if
        # the session has aligned angles, which show that a baseline was found for it.
        aligned_column = measure.column.replace("_deg", "_aligned_deg")
        if aligned_column in trials.rows:
            in_baseline &= (trials.day == 1) | ~np.isnan(numbers(trials.rows, aligned_column))
        if in_baseline.any():
            name = first_few(dict.fromkeys(blocks.values()))
            in_baseline = before_first_perturbation(trials, measure, in_baseline)
            subtracted = subtract_baseline(
                trials, values, measure, name, in_baseline, in_windows & has_baseline, remarks
            )
            # If someone's first day is not among the inputs, use the baseline that was stored.
            stored = less_stored_baseline(trials, values, measure)
            uses_stored = has_baseline & ~np.isnan(stored)
            if uses_stored.any():
                who = first_few(trials.participant_ids(uses_stored))
                remarks.notes.append(
                    f"Baseline: but the stored one for {who}, whose first day was not given."
                )
            return np.select([uses_stored, has_baseline], [stored, subtracted], values)
        baseline_column = measure.column.replace(HAND_ANGLE, "baseline_deg")  # each hand has one
        exported_baseline = numbers(trials.rows, baseline_column)
        if measure.column.endswith(HAND_ANGLE) and not np.isnan(exported_baseline).all():
            remarks.notes.append(f"Baseline: subtracted the trials' own {baseline_column}.")
            return wrapped(values - exported_baseline)
    remarks.notes.append("Baseline: none was subtracted.")
    return values


def _bin_size(trials: Trials, positions: Array, analyses: Mapping[str, AnalysisRecord]) -> int:
    """The number of trials in one point of a learning curve.

    It is the paradigm's `bin` if there is one. Otherwise it is large enough to keep within
    _MAX_BINS, and holds whole cycles through the targets if those are few and the curve has at
    least ten cycles. `positions` has each trial's position on the curve's axis.
    """
    if sizes := [analysis.bin for analysis in analyses.values() if analysis.bin]:
        return max(sizes)
    # The number of different targets that the first person had.
    target_count = codes_for(numbers(trials.rows, "target_deg")[trials.person == 0]).max() + 1
    trials_in_cycle = (
        target_count if target_count <= min(_MAX_TARGETS_IN_CYCLE, positions.max() / 10) else 1
    )
    return int(trials_in_cycle * np.ceil(positions.max() / trials_in_cycle / _MAX_BINS))
