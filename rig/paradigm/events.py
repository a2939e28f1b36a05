"""Read the events within a trial, which are written under the setting `events`.

  - {name: jump, at_radius: 3 cm, set: {target_color: red}, for: 200 ms}

An event has one trigger and some actions. The trigger is one of these:

- `after` a moment or another event
- `at_radius`, the hand's distance from the start
- a passage: `entering` or `leaving` a region, or `reaching` a target

`wait` puts the event off by a time, and the action `end` names an outcome with which it ends the
attempt. What an event sets or shows lasts `for` a time or `until` a later moment or event, and
`freeze_at` names the one at which it stops changing. `EventList` reads each event into a
`TrialEvent`, which `event_checks` checks and `rig.engine.events` runs.

`Off(kind)` is a kind that also allows the word `off`, and `without_off` gives the kind inside it.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rig.errors import InputError, suggest
from rig.files.nodes import Node
from rig.paradigm import kinds
from rig.paradigm.entries import Entry, EntryList, OneOrMore, names_read
from rig.paradigm.kinds import FLAG, TEXT, Kind, Off, Schema
from rig.paradigm.settings import SHAPE, Column, Setting
from rig.paradigm.values import Constant, Cycle, Expression, Ramp, Uniform, Value

if TYPE_CHECKING:
    from rig.paradigm.value_reader import ValueReader

MOMENTS = ("hold", "target_on", "go", "movement_start", "movement_end", "feedback")
PASSAGES = ("entering", "leaving", "reaching")
TRIGGERS = ("after", "at_radius", *PASSAGES)
ACTIONS = ("set", "show", "sound", "end", "marker")
DURATION_FIELDS = ("for", "until", "freeze_at")  # these say how long `set` and `show` go on
HAND_POSITION = ("hand_x", "hand_y")  # names that the shapes under `show` may read
MAX_EVENTS = 50
SET_PREFIX = "set "  # in an event's `values`, `set: {gain: 2}` has the key 'set gain'
MARKER_CODE = Off(kinds.Number(1, 2**31 - 1, whole=True))
SHOW = Off(OneOrMore(SHAPE), ())


class Marker(kinds.Record):
    """The kind of a marker: a code, or a code for each of some outputs, the devices that get it."""

    def __init__(self) -> None:
        super().__init__({})
        self.description = "a code, or {OUTPUT: code}"

    def read(self, text: str) -> Any:
        """Read a single code."""
        return MARKER_CODE.read(text)

    def accept(self, value: Any) -> dict[str, int]:
        """Return the code of each output. A code that stands alone has the output ''."""
        given = value if isinstance(value, dict) else {"": value}
        codes = {str(output): MARKER_CODE.accept(code) for output, code in given.items()}
        return {output: code for output, code in codes.items() if code is not None}

    def part(self, key: int | str) -> Kind:
        """Return the kind of one output's code."""
        return MARKER_CODE if isinstance(key, str) else super().part(key)


class SettingChanges(Kind):
    """The kind of what stands under `set`. Only the schema for text editors uses it."""

    description = "{SETTING: value}"

    def schema(self) -> Schema:
        """Allow any mapping."""
        return {"type": "object"}


FIELDS: dict[str, Kind] = {
    "name": TEXT,
    "after": TEXT,
    "wait": kinds.duration(),
    "at_radius": kinds.length(),
    **dict.fromkeys(PASSAGES, TEXT),
    "when": FLAG,
    "set": SettingChanges(),
    "show": SHOW,
    "sound": Off(kinds.Sound()),
    "end": TEXT,
    "marker": Marker(),
    "for": Off(kinds.duration(0.001)),
    "until": TEXT,
    "freeze_at": TEXT,
}
_NAME_FIELDS = ("name", "after", *PASSAGES, "end", "until", "freeze_at")  # these are never computed


@dataclass(frozen=True, eq=False)
class TrialEvent(Entry):
    """One event of a trial.

    Its fields are kept in two dicts, by key. `words` holds those that are plain names, such as
    {'after': 'go'}. `values` holds those that may be computed, such as `wait`. `label` is its name
    or else its number, for the log.
    """

    label: str
    words: dict[str, str]

    @cached_property
    def cause(self) -> str | None:
        """What sets it off: 'go', an event's name, 'entering wall' or so. None for a radius."""
        for passage in PASSAGES:
            if passage in self.words:
                return f"{passage} {self.words[passage]}"
        return self.words.get("after")

    @cached_property
    def paths(self) -> dict[str, tuple[str, ...]]:
        """What it sets: for each such key of `values`, the path to the setting or a part of it.

        For 'set targets.near.color', that is ('targets', 'near', 'color').
        """
        keys = [key for key in self.values if key.startswith(SET_PREFIX)]
        return {key: tuple(key.removeprefix(SET_PREFIX).split(".")) for key in keys}

    @cached_property
    def settings_set(self) -> set[str]:
        """The names of the settings that it sets, wholly or in part."""
        return {path[0] for path in self.paths.values()}

    @cached_property
    def lasting(self) -> dict[str, Value]:
        """Its values under `set` and `show`, which last a while and may use the time `t`."""
        return {
            key: value
            for key, value in self.values.items()
            if key == "show" or key.startswith(SET_PREFIX)
        }

    @cached_property
    def moving(self) -> dict[str, Value]:
        """Its values under `set` and `show` that change with the time `t` or with the hand."""
        changing = {"t", *HAND_POSITION}
        return {key: value for key, value in self.lasting.items() if changing & names_read(value)}

    @cached_property
    def drawn(self) -> dict[str, Setting]:
        """For each value that a generator or chance gives, a made-up setting whose columns log it.

        Nothing else in the trials table would tell, say, which way the cursor jumped.
        """
        settings = {}
        for key, value in self.values.items():
            if key not in ("when", "show") and key not in self.moving and _is_drawn(value):
                what = key.removeprefix(SET_PREFIX)
                name = f"{self.name or 'event_' + self.label}_{what.replace('.', '_')}"
                doc = f"The '{what}' that was drawn for the event '{self.label}'."
                settings[key] = Setting(name, value.kind, None, doc)
        return settings

    def columns(self) -> tuple[Column, ...]:
        """The column of its time, if it has a name, and those that log its `drawn` values."""
        doc = f"The flip that first showed the event '{self.name}', or else the time of its output."
        time = [Column(f"{self.name}_s", doc)] if self.name else []
        return (*time, *(column for setting in self.drawn.values() for column in setting.columns))


def _is_drawn(value: Value) -> bool:
    """Whether a generator, or a function such as uniform(), has a part in this value."""
    for part in value.walk():
        if isinstance(part, Cycle | Uniform | Ramp):
            return True
        if isinstance(part, Expression):
            past_calls = len(part.compiled.lookbacks)  # it has one for each call of past()
            if part.compiled.random_or_past_calls > past_calls:
                return True
    return False


class EventList(EntryList):
    """The kind of `events`. `settings` are those that a `set` may name."""

    noun = "event"

    def __init__(self, settings: Mapping[str, Setting]) -> None:
        super().__init__(FIELDS, MAX_EVENTS)
        self.settings = settings

    def read_entry(self, reader: ValueReader, node: Node, index: int) -> TrialEvent:
        """Read one event."""
        fields = node.fields(FIELDS)
        _check_keys(node, fields)
        words = {key: read_name(fields[key]) for key in _NAME_FIELDS if key in fields}
        values: dict[str, Value] = {}
        for key, child in fields.items():
            if key == "set":
                values |= self._read_changes(reader, child)
            elif key == "show":
                values[key] = reader.read(as_list(child), FIELDS[key])
            elif key not in words:
                values[key] = reader.read(child, FIELDS[key])
        name = words.get("name", "")
        if name in MOMENTS:
            raise fields["name"].error(f"'{name}' is a moment of every trial.", "Rename the event.")
        when = values.get("when")
        if isinstance(when, Constant) and not when.value:
            raise fields["when"].error("This event can never fire.", "Remove it, or its 'when'.")
        return TrialEvent(name, node.place, values, name or str(index + 1), words)

    def _read_changes(self, reader: ValueReader, node: Node) -> dict[str, Value]:
        """Read what stands under an event's `set`."""
        if not node.fields():
            raise node.error("This sets nothing.", "Write it like {target_color: red}.")
        changes = {}
        for path, child in node.fields().items():
            try:
                changes[SET_PREFIX + path] = reader.read(child, self._kind_at(path))
            except InputError as error:
                raise error.at(child.place) from None
        return changes

    def _kind_at(self, path: str) -> Kind:
        """The kind of a setting, or of a part of it such as `targets.NAME.color`."""
        name, *inner_keys = path.split(".")
        side = name.partition("_")[0]
        if side in ("left", "right") and (name == side or name in self.settings):
            problem = f"An event cannot set '{name}'."
            raise InputError(problem, f"For that hand alone, write the event under '{side}'.")
        if name not in self.settings:
            raise InputError(f"There is no setting '{name}'.", suggest(name, self.settings))
        kind = self.settings[name].kind
        for key in inner_keys:
            # In a list, the key is an item's name. All items have the kind of the first.
            kind = kind.part(0 if isinstance(kinds.without_off(kind), kinds.ListOf) else key)
        return kind

    def check_together(self, entries: Sequence[TrialEvent]) -> None:
        """Refuse two events with one name, and events that wait for each other."""
        super().check_together(entries)
        for event in entries:
            chain_to(event, entries)  # refuses a circle


def chain_to(event: TrialEvent, events: Sequence[TrialEvent]) -> list[TrialEvent]:
    """Return an event's chain: the events that lead to it by `after`, from the first to itself."""
    named = {other.name: other for other in events if other.name}
    chain = [event]
    while earlier := named.get(chain[0].words.get("after", "")):
        if earlier in chain:
            circle = " after ".join(link.name for link in (*reversed(chain), earlier) if link.name)
            problem = f"This event can never fire, because these go in a circle: {circle}."
            raise InputError(problem, "Let one of them follow a moment, such as go.", event.place)
        chain.insert(0, earlier)
    return chain


def read_name(node: Node) -> str:
    """Read the name of an event, a question or an outcome, which is never computed."""
    text = node.text()
    if not text.isidentifier():
        hint = "Write it out in letters, digits and '_', beginning with a letter."
        raise node.error(f"'{text}' cannot be a name.", hint)
    return text


def as_list(node: Node) -> Node:
    """Take a single shape that stands by itself as a list of one."""
    if isinstance(node.value, dict) and not {"cycle", "shuffle"} & node.value.keys():
        return Node([node], node.place)
    return node


def _check_keys(node: Node, fields: dict[str, Node]) -> None:
    """Refuse an event that does not have exactly one trigger, or that does nothing."""
    triggers = [key for key in fields if key in TRIGGERS]
    if not triggers:
        hint = f"Give it one of: {', '.join(TRIGGERS)}."
        raise node.error("This event has no trigger, so it can never fire.", hint)
    if len(triggers) > 1:
        problem = f"This event has two triggers, '{triggers[0]}' and '{triggers[1]}'."
        raise fields[triggers[1]].error(problem, "Keep one, or make it two events.")
    if "name" not in fields and not fields.keys() & ACTIONS:
        hint = f"Give it a name, to log its time, or one of: {', '.join(ACTIONS)}."
        raise node.error("This event does nothing.", hint)
    for key in DURATION_FIELDS:
        if key in fields and not fields.keys() & {"set", "show"}:
            problem = f"'{key}' is about 'set' and 'show', and this event has neither."
            raise fields[key].error(problem, "Remove it.")


def with_change(original: Any, path: Sequence[str], value: Any) -> Any:
    """Return a setting's value, `original`, with the part at the end of `path` set to `value`.

    Each key of the path is a field, or the name of an item of a list. A mapping replaces only the
    fields that it gives.
    """
    if not path:
        both_mappings = isinstance(original, dict) and isinstance(value, dict)
        return original | value if both_mappings else value
    key, *rest = path
    if isinstance(original, list | tuple):
        return tuple(
            with_change(item, rest, value) if item.get("name") == key else item for item in original
        )
    original = original or {}
    return original | {key: with_change(original.get(key), rest, value)}
