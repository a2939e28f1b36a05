"""Find the columns, blocks and levels that a user names in a table of trials."""

from typing import Any

import pandas as pd

from rig.errors import InputError, Option, Place, suggest
from rig.files.tables import column_name


def find_column(trials: pd.DataFrame, name: str, option: str = "") -> str:
    """Return a column's exact name, given it in any letter case, or with spaces for underscores.

    `option` is the option that the error names if there is no such column.
    """
    known = {column_name(str(column)): str(column) for column in trials.columns}
    if column_name(name) not in known:
        problem = f"The trials have no column '{name}'."
        place = Place(setting=str(Option(option)) if option else "")
        raise InputError(problem, suggest(name, known.values()), place)
    return known[column_name(name)]


def in_block(rows: pd.DataFrame, block: str) -> "pd.Series[bool]":
    """Whether each row is in that block, or in a block within it.

    A trial's `block_path` names all the blocks that it is in, as in 'training/probe'.
    """
    paths = rows["block_path" if "block_path" in rows else find_column(rows, "block")]
    return ("/" + paths.fillna("").astype(str) + "/").str.contains(f"/{block}/", regex=False)


def cell_text(cell: Any) -> str:
    """Write a cell as a user would type it: 2.0 is '2', and an empty cell is ''."""
    if pd.isna(cell):
        return ""
    return f"{cell:.10g}" if isinstance(cell, float) else str(cell)
