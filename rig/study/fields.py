"""A study's fields: what it asks about each participant, and the checking of the answers.

They are declared in the study file, as in:

    fields:
      age: {min: 18, max: 99}
      handedness: [left, right]
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from rig import units
from rig.errors import InputError, Option, Place, Remedy, suggest
from rig.files.nodes import Node

Answer = str | float | None  # None if the participant declined
MAX_TEXT = 200  # characters in an answer
# The names of fields whose answers would tell who a participant is.
_IDENTIFYING = re.compile(
    r"(^|_)((first|last|full|sur|fore|given|family|nick|user)?name|initials|e_?mail|(tele)?phone"
    r"|address|dob|birth(day|date)|birth_date|date_of_birth)(_|$)"
)
_RESERVED_NAMES = ("participant", "participant_id", "session", "day")
_KINDS_HINT = "Write a list of choices, 'number', 'text', or a range such as {min: 18, max: 99}."


@dataclass(frozen=True)
class Field:
    """One thing that is asked about a participant. `kind` is choice, number or text."""

    name: str
    kind: str
    choices: tuple[str, ...] = ()
    low: float = -float("inf")  # `low` and `high` are the limits of a number
    high: float = float("inf")

    @property
    def hint(self) -> str:
        """The answers that are allowed, in words."""
        if choices := ", ".join(self.choices):
            return choices
        if self.kind == "text":
            return "text"
        ends = [("from", self.low), ("up to", self.high)]
        limits = "".join(f" {word} {end:g}" for word, end in ends if abs(end) < float("inf"))
        return f"a number{limits}"

    def read(self, text: str) -> Answer:
        """Turn a typed answer into its value. An empty one is None: a participant may decline."""
        if not (text := text.strip()):
            return None
        if self.kind == "text":
            if len(text) <= MAX_TEXT:
                return text
            problem = f"The answer has over {MAX_TEXT} characters."
            raise InputError(problem, "Shorten it.", Place(setting=self.name))
        for choice in self.choices:
            if choice.casefold() == text.casefold():
                return choice
        if self.kind == "number" and (parts := units.split(text)):
            value, unit = parts
            if not unit and self.low <= value <= self.high:
                return int(value) if value.is_integer() else value
        hint = f"Give one of: {self.hint}." if self.choices else f"Give {self.hint}."
        raise InputError(f"'{text}' cannot be used.", hint, Place(setting=self.name))


def read_answers(fields: Iterable[Field], typed: Mapping[str, str]) -> dict[str, Answer]:
    """Check typed answers, which come by their field's name, and return their values."""
    known = {field.name: field for field in fields}
    answers = {}
    for key, text in typed.items():
        if (name := _plain_name(key)) not in known:
            raise InputError(f"The study has no field '{key}'.", suggest(key, known))
        answers[name] = known[name].read(text)
    return answers


def split_answers(texts: Iterable[str]) -> dict[str, str]:
    """Split answers that are written as NAME=VALUE."""
    answers = {}
    for text in texts:
        name, equals, answer = text.partition("=")
        if not equals:
            remedy = Remedy("Write {}.", Option("fields", "NAME=VALUE"))
            raise InputError(f"{Option('fields', text)} gives no value.", remedy)
        answers[name.strip()] = answer
    return answers


def _plain_name(key: str) -> str:
    """A field's name as it is stored: 'Years of-study' becomes 'years_of_study'."""
    return "_".join(key.casefold().replace("-", " ").split())


def read_field(key: str, node: Node) -> Field:
    """Read one entry under a study's `fields`. `node` is its value in the YAML file."""
    name = _plain_name(key)
    if _IDENTIFYING.search(name):
        hint = "Keep it in your own list of ids, away from the data."
        raise node.error(f"'{key}' would identify the participant, so it is not stored.", hint)
    if not name.isidentifier() or name in _RESERVED_NAMES:
        raise node.error(f"'{key}' cannot name a field.", "Use a word such as 'age'.")
    if isinstance(node.value, list) and node.value:
        return Field(name, "choice", tuple(item.text() for item in node.value))
    if isinstance(node.value, dict):
        try:
            ends = {
                which: units.number(end.text())
                for which, end in node.fields(("min", "max")).items()
            }
        except InputError as error:
            raise error.at(node.place) from None
        field = Field(name, "number", (), ends.get("min", Field.low), ends.get("max", Field.high))
        if field.low > field.high:
            raise node.error("'min' is above 'max'.", "Swap them.")
        return field
    if (kind := str(node.value).casefold()) not in ("number", "text"):
        raise node.error("This is no kind of field.", _KINDS_HINT)
    return Field(name, kind)
