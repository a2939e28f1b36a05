"""Small tools with which the report's charts and sentences read a session's trials.

The report keeps trials as a list of rows, each a dictionary from a column's name to its cell, with
None for an empty cell. The functions here take a column out of such rows, choose the measures that
show learning, and divide the trials into blocks and bins.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from rig.analysis.align import Array, means_by
from rig.engine.records import Row
from rig.store.record import ColumnRecord

MAX_SPANS = 40  # the most blocks that a chart shades and names
NO_BLOCK = "(no block)"


class BlockSpan(NamedTuple):
    """The stretch of a chart that one block takes up, from its first trial to its last."""

    name: str
    first: float
    last: float


class PlottedColumn(NamedTuple):
    """A column that is plotted, with its axis's label and the factor to the label's unit."""

    column: str
    label: str
    scale: float = 1.0

    @property
    def is_angle(self) -> bool:
        """Whether it is a direction, whose mean must be taken on the circle."""
        return self.column.endswith("_deg")


HAND_ANGLE = PlottedColumn("hand_angle_deg", "Hand angle (°)")
ANGLE_OF_EACH_HAND = (
    PlottedColumn("left_hand_angle_deg", "Left hand's angle (°)"),
    PlottedColumn("right_hand_angle_deg", "Right hand's angle (°)"),
)
RMS_ERROR = PlottedColumn("rms_error_m", "RMS error (cm)", 100)
LATERAL_ERROR = PlottedColumn("lateral_error_m", "Lateral error (mm)", 1000)
COMPENSATION = PlottedColumn("force_compensation", "Force compensation (%)", 100)
ALIGNED_HAND_ANGLE = PlottedColumn("hand_angle_aligned_deg", "Aligned hand angle (°)")
ALIGNED_LATERAL_ERROR = PlottedColumn("lateral_error_aligned_m", "Aligned lateral error (mm)", 1000)
# For each angle, the aligned one that is drawn in its place.
ALIGNED_ANGLES = {HAND_ANGLE: ALIGNED_HAND_ANGLE} | {
    angle: PlottedColumn(
        angle.column.replace("_deg", "_aligned_deg"), f"Aligned {angle.label.lower()}"
    )
    for angle in ANGLE_OF_EACH_HAND
}


class CellsByColumn(Mapping[str, list[Any]]):
    """Some rows, as a table from which a column's cells are taken only when they are needed."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self._rows = rows
        self._names = set().union(*rows)  # a paradigm may gain columns between sessions

    def __getitem__(self, name: str) -> list[Any]:
        if name not in self._names:
            raise KeyError(name)
        return [row.get(name) for row in self._rows]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def column(rows: Sequence[Row], name: str) -> Array:
    """One column as an array, with NaN where a cell is empty or the paradigm lacks it."""
    return np.array([row.get(name) for row in rows], float)


def plotted_values(rows: Sequence[Row], name: str) -> Array:
    """A measure's column as it is drawn: without a channel trial's lateral error.

    The channel's wall decides that error. Only such a trial has an `expected_curl_ns_m`.
    """
    values = column(rows, name)
    if name.startswith("lateral_error"):
        values[np.isfinite(column(rows, "expected_curl_ns_m"))] = np.nan
    return values


def filled_cells(rows: Iterable[Row], name: str) -> list[Any]:
    """The cells of one column that are not empty."""
    return [cell for row in rows if (cell := row.get(name)) is not None]


def counted_rows(rows: Iterable[Row]) -> list[Row]:
    """The attempts that count as trials."""
    return [row for row in rows if row["counted"]]


def learning_measures(rows: Sequence[Row], columns: Sequence[ColumnRecord]) -> list[PlottedColumn]:
    """The measures that show learning: the main one of each task that these rows come from."""
    built_in = {measure.column: measure for measure in (HAND_ANGLE, RMS_ERROR)}
    names = [entry.name for entry in columns if entry.main]
    if not names:  # a session stored in the first version of the format does not say
        names = [*built_in, *_first_result_of_lab_task(rows, columns)]
    found = [built_in.get(name, PlottedColumn(name, name)) for name in names]
    if "force_limited" in (entry.name for entry in columns):  # only a paradigm with forces has it
        # In a field, the hand comes back to the target, and its angle there shows little.
        has_field = any(filled_cells(rows, "curl_ns_m"))
        has_rotation_or_clamp = any(filled_cells(rows, "rotation_deg")) or filled_cells(
            rows, "clamp_deg"
        )
        if has_field and not has_rotation_or_clamp:
            found = [measure for measure in found if measure != HAND_ANGLE]
        robot_carried_hand = any(filled_cells(rows, "guided"))
        if has_field or not robot_carried_hand:
            found = [LATERAL_ERROR, COMPENSATION, *found]
    if "separate" in filled_cells(rows, "cursors"):
        found += ANGLE_OF_EACH_HAND
    return [measure for measure in found if filled_cells(rows, measure.column)]


def _first_result_of_lab_task(rows: Sequence[Row], columns: Sequence[ColumnRecord]) -> list[str]:
    """The name of the first column of numbers that a lab's own task filled, in a list.

    The list is empty if there is none, or if that task records a built-in measure.
    """
    of_lab_task = [row for row in rows if row["task"] not in ("reach", "track")]
    if filled_cells(of_lab_task, HAND_ANGLE.column) or filled_cells(of_lab_task, RMS_ERROR.column):
        return []
    names = [entry.name for entry in columns]
    # The tasks' results stand between the settings that are always logged and the reward.
    results = columns[names.index("reward_high_deg") + 1 : names.index("rewarded")]
    numbers = (entry.name for entry in results if entry.type in ("float", "int"))
    return [name for name in numbers if filled_cells(of_lab_task, name)][:1]


def block_names(rows: Sequence[Row]) -> list[str]:
    """Each row's block: the innermost, or an outer one where those are too many to show.

    A name follows those of the blocks around it, as in 'training/probe'.
    """
    paths = [(row["block_path"] or NO_BLOCK).split("/") for row in rows]
    names: list[str] = []
    for depth in range(max(map(len, paths), default=0), 0, -1):
        names = ["/".join(path[:depth]) for path in paths]
        span_count = len(list(groupby(names)))
        if span_count <= MAX_SPANS:
            break
    return names


def block_spans(rows: Sequence[Row]) -> list[BlockSpan]:
    """A span for each unbroken stretch of these counted trials that lies in one block."""
    found = []
    for name, run in groupby(zip(block_names(rows), rows, strict=True), lambda pair: pair[0]):
        trials = [row["trial"] for _, row in run]
        found.append(
            BlockSpan("" if name == NO_BLOCK else name.split("/")[-1], trials[0], trials[-1])
        )
    return found


def by_block(rows: Sequence[Row]) -> dict[str, list[Row]]:
    """The rows of each block, by its name."""
    blocks: dict[str, list[Row]] = {}
    for name, row in zip(block_names(rows), rows, strict=True):
        blocks.setdefault(name, []).append(row)
    return blocks


def means_by_key(keys: Array, values: Array, circular: bool = False) -> tuple[Array, Array]:
    """The distinct keys in order, and the mean of each one's filled values.

    With `circular`, the values are angles in degrees, so that 179 and -179 give 180.
    """
    distinct, which = np.unique(keys, return_inverse=True)
    return distinct, means_by(which, values, circular)


def default_bin_size(trials: int) -> int:
    """The number of trials in a bin if the paradigm names none, for about 100 bins at most."""
    return next((size for size in (1, 2, 5, 10, 20, 50) if trials <= 100 * size), trials // 100)


def bin_starts(rows: Sequence[Row], size: int) -> Array:
    """For each row, the first trial of its bin. No bin spans two blocks."""
    starts: list[int] = []
    for _, run in groupby(rows, lambda row: row["block_path"]):
        trials = [row["trial"] for row in run]
        starts += [trial - (trial - trials[0]) % size for trial in trials]
    return np.array(starts, float)


def fired_by_type(rows: Sequence[Row], name: str) -> dict[str, list[Row]]:
    """The rows in which a named event fired, by their trial type. One with no type is under ''."""
    fired: dict[str, list[Row]] = {}
    for row in rows:
        if row.get(f"{name}_s") is not None:
            fired.setdefault(row["type"] or "", []).append(row)
    return dict(sorted(fired.items()))
