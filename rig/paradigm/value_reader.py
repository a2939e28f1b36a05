"""Turn the YAML that is written for a setting into a `Value`.

`ValueReader.read` is given a node (one item of the YAML file) and the kind of value that is wanted.
It makes a constant of `30`, an expression of `= 30 * side`, a generator of `{cycle: [30, -30]}`, or
a list or mapping of such values. On the way it collects the `Media` that the paradigm names, so
that the display can load them before the session.

Many kinds also accept the word `off`. Such a kind is wrapped in `kinds.Off`, and `without_off`
gives the kind inside. The base class `Kind` itself accepts any value, and is the kind of a named
value.

A part is a step that is written once, under `parts`, and that other steps take in with `use`. It is
read anew for each use. (`kind.part` and `value.parts` are something else: a container's elements.)
"""

import ast
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rig.errors import InputError, Place
from rig.files.nodes import MAX_NODES, Node
from rig.paradigm import kinds, values
from rig.paradigm.entries import EntryList
from rig.paradigm.expressions import CompiledExpression, compile_expression
from rig.paradigm.functions import UNIT_NAMES
from rig.paradigm.kinds import Kind
from rig.paradigm.orders import RunLimit
from rig.paradigm.sources import Sources
from rig.paradigm.stimuli import PATTERNS
from rig.paradigm.values import Constant, Value

MAX_TRIALS = 50_000
MAX_VALUES_IN_PARTS = MAX_NODES // 5  # with every use of a part written out
GENERATORS = {
    "cycle": values.Cycle,
    "shuffle": values.Shuffle,
    "uniform": values.Uniform,
    "ramp": values.Ramp,
}
COUNT = kinds.Number(0, MAX_TRIALS, whole=True)  # the kind of a number of trials or passes
# The kind of `max_run`: the most times in a row that a shuffle may give the same item.
MAX_RUN = kinds.Number(1, 1000, whole=True)


@dataclass
class Media:
    """The pictures, sounds, texts, fonts and patterns that a paradigm names."""

    pictures: dict[str, Path] = field(default_factory=dict)
    sounds: dict[str, Path | None] = field(default_factory=dict)  # None for a built-in one
    # Of these two, only the keys matter. Unlike a set, a dict keeps them in order.
    texts: dict[str, None] = field(default_factory=dict)
    fonts: dict[str, None] = field(default_factory=dict)
    patterns: set[str] = field(default_factory=set)  # gratings and moving dots, if it has them


class ValueReader:
    """Turns YAML nodes into values, and collects the media that they name."""

    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.media = Media()
        # Within a part, the path of the step that uses it. This begins each value's key, so that
        # each use of the part has random draws of its own.
        self.prefix = ""
        self.values_in_parts = 0  # how many have been read

    def read(self, node: Node, kind: Kind) -> Value:
        """Read a constant, generator or expression of this kind."""
        if self.prefix:
            self.values_in_parts += 1
            if self.values_in_parts > MAX_VALUES_IN_PARTS:
                problem = f"The parts expand to over {MAX_VALUES_IN_PARTS:,} values."
                raise node.error(problem, "Use 'repeat' or a table.")
        try:
            value = self._read(node, kind)
        except InputError as error:
            raise error.at(node.place) from None
        # The cursor's `noise` is written as standard deviations, from which each trial draws its
        # offsets. The items of a cycle or shuffle have come through here already.
        if isinstance(kinds.without_off(kind), kinds.Noise) and not isinstance(value, values.Cycle):
            return values.DrawnNoise(kind, node.place, value.key, value)
        return value

    def constant(self, node: Node, kind: Kind) -> Any:
        """Read a value that must be written out."""
        value = self.read(node, kind)
        if not isinstance(value, Constant):
            raise node.error("This cannot be an expression or a generator.", "Write it out.")
        return value.value

    def run_limit(self, node: Node, items: Sequence[Hashable]) -> RunLimit:
        """Read a `max_run` on a shuffle of these items."""
        return RunLimit.of(self.constant(node, MAX_RUN), items, node.place)

    def _read(self, node: Node, kind: Kind) -> Value:
        """Read a value in the way that suits its node: a single value, a list or a mapping."""
        key = self.prefix + node.place.path
        if isinstance(node.value, str):
            return self._scalar(node, kind, key)
        is_generator = isinstance(node.value, dict) and GENERATORS.keys() & node.value.keys()
        inner_kind = kinds.without_off(kind)
        if isinstance(inner_kind, EntryList) and not is_generator:  # events or questions
            return inner_kind.read_entries(self, node, key)
        if isinstance(node.value, list):
            return self._list(node, kind, key)
        own_keys = getattr(kinds.without_off(kind), "fields", {})  # a force has a `ramp` of its own
        if (GENERATORS.keys() - own_keys) & node.value.keys():
            return self._generator(node, kind, key)
        return self._mapping(node, kind, key)

    def _scalar(self, node: Node, kind: Kind, key: str) -> Value:
        """Read a single value: an expression if it begins with '=', and otherwise a constant."""
        text = node.text()
        if text.startswith("="):
            return self._expression(text[1:].strip(), kind, node.place, key)
        # An unquoted '#rrggbb' is a comment in YAML, and the colour has its own message for that.
        if not text and not node.quoted and kinds.without_off(kind) is not kinds.COLOR:
            raise InputError("The value is missing.", "Give one, or remove the line.")
        as_text = node.quoted and type(kinds.without_off(kind)) in (
            Kind,
            kinds.ScreenText,
            kinds.Text,
        )
        value = kind.accept(text if as_text else kind.read(text))  # parse it, and then check it
        self._note_media(kind, value, node.place)
        return Constant(kind, node.place, key, value, node)

    def _list(self, node: Node, kind: Kind, key: str) -> Value:
        """Read a list. Where a single value is wanted, suggest a cycle or shuffle instead."""
        try:
            items = [self.read(item, kind.part(i)) for i, item in enumerate(node.items())]
        except InputError as error:
            if type(kinds.without_off(kind)) is Kind or isinstance(
                kinds.without_off(kind), kinds.ListOf
            ):
                raise
            hint = "To take turns, write {cycle: [...]} or {shuffle: [...]}."
            raise InputError(error.problem, hint) from None
        return _constant_if_possible(values.ListValue(kind, node.place, key, items), node)

    def _mapping(self, node: Node, kind: Kind, key: str) -> Value:
        """Read a mapping that is not a generator, such as the fields of a shape."""
        inner_kind = kinds.without_off(kind)
        if not isinstance(inner_kind, kinds.Record) and type(inner_kind) is not Kind:
            node.fields(GENERATORS)  # refuses it as a misspelt generator
        fields = {}
        for name, child in node.fields().items():
            try:
                # In a named value, a key is read as a factor's level is, so that 30 is a number.
                label = kinds.as_level(kinds.ANY.read(name)) if type(kind) is Kind else name
                fields[label] = self.read(child, kind.part(name))
            except InputError as error:
                raise error.at(child.place) from None
        return _constant_if_possible(values.MappingValue(kind, node.place, key, fields), node)

    def _expression(self, source: str, kind: Kind, place: Place, key: str) -> Value:
        """Compile an expression, and check those of its results that are written out."""
        compiled = compile_expression(source, key)
        _refuse_missing_unit(source, kind, compiled)
        for literal in compiled.literal_results:
            self._note_media(kind, kind.accept(literal), place)
        if (
            isinstance(kinds.without_off(kind), kinds.Picture | kinds.Sound)
            and not compiled.gives_only_literals
        ):
            hint = "Choose among names in quotes, so that each file is loaded ahead."
            raise InputError("A file's name cannot be computed.", hint)
        # A text that comes out as "off", as a factor's level may, is not shown. But an "off" that
        # is written in the expression itself is meant as a word for the screen.
        is_optional_text = isinstance(kind, kinds.Off) and isinstance(kind.kind, kinds.ScreenText)
        if is_optional_text and "off" not in compiled.literal_results:
            return values.TextExpression(kind, place, key, source, compiled)
        return values.Expression(kind, place, key, source, compiled)

    def _generator(self, node: Node, kind: Kind, key: str) -> Value:
        """Read a cycle, shuffle, uniform or ramp."""
        fields = dict(node.fields({*GENERATORS, "max_run"}))
        max_run = fields.pop("max_run", None)
        if len(fields) > 1:
            raise InputError("This names two generators.", "Keep one, or nest them.")
        ((name, body),) = fields.items()
        if name == "shuffle" and isinstance(body.value, dict):  # {value: how many times}
            items: list[Value] = []
            for text, count in body.value.items():
                items += [self.read(Node(text, count.place), kind)] * self.constant(count, COUNT)
                COUNT.accept(len(items))  # refuses too many
        elif name in ("uniform", "ramp"):
            number_kind = getattr(kind, "number", kinds.without_off(kind))
            if not isinstance(number_kind, kinds.Number) and type(number_kind) is not Kind:
                raise InputError(f"'{name}' gives numbers.", "Use 'cycle' or 'shuffle' here.")
            items = [self.read(item, number_kind) for item in body.items()]
            ends = [end for item in items for end in item.possible() or ()]
            if len(items) != 2 or not all(isinstance(end, int | float) for end in ends):
                raise InputError(f"'{name}' takes two numbers.", f"Write {{{name}: [a, b]}}.")
        else:
            items = [self.read(item, kind) for item in body.items()]
        if not items:
            raise InputError(f"This {name} is empty.", "Give it at least one value.")
        if max_run and name != "shuffle":
            raise max_run.error("Only a shuffle takes 'max_run'.", "Remove it.")
        if max_run:
            run_limit = self.run_limit(max_run, [item.identity() for item in items])
            return values.Shuffle(kind, node.place, key, items, run_limit)
        return GENERATORS[name](kind, node.place, key, items)

    def _note_media(self, kind: Kind, value: Any, place: Place) -> None:
        """Note a picture, sound, text, font or pattern, for the display to prepare ahead."""
        kind = kinds.without_off(kind)
        if not isinstance(value, str):
            return
        if isinstance(kind, kinds.Picture):
            self.media.pictures[value] = self.sources.locate(value, place)
        elif isinstance(kind, kinds.Sound):
            self.media.sounds[value] = (
                None if value in kinds.SOUNDS else self.sources.locate(value, place)
            )
        elif isinstance(kind, kinds.ScreenText):
            self.media.texts[value] = None
        elif isinstance(kind, kinds.Choice) and kind.noun == "shape" and value in PATTERNS:
            self.media.patterns.add(value)
        elif isinstance(kind, kinds.Font):
            self.media.fonts[value] = None


def _refuse_missing_unit(source: str, kind: Kind, compiled: CompiledExpression) -> None:
    """Refuse `distance: = 10`, just as `distance: 10` is refused."""
    unit = {"length": "cm", "time": "ms"}.get(getattr(kinds.without_off(kind), "dimension", ""))
    if unit is None or compiled.lookbacks:  # it reads earlier trials, whose results have a unit
        return
    has_unit = any(getattr(node, "id", "") in UNIT_NAMES for node in ast.walk(compiled.tree))
    gives_number = any(
        isinstance(value, int | float) and value for value in compiled.literal_results
    )
    if gives_number or not (compiled.names or has_unit or compiled.literal_results):
        hint = f"Multiply by a unit, as in '10 * {unit}'."
        raise InputError(f"'{source}' gives a number with no unit.", hint)


def _constant_if_possible(value: Value, node: Node) -> Value:
    """Turn a list or mapping of constants into one constant, which checks it now."""
    if all(isinstance(part, Constant) for part in value.parts()):
        no_scope: Any = None
        return Constant(value.kind, value.place, value.key, value.get(no_scope), node)
    return value
