"""Lists of things that have names and give columns, such as a trial's targets and regions.

Each such thing has columns that begin with its name. The columns of the trials table are fixed
before the session, so `NamedList.columns_for` has to find every name in the value as it is written.
That value may be a `Constant`, a `Cycle` whose parts take turns, or a list (`ListValue`) or mapping
(`MappingValue`) with parts that are computed.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from rig.errors import InputError, Place
from rig.paradigm import kinds
from rig.paradigm.settings import Column
from rig.paradigm.values import Constant, Cycle, ListValue, MappingValue, Value


class NamedRecord(kinds.Record):
    """The kind of one thing in such a list: a mapping of fields, with a `name` among them.

    `noun` is what messages call the thing. A subclass checks that its fields go together.
    """

    def __init__(self, noun: str, fields: Mapping[str, kinds.Kind]) -> None:
        super().__init__({"name": kinds.NAME, **fields})
        self.noun = noun

    def accept(self, value: Any) -> Any:
        """Check every field, and that the name is among them."""
        record = super().accept(value)
        if "name" not in record:
            hint = "Give it one, as in 'name: left'. Its columns begin with it."
            raise InputError(f"This {self.noun} has no name.", hint)
        self.check(record)
        return record

    def check(self, record: Mapping[str, Any]) -> None:
        """Raise InputError if the fields do not go together."""

    def columns(self, name: str) -> Iterable[Column]:
        """The columns that a thing of this name gives."""
        return ()


class NamedList(kinds.ListOf):
    """The kind of a list of at most `most` things with different names.

    `shared` holds the columns of the list as a whole.
    """

    def __init__(self, record: NamedRecord, most: int, shared: Iterable[Column] = ()) -> None:
        super().__init__(record, most)
        self.record, self.shared = record, tuple(shared)

    def columns_for(self, value: Value) -> Iterator[Column]:
        """Yield the columns that this value gives, and refuse two things with one name."""
        noun = self.record.noun
        for names in self._lists_of_names(value):
            if names:
                yield from self.shared
            certain_names: set[str] = set()
            for candidates, place in names:
                if len(candidates) == 1 and candidates[0] in certain_names:
                    problem = f"Two {noun}s are called '{candidates[0]}'."
                    raise InputError(problem, "Give each its own name.", place)
                if len(candidates) == 1:
                    certain_names.update(candidates)
                for name in candidates:
                    yield from self.record.columns(name)

    def _lists_of_names(self, value: Value) -> Iterator[list[tuple[list[str], Place]]]:
        """Yield each list that a value can give, as the possible names and place of each thing."""
        if isinstance(value, Cycle):
            for part in value.parts():
                yield from self._lists_of_names(part)
        elif isinstance(value, Constant):
            things = value.value
            places = [node.place for node in value.node.items()] if things and value.node else []
            places = places or [value.place] * len(things)
            yield [([thing["name"]], place) for thing, place in zip(things, places, strict=True)]
        elif isinstance(value, ListValue):
            yield [(self._names(item), item.place) for item in value.items]
        else:
            raise self._not_known_ahead(value)

    def _names(self, value: Value) -> list[str]:
        """Return the names that one thing in a list can have."""
        if isinstance(value, Cycle):
            return [name for part in value.parts() for name in self._names(part)]
        if isinstance(value, Constant):
            return [value.value["name"]]
        if isinstance(value, MappingValue) and "name" not in value.fields:
            return []  # it is refused when it is worked out
        names = value.fields["name"].possible() if isinstance(value, MappingValue) else None
        if names is None:
            raise self._not_known_ahead(value)
        return names

    def _not_known_ahead(self, value: Value) -> InputError:
        noun = self.record.noun
        problem = f"The names of {noun}s must be known before the session, since they name columns."
        hint = f"Write each {noun} out with its name. Its other fields may be computed."
        return InputError(problem, hint, value.place)
