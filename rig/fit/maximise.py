"""Find the parameter values of greatest likelihood, for any model with Gaussian residuals.

A model takes part through one function, which gives each trial's residual and its variance for many
sets of values at once. `maximise` ranks the parameters' starting values, climbs from the best to a
peak of the likelihood (`rig.fit.fisher_scoring`), and works out the intervals there
(`rig.fit.intervals`).

All the values that a step needs go to the model in one batch, and a fit takes about ten steps. That
is why this is many times as fast as a general optimiser, which asks for one set at a time.

The *cost* is minus the log likelihood, and *damping* shortens a step. A *point* is a set of values
as an array. In *scaled* coordinates, an SD is replaced by its variance and a time constant by its
log. In *search* coordinates, a parameter that must stay below another is also replaced by its share
of the way up to that one. A `ParameterSpace` converts between them.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from rig.fit.coordinates import Array, ParameterSpace, unscaled
from rig.fit.fisher_scoring import SLIGHT_DAMPING, STALLED, Derivatives, Peak, climb
from rig.fit.intervals import Z_95, Estimate, OtherUncertainty, Residuals, estimates_at
from rig.models.model import Parameter

NO_OTHER_UNCERTAINTY = OtherUncertainty()
_FIRST_DAMPING = 0.03  # of a first step from a mere guess, which would often overshoot


class Optimum(NamedTuple):
    """The best values of a model's parameters, and how well they fit."""

    values: dict[str, float]  # of every parameter, fitted or held
    estimates: dict[str, Estimate]  # of the fitted ones, with their intervals
    log_likelihood: float
    mse: float  # the mean squared residual
    converged: bool


def maximise(
    residuals: Residuals,
    parameters: Sequence[Parameter],
    held: Mapping[str, float],
    tries: int = 8,
    uncertainty: OtherUncertainty = NO_OTHER_UNCERTAINTY,
) -> Optimum:
    """Find the values with the greatest likelihood, and their intervals.

    `held` has the values of the parameters that are not fitted. The search climbs from the best
    starting point, and from each starting value of a parameter that may have several peaks. Unless
    that ends on a clear peak, it climbs from the rest of the best `tries` too. `uncertainty` says
    what else must widen the intervals, such as the baseline's own error.
    """
    space = ParameterSpace(parameters, held)
    with np.errstate(all="ignore"):
        starts = _best_starts(residuals, space)
        tried_first = {0}
        for i, parameter in enumerate(space.free):
            if parameter.several_peaks:  # also try the best point at each of its starting values
                tried_first.update(np.unique(starts[:, i], return_index=True)[1].tolist())
        peak = _highest(
            [climb_from(residuals, space, starts[i], _FIRST_DAMPING) for i in sorted(tried_first)]
        )
        optimum = _optimum(residuals, space, peak, uncertainty)
        if not _is_clear(peak, optimum, space):
            others = [start for i, start in enumerate(starts[:tries]) if i not in tried_first]
            best = _highest(
                [peak, *(climb_from(residuals, space, start, _FIRST_DAMPING) for start in others)]
            )
            if best is not peak:
                optimum = _optimum(residuals, space, best, uncertainty)
    return optimum


def with_second_peak(best: Optimum, second: Optimum) -> Optimum:
    """Widen the intervals to take in as much of a lower peak as the data cannot rule out.

    That is the part of it which passes a likelihood-ratio test against the best.
    """
    # This is 1 if the two peaks are equally high, and 0 where the test just rejects the lower one.
    share_left = 1 - 2 * (best.log_likelihood - second.log_likelihood) / Z_95**2
    if not share_left > 0:
        return best
    estimates = dict(best.estimates)
    for name, estimate in best.estimates.items():
        other, peak = second.estimates[name], second.values[name]
        is_finite = np.isfinite(
            [estimate.value, estimate.low, estimate.high, other.value, other.low, other.high]
        )
        if is_finite.all() and estimate.high > estimate.low:
            low = min(estimate.low, peak + (other.low - peak) * share_left**0.5)
            high = max(estimate.high, peak + (other.high - peak) * share_left**0.5)
            growth = (high - low) / (estimate.high - estimate.low)
            estimates[name] = Estimate(estimate.value, low, high, estimate.relative_width * growth)
    return best._replace(estimates=estimates)


def climb_from(
    residuals: Residuals, space: ParameterSpace, start: Array, damping: float = SLIGHT_DAMPING
) -> Peak:
    """Climb to the peak that is nearest to a point in search coordinates."""
    with np.errstate(all="ignore"):
        return climb(partial(derivatives_at, residuals, space), start, space, damping)


def derivatives_at(residuals: Residuals, space: ParameterSpace, point: Array) -> Derivatives:
    """The cost and its derivatives at a point in search coordinates."""
    points, steps = space.around(point, space.high)
    return Derivatives(*residuals(space.values(space.to_scaled(points))), steps)


def _highest(peaks: list[Peak]) -> Peak:
    """The highest peak. Of two that are about as high, one whose climb converged is preferred."""
    # STALLED is a difference of cost that is too small to matter.
    return min(peaks, key=lambda peak: peak.cost if peak.converged else peak.cost + STALLED)


def _is_clear(peak: Peak, optimum: Optimum, space: ParameterSpace) -> bool:
    """Whether there is no sign that another start would do better."""
    # A parameter that has run up against the one that it must stay below, as a slow rate against
    # the fast one, may do better if the two change places.
    if not peak.converged or any(peak.point[lower] == 1 for lower, _ in space.ordered_pairs):
        return False
    # `relative_width` is an interval's width over the widest that still identifies the parameter.
    # A parameter that needs several targets, cues or days is optional, and is let off.
    essential = (p.name for p in space.free if not p.needs_several)
    return all(optimum.estimates[name].relative_width <= 4 for name in essential)


def _optimum(
    residuals: Residuals, space: ParameterSpace, peak: Peak, uncertainty: OtherUncertainty
) -> Optimum:
    """Turn a peak into the parameters' values and intervals."""
    point = space.to_scaled(peak.point)

    def scaled_derivatives(scaled_point: Array) -> Derivatives:
        points, steps = space.around(scaled_point, space.scaled_high)
        return Derivatives(*residuals(space.values(points)), steps)

    values = space.held | {p.name: float(unscaled(p, point[i])) for i, p in enumerate(space.free)}
    estimates, derivatives = estimates_at(point, scaled_derivatives, space, uncertainty)
    mse = float(np.mean(derivatives.residual**2))
    return Optimum(values, estimates, -derivatives.cost, mse, bool(peak.converged))


def _best_starts(residuals: Residuals, space: ParameterSpace) -> Array:
    """The starting points, best first, with their noises scaled to the size of their residuals."""
    points = space.starts()
    errors, variances = residuals(space.values(space.to_scaled(points)))
    scale = (errors * errors / variances).mean(1) + 1e-12
    cost = np.log(scale) + np.log(variances).mean(1)
    points[:, space.is_sd] *= np.nan_to_num(scale, nan=1.0)[:, None]
    best: Array = points.clip(space.low, space.high)[np.argsort(cost)]
    return best
