"""The kinds of value that a setting can hold, such as a length, a colour or a list of shapes.

Every setting has a `Kind`, which knows how its values are read, checked and described. A value goes
through two stages. `read` turns the text in the file into a Python value, so that '8 cm' becomes
0.08. `accept` then checks that value, or one that an expression has computed, and gives it its
final form, so that the colour 'red' becomes '#ff0000'.

Some kinds are built from others: `Off(ANGLE)` is an angle or the word `off`, and `ListOf(COLOR)` is
a list of colours. The kinds that many settings share are at the end of the file.
"""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from rig import units
from rig.errors import InputError, suggest

UNLIKELY_SECONDS = 50  # a time with no unit that is this large or larger is taken for a mistake
MAX_TEXT = 5_000  # letters
MAX_ITEMS = 10_000  # in one named value, nested ones included
_BASE_UNIT = {"length": "m", "time": "s", "angle": "deg"}
_BASE_UNIT |= {"force": "N", "stiffness": "N/m", "viscosity": "Ns/m"}
SOUNDS = ("beep", "go", "reward", "miss", "warning", "high", "low")  # built in
TRUTH_WORDS = {
    **dict.fromkeys(("true", "yes", "on", "1"), True),
    **dict.fromkeys(("false", "no", "off", "0"), False),
}
Schema = dict[str, Any]  # a JSON Schema, which tells a text editor what may be written


def shown(value: Any) -> str:
    """Return a value as an error message quotes it."""
    if value is None:
        return "off"
    return f"{value:g}" if isinstance(value, float) else repr(value)[:80]


def level_text(level: Any) -> str:
    """Write a factor's level as a person types it."""
    if isinstance(level, bool | None):
        return {True: "true", False: "false", None: "off"}[level]
    return str(level)


def as_level(value: Any) -> Any:
    """Return a value as a factor's level or a mapping's key, in which off is 'off' and not None."""
    return "off" if value is None else value


class Kind:
    """The kind of any value: a number, quantity, truth value, text, or a list or mapping of them.

    Its subclasses are the narrower kinds.
    """

    description = "value"  # how messages say what is to be written
    unit = ""  # ends the name of its column, as 'deg' does in rotation_deg
    column_type = "any"  # float, int, text or any

    def read(self, text: str) -> Any:
        """Turn the text of a single value into that value."""
        if text.lower() in ("true", "false", "off"):
            return {"true": True, "false": False, "off": None}[text.lower()]
        parts = units.split(text)
        if parts is None or re.fullmatch(r"0\d+", text):  # 007 is text, and not the number 7
            return text
        number, unit = parts
        if not unit:
            return int(text) if re.fullmatch(r"[-+]?[0-9]{1,15}", text) else number
        dimension = units.dimension_of(unit)
        if dimension is None or dimension in ("force", "speed"):
            return text  # a weight or a speed, as a factor's level, stays text too
        # So do '2M' and '1H', because the units are written in small letters.
        is_unit = dimension in ("stiffness", "viscosity") or unit in units.UNITS[dimension]
        return units.quantity(text, dimension) if is_unit else text

    def accept(self, value: Any) -> Any:
        """Put a value that was read or computed into its final form, or refuse it."""
        pending = [value]
        items_allowed = MAX_ITEMS
        while pending:
            item = pending.pop()
            if isinstance(item, list | tuple | dict):
                items_allowed -= len(item)
                if items_allowed < 0:
                    raise InputError(f"This holds over {MAX_ITEMS:,} values.", "Use a table.")
                pending.extend(item.values() if isinstance(item, dict) else item)
            elif isinstance(item, str):
                TEXT.accept(item)
            elif item is not None:
                NUMBER.accept(item)
        return value

    def part(self, key: int | str) -> "Kind":
        """Return the kind of a list's item (by its index) or of a mapping's field (by its name)."""
        if type(self) is not Kind:
            raise self.refusal("a list" if isinstance(key, int) else f"a mapping with '{key}'")
        return self

    def schema(self) -> Schema:
        """Return the JSON Schema of a constant of this kind."""
        return {}

    def refusal(self, what: str) -> InputError:
        """Make the error for something that is not of this kind."""
        return InputError(f"This is {what}, which does not fit.", f"Give: {self.description}.")


@dataclass(frozen=True)
class Number(Kind):
    """A number within limits. With a `dimension`, it is in SI units or degrees.

    An angle that `is_direction` says where something lies, so -90 and 270 are the same. Any other
    angle says how far something turns, and keeps its sign.
    """

    low: float = -1e15
    high: float = 1e15
    dimension: units.Dimension | None = None
    whole: bool = False
    is_direction: bool = False

    def __post_init__(self) -> None:
        name = self.dimension or ("whole number" if self.whole else "number")
        # A frozen dataclass forbids `self.unit = ...`, even here.
        object.__setattr__(self, "description", "degrees" if name == "angle" else name)
        object.__setattr__(self, "unit", _BASE_UNIT.get(self.dimension or "", ""))
        object.__setattr__(self, "column_type", "int" if self.whole else "float")

    def read(self, text: str) -> Any:
        """Read a number, with its unit if it has a dimension."""
        return units.quantity(text, self.dimension) if self.dimension else units.number(text)

    def accept(self, value: Any) -> Any:
        """Check that a number is within the limits, and whole if it must be."""
        if self.dimension == "force" and isinstance(value, str):  # a factor's level, as in '5 N'
            value = self.read(value)
        if not isinstance(value, int | float):
            raise self.refusal(shown(value))
        if self.dimension and isinstance(value, bool):
            hint = "Write it like '= AMOUNT if CONDITION else off'."
            raise InputError(f"This is {level_text(value)}, where an amount is needed.", hint)
        # A time that was given a unit is a float, so a large int is likely meant as milliseconds.
        if self.dimension == "time" and type(value) is int and value >= UNLIKELY_SECONDS:
            raise InputError(
                f"This gives {value} with no unit.", f"Write '{value} ms' or '{value} s'."
            )
        if not self.low <= value <= self.high:
            unit = f" {self.unit}".rstrip()
            hint = f"Keep it from {self.low:g}{unit} to {self.high:g}{unit}."
            raise InputError(f"{shown(value)}{unit} is not possible here.", hint)
        if not self.whole:
            return float(value) + 0.0  # adding zero turns -0.0 into 0.0
        if not math.isclose(value, round(value)):
            raise self.refusal(shown(value))
        return round(value)

    def schema(self) -> Schema:
        """Describe a number, or the text of a quantity."""
        if self.dimension in ("length", "time", "speed"):
            names = "|".join(units.UNITS[self.dimension])
            return {"type": "string", "pattern": rf"^[-+0-9.eE]+ ?({names})$"}
        if self.dimension in ("force", "stiffness", "viscosity"):
            return {"type": "string", "pattern": "^[-+0-9.eE]+ ?([km]?N|kg/s)"}
        if self.dimension:
            return {"type": ["number", "string"], "pattern": "^[-+0-9.eE]+ ?(deg|degrees|°)$"}
        return {"type": "integer" if self.whole else "number"}


def length(low: float = 1e-4, high: float = 2.0) -> Number:
    """Return the kind of a length between these limits, in metres."""
    return Number(low, high, "length")


def duration(low: float = 0.0, high: float = 4 * 3600.0) -> Number:
    """Return the kind of a time between these limits, in seconds."""
    return Number(low, high, "time")


class Flag(Kind):
    """True or false."""

    description = "true or false"
    column_type = "int"

    def read(self, text: str) -> Any:
        """Read a word such as yes or off. Other text is left for `accept` to refuse."""
        return TRUTH_WORDS.get(text.lower(), text)

    def accept(self, value: Any) -> Any:
        """Turn a word, a number or `off` into true or false."""
        value = self.read(value) if isinstance(value, str) else value
        if isinstance(value, str | list | tuple | dict):
            hint = "Give true or false, or an expression that starts with '='."
            raise InputError(f"{shown(value)} is neither true nor false.", hint)
        return bool(value)

    def schema(self) -> Schema:
        """List the words for true and false."""
        return {"enum": [True, False, "yes", "no", "on", "off", 0, 1]}


class Text(Kind):
    """Any text."""

    description = "text"
    column_type = "text"

    def read(self, text: str) -> Any:
        """Take the text as it is."""
        return text

    def accept(self, value: Any) -> Any:
        """Check the length of a text, or turn a number into text."""
        if not isinstance(value, str | int | float):
            raise self.refusal(shown(value))
        text = value if isinstance(value, str) else f"{value:g}"
        if len(text) > MAX_TEXT:
            raise InputError(f"This text has over {MAX_TEXT:,} letters.", "Split it.")
        return text

    def schema(self) -> Schema:
        """Allow text, and what YAML takes for a number."""
        return {"type": ["string", "number"]}


class ScreenText(Text):
    """Text that the participant sees. The display prepares it before the session."""


class Name(Text):
    """The name of a thing in a trial, such as a target. Its columns begin with it."""

    description = "name"

    def accept(self, value: Any) -> Any:
        """Check that an expression could read a column that begins with this name."""
        name = super().accept(value)
        if not name.isidentifier():
            hint = "Use letters, digits and '_', and begin with a letter."
            raise InputError(f"'{name}' cannot be a name, because columns begin with it.", hint)
        return name


class Font(Text):
    """A font's name."""

    description = "font name"


class Picture(Text):
    """The name of a picture's file."""

    description = "picture file"


class Sound(Text):
    """A built-in sound, or the name of a sound's file."""

    description = "sound name or file"


class Color(Text):
    """A colour, written as a name or as '#rrggbb'."""

    description = "colour name or '#rrggbb'"

    def accept(self, value: Any) -> Any:
        """Turn a colour into '#rrggbb'."""
        return _hex_color(super().accept(value))


@lru_cache(maxsize=1024)
def _hex_color(name: str) -> str:
    """Return a colour as '#rrggbb', or refuse a name that is not a colour's."""
    from PIL import ImageColor  # slow to load, and many paradigms name no colour

    try:
        return "#{:02x}{:02x}{:02x}".format(*ImageColor.getrgb(name)[:3])
    except ValueError:
        hint = suggest(name, ImageColor.colormap) if name else "Put '#rrggbb' in quotes."
        raise InputError(f"'{name}' is not a colour.", hint) from None


class Choice(Text):
    """One of some words, in any letter case. `noun` is what messages call such a word."""

    def __init__(self, words: Collection[str], noun: str = "choice") -> None:
        self.words, self.noun = tuple(words), noun
        self._by_lower_case = {word.casefold(): word for word in words}
        self.description = ", ".join(words)

    def accept(self, value: Any) -> Any:
        """Return the word as it is spelt among the choices."""
        text = super().accept(value)
        word = text if text in self.words else self._by_lower_case.get(text.casefold())
        if word is None:
            raise InputError(f"'{text}' is not a known {self.noun}.", suggest(text, self.words))
        return word

    def schema(self) -> Schema:
        """List the choices."""
        return {"enum": list(self.words)}


class Off(Kind):
    """Another kind, or the word `off`. `value` is what a setting that is off then holds."""

    def __init__(self, kind: Kind, value: Any = None) -> None:
        self.kind, self.value = kind, value
        self.description, self.unit = kind.description, kind.unit
        self.column_type = kind.column_type

    def read(self, text: str) -> Any:
        """Read `off`, or `none` where that can mean nothing else, or a value of the inner kind."""
        return None if self._is_off(text) else self.kind.read(text)

    def _is_off(self, text: str) -> bool:
        """Whether the text means off. 'none' does too, unless it could be a value itself."""
        free_text = isinstance(self.kind, Text) and not isinstance(self.kind, Choice)
        is_a_choice = text in getattr(self.kind, "words", ())
        return text.lower() == "off" or (text.lower() == "none" and not (free_text or is_a_choice))

    def accept(self, value: Any) -> Any:
        """Return the value that stands for off, or check one of the inner kind."""
        # A factor's level `off` is text.
        if value is None or (value == "off" and not isinstance(self.kind, ScreenText)):
            return self.value
        return self.kind.accept(value)

    def part(self, key: int | str) -> Kind:
        """Return the kind of the inner kind's item or field."""
        return self.kind.part(key)

    def schema(self) -> Schema:
        """Allow `off` beside the inner kind."""
        return {"anyOf": [self.kind.schema(), {"enum": ["off", False]}]}


class OrWord(Off):
    """A kind whose value may also be one of some words, as in `start: previous`."""

    def __init__(self, kind: Kind, words: Collection[str], value: Any = None) -> None:
        super().__init__(kind, value)
        self.words = tuple(words)
        self.description = f"{', '.join(words)} or {kind.description}"

    def read(self, text: str) -> Any:
        """Read one of the words, `off`, or a value of the inner kind."""
        word = self._word(text)
        if word or self._is_off(text):
            return word
        try:
            return self.kind.read(text)
        except InputError:
            raise self.refusal(f"'{text}'") from None

    def accept(self, value: Any) -> Any:
        """Return the word as it is spelt here, or check a value of the inner kind."""
        word = self._word(value) if isinstance(value, str) else None
        return word or super().accept(value)

    def _word(self, text: str) -> str | None:
        """Return the one of `words` that this text spells, where '-' or ' ' may stand for '_'."""
        word = re.sub("[- ]", "_", text.lower())
        return word if word in self.words else None


def without_off(kind: Kind) -> Kind:
    """Return the kind within an `Off`, or the kind itself if it is no `Off`."""
    return kind.kind if isinstance(kind, Off) else kind


class ListOf(Kind):
    """A list of at most `most` items of one kind."""

    column_type = "text"

    def __init__(self, item: Kind, most: int = 200) -> None:
        self.item, self.most = item, most
        self.description = f"list of: {item.description}"

    def read(self, text: str) -> Any:
        """Read a single value as a list of one."""
        return [self.item.read(text)]

    def accept(self, value: Any) -> Any:
        """Check every item, and return them as a tuple."""
        if not isinstance(value, list | tuple):
            raise self.refusal(shown(value))
        if len(value) > self.most:
            raise self.refusal(f"a list of {len(value)}, over the limit of {self.most}")
        return tuple(self.item.accept(item) for item in value)

    def part(self, key: int | str) -> Kind:
        """Return the kind of the items."""
        return self.item if isinstance(key, int) else super().part(key)


class Pair(ListOf):
    """Two values, which `ends` names. If those are 'low' and 'high', they must be in that order."""

    def __init__(self, item: Kind, ends: tuple[str, str] = ("low", "high")) -> None:
        super().__init__(item)
        self.ends, self.unit, self.column_type = ends, item.unit, item.column_type
        self.description = f"[{ends[0]}, {ends[1]}], each: {item.description}"

    def read(self, text: str) -> Any:
        """Refuse a single value."""
        raise self.refusal(f"'{text}'")

    def accept(self, value: Any) -> Any:
        """Check that there are two values, in order if they are a low and a high end."""
        pair = super().accept(value)
        if len(pair) != 2:
            raise self.refusal(f"a list of {len(pair)}")
        if self.ends[0] == "low" and pair[0] > pair[1]:
            problem = f"The low end, {pair[0]:g}, is above the high end, {pair[1]:g}."
            raise InputError(problem, "Put the lower one first.")
        return pair


class Record(Kind):
    """A mapping with named fields, such as {x: 1 cm, y: 2 cm}. Each field may be left out."""

    column_type = "text"

    def __init__(self, fields: Mapping[str, Kind]) -> None:
        self.fields = fields
        self.description = "{" + ", ".join(fields) + "}"

    def read(self, text: str) -> Any:
        """Refuse a single value."""
        raise self.refusal(f"'{text}'")

    def accept(self, value: Any) -> Any:
        """Check every field."""
        if not isinstance(value, dict):
            raise self.refusal(shown(value))
        return {key: self.part(key).accept(item) for key, item in value.items()}

    def part(self, key: int | str) -> Kind:
        """Return the kind of a field, or refuse an unknown one."""
        if isinstance(key, int):
            return super().part(key)
        if key not in self.fields:
            raise InputError(f"'{key}' is not known here.", suggest(key, self.fields))
        return self.fields[key]


class Noise(Record):
    """Noise on the cursor, written as standard deviations, as in {angle: 2} or {x: 1 mm, seed: 7}.

    A trial gets the offsets that are drawn with them: (angle, x, y).
    """

    def __init__(self) -> None:
        spread = length(0, 1)
        seed = Number(0, 1e15, whole=True)
        super().__init__({"angle": Number(0, 360, "angle"), "x": spread, "y": spread, "seed": seed})


ANY = Kind()
NUMBER = Number()
ANGLE = Number(-3600, 3600, "angle")
DIRECTION = Number(-3600, 3600, "angle", is_direction=True)
FLAG = Flag()
TEXT = Text()
SCREEN_TEXT = ScreenText()
NAME = Name()
COLOR = Color()
POINT = Pair(length(-2, 2), ("x", "y"))
