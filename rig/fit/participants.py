"""Take the columns that a user groups by from a table that has a row for each participant.

A lab may keep each person's group or age in a file such as participants.csv, beside its trials.
`rig.fit.inputs` finds that file, and adds from it the columns that the trials lack.
"""

from collections.abc import Collection, Mapping
from pathlib import Path

import pandas as pd

from rig.errors import InputError, Option, Place, Remedy
from rig.files.tables import Table, column_name, read_table
from rig.fit.columns import comparable_name
from rig.fit.earlier_results import header_words

_ENDINGS = (".csv", ".tsv", ".xlsx", ".txt")
_ID_NAMES = ("participant", "participant_id", "subject", "id")


def participants_table_in(folder: Path) -> Path | None:
    """The participants table in this folder, if there is one."""
    tables = (path for path in folder.iterdir() if path.suffix.lower() in _ENDINGS)
    named = (path for path in tables if path.stem.lower() == "participants")
    return min((path for path in named if not _is_of_a_summary(path)), default=None)


def _is_of_a_summary(path: Path) -> bool:
    """Whether `summarize` wrote this table, whose groups may have been corrected since."""
    counts = path.with_name("counts.csv")  # `summarize` gives both files the same columns
    return counts.is_file() and header_words(counts) == header_words(path)


def missing_columns(trials: pd.DataFrame, wanted: Collection[str]) -> list[str]:
    """The wanted columns that the trials do not have."""
    have = {comparable_name(str(name)) for name in trials.columns}
    return [name for name in wanted if comparable_name(name) not in have]


def with_participants(
    trials: pd.DataFrame, path: Path, wanted: Collection[str], users_id_name: str = ""
) -> tuple[pd.DataFrame, list[str]]:
    """Add those of the wanted columns that the file has. Returns the trials, and the names added.

    `users_id_name` is the lab's own name for the column of ids.
    """
    id_names = [name for name in (column_name(users_id_name), *_ID_NAMES) if name[:1].isalpha()]
    table = read_table(path, [*id_names, *map(column_name, wanted)])
    columns = [found for name in wanted if (found := table.find(name))]
    if not columns:
        return trials, []
    id_column = next(filter(None, map(table.find, id_names)), None)
    if id_column is None:
        place = Place(path, table.header_line)
        raise InputError("There is no column of ids.", "Call it 'participant'.", place)
    added = {}
    for column in columns:
        cells = _cells_by_id(table, id_column, column)
        cell_by_person = {
            who: _cell_of(who, cells, column, path) for who in trials["participant"].unique()
        }
        added[column] = trials["participant"].map(cell_by_person)
    return trials.assign(**added), columns


def _cells_by_id(table: Table, id_column: str, column: str) -> dict[str, str]:
    """Each participant's cell of one column. Two different cells for one id are refused."""
    cells: dict[str, str] = {}
    id_at, cell_at = table.columns.index(id_column), table.columns.index(column)
    for line, row in zip(table.lines, table.rows, strict=True):
        if cells.setdefault(row[id_at], row[cell_at]) != row[cell_at]:
            problem = f"{row[id_at]} stands here a second time, with another {column}."
            hint = "Give each person one row and an id of their own."
            raise InputError(problem, hint, Place(table.path, line))
    return cells


def _cell_of(who: str, cells: Mapping[str, str], column: str, path: Path) -> str:
    """One participant's cell. A spreadsheet may have changed the id's case, or dropped zeros."""

    def plain(text: str) -> str:
        return text.casefold().removesuffix(".0").lstrip("0")

    alike = [who] if who in cells else [other for other in cells if plain(other) == plain(who)]
    if len(alike) != 1:
        sentence = "Add a row for them, or name another table with {}."
        remedy = Remedy(sentence, Option("participants", "FILE"))
        raise InputError(f"There is no row for {who}, so no {column}.", remedy, Place(path))
    return cells[alike[0]]
