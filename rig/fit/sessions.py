"""Read the trials of reachrig's stored sessions, with what a fit needs besides the table.

`read_sessions` adds a clock that runs through all of a participant's sessions. For a fit of
tracking, `with_traces` adds each trial's samples. A fit also needs `feedback_seen`, which is what
really reached the screen, whereas `feedback` is what the trial was set to show. Where a session of
reaches did not log that, and the two could differ, it is worked out from the samples.
"""

import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from rig.errors import Place
from rig.fit.coordinates import Array
from rig.fit.series import numbers
from rig.store.pool import Pool

DAY_S = 24 * 3600.0
# The settings by which a cursor may never appear, though `feedback` asks for one.
_CAN_HIDE_A_CURSOR = re.compile(rb"endpoint.?time|cursor.?range|feedback.?time: *0 ", re.IGNORECASE)
_log = logging.getLogger("reachrig")


class Trace(NamedTuple):
    """The samples of one tracking trial, along x."""

    t_s: Array
    cursor: Array  # in metres
    input: Array  # the motion of the target or of the disturbance, in metres


def read_sessions(pool: Pool, with_samples: bool) -> Iterator[tuple[pd.DataFrame, Place]]:
    """Give each session's trials, with its folder as the place for an error to name.

    `clock_s` is the time of each go cue, in seconds since the start of the participant's first
    session of that paradigm in the pool. Simulated sessions are taken to be a day apart.
    """
    first_starts: dict[tuple[str, str], float] = {}
    for stored in pool:
        folder, record = stored.folder, stored.folder.record
        trials: pd.DataFrame = stored.trials.to_pandas()
        for warning in stored.warnings():
            _log.warning("%s", warning)
        if trials.empty:
            continue
        if with_samples:
            trials = with_traces(trials, stored.get("samples").to_pandas())
        elif "feedback_seen" not in trials and _can_hide_a_cursor(folder.path):
            trials = _with_what_was_seen(trials, stored.get("samples").to_pandas())
        started = record.started.timestamp()
        first_started = first_starts.setdefault((record.participant, record.paradigm), started)
        start_s = started - first_started
        if record.simulated:
            start_s = (record.day - 1) * DAY_S
        trials = trials.assign(
            paradigm=record.paradigm,
            simulated=int(record.simulated),
            clock_s=start_s + numbers(trials, "go_s"),
        )
        yield trials, Place(folder.path)


def _can_hide_a_cursor(folder: Path) -> bool:
    """Whether the session's paradigm names a setting that overrules `feedback`.

    If it does not, the samples, which are slow to read, are not needed.
    """
    files = [path for path in folder.rglob("*") if path.suffix in (".yaml", ".yml", ".csv")]
    return any(_CAN_HIDE_A_CURSOR.search(path.read_bytes()) for path in files)


def _with_what_was_seen(trials: pd.DataFrame, samples: pd.DataFrame) -> pd.DataFrame:
    """Work out `feedback_seen` from the samples, for a session that did not log it."""
    shown = samples[samples["phase"].isin(["move", "feedback"]) & (samples["cursor_visible"] == 1)]
    keys = ["trial", "attempt"]
    seen = pd.MultiIndex.from_frame(trials[keys]).isin(pd.MultiIndex.from_frame(shown[keys]))
    seen &= numbers(trials, "missed", 0) == 0
    return trials.assign(feedback_seen=np.where(seen, trials["feedback"], "none"))


def with_traces(trials: pd.DataFrame | None, samples: pd.DataFrame) -> pd.DataFrame:
    """Put each trial's samples in its `trace` cell. Without `trials`, make a row for each."""
    if "trial" not in samples:
        samples = samples.assign(trial=1.0)
    names = ("participant", "session", "day", "trial", "attempt")
    keys = [key for key in names if key in samples and (trials is None or key in trials)]
    moving = samples.dropna(subset=["t_s", "cursor_x_m", "input_x_m", "trial"])
    if "cursor_visible" in moving:  # the input keeps its last value through the feedback
        moving = moving[pd.to_numeric(moving["cursor_visible"]) == 1]
    traces = {
        key: Trace(
            *of_trial.sort_values("t_s")[["t_s", "cursor_x_m", "input_x_m"]].to_numpy(float).T
        )
        for key, of_trial in moving.groupby(keys, sort=False, dropna=False)
    }
    trials = moving.drop_duplicates(keys) if trials is None else trials
    cells = [traces.get(key) for key in trials[keys].itertuples(index=False, name=None)]
    return trials.assign(trace=pd.Series(cells, trials.index, object))
