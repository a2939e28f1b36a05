"""The setting `regions`: the areas that a paradigm writes, such as obstacles and corridors.

For example:

    regions: [{name: rock, shape: circle, position: [0 cm, 5 cm], radius: 1 cm}]

This module checks the fields of each such entry, and turns it into an area that the cursor can
enter (`area_of`) and into items on the screen (`items_of`). `add_regions` gives both to an attempt,
whose row then says whether and when the cursor entered. The geometry is in `regions.py`.
"""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from math import ceil
from typing import Any

from rig import angles
from rig.engine import looks
from rig.engine.hands import XY
from rig.engine.parts.regions import (
    ArcCorridor,
    Circle,
    CursorRegion,
    Polygon,
    Region,
    Union,
    rectangle,
    straight_corridor,
)
from rig.engine.parts.start import TaskWithStart
from rig.engine.parts.start_settings import from_start
from rig.engine.records import Row
from rig.engine.scene import Item
from rig.errors import InputError
from rig.paradigm.kinds import ANGLE, COLOR, FLAG, POINT, Choice, ListOf, Number, Off, length
from rig.paradigm.named_lists import NamedList, NamedRecord
from rig.paradigm.settings import Column, Setting, Settings

MAX_REGIONS, MAX_CORNERS = 32, 200
DEFAULT_COLOR = "#4d4d4d"
_ARC_STEP_DEG = 3  # an arc is drawn as straight lines that each cover at most this angle
RegionFields = Mapping[str, Any]  # one entry of `regions`, with lengths in metres

# The fields that a region of any shape may have.
_FIELDS_OF_ANY_SHAPE = {
    "name",
    "shape",
    "position",
    "direction",
    "distance",
    "color",
    "when",
    "hidden",
}
# Each set is one way to give a shape's size. For a line or an arc, `line` is the same as `width`.
_DISC_SIZES = [{"radius"}, {"width"}]
_BOX_SIZES = [{"width", "height"}, {"radius"}]
_LINE_SIZES = [
    {"from", "to", "width"},
    {"points", "width"},
    {"from", "to", "line"},
    {"points", "line"},
]
_ARC_SIZES = [{"radius", "width"}, {"radius", "line"}]
# For each shape: the ways in which its size can be given, and the fields that it may have besides.
_SHAPES: dict[str, tuple[list[set[str]], set[str]]] = {
    "circle": (_DISC_SIZES, set()),
    "ring": (_DISC_SIZES, {"line"}),
    "rect": (_BOX_SIZES, {"angle"}),
    "box": (_BOX_SIZES, {"angle", "line"}),
    "polygon": ([{"points"}], set()),
    "line": (_LINE_SIZES, set()),
    "arc": (_ARC_SIZES, {"angle", "span"}),
}


def _shape_of(region: RegionFields) -> str:
    """The shape of a region. A `corridor` is an arc if it has a radius, and otherwise a line."""
    shape: str = region.get("shape", "circle")
    if shape == "corridor":
        return "arc" if "radius" in region else "line"
    return shape


def _quoted(fields: Iterable[str]) -> str:
    """These names as they stand in a message: 'height' and 'width'."""
    return " and ".join(f"'{field}'" for field in sorted(fields))


class _RegionKind(NamedRecord):
    """Checks that the fields of one entry of `regions` fit its shape, and names its columns."""

    def check(self, record: RegionFields) -> None:
        shape = _shape_of(record)
        ways, optional = _SHAPES[shape]
        size_fields = record.keys() - _FIELDS_OF_ANY_SHAPE - optional
        if size_fields not in ways:
            commonest = ", or ".join(_quoted(way) for way in ways[:2])
            hint = f"Give it {commonest}."
            if optional:
                hint += f" It may also have {_quoted(optional)}."
            raise InputError(f"These fields do not make a region of the shape '{shape}'.", hint)
        least = {"polygon": 3, "line": 2}.get(shape, 0)
        if least and len(set(_points(record))) < least:
            problem = f"A {shape} needs at least {least} different points."
            raise InputError(problem, "Write each point as [x, y].")
        if shape == "arc" and _thickness(record) > 2 * record["radius"]:
            raise InputError("This arc is wider than its circle.", "Make it narrower.")

    def columns(self, name: str) -> Iterable[Column]:
        return CursorRegion.columns(name)


_SIZE = length()
# The kind of value that each field takes. `Off` also allows the word `off`.
_FIELDS = {
    "shape": Choice((*_SHAPES, "corridor"), "shape of a region"),
    "position": POINT,
    "direction": ANGLE,
    "distance": length(0),
    "radius": _SIZE,
    "width": _SIZE,
    "height": _SIZE,
    "line": _SIZE,
    "angle": ANGLE,
    "span": Number(1, 360, "angle"),
    "from": POINT,
    "to": POINT,
    "points": ListOf(POINT, MAX_CORNERS),
    "color": Off(COLOR),
    "hidden": FLAG,
    "when": FLAG,
}
REGION_LIST = NamedList(_RegionKind("region", _FIELDS), MAX_REGIONS)
REGIONS = Setting(
    "regions",
    Off(REGION_LIST, ()),
    (),
    "Named areas that watch the cursor: obstacles, penalty zones and corridors to trace.",
    stem="regions_json",  # the name of the column that logs this setting
)


def active_regions(settings: Settings) -> list[RegionFields]:
    """The regions that this trial has: all but those whose `when` is false."""
    return [region for region in settings["regions"] if region.get("when", True)]


def _centre(region: RegionFields, settings: Settings) -> XY:
    """The point that a region is placed by, measured from the trial's start position.

    A paradigm measures from there too, unless it has `frame: rig`. Then `from_start` converts.
    """
    x, y = region.get("position", (0.0, 0.0))
    dx, dy = angles.point(region.get("direction", 90.0), region.get("distance", 0.0))
    return from_start((x + dx, y + dy), settings)


def _points(region: RegionFields) -> list[XY]:
    """A polygon's corners or a line's points, measured from its position.

    A point that repeats the one before it is left out.
    """
    points = region["points"] if "points" in region else (region["from"], region["to"])
    return [*points[:1], *(point for previous, point in pairwise(points) if point != previous)]


def _thickness(region: RegionFields) -> float:
    """The width of a line's or an arc's band."""
    return float(region["width"] if "width" in region else region["line"])


def _size(region: RegionFields) -> XY:
    """The width and height of a circle or a rectangle."""
    width = region["width"] if "width" in region else 2 * region["radius"]
    return width, region.get("height", width)


def area_of(region: RegionFields, settings: Settings) -> Region:
    """The area of a region, measured from the trial's start."""
    shape, centre = _shape_of(region), _centre(region, settings)
    if shape in ("circle", "ring"):
        return Circle(centre, _size(region)[0] / 2)
    if shape in ("rect", "box"):
        return rectangle(centre, *_size(region), region.get("angle", 0.0))
    if shape == "arc":
        angle, span = region.get("angle", 0.0), region.get("span", 180.0)
        return ArcCorridor(centre, region["radius"], _thickness(region), angle, span)
    points = [(centre[0] + x, centre[1] + y) for x, y in _points(region)]
    if shape == "polygon":
        return Polygon(points)
    width = _thickness(region)
    straights = [straight_corridor(a, b, width) for a, b in pairwise(points)]
    # A disc at each bend fills the gap between the flat ends of two straight bands.
    return Union([*straights, *(Circle(bend, width / 2) for bend in points[1:-1])])


def items_of(region: RegionFields, settings: Settings) -> list[Item]:
    """What is drawn for a region, measured from the trial's start."""
    color = region.get("color", DEFAULT_COLOR)
    if color is None or region.get("hidden"):
        return []
    shape, (x, y) = _shape_of(region), _centre(region, settings)
    common: dict[str, Any] = {"color": color, "id": region["name"]}
    if shape == "polygon":
        return [Item("region", "polygon", x, y, points=tuple(_points(region)), **common)]
    if shape == "arc":
        from_deg, span = region.get("angle", 0.0), region.get("span", 180.0)
        steps = ceil(span / _ARC_STEP_DEG)
        arc = [
            angles.point(from_deg + span * n / steps, region["radius"]) for n in range(steps + 1)
        ]
        return [Item("region", "line", x, y, line=_thickness(region), points=tuple(arc), **common)]
    if shape == "line":
        points, width = _points(region), _thickness(region)
        straights = [
            Item("region", "line", x, y, line=width, points=ends, **common)
            for ends in pairwise(points)
        ]
        bends = [
            Item("region", "circle", x + dx, y + dy, width, width, **common)
            for dx, dy in points[1:-1]
        ]
        return straights + bends
    common.update(line=region.get("line", 0.001), angle=region.get("angle", 0.0))
    return [Item("region", looks.as_shape(shape), x, y, *_size(region), **common)]


def add_regions(task: TaskWithStart) -> None:
    """Add a `CursorRegion` to an attempt for each of its regions, to watch and draw it."""
    for region in active_regions(task.given):
        items = looks.moved(items_of(region, task.given), *task.start_at)
        task.pieces.append(CursorRegion(task, region["name"], area_of(region, task.given), items))


def rehearsed_regions(settings: Settings, entered: bool) -> Row:
    """The values of the regions' columns for a rehearsal, in which `check` makes up results."""
    # In the order of the columns: entered, ended in, when it entered, and the share of the path.
    cells = (1, 1, 0.0, 0.5) if entered else (0, 0, None, 0.0)
    row: Row = {}
    for region in active_regions(settings):
        names = [column.name for column in CursorRegion.columns(region["name"])]
        row.update(zip(names, cells, strict=True))
    return row
