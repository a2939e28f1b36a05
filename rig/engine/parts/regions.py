"""Areas that the cursor can enter and leave, such as an obstacle or a corridor to trace.

There are three layers here. A `Region` is only a shape, such as a `Circle`. A `RegionWatch` follows
a path through one, and notes when the path enters and leaves. `CursorRegion` is what a task adds to
its `pieces`: it feeds the cursor's path to a watch, and writes the results into the trial's row.

The path is taken to run straight from one reading to the next, so even a fast cursor cannot jump
over a thin region. A position on such a line from a to b is given as a fraction of the way: 0 at a,
and 1 at b. An `XY` is a pair (x, y), and a `Point` is a time `t` with an `x` and a `y`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import dist, hypot, inf, sqrt
from typing import NamedTuple

from rig import angles
from rig.engine.hands import XY, Point
from rig.engine.parts.start import TaskWithStart
from rig.engine.piece import Piece
from rig.engine.scene import Item
from rig.paradigm.settings import Column, Extent


class Region(ABC):
    """An area of the plane. Lengths are in metres, and angles in degrees."""

    @abstractmethod
    def contains(self, x: float, y: float) -> bool:
        """Whether the point lies inside."""

    @abstractmethod
    def edge_fractions(self, a: XY, b: XY) -> list[float]:
        """The fractions of the way from a to b at which that line may cross the region's edge.

        Every real crossing must be among them. Extra ones do no harm, since `split_line` tests each
        part of the line anyway.
        """

    @property
    @abstractmethod
    def bounds(self) -> Extent:
        """The left, bottom, right and top of a box that holds the whole region."""

    def split_line(self, a: XY, b: XY) -> list[tuple[float, float, bool]]:
        """Cut the line from a to b into parts that each lie wholly inside or wholly outside.

        Each part is (low, high, inside). It runs from the fraction `low` to the fraction `high`.
        """
        # A quick test first: most lines lie wholly to one side of the region's box.
        left, bottom, right, top = self.bounds
        if max(a[0], b[0]) < left or min(a[0], b[0]) > right:
            return [(0.0, 1.0, False)]
        if max(a[1], b[1]) < bottom or min(a[1], b[1]) > top:
            return [(0.0, 1.0, False)]
        cuts = [cut for cut in self.edge_fractions(a, b) if 0 < cut < 1] if a != b else []
        parts = []
        for low, high in pairwise(sorted({0.0, *cuts, 1.0})):
            middle = (low + high) / 2
            inside = self.contains(a[0] + middle * (b[0] - a[0]), a[1] + middle * (b[1] - a[1]))
            parts.append((low, high, inside))
        return parts


@dataclass(frozen=True)
class Circle(Region):
    """A disc."""

    centre: XY
    radius: float

    def contains(self, x: float, y: float) -> bool:
        """Whether the point is within the radius."""
        return dist((x, y), self.centre) <= self.radius

    @cached_property
    def bounds(self) -> Extent:
        """The square around the disc."""
        (x, y), radius = self.centre, self.radius
        return x - radius, y - radius, x + radius, y + radius

    def edge_fractions(self, a: XY, b: XY) -> list[float]:
        """Where the line meets the circle.

        The fractions f solve |(x, y) + f (dx, dy)| = radius, which is a quadratic equation.
        """
        x, y = a[0] - self.centre[0], a[1] - self.centre[1]
        dx, dy = b[0] - a[0], b[1] - a[1]
        dot_product = x * dx + y * dy
        length_squared = dx * dx + dy * dy
        discriminant = dot_product * dot_product - length_squared * (x * x + y * y - self.radius**2)
        if discriminant <= 0:
            return []
        root = sqrt(discriminant)
        return [(-dot_product - root) / length_squared, (-dot_product + root) / length_squared]


class Polygon(Region):
    """The area within a closed line through these corners. It need not be convex."""

    def __init__(self, corners: Sequence[XY]) -> None:
        self.corners = tuple(corners)
        self._edges = list(pairwise((*corners, corners[0])))

    def contains(self, x: float, y: float) -> bool:
        """Whether the point lies inside.

        It does if a line from it to the far right crosses the outline an odd number of times.
        """
        inside = False
        for (x1, y1), (x2, y2) in self._edges:
            if (y1 > y) != (y2 > y) and x < x1 + (y - y1) * (x2 - x1) / (y2 - y1):
                inside = not inside
        return inside

    def edge_fractions(self, a: XY, b: XY) -> list[float]:
        """Where the line meets each edge, or would if that edge were longer."""
        return [fraction for edge in self._edges for fraction in _line_crossing(a, b, *edge)]

    @cached_property
    def bounds(self) -> Extent:
        """The box around the corners."""
        return box_around(self.corners)


class Union(Region):
    """All that lies in any of several regions."""

    def __init__(self, parts: Sequence[Region]) -> None:
        self.parts = tuple(parts)

    def contains(self, x: float, y: float) -> bool:
        """Whether any part holds the point."""
        return any(part.contains(x, y) for part in self.parts if _box_contains(part.bounds, x, y))

    def edge_fractions(self, a: XY, b: XY) -> list[float]:
        """Where the line meets the edge of any of the regions."""
        # `split_line` has cut the line where each of its results but the first begins.
        return [cut for part in self.parts for cut, _, _ in part.split_line(a, b)[1:]]

    @cached_property
    def bounds(self) -> Extent:
        """The box around all the parts."""
        boxes = [part.bounds for part in self.parts]
        lefts, bottoms, rights, tops = zip(*boxes, strict=True)
        return min(lefts), min(bottoms), max(rights), max(tops)


def box_around(points: Iterable[XY]) -> Extent:
    """The smallest upright box that holds these points."""
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def _box_contains(box: Extent, x: float, y: float) -> bool:
    left, bottom, right, top = box
    return left <= x <= right and bottom <= y <= top


def rectangle(centre: XY, width: float, height: float, angle_deg: float = 0.0) -> Polygon:
    """A rectangle that is turned counter-clockwise about its centre."""
    cos, sin = angles.point(angle_deg, 1)
    corners = []
    for right, up in ((-1, -1), (1, -1), (1, 1), (-1, 1)):
        x, y = right * width / 2, up * height / 2
        corners.append((centre[0] + cos * x - sin * y, centre[1] + sin * x + cos * y))
    return Polygon(corners)


def straight_corridor(start: XY, end: XY, width: float) -> Polygon:
    """A band along the line from `start` to `end`, with flat ends."""
    middle = (start[0] + end[0]) / 2, (start[1] + end[1]) / 2
    direction = angles.direction(end[0] - start[0], end[1] - start[1])
    return rectangle(middle, dist(start, end), width, direction)


@dataclass(frozen=True)
class ArcCorridor(Region):
    """A band along an arc, with flat ends. `radius` is that of the band's middle line.

    It begins in the direction `from_deg`, and runs counter-clockwise for `span_deg`.
    """

    centre: XY
    radius: float
    width: float
    from_deg: float = 0.0
    span_deg: float = 180.0

    def contains(self, x: float, y: float) -> bool:
        """Whether the point is near enough to the circle, and between the two ends."""
        x, y = x - self.centre[0], y - self.centre[1]
        if abs(hypot(x, y) - self.radius) > self.width / 2:
            return False
        return (angles.direction(x, y) - self.from_deg) % 360 <= self.span_deg

    def edge_fractions(self, a: XY, b: XY) -> list[float]:
        """Where the line meets the inner and outer circles, and the lines of the two ends."""
        fractions = []
        for radius in (self.radius - self.width / 2, self.radius + self.width / 2):
            fractions += Circle(self.centre, radius).edge_fractions(a, b)
        for direction in (self.from_deg, self.from_deg + self.span_deg):
            dx, dy = angles.point(direction, 1)
            fractions += _line_crossing(
                a, b, self.centre, (self.centre[0] + dx, self.centre[1] + dy)
            )
        return fractions

    @cached_property
    def bounds(self) -> Extent:
        """The box around its ends, and around its points straight right, up, left and down."""
        directions = [self.from_deg, self.from_deg + self.span_deg]
        for axis_deg in (0, 90, 180, 270):
            if (axis_deg - self.from_deg) % 360 <= self.span_deg:
                directions.append(axis_deg)
        radii = self.radius - self.width / 2, self.radius + self.width / 2
        rim = [angles.point(direction, radius) for direction in directions for radius in radii]
        return box_around((self.centre[0] + x, self.centre[1] + y) for x, y in rim)


def _line_crossing(a: XY, b: XY, c: XY, d: XY) -> list[float]:
    """The fraction of the way from a to b at which that line meets the line through c and d.

    It is returned in a list, which is empty if the lines are parallel.
    """
    dx, dy = d[0] - c[0], d[1] - c[1]
    cross_product = (b[0] - a[0]) * dy - (b[1] - a[1]) * dx
    if not cross_product:
        return []
    return [((c[0] - a[0]) * dy - (c[1] - a[1]) * dx) / cross_product]


class EdgeCrossing(NamedTuple):
    """A path's crossing of a region's edge, inwards if `entering`."""

    entering: bool
    point: Point


class _Checkpoint(NamedTuple):
    """The state of a `RegionWatch` at one point of the path, so that it can go back there."""

    point: Point
    inside: bool
    entered_s: float | None
    length: float
    length_inside: float


class RegionWatch:
    """Follows a path through a region. Adding a point takes no longer as the path grows.

    `entered_s` is when the path was first inside, `inside` is whether it is now, and `last` is its
    newest point.
    """

    def __init__(self, region: Region) -> None:
        self.region = region
        self.inside = False
        self.entered_s: float | None = None
        self.last: Point | None = None
        self._length = self._length_inside = 0.0
        self._checkpoints: list[_Checkpoint] = []

    @property
    def share(self) -> float | None:
        """The share of the path's length that lay inside. None for a path with no length."""
        return self._length_inside / self._length if self._length else None

    def follow(self, points: Iterable[Point]) -> list[EdgeCrossing]:
        """Extend the path, and return its new crossings of the region's edge.

        A region that lies between two of the points is found too.
        """
        crossings: list[EdgeCrossing] = []
        for point in points:
            if self.last is None:
                self._set_inside(self.region.contains(point.x, point.y), point, crossings)
            elif (point.x, point.y) != (self.last.x, self.last.y):
                self._travel(self.last, point, crossings)
            self.last = point
            self._checkpoints.append(
                _Checkpoint(point, self.inside, self.entered_s, self._length, self._length_inside)
            )
        return crossings

    def cut_at(self, t: float) -> None:
        """Forget the path after this time.

        A movement that ends with a stop or a reversal is known to have ended only some time later.
        """
        checkpoints = self._checkpoints
        following = None  # the first point after `t`
        while len(checkpoints) > 1 and checkpoints[-1].point.t > t:
            following = checkpoints.pop().point
        if following:
            last, self.inside, self.entered_s, self._length, self._length_inside = checkpoints[-1]
            self.last = last
            if last.t < t:
                self.follow([_at_time(last, following, t)])

    def _travel(self, a: Point, b: Point, crossings: list[EdgeCrossing]) -> None:
        """Follow the line from a to b, and add its crossings of the edge to `crossings`."""
        start, end = (a.x, a.y), (b.x, b.y)
        length = dist(start, end)
        self._length += length
        for low, high, inside in self.region.split_line(start, end):
            self._set_inside(inside, a.towards(b, low), crossings)
            if self.inside:
                self._length_inside += (high - low) * length

    def _set_inside(self, inside: bool, point: Point, crossings: list[EdgeCrossing]) -> None:
        """Note whether the path is inside from this point on. A change is a crossing."""
        if inside != self.inside:
            self.inside = inside
            crossings.append(EdgeCrossing(inside, point))
            if inside and self.entered_s is None:
                self.entered_s = point.t


def _at_time(a: Point, b: Point, t: float) -> Point:
    """The point that lies at this time on the line from a to b."""
    return a.towards(b, (t - a.t) / (b.t - a.t))._replace(t=t)


class CursorFollower(Piece):
    """A piece that is given the cursor's path, seen or not, from the movement's start to its end.

    The points are measured from the start. A subclass defines `take` and `end`. The times are those
    of the cursor, so with the setting `delay` they are later than the hand's.
    """

    def __init__(self, task: TaskWithStart) -> None:
        self.task = task
        self._last: Point | None = None  # the newest point; None unless a movement is under way

    def take(self, point: Point) -> None:
        """Add this point to the path."""

    def end(self, point: Point) -> None:
        """End the path at this point, where the cursor was when the movement ended.

        Later points may have been given to `take` already.
        """

    def on_moment(self, name: str, at_s: float) -> None:
        """Begin the path with the movement's start, and end it with the movement's end."""
        task = self.task
        if name == "movement_start":
            # `task.start` and `task.end` are the hand's points at the movement's two ends.
            x, y = task.cursor.to_cursor(task.start.x, task.start.y)
            self._last = Point(at_s + task.cursor.delay_s, x, y)
            self.take(self._last)
        elif name == "movement_end" and self._last:
            end_s = at_s + task.cursor.delay_s
            # `path` has this tick's points, and `path_to_come` those that the delay holds back.
            self._extend([*task.cursor.path(), *task.cursor.path_to_come()], end_s)
            if task.end:
                x, y = task.cursor.to_cursor(task.end.x, task.end.y)
            else:
                x, y = self._last.x, self._last.y
            self._last = None
            self.end(Point(end_s, x, y))

    def on_tick(self) -> float:
        """Extend the path by this tick's readings."""
        if self._last:
            self._extend(self.task.cursor.path(), inf)
        return inf

    def on_finish(self) -> None:
        """Stop following."""
        self._last = None

    def _extend(self, points: Iterable[Point], until_s: float) -> None:
        """Give these points to `take`, up to the time `until_s`. Any out of order is left out."""
        for point in points:
            last = self._last
            if last is None or point.t < last.t or last.t >= until_s:
                continue
            self._last = _at_time(last, point, until_s) if point.t > until_s else point
            self.take(self._last)


class CursorRegion(CursorFollower):
    """A piece that watches the cursor pass through a region, and draws the items `shown` for it.

    It logs the events 'region_entered' and 'region_left', and fills in `columns(name)`.
    """

    def __init__(
        self, task: TaskWithStart, name: str, region: Region, shown: Sequence[Item] = ()
    ) -> None:
        super().__init__(task)
        self.name, self.watch = name, RegionWatch(region)
        self._shown = list(shown)

    @staticmethod
    def columns(name: str) -> tuple[Column, ...]:
        """The columns of the region with this name, for a task to declare."""
        return (
            Column(f"{name}_entered", f"1 if the cursor entered '{name}'.", "int"),
            Column(f"{name}_ended_in", f"1 if the cursor ended in '{name}'.", "int"),
            Column(f"{name}_entered_s", f"When the cursor first entered '{name}'."),
            Column(f"{name}_share", f"The share of the cursor's path that lay in '{name}'."),
        )

    def items(self) -> list[Item]:
        """What is drawn for the region."""
        return self._shown

    def take(self, point: Point) -> None:
        """Extend the path. Each crossing of the edge is logged, and events may wait for it."""
        for entering, crossing in self.watch.follow([point]):
            event = "region_entered" if entering else "region_left"
            self.task.stage.event(event, self.name, crossing.t)
            moment = "entering" if entering else "leaving"
            self.task.tell_pieces(f"{moment} {self.name}", crossing.t)

    def end(self, point: Point) -> None:
        """Cut the path at the movement's end, and note whether the cursor ended inside."""
        watch = self.watch
        watch.cut_at(point.t)
        watch.inside = watch.region.contains(point.x, point.y)
        if watch.inside and watch.entered_s is None:
            watch.entered_s = point.t

    def on_moment(self, name: str, at_s: float) -> None:
        """Follow the movement. A hand that stayed put on a no-go trial has entered nothing."""
        super().on_moment(name, at_s)
        if name == "withheld":
            self._fill_in(0.0)

    def on_finish(self) -> None:
        """Fill in the columns, if there was a movement."""
        super().on_finish()
        if self.watch.last is not None:
            self._fill_in(self.watch.share)

    def _fill_in(self, share: float | None) -> None:
        """Write the values of `columns` into the row, in their order."""
        watch = self.watch
        cells = int(watch.entered_s is not None), int(watch.inside), watch.entered_s, share
        names = [column.name for column in self.columns(self.name)]
        self.task.row.update(zip(names, cells, strict=True))
