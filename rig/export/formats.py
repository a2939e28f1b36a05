"""The formats that `export` can write: CSV, Parquet, MATLAB's and BIDS.

BIDS is the Brain Imaging Data Structure. To add a format, write a module with a function `write`
and a tuple `FILES`, and add a line to `FORMATS`.
"""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

from rig.export import bids, csv, mat, parquet
from rig.store.pool import Pool


class Format(NamedTuple):
    """A format: what writes it, and which files it writes."""

    # It is called with the sessions, an empty folder, and the names of the tables to write there.
    write: Callable[[Pool, Path, Collection[str]], None]
    files: tuple[str, ...]  # patterns that match all that it writes
    lacks: tuple[str, ...] = ()  # tables for which it has no place


FORMATS = {
    "csv": Format(csv.write, csv.FILES),
    "parquet": Format(parquet.write, parquet.FILES),
    "mat": Format(mat.write, mat.FILES),
    "bids": Format(bids.write, bids.FILES, lacks=("samples", "frames", "events")),
}
