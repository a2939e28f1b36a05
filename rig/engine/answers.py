"""The three ways to answer a question: by one key, on a scale, or by typing a number.

Each is a `Form`, which says what is shown and what the keys do to it. `rig.engine.questions` makes
one for each question, hands it the key presses, and draws its items. An item's first field is its
role, which says what it is for. Here that is always 'answer'.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rig.engine import looks
from rig.engine.scene import Item
from rig.palette import ORANGE, SKY
from rig.paradigm.questions import ParticipantQuestion
from rig.paradigm.settings import Settings

KEYS_THAT_CONFIRM = ("space", "return")
MOST_BOXES = 11  # a scale with more points is a slider
MOST_CHARACTERS = 12  # of a typed number
# These lengths are multiples of the text's height.
BOX_SIZE = 2.2
BOX_SPACING = 2.6  # from the middle of one box to the middle of the next
SLIDER_LENGTH = 22
LABEL_BELOW = 2.1  # from the middle of a box down to the middle of its label
HALF_LABEL_LINE = 0.55  # a label is lowered by this for each line after its first
# Only the display can measure a text, so its width is guessed from its number of characters.
KEY_LETTER_WIDTH, LABEL_LETTER_WIDTH, DIGIT_WIDTH = 0.6, 0.42, 0.7

BOX_LINE_M, SLIDER_LINE_M = 0.0004, 0.0006  # the thickness of the lines
_KEY_SYMBOLS = {"left": "←", "right": "→", "up": "↑", "down": "↓", "comma": ",", "period": "."}
_KEY_SYMBOLS |= {"slash": "/", "semicolon": ";", "return": "Enter"}
_CHARACTER_OF_KEY = {"minus": "-", "subtract": "-", "period": ".", "comma": ".", "decimal": "."}
_STEP_OF_KEY = {"left": -1, "right": 1, "down": -1, "up": 1}  # along a scale


class Form:
    """A way of answering a question, with what has been entered so far.

    `answer` is None until the participant has given it. The form's items are centred on (0, 0), and
    their sizes follow the height of the text.
    """

    hint = ""  # the name of the built-in message that says how to answer

    def __init__(self, question: ParticipantQuestion, settings: Settings) -> None:
        self.question, self.settings = question, settings
        self.text_height: float = settings["text_height"]
        self.answer: Any = None

    @property
    def takes_held_keys(self) -> bool:
        """Whether a key that is held down counts as repeated presses.

        By default it does not, or a key still held from the last question would answer this one.
        """
        return False

    def press(self, key: str) -> None:
        """Take in a key."""
        raise NotImplementedError

    def items(self) -> list[Item]:
        """What it looks like now."""
        raise NotImplementedError

    def keys_for(self, answer: Any) -> list[str]:
        """The keys that a simulated participant presses to give this answer on a fresh form."""
        raise NotImplementedError

    def _box(self, words: str, x: float, width: float, chosen: bool) -> list[Item]:
        """Words in a box, which is filled if it is the chosen one."""
        height, settings = BOX_SIZE * self.text_height, self.settings
        if not chosen:
            box = Item(
                "answer", "box", x, 0.0, width, height, settings["text_color"], line=BOX_LINE_M
            )
            return [box, looks.text("answer", words, x, 0.0, settings)]
        dark_text = {"text_height": self.text_height, "text_color": "#000000"}
        box = Item("answer", "rect", x, 0.0, width, height, SKY)
        return [box, looks.text("answer", words, x, 0.0, dark_text)]

    def _label(self, words: str, x: float) -> Item:
        """Small text below the place `x`. One with several lines is lowered, to clear the box."""
        y = -(LABEL_BELOW + HALF_LABEL_LINE * words.count("\n")) * self.text_height
        return looks.small_text("answer", words, x, y, self.settings)


class KeyChoice(Form):
    """A row of keys, one for each answer. Pressing one answers at once."""

    _pressed = ""

    def press(self, key: str) -> None:
        """Answer, if this is one of the keys."""
        if key in self.question.keys:
            self._pressed, self.answer = key, self.question.keys[key]

    def items(self) -> list[Item]:
        """The keys, each above its label."""
        keys, labels = list(self.question.keys), self.question.labels
        symbols = [_KEY_SYMBOLS.get(key, key.capitalize()) for key in keys]
        width = max(BOX_SIZE, KEY_LETTER_WIDTH * max(map(len, symbols)) + 1) * self.text_height
        longest_label = max(
            (len(line) for label in labels for line in label.split("\n")), default=0
        )
        label_width = (LABEL_LETTER_WIDTH * longest_label + 1) * self.text_height
        spacing = max(width + 1.5 * self.text_height, label_width)
        items = []
        for index, key in enumerate(keys):
            x = (index - (len(keys) - 1) / 2) * spacing
            items += self._box(symbols[index], x, width, key == self._pressed)
            if labels:
                items.append(self._label(labels[index], x))
        return items

    def keys_for(self, answer: Any) -> list[str]:
        """The first key that gives this answer."""
        keys = self.question.keys
        return [next(key for key, its_answer in keys.items() if its_answer == answer)]


class Scale(Form):
    """A rating scale of whole numbers. None is marked at first, so as to suggest no answer."""

    hint = "ask_scale"
    _marked: int | None = None

    @property
    def takes_held_keys(self) -> bool:
        """Whether there is a mark, which a held arrow then keeps moving."""
        return self._marked is not None

    @property
    def _points(self) -> range:
        low, high = self.question.limits
        return range(round(low), round(high) + 1)

    def press(self, key: str) -> None:
        """An arrow moves the mark, a digit puts it on that box, and Space or Enter confirms."""
        points = self._points
        if key in KEYS_THAT_CONFIRM:
            self.answer = self._marked
        elif key.isdigit() and int(key) in points and len(points) <= MOST_BOXES:
            self._marked = int(key)
        elif key in _STEP_OF_KEY and self._marked is None:
            self._marked = self._first_mark(_STEP_OF_KEY[key])
        elif key in _STEP_OF_KEY and self._marked is not None:
            self._marked = min(max(self._marked + _STEP_OF_KEY[key], points[0]), points[-1])

    def _first_mark(self, step: int) -> int:
        """The middle point or, where two share the middle, the one on the arrow's side."""
        points = self._points
        return points[len(points) // 2 if step > 0 else (len(points) - 1) // 2]

    def items(self) -> list[Item]:
        """Numbered boxes, or a slider for a long scale, with the labels spread out below."""
        points, labels, text_height = self._points, self.question.labels, self.text_height
        if len(points) <= MOST_BOXES:
            length = BOX_SPACING * text_height * (len(points) - 1)
            items = []
            for index, point in enumerate(points):
                x = BOX_SPACING * text_height * index - length / 2
                items += self._box(str(point), x, BOX_SIZE * text_height, point == self._marked)
        else:
            length = SLIDER_LENGTH * text_height
            items = self._slider(length)
            labels = labels or (str(points[0]), str(points[-1]))
        for index, label in enumerate(labels):
            items.append(self._label(label, length * (index / (len(labels) - 1) - 0.5)))
        return items

    def _slider(self, length: float) -> list[Item]:
        points, text_height, color = self._points, self.text_height, self.settings["text_color"]
        items = [Item("answer", "rect", 0.0, 0.0, length, SLIDER_LINE_M, color)]
        for x in (-length / 2, length / 2):
            items.append(Item("answer", "rect", x, 0.0, SLIDER_LINE_M, 1.2 * text_height, color))
        if self._marked is not None:
            x = length * ((self._marked - points[0]) / (len(points) - 1) - 0.5)
            items += self._box(str(self._marked), x, 3 * text_height, chosen=True)
        return items

    def keys_for(self, answer: Any) -> list[str]:
        """An arrow to bring up the mark, more to move it, and the space bar."""
        steps = answer - self._first_mark(1)
        arrow = "right" if steps > 0 else "left"
        return ["right"] + [arrow] * abs(steps) + ["space"]


class NumberField(Form):
    """A field into which a number is typed. One outside the limits is not taken."""

    hint = "ask_number"
    _typed = ""
    _refused = False

    def press(self, key: str) -> None:
        """Type a digit, a sign or a point, delete the last, or confirm."""
        self._refused = False
        if key in KEYS_THAT_CONFIRM:
            self.answer = self._value()
            self._refused = self.answer is None and bool(self._typed)
        elif key in ("backspace", "delete"):
            self._typed = self._typed[:-1]
        else:
            character = _CHARACTER_OF_KEY.get(key, key)
            if self._may_follow(character):
                self._typed += character

    def _may_follow(self, character: str) -> bool:
        """Whether this character may be added to what has been typed."""
        typed, decimals = self._typed, self.question.decimals
        if character == "-":
            return not typed and self.question.limits[0] < 0
        if character == ".":  # taken even if no decimals are allowed, or 2.5 would turn into 25
            return "." not in typed
        _, _, typed_decimals = typed.partition(".")
        has_room = len(typed) < MOST_CHARACTERS and len(typed_decimals) < max(decimals, 1)
        return character.isdigit() and has_room

    def _value(self) -> float | None:
        """The typed number, or None if it is not one that the question allows."""
        with suppress(ValueError):
            value = float(self._typed)
            nearest_allowed: float = self.question.nearest(value)
            if nearest_allowed == value:
                return nearest_allowed
        return None

    def items(self) -> list[Item]:
        """The field, above its limits. They turn orange when a number has been refused."""
        low, high = (self._as_text(limit) for limit in self.question.limits)
        characters = max(len(self._typed), len(low), len(high))
        width = max(6, DIGIT_WIDTH * characters + 2) * self.text_height
        items = self._box(self._typed or "_", 0.0, width, self.answer is not None)
        color = ORANGE if self._refused else self.settings["text_color"]
        settings = {"text_height": self.text_height, "text_color": color}
        limits = looks.small_text(
            "answer", f"{low} … {high}", 0.0, -LABEL_BELOW * self.text_height, settings
        )
        return [*items, limits]

    def _as_text(self, number: float) -> str:
        return f"{number:.{self.question.decimals}f}"

    def keys_for(self, answer: Any) -> list[str]:
        """Its digits, and the return key."""
        names = {"-": "minus", ".": "period"}
        return [*(names.get(character, character) for character in self._as_text(answer)), "return"]


# The class for each value of a question's `form`.
FORMS: dict[str, Callable[[ParticipantQuestion, Settings], Form]] = {
    "keys": KeyChoice,
    "scale": Scale,
    "number": NumberField,
}
