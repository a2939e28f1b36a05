"""Split a table of trials into the datasets that are fitted, usually one for each participant.

`split` also prepares each: it puts the trials in order, restates a force field as a rotation, and
works out the baseline.

With the option `by`, such as `--by condition`, each level of that column gets a dataset of its own.
That needs care if the model *carries a state*, so that what it learns on one trial lasts into the
next. If a level comes in blocks, each *visit* to it, which is one unbroken run of its trials, is
then fitted separately. If the levels alternate quickly, the level stays one dataset, and is marked
as `interleaved`.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rig.fit.baselines import with_baseline
from rig.fit.force_fields import force_field_as_rotation
from rig.fit.ordering import in_trial_order
from rig.fit.outliers import find_outliers
from rig.fit.selecting import cell_text, find_column
from rig.fit.series import Series, is_counted, numbers

VISIT_TRIALS = 5  # a level comes in blocks if its median run has at least so many trials


@dataclass(frozen=True)
class Dataset:
    """The trials that one fit explains, and the labels that name it in fits.csv."""

    key: dict[str, Any]  # the labels, as in {"participant": "P07", "condition": "reward"}
    rows: pd.DataFrame
    has_earlier_trials: bool = False  # the participant had trials before these
    interleaved: bool = False  # trials of other levels lay between these
    is_subset: bool = False  # these are not all of the participant's trials
    people: Sequence[Series] = ()  # if this is a mean: each person's own trials, row for row

    @cached_property
    def series(self) -> Series:
        """The rows as arrays."""
        return Series.of(self.rows)

    @property
    def group(self) -> tuple[tuple[str, Any], ...]:
        """The key without the person and session. Datasets that share it can be averaged."""
        personal = ("participant", "session")
        return tuple((name, cell) for name, cell in self.key.items() if name not in personal)

    @property
    def label(self) -> str:
        """Its name in a message."""
        return series_name(self.key.items())


def series_name(key: Iterable[tuple[str, Any]]) -> str:
    """Name a dataset by its key, as in 'P07, day 2'."""
    parts = []
    for name, cell in key:
        text = cell_text(cell)
        if text:
            parts.append(text if name == "participant" else f"{name} {text}")
    return ", ".join(parts)


def split(
    trials: pd.DataFrame,
    by: Sequence[str] = (),
    baseline: str | None = None,
    cue: str | None = None,
    *,
    carries_state: bool = False,
) -> list[Dataset]:
    """Split the trials into the datasets that are fitted, each in order and with its baseline.

    All of a participant's days make one dataset. But if a day was run twice, each session makes its
    own. `baseline` names a window of trials, and `cue` the column that tells tasks apart.
    """
    by = list(dict.fromkeys(find_column(trials, name, "by") for name in by))
    by = [name for name in by if name != "participant"]
    if cue or ("cue" not in trials and "target_color" in trials):
        trials = trials.assign(cue=trials[find_column(trials, cue or "target_color", "cue")])
    # An attempt that did not count is kept if it had a movement, since the person learned from it.
    trials = trials[is_counted(trials) | (numbers(trials, "missed", 0) == 0)]
    several_paradigms = trials["paradigm"].nunique() > 1
    datasets: list[Dataset] = []
    by_person = trials.groupby(["participant", "paradigm"], sort=False)
    for (participant, paradigm), their_trials in by_person:
        key = {
            "participant": str(participant),
            **({"paradigm": paradigm} if several_paradigms else {}),
        }
        sessions = [
            in_trial_order(rows, by) for _, rows in their_trials.groupby(["day", "session"])
        ]
        if len(sessions) == their_trials["day"].nunique():
            undivided = [Dataset(key, pd.concat(sessions, ignore_index=True))]
        else:
            undivided = [
                Dataset(
                    key | {"session": rows["session"].iloc[0]}, rows, has_earlier_trials=number > 0
                )
                for number, rows in enumerate(sessions)
            ]
        for dataset in undivided:
            rows = force_field_as_rotation(dataset.rows, dataset.label)
            rows = with_baseline(rows, baseline, dataset.label, dataset.has_earlier_trials)
            datasets += _split_by_level(replace(dataset, rows=rows), by, carries_state)
    if not carries_state:
        return datasets
    return list(_split_by_visit(datasets, several_days=trials["day"].nunique() > 1))


def _split_by_level(dataset: Dataset, by: list[str], carries_state: bool) -> Iterator[Dataset]:
    """Give a dataset for each level. Its rows keep the index that they have among all levels."""
    rows = dataset.rows
    if not by:
        yield replace(
            dataset, has_earlier_trials=dataset.has_earlier_trials or _has_earlier_trials(rows)
        )
        return
    if carries_state:
        # A level's own trials do not show the changes of rotation that lie outside them. A trial's
        # perturbation is the error that a reach straight to the target would have shown.
        series = Series.of(rows)
        last_perturbation = (
            pd.Series(series.perturbation, rows.index).replace(0, np.nan).shift().ffill()
        )
        # So each trial is marked `trusted` if it is no outlier among all levels, and is given the
        # last perturbation before it.
        rows = rows.assign(trusted=~find_outliers(series), imposed_before=last_perturbation)
    day_lengths = rows["day"].value_counts()
    for levels, of_level in rows.groupby([rows[name].map(cell_text) for name in by], sort=False):
        days = of_level["day"]
        # Whether the level has only a part of the trial's day.
        sliced = days.map(days.value_counts()) < days.map(day_lengths)
        run_lengths = np.bincount(_run_numbers(of_level))[1:]
        has_short_runs = len(run_lengths) > 1 and bool(np.median(run_lengths) < VISIT_TRIALS)
        yield Dataset(
            dataset.key | dict(zip(by, levels, strict=True)),
            of_level.assign(sliced=sliced),
            dataset.has_earlier_trials or _has_earlier_trials(of_level),
            interleaved=carries_state and has_short_runs,
            is_subset=len(of_level) < len(rows),
        )


def _has_earlier_trials(rows: pd.DataFrame) -> bool:
    """Whether the participant had trials before these rows."""
    return bool(rows.index[0] > 0 or rows["day"].iloc[0] > 1 or rows["trial"].iloc[0] > 1)


def _run_numbers(rows: pd.DataFrame) -> NDArray[np.intp]:
    """Number each row's run, from 1. A run is rows that no other trial came between."""
    return np.cumsum(np.diff(rows.index, prepend=-2) > 1)


def _split_by_visit(datasets: list[Dataset], several_days: bool) -> Iterator[Dataset]:
    """Give a dataset for each visit to a level that people return to, and the rest as they are.

    Visits are numbered within each day.
    """
    revisited_groups = {
        dataset.group
        for dataset in datasets
        if not dataset.interleaved and _run_numbers(dataset.rows)[-1] > 1
    }
    for dataset in datasets:
        if dataset.interleaved or dataset.group not in revisited_groups:
            yield dataset
            continue
        visits_so_far: Counter[str] = Counter()
        for _, visit_rows in dataset.rows.groupby(_run_numbers(dataset.rows)):
            day = cell_text(visit_rows["day"].iloc[0])
            visits_so_far[day] += 1
            key = dataset.key | ({"day": day} if several_days else {})
            key["visit"] = str(visits_so_far[day])
            yield replace(
                dataset,
                key=key,
                rows=visit_rows,
                has_earlier_trials=_has_earlier_trials(visit_rows),
            )
