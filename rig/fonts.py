"""Find fonts for charts, so that names in any alphabet can be read."""

from functools import cache

USUAL_FONT = "DejaVu Sans"  # comes with Matplotlib, and has the Latin, Greek and Cyrillic letters
REGULAR_WEIGHTS = (400, "normal")  # the two ways to say that a font is neither light nor bold


def fonts_for(text: str) -> list[str]:
    """The font families that Matplotlib needs for this text, to be given as `fontfamily`."""
    others = (_font_with(letter) for letter in text if not letter.isascii())
    families = [USUAL_FONT, *filter(None, others)]
    return list(dict.fromkeys(families))  # each once, in order


@cache
def _font_with(letter: str) -> str | None:
    """The first family on this computer that has the letter."""
    from matplotlib import font_manager

    entries = [entry for entry in font_manager.fontManager.ttflist if entry.style == "normal"]
    # Matplotlib's own font is tried first, and then the others by name.
    for entry in sorted(entries, key=lambda entry: (entry.name != USUAL_FONT, entry.name)):
        if entry.weight not in REGULAR_WEIGHTS or entry.name.startswith("Last Resort"):
            continue  # the Last Resort font claims every letter, but only draws a box
        try:
            if font_manager.get_font(entry.fname).get_char_index(ord(letter)):
                return entry.name
        except (OSError, RuntimeError):  # a font that was removed, or that cannot be read
            continue
    return None
