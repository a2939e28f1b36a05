"""The two built-in drawings that a pause can show: an introduction, and a learning curve.

The introduction explains the start circle to a new participant, and how to find the way back to it.
Each function returns the items of one drawing, which takes the place of the pause's picture and is
centred at the height `y`. Lengths are in metres. An item's first argument, such as 'scenery', is
its role: what it is for.
"""

from collections.abc import Sequence
from contextlib import suppress

from rig.engine import looks
from rig.engine.scene import Item
from rig.errors import InputError
from rig.paradigm.settings import Settings
from rig.paradigm.trial import Pause

GREY, WHITE, BLUE = "#9a9a9a", "#ffffff", "#56b4e9"
COLUMN_M = 0.055  # from the middle of the screen to the middle of each half of the introduction
START_RADIUS_M, CURSOR_RADIUS_M, RING_RADIUS_M = 0.007, 0.0025, 0.022
CAPTION_GAP_M = 0.012
CURVE_SIZE_M = (0.16, 0.06)  # width and height
DOT_RADIUS_M = 0.001  # of each dot of the curve
SMALLEST_RANGE = 1e-9  # so that a flat curve does not divide by zero
# An end of the curve's axis is labelled only if it is this fraction of the range away from zero. A
# nearer label would overlap the label of zero.
LABEL_GAP = 0.15


def introduction(pause: Pause, y: float, has_motors: bool) -> list[Item]:
    """Draw how to wait in the start, on the left, and what leads the hand back, on the right.

    The setting `return_guide` says what that is: a ring that shrinks as the hand comes nearer, the
    cursor, or the robot.
    """
    settings = pause.settings
    shape = _trial_setting(pause, "start_shape") or "ring"
    guide = _trial_setting(pause, "return_guide")
    if guide == "robot_or_ring":
        guide = "robot" if has_motors else "ring"
    y += CAPTION_GAP_M  # leaves room for the captions below
    items = []
    for x, caption in ((-COLUMN_M, "introduce_start"), (COLUMN_M, f"introduce_{guide}")):
        items.append(looks.mark("scenery", shape, START_RADIUS_M, GREY, x, y))
        words = looks.message(settings, caption)  # `caption` is the name of a built-in message
        items.append(
            looks.small_text("message", words, x, y - RING_RADIUS_M - CAPTION_GAP_M, settings)
        )
    items.append(looks.mark("scenery", "circle", CURSOR_RADIUS_M, WHITE, -COLUMN_M, y))
    if guide == "ring":
        size = 2 * RING_RADIUS_M
        items.append(Item("scenery", "ring", COLUMN_M, y, size, size, GREY, line=0.0006))
    elif guide == "cursor":  # a cursor on its way back, just outside the start
        items.append(
            looks.mark("scenery", "circle", CURSOR_RADIUS_M, WHITE, COLUMN_M + 0.015, y + 0.012)
        )
    return items


def _trial_setting(pause: Pause, name: str) -> str | None:
    """A setting that the trials around this pause have, such as `start_shape`.

    If its value can be worked out only within a trial, its default is returned.
    """
    value: str | None = pause.scope.state.paradigm.settings[name].default
    with suppress(InputError):
        value = pause.scope[name]
    return value


def curve(values: Sequence[float], y: float, settings: Settings) -> list[Item]:
    """A dot for each value, from left to right, around a line at zero."""
    width, height = CURVE_SIZE_M
    low, high = min((0.0, *values)), max((0.0, *values))

    def height_of(value: float) -> float:
        return y + height * ((value - low) / max(high - low, SMALLEST_RANGE) - 0.5)

    items = [Item("scenery", "rect", 0.0, height_of(0.0), width, 0.0004, GREY)]
    for index, value in enumerate(values):
        x = width * ((index + 0.5) / len(values) - 0.5)
        items.append(looks.mark("scenery", "circle", DOT_RADIUS_M, BLUE, x, height_of(value)))
    labelled_ends = [end for end in (low, high) if abs(end) > LABEL_GAP * (high - low)]
    for value in (0.0, *labelled_ends):
        label = f"{value:.2g}" if abs(value) < 10 else f"{value:.0f}"
        items.append(
            looks.small_text("scenery", label, -width / 2 - 0.01, height_of(value), settings)
        )
    return items
