"""Build a session's table of trials from its journals, for `rig.store.tables`.

The table has the columns that the engine recorded, and the kinematics: measures such as the peak
speed, which are worked out afterwards from the hand's low-pass filtered path.

A long session's readings may not fit in memory. So the journals are read a piece at a time, the
hand's path is collected in a temporary file, and the kinematics are worked out for one stretch of
trials at a time.
"""

from collections.abc import Iterable
from contextlib import ExitStack
from math import isnan
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import numpy as np
import pyarrow as pa

from rig.analysis import kinematics
from rig.analysis.align import Array, numbers
from rig.analysis.arrays import float_array, int_array, text_array
from rig.analysis.both_hands import with_kinematics_of_both
from rig.analysis.kinematics import with_kinematics
from rig.analysis.sides import for_each_hand
from rig.engine.records import Row
from rig.paradigm.hands import side_names
from rig.store.dictionary import IDS, PARADIGM, RIG, SIMULATED
from rig.store.journal import as_float_array
from rig.store.record import SessionRecord
from rig.store.rows import add_rows
from rig.store.segments import JournalPiece

STRETCH_S = 1800.0  # the readings of this much of a session are in memory at a time
MARGIN_S = 5.0  # readings are taken this far beyond a stretch, for the kinematics' filter
# The side "" is the hand that the task follows. With two hands, each also has its own stream.
_STREAM_OF_HAND = {"": "readings", "left": "left_readings", "right": "right_readings"}
_PATH_FIELDS = ("taken_s", "hand_x_m", "hand_y_m")  # taken_s is when a reading was measured
_PATH_BYTES_IN_MEMORY = 32 * 2**20  # a longer path goes to the disk
_LARGEST_EXACT_INT = 2**53  # a float holds every whole number up to here


def array_of_inferred_type(cells: list[Any]) -> pa.Array:
    """Make a column whose type was not declared: numbers if every cell is one, else text."""
    filled = [cell for cell in cells if cell is not None]
    if not filled:
        return pa.nulls(len(cells))
    if not all(isinstance(cell, int | float) for cell in filled):
        return text_array(cells)
    if all(isinstance(cell, int) and abs(cell) <= _LARGEST_EXACT_INT for cell in filled):
        return int_array(cells)
    return float_array(cells)


# For each type that a column can declare, the function that makes its cells an Arrow array.
ARRAY_MAKER_OF_TYPE = {
    "float": float_array,
    "int": int_array,
    "text": text_array,
    "any": array_of_inferred_type,
}


def measured_trials(
    record: SessionRecord, pieces: Iterable[JournalPiece], cutoff_hz: float
) -> pa.Table:
    """Make one row for each attempt, with the recorded columns and the kinematics.

    `record` is the session's session.json, `pieces` are its journals' pieces in order, and
    `cutoff_hz` is the cut-off of the low-pass filter.
    """
    rows: list[Row] = []
    rigs: list[str | None] = []  # the name of the rig on which each row was recorded
    rig_of = {segment.journal: segment.rig or None for segment in record.segments}
    with ExitStack() as files:
        hand_paths = {
            side: _HandPathFile(files.enter_context(SpooledTemporaryFile(_PATH_BYTES_IN_MEMORY)))
            for side in _STREAM_OF_HAND
        }
        for piece in pieces:
            add_rows(rows, piece.events)
            rigs += [rig_of.get(piece.header.journal)] * (len(rows) - len(rigs))
            for side, stream in _STREAM_OF_HAND.items():
                if stream in piece.streams:
                    hand_paths[side].add(as_float_array(piece.streams[stream], _PATH_FIELDS))
        table = _recorded_columns(record, rows, rigs)

        def with_kinematics_of_hand(trials: pa.Table, side: str = "") -> pa.Table:
            return with_kinematics(trials, *hand_paths[side].around(trials), cutoff_hz)

        def with_all_measures(trials: pa.Table) -> pa.Table:
            has_two_hands = bool(side_names(trials.column_names))
            if not has_two_hands:
                return with_kinematics_of_hand(trials)
            readings = {side: hand_path.around(trials) for side, hand_path in hand_paths.items()}
            names = {column.name for column in kinematics.columns()}
            # First come the plain columns, such as `peak_speed_m_s`, and then each hand's own.
            return for_each_hand(
                with_kinematics_of_both(trials, readings, cutoff_hz), with_kinematics_of_hand, names
            )

        return pa.concat_tables(map(with_all_measures, _stretches(table))).combine_chunks()


def _suits(cell: object, column_type: str) -> bool:
    """Whether a column of this type can hold the cell. None and NaN are empty cells."""
    if cell is None or column_type not in ("float", "int"):
        return True
    if isinstance(cell, float) and column_type == "int":
        return cell.is_integer() or isnan(cell)
    return isinstance(cell, int | float)


def _recorded_columns(record: SessionRecord, rows: list[Row], rigs: list[str | None]) -> pa.Table:
    """Make a table of the columns that the engine recorded, and of those that name the session."""
    constant = record.cells  # the participant, the session and the day
    columns = {}
    for column in record.columns:
        if column.name in constant:
            cells = [constant[column.name]] * len(rows)
        else:
            cells = [row.get(column.name) for row in rows]
        # A lab's task may have written what its column cannot hold, such as a pair of numbers.
        kind = column.type if all(_suits(cell, column.type) for cell in cells) else "any"
        columns[column.name] = ARRAY_MAKER_OF_TYPE.get(kind, array_of_inferred_type)(cells)
    added = {
        PARADIGM.name: text_array([record.paradigm] * len(rows)),
        SIMULATED.name: int_array([int(record.simulated)] * len(rows)),
        RIG.name: text_array(rigs),
    }
    # The ids come first. If a paradigm has a column with the name of an added one, its own stays.
    ids = {column.name: columns[column.name] for column in IDS}
    added = {name: cells for name, cells in added.items() if name not in columns}
    return pa.table(ids | added | columns)


def _stretches(trials: pa.Table) -> list[pa.Table]:
    """Split the trials by their start times, into tables that each cover STRETCH_S or less."""
    stretch = np.nan_to_num(numbers(trials, "start_s")) // STRETCH_S
    firsts = [0, *(np.flatnonzero(np.diff(stretch)) + 1).tolist()]
    ends = [*firsts[1:], len(trials)]
    return [trials.slice(first, end - first) for first, end in zip(firsts, ends, strict=True)]


class _HandPathFile:
    """The hand's time, x and y over a whole session, kept in a temporary file."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._offsets = [0]  # where each piece begins, and where the last one ends
        self._last_s: list[float] = []  # the latest time in each piece

    def add(self, readings: Array) -> None:
        """Append one piece's readings, whose columns are the time, x and y."""
        if len(readings):
            self._offsets.append(self._offsets[-1] + self._file.write(readings.tobytes()))
            self._last_s.append(readings[:, 0].max())

    def around(self, trials: pa.Table) -> tuple[Array, Array, Array]:
        """The time, x and y of the readings during these trials, and of some before and after."""
        piece_count = len(self._last_s)
        first, end = 0, 0  # the range of pieces to read
        if len(trials) and piece_count:
            begin_s = numbers(trials, "start_s").min() - MARGIN_S
            end_s = numbers(trials, "end_s").max() + MARGIN_S
            first, last = np.searchsorted(self._last_s, (begin_s, end_s))
            # A mouse is silent at rest, so its last position may lie in the piece before.
            first, end = max(first - 1, 0), min(last + 1, piece_count)
        self._file.seek(self._offsets[first])
        data = self._file.read(self._offsets[end] - self._offsets[first])
        t, x, y = np.frombuffer(data).reshape(-1, len(_PATH_FIELDS)).T
        return t, x, y
