"""Read sessions, table files and data frames into one table of trials.

`read_trials` does this for `fit`, `analyze` and `summarize`. Table files and data frames may come
from any program, so `_read_tables` checks them and gives them the standard columns, which are those
that reachrig knows by name. The user's *mapping* says which of a table's columns holds a standard
one, as in {'hand_angle_deg': 'theta'}, or '-theta' to reverse its sign. Other columns are kept as
they are. `_read_stored` reads reachrig's own sessions.

Every row gets a `clock_s`, which is the time of its go cue, counted through all the days.
"""

import logging
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from rig.errors import InputError, Place, suggest
from rig.files.tables import column_name, read_table
from rig.fit.clocks import day_starts, warn_of_unclear_clock
from rig.fit.columns import (
    STANDARD_COLUMNS,
    refuse_unclear_rotations,
    require_columns,
    with_standard_names,
    with_standard_types,
)
from rig.fit.lookalikes import refuse_lookalikes
from rig.fit.participants import missing_columns, participants_table_in, with_participants
from rig.fit.series import numbers
from rig.fit.sessions import read_sessions, with_traces
from rig.fit.sides import of_chosen_hand
from rig.store.folder import INFO, folders_below
from rig.store.load import Sessions
from rig.store.pool import Pool
from rig.store.record import SessionRecord
from rig.store.rows import TRIALS_CSV
from rig.study.file import data_folder

Source = str | PathLike[str] | pd.DataFrame | Sessions
# What is assumed of a table that lacks each of these columns.
_ASSUMED = {
    "trial": "the rows are in order",
    "day": "it is all one day",
    "target_deg": "there is one target",
    "clamp_deg": "no cursor was clamped",
    "feedback": "the cursor was always seen",
}
_log = logging.getLogger("reachrig")


class ReadTrials(NamedTuple):
    """The trials of all the inputs, and a note for each table on what was used and assumed."""

    trials: pd.DataFrame
    notes: list[str]
    records: list[SessionRecord]  # the session.json of each stored session among the inputs
    files: list[Path]  # the tables that were read


class _ReadOptions(NamedTuple):
    """What `read_trials` is asked to find in every input. The fields are its arguments."""

    needs: Mapping[str, Collection[str]]
    mapping: dict[str, str]  # its `columns`, once they have been checked
    accounted_for: Collection[str]
    with_samples: bool
    participants: Path | None


def read_trials(
    inputs: Source | Sequence[Source],
    needs: Mapping[str, Collection[str]],
    *,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
    include: Collection[str] = (),
    accounted_for: Collection[str] = (),
    with_samples: bool = False,
    participants: Path | None = None,
) -> ReadTrials:
    """Read every input. Each row gets a participant, session, paradigm, day and `clock_s`.

    `needs` lists the columns that each model or measure must have. `columns` is the user's mapping,
    `sheet` names a workbook's sheet, and `include` names kinds of session that are otherwise left
    out. `accounted_for` lists other columns that the user has named, such as those to group by.
    `with_samples` puts each tracking trial's samples in a `trace` cell. A study file stands for its
    data folder.

    A named column that the trials lack comes from the `participants` table, by default the one
    beside them, or from the fields that a study asked of each participant.
    """
    needed = [name for of_one in needs.values() for name in of_one]
    mapping = _checked_mapping(columns or {}, [*accounted_for, *needed])
    options = _ReadOptions(needs, mapping, accounted_for, with_samples, participants)

    sources = _list_sources(inputs)
    frames = [source for source in sources if isinstance(source, pd.DataFrame)]
    paths = [_within_export(data_folder(Path(s))) for s in sources if isinstance(s, str | PathLike)]
    stored = [path for path in paths if _is_session(path)]
    files = [path for path in paths if path not in stored]
    tables, notes, files_read = _read_tables(frames, files, sheet, options)

    pools = [source.pool for source in sources if isinstance(source, Sessions)]
    if stored:
        pools.append(Pool(stored, include=include))
    sessions, records = _read_stored(pools, options)

    everything = tables | sessions
    _keep_people_apart(everything, {name: name for name in tables})
    return ReadTrials(_joined(list(everything.values())), notes, records, files_read)


def _list_sources(inputs: Source | Sequence[Source]) -> Sequence[Source]:
    """The inputs as a list, whether one was given or several."""
    return [inputs] if isinstance(inputs, str | PathLike | pd.DataFrame | Sessions) else inputs


def _read_tables(
    frames: list[pd.DataFrame], files: list[Path], sheet: str | None, options: _ReadOptions
) -> tuple[dict[str, pd.DataFrame], list[str], list[Path]]:
    """Read data frames and table files.

    Returns each one's trials by its name, a note on each, and all the files that were read.
    """
    files = list({path.resolve(): path for path in files}.values())
    # A folder's table of participants holds no trials, unless nothing else was given.
    participants_files = {
        folder: participants_table_in(folder) for folder in {path.parent for path in files}
    }
    files = [path for path in files if path != participants_files[path.parent]] or files
    if sheet and not files:
        raise InputError("A sheet is named, but no input is a workbook.", "Leave the sheet out.")
    # By name: each table as it was read, its mapping, and the place that its errors name.
    raw_tables = {
        f"data{number}" if len(frames) > 1 else "data": (frame, options.mapping, Place())
        for number, frame in enumerate(frames, 1)
    }
    file_of = dict(zip(_distinct_names(files, taken=raw_tables), files, strict=True))
    for name, path in file_of.items():
        raw_tables[name] = _read_file(path, options.mapping, sheet)

    tables, notes = {}, []
    for name, (frame, mapping, place) in raw_tables.items():
        table = _checked_table(frame, options._replace(mapping=mapping), place)
        note = _note(name, table, mapping)
        table = with_default_columns(table, name)
        if any("go_s" in columns for columns in options.needs.values()):
            warn_of_unclear_clock(table)
        participants_file = options.participants
        if not participants_file and name in file_of:
            participants_file = participants_files[file_of[name].parent]
        if participants_file:
            files.append(participants_file)
            if missing := missing_columns(table, options.accounted_for):
                id_column = mapping.get("participant", "")
                table, added = with_participants(table, participants_file, missing, id_column)
                note += f" Took {', '.join(added)} from {participants_file.name}." if added else ""
        notes.append(note)
        tables[name] = with_traces(None, table) if options.with_samples else table
    return tables, notes, files


def _read_stored(
    pools: list[Pool], options: _ReadOptions
) -> tuple[dict[str, pd.DataFrame], list[SessionRecord]]:
    """Read stored sessions. Returns each one's trials by its folder, and their records."""
    needs = {} if options.with_samples else options.needs
    sessions = _trials_of_sessions(pools, options.mapping, needs, options.with_samples)
    records = {str(folder.path): folder.record for pool in pools for folder in pool.folders}
    for name, table in sessions.items():
        record = records[name]
        sessions[name] = _with_participant_columns(
            table, record, options.accounted_for, options.participants
        )
    _keep_people_apart(sessions, _data_folders(sessions))
    return sessions, [records[name] for name in sessions]


def _with_participant_columns(
    trials: pd.DataFrame,
    record: SessionRecord,
    wanted: Collection[str],
    participants_file: Path | None,
) -> pd.DataFrame:
    """Add the wanted columns that a session's trials lack.

    They come from the table of participants, or else from what the study asked of the person.
    """
    if participants_file and (missing := missing_columns(trials, wanted)):
        trials = with_participants(trials, participants_file, missing)[0]
    fields = {column_name(name): cell for name, cell in record.participant_fields.items()}
    for name in map(column_name, missing_columns(trials, wanted)):
        if (field := name.removeprefix("participant_")) in fields:
            trials = trials.assign(**{name: fields[field]})
    return trials


def _data_folders(sessions: Collection[str]) -> dict[str, str]:
    """Name the data folder of each session, which lies in its participant's folder."""
    above = {name: Path(name).resolve().parent.parent for name in sessions}
    distinct = list(dict.fromkeys(above.values()))
    names = dict(zip(distinct, _distinct_names(distinct, taken=()), strict=True))
    return {name: names[folder] for name, folder in above.items()}


def _checked_table(frame: pd.DataFrame, options: _ReadOptions, place: Place) -> pd.DataFrame:
    """Check another program's table, and give it the standard names and types."""
    needs, mapping = options.needs, options.mapping
    # If both hands have columns, `of_chosen_hand` keeps the one that the mapping names.
    table = with_standard_names(of_chosen_hand(frame, mapping, needs, place), mapping, place)
    not_to_look_for = list(mapping)
    if "clamped" in (*mapping, *table.columns):
        not_to_look_for.append("clamp_deg")
    if options.with_samples:  # these columns matter only to a reach
        not_to_look_for += ["rotation_deg", "clamp_deg", "feedback", "target_deg", "hand_angle_deg"]
    mapped = [column.removeprefix("-") for column in mapping.values()]
    # A lookalike is a column that seems to be a missing standard one, under another name.
    refuse_lookalikes(table, not_to_look_for, [*mapped, *options.accounted_for], place)
    require_columns(table, needs, place)
    table = with_standard_types(table, place)
    if any("rotation_deg" in columns for columns in needs.values()):
        refuse_unclear_rotations(table, place)
    return table


def _trials_of_sessions(
    pools: list[Pool],
    mapping: Mapping[str, str],
    needs: Mapping[str, Collection[str]],
    with_samples: bool,
) -> dict[str, pd.DataFrame]:
    """Each session's trials, by its folder. Those of another task are left out."""
    tables, unsuited = {}, []
    for pool in pools:
        for trials, place in read_sessions(pool, with_samples):
            trials = of_chosen_hand(trials, mapping, needs, place)
            try:
                trials = with_standard_names(trials, mapping, place)
                require_columns(trials, needs, place)
            except InputError as error:
                unsuited.append(error)
                continue
            tables[str(place.file)] = with_default_columns(with_standard_types(trials, place), "")
    if unsuited and not tables:
        raise unsuited[0]
    for reason in unsuited:
        _log.warning("Left out: %s: %s", reason.place.file, reason.problem)
    return tables


def with_default_columns(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """Add `participant`, `session`, `paradigm`, `day` and `clock_s` to a table that lacks them.

    `name` stands in for the participant and the session.
    """
    defaults = {"participant": name, "session": name, "paradigm": ""}
    table = table.assign(**{key: value for key, value in defaults.items() if key not in table})
    table = table.assign(day=numbers(table, "day", 1))
    if "clock_s" not in table:
        table = table.assign(clock_s=day_starts(table) + numbers(table, "go_s"))
    return table


def _checked_mapping(columns: Mapping[str, str], also_allowed: Collection[str]) -> dict[str, str]:
    """Tidy the user's mapping, and refuse a key that is neither standard nor `also_allowed`."""
    mapping = {
        column_name(standard): str(users_name or "").strip()
        for standard, users_name in columns.items()
    }
    known = {*STANDARD_COLUMNS, *map(column_name, also_allowed)}
    for standard in mapping:
        if standard not in known:
            problem = (
                f"'{standard}' is not one of our columns. Ours comes first, and then the table's."
            )
            raise InputError(problem, suggest(standard, STANDARD_COLUMNS))
    return mapping


def _within_export(path: Path) -> Path:
    """The table of trials in a folder that holds one and no session, or else the path itself."""
    for ending in (".parquet", ".csv", ".tsv", ".xlsx"):
        if (path / f"trials{ending}").exists() and not any(folders_below(path)):
            return path / f"trials{ending}"
    return path


def _is_session(path: Path) -> bool:
    """Whether the path means stored sessions, and not a table. An absent one is refused."""
    if not path.exists():
        raise InputError("There is no such file or folder.", "Check the name.", Place(path))
    if path.is_dir():
        return True
    # One of a session's own files, session.json (`INFO`) or trials.csv, stands for the session.
    return path.name in (INFO, TRIALS_CSV) and (path.parent / INFO).exists()


def _distinct_names(files: list[Path], taken: Collection[str]) -> list[str]:
    """Name each file by its stem, or by as much of its path as tells it from the others."""
    stems = Counter([*taken, *(path.stem for path in files)])
    if all(count == 1 for count in stems.values()):
        return [path.stem for path in files]
    paths = [path.resolve().parts for path in files]
    depth = 1
    while len({parts[-depth:] for parts in paths}) < len(paths):
        depth += 1
    return [Path(*parts[-depth:]).as_posix() for parts in paths]


def _read_file(
    path: Path, mapping: dict[str, str], sheet: str | None
) -> tuple[pd.DataFrame, dict[str, str], Place]:
    """Read a table file.

    Returns its cells, the mapping with any column numbers replaced by names, and the file and line
    of its header.
    """
    if path.suffix.lower() == ".parquet":
        try:
            return pd.read_parquet(path), mapping, Place(path)
        except (OSError, ValueError):
            problem = "This cannot be read as a Parquet file."
            raise InputError(problem, "Export it again.", Place(path)) from None
    unsigned = {
        standard: users_name.removeprefix("-")
        for standard, users_name in mapping.items()
        if users_name
    }
    table = read_table(path, {*STANDARD_COLUMNS, *map(column_name, unsigned.values())}, sheet=sheet)
    named = {
        standard: mapping[standard].replace(users_name, table.find(users_name) or users_name)
        for standard, users_name in unsigned.items()
    }
    frame = pd.DataFrame(table.rows, table.lines, table.columns, dtype=str)
    return frame, mapping | named, Place(path, table.header_line)


def _note(name: str, table: pd.DataFrame, mapping: Mapping[str, str]) -> str:
    """Say which of a table's columns are read, and what stands in for those that it lacks."""
    used = [
        f"{mapping[standard]} as {standard}" if mapping.get(standard) else standard
        for standard in STANDARD_COLUMNS
        if standard in table
    ]
    assumed = [text for standard, text in _ASSUMED.items() if standard not in table]
    if "participant" not in table:
        assumed.insert(0, "it is all one person")
    note = f"{name}: used {', '.join(used)}."
    return f"{note} Assumed that {'; '.join(assumed)}." if assumed else note


def _keep_people_apart(tables: dict[str, pd.DataFrame], origins: Mapping[str, str]) -> None:
    """Rename participants, within `tables`, whose id and day come in two sources.

    Two experiments may each have a participant 1, and only a person's different days may be joined.
    So such an id gets its source's name in front, as in 'exp2/1'. `origins` names the source of
    each table that may be renamed, which is its file or its data folder.
    """
    tables_without_origin = len(tables) - len(origins)  # each is an origin of its own
    if len(set(origins.values())) + tables_without_origin < 2:
        return
    days: dict[str, set[tuple[str, str, float]]] = {}  # each origin's participant, paradigm and day
    for name, table in tables.items():
        distinct = table[["participant", "paradigm", "day"]].drop_duplicates()
        days.setdefault(origins.get(name, name), set()).update(distinct.itertuples(index=False))
    counts = Counter(day for of_origin in days.values() for day in of_origin)
    shared = {
        origin: {day[0] for day in of_origin if counts[day] > 1}
        for origin, of_origin in days.items()
    }
    for name, origin in origins.items():
        who = tables[name]["participant"]
        renamed_ids = who.mask(who.isin(shared[origin]), f"{origin}/" + who)
        tables[name] = tables[name].assign(participant=renamed_ids)


def _joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Join all the tables. Simulated trials are left out if there are real ones."""
    if not any(map(len, tables)):
        raise InputError("There are no trials here.", "Give sessions, or a table with trials.")
    trials = pd.concat([table for table in tables if len(table)], ignore_index=True)
    simulated = numbers(trials, "simulated", 0) == 1
    if simulated.any() and not simulated.all():
        _log.warning("Left out: %d simulated trials, as there are real ones.", simulated.sum())
        trials = trials[~simulated]
    return trials
