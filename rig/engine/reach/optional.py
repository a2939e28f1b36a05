"""The optional columns of a reach, which exist only if the paradigm uses certain settings.

For example, only a paradigm with `withhold` (no-go trials) has the column `moved`.
`optional_columns` says which of them a paradigm has, and `position_cells` fills some in.

The functions named `rehearsed_...` make up their values for a rehearsal. `error` is the made-up
reach's error, in degrees.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from rig.engine.parts import cursor_looks
from rig.engine.parts.start_settings import START, WITHHOLD
from rig.engine.parts.written_regions import REGION_LIST, REGIONS, rehearsed_regions
from rig.engine.reach import layout
from rig.engine.reach.layout import Target
from rig.engine.records import Row
from rig.paradigm.kinds import Kind, Off
from rig.paradigm.settings import Column, Settings
from rig.paradigm.values import Value

ENDED_ON = (
    Column("target_x_m", "The x of the target that the trial ended on, in the rig's frame."),
    Column("target_y_m", "The y of that target."),
)
MOVED = Column("moved", "1 if the hand left the start.", "int")
# For each such setting, a function from its `Value` (what the paradigm writes for it) to the
# columns that it needs. A value does not know its setting, but it knows its kind, and each of these
# settings has a kind of its own. All are `Off` kinds, which also take the word `off`.
_COLUMNS_BY_KIND: dict[Kind, Callable[[Value], Iterable[Column]]] = {
    START.kind: lambda value: ENDED_ON,
    layout.TARGETS.kind: layout.TARGET_LIST.columns_for,
    layout.VISIT.kind: layout.visit_columns,
    REGIONS.kind: REGION_LIST.columns_for,
    WITHHOLD.kind: lambda value: (MOVED,),
    cursor_looks.CURSOR_CLOUD.kind: lambda value: cursor_looks.CLOUD_COLUMNS,
}


def optional_columns(values: Iterable[Value]) -> Iterator[Column]:
    """Yield the columns that a paradigm's values call for, in the order of its file."""
    relevant = [
        value for value in values if isinstance(value.kind, Off) and value.kind in _COLUMNS_BY_KIND
    ]
    for value in sorted(relevant, key=lambda value: (value.place.line or 0, value.key)):
        yield from _COLUMNS_BY_KIND[value.kind](value)


def position_cells(settings: Settings, targets: Sequence[Target], ended_on: Target | None) -> Row:
    """The values of the columns that say where the targets were.

    `ended_on` is the target at which the trial ended. With None, it ended at its start.
    """
    x, y = ended_on.position if ended_on else (0.0, 0.0)
    # Adding 0.0 turns a -0.0 into 0.0.
    row: Row = {
        "target_x_m": round(settings["start"][0] + x, 12) + 0.0,
        "target_y_m": round(settings["start"][1] + y, 12) + 0.0,
    }
    if settings["targets"]:
        places = {
            target.name: [round(coordinate, 7) + 0.0 for coordinate in target.position]
            for target in targets
        }
        row["targets_m"] = json.dumps(places, separators=(",", ":"), ensure_ascii=False)
    return row


def rehearsed_choice(settings: Settings, error: float) -> int:
    """The index of the target from which the hand's angle is measured, in a made-up trial.

    It is the first one, unless the participant is free to choose among the `targets`.
    """
    if settings["targets"] and not layout.visiting_order(settings):
        # The error's digits stand in for chance, so that every target is chosen now and then.
        return round(100 * error) % len(settings["targets"])
    return layout.first_index(settings)


def rehearsed_cells(settings: Settings, error: float) -> Row:
    """Make up the values of the optional columns for one trial."""
    targets, order = layout.targets_of(settings), layout.visiting_order(settings)
    reached = [targets[index] for index in order or [rehearsed_choice(settings, error)]]
    moved = settings["withhold"] is None
    row: dict[str, Any] = {"moved": int(moved)}
    row |= position_cells(settings, targets, reached[-1] if moved else None)
    # The error's digits decide this too, so that regions are entered on about half of the trials.
    row |= rehearsed_regions(settings, entered=moved and round(10 * error) % 2 == 0)
    if cloud := settings["cursor_cloud"]:
        row |= cursor_looks.cloud_cells(cloud, ((0.0, 0.0),))
    if settings["targets"] and moved:
        columns = layout.reached_columns(target.name for target in reached)
        row |= {column.name: 0.0 for column in columns}
        if order:
            row[layout.VISIT_TIMES.name] = "[]"
        else:
            row["chosen"] = row["first_chosen"] = reached[0].name
    return row
