"""Export to Parquet: the tables of the CSV export, but compressed and with each column's type.

`tidy` decides which tables there are and feeds in their rows. This module only says how a Parquet
file is opened and added to.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

from rig.export.tidy import file_names, write_tables
from rig.store.pool import Pool

FILES = file_names("parquet")


def write(pool: Pool, folder: Path, names: Collection[str]) -> None:
    """Write one file for each of the named tables, with the rows of every session in `pool`."""

    @contextmanager
    def opener(name: str, schema: pa.Schema) -> Iterator[Callable[[pa.Table], object]]:
        # With a dictionary, Parquet stores each repeated value only once. Measured floats seldom
        # repeat, so for them that only costs time.
        repeating = [field.name for field in schema if field.type != pa.float64()]
        # Snappy, the default, is the compression that every reader has, MATLAB's too.
        with (
            (folder / f"{name}.parquet").open("wb") as file,
            pyarrow.parquet.ParquetWriter(file, schema, use_dictionary=repeating) as writer,
        ):
            yield writer.write_table

    write_tables(pool, folder, names, opener)
