"""Prepare the items of patterns, which are gratings and fields of moving dots.

PsychoPy draws a pattern from its item's `options`, such as its contrast and speed.
`pattern_options` takes these from the paradigm, and `PatternClock` adds what the pattern needs to
move the same way in a replay.
"""

from collections.abc import Sequence
from typing import Any
from zlib import crc32

from msgspec.structs import replace

from rig.engine.scene import Item, Options
from rig.paradigm.stimuli import PATTERNS


def pattern_options(shape: dict[str, Any]) -> Options:
    """The options of a paradigm's shape, with their defaults. Only a pattern has any."""
    fields = PATTERNS.get(shape.get("shape", ""), {})
    options = {key: shape.get(key, default) for key, (_kind, default) in fields.items()}
    return tuple((key, value) for key, value in options.items() if value is not None)


class PatternClock:
    """Gives each pattern the time at which it appeared, and a seed unless it has one already.

    Both are logged with the scene. What a frame shows follows from them and from its tick's time,
    so a replay draws the same dots in the same places.
    """

    def __init__(self) -> None:
        # The time and seed of each pattern in the last scene, by its shape and its place.
        self._shown: dict[tuple[object, ...], dict[str, Any]] = {}

    def stamp(self, items: Sequence[Item], t: float) -> Sequence[Item]:
        """Return a new scene's items, with `since_s` and `seed` among each pattern's options.

        A pattern that was in the same place in the last scene keeps both, and so runs on smoothly.
        """
        if not self._shown and not any(item.options for item in items):
            return items
        before = self._shown
        self._shown = {}
        stamped = []
        for index, item in enumerate(items):
            if item.shape in PATTERNS:
                place = item.follows or (item.x, item.y)  # an anchor's name, or a position
                key: tuple[object, ...] = (item.shape, place)
                while key in self._shown:  # two patterns may lie on top of each other
                    key = (*key, "again")
                # crc32 turns a text into a number that looks random, but is always the same.
                new = {"since_s": t, "seed": crc32(f"{t!r}|{index}".encode())}
                self._shown[key] = before.get(key, new)
                options = self._shown[key] | dict(item.options)
                item = replace(item, options=tuple(options.items()))
            stamped.append(item)
        return stamped
