"""Write the tables and plots of an analysis, such as a fit or a cohort, into a folder."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from rig.errors import InputError, Option, Place, Remedy
from rig.export.text import without_formula
from rig.files.saving import replace_text
from rig.store.rows import spreadsheet_safe

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def save(
    out: Path,
    tables: Mapping[str, pd.DataFrame | None],
    figures: Iterable[tuple[str, "Figure"]],
    earlier: Iterable[Path] = (),
) -> list[Path]:
    """Write the tables and figures under their names, and return the files.

    `earlier` lists the files of an earlier result in this folder, none of which is left behind.
    """
    written = []
    path = out  # the one in hand, which an error names
    try:
        out.mkdir(parents=True, exist_ok=True)
        for name, table in tables.items():
            if table is not None:
                path = out / f"{name}.csv"
                replace_text(path, _csv(table))
                written.append(path)
        for path in earlier:
            if path not in written:
                path.unlink(missing_ok=True)
        for name, figure in figures:
            path = out / f"{name}.png"
            figure.savefig(path, pil_kwargs={"compress_level": 3})
            written.append(path)
    except OSError as error:
        raise unwritable(path, error) from None
    return written


def unwritable(path: Path, error: OSError) -> InputError:
    """The error for a file of results that cannot be written."""
    sentence = "Close it if it is open in another program, or choose another folder with {}."
    hint = Remedy(sentence, Option("out"))
    return InputError(f"This cannot be written: {error.strerror}.", hint, Place(path))


def _csv(table: pd.DataFrame) -> str:
    """The table as CSV, in which no text can be taken for a formula by a spreadsheet."""
    texts = [name for name in table.columns if not pd.api.types.is_numeric_dtype(table[name])]
    safe = table.copy()
    for name in texts:
        safe_cells = {cell: _never_a_formula(cell) for cell in table[name].dropna().unique()}
        safe[name] = table[name].map(safe_cells)
    return safe.rename(columns=spreadsheet_safe).to_csv(
        index=False, float_format="%.10g", lineterminator="\n"
    )


def _never_a_formula(cell: object) -> object:
    """Mark a cell as text if need be. A factor's level such as -1 can stay as it is."""
    return without_formula(cell) if isinstance(cell, str) else cell
