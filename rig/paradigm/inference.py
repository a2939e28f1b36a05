"""Follow units and values through one expression, and refuse what cannot mean what it says.

This refuses `distance + hold`, which adds a length to a time, and `group == "contrl"`, which is
never true. Nothing is computed. Instead, each node of the expression's syntax tree (each name,
number, operation or call) is described by a `Possible`: the `units` and `values` that it may have.
That `is_complete` if it can have no other values, and `is_direction` if it is an angle for which
-90 and 270 are the same. A list or mapping has `items`, with a `Possible` for each key, or one
under `ANY_ITEM` if the length is unknown.

`meanings` says what the names hold, and runs an `Inference` over each expression. On the way, that
notes in `Adjustments` what `expressions` must know to compile it rightly, such as that two angles
are directions.

A literal is a constant that is written out in the expression, such as 45 or "left". A setting of
the kind `Off` can be written as `off`, and then holds its kind's `value`. `without_off` gives the
kind that it has otherwise.
"""

import ast
from contextlib import suppress
from dataclasses import replace
from typing import Any, Protocol

from rig.errors import InputError, suggest
from rig.paradigm import comparing, directions, kinds, misreadings, possible
from rig.paradigm.expressions import Adjustments, Lookback, arguments, has_fallback_text, lookback
from rig.paradigm.functions import CONSTANTS, UNIT_NAMES
from rig.paradigm.possible import (
    ANGLE,
    LENGTH,
    TIME,
    TRUE_OR_FALSE,
    UNIT_NOT_GIVEN,
    UNITLESS,
    UNKNOWN,
    Possible,
)
from rig.paradigm.settings import Setting

# Functions whose result has the unit that their arguments share.
_KEEP_UNIT = {"mean", "median", "sd", "min", "max", "sum", "abs", "clip", "normal", "uniform"}
_KEEP_UNIT |= {"round", "floor", "ceil", "wrap"}
# Beside a quantity, a plain number this large was meant as centimetres or milliseconds.
LONGEST_M, LONGEST_S = 2.0, 100.0
FAR_BEYOND = 10  # the number must also be this many times the quantity's largest known value


class Names(Protocol):
    """What an expression's names hold, at the place where it is written."""

    def describe(self, name: str) -> Possible:
        """Return what this name may hold."""

    def column(self, asked: Lookback) -> Possible:
        """Return what the cells may hold that this call of past() gives."""

    def setting(self, name: str) -> Setting | None:
        """Return the setting that this name means, if it means one."""

    def written_directions(self) -> list[float] | None:
        """Return the directions that the paradigm's targets have, or None if they are computed."""


class Inference(ast.NodeVisitor):
    """A walk through one expression's syntax tree, which works out what each node may hold.

    `visit` returns that. For a node of the type X, it calls the method `visit_X`, or else
    `generic_visit`.
    """

    def __init__(self, names: Names, adjustments: Adjustments) -> None:
        self.names, self.adjustments = names, adjustments
        self._branch_depth = 0  # how many conditions decide whether this node is reached

    def generic_visit(self, node: ast.AST) -> Possible:
        """Check the parts of a node of whose result nothing is known."""
        for child in ast.iter_child_nodes(node):
            self.visit(child)
        return UNKNOWN

    def _describe(self, node: ast.expr) -> Possible:
        """Return what a node may hold. This is `visit`, with its result's type declared."""
        found: Possible = self.visit(node)
        return found

    def _setting(self, node: ast.expr) -> Setting | None:
        """Return the setting that a node names, if it is the name of one."""
        return self.names.setting(node.id) if isinstance(node, ast.Name) else None

    def visit_Constant(self, node: ast.Constant) -> Possible:
        """Describe a number or a text."""
        return possible.constant(node.value)

    def visit_Name(self, node: ast.Name) -> Possible:
        """Describe a unit, a constant or one of the paradigm's names."""
        if node.id in UNIT_NAMES:
            return possible.constant(
                CONSTANTS[node.id], possible.UNIT_OF_DIMENSION[UNIT_NAMES[node.id]]
            )
        if node.id in CONSTANTS:
            return possible.constant(CONSTANTS[node.id])
        if (setting := self._setting(node)) and setting.falls_back:
            # While this setting is off, the setting `falls_back` is to be read in its place.
            self.adjustments.fallbacks[node] = setting.falls_back
        found = self.names.describe(node.id)
        return _without_mixed_units(found) if self._branch_depth else found

    def visit_List(self, node: ast.List | ast.Tuple) -> Possible:
        """Describe a list item by item."""
        return Possible(items={index: self._describe(item) for index, item in enumerate(node.elts)})

    visit_Tuple = visit_List

    def visit_Dict(self, node: ast.Dict) -> Possible:
        """Describe a mapping entry by entry."""
        items = {}
        for key, value_node in zip(node.keys, node.values, strict=True):
            assert key is not None
            item = self._describe(value_node)
            # A key whose value is not known is stood for by its node.
            items[next(iter(self._describe(key).values), key)] = item
        return Possible(items=items)

    def visit_Subscript(self, node: ast.Subscript) -> Possible:
        """Describe an item or a slice."""
        container, index = self._describe(node.value), self._describe(node.slice)
        if isinstance(node.slice, ast.Slice):
            return Possible(items={possible.ANY_ITEM: _without_mixed_units(container.item())})
        if index.is_direction:
            self.adjustments.directions.add(node.slice)
        if index.is_complete and index.values <= container.items.keys():
            return possible.either(container.item(key) for key in index.values)
        return _without_mixed_units(container.item())

    def _describe_condition(self, node: ast.expr) -> Possible:
        """Describe a node that is used as a condition."""
        found = self._describe(node)
        self.adjustments.fallbacks.pop(node, None)
        setting = self._setting(node)
        if setting and isinstance(setting.kind, kinds.Off) and not setting.kind.value:
            self.adjustments.switches.add(node)  # it only asks whether the setting is on
            return TRUE_OR_FALSE
        for text in sorted(value for value in found.values if isinstance(value, str)):
            comparing.condition(text)  # refuses a text that is neither true nor false
        return replace(found, values=frozenset(map(comparing.truth, found.values)))

    def visit_IfExp(self, node: ast.IfExp) -> Possible:
        """Describe `a if condition else b`."""
        self._describe_condition(node.test)
        self._branch_depth += 1
        branches = [self._describe(node.body), self._describe(node.orelse)]
        self._branch_depth -= 1
        return possible.either(branches)

    def visit_BoolOp(self, node: ast.BoolOp) -> Possible:
        """Describe `and` or `or`, which give one of their operands."""
        # `label or "none"` chooses a text, so its operands are no conditions.
        describe = self._describe if has_fallback_text(node) else self._describe_condition
        tested = [describe(value) for value in node.values[:-1]]
        self._branch_depth += 1
        last = self._describe(node.values[-1])
        self._branch_depth -= 1
        # If an operand only asks whether a setting is on, then so does the whole.
        if any(value in self.adjustments.switches for value in node.values):
            self.adjustments.switches.add(node)
        elif self._setting(node.values[-1]) and None in last.values:
            self.adjustments.switches.add(node)
            last = replace(last, values=frozenset(), is_complete=False)
        if isinstance(node.op, ast.And):  # an operand before the last is given only if it is false
            tested = [Possible(values=frozenset([False]), is_complete=True)]
        return possible.either([*tested, last])

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Possible:
        """Describe `not`, or a sign."""
        if isinstance(node.op, ast.Not):
            self._describe_condition(node.operand)
            return TRUE_OR_FALSE
        found = self._describe(node.operand)
        if isinstance(node.op, ast.UAdd):
            return found
        negated = frozenset(-value for value in found.values if isinstance(value, int | float))
        return Possible(
            found.units, negated, found.is_complete and len(negated) == len(found.values)
        )

    def visit_BinOp(self, node: ast.BinOp) -> Possible:
        """Describe arithmetic."""
        left, right = self._describe(node.left), self._describe(node.right)
        left_number, right_number = _only_number(left), _only_number(right)
        if isinstance(node.op, ast.Add | ast.Sub | ast.Mod):
            if left.items or right.items:
                return Possible(items={possible.ANY_ITEM: possible.either([left, right]).item()})
            has_direction = left.is_direction or right.is_direction
            is_direction = has_direction and not isinstance(node.op, ast.Mod)
            units = possible.common_units([left, right], "combines")
            return Possible(units, is_direction=is_direction)
        if isinstance(node.op, ast.Pow):
            if right_number is None:
                return UNKNOWN
            return Possible(frozenset(unit.power(right_number) for unit in left.units))
        exponent = 1 if isinstance(node.op, ast.Mult) else -1  # to divide is to multiply by 1/x
        units = frozenset(
            left_unit.times(right_unit.power(exponent))
            for left_unit in left.units
            for right_unit in right.units
        )
        if exponent == 1 and left_number is not None and right_number is not None:  # as in 350 * ms
            with suppress(OverflowError):
                return Possible(
                    units, frozenset([float(left_number) * float(right_number)]), is_complete=True
                )
        return Possible(units)

    def visit_Call(self, node: ast.Call) -> Possible:
        """Describe a function's result."""
        name = ast.unparse(node.func)
        inputs = []
        for parameter, argument in arguments(node).items():
            for part in argument if isinstance(argument, tuple) else [argument]:
                found = self._describe(part)
                if parameter != "digits":
                    inputs.append(found.item() if found.items else found)
        if name == "past":
            return Possible(items={possible.ANY_ITEM: self.names.column(lookback(node))})
        if name in _KEEP_UNIT:
            is_direction = name in ("round", "wrap") and inputs[0].is_direction
            units = possible.common_units(inputs, f"gives {name}()")
            return Possible(units, is_direction=is_direction)
        if name == "sqrt":
            return Possible(frozenset(unit.power(0.5) for unit in inputs[0].units))
        if name == "chance":
            return TRUE_OR_FALSE
        return possible.number(ANGLE if name == "atan" else UNITLESS)

    def visit_Compare(self, node: ast.Compare) -> Possible:
        """Check a comparison, or each one in a chain such as `a < b < c`."""
        operands = [node.left, *node.comparators]
        found = {operand: self._describe(operand) for operand in operands}
        for operand, held in found.items():
            if held.is_direction or held.item().is_direction:
                self.adjustments.directions.add(operand)
        for op, left, right in zip(node.ops, operands, operands[1:], strict=False):
            if not isinstance(op, ast.In | ast.NotIn):
                self._compare(left, found[left], right, found[right], op)
            elif isinstance(right, ast.List | ast.Tuple):
                for index, item in enumerate(right.elts):
                    self._compare(left, found[left], item, found[right].item(index), op)
            elif possible.ANY_ITEM in found[right].items:
                self._compare(left, found[left], right, found[right].item(), op)
            else:
                misreadings.refuse_level_within_level(left, found[left], right)
        return TRUE_OR_FALSE

    def _compare(
        self, x: ast.expr, x_holds: Possible, y: ast.expr, y_holds: Possible, op: ast.cmpop
    ) -> None:
        """Check one comparison of the nodes `x` and `y`, given what each may hold."""
        possible.common_units([x_holds, y_holds], "compares")
        is_ordering = isinstance(op, ast.Lt | ast.LtE | ast.Gt | ast.GtE)
        if not is_ordering:
            misreadings.refuse_list_as_value(x, x_holds, y, y_holds)
            misreadings.refuse_list_as_value(y, y_holds, x, x_holds)
        if _is_constant(x) == _is_constant(y):
            if not is_ordering:
                self._note_off_value(x, y)
                self._note_off_value(y, x)
            return
        in_written_order = x, x_holds, y, y_holds
        constant_is_first = _is_constant(x)
        if constant_is_first:  # from here on, `y` is the constant
            x, x_holds, y, y_holds = y, y_holds, x, x_holds
        if not (y_holds.is_complete and len(y_holds.values) == 1):
            return
        (literal,) = y_holds.values
        if y_holds.units <= {UNITLESS, UNIT_NOT_GIVEN} and not x_holds.items:
            _refuse_missing_unit(x, x_holds, literal, is_setting=self._setting(x) is not None)
        if is_ordering:
            if x_holds.is_direction and isinstance(x, ast.Name | ast.Subscript):
                written = self.names.written_directions()
                is_below = isinstance(op, ast.Lt | ast.LtE) != constant_is_first
                is_strict = isinstance(op, ast.Lt | ast.Gt)
                # This refuses `target > 180` if the targets are written from -180 to 180.
                directions.refuse_other_range(x, written, literal, is_below, is_strict)
            _refuse_impossible_order(*in_written_order, op)
        else:
            self._compare_with_literal(x, x_holds, y, literal)

    def _note_off_value(self, node: ast.expr, other: ast.expr) -> None:
        """If `node` is a setting, have `other` read as that setting's value for off when it is off.

        This makes `feedback == level` true for the level `off`, which the setting calls 'none'.
        """
        setting = self._setting(node)
        if setting and isinstance(setting.kind, kinds.Off) and setting.kind.value is not None:
            self.adjustments.off_values[other] = setting.kind.value

    def _compare_with_literal(
        self, x: ast.expr, x_holds: Possible, y: ast.expr, literal: Any
    ) -> None:
        """Refuse `x == literal` if it is never true. `y` is the literal's node.

        If `x` is a setting, the literal is read as it would be if it were written for that setting.
        """
        if setting := self._setting(x):
            if literal is None or literal == "off":
                self.adjustments.fallbacks.pop(x, None)
            literal = _as_setting(setting, literal)
            self.adjustments.constants[y] = literal
        elif (
            literal is False
            and x_holds.units
            and not x_holds.is_complete
            and None not in x_holds.values
        ):
            self.adjustments.constants[y] = 0  # so that an empty cell does not equal false
        # These are the words whose spellings the paradigm tells apart: see `comparing.equal`.
        distinct_spellings = self.adjustments.distinct_spellings
        same = comparing.same_direction if x_holds.is_direction else comparing.equal
        if x_holds.is_complete and not any(
            same(value, literal, distinct_spellings) for value in x_holds.values
        ):
            raise _never_true(x, x_holds, literal)
        if not x_holds.is_complete:
            _refuse_number_as_word(x, x_holds, literal)


def _without_mixed_units(found: Possible) -> Possible:
    """Forget a mix of units, where a condition or an index will choose one of them."""
    if len(found.units - {UNITLESS}) > 1:
        return replace(found, units=frozenset())
    return found


def _only_number(found: Possible) -> float | None:
    """Return the one number that this is certain to be, if there is one."""
    values = list(found.values)
    if found.is_complete and len(values) == 1 and isinstance(values[0], int | float):
        return values[0]
    return None


def _is_constant(node: ast.expr) -> bool:
    """Whether a node reads none of the paradigm's names."""
    return all(inner.id in CONSTANTS for inner in ast.walk(node) if isinstance(inner, ast.Name))


def _as_setting(setting: Setting, literal: Any) -> Any:
    """Return the value that a setting has when it is written as `literal`."""
    kind = setting.kind
    can_be_off = isinstance(kind, kinds.Off | kinds.Flag)
    if literal is None or literal is False:
        if not can_be_off:
            raise InputError(f"'{setting.name}' is never off.", "Compare it with a value.")
        return kind.accept(None)
    if isinstance(kinds.without_off(kind), kinds.Choice) and isinstance(literal, str):
        with suppress(InputError):
            return kind.accept(kind.read(literal))
    elif isinstance(literal, str) and not isinstance(kinds.without_off(kind), kinds.ListOf):
        return kind.accept(kind.read(literal))
    return literal


def _refuse_impossible_order(
    x: ast.expr, x_holds: Possible, y: ast.expr, y_holds: Possible, op: ast.cmpop
) -> None:
    """Refuse `size > 45` if no level of the factor is that large."""
    values = x_holds.values | y_holds.values
    if not (
        x_holds.is_complete
        and y_holds.is_complete
        and all(type(value) in (int, float) for value in values)
    ):
        return
    lower, upper = (x_holds, y_holds) if isinstance(op, ast.Lt | ast.LtE) else (y_holds, x_holds)
    or_equal = isinstance(op, ast.LtE | ast.GtE)
    if not comparing.is_less(min(lower.values), max(upper.values), or_equal):
        problem = f"'{ast.unparse(ast.Compare(x, [op], [y]))}' is never true."
        raise InputError(problem, "Check the number, and its unit.")


def _refuse_number_as_word(node: ast.expr, found: Possible, literal: Any) -> None:
    """Refuse to ask whether a number equals a word, which it never does."""
    only_numbers = found.units and not any(isinstance(value, str) for value in found.values)
    is_word = isinstance(literal, str) and isinstance(comparing.truth(kinds.ANY.read(literal)), str)
    if only_numbers and is_word:
        problem = f"'{ast.unparse(node)}' is a number, so it is never {kinds.shown(literal)}."
        raise InputError(problem, "Compare it with a number.")


def _refuse_missing_unit(node: ast.expr, found: Possible, literal: Any, is_setting: bool) -> None:
    """Refuse `lag > 350`, where the plain number would count as seconds."""
    if type(literal) not in (int, float):
        return
    name = ast.unparse(node)
    largest = max((abs(value) for value in found.values if type(value) is float), default=0.0)
    # Times on the session's clock, such as end_s, do run to thousands of seconds.
    is_duration = is_setting or bool(found.values) or "time_s" in name
    if found.units == {LENGTH} and abs(literal) > max(LONGEST_M, FAR_BEYOND * largest):
        unit = "cm"
    elif (
        found.units == {TIME}
        and is_duration
        and abs(literal) >= max(LONGEST_S, FAR_BEYOND * largest)
    ):
        unit = "ms"
    else:
        return
    problem = f"'{name}' is compared with {literal:g}, which has no unit."
    raise InputError(problem, f"Write it like '{literal:g} * {unit}'.")


def _never_true(node: ast.expr, found: Possible, literal: Any) -> InputError:
    """Make the error for a comparison with a value that the node can never have."""
    levels = sorted(kinds.level_text(value) for value in found.values)
    problem = f"'{ast.unparse(node)}' is never {kinds.shown(literal)}."
    return InputError(problem, suggest(kinds.level_text(literal), levels))
