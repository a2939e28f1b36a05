"""Tell whether the cursor can get to a region, and refuse one that no screen could ever show.

A region is a named area that a paradigm writes under `regions`, such as an obstacle. Its centre is
its `position`, plus its `distance` in its `direction`. The checks need not be exact, but must never
refuse a region that works. So they use lower bounds on its distance from the start.

Settings may vary, so a test is tried on each *case*: one way in which all that it reads could turn
out (see `cases`). The argument `trial` holds the settings in one case. With `frame: rig`, positions
are measured from the rig's start position, and not from each trial's.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from math import hypot
from typing import Any

from rig import angles
from rig.errors import InputError
from rig.paradigm.cases import ComputedCase, NameRanges
from rig.paradigm.model import ParadigmFile
from rig.paradigm.settings import Settings
from rig.paradigm.usage import similar_trials, true_in_some_case
from rig.paradigm.values import Constant, Expression, MappingValue, Value

LARGEST_SCREEN_M = 1.0  # no screen shows anything further than this from the rig's start


def refuse_regions_off_screen(paradigm: ParadigmFile) -> None:
    """Raise InputError at a region that is off any screen on every trial that has it."""
    if not any("regions" in layer for layer in paradigm.layers()):
        return
    ranges = NameRanges(paradigm)  # what its named values and trial numbers can be
    on_screen: dict[tuple[Value, str], bool] = {}  # by the value of `regions`, and the name
    for trials in similar_trials(paradigm):  # those of one step, trial type and task
        task = paradigm.tasks[trials.task_name]
        regions = trials.values.get("regions")
        if regions is None or task.is_lab_code or not task.takes("regions"):
            continue
        for name in item_names(regions) or ():
            if on_screen.get((regions, name)):
                continue
            new_case = partial(ComputedCase, ranges, trials.step, task, trials.values)
            if true_in_some_case(partial(region_called, name=name), new_case()):
                may_show = partial(_may_be_on_screen, name=name)
                on_screen[regions, name] = true_in_some_case(may_show, new_case())
    for (regions, name), is_on_screen in on_screen.items():
        if not is_on_screen:
            problem = f"The region '{name}' lies off any screen, over {LARGEST_SCREEN_M:g} m away."
            raise InputError(problem, "Check its units.", regions.place)


def _may_be_on_screen(trial: Settings, name: str) -> bool:
    """Whether the trial has this region, and it may be near enough for some screen to show it."""
    region = region_called(trial, name)
    if region is None:
        return False
    if tuple(trial["start"]) != (0.0, 0.0):  # the bounds hold only for the rig's start
        return True
    return all(bound(region) <= LARGEST_SCREEN_M for bound in _DISTANCE_BOUNDS)


def hand_gets_as_far_as(trial: Settings, radius: float) -> bool:
    """Whether the hand may get this far. With `frame: rig`, that depends on each trial's start."""
    if trial["ends_by"] != "distance" or trial["frame"] == "rig":
        return True
    position = trial["target_position"]
    distance = hypot(*position) if position else trial["distance"]
    return bool(round(radius - distance, 9) <= 0)


def region_called(trial: Settings, name: str) -> Mapping[str, Any] | None:
    """The region with this name as it is written, if the trial has it."""
    present = (region for region in trial["regions"] if region.get("when", True))
    return next((region for region in present if region["name"] == name), None)


def cursor_gets_to(trial: Settings, name: str) -> bool:
    """Whether the cursor may touch this region before the movement ends."""
    region = region_called(trial, name)
    if region is None:
        return False
    if trial["targets"] or trial["noise"] or not trial["gain"]:  # no bound is known
        return True

    def gets_as_far_as(distance: float) -> bool:
        """Whether the cursor may get this far, given its shift and gain."""
        return hand_gets_as_far_as(trial, (distance - hypot(*trial["shift"])) / abs(trial["gain"]))

    return all(gets_as_far_as(bound(region)) for bound in _DISTANCE_BOUNDS)


def _least_distance_of_box(region: Mapping[str, Any]) -> float:
    """Return a distance from the start within which no point of a region lies.

    It is the distance to a box around the region's points, less the region's own thickness.
    """
    x, y = region.get("position", (0.0, 0.0))
    dx, dy = angles.point(region.get("direction", 90.0), region.get("distance", 0.0))
    points, margin = _outline(region)
    xs = [x + dx + point[0] for point in points]
    ys = [y + dy + point[1] for point in points]
    # Each gap is 0 if the box lies on both sides of the start.
    gap_x = max(min(xs), -max(xs), 0)
    gap_y = max(min(ys), -max(ys), 0)
    return float(hypot(gap_x, gap_y) - margin)


def _least_distance_in_any_direction(region: Mapping[str, Any]) -> float:
    """Return a distance within which no point of a region lies, whatever its `direction` is."""
    points, margin = _outline(region)
    size = max(hypot(*point) for point in points) + margin
    offset = hypot(*region.get("position", (0.0, 0.0)))
    return float(abs(region.get("distance", 0.0) - offset) - size)


# Two bounds on how near a region comes. The first needs no direction, which is often not known.
_DISTANCE_BOUNDS = _least_distance_in_any_direction, _least_distance_of_box


def _outline(region: Mapping[str, Any]) -> tuple[Sequence[Any], float]:
    """Return some points, measured from a region's centre, and a margin in metres.

    The region lies within that margin of the box around those points.
    """
    width = region.get("width", region.get("line", 0.0))  # `line` is an outline's thickness
    points = [(0.0, 0.0)]
    margin = region.get("radius", 0.0) + width / 2
    if "points" in region or "from" in region:
        points = region.get("points") or [region["from"], region["to"]]
    elif region.get("shape") in ("rect", "box"):
        width = region["width"] if "width" in region else 2 * region["radius"]
        height = region.get("height", width)
        if region.get("angle"):
            margin = hypot(width, height) / 2
        else:
            points, margin = [(-width / 2, -height / 2), (width / 2, height / 2)], 0.0
    return points, margin


def item_names(value: Value | None) -> list[str] | None:
    """The names of the items of a list such as `regions`, or None if they cannot be told."""
    if value is None:
        return []
    if isinstance(value, Expression):
        return None
    if isinstance(value, Constant):
        items = value.value if isinstance(value.value, list | tuple) else [value.value]
        return [item["name"] for item in items if isinstance(item, dict) and "name" in item]
    if isinstance(value, MappingValue):
        return value.fields["name"].possible() if "name" in value.fields else []
    names_by_part = [item_names(part) for part in value.parts()]
    return (
        None if None in names_by_part else [name for names in names_by_part for name in names or ()]
    )
