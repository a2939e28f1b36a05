"""Write the two kinds of file of which a BIDS export is made, for the other `bids` modules.

BIDS is the Brain Imaging Data Structure, a standard layout for shared data. Its tables are TSV
files (tab-separated values), and each has a sidecar: a JSON file that says what its columns mean.
"""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rig.analysis.align import Array
from rig.engine.records import Row
from rig.export.text import without_formula
from rig.store.dictionary import unit_of
from rig.store.tables import Tables

EMPTY = "n/a"  # how BIDS writes an empty cell
_NO_HEADER_OR_QUOTES = pyarrow.csv.WriteOptions(
    include_header=False, delimiter="\t", quoting_style="none"
)


def sidecar_entries(descriptions: Mapping[str, str]) -> dict[str, Any]:
    """Make a sidecar's entries from what each column means."""
    entries = {}
    for name, description in descriptions.items():
        entries[name] = {"Description": description}
        if unit := unit_of(name):
            entries[name]["Units"] = unit
    return entries


def _cell(value: Any) -> Any:
    """A value as a table may hold it: on one line, and not a formula to a spreadsheet."""
    if isinstance(value, str):
        return without_formula(re.sub(r"[\t\r\n]+", " ", value)) or EMPTY
    return EMPTY if value is None else value


def write_tsv(path: Path, names: Sequence[str], rows: Iterable[Row]) -> None:
    """Write these columns of the rows as a table."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(names)
        writer.writerows([_cell(row[name]) for name in names] for row in rows)


def append_rows(file: io.BufferedIOBase, columns: Sequence[pa.Array | pa.ChunkedArray]) -> None:
    """Add these columns of numbers to a table that has no header."""
    texts = [pc.fill_null(column.cast(pa.string()), EMPTY) for column in columns]
    pyarrow.csv.write_csv(pa.table(texts, [""] * len(texts)), file, _NO_HEADER_OR_QUOTES)


def sampling_hz(intervals: Sequence[Array], tables: Tables) -> float:
    """The rate that the median of these intervals, in seconds, gives. Failing that, the ticks'.

    `tables` is the session, and the header of its first journal has the planned length of a tick.
    """
    all_intervals = np.concatenate([np.empty(0), *intervals])
    median_s = float(np.median(all_intervals)) if len(all_intervals) else 0.0
    return 1 / (median_s or tables.headers[0].tick_s)


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    """Write a sidecar."""
    path.write_bytes((json.dumps(content, indent=2, ensure_ascii=False) + "\n").encode())
