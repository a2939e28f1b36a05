"""Make users' text fit for a spreadsheet's cell, or for a name that allows only ASCII."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from zlib import crc32

from rig.store.rows import spreadsheet_safe

_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]*)?([eE][-+]?[0-9]+)?")


def without_formula(text: str) -> str:
    """Make text that a spreadsheet cannot take for a formula. A signed number stays as it is."""
    return text if _NUMBER.fullmatch(text) else str(spreadsheet_safe(text))


def ascii_only(text: str, also: str = "") -> str:
    """Keep the letters and digits of a text, without their accents, and the signs in `also`."""
    # NFKD splits a letter from its accent, which is then dropped with the other signs.
    return re.sub(f"[^A-Za-z0-9{also}]", "", unicodedata.normalize("NFKD", text))


def distinct_names(
    names: Iterable[str], make_safe: Callable[[str], str], fold: Callable[[str], str] = str
) -> dict[str, str]:
    """Map each name to a safe one, such that no two of the safe names are alike.

    `make_safe` turns a name into one that the format allows. `fold` drops the differences that do
    not count, such as letter case. Names that are safe as they stand are served first. Where a safe
    name is empty or taken, it gets an ending such as 'x3fa9c2', which is worked out from the
    original name alone.
    """
    safe_names: dict[str, str] = {}
    taken = {""}
    for name in sorted(set(names), key=lambda name: (make_safe(name) != name, name)):
        safe_name = make_safe(name)
        checksum = crc32(name.encode())
        while fold(safe_name) in taken:
            safe_name = f"{make_safe(name)}x{checksum % 16**6:06x}"  # six hexadecimal digits
            checksum += 1
        taken.add(fold(safe_name))
        safe_names[name] = safe_name
    return safe_names
