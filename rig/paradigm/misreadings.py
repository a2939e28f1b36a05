"""Refuse expressions that are valid Python, but do not mean what they say in English.

For example, `target == 45 or 135` is always true. So is `past("rewarded", last=1)` after the first
trial, because it is a list of that column's earlier values, and Python takes any list that is not
empty as true.

The functions here look at an expression's syntax tree. `meanings` and `inference` call them when
the paradigm is read. `lookback(call).column` is the column that a call of past() reads.
"""

import ast
from collections import Counter

from rig.errors import InputError
from rig.paradigm.expressions import arguments, is_call_of_past, lookback
from rig.paradigm.functions import UNIT_NAMES
from rig.paradigm.possible import Possible

_ONE_OF_SEVERAL = "To ask for one of several values, write it like 'target in [45, 135]'."
_LAST_VALUE = 'For the last value, write it like mean(past("rewarded", last=1), default=0).'


def refuse_misread_logic(tree: ast.expr) -> None:
    """Refuse a whole expression in which an `or` or a condition would be misread."""
    for node in ast.walk(tree):
        _refuse_misread_choice(node)
    _refuse_last_value_as_condition(tree)


def _refuse_misread_choice(node: ast.AST) -> None:
    """Refuse `x == 45 or 135`, which is always true, and `x == (45 or 135)`, which ignores 135."""
    if not (isinstance(node, ast.BoolOp) and isinstance(node.op, ast.Or)):
        return
    for first, second in zip(node.values, node.values[1:], strict=False):
        if _is_plain_value(second) and (isinstance(first, ast.Compare) or _is_plain_value(first)):
            problem = f"In '{ast.unparse(node)}', nothing is compared with {ast.unparse(second)}."
            raise InputError(problem, _ONE_OF_SEVERAL)


def _is_plain_value(node: ast.expr) -> bool:
    """Whether it is a number, a quantity or a text that is written out."""
    if isinstance(node, ast.UnaryOp) and not isinstance(node.op, ast.Not):
        return _is_plain_value(node.operand)
    if isinstance(node, ast.BinOp) and isinstance(node.right, ast.Name):
        return node.right.id in UNIT_NAMES and _is_plain_value(node.left)
    return isinstance(node, ast.Constant) and type(node.value) in (int, float, str)


def _refuse_last_value_as_condition(tree: ast.expr) -> None:
    """Refuse `if past("rewarded", last=1)`: the list [0] is true, like any that is not empty.

    It may still guard a use of that list, as in `past("x", last=1)[0] if past("x", last=1) else 0`.
    """
    calls = [node for node in ast.walk(tree) if is_call_of_past(node)]
    calls_by_column = Counter(lookback(call).column for call in calls)
    tested = [part for node in ast.walk(tree) for part in _tested(node)]
    for test in (call for call in calls if call in tested):
        last = arguments(test).get("last")
        is_last_one = isinstance(last, ast.Constant) and last.value == 1
        if is_last_one and calls_by_column[lookback(test).column] == 1:
            problem = f"'{ast.unparse(test)}' is a list, so it is true even if it holds a 0."
            raise InputError(problem, _LAST_VALUE)


def _tested(node: ast.AST) -> list[ast.expr]:
    """The parts of a node that are used as conditions."""
    if isinstance(node, ast.IfExp):
        return [node.test]
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        return [node.operand]
    if isinstance(node, ast.BoolOp):
        gives_default = isinstance(node.op, ast.Or) and isinstance(node.values[-1], ast.List)
        return [] if gives_default else node.values
    return []


def refuse_list_as_value(
    first: ast.expr, first_holds: Possible, second: ast.expr, second_holds: Possible
) -> None:
    """Refuse `first == second` if the first is a list and the second a single value.

    That is never true. `first_holds` and `second_holds` say what each may hold: a list has
    `items`, and a single value has known `values` or `units`.
    """
    is_list = first_holds.items and not (first_holds.values or first_holds.units)
    is_off = second_holds.values and second_holds.values <= {None, "off"}
    is_single = not (second_holds.items or is_off) and (second_holds.values or second_holds.units)
    if is_list and is_single:
        problem = f"'{ast.unparse(first)}' is a list, so it never equals {ast.unparse(second)}."
        raise InputError(problem, _LAST_VALUE if is_call_of_past(first) else _ONE_OF_SEVERAL)


def refuse_level_within_level(name: ast.expr, name_holds: Possible, text: ast.expr) -> None:
    """Refuse `turn in ("ccw")`. That is a text and no list, so the level 'cw' is in it too."""
    if not (isinstance(text, ast.Constant) and isinstance(text.value, str)):
        return
    within = {
        level for level in name_holds.values if isinstance(level, str) and level in text.value
    }
    others = sorted(within - {text.value, ""})
    if text.value in within and others:
        problem = f"'{others[0]}' is part of the text '{text.value}', so this is true of it too."
        raise InputError(problem, f"Write '{ast.unparse(name)} == \"{text.value}\"'.")
