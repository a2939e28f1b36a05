"""What a paradigm writes for a setting: a constant, a generator or an expression.

  rotation: 30                   is a Constant
  rotation: {cycle: [30, -30]}   is a Cycle; the other generators are Shuffle, Uniform and Ramp
  rotation: = 30 * direction     is an Expression

Each is a `Value`, which `value_reader` makes from the YAML. A `Value` is not yet a number. Its
`get(scope)` gives the number, text or list for one trial. Besides the names, the scope also knows
how many values each generator has given so far.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

from rig.errors import InputError, Place
from rig.files.nodes import Node
from rig.paradigm import draws, functions
from rig.paradigm.expressions import CompiledExpression
from rig.paradigm.kinds import Kind, without_off
from rig.paradigm.orders import RunLimit


class Context(functions.CallingScope, Protocol):
    """What values need of the scope. `key` tells one generator from all others, as in `Value`."""

    def turn(self, key: str) -> int:
        """Return how many values the generator has given since it started."""

    def shuffled_index(self, key: str, count: int, run_limit: RunLimit | None) -> int:
        """The index that a shuffle of `count` values gives now."""

    def ramp_fraction(self, key: str) -> float:
        """How far along its step a ramp is, from 0 to 1."""


@dataclass(frozen=True, eq=False)
class Value:
    """Something that is written in a paradigm, and gives a value of this `kind`.

    `place` is its file and line, for messages. `key` is its path in the file, such as
    '/schedule/2/rotation'. The key goes into its random draws, so that they differ from all others.
    """

    kind: Kind
    place: Place
    key: str

    def get(self, scope: Context) -> Any:
        """Work the value out, and refuse it if it does not fit its kind."""
        try:
            return self.kind.accept(self.compute(scope))
        except InputError as error:
            raise error.at(self.place) from None

    def compute(self, scope: Context) -> Any:
        """Work the value out, unchecked."""
        raise NotImplementedError

    def possible(self) -> list[Any] | None:
        """Return every value that it can give, or None if they cannot be listed."""
        return None

    def identity(self) -> Hashable:
        """Return something that is equal for two values that were written alike."""
        return type(self), *(part.identity() for part in self.parts())

    def parts(self) -> list["Value"]:
        """Return the values that this one is made of, such as the items of a list."""
        return []

    def walk(self) -> Iterator["Value"]:
        """Yield this value and all that it is made of."""
        yield self
        for part in self.parts():
            yield from part.walk()


@dataclass(frozen=True, eq=False)
class Constant(Value):
    """A value that is written out. `node` is its piece of the YAML, which still has its unit."""

    value: Any
    node: Node | None = None

    def get(self, scope: Context) -> Any:
        """Return the value, which was checked when it was read."""
        return self.value

    def possible(self) -> list[Any] | None:
        """Return its one value."""
        return [self.value]

    def identity(self) -> Hashable:
        """Return the value as text, since a list cannot be a key of a dict."""
        return repr(self.value)


# For each error that Python may raise in an expression: the reason in plain words, and a remedy.
_HINTS: dict[type[Exception], tuple[str, str]] = {
    ZeroDivisionError: ("it divides by zero", "Guard it with 'a if condition else b'."),
    IndexError: ("an index is past the end of a list", "Lists count from 0; guard with len()."),
    KeyError: ("a mapping has no entry {}", "Add the entry."),
    OverflowError: ("a number is too large", "Check its powers and units."),
    TypeError: ("{}", "Check that each name holds what is expected, and is not off."),
    ValueError: ("{}", "Check the range of what each function is given."),
}
_FAILURES = tuple(_HINTS)


@dataclass(frozen=True, eq=False)
class Expression(Value):
    """A value that is computed from other names. `source` is its text after the '='."""

    source: str
    compiled: CompiledExpression

    def compute(self, scope: Context) -> Any:
        """Run the expression, and put Python's errors into plain words."""
        try:
            return self.compiled.function(scope)
        except _FAILURES as error:
            why, hint = next(_HINTS[failure] for failure in _HINTS if isinstance(error, failure))
            why = why.format(error).replace("NoneType", "off").replace("'str'", "'text'")
            raise InputError(f"'{self.source}' cannot be computed: {why}.", hint) from None

    def possible(self) -> list[Any] | None:
        """Return its results, if it only chooses among ones that are written out."""
        if not self.compiled.gives_only_literals:
            return None
        return [self.kind.accept(literal) for literal in self.compiled.literal_results]

    def identity(self) -> Hashable:
        """Return its text."""
        return "=", self.source


class TextExpression(Expression):
    """An expression for text on the screen, which a factor's level `off` switches off."""

    def compute(self, scope: Context) -> Any:
        """Run the expression."""
        text = super().compute(scope)
        return None if text == "off" else text


@dataclass(frozen=True, eq=False)
class ListValue(Value):
    """A list of values, such as [1 cm, = height]. It is also the base of the generators."""

    items: list[Value]

    def compute(self, scope: Context) -> Any:
        """Work out each item."""
        return [item.get(scope) for item in self.items]

    def parts(self) -> list[Value]:
        """Return its items."""
        return self.items


@dataclass(frozen=True, eq=False)
class MappingValue(Value):
    """A mapping of names to values, such as {shape: ring, radius: = size}."""

    fields: dict[Any, Value]

    def compute(self, scope: Context) -> Any:
        """Work out each field."""
        return {name: value.get(scope) for name, value in self.fields.items()}

    def parts(self) -> list[Value]:
        """Return its fields' values."""
        return list(self.fields.values())

    def identity(self) -> Hashable:
        """Return its names with their values' identities."""
        return frozenset((name, value.identity()) for name, value in self.fields.items())


class Cycle(ListValue):
    """The generator that gives each of its items in turn."""

    def get(self, scope: Context) -> Any:
        """Work out the item whose turn it is."""
        return self.items[self.index(scope)].get(scope)

    def index(self, scope: Context) -> int:
        """Return the index of the item whose turn it is."""
        return scope.turn(self.key) % len(self.items)

    def possible(self) -> list[Any] | None:
        """Return all that its items can give."""
        found = []
        for item in self.parts():
            if (values := item.possible()) is None:
                return None
            found += values
        return found

    def parts(self) -> list[Value]:
        """Return its items, each once."""
        return list(dict.fromkeys(self.items))


@dataclass(frozen=True, eq=False)
class Shuffle(Cycle):
    """The generator that gives each of its items once, and then again in a new order.

    `run_limit` holds any `max_run`, the most times running that it may give the same value. The
    settings under a step's `cross`, which runs every combination of their values, are shuffles that
    share one key. They get the same order, and so stay together as combinations.
    """

    run_limit: RunLimit | None = None

    def index(self, scope: Context) -> int:
        """Return the index of the item whose turn it is in the shuffled order."""
        return scope.shuffled_index(self.key, len(self.items), self.run_limit)


class Uniform(ListValue):
    """The generator that draws a number between its two items."""

    def compute(self, scope: Context) -> Any:
        """Draw the number. A count is whole, and may be either end."""
        low, high = super().compute(scope)
        # A kind that also takes the word `off` wraps the plain kind, which `without_off` gives.
        if getattr(without_off(self.kind), "whole", False):
            return int(functions.uniform(scope, self.key, min(low, high), max(low, high) + 1))
        return functions.uniform(scope, self.key, low, high)


class Ramp(ListValue):
    """The generator that goes from its first item to its second in equal steps."""

    def compute(self, scope: Context) -> Any:
        """Return the value at this point of the ramp."""
        first, last = super().compute(scope)
        value = round(first + (last - first) * scope.ramp_fraction(self.key), 12)
        return round(value) if getattr(without_off(self.kind), "whole", False) else value


@dataclass(frozen=True, eq=False)
class DrawnNoise(Value):
    """The value of `noise`, which turns standard deviations into a trial's offsets: (angle, x, y).

    `spread` gives the standard deviations. With a `seed`, as in `noise: {angle: 2, seed: 7}`, the
    offsets are a fixed sequence that does not depend on the session's seed.
    """

    spread: Value
    shared: bool = field(default=False, init=False)

    def share_sequence(self) -> None:
        """Have it take its turns from one sequence with all other such noise of the same seed.

        This is for steps of one trial, which would otherwise all give that seed's first draw.
        """
        object.__setattr__(self, "shared", True)

    def get(self, scope: Context) -> Any:
        """Draw the offsets."""
        spread = self.spread.get(scope)
        if spread is None:
            return None
        if "seed" in spread:
            counter = f"noise with seed {spread['seed']}" if self.shared else self.key
            key = f"noise|{spread['seed']}|{scope.turn(counter)}"
        else:
            key = scope.draw_key(self.key)
        # Adding zero turns -0.0 into 0.0.
        return tuple(
            spread[axis] * draws.normal(f"{key}|{axis}") + 0.0 if axis in spread else 0.0
            for axis in ("angle", "x", "y")
        )

    def parts(self) -> list[Value]:
        """Return the value that gives the standard deviations."""
        return [self.spread]
