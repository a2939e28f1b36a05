"""Keep the screen in step with what a paradigm's event moves, such as a drifting target.

An event's value can depend on the time `t` or on the hand, and is then computed on every tick.
`rig.engine.events` then calls `MovingItems.follow`, which compares the task's items with those that
were last drawn.

An item that changes only its place is tied to an anchor. An anchor's position is sent to the
display and logged with every tick, so the item then moves without a new scene. Any other change,
such as one of colour, needs a new scene, and gets at most one per frame. So does a moving item once
the few `MOVING_ANCHORS` are all taken.
"""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING

from msgspec.structs import replace

from rig.engine.scene import Item
from rig.paradigm.within_trial import MOVING_ANCHORS

if TYPE_CHECKING:
    from rig.engine.task import Task

# A key identifies an item from one scene to the next. It is the item's role (what it is for, such
# as 'target') and id, and a count that tells apart the items which share these.
_Key = tuple[str, int]
# A target's role changes as a trial goes on: it is previewed, waits its turn, is reached for, and
# then shows the reward. It keeps one key throughout.
_TARGET_ROLES = ("preview", "waiting", "target", "reward")


def _keyed(items: list[Item]) -> dict[_Key, Item]:
    """The items by their keys, in the same order."""
    keyed: dict[_Key, Item] = {}
    counts: dict[str, int] = {}
    for item in items:
        name = f"target {item.id}" if item.role in _TARGET_ROLES else f"{item.role} {item.id}"
        count = counts[name] = counts.get(name, 0) + 1
        keyed[name, count] = item
    return keyed


class MovingItems:
    """Ties one attempt's moving items to anchors."""

    def __init__(self, task: Task) -> None:
        self._task, self._stage = task, task.stage
        self._free_anchors = [name for name in MOVING_ANCHORS if name in task.stage.anchors]
        self._anchors: dict[_Key, str] = {}  # the name of the anchor that each item is tied to
        self._drawn: dict[_Key, Item] = {}  # the items of the last scene
        self._drawn_s = -inf  # when that scene was made

    def attach(self, items: list[Item]) -> list[Item]:
        """Note the items of a new scene, and return them with the tied ones following anchors."""
        self._drawn, self._drawn_s = _keyed(items), self._stage.t
        self._place(self._drawn)
        return [
            replace(item, follows=self._anchors[key]) if key in self._anchors else item
            for key, item in self._drawn.items()
        ]

    def follow(self) -> None:
        """Move the anchors to where the task now has its items, and draw again if need be."""
        if self._task.question_items is not None:  # a question hides the task
            return
        current = _keyed(self._task.foreground_items())
        newly_tied = False
        needs_new_scene = current.keys() != self._drawn.keys()
        for key, item in current.items():
            drawn = self._drawn.get(key, item)
            if item == drawn:
                continue
            moved = (item.x, item.y) != (drawn.x, drawn.y)
            if moved and key not in self._anchors and self._free_anchors and not item.follows:
                self._anchors[key] = self._free_anchors.pop(0)
                newly_tied = True
            # It has no anchor to move it, or more than its place has changed.
            if key not in self._anchors or replace(item, x=drawn.x, y=drawn.y) != drawn:
                needs_new_scene = True
        self._place(current)
        a_frame_later = self._stage.t >= self._drawn_s + self._stage.timing.frame_s
        if newly_tied or (needs_new_scene and a_frame_later):
            self._task.draw()

    def _place(self, items: dict[_Key, Item]) -> None:
        """Put each anchor where its item is now, or clear it if the item is gone.

        A target that leaves the screen before the attempt's outcome is known (`judged`) is a fault.
        """
        task, stage = self._task, self._stage
        for key, name in self._anchors.items():
            if item := items.get(key):
                stage.anchors[name].place(item.x, item.y)
                if item.role == "target" and not (task.judged or stage.on_screen(item.x, item.y)):
                    task.faults.add("off_screen")
            else:
                stage.anchors[name].clear()
