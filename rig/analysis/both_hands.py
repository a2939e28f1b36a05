"""Add the plain kinematic columns, such as `peak_speed_m_s`, where both hands may move.

Each hand has its own columns, such as `left_peak_speed_m_s`, which `rig.analysis.sides` adds. The
plain ones describe the same movement as `hand_angle_deg`: that of the one hand that moved, or the
mean of two hands that share a cursor, before any rotation or clamp. They are empty on a trial with
a cursor for each hand.
"""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from rig.analysis import kinematics
from rig.analysis.align import Array
from rig.analysis.kinematics import HandPath
from rig.paradigm.hands import CURSORS

Readings = tuple[Array, Array, Array]  # the times in seconds, and x and y in metres


def with_kinematics_of_both(
    trials: pa.Table, readings: Mapping[str, Readings], cutoff_hz: float
) -> pa.Table:
    """Return the trials with the plain kinematic columns added.

    `readings` has the keys 'left', 'right' and ''. The last holds the readings of whichever hand
    was in use. `cutoff_hz` is the cut-off of the filter that smooths them.
    """
    if not kinematics.has_reaches(trials):
        return trials
    paths = {
        side: HandPath(*of_hand, cutoff_hz) for side, of_hand in readings.items() if len(of_hand[0])
    }
    # The column `cursors` has this name if the paradigm uses 'cursors' for a value of its own.
    renamed = f"rig_{CURSORS.name}"
    cursors = trials[renamed if renamed in trials.column_names else CURSORS.name].to_pylist()
    is_one_handed = np.array([cell is None for cell in cursors], bool)
    is_shared = np.array([cell == "shared" for cell in cursors], bool)

    # An origin is the x and y from which a reach is measured: its start or, with `recentre`, where
    # the hand rested. A trial whose origin is NaN is not measured.
    origins = kinematics.origins(trials)
    origins[~is_one_handed] = np.nan
    measures = kinematics.measures(trials, paths.get(""), origins)
    if is_shared.any() and paths.keys() >= {"left", "right"}:
        origins = (kinematics.origins(trials, "left_") + kinematics.origins(trials, "right_")) / 2
        origins[~is_shared] = np.nan
        mean_path = _mean_path(paths["left"], paths["right"], cutoff_hz)
        measures[is_shared] = kinematics.measures(trials, mean_path, origins)[is_shared]
    return kinematics.with_measures(trials, measures)


def _mean_path(left: HandPath, right: HandPath, cutoff_hz: float) -> HandPath:
    """The point midway between the hands, at each time at which either has a reading."""
    t = np.union1d(left.t, right.t)
    x = (np.interp(t, left.t, left.x) + np.interp(t, right.t, right.x)) / 2
    y = (np.interp(t, left.t, left.y) + np.interp(t, right.t, right.y)) / 2
    return HandPath(t, x, y, cutoff_hz)
