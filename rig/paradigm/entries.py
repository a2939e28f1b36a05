"""What a trial's events and its questions have in common.

`events` and `ask` are settings whose value is a list. Each item of such a list, one event or one
question, is an `Entry`. Other settings are worked out before their trial, but an entry's values are
worked out only when its time comes, so that they can read the results so far (see `midtrial`).

`EntryList` is the kind of these two settings, and `Entries` is the value that it reads. The modules
`events` and `questions` build on these.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rig.errors import InputError, Place
from rig.files.nodes import Node
from rig.paradigm import kinds
from rig.paradigm.settings import Column
from rig.paradigm.values import Context, Cycle, Expression, Value

if TYPE_CHECKING:
    from rig.paradigm.value_reader import ValueReader


@dataclass(frozen=True, eq=False)
class Entry:
    """One event or question. `values` holds those of its fields that may be computed, by key."""

    name: str
    place: Place
    values: dict[str, Value]

    @cached_property
    def names_read(self) -> set[str]:
        """The names that its expressions read."""
        return {name for value in self.values.values() for name in names_read(value)}

    def columns(self) -> tuple[Column, ...]:
        """The columns that it adds to the trials table."""
        return ()


@dataclass(frozen=True, eq=False)
class Entries(Value):
    """The value of `events` or `ask`: a list of entries, whose own values are worked out later."""

    entries: tuple[Entry, ...]
    generator_keys: tuple[str, ...]  # the keys of the cycles and shuffles within them

    def get(self, scope: Context) -> tuple[Entry, ...]:
        """Return the entries, and use up this trial's turn of each cycle and shuffle in them.

        So those go on to their next item with each trial, whether or not their entry comes to be
        read.
        """
        for key in self.generator_keys:
            scope.turn(key)
        return self.entries

    def parts(self) -> list[Value]:
        """Return the values of all its entries."""
        return [value for entry in self.entries for value in entry.values.values()]


class OneOrMore(kinds.ListOf):
    """The kind of a list of mappings, in which one that stands alone needs no brackets."""

    takes_one = True  # so that the JSON schema for text editors allows that too


class EntryList(OneOrMore):
    """The kind of a list of entries. A subclass says how one is read."""

    noun = "entry"  # what messages call one

    def __init__(self, fields: dict[str, kinds.Kind], most: int) -> None:
        super().__init__(kinds.Record(fields), most)
        self.fields = fields

    def read_entries(self, reader: ValueReader, node: Node, key: str) -> Entries:
        """Read the list, or a single entry that stands by itself."""
        nodes = node.value if isinstance(node.value, list) else [node]
        if len(nodes) > self.most:
            raise self.refusal(f"a list of {len(nodes)}, over the limit of {self.most}")
        entries = [self.read_entry(reader, item, index) for index, item in enumerate(nodes)]
        self.check_together(entries)
        values = [value for entry in entries for value in entry.values.values()]
        cycles = [part.key for value in values for part in value.walk() if isinstance(part, Cycle)]
        return Entries(self, node.place, key, tuple(entries), tuple(cycles))

    def read_entry(self, reader: ValueReader, node: Node, index: int) -> Entry:
        """Read the entry that stands at this place in the list, counted from 0."""
        raise NotImplementedError

    def check_together(self, entries: Sequence[Any]) -> None:
        """Refuse entries that do not go together, such as two with one name."""
        seen = set()
        for entry in entries:
            if entry.name and entry.name in seen:
                problem = f"Two {self.noun}s are called '{entry.name}'."
                raise InputError(problem, "Give each its own name.", entry.place)
            seen.add(entry.name)

    def accept(self, value: Any) -> Any:
        """Refuse a list that an expression has made: it has to be known before the session."""
        hint = f"Write the list out, and give a {self.noun} that is not always wanted a 'when'."
        raise InputError(f"A list of {self.noun}s cannot be computed.", hint)

    def columns_of(self, value: Value) -> Iterator[tuple[Column, Place]]:
        """Yield the columns that the entries in this value add, each with its entry's place."""
        for entry in entries_in(value):
            yield from ((column, entry.place) for column in entry.columns())


def entries_in(value: Value | None) -> list[Any]:
    """Return the entries of every list that this value can give."""
    if isinstance(value, Entries):
        return list(value.entries)
    if isinstance(value, Cycle):
        return [entry for part in value.parts() for entry in entries_in(part)]
    return []


def names_read(value: Value) -> set[str]:
    """Return the names that the expressions within a value read."""
    parts = (part for part in value.walk() if isinstance(part, Expression))
    return {name for part in parts for name in part.compiled.names}
