"""Choose the hand to fit, in a table of trials in which both hands move.

Such a table has columns like `left_hand_angle_deg` and `left_rotation_deg`. The user chooses a hand
with `--column hand_angle_deg=left_hand_angle_deg`.
"""

from collections.abc import Collection, Mapping

import pandas as pd

from rig.errors import InputError, Option, Place, Remedy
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
    lists the columns that each model must have. Raises InputError if each hand has a cursor, the
    angle is needed, and no hand is chosen.
    """
    # The columns of which each hand has a copy, without 'left_' or 'right_' in front.
    names = side_names([str(name) for name in trials.columns])
    if not names:
        return trials
    for side in SIDES:
        if mapping.get(HAND_ANGLE, "").removeprefix("-") == f"{side}_{HAND_ANGLE}":
            of_hand = {name: trials[f"{side}_{name}"] for name in names}
            moved = of_hand["target_deg"].notna()
            return trials.assign(**of_hand)[moved]
    is_needed = any(HAND_ANGLE in columns for columns in needs.values())
    has_two_cursors = "cursors" in trials and (trials["cursors"] == "separate").any()
    if is_needed and has_two_cursors and HAND_ANGLE not in mapping:
        choices = (Option("columns", f"{HAND_ANGLE}={side}_{HAND_ANGLE}") for side in SIDES)
        remedy = Remedy("Choose a hand with {} or {}.", *choices)
        raise InputError("Each hand has a cursor, and so an angle, of its own.", remedy, place)
    return trials
