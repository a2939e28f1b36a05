"""Fit models to every participant, and compare them. `fit` is what `reachrig fit` calls.

It goes through these steps:

- `make_requests` reads each model's *spec*: its name, with any values to hold, as in
  'two-rate:noise=2'. Each becomes a `Request`: the model, those values and the method.
- `read_trials` reads all the inputs into one table.
- `split` divides that into a `Dataset` for each participant, or for each level of `by`. With
  `mean`, the participants' datasets are averaged. A dataset's `key` holds its labels, such as its
  participant and its level, and its `group` is the same without the participant and the session.
- `fit_dataset` fits every model to one dataset, on several cores where that saves time.
- The rows of results are gathered in `Results`. With `hierarchical`, each group's people are then
  also fitted together, as a population.

The option `cue` names a column that tells tasks apart, such as the target's colour. `tr` is the
seconds between two MRI scans, at each of which the model's states are then written.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from rig.errors import InputError, Option, Remedy
from rig.fit import output
from rig.fit.earlier_results import ResultFiles
from rig.fit.families import ADAPTATION, fitter_of
from rig.fit.further import ExtraAnalyses
from rig.fit.hierarchy import LEAST_PEOPLE, fit_group
from rig.fit.inputs import Source, read_trials
from rig.fit.means import group_means
from rig.fit.one_series import DatasetResults, fit_dataset
from rig.fit.parallel import OnProgress, run_all
from rig.fit.results import Fit, Method, Request, ResultRow, held_values
from rig.fit.splitting import Dataset, series_name, split
from rig.models.model import LearningModel
from rig.models.registry import allowed, read_spec, register, split_spec

AnyModel = str | type[LearningModel]
# The columns at the end of fits.csv. The parameters come before them.
_LAST_COLUMNS = (
    "mse", "mae", "r2", "log_likelihood", "particle_log_likelihood", "aic", "bic", "parameters",
    "samples", "trials", "reports", "missing", "outliers",
    "outlier_trials", "converged", "not_identified", "note", "learner",
)  # fmt: skip
FIT_FILES = ResultFiles(
    "fit",
    tables={  # with the columns by which an earlier fit's table is recognised
        "fits": ("model", "method", "status", "note"),
        "states": ("model", "trial"),
        "comparison": ("model", "aic_weight"),
        "group": ("model", "spread_scale"),
        "pooled": ("model", "participant", r"\w+_low"),
        "bootstrap": ("model", "resample"),
        "scans": ("model", "scan"),
    },
    figures=r"fits(-\d+)?\.png",
)


@dataclass
class Results:
    """The tables of one call of `fit`."""

    fits: pd.DataFrame  # a row for each participant and model
    states: pd.DataFrame  # a row for each of their trials
    comparison: pd.DataFrame | None
    # The columns that tell one fitted set of trials from another, such as participant.
    keys: list[str]
    notes: list[str] = field(default_factory=list)  # which columns were used, and what was assumed
    group: pd.DataFrame | None = None  # of a hierarchical fit: a row for each parameter
    pooled: pd.DataFrame | None = None  # and each participant's values in it
    bootstrap: pd.DataFrame | None = None  # a row for each resample and model
    scans: pd.DataFrame | None = None  # a row for each scan
    inputs: list[Path] = field(default_factory=list)  # the table files that were read

    def save(self, out: str | PathLike[str]) -> list[Path]:
        """Write the tables and plots into a folder, and return the files."""
        from rig.fit import plots

        earlier = FIT_FILES.check(Path(out), self.inputs)  # an earlier fit's files, to be replaced
        tables = {name: getattr(self, name) for name in FIT_FILES.tables}
        figures = plots.of_fits(self.fits, self.states, self.keys)
        return output.save(Path(out), tables, figures, earlier)


def fit(
    inputs: Source | Sequence[Source],
    models: AnyModel | Sequence[AnyModel],
    *,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
    mean: bool = False,
    by: str | Sequence[str] = (),
    baseline: str | None = None,
    cue: str | None = None,
    method: str | None = None,
    keep_outliers: bool = False,
    hierarchical: bool = False,
    cross_validate: int | None = None,
    bootstrap: int | None = None,
    seed: int | None = None,
    tr: float | None = None,
    allow_code: bool = False,
    include: Collection[str] = (),
    jobs: int | None = None,
    progress: OnProgress = lambda dataset_results, total: None,
) -> Results:
    """Fit models to session folders, study files, table files or data frames.

    The options are those of the command, which docs/fitting.md describes. `columns` gives, for a
    column of ours, the table's own name for it.
    """
    specs = _specs_of(models, allow_code)
    requests = make_requests(specs, method, mean=mean, cued=bool(cue), keep_outliers=keep_outliers)
    extras = ExtraAnalyses(cross_validate, bootstrap, seed, hierarchical, tr)
    extras.check(requests, mean)
    fitter = fitter_of(requests[0].model)  # how this family of models is fitted, and to what data
    # The columns that the trials must have, by the name of what needs them.
    needs = {request.model.name: request.model.needs for request in requests}
    if tr:
        needs["the scans"] = ("trigger_s",)
    by = [by] if isinstance(by, str) else by
    read = read_trials(
        inputs,
        needs,
        columns=columns,
        sheet=sheet,
        include=include,
        accounted_for=[*by, cue] if cue else by,  # the other columns that the user has named
        with_samples=fitter.needs_samples,
    )
    # `carries_state` says that the trials of one level of `by` depend on those of the others.
    datasets = split(read.trials, by, baseline, cue, carries_state=fitter.explains == ADAPTATION)
    if not datasets:
        raise InputError("There are no trials to fit.", "Every attempt here was a miss.")
    if mean:
        datasets = group_means(datasets, keep_outliers)
    if bootstrap or hierarchical:
        _require_people(datasets, "bootstrap" if bootstrap else "hierarchical")
    # Unless the user names a method, models are compared by likelihood. A curve ignores how one
    # trial leads to the next, so it would favour the larger model.
    compare_by = method or "likelihood"
    work = [(dataset, requests, compare_by, extras) for dataset in datasets]
    dataset_results = run_all(fit_dataset, work, jobs, progress)
    results = _gather(datasets, dataset_results, read.notes)
    results.inputs = read.files
    if tr and results.scans is None:
        results.notes.append("There are no scans, since no trial that was fitted has a trigger_s.")
    if hierarchical:
        _add_hierarchical_fits(results, datasets, dataset_results, jobs)
    return results


def _specs_of(models: AnyModel | Sequence[AnyModel], allow_code: bool) -> list[str]:
    """The text that names each model. A model that is given as a class is registered first."""
    if isinstance(models, str | type):
        models = [models]
    return [
        allowed(model, allow_code) if isinstance(model, str) else register(model)
        for model in models
    ]


def _gather(
    datasets: Sequence[Dataset], dataset_results: Sequence[DatasetResults], notes: list[str]
) -> Results:
    """Join the results of all the datasets into one table of each kind."""
    keys = list(dict.fromkeys(name for dataset in datasets for name in dataset.key))
    fits = pd.DataFrame([row for result in dataset_results for row in result.fits])
    last_columns = [name for name in _LAST_COLUMNS if name in fits]
    middle_columns = [name for name in fits.columns if name not in (*keys, *last_columns)]
    return Results(
        fits=fits[[*keys, *middle_columns, *last_columns]],
        states=pd.concat(
            [table for result in dataset_results for table in result.states], ignore_index=True
        ),
        comparison=_table_of([row for result in dataset_results for row in result.comparison]),
        keys=keys,
        notes=notes,
        bootstrap=_joined([table for result in dataset_results for table in result.bootstrap]),
        scans=_joined([table for result in dataset_results for table in result.scans]),
    )


def _table_of(rows: list[ResultRow]) -> pd.DataFrame | None:
    """A table of these rows, or None if there are none."""
    return pd.DataFrame(rows) if rows else None


def _joined(tables: list[pd.DataFrame]) -> pd.DataFrame | None:
    """These tables one below the other, or None if none has a row."""
    tables = [table for table in tables if len(table)]
    return pd.concat(tables, ignore_index=True) if tables else None


def _require_people(datasets: Sequence[Dataset], option: str) -> None:
    """Refuse a group that is too small to show how people differ, or that has someone twice."""
    people: dict[Any, list[str]] = {}
    for dataset in datasets:
        if dataset.people:  # a mean has no ids for its people, so they are numbered
            ids = [str(number) for number in range(len(dataset.people))]
        else:
            ids = [dataset.key["participant"]]
        people.setdefault(dataset.group, []).extend(ids)
    for group, ids in people.items():
        where = f" with {series_name(group)}" if group else ""
        if len(set(ids)) < LEAST_PEOPLE:
            problem = f"{Option(option)} needs {LEAST_PEOPLE} people, not {len(ids)}{where}."
            raise InputError(problem, Remedy("Give more, or leave out {}.", Option(option)))
        if twice := [who for who in ids if ids.count(who) > 1]:
            problem = f"{twice[0]} has several series{where}, and would count as several people."
            raise InputError(problem, "Give one session of each day, or void the other.")


def _add_hierarchical_fits(
    results: Results,
    datasets: Sequence[Dataset],
    dataset_results: Sequence[DatasetResults],
    jobs: int | None,
) -> None:
    """Fit each model to each group of participants together."""
    groups: dict[tuple[Any, str], list[tuple[Dataset, Fit]]] = {}
    for dataset, result in zip(datasets, dataset_results, strict=True):
        for label, fitted in result.for_hierarchy.items():
            groups.setdefault((dataset.group, label), []).append((dataset, fitted))
    too_small = [key for key, members in groups.items() if len(members) < LEAST_PEOPLE]
    for group, label in too_small:
        del groups[group, label]
        name = series_name([("model", label), *group])
        results.notes.append(f"Too few people were fitted for a hierarchical fit of {name}.")
    work = [([fitted for _, fitted in members],) for members in groups.values()]
    group_fits = run_all(fit_group, work, jobs)
    parameters, people = [], []
    for ((group, label), members), group_fit in zip(groups.items(), group_fits, strict=True):
        parameter_rows, person_rows = group_fit
        parameters += [dict(group) | {"model": label} | row for row in parameter_rows]
        for (dataset, _), person_row in zip(members, person_rows, strict=True):
            people.append(dataset.key | {"model": label} | person_row)
    results.group, results.pooled = _table_of(parameters), _table_of(people)


def make_requests(
    specs: Sequence[str],
    method: str | None = None,
    *,
    mean: bool = False,
    cued: bool = False,
    keep_outliers: bool = False,
) -> list[Request]:
    """Read the models that were asked for, and refuse those that do not suit the options.

    `cued` says that the user named a cue column, so that by default no learning passes from one cue
    to another: the parameter `cue_transfer` is held at 0.
    """
    if method not in (None, "curve", "likelihood"):
        raise InputError(f"There is no method '{method}'.", "Choose curve or likelihood.")
    chosen: Method = "curve" if method == "curve" or (mean and not method) else "likelihood"
    requests = {}
    for spec in specs:
        model, user_values = read_spec(spec)
        # The second part of a spec is its values, as the user wrote them.
        label = f"{model.name}:{split_spec(spec)[1]}" if user_values else model.name
        if cued and any(parameter.name == "cue_transfer" for parameter in model.parameters):
            user_values = {"cue_transfer": 0.0} | user_values
        requests[label] = Request(label, model, user_values, chosen, keep_outliers)
        _check_request(requests[label], mean, cued)
    if not requests:
        raise InputError("No model is named.", "Name one, such as state-space.")
    if len({fitter_of(request.model).explains for request in requests.values()}) > 1:
        problem = "Models of adaptation, of search and of tracking explain different data."
        raise InputError(problem, "Fit each kind on its own.")
    return list(requests.values())


def _check_request(request: Request, mean: bool, cued: bool) -> None:
    """Refuse a model that does not suit the options, or that has nothing left to fit."""
    model = request.model
    curve = request.method == "curve"
    has_curve = fitter_of(model).has_curve
    has_cues = has_curve or any(p.name == "cue_transfer" for p in model.parameters)
    for refused, option, problem in (
        (mean and not has_curve, "mean", "follows one person's own trials, which a mean has lost"),
        (curve and not has_curve, "method", "has no curve to fit"),
        (cued and not has_cues, "cue", "has the same states for every cue"),
    ):
        if refused:
            raise InputError(f"{model.name} {problem}.", Remedy("Leave out {}.", Option(option)))
    if curve and request.user_values.get("planning_noise"):
        remedy = Remedy("Add {}.", Option("method", "likelihood"))
        raise InputError("A curve has no planning noise.", remedy)
    free = {p.name for p in model.parameters} - set(held_values(model, request.user_values))
    if not free - ({"planning_noise"} if curve else set()):
        raise InputError(
            f"'{request.label}' leaves nothing to fit.", "Give only the values to hold."
        )
