"""Work out each fitted parameter's 95% interval, at the peak of a likelihood.

`estimates_at` does this for `rig.fit.maximise`. It starts from the *information*, which is the
curvature of the cost (minus the log likelihood) and is held in `Derivatives`. Its inverse is the
covariance of the estimates. The intervals are then widened for what that leaves out:

- The noises (the parameters that are SDs) are estimated too, above all planning noise, which makes
  a state drift slowly. `DriftGrid` allows for that where it can, by estimating the other parameters
  again at several sizes of drift. Elsewhere `_allow_for_noise` does.
- Residuals may be correlated, a baseline has an error of its own, and people differ.
  `OtherUncertainty` says which of these apply.

A *margin* is how far an interval extends from its estimate. The work is done in *scaled*
coordinates, in which a time constant is replaced by its log and an SD by its variance.
"""

from collections.abc import Callable, Sequence
from math import inf, log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rig.analysis.statistics import t_95
from rig.fit.coordinates import Array, Mask, ParameterSpace, Values, scaled, unscaled
from rig.fit.drift import LEAST_DEGREES_OF_FREEDOM, PLANNING_SHARED, DriftGrid
from rig.fit.fisher_scoring import SLIGHT_DAMPING, Derivatives, bounded_step, invert
from rig.models.model import Parameter

# A function that takes many sets of parameter values (candidates), and returns the residuals and
# their variances, with a row for each candidate and a column for each trial.
Residuals = Callable[[Values], tuple[Array, Array]]
Z_95 = 1.959964  # the standard errors on each side of a normal 95% interval
_MOST_ASYMMETRY = 0.6  # an interval extends at most four times as far up as down
_MOST_STEPS = 5  # from the peak of the likelihood towards that of the restricted one
_SMALL_STEP = 0.4  # in standard errors: a shorter step is not worth taking
_MOST_LOSS = 5.0  # of log likelihood in one step: a step that loses more has gone astray
_RAISE = 0.3  # in standard errors: how far a noise is raised to see what changes


class Estimate(NamedTuple):
    """A parameter's best value, which is NaN if the data say nothing of it, and its interval."""

    value: float
    low: float
    high: float
    relative_width: float  # the interval's width, divided by half the plausible range

    @property
    def identified(self) -> bool:
        """Whether the interval is narrow enough to be of use: under half the plausible range."""
        return self.relative_width < 1


class PersonContribution(NamedTuple):
    """What one person adds to the residuals of a mean over people."""

    span: slice  # which of all the residuals the person has a part in
    share: float  # one over the number of people in those
    # Gives those residuals as they would be if the person's effect on the mean were doubled.
    residuals_if_doubled: Residuals


class OtherUncertainty(NamedTuple):
    """The sources of uncertainty that a likelihood leaves out, and the intervals must allow for."""

    correlated: bool = False  # the residuals may be correlated from trial to trial
    # For each value that was estimated before the fit, such as the baseline: the residuals as they
    # would be if it were one standard error off.
    shifted: Sequence[Residuals] = ()
    people: Sequence[PersonContribution] = ()  # the data are a mean over these


class SamplingDistribution(NamedTuple):
    """How each parameter's estimate is distributed, in its scaled coordinate."""

    variance: Array
    degrees_of_freedom: Array  # of that variance
    bias: Array  # what is to be added to the estimate, to find the middle of its interval
    skew: Array  # how fast its standard error grows with the parameter itself

    def margins(self) -> Array:
        """How far each 95% interval extends below the estimate (first row), and above it."""
        margin = t_95(self.degrees_of_freedom) * np.sqrt(self.variance)
        # The interval holds each value that lies within its own margin of the estimate. So it
        # extends further up than down if the standard error grows with the value.
        asymmetry = np.clip(Z_95 * self.skew, 0, _MOST_ASYMMETRY)
        below = margin / (1 + asymmetry) - self.bias
        above = margin / (1 - asymmetry) + self.bias
        return np.maximum([below, above], 0)


def estimates_at(
    point: Array,
    derivatives_at: Callable[[Array], Derivatives],
    space: ParameterSpace,
    uncertainty: OtherUncertainty,
) -> tuple[dict[str, Estimate], Derivatives]:
    """Return each fitted parameter's estimate with its interval, and the derivatives at the peak.

    `point` is the peak, in scaled coordinates.
    """
    derivatives = derivatives_at(point)
    covariance, undetermined = invert(derivatives.information)
    values = space.values(point[None])
    if not uncertainty.people and DriftGrid.suits(point, derivatives, space):
        margins = DriftGrid(point, derivatives, derivatives_at, space).margins()
    else:
        distribution = _allow_for_noise(point, derivatives, covariance, derivatives_at, space)
        if uncertainty.correlated:
            robust_variances = _newey_west(covariance, derivatives)
            distribution = distribution._replace(
                variance=np.maximum(distribution.variance, robust_variances)
            )
        margins = distribution.margins()
    for shifted in uncertainty.shifted:
        change = _standardised(shifted, values) - derivatives.standardised
        margins = np.hypot(margins, Z_95 * covariance @ derivatives.residual_slopes @ change)
    if len(uncertainty.people) > 1:
        errors = _errors_between_people(covariance, derivatives, uncertainty.people, values)
        between = t_95(len(uncertainty.people) - 1) * errors
        margins = np.where(space.is_sd, np.hypot(margins, between), between)
    margins[:, undetermined] = inf
    below, above = margins
    mse = float(np.mean(derivatives.residual**2))
    estimates = {
        p.name: _estimate(p, point[i], below[i], above[i], mse) for i, p in enumerate(space.free)
    }
    return estimates, derivatives


def _allow_for_noise(
    point: Array,
    derivatives: Derivatives,
    covariance: Array,
    derivatives_at: Callable[[Array], Derivatives],
    space: ParameterSpace,
) -> SamplingDistribution:
    """Allow for the noises being estimated from the same trials as the other parameters.

    Maximum likelihood underestimates noise, above all a slow drift, part of which the other
    parameters can explain. The restricted likelihood (REML) corrects for that. So the intervals are
    taken at its peak, which is a few steps away. Their degrees of freedom come from Satterthwaite's
    formula, which gives fewer to a variance that is itself more uncertain.
    """
    parameter_count = len(point)
    trials = len(derivatives.residual)
    degrees_of_freedom = np.full(parameter_count, max(trials - parameter_count, 1.0))
    noises = np.flatnonzero(space.is_sd & (covariance.diagonal() > 0))
    if len(noises) < 2:  # one noise alone only scales everything
        variances = covariance.diagonal() * trials / degrees_of_freedom
        return SamplingDistribution(
            variances, degrees_of_freedom, np.zeros(parameter_count), np.zeros(parameter_count)
        )
    # The parameters that move the predictions, and not only their variances. PLANNING_SHARED is
    # not among them: it names the share of the drift that all targets have in common.
    moves_mean = ~space.is_sd & np.array([p.name != PLANNING_SHARED for p in space.free])
    here = point
    for steps_left in range(_MOST_STEPS, -1, -1):
        variance_slopes, reml_slopes = _effects_of_more_noise(
            here, derivatives, derivatives_at, noises, moves_mean
        )
        room_to_bounds = space.scaled_low - here, space.scaled_high - here
        step = bounded_step(
            derivatives.information,
            derivatives.gradient - reml_slopes,
            *room_to_bounds,
            SLIGHT_DAMPING,
        )
        is_long = step[noises] ** 2 > _SMALL_STEP**2 * covariance.diagonal()[noises]
        if not steps_left or not is_long.any():
            break
        there = derivatives_at(here + step)
        if not there.cost < derivatives.cost + _MOST_LOSS:
            break
        here, derivatives = here + step, there
        covariance = invert(derivatives.information)[0]
    step = np.where(space.is_sd, np.nan_to_num(step), 0)
    variances = np.fmax(covariance.diagonal() + variance_slopes @ step, covariance.diagonal())
    variance_of_variances = np.einsum("ij,jk,ik->i", variance_slopes, covariance, variance_slopes)
    satterthwaite = np.fmin(2 * variances**2 / variance_of_variances, degrees_of_freedom).clip(
        LEAST_DEGREES_OF_FREEDOM
    )
    skew = np.nan_to_num(
        np.sqrt(1 + variance_slopes.diagonal() / np.sqrt(covariance.diagonal())) - 1
    )
    return SamplingDistribution(
        variance=variances,
        degrees_of_freedom=np.where(moves_mean, satterthwaite, degrees_of_freedom),
        bias=here + step - point,
        skew=skew,
    )


def _effects_of_more_noise(
    point: Array,
    derivatives: Derivatives,
    derivatives_at: Callable[[Array], Derivatives],
    noises: NDArray[np.intp],
    moves_mean: Mask,
) -> tuple[Array, Array]:
    """Raise each noise's variance a little, and see what changes. `noises` holds their indices.

    Returns how the variance of each estimate (rows) grows with each noise (columns), and what REML
    adds to the slope of the log likelihood along each noise.
    """
    variances = invert(derivatives.information)[0].diagonal()
    slopes = derivatives.residual_slopes
    information = slopes[moves_mean] @ slopes[moves_mean].T
    inverse = invert(information)[0]
    variance_slopes, reml_slopes = np.zeros((len(point), len(point))), np.zeros(len(point))
    for i in noises:
        step = np.sqrt(variances[i]) * _RAISE
        raised = derivatives_at(point + step * np.eye(len(point))[i])
        variance_slopes[:, i] = (invert(raised.information)[0].diagonal() - variances) / step
        information_change = (
            raised.residual_slopes[moves_mean] @ raised.residual_slopes[moves_mean].T - information
        )
        ratio = np.eye(len(information_change)) + inverse @ information_change
        log_determinant = np.linalg.slogdet(ratio)[1]
        reml_slopes[i] = -log_determinant / (2 * step)
        # In a short session one smooth drift can pass for learning, and its variance for 0. This
        # weak prior keeps a variance that the data cannot rule out from being taken for none.
        reml_slopes[i] += 1 / (point[i] + np.sqrt(variances[i]))
    return np.nan_to_num(variance_slopes), np.nan_to_num(reml_slopes)


def _standardised(residuals: Residuals, values: Values) -> Array:
    """The first candidate's residuals, each in units of its own SD."""
    residual, variance = residuals(values)
    standardised: Array = residual[0] / np.sqrt(variance[0])
    return standardised


def _newey_west(covariance: Array, derivatives: Derivatives) -> Array:
    """Newey and West's variances, which allow for residuals that are correlated over trials."""
    # How far each trial (columns) moves each estimate. These are summed over runs of `lags` trials.
    influences = covariance @ (derivatives.residual_slopes * derivatives.standardised)
    lags = max(int(influences.shape[1] ** 0.5), 1)
    padding = np.zeros((len(influences), lags))
    sums = np.hstack([padding, influences, padding]).cumsum(1)
    variances: Array = ((sums[:, lags:] - sums[:, :-lags]) ** 2).sum(1) / lags
    return variances


def _errors_between_people(
    covariance: Array,
    derivatives: Derivatives,
    people: Sequence[PersonContribution],
    values: Values,
) -> Array:
    """The standard errors that follow from how far each person moves the estimates.

    They approximate a jackknife, which would fit the mean again without each person in turn.
    """
    influences = []
    for span, share, residuals_if_doubled in people:
        of_everyone = derivatives.standardised[span]
        contribution = (
            share * of_everyone + _standardised(residuals_if_doubled, values) - of_everyone
        )
        influences.append(covariance @ derivatives.residual_slopes[:, span] @ contribution)
    errors: Array = np.std(influences, axis=0, ddof=1) * np.sqrt(len(people))
    return errors


def _estimate(
    parameter: Parameter, value: float, below: float, above: float, mse: float
) -> Estimate:
    """Make an estimate from a value and its two margins, which are in the scaled coordinate.

    `mse` is the fit's mean squared residual. The plausible range is the span of values that the
    parameter might have had, in that coordinate, against which the interval's width is judged.
    """
    low, high = scaled(parameter, parameter.low), scaled(parameter, parameter.high)
    if parameter.widest_interval:  # the model itself says how wide an interval is useless
        plausible_range = 2 * parameter.widest_interval
    elif parameter.scale == "sd":
        # No one source of noise exceeds the whole scatter by much.
        plausible_range = 8 * (mse + 1e-6)
    elif parameter.scale == "log":
        plausible_range = min(high - low, 2 * log(100))
    else:
        plausible_range = high - low
    margin = (below + above) / 2
    # With so huge a margin, the data say nothing of the value.
    best = float(unscaled(parameter, value)) if margin < 100 * plausible_range else np.nan
    least = float(unscaled(parameter, max(value - below, low)))
    most = float(unscaled(parameter, min(value + above, high)))
    return Estimate(best, least, most, float(4 * margin / plausible_range))
