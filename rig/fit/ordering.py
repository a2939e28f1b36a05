"""Put the rows of one session in the order in which its trials were run.

A model learns from one trial to the next, so the order matters, and another lab's table may be
sorted in any way. If the trials are numbered through the session, `in_trial_order` sorts by that.
If the numbers start again in each *part*, such as a block, `in_run_order` finds the order. A part
is named by its values in the columns `part_columns`. `by` names the columns whose levels are fitted
separately.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rig.errors import InputError, Option, Remedy
from rig.fit.series import is_counted, numbers

MAX_TRIALS = 100_000  # of one session, with the skipped numbers included
_LEAST_GAP_S = 0.5  # trials that begin closer together were timed by different clocks
# The columns that stay empty in a row that is added for a skipped trial.
_OUTCOMES = (
    "hand_angle_deg", "cursor_angle_deg", "task_error_deg", "noise_deg", "rewarded", "score",
    "onset_s", "go_s", "feedback_s", "clock_s", "trace", "rms_error_m", "report_deg",
    "lateral_error_m", "expected_curl_ns_m",
)  # fmt: skip


def in_trial_order(rows: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Sort one session, and add a row without outcomes for each trial that its numbers skip."""
    who = rows["participant"].iloc[0]
    if "trial" not in rows or rows["trial"].isna().all():
        rows = rows.assign(trial=np.arange(1.0, len(rows) + 1))
    sort_columns = [name for name in ("trial", "attempt") if name in rows]
    if rows.duplicated(sort_columns).any():
        part_columns = list(dict.fromkeys([*by, *(["block"] if "block" in rows else [])]))
        _refuse_repeats(rows, [*sort_columns, *part_columns], who)
        rows = in_run_order(rows, part_columns, by)
        next_in_same_part = np.diff(_part_numbers(rows, part_columns), append=-1) == 0
    else:
        rows = rows.sort_values(sort_columns)
        next_in_same_part = np.ones(len(rows), bool)
    trials = numbers(rows, "trial")
    # Each row stands for itself, and for the numbers that are skipped after it.
    copies = np.where(next_in_same_part, np.diff(trials, append=trials[-1]), 1).clip(1)
    if copies.sum() > MAX_TRIALS:
        problem = f"{who}'s trials span over {MAX_TRIALS} numbers."
        raise InputError(problem, "Number them 1, 2, 3 and so on, or split the file.")
    rows = rows.reset_index(drop=True)
    if (copies > 1).any():
        # A skipped trial is taken to have had the schedule of the one before it.
        rows = rows.loc[rows.index.repeat(copies.astype(int))]
        copy_number = rows.groupby(level=0).cumcount().to_numpy()
        rows = rows.reset_index(drop=True)
        rows["trial"] += copy_number
        for name in (name for name in _OUTCOMES if name in rows):
            rows[name] = rows[name].mask(copy_number > 0)
    return rows


def in_run_order(
    rows: pd.DataFrame, part_columns: Sequence[str], by: Sequence[str] = ()
) -> pd.DataFrame:
    """Order a session in which each part, such as a block, numbers its own trials.

    The trials' times give the order. Without times, the rows' own order is kept, unless they seem
    to have been sorted by trial number, which is refused. The levels of `by` are analysed
    separately, so their order among themselves does not matter.
    """
    rows = _by_time(rows, part_columns)
    counted = rows[is_counted(rows)]
    if not part_columns:
        return rows
    restart_text = (
        f"{rows['participant'].iloc[0]}'s trial numbers start again in each {part_columns[-1]}"
    )
    remedy = "Sort the rows as the trials were run, or number the trials through the session."
    if (counted.groupby(list(part_columns), dropna=False)["trial"].diff() < 0).any():
        raise InputError(f"{restart_text}, and are not in order.", remedy)
    for _, of_level in counted.groupby(_part_numbers(counted, by)):
        if _is_sorted_by_trial(of_level, part_columns):
            problem = (
                f"{restart_text}, and the rows go by trial, "
                f"so that the {part_columns[-1]}s take turns. "
                "The order in which the trials were run is not known."
            )
            in_turns = "If they really were run in turns, as the rows stand, add {}."
            raise InputError(problem, Remedy(f"{remedy} {in_turns}", Option("columns", "trial=")))
    return rows


def _part_numbers(rows: pd.DataFrame, part_columns: Sequence[str]) -> np.ndarray:
    """Number each row's combination of these columns."""
    if not part_columns:
        return np.zeros(len(rows), int)
    return rows.groupby(list(part_columns), dropna=False, sort=False).ngroup().to_numpy()


def _by_time(rows: pd.DataFrame, part_columns: Sequence[str]) -> pd.DataFrame:
    """Sort the rows by when they began, if one clock timed all the parts."""
    for name in (name for name in ("go_s", "onset_s") if name in rows):
        times = numbers(rows, name)
        if (np.diff(np.sort(times[~np.isnan(times)])) < _LEAST_GAP_S).any():
            continue
        table = pd.DataFrame({"time": times, "trial": numbers(rows, "trial")})
        table = table.assign(part=_part_numbers(rows, part_columns)).sort_values(
            "trial", kind="stable"
        )
        # A trial without a time stays beside its neighbour in its part.
        table["time"] = table.groupby("part")["time"].ffill()
        table["time"] = table.groupby("part")["time"].bfill()
        if table["time"].notna().all():
            return rows.iloc[table.sort_values("time", kind="stable").index]
    return rows


def _is_sorted_by_trial(rows: pd.DataFrame, part_columns: Sequence[str]) -> bool:
    """Whether the rows seem to be sorted by trial number, so that the parts take turns.

    That is so if two parts overlap, and both lie entirely within a run of rows whose trial numbers
    never fall.
    """
    run_number = np.cumsum(np.diff(numbers(rows, "trial"), prepend=-np.inf) < 0)
    spans = (
        pd.Series(np.arange(len(rows)))
        .groupby(_part_numbers(rows, part_columns))
        .agg(["min", "max"])
    )
    within_one_run = spans[run_number[spans["min"]] == run_number[spans["max"]]]
    return bool((within_one_run["min"] < within_one_run["max"].cummax().shift()).any())


def _refuse_repeats(rows: pd.DataFrame, names: list[str], who: str) -> None:
    """Refuse two counted rows that none of these columns tells apart."""
    counted = rows[is_counted(rows)]
    twice = counted[counted.duplicated(names)]
    if len(twice):
        problem = f"{who} has trial {twice['trial'].iloc[0]:g} more than once."
        hint = Remedy(
            "Say what tells the rows apart, as with {} or {}.",
            Option("columns", "participant=THEIRS"),
            Option("by", "COLUMN"),
        )
        raise InputError(problem, hint)
