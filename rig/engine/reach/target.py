"""One attempt's targets on the screen: how they are drawn, blink and jump, and show a reward.

`Reach` keeps one `Targets`, and asks it for the items of its scenes. An item's role says what it is
for, such as 'target' or 'reward'.

With the setting `target_time`, a target blinks: it is shown for only that long. It is shown again
for as long when it jumps, and when the hand passes `flash_at`, which is called a flash.

With `target_jump`, the target jumps by that angle when the hand is `jump_at` from the start. With
`task_error_clamp`, it jumps at that distance into the cursor's direction, plus any `target_jump`.
"""

from functools import cached_property
from math import inf

from msgspec.structs import replace

from rig import angles
from rig.engine import looks
from rig.engine.hands import Point
from rig.engine.parts.regions import Region
from rig.engine.parts.start import TaskWithStart
from rig.engine.reach.layout import Target, targets_of, visiting_order
from rig.engine.scene import Item
from rig.engine.stage import Showing

OUTLINES = {"circle": "ring", "rect": "box", "bar": "box"}  # the outline of each filled shape
FACE_RADIUS_M = 0.012
BURST_SCALE = 2.2  # the radius of the star that shows a reward, as a multiple of its target's


class Targets:
    """One attempt's targets, measured from the start.

    scheduled      The targets as they were when the trial began.
    current        The same, as jumps and events have left them.
    order          Their indices in the order in which they must be reached. None if any will do.
    first_index    The index of the first in that order, or else 0.
    current_index  The index of the one to be reached now. In the end, of the last or chosen one.
    legs           How many must be reached in all.
    visible        Whether they are on the screen.
    """

    def __init__(self, task: TaskWithStart) -> None:
        self._task = task
        self.current = self.scheduled = targets_of(task.scheduled)
        self.order = visiting_order(task.scheduled)
        self.first_index = self.current_index = self.order[0] if self.order else 0
        self.legs = len(self.order) if self.order else 1
        self.visible = False
        self._last_change: Showing | None = None  # the scene of the last jump or flash

    @property
    def first(self) -> Target:
        """The first target as it is now. Clamps and channels follow it."""
        return self.current[self.first_index]

    @cached_property
    def areas(self) -> list[Region]:
        """For each target as it is now, where a cursor is inside it."""
        return [target.area for target in self.current]

    def update_from_settings(self) -> None:
        """Work the targets out again, after a change of the task's settings."""
        self.current = targets_of(self._task.scheduled, self._task.given)
        self.__dict__.pop("areas", None)  # forget the cached property, so that it is made again

    def radii(self) -> dict[str, float | None]:
        """The hand's distances from the start at which the first target jumps or flashes.

        Each is given under the name of its setting. It is None if the setting is off.
        """
        given = self._task.given
        radii = {}
        if given["task_error_clamp"]:
            radii["task_error_clamp"] = given["task_error_clamp"]
        elif given["target_jump"] is not None:
            radii["jump_at"] = given["jump_at"] or given["start_radius"]
        radii["flash_at"] = given["flash_at"]
        return radii

    def on_radius_passed(self, radius_name: str, hand: Point) -> None:
        """Jump or flash, now that the hand has passed one of `radii`."""
        task = self._task
        if radius_name == "task_error_clamp":
            cursor_deg = angles.direction(*task.cursor.to_cursor(hand.x, hand.y))
            task.change_settings({"target": cursor_deg + (task.given["target_jump"] or 0.0)})
        elif radius_name == "jump_at":
            task.change_settings({"target": self.first.direction + task.given["target_jump"]})
        event = "target_flash" if radius_name == "flash_at" else "target_jump"
        task.stage.event(event, self.first.direction)
        self.visible = True
        self._last_change = task.draw()

    def blink(self) -> float:
        """Hide blinking targets once their time is up. Returns when that will be, or inf."""
        task = self._task
        seconds = task.given["target_time"]
        if seconds is None or not self.visible:
            return inf
        shown_by = self._last_change or task.onset
        if shown_by is None:
            return inf
        end_s = task.stage.ends(shown_by, seconds)  # inf until that scene has reached the screen
        if task.stage.t < end_s:
            return end_s
        self.visible = False
        task.draw()
        return inf

    def items(self, role: str) -> list[Item]:
        """The targets that are to be seen, in the role 'target' or 'preview'.

        A preview, which comes before the go cue, is drawn as an outline. So is a target that must
        wait its turn, whose role is 'waiting'.
        """
        items = []
        for index, target in enumerate(self.current):
            waits = self.order is not None and index != self.current_index
            items += self._items_of(target, "waiting" if waits else role)
        return items

    def feedback_items(self) -> list[Item]:
        """The targets in the feedback. The current one shows the reward, or that it was missed."""
        others = [
            target for index, target in enumerate(self.current) if index != self.current_index
        ]
        items = [item for target in others for item in self._items_of(target, "waiting")]
        return items + self._result_items(self.current[self.current_index])

    def _items_of(self, target: Target, role: str, color: str | None = None) -> list[Item]:
        """One target's item, in a list that is empty while the target is hidden."""
        if not self.visible or not target.shape:
            return []
        shape = target.shape
        if role == "waiting" or (role == "preview" and shape != "bar"):
            shape = OUTLINES.get(shape, shape)
        return [_target_item(target, role, shape, color or target.color)]

    def _result_items(self, target: Target) -> list[Item]:
        """The current target, as it shows a reward, a missed reward or neither."""
        given, rewarded = self._task.given, self._task.row["rewarded"]
        # This setting may depend on the attempt's results, so it is only now worked out.
        feedback_color = self._task.trial.compute_feedback_setting("feedback_color")
        if rewarded is None or given["reward_look"] is None:
            return self._items_of(target, "target", feedback_color)
        result_color = given["reward_color"] if rewarded else given["miss_color"]
        color = feedback_color or result_color or target.color
        # With a hidden target a face is shown, so that the target stays hidden.
        if given["reward_look"] == "face" or target.shape is None:
            shape = "smile" if rewarded else "frown"
            item = looks.mark("reward", shape, FACE_RADIUS_M, color, 0.0, target.distance / 2)
        elif given["reward_look"] == "burst" and rewarded:
            radius = BURST_SCALE * target.radius
            item = looks.mark("reward", "burst", radius, color, *target.position)
        elif target.shape == "bar":
            item = looks.mark("reward", "rect", target.radius, color, *target.position)
        else:
            item = _target_item(target, "reward", target.shape, color)
        return [replace(item, value=rewarded, id=target.name)]


def _target_item(target: Target, role: str, shape: str, color: str) -> Item:
    drawn = looks.as_shape(shape)
    return Item(role, drawn, *target.position, target.width, target.height, color, id=target.name)
