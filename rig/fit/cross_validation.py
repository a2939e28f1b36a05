"""Score a model on trials that it was not fitted to, for `fit --cross-validate`.

The trials are divided into several sets, called folds. Each fold in turn is held out, the model is
fitted again to the rest, and the held-out trials are predicted with those values.
"""

from math import log, pi

import numpy as np

from rig.fit.coordinates import Array, Mask, ParameterSpace, Values
from rig.fit.intervals import Residuals
from rig.fit.maximise import climb_from
from rig.fit.results import Fit

BLOCK_TRIALS = 8  # at most so many are held out together, as neighbouring trials are alike


def cross_validate(fit: Fit, folds: int) -> dict[str, float]:
    """Return the log likelihood and the mean squared error of the held-out predictions.

    Blocks of neighbouring trials go to the folds in turn. A held-out trial stays in the history
    from which later trials are predicted, since the participant learned from it. Only its own
    residual is left out of the fit.
    """
    assert fit.likelihood
    # `residuals` is a function that gives each trial's residual and variance, for any candidates.
    residuals, parameters, held = fit.likelihood
    space = ParameterSpace(parameters, held)
    # Each fit begins at the values that suit all the trials best.
    start = space.point_of(fit.optimum.values)
    block_trials = min(BLOCK_TRIALS, max(fit.trials // (2 * folds), 1))
    fold_of = np.arange(fit.trials) // block_trials % folds
    errors, variances = np.zeros((2, fit.trials))
    for fold in np.unique(fold_of):
        held_out = fold_of == fold
        best = climb_from(_of_trials(residuals, ~held_out), space, start)
        # The climb ends at a point in the search's own coordinates. This turns it into the
        # parameters' values, as a single candidate.
        best_values = space.values(space.to_scaled(best.point[None]))
        error, variance = _of_trials(residuals, held_out)(best_values)
        errors[held_out], variances[held_out] = error[0], variance[0]
    log_densities = -(log(2 * pi) + np.log(variances) + errors**2 / variances) / 2
    return {"cv_log_likelihood": float(log_densities.sum()), "cv_mse": float(np.mean(errors**2))}


def _of_trials(residuals: Residuals, chosen: Mask) -> Residuals:
    """Restrict a function that gives residuals to the chosen trials."""

    def chosen_residuals(values: Values) -> tuple[Array, Array]:
        errors, variances = residuals(values)
        return errors[:, chosen], np.broadcast_to(variances, errors.shape)[:, chosen]

    return chosen_residuals
