"""Find out when the cursor reaches a reach's targets: any one of them, or each in turn.

A reach uses `Visits` if it has the setting `targets`, or `ends_by: target`. A target is reached
once the cursor has stayed in it for the time `dwell`. The hand is taken to move in a straight line
from one reading to the next, so that time can lie between two readings.
"""

import json
from typing import TYPE_CHECKING, NamedTuple

from rig.engine.hands import Point
from rig.engine.reach.layout import VISIT_TIMES, reached_columns

if TYPE_CHECKING:
    from rig.engine.reach.trial import Reach


class Arrival(NamedTuple):
    """The cursor has reached a target, by staying in it for `dwell`.

    `entered_s` is when it came in, and `hand` is where and when the hand was once it had stayed.
    """

    index_of_target: int
    entered_s: float
    hand: Point


class Visits:
    """Follows one attempt's cursor into its targets. `arrivals` lists those reached so far.

    For each, it logs the event 'target_reached' and fills in the column NAME_reached_s. It also
    announces the moment 'reaching NAME', for which a paradigm's events may be waiting.
    """

    def __init__(self, task: "Reach") -> None:
        self._task, self._targets = task, task.targets
        self.arrivals: list[Arrival] = []
        self._last = task.start  # the hand's newest point, measured from the start
        # For each target that the cursor is in, by its index: when the cursor came in.
        self._inside_since: dict[int, float] = {}
        self._times: list[float] = []  # when each target was reached, if they have an order
        order = task.targets.order  # the targets' indices in turn, or None if any one will do
        self._columns = reached_columns([task.targets.current[index].name for index in order or ()])

    @property
    def final_arrival(self) -> Arrival | None:
        """The arrival at the last target that must be reached, or None until then."""
        needed = self._targets.legs  # how many targets must be reached
        return self.arrivals[needed - 1] if len(self.arrivals) >= needed else None

    @property
    def has_passed_via_points(self) -> bool:
        """Whether every target has been reached that comes before the last."""
        return len(self.arrivals) >= self._targets.legs - 1

    def follow(self) -> None:
        """Take in this tick's readings."""
        task = self._task
        points = task.hand.points(task.origin_x, task.origin_y)
        for point in points:
            if point.t >= self._last.t:
                self._travel(self._last, point)
                self._last = point
        if not points:  # a hand at rest may send nothing, but its time in a target runs on
            resting = self._last._replace(t=task.stage.t)
            self._travel(resting, resting)

    def _awaited(self) -> list[int]:
        """The indices of the targets that can be reached now."""
        order = self._targets.order
        count = len(self.arrivals)
        if order:
            return order[count : count + 1]
        if count and self._task.given["ends_by"] == "target":
            return []
        reached = {arrival.index_of_target for arrival in self.arrivals}
        return [index for index in range(len(self._targets.current)) if index not in reached]

    def _travel(self, a: Point, b: Point) -> None:
        """Follow the hand along the line from a to b, which may reach several targets."""
        while True:
            found = [self._arrival(index, a, b) for index in self._awaited()]
            arrivals = [arrival for arrival in found if arrival]
            if not arrivals:
                return
            first = min(arrivals, key=lambda arrival: _order_of_arrival(arrival, a))
            self._arrive(first)
            if self._targets.order:
                a = first.hand

    def _arrival(self, index: int, a: Point, b: Point) -> Arrival | None:
        """The arrival at one target, if the cursor completes its stay there between a and b."""
        to_cursor = self._task.cursor.to_cursor
        dwell = self._task.given["dwell"]
        area = self._targets.areas[index]
        # Each part of the line runs from the fraction `low` of the way to the fraction `high`.
        for low, high, inside in area.split_line(to_cursor(a.x, a.y), to_cursor(b.x, b.y)):
            if not inside:
                self._inside_since.pop(index, None)
                continue
            # The first point is taken a hair inside the edge. A region with the same outline as the
            # target then contains it too, in spite of rounding.
            first = a.towards(b, low + 1e-8 * (high - low))
            last = a.towards(b, high)
            entered_s = self._inside_since.setdefault(index, first.t)
            reached_s = entered_s + dwell
            if reached_s <= first.t:
                return Arrival(index, entered_s, first)
            if round(last.t - reached_s, 9) >= 0:
                fraction = min((reached_s - first.t) / (last.t - first.t or 1.0), 1.0)
                return Arrival(index, entered_s, first.towards(last, fraction))
        return None

    def _arrive(self, arrival: Arrival) -> None:
        """Log that a target was reached, and move on to the next one in turn."""
        task, targets = self._task, self._targets
        name = targets.current[arrival.index_of_target].name
        column = self._columns[len(self.arrivals)] if targets.order else reached_columns([name])[0]
        self.arrivals.append(arrival)
        del self._inside_since[arrival.index_of_target]
        if name:
            # The cursor gets there later than the hand, if it is delayed.
            at_s = arrival.entered_s + task.cursor.delay_s
            task.fill_in_optional({column.name: at_s})  # if this paradigm has that column
            if targets.order:
                self._times.append(round(at_s, 9))
                task.row[VISIT_TIMES.name] = json.dumps(self._times)
            task.stage.event("target_reached", name, at_s)
            task.tell_pieces(f"reaching {name}", at_s)
        if targets.order and not self.final_arrival:
            targets.current_index = targets.order[len(self.arrivals)]
            task.draw()


def _order_of_arrival(arrival: Arrival, a: Point) -> tuple[float, float]:
    """A sorting key for arrivals on a line from `a`: by time, and then by the distance gone."""
    hand = arrival.hand
    return hand.t, abs(hand.x - a.x) + abs(hand.y - a.y)
