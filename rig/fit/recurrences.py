"""Work out a state over all trials at once, so that no slow Python loop runs over the trials.

A recurrence gives each trial's state from the one before, as in x[t + 1] = keep * x[t] + push.
`keep` is the share of the state that is left after a trial, and `push` is what the trial adds.
Written out for all trials, this is a system of equations whose matrix has entries only in a *band*
along its diagonal. SciPy's compiled libraries, BLAS and LAPACK, solve that very quickly.

`recur` solves a plain recurrence in this way, and `kalman` one whose state drifts at random and is
seen through noise. Each array has a row for each set of parameter values that is being tried, and a
column for each trial.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.blas import dtbsv
from scipy.linalg.lapack import dpttrf

from rig.fit.coordinates import Array, Mask


def solve_banded(bands: Array, right: Array) -> Array:
    """Solve equations in which each unknown depends only on a few of those just before it.

    There is one equation for each unknown, in which its own coefficient is 1. `bands[..., d]` is
    that unknown's coefficient in the equation d places later, and `right` holds the right-hand
    sides. BLAS's routine for such a triangular banded system is dtbsv.
    """
    width = bands.shape[-1]
    flat = dtbsv(
        width - 1, bands.reshape(-1, width).T, right.ravel(), lower=1, diag=1, overwrite_x=1
    )
    solved: Array = flat.reshape(right.shape)
    return solved


def recur(keep: Array, push: Any, first: Any = 0.0) -> Array:
    """Solve x[t + 1] = keep[t] * x[t] + push[t] along each row, from x[0] = first."""
    bands, right = np.zeros((*keep.shape, 2)), np.empty(keep.shape)
    np.negative(keep[:, :-1], out=bands[:, :-1, 1])
    right[:, :1], right[:, 1:] = first, push[..., :-1]
    return solve_banded(bands, right)


def kalman(
    y: Array, known: Mask, keep: Array, push: Any, drift: Array, noise: Any, first: Any = 0.0
) -> tuple[Array, Array]:
    """Predict each observation y from those before it, by a Kalman filter.

    The filter is the best running estimate of a hidden state x that follows

        x[t + 1] = keep * x[t] + push + a random step of variance `drift`
        y[t] = x[t] + a random error of variance `noise`

    `known` marks the trials that have a y, and `first` is x[0]. Returns the prediction of every y,
    and the variance of that prediction's error on the known trials.

    The variances need no loop either. The differences y[t + 1] - keep * y[t] are correlated only
    with their neighbours, so their covariance matrix is tridiagonal. The variances are its pivots:
    the diagonal that is left by Gaussian elimination.
    """
    all_known = known.all()
    known_trials = slice(None) if all_known else np.flatnonzero(known)
    # `keep_between` is the share that is kept from one known trial to the next. `diagonal` begins
    # as the variance of the drift since the last known trial.
    if all_known:
        keep_between, diagonal = keep, np.zeros(keep.shape)
        diagonal[:, 1:] = drift[..., :-1]
    else:
        keep_between = np.multiply.reduceat(keep, np.flatnonzero(known), axis=1)
        diagonal = recur(np.where(known, 0.0, keep * keep), drift)[:, known_trials]
    off_diagonal = keep_between * noise
    off_diagonal[:, -1] = 0
    diagonal += noise
    diagonal[:, 1:] += (keep_between * off_diagonal)[:, :-1]
    # LAPACK's dpttrf factors a tridiagonal matrix, and first returns its pivots.
    variance = dpttrf(diagonal.ravel(), off_diagonal.ravel()[:-1])[0].reshape(diagonal.shape)
    # The weight of the last prediction in the next one. The rest of `keep` is the weight of y.
    prediction_weight = keep.copy()
    prediction_weight[:, known_trials] *= noise / variance
    added = (keep - prediction_weight) * np.where(known, y, 0.0) + push
    return recur(prediction_weight, added, first), variance


def kalman_by_group(
    y: Array, known: Mask, keep: Array, drift: Array, noise: Array, group: NDArray[np.intp]
) -> tuple[Array, Array]:
    """Run `kalman` where each group of trials, such as those at one target, has its own state.

    `group` numbers each trial's group, in the order in which the groups first come. Every state
    fades and drifts on all trials, but is seen only on its group's. The groups are laid end to end,
    with nothing kept from one to the next, so that one filter serves for all.
    """
    order = group.argsort(kind="stable")
    log_kept = np.log(np.maximum(keep, 1e-30))
    # The log of the share that is left, since the first trial.
    log_kept = (log_kept.cumsum(1) - log_kept)[:, order]
    # The variance of a state that is never seen.
    unseen_variance = recur(keep * keep, drift)[:, order]
    same_group = np.diff(group[order]) == 0
    # What is kept, and the variance that is added, from each trial to the next of its group.
    keep_between, drift_between = np.zeros((2, *keep.shape))
    keep_between[:, :-1] = np.exp(np.where(same_group, np.diff(log_kept), -np.inf))
    drift_between[:, :-1] = np.maximum(
        unseen_variance[:, 1:] - keep_between[:, :-1] ** 2 * unseen_variance[:, :-1], 0
    )
    mean, variance = kalman(y[:, order], known[order], keep_between, 0, drift_between, noise)
    return mean[:, order.argsort()], variance[:, order[known[order]].argsort()]
