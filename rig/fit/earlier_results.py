"""Tell the files of an earlier fit or analysis, which a new one replaces, from the user's own.

A table is recognised by some columns that it always has. A figure cannot be recognised by itself,
so it is taken for a result if the command's main table is in the same folder.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from rig.errors import InputError, Option, Place, Remedy
from rig.fit.output import unwritable
from rig.store.folder import ANOTHER_FOLDER, check_outside_sessions


@dataclass(frozen=True)
class ResultFiles:
    """The files that one command writes into its folder."""

    command: str
    # For each table's name, regular expressions for columns that it always has. The first table is
    # the main one, which is always written.
    tables: Mapping[str, Collection[str]]
    figures: str  # a regular expression for their file names

    def check(self, out: Path, inputs: Iterable[Path] = ()) -> list[Path]:
        """Return the files of an earlier result in the folder `out`.

        Raises InputError if an input, or a file that this command did not write, has such a name.
        """
        check_outside_sessions(out)
        columns_of = {out / f"{name}.csv": columns for name, columns in self.tables.items()}
        tables = [path for path in columns_of if path.exists()]
        figures = [path for path in out.glob("*.png") if re.fullmatch(self.figures, path.name)]
        refuse_to_replace_inputs(tables, inputs)
        main_table = next(iter(columns_of))
        if main_table in tables:
            not_results = [path for path in tables if not _has_columns(path, columns_of[path])]
        else:
            not_results = [*tables, *figures]
        if not_results:
            problem = f"The results would replace this file, which {self.command} did not write."
            hint = Remedy("Rename it, or choose another folder with {}.", Option("out"))
            raise InputError(problem, hint, Place(not_results[0]))
        return [*tables, *figures]


def refuse_to_replace_inputs(existing: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse if one of the files that are about to be replaced was read as an input."""
    read = [path for path in inputs if path.exists()]
    for path in existing:
        if any(map(path.samefile, read)):
            raise InputError("The results would replace this input.", ANOTHER_FOLDER, Place(path))


def header_words(path: Path) -> list[str]:
    """The words in a table's first line, whichever separator a spreadsheet saved it with."""
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            return re.findall(r"\w+", file.readline())
    except OSError as error:
        raise unwritable(path, error) from None


def _has_columns(path: Path, patterns: Collection[str]) -> bool:
    words = header_words(path)
    return all(any(re.fullmatch(pattern, word) for word in words) for pattern in patterns)
