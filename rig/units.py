"""Numbers and quantities as people type them, turned into SI units and degrees."""

import math
import re
from typing import Literal

from rig.errors import InputError

Dimension = Literal["length", "time", "rate", "angle", "speed", "force", "stiffness", "viscosity"]

# For each dimension, how its units are written and how large each is, in SI units or degrees.
UNITS: dict[Dimension, dict[str, float]] = {
    "length": {"cm": 1e-2, "mm": 1e-3, "m": 1.0, "um": 1e-6, "µm": 1e-6, "in": 0.0254},
    "time": {"ms": 1e-3, "s": 1.0, "sec": 1.0, "min": 60.0, "h": 3600.0},
    "rate": {"Hz": 1.0, "kHz": 1e3},
    "angle": {"": 1.0, "deg": 1.0, "°": 1.0, "degrees": 1.0},
    "speed": {"m/s": 1.0, "cm/s": 1e-2, "mm/s": 1e-3},
    "force": {"N": 1.0, "mN": 1e-3},
    "stiffness": {"N/m": 1.0, "N/cm": 1e2, "N/mm": 1e3, "kN/m": 1e3},
    "viscosity": {
        **dict.fromkeys(("Ns/m", "N/(m/s)", "N/m/s", "Nsec/m", "kg/s"), 1.0),
        "Ns/cm": 1e2,
    },
}


def _plain_spelling(unit: str) -> str:
    """Return a unit in lower case, without the space or dot in a product such as 'N·s/m'."""
    return re.sub(r"(?<=n)[ .·⋅*-]+(?=s)| ", "", unit.casefold())


# For each unit's plain spelling, its dimension and its size.
_BY_PLAIN_SPELLING = {
    _plain_spelling(unit): (dimension, size)
    for dimension, units in UNITS.items()
    for unit, size in units.items()
}
# Patterns for a number, for a unit that is a ratio, and for a number with any unit or none.
# [^\W\d] stands for a letter of any alphabet.
_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_RATIO = r"[^\W\d]+(?:[ .·⋅*-]{1,3}s(?:ec)?)? ?/ ?(?:[cm]?m|s|m/s|\(m/s\))"  # N/m, N·s/m, m/s
_QUANTITY = re.compile(rf"({_NUMBER})\s*(°|[^\W\d]*|{_RATIO})")


def split(text: str) -> tuple[float, str] | None:
    """Return the number and the unit of `10 cm`, or None if the text is not of that form."""
    # Word processors and PDFs turn a hyphen into a minus sign.
    match = _QUANTITY.fullmatch(text.strip().replace("−", "-"))
    if match is None:
        return None
    value, unit = float(match[1]), match[2]
    return (value, unit) if math.isfinite(value) else None


def dimension_of(unit: str) -> Dimension | None:
    """Return what a unit measures, or None if it is not a unit."""
    dimension, _ = _BY_PLAIN_SPELLING.get(_plain_spelling(unit), (None, 0.0))
    return dimension


def number(text: str) -> float:
    """Read a plain number."""
    parts = split(text)
    if parts is None or parts[1]:  # it is no number, or it has a unit
        raise InputError(f"'{text}' is not a plain number.", _hint(text, "1.5"))
    return parts[0]


def quantity(text: str, dimension: Dimension) -> float:
    """Read a quantity such as a length or a force. Only an angle may go without its unit."""
    units = list(UNITS[dimension])
    name = f"{'an' if dimension == 'angle' else 'a'} {dimension}"
    parts = split(text)
    if parts is None:
        raise InputError(f"'{text}' is not {name}.", _hint(text, f"10 {units[0]}".strip()))
    value, unit = parts
    if dimension_of(unit) != dimension:
        problem = f"'{text}' is not {name}." if unit else f"'{text}' has no unit."
        first, second = (f"{value:g} {known}".strip() for known in units[:2])
        raise InputError(problem, f"Write it like '{first}' or '{second}'.")
    _, size = _BY_PLAIN_SPELLING[_plain_spelling(unit)]
    # Twelve digits, so that '7 cm' and '70 mm' are the same float.
    return float(f"{value * size:.12g}")


def _hint(text: str, example: str) -> str:
    """Guess why a text is no number or quantity, and say how to put it right."""
    if re.search(r"\d,\d", text):
        return "Use a decimal point, not a comma."
    if re.fullmatch(r"\([\d.]+\)|[\d.]+-", text):  # (5) or 5-, as accountants write -5
        return "Write a negative number with a minus sign before it."
    if re.search(r"[*(]| [-+/] | if ", text):  # it looks like arithmetic
        return "Start an expression with '='."
    return f"Write it like '{example}'."


def clock_time(seconds: float) -> str:
    """Write a duration for people: '45 s', '12 min 30 s' or '1 h 05 min'."""
    minutes, secs = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours} h {minutes:02} min"
    return f"{minutes} min {secs:02} s" if minutes else f"{secs} s"


def number_of(number: int, noun: str) -> str:
    """Write a count with its noun, as in '1 trial' or '1,200 trials'."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
