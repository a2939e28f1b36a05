"""The data dictionary, or codebook: what each column of each table means.

`dictionary` makes the table of that name, which `rig.load` and the exports give. The standard
columns are described here, in `STANDARD_COLUMNS`, whose order is also their order in the tables.
The columns of the trials depend on the paradigm, so their descriptions come from each session's
session.json and from `rig.analysis`. Those of an extra stream, such as EMG, come from the journals.
"""

from collections.abc import Iterable, Mapping

import pyarrow as pa

from rig.analysis import align, kinematics
from rig.engine.streams import StreamField
from rig.paradigm.columns import LEADING_COLUMNS
from rig.paradigm.settings import Column
from rig.store.record import SessionRecord

IDS = LEADING_COLUMNS[:2]  # participant and session
PARADIGM = Column("paradigm", "The paradigm's name.", "text")
SIMULATED = Column("simulated", "1 if a simulated participant did it, and not a person.", "int")
RIG = Column("rig", "The name of the rig that it ran on; 'virtual' in a dry run.", "text")
_TRIAL_COLUMNS = (
    Column("trial", "The trial under way; empty outside any.", "int"),
    Column("attempt", "The attempt at that trial.", "int"),
)
_HAND_COLUMNS = (
    Column("hand_x_m", "The hand, to the right of the start position."),
    Column("hand_y_m", "The hand, ahead of the start position."),
)
# What a column means if it is named after a device's channel, or after a study's question.
CHANNEL = "A raw channel of the device, in its own units."
ANSWER = "The participant's answer to one of the study file's `fields`, such as their age."
# The columns that every session has, by the table's name.
STANDARD_COLUMNS = {
    "samples": (
        Column("t_s", "When the tick began."),
        Column("reading_s", "When the newest reading arrived."),
        *_TRIAL_COLUMNS,
        Column("phase", "The phase of the trial or session.", "text"),
        *_HAND_COLUMNS,
        Column("cursor_x_m", "The cursor's x, seen or not."),
        Column("cursor_y_m", "The cursor's y, seen or not."),
        Column("cursor_visible", "1 if the cursor was to be drawn.", "int"),
        Column("input_x_m", "The x of what is tracked: the moving target, or the disturbance."),
        Column("input_y_m", "The y of what is tracked: the moving target, or the disturbance."),
    ),
    "readings": (
        Column("t_s", "When the reading arrived."),
        *_TRIAL_COLUMNS,
        Column("taken_s", "When it was measured: by the device's clock if it has one, else t_s."),
        Column("device_s", "The device's own time, if it has one."),
        *_HAND_COLUMNS,
    ),
    "frames": (
        Column("flip_s", "When the frame reached the screen."),
        Column("reading_s", "When the reading that it showed arrived."),
        *_TRIAL_COLUMNS,
        Column("cursor_x_m", "The cursor's x in this frame."),
        Column("cursor_y_m", "The cursor's y in this frame."),
        Column("cursor_visible", "1 if this frame showed the cursor.", "int"),
    ),
    "events": (
        Column("t_s", "When it happened."),
        *_TRIAL_COLUMNS,
        Column("name", "What happened.", "text"),
        Column("value", "More about it: text, a number or JSON.", "text"),
    ),
    "sessions": (
        PARADIGM,
        Column("paradigm_hash", "Tells one version of the paradigm's files from another.", "text"),
        Column("day", "The day of the paradigm, from 1.", "int"),
        Column("status", "running, complete, stopped or failed.", "text"),
        SIMULATED,
        RIG,
        Column("pilot", "1 if it was marked as a pilot.", "int"),
        Column("voided", "1 if the experimenter has taken it out of the study.", "int"),
        Column(
            "counted_as_done",
            "1 if it stopped early, but the experimenter let it stand for its day.",
            "int",
        ),
        Column("damaged", "1 if some of its data cannot be read any more.", "int"),
        Column("seed", "The seed of its draws.", "int"),
        Column("started_utc", "When it began.", "text"),
        Column("study", "The study's name, if it ran in one.", "text"),
    ),
}
# The unit that the end of a column's name stands for. The first match counts, so '_m_s' has to
# come before '_s'.
_UNITS = {"_ns_m": "N*s/m", "_x_n": "N", "_y_n": "N", "_m_s2": "m/s^2", "_m_s": "m/s"}
_UNITS |= {"_deg": "deg", "_m": "m", "_s": "s", "_hz": "Hz"}
# The meanings of the columns that `samples` has only with motors, or only with two hands.
_FORCE_DOCS = {
    f"{side}force_{axis}_n": f"The force on {hand} that was last sent to the motors, {way}."
    for side, hand in (("", "the hand"), ("left_", "the left hand"), ("right_", "the right hand"))
    for axis, way in (("x", "to the right"), ("y", "forwards"))
}
_TWO_HAND_DOCS = {
    f"{side}_{column.name}": f"Of the {side} hand: {column.doc}"
    for side in ("left", "right")
    for column in STANDARD_COLUMNS["samples"]
    if column.name.startswith(("hand", "cursor"))
}
_OPTIONAL_SAMPLE_DOCS = _FORCE_DOCS | _TWO_HAND_DOCS
_UNKNOWN_SAMPLE_DOC = "Something more that the engine knew at this tick."
# The columns that every other stream has.
_STREAM_COLUMNS = (Column("t_s", "When it was measured."), *_TRIAL_COLUMNS)
# The description and unit that a journal's header gives for a column, by (table, column).
FieldDocs = dict[tuple[str, str], StreamField]


def unit_of(name: str) -> str | None:
    """The unit in which a column's name ends."""
    return next((unit for end, unit in _UNITS.items() if name.endswith(end)), None)


def meanings(table: str, records: Iterable[SessionRecord], cutoff_hz: float) -> dict[str, str]:
    """What each column of a table means, by the column's name.

    `records` are the sessions' session.json, which describe the recorded columns of the trials.
    `cutoff_hz` is the low-pass filter's cut-off, which the kinematic columns' descriptions name.
    """
    if table != "trials":
        kind = "readings" if table in ("left_readings", "right_readings") else table
        return {
            column.name: column.doc
            for column in (*IDS, *STANDARD_COLUMNS.get(kind, _STREAM_COLUMNS))
        }
    derived = (*IDS, PARADIGM, SIMULATED, RIG, *kinematics.columns(cutoff_hz), *align.COLUMNS)
    docs = {column.name: column.doc for column in derived}
    for side in ("left", "right"):
        docs |= {f"{side}_{column.name}": f"Of the {side} hand: {column.doc}" for column in derived}
    return docs | {column.name: column.doc for record in records for column in record.columns}


def dictionary(
    schemas: Mapping[str, pa.Schema],
    records: Iterable[SessionRecord],
    cutoff_hz: float,
    fields: FieldDocs,
) -> pa.Table:
    """Make a table with one row for each column of some tables.

    `schemas` gives each table's columns and their types, by the table's name. `records` and
    `cutoff_hz` are as for `meanings`.
    """
    rows = []
    for table, schema in schemas.items():
        docs = meanings(table, records, cutoff_hz)
        for column in schema:
            name, field = column.name, fields.get((table, column.name))
            if name in docs:
                unit, doc = unit_of(name), docs[name]
            elif table == "sessions":
                unit, doc = None, ANSWER
            elif field and field.doc:
                unit, doc = field.unit or unit_of(name), field.doc
            elif table == "samples":
                unit, doc = unit_of(name), _OPTIONAL_SAMPLE_DOCS.get(name, _UNKNOWN_SAMPLE_DOC)
            else:
                unit, doc = (field and field.unit) or None, CHANNEL
            rows.append((table, name, _type_name(column.type), unit, doc))
    cells = [pa.array(column, pa.string()) for column in zip(*rows, strict=True)]
    return pa.table(cells, names=["table", "column", "type", "unit", "description"])


def _type_name(kind: pa.DataType) -> str:
    if pa.types.is_string(kind):
        return "text"
    return "int" if pa.types.is_integer(kind) else "float"
