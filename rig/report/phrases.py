"""Write lists, numbers and ranges as they stand in the sentences of a report."""

import math
from collections.abc import Iterable

MAX_LISTED = 8  # more values than this are given as a range


def join_words(words: Iterable[str], conjunction: str = "and") -> str:
    """Join distinct words as a sentence does: 'a, b and c'."""
    *rest, last = dict.fromkeys(words)
    return f"{', '.join(rest)} {conjunction} {last}" if rest else last


def values_text(values: Iterable[float], unit: str = "", scale: float = 1, digits: int = 4) -> str:
    """Write the distinct values: '30°', '−30 or 30°', or their range if they are many.

    Each is multiplied by `scale`, to convert it to `unit`, and rounded to `digits` significant
    digits.
    """
    # Adding 0.0 turns -0.0 into 0.0.
    distinct = sorted({float(f"{value * scale:.{digits}g}") + 0.0 for value in values})
    texts = [f"{value:g}".replace("-", "−") for value in distinct]
    text = join_words(texts, "or") if len(texts) <= MAX_LISTED else f"{texts[0]} to {texts[-1]}"
    return text + unit


def range_text(values: Iterable[float], unit: str, decimals: int, scale: float = 1) -> str:
    """Write the least and the greatest of some values, or one number if they round alike."""
    scaled = [value * scale for value in values]
    ends = dict.fromkeys(f"{end:,.{decimals}f}" for end in (min(scaled), max(scaled)))
    return " to ".join(ends) + unit


def ceiling_ms(seconds: float) -> str:
    """Write a time in milliseconds, rounded up so that a claim like 'within 0.2 ms' stays true."""
    return f"{math.ceil(seconds * 1e6) / 1000:.3f} ms"
