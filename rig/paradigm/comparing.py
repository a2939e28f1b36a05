"""How an expression compares values and tests conditions.

Python's own `==` is too strict for a paradigm, in which one value can be written in several ways.
Here 'Left' equals 'left', 'red' equals '#ff0000', 'yes' equals true, and `350 * ms` equals a
setting of '350 ms' in spite of rounding. The module `expressions` replaces the operators `==`, `<`,
`in` and `[]` with calls of these functions.
"""

import math
from collections.abc import Callable, Collection
from functools import lru_cache
from typing import Any

from rig import angles
from rig.errors import InputError
from rig.paradigm import kinds

# 350 * ms is not quite the float that '350 ms' gives. No two real settings are this close.
RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 1e-11, 1e-13
_NUMBERS = (int, float)
Equality = Callable[[Any, Any], bool]


def close(a: Any, b: Any) -> bool:
    """Whether these are two numbers that differ by rounding at most."""
    if not (isinstance(a, _NUMBERS) and isinstance(b, _NUMBERS)):
        return False
    return math.isclose(a, b, rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE)


def equal(a: Any, b: Any, distinct_spellings: Collection[str] = ()) -> bool:
    """Whether these are the same value, however each was written.

    Texts that have the same `spelling` are equal, unless it is one of the `distinct_spellings`.
    Those are the words that the paradigm itself tells apart, as it does if a factor has both the
    levels 'ab' and 'AB'.
    """
    if a == b:
        return True
    if isinstance(a, str) and isinstance(b, str):
        return _same_text(a, b, distinct_spellings)
    if isinstance(a, str):
        return _is_way_to_write(a, b)
    if isinstance(b, str):
        return _is_way_to_write(b, a)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(
            equal(x, y, distinct_spellings) for x, y in zip(a, b, strict=True)
        )
    if a is None or b is None:  # a setting that is off holds None, which equals false but not 0
        return a is False or b is False
    return close(a, b)


def same_direction(a: Any, b: Any, distinct_spellings: Collection[str] = ()) -> bool:
    """Whether these are equal, or are numbers of degrees that differ by whole turns."""
    if type(a) in _NUMBERS and type(b) in _NUMBERS:
        return angles.wrap(a - b) == 0
    return equal(a, b, distinct_spellings)


def spelling(text: str) -> str:
    """Return the form that all ways to write a word share: 'Left' is 'left', and 'on' is 'true'."""
    true_or_false = kinds.TRUTH_WORDS.get(text.casefold())
    if len(text) == 1:  # in a sequence such as 'aAbB', 'a' and 'A' mean different things
        return text
    return text.casefold() if true_or_false is None else kinds.level_text(true_or_false)


def _same_text(a: str, b: str, distinct_spellings: Collection[str]) -> bool:
    """Whether two texts are the same word in different spellings, or the same colour."""
    if spelling(a) == spelling(b):
        return spelling(a) not in distinct_spellings
    if a.startswith("#") or b.startswith("#"):
        return _color(a) is not None and _color(a) == _color(b)
    return False


@lru_cache(maxsize=1024)
def _color(text: str) -> str | None:
    """Return the colour that a text names as '#rrggbb', or None if it names none."""
    try:
        return str(kinds.COLOR.accept(text))
    except InputError:
        return None


def _is_way_to_write(text: str, value: Any) -> bool:
    """Whether `text` is a way to write `value`, which is not text."""
    true_or_false = kinds.TRUTH_WORDS.get(text.casefold())
    if value is None:
        return text.casefold() in ("off", "no", "false")
    if text.casefold() == "off":  # a clamp that is off is not a clamp of 0
        return value is False
    if true_or_false is not None:
        return bool(value == true_or_false)
    return close(_read_value(text), value)


# Reads a text such as '2 cm' as a value, and remembers the answer for the next trial.
_read_value = lru_cache(maxsize=1024)(kinds.ANY.read)


def among(item: Any, container: Any, same: Equality) -> bool:
    """Work out an expression's `item in container`. `same` tests two values for equality."""
    if isinstance(container, str):
        return item in container
    return item in container or any(same(item, other) for other in container)


def look_up(container: Any, key: Any, same: Equality) -> Any:
    """Work out an expression's `container[key]`. `same` tests two keys for equality."""
    if isinstance(container, dict):
        if key not in container:
            key = next((other for other in container if same(key, other)), key)
    elif isinstance(key, float) and close(key, round(key)):
        key = round(key)
    return container[key]


def is_less(a: Any, b: Any, or_equal: bool) -> bool:
    """Work out an expression's `a < b`, or `a <= b` if `or_equal` is true."""
    if a == b or close(a, b):
        return or_equal
    return bool(a < b)


def truth(value: Any) -> Any:
    """Turn a word such as yes or off into true or false, and leave any other value as it is."""
    if isinstance(value, str):
        return kinds.TRUTH_WORDS.get(value.casefold(), value)
    return value


def condition(value: Any) -> Any:
    """Return a value that is to be tested. Text must be a known word for true or false."""
    value = truth(value)
    if isinstance(value, str) and value:
        hint = "Write true or false, yes or no, on or off, 1 or 0. Or compare it with '=='."
        raise InputError(f"The text {kinds.shown(value)} is neither true nor false.", hint)
    return value
