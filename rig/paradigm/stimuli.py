"""The fields of a grating or a patch of moving dots, besides those that any shape has.

Both are called patterns. A grating's `mask` is the outline through which it is seen. The dots'
`coherence` is the share of them that move the same way. When a dot's `lifetime` is up, it is born
again in a new place.
"""

from typing import Any

from rig.errors import InputError
from rig.paradigm import kinds
from rig.paradigm.kinds import Choice, Kind, Number

MAX_DOTS = 2000
_SHARE = Number(0, 1)
# For each pattern, its fields, each with its kind and its default.
PATTERNS: dict[str, dict[str, tuple[Kind, Any]]] = {
    "grating": {
        "wavelength": (kinds.length(), 0.01),
        "contrast": (_SHARE, 1.0),
        "phase": (kinds.ANGLE, 0.0),
        "speed": (Number(-10, 10, "speed"), 0.0),
        "mask": (Choice(("gauss", "circle", "square"), "mask"), "gauss"),
    },
    "moving_dots": {
        "dots": (Number(1, MAX_DOTS, whole=True), 100),
        "dot_radius": (kinds.length(), 0.0006),
        "coherence": (_SHARE, 1.0),
        "speed": (Number(-10, 10, "speed"), 0.03),
        "lifetime": (kinds.duration(0.01), 0.2),
        "seed": (Number(0, 2**31, whole=True), None),
    },
}
PATTERN_FIELDS = {key: kind for fields in PATTERNS.values() for key, (kind, _) in fields.items()}


class ShapeRecord(kinds.Record):
    """The kind of a shape. It refuses a pattern's field, such as `contrast`, on any other shape."""

    def accept(self, value: Any) -> Any:
        """Check every field, and that each belongs to this shape."""
        shape = super().accept(value)
        for key in shape.keys() & PATTERN_FIELDS.keys():
            if key not in PATTERNS.get(shape.get("shape"), ()):
                owners = " or ".join(
                    f"'shape: {name}'" for name in PATTERNS if key in PATTERNS[name]
                )
                raise InputError(f"'{key}' needs {owners}.", "Add that, or remove it.")
        return shape
