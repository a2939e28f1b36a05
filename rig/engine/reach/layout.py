"""Where a reach's targets lie, and the order in which they are to be reached.

A paradigm can give targets in three ways: one by `target` (a direction) and `distance`, one by
`target_position`, or several under `targets`, such as:

    targets:
      - {name: near, direction: 45, distance: 6 cm}
      - {name: far, position: [0 cm, 10 cm]}

This module turns all three into a list of `Target`s, from the settings alone, in two stages. Before
the trial, `derived_settings` "places" each entry (one target's fields, as a dict): it works out
whichever of the position, direction and distance the entry lacks. `targets_of` then adds the size
and colour, and any changes that a jump or an event has made during the trial.

A `Target` is always measured from the trial's start. With `frame: rig`, the paradigm writes its
position from the rig's start position instead, and `from_start` then subtracts the trial's start.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from math import hypot
from typing import Any, NamedTuple

from rig import angles
from rig.engine import looks
from rig.engine.hands import XY
from rig.engine.parts.regions import Circle, Region, rectangle
from rig.engine.parts.start_settings import from_start
from rig.errors import InputError
from rig.paradigm import kinds
from rig.paradigm.kinds import ANGLE, COLOR, NAME, POINT, ListOf, Off, OrWord, length
from rig.paradigm.named_lists import NamedList, NamedRecord
from rig.paradigm.settings import SHAPES, Column, Earlier, Need, Setting, Settings
from rig.paradigm.values import Value

MAX_TARGETS, MAX_VISITS = 32, 200
RECTANGULAR_SHAPES = ("rect", "box", "bar")
# The key under which a trial's settings hold its targets, once their places are worked out. It has
# a space, so no name in a paradigm can clash with it.
PLACED_TARGETS = "placed targets"
# A change to one of these settings in mid-trial changes this field of the first target.
_FIELD_OF_SETTING = {"target": "direction", "distance": "distance", "target_position": "position"}

# The kind of value that each field of an entry takes. `Off` also allows the word `off`.
TARGET_FIELDS: dict[str, kinds.Kind] = {
    "position": POINT,
    "direction": ANGLE,
    "distance": length(0),
    "radius": length(1e-4, 0.5),
    "width": length(),
    "height": length(),
    "shape": Off(kinds.Choice((*SHAPES, "bar"), "shape")),
    "color": COLOR,
}
TARGETS_COLUMNS = (
    Column("chosen", "The name of the target that was chosen. Angles count from it.", "text"),
    Column("first_chosen", "The target nearest in direction at `measure_at`.", "text"),
    Column("targets_m", "Each target's [x, y] from the trial's start, as JSON.", "text"),
)
VISIT_TIMES = Column(
    "visit_times_s", "When each target in turn was reached, as a JSON list.", "text"
)


def reached_columns(names: Iterable[str]) -> list[Column]:
    """The column for each visit to these targets, in turn.

    The names a, b, a give a_reached_s, b_reached_s and a_reached_2_s.
    """
    visits: dict[str, int] = {}
    columns = []
    for name in names:
        count = visits[name] = visits.get(name, 0) + 1
        doc = f"When the cursor entered '{name}', to stay for `dwell`"
        if count == 1:
            columns.append(Column(f"{name}_reached_s", f"{doc}."))
        else:
            columns.append(Column(f"{name}_reached_{count}_s", f"{doc}, on visit {count} to it."))
    return columns


class _TargetKind(NamedRecord):
    """Checks that the fields of one entry of `targets` go together, and names its column."""

    def check(self, record: Mapping[str, Any]) -> None:
        placed_twice = "position" in record and ("direction" in record or "distance" in record)
        not_placed = "position" not in record and "direction" not in record
        if placed_twice or not_placed:
            hint = "Give it either a 'position', or a 'direction' with or without a 'distance'."
            raise InputError(f"It is not clear where the target '{record['name']}' lies.", hint)
        if record.keys() & {"width", "height"} and record.get("shape") not in RECTANGULAR_SHAPES:
            problem = "Only a target of the shape rect, box or bar has a width and a height."
            raise InputError(problem, "Add 'shape: rect', or give a 'radius'.")

    def columns(self, name: str) -> Iterable[Column]:
        return reached_columns([name])


def visit_columns(value: Value) -> Iterator[Column]:
    """The further columns that the setting `visit` needs, given its value in the paradigm.

    These are the list of the visits' times, and a column for each repeated visit to a target. The
    column of a target's first visit comes with the setting `targets`.
    """
    for visit in value.possible() or ["in_order"]:  # an expression's results are not known ahead
        if visit != "any":
            yield VISIT_TIMES
        if isinstance(visit, tuple):  # a list of names
            first_visits = reached_columns(set(visit))
            yield from (column for column in reached_columns(visit) if column not in first_visits)


# A `Need` is what other settings must be, for a setting to have any effect. It has words for an
# error message, and a test of a trial's settings.
ONE_TARGET = Need("a trial without 'targets'", lambda trial: not trial["targets"])
SEVERAL_TARGETS = Need("'targets'", lambda trial: trial["targets"])
BY_DIRECTION = Need(
    "a trial without 'targets' or 'target_position'",
    lambda trial: not trial["targets"] and trial["target_position"] is None,
)
BY_DISTANCE = Need(
    "a target that has no position or distance of its own",
    lambda trial: (
        BY_DIRECTION.holds(trial)
        or any(not entry.keys() & {"position", "distance"} for entry in trial["targets"])
    ),
)
TARGET_LIST = NamedList(_TargetKind("target", TARGET_FIELDS), MAX_TARGETS, TARGETS_COLUMNS)
TARGETS = Setting(
    "targets",
    Off(TARGET_LIST, ()),
    (),
    "Several targets, each with a `name`, and a `position` or a `direction` and `distance`.",
    stem="targets_json",  # the name of the column that logs this setting
)
VISIT = Setting(
    "visit",
    OrWord(ListOf(NAME, MAX_VISITS), ("any", "in_order"), "any"),  # `off` also means 'any'
    "any",
    "Which of `targets` to reach: any one, each in the order written, or these in turn.",
    needs=SEVERAL_TARGETS,
)
LAYOUT_SETTINGS = (
    Setting(
        "target_position",
        Off(POINT),
        None,
        "The target's position, in place of `target` and `distance`.",
        needs=ONE_TARGET,
    ),
    TARGETS,
    VISIT,
    Setting(
        "dwell",
        Off(kinds.duration(0, 60), 0.0),
        0.0,
        "How long the cursor must stay in a target to have reached it.",
        needs=Need(
            "'targets' or 'ends_by: target'",
            lambda trial: trial["targets"] or trial["ends_by"] == "target",
        ),
    ),
)


class Target(NamedTuple):
    """One target, measured from the trial's start. A trial without `targets` has one with no name.

    `shape` is None if it is hidden. `width` and `height` are twice `radius` unless they are given.
    """

    name: str
    position: XY
    direction: float
    distance: float
    radius: float
    width: float
    height: float
    shape: str | None
    color: str

    @property
    def area(self) -> Region:
        """Where a cursor is inside it."""
        if self.shape in RECTANGULAR_SHAPES:
            return rectangle(self.position, self.width, self.height)
        return Circle(self.position, self.radius)


def derived_settings(
    settings: Settings, written: Collection[str], earlier: Earlier
) -> dict[str, Any]:
    """The settings that follow from where the start and the targets are.

    `start: previous` becomes the last trial's target, and `target` and `distance` become those of
    the first target. With `targets`, the reach ends at a target unless `ends_by` is written.
    `written` names the settings that the paradigm gives to this trial, and `earlier(column)` reads
    the last trial's row.
    """
    derived: dict[str, Any] = {}
    if settings["start"] == "previous":
        x, y = earlier("target_x_m"), earlier("target_y_m")
        derived["start"] = (0.0, 0.0) if x is None else (x, y)
    if settings["targets"] and "ends_by" not in written:
        derived["ends_by"] = "target"
    frame_is_offset = settings["frame"] == "rig" and settings["start"] != (0.0, 0.0)
    if settings["targets"] or settings["target_position"] or frame_is_offset:
        updated = {**settings, **derived}
        placed = tuple(_placed(entry, updated) for entry in _entries(updated))
        derived[PLACED_TARGETS] = placed
        first = placed[first_index(settings)]
        derived["target"], derived["distance"] = first["direction"], first["distance"]
    return derived


def _entries(settings: Settings) -> Sequence[Mapping[str, Any]]:
    """The trial's targets as a list of entries, whichever setting gives them."""
    if settings["targets"]:
        entries: Sequence[Mapping[str, Any]] = settings["targets"]
        return entries
    if settings["target_position"]:
        return [{"position": settings["target_position"]}]
    return [{"direction": settings["target"]}]


def _placed(entry: Mapping[str, Any], settings: Settings) -> dict[str, Any]:
    """An entry, completed with its position, direction and distance from the trial's start."""
    position = entry.get("position")
    if position is None:
        direction, distance = entry["direction"], entry.get("distance")
        distance = settings["distance"] if distance is None else distance
        position = angles.point(direction, distance)
        if from_start(position, settings) == position:  # keep the written numbers exactly
            return {**entry, "position": position, "direction": direction, "distance": distance}
    return {**entry, **_place_fields(from_start(position, settings))}


def _place_fields(position: XY) -> dict[str, Any]:
    """A target's position, direction and distance, from its position alone."""
    # Rounded, so that one target has one direction in the table, however it was worked out.
    direction = round(angles.direction(*position), 9) % 360
    return {"position": position, "direction": direction, "distance": round(hypot(*position), 12)}


def visiting_order(settings: Settings) -> list[int] | None:
    """The targets' indices in the order in which they must be reached, or None if any will do."""
    if not settings["targets"] or settings["visit"] == "any":
        return None
    names = [entry.get("name") for entry in settings["targets"]]
    if settings["visit"] == "in_order":
        return list(range(len(names)))
    return [names.index(name) for name in settings["visit"] if name in names]


def first_index(settings: Settings) -> int:
    """The index of the first target: the first to be visited, or else the first written."""
    order = visiting_order(settings)
    return order[0] if order else 0


def targets_of(scheduled: Settings, given: Settings | None = None) -> list[Target]:
    """A trial's targets, from `scheduled`, the settings with which it began.

    With `given`, the settings that hold now, they include the changes made by jumps and events.
    """
    entries = scheduled.get(PLACED_TARGETS)
    if entries is None:  # one target, given by `target` and `distance`
        direction, distance = scheduled["target"], scheduled["distance"]
        position = angles.point(direction, distance)
        entries = [{"position": position, "direction": direction, "distance": distance}]
    if given is None:
        return [_target(entry, scheduled) for entry in entries]
    changed = [
        _with_changes(entry, _changed_fields(index, scheduled, given), scheduled)
        for index, entry in enumerate(entries)
    ]
    return [_target(entry, given) for entry in changed]


def _changed_fields(index: int, scheduled: Settings, given: Settings) -> dict[str, Any]:
    """The fields of the target with this index that have changed since the trial began."""
    changes = {}
    if scheduled["targets"]:
        before = scheduled["targets"][index]
        same_name = (entry for entry in given["targets"] if entry.get("name") == before["name"])
        now = next(same_name, before)
        # The () stands for a field that was absent. None would not do, since it means `off`.
        changes = {field: value for field, value in now.items() if before.get(field, ()) != value}
    if index == first_index(scheduled):
        for name, field in _FIELD_OF_SETTING.items():
            if given[name] is not None and given[name] != scheduled[name]:
                changes[field] = given[name]
    return changes


def _with_changes(
    entry: Mapping[str, Any], changes: Settings, settings: Settings
) -> dict[str, Any]:
    """A placed entry with these changes. A new direction or distance counts from the start."""
    changed = dict(entry)
    if "position" in changes:
        changed.update(_place_fields(from_start(changes["position"], settings)))
    changed.update((field, value) for field, value in changes.items() if field != "position")
    if "direction" in changes or "distance" in changes:
        changed["position"] = angles.point(changed["direction"], changed["distance"])
    return changed


def _target(entry: Mapping[str, Any], settings: Settings) -> Target:
    """Make a `Target` of a placed entry. The trial's settings fill in what it leaves out."""
    radius = entry.get("radius", settings["target_radius"])
    shape = entry.get("shape", settings["target_shape"])
    return Target(
        entry.get("name", ""),
        entry["position"],
        entry["direction"],
        entry["distance"],
        radius,
        entry.get("width", 2 * radius),
        entry.get("height", looks.BAR_HEIGHT_M if shape == "bar" else 2 * radius),
        shape,
        entry.get("color", settings["target_color"]),
    )


def nearest_in_direction(targets: Sequence[Target], point: XY) -> int:
    """The index of the target whose direction is nearest to a point's.

    Of several in one direction, it is the one whose distance is nearest.
    """
    direction, distance = angles.direction(*point), hypot(*point)

    def difference(index: int) -> tuple[float, float]:
        target = targets[index]
        angle_deg = abs(angles.wrap(direction - target.direction))
        return round(angle_deg, 6), abs(distance - target.distance)

    return min(range(len(targets)), key=difference)
