"""Two other ways of showing a reach's cursor: as a cloud of dots, and as its whole path.

The setting `cursor_cloud`, such as `{dots: 25, sd: 1 cm}`, replaces the cursor with randomly
scattered dots, which makes its position uncertain. `Cloud` does that. With `feedback: path`,
`CursorPath` records the cursor's path and shows it after the movement.
"""

import json
from collections.abc import Mapping
from math import hypot, inf
from statistics import fmean
from typing import Any

from msgspec.structs import replace

from rig.engine.hands import XY, Point
from rig.engine.parts.regions import CursorFollower
from rig.engine.parts.start import TaskWithStart
from rig.engine.records import Row
from rig.engine.scene import Item
from rig.errors import InputError
from rig.paradigm import draws, kinds
from rig.paradigm.settings import Column, Need, Setting

DEFAULT_DOTS, MAX_DOTS = 25, 200
PATH_STEP_M = 0.0005  # the least distance between two points of a drawn path
MAX_PATH_POINTS = 1000

CLOUD_COLUMNS = (
    Column("cloud_sd_m", "The SD with which the dots of the cursor's cloud were drawn."),
    Column("cloud_x_m", "The mean x of those dots, from the cursor."),
    Column("cloud_y_m", "The mean y of those dots, from the cursor."),
    Column("cloud_dots_m", "Each dot's [x, y] from the cursor, as a JSON list.", "text"),
)


class _CloudKind(kinds.Record):
    """Checks a value of the setting `cursor_cloud`, which is a mapping that must have `sd`."""

    def accept(self, value: Any) -> Any:
        cloud = super().accept(value)
        if "sd" not in cloud:
            raise InputError("The cloud has no 'sd'.", "Write it like {dots: 25, sd: 1 cm}.")
        return cloud


CURSOR_CLOUD = Setting(
    "cursor_cloud",
    kinds.Off(  # it may also be written as `off`, which gives None
        _CloudKind(
            {
                "dots": kinds.Number(1, MAX_DOTS, whole=True),
                "sd": kinds.length(0, 0.5),
                "centred": kinds.FLAG,
                "opacity": kinds.Number(0.01, 1),
            }
        )
    ),
    None,
    "Draws the cursor as dots from a Gaussian, anew for each trial. If `centred`, their mean is "
    "exactly the cursor.",
    logged="never",
    needs=Need("a 'feedback' other than none", lambda trial: trial["feedback"] != "none"),
)


def cloud_dots(cloud: Mapping[str, Any], key: str) -> tuple[XY, ...]:
    """Draw each dot's random (x, y) offset from the cursor, in metres.

    `cloud` is the value of `cursor_cloud`. `key` is a text that serves as the seed: the same cloud
    and key always give the same dots.
    """
    numbers = range(cloud.get("dots", DEFAULT_DOTS))
    offsets_by_axis = []
    for axis in "xy":
        offsets = [cloud["sd"] * draws.normal(f"{key}|{axis}|{number}") for number in numbers]
        mean = fmean(offsets) if cloud.get("centred") else 0.0
        # Adding 0.0 turns a -0.0 into 0.0.
        offsets_by_axis.append([round(offset - mean, 7) + 0.0 for offset in offsets])
    return tuple(zip(*offsets_by_axis, strict=True))


def cloud_cells(cloud: Mapping[str, Any], dots: tuple[XY, ...]) -> Row:
    """The values of CLOUD_COLUMNS for this cloud and its dots."""
    x, y = (round(fmean(axis), 7) + 0.0 for axis in zip(*dots, strict=True))
    as_json = json.dumps(dots, separators=(",", ":"))
    return {"cloud_sd_m": cloud["sd"], "cloud_x_m": x, "cloud_y_m": y, "cloud_dots_m": as_json}


class Cloud:
    """One attempt's cloud of dots. New dots are made only if an event changes `cursor_cloud`."""

    def __init__(self, task: TaskWithStart) -> None:
        self._task = task
        self._made_for: Mapping[str, Any] | None = None  # the `cursor_cloud` that gave `_dots`
        self._dots: tuple[XY, ...] = ()

    def in_place_of(self, cursor: Item) -> Item:
        """The cursor's item as a cloud, if the trial has one now. Its dots go into the row."""
        task, cloud = self._task, self._task.given["cursor_cloud"]
        if cloud is None:
            return cursor
        if cloud != self._made_for:
            self._made_for = dict(cloud)
            self._dots = cloud_dots(cloud, task.trial.scope.draw_key("cursor_cloud"))
            task.fill_in_optional(cloud_cells(cloud, self._dots))
        return replace(cursor, shape="dots", points=self._dots, opacity=cloud.get("opacity", 1.0))


class CursorPath(CursorFollower):
    """A piece that keeps the cursor's path, and shows it in the feedback.

    During the movement, the base class calls `take` with each of the cursor's points, measured from
    the start, and then `end`.
    """

    def __init__(self, task: TaskWithStart) -> None:
        super().__init__(task)
        self._points: list[Point] = []
        self._step_m = PATH_STEP_M
        self._ended = False

    def take(self, point: Point) -> None:
        """Keep a point if it is far enough from the last. A very long path is thinned out."""
        last = self._points[-1] if self._points else Point(0.0, inf, inf)
        if hypot(point.x - last.x, point.y - last.y) >= self._step_m:
            self._points.append(point)
        if len(self._points) > MAX_PATH_POINTS:
            self._points = self._points[::2]
            self._step_m = 2 * self._step_m

    def end(self, point: Point) -> None:
        """End the path at this point, and drop what came after the movement's end."""
        self._points = [kept for kept in self._points if kept.t < point.t] + [point]
        self._ended = True

    def items(self) -> list[Item]:
        """The path of a finished movement, from the start on."""
        task, given = self.task, self.task.given
        if not self._ended or task.screen != "feedback" or given["feedback"] != "path":
            return []
        # The path begins where the cursor is while the hand is in the start.
        points = [task.cursor.to_cursor(0.0, 0.0), *((x, y) for _, x, y in self._points)]
        rounded = tuple((round(x, 6), round(y, 6)) for x, y in points)
        color = given["cursor_color"]
        width = given["cursor_radius"] / 2
        x, y = task.start_at
        return [Item("cursor", "line", x, y, color=color, line=width, points=rounded, id="path")]
