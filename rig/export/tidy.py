"""Write a tidy export: one file for each table, with every session's rows one below another.

The CSV and Parquet formats both use this, and differ only in how they open a file. Besides the
tables that are asked for, `sessions` has a row for each session, and `dictionary` explains every
column. A table's *schema* is its columns and their types. `conform` gives a table exactly those of
a schema, and leaves empty any column that it lacked.
"""

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

import pyarrow as pa

from rig.store.pool import Pool, common_schema, conform
from rig.store.samples import STANDARD_TABLES

# What a format supplies. `with opener(name, schema) as add` opens the file of the table with that
# name, and `add(rows)` then appends rows to it.
Opener = Callable[[str, pa.Schema], AbstractContextManager[Callable[[pa.Table], object]]]


def table_names(pool: Pool) -> list[str]:
    """The tables that these sessions have, besides `sessions` and `dictionary`.

    The standard ones are the samples, readings, frames and events.
    """
    return ["trials", *STANDARD_TABLES, *pool.streams()]


def write_tables(pool: Pool, folder: Path, names: Collection[str], opener: Opener) -> None:
    """Write the named tables, and also `sessions` and `dictionary`.

    Only a stretch of one session is in memory at a time.
    """
    schemas = {name: pool.schema(name) for name in names if name != "trials"}
    # The trials' types are known only after the last session, so their rows wait on the disk.
    waiting: dict[Path, pa.Schema] = {}  # each session's temporary file, in Arrow's own format
    with ExitStack() as stack:
        add_to = {
            name: stack.enter_context(opener(name, schema)) for name, schema in schemas.items()
        }
        for tables in pool:
            if "trials" in names:
                path = folder / f"{len(waiting)}.arrows"
                trials = tables.trials
                with path.open("wb") as file, pa.ipc.new_stream(file, trials.schema) as stream:
                    stream.write_table(trials)
                waiting[path] = trials.schema
            if not schemas:
                continue
            for next_rows_by_table in tables.in_pieces(schemas):
                for name, rows in next_rows_by_table.items():
                    if len(rows):
                        add_to[name](conform(rows, schemas[name], tables.folder.record))
    if "trials" in names:
        schemas = {"trials": common_schema(waiting.values()), **schemas}
        with opener("trials", schemas["trials"]) as add:
            for path in waiting:
                trials = pa.ipc.open_stream(path.read_bytes()).read_all()
                add(conform(trials, schemas["trials"]))  # with the columns of all sessions
                path.unlink()
    sessions = pool.sessions()
    dictionary = pool.dictionary(schemas | {"sessions": sessions.schema})
    for name, table in (("sessions", sessions), ("dictionary", dictionary)):
        with opener(name, table.schema) as add:
            add(table)


def file_names(ending: str) -> tuple[str, ...]:
    """The files that an export with this ending may have, but for extra streams such as EMG."""
    names = ("trials", *STANDARD_TABLES, "sessions", "dictionary")
    return tuple(f"{name}.{ending}" for name in names)
