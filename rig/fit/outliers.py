"""Find the outliers among a person's reaches, without taking a real effect for one.

`find_outliers` compares each hand angle with those of similar trials nearby. After a fit,
`revise_outliers` also asks whether the models can explain it. Trials are similar if they have the
same target, the same feedback, or the same cue, which is what tells two tasks apart and is by
default the target's colour.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from rig.analysis.align import wrapped
from rig.fit.coordinates import Array, Mask
from rig.fit.series import Series, running_median

# An outlier lies at least this many SDs, and this many degrees, from its neighbours' median.
OUTLIER_SDS = 5.0
OUTLIER_LEAST_DEG = 10.0
MEDIAN_JUMP_SDS = 0.954  # the median distance between two Gaussian draws, in their SDs
_ENOUGH_FOR_SCATTER = 8  # trials of one kind, from which an SD is estimated
_ENOUGH_TO_AGREE = 3  # trials of one kind, which can serve as each other's neighbours
_NEIGHBOURS = 3  # on each side of a trial, whose median it is compared with
_SCATTER_NEIGHBOURS = 15  # on each side of a trial, which show the scatter near it


def find_outliers(series: Series) -> Mask:
    """Mark the trials that lie further from their neighbours than a new rotation can explain.

    A trial is never marked if it is `trusted`: it passed this test among all the person's trials,
    of which this series is a part.
    """
    # The perturbation is the rotation or the clamp's angle, and 0 where no cursor was seen.
    before, after = _NEIGHBOURS + 1, _NEIGHBOURS  # a hand responds to the trial before it
    # Zeros go in front, so that a rotation on the very first trial is a change too.
    perturbation = np.pad(np.pad(series.perturbation, (before, 0)), (0, after), "edge")
    nearby_change = np.ptp(sliding_window_view(perturbation, before + 1 + after), axis=1)
    outliers: Mask = (_beyond_neighbours(series) > nearby_change) & ~series.trusted
    return outliers


def revise_outliers(series: Series, first_outliers: Mask, residuals: Sequence[Array]) -> Mask:
    """Mark the trials that lie far from their neighbours, and that every model misses as well.

    `first_outliers` is what `find_outliers` gave. `residuals` has an array for each model that was
    then fitted.
    """
    outliers = first_outliers | (_beyond_neighbours(series) > 0)
    if not outliers.any():
        return outliers
    for residual in residuals:
        has_residual = ~np.isnan(residual)
        outliers[has_residual] &= np.abs(residual[has_residual]) > _limit(residual[has_residual])
    return outliers


def _beyond_neighbours(series: Series) -> Array:
    """By how much each trial is further from its neighbours' median than scatter explains.

    A trial has up to three kinds of neighbour: the nearest trials with its cue, the nearest with
    its target as well, and the nearest that also match in whether a cursor was seen. It is enough
    to lie near any one kind.
    """
    distance = np.full(len(series.hand), np.inf)
    limit = np.full(len(series.hand), np.inf)
    for trials in _neighbourhoods(series):
        hand = series.hand[trials]
        from_median = np.abs(wrapped(hand - running_median(hand, _NEIGHBOURS)))
        distance[trials] = np.minimum(distance[trials], from_median)
        if len(trials) >= _ENOUGH_FOR_SCATTER:
            limit[trials] = _limit(hand)  # the last kind is the most like the trial
    beyond: Array = np.where(np.isfinite(limit), distance, 0.0) - limit
    return beyond


def _neighbourhoods(series: Series) -> Iterator[NDArray[np.intp]]:
    """Give the indices of each set of similar trials that have a hand angle, the broadest first.

    The trials are divided by cue, then by target as well, and then also by whether a cursor was
    seen. A division that separates nothing new is skipped.
    """
    known = np.flatnonzero(series.has_hand)
    kind = np.zeros(len(known), np.intp)
    kinds_so_far = 0
    for column in (series.cue, series.target, series.seen):
        levels = np.unique(column[known], return_inverse=True)[1]
        kinds, kind = np.unique(kind * len(known) + levels, return_inverse=True)
        if len(kinds) > kinds_so_far:
            kinds_so_far = len(kinds)
            groups = np.split(known[kind.argsort(kind="stable")], np.bincount(kind).cumsum()[:-1])
            yield from (group for group in groups if len(group) >= _ENOUGH_TO_AGREE)


def _limit(values: Array) -> Array:
    """How far each value may lie from what is expected, before it is an outlier.

    The SD is estimated from the jumps between successive values, which slow learning hardly
    affects. It is that near the value or that of all the values, whichever is larger.
    """
    jumps = np.abs(wrapped(np.diff(values, prepend=values[1])))
    sd = np.maximum(np.median(jumps), running_median(jumps, _SCATTER_NEIGHBOURS)) / MEDIAN_JUMP_SDS
    limit: Array = np.maximum(OUTLIER_SDS * sd, OUTLIER_LEAST_DEG)
    return limit
