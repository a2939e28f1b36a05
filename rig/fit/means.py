"""Average participants' trials into one mean curve for each group, for `fit --mean`.

`_mean_of` does this in steps. Each person's trials become a `Table` of arrays. Every trial gets a
*place*, which is its index on an axis that all the people share. Anyone whose rotation went the
other way is *mirrored*, which changes the sign of all their angles. The hand angles at each place
are then averaged.

A mirror, a shift or one hand's part in a shared cursor also turns the cursor, by an angle that
depends on the reach. That *further turn* is known from the logged cursor, and is averaged too.

The result is a `Dataset`, like one participant's, which also keeps each person's own hand angles
for the intervals.
"""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rig.analysis.align import unwrapped, wrapped
from rig.errors import InputError, Option, Remedy
from rig.fit.force_fields import YIELDING
from rig.fit.outliers import find_outliers
from rig.fit.series import (
    Series,
    any_numbers,
    cut_at_widest_gap,
    is_counted,
    numbers,
    rounded_directions,
)
from rig.fit.sides import of_shared_cursor
from rig.fit.splitting import Dataset

MEAN = "mean"
_SAME_ROTATION_DEG = 0.01  # two rotations that differ by less are the same
_SAME_SHIFT_M = 1e-5  # and so are two shifts
_CLEAR_CORRELATION = 0.5  # between two people's further turns; a weaker one may be noise
# The columns whose sign changes when a person is mirrored.
_SIGNED = [
    "hand_angle_deg", "rotation_deg", "clamp_deg", "noise_deg", "further_turn", "scheduled", "sign",
]  # fmt: skip
# One person's columns, as `_table_of` lists them. They are plain arrays, as a data frame for each
# person would be slow.
Table = dict[str, NDArray[Any]]
_log = logging.getLogger("reachrig")


def group_means(datasets: list[Dataset], keep_outliers: bool) -> list[Dataset]:
    """Make a dataset of the mean over participants, for each group of these datasets."""
    groups: dict[tuple[tuple[str, Any], ...], list[Dataset]] = {}
    for dataset in datasets:
        groups.setdefault(dataset.group, []).append(dataset)
    return [_mean_of(members, keep_outliers) for members in groups.values()]


def _mean_of(datasets: list[Dataset], keep_outliers: bool) -> Dataset:
    """Make the dataset of one group's mean, which keeps each person's series beside it."""
    # With `--by`, people may meet a condition on different days. Their first days in it are then
    # lined up, whatever the days' numbers are.
    ignores_day_numbers = any(dataset.is_subset and not dataset.interleaved for dataset in datasets)
    datasets = sorted(datasets, key=lambda dataset: -len(dataset.rows))
    yieldings = [dataset.rows[YIELDING].iloc[0] for dataset in datasets if YIELDING in dataset.rows]
    yielding = float(np.mean(yieldings)) if yieldings else np.nan
    tables = [_table_of(dataset, keep_outliers, yielding) for dataset in datasets]
    _number_places(tables, ignores_day_numbers)
    _mirror_onto_first(tables, datasets)
    all_rows = pd.DataFrame(
        {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
    )
    all_rows = all_rows.set_index("place").drop(columns="part_of_day")
    # Each place takes its schedule from one person. A row without a hand angle may hold only a
    # guess at its schedule, so rows with one come first.
    with_hand_first = all_rows.sort_values(
        "hand_angle_deg", key=lambda hand: hand.isna(), kind="stable"
    )
    mean = with_hand_first[~with_hand_first.index.duplicated()].sort_index()
    tables_by_person: dict[str, list[Table]] = {}
    for dataset, table in zip(datasets, tables, strict=True):
        tables_by_person.setdefault(dataset.key["participant"], []).append(table)
    # Someone who ran a day twice still counts once.
    empty = np.full(len(mean), np.nan)

    def of_each_person(name: str) -> NDArray[Any]:
        """A column of angles on the common axis, with a row for each person."""
        return np.array([
            _mean_angle([_at_places(table, name, empty) for table in their_tables])
            for their_tables in tables_by_person.values()
        ])  # fmt: skip

    hands, turns = of_each_person("hand_angle_deg"), of_each_person("further_turn")
    mean["hand_angle_deg"] = _mean_angle(list(hands))
    mean["further_turn"] = np.nan_to_num(_mean_angle(list(turns)))
    mean["rotation_deg"] += mean["further_turn"]
    mean[["noise_deg", "clock_s"]] = all_rows[["noise_deg", "clock_s"]].groupby(level=0).mean()
    if yieldings:
        mean[YIELDING] = yielding
        # A channel's walls give a little, so the error that it clamps differs between people.
        mean["clamp_deg"] = _mean_angle(list(of_each_person("clamp_deg")))
    mean["participants"] = (~np.isnan(hands)).sum(0)
    mean["outliers_left_out"] = all_rows["outlier"].groupby(level=0).sum()
    # A baseline is lost if the person's first day is not among the data.
    mean["baseline_lost"] = float(any(dataset.series.baseline_lost for dataset in datasets))
    people = _series_of_each_person(
        mean, hands, turns, [their_tables[0] for their_tables in tables_by_person.values()]
    )
    if len(datasets) == 1:
        mean["baseline_error_deg"] = datasets[0].series.baseline_error
    return replace(
        datasets[0],
        key={"participant": MEAN, **dict(datasets[0].group)},
        rows=mean.reset_index(drop=True),
        has_earlier_trials=any(dataset.has_earlier_trials for dataset in datasets),
        people=people,
    )


def _series_of_each_person(
    mean: pd.DataFrame, hands: NDArray[Any], turns: NDArray[Any], tables: list[Table]
) -> list[Series]:
    """Each person's series: the mean's schedule, with their own hand, turns, targets and cues."""
    # Angles are moved by whole turns, so that a hand that passes 180 degrees makes no jump.
    mean_hand = cut_at_widest_gap(mean["hand_angle_deg"].to_numpy())
    series = Series.of(mean)
    turns_from_mean = np.nan_to_num(wrapped(turns - mean["further_turn"].to_numpy()))
    targets, cues = mean["target_deg"].to_numpy(), mean["cue"].to_numpy(np.intp)
    return [
        replace(
            series,
            hand=mean_hand + wrapped(hand - mean_hand),
            offset=series.offset + turn_from_mean,
            target=rounded_directions(_at_places(table, "target_deg", targets)),
            cue=_at_places(table, "cue", cues),
            sign=float(table["sign"].max(initial=-1)),
        )
        for hand, turn_from_mean, table in zip(hands, turns_from_mean, tables, strict=True)
    ]


def _at_places(table: Table, name: str, elsewhere: NDArray[Any]) -> NDArray[Any]:
    """A person's column on the common axis, with the cells of `elsewhere` where it has none."""
    cells = elsewhere.copy()
    cells[table["place"]] = table[name]
    return cells


def _mean_angle(angles: list[Any]) -> Any:
    """The circular mean on each trial of those who have an angle there."""
    if len(angles) == 1:
        return wrapped(angles[0])
    return wrapped(pd.DataFrame(unwrapped(np.array(angles))).mean().to_numpy())


def _mirror_onto_first(tables: list[Table], datasets: list[Dataset]) -> None:
    """Mirror those whose rotation was opposite to the first's, and refuse other differences."""
    mirrored = []
    for table, dataset in zip(tables[1:], datasets[1:], strict=True):
        this, first = _at_shared_places(table, tables[0])
        if _agreement(this, first) < 0:
            table.update({name: -table[name] for name in _SIGNED})
            this["scheduled"] = -this["scheduled"]
            mirrored.append(dataset.label)
        differs = np.abs(wrapped(this["scheduled"] - first["scheduled"])) > _SAME_ROTATION_DEG
        differs |= np.abs(this["shift_m"] - first["shift_m"]) > _SAME_SHIFT_M
        differs |= this["kind"] != first["kind"]
        differs &= ~np.isnan(this["hand_angle_deg"]) & ~np.isnan(first["hand_angle_deg"])
        if differs.any():
            problem = (
                f"{datasets[0].label} and {dataset.label} had different schedules, first on trial "
                f"{this['trial'][differs][0]:g}, so their mean is no one's learning curve."
            )
            remedy = Remedy(
                "Separate the groups with {}. If each person has an order of their own, as after a "
                "shuffle, use {} in place of {}.",
                Option("by", "COLUMN"),
                Option("hierarchical"),
                Option("mean"),
            )
            raise InputError(problem, remedy)
    if mirrored:
        _log.warning("Mirrored, as their rotation was opposite: %s.", "; ".join(mirrored))


def _agreement(one: Table, other: Table) -> float:
    """Positive if two people were perturbed the same way, negative if in opposite ways, or 0."""
    if agreement := np.nansum(one["scheduled"] * other["scheduled"]):
        return float(agreement)
    # Which way a shift or a mirror turns the cursor depends on the target.
    turns = np.array([one["further_turn"], other["further_turn"]])
    turns = turns[:, (one["target_deg"] == other["target_deg"]) & np.isfinite(turns).all(0)]
    agreement = turns[0] @ turns[1]
    if abs(agreement) > _CLEAR_CORRELATION * np.linalg.norm(turns, axis=1).prod():
        return float(agreement)
    # A washout has no sign but that of the rotation before it.
    return float(np.nansum(one["before"][:1] * other["before"][:1]))


def _at_shared_places(one: Table, other: Table) -> tuple[Table, Table]:
    """Copy two people's tables, at the places that both of them have."""
    _, of_one, of_other = np.intersect1d(one["place"], other["place"], return_indices=True)
    return (
        {name: cells[of_one] for name, cells in one.items()},
        {name: cells[of_other] for name, cells in other.items()},
    )


def _table_of(dataset: Dataset, keep_outliers: bool, yielding: float) -> Table:
    """One dataset's counted trials, with the sign that the paradigm's analysis gives the person.

    The same force field amounts to a different rotation for each arm (see `force_fields`). So its
    angles are scaled to those of an arm with this `yielding`, which is the group's mean.
    """
    counted = is_counted(dataset.rows)
    rows = dataset.rows if counted.all() else dataset.rows[counted]
    series = Series.of(rows)
    # A flip that changes from trial to trial would hide how one task interferes with the other.
    sign = -1.0 if (numbers(rows, "analysis_flip", 1) < 0).all() else 1.0
    outliers = np.zeros(len(rows), bool) if keep_outliers else find_outliers(series)
    hand = np.where(outliers, np.nan, series.hand)
    rotation, noise = numbers(rows, "rotation_deg", 0), numbers(rows, "noise_deg", 0)
    # Rounding leaves exactly 0 where the rotation and the noise are all that acted.
    further_turn = wrapped(series.offset - rotation - noise).round(6)
    clamped, shown = ~np.isnan(series.clamp), series.seen
    scale, scheduled_clamp = sign, series.clamp
    if YIELDING in rows:
        scale *= yielding / rows[YIELDING].iloc[0]
        scheduled_clamp = np.zeros(len(rows))  # a channel is meant to allow no error
    rotation = wrapped(scale * rotation)
    # Each hand's own rotation turns a shared cursor by about half as much.
    scheduled_rotation = rotation + sign * wrapped(of_shared_cursor(rows, "rotation_deg")).mean(0)
    shift = np.hypot(any_numbers(rows, "shift_x_m", 0), any_numbers(rows, "shift_y_m", 0))
    has_mirror = np.isfinite(any_numbers(rows, "mirror_deg"))
    return {
        "day": rows["day"].to_numpy(),
        "trial": rows["trial"].to_numpy(),
        "target_deg": series.target,
        "hand_angle_deg": scale * hand,
        "rotation_deg": rotation,
        "clamp_deg": scale * series.clamp,
        "noise_deg": sign * noise,
        "further_turn": np.where(np.isnan(hand), np.nan, sign * further_turn),
        # Schedules are compared by the next three. This is the rotation or the clamp that was seen.
        "scheduled": np.select([~shown, clamped], [0, sign * scheduled_clamp], scheduled_rotation),
        "shift_m": np.where(series.closed_loop, shift, 0),
        # What the cursor did. 'closed' is closed-loop: it was seen, and followed the hand.
        "kind": np.select([~shown, clamped, has_mirror], ["unseen", "clamped", "mirror"], "closed"),
        "feedback": np.where(shown, "online", "none"),
        "clock_s": series.t_s,
        "cue": series.cue,  # a number for what tells tasks apart, such as the target's colour
        "outlier": outliers,
        "before": sign * numbers(rows, "imposed_before", 0),  # the last perturbation so far
        "sign": np.full(len(rows), sign),
        "part_of_day": numbers(rows, "sliced", 0),  # 1 if the dataset has only a part of this day
    }


def _number_places(tables: list[Table], ignores_day_numbers: bool) -> None:
    """Give each trial its `place` on the common axis.

    That follows from its day, how often the trial numbers have started again, and its number. Where
    a dataset has only a part of a day, those trials are numbered from 1.
    """
    keys = []
    for table in tables:
        days = np.unique(table["day"], return_inverse=True)[1]
        within_day = np.arange(len(days)) - np.searchsorted(days, days) + 1
        trials = np.where(table["part_of_day"], within_day, table["trial"])
        starts_again = (np.diff(trials, prepend=-np.inf) <= 0) & (np.diff(days, prepend=-1) == 0)
        keys.append(
            [days if ignores_day_numbers else table["day"], np.cumsum(starts_again), trials]
        )
    places = pd.DataFrame(np.hstack(keys).T).groupby([0, 1, 2]).ngroup().to_numpy()
    ends = np.cumsum([len(table["day"]) for table in tables])
    for table, their_places in zip(tables, np.split(places, ends[:-1]), strict=True):
        table["place"] = their_places
