"""Average the trials' values into the tables of a summary.

Every mean is taken first within each person, and then over a group's people, so that each person
counts once. A person may be in several groups, as when the groups are formed by the hand or by the
trial type. The first step is therefore taken for each *member*: one person in one group.

People, groups and members are identified by the whole numbers that `codes_for` gives them.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from rig.analysis.align import Array, means_by, wrapped
from rig.analysis.perturbations import perturbations
from rig.analysis.statistics import difference_of, mean_of, t_95
from rig.fit.coordinates import Mask
from rig.fit.series import cursor_was_seen, numbers, target_directions
from rig.summaries.trials import Codes, Trials, codes_for

# The number of people, their mean, its standard error, and the ends of its 95% interval.
STATISTICS = ("n", "mean", "sem", "low", "high")
# A contrast is `first` minus `second`. `between` says whether those are "groups" or "windows", and
# `within` names the window in which two groups are compared, or the group for two windows.
CONTRAST_COLUMNS = (
    "between", "within", "first", "second", "paired", "n_first", "n_second", "difference", "sem",
    "low", "high", "effect_size",
)  # fmt: skip
FROM_TRAINED = "from_trained_deg"  # the column of each target's angle from the trained target
EVERYONE = "All"  # the name of the only group, if no column forms groups
_TRAINED_SHARE = 0.6  # the share of the perturbed trials that makes a target the trained one


class Averager:
    """Averages the trials' values: first within each person, and then over each group's people.

    `values` has a number for each trial, or NaN for one that is left out, and `windows` marks the
    trials of each window. `circular` says that the values are angles, so that 179° and -179°
    average to 180°.
    """

    def __init__(
        self, trials: Trials, values: Array, windows: Mapping[str, Mask], circular: bool
    ) -> None:
        self._trials, self._values = trials, values
        self._windows, self._circular = windows, circular
        self._member = codes_for(trials.person, trials.group)  # for each trial
        counts = self._for_each_window(lambda in_window: self._count(in_window & ~np.isnan(values)))
        _, first_rows = np.unique(self._member, return_index=True)  # each member's first trial

        # A level that comes only outside the windows, such as the baseline's, is no group.
        is_in_a_window = self._for_each_window(self._count).any(axis=1)
        kept = np.isin(trials.group[first_rows], trials.group[first_rows[is_in_a_window]])

        # Each of these has one row for each member that is kept.
        self._counts = counts[kept]
        self._means = self._for_each_window(self._mean)[kept]
        self._first_rows = first_rows[kept]
        self._group = trials.group[self._first_rows]
        self._person = trials.person[self._first_rows]

        # Each group's level in each column that forms the groups, as in {"hand": "left"}.
        row_of_group = dict(zip(self._group, self._first_rows, strict=True))
        levels = {
            group: {name: str(column[row]) for name, column in trials.levels.items()}
            for group, row in row_of_group.items()
        }
        self.levels = dict(sorted(levels.items(), key=lambda item: _sort_key(item[1])))

    def _for_each_window(self, work_out: Callable[[Mask], Array | Codes]) -> pd.DataFrame:
        """Make a table with a row for each member, and a column of results for each window."""
        return pd.DataFrame(
            {name: work_out(in_window) for name, in_window in self._windows.items()}
        )

    def _count(self, chosen: Mask) -> Codes:
        """Count each member's chosen trials."""
        return np.bincount(self._member[chosen], minlength=self._member.max() + 1)

    def _mean(self, in_window: Mask) -> Array:
        """Average each member's trials that are inside a window."""
        count = self._member.max() + 1
        return means_by(self._member[in_window], self._values[in_window], self._circular, count)

    def participants(self) -> pd.DataFrame:
        """Each person's mean in each window."""
        return self._with_ids(self._means)

    def counts(self) -> pd.DataFrame:
        """The number of trials behind each person's mean in each window."""
        return self._with_ids(self._counts)

    def _with_ids(self, table: pd.DataFrame) -> pd.DataFrame:
        """Put the participant and their levels in front of a table with a row for each member."""
        ids = {"participant": self._trials.rows["participant"].to_numpy(), **self._trials.levels}
        named = pd.DataFrame({name: cells[self._first_rows] for name, cells in ids.items()})
        return pd.concat([named, table.reset_index(drop=True)], axis=1)

    def _means_of_people(self, group: int, window: str) -> "pd.Series[float]":
        """The mean in a window of each person of a group, indexed by the person's code."""
        in_group = self._group == group
        return pd.Series(self._means[window].to_numpy()[in_group], self._person[in_group]).dropna()

    def _statistics(self, people: "pd.Series[float]") -> dict[str, Any]:
        """The STATISTICS of a group, from each person's mean."""
        means = np.asarray(people, float)
        # `mean_of` ends with an effect size, which is left off here.
        return dict(zip(STATISTICS, (len(means), *mean_of(means, self._circular)), strict=False))

    def groups(self) -> pd.DataFrame:
        """Each group's mean in each window."""
        return pd.DataFrame(
            {**levels, "window": window, **self._statistics(self._means_of_people(group, window))}
            for group, levels in self.levels.items()
            for window in self._windows
        )

    def contrasts(self) -> pd.DataFrame:
        """The differences between groups in each window, and between windows in each group."""
        return pd.DataFrame(list(self._contrasts()), columns=CONTRAST_COLUMNS)

    def _contrasts(self) -> Iterator[tuple[Any, ...]]:
        """Give each contrast as a row, in the order of CONTRAST_COLUMNS."""
        names = {group: group_name(levels) for group, levels in self.levels.items()}
        people = {
            (group, window): self._means_of_people(group, window)
            for group in names
            for window in self._windows
        }
        for window in self._windows:
            for one, other in combinations(names, 2):
                if cells := self._compared(people[one, window], people[other, window]):
                    yield "groups", window, names[one], names[other], *cells
        for group, name in names.items():
            for earlier, later in combinations(self._windows, 2):
                if cells := self._compared(people[group, later], people[group, earlier]):
                    yield "windows", name, later, earlier, *cells

    def _compared(self, first: "pd.Series[float]", second: "pd.Series[float]") -> tuple[Any, ...]:
        """Compare two sets of people's means, and give CONTRAST_COLUMNS from `paired` to the end.

        If anyone is in both sets, the comparison is paired and uses only such people. The result is
        empty if either set is.
        """
        if first.empty or second.empty:
            return ()
        both = first.index.intersection(second.index)
        if len(both):
            differences = np.asarray(first[both] - second[both], float)
            return 1, len(both), len(both), *mean_of(differences, self._circular)
        estimate = difference_of(np.asarray(first), np.asarray(second), self._circular)
        return 0, len(first), len(second), *estimate

    def _means_by_position(self, chosen: Mask, position: Array) -> pd.DataFrame:
        """Each member's mean at each position on an axis, over the chosen trials.

        `position` has each trial's target, or the middle of its bin.
        """
        rows = np.flatnonzero(chosen & ~np.isnan(self._values) & ~np.isnan(position))
        keys = codes_for(self._member[rows], position[rows])
        first_rows = rows[np.unique(keys, return_index=True)[1]]
        means = means_by(keys, self._values[rows], self._circular)
        return pd.DataFrame(
            {
                "group": self._trials.group[first_rows],
                "position": position[first_rows],
                "mean": means,
            }
        )

    def generalisation(self, sign: Array, measure: str) -> pd.DataFrame | None:
        """Each group's mean at each target of each window, or None if no window has two targets.

        If each person trained at a single target, the targets are given as angles from that one.
        They are mirrored where `sign`, by which each trial's value was multiplied, is negative.
        `measure` is the column that the values came from.
        """
        if np.isnan(numbers(self._trials.rows, "target_deg")).all():
            return None
        targets, column = target_directions(self._trials.rows), "target_deg"
        trained = _trained_targets(self._trials, targets, measure)
        if not np.isnan(trained).all():
            targets = wrapped(sign * (targets - trained)).round(1) + 0.0  # adding 0 turns -0 into 0
            column = FROM_TRAINED
        rows = []
        for window, in_window in self._windows.items():
            table = self._means_by_position(in_window, targets)
            if table["position"].nunique() < 2:
                continue
            for group, levels in self.levels.items():
                for target, means in table[table["group"] == group].groupby("position")["mean"]:
                    statistics = self._statistics(means)
                    rows.append({**levels, "window": window, column: target, **statistics})
        return pd.DataFrame(rows) if rows else None

    def curves(self, positions: Array, bin_size: int) -> pd.DataFrame:
        """Each group's mean in each bin of trials, with its 95% t interval.

        `positions` has each trial's position on the curve's axis, from 1. No bin holds trials of
        two days.
        """
        bins = codes_for((positions - 1) // bin_size, self._trials.day)
        middles = means_by(bins, positions, circular=False)
        table = self._means_by_position(np.full(len(positions), True), middles[bins])
        # Bring each person's angle within half a turn of their group's mean at that point of the
        # curve. An ordinary mean and standard error are then right for angles too.
        point = codes_for(table["group"], table["position"])
        group_means = means_by(point, table["mean"].to_numpy(), self._circular)
        offsets = table["mean"].to_numpy() - group_means[point]
        table["mean"] = group_means[point] + (wrapped(offsets) if self._circular else offsets)
        found = table.groupby(["group", "position"])["mean"].agg(["count", "mean", "sem"])
        found = found.reset_index().rename(columns={"count": "n", "position": "trial"})
        margin = t_95(found["n"] - 1.0) * found["sem"]
        found = found.assign(low=found["mean"] - margin, high=found["mean"] + margin)
        parts = [
            found.loc[found["group"] == group, ["trial", *STATISTICS]].assign(**levels)
            for group, levels in self.levels.items()
        ]
        all_groups: pd.DataFrame = pd.concat(parts, ignore_index=True)
        return all_groups.reindex(columns=[*self._trials.by, "trial", *STATISTICS])


def group_name(levels: Mapping[str, str]) -> str:
    """Name a group: by its level if one column forms the groups, else as in 'hand=left, day=2'."""
    if len(levels) == 1:
        return next(iter(levels.values())) or "(empty)"
    return ", ".join(f"{name}={level}" for name, level in levels.items()) or EVERYONE


def _sort_key(levels: Mapping[str, str]) -> list[float]:
    """A key that sorts groups by their levels where those are numbers. Words keep their order."""
    return [
        float(level) if re.fullmatch(r"-?\d+(\.\d+)?", level) else np.inf
        for level in levels.values()
    ]


def _trained_targets(trials: Trials, targets: Array, measure: str) -> Array:
    """For each trial, the one target at which that person met the perturbation, or NaN.

    That is the target of over `_TRAINED_SHARE` of their perturbed trials, or of all their trials if
    none was perturbed. All are NaN if anyone who was perturbed has no such target.
    """
    perturbed = perturbations(trials.rows, measure, trials.person) != 0
    cursor_seen = cursor_was_seen(trials.rows)
    trained = np.full(len(trials), np.nan)
    each_has_one = True
    for rows in trials.each_person():
        if (perturbed[rows] & cursor_seen[rows]).any():
            training_targets = targets[rows][perturbed[rows] & cursor_seen[rows]]
        elif perturbed[rows].any():
            training_targets = targets[rows][perturbed[rows]]
        else:
            training_targets = targets[rows]
        directions, counts = np.unique(training_targets, return_counts=True)
        if counts.max() > _TRAINED_SHARE * len(training_targets):
            trained[rows] = directions[counts.argmax()]
        elif perturbed[rows].any():
            each_has_one = False
    return trained if each_has_one else np.full(len(trials), np.nan)
