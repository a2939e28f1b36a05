"""Refuse a comparison such as `target > 180` in a paradigm whose targets run from -180 to 180.

Directions are equal if they differ by whole turns, but they have no natural order. So `<` and `>`
take them as they are written: either from 0 to 360, or from -180 to 180. A limit from the other
range would not do what was meant. The module `meanings` uses the first functions here to find how
the paradigm writes its directions, and `inference` calls the last for each comparison.
"""

import ast
from collections.abc import Callable, Iterable
from typing import Any

from rig.errors import InputError
from rig.paradigm import kinds
from rig.paradigm.values import Expression, Value

# With one of these settings, the target's direction is computed from a position, and not written.
PLACED_BY = ("target_position", "targets")


def among_values(values: Iterable[Value]) -> list[Value]:
    """Return the constants and expressions within these values that give a direction."""
    parts = (part for value in values for part in value.walk())
    # A kind that also takes the word `off` wraps the plain kind, which `without_off` gives. Lists
    # and generators have `parts()` of their own, and so are left out.
    return [
        part
        for part in parts
        if getattr(kinds.without_off(part.kind), "is_direction", False) and not part.parts()
    ]


def name_of(value: Value) -> str | None:
    """Return the name in an expression that is only a name, such as `= angle`, or else None."""
    if isinstance(value, Expression) and isinstance(value.compiled.tree, ast.Name):
        return value.compiled.tree.id
    return None


def as_written(
    directions: Iterable[Value], values_of: Callable[[str], Iterable[Any]]
) -> list[float] | None:
    """Return the numbers that these directions are written as, or None if any is computed.

    `values_of` gives the values that a name may hold, for a direction such as `= angle`.
    """
    numbers: list[float] = []
    for direction in directions:
        name = name_of(direction)
        found = list(values_of(name)) if name else direction.possible()  # all that it can give
        if not found:
            return None
        numbers += [number for number in found if isinstance(number, int | float)]
    return numbers


def refuse_other_range(
    node: ast.expr, written: list[float] | None, limit: Any, is_below: bool, is_strict: bool
) -> None:
    """Refuse `target > 180` if targets are written from -180 to 180, and `target < 0` if from 0.

    `node` is compared with the number `limit`, and `written` holds the directions as the paradigm
    writes them. `is_below` is true for < and <=, and `is_strict` for < and >.
    """
    if not written or not isinstance(limit, int | float):
        return
    lowest, highest = min(written), max(written)
    asks_over_180 = 180 < limit < 360 or (limit == 180 and is_strict and not is_below)
    asks_under_0 = -180 < limit < 0 or (limit == 0 and is_strict and is_below)
    name = ast.unparse(node)
    if asks_over_180 and lowest < 0 and highest <= 180:
        as_in_paradigm, remedy = lowest, f"{name} % 360"
    elif asks_under_0 and highest > 180 and lowest >= 0:
        as_in_paradigm, remedy = highest, f"wrap({name})"
    else:
        return
    other_form = as_in_paradigm + 360 if as_in_paradigm < 0 else as_in_paradigm - 360
    problem = (
        f"'{name}' is compared with {limit:g}, but the direction {other_form:g} is written as "
        f"{as_in_paradigm:g} in this paradigm."
    )
    raise InputError(problem, f"Compare '{remedy}' instead.")
