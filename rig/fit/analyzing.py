"""Run a published paper's own analysis on sessions of its paradigm, for `reachrig analyze`.

Some shipped paradigms reproduce a published experiment, and `PAPERS` has the analyses of a few.

`analyze` reads the trials, and gives each person's a column `hand`: the hand angle less its
baseline, with the outliers left empty. The paper's function in `rig.fit.papers` then measures each
person, and the measures and curves are averaged within each group.
"""

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rig.analysis.statistics import difference_of, mean_of, t_95
from rig.errors import InputError, Place, suggest
from rig.fit import output
from rig.fit.columns import as_numbers
from rig.fit.earlier_results import ResultFiles
from rig.fit.inputs import Source, read_trials
from rig.fit.outliers import find_outliers
from rig.fit.papers import PAPERS, Paper
from rig.fit.participants import missing_columns
from rig.fit.selecting import cell_text, find_column
from rig.fit.series import is_counted
from rig.fit.splitting import split

_GROUP_COLUMNS = ["paradigm", "group"]
# Each table that is saved, with columns by which an earlier analysis's file is recognised.
_TABLES = {
    "groups": (*_GROUP_COLUMNS, "measure", "sem"),
    "participants": ("participant", *_GROUP_COLUMNS),
    "curves": (*_GROUP_COLUMNS, "x", "sem"),
    "estimates": ("paradigm", "estimate"),
}
_log = logging.getLogger("reachrig")


@dataclass
class PaperAnalysis:
    """The tables of one call of `analyze`."""

    paper: str
    participants: pd.DataFrame  # each one's measures
    groups: pd.DataFrame  # their means with 95% intervals, and the differences between groups
    curves: pd.DataFrame  # each group's mean curve, with 95% intervals
    estimates: pd.DataFrame | None  # what is estimated from everyone together
    notes: list[str]  # which columns were used, and what was assumed
    inputs: list[Path]  # the table files that were read

    def save(self, out: str | PathLike[str]) -> list[Path]:
        """Write the tables and the figure into a folder, and return the files."""
        from rig.fit import plots

        identifying_columns = {f"{self.paper}-{name}": columns for name, columns in _TABLES.items()}
        files = ResultFiles("analyze", identifying_columns, figures=rf"{self.paper}\.png")
        earlier = files.check(Path(out), self.inputs)  # the files of an earlier analysis there
        tables = {f"{self.paper}-{name}": getattr(self, name) for name in _TABLES}
        paper = PAPERS[self.paper]
        figures = []
        if len(self.curves):
            figures.append((self.paper, plots.of_groups(self.curves, paper.x, paper.y)))
        return output.save(Path(out), tables, figures, earlier)


def analyze(
    paper: str,
    inputs: Source | Sequence[Source],
    *,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
    include: Collection[str] = (),
) -> PaperAnalysis:
    """Work out a paper's own measures from sessions or tables of its shipped paradigm.

    `paper` is sugiyama-2023, herzfeld-2014, leow-2020, galea-2015 or izawa-2011.
    docs/paper-analyses.md says what each gives. The other options are those of `fit`.
    """
    name = paper.strip().casefold()
    if name not in PAPERS:
        raise InputError(f"There is no analysis '{paper}'.", suggest(name, PAPERS))
    analysis = PAPERS[name]
    needs = ("hand_angle_deg", "rotation_deg", "block", *analysis.needs)
    read = read_trials(
        inputs, {name: needs}, columns=columns, sheet=sheet, include=include,
        accounted_for=[analysis.group, *analysis.needs],
    )  # fmt: skip
    people = list(_each_person(read.trials, analysis))
    if not people:
        problem = "No one has a baseline, because day 1 is missing."
        raise InputError(problem, "Put that day's folder beside the later ones.")
    rows, curves = [], []
    for their_trials in people:
        measures, curve = analysis.measure(their_trials)
        labels = {key: their_trials[key].iloc[0] for key in ("participant", *_GROUP_COLUMNS)}
        rows.append(labels | measures)
        curves.append(pd.DataFrame(labels | {"x": curve.index, "value": curve.to_numpy(float)}))
    participants = pd.DataFrame(rows)
    measured = participants.drop(columns=["participant", *_GROUP_COLUMNS]).dropna(axis=1, how="all")
    if measured.empty:
        problem = f"These trials have none of the blocks that {name} measures."
        raise InputError(
            problem, "Give sessions of the paper's paradigm, or keep its blocks' names."
        )
    estimates = []
    trials = pd.concat(people, ignore_index=True)
    if analysis.of_everyone:
        for paradigm, their_trials in trials.groupby("paradigm"):
            estimate_rows = analysis.of_everyone(
                their_trials, participants[participants["paradigm"] == paradigm]
            )
            estimates += [{"paradigm": paradigm} | row for row in estimate_rows]
    return PaperAnalysis(
        name,
        participants,
        pd.DataFrame(_group_rows(participants, list(measured.columns))),
        _mean_curves(pd.concat(curves, ignore_index=True)),
        pd.DataFrame(estimates) if estimates else None,
        read.notes,
        read.files,
    )


def _each_person(trials: pd.DataFrame, paper: Paper) -> Iterator[pd.DataFrame]:
    """Give each person's counted trials in order, with the columns `group` and `hand` added."""
    if missing_columns(trials, [paper.group]):
        trials = trials.assign(**{paper.group: "all"})
    trials = trials.assign(group=trials[find_column(trials, paper.group)].map(cell_text))
    # These are named values of a paper's paradigm, which a table file may hold as text.
    for name in {"block_number", "pair"}.intersection(paper.needs):
        trials[name] = as_numbers(trials[name], Place())
    for dataset in split(trials):
        if "session" in dataset.key:
            problem = f"{dataset.key['participant']} has several sessions, and would count twice."
            raise InputError(problem, "Give one session of each person, or void the other.")
        if dataset.series.baseline_lost and "baseline_deg" in dataset.rows:
            _log.warning("Left out: %s, who lacks day 1 and so has no baseline.", dataset.label)
            continue
        hand = np.where(find_outliers(dataset.series), np.nan, dataset.series.hand)
        yield dataset.rows.assign(hand=hand)[is_counted(dataset.rows)]


def _group_rows(participants: pd.DataFrame, measures: list[str]) -> Iterator[dict[str, Any]]:
    """Give each group's mean of each measure, and the difference between each two groups."""
    for paradigm, people in participants.groupby("paradigm"):
        for measure in measures:
            by_group = people.dropna(subset=measure).groupby("group")[measure]
            groups = {str(group): values.to_numpy(float) for group, values in by_group}
            sizes_and_means = {
                group: (len(values), mean_of(values)) for group, values in groups.items()
            }
            for (first_name, first), (second_name, second) in combinations(groups.items(), 2):
                sizes_and_means[f"{first_name} less {second_name}"] = (
                    len(first) + len(second),
                    difference_of(first, second),
                )
            for group, (count, (mean, sem, low, high, _effect_size)) in sizes_and_means.items():
                labels = {"paradigm": paradigm, "measure": measure, "group": group, "n": count}
                yield labels | {"mean": mean, "sem": sem, "low": low, "high": high}


def _mean_curves(curves: pd.DataFrame) -> pd.DataFrame:
    """Average the people's curves within each group, with 95% intervals."""
    over_people = curves.dropna(subset="value").groupby([*_GROUP_COLUMNS, "x"])["value"]
    table = over_people.agg(n="count", mean="mean", sem="sem").reset_index()
    margin = t_95(table["n"] - 1) * table["sem"]
    return table.assign(low=table["mean"] - margin, high=table["mean"] + margin)
