"""The first and the last step of every fit of a model of adaptation.

Before a fit, `usable_series` blanks the outliers, and refuses trials whose angles seem to have the
wrong sign, unit or zero. After it, `make_fit` gathers the results. The modules `linear_fitter`,
`aiming` and `filtered` do the fitting in between.

A `Request` is a model to fit with the user's options, and the model's `needs` are the columns that
it reads. In a `Series`, `closed_loop` marks the trials on which the cursor was seen and followed
the hand. `offset` is the angle from the hand to the cursor, and `perturbation` is the error that a
reach straight to the target would have shown.
"""

from dataclasses import replace

import numpy as np

from rig.analysis.align import wrapped
from rig.errors import Option
from rig.fit.coordinates import Array, Mask
from rig.fit.likelihood import Likelihood
from rig.fit.maximise import Optimum
from rig.fit.results import Fit, NotFitted, Request
from rig.fit.series import Series
from rig.fit.splitting import Dataset

_INTERLEAVED_NOTE = "Other trials lay between these. The fit ignores them, and counts only its own."
FIRST_TRIALS = 8  # so many show whether the hand angles count from the target
FAR_OFF_DEG = 40  # nobody's first reaches miss the target by so much
_LARGE_BIAS_DEG = 10  # a smaller miss on the first reaches raises no suspicion
_CLEAR_ROTATION_DEG = 10  # under a rotation this large, everyone's hand moves by some degrees
_LEAST_TRIALS_TO_CHECK_SIGN = 8
_LEAST_TRIALS_TO_CHECK_DEGREES = 20
_STEADIER_THAN_ANYONE_DEG = 0.25  # from one trial to the next; people vary by a degree or more


def usable_series(request: Request, dataset: Dataset, outliers: Mask) -> Series:
    """Return the series as the model is to see it. Raises NotFitted if its angles make no sense."""
    series = dataset.series
    if "go_s" in request.model.needs:
        series = _with_times(series)
    if outliers.any() and not request.keep_outliers:
        series = replace(series, hand=np.where(outliers, np.nan, series.hand))
    if "rotation_deg" in request.model.needs:
        _check_sign(series)
        _check_degrees(series)
    if not dataset.has_earlier_trials:  # so these begin with the person's very first reaches
        _check_origin(series)
    return series


def shifted_by_standard_errors(series: Series) -> list[Series]:
    """Return a copy of the series for each value that was estimated before the fit.

    In each copy, that value is one standard error off. A fit widens its intervals by how far the
    copies would move its estimates. One such value is the baseline. In a force field there is also
    the yielding: the degrees by which the hand is pushed aside for each Ns/m of curl.
    """
    shifted = []
    if series.baseline_error:
        shifted.append(replace(series, hand=series.hand + series.baseline_error))
    relative_error = series.yielding_error
    if relative_error:
        # In a channel (a clamp), the hand angle is proportional to the yielding. In a field, the
        # hand angle must change against the offset, since their sum is the measured error.
        change = relative_error * np.where(np.isnan(series.clamp), -series.offset, series.hand)
        offset = series.offset * (1 + relative_error)
        shifted.append(replace(series, hand=series.hand + change, offset=offset))
    return shifted


def make_fit(
    request: Request,
    dataset: Dataset,
    outliers: Mask,
    optimum: Optimum,
    trials: int,
    states: dict[str, Array],
    likelihood: Likelihood | None,
) -> Fit:
    """Gather the results of a fit, with the hand angles and residuals beside the model's states.

    `optimum` holds the best values, and `trials` is the number of trials that were fitted. `states`
    has the model's columns for states.csv, among them `predicted_deg`.
    """
    series = dataset.series
    residual = wrapped(series.hand - states["predicted_deg"])
    was_fitted = series.has_hand if request.keep_outliers else series.has_hand & ~outliers
    optimum = optimum._replace(mse=float(np.mean(residual[was_fitted] ** 2)))
    columns = {"hand_deg": wrapped(series.hand), "outlier": outliers.astype(float)} | states
    columns |= {"predicted_deg": wrapped(states["predicted_deg"]), "residual_deg": residual}
    fit = Fit(request.model, request.method, optimum, trials, columns, ~series.has_hand, outliers)
    fit.likelihood = likelihood
    if dataset.interleaved:
        fit.notes.append(_INTERLEAVED_NOTE)
    if series.baseline_lost:
        biases = [name for name in optimum.estimates if name.startswith("bias_")]
        fit.essential = biases  # the fit means nothing unless the data pin these down
        outcome = "a bias was fitted in its place" if biases else "any bias stays in the angles"
        fit.notes.append(f"It lacks day 1 and so has no baseline: {outcome}.")
    return fit


def _with_times(series: Series) -> Series:
    """Give each trial without a time one that is interpolated from its neighbours'."""
    timed = np.flatnonzero(~np.isnan(series.t_s))
    if len(timed) < 2:
        raise NotFitted("Its trials have no times in go_s.")
    if (np.diff(series.t_s[timed]) < 0).any():
        raise NotFitted("Its go_s goes backwards. Give the seconds since the day's start.")
    return replace(series, t_s=np.interp(np.arange(len(series.t_s)), timed, series.t_s[timed]))


def _check_sign(series: Series) -> None:
    """Refuse a hand that follows the rotation: the table counts one of the two the other way.

    `series.imposed` is each trial's rotation or clamp.
    """
    usable = series.has_hand[1:] & series.closed_loop[:-1]
    hand = series.hand[1:][usable]
    last_rotation = series.imposed[:-1][usable]
    this_rotation = series.imposed[1:][usable]
    if len(hand) < _LEAST_TRIALS_TO_CHECK_SIGN:
        return
    if not (hand.std() and last_rotation.std() and this_rotation.std()):
        return
    # The hand's correlations with the rotation of the trial before, and with that of its own trial.
    # Both are needed: someone who learns alternating rotations by a cue rightly goes with the one
    # before and against the present one.
    with_last, with_this = np.asarray(np.corrcoef([hand, last_rotation, this_rotation]))[0, 1:]
    beyond_chance = max(0.3, 4 / np.sqrt(len(hand)))  # four standard errors of a correlation
    is_clear = with_last > beyond_chance and with_this > -with_last / 2
    # A person who merely drifts follows a small share of the rotation, or only a few degrees.
    followed_deg = with_last * hand.std()
    if is_clear and followed_deg > max(0.3 * last_rotation.std(), 2):
        reversing_option = Option("columns", "rotation_deg=-rotation_deg")
        raise NotFitted(
            "The hand goes with the rotation, not against it: check their signs. "
            f"If the table counts them in opposite ways, add {reversing_option}."
        )


def _check_origin(series: Series) -> None:
    """Refuse hand angles that are directions in the room, and not angles from the target."""
    first = np.flatnonzero(series.has_hand)[:FIRST_TRIALS]
    if len(first) < FIRST_TRIALS or series.perturbation[first].any():
        return
    from_zero = np.median(np.abs(series.hand[first]))
    if from_zero > FAR_OFF_DEG:
        raise NotFitted("Its first reaches are far off: hand_angle_deg must count from the target.")
    # Directions in the room can be small too, if the targets lie near 0.
    from_target = np.median(np.abs(wrapped(series.hand[first] - series.target[first])))
    if from_zero > max(_LARGE_BIAS_DEG, 3 * from_target):
        raise NotFitted(
            "Its first hand angles are the targets' own: hand_angle_deg must count from the target."
        )


def _check_degrees(series: Series) -> None:
    """Refuse hand angles in radians beside a rotation in degrees."""
    hand = series.hand[series.has_hand]
    largest_rotation = np.abs(series.offset[series.closed_loop]).max(initial=0)
    if len(hand) < _LEAST_TRIALS_TO_CHECK_DEGREES or largest_rotation < _CLEAR_ROTATION_DEG:
        return
    median_step = np.median(np.abs(np.diff(hand)))
    if np.abs(hand).max() < np.pi and 0 < median_step < _STEADIER_THAN_ANYONE_DEG:
        raise NotFitted("Its hand angles are so small that they must be radians. Give degrees.")
