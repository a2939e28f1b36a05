"""Work out when each day of a table began, on a clock that runs through all the days.

Models that forget with time need this. A table's `go_s`, the time of each go cue in seconds, may
start again on each day, and the days are then taken to begin 24 h apart. Or it may run on through
the nights, and is then that clock itself.
"""

import logging
from collections.abc import Iterator
from typing import Literal

import numpy as np
import pandas as pd

from rig.fit.coordinates import Array
from rig.fit.series import numbers
from rig.fit.sessions import DAY_S
from rig.models.model import NIGHT_S

Clock = Literal["starts again", "runs on", "unclear"]
_HOUR_S = 3600.0  # a session's first trial comes sooner than this after its start
_log = logging.getLogger("reachrig")


def day_starts(table: pd.DataFrame) -> Array:
    """The seconds to add to each row's `go_s`, so that it counts through all the days."""
    starts = (numbers(table, "day", 1) - 1) * DAY_S
    for rows, clock in _clocks(table):
        if clock == "runs on":
            starts[rows] = 0.0
    return starts


def warn_of_unclear_clock(table: pd.DataFrame) -> None:
    """Warn if someone's `go_s` could as well run on through the nights as start again."""
    unclear = [rows[0] for rows, clock in _clocks(table) if clock == "unclear"]
    if unclear:
        first = table["participant"].iloc[unclear[0]]
        _log.warning(
            "The go_s of %s rises from each day to the next, but may be a time of day or a clock "
            "that runs on. The days were taken to begin 24 h apart. To give the true times, count "
            "go_s from the first trial of the first day, or leave out the day column.",
            first if len(unclear) == 1 else f"{first} and {len(unclear) - 1} more",
        )


def _clocks(table: pd.DataFrame) -> Iterator[tuple[np.ndarray, Clock]]:
    """For each person with times on several days, give their row numbers and kind of clock."""
    times = pd.DataFrame({"day": numbers(table, "day", 1), "go_s": numbers(table, "go_s")})
    if times.dropna()["day"].nunique() < 2:
        return
    person_keys = [table[name].to_numpy() for name in ("participant", "paradigm")]
    for _, their_times in times.groupby(person_keys, dropna=False, sort=False):
        days = their_times.dropna().groupby("day")["go_s"].agg(["min", "max"])
        if len(days) > 1:
            yield (
                their_times.index.to_numpy(),
                _clock_of(days["min"].to_numpy(), days["max"].to_numpy()),
            )


def _clock_of(first_s: Array, last_s: Array) -> Clock:
    """Tell how `go_s` counts, from its first and its last value on each day."""
    gaps = first_s[1:] - last_s[:-1]
    if gaps.min() < 0 or gaps.max() < _HOUR_S:  # it goes back, or it holds no night at all
        return "starts again"
    # A time of day may be later on each day too, but it stays under 24 h and begins far from 0.
    may_be_time_of_day = first_s[0] > _HOUR_S and last_s[-1] < DAY_S
    # NIGHT_S is the shortest gap between trials that counts as a night.
    return "runs on" if gaps.max() >= NIGHT_S and not may_be_time_of_day else "unclear"
