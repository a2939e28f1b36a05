"""`Series`: one participant's trials as NumPy arrays, in the order in which they happened.

The models are fitted to a series, which is not a pandas Series. `Series.of` makes one from a table
of trials. It does so with the small functions above it, which read columns that a table may lack,
and which the rest of the package uses too.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from rig.analysis.align import wrapped
from rig.fit.coordinates import Array, Mask
from rig.models.model import AHEAD, Observation

MAX_DIRECTIONS = 36  # with more, targets are taken to the nearest multiple of DIRECTION_STEP
DIRECTION_STEP = 5


def numbers(rows: pd.DataFrame, name: str, otherwise: float = np.nan) -> Array:
    """Return a column, with `otherwise` where it is empty or absent."""
    if name not in rows:
        return np.full(len(rows), otherwise)
    cells = rows[name].to_numpy(np.float64, na_value=np.nan)
    return np.where(np.isnan(cells), otherwise, cells)


def any_numbers(rows: pd.DataFrame, name: str, otherwise: float = np.nan) -> Array:
    """As `numbers`, for a column that is not a standard one, and so may still be text."""
    if name in rows:
        rows = pd.to_numeric(rows[name], errors="coerce").to_frame()
    return numbers(rows, name, otherwise)


def is_counted(rows: pd.DataFrame) -> Mask:
    """Whether each row is the attempt that counts as its trial. Without the column, all are."""
    counted: Mask = numbers(rows, "counted", 1) == 1
    return counted


def cursor_was_seen(rows: pd.DataFrame) -> Mask:
    """Whether each trial showed a cursor: by `feedback_seen`, or else by the trial's settings."""
    seen: Mask = numbers(rows, "missed", 0) == 0
    if "feedback" in rows:
        seen &= (rows["feedback"] != "none").to_numpy()
        endpoint = (rows["feedback"] == "endpoint").to_numpy()
        for duration in ("endpoint_time_s", "feedback_time_s"):
            seen &= ~(endpoint & (numbers(rows, duration) == 0))
    if "feedback_seen" in rows:
        logged = rows["feedback_seen"]
        seen = np.where(logged.notna(), logged != "none", seen)
    return seen


def reported_aims(rows: pd.DataFrame) -> Array:
    """The aims that were reported before each reach, or NaN.

    A report after a reach is left out, since it says where the hand was felt to be.
    """
    reports = numbers(rows, "report_deg")
    if "report" in rows:
        reports[rows["report"].isin(["after"]).to_numpy()] = np.nan
    return reports


def target_directions(rows: pd.DataFrame) -> Array:
    """Each trial's target, from 0 up to 360. An empty cell takes the direction before it.

    Empty cells at the beginning take the first direction, and with none at all it is 90 (`AHEAD`).
    """
    targets = numbers(rows, "target_deg")
    if np.isnan(targets).any():
        targets = np.asarray(pd.Series(targets).ffill().bfill().fillna(AHEAD), np.float64)
    return rounded_directions(targets)


def rounded_directions(targets: Array) -> Array:
    """Directions from 0 up to 360, rounded more coarsely if there are very many."""
    targets = targets.round(1) % 360
    if len(np.unique(targets)) > MAX_DIRECTIONS:
        targets = (targets / DIRECTION_STEP).round() * DIRECTION_STEP % 360
    return targets


def cut_at_widest_gap(angles: Array) -> Array:
    """Move angles by multiples of 360, so that the circle is cut in the widest gap between them.

    A hand that goes from -179 on to 179 has then gone to -181, without a jump. 0 stays 0.
    """
    angles = wrapped(angles)
    if not (np.abs(angles) > 90).any():
        return angles
    around_circle = np.sort(np.r_[0, angles[~np.isnan(angles)] % 360, 360])
    last_before_gap = around_circle[np.diff(around_circle).argmax()]
    return np.where(angles % 360 > last_before_gap, angles % 360 - 360, angles % 360)


def running_median(values: Array, neighbours: int) -> Array:
    """The median of each value and this many `neighbours` on either side of it."""
    windows = sliding_window_view(np.pad(values, neighbours, "reflect"), 2 * neighbours + 1)
    return np.sort(windows)[:, neighbours]


@dataclass(frozen=True)
class Series:
    """The trials that one fit explains. Each array has a cell for each trial."""

    hand: Array  # in degrees from the target, less the baseline; NaN if there is no angle
    seen: Mask  # whether a cursor was seen
    offset: Array  # the angle from the hand to the cursor: the rotation plus any noise
    clamp: Array  # the cursor's fixed angle from the target; NaN unless it was clamped
    t_s: Array  # when the go cue came, counted through all the days
    cue: NDArray[np.intp]  # what tells tasks apart, such as the target's colour, numbered from 0
    target: Array  # the target's direction, from 0 up to 360
    rewarded: Array  # 1 or 0; NaN if no reward was on offer
    score: Array
    task_error: Array  # the cursor's angle from the target as it was last shown
    new_day: Mask  # whether a night lies before the trial
    baseline_error: float  # the standard error of the baseline
    trusted: Mask  # found to be no outlier among all the person's trials, before they were split
    aim: Array  # as reported before the reach; NaN if it was not
    no_aiming: Mask  # whether the participant was told to go straight for the target
    # In a force field: the relative standard error of how far the field pushes the hand aside.
    yielding_error: float = 0.0
    baseline_lost: bool = False  # the first day is absent, so the hand's zero must be fitted
    sign: float = 1.0  # -1 if the angles have been mirrored, for a mean

    @classmethod
    def of(cls, rows: pd.DataFrame) -> "Series":
        """Make a series from a table of trials that are in order.

        Some columns are not logged, but added by this package: `clock_s` by `inputs`, `trusted` by
        `splitting`, those of the baseline by `baselines`, and `yielding_error` by `force_fields`.
        """
        hand, clamp = numbers(rows, "hand_angle_deg"), numbers(rows, "clamp_deg")
        scheduled_offset = numbers(rows, "rotation_deg", 0) + numbers(rows, "noise_deg", 0)
        # A logged cursor also holds what a mirror or a shift did.
        logged_offset = numbers(rows, "cursor_angle_deg") - hand
        uses_settings = np.isnan(logged_offset) | ~np.isnan(clamp)
        cue = np.zeros(len(rows), np.intp)
        if "cue" in rows:
            cue = pd.factorize(rows["cue"], use_na_sentinel=False)[0]
        days = numbers(rows, "day", 1)
        return cls(
            hand=cut_at_widest_gap(hand - numbers(rows, "baseline_deg", 0)),
            seen=cursor_was_seen(rows),
            offset=wrapped(np.where(uses_settings, scheduled_offset, logged_offset)),
            clamp=wrapped(clamp),
            t_s=numbers(rows, "clock_s"),
            cue=cue,
            target=target_directions(rows),
            rewarded=numbers(rows, "rewarded"),
            score=numbers(rows, "score"),
            task_error=numbers(rows, "task_error_deg"),
            new_day=np.diff(days, prepend=days[:1]) != 0,
            baseline_error=float(numbers(rows, "baseline_error_deg", 0).max(initial=0)),
            trusted=numbers(rows, "trusted", 0) == 1,
            aim=cut_at_widest_gap(reported_aims(rows)),
            no_aiming=numbers(rows, "no_aiming", 0) == 1,
            yielding_error=float(numbers(rows, "yielding_error", 0).max(initial=0)),
            baseline_lost=bool(numbers(rows, "baseline_lost", 0).any()),
        )

    @cached_property
    def has_hand(self) -> Mask:
        """Whether the trial has a hand angle."""
        return ~np.isnan(self.hand)

    @cached_property
    def closed_loop(self) -> Mask:
        """Whether the trial was closed-loop: the cursor was seen, and followed the hand."""
        return self.seen & np.isnan(self.clamp)

    @cached_property
    def perturbation(self) -> Array:
        """The error that a reach straight to the target would have shown."""
        return np.where(self.closed_loop, self.offset, np.where(self.seen, self.clamp, 0.0))

    @cached_property
    def imposed(self) -> Array:
        """The perturbation, give or take 360 degrees, so that hand + imposed is the error seen.

        This matters only near half a turn. Under a rotation of 170, a hand at 20 sees an error of
        -170 and not 190, so what is imposed is -190. The median of neighbouring trials stands in
        for the hand, so that one stray reach does not change the side.
        """
        known = np.flatnonzero(self.has_hand)
        if not len(known) or np.abs(self.hand[known]).max() + np.abs(self.offset).max() < 180:
            return self.perturbation
        smooth_hand = np.interp(
            np.arange(len(self.hand)), known, running_median(self.hand[known], 1)
        )
        return np.where(
            self.closed_loop, wrapped(smooth_hand + self.offset) - smooth_hand, self.perturbation
        )

    @cached_property
    def error(self) -> Array:
        """The error that was seen, or `imposed` where that depends on an absent hand angle."""
        return np.where(
            self.closed_loop & self.has_hand, wrapped(self.hand + self.offset), self.imposed
        )

    @cached_property
    def observations(self) -> list[Observation]:
        """The trials one by one, with None for NaN, for models that step through them."""
        columns = {name: getattr(self, name) for name in Observation._fields}
        seen_offset = np.where(self.has_hand, self.error - self.hand, self.imposed)
        columns["offset"] = np.where(self.closed_loop, seen_offset, self.offset)
        cells = [
            np.where(pd.isna(column), np.array(None), column).tolist()
            for column in columns.values()
        ]
        return [Observation(*trial) for trial in zip(*cells, strict=True)]
