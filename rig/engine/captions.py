"""A trial's text on the screen: a message, the running total, the trial's `text`, its points.

A task calls these functions for the items of its scenes. The text is laid out in lines that are
numbered downwards from 0, which is at the setting `text_position`. A message, such as "Too slow",
is on line 0. The total and the paradigm's own `text` follow below it.

`looks.line` and `looks.text` make an item. Their first argument is its role, which says what the
item is for. `looks.message` gives only the words of a built-in message, such as the total's label.
"""

from rig.engine import looks
from rig.engine.hands import XY
from rig.engine.records import Row
from rig.engine.scene import Item
from rig.paradigm.settings import Settings
from rig.paradigm.trial import Trial

# The column whose value is shown, for each choice of the setting `show_total`.
_TOTAL_COLUMNS = {"session": "total_score", "block": "block_score", "payment": "payment"}


def message(words: str, settings: Settings) -> list[Item]:
    """The item of a message, or none if it is empty. It ends on line 0 and grows upwards."""
    if not words:
        return []
    first_line = -words.count("\n")
    return [looks.line("message", words, first_line, settings)]


def total_and_text(trial: Trial, settings: Settings, row: Row) -> list[Item]:
    """The lines that stay up for the whole trial: the running total, and the trial's `text`."""
    items = []
    scored = row["score"] is not None or trial.expects_score
    if scored and settings["show_score"] and (kind_of_total := settings["show_total"]):
        total = trial.totals()[_TOTAL_COLUMNS[kind_of_total]]
        parts = [looks.message(settings, "total"), f"{round(total or 0, 2):.10g}"]
        if kind_of_total == "payment":
            parts.append(trial.paradigm.currency)
        items.append(looks.line("total", " ".join(filter(None, parts)), 1, settings))
    if settings["text"]:
        items.append(looks.line("message", settings["text"], 1 + len(items), settings))
    return items


def points(score: float, position: XY, settings: Settings) -> Item:
    """The points that this trial has won or lost."""
    return looks.text("score", f"{score:+g}" if score else "0", *position, settings, score)
