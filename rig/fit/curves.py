"""Work out a cohort's mean learning curves, for `dry-run --participants N`.

`curves` averages a measure, which is any numeric column, over the participants. Angles are averaged
on the circle. If participants did different numbers of trials, `_common_trial` first lines their
trials up. No sign is ever changed, so `split_by_direction` gives people who were pushed opposite
ways curves of their own.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rig.analysis.align import wrapped
from rig.analysis.perturbations import is_mirrored, perturbations, pushed_opposite_ways
from rig.analysis.statistics import t_95
from rig.fit.selecting import cell_text

Keys = Sequence["pd.Series[Any]"]  # the columns to group by


def is_angle(measure: str) -> bool:
    """Whether a column holds angles."""
    return measure.endswith("_deg")


def _unwrapped_by_group(cells: "pd.Series[float]", keys: Keys, measure: str) -> "pd.Series[float]":
    """Move each angle by a multiple of 360, to within 180 of its group's mean direction.

    A measure that is not an angle is returned as it is.
    """
    if not is_angle(measure):
        return cells
    radians = np.radians(cells.to_numpy())
    points = pd.DataFrame({"y": np.sin(radians), "x": np.cos(radians)}, cells.index)
    sums = points.groupby(list(keys)).transform("sum")
    direction = np.degrees(np.arctan2(sums["y"], sums["x"]))
    return cells - 360 * ((cells - direction) / 360).round()


def means_by(cells: "pd.Series[float]", keys: Keys, measure: str) -> "pd.Series[float]":
    """The mean of the cells in each group of `keys`, in the order in which the groups come."""
    means = _unwrapped_by_group(cells, keys, measure).groupby(list(keys), sort=False).mean()
    return pd.Series(wrapped(np.asarray(means)), means.index) if is_angle(measure) else means


class Split(NamedTuple):
    """Which trials share a curve, once opposite directions have been kept apart."""

    names: "pd.Series[str]"  # of each trial's curve, as in 'size=15, direction=1'
    factors: list[str]  # those by which any curve was split
    cancelling: list[str]  # the curves that mix directions which no factor tells apart


def split_by_direction(
    trials: pd.DataFrame,
    session: NDArray[Any],
    measures: Sequence[str],
    group: str | None,
    varied: Sequence[str],
) -> Split:
    """Split each level of `group` whose people were pushed opposite ways, by the fewest factors.

    `session` numbers each trial's session, and `varied` names the factors in which people differ.
    """
    person = pd.factorize(trials["participant"])[0]
    pushes = [
        perturbations(trials, measure, person, trust_flip=True)
        for measure in measures
        if is_mirrored(measure)
    ]
    places = trials[["day", "block_path", "trial"]]

    def names_by(columns: Sequence[str]) -> "pd.Series[str]":
        """The name of each trial's curve, if the curves go by these columns."""
        levels = [f"{name}=" + trials[name].map(cell_text) for name in columns]
        return pd.Series(
            [", ".join(one) for one in zip(*levels, strict=True)] or "all", trials.index
        )

    def cancels(on_curve: "pd.Series[bool]") -> bool:
        rows = on_curve.to_numpy()
        return any(pushed_opposite_ways(places[rows], one[rows], session[rows]) for one in pushes)

    first = [group] if group else []
    others = [name for name in varied if name != group]
    choices = [one for size in range(len(others)) for one in combinations(others, size + 1)]
    names, used, cancelling = names_by(first), set[str](), []
    for name in names.unique():
        on_curve = names == name
        if not cancels(on_curve):
            continue
        for factors in choices:
            finer = names_by([*first, *factors])
            if not any(cancels(finer == part) for part in finer[on_curve].unique()):
                names = names.mask(on_curve, finer)
                used.update(factors)
                break
        else:
            cancelling.append(name)
    return Split(names, [name for name in others if name in used], cancelling)


def curves(trials: pd.DataFrame, measure: str, group: str | None) -> pd.DataFrame:
    """The mean over participants and its 95% interval, for each bin or else each trial.

    Each day has a curve of its own, and so has each level of the column `group`, if one is named.
    """
    trials = trials[trials["counted"] == 1].reset_index(drop=True)
    groups = trials[group].map(cell_text) if group else pd.Series("all", trials.index)
    trial_number = _common_trial(trials, groups)
    x_position = trial_number
    if "bin" in trials:  # a bin is numbered by its first trial
        bins = [trials["participant"], trials["day"], trials["bin"]]
        x_position = trial_number.groupby(bins).transform("min")
    keys = [groups.rename("group"), trials["day"], x_position.rename("step")]
    values = _unwrapped_by_group(trials[measure].astype(float), keys, measure)
    cells = pd.DataFrame({"trial": trial_number, "value": values})
    over_people = cells.groupby([*keys, trials["participant"]]).mean().groupby(level=[0, 1, 2])
    table = (
        over_people["value"].agg(["count", "mean", "sem"]).rename(columns={"count": "participants"})
    )
    table.insert(0, "trial", over_people["trial"].mean())
    margin = t_95(table["participants"] - 1) * table.pop("sem")
    table = table.assign(low=table["mean"] - margin, high=table["mean"] + margin, measure=measure)
    return table.reset_index().drop(columns="step")


def _common_trial(trials: pd.DataFrame, groups: "pd.Series[str]") -> "pd.Series[float]":
    """Number the trials so that a group's participants begin each stretch together.

    A stretch is a run of trials within one block in which the main settings stay the same. It is
    longer for some people than for others if its step ends by a condition (`until`), such as a
    level of accuracy. Each stretch is given as many numbers as its slowest participant needs.
    """
    person = [trials["participant"], trials["day"]]
    lengths = trials.groupby(person)["trial"].transform("size")
    if (lengths.groupby([groups, trials["day"]]).nunique() == 1).all():
        return trials["trial"].astype(float)
    begins = _stretch_begins(trials, person)
    stretch = begins.groupby(person).cumsum()
    within_stretch = trials.groupby([*person, stretch]).cumcount() + 1
    keys = [groups, trials["day"], stretch]
    longest = within_stretch.groupby(keys).max()
    numbers_before = longest.groupby(level=[0, 1]).cumsum() - longest
    offsets = numbers_before.reindex(pd.MultiIndex.from_arrays(keys)).to_numpy(float)
    return within_stretch.astype(float) + offsets


def _stretch_begins(trials: pd.DataFrame, person: list["pd.Series[Any]"]) -> "pd.Series[bool]":
    """Mark the trials that begin a stretch: with a new block, or with a change of a setting.

    A setting counts only if it gives everyone the same number of stretches on each day.
    """
    # `block_path` names all the blocks that a trial is in, and `block_trial` counts within a block.
    blocks = trials["block_path"].fillna("")
    begins = (blocks != blocks.shift()) | (trials["block_trial"].diff() < 0)
    begins |= trials.groupby(person).cumcount() == 0
    # Steps without a block's name show only in their settings.
    for name in ("type", "feedback", "rotation_deg", "clamp_deg"):
        if name in trials:
            cells = trials[name].map(cell_text)
            finer = begins | (cells != cells.shift())
            if (finer.groupby(person).sum().groupby(level=1).nunique() == 1).all():
                begins = finer
    return begins
