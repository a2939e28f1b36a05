"""Work out a model's states at each scan of an fMRI run, for `fit --tr` (Kim 2013).

The model must be one that fades with time, so that its states have a value between trials. A *scan*
is one fMRI volume, and a *run* is an unbroken series of them, which begins with the scanner's first
pulse, the trigger.
"""

import numpy as np
import pandas as pd

from rig.fit.adaptation import usable_series
from rig.fit.coordinates import Array
from rig.fit.linear_fitter import design_for
from rig.fit.linear_predictor import LinearPredictor
from rig.fit.results import Fit, Request
from rig.fit.selecting import cell_text
from rig.fit.series import numbers
from rig.fit.splitting import Dataset

AFTER_LAST_TRIAL_S = 30.0  # for so long a run's scans go on


def at_each_scan(
    request: Request, dataset: Dataset, fit: Fit, scan_interval_s: float
) -> pd.DataFrame:
    """Make a row for each scan, with a column for each state. A run begins at its `trigger_s`."""
    series = usable_series(request, dataset, fit.outliers)
    rows = dataset.rows
    has_bias = any(name.startswith("bias_") for name in fit.optimum.values)
    predictor = LinearPredictor(
        design_for(request, [series], dataset.has_earlier_trials, has_bias), series
    )
    # The states before each trial, what that trial adds to them, and the share that lasts a second.
    states_before, learned, retention_per_s = predictor.state_changes(fit.optimum.values)
    names = _state_names(predictor, rows)
    # The trigger's time on the series' clock, which runs through all the days.
    trigger_s = series.t_s - (numbers(rows, "go_s") - numbers(rows, "trigger_s"))
    runs = pd.DataFrame({"first_s": trigger_s, "last_s": series.t_s}, rows.index).dropna()
    # For each run: the time of its trigger, and that of its last trial.
    ends = runs.groupby([rows["day"], rows["trigger_s"]]).max()
    days = ends.index.get_level_values(0)
    run_numbers = ends.groupby(level=0).cumcount() + 1
    tables = []
    for day, run, (first_s, last_s) in zip(days, run_numbers, ends.to_numpy(), strict=True):
        scan_s: Array = np.arange(0, last_s + AFTER_LAST_TRIAL_S - first_s, scan_interval_s)
        last_trial = np.searchsorted(series.t_s, first_s + scan_s, "left") - 1
        since_trial_s = np.maximum(first_s + scan_s - series.t_s[last_trial], 0)
        states = (
            states_before[last_trial] * retention_per_s ** since_trial_s[:, None]
            + learned[last_trial]
        )
        states[last_trial < 0] = states_before[0]
        labels = {"day": day, "run": run, "scan": np.arange(len(scan_s)) + 1, "t_s": scan_s}
        tables.append(pd.DataFrame(labels | dict(zip(names, states.T, strict=True))))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def _state_names(predictor: LinearPredictor, rows: pd.DataFrame) -> list[str]:
    """Name each state by its process, such as 'slow', and by any cue and direction of its own.

    A cue is what tells tasks apart, such as the target's colour. A process has a state for each
    cue unless all of its learning transfers between them.
    """
    design, names = predictor.design, []
    cues = rows["cue"].unique() if "cue" in rows else []
    for index, (cue, direction) in zip(
        predictor.process_of_state, predictor.state_contexts, strict=True
    ):
        process = design.processes[index]
        parts = [process.name]
        if process.cue_transfer != 1 and len(cues) > 1:
            parts.append(cell_text(cues[cue]))
        if design.by_target:
            parts.append(f"{direction:g}")
        names.append("_".join([*parts, "deg"]))
    return names
