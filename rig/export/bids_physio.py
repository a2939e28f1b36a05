"""Write streams such as EMG or a robot's forces for BIDS, the Brain Imaging Data Structure.

These are all but the standard streams of samples, readings and frames. BIDS calls them
physiological recordings. Each is a compressed table with no header, and has a sidecar: a JSON file
of the same name that lists and explains its columns.
"""

import gzip
from pathlib import Path

import numpy as np
import pyarrow as pa

from rig.engine.streams import Stream
from rig.export.bids_files import append_rows, sampling_hz, write_json
from rig.store.dictionary import CHANNEL, unit_of
from rig.store.pool import conform
from rig.store.samples import column_name
from rig.store.tables import Tables


def write_physio(tables: Tables, stream: Stream, stem: Path) -> None:
    """Write one stream, with its own times as the first column. One with no rows gets no file.

    `stem` is the path of the table and its sidecar, without their endings.
    """
    names = [column_name(name) for name in stream.names]
    schema = pa.schema(zip(names, (field.type for field in stream.fields), strict=True))
    path = Path(f"{stem}_physio.tsv.gz")
    # The stream is read a stretch at a time. These have each one's first time and median interval.
    starts, intervals = [], []
    # With no name and no time in the compressed file, the same data always give the same bytes.
    with (
        path.open("wb") as compressed_file,
        gzip.GzipFile("", "wb", compresslevel=1, fileobj=compressed_file, mtime=0) as file,
    ):
        for stretch in tables.in_pieces([stream.name]):
            if rows := stretch.get(stream.name):
                times = rows[names[0]].to_numpy()
                starts.append(float(times[0]))
                if len(times) > 1:
                    intervals.append(np.median(np.diff(times), keepdims=True))
                # `conform` keeps only the schema's columns, in its order and with its types.
                append_rows(file, conform(rows, schema).columns)
    if not starts:
        path.unlink()
        return
    sidecar = {
        "SamplingFrequency": round(sampling_hz(intervals, tables), 3),
        "StartTime": starts[0],
        "Columns": names,
    }
    for name, field in zip(names, stream.fields, strict=True):
        # CHANNEL is the description of a device's raw channel.
        default_doc = (
            "When it was measured, on the session's clock." if name == names[0] else CHANNEL
        )
        entry = {"Description": field.doc or default_doc}
        if unit := field.unit or unit_of(name):
            entry["Units"] = unit
        sidecar[name] = entry
    write_json(Path(f"{stem}_physio.json"), sidecar)
