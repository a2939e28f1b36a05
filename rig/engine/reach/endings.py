"""The ways in which a reach can end: one function for each value of the setting `ends_by`.

`Reach` calls one of these as the movement begins, and gets back a function that it then calls on
every tick. That function returns None while the movement goes on, and at last the point at which it
ended. A point has a time and a position, which is measured from the start (`task.origin_x` and
`task.origin_y`). A `crossing` is the point at which the hand passed some distance from the start
on this tick, or None if it did not.

`since` is where and when the hand left the start circle. If several targets must be reached in
turn, the call comes only when the last but one is reached, and `since` is the hand at that time.
"""

from collections.abc import Callable
from math import hypot
from typing import TYPE_CHECKING

from rig.engine.hands import Point
from rig.engine.reach.layout import nearest_in_direction

if TYPE_CHECKING:
    from rig.engine.reach.trial import Reach

# Called on every tick. It returns the movement's last point, or None while the movement goes on.
Ending = Callable[[], Point | None]


def by_distance(task: "Reach", since: Point) -> Ending:
    """End where the hand passes the target's distance.

    If the participant may choose among targets, it is the distance of the one that the cursor is
    heading for.
    """
    hand, targets = task.hand, task.targets
    if targets.order or len(targets.current) == 1:  # with an `order`, they are reached in turn
        return lambda: hand.crossing(
            targets.current[targets.current_index].distance, task.origin_x, task.origin_y
        )

    def find_end() -> Point | None:
        for distance in sorted({target.distance for target in targets.current}):
            point = task.crossing(distance)
            if point is None:
                return None
            x, y = task.cursor.to_cursor(point.x, point.y)
            heading_for = targets.current[nearest_in_direction(targets.current, (x, y))]
            if heading_for.distance <= distance:
                return point
        return None

    return find_end


def by_target(task: "Reach", since: Point) -> Ending:
    """End when the cursor has been inside a target for `dwell`. The time is that of its entry."""

    def find_end() -> Point | None:
        arrival = task.visits and task.visits.final_arrival
        return arrival.hand._replace(t=arrival.entered_s) if arrival else None

    return find_end


def by_stop(task: "Reach", since: Point) -> Ending:
    """End where the hand has stayed within `end_radius` for `end_time`.

    A limit on speed would not do, because a mouse at rest sends no readings.
    """
    hand, given = task.hand, task.given
    settled = since  # where and when the hand's present stay began

    def find_end() -> Point | None:
        nonlocal settled
        for t, x, y in hand.points(task.origin_x, task.origin_y):
            if hypot(x - settled.x, y - settled.y) > given["end_radius"]:
                settled = Point(max(t, since.t), x, y)
        if task.stage.t - settled.t < given["end_time"]:
            return None
        return Point(settled.t, hand.x - task.origin_x, hand.y - task.origin_y)

    return find_end


def by_reversal(task: "Reach", since: Point) -> Ending:
    """End at the farthest point, once the hand has come back from it by `end_radius`."""
    farthest = since

    def find_end() -> Point | None:
        nonlocal farthest
        for point in task.hand.points(task.origin_x, task.origin_y):
            come_back = hypot(farthest.x, farthest.y) - hypot(point.x, point.y)
            if come_back < 0:
                farthest = point
            elif come_back >= task.given["end_radius"] and point.t > since.t:
                return farthest
        return None

    return find_end


def by_time(task: "Reach", since: Point) -> Ending:
    """End where the hand is `end_time` after it has left the start."""
    stage = task.stage
    end_s = task.start.t + task.given["end_time"]  # `start` is where it left the start circle
    last = task.start  # the newest point before `end_s`

    def find_end() -> Point | None:
        nonlocal last
        for point in task.hand.points(task.origin_x, task.origin_y):
            if point.t >= end_s:
                fraction = (end_s - last.t) / (point.t - last.t)
                return last.towards(point, fraction)._replace(t=end_s)
            last = point
        # Wait a little for a reading from after `end_s`, but not long: a hand at rest may send
        # none.
        return last._replace(t=end_s) if stage.t >= end_s + stage.timing.max_gap_s else None

    return find_end


ENDINGS = {
    "distance": by_distance,
    "target": by_target,
    "stop": by_stop,
    "reversal": by_reversal,
    "time": by_time,
}
