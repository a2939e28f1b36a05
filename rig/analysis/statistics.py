"""Estimate means and differences over people, with 95% intervals and effect sizes.

An interval starts as the ordinary one from Student's t. It is then widened on the side to which
people's values are skewed, by a studentised bootstrap: the people are drawn again with replacement
many times, and each such resample's t statistic is worked out. In a small group, a resample of
nearly equal values has a huge t. So the bootstrap may widen a side only by `MOST_WIDENING`, and
never past the most extreme person.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln, stdtrit

from rig.analysis.align import Array, unwrapped, wrapped

RESAMPLES = 5000
MOST_WIDENING = 4 / 3  # the largest factor by which one side of Student's interval grows
_CELLS_AT_ONCE = 1_000_000  # so many values are drawn at a time, to limit the memory used


class MeanEstimate(NamedTuple):
    """A mean or a difference, its standard error, and the ends of its 95% interval."""

    mean: float
    sem: float = np.nan
    low: float = np.nan
    high: float = np.nan
    effect_size: float = np.nan  # Hedges' g


def t_95(degrees_of_freedom: Any) -> Any:
    """How many standard errors Student's 95% interval extends on each side of its mean."""
    return stdtrit(degrees_of_freedom, 0.975)


def mean_of(values: Array, circular: bool = False) -> MeanEstimate:
    """Estimate a group's mean from one value for each person.

    For a paired contrast, give each person's difference. `circular` says that the values are angles
    in degrees.
    """
    if circular:
        values = _unwrapped_about_mean(values)
    if len(values) < 2:
        return MeanEstimate(float(values[0]) if len(values) else np.nan)
    mean, sd = values.mean(), values.std(ddof=1)
    degrees_of_freedom = len(values) - 1
    sem = sd / np.sqrt(len(values))
    return MeanEstimate(
        mean,
        sem,
        *_interval(mean, sem, degrees_of_freedom, values),
        _hedges_g(mean, sd, degrees_of_freedom),
    )


def difference_of(first: Array, second: Array, circular: bool = False) -> MeanEstimate:
    """Estimate one group's mean less another's. Their variances may differ, as in Welch's test."""
    if not len(first) or not len(second):
        return MeanEstimate(np.nan)
    if circular:
        first, second = _unwrapped_about_mean(first), _unwrapped_about_mean(second)
    difference = first.mean() - second.mean()
    if circular:
        difference = wrapped(difference)[()]  # [()] takes the number out of its array
    sizes = np.array([len(first), len(second)])
    if sizes.min() < 2:
        return MeanEstimate(difference)
    variances = np.array([first.var(ddof=1), second.var(ddof=1)])
    variances_of_means = variances / sizes
    sem = np.sqrt(variances_of_means.sum())
    degrees_of_freedom = (
        variances_of_means.sum() ** 2 / (variances_of_means**2 / (sizes - 1)).sum() if sem else 1
    )
    pooled_sd = np.sqrt(np.average(variances, weights=sizes - 1))
    effect_size = _hedges_g(difference, pooled_sd, sizes.sum() - 2)
    low, high = _interval(difference, sem, degrees_of_freedom, first, -second)
    return MeanEstimate(difference, sem, low, high, effect_size)


def _unwrapped_about_mean(angles: Array) -> Array:
    """Move angles by multiples of 360 so that they lie together, with their mean in (-180, 180]."""
    if not len(angles):
        return angles
    together = unwrapped(angles)
    moved: Array = together + (wrapped(together.mean()) - together.mean())
    return moved


def _interval(
    estimate: float, sem: float, degrees_of_freedom: float, *groups: Array
) -> tuple[float, float]:
    """The ends of the 95% interval of `estimate`, which is the sum of these groups' means.

    For a difference, the second group is given with its signs reversed.
    """
    margin = t_95(degrees_of_freedom) * sem
    low, high = estimate - margin, estimate + margin
    random = np.random.default_rng(0)  # so that the same data give the same interval
    shifts, variances = np.sum([_resampled(group, random) for group in groups], axis=0)
    has_t = variances > 1e-12 * sem**2  # a resample of equal values has no t
    if not sem or not has_t.any():  # none has a t if the values differ only by rounding
        return low, high
    least_t, most_t = np.quantile(shifts[has_t] / np.sqrt(variances[has_t]), [0.025, 0.975])
    room_below = sum(group.mean() - group.min() for group in groups)
    room_above = sum(group.max() - group.mean() for group in groups)
    below = min(most_t * sem, MOST_WIDENING * margin, room_below)
    above = min(-least_t * sem, MOST_WIDENING * margin, room_above)
    return min(low, estimate - below), max(high, estimate + above)


def _resampled(values: Array, random: np.random.Generator) -> Array:
    """Resample one group, and return two rows with a cell for each resample.

    The first is how far its mean lies from the group's. The second is the variance of its mean.
    """
    centred = np.sort(values) - values.mean()
    size = len(values)
    at_once = max(_CELLS_AT_ONCE // size, 1)
    parts = []
    for done in range(0, RESAMPLES, at_once):
        drawn = random.choice(centred, (min(at_once, RESAMPLES - done), size))
        parts.append([drawn.mean(axis=1), drawn.var(axis=1, ddof=1) / size])
    return np.concatenate(parts, axis=1)


def _hedges_g(difference: float, sd: float, degrees_of_freedom: int) -> float:
    """Hedges' g: a difference in SDs, less the bias that it has in a small sample."""
    if not sd or degrees_of_freedom < 2:
        return np.nan
    correction = np.exp(
        gammaln(degrees_of_freedom / 2) - gammaln((degrees_of_freedom - 1) / 2)
    ) / np.sqrt(degrees_of_freedom / 2)
    return float(correction * difference / sd)
