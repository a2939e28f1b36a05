"""Turn a trial's scenery into items, and show each only in the phases that it names.

A paradigm can limit a shape to some phases, as in `{shape: cross, during: [hold]}`. Each `Task`
uses this module to make and redraw its scenery. It keeps the items in its `backdrop`, which holds
all that stands behind the task: colours, scenery and lines of text.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import inf
from typing import TYPE_CHECKING

from rig.engine.piece import Piece
from rig.engine.scene import Item

if TYPE_CHECKING:
    from rig.engine.task import Task


def scenery_items(task: Task) -> tuple[list[Item], dict[int, Sequence[str]]]:
    """Make the items of the trial's setting `scenery`.

    Returns the items, and a dict from an item's index to the phases in which it is shown. The dict
    has only the items of shapes with `during`. One shape can give several items, with `copies`.
    """
    items: list[Item] = []
    during: dict[int, Sequence[str]] = {}
    for shape in task.given["scenery"]:
        first_index = len(items)
        items += task.shape_items([shape])
        if "during" in shape:
            during |= dict.fromkeys(range(first_index, len(items)), shape["during"])
    return items, during


class SceneryByPhase(Piece):
    """Runs beside a task's phases, and redraws when a new phase has different scenery."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._phase = "intertrial"
        self._stale_scene: int | None = None  # the number of a scene that has the wrong scenery

    def on_phase(self, name: str) -> None:
        """Note whether the scene on the screen has the wrong scenery for this phase."""
        backdrop = self._task.backdrop
        if backdrop.scenery_in(name) != backdrop.scenery_in(self._phase):
            self._stale_scene = self._task.stage.scene.number
        self._phase = name

    def on_tick(self) -> float:
        """Draw, unless the phase has drawn a new scene itself. It asks for no later tick."""
        if self._stale_scene == self._task.stage.scene.number:
            self._task.draw()
        return inf
