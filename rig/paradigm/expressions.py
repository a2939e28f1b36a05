"""Turn an expression, such as `= 30 if trial > 10 else 0`, into a Python function.

An expression is written in a safe part of Python's syntax. Only the kinds of syntax in `_ALLOWED`
get through: there is no attribute, loop or import, and only the functions in `functions` can be
called. A name is only looked up in the scope. `SCOPE_FUNCTIONS` are those that draw or read earlier
trials, and `PLAIN_FUNCTIONS` are the rest.

A tracking input is computed on every tick, so for speed an expression is compiled once:

1. Python's `ast` module parses the text into a syntax tree. Each node of the tree is one name,
   number, operation or call.
2. `_Translator` makes a second tree, in which `rotation` has become `scope["rotation"]` and
   `a == b` a call of `comparing.equal`.
3. That tree is compiled as the body of `lambda scope: ...`.

Once the whole paradigm has been read, more is known of each name, such as that it is a direction.
The module `inference` notes that in `Adjustments`, and steps 2 and 3 are then done again.
"""

import ast
import inspect
import math
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, TypeGuard

from rig.errors import InputError, suggest
from rig.paradigm import circular, comparing, functions
from rig.paradigm.functions import CONSTANTS, PLAIN_FUNCTIONS, SCOPE_FUNCTIONS

MAX_LENGTH = 2_000  # characters
MAX_DEPTH = 100  # levels of the syntax tree

_ALLOWED = (
    *(ast.Constant, ast.Name, ast.Load, ast.List, ast.Tuple, ast.Dict, ast.Subscript, ast.Slice),
    *(ast.IfExp, ast.Call, ast.keyword, ast.JoinedStr, ast.FormattedValue),
    *(ast.BoolOp, ast.boolop, ast.Compare, ast.cmpop, ast.UnaryOp, ast.USub, ast.UAdd, ast.Not),
    *(ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow),
)
# The number formats that an f-string may use, such as +.1f.
_FORMAT = re.compile(r"[+]?0?\d?,?(\.\d)?[fgd%]?")
# The operators that are replaced by a function, which is safer or allows for rounding errors.
_OPERATORS: dict[type[ast.operator], Callable[[Any, Any], Any]] = {
    ast.Mult: functions.times,
    ast.Mod: functions.remainder,
    ast.FloorDiv: functions.floor_divide,
    ast.Pow: math.pow,
}


class Lookback(NamedTuple):
    """What one call of past() looks back on: those of its arguments that are text in quotes.

    For example, past("hand_angle_deg", block="baseline") gives that column of earlier trials.
    """

    column: str
    block: str | None
    type: str | None  # a trial type
    paradigm: str | None
    elsewhere: bool  # whether it names a day or a paradigm, and so may read another session


@dataclass
class Adjustments:
    """What is learnt about the nodes of an expression once the whole paradigm has been read."""

    # Constants as the setting that they are compared with holds them: in `rotation == off`, 0.
    constants: dict[ast.expr, Any] = field(default_factory=dict)
    # Names of settings, each with the setting that is read in its place while it is off.
    fallbacks: dict[ast.expr, str] = field(default_factory=dict)
    # Names that are compared with a setting, and the value that the setting has when it is off.
    off_values: dict[ast.expr, Any] = field(default_factory=dict)
    # Conditions that ask whether a setting is on, so that any text is true.
    switches: set[ast.expr] = field(default_factory=set)
    # Operands and keys that are directions, so that -90 equals 270.
    directions: set[ast.expr] = field(default_factory=set)
    # Words whose spellings the paradigm tells apart, as `comparing.equal` explains.
    distinct_spellings: Collection[str] = ()


@dataclass(eq=False)
class CompiledExpression:
    """An expression as a `function` of a scope, with notes on what it reads and can give."""

    tree: ast.expr  # the syntax tree, as the user wrote it
    key: str  # its path in the file, which tells its random draws from every other's
    function: Callable[[Any], Any] = field(init=False)
    names: set[str] = field(default_factory=set)  # all the names that it reads
    calculated_with: set[str] = field(default_factory=set)  # the names in arithmetic, < or >
    lookbacks: list[Lookback] = field(default_factory=list)  # one for each call of past()
    random_or_past_calls: int = 0  # how many calls of normal(), uniform(), chance() or past()
    # The results that are written out in it, such as 30 and 0 in `30 if trial > 10 else 0`.
    literal_results: list[Any] = field(default_factory=list)
    gives_only_literals: bool = True  # whether it can have no other result

    def build(self, adjustments: Adjustments) -> None:
        """Make `function`, or make it again with what has been learnt since."""
        self.random_or_past_calls, self.lookbacks = 0, []
        translator = _Translator(self, adjustments)
        function = ast.parse("lambda scope: 0", mode="eval")
        assert isinstance(function.body, ast.Lambda)
        function.body.body = translator.visit(self.tree)
        code = compile(ast.fix_missing_locations(function), "<expression>", "eval")
        self.function = eval(code, {"__builtins__": {}, **translator.objects})


def compile_expression(source: str, key: str) -> CompiledExpression:
    """Compile the text after an '='. `key` tells this expression's draws from every other's."""
    if len(source) > MAX_LENGTH:
        raise InputError(f"This has over {MAX_LENGTH:,} characters.", "Name its parts with 'let'.")
    # A formula that is pasted from a paper may have the typographic minus sign.
    one_line = " ".join(source.replace("−", "-").splitlines()).strip()
    try:
        tree = ast.parse(one_line, mode="eval").body
    except (SyntaxError, RecursionError, MemoryError):
        raise InputError(f"'{source.strip()}' is not an expression.", _hint(source)) from None
    compiled = CompiledExpression(tree, key)
    compiled.build(Adjustments())
    _find_literals(tree, compiled)
    return compiled


def arguments(call: ast.Call) -> dict[str, Any]:
    """Return the node that a call gives to each parameter, or refuse a call that does not fit."""
    name = ast.unparse(call.func)
    function = PLAIN_FUNCTIONS.get(name) or SCOPE_FUNCTIONS.get(name)
    if function is None:
        raise InputError(
            f"'{name}' is not a function.", suggest(name, PLAIN_FUNCTIONS | SCOPE_FUNCTIONS)
        )
    signature = inspect.signature(function)
    if name in SCOPE_FUNCTIONS:  # the user gives neither the scope nor the call's key
        signature = signature.replace(parameters=list(signature.parameters.values())[2:])
    keywords = {str(keyword.arg): keyword.value for keyword in call.keywords}
    try:
        return signature.bind(*call.args, **keywords).arguments
    except TypeError as error:
        takes = ", ".join(signature.parameters)
        raise InputError(f"{name}(): {error}.", f"It takes: {takes}.") from None


def is_call_of_past(node: ast.AST) -> TypeGuard[ast.Call]:
    """Whether a node is a call of the function past()."""
    return isinstance(node, ast.Call) and ast.unparse(node.func) == "past"


def lookback(call: ast.Call) -> Lookback:
    """Return what a call of past() names."""
    given = arguments(call)
    texts = {name: node.value for name, node in given.items() if _is_text(node)}
    if "column" not in texts or ("paradigm" in given and "paradigm" not in texts):
        hint = 'Write it like past("hand_angle_deg").'
        raise InputError("past() takes its column and paradigm as text in quotes.", hint)
    elsewhere = "day" in given or "paradigm" in given
    return Lookback(
        texts["column"], texts.get("block"), texts.get("type"), texts.get("paradigm"), elsewhere
    )


def has_fallback_text(node: ast.BoolOp) -> bool:
    """Whether this is like `label or "none"`, which chooses a text and tests nothing."""
    last = node.values[-1]
    return isinstance(node.op, ast.Or) and (_is_text(last) or isinstance(last, ast.JoinedStr))


def _is_text(node: Any) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


def _hint(source: str) -> str:
    """Guess why a text is no expression, and say how to put it right."""
    if match := re.search(r"(\d[\d.]*) ?(cm|mm|ms|m|s)\b", source):
        return f"Multiply by a unit: {match[1]} * {match[2]}."
    if " if " in source and " else " not in source:
        return "Write 'a if condition else b'."
    return "Check its brackets and quotes, and compare with '=='."


def _find_literals(node: ast.expr, compiled: CompiledExpression) -> None:
    """Note in `compiled` the results that are written out, such as 30 in `30 if x else y`."""
    branches: list[ast.expr] = []
    if isinstance(node, ast.IfExp):
        branches = [node.body, node.orelse]
    elif isinstance(node, ast.Subscript) and not isinstance(node.slice, ast.Slice):
        if isinstance(node.value, ast.List | ast.Tuple):
            branches = node.value.elts
        elif isinstance(node.value, ast.Dict):
            branches = node.value.values
    for branch in branches:
        _find_literals(branch, compiled)
    if isinstance(node, ast.Constant):
        compiled.literal_results.append(node.value)
    elif isinstance(node, ast.Name) and node.id == "off":
        compiled.literal_results.append(None)
    elif not branches:
        compiled.gives_only_literals = False


def _scope() -> ast.Name:
    """Make the node for the name `scope`."""
    return ast.Name("scope", ast.Load())


def _read_from_scope(name: str) -> ast.expr:
    """Make the node for `scope[name]`."""
    return ast.Subscript(_scope(), ast.Constant(name), ast.Load())


def _or_else(value: Any, fallback: Any) -> Any:
    """Return `fallback` if the value is off, and otherwise the value."""
    return fallback if value is None or value == "off" else value


class _Translator(ast.NodeVisitor):
    """Builds the syntax tree that is run, leaving the user's tree as it is.

    For a node of the type X, `visit` calls the method `visit_X`, or else `generic_visit`.
    """

    def __init__(self, compiled: CompiledExpression, adjustments: Adjustments) -> None:
        self.compiled, self.adjustments = compiled, adjustments
        self.objects: dict[str, Any] = {}  # all that the code can reach, by name
        self.depth = 0

    def visit(self, node: ast.AST) -> Any:
        """Translate one node, or refuse it if it is not allowed in an expression."""
        unpacks = isinstance(node, ast.Dict) and None in node.keys  # as in {**other}
        if not isinstance(node, _ALLOWED) or unpacks:
            what = f"'{ast.unparse(node)}'" if isinstance(node, ast.expr) else "This operator"
            hint = "Use names, arithmetic (** for a power), and, or, if and the listed functions."
            raise InputError(f"{what} cannot be used in an expression.", hint)
        if self.depth > MAX_DEPTH:
            raise InputError(f"This is over {MAX_DEPTH} levels deep.", "Name its parts with 'let'.")
        if node in self.adjustments.constants:
            return self._refer_to(self.adjustments.constants[node])
        self.depth += 1
        result = super().visit(node)
        self.depth -= 1
        return result

    def generic_visit(self, node: ast.AST) -> ast.AST:
        """Copy a node, with its children translated."""
        fields = {}
        for name, value in ast.iter_fields(node):
            if isinstance(value, list):
                fields[name] = [self.visit(item) for item in value]
            else:
                fields[name] = self.visit(value) if isinstance(value, ast.AST) else value
        return type(node)(**fields)

    def _refer_to(self, value: Any) -> ast.expr:
        """Make a node that gives this Python object when the expression runs."""
        name = f"object_{len(self.objects)}"
        self.objects[name] = value
        return ast.Name(name, ast.Load())

    def _call(self, function: Callable[..., Any], *args: ast.expr) -> ast.Call:
        """Make the node for a call of this Python function."""
        return ast.Call(self._refer_to(function), list(args), [])

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        """Translate a number or a text."""
        if not isinstance(node.value, str | int | float | None):
            raise InputError(f"{ast.unparse(node)} is not a number or text.", "Remove it.")
        return ast.Constant(node.value)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        """Translate a name into a built-in constant, or a look-up in the scope."""
        if node.id in CONSTANTS:
            return ast.Constant(CONSTANTS[node.id])
        self.compiled.names.add(node.id)
        if fallback := self.adjustments.fallbacks.get(node):
            return self._call(_or_else, _read_from_scope(node.id), _read_from_scope(fallback))
        if node in self.adjustments.off_values:
            off_value = self._refer_to(self.adjustments.off_values[node])
            return self._call(_or_else, _read_from_scope(node.id), off_value)
        return _read_from_scope(node.id)

    def _condition(self, node: ast.expr) -> ast.expr:
        """Translate a node that is tested, so that words such as 'no' count as false."""
        translated: ast.expr = self.visit(node)
        if isinstance(node, ast.Compare) or node in self.adjustments.switches:
            return translated
        return self._call(comparing.condition, translated)

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        """Translate `a if condition else b`."""
        return ast.IfExp(self._condition(node.test), self.visit(node.body), self.visit(node.orelse))

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        """Translate `and` or `or`."""
        *tested, last = node.values
        if has_fallback_text(node):
            values = [self._call(_unless_false, self.visit(value)) for value in tested]
            return ast.BoolOp(node.op, [*values, self.visit(last)])
        conditions = [self._condition(value) for value in tested]
        result = self.visit(last)
        if isinstance(last, ast.Name):
            result = self._call(comparing.truth, result)
        return ast.BoolOp(node.op, [*conditions, result])

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        """Translate `not`, or a sign."""
        if isinstance(node.op, ast.Not):
            return ast.UnaryOp(node.op, self._condition(node.operand))
        return self.generic_visit(node)

    def _note_operands(self, *nodes: ast.expr) -> None:
        """Note those of these nodes that are names, as ones that the expression calculates with."""
        self.compiled.calculated_with |= {node.id for node in nodes if isinstance(node, ast.Name)}

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        """Translate a comparison, or a chain of them, into calls of `comparing`'s functions."""
        operands = [node.left, *node.comparators]
        if isinstance(node.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE):
            self._note_operands(*operands)
        # In `a < b < c`, b is translated once, so that a draw in it is the same in both halves.
        values = [self.visit(operand) for operand in operands]
        comparisons = [
            self._comparison(op, values[i], values[i + 1], operands[i : i + 2])
            for i, op in enumerate(node.ops)
        ]
        if len(comparisons) == 1:
            return comparisons[0]
        in_the_middle = (inner for middle in operands[1:-1] for inner in ast.walk(middle))
        if any(isinstance(inner, ast.Compare) for inner in in_the_middle):
            problem = "A comparison stands in the middle of a chain of comparisons."
            raise InputError(problem, "Join them with 'and'.")
        return ast.BoolOp(ast.And(), comparisons)

    def _equality(self, written: list[ast.expr]) -> comparing.Equality:
        """Return the test of whether the values of these nodes are the same."""
        are_directions = not self.adjustments.directions.isdisjoint(written)
        test = comparing.same_direction if are_directions else comparing.equal
        distinct_spellings = self.adjustments.distinct_spellings
        return partial(test, distinct_spellings=distinct_spellings) if distinct_spellings else test

    def _comparison(
        self, op: ast.cmpop, left: ast.expr, right: ast.expr, written: list[ast.expr]
    ) -> ast.expr:
        """Make the node for one comparison. `written` holds its operands as the user wrote them."""
        if isinstance(op, ast.Lt | ast.LtE):
            return self._call(comparing.is_less, left, right, ast.Constant(type(op) is ast.LtE))
        if isinstance(op, ast.Gt | ast.GtE):
            return self._call(comparing.is_less, right, left, ast.Constant(type(op) is ast.GtE))
        same = self._equality(written)
        if isinstance(op, ast.In | ast.NotIn):
            call = self._call(comparing.among, left, right, self._refer_to(same))
        else:
            call = self._call(same, left, right)
        negated = isinstance(op, ast.NotEq | ast.NotIn | ast.IsNot)
        return ast.UnaryOp(ast.Not(), call) if negated else call

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        """Translate arithmetic."""
        self._note_operands(node.left, node.right)
        if function := _OPERATORS.get(type(node.op)):
            return self._call(function, self.visit(node.left), self.visit(node.right))
        return self.generic_visit(node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        """Translate `container[key]`, or a slice."""
        if isinstance(node.slice, ast.Slice):
            return self.generic_visit(node)
        same = self._refer_to(self._equality([node.slice]))
        return self._call(comparing.look_up, self.visit(node.value), self.visit(node.slice), same)

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.AST:
        """Translate a field of an f-string, such as {score:.1f}."""
        parts = getattr(node.format_spec, "values", [])
        if not all(
            isinstance(part, ast.Constant) and _FORMAT.fullmatch(str(part.value)) for part in parts
        ):
            raise InputError("This number format is not supported.", "Use one like {score:.1f}.")
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        """Translate a call. One of `SCOPE_FUNCTIONS` is also given the scope and its own key."""
        arguments(node)  # refuses an unknown function, or arguments that do not fit
        name = ast.unparse(node.func)
        if name == "past":
            self.compiled.lookbacks.append(lookback(node))
        extra: list[ast.expr] = []
        if name in SCOPE_FUNCTIONS:
            self.compiled.random_or_past_calls += 1
            extra = [
                _scope(),
                ast.Constant(f"{self.compiled.key}#{self.compiled.random_or_past_calls}"),
            ]
        function = (PLAIN_FUNCTIONS | SCOPE_FUNCTIONS)[name]
        # The mean, median or SD of measured angles has to allow for the wrap at 180 degrees.
        if name in circular.SUMMARIES and len(node.args) == 1 and _are_past_angles(node.args[0]):
            function = circular.on_the_circle(name, function)
        call = self._call(function, *extra, *map(self.visit, node.args))
        call.keywords = [self.visit(keyword) for keyword in node.keywords]
        return call


def _are_past_angles(node: ast.expr) -> bool:
    """Whether a node is like past("hand_angle_deg"), or is a slice of that."""
    if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice):
        return _are_past_angles(node.value)
    return is_call_of_past(node) and bool(circular.MEASURED_ANGLE.fullmatch(lookback(node).column))


def _unless_false(value: Any) -> Any:
    """Return the value, or None if it is false or a word for false."""
    return value if comparing.truth(value) else None
