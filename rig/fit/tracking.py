"""Fit the tracking model: each trial's gains, and how they change (Grafton et al. 2008).

`regress` explains one trial's hand acceleration by three things: the error a delay ago, that
error's rate of change, and the acceleration that would leave no error. Their weights are the
`GAINS`. The first two are feedback. The third, the feedforward gain, is also called a *share*,
since at 1 the hand makes all of the needed acceleration ahead of any error.

`fit_tracking` does so for every trial. It then estimates the feedback gains from *pools* of
neighbouring trials, and fits a learning curve to the feedforward gain.

In *pursuit* tracking the input moves the target, and in *compensatory* tracking it pushes the
cursor.
"""

from collections.abc import Mapping
from math import log, pi
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import solveh_banded

from rig.analysis.statistics import t_95
from rig.fit.coordinates import Array, Mask, Values
from rig.fit.intervals import Estimate, OtherUncertainty
from rig.fit.maximise import Optimum, maximise
from rig.fit.outliers import MEDIAN_JUMP_SDS
from rig.fit.recurrences import kalman
from rig.fit.results import Fit, Request, require_trials
from rig.fit.series import numbers
from rig.fit.sessions import Trace
from rig.fit.splitting import Dataset
from rig.models.model import Parameter, noise
from rig.models.tracking import NOISE_TAU_S, Tracking, feedforward_share

GAINS = ("position_feedback", "velocity_feedback", "feedforward")
CUTOFF_HZ = 10.0  # of the low-pass filter that smooths the samples
EDGE_S = 0.3  # left out at each end, where the filter rings and the hand has yet to react
OUTLIER_SDS = 8.0
TRIALS_PER_POOL = 10
LEAST_POOLS = 6  # pools are made smaller if there would be fewer
_LEAST_SAMPLES = 40  # of a trial
_FILTER_ORDER = 4
_TRIALS_TO_TELL_PURSUIT = 20  # the first trials are enough to tell pursuit from compensation
_OUTLIER_NEIGHBOURS = 9  # a trial's gains are compared with the median of this many around it
_LEAST_OUTLIER_DISTANCE = 0.5  # a gain that is nearer than this to that median is no outlier
_WIDEST_USEFUL_MARGIN = 5  # a feedback gain's interval is of use if it extends less each way
_FEEDBACK, _FEEDFORWARD = [0, 1], [2]  # their indices in GAINS
# The parameters below are given a name, a default, any bounds, no description, and starting values.
_SCATTER = noise("scatter", 0, "", 1.0)  # the SD of single trials' gains about their smooth curve
# For smoothing: a random walk's first value, the SD of its steps, and the scatter about it.
_RANDOM_WALK = (
    Parameter("first", 0, -1e3, 1e3, "", (0,)),
    noise("drift", 0, "", 0.03, 0.5),
    _SCATTER,
)


class Regression(NamedTuple):
    """The gains of one trial, and how well they explain it."""

    gains: Array
    side: float  # the side to which the input first goes: -1 for left, and 1 for right
    r2: float  # the share of the acceleration's variance that is explained
    partial_r2_feedback: float  # the share that feedback explains of what feedforward leaves
    partial_r2_feedforward: float  # and the other way round
    mse: float  # the mean squared residual
    log_likelihood: float
    samples: int  # the number that were fitted
    information: Array  # the regression's matrix X'X, which says how firmly it fixes the gains


def _is_pursuit(traces: list[Trace], logged_rms_errors: Array, delay: float) -> list[bool]:
    """For each trial, whether the input moved the target, and not the cursor.

    It is whichever better matches the trial's logged root-mean-square error. Where none is logged,
    it is whichever fits better.
    """
    if not np.isnan(logged_rms_errors).all():
        return [
            bool(abs(_rms(trace.cursor - trace.input) - error) < abs(_rms(trace.cursor) - error))
            for trace, error in zip(traces, logged_rms_errors, strict=True)
        ]
    advantage = 0.0  # of pursuit, in log likelihood
    for trace in traces[:_TRIALS_TO_TELL_PURSUIT]:
        as_compensatory, as_pursuit = regress(trace, False, delay), regress(trace, True, delay)
        if as_compensatory and as_pursuit:
            advantage += as_pursuit.log_likelihood - as_compensatory.log_likelihood
    return [advantage > 0] * len(traces)


def _rms(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2)))


def regress(trace: Trace, pursuit: bool, delay: float) -> Regression | None:
    """Estimate one trial's gains, for a feedback delay in seconds.

    Each sample's noise keeps a share of the one before (it is AR(1)), so this uses generalised
    least squares. The result is None if the trial is too short, or the hand is still.
    """
    from scipy.signal import butter, sosfiltfilt  # slow to import, and no other fit needs it

    t, cursor, input_m = trace
    if len(t) < _LEAST_SAMPLES or t[-1] - t[0] < delay + 3 * EDGE_S:
        return None
    even_t, dt = np.linspace(t[0], t[-1], len(t), retstep=True)
    # `output` is the part of the cursor's motion that the hand makes. `ideal` would leave no error.
    output, ideal = (cursor, input_m) if pursuit else (cursor - input_m, -input_m)
    signals = np.array([np.interp(even_t, t, signal) for signal in (ideal - output, output, ideal)])
    cutoff = min(2 * CUTOFF_HZ * dt, 0.8)  # as a share of half the sampling rate
    # A Butterworth filter that is run forwards and backwards, so that it delays nothing.
    smooth = sosfiltfilt(butter(_FILTER_ORDER, cutoff, output="sos"), signals)
    speeds = np.gradient(smooth, dt, axis=1)
    error, error_rate = smooth[0], speeds[0]
    _, acceleration, ideal_acceleration = np.gradient(speeds, dt, axis=1)
    delayed = [np.interp(even_t - delay, even_t, signal) for signal in (error, error_rate)]
    inside = (even_t >= t[0] + delay + EDGE_S) & (even_t <= t[-1] - EDGE_S)
    table = np.array([*delayed, ideal_acceleration, acceleration]).T[inside]
    regressors, observed = table[:, :-1], table[:, -1]
    if np.ptp(observed) < 1e-9:
        return None
    # Taking off what each sample keeps of the one before leaves noise that is independent.
    whitened = table[1:] - np.exp(-dt / NOISE_TAU_S) * table[:-1]
    whitened_regressors, whitened_observed = whitened[:, :-1], whitened[:, -1]
    gains = np.linalg.lstsq(whitened_regressors, whitened_observed, rcond=1e-9)[0]

    def unexplained(columns: list[int]) -> float:
        """The sum of squares that ordinary least squares on these columns leaves."""
        chosen = regressors[:, columns]
        weights = np.linalg.lstsq(chosen, observed, rcond=1e-9)[0]
        return float(((observed - chosen @ weights) ** 2).sum()) + 1e-30

    mse = float(np.mean((observed - regressors @ gains) ** 2))
    variance = np.mean((whitened_observed - whitened_regressors @ gains) ** 2) + 1e-30
    unexplained_by_all = unexplained(_FEEDBACK + _FEEDFORWARD)
    return Regression(
        gains=np.where(np.abs(regressors).max(0) > 1e-7, gains, np.nan),
        side=float(np.sign(input_m[: len(input_m) // 4].sum())),
        r2=1 - mse / observed.var(),
        partial_r2_feedback=1 - unexplained_by_all / unexplained(_FEEDFORWARD),
        partial_r2_feedforward=1 - unexplained_by_all / unexplained(_FEEDBACK),
        mse=mse,
        log_likelihood=-len(whitened) / 2 * (log(2 * pi * variance) + 1),
        samples=len(whitened),
        information=whitened_regressors.T @ whitened_regressors,
    )


def smoothed(estimates: Array) -> Array:
    """Smooth noisy estimates, by taking them for a random walk with noise added.

    The variances of the walk and of the noise are found by maximum likelihood.
    """
    if len(estimates) < 6 or not estimates.std():
        return np.full(len(estimates), estimates.mean())
    z_scores = (estimates - estimates.mean()) / estimates.std()
    known = np.ones(len(estimates), bool)

    def residuals(values: Values) -> tuple[Array, Array]:
        keep = np.ones((len(values["first"]), len(z_scores)))
        drift, scatter = values["drift"] ** 2 * keep, values["scatter"] ** 2 + 1e-10
        # A Kalman filter predicts each estimate from those before it. A walk keeps all its value.
        mean, variance = kalman(z_scores, known, keep, 0, drift, scatter, values["first"])
        return z_scores - mean, variance

    values = maximise(residuals, _RANDOM_WALK, {}, tries=2).values
    # The likeliest walk has the least sum of squared distances from the estimates, plus `stiffness`
    # times its squared steps. `bands` holds the two diagonals of the equations for it.
    stiffness = values["scatter"] ** 2 / (values["drift"] ** 2 + 1e-10)
    bands = np.array([[-stiffness], [1 + 2 * stiffness]]).repeat(len(z_scores), 1)
    bands[1, [0, -1]] -= stiffness
    walk: Array = solveh_banded(bands, z_scores) * estimates.std() + estimates.mean()
    return walk


def _outliers(gains: Array) -> Array:
    """Mark the trials whose gains lie far from those of their neighbours."""
    nearby = pd.DataFrame(gains).rolling(_OUTLIER_NEIGHBOURS, center=True, min_periods=1)
    nearby_median = nearby.median()
    apart = (pd.DataFrame(gains) - nearby_median).abs()
    # The SD is estimated from the median change between two trials, which outliers hardly affect.
    sd = pd.DataFrame(gains).diff().abs().median() / MEDIAN_JUMP_SDS
    return np.asarray((apart > (OUTLIER_SDS * sd).clip(lower=_LEAST_OUTLIER_DISTANCE)).any(axis=1))


def fit_tracking(request: Request, dataset: Dataset, outliers: Mask) -> Fit:
    """Fit the tracking model. The column `trace` holds each trial's samples, if it has any.

    Those are a `Trace`: the times, and the x of the cursor and of the input. The argument
    `outliers` is not used, since this fit finds its own from the gains.
    """
    rows, user_values = dataset.rows, request.user_values
    values = Tracking.complete(user_values)
    traced = [i for i, trace in enumerate(rows["trace"]) if isinstance(trace, Trace)]
    traces = [rows["trace"].iloc[i] for i in traced]
    are_pursuit = _is_pursuit(traces, numbers(rows, "rms_error_m")[traced], values["delay"])
    results = (
        regress(trace, pursuit, values["delay"])
        for trace, pursuit in zip(traces, are_pursuit, strict=True)
    )
    regressions = {
        i: regression for i, regression in zip(traced, results, strict=True) if regression
    }
    require_trials(len(regressions), 2)
    table = pd.DataFrame(list(regressions.values()), index=list(regressions))
    gains = np.array([regression.gains for regression in regressions.values()])
    table[list(GAINS)] = gains
    table["outlier"] = _outliers(gains)
    kept = table if request.keep_outliers else table[~table["outlier"]]
    for name in GAINS:
        by_side = kept[name].dropna().groupby(kept["side"])
        table[f"{name}_smoothed"] = by_side.transform(lambda of_side: smoothed(of_side.to_numpy()))
    feedback, shares = _pooled(kept)
    pooled = zip(GAINS, feedback.T, strict=False)
    estimates = {name: _mean_of_pools(gains) for name, gains in pooled if name not in user_values}
    learning_curve = _fit_learning_curve(shares.dropna(), user_values)
    estimates |= learning_curve.estimates
    values |= {
        name: estimate.value for name, estimate in estimates.items() if not np.isnan(estimate.value)
    }
    for parameter in Tracking.parameters:
        values[parameter.name] = min(max(values[parameter.name], parameter.low), parameter.high)
    mse, log_likelihood = float(kept["mse"].mean()), float(kept["log_likelihood"].sum())
    # Each trial has four parameters: its three gains, and the variance of its noise.
    extra = {"r2": kept["r2"].mean(), "parameters": 4 * len(kept), "samples": kept["samples"].sum()}
    table = table.drop(columns=["gains", "mse", "log_likelihood", "samples", "information"])
    table = table.astype(float).reindex(range(len(rows)))
    states = {str(name): cells.to_numpy() for name, cells in table.items()}
    optimum = Optimum(values, estimates, log_likelihood, mse, learning_curve.converged)
    missing, outliers = np.isnan(states["outlier"]), states["outlier"] == 1
    return Fit(Tracking, "regression", optimum, len(kept), states, missing, outliers, extra)


def _pooled(trials: pd.DataFrame) -> tuple[Array, "pd.Series[float]"]:
    """Estimate the gains from pools of a few neighbouring trials.

    One trial's own gains are biased, because the error that explains the hand is itself caused by
    the hand. Returns the two feedback gains of each pool, and each trial's feedforward gain given
    those.
    """
    pool_size = min(max(len(trials) // LEAST_POOLS, 1), TRIALS_PER_POOL)
    gains = np.nan_to_num(trials[list(GAINS)].to_numpy())
    information = np.stack(list(trials["information"]))
    weighted_gains = (information @ gains[..., None])[..., 0]
    feedback = []
    shares = trials["feedforward"].to_numpy().copy()
    for pool in np.array_split(np.arange(len(trials)), len(trials) // pool_size):
        # A pool has four unknowns: the three gains, and the slope of a line along which the
        # feedforward may rise. `layout` gives each trial's three gains from those. The trials'
        # regression equations are then summed and solved.
        layout = np.zeros((len(pool), 3, 4))
        layout[:, :, :3], layout[:, 2, 3] = np.eye(3), pool - pool.mean()
        pool_information = np.einsum("tia,tij,tjb->ab", layout, information[pool], layout)
        right_side = np.einsum("tia,ti->a", layout, weighted_gains[pool])
        pool_gains = np.linalg.pinv(pool_information, 1e-12) @ right_side
        feedback.append(pool_gains[:2])
        # Each trial's feedforward takes up the change from its own feedback gains to the pool's.
        moved = ((gains[pool, :2] - pool_gains[:2]) * information[pool, 2, :2]).sum(1)
        shares[pool] += moved / np.maximum(information[pool, 2, 2], 1e-300)
    return np.array(feedback), pd.Series(shares, trials.index)


def _mean_of_pools(gains: Array) -> Estimate:
    """The mean of the pools' gains, with its 95% interval."""
    mean, margin = gains.mean(), t_95(len(gains) - 1) * gains.std(ddof=1) / np.sqrt(len(gains))
    return Estimate(
        mean, mean - margin, mean + margin, relative_width=margin / _WIDEST_USEFUL_MARGIN
    )


def _fit_learning_curve(shares: "pd.Series[float]", user_values: Mapping[str, float]) -> Optimum:
    """Fit the rising curve through the trials' feedforward shares."""
    wanted = [p for p in Tracking.parameters if p.name in ("feedforward", "rate")]
    held = {p.name: user_values[p.name] for p in wanted if p.name in user_values}
    if len(shares) < 3:
        unknown = {p.name: Estimate(np.nan, p.low, p.high, np.inf) for p in wanted}
        return Optimum({}, unknown, np.nan, np.nan, True)
    trials, observed = shares.index.to_numpy(), shares.to_numpy()

    def residuals(values: Values) -> tuple[Array, Array]:
        variance = values["scatter"] ** 2 + 1e-10
        curve = feedforward_share(values["feedforward"], values["rate"], trials)
        return np.broadcast_to(observed - curve, (len(variance), len(observed))), variance

    optimum = maximise(
        residuals, [*wanted, _SCATTER], held, uncertainty=OtherUncertainty(correlated=True)
    )
    del optimum.estimates["scatter"]
    return optimum
