"""How a simulated participant brings the cursor into targets, and keeps to a corridor.

Most reaches are one straight movement. Some have to be *steered* by sight: those that must end in
the target, that visit several targets in turn, or that follow a corridor (a region in the shape of
a line). `rig.simulation.participant` plans the first movement, and `Steering` plans the rest.

A scene's `ask.action` says how the reach is to end: 'reach' shoots through the target,
'reach_target' ends in it, and 'reach_back' goes out and turns back. An item whose role is 'waiting'
is a target whose turn is still to come.

Points are complex numbers here, x + yj, so that one multiplication turns and scales a step.
"""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, groupby, pairwise

from rig.engine.scene import Item, Scene
from rig.simulation.body import Body, Trajectory, eased

LOOK_AGAIN_S = 0.12  # from the end of a movement to the correction of what it has missed
CORRECTION_S = 0.2  # how long that correction takes
OVERSHOOT = 1.25  # a shooting movement goes this many times as far as the target
NEAR_ENOUGH = 0.4  # of a target's width: a cursor further from its middle has missed
CORRIDOR_END_M = 0.015  # a corridor leads somewhere if it ends this near
LEAST_STEP_M = 0.002  # a shorter step tells nothing about how the cursor follows the hand


def place_of(item: Item) -> complex:
    """The centre of an item."""
    return complex(item.x, item.y)


def way_to(scene: Scene, here: complex, there: complex) -> list[complex]:
    """The points to go through: along a corridor if one joins the two places, or else straight."""
    lines = [item for item in scene.items if item.role == "region" and item.shape == "line"]
    for _, parts in groupby(lines, lambda item: item.id):  # the parts of a corridor share its id
        midline = [place_of(part) + complex(*point) for part in parts for point in part.points]
        for points in (midline, midline[::-1]):
            if max(abs(points[0] - here), abs(points[-1] - there)) < CORRIDOR_END_M:
                return [here, *points[1:-1], there]
    return [here, there]


def path_through(points: Sequence[complex]) -> Trajectory:
    """One smooth movement through these points: a function from its share of the time to (x, y)."""
    # How far along the path each point lies. A leg is the stretch from one point to the next.
    covered = [0.0, *accumulate(abs(b - a) for a, b in pairwise(points))]

    def path(share: float) -> tuple[float, float]:
        gone = eased(share) * covered[-1]  # it speeds up from rest, and slows down again
        leg = min(bisect_right(covered, gone), len(points) - 1)
        part = (gone - covered[leg - 1]) / ((covered[leg] - covered[leg - 1]) or 1.0)
        point = points[leg - 1] + part * (points[leg] - points[leg - 1])
        return point.real, point.imag

    return path


class Steering:
    """Goes on from a reach's first movement: to each target in turn, until the cursor is in it.

    Multiplying a wanted step of the cursor by `turn` gives the step that the hand must make. At
    first it turns by the learner's angle from the target, and it is put right by what each movement
    is seen to do. `leg_s` is how long a movement to the next target takes. `curved` says that the
    first movement follows a corridor.
    """

    def __init__(self, body: Body, target: Item, turn: complex, leg_s: float, curved: bool) -> None:
        self._body, self._target, self._turn, self._leg_s = body, target, turn, leg_s
        self.on_first_movement = True
        # Where the hand and the cursor were when the present movement began.
        self._hand_from = self._cursor_from = complex(*body.home)  # the start
        self._rested_s: float | None = None  # since when the hand has been still
        # Only in a corridor: the point at which the hand aims, measured from the start.
        self._aimed = (place_of(target) - self._hand_from) * turn if curved else None

    def see(self, scene: Scene, cursor: complex | None, t: float) -> None:
        """Look at a frame, with the cursor if it is to be seen, and move on if there is cause."""
        targets = [item for item in scene.items if item.role == "target"]
        same = [item for item in targets if item.id == self._target.id]
        if targets and not same:  # it has been reached, or taken away
            here = self._cursor(cursor)
            self._target = min(targets, key=lambda item: abs(place_of(item) - here))
            self._go(scene, cursor, t, self._leg_s)
            return
        self._target = same[0] if same else self._target
        if self._body.is_moving:
            self._rested_s = None
        elif self._rested_s is None:
            self._rested_s = t
        elif t >= self._rested_s + LOOK_AGAIN_S and self._has_missed(scene, cursor):
            self._go(scene, cursor, t, CORRECTION_S)

    def aiming_cursor(self, cursor: complex, hand: complex) -> complex:
        """The cursor's position, as it tells how well the first movement was aimed.

        All positions count from the start. On a straight way, that is the cursor itself. In a
        corridor its direction says nothing, so the result is where the cursor would be, given its
        turn from the hand, if the hand had gone straight to where it aims.
        """
        return cursor if self._aimed is None or not hand else self._aimed * cursor / hand

    def _hand(self) -> complex:
        return complex(self._body.x, self._body.y)

    def _cursor(self, seen: complex | None) -> complex:
        """Where the cursor is. One that is hidden is taken to be where the hand is."""
        return self._hand() if seen is None else seen

    def _has_missed(self, scene: Scene, cursor: complex | None) -> bool:
        must_arrive = scene.ask.action == "reach_target" or has_targets_waiting(scene)
        tolerance = NEAR_ENOUGH * min(self._target.width, self._target.height)
        return must_arrive and abs(self._cursor(cursor) - place_of(self._target)) > tolerance

    def _go(self, scene: Scene, cursor: complex | None, t: float, seconds: float) -> None:
        """Plan the next movement, from where the cursor is to the target whose turn it is."""
        hand, here = self._hand(), self._cursor(cursor)
        moved, seen_to_move = hand - self._hand_from, here - self._cursor_from
        # A moving cursor is seen a frame late, so only one at rest tells how it follows the hand.
        at_rest = not self._body.is_moving
        if cursor is None or (at_rest and min(abs(moved), abs(seen_to_move)) > LEAST_STEP_M):
            self._turn = 1 if cursor is None else moved / seen_to_move
        self._hand_from, self._cursor_from = hand, here
        self.on_first_movement, self._rested_s = False, None
        way = way_to(scene, here, place_of(self._target))
        if scene.ask.action == "reach":  # it ends only once the hand has passed the last target
            way.append(way[-1] + (OVERSHOOT - 1) * (way[-1] - way[-2]))
        elif scene.ask.action == "reach_back":
            way.append((way[-1] + way[-2]) / 2)
        way_of_hand = [hand + (point - here) * self._turn for point in way]
        self._body.move(t, seconds, path_through(way_of_hand))


def has_targets_waiting(scene: Scene) -> bool:
    """Whether the scene has targets that come in turn."""
    return any(item.role == "waiting" for item in scene.items)


def needs_steering(scene: Scene) -> bool:
    """Whether the scene asks for more than one straight movement."""
    has_corridor = any(item.role == "region" and item.shape == "line" for item in scene.items)
    if scene.ask.action == "reach_target" or has_targets_waiting(scene):
        return True
    return has_corridor and scene.ask.action != "reach_back"
