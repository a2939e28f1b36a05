"""Measure each reach's movement onset, peak speed and path length, from the device's readings.

`with_kinematics` adds these columns when a session's table of trials is made. `HandPath` smooths
the readings and measures one reach. A reach's origin is the position from which its direction
counts: the centre of the start circle or, with the setting `recentre`, where the hand was when the
target appeared.
"""

from functools import lru_cache
from math import nan

import numpy as np
import pyarrow as pa

from rig import angles
from rig.analysis.align import Array, numbers
from rig.analysis.arrays import number_array
from rig.engine.hands import REST_S
from rig.errors import InputError
from rig.paradigm.settings import Column

CUTOFF_HZ = 10.0  # of the low-pass filter that smooths the hand's path
CUTOFF_RANGE_HZ = (2.0, 100.0)
GRID_HZ = 1000.0  # the readings are interpolated at this rate before they are filtered
ONSET_SHARE = 0.05  # a movement's onset is where its speed rises through this share of its peak
EARLY_S = 0.3  # the onset may lie so long before the go cue, in someone who anticipates
# A filter distorts the two ends of a signal. So the stretch that is filtered extends beyond the
# reach on each side, by this many periods of the cut-off frequency.
SETTLE_PERIODS = 3


def columns(cutoff_hz: float = CUTOFF_HZ) -> tuple[Column, ...]:
    """Describe the columns that `with_kinematics` adds."""
    how = f"Zero-phase Butterworth filter, {cutoff_hz:g} Hz."
    docs = {
        "kinematic_onset_s": f"When the hand's speed rose through {ONSET_SHARE:.0%} of its peak.",
        "kinematic_reaction_time_s": "From the go cue to kinematic_onset_s.",
        "peak_speed_m_s": "The hand's highest speed between the movement's start and end.",
        "peak_speed_time_s": "When that was.",
        "peak_speed_angle_deg": "The hand's direction then, from the scheduled target.",
        "path_length_m": "The hand's path from kinematic_onset_s to the movement's end.",
    }
    return tuple(Column(name, f"{doc} {how}") for name, doc in docs.items())


def check_cutoff(cutoff_hz: float) -> float:
    """Return the filter's cut-off, or refuse one that is out of range."""
    low, high = CUTOFF_RANGE_HZ
    if not low <= cutoff_hz <= high:
        hint = f"Keep it from {low:g} to {high:g} Hz."
        raise InputError(f"A cut-off of {cutoff_hz:g} Hz is not possible.", hint)
    return cutoff_hz


def with_kinematics(
    trials: pa.Table, t: Array, x: Array, y: Array, cutoff_hz: float = CUTOFF_HZ
) -> pa.Table:
    """Add each reach's kinematic measures to a session's trials.

    `t`, `x` and `y` are the whole session's readings. A row without a finished reach gets
    empty cells, and a table without reaches gets no columns.
    """
    if not has_reaches(trials):
        return trials
    hand = HandPath(t, x, y, cutoff_hz) if len(t) else None
    return with_measures(trials, measures(trials, hand, origins(trials)))


def has_reaches(trials: pa.Table) -> bool:
    """Whether these trials have the columns of a reach."""
    return {"movement_start_s", "movement_end_s"} <= set(trials.column_names)


def _side_by_side(trials: pa.Table, *names: str) -> Array:
    """These columns as one array, with a row for each trial. An absent column or cell is NaN."""
    return np.column_stack([numbers(trials, name) for name in names])


def origins(trials: pa.Table, prefix: str = "") -> Array:
    """The x and y of each reach's origin. A `prefix` of 'left_' or 'right_' chooses that hand's."""
    recentred = _side_by_side(trials, f"{prefix}origin_x_m", f"{prefix}origin_y_m")
    starts = np.nan_to_num(_side_by_side(trials, f"{prefix}start_x_m", f"{prefix}start_y_m"))
    return np.where(np.isnan(recentred), starts, recentred)


def measures(trials: pa.Table, hand: "HandPath | None", origin_of_each: Array) -> Array:
    """Return a row of measures for each trial, in the order of `columns`.

    `origin_of_each` has a row of x and y for each trial. A trial's measures are all NaN if it has
    no finished reach, no reading or no origin.
    """
    times = _side_by_side(trials, "go_s", "movement_start_s", "movement_end_s")
    arguments = np.column_stack([times, numbers(trials, "target_deg"), origin_of_each])
    measured = np.full((len(trials), len(columns())), nan)
    if hand:
        is_incomplete = np.isnan(times).any(axis=1) | np.isnan(origin_of_each).any(axis=1)
        for row in np.flatnonzero(~is_incomplete):
            measured[row] = hand.measure(*arguments[row].tolist())
    # A trial has no reaction time if a robot pushed the hand out of the start.
    if "reaction_time_s" in trials.column_names:
        reaction_column = [column.name for column in columns()].index("kinematic_reaction_time_s")
        measured[np.isnan(numbers(trials, "reaction_time_s")), reaction_column] = nan
    return measured


def with_measures(trials: pa.Table, measured: Array) -> pa.Table:
    """Add the result of `measures` as columns, except where the paradigm has one of that name."""
    present = set(trials.column_names)
    for column, cells in zip(columns(), measured.T, strict=True):
        if column.name not in present:
            trials = trials.append_column(column.name, number_array(cells))
    return trials


@lru_cache(maxsize=8)
def _gain(size: int, cutoff_hz: float) -> Array:
    """How much of each frequency the filter lets through, for a Fourier transform of this size.

    The filter is a second-order Butterworth that is run forwards and backwards, so it delays
    nothing. It is applied to the spectrum because scipy.signal takes a second to import, which
    every load of a session would have to wait for.
    """
    corner = np.tan(np.pi * cutoff_hz / GRID_HZ)
    gain: Array = 1 / (1 + (np.tan(np.pi * np.fft.rfftfreq(size)) / corner) ** 4)
    return gain


def _lengths(steps: Array) -> Array:
    """The length of each step, from a row of x and a row of y. np.hypot is much slower."""
    lengths: Array = np.sqrt(steps[0] ** 2 + steps[1] ** 2)
    return lengths


class HandPath:
    """One hand's path through a whole session, from which single reaches are measured.

    It is made from the readings' times in seconds, and their x and y in metres.
    """

    def __init__(self, t: Array, x: Array, y: Array, cutoff_hz: float) -> None:
        # Of readings that arrived together, only the last was taken at about that time.
        t = np.maximum.accumulate(t)
        is_last_at_its_time = np.append(np.diff(t) > 0, True)
        if not is_last_at_its_time.all():
            t, x, y = t[is_last_at_its_time], x[is_last_at_its_time], y[is_last_at_its_time]
        # A mouse or pen sends nothing while it rests. So a reading is added just before the end of
        # each gap of over REST_S, at the place where the hand had stopped.
        gaps = np.diff(t)
        rests = np.flatnonzero(gaps > REST_S)
        if len(rests):
            has_short_gaps = len(rests) < len(gaps)
            normal_gap_s = np.median(gaps[gaps <= REST_S]) if has_short_gaps else REST_S / 2
            t = np.insert(t, rests + 1, t[rests + 1] - normal_gap_s)
            x, y = (np.insert(axis, rests + 1, axis[rests]) for axis in (x, y))
        self.t, self.x, self.y = t, x, y
        self._margin_s = SETTLE_PERIODS / cutoff_hz
        self._cutoff_hz = cutoff_hz

    def smooth(self, begin_s: float, end_s: float) -> tuple[Array, Array]:
        """Return evenly spaced times that cover this stretch, and the smoothed x and y (rows)."""
        t = np.arange(begin_s - self._margin_s, end_s + self._margin_s, 1 / GRID_HZ)
        first, last = self.t.searchsorted((t[0], t[-1]))
        near = slice(max(first - 1, 0), last + 1)
        path = np.array([np.interp(t, self.t[near], axis[near]) for axis in (self.x, self.y)])
        size = 2 ** len(t).bit_length()  # the Fourier transform is quickest on a power of two
        # The transform treats the path as if it repeated. So the straight line from its first point
        # to its last is taken off, to leave no jump, and is put back after the filtering.
        slopes = (path[:, -1:] - path[:, :1]) / (len(t) - 1)
        line = path[:, :1] + slopes * np.arange(len(t))
        smoothed = np.fft.irfft(np.fft.rfft(path - line, size) * _gain(size, self._cutoff_hz))
        return t, smoothed[:, : len(t)] + line

    def measure(
        self, go_s: float, start_s: float, end_s: float, target_deg: float, x0: float, y0: float
    ) -> tuple[float, ...]:
        """Measure one reach, and return the values in the order of `columns`.

        The times are those of the go cue, and of the movement's start and end. `target_deg` is the
        target's direction, and (x0, y0) is the reach's origin.
        """
        t, path = self.smooth(go_s - EARLY_S, end_s)
        travelled = np.zeros(len(t))
        travelled[1:] = _lengths(path[:, 1:] - path[:, :-1]).cumsum()
        # A speed is taken between a point's two neighbours, so the first and the last have none.
        speed = np.zeros(len(t))
        speed[1:-1] = _lengths((path[:, 2:] - path[:, :-2]) / (2 / GRID_HZ))
        first, last = t.searchsorted((start_s, end_s))
        peak = first + int(speed[first : max(last, first + 1)].argmax())
        threshold = ONSET_SHARE * speed[peak]
        # The onset is sought backwards from where the hand left the start, so that an earlier
        # twitch is not taken for it.
        first_fast = first + int((speed[first:] >= threshold).argmax())
        slow_before = np.flatnonzero(
            (speed[:first_fast] < threshold) & (t[:first_fast] >= go_s - EARLY_S)
        )
        onset = length = nan
        if len(slow_before):
            rise = slice(slow_before[-1], slow_before[-1] + 2)
            onset = float(np.interp(threshold, speed[rise], t[rise]))
            at_onset, at_end = np.interp((onset, end_s), t, travelled).tolist()
            length = abs(at_end - at_onset)
        angle = angles.wrap(angles.direction(path[0, peak] - x0, path[1, peak] - y0) - target_deg)
        return onset, onset - go_s, speed[peak], t[peak], angle, length
