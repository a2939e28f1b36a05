"""Export to BIDS, the Brain Imaging Data Structure: a standard layout of folders for shared data.

Each session gets a folder such as sub-P01/ses-01, with its trials under beh/ (behaviour) and the
device's readings under motion/. `_README` below lists the files. Each table has a *sidecar*: a JSON
file of the same name that explains its columns. The shared part of their names is the *stem*.

BIDS also has *events files*, which give each attempt's onset and duration on some other recording's
clock. One is written for the readings, and one for each scanner run, in seconds from the run's
first trigger. The other `bids_` modules write the readings, other signals and the table of
participants.
"""

from collections import Counter
from collections.abc import Collection, Iterable
from importlib.metadata import version
from pathlib import Path

import pyarrow as pa

from rig.engine.records import RUN_ENDS_S, Event, Row
from rig.export.bids_files import sidecar_entries, write_json, write_tsv
from rig.export.bids_motion import write_motion
from rig.export.bids_participants import write_participants
from rig.export.bids_physio import write_physio
from rig.export.text import ascii_only, distinct_names
from rig.store.dictionary import meanings
from rig.store.pool import Pool
from rig.store.samples import other_streams
from rig.store.tables import Tables

# Patterns that match every file that this format writes.
FILES = (
    *("README", "dataset_description.json", "participants.tsv", "participants.json"),
    *("sub-*/sub-*_sessions.*", "sub-*/ses-*/beh/*", "sub-*/ses-*/motion/*"),
)
BIDS_VERSION = "1.10.0"
# Columns to which BIDS gives a meaning of its own.
_RESERVED = ("onset", "duration", "trial_type", "response_time", "stim_file", "channel", "HED")
# The columns with which an events file begins, and what each means here.
_EVENT_COLUMNS = {
    "onset": "The flip that showed the target; if none did, when it was due or the attempt began.",
    "duration": "Until the attempt's feedback, or its report, ended.",
    "trial_type": "The trial type; without one the block; without one the task.",
    "response_time": "From the go cue to leaving the start circle.",
}
# Columns of session time. An events file gives them on its own clock, under these names.
_RENAMED_TIMES = {
    "go_s": "go_onset",
    "movement_start_s": "movement_onset",
    "movement_end_s": "movement_offset",
    "feedback_s": "feedback_onset",
    "kinematic_onset_s": "kinematic_onset",
    "peak_speed_time_s": "peak_speed_onset",
}
_NOT_IN_EVENTS_FILES = (
    "start_s",
    "onset_s",
    "end_s",
    "due_s",
    "trigger_s",
    "reaction_time_s",
    *_RENAMED_TIMES,
)
_README = """\
Hand movements recorded with reachrig{simulated}.

participants.tsv and each sessions.tsv give the ids and folders behind the labels.
beh/*_beh.tsv has one row for each attempt; those with counted = 1 make up the schedule.
beh/*_run-N_events.tsv has the attempts of scanner run N, in seconds from its first trigger.
beh/*_physio.tsv.gz has any other recorded signal, with its times on the clock of *_beh.tsv.
motion/*_motion.tsv has the device's readings, unfiltered. Take their times from the latency
channel: a mouse or pen sends nothing at rest, and a resumed session has a gap.
motion/*_events.tsv has the attempts, in seconds from the first of those readings.

Positions are metres from the start position, x to the right and y away from the body.
Angles are degrees, counter-clockwise positive as seen from above.
"""


def labels(names: Iterable[str]) -> dict[str, str]:
    """Give each name a BIDS label: the form, of only letters and digits, that a file's name takes.

    Some systems ignore letter case in file names, so any two labels differ by more than that.
    """
    return distinct_names(names, ascii_only, str.lower)


def write(pool: Pool, folder: Path, names: Collection[str]) -> None:
    """Write a BIDS data set. It has the trials, and those other tables that are named."""
    sessions = pool.sessions().to_pylist()
    subjects = labels(row["participant"] for row in sessions)
    tasks = labels(row["paradigm"] for row in sessions)
    counts: Counter[str] = Counter()  # of each participant's sessions so far
    for tables, row in zip(pool, sessions, strict=True):
        subject = f"sub-{subjects[row['participant']]}"
        counts[subject] += 1
        row["session_id"] = session = f"ses-{counts[subject]:02}"
        stem = f"{subject}_{session}_task-{tasks[row['paradigm']]}"
        readings_schema = pool.schema("readings", [tables]) if "readings" in names else None
        _write_session(tables, folder / subject / session, stem, readings_schema)
        # Each journal's header describes its streams. The "other" ones are signals such as EMG.
        streams = {
            name: stream for header in tables.headers for name, stream in header.streams.items()
        }
        for name, label in labels(other_streams(tables.headers)).items():
            if name in names:
                path = folder / subject / session / "beh" / f"{stem}_recording-{label}"
                write_physio(tables, streams[name], path)
    descriptions = meanings("sessions", (), pool.cutoff_hz)
    for participant, label in subjects.items():
        of_participant = [row for row in sessions if row["participant"] == participant]
        stem = f"sub-{label}/sub-{label}_sessions"
        write_tsv(folder / f"{stem}.tsv", ["session_id", *descriptions], of_participant)
        write_json(folder / f"{stem}.json", sidecar_entries(descriptions))
    write_participants(folder, [session.record for session in pool.folders], subjects)
    description = {
        "Name": ", ".join(sorted(tasks)),
        "BIDSVersion": BIDS_VERSION,
        "DatasetType": "raw",
        "GeneratedBy": [{"Name": "reachrig", "Version": version("reachrig")}],
    }
    write_json(folder / "dataset_description.json", description)
    simulated = ", from simulated participants" if sessions[0]["simulated"] else ""
    (folder / "README").write_bytes(_README.format(simulated=simulated).encode())


def _write_session(
    tables: Tables, folder: Path, stem: str, readings_schema: pa.Schema | None
) -> None:
    """Write one session's trials, the events of its scanner runs, and its motion.

    `readings_schema` gives the columns of the readings, or is None if they are not to be written.
    """
    record, trials = tables.folder.record, tables.trials
    meaning_of = meanings("trials", [record], tables.cutoff_hz)
    reserved = {*_RESERVED, *_RENAMED_TIMES.values()}
    names = distinct_names(
        trials.column_names, lambda name: f"{name}_value" if name in reserved else name
    )
    descriptions = {names[name]: meaning_of[name] for name in trials.column_names}
    rows = trials.rename_columns(list(descriptions)).to_pylist()
    task = {"TaskName": record.paradigm}  # the entries with which the sidecars begin
    if record.description:
        task["TaskDescription"] = record.description
    write_tsv(folder / "beh" / f"{stem}_beh.tsv", list(descriptions), rows)
    write_json(folder / "beh" / f"{stem}_beh.json", task | sidecar_entries(descriptions))
    events = (event for stretch in tables.pieces() for event in stretch.events)
    for number, (trigger_s, last_s) in enumerate(_scanner_runs(events), 1):
        run = [
            row
            for row in rows
            if row["trigger_s"] == trigger_s or trigger_s <= row["start_s"] < last_s
        ]
        _write_events(
            folder / "beh" / f"{stem}_run-{number}_events", run, trigger_s, descriptions, task
        )
    if not readings_schema:
        return
    stem = f"{stem}_tracksys-reachrig"  # BIDS names the tracking system
    first_reading_s = write_motion(tables, readings_schema, folder / "motion", stem, task)
    if rows and first_reading_s is not None:
        _write_events(
            folder / "motion" / f"{stem}_events", rows, first_reading_s, descriptions, task
        )


def _scanner_runs(events: Iterable[Event]) -> list[tuple[float, float]]:
    """The times of the first and the last pulse of each scanner run.

    A trial that the participant paces does not record its run, so only these times can place it in
    one.
    """
    runs: list[tuple[float, float]] = []
    scanning = False
    for event in events:
        if event.name == "pause_end" and event.value is not None:  # a pulse at that time ended it
            runs.append((event.value, event.value))
            scanning = True
        elif event.name == "pause_start" and event.value["wait"] in ("trigger", "key"):
            scanning = False
        elif event.name == "trigger" and scanning:
            first_s, last_s = runs[-1]
            scanning = event.t_s - last_s < RUN_ENDS_S  # after so long a gap, the run is over
            if scanning:
                runs[-1] = first_s, event.t_s
    return runs


def _onset_s(row: Row) -> float:
    """When the target was shown; failing that, when it was due or the attempt began."""
    return float(
        next(row[name] for name in ("onset_s", "due_s", "start_s") if row[name] is not None)
    )


def _write_events(
    stem: Path, attempts: list[Row], zero_s: float, descriptions: dict[str, str], task: Row
) -> None:
    """Write an events file and its sidecar, with times that count from `zero_s`.

    `descriptions` says what each column of the attempts means, and `task` has the sidecar's first
    entries.
    """

    def since(t_s: float | None, from_s: float = zero_s) -> float | None:
        return None if t_s is None else round(t_s - from_s, 6)

    renamed = {old: new for old, new in _RENAMED_TIMES.items() if old in descriptions}

    def as_event(row: Row) -> Row:
        onset_s = _onset_s(row)
        standard_cells = {
            "onset": since(onset_s),
            "duration": since(max(row["end_s"], onset_s), onset_s),
            "trial_type": row["type"] or row["block"] or row["task"],
            "response_time": row.get("reaction_time_s"),
        }
        return row | standard_cells | {new: since(row[old]) for old, new in renamed.items()}

    times = {new: f"{descriptions[old]} On the clock of onset." for old, new in renamed.items()}
    columns = (
        _EVENT_COLUMNS
        | times
        | {name: doc for name, doc in descriptions.items() if name not in _NOT_IN_EVENTS_FILES}
    )
    sidecar = sidecar_entries(columns)
    for name in ("onset", "duration", "response_time", *times):
        sidecar[name]["Units"] = "s"
    rows = map(as_event, sorted(attempts, key=_onset_s))
    write_tsv(stem.with_suffix(".tsv"), list(columns), rows)
    software = {"StimulusPresentation": {"SoftwareName": "reachrig"}}
    write_json(stem.with_suffix(".json"), task | software | sidecar)
