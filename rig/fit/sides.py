"""Choose the hand to fit, in a table of trials in which both hands move.

Such a table has columns like `left_hand_angle_deg` and `left_rotation_deg`. The user chooses a hand
with `--column hand_angle_deg=left_hand_angle_deg`.
"""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from rig.errors import InputError, Option, Place, Remedy
from rig.fit.coordinates import Array, Mask
from rig.fit.series import any_numbers
from rig.paradigm.hands import SIDES, side_names

HAND_ANGLE = "hand_angle_deg"


def of_chosen_hand(
    trials: pd.DataFrame,
    mapping: Mapping[str, str],
    needs: Mapping[str, Collection[str]],
    place: Place,
) -> pd.DataFrame:
    """The trials on which the chosen hand moved, with its columns under their plain names.

    `mapping` holds the user's `--column` options, in which a minus sign reverses a column. `needs`
    lists the columns that each model must have. Raises InputError if each hand has a cursor or a
    force field, the angle is needed, and no hand is chosen.
    """
    # The columns of which each hand has a copy, without 'left_' or 'right_' in front.
    names = side_names([str(name) for name in trials.columns])
    if not names:
        return trials
    for side in SIDES:
        if mapping.get(HAND_ANGLE, "").removeprefix("-") == f"{side}_{HAND_ANGLE}":
            of_hand = {name: trials[f"{side}_{name}"] for name in names}
            moved = of_hand["target_deg"].notna()
            # The copy joins the columns up again, or pandas would warn of a fragmented table.
            return trials.assign(**of_hand)[moved].copy()
    is_needed = any(HAND_ANGLE in columns for columns in needs.values())
    if is_needed and HAND_ANGLE not in mapping and (problem := _why_to_choose(trials)):
        choices = (Option("columns", f"{HAND_ANGLE}={side}_{HAND_ANGLE}") for side in SIDES)
        raise InputError(problem, Remedy("Choose a hand with {} or {}.", *choices), place)
    return trials


def of_shared_cursor(trials: pd.DataFrame, name: str) -> Array:
    """Each hand's own cells of a column, in two rows. They are 0 unless the cursor was shared."""
    cells = np.array([any_numbers(trials, f"{side}_{name}", 0) for side in SIDES])
    return np.where(_has_cursors(trials, "shared"), cells, 0)


def _why_to_choose(trials: pd.DataFrame) -> str | None:
    """Why the columns without a prefix do not show what was learned, if they do not."""
    if _has_cursors(trials, "separate").any():
        return "Each hand has a cursor, and so an angle, of its own."
    if of_shared_cursor(trials, "curl_ns_m").any():
        return "A force field acts on each hand by itself, and not on the cursor that they share."
    return None


def _has_cursors(trials: pd.DataFrame, kind: str) -> Mask:
    """Whether each trial's `cursors` is of this kind, 'separate' or 'shared'."""
    # The column has the first name if the paradigm uses 'cursors' for a value of its own.
    name = "rig_cursors" if "rig_cursors" in trials else "cursors"
    if name not in trials:
        return np.zeros(len(trials), bool)
    return trials[name].isin([kind]).to_numpy()
