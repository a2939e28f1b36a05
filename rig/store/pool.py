"""Treat several sessions as one set of tables, whatever their paradigms and rigs.

`rig.load` and the exports read their sessions through a `Pool`, which finds them and holds the
`Tables` of each. Sessions can differ in their columns, so the functions below it give their tables
common columns before they are stacked. The tables are pyarrow's, which calls a table's list of
column names and types its schema. A header is the beginning of a journal, which lists its streams
and their fields. `STREAM_OF` says which stream a table is made from, as samples from ticks.
"""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow as pa

from rig.analysis.kinematics import CUTOFF_HZ, check_cutoff
from rig.errors import InputError, Option, Place, Remedy
from rig.store.choose import find_sessions
from rig.store.dictionary import IDS, STANDARD_COLUMNS, FieldDocs, dictionary
from rig.store.folder import DAMAGED, INFO, Folder
from rig.store.record import SessionRecord
from rig.store.samples import STANDARD_TABLES, STREAM_OF, column_name, empty_table, other_streams
from rig.store.tables import Tables
from rig.store.trials import ARRAY_MAKER_OF_TYPE, array_of_inferred_type

_log = logging.getLogger("reachrig")
_ID_NAMES = tuple(column.name for column in IDS)


class Pool:
    """The sessions in or below some folders, by participant and then by time.

    `simulated` chooses simulated or real sessions; None takes the real ones unless there are none.
    `include` names kinds of session that are otherwise left out: 'pilot', 'voided' or 'damaged'.
    `cutoff_hz` is the cut-off of the low-pass filter for the kinematic columns.

    The attribute `damaged` says what is wrong with each damaged session that was found, by its
    path, whether or not the session was included.
    """

    def __init__(
        self,
        paths: Iterable[str | PathLike[str]],
        simulated: bool | None = None,
        include: Collection[str] = (),
        cutoff_hz: float = CUTOFF_HZ,
    ) -> None:
        check_cutoff(cutoff_hz)
        paths = list(paths)
        for path in map(Path, paths):
            # A file stands for the folder that it is in. For a study file, that would bring in the
            # sessions of every other study beside it.
            if path.is_file() and not (path.parent / INFO).exists():  # INFO is session.json
                hint = "Give a session's folder, or the data folder."
                raise InputError("This file belongs to no session.", hint, Place(path))
        damaged: dict[Path, str] = {}
        found = find_sessions(paths, simulated, include, damaged)
        self._set_sessions(_without_copies(found, damaged), cutoff_hz, damaged)
        self._takes_damaged = DAMAGED in include
        for folder in self.folders:
            if problem := damaged.get(folder.path):
                _warn_of_damage(folder, problem)

    @classmethod
    def of(cls, folder: Folder, in_memory: bool = False) -> "Pool":
        """Make a pool of exactly this session. With `in_memory`, its folder may then be deleted."""
        pool = cls.__new__(cls)  # without __init__, which would search and choose
        folder = Folder(folder.path.absolute())
        pool._set_sessions([folder], CUTOFF_HZ, {})
        pool._takes_damaged = bool(folder.damage)
        if in_memory:
            pool.tables[0].keep_in_memory()
        return pool

    def _set_sessions(
        self, folders: list[Folder], cutoff_hz: float, damaged: dict[Path, str]
    ) -> None:
        self.folders, self.cutoff_hz, self.damaged = folders, cutoff_hz, damaged
        # Each participant's sessions, by their paths. An earlier day's may hold the baseline.
        by_participant: dict[str, dict[Path, Folder]] = {}
        for folder in folders:
            their_sessions = by_participant.setdefault(folder.record.participant, {})
            their_sessions[folder.path.absolute()] = folder
        self.tables = [
            Tables(folder, cutoff_hz, by_participant[folder.record.participant], self._note_loss)
            for folder in folders
        ]
        # A loop over the pool calls this after each session. Replace it to show progress.
        self.on_read: Callable[[Tables], object] = lambda tables: None

    def _note_loss(self, folder: Folder, problem: str) -> None:
        """Refuse a session that lacks data when it is read, unless damaged ones were asked for.

        It may have been moved since it was found. Or a failing disk may have spoilt a journal and
        left its size and time alone, so that the cache vouched for it.
        """
        if folder.path in self.damaged:
            return
        if not self._takes_damaged:
            remedy = Remedy(
                "If it has just been moved or relabelled, load the sessions again. Otherwise "
                "restore it from a backup, move it away, or take what is left with {}.",
                Option("include", DAMAGED),
            )
            raise InputError(problem, remedy, Place(folder.path))
        self.damaged[folder.path] = problem
        _warn_of_damage(folder, problem)

    def __iter__(self) -> Iterator[Tables]:
        """Give one session at a time: each is dropped from memory when the next is asked for."""
        for tables in self.tables:
            yield tables
            self.on_read(tables)
            tables.release()

    def streams(self) -> list[str]:
        """The names of the sessions' extra streams, such as 'emg', which become tables too."""
        return other_streams(header for tables in self.tables for header in tables.headers)

    def schema(self, name: str, among: Iterable[Tables] | None = None) -> pa.Schema:
        """The columns of the named table (not `trials`), in all sessions or just in `among`."""
        schemas = [pa.schema(dict.fromkeys(_ID_NAMES, pa.string()))]
        if name in STANDARD_TABLES:
            schemas.append(empty_table(name).schema)
        for tables in among or self.tables:
            for header in tables.headers:
                if STREAM_OF.get(name, name) in header.streams:
                    schemas.append(empty_table(name, header).schema)
        return common_schema(schemas)

    def sessions(self) -> pa.Table:
        """Make the table that has one row for each session."""
        records = [folder.record for folder in self.folders]
        # Every other column is the key of the same name in session.json.
        computed: dict[str, list[Any]] = {
            "rig": [", ".join(record.rigs) or None for record in records],
            DAMAGED: [folder.path in self.damaged for folder in self.folders],
        }
        table = {}
        for column in (*IDS, *STANDARD_COLUMNS["sessions"]):
            cells = computed.get(column.name) or [getattr(r, column.name) for r in records]
            table[column.name] = ARRAY_MAKER_OF_TYPE[column.type](cells)
        for name in dict.fromkeys(name for r in records for name in r.participant_fields):
            cells = [record.participant_fields.get(name) for record in records]
            table[f"participant_{name}"] = array_of_inferred_type(cells)
        return pa.table(table)

    def dictionary(self, schemas: Mapping[str, pa.Schema]) -> pa.Table:
        """Make the table that explains each column of these tables."""
        table_of = {stream: table for table, stream in STREAM_OF.items()}
        fields: FieldDocs = {}
        for tables in self.tables:
            for header in tables.headers:
                for stream in header.streams.values():
                    table = table_of.get(stream.name, stream.name)
                    for field in stream.fields:
                        fields[table, column_name(field.name)] = field
        records = [folder.record for folder in self.folders]
        return dictionary(schemas, records, self.cutoff_hz, fields)


def _warn_of_damage(folder: Folder, problem: str) -> None:
    _log.warning("Taken as far as it can be read: %s: %s", folder.path, problem)


def _without_copies(found: list[Folder], damaged: Collection[Path]) -> list[Folder]:
    """Keep one copy of each session, so that a backup below the data folder does not count twice.

    A whole copy is preferred to a damaged one, and then a longer one to a shorter.
    """
    copies: dict[tuple[str, str, str], list[Folder]] = {}
    for folder in found:
        record = folder.record
        key = (record.participant, record.started_utc, record.session)
        copies.setdefault(key, []).append(folder)

    def preference(folder: Folder) -> tuple[bool, int]:
        size = sum(path.stat().st_size for path in folder.journal_files())
        return folder.path not in damaged, size

    chosen = []
    for _, same in sorted(copies.items()):
        if len(same) > 1:
            same.sort(key=preference, reverse=True)
        chosen.append(same[0])
        for folder in same[1:]:
            _log.warning("Left out, as a copy of another session: %s", folder.path)
    return chosen


def common_schema(schemas: Iterable[pa.Schema]) -> pa.Schema:
    """The columns of all these schemas, each with a type that holds every one's cells.

    Numbers that meet text become text. A column that no session filled is one of floats.
    """
    types: dict[str, pa.DataType] = {}
    seen: list[pa.Schema] = []
    for schema in schemas:
        if schema in seen:
            continue
        seen.append(schema)
        for field in schema:
            types[field.name] = _wider(types.get(field.name, field.type), field.type)
    empty = pa.null()  # the type of a column in which no cell is filled
    return pa.schema(
        {name: pa.float64() if kind == empty else kind for name, kind in types.items()}
    )


def _wider(one: pa.DataType, other: pa.DataType) -> pa.DataType:
    """The type that can hold the cells of both of these types."""
    if one in (other, pa.null()):
        return other
    if other == pa.null():
        return one
    return pa.string() if pa.string() in (one, other) else pa.float64()


def joined(parts: Sequence[pa.Table]) -> pa.Table:
    """Put several sessions' trials one below another."""
    schema = common_schema(part.schema for part in parts)
    # Neighbours mostly have the same columns, and are then converted in one go.
    runs = (pa.concat_tables(run) for _, run in groupby(parts, key=lambda part: part.schema))
    return pa.concat_tables(conform(run, schema) for run in runs)


def conform(table: pa.Table, schema: pa.Schema, record: SessionRecord | None = None) -> pa.Table:
    """Give `table` exactly the columns and types of `schema`.

    A column that it lacks is left empty. But if a session's session.json is given as `record`, the
    columns `participant` and `session` are filled from that.
    """
    if table.schema == schema:
        return table
    present, columns = set(table.column_names), []
    for field in schema:
        if field.name in present:
            column = table[field.name]
            same = column.type == field.type
            columns.append(column if same else column.cast(field.type, safe=False))
        elif record and field.name in _ID_NAMES:
            columns.append(pa.repeat(getattr(record, field.name), len(table)))
        else:
            columns.append(pa.nulls(len(table), field.type))
    return pa.table(columns, schema=schema)
