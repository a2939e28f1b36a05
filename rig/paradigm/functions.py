"""The functions and constants that a paradigm's expressions can use. Angles are in degrees.

`PLAIN_FUNCTIONS` need only their arguments. `SCOPE_FUNCTIONS` draw a random number or read earlier
trials, so they also need the scope: the point of the schedule at which they are called. `times`,
`floor_divide` and `remainder` stand in for the operators `*`, `//` and `%`.

Here a `place` is a text that tells one call in the paradigm from all others, so that each call has
its own random draws.

past() gives its list as `PastValues`, which keeps running sums. The summaries use those where they
can, so that a mean takes no longer as the session grows.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from rig import angles
from rig.errors import InputError
from rig.paradigm import draws
from rig.paradigm.comparing import close
from rig.paradigm.history import PastValues

UNIT_NAMES = {"m": "length", "cm": "length", "mm": "length", "s": "time", "ms": "time"}
CONSTANTS: dict[str, Any] = {
    **{"m": 1.0, "cm": 0.01, "mm": 0.001, "s": 1.0, "ms": 0.001},
    **{"pi": math.pi, "off": None, "true": True, "false": False},
}
EXACT_SD_UP_TO = 1000  # values; the SD of more past values uses their running sum of squares
_NO_DEFAULT: Any = object()  # marks that no `default` was given, since None is a default of off


class CallingScope(Protocol):
    """What the functions that draw or read earlier trials need of the scope that calls them."""

    def draw_key(self, place: str) -> str:
        """Return the text that decides a random draw which is made now, at this place."""

    def past(self, column: str, where: dict[str, Any]) -> list[Any]:
        """Return a column's filled cells over the counted trials that match `where`."""


def _summary(name: str, fewest: int, compute: Callable[[Sequence[Any]], Any]) -> Callable[..., Any]:
    """Make a function such as mean(), which needs `fewest` values or else a `default`."""

    def summarise(values: Any, *more: Any, default: Any = _NO_DEFAULT) -> Any:
        values = (values, *more) if more else values
        if len(values) >= fewest:
            return compute(values)
        if default is _NO_DEFAULT:
            what = "only one value" if values else "an empty history"
            raise InputError(f"{name}() is given {what}.", f"Write {name}(..., default=0).")
        return default

    return summarise


def _sum(values: Sequence[float]) -> float:
    if isinstance(values, PastValues) and values.total is not None:
        return values.total
    return sum(values)


def _ordered(values: Sequence[float]) -> Sequence[float]:
    return values.ordered() if isinstance(values, PastValues) else sorted(values)


def _median(values: Sequence[float]) -> float:
    ordered, middle = _ordered(values), len(values) // 2
    return ordered[middle] if len(values) % 2 else (ordered[middle - 1] + ordered[middle]) / 2


def _sd(values: Sequence[float]) -> float:
    if isinstance(values, PastValues) and values.total is not None and len(values) > EXACT_SD_UP_TO:
        return math.sqrt(values.squares / (len(values) - 1))  # the squares are about the mean
    mean = math.fsum(values) / len(values)
    return math.dist(values, [mean] * len(values)) / math.sqrt(len(values) - 1)


def times(a: Any, b: Any) -> Any:
    """Multiply two numbers."""
    try:
        # Adding zero refuses text and lists, which a product would repeat without bound.
        return (a + 0) * (b + 0)
    except TypeError:
        raise TypeError("only numbers can be multiplied") from None


def _floor(value: float) -> int:
    """Round down, but not for a rounding error: 0.35 / 0.001 is 349.99999999999994."""
    return round(value) if close(value, round(value)) else math.floor(value)


def floor_divide(a: Any, b: Any) -> Any:
    """Divide and round down, but not for a rounding error, as in `_floor`."""
    quotient = a // b
    return quotient + 1 if isinstance(quotient, float) and close(a / b, quotient + 1) else quotient


def remainder(a: Any, b: Any) -> Any:
    """Return what is left over from `floor_divide`."""
    left_over = (a + 0) % b  # adding zero refuses text, which % would take for a format
    return 0.0 if isinstance(left_over, float) and close(a / b, round(a / b)) else left_over


def _round(value: float, digits: int = 0) -> float:
    return round(float(value), digits) if digits else round(value)


def _clip(value: float, low: float, high: float) -> float:
    if low > high:
        raise InputError("clip() is given a low end above its high end.", "Swap them.")
    return min(max(value, low), high)


# These need nothing but their arguments. A lambda gives the names by which those may be passed.
PLAIN_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "mean": _summary("mean", 1, lambda values: _sum(values) / len(values)),
    "median": _summary("median", 1, _median),
    "sd": _summary("sd", 2, _sd),
    "min": _summary("min", 1, lambda values: _ordered(values)[0]),
    "max": _summary("max", 1, lambda values: _ordered(values)[-1]),
    "sum": _sum,
    "len": lambda values: len(values),
    "abs": lambda x: abs(x),
    "round": _round,
    "floor": lambda x: _floor(x),
    "ceil": lambda x: -_floor(-x),
    "clip": _clip,
    "sqrt": lambda x: math.sqrt(x),
    "exp": lambda x: math.exp(x),
    "log": lambda x: math.log(x),
    "sign": lambda x: (x > 0) - (x < 0),
    "sin": lambda angle: math.sin(math.radians(angle)),
    "cos": lambda angle: math.cos(math.radians(angle)),
    "atan": lambda x: math.degrees(math.atan(x)),
    "wrap": angles.wrap,
}


def _normal(scope: CallingScope, place: str, /, mean: float, sd: float) -> float:
    return mean + sd * draws.normal(scope.draw_key(place))


def uniform(scope: CallingScope, place: str, /, a: float, b: float) -> float:
    """Draw a number between `a` and `b`."""
    return a + (b - a) * draws.uniform(scope.draw_key(place))


def _chance(scope: CallingScope, place: str, /, p: float) -> bool:
    if not 0 <= p <= 1:
        raise InputError(f"chance({p:g}) is not possible.", "Give a probability from 0 to 1.")
    return draws.uniform(scope.draw_key(place)) < p


def _past(
    scope: CallingScope,
    place: str,
    /,
    column: str,
    last: int | None = None,
    block: str | None = None,
    type: str | None = None,
    day: int | None = None,
    paradigm: str | None = None,
) -> list[Any]:
    """Work out a call of past(). `last` keeps only that many of the newest cells."""
    cells = scope.past(column, {"block": block, "type": type, "day": day, "paradigm": paradigm})
    if last is None:
        return cells
    if last < 0 or last != int(last):
        raise InputError(f"last={last:g} is not a count.", "Give a whole number of trials.")
    return cells[-int(last) :] if last else []


# These draw or read earlier trials, so they are also given the scope and the place of the call.
SCOPE_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "normal": _normal,
    "uniform": uniform,
    "chance": _chance,
    "past": _past,
}
