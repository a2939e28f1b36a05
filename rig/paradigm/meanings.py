"""Work out what each of a paradigm's names may hold, and check every expression against that.

What a name may hold is a `Possible`: its units, and its values where those can be listed. A factor
holds its levels, a setting what its kind allows, and a column a number in the unit that ends its
name. A named value may be defined by several steps, so for it the answer depends on the step that
asks.

`names.resolve` makes one `Meanings` for a paradigm and calls its `check`. That has `inference`
follow these answers through each expression.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from rig.errors import InputError
from rig.files.nodes import Node
from rig.paradigm import directions, kinds, possible
from rig.paradigm.columns import FAULTS
from rig.paradigm.comparing import spelling
from rig.paradigm.events import HAND_POSITION
from rig.paradigm.expressions import Adjustments, CompiledExpression, Lookback
from rig.paradigm.inference import Inference
from rig.paradigm.misreadings import refuse_misread_logic
from rig.paradigm.model import ParadigmFile, Step
from rig.paradigm.possible import LENGTH, UNIT_NOT_GIVEN, UNITLESS, UNKNOWN, Possible
from rig.paradigm.settings import Setting, fault_names
from rig.paradigm.sources import Sources
from rig.paradigm.values import (
    Constant,
    Cycle,
    Expression,
    ListValue,
    MappingValue,
    Ramp,
    Uniform,
    Value,
)

MAX_CHAIN = 40  # named values that each read the next; of any beyond, nothing is assumed


class Definition(NamedTuple):
    """The values that one step gives a name. A table gives one for each row."""

    step: Step
    values: list[Value]


class Meanings:
    """What the names of one paradigm may hold.

    `sources` knows the files that the paradigm was read from. `blocks` has the names of the blocks,
    or is None if they cannot be listed.
    """

    def __init__(self, paradigm: ParadigmFile, sources: Sources, blocks: set[str] | None) -> None:
        self.paradigm = paradigm
        # A variant may have dropped a block, day or value that its base still mentions.
        self.is_variant = "extends 1" in paradigm.files  # the name under which its base is kept
        self._parents: dict[Step, Step] = {}
        # By step and name: the definition that the step itself gives.
        self._defined_by: dict[tuple[Step, str], Definition] = {}
        # By step and name: all the definitions in the step and its inner steps.
        self._defined_within: dict[tuple[Step, str], list[Definition]] = {}
        self.written: list[tuple[Step, Value]] = []  # every value, with the step that has it
        self._collect(paradigm.root, [])
        shared = [paradigm.defaults, *paradigm.trial_types.values()]
        self.written += [(paradigm.root, value) for layer in shared for value in layer.values()]
        if paradigm.analysis and paradigm.analysis.flip:
            self.written.append((paradigm.root, paradigm.analysis.flip))
        self._columns = {column.name: column for column in paradigm.columns}
        self._same_everywhere = self._built_in(blocks)
        for name in paradigm.factors:
            levels = possible.either(_level(node) for node in sources.levels[name])
            # The levels include those of variants in the same folder. The copy that is stored with
            # a session lacks those variants, and was checked when the session began.
            self._same_everywhere[name] = replace(levels, is_complete=sources.stored is None)
        self._told_apart = self._distinct_spellings()
        self._described: dict[tuple[Step, str], Possible] = {}
        self._results: dict[CompiledExpression, Possible] = {}
        self._depth = 0  # how many named values are being described, each because another reads it

    def _collect(self, step: Step, around: list[Step]) -> None:
        """Note the values and definitions in a step and its inner steps.

        `around` holds the groups that it lies in, outermost first. The rows of a table count as the
        table's step.
        """
        if not (around and around[-1].is_table):
            if around:
                self._parents[step] = around[-1]
            around = [*around, step]
        owner = around[-1]
        named: list[tuple[str, Value | None]] = [*step.let.items(), *step.each.items()]
        if step.pass_name:  # the name that `as` gives to the number of the pass
            named.append((step.pass_name, None))
        for name, value in named:
            if (owner, name) not in self._defined_by:
                definition = Definition(owner, [])
                self._defined_by[owner, name] = definition
                for outer in around:
                    self._defined_within.setdefault((outer, name), []).append(definition)
            if value:
                self._defined_by[owner, name].values.append(value)
        values = (*step.values_outside_trials(), *step.each.values(), *step.settings.values())
        self.written += [(owner, value) for value in values]
        for child in step.children:
            self._collect(child, around)

    def _built_in(self, blocks: set[str] | None) -> dict[str, Possible]:
        """Describe the names that every paradigm has, such as `trial` and `outcome`."""
        paradigm = self.paradigm
        known = dict.fromkeys(("trial", "block_trial", "attempt", "day"), possible.number(UNITLESS))
        if "t" not in paradigm.factor_and_value_names:
            known["t"] = possible.number(UNIT_NOT_GIVEN)  # not TIME, since 0.01 * t may be metres
        known |= {
            name: possible.number(LENGTH)
            for name in HAND_POSITION
            if name not in paradigm.factor_and_value_names
        }
        known["outcome"] = possible.one_of(["ok", *fault_names(paradigm.tasks.values())])
        if not self.is_variant:
            known["task"] = possible.one_of(paradigm.tasks)
        if blocks is not None and not self.is_variant:
            known["block"] = possible.one_of([*blocks, None])
        if paradigm.days and not self.is_variant:
            days = range(1, paradigm.days + 1)
            known["day"] = possible.either(possible.constant(day) for day in days)
        return known

    def _distinct_spellings(self) -> frozenset[str]:
        """Return the words that one name has in two spellings, such as the levels 'ab' and 'AB'.

        The paradigm evidently tells those apart, so its comparisons must too.
        """
        word_lists: list[Iterable[Any]] = [found.values for found in self._same_everywhere.values()]
        word_lists.append(self.paradigm.trial_types)
        for name in self.paradigm.named:
            definitions = self._defined_within.get((self.paradigm.root, name), ())
            values = (
                value
                for definition in definitions
                if not definition.step.is_table
                for value in definition.values
            )
            word_lists.append([word for value in values for word in _words(value)])
        told_apart = set()
        for words in word_lists:
            first_spelling: dict[str, str] = {}
            for word in words:
                if not isinstance(word, str):
                    continue
                if first_spelling.setdefault(spelling(word), word) != word:
                    told_apart.add(spelling(word))
        return frozenset(told_apart)

    def check(self) -> None:
        """Refuse any expression whose units, comparisons or conditions cannot be right."""
        seen: set[Value] = set()
        for step, value in self.written:
            if not isinstance(value, Constant) and value not in seen:
                seen.add(value)
                self.of_value(value, step)

    def of_value(self, value: Value, step: Step) -> Possible:
        """Return what a value may give, where it is written in `step`."""
        try:
            return self._of_value(value, step)
        except InputError as error:
            raise error.at(value.place) from None

    def _of_value(self, value: Value, step: Step) -> Possible:
        if isinstance(value, Constant):
            has_any_kind = type(value.kind) is kinds.Kind  # as a named value has
            return possible.of_node(value.node) if has_any_kind and value.node else UNKNOWN
        if isinstance(value, Expression):
            return self._of_expression(value, step)
        parts = [self.of_value(part, step) for part in value.parts()]
        if isinstance(value, Cycle):
            return possible.either(parts)
        if isinstance(value, Uniform | Ramp):
            return Possible(possible.common_units(parts, "lies between"))
        if isinstance(value, MappingValue):
            return Possible(items=dict(zip(value.fields, parts, strict=True)))
        return Possible(items=dict(enumerate(parts))) if isinstance(value, ListValue) else UNKNOWN

    def _of_expression(self, value: Expression, step: Step) -> Possible:
        """Describe an expression's result, check its unit, and compile it again if need be."""
        compiled = value.compiled
        if compiled not in self._results:
            self._results[compiled] = UNKNOWN  # for one that reads its own last value
            # `Inference` notes in this how the expression must be changed, such as that the `off`
            # in `rotation == off` means 0.
            adjustments = Adjustments(distinct_spellings=self._told_apart)
            refuse_misread_logic(compiled.tree)
            found = Inference(_NamesAt(self, step), adjustments).visit(compiled.tree)
            if adjustments != Adjustments(distinct_spellings=frozenset()):  # something was noted
                compiled.build(adjustments)
            score_and_payment = (
                self.paradigm.settings["score"].kind,
                self.paradigm.settings["payment"].kind,
            )
            if value.kind not in score_and_payment:  # which may be computed from any unit
                possible.refuse_wrong_unit(found, value.kind, value.source)
            self._results[compiled] = found
        return self._results[compiled]

    def setting(self, name: str) -> Setting | None:
        """Return the setting that this name means in expressions, if it means one."""
        is_named_by_paradigm = (
            name in self.paradigm.factor_and_value_names or name in self.paradigm.declared_columns
        )
        if is_named_by_paradigm or (name in self._columns and name in FAULTS):
            return None
        setting = self.paradigm.settings.get(name)
        return setting if setting and name != "task" and setting.computed != "end" else None

    def describe(self, name: str, step: Step) -> Possible:
        """Return what a name may hold in the expressions of this step."""
        found = self._describe(name, step)
        return replace(found, is_direction=True) if name in self._direction_names else found

    @cached_property
    def _directions(self) -> list[Value]:
        """The constants and expressions that are written where a direction is wanted."""
        return directions.among_values(dict.fromkeys(value for _, value in self.written))

    @cached_property
    def _direction_names(self) -> set[str]:
        """The columns that log a direction, and the names that give one, as in `target: = aim`."""
        names = {directions.name_of(value) for value in self._directions}
        logged = {
            column.name
            for setting in self.paradigm.settings.values()
            if possible.of_kind(setting.kind).is_direction
            for column in setting.columns
        }
        factors_and_named = self.paradigm.factor_and_value_names
        return {name for name in factors_and_named if name in names} | (logged - factors_and_named)

    @cached_property
    def written_directions(self) -> list[float] | None:
        """The directions that the paradigm's targets have, or None if they are computed."""
        written = (name for layer in self.paradigm.layers() for name in layer)
        # These settings place a target by its position, from which its direction is computed.
        if any(name.endswith(directions.PLACED_BY) for name in written):
            return None
        root = self.paradigm.root
        return directions.as_written(
            self._directions, lambda name: self.describe(name, root).values
        )

    def _describe(self, name: str, step: Step) -> Possible:
        if name in self._same_everywhere:
            return self._same_everywhere[name]
        if name in self.paradigm.factor_and_value_names:
            return self._named(name, step)
        if setting := self.setting(name):
            return possible.of_kind(setting.kind)
        column = self._columns.get(name)
        # `timeout` is both a setting and a fault's column.
        if column is None or column.type not in ("int", "float") or name == "timeout":
            return UNKNOWN
        return possible.number(UNITLESS) if column.type == "int" else possible.of_column(name)

    def _named(self, name: str, step: Step) -> Possible:
        """Describe a named value, from all of its definitions that can reach this step."""
        if (step, name) in self._described or self._depth > MAX_CHAIN:
            return self._described.get((step, name), UNKNOWN)
        root = self.paradigm.root
        self._described[step, name] = UNKNOWN  # for a definition that reads this name itself
        self._depth += 1
        within = self._defined_within.get((step, name), [])
        definitions = [*within, *self._nearest_outside(name, step)]
        described = [self._of_definition(name, definition) for definition in definitions]
        found = possible.either(described)
        different_units = {one.units - {UNITLESS} for one in described} - {frozenset()}
        defining_steps = {definition.step for definition in definitions}
        if len(different_units) > 1 and len(defining_steps) > 1:
            # Different steps use the name for different things, so no unit is assumed.
            found = Possible(values=found.values, is_complete=found.is_complete)
        if step is not root:
            # Steps can be used in several places, so a comparison with a value is sound if any
            # step gives the name that value.
            anywhere = self._named(name, root)
            found = replace(found, values=anywhere.values, is_complete=anywhere.is_complete)
        self._depth -= 1
        self._described[step, name] = found
        return found

    def _nearest_outside(self, name: str, step: Step) -> Iterator[Definition]:
        """Yield the nearest definition around this step, unless its own `let` replaces that."""
        if (step, name) in self._defined_by and name not in step.each and not step.is_table:
            return
        while step in self._parents:
            step = self._parents[step]
            if (step, name) in self._defined_by:
                yield self._defined_by[step, name]
                return

    def _of_definition(self, name: str, definition: Definition) -> Possible:
        """Describe what one step gives a named value."""
        step = definition.step
        if name == step.pass_name:
            return possible.number(UNITLESS)
        values = dict.fromkeys(definition.values)
        found = possible.either(self.of_value(value, step) for value in values)
        # Numbers are tuned from one version of a file to the next, and the experimenter may
        # replace a constant of the top `let`. Only a fixed set of words is taken as complete.
        replaceable = step is self.paradigm.root and isinstance(step.let.get(name), Constant)
        has_numbers = any(type(value) in (int, float) for value in found.values)
        if replaceable or has_numbers or self.is_variant:
            return replace(found, is_complete=False)
        return found

    def column(self, asked: Lookback) -> Possible:
        """Return what the cells may hold that this call of past() gives."""
        name = asked.column
        if asked.paradigm not in (None, self.paradigm.name):
            return possible.of_column(name) if name.endswith(("_m", "_s", "_deg")) else UNKNOWN
        found = self.describe(name, self.paradigm.root)
        return UNKNOWN if found.items else found  # a list is logged as text


class _NamesAt(NamedTuple):
    """The names as the expressions of one step see them, in the form of `inference.Names`."""

    meanings: Meanings
    step: Step

    def describe(self, name: str) -> Possible:
        return self.meanings.describe(name, self.step)

    def column(self, asked: Lookback) -> Possible:
        return self.meanings.column(asked)

    def setting(self, name: str) -> Setting | None:
        return self.meanings.setting(name)

    def written_directions(self) -> list[float] | None:
        return self.meanings.written_directions


def _level(node: Node) -> Possible:
    """Describe one level of a factor."""
    found = possible.of_node(node)
    return replace(found, values=frozenset(map(kinds.as_level, found.values)))


def _words(value: Value) -> Iterator[Any]:
    """Yield all that is written out within a value, be it in a constant or in an expression."""
    for part in value.walk():
        if isinstance(part, Constant):
            yield from part.value if isinstance(part.value, list) else [part.value]
        elif isinstance(part, Expression):
            yield from part.compiled.literal_results
