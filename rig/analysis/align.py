"""Add the aligned columns to a session's trials, as a paradigm's `analysis` asks.

To align an angle is to take off the person's baseline, and to multiply what is left by the trial's
flip. The flip is +1 or -1, and lets people who were pushed opposite ways be averaged. The paradigm
gives it, and it is stored in the column `analysis_flip`.

A paradigm may ask for several baselines. With `baseline_by: hand`, for example, there is one for
the level 'hand=left' and another for 'hand=right'.

`aligned` does this work, on a table of the Arrow library (`pa`). The functions for averaging angles
on the circle, further down, are also used by the fits, the summaries and the reports.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rig.analysis.arrays import int_array, number_array, text_array
from rig.paradigm.kinds import level_text
from rig.paradigm.settings import Column

Array = NDArray[np.float64]
# Columns of angles, each named without its '_deg'. Only the hand has a bias of its own, so only its
# angles have a baseline taken off. The others are just flipped. A '_2' marks the angle at a second
# distance from the start, which the setting `measure_also_at` gives.
_HAND_ANGLES = ("hand_angle", "hand_angle_2", "peak_speed_angle")
_SHOWN_ANGLES = ("cursor_angle", "cursor_angle_2", "task_error", "report")
_IMPOSED_ANGLES = ("rotation", "clamp", "noise", "target_jump")
_ALIGNED_FORCE_NAMES = {
    "curl_ns_m": "curl_aligned_ns_m",
    "lateral_error_m": "lateral_error_aligned_m",
}
_REWARD_ZONE_ENDS = ("reward_low", "reward_high")
PERTURBATIONS = ("rotation_deg", "clamp_deg", "curl_ns_m")
# If a perturbation comes within the baseline block, the trials before it must be at least so many
# to serve as the baseline by themselves.
LEAST_BASELINE_TRIALS = 8

COLUMNS = (
    Column("baseline_deg", "The mean hand_angle_deg of the first baseline's counted trials."),
    Column("baseline_level", "Its level of `baseline_by`. Each has its own baseline.", "text"),
    *(
        Column(
            f"{base_name}_aligned_deg", f"{base_name}_deg less its baseline mean, times the flip."
        )
        for base_name in _HAND_ANGLES
    ),
    *(
        Column(f"{base_name}_aligned_deg", f"{base_name}_deg times the flip.")
        for base_name in (*_SHOWN_ANGLES, *_IMPOSED_ANGLES)
    ),
    *(
        Column(f"{base_name}_aligned_deg", "That end of the flipped reward zone.")
        for base_name in _REWARD_ZONE_ENDS
    ),
    *(Column(new, f"{name} times the flip.") for name, new in _ALIGNED_FORCE_NAMES.items()),
    Column("bin", "The trial's bin, from 1. No bin spans two blocks.", "int"),
)


def aligned(
    trials: pa.Table,
    info: Mapping[str, Any],
    earlier: pa.Table | None = None,
    *,
    may_use_own_baseline: bool = True,
) -> pa.Table:
    """Return one session's trials with the aligned columns added. `info` is its session.json.

    `earlier` holds the trials of the participant's first day with a baseline. That day's baseline
    is used for every level that it has, since a later day's baseline includes what was retained.
    The other levels use this session's own baseline, unless `may_use_own_baseline` is false. Where
    there is no baseline, the hand's aligned angles are empty.

    A column that is there already is kept, so aligning twice changes nothing.
    """
    if not (analysis := info.get("analysis")):
        return trials
    present = set(trials.column_names)
    flip = np.where(numbers(trials, "analysis_flip") < 0, -1.0, 1.0)
    baseline_block = analysis.get("baseline")
    added: dict[str, Array] = {}
    level_columns = analysis.get("baseline_by") or []
    levels = _levels(trials, level_columns)
    sources = [trials] if may_use_own_baseline else []
    if earlier is not None:
        sources.append(earlier)
    baselines = [
        (source, _baseline_trials_by_level(source, baseline_block or "", level_columns))
        for source in sources
    ]

    def baseline_means(column: str) -> Array:
        """For each trial, the mean of this column over the baseline of the trial's level."""
        means = np.full(len(trials), np.nan)
        for source, trials_by_level in baselines:  # the earlier day comes last, and so overrules
            angles = numbers(source, column)
            for level, in_baseline in trials_by_level.items():
                if not np.isnan(mean := circular_mean(angles[in_baseline])):
                    means[levels == level] = mean
        return means

    if baseline_block and "hand_angle_deg" in present:
        added["baseline_deg"] = baseline_means("hand_angle_deg")
    for base_name in (*_HAND_ANGLES, *_SHOWN_ANGLES, *_IMPOSED_ANGLES):
        if f"{base_name}_deg" in present:
            has_baseline = baseline_block and base_name in _HAND_ANGLES
            baseline = baseline_means(f"{base_name}_deg") if has_baseline else 0.0
            angle = flip * (numbers(trials, f"{base_name}_deg") - baseline)
            added[f"{base_name}_aligned_deg"] = (
                angle if base_name in _IMPOSED_ANGLES else wrapped(angle)
            )
    if present >= _ALIGNED_FORCE_NAMES.keys():
        added |= {
            aligned_name: flip * numbers(trials, name)
            for name, aligned_name in _ALIGNED_FORCE_NAMES.items()
        }
    if all(f"{base_name}_deg" in present for base_name in _REWARD_ZONE_ENDS):
        ends = [flip * numbers(trials, f"{base_name}_deg") for base_name in _REWARD_ZONE_ENDS]
        added["reward_low_aligned_deg"] = np.minimum(*ends)
        added["reward_high_aligned_deg"] = np.maximum(*ends)
    # Adding 0.0 turns -0.0 into 0.0.
    columns = {name: number_array(cells + 0.0) for name, cells in added.items()}
    if level_columns and "baseline_deg" in added:
        columns["baseline_level"] = text_array(levels.tolist())
    if analysis.get("bin"):
        columns["bin"] = _bins(trials, analysis["bin"])
    for name, column in columns.items():
        if name not in present:
            trials = trials.append_column(name, column)
    return trials


def before_learning(baseline: NDArray[np.bool_], naive: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Narrow a baseline to its trials before any perturbation, unless those are too few.

    `baseline` marks the baseline's trials, and `naive` the trials that no perturbation came before.
    """
    early = baseline & naive
    return early if early.sum() >= LEAST_BASELINE_TRIALS else baseline


def _baseline_trials_by_level(
    trials: pa.Table, block: str, level_columns: Sequence[str]
) -> dict[str, NDArray[np.bool_]]:
    """Mark the trials that make each level's baseline."""
    levels, in_block = _levels(trials, level_columns), _counted_in(trials, block)
    perturbed = np.any([np.nan_to_num(numbers(trials, name)) for name in PERTURBATIONS], axis=0)
    naive = np.cumsum(perturbed) == 0
    return {
        level: before_learning(in_block & (levels == level), naive)
        for level in set(levels[in_block])
    }


def bias(trials: pa.Table, block: str, column: str = "hand_angle_deg") -> float:
    """The mean angle of the counted trials in `block` or a block within it, or NaN if none are."""
    return circular_mean(numbers(trials, column)[_counted_in(trials, block)])


def _counted_in(trials: pa.Table, block: str) -> NDArray[np.bool_]:
    """Mark the counted trials in this block, or in a block within it."""
    inside = [f"/{block}/" in f"/{path or ''}/" for path in trials["block_path"].to_pylist()]
    return np.asarray(np.array(inside, bool) & (numbers(trials, "counted") == 1), bool)


def _levels(trials: pa.Table, columns: Sequence[str]) -> NDArray[np.str_]:
    """Name each trial's level of these columns, as in 'hand=left'."""
    names = [name for name in columns if name in trials.column_names]
    if not names:
        return np.full(len(trials), "")

    def text(cell: Any) -> str:  # one day may store a level as 1, and another as 1.0
        return f"{cell + 0.0:g}" if type(cell) in (int, float) else level_text(cell)

    texts = [[f"{name}={text(cell)}" for cell in trials[name].to_pylist()] for name in names]
    return np.array([", ".join(parts) for parts in zip(*texts, strict=True)], str)


def circular_mean(angles: Array) -> float:
    """The mean of angles in degrees, in which 179 and -179 give 180. NaNs are ignored.

    Each angle is first moved by a multiple of 360, to lie within 180 of their mean direction. So
    angles that lie within 180 of each other keep their ordinary mean.
    """
    angles = angles[~np.isnan(angles)]
    if not len(angles):
        return np.nan
    return float(wrapped(unwrapped(angles).mean()))


def means_by(keys: NDArray[np.intp], values: Array, circular: bool, count: int = 0) -> Array:
    """Average the values in groups. `keys` gives each value's group, as a number from 0.

    The result has a mean for each key up to the largest, or `count` means if that is more. A group
    without values gets NaN. With `circular`, the values are angles in degrees, so that 179 and -179
    give 180.
    """
    count = max(count, keys.max(initial=-1) + 1)
    is_finite = np.isfinite(values)
    keys, values = keys[is_finite], values[is_finite]
    if circular:
        radians = np.radians(values)
        sine, cosine = (np.bincount(keys, part(radians), count) for part in (np.sin, np.cos))
        values = unwrapped(values, np.degrees(np.arctan2(sine, cosine))[keys])
    sizes = np.bincount(keys, minlength=count)
    means = np.bincount(keys, values, count) / np.where(sizes > 0, sizes, np.nan)
    return wrapped(means) if circular else means


def unwrapped(angles: Array, direction: Array | None = None) -> Array:
    """Move each angle by a multiple of 360 degrees, to within 180 of a direction.

    By default that is the mean direction of the angle's column. So 179 and -179 become 179 and 181,
    or -181 and -179, and can be averaged as ordinary numbers.
    """
    if direction is None:
        radians = np.radians(angles)
        sine, cosine = np.nansum(np.sin(radians), axis=0), np.nansum(np.cos(radians), axis=0)
        direction = np.degrees(np.arctan2(sine, cosine))
    moved: Array = angles - 360 * np.round((angles - direction) / 360)
    return moved


def wrapped(angles: Array) -> Array:
    """Bring angles into (-180, 180]. One that is there already is not changed, even by rounding."""
    return np.where((angles <= -180) | (angles > 180), 180 - (180 - angles) % 360, angles)


def numbers(trials: pa.Table, name: str) -> Array:
    """Return a column as floats, with NaN for a cell without a number, or if the table lacks it."""
    if name not in trials.column_names:
        return np.full(len(trials), np.nan)
    cells = trials[name].to_pylist()
    if pa.types.is_string(trials[name].type):
        cells = [_number_in(text) for text in cells]
    return np.array(cells, np.float64)


def _number_in(text: str | None) -> float:
    """The number that a text spells, or NaN if it spells none."""
    try:
        return float(text or "")
    except ValueError:
        return np.nan


def _bins(trials: pa.Table, size: int) -> pa.Array:
    """Number each trial's bin from 1. A new bin begins after `size` trials, and with each block."""
    trial_numbers = trials["trial"].to_pylist()
    block_of_trial = dict(zip(trial_numbers, trials["block_path"].to_pylist(), strict=True))
    bin_of_trial: dict[int, int] = {}
    bin_number = 0
    bin_block = None
    first_trial_of_bin = 0
    for trial in sorted(block_of_trial):
        if (
            not bin_number
            or block_of_trial[trial] != bin_block
            or trial - first_trial_of_bin >= size
        ):
            bin_number += 1
            bin_block = block_of_trial[trial]
            first_trial_of_bin = trial
        bin_of_trial[trial] = bin_number
    return int_array([bin_of_trial[trial] for trial in trial_numbers])
