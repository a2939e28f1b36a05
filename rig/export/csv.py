"""Export to CSV files, with UTF-8 text, commas between cells, and decimal points.

`rig.export.tidy` decides which tables there are and feeds in their rows. This module only says how
a CSV file is opened and added to.
"""

import csv
import io
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from rig.export.text import without_formula
from rig.export.tidy import file_names, write_tables
from rig.store.pool import Pool

FILES = file_names("csv")
_NO_HEADER = pyarrow.csv.WriteOptions(include_header=False, batch_size=8192)


def write(pool: Pool, folder: Path, names: Collection[str]) -> None:
    """Write one file for each of the named tables, with the rows of every session in `pool`."""

    @contextmanager
    def opener(name: str, schema: pa.Schema) -> Iterator[Callable[[pa.Table], object]]:
        """Begin a table's file, and give the function that adds rows to it."""
        header = io.StringIO()
        csv.writer(header, lineterminator="\n").writerow(map(without_formula, schema.names))
        with (folder / f"{name}.csv").open("wb") as file:
            file.write(header.getvalue().encode())
            yield lambda table: pyarrow.csv.write_csv(_without_formulas(table), file, _NO_HEADER)

    write_tables(pool, folder, names, opener)


def _without_formulas(table: pa.Table) -> pa.Table:
    """The table, with no text that a spreadsheet would take for a formula."""
    for index, field in enumerate(table.schema):
        if field.type == pa.string():
            # Check each distinct text once: `dictionary` has them, and `indices` each row's choice.
            texts = table[index].combine_chunks().dictionary_encode()
            safe = pa.array(map(without_formula, texts.dictionary.to_pylist()), pa.string())
            if not safe.equals(texts.dictionary):
                table = table.set_column(index, field, safe.take(texts.indices))
    return table
