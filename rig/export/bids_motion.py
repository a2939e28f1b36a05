"""Write a session's readings as motion data in BIDS, the Brain Imaging Data Structure.

The readings go into STEM_motion.tsv, which has no header. Its columns, which BIDS calls channels,
are listed in STEM_channels.tsv: the hand's x and y, the latency (the time since the first reading),
and the device's raw numbers. Each of the two has a sidecar, a JSON file that describes it.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa

from rig.engine.records import Row
from rig.export.bids_files import EMPTY, append_rows, sampling_hz, write_json, write_tsv
from rig.store.dictionary import CHANNEL, IDS, STANDARD_COLUMNS
from rig.store.pool import conform
from rig.store.tables import Tables

_READINGS_PER_INTERVAL = 32  # readings may arrive in bunches, so their rate is taken over many


def write_motion(
    tables: Tables, schema: pa.Schema, folder: Path, stem: str, task: Row
) -> float | None:
    """Write the readings and their sidecars. Returns the first reading's time, if there is one.

    `schema` gives the readings' columns, `stem` begins each file's name, and `task` has the
    sidecar's entries about the paradigm.
    """
    # The device's own channels follow the participant, the session and the standard columns.
    raw_channels = schema.names[len(IDS) + len(STANDARD_COLUMNS["readings"]) :]
    first_s = None
    last_s = 0.0
    count = 0
    intervals = []
    with ExitStack() as stack:
        for readings in _readings(tables, schema):
            times = readings["taken_s"].to_numpy()
            if first_s is None:  # the file is made only once there is a reading for it
                first_s = float(times[0])
                folder.mkdir(parents=True, exist_ok=True)
                file = stack.enter_context((folder / f"{stem}_motion.tsv").open("wb"))
            last_s = float(times[-1])
            count += len(times)
            intervals.append(np.diff(times[::_READINGS_PER_INTERVAL]) / _READINGS_PER_INTERVAL)
            # Fixed-point, because a latency may have neither an exponent nor over six decimals.
            latency = pa.array((times - first_s).round(6)).cast(pa.decimal128(18, 6))
            columns = [readings["hand_x_m"], readings["hand_y_m"], latency]
            columns += [readings[name] for name in raw_channels]
            append_rows(file, columns)
    if first_s is None:
        return None
    sidecar: Row = {"SamplingFrequency": round(sampling_hz(intervals, tables), 1)}
    if last_s > first_s:
        sidecar["SamplingFrequencyEffective"] = (count - 1) / (last_s - first_s)
    sidecar |= {
        "TrackingSystemName": "reachrig",
        "MissingValues": EMPTY,
        "MotionChannelCount": 3 + len(raw_channels),  # the three are x, y and the latency
        "POSChannelCount": 2,
        "LATENCYChannelCount": 1,
        "MiscChannelCount": len(raw_channels),
        "TrackedPointsCount": 1,
    }
    write_json(folder / f"{stem}_motion.json", task | sidecar)
    _write_channels(folder, stem, raw_channels)
    return first_s


def _readings(tables: Tables, schema: pa.Schema) -> Iterator[pa.Table]:
    """Give the session's readings a stretch at a time, each with exactly the schema's columns."""
    for piece in tables.in_pieces(["readings"]):
        if len(piece["readings"]):
            yield conform(piece["readings"], schema)


def _write_channels(folder: Path, stem: str, raw_channels: list[str]) -> None:
    """Write the table that says what each column of the readings is, and its sidecar."""
    names = (
        "name",
        "component",
        "type",
        "tracked_point",
        "units",
        "reference_frame",
        "description",
    )
    channels = [
        ("hand_x", "x", "POS", "hand", "m", "table", "To the right of the start position."),
        ("hand_y", "y", "POS", "hand", "m", "table", "Ahead of the start position."),
        ("latency", EMPTY, "LATENCY", EMPTY, "s", EMPTY, "When the reading was taken."),
        # `CHANNEL` is the sentence that describes any raw channel.
        *((f"raw_{name}", EMPTY, "MISC", "hand", EMPTY, EMPTY, CHANNEL) for name in raw_channels),
    ]
    rows = [dict(zip(names, channel, strict=True)) for channel in channels]
    write_tsv(folder / f"{stem}_channels.tsv", names, rows)
    # "RA_" says that x points right, y anterior (ahead), and that there is no z.
    frame = {"SpatialAxes": "RA_", "RotationRule": "right-hand", "RotationOrder": "ZXY"}
    frame["Description"] = "The plane of the movements, with the start position as its origin."
    write_json(folder / f"{stem}_channels.json", {"reference_frame": {"Levels": {"table": frame}}})
