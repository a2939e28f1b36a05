"""The settings and columns that every task with a target and a cursor has.

`MARKS` are the settings of how the target and the cursor are drawn, and `FEEDBACK` says when the
cursor is seen. `OFFSET_COLUMNS` log the two offsets that a trial may put between the hand and the
cursor: random `noise`, and the new start that `recentre` chooses.

The second argument of a `Setting` is the kind of value that it takes. `Off(kind)` also allows the
word `off`. The third argument is its default, with lengths in metres. With `logged="always"`, the
table of trials has its column even if the value never varies.
"""

from typing import Any

from rig.engine import looks
from rig.engine.scene import Item
from rig.paradigm import kinds
from rig.paradigm.settings import SHAPES, Column, Setting, Settings

_SHAPE = kinds.Choice((*SHAPES, "bar"), "shape")
_RADIUS = kinds.length(1e-4, 0.5)

FEEDBACK = Setting(
    "feedback",
    kinds.Off(kinds.Choice(("online", "endpoint", "path", "none")), "none"),
    "online",
    "When the cursor is seen. With `path`, a reach shows its whole path afterwards.",
    logged="always",
)
MARKS = (
    Setting("target_shape", kinds.Off(_SHAPE), "circle", "Off: the target is hidden."),
    Setting("target_radius", _RADIUS, 0.005, "Half the target's width."),
    Setting("target_color", kinds.COLOR, "#56b4e9", "The target's colour."),
    Setting("cursor_shape", _SHAPE, "circle", "The cursor's shape."),
    Setting("cursor_radius", _RADIUS, 0.0025, "Half the cursor's width."),
    Setting("cursor_color", kinds.COLOR, "#ffffff", "The cursor's colour."),
    Setting("recentre", kinds.FLAG, False, "Wherever the hand is at the onset becomes the start."),
)
OFFSET_COLUMNS = (
    Column("noise_x_m", "The noise added to the cursor's x."),
    Column("noise_y_m", "The noise added to the cursor's y."),
    Column("noise_deg", "The noise added to the cursor's direction."),
    Column("origin_x_m", "With `recentre`: the x that became the start."),
    Column("origin_y_m", "With `recentre`: the y that became the start."),
)


def cursor_item(role: str, settings: Settings, color: str | None = None) -> Item:
    """The cursor as an item of the scene. It moves with the anchor 'cursor'.

    `role` is 'cursor', or is 'hand' while it shows the hand's true position, as on the way home.
    """
    shape, radius = settings["cursor_shape"], settings["cursor_radius"]
    return looks.mark(role, shape, radius, color or settings["cursor_color"], follows="cursor")


def rehearsed_offsets(settings: Settings) -> dict[str, Any]:
    """The values of OFFSET_COLUMNS for a rehearsal, in which `check` makes up the results."""
    row = {}
    if settings["noise"]:
        row["noise_deg"], row["noise_x_m"], row["noise_y_m"] = settings["noise"]
    if settings["recentre"]:
        row["origin_x_m"] = row["origin_y_m"] = 0.0
    return row
