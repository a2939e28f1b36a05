"""Fit every model to one dataset, which is usually one participant's trials, and compare them.

`fit_dataset` is the job that `fit` runs for each dataset. Each `Request` is one model with the
options of its fit. The models are compared by their information criteria, AIC and BIC, for which
all must explain the same data by the same method. So a model is fitted a second time for the
comparison if its own fit used another method, or used reported aims besides the hand angles.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from rig.fit.adaptation import usable_series
from rig.fit.bootstrap import bootstrap, draw_counts, with_bootstrap_intervals
from rig.fit.coordinates import Mask
from rig.fit.cross_validation import cross_validate
from rig.fit.families import ADAPTATION, fitter_of
from rig.fit.force_fields import YIELDING
from rig.fit.further import ExtraAnalyses
from rig.fit.linear_fitter import people_of
from rig.fit.outliers import find_outliers, revise_outliers
from rig.fit.results import Fit, Method, NotFitted, Request, ResultRow
from rig.fit.scans import at_each_scan
from rig.fit.series import numbers
from rig.fit.splitting import Dataset

NO_EXTRAS = ExtraAnalyses()
_COPIED_TO_STATES = (
    "session", "day", "trial", "attempt", "block", "block_trial", "onset_s", "go_s", "feedback_s",
    "trigger_s", "cue", "target_deg", "feedback", "feedback_seen", "rotation_deg", "clamp_deg",
    "rewarded", "score", "rms_error_m", "participants", "curl_ns_m", "lateral_error_m",
    "expected_curl_ns_m", YIELDING,
)  # fmt: skip
_COMPARED = ("method", "status", "parameters", "trials", "log_likelihood", "aic", "bic")


class DatasetResults(NamedTuple):
    """What one dataset adds to each of the tables of `Results`."""

    fits: list[ResultRow]
    states: list[pd.DataFrame]
    comparison: list[ResultRow]
    bootstrap: list[pd.DataFrame]
    scans: list[pd.DataFrame]
    for_hierarchy: dict[str, Fit]  # by the model's label: the fits that a hierarchical fit combines


def fit_dataset(
    dataset: Dataset,
    requests: Sequence[Request],
    compare_by: Method = "likelihood",
    extras: ExtraAnalyses = NO_EXTRAS,
) -> DatasetResults:
    """Fit every model to one dataset, compare them, and do any extra analyses."""
    fits, outliers = _fit_all(dataset, requests)
    results = DatasetResults(
        fits=[], states=[], comparison=[], bootstrap=[], scans=[], for_hierarchy={}
    )
    comparison_rows = []
    for request, fitted in zip(requests, fits, strict=True):
        labels = dataset.key | {"model": request.label}
        if isinstance(fitted, Fit):
            _add_extras(results, labels, request, dataset, fitted, extras)
        copied = {
            column: dataset.rows[column]
            for column in _COPIED_TO_STATES
            if column in dataset.rows and column not in labels
        }
        results.fits.append(labels | _fits_row(request, dataset, fitted))
        states = fitted.states if isinstance(fitted, Fit) else {}
        results.states.append(pd.DataFrame(labels | copied | states))
        if len(requests) == 1 and not extras.cross_validate:
            continue
        comparable = _fit_for_comparison(request, dataset, fitted, outliers, compare_by)
        if isinstance(comparable, Fit):
            comparison_rows.append(labels | {name: comparable.row[name] for name in _COMPARED})
            if extras.cross_validate:
                comparison_rows[-1] |= cross_validate(comparable, extras.cross_validate)
    if len(comparison_rows) == len(requests):
        results.comparison.extend(_with_comparison(comparison_rows))
        if len(results.bootstrap) > 1:
            winners = np.argmin([table["bic"] for table in results.bootstrap], axis=0)
            for index, row in enumerate(results.comparison):
                row["best_in_resamples"] = np.mean(winners == index)
    return results


def _fit_for_comparison(
    request: Request, dataset: Dataset, fitted: Fit | NotFitted, outliers: Mask, method: Method
) -> Fit | NotFitted:
    """The fit by which a model is compared: by this method, and of the hand alone."""
    has_reports = isinstance(fitted, Fit) and fitted.extra.get("reports")
    if request.method == method and not has_reports:
        return fitted
    return _try_to_fit(request._replace(method=method, hands_only=True), dataset, outliers)


def _add_extras(
    results: DatasetResults,
    labels: ResultRow,
    request: Request,
    dataset: Dataset,
    fitted: Fit,
    extras: ExtraAnalyses,
) -> None:
    """Add one fit's bootstrap and its states at each MRI scan, and keep it for a hierarchical fit.

    Each is done only if `extras` asks. A bootstrap resamples the people of a mean, and replaces the
    intervals in `fitted`. `labels` are the cells that begin each row.
    """

    def labelled(table: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame(labels | dict(table.items()), table.index)

    if extras.bootstrap:
        people = people_of(dataset, usable_series(request, dataset, fitted.outliers))
        counts = draw_counts(len(people), int(extras.bootstrap), int(extras.seed or 0))
        table = bootstrap(request, people, dataset.has_earlier_trials, fitted.optimum, counts)
        fitted.optimum = with_bootstrap_intervals(fitted.optimum, table, len(people))
        table.insert(0, "resample", table.index + 1)
        results.bootstrap.append(labelled(table))
    if extras.tr:  # the scanner's repetition time, from one scan to the next
        results.scans.append(labelled(at_each_scan(request, dataset, fitted, extras.tr)))
    if extras.hierarchical:
        results.for_hierarchy[request.label] = fitted


def _fit_all(dataset: Dataset, requests: Sequence[Request]) -> tuple[list[Fit | NotFitted], Mask]:
    """Fit every model, and return the fits and the outliers.

    All models leave out the same outliers, so that they can be compared. Those are first found from
    neighbouring trials alone. If the fits' residuals change them, the models are fitted again.
    """
    outliers = np.zeros(len(dataset.rows), bool)
    # The outliers of a mean were taken out of each person's own trials.
    looks_for_outliers = fitter_of(requests[0].model).explains == ADAPTATION and not dataset.people
    if looks_for_outliers:
        outliers = find_outliers(dataset.series)
    fits = [_try_to_fit(request, dataset, outliers) for request in requests]
    residuals = [
        fitted.states["residual_deg"]
        for fitted in fits
        if looks_for_outliers and isinstance(fitted, Fit)
    ]
    if residuals:
        revised = revise_outliers(dataset.series, outliers, residuals)
        if (revised != outliers).any():
            outliers = revised
            fits = [_try_to_fit(request, dataset, outliers) for request in requests]
    return fits, outliers


def _try_to_fit(request: Request, dataset: Dataset, outliers: Mask) -> Fit | NotFitted:
    """Fit one model, or return the reason why this series cannot be fitted."""
    try:
        return fitter_of(request.model).fit(request, dataset, outliers)
    except NotFitted as reason:
        return reason


def _fits_row(request: Request, dataset: Dataset, fitted: Fit | NotFitted) -> ResultRow:
    """A row of fits.csv, without the columns that name it."""
    if isinstance(fitted, NotFitted):
        return {"method": "", "status": "not fitted", "note": str(fitted)}
    notes = list(fitted.notes)
    count = int(fitted.outliers.sum() + numbers(dataset.rows, "outliers_left_out", 0).sum())
    if count:
        notes.append(f"Outliers were {'kept' if request.keep_outliers else 'left out'}.")
    # In a force field: how far the hand was pushed aside for each Ns/m.
    of_field = {YIELDING: dataset.rows[YIELDING].mean()} if YIELDING in dataset.rows else {}
    return (
        fitted.row
        | of_field
        | {
            "missing": int(fitted.missing.sum()),
            "outliers": count,
            "outlier_trials": _trial_names(dataset.rows, fitted.outliers),
            "note": " ".join(notes),
        }
    )


def _trial_names(rows: pd.DataFrame, chosen: Mask) -> str:
    """List trials as '7 31', or as 'day1/7 day2/31' if there are several days."""
    days, trials = numbers(rows, "day")[chosen], numbers(rows, "trial")[chosen]
    if rows["day"].nunique() == 1:
        return " ".join(f"{trial:g}" for trial in trials)
    return " ".join(f"day{day:g}/{trial:g}" for day, trial in zip(days, trials, strict=True))


def _with_comparison(comparison_rows: list[ResultRow]) -> list[ResultRow]:
    """Add each model's distance from the best, and its Akaike weight: its share of the evidence.

    'cv' in a column's name stands for cross-validation.
    """
    if "cv_log_likelihood" in comparison_rows[0]:
        most = max(row["cv_log_likelihood"] for row in comparison_rows)
        for row in comparison_rows:
            row["delta_cv"] = most - row["cv_log_likelihood"]
            row["best_by_cv"] = int(row["cv_log_likelihood"] == most)
    least = {name: min(row[name] for row in comparison_rows) for name in ("aic", "bic")}
    weights = np.exp([(least["aic"] - row["aic"]) / 2 for row in comparison_rows])
    return [
        row
        | {f"delta_{name}": row[name] - value for name, value in least.items()}
        | {"aic_weight": weight / weights.sum(), "best": int(row["bic"] == least["bic"])}
        for row, weight in zip(comparison_rows, weights, strict=True)
    ]
