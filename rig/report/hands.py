"""What the report's draft of the Methods needs for a paradigm with two hands.

A trial's `cursors` is 'shared' if both hands moved one cursor, 'separate' if each had its own, and
empty if one hand moved alone. `hand_of` gives a trial's 'left', 'right' or 'both', or None if its
paradigm is not for two hands.
"""

from collections.abc import Iterator, Sequence

from rig.engine.records import Row
from rig.paradigm.hands import hand_of, rows_of_each_hand

# A key that `rows_for_each_cursor` adds to the right hand's row, so that no trial is counted twice.
SECOND_CURSOR = "second cursor"
_WAYS_OF_MOVING = {
    "left": "the left hand alone",
    "right": "the right hand alone",
    "shared": "both hands, which moved one cursor by the mean of their displacements",
    "separate": "both hands, each with its own cursor and target",
}


def hands_sentences(rows: Sequence[Row]) -> Iterator[str]:
    """Say which hands moved, if the paradigm names any."""
    used = {row["cursors"] or hand_of(row) for row in rows if hand_of(row)}
    if ways := [f"with {words}" for way, words in _WAYS_OF_MOVING.items() if way in used]:
        yield f"Movements were made {'; or '.join(ways)}."


def rows_for_each_cursor(rows: Sequence[Row]) -> list[Row]:
    """These rows, with each trial that had two cursors replaced by a row for each hand.

    Each hand's reach can then be described as if it were an ordinary trial.
    """
    separate = [row for row in rows if row.get("cursors") == "separate"]
    if not (hands := rows_of_each_hand(separate)):
        return list(rows)
    others = [row for row in rows if row["cursors"] != "separate"]
    return [*others, *hands["left"], *(row | {SECOND_CURSOR: True} for row in hands["right"])]
