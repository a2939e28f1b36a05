"""Fit a search model by the least absolute error of its predictions (Kim 2013, chapter 4).

In a *search*, a person seeks a hidden target from reward alone, over a run of trials. A *move* is a
reach's direction in the room, with 90 straight ahead. The model holds a *belief* about where the
target is, whose best guess is its prediction of the next move.

`Searches` makes those predictions, and `fit_search` tries the model's first parameter on a grid. It
also gives *regressors*: values for each trial, such as the error in predicting the reward, on which
an fMRI signal can be regressed.
"""

from collections.abc import Mapping
from math import log, sqrt
from typing import Any

import numpy as np
import pandas as pd

from rig.analysis.align import wrapped
from rig.fit.coordinates import Array, Mask
from rig.fit.intervals import Z_95, Estimate
from rig.fit.maximise import Optimum
from rig.fit.results import Fit, Request, held_values, require_trials
from rig.fit.series import numbers
from rig.fit.splitting import Dataset
from rig.models.model import AHEAD, Parameter
from rig.models.search import Search

_GRID_POINTS = 81
_TINY = 1e-9  # keeps an error above 0, so that its log exists


class Searches:
    """One person's searches. `runs` holds the indices of each one's usable trials."""

    def __init__(self, model: type[Search], rows: pd.DataFrame) -> None:
        self.model = model
        self.rewarded = numbers(rows, "rewarded")
        moved = numbers(rows, "target_deg") + numbers(rows, "hand_angle_deg")
        self.moves = AHEAD + wrapped(moved - AHEAD)
        self.zone_widths = numbers(rows, "reward_high_deg") - numbers(rows, "reward_low_deg")
        # A search begins wherever `block_trial`, the trial's number within its block, starts again.
        block = np.cumsum(np.diff(numbers(rows, "block_trial"), prepend=np.inf) < 0)
        usable = np.flatnonzero(~np.isnan(self.moves + self.rewarded))
        runs = np.split(usable, np.flatnonzero(np.diff(block[usable])) + 1)
        self.runs = [run for run in runs if len(run)]
        # The first move of a search has no prediction, so only the others are fitted.
        self.predicted_trials = np.array([trial for run in self.runs for trial in run[1:]], np.intp)

    def predict(
        self, values: Mapping[str, Any], count: int, states: dict[str, Array] | None = None
    ) -> Array:
        """Predict each move (columns), for `count` candidate values of the parameter (rows).

        With one candidate, a dictionary may be given as `states`, and is filled with the
        regressors.
        """
        predicted = np.full((count, len(self.moves)), np.nan)
        for run in self.runs:
            belief = self.model.belief(values, self.moves[run[0]])
            for trial in run:
                move, rewarded = self.moves[trial], self.rewarded[trial]
                predicted[:, trial : trial + 1] = np.nan if trial == run[0] else belief.guess
                if states is not None:
                    regressors = belief.regressors(move, rewarded, self.zone_widths[trial])
                    for name, value in regressors.items():
                        states.setdefault(name, np.full(len(self.moves), np.nan))[trial] = value
                belief.update(move, rewarded)
        return predicted

    def errors(self, values: Mapping[str, Any], name: str, candidates: Array) -> Array:
        """The mean absolute error of each candidate for the parameter `name`."""
        predicted = self.predict({**values, name: candidates[:, None]}, len(candidates))
        means: Array = np.abs(predicted - self.moves)[:, self.predicted_trials].mean(1) + _TINY
        return means


def _on_a_grid(
    searches: Searches, values: Mapping[str, float], parameter: Parameter
) -> tuple[float, Estimate]:
    """Find the best value of a parameter on a grid, and then on a finer one.

    Returns that value, and its estimate with an interval. The estimate's own value is NaN if the
    parameter makes no difference.
    """
    spaced = np.geomspace if parameter.scale == "log" else np.linspace
    grid = spaced(parameter.low, parameter.high, _GRID_POINTS)
    errors = searches.errors(values, parameter.name, grid)
    best = int(errors.argmin())
    finer = spaced(grid[max(best - 2, 0)], grid[min(best + 2, _GRID_POINTS - 1)], _GRID_POINTS)
    finer_errors = searches.errors(values, parameter.name, finer)
    best = int(finer_errors.argmin())
    # The interval holds the values that a likelihood-ratio test would not reject.
    limit = finer_errors[best] * np.exp(Z_95**2 / 2 / len(searches.predicted_trials))
    next_to_best = finer[max(best - 1, 0) : best + 2]
    not_rejected = np.r_[grid[errors <= limit], finer[finer_errors <= limit], next_to_best]
    share_of_range = ((grid >= not_rejected.min()) & (grid <= not_rejected.max())).mean()
    value = np.nan if np.ptp(errors) < 1e-9 else float(finer[best])
    # The last number is the interval's width over half the range. Below 1, the interval is of use.
    estimate = Estimate(value, not_rejected.min(), not_rejected.max(), 2 * share_of_range)
    return float(finer[best]), estimate


def fit_search(request: Request, dataset: Dataset, outliers: Mask) -> Fit:
    """Fit a `Search` model. A grid is used because the guess can jump as the parameter changes."""
    model = request.model
    assert issubclass(model, Search)
    searches = Searches(model, dataset.rows)
    parameter = model.parameters[0]
    estimates = {}
    values = held_values(model, request.user_values)
    trial_count = len(searches.predicted_trials)
    require_trials(trial_count, 2)
    if parameter.name not in values:
        values[parameter.name], estimates[parameter.name] = _on_a_grid(searches, values, parameter)
    states: dict[str, Array] = {}
    predicted = searches.predict(values, 1, states)[0]
    errors = (searches.moves - predicted)[searches.predicted_trials]
    mean_absolute_error = float(np.abs(errors).mean()) + _TINY
    if "noise" not in values:  # the SD of Laplace noise is sqrt(2) times its mean absolute value
        values["noise"] = sd = sqrt(2) * mean_absolute_error
        factor = float(np.exp(Z_95 / sqrt(trial_count)))
        estimates["noise"] = Estimate(sd, sd / factor, sd * factor, 0.0)
    scale = max(values["noise"] / sqrt(2), _TINY)
    # This is the likelihood of Laplace noise, which the least absolute error maximises.
    log_likelihood = -trial_count * (log(2 * scale) + mean_absolute_error / scale)
    optimum = Optimum(values, estimates, log_likelihood, float(np.mean(errors**2)), True)
    columns = {"direction_deg": searches.moves, "predicted_deg": predicted}
    columns |= {"exploration_deg": searches.moves - predicted, **states}
    return Fit(
        model,
        "likelihood",
        optimum,
        trial_count,
        columns,
        np.isnan(searches.moves),
        outliers,
        {"mae": mean_absolute_error},
    )
