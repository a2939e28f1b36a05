"""A reach in which both hands move one cursor, by the mean of their displacements.

A task reads a single hand. Here the stage's `HandPair` makes that hand the mean of the left and the
right, so `SharedCursor` can be an ordinary `Reach`. It adds only what concerns each hand by itself:
a start to wait in, manipulations and forces of its own, and its columns in the row.

A `side` is 'left' or 'right'. Each hand has a `SideTrial`, which holds the trial's settings as they
apply to that hand. `settings[SIDE_TRIALS]` has the two, by side.

In the class methods, `error` is how many degrees off a rehearsed reach is to be, and `ask` is a
function that computes a setting which changes with time.
"""

from collections.abc import Callable, Collection
from math import hypot
from typing import Any, cast

from rig import angles
from rig.engine import looks
from rig.engine.forces.spec import ROBOT_RETURNS, rehearsed_forces
from rig.engine.forces.usage import has_forces, returns_by_robot
from rig.engine.hands import TAKEN, XY, Point, position_at
from rig.engine.parts.cursor import Map, hand_to_cursor
from rig.engine.piece import Piece
from rig.engine.reach.hand_stage import item_for_hand
from rig.engine.reach.measures import HandAndCursor
from rig.engine.reach.shared_forces import HandUnderForce
from rig.engine.reach.trial import Reach
from rig.engine.records import Reading, Row
from rig.engine.scene import HandAsk, Item
from rig.engine.stage import Stage
from rig.paradigm.hands import SIDES, values_of_side
from rig.paradigm.settings import Conflict, Earlier, Extent, Settings
from rig.paradigm.trial import Trial
from rig.paradigm.two_hand_trial import SIDE_TRIALS, TwoHandTrial

# The values with which each manipulation leaves the hand as it is.
_UNMANIPULATED = {"mirror": None, "rotation": 0.0, "gain": 1.0, "shift": (0.0, 0.0), "noise": None}


def _columns_of_hand(side: str, measured: XY, end: XY, target_deg: float) -> Row:
    """One hand's columns, from where it was when the angles were taken and at the end."""
    moved = hypot(*measured) > 0
    angle = angles.wrap(angles.direction(*measured) - target_deg) if moved else None
    return {f"{side}_hand_angle_deg": angle, f"{side}_end_x_m": end[0], f"{side}_end_y_m": end[1]}


class SharedCursor(Reach):
    """An ordinary reach by the mean of two hands, each of which waits in a start of its own.

    A manipulation that is written under `left` or `right` acts on that hand, before the mean is
    taken. The trial's manipulations then act on the mean.
    """

    def __init__(self, trial: Trial, row: Row, stage: Stage, due_s: float | None) -> None:
        sides = cast(TwoHandTrial, trial).sides
        names = trial.paradigm.side_settings
        # For each hand, the settings that the paradigm has written for that hand alone.
        self._hand_settings: dict[str, dict[str, Any]] = {}
        for side, side_trial in sides.items():
            written = values_of_side(trial.scope.written, side, names)
            self._hand_settings[side] = {name: side_trial.settings[name] for name in written}
        super().__init__(trial, row, stage, due_s)
        # Where each hand's start is drawn.
        self.starts = {
            side: settings.get("start", self.start_at)
            for side, settings in self._hand_settings.items()
        }
        # Where each hand's movement is measured from. With the setting `recentre`, it is wherever
        # that hand is at the onset.
        self.origins: dict[str, XY] = dict(self.starts)
        self._paths: dict[str, list[Reading]] = {side: [] for side in SIDES}
        self._time_of: dict[HandAndCursor, float] = {}  # when each measurement was taken
        self._follow_mean(manipulated=False)
        # The scenes tell a simulated participant where each hand's start is.
        stage.hand_asks = tuple(
            HandAsk(side, offset=(x - self.start_at[0], y - self.start_at[1]))
            for side, (x, y) in self.starts.items()
        )
        self.pieces.append(_HomeCursors(self))
        self.hands_under_force = [
            HandUnderForce(self, side_trial, "force" in self._hand_settings[side])
            for side, side_trial in sides.items()
            if has_forces(trial.paradigm) or returns_by_robot(trial.paradigm)
        ]
        for hand in self.hands_under_force:
            self.pieces += hand.with_its_pieces()

    def _follow_mean(self, manipulated: bool) -> None:
        """Make the hand that the task reads the mean of the two, with or without manipulations."""
        assert self.stage.pair is not None
        contributions = {side: self._contribution_of(side, manipulated) for side in SIDES}
        self.stage.pair.follow("both", contributions)

    def _contribution_of(self, side: str, manipulated: bool) -> Map:
        """The function that turns one hand's position into the one that goes into the mean.

        It takes the hand's displacement from its own start, manipulates that, and adds it to the
        shared cursor's start.
        """
        manipulations = self._hand_settings[side] if manipulated else {}
        manipulate = hand_to_cursor(_UNMANIPULATED | manipulations)
        hand_start_x, hand_start_y = self.origins[side]
        shared_start_x, shared_start_y = self.origin_x, self.origin_y

        def contribution(x: float, y: float) -> XY:
            dx, dy = manipulate(x - hand_start_x, y - hand_start_y)
            return shared_start_x + dx, shared_start_y + dy

        return contribution

    def on_onset(self) -> None:
        """Begin each hand's own manipulations."""
        if self.given["recentre"]:
            self.origins = {
                side: (self.stage.hands[side].x, self.stage.hands[side].y) for side in SIDES
            }
        self._follow_mean(manipulated=True)
        self._paths = {side: [self.stage.hands[side].newest] for side in SIDES}
        super().on_onset()

    def _at_home(self) -> bool:
        """Whether both hands are in their starts. Their mean could be there with both far off."""
        if any(hand.carried for hand in self.hands_under_force):
            return False
        if self.given["recentre"]:
            return super()._at_home()
        return all(self.distance_home(side) < self.given["start_radius"] for side in SIDES)

    def distance_home(self, side: str) -> float:
        """How far a hand is from its start."""
        hand, (x, y) = self.stage.hands[side], self.starts[side]
        return hypot(hand.x - x, hand.y - y)

    def _home_items(self) -> list[Item]:
        """The items that guide each hand to its own start."""
        items = super()._home_items()
        if self.given["recentre"]:
            return items
        guides = []
        for side, (x, y) in self.starts.items():
            moved = looks.moved(items, x - self.start_at[0], y - self.start_at[1])
            guides += [item_for_hand(item, side) for item in moved]
        return guides

    def follow_hand(self) -> float:
        """Move the cursor, and keep each hand's path until the movement has been measured."""
        if not self.judged:
            for side, path in self._paths.items():
                hand = self.stage.hands[side]
                # This method is not called during a preview, so the path may lack the last reading
                # before this tick. TAKEN is the index of a reading's time.
                if hand.previous[TAKEN] > path[-1][TAKEN]:
                    path.append(hand.previous)
                path += hand.readings
        return super().follow_hand()

    def displacement(self, side: str, t: float) -> XY:
        """A hand at a time of the movement, measured from its own start."""
        x, y = position_at(self._paths[side], t)
        hand_start_x, hand_start_y = self.origins[side]
        return x - hand_start_x, y - hand_start_y

    def _hand_and_cursor(self, hand: Point) -> HandAndCursor:
        """The cursor, and the true mean of the hands, without their own manipulations."""
        positions = super()._hand_and_cursor(hand)
        if any(
            settings.keys() & _UNMANIPULATED.keys() for settings in self._hand_settings.values()
        ):
            left_x, left_y = self.displacement("left", hand.t)
            right_x, right_y = self.displacement("right", hand.t)
            positions = positions._replace(hand=((left_x + right_x) / 2, (left_y + right_y) / 2))
        self._time_of[positions] = hand.t
        return positions

    def _hand_and_cursor_at(self, radius_name: str, end: Point, otherwise: Point) -> HandAndCursor:
        """As in a reach, but also note the time of the main measurement, for each hand's angle."""
        positions = super()._hand_and_cursor_at(radius_name, end, otherwise)
        if radius_name == "measure_at":
            self._measure_s = self._time_of[positions]
        return positions

    def _fill_in_angles(self, end: Point) -> None:
        """Fill in the shared cursor's columns, and then each hand's."""
        super()._fill_in_angles(end)
        for side in SIDES:
            measured = self.displacement(side, self._measure_s)
            last = self.displacement(side, end.t)
            self.row.update(_columns_of_hand(side, measured, last, self.row["target_deg"]))
            self.row[f"{side}_movement_start_s"] = self.start.t
            self.row[f"{side}_movement_end_s"] = end.t
            if self.given["recentre"]:
                self.row[f"{side}_origin_x_m"], self.row[f"{side}_origin_y_m"] = self.origins[side]

    @classmethod
    def derive(
        cls, settings: Settings, written: Collection[str], earlier: Earlier
    ) -> dict[str, Any]:
        """Work out where the start and the targets are, and take the forces off the mean.

        Forces, and the robot's carrying a hand home, act on each hand through its `HandUnderForce`.
        `written` names the settings that the paradigm gives, and `earlier(column)` reads the last
        counted trial.
        """
        derived = super().derive(settings, written, earlier) | {"force": None}
        if settings["return_guide"] in ROBOT_RETURNS:
            derived["return_guide"] = "ring"
        return derived

    @classmethod
    def validate(cls, settings: Settings) -> Conflict | None:
        """Find what a reach does not allow, or a robot that makes the movement.

        Returns the setting to blame, the problem and a hint, or None if all is well.
        """
        for side_trial in settings[SIDE_TRIALS].values():
            if "guide" in (side_trial.settings["force"] or ()):
                problem = "A robot cannot guide a hand that shares the cursor."
                return "force", problem, "Write 'cursors: separate'."
        return super().validate(settings)

    @classmethod
    def rehearse_optional(cls, settings: Settings, error: float) -> dict[str, Any]:
        """For `check`: make up the columns that a reach has only with certain settings.

        Those of the forces are left to `rehearse`.
        """
        of_forces = rehearsed_forces(settings, error)
        made_up = super().rehearse_optional(settings, error)
        return {name: cell for name, cell in made_up.items() if name not in of_forces}

    @classmethod
    def extent(cls, settings: Settings, ask: Callable[..., Any]) -> Extent:
        """What must fit on the screen: the box of an ordinary reach, widened to each start."""
        left, bottom, right, top = super().extent(settings, ask)
        radius = settings["start_radius"]
        starts = [side_trial.settings["start"] for side_trial in settings[SIDE_TRIALS].values()]
        xs, ys = zip(*starts, strict=True)
        return (
            min(left, min(xs) - radius),
            min(bottom, min(ys) - radius),
            max(right, max(xs) + radius),
            max(top, max(ys) + radius),
        )

    @classmethod
    def rehearse(cls, settings: Settings, error: float, ask: Callable[..., Any]) -> dict[str, Any]:
        """For `check`: make up a reach in which both hands do the same."""
        row = super().rehearse(settings, error, ask)
        for side, side_trial in settings[SIDE_TRIALS].items():
            made_up = rehearsed_forces(side_trial.settings, error)
            row |= {f"{side}_{name}": made_up[name] for name in made_up.keys() & side_trial.row}
            if row.get("end_x_m") is not None:  # a no-go trial has no end
                end = row["end_x_m"], row["end_y_m"]
                row |= _columns_of_hand(side, end, end, settings["target"])
        return row


class _HomeCursors(Piece):
    """Runs beside the phases, and moves the cursor that each hand has on its way home."""

    def __init__(self, task: SharedCursor) -> None:
        self._task = task

    def on_tick(self) -> float:
        task, stage = self._task, self._task.stage
        for side in SIDES:
            anchor, hand = stage.anchors[f"{side}_cursor"], stage.hands[side]
            if task.screen == "home":
                near = task.distance_home(side) <= task.given["return_radius"]
                seen = near or task.given["return_guide"] == "cursor"
                anchor.place(hand.x, hand.y, seen and stage.device == "ok")
            else:
                anchor.clear()
        return super().on_tick()
