"""Analyse each hand by itself, in a paradigm in which both hands move.

Such a table has columns like `left_hand_angle_deg`. In a *view* of the left hand, that column is
called plain `hand_angle_deg`. So code that analyses the trials of one hand can be given either
hand's view. `side_names` gives those plain names, and a `side` is 'left' or 'right'.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from rig.analysis.align import COLUMNS, aligned, bias
from rig.paradigm.hands import side_names


def for_each_hand(
    trials: pa.Table, add: Callable[[pa.Table, str], pa.Table], measures: Collection[str]
) -> pa.Table:
    """Add columns for each hand, if each has columns of its own.

    `add` is given one hand's view and its side, and returns that view with more columns. Of those,
    the `measures` are kept, with the side before their names.
    """
    if not side_names(trials.column_names):
        return trials
    for side in ("left", "right"):
        extended = add(view_of(trials, side, without=measures), side)
        for name in extended.column_names:
            if name in measures and f"{side}_{name}" not in trials.column_names:
                trials = trials.append_column(f"{side}_{name}", extended[name])
    return trials


def aligned_with_each_hand(
    trials: pa.Table,
    info: Mapping[str, Any],
    earlier: pa.Table | None = None,
    *,
    may_use_own_baseline: bool = True,
) -> pa.Table:
    """Add the aligned columns as `aligned` does, and each hand's own if both hands may move.

    `info` is the session's session.json, and `earlier` the trials of the participant's first day
    with a baseline. Without `may_use_own_baseline`, this session's baseline never stands in for it.
    """

    def align_one_hand(view: pa.Table, side: str) -> pa.Table:
        earlier_view = None if earlier is None else view_of(earlier, side)
        return aligned(view, info, earlier_view, may_use_own_baseline=may_use_own_baseline)

    # Both hands share a trial's bin and level.
    columns_of_each_hand = {column.name for column in COLUMNS} - {"bin", "baseline_level"}
    trials = aligned(trials, info, earlier, may_use_own_baseline=may_use_own_baseline)
    return for_each_hand(trials, align_one_hand, columns_of_each_hand)


def has_baseline(trials: pa.Table, block: str) -> bool:
    """Whether this block has a counted reach with an angle, of the hand in use or either hand."""
    columns = (f"{hand}hand_angle_deg" for hand in ("", "left_", "right_"))
    return any(not np.isnan(bias(trials, block, column)) for column in columns)


def view_of(trials: pa.Table, side: str, without: Iterable[str] = ()) -> pa.Table:
    """Return the trials with this hand's columns under their plain names, less those `without`."""
    columns = dict(zip(trials.column_names, trials.columns, strict=True))
    columns |= {name: columns[f"{side}_{name}"] for name in side_names(trials.column_names)}
    for name in without:
        columns.pop(name, None)
    return pa.table(columns)
