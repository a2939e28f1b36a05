"""Fit the models that bring their own code for predicting each trial.

Such a model is called `Filtered`, because a filter, such as Kalman's, is a rule that estimates
hidden states from the trials so far. `FilterPredictor` wraps the model's `expect` method, so that
`maximise` can search for the best values.

The exploration model (Therrien, Wolpert and Bastian 2018) is one of them. It adds a random angle to
each reach on purpose, and keeps that if it is rewarded. For this model, the likelihood is also
estimated in the paper's own way.
"""

from collections.abc import Mapping
from math import log

import numpy as np

from rig.fit.adaptation import make_fit, shifted_by_standard_errors, usable_series
from rig.fit.coordinates import Array, Mask, Values
from rig.fit.intervals import OtherUncertainty
from rig.fit.likelihood import Likelihood
from rig.fit.maximise import maximise
from rig.fit.results import Fit, Request, held_values, require_trials
from rig.fit.series import Series
from rig.fit.splitting import Dataset
from rig.models.exploration import after_night, next_exploration_sd
from rig.models.model import LEAST_VARIANCE, Filtered

PARTICLES = 10_000


class FilterPredictor:
    """Predicts the hand angles of one series of trials by a `Filtered` model."""

    def __init__(self, model: type[Filtered], series: Series) -> None:
        self.model, self.series = model, series

    def _expectations(self, values: Mapping[str, float]) -> Array:
        """What the model expects of each trial (columns). The rows: mean, variance and states."""
        return np.array(list(self.model.expect(values, self.series.observations))).T

    def residuals(self, values: Values) -> tuple[Array, Array]:
        """The residuals and their variances, with a row for each candidate set of values.

        There is a column for each trial that has a hand angle.
        """
        candidates = np.hstack(np.broadcast_arrays(*values.values())).tolist()
        tables = np.array(
            [
                self._expectations(dict(zip(values, candidate, strict=True)))[:2]
                for candidate in candidates
            ]
        )
        known = self.series.has_hand
        means, variances = tables[:, 0], tables[:, 1, known]
        return (self.series.hand - means)[:, known], variances

    def describe(self, values: dict[str, float]) -> dict[str, Array]:
        """For each trial: the prediction, and the model's states."""
        mean, _, *states = self._expectations(values)
        return {"predicted_deg": mean, **dict(zip(self.model.states, states, strict=True))}


def fit_filtered(request: Request, dataset: Dataset, outliers: Mask) -> Fit:
    """Fit a `Filtered` model by its likelihood. `request` has the model and the user's options."""
    model = request.model
    series = usable_series(request, dataset, outliers)
    assert issubclass(model, Filtered)
    # After earlier trials, the states that the person begins with must be fitted too.
    parameters = model.parameters + (model.first_states if dataset.has_earlier_trials else ())
    # A parameter that needs several days, such as `overnight`, is held if there is only one.
    held = held_values(model, request.user_values, ["days"] if series.new_day.any() else [])
    trial_count = int(series.has_hand.sum())
    require_trials(trial_count, len(parameters) - len(held))
    predictor = FilterPredictor(model, series)
    # The intervals allow for error in what was estimated beforehand, such as the baseline. These
    # give the residuals as they would be if each such value were one standard error off.
    shifted = [
        FilterPredictor(model, other).residuals for other in shifted_by_standard_errors(series)
    ]
    uncertainty = OtherUncertainty(shifted=shifted)
    optimum = maximise(predictor.residuals, parameters, held, tries=2, uncertainty=uncertainty)
    likelihood = Likelihood(predictor.residuals, parameters, held)
    states = predictor.describe(optimum.values)
    return make_fit(request, dataset, outliers, optimum, trial_count, states, likelihood)


def fit_exploration(request: Request, dataset: Dataset, outliers: Mask) -> Fit:
    """Fit the exploration model, and add its paper's estimate of the likelihood."""
    fit = fit_filtered(request, dataset, outliers)
    series = usable_series(request, dataset, outliers)
    fit.extra["particle_log_likelihood"] = particle_log_likelihood(fit.optimum.values, series)
    return fit


def particle_log_likelihood(values: Mapping[str, float], series: Series) -> float:
    """Estimate the exploration model's log likelihood by a particle filter, as its paper does.

    A particle is one guess at the person's state. On each trial, the particles that explain the
    hand well are multiplied and the others die out.
    """
    random = np.random.default_rng(0)
    total = 0.0
    states = np.full(PARTICLES, values["start"])
    sd = next_exploration_sd(values, False)  # of the exploration; it begins as after a failure
    even_steps = np.arange(PARTICLES) / PARTICLES
    for trial in series.observations:
        if trial.new_day:
            states, sd = after_night(values, states), next_exploration_sd(values, False)
        variance = values["noise"] ** 2 + sd * sd + LEAST_VARIANCE
        # The share of the hand's distance from the state that is put down to exploration.
        share = 0.0 if trial.hand is None else sd * sd / variance
        if trial.hand is not None:
            log_weights = -((trial.hand - states) ** 2) / (2 * variance)
            summed_weights = np.exp(log_weights - log_weights.max()).cumsum()
            total += (
                log_weights.max()
                + log(summed_weights[-1] / PARTICLES)
                - log(2 * np.pi * variance) / 2
            )
            # Draw the particles again, each as often as its weight deserves.
            draws = (even_steps + random.random() / PARTICLES) * summed_weights[-1]
            states = states[summed_weights.searchsorted(draws)]
        if trial.rewarded:
            kept = share * ((trial.hand or 0.0) - states)
            states = states + kept + random.normal(0, sd * (1 - share) ** 0.5, PARTICLES)
        sd = next_exploration_sd(values, trial.rewarded, sd)
    return float(total)
