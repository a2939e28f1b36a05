"""Climb to a peak of a Gaussian likelihood, within the parameters' bounds, by Fisher scoring.

The *cost* is minus the log likelihood, so to climb is to lower it. Newton's method takes the cost
to be a parabola, with the slope (the gradient) and the curvature that it has at the present values,
and steps to that parabola's lowest point. Fisher scoring does the same with the expected curvature,
called the *information*. That needs only the first derivatives of the residuals and their
variances, which come from running the model once on a batch of nearby values.

`climb` repeats such steps, for `rig.fit.maximise`. *Damping* shortens a step and turns it towards
the steepest slope. It is raised after a step that fails, and eased after one that gains. A *point*
is a set of the fitted parameters' values, in the search coordinates of `ParameterSpace`. Those are
the values transformed to act smoothly within simple bounds, such as the log of a time constant.
"""

from collections.abc import Callable
from math import inf, log, pi
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dposv

from rig.fit.coordinates import Array, ParameterSpace

MAX_STEPS = 200
_PINNED = 1e100  # a curvature so great that its parameter does not move
# A climb ends when a step is expected to gain less than this, in twice the log likelihood.
_CONVERGED_GAIN = 3e-5
STALLED = 1e-3  # the same limit, for a climb in which no step gains anything any more
SLIGHT_DAMPING = 1e-6  # hardly changes a step, but keeps its equations solvable
HOPELESS_DAMPING = 1e4  # if even a step that is damped so much fails, the climb is over
_LEAST_DAMPING = 1e-9
_LEAST_DAMPING_AFTER_FAILURE = 0.05
_NEARLY_UNDAMPED = 1e-4  # with more damping, a step may be short though the peak is still far
_EXACT_RESIDUAL = 1e-3  # a fit whose residuals are all smaller is taken to be exact


class Derivatives:
    """The `cost` at one point, with its `gradient` and its `information`.

    `residuals` and `variances` have a column for each trial, though one column of variances may
    stand for all. Their first row is at the point. In each further row, one parameter has been
    moved by its entry in `steps`.
    """

    def __init__(self, residuals: Array, variances: Array, steps: Array) -> None:
        trial_count = residuals.shape[1]
        variance = variances[0]
        weight = variance**-0.5
        self.residual = residuals[0]
        self.standardised = self.residual * weight  # each residual in units of its SD
        squares = float(self.standardised.dot(self.standardised))
        trials_per_variance = trial_count / len(variance)
        cost = (
            trials_per_variance * float(np.log(variance).sum())
            + squares
            + trial_count * log(2 * pi)
        ) / 2
        self.cost = inf if np.isnan(cost) else cost
        # How each parameter (rows) moves the standardised residuals, and the log of their
        # variances.
        self.residual_slopes = (residuals[1:] - self.residual) * (weight / steps[:, None])
        log_variance_slopes = (variances[1:] - variance) / (variance * steps[:, None])
        self.log_variance_slopes = log_variance_slopes
        if trials_per_variance == 1:
            cost_per_log_variance = (1 - self.standardised**2) / 2
        else:
            cost_per_log_variance = [(trial_count - squares) / 2]
        # On arrays this small, `dot` takes half the time of `@`.
        through_mean = self.residual_slopes.dot(self.standardised)
        self.gradient = through_mean + log_variance_slopes.dot(cost_per_log_variance)
        self.information = self.residual_slopes.dot(self.residual_slopes.T)
        from_variance = log_variance_slopes.dot(log_variance_slopes.T)
        self.information += from_variance * (trials_per_variance / 2)


class Peak(NamedTuple):
    """Where a climb ended, in search coordinates."""

    point: Array
    cost: float
    converged: bool


def climb(
    derivatives_at: Callable[[Array], Derivatives],
    point: Array,
    space: ParameterSpace,
    damping: float,
) -> Peak:
    """Step from a point to the nearest peak, with damping as in Levenberg's method."""
    here = derivatives_at(point)
    curvature = here.information
    for _ in range(MAX_STEPS):
        if here.cost == inf:
            break
        room_below = np.maximum(space.low - point, -space.longest_step)
        room_above = np.minimum(space.high - point, space.longest_step)
        step = bounded_step(curvature, here.gradient, room_below, room_above, damping)
        moved = np.minimum(np.maximum(point + step, space.low), space.high)
        expected_gain = -float(step.dot(here.gradient))
        if damping <= _NEARLY_UNDAMPED and 0 <= expected_gain < _CONVERGED_GAIN:
            return Peak(moved, here.cost, True)
        there = derivatives_at(moved)
        gained = here.cost - there.cost
        if gained <= 0:
            if damping > HOPELESS_DAMPING:
                # Data without noise leave only rounding error to climb on.
                fits_exactly = float(np.abs(here.residual).max()) < _EXACT_RESIDUAL
                converged = fits_exactly or abs(expected_gain) * damping < STALLED
                return Peak(point, here.cost, converged)
            damping = max(damping * 10, _LEAST_DAMPING_AFTER_FAILURE)
            curvature = here.information
            continue
        curvature = there.information
        if gained < 0.5:  # near the peak
            curvature = _corrected_curvature(curvature, step, there.gradient - here.gradient)
        if gained < _CONVERGED_GAIN / 100 and expected_gain < _CONVERGED_GAIN:
            return Peak(moved, there.cost, True)
        point, here = moved, there
        damping = max(damping / 10, _LEAST_DAMPING)
    return Peak(point, here.cost, False)


def _corrected_curvature(information: Array, step: Array, change: Array) -> Array:
    """Correct the curvature so that it agrees with the gradient's `change` over the last step.

    This is the update of Broyden, Fletcher, Goldfarb and Shanno (BFGS). It is skipped if the cost
    bent far less than expected.
    """
    expected = information.dot(step)
    expected_bend, observed_bend = step.dot(expected), step.dot(change)
    if not observed_bend > 0.02 * expected_bend > 0:
        return information
    corrected: Array = (
        information
        + change[:, None] * change / observed_bend
        - expected[:, None] * expected / expected_bend
    )
    return corrected


def bounded_step(
    curvature: Array, gradient: Array, room_below: Array, room_above: Array, damping: float
) -> Array:
    """Work out Newton's step, with each parameter's move between `room_below` and `room_above`.

    `room_below` is negative or 0. Where the step would cross a bound, that parameter is pinned
    there, and the step of the others is worked out again.
    """
    added_to_diagonal = curvature.diagonal() * damping + 1e-9
    # A parameter that is at a bound, and would be pushed past it, is pinned from the start.
    added_to_diagonal[np.where(gradient > 0, room_below, room_above) == 0] = _PINNED
    matrix = curvature.copy()
    matrix.flat[:: len(added_to_diagonal) + 1] += added_to_diagonal  # along the diagonal
    step = np.zeros(len(gradient))
    downhill = -gradient
    for _ in gradient:  # each round pins one more parameter to its bound
        # The LAPACK library's dposv quickly solves matrix @ further_step = downhill.
        further_step = dposv(matrix, downhill)[1]
        further_step[added_to_diagonal == _PINNED] = 0
        wanted: Array = step + further_step
        within_bounds = np.minimum(np.maximum(wanted, room_below), room_above)
        crosses_bound = within_bounds != wanted
        if not crosses_bound.any():
            return wanted
        # Go as far as the first bound that is met, and pin that parameter.
        shares = np.where(crosses_bound, (within_bounds - step) / further_step, inf)
        first = shares.argmin()
        step += shares[first] * further_step
        step[first] = within_bounds[first]
        matrix[first, first] = added_to_diagonal[first] = _PINNED
        downhill = -gradient - curvature @ step
    return step


def invert(information: Array) -> tuple[Array, NDArray[np.intp]]:
    """Invert the information, which gives the covariance of the estimates.

    Also returns the indices of the parameters of which the data say nothing: those that have no
    effect, or whose effect the others can undo.
    """
    size = np.sqrt(information.diagonal())
    if not np.isfinite(size).all():
        return np.zeros(information.shape), np.arange(len(size))
    size = np.maximum(size, 1e-100)
    scales = size[:, None] * size
    eigenvalues, eigenvectors = np.linalg.eigh(information / scales)
    # Along these combinations of the parameters, the cost does not change.
    flat = eigenvalues < 1e-10
    covariance = (eigenvectors[:, ~flat] / eigenvalues[~flat]) @ eigenvectors[:, ~flat].T / scales
    return covariance, np.flatnonzero((eigenvectors[:, flat] ** 2).sum(1) > 1e-6)
