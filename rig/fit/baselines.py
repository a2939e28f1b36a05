"""Work out the baseline that is taken off a participant's hand angles before a fit.

`with_baseline` does this in one of two ways. A baseline may be *named* by the user as a window of
trials, as in `--baseline 17-32`. Otherwise the *logged* one is used, which the paradigm's
`analysis` put in the column `baseline_deg`. That is worked out again here, without its outliers and
with a standard error.

A paradigm may ask for several baselines. With `baseline_by: hand`, there is one for the level
'hand=left' and another for 'hand=right'. Where there is no baseline, a fit may estimate the hand's
constant bias as one of its parameters.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rig.analysis.align import LEAST_BASELINE_TRIALS, circular_mean, wrapped
from rig.errors import InputError
from rig.fit.columns import as_text
from rig.fit.coordinates import Array, Mask
from rig.fit.outliers import find_outliers
from rig.fit.selecting import in_block
from rig.fit.series import Series, is_counted, numbers
from rig.paradigm.windows import FORMS, Window

MAX_BLOCKS = 200  # among which a logged baseline is looked for
_SAME_MEAN_DEG = 1e-7  # two means that differ by less differ only by rounding


class _Baseline(NamedTuple):
    """One baseline, as two masks over a participant's trials."""

    made_from: Mask  # the trials whose mean it is
    taken_off: Mask  # the trials from which it is subtracted


def with_baseline(
    rows: pd.DataFrame, baseline: str | None, who: str, has_earlier_trials: bool = False
) -> pd.DataFrame:
    """Add `baseline_deg` and its standard error, `baseline_error_deg`, to one person's trials.

    `baseline` is a window, such as a block's name or trials FIRST-LAST, or 'none' for a baseline of
    0. Without it, the logged baseline is used, as far as it came before any perturbation, since
    later trials include what was learned. For the same reason, the first day that has a baseline
    gives it to all the days. Outliers are left out of it.

    `who` names the person in messages. `has_earlier_trials` says that a session came before these
    rows. Rows that have neither a baseline nor day 1 get the column `baseline_lost`, which tells
    the fit to estimate the hand's bias instead.
    """
    if baseline and baseline.strip().casefold() == "none":
        return rows.assign(baseline_deg=0.0)
    rows = _with_named_or_logged_baseline(rows, baseline, who, has_earlier_trials)
    if rows["day"].iloc[0] > 1 and np.isnan(numbers(rows, "baseline_deg")).all():
        return rows.assign(baseline_lost=1.0)
    return rows


def _with_named_or_logged_baseline(
    rows: pd.DataFrame, baseline: str | None, who: str, has_earlier_trials: bool
) -> pd.DataFrame:
    """Add the named or the logged baseline, where there is one."""
    logged = numbers(rows, "baseline_deg")
    if "hand_angle_deg" not in rows or (not baseline and np.isnan(logged).all()):
        return rows
    series = Series.of(rows.assign(baseline_deg=0.0))
    usable = series.has_hand & is_counted(rows)  # the counted trials that have a hand angle
    kept = usable & ~find_outliers(series)
    if baseline:
        baselines = _named_baselines(rows, baseline, kept, who)
    else:
        logged = _from_first_day(rows, logged, baseline_levels(rows), series.target)
        baselines = _logged_baselines(rows, series.hand, logged, usable, kept, has_earlier_trials)
    means, errors = logged.copy(), np.zeros(len(rows))
    for made_from, taken_off in baselines:
        if not made_from.any():  # the fit then looks for a bias by itself
            means[taken_off] = np.nan
            continue
        hands = series.hand[made_from]
        mean = circular_mean(hands)
        means[taken_off] = mean
        errors[taken_off] = wrapped(hands - mean).std() / max(len(hands) - 1, 1) ** 0.5
    return rows.assign(baseline_deg=means, baseline_error_deg=errors)


def _named_baselines(rows: pd.DataFrame, name: str, kept: Mask, who: str) -> Iterator[_Baseline]:
    """Give each level's baseline: the `kept` trials of the window, on the first day with any."""
    levels = baseline_levels(rows)
    named = kept & _in_window(rows, name)
    for level in np.unique(levels):
        made_from = _on_first_day(rows, named & (levels == level))
        if not made_from.any():
            where = f" with {level}" if level else ""
            problem = f"{who} has no hand angle{where} in the baseline '{name}'."
            raise InputError(problem, f"{FORMS} 'on day 2' may follow.")
        yield _Baseline(made_from, taken_off=levels == level)


def _logged_baselines(
    rows: pd.DataFrame,
    hand: Array,
    logged: Array,
    usable: Mask,
    kept: Mask,
    has_earlier_trials: bool,
) -> Iterator[_Baseline]:
    """Find the trials from which each logged baseline was made.

    An exported table does not say which block was its baseline, so the block is recognised by
    having the `logged` mean. That mean was of all its `usable` trials, or of the naive ones, which
    came before any perturbation. The new baseline is made from the naive trials that are `kept`,
    which are those that are not outliers.
    """
    levels, naive = baseline_levels(rows), _before_any_perturbation(rows, has_earlier_trials)
    for block in _blocks(rows):
        for level in np.unique(levels[block & kept]):
            in_level_block = block & (levels == level)
            mean_of_all = circular_mean(hand[in_level_block & usable])
            mean_of_naive = circular_mean(hand[in_level_block & usable & naive])
            is_logged = np.abs(logged - mean_of_all) < _SAME_MEAN_DEG
            is_logged |= np.abs(logged - mean_of_naive) < _SAME_MEAN_DEG
            made_from = in_level_block & kept & naive
            # If the perturbation has left too few trials of the block, there is no baseline.
            if made_from.sum() < min((in_level_block & kept).sum(), LEAST_BASELINE_TRIALS):
                made_from = np.zeros(len(rows), bool)
            yield _Baseline(made_from, taken_off=is_logged)


def baseline_levels(rows: pd.DataFrame) -> NDArray[np.str_]:
    """Each trial's level of the paradigm's `baseline_by`, or '' where it has none."""
    if "baseline_level" not in rows:
        return np.full(len(rows), "")
    return as_text(rows["baseline_level"]).to_numpy(str)


def _blocks(rows: pd.DataFrame) -> Iterator[Mask]:
    """Give a mask of the trials of each block on each day, for the first MAX_BLOCKS blocks.

    A trial's `block_path` names its block and those around it, as in 'training/rotation'.
    """
    if "block_path" not in rows:
        return
    paths = rows["block_path"].dropna().astype(str).unique()
    names = dict.fromkeys(name for path in paths for name in path.split("/"))
    for name in list(names)[:MAX_BLOCKS]:
        block = in_block(rows, name).to_numpy()
        for day in rows["day"][block].unique():
            yield block & (rows["day"] == day).to_numpy()


def _on_first_day(rows: pd.DataFrame, chosen: Mask) -> Mask:
    """Those of the chosen trials that lie on the first day that has any."""
    days = numbers(rows, "day", 1)
    return np.asarray(chosen & (days == days[chosen].min(initial=np.inf)), bool)


def _from_first_day(
    rows: pd.DataFrame, logged: Array, levels: NDArray[np.str_], targets: Array
) -> Array:
    """Give the later days the logged baselines of the first day that has one for their level.

    A trial takes that day's value at its own target, or else that day's first value.
    """
    on_first_day = np.zeros(len(rows), bool)
    for level in np.unique(levels):
        on_first_day |= _on_first_day(rows, ~np.isnan(logged) & (levels == level))
    of_first_day = pd.Series(logged).where(on_first_day)
    of_target = of_first_day.groupby([levels, targets]).transform("first")
    of_level = of_first_day.groupby(levels).transform("first")
    return np.asarray(of_first_day.fillna(of_target).fillna(of_level), np.float64)


def _before_any_perturbation(rows: pd.DataFrame, has_earlier_trials: bool) -> Mask:
    """Mark the trials that no rotation or clamp is known, or likely, to have come before.

    Where each day has a baseline of its own, only that day's rotations and clamps count.
    """
    perturbation_sizes = np.abs(wrapped(numbers(rows, "rotation_deg", 0)))
    perturbation_sizes += np.abs(numbers(rows, "clamp_deg", 0))
    if any(map(_is_of_one_day, np.unique(baseline_levels(rows)))):
        return np.asarray(
            pd.Series(perturbation_sizes).groupby(numbers(rows, "day")).cumsum() == 0, bool
        )
    if has_earlier_trials or rows["day"].iloc[0] > 1:
        return np.zeros(len(rows), bool)
    return np.asarray(np.cumsum(perturbation_sizes) == 0, bool)


def _is_of_one_day(level: str) -> bool:
    """Whether a `baseline_level`, such as 'hand=left, day=2', belongs to a single day."""
    return any(part.startswith("day=") for part in level.split(", "))


def _in_window(rows: pd.DataFrame, baseline: str) -> Mask:
    """Mark the trials of a named window. A block without a day is marked on every day."""
    has_blocks = "block" in rows or "block_path" in rows
    if has_blocks and in_block(rows, baseline).any():
        return in_block(rows, baseline).to_numpy()
    window = Window.read(baseline)
    inside = np.ones(len(rows), bool)
    if window.day is not None:
        inside &= numbers(rows, "day") == window.day
    elif not window.block:
        inside &= numbers(rows, "day") == rows["day"].min()
    if window.block:
        inside &= in_block(rows, window.block).to_numpy() if has_blocks else False
    if window.last is None:
        return inside
    # A range is of trial numbers, unless it counts within a block or back from the end.
    positions = numbers(rows, "trial")
    if window.block or window.from_end:
        inside &= is_counted(rows)
        in_day = rows[inside].groupby("day").cumcount(ascending=not window.from_end)
        positions[inside] = in_day.to_numpy() + 1
    return np.asarray(inside & (window.first <= positions) & (positions <= window.last), bool)
