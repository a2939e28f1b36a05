"""Robot forces on two hands that share one cursor.

A single hand's forces are applied and measured by pieces (features that run beside a task's phases)
from `rig.engine.forces`. These read the hand, its start and its row from a `Reach`. But a
`SharedCursor` reach follows only the mean of the hands. So each hand gets the same pieces with a
`HandUnderForce` in the reach's place, which answers for that hand alone.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, Any, cast

from rig.engine.forces.resting import TIMED_FROM_LEAVING
from rig.engine.forces.usage import force_pieces
from rig.engine.hands import XY, Point
from rig.engine.piece import Piece
from rig.engine.records import Row

if TYPE_CHECKING:
    from rig.engine.reach.shared_cursor import SharedCursor
    from rig.engine.reach.trial import Reach
    from rig.paradigm.two_hand_trial import SideTrial


class _RowOfOneHand:
    """The trial's row as one hand sees it: for the left, row["x"] is the column 'left_x'.

    Only the reaction time and the movement time (TIMED_FROM_LEAVING) are written without the
    prefix, since the hands share them.
    """

    def __init__(self, row: Row, side: str) -> None:
        self._row, self._prefix = row, f"{side}_"

    def __getitem__(self, name: str) -> Any:
        return self._row[self._prefix + name]

    def __setitem__(self, name: str, cell: Any) -> None:
        self._row[name if name in TIMED_FROM_LEAVING else self._prefix + name] = cell


class HandUnderForce(Piece):
    """The shared reach as one hand's force pieces see it: from that hand's own start.

    Any attribute that it lacks is read from the reach, through `__getattr__`. It is a piece itself,
    so that it hears when an event changes the force. `trial` is the trial as this hand has it, and
    its `side` is 'left' or 'right'.
    """

    def __init__(self, task: SharedCursor, trial: SideTrial, has_own_force: bool) -> None:
        self._task, self._side, self._has_own_force = task, trial.side, has_own_force
        self.scheduled = trial.settings  # this hand's settings as the trial began
        self.given = trial.settings.copy()  # the same, with what events have changed so far
        self.hand = task.stage.hands[trial.side]
        self.row = _RowOfOneHand(task.row, trial.side)
        self.home_x, self.home_y = task.starts[trial.side]  # the centre of this hand's start
        self.carried = False  # while the robot is carrying this hand home

    def __getattr__(self, name: str) -> Any:
        return getattr(self._task, name)

    def with_its_pieces(self) -> list[Piece]:
        """This, and the pieces that apply and measure the hand's forces."""
        return [self, *force_pieces(cast("Reach", self))]

    def on_change(self, names: Collection[str]) -> None:
        """Take up a force that an event has set, unless the hand has one of its own."""
        if "force" in names and not self._has_own_force:
            self.given["force"] = self._task.given["force"] or self.scheduled["force"]

    @property
    def origin_x(self) -> float:
        """The x of the position from which this hand's movement is measured."""
        return self._task.origins[self._side][0]

    @property
    def origin_y(self) -> float:
        """The y of the position from which this hand's movement is measured."""
        return self._task.origins[self._side][1]

    @property
    def start(self) -> Point:
        """The hand when the shared cursor left the start."""
        return self._at(self._task.start.t)

    @property
    def end(self) -> Point | None:
        """The hand when the movement ended, if it has."""
        return self._task.end and self._at(self._task.end.t)

    def _at(self, t: float) -> Point:
        return Point(t, *self._task.displacement(self._side, t))

    def start_to_target(self) -> tuple[XY, XY]:
        """The line from the start to the target, moved to this hand's start."""
        (start_x, start_y), (target_x, target_y) = self._task.start_to_target()
        x, y = self._task.origins[self._side]
        return (x, y), (x + target_x - start_x, y + target_y - start_y)
