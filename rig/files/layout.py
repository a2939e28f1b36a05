"""Find a table's separator and its header, from its first rows.

A table as people save it may be separated by commas, semicolons, tabs or something else. It may
have a title above its header, or no header at all. `rig.files.tables` uses the guesses made here,
whose best evidence is the column names that the caller expects.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping
from itertools import takewhile

NumberedRow = tuple[int, list[str]]  # its line in the file, and its cells
MAX_COLUMNS = 1_000
_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


def column_name(text: str) -> str:
    """Turn a header cell into a name: 'Target radius (cm) ' is target_radius_cm."""
    # NFKC turns variants of a character, such as a full-width letter, into the ordinary one.
    text = unicodedata.normalize("NFKC", text).casefold().replace("°", " deg ")
    # Spaces, punctuation and two invisible characters all become underscores.
    return re.sub(r"[\s\-.()\[\]#:\ufeff\u200b]+", " ", text).strip().replace(" ", "_")


class KnownNames:
    """The column names that a caller expects. They also match when written like 'TargetRadius'."""

    def __init__(self, expected: Collection[str]) -> None:
        self.expected = set(expected)
        # Whether the caller knows any column by its number, as it must for a table with no header.
        self.has_numbers = any(name.isdecimal() for name in expected)
        self._words = {name for name in expected if not name.isdecimal()}
        self._without_underscores = {name.replace("_", ""): name for name in self._words}

    def of(self, cell: str) -> str:
        """Return the name of the column that has this header cell."""
        name = column_name(cell)
        if name in self._words:
            return name
        return self._without_underscores.get(name.replace("_", ""), name)

    def count(self, cells: list[str]) -> int:
        """Count the expected names among these cells."""
        return len(self._words & {self.of(cell) for cell in cells[:MAX_COLUMNS]})

    def most(self, rows: list[NumberedRow]) -> int:
        """Count the expected names in the row that has the most of them."""
        return max((self.count(cells) for _, cells in rows), default=0)


def choose_separator(splits: Mapping[str, list[NumberedRow]], names: KnownNames) -> str:
    """Choose the separator, given a file's first rows as each separator splits them.

    It is the one that shows the most expected names. With none of those, it is the one that
    gives the most rows of equal length.
    """
    not_spaces = (separator for separator in splits if separator != " ")
    best = max(not_spaces, key=lambda separator: names.most(splits[separator]))
    if names.most(splits[best]):
        return best
    if names.most(splits[" "]) > 1:  # one name could be just a word in a title
        return " "
    # A comma loses a tie, since it may mark decimals. So does a space, which text holds too.
    ranked = sorted(splits, key=lambda separator: separator in ", ")
    best = max(ranked, key=lambda separator: _regularity(splits[separator]))
    equal_rows, _ = _regularity(splits[best])
    return best if equal_rows else ","


def _regularity(rows: list[NumberedRow]) -> tuple[int, float]:
    """How much these rows look like a table.

    Returns how many rows have the commonest length above 1, and the share of their cells that are
    numbers. Both are 0 if no more than a quarter of the rows have that length.
    """
    lengths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    if not lengths:
        return 0, 0.0
    length, count = lengths.most_common(1)[0]
    if count <= len(rows) / 4:
        return 0, 0.0
    numbers = sum(_count_numbers(cells) for _, cells in rows if len(cells) == length)
    return count, numbers / (count * length)


def find_header(rows: list[NumberedRow], names: KnownNames) -> tuple[NumberedRow, bool]:
    """Return the first row of the table proper, and whether it is a header rather than data.

    The header is the row with the most expected names. Failing that, it is the widest row above
    the first row that holds numbers. A row under half as wide as the table is only a title.
    """
    half_width = max(map(_count_filled, rows)) / 2
    wide_rows = [row for row in rows if _count_filled(row) > half_width]
    above_numbers = takewhile(lambda row: not _count_numbers(_cells(row)), wide_rows)
    widest_row = max(above_numbers, key=_count_filled, default=None)

    most_named_row = max(rows, key=lambda row: names.count(_cells(row)))
    known = names.count(_cells(most_named_row))
    # A row of data may hold a known name, such as a block that is called 'rotation'.
    is_data = _count_numbers(_cells(most_named_row)) >= known and (widest_row or names.has_numbers)
    if known and not is_data:
        return most_named_row, True
    if widest_row:
        return widest_row, True
    return wide_rows[0], False


def _cells(row: NumberedRow) -> list[str]:
    _, cells = row
    return cells


def _count_filled(row: NumberedRow) -> int:
    return len([cell for cell in _cells(row) if cell])


def _count_numbers(cells: list[str]) -> int:
    return len([cell for cell in cells[:MAX_COLUMNS] if _NUMBER.fullmatch(cell)])
