"""Compute the angles and errors of a finished reach, as columns of its row.

Both the real reach and the rehearsal in `check` use these functions. Angles are taken where the
hand is at the distances `measure_at` and `measure_also_at` from the start.

A target may jump during a trial. The hand's and the cursor's angles count from the scheduled
target, which is where it was at first. The task error counts from where it was last shown.
"""

from math import dist
from typing import Any, NamedTuple

from rig import angles
from rig.engine.hands import XY
from rig.engine.parts.cursor import Map, hand_to_cursor
from rig.engine.reach.layout import RECTANGULAR_SHAPES, Target, targets_of
from rig.paradigm.settings import Settings


class HandAndCursor(NamedTuple):
    """The hand and its cursor at one moment, measured from the start."""

    hand: XY
    cursor: XY


def cursor_map(settings: Settings, scheduled: Settings | None = None) -> Map:
    """The function that turns the hand's (x, y) into the cursor's, with any clamp.

    `settings` are those that hold now. A clamp counts from the target in `scheduled`, the settings
    with which the trial began, so the cursor does not follow a target that jumps.
    """
    clamp = settings["clamp"]
    scheduled = scheduled or settings
    if clamp is None:
        return hand_to_cursor(settings)
    direction = scheduled["target"]
    if settings["clamp_target"]:
        directions = {target.name: target.direction for target in targets_of(scheduled)}
        direction = directions.get(settings["clamp_target"], direction)
    return hand_to_cursor(settings, direction + clamp)


def angle_columns(
    settings: Settings,
    first: HandAndCursor,
    second: HandAndCursor | None,
    target_deg: float,
    shown_deg: float,
) -> dict[str, Any]:
    """The columns of the hand's and the cursor's angles, and of the reward zone.

    `first` is taken at `measure_at`, and `second` at `measure_also_at` if that is set. `target_deg`
    is the target's direction as it was scheduled, and `shown_deg` as it was last shown.
    """
    cursor_deg = angles.direction(*first.cursor)
    zone = settings["reward_zone"]
    row: dict[str, Any] = {
        "hand_angle_deg": angles.wrap(angles.direction(*first.hand) - target_deg),
        "cursor_angle_deg": angles.wrap(cursor_deg - target_deg),
        "task_error_deg": angles.wrap(cursor_deg - shown_deg),
    }
    if zone:
        # Measured from the low end, so that a zone may reach across 180 degrees. The rounding lets
        # an angle that is exactly on an edge count as inside on every computer.
        low, high = zone
        above_low = round(row["cursor_angle_deg"] - low, 9) % 360
        row["in_zone"] = int(round(above_low, 9) <= round(high - low, 9))
    if second:
        row["hand_angle_2_deg"] = angles.wrap(angles.direction(*second.hand) - target_deg)
        row["cursor_angle_2_deg"] = angles.wrap(angles.direction(*second.cursor) - target_deg)
    return row


def end_columns(settings: Settings, end: HandAndCursor, target: Target) -> dict[str, Any]:
    """The columns that follow from the movement's end, and from its target as last shown."""
    error = dist(end.cursor, target.position)
    if settings["ends_by"] == "target":
        on_target = True
    elif target.name and target.shape in RECTANGULAR_SHAPES:  # only those of `targets` have names
        on_target = target.area.contains(*end.cursor)
    else:
        on_target = round(error, 9) <= target.radius
    x, y = end.hand
    return {"end_x_m": x, "end_y_m": y, "end_error_m": error, "on_target": int(on_target)}
