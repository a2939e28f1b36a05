"""Stored sessions as pandas DataFrames: the `Sessions` object that `rig.load` returns.

The reading is done by a `Pool`, which holds each session's `Tables`. Those give pyarrow tables,
which are stacked and converted here. A schema is pyarrow's list of a table's columns and types.
"""

import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rig.analysis.kinematics import CUTOFF_HZ
from rig.errors import InputError, suggest
from rig.store.folder import AnySession, Folder, one_session
from rig.store.pool import Pool, conform, joined
from rig.store.samples import STANDARD_TABLES
from rig.store.tables import TABLES, Tables


class Sessions:
    """One session or several, as `rig.load` returns them. A table is read when it is first used.

    `simulated` chooses simulated or real sessions; by default, real ones are taken if there are
    any. `include` names kinds of session that are otherwise left out, such as 'pilot'. `cutoff_hz`
    is the cut-off of the low-pass filter behind the kinematic measures.
    """

    def __init__(
        self,
        paths: Iterable[str | PathLike[str]],
        simulated: bool | None = None,
        include: Collection[str] = (),
        cutoff_hz: float | None = None,
    ) -> None:
        # The samples are read later, when the script may have changed its working folder.
        paths = [Path(path).absolute() for path in paths]
        self.pool = Pool(paths, simulated, include, CUTOFF_HZ if cutoff_hz is None else cutoff_hz)

    @classmethod
    def of(cls, folder: AnySession, in_memory: bool = False) -> "Sessions":
        """Load exactly this session. With `in_memory`, its folder may then be deleted."""
        sessions = cls.__new__(cls)  # without __init__, which would search and choose
        sessions.pool = Pool.of(one_session(folder), in_memory)
        return sessions

    def __repr__(self) -> str:
        people = len({folder.record.participant for folder in self.folders})
        return f"<{len(self.folders)} session(s) of {people} participant(s): {', '.join(TABLES)}>"

    @property
    def folders(self) -> list[Folder]:
        """The sessions' folders, by participant and then by time."""
        return self.pool.folders

    @property
    def info(self) -> dict[str, Any]:
        """The first session's session.json."""
        return self.folders[0].info

    @cached_property
    def trials(self) -> pd.DataFrame:
        """One row for each attempt."""
        return _to_pandas(self._trials)

    @cached_property
    def samples(self) -> pd.DataFrame:
        """One row for each tick of the loop."""
        return self.read("samples")

    @cached_property
    def readings(self) -> pd.DataFrame:
        """One row for each reading that the device sent."""
        return self.read("readings")

    @cached_property
    def frames(self) -> pd.DataFrame:
        """One row for each flip of the screen."""
        return self.read("frames")

    @cached_property
    def events(self) -> pd.DataFrame:
        """One row for each phase change, key, marker, note and fault."""
        return self.read("events")

    @cached_property
    def streams(self) -> Mapping[str, pd.DataFrame]:
        """Any other recorded stream by its name, as in `streams["emg"]`."""
        return _Streams(self)

    @cached_property
    def sessions(self) -> pd.DataFrame:
        """One row for each session."""
        return _to_pandas(self.pool.sessions())

    @cached_property
    def dictionary(self) -> pd.DataFrame:
        """One row for each column of the other tables."""
        schemas = {"trials": self._trials.schema}
        for name in (*STANDARD_TABLES, *self.streams):
            schemas[name] = self.pool.schema(name)
        schemas["sessions"] = self.pool.sessions().schema
        return _to_pandas(self.pool.dictionary(schemas))

    def read(
        self,
        table: str = "samples",
        *,
        participants: str | Iterable[str] | None = None,
        sessions: str | Iterable[str] | None = None,
        trials: int | Iterable[int] | None = None,
        columns: str | Iterable[str] | None = None,
    ) -> pd.DataFrame:
        """Read a part of `samples`, `readings`, `frames`, `events` or another stream.

        Each argument is one value or several, and takes all if it is left out. Only the chosen
        sessions are opened, and only the chosen rows and columns are kept in memory.
        `participant`, `session`, `trial` and `attempt` always come along.
        """
        if table not in STANDARD_TABLES and table not in self.streams:
            known = [*STANDARD_TABLES, *self.streams]
            raise InputError(f"'{table}' is not a table of samples.", suggest(table, known))
        chosen = _choose(self.pool.tables, "participant", participants)
        chosen = _choose(chosen, "session", sessions)
        schema = self.pool.schema(table, chosen if table in STANDARD_TABLES else None)
        if columns is not None:
            schema = _with_only_columns(schema, _as_list(columns))
        trial_numbers = None if trials is None else pa.array(_as_list(trials), pa.int32())
        parts = [schema.empty_table()]
        for tables in chosen:
            for stretch in tables.in_pieces([table]):
                if (rows := stretch.get(table)) is None:
                    continue
                if trial_numbers is not None:
                    rows = rows.filter(pc.is_in(rows["trial"], trial_numbers))
                # `conform` gives the rows the schema's columns, and fills in whose they are.
                parts.append(conform(rows, schema, tables.folder.record))
        return _to_pandas(pa.concat_tables(parts))

    @cached_property
    def _trials(self) -> pa.Table:
        """All the sessions' trials as one pyarrow table. Reading them gives their warnings."""
        parts = []
        for tables in self.pool:
            parts.append(tables.trials)
            for warning in tables.warnings():
                warnings.warn(warning, stacklevel=5)  # 5 names the line in the user's script
        for path, problem in self.pool.damaged.items():
            warnings.warn(f"{path}: {problem}", stacklevel=5)
        return joined(parts)


class _Streams(Mapping[str, pd.DataFrame]):
    """The sessions' other streams. Each is read when it is first used."""

    def __init__(self, sessions: Sessions) -> None:
        self._sessions, self._names = sessions, sessions.pool.streams()
        self._read: dict[str, pd.DataFrame] = {}

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._names:
            raise KeyError(f"No session has a stream '{name}'. {suggest(name, self._names)}")
        if name not in self._read:
            self._read[name] = self._sessions.read(name)
        return self._read[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"<streams: {', '.join(self._names) or 'none'}>"


def _as_list(argument: Any) -> list[Any]:
    """Make a list of an argument that may be one value or several."""
    return (
        list(argument)
        if isinstance(argument, Iterable) and not isinstance(argument, str)
        else [argument]
    )


def _choose(among: list[Tables], key: str, wanted: str | Iterable[str] | None) -> list[Tables]:
    """Keep the sessions whose `key`, which is 'participant' or 'session', has a wanted value."""
    if wanted is None:
        return among
    names = set(_as_list(wanted))
    known = [getattr(tables.folder.record, key) for tables in among]
    if unknown := names.difference(known):
        name = min(unknown, key=str)
        raise InputError(f"There is no {key} {name!r} here.", suggest(str(name), known))
    return [tables for tables, name in zip(among, known, strict=True) if name in names]


def _with_only_columns(schema: pa.Schema, columns: Sequence[str]) -> pa.Schema:
    """Keep these columns of a schema, and those that say whose row it is and from which trial."""
    for name in columns:
        if name not in schema.names:
            raise InputError(f"There is no column '{name}'.", suggest(name, schema.names))
    names = dict.fromkeys(["participant", "session", "trial", "attempt", *columns])
    return pa.schema(schema.field(name) for name in names)


def _to_pandas(table: pa.Table) -> pd.DataFrame:
    frame: pd.DataFrame = table.to_pandas()
    return frame
