"""Simulate a learner on a table of trials, with the engine and the participant of a dry run.

`simulate` turns each row into a `ReachToSimulate`, which holds one trial's settings, and has the
engine run them in order. A row's `cue` tells two tasks apart, and is shown as the target's colour.
`no_aiming` is 1 where the instructions say to go straight for the target. A report is the direction
that the participant gives: their aim before the reach, or their felt hand after it.
"""

from typing import Any

import numpy as np
import pandas as pd

from rig.errors import InputError, Place
from rig.fit.clocks import day_starts, warn_of_unclear_clock
from rig.fit.columns import as_text, with_standard_names, with_standard_types
from rig.fit.inputs import with_default_columns
from rig.fit.lookalikes import refuse_lookalikes
from rig.fit.series import cursor_was_seen, numbers
from rig.models.model import AHEAD, LearningModel
from rig.models.registry import allowed, make_learner, register
from rig.running.listed import ReachToSimulate, simulate_reaches

# Results that the schedule may have from a real session, and that are dropped.
_OUTCOMES = ["hand_angle_deg", "cursor_angle_deg", "task_error_deg", "baseline_deg"]
# The results that are added besides the hand's angle, each where the table has this column.
# A fit cannot tell what a mirror did from the other columns, so it needs the cursor's angle.
_ADDED_WITH = {
    "report_deg": "report",
    "cursor_angle_deg": "mirror_deg",
    "rewarded": "reward_low_deg",
}


def simulate(
    learner: str | type[LearningModel],
    schedule: pd.DataFrame,
    seed: int = 0,
    allow_code: bool = False,
) -> pd.DataFrame:
    """Return the schedule with `hand_angle_deg` filled in, and `rewarded` if it has a reward zone.

    It reads `rotation_deg`, `clamp_deg`, `mirror_deg`, `noise_deg`, `feedback`, `target_deg`,
    `day`, `go_s`, `cue`, `reward_low_deg`, `reward_high_deg`, `score` and `no_aiming`. Where
    `report` is `before` or `after`, it fills in `report_deg`. With `mirror_deg`, it adds
    `cursor_angle_deg`.
    """
    # Either way, this is the text that names the learner, as after --learner.
    spec = allowed(learner, allow_code) if isinstance(learner, str) else register(learner)
    model = make_learner(spec, seed)
    schedule = schedule.drop(columns=_OUTCOMES, errors="ignore")
    rows = with_standard_names(schedule, {}, Place())
    # Refuse a column that seems to be a standard one under another name, other than these three.
    refuse_lookalikes(rows, ["participant", "trial", "hand_angle_deg"], [], Place())
    rows = with_default_columns(
        with_standard_types(rows.assign(hand_angle_deg=0.0), Place()), "simulated"
    )
    if "go_s" in model.needs and np.isnan(numbers(rows, "go_s")).any():
        raise InputError(f"{model.name} needs the time of each trial.", "Add a go_s column.")
    if "go_s" in model.needs:
        warn_of_unclear_clock(rows)
    result_rows = simulate_reaches(model, _reaches(rows))
    added = ["hand_angle_deg", *(name for name, cause in _ADDED_WITH.items() if cause in rows)]
    return schedule.assign(
        **{name: np.array([row[name] for row in result_rows], float) for name in added}
    )


def _reaches(rows: pd.DataFrame) -> list[ReachToSimulate]:
    """Read each row as a reach."""
    # A row without a time takes that of a neighbour on its day.
    days = numbers(rows, "day")
    go_s = pd.Series(numbers(rows, "go_s")).groupby(days).ffill().groupby(days).bfill().fillna(0)
    times = day_starts(rows) + go_s.to_numpy()  # in seconds, counted on through all the days
    cues = rows.get("cue", rows.get("target_color", pd.Series("", rows.index)))
    reports = as_text(rows["report"]) if "report" in rows else [""] * len(rows)
    # The engine takes a trial's noise as an angle, followed by a shift in x and y.
    noises = _cells(rows, "noise_deg")
    columns = {
        "target": numbers(rows, "target_deg", AHEAD).tolist(),
        "target_color": [str(cue) for cue in cues],
        "rotation": numbers(rows, "rotation_deg", 0).tolist(),
        "clamp": _cells(rows, "clamp_deg"),
        "mirror": _cells(rows, "mirror_deg"),
        "noise": [None if angle is None else (angle, 0.0, 0.0) for angle in noises],
        "feedback": ["endpoint" if seen else "none" for seen in cursor_was_seen(rows)],
        "reward_zone": _reward_zones(rows),
        "score": _cells(rows, "score"),
        "report": [when if when in ("before", "after") else None for when in reports],
        "no_aiming": (numbers(rows, "no_aiming", 0) == 1).tolist(),
        "t_s": times.tolist(),
    }
    in_field_order = (columns[name] for name in ReachToSimulate._fields)
    return [ReachToSimulate(*cells) for cells in zip(*in_field_order, strict=True)]


def _reward_zones(rows: pd.DataFrame) -> list[tuple[float, float] | None]:
    """Each row's reward zone, or None where it has none."""
    zones: list[tuple[float, float] | None] = []
    ends = _cells(rows, "reward_low_deg"), _cells(rows, "reward_high_deg")
    for low, high in zip(*ends, strict=True):
        if (low is None) != (high is None) or (low is not None and low > high):
            hint = "Give both ends, the low one first. Across 180, write as in 170 and 190."
            raise InputError(f"Row {len(zones) + 1} has no usable reward zone.", hint)
        zones.append(None if low is None else (low, high))
    return zones


def _cells(rows: pd.DataFrame, name: str) -> list[Any]:
    """A column's numbers, with None where it is empty or absent."""
    return [None if np.isnan(cell) else cell for cell in numbers(rows, name).tolist()]
