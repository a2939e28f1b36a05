"""Work out the values of events and questions while a trial runs, or is rehearsed.

Most settings are computed before their trial. An event or a question (each is an `Entry`) is
computed when its time comes, so it may read the results so far. The engine, or a rehearsal, first
calls `bring_up_to_date`, which copies those results into the scope. It then calls `work_out` for
each value that it needs.

`changes_of` and `changed_settings` then apply what an event sets to the trial's settings.
"""

from collections.abc import Mapping
from typing import Any

from rig.errors import InputError
from rig.paradigm.entries import Entry, names_read
from rig.paradigm.events import HAND_POSITION, TrialEvent, with_change
from rig.paradigm.history import Row
from rig.paradigm.scope import Scope
from rig.paradigm.settings import Settings

# The path to a setting or a part of it, such as ("targets", "near", "color"), and its new value.
Change = tuple[tuple[str, ...], Any]


class NoResult(Exception):
    """A value needs a result that this attempt lacks, such as the angle of a missed reach."""


def bring_up_to_date(scope: Scope, entry: Entry, row: Row) -> None:
    """Let an entry's expressions see the columns that they read, as these are now.

    The name of a setting, factor or named value keeps its own meaning. But a column that an event
    or a question adds (`declared_columns`) wins over a setting of the same name.
    """
    paradigm = scope.state.paradigm
    for name in entry.names_read:
        is_setting = name in paradigm.settings and name not in paradigm.declared_columns
        if name in row and not is_setting and name not in paradigm.factor_and_value_names:
            scope[name] = row[name]


def work_out(
    scope: Scope,
    entry: Entry,
    key: str,
    default: Any = None,
    t: float = 0.0,
    hand: tuple[float, float] = (0.0, 0.0),
) -> Any:
    """Compute the value that an entry has under `key`, or return `default` if it has none.

    It is computed for `t` seconds after the event, with the hand at the position `hand`, in metres.
    This raises `NoResult` if it fails because a result that it reads is missing.
    """
    value = entry.values.get(key)
    if value is None:
        return default
    paradigm = scope.state.paradigm
    for name, number in zip(("t", *HAND_POSITION), (t, *hand), strict=True):
        if name not in paradigm.factor_and_value_names:  # a factor or named value keeps its name
            scope[name] = number
    try:
        return value.get(scope)
    except InputError:
        results = names_read(value) & {column.name for column in paradigm.columns}
        if any(scope.get(name) is None for name in results - paradigm.factor_and_value_names):
            raise NoResult from None
        raise


def changed_settings(scheduled: Settings, changes: list[Change]) -> dict[str, Any]:
    """Return the settings that these changes touch, with the changes made in turn.

    `scheduled` holds the settings with which the trial began.
    """
    changed: dict[str, Any] = {}
    for (name, *path), value in changes:
        changed[name] = with_change(changed.get(name, scheduled[name]), path, value)
    return changed


def changes_of(event: TrialEvent, worked_out: Mapping[str, Any]) -> list[Change]:
    """Pair what an event sets with the values that have been worked out for it."""
    return [(path, worked_out[key]) for key, path in event.paths.items()]
