"""Export to MATLAB: a file for each session, in which trials(k) is trial k with all its data.

The file has these variables:

- `trials` has a struct for each counted attempt, with its columns, samples, events and so on.
- `uncounted` has the same for the other attempts.
- `between` has the rows that belong to no attempt.
- `phases` lists the names for which a sample's `phase` number stands.
- `info` is session.json, and `dictionary` explains the columns.

This module arranges the data and gives them names that MATLAB allows. `matfile` writes the bytes.
"""

from collections import deque
from collections.abc import Collection, Mapping
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rig.errors import JobError
from rig.export.matfile import LongColumn, LongStructs, Structs, save
from rig.export.text import ascii_only, distinct_names
from rig.store.dictionary import IDS
from rig.store.pool import Pool, conform
from rig.store.samples import STANDARD_TABLES, other_streams
from rig.store.tables import Tables

# A file is named after its participant and its session, which has a date unless it is anonymous.
FILES = ("*_????????-??????_*.mat", "*_session-*.mat")
# Keywords that MATLAB has and Python lacks. They may name a column, but not a struct's field.
_KEYWORDS = {"case", "catch", "end", "function", "otherwise", "switch"}
_MAX_ATTEMPTS = 2**20  # more than one trial can have, so that no two attempts get the same id
_LOGGING_DELAY_S = 30.0  # a stream's rows have all been logged by this long after their attempt
Columns = dict[str, NDArray[Any]]  # a table, as an array for each column's name
_LONGEST_NAME = 55  # MATLAB allows 63 letters, and `distinct_names` may add some


def write(pool: Pool, folder: Path, names: Collection[str]) -> None:
    """Write a file for each session. It has the trials, and within them the other named tables."""
    for tables in pool:
        record = tables.folder.record
        available = (*STANDARD_TABLES, *other_streams(tables.headers))  # all but the trials
        schemas = {
            name: _without_ids(pool.schema(name, [tables])) for name in available if name in names
        }
        try:
            with closing(_AttemptSorter(tables, schemas, folder)) as sorter:
                variables = sorter.variables() | _descriptions(tables, pool, schemas)
                save(folder / f"{record.participant}_{record.session}.mat", variables)
        except OverflowError:
            problem = f"{tables.folder.path} is over the 2 GB that a MATLAB variable can hold."
            raise JobError(f"{problem} Export it as parquet; MATLAB has parquetread.") from None


class _AttemptSorter:
    """Sorts the rows of a session's tables by the attempt to which each belongs.

    A session may be too large for memory. So it is read a stretch at a time, and each attempt goes
    into a temporary file in `folder` as soon as it is complete. `schemas` gives the columns of each
    table that is to be sorted, by the table's name. `LongStructs` and `LongColumn` are such files:
    a list of structs, and a column of numbers.
    """

    def __init__(self, tables: Tables, schemas: dict[str, pa.Schema], folder: Path) -> None:
        self._tables, self._schemas = tables, schemas
        self._trials = _columns(tables.trials)
        self._attempt_ids = _attempt_ids(self._trials)
        self._unwritten = deque(range(len(self._attempt_ids)))  # indices into the trials
        # The rows of the attempts that are not yet written, by the table's name and the attempt.
        self._waiting_rows: dict[tuple[str, float], list[Columns]] = {}
        self._empty = {name: _columns(schema.empty_table()) for name, schema in schemas.items()}
        self._phases: dict[str, None] = {}  # a dict's keys serve as a set that keeps its order
        self._counted, self._uncounted = LongStructs(folder), LongStructs(folder)
        # The rows outside any attempt, by table and column. The events' are added by `_add`.
        self._between: dict[str, dict[str, Any]] = {
            name: {key: LongColumn(folder) for key in schema.names}
            for name, schema in schemas.items()
            if name != "events"
        }
        if "samples" in schemas:  # a sample's phase is stored as a number
            self._empty["samples"]["phase"] = np.empty(0)

    def variables(self) -> dict[str, Any]:
        """Go through the whole session, and return the file's variables by their names."""
        if "events" in self._schemas:
            self._add("events", self._tables.get("events"))
        others = [name for name in self._schemas if name != "events"]
        # Each piece is the next rows of these tables. The samples' times tell how far it reaches.
        pieces = self._tables.in_pieces(["samples", *others]) if others else ()
        for piece in pieces:
            for name in set(others) & set(piece):
                self._add(name, piece[name])
            if len(times := piece["samples"]["t_s"]):
                self._write_attempts(before_s=times[-1].as_py() - _LOGGING_DELAY_S)
        self._write_attempts(before_s=np.inf)
        for structs in (self._counted, self._uncounted):
            structs.names = tuple(_field_names((*self._trials, *self._schemas), len(self._schemas)))
        between = {name: _as_struct(self._between[name]) for name in self._schemas}
        return {
            "trials": self._counted,
            "uncounted": self._uncounted,
            "between": _as_struct(between),
            "phases": list(self._phases),
        }

    def close(self) -> None:
        """Close the temporary files."""
        columns = (column for table in self._between.values() for column in table.values())
        for value in (self._counted, self._uncounted, *columns):
            if isinstance(value, LongColumn | LongStructs):
                value.close()

    def _add(self, name: str, table: pa.Table) -> None:
        """Give each of a table's rows to its attempt, or to `between` if it has none."""
        table = conform(table, self._schemas[name])
        if name == "samples":  # a cell of text for every sample would make the file slow to load
            self._phases |= dict.fromkeys(pc.unique(table["phase"]).to_pylist())
            numbers = pc.index_in(table["phase"], pa.array(self._phases, pa.string()))
            table = table.set_column(table.column_names.index("phase"), "phase", pc.add(numbers, 1))
        columns = _columns(table)
        attempt_ids = _attempt_ids(columns)
        outside = ~np.isin(attempt_ids, self._attempt_ids)
        if name == "events":
            self._between[name] = {column: cells[outside] for column, cells in columns.items()}
        else:
            for column, cells in columns.items():
                self._between[name][column].add(cells[outside])
        # Cut the table wherever the attempt changes.
        cuts = np.flatnonzero(np.diff(attempt_ids, prepend=-1)).tolist()
        for first, end in zip(cuts, [*cuts[1:], len(attempt_ids)], strict=False):
            if not outside[first]:
                rows = {column: cells[first:end] for column, cells in columns.items()}
                self._waiting_rows.setdefault((name, attempt_ids[first]), []).append(rows)

    def _write_attempts(self, before_s: float) -> None:
        """Put on the disk the attempts that were complete before this time.

        An attempt is complete once the next has begun, as the wait after it belongs to it.
        """
        starts = np.append(self._trials["start_s"], np.inf)
        while self._unwritten and starts[self._unwritten[0] + 1] <= before_s:
            row = self._unwritten.popleft()
            values = [cells[row] for cells in self._trials.values()]
            for name, empty in self._empty.items():
                stretches = self._waiting_rows.pop((name, self._attempt_ids[row]), [empty])
                fields = [field for field in empty if field not in ("trial", "attempt")]
                joined = {
                    field: np.concatenate([stretch[field] for stretch in stretches])
                    for field in fields
                }
                values.append(_as_struct(joined))
            structs = self._counted if self._trials["counted"][row] else self._uncounted
            structs.add(values)


def _descriptions(tables: Tables, pool: Pool, schemas: dict[str, pa.Schema]) -> dict[str, Any]:
    """The variables that describe the session and explain its columns."""
    dictionary = pool.dictionary({"trials": tables.trials.schema, **schemas})
    info = {
        key: value for key, value in tables.folder.info.items() if key not in ("columns", "files")
    }
    return {
        "info": _with_matlab_names(info),
        "dictionary": Structs({name: list(cells) for name, cells in _columns(dictionary).items()}),
    }


def _without_ids(schema: pa.Schema) -> pa.Schema:
    """A table's columns without the participant and the session, which a file has only one of."""
    return pa.schema(list(schema)[len(IDS) :])


def _field_name(name: str) -> str:
    """A name as MATLAB allows it for a struct's field."""
    safe = ascii_only(name, "_")[:_LONGEST_NAME]
    return safe if safe[:1].isalpha() and safe not in _KEYWORDS else f"x{safe}"


@lru_cache(maxsize=64)
def _field_names(names: tuple[str, ...], table_count: int = 0) -> list[str]:
    """The field that MATLAB gets for each name, with no two alike.

    The last `table_count` names are those of tables, and the rest those of columns. If a column has
    the same name as a table, it is the column's that is changed.
    """
    first_table = len(names) - table_count
    columns, table_fields = names[:first_table], [_field_name(name) for name in names[first_table:]]
    column_fields = distinct_names(
        columns, lambda name: f"{name}_" if name in table_fields else _field_name(name)
    )
    return [*(column_fields[name] for name in columns), *table_fields]


def _as_struct(values: Mapping[str, Any]) -> dict[str, Any]:
    """The same values, under names that MATLAB allows."""
    return dict(zip(_field_names(tuple(values)), values.values(), strict=True))


def _columns(table: pa.Table) -> Columns:
    """A table's columns as arrays. Numbers become doubles, with NaN for an empty cell."""
    columns = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if column.type == pa.string():
            columns[name] = column.fill_null("").to_numpy()
        else:
            columns[name] = column.cast(pa.float64(), safe=False).to_numpy()
    return columns


def _attempt_ids(columns: Columns) -> NDArray[np.float64]:
    """For each row, one number that stands for its trial and its attempt, or 0 if it is in none."""
    attempt_ids: NDArray[np.float64] = np.nan_to_num(
        columns["trial"] * _MAX_ATTEMPTS + columns["attempt"]
    )
    return attempt_ids


def _with_matlab_names(value: Any) -> Any:
    """A value of session.json, with names that MATLAB allows at every depth."""
    if isinstance(value, dict):
        return _as_struct({key: _with_matlab_names(item) for key, item in value.items()})
    return list(map(_with_matlab_names, value)) if isinstance(value, list) else value
