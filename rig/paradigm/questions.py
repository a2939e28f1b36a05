"""Read the questions that are written under `ask`, on a trial or a pause.

  ask: {name: sure, text: How sure are you?, scale: [1, 7]}

A question is answered in one of three forms: by one of some `keys`, by moving along a `scale` with
the arrows, or by typing a `number`. Its `simulate` is the answer that a simulated participant
gives. `QuestionList` reads each question into a `ParticipantQuestion`, which the engine then asks.

A question is put only if its `when` is true, and `asked` says at which point of the trial. `show`
lists shapes to draw with it.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from keyword import iskeyword
from string import ascii_lowercase, digits
from typing import TYPE_CHECKING, Any

from rig.errors import InputError, suggest
from rig.files.nodes import Node
from rig.paradigm import draws, kinds
from rig.paradigm.entries import Entry, EntryList
from rig.paradigm.events import HAND_POSITION, SHOW, as_list, read_name
from rig.paradigm.functions import CONSTANTS
from rig.paradigm.kinds import ANY, FLAG, SCREEN_TEXT, Kind, Off
from rig.paradigm.settings import Column

if TYPE_CHECKING:
    from rig.paradigm.scope import Scope
    from rig.paradigm.value_reader import ValueReader

FORMS = ("keys", "scale", "number")
TIMES_TO_ASK = ("before", "after_movement", "after_feedback")
# The keys that a participant may be asked to press. The experimenter's are not among them.
ANSWER_KEYS = (
    *digits,
    *ascii_lowercase,
    *("left", "right", "up", "down", "space", "return", "comma", "period", "slash", "semicolon"),
    *("lshift", "rshift", "lctrl", "rctrl"),
)
_OTHER_SPELLINGS = {"enter": "return", ",": "comma", ".": "period", "/": "slash", ";": "semicolon"}
MAX_QUESTIONS = 50  # in one list
MAX_KEYS = 10  # for one question
MAX_SCALE_POINTS = 101

FIELDS: dict[str, Kind] = {
    "name": kinds.TEXT,
    "text": SCREEN_TEXT,
    "keys": ANY,
    "scale": kinds.Pair(kinds.Number(-1000, 1000, whole=True)),
    "number": kinds.Pair(kinds.Number(-1e9, 1e9)),
    "decimals": kinds.Number(0, 6, whole=True),
    "labels": kinds.ListOf(SCREEN_TEXT, MAX_KEYS + 1),
    "show": SHOW,
    "asked": kinds.Choice(TIMES_TO_ASK, "time to ask"),
    "when": FLAG,
    "timeout": Off(kinds.duration(0.1)),
    "simulate": ANY,
}
_COMPUTED_FIELDS = ("text", "show", "when", "timeout", "simulate")


@dataclass(frozen=True, eq=False)
class ParticipantQuestion(Entry):
    """One question. Its fields that may be computed, such as `text`, are in `values`."""

    form: str  # how it is answered: keys, scale or number
    asked: str  # when it is asked: one of TIMES_TO_ASK
    keys: dict[str, Any]  # the answer that each key gives
    limits: tuple[float, float]  # the lowest and highest answer of a scale or a number
    decimals: int  # of a number
    labels: tuple[str, ...]  # the words for each key, or those spread along a scale

    def columns(self) -> tuple[Column, ...]:
        """The columns of the answer, and of how long it took."""
        number_type = "float" if self.decimals else "int"
        column_type = "any" if self.form == "keys" else number_type
        time_doc = f"From the flip that showed the question '{self.name}' to its answer."
        answer = Column(self.name, f"The answer to the question '{self.name}'.", column_type)
        return answer, Column(f"{self.name}_time_s", time_doc)

    def answer_at(self, share: float) -> Any:
        """The answer that lies this share of the way through the possible ones, from 0 to 1."""
        if self.form == "keys":
            answers = list(self.keys.values())
            return answers[min(int(share * len(answers)), len(answers) - 1)]
        low, high = self.limits
        step = 10.0**-self.decimals
        # Half a step beyond each end gives the ends as large a share as the other answers.
        return self.nearest(low - step / 2 + share * (high - low + step))

    def nearest(self, wanted: Any) -> Any:
        """The possible answer that is nearest to this value. Raises InputError if none is."""
        is_number = isinstance(wanted, int | float)
        if self.form != "keys" and is_number:
            low, high = self.limits
            within = min(max(wanted, low), high)
            # Adding zero turns -0.0 into 0.0.
            return round(within, self.decimals) + 0.0 if self.decimals else round(within)
        for answer in self.keys.values():
            if answer == wanted:
                return answer
        if wanted in tuple(self.keys):
            return self.keys[wanted]
        numbers = [answer for answer in self.keys.values() if isinstance(answer, int | float)]
        if is_number and numbers:
            return min(numbers, key=lambda answer: abs(answer - wanted))
        problem = f"{kinds.shown(wanted)} is not an answer to '{self.name}'."
        raise InputError(problem, "Give one of its answers.", self.values["simulate"].place)

    def simulated(self, scope: Scope) -> Any:
        """What a simulated participant answers. It guesses where `simulate` gives nothing."""
        if "simulate" in self.values:
            # The rehearsal reports a mistake in `simulate`. It must never end a real session.
            with suppress(InputError):
                return self.nearest(self.values["simulate"].get(scope))
        return self.answer_at(draws.uniform(scope.draw_key(f"answer to {self.name}")))

    def keys_needed(self) -> set[str]:
        """The keys that answer it: its own, the digits of a number, or the arrows on a scale."""
        if self.form == "keys":
            return set(self.keys)
        return set(digits) if self.form == "number" else {"left", "right"}


class QuestionList(EntryList):
    """The kind of `ask`."""

    noun = "question"

    def __init__(self, on_pause: bool = False) -> None:
        fields = {key: kind for key, kind in FIELDS.items() if key != "asked" or not on_pause}
        super().__init__(fields, MAX_QUESTIONS)

    def read_entry(self, reader: ValueReader, node: Node, index: int) -> ParticipantQuestion:
        """Read one question."""
        fields = node.fields(self.fields)
        form = _form(node, fields)
        name = read_name(fields["name"])
        if iskeyword(name) or name in CONSTANTS or name in ("t", *HAND_POSITION):
            problem = f"'{name}' has a meaning of its own in expressions."
            raise fields["name"].error(problem, "Choose another name.")

        def constant(key: str, default: Any) -> Any:
            return reader.constant(fields[key], FIELDS[key]) if key in fields else default

        values = {
            key: reader.read(as_list(child) if key == "show" else child, FIELDS[key])
            for key, child in fields.items()
            if key in _COMPUTED_FIELDS
        }
        keys = _read_keys(reader, fields["keys"]) if form == "keys" else {}
        limits = (0, 0) if form == "keys" else constant(form, None)
        limits_are_whole = all(limit == round(limit) for limit in limits)
        decimals = constant("decimals", 0 if limits_are_whole else 2)
        asked, labels = constant("asked", "after_feedback"), constant("labels", ())
        question = ParticipantQuestion(
            name, node.place, values, form, asked, keys, limits, decimals, labels
        )
        _check_answers(question, fields)
        return question


def _form(node: Node, fields: dict[str, Node]) -> str:
    """Return how a question is answered, which is one of FORMS. Refuse an incomplete question."""
    for needed in ("name", "text"):
        if needed not in fields:
            hint = "Write it like {name: sure, text: How sure are you?, scale: [1, 7]}."
            raise node.error(f"This question has no '{needed}'.", hint)
    forms = [key for key in fields if key in FORMS]
    if len(forms) != 1:
        problem = f"This question has {'two ways' if forms else 'no way'} to be answered."
        raise node.error(problem, "Give it one of: keys, scale, number.")
    return forms[0]


def _read_keys(reader: ValueReader, node: Node) -> dict[str, Any]:
    """Read {KEY: answer}, or a list of keys that are their own answers."""
    if isinstance(node.value, list):
        written = [(item.text(), item) for item in node.value]
    else:
        written = list(node.fields().items())
    keys = {}
    for spelling, child in written:
        key = _OTHER_SPELLINGS.get(spelling.lower(), spelling.lower())
        if key == "escape" or (key[:1] == "f" and key[1:].isdigit()):
            problem = f"'{spelling}' cannot be an answer: Escape and F keys are the experimenter's."
            raise child.error(problem, "Choose a letter, a digit or an arrow.")
        if key not in ANSWER_KEYS:
            raise child.error(f"There is no answer key '{spelling}'.", suggest(key, ANSWER_KEYS))
        if key in keys:
            raise child.error(f"The key '{spelling}' stands twice.", "Keep one of them.")
        child.text()  # refuses a list or a mapping
        answer = kinds.as_level(reader.constant(child, ANY))  # so that 'off' is a word, not None
        keys[key] = int(answer) if isinstance(answer, bool) else answer
    if not 0 < len(keys) <= MAX_KEYS:
        raise node.error(f"This has {len(keys)} keys.", f"Give 1 to {MAX_KEYS}.")
    return keys


def _check_answers(question: ParticipantQuestion, fields: dict[str, Node]) -> None:
    """Refuse limits, decimals or labels that do not suit the way a question is answered."""
    form, label_count = question.form, len(question.labels)
    low, high = question.limits
    if form != "keys" and low == high:
        raise fields[form].error("This leaves only one answer.", "Write it like [1, 7].")
    if form == "scale" and high - low >= MAX_SCALE_POINTS:
        raise fields[form].error(f"This scale has over {MAX_SCALE_POINTS} points.", "Use 'number'.")
    if "decimals" in fields and form != "number":
        raise fields["decimals"].error("Only a 'number' has decimals.", "Remove it.")
    if "labels" not in fields:
        return
    if form == "number":
        raise fields["labels"].error("A 'number' has no labels.", "Put the words in 'text'.")
    if form == "keys" and label_count != len(question.keys):
        problem = f"There are {label_count} labels for {len(question.keys)} keys."
        raise fields["labels"].error(problem, "Give one for each key, in the same order.")
    if form == "scale" and not 2 <= label_count <= high - low + 1:
        problem = f"There are {label_count} labels, which are to be spread evenly along the scale."
        raise fields["labels"].error(problem, "Give one for each end, and at most one a point.")
