"""Work out intervals that allow for every size of drift that the data cannot rule out.

Drift is the slow random wander of a state. It is caused by planning noise, which stays in the
state, whereas motor noise affects one reach only. Drift looks much like slow learning. So maximum
likelihood often finds none where there is a little, and yet a little can treble the error of a
retention.

`DriftGrid`, which `rig.fit.intervals` uses, therefore holds the drift at several sizes in turn, and
estimates the other parameters again at each. Their intervals come from all those estimates
together, each weighted by its restricted likelihood (REML). That is a likelihood which allows for
the noise that fitted parameters absorb, and so does not favour too little drift.

Values here are in scaled coordinates, in which an SD is replaced by its variance and a time
constant by its log. `Derivatives` holds the cost, which is minus the log likelihood, and its
derivatives at one set of values. Its `information` is the cost's curvature, and `standardised` has
each residual in units of its SD. `residual_slopes` and `log_variance_slopes` say how each parameter
(rows) moves each trial's (columns) standardised residual and the log of its variance.
"""

from collections.abc import Callable
from math import log, sqrt
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import ndtr, stdtrit

from rig.fit.coordinates import Array, ParameterSpace
from rig.fit.fisher_scoring import SLIGHT_DAMPING, Derivatives, bounded_step, invert

PLANNING_SHARED = "planning_shared"  # the share of the drift's variance that all targets have alike
_NOISE, _DRIFT = "noise", "planning_noise"
_SHARES = (0.0, 0.5, 1.0)  # the values of PLANNING_SHARED that are tried beside the best one
_SHARE_ERROR = 0.15  # each share that is tried stands for those within this distance of it too
_RULED_OUT = 4.0  # the grid ends where the log likelihood is this far below the best
_DROP_AT_95 = 1.92  # the drop at the end of a 95% interval: half of chi-square's 95th percentile
_NO_SIGN = 0.02  # a drift that gains less log likelihood than this is no sign of one
# How many times the log likelihood counts where there is no sign of drift. It was chosen on
# simulated people. More narrows the intervals of those with no drift, but then the intervals of
# those with a faint one hold the truth less than nine times in ten.
_NO_SIGN_WEIGHT = 2.0
_MOST_SIZES = 12  # on each side of the best fit
_LARGEST_RATIO = 4.0  # the grid is not used if drift's variance over motor noise's is larger
_LEAST_NOISE = 1e-6  # in deg²: nor is it used with less motor noise, as in a noiseless simulation
LEAST_DEGREES_OF_FREEDOM = 5  # that an interval is worked out with


class Refit(NamedTuple):
    """The estimates at one drift, in scaled coordinates. For motor noise, they are of its log."""

    log_likelihood: float  # the restricted one, up to a constant
    centres: Array  # the estimates
    errors: Array  # their standard errors


class DriftGrid:
    """The fits of one series at several sizes of drift.

    `peak` holds the values with the highest likelihood, and `derivatives` are taken there.
    `derivatives_at` works them out for other values. `space` has the free parameters and their
    bounds.

    A drift's *size* is the fourth root of its variance over motor noise's. The standard error of
    that is nearly the same at any drift, so the sizes can be evenly spaced. With several targets,
    each size has a fit for each of a few shares of the drift that the targets have in common.
    """

    def __init__(
        self,
        peak: Array,
        derivatives: Derivatives,
        derivatives_at: Callable[[Array], Derivatives],
        space: ParameterSpace,
    ) -> None:
        self.peak = peak
        self.derivatives_at = derivatives_at
        self.space = space
        names = [p.name for p in space.free]
        self.noise_index = names.index(_NOISE)
        self.drift_index = names.index(_DRIFT)
        self.is_share = np.array([name == PLANNING_SHARED for name in names])
        # The parameters that move the predictions, and not only their variances.
        self.moves_mean = ~space.is_sd & ~self.is_share
        self.trials = len(derivatives.residual)
        self.degrees_of_freedom = self.trials - int(self.moves_mean.sum())
        slopes = derivatives.residual_slopes
        self.information = slopes[self.moves_mean].dot(slopes[self.moves_mean].T)
        self.inverse, _ = invert(self.information)
        self.shares = np.zeros(1)
        if self.is_share.any():
            best = peak[self.is_share][0]
            self.shares = np.sort([best, *(s for s in _SHARES if abs(s - best) > _SHARE_ERROR)])

    @staticmethod
    def suits(peak: Array, derivatives: Derivatives, space: ParameterSpace) -> bool:
        """Whether the grid can be used for this fit.

        The fitted noises must be just drift and motor noise, and motor noise must not be too small.
        There must also be other parameters, and enough trials.
        """
        noises = {p.name: peak[i] for i, p in enumerate(space.free) if p.scale == "sd"}
        if set(noises) != {_NOISE, _DRIFT} or not np.isfinite(derivatives.information).all():
            return False
        has_noise = noises[_NOISE] > max(noises[_DRIFT] / _LARGEST_RATIO, _LEAST_NOISE)
        has_others = any(p.scale != "sd" and p.name != PLANNING_SHARED for p in space.free)
        return (
            has_noise
            and has_others
            and len(derivatives.residual) >= len(peak) + LEAST_DEGREES_OF_FREEDOM
        )

    def margins(self) -> Array:
        """How far each 95% interval extends below the peak (first row), and above it."""
        refits_by_size = self._refits_by_size()
        sizes = np.array(sorted(refits_by_size))
        refits = [refit for size in sizes for refit in refits_by_size[size]]
        log_likelihoods, centres, errors = map(np.array, zip(*refits, strict=True))
        # A row for each size and a column for each share, weighted by the range it stands for.
        by_share = log_likelihoods.reshape(len(sizes), -1) + np.log(_range_fractions(self.shares))
        log_likelihood_by_size = np.logaddexp.reduce(by_share, axis=1)
        weights_within_size = np.exp(by_share - log_likelihood_by_size[:, None])
        weights = _weights_of_sizes(sizes, log_likelihood_by_size)[:, None] * weights_within_size
        ends = _ends_of_mixture(weights.ravel(), centres, errors, self.degrees_of_freedom)
        # The two noises are special: motor noise was estimated as a log, and drift was held.
        ends[:, self.noise_index] = np.exp(ends[:, self.noise_index])
        log_noise_by_share = centres[:, self.noise_index].reshape(by_share.shape)
        log_noises = (log_noise_by_share * weights_within_size).sum(1)
        ends[:, self.drift_index] = _likely_drifts(sizes, log_likelihood_by_size, log_noises)
        return np.maximum([self.peak - ends[0], ends[1] - self.peak], 0)

    def _refits_by_size(self) -> dict[float, list[Refit]]:
        """Refit at sizes above and below the best fit's, until the data rule the drift out."""
        size_at_peak = float(self.peak[self.drift_index] / self.peak[self.noise_index]) ** 0.25
        refits_by_size = {size_at_peak: self._refits_at(size_at_peak)}
        best = max(refit.log_likelihood for refit in refits_by_size[size_at_peak])
        for direction in (1, -1):
            size = size_at_peak
            for _ in range(_MOST_SIZES):
                # The step is about 1.5 standard errors, which grow once drift rivals motor noise.
                size = max(size + direction * (1 + size**4) / sqrt(self.trials), 0.0)
                if size in refits_by_size:
                    break
                refits_here = self._refits_at(size)
                log_likelihoods = [refit.log_likelihood for refit in refits_here]
                if not np.isfinite(log_likelihoods).all():
                    break
                refits_by_size[size] = refits_here
                best = max(best, *log_likelihoods)
                if max(log_likelihoods) < best - _RULED_OUT:
                    break
        return refits_by_size

    def _refits_at(self, size: float) -> list[Refit]:
        """Refit at this size of drift, once for each share of it that targets have in common."""
        point = self.peak.copy()
        point[self.drift_index] = size**4 * point[self.noise_index]
        return [self._refit(np.where(self.is_share, share, point)) for share in self.shares]

    def _refit(self, point: Array) -> Refit:
        """Hold this ratio of drift to motor noise, and estimate the other parameters again.

        One step of Newton's method does so, which goes to the lowest point of the parabola that has
        the cost's slope and curvature.
        """
        derivatives = self.derivatives_at(point)
        refitted = self.moves_mean
        squares = float(derivatives.standardised.dot(derivatives.standardised))
        # Both noises' variances are multiplied by this, to suit the size of the residuals.
        scale = squares / self.trials
        residual_slopes = derivatives.residual_slopes[refitted]
        log_variance_slopes = derivatives.log_variance_slopes[refitted]
        cost_per_log_variance = (1 - derivatives.standardised**2 / scale) / 2
        through_mean = residual_slopes.dot(derivatives.standardised) / scale
        gradient = through_mean + log_variance_slopes.dot(cost_per_log_variance)
        information_of_mean = residual_slopes.dot(residual_slopes.T)
        information = (
            information_of_mean / scale + log_variance_slopes.dot(log_variance_slopes.T) / 2
        )
        room_below = (self.space.scaled_low - point)[refitted]
        room_above = (self.space.scaled_high - point)[refitted]
        step = bounded_step(information, gradient, room_below, room_above, SLIGHT_DAMPING)
        gain = -step.dot(gradient) - step.dot(information).dot(step) / 2
        # REML adds the log determinant of the information to the cost. It is taken as a ratio to
        # that at the peak, so that a parameter of which the data say nothing drops out.
        ratio = np.eye(len(step)) + self.inverse.dot(information_of_mean - self.information)
        reml_term = np.linalg.slogdet(ratio)[1]
        deviance = (  # minus twice the restricted log likelihood
            2 * derivatives.cost
            - squares
            + self.degrees_of_freedom * log(scale)
            + reml_term
            - 2 * gain
        )

        residuals_after_step = derivatives.standardised + step.dot(residual_slopes)
        unbiased_scale = residuals_after_step.dot(residuals_after_step) / self.degrees_of_freedom
        centres = point.copy()
        errors = np.full(len(point), _SHARE_ERROR)
        centres[refitted] += step
        errors[refitted] = np.sqrt(unbiased_scale / scale * invert(information)[0].diagonal())
        centres[self.noise_index] = (
            log(unbiased_scale * point[self.noise_index]) + 1 / self.degrees_of_freedom
        )
        errors[self.noise_index] = sqrt(2 / self.degrees_of_freedom)
        return Refit(-deviance / 2, centres, errors)


def _range_fractions(values: Array) -> Array:
    """The fraction of their whole range that is nearest to each of these sorted values."""
    if len(values) == 1:
        return np.ones(1)
    gaps = np.diff(values, prepend=values[0], append=values[-1])
    fractions: Array = (gaps[:-1] + gaps[1:]) / (2 * gaps.sum())
    return fractions


def _weights_of_sizes(sizes: Array, log_likelihood_by_size: Array) -> Array:
    """How much each size of drift counts in the intervals. The weights add up to 1.

    Before the data are seen, every SD of drift is taken to be equally likely.
    """
    evidence = log_likelihood_by_size - log_likelihood_by_size.max()
    if sizes[0] == 0 and evidence[0] > -_NO_SIGN:
        # Equally likely SDs would make the intervals of people who have no drift three times as
        # wide as they need be. So where there is no sign of one, small sizes and the evidence count
        # for more.
        weights = _range_fractions(sizes) * np.exp(_NO_SIGN_WEIGHT * evidence)
    else:
        weights = _range_fractions(sizes**2) * np.exp(evidence)
    normalised: Array = weights / weights.sum()
    return normalised


def _ends_of_mixture(
    weights: Array, centres: Array, errors: Array, degrees_of_freedom: int
) -> Array:
    """For each parameter (columns), the low and the high end (rows) of its 95% interval.

    Each refit gives a Gaussian about its estimate, and the interval is the middle 95% of their
    weighted sum. Its ends are moved out as far as a t interval lies beyond a normal one.
    """
    errors = errors + 1e-300
    # The ends are interpolated between values that lie these standard errors from each centre.
    spans = np.array([-4, -3, -2.4, -2, -1.6, -1, 0, 1, 1.6, 2, 2.4, 3, 4])[:, None, None]
    values = np.sort((centres + spans * errors).reshape(-1, centres.shape[1]), axis=0)
    # ndtr is the normal distribution function, and stdtrit gives a quantile of Student's t.
    share_below = weights @ ndtr((values[:, None] - centres) / errors)
    tail = ndtr(stdtrit(degrees_of_freedom, 0.025))
    ends = [
        np.interp([tail, 1 - tail], *column) for column in zip(share_below.T, values.T, strict=True)
    ]
    return np.array(ends).T


def _likely_drifts(sizes: Array, log_likelihood_by_size: Array, log_noises: Array) -> Array:
    """The least and the most variance of drift that pass a likelihood-ratio test.

    `log_noises` is the log of motor noise's variance at each size.
    """
    fine = np.linspace(sizes[0], sizes[-1], 400)
    if len(sizes) > 1:
        curve = CubicSpline(sizes, log_likelihood_by_size)(fine)
    else:
        curve = np.zeros(len(fine))
    ends = fine[curve > curve.max() - _DROP_AT_95][[0, -1]]
    variances: Array = ends**4 * np.exp(np.interp(ends, sizes, log_noises))
    return variances
