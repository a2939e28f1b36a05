"""Make the items of a scene from a paradigm's settings of shape, size, colour and text.

An `Item` is one shape or text on the screen. Tasks, pauses and questions all make theirs with these
functions. An item's `role` says what it is for, such as 'target': `Item` lists the roles. Lengths
are in metres.
"""

from collections.abc import Iterable, Iterator
from typing import Any, cast

from msgspec.structs import replace

from rig import angles
from rig.engine.scene import Item, Shape
from rig.engine.stimuli import pattern_options
from rig.paradigm.messages import MESSAGES
from rig.paradigm.settings import Settings
from rig.paradigm.stimuli import PATTERNS

BAR_HEIGHT_M = 0.06
# The sizes of a picture, a pattern (a grating or moving dots) and any other shape, by default.
PICTURE_SIZE_M, PATTERN_SIZE_M, SHAPE_SIZE_M = 0.1, 0.05, 0.01
LINE_SPACING = 1.6  # from one line of text to the next, as a multiple of the text's height
SMALL_TEXT_SCALE = 0.75
TEXT_DEPTH = 4  # how far a trial's lines reach below `text_position`, in heights of the text
LETTERS_IN_A_LINE = 60  # a guess: long lines wrap, which only the display can measure


def message(settings: Settings, name: str) -> str:
    """The words of a built-in message: as the paradigm has reworded it, or else the default."""
    words: str = settings["messages"].get(name, MESSAGES[name])
    return words


def mark(
    role: str,
    shape: Any,
    radius: float,
    color: str,
    x: float = 0.0,
    y: float = 0.0,
    follows: str = "",
    value: float | None = None,
) -> Item:
    """A simple shape with a radius, such as a start, a target or a cursor.

    A `bar` is an upright line, two radii wide. `follows` names an anchor that the item moves with.
    """
    if shape == "bar":
        return Item(role, "rect", x, y, 2 * radius, BAR_HEIGHT_M, color, follows, value=value)
    return Item(role, shape, x, y, 2 * radius, 2 * radius, color, follows, value=value)


def as_shape(name: str) -> Shape:
    """An item's shape, for the name that a paradigm uses. A `bar` is drawn as a rectangle."""
    return "rect" if name == "bar" else cast(Shape, name)


def moved(items: list[Item], dx: float, dy: float) -> list[Item]:
    """These items, displaced."""
    if not (dx or dy):
        return items
    return [replace(item, x=item.x + dx, y=item.y + dy) for item in items]


def text(
    role: str, words: str, x: float, y: float, settings: Settings, value: float | None = None
) -> Item:
    """A text that is centred on (x, y). `value` is the number that it shows, such as a score."""
    height, color = settings["text_height"], settings["text_color"]
    return Item(role, "text", x, y, 0.0, height, color, text=words, value=value)


def small_text(role: str, words: str, x: float, y: float, settings: Settings) -> Item:
    """A text that matters less, such as a hint."""
    height = SMALL_TEXT_SCALE * settings["text_height"]
    return replace(text(role, words, x, y, settings), height=height)


def text_bottom(settings: Settings) -> float:
    """The y down to which a trial's lines of text may reach."""
    bottom: float = settings["text_position"][1] - TEXT_DEPTH * settings["text_height"]
    return bottom


def count_lines(words: str) -> int:
    """About how many lines a text takes up on the screen, once long ones have wrapped."""
    return sum(1 + len(line) // LETTERS_IN_A_LINE for line in words.split("\n")) if words else 0


def line(role: str, words: str, line_number: int, settings: Settings) -> Item:
    """A trial's text that begins on this line. Line 0 is at `text_position`, and 1 below it."""
    x, y = settings["text_position"]
    middle_line = line_number + words.count("\n") / 2
    return text(role, words, x, y - middle_line * LINE_SPACING * settings["text_height"], settings)


def _copies(shape: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield a shape once, or as often as its `copies` says, in a circle around its `position`.

    With `numbered_from`, each copy is shown as its number. That makes a ring of landmarks.
    """
    count = shape.get("copies", 1)
    for index in range(count):
        direction = shape.get("direction", 90.0) + index * shape.get("spacing", 360 / count)
        label = {"text": str(shape["numbered_from"] + index)} if "numbered_from" in shape else {}
        yield {**shape, "direction": direction, **label}


def shapes(written: Iterable[dict[str, Any]], settings: Settings) -> list[Item]:
    """The items of shapes as a paradigm writes them under `scenery` or `feedback_shapes`.

    One such shape is a dict like {"shape": "cross", "position": (0.0, 0.05), "color": "#ff0000"}.
    """
    items = []
    for shape in written:
        if shape.get("when", True):
            items += [_shape_item(copy, settings) for copy in _copies(shape)]
    return items


def _shape_item(shape: dict[str, Any], settings: Settings) -> Item:
    """The item of one shape, which lies `distance` from its `position` in its `direction`."""
    x, y = shape.get("position", (0.0, 0.0))
    dx, dy = angles.point(shape["direction"], shape.get("distance", 0.0))
    kind: Any
    if "picture" in shape:
        kind, size = "picture", PICTURE_SIZE_M
    elif "text" in shape:
        kind, size = "text", settings["text_height"]
    else:
        kind = shape.get("shape", "circle")
        size = PATTERN_SIZE_M if kind in PATTERNS else SHAPE_SIZE_M
    if "radius" in shape:
        size = 2 * shape["radius"]
    return Item(
        "scenery",
        kind,
        x + dx,
        y + dy,
        shape.get("width", size),
        shape.get("height", size),
        shape.get("color") or settings["text_color"],
        line=shape.get("line", 0.001),
        angle=shape.get("angle", 0.0),
        text=shape[kind] if kind in ("text", "picture") else "",
        options=pattern_options(shape),
    )
