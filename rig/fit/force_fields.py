"""Restate force-field trials as the rotation trials that they amount to, for the models to fit.

A curl field pushes the hand sideways in proportion to its speed, and its strength is in Ns/m. The
*yielding* is how far a person's hand is pushed aside, in degrees for each Ns/m. It is estimated for
each person.

Someone who expects a curl of z in a curl of b is pushed aside by yielding * (b - z). A rotation
does the same to the cursor: it misses by the rotation plus the hand angle. So a field counts as a
rotation of yielding * b, and the state -yielding * z takes the place of the hand angle. A field
trial shows that state through its lateral error. A channel, which is an error clamp, shows it
through the force on its wall, from which `expected_curl_ns_m` is worked out.
"""

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar

from rig.errors import InputError, Option, Remedy
from rig.fit.coordinates import Array, Mask
from rig.fit.series import numbers, target_directions

YIELDING = "yielding_deg_per_ns_m"
DEFAULT_DISTANCE_M = 0.1  # of a reach, where the table has no distance_m
YIELDING_LIMITS = (0.02, 50.0)  # from an arm that hardly gives way to one that is limp
# Any linear learner's state is close to a weighted sum of past errors that fade at these rates.
RETENTIONS = (0.0, 0.4, 0.7, 0.85, 0.95, 0.985, 0.995, 1.0)
_DERIVATIVE_STEP = 1e-3  # in the yielding's log, for finding the likelihood's curvature


def has_field(rows: pd.DataFrame) -> bool:
    """Whether any of these trials had a curl field."""
    return "lateral_error_m" in rows and bool(numbers(rows, "curl_ns_m", 0).any())


def default_force_measure(trials: pd.DataFrame) -> str:
    """The column that best shows the learning of a field."""
    if np.isfinite(numbers(trials, "force_compensation")).any():
        return "force_compensation"
    return "lateral_error_aligned_m" if "lateral_error_aligned_m" in trials else "lateral_error_m"


def force_field_as_rotation(rows: pd.DataFrame, who: str) -> pd.DataFrame:
    """Return one person's ordered trials, with angles that stand for their forces and errors.

    Trials that never met a curl field keep their angles, apart from those on which the robot
    carried the hand, which tell nothing of the person's aim. `who` names the person in messages.
    """
    # `guided` is 1 where the robot carried the hand. Without forces it may be a lab's own column,
    # and only a paradigm with forces has force_limited.
    if "force_limited" in rows and "guided" in rows:
        rows = rows.assign(hand_angle_deg=rows["hand_angle_deg"].mask(rows["guided"] == 1))
    if not has_field(rows):
        return rows
    if numbers(rows, "rotation_deg", 0).any() or np.isfinite(numbers(rows, "clamp_deg")).any():
        problem = f"{who} met both a force field and a turned cursor. A model learns only one."
        raise InputError(problem, "Export the trials, and fit each part in a table of its own.")
    curl = numbers(rows, "curl_ns_m", 0)
    expected_curl = numbers(rows, "expected_curl_ns_m")
    distance = numbers(rows, "distance_m", DEFAULT_DISTANCE_M)
    error = np.degrees(numbers(rows, "lateral_error_m") / distance)
    in_channel = ~np.isnan(expected_curl)
    _check_sign(error[~in_channel], curl[~in_channel], who)
    before_field = np.arange(len(rows)) < np.flatnonzero(curl)[0]
    history = _faded_errors(np.nan_to_num(error), target_directions(rows))
    if before_field.any():  # a bias of the hand can then be told from the field's push
        history = np.column_stack([history, np.ones(len(rows))])
    yielding, yielding_error = _estimate_yielding(
        error, np.where(in_channel, expected_curl, curl), in_channel, history
    )
    hand = np.where(in_channel, -yielding * expected_curl, error - yielding * curl)
    baseline = np.nan
    if np.isfinite(numbers(rows, "baseline_deg")).any() and np.isfinite(hand[before_field]).any():
        baseline = np.nanmean(hand[before_field])
    # The arm feels a force whether or not a cursor is shown.
    feedback = np.where(np.isnan(error), "none", "online")
    return rows.assign(
        hand_angle_deg=hand,
        cursor_angle_deg=np.nan,
        rotation_deg=np.where(in_channel, 0, yielding * curl),
        clamp_deg=np.where(in_channel, np.nan_to_num(error), np.nan),
        feedback=feedback,
        feedback_seen=feedback,
        baseline_deg=baseline,
        yielding_error=yielding_error,
        **{YIELDING: yielding},
    )


def _check_sign(error: Array, curl: Array, who: str) -> None:
    """Refuse errors whose mean is against the field's push by over three standard errors.

    The table then counts either the errors or the curls in the wrong direction.
    """
    with_field = (error * np.sign(curl))[(curl != 0) & ~np.isnan(error)]
    if len(with_field) > 1 and with_field.mean() < -3 * with_field.std() / len(with_field) ** 0.5:
        remedy = Remedy(
            "Both must be positive counter-clockwise. If one is not, add {}.",
            Option("columns", "curl_ns_m=-curl_ns_m"),
        )
        raise InputError(f"{who}'s lateral errors go against the field's push.", remedy)


def _estimate_yielding(
    error: Array, curl: Array, in_channel: Mask, history: Array
) -> tuple[float, float]:
    """Find the yielding with which past errors best predict both lateral errors and wall forces.

    `curl` is the field's on a field trial, and the one that was expected in a channel. `history`
    has a row of sums of past errors for each trial, on which the state is regressed. No model of
    learning is assumed, so all models are then fitted to the same angles.

    Returns the yielding, and the standard error of its log.
    """
    has_error = ~np.isnan(error)
    history = history[has_error]
    error = np.where(in_channel, 0, error)[has_error]
    curl, in_channel = curl[has_error], in_channel[has_error]
    # The residuals are linear in the yielding, so two regressions serve for all its values.
    both = np.column_stack([error, curl])
    weights = np.linalg.lstsq(history, both, rcond=None)[0]
    error_residuals, curl_residuals = (both - history @ weights).T

    def misfit(log_yielding: float) -> float:
        """Minus the log likelihood. A wall force's scatter is in Ns/m, hence the second term."""
        squares = np.sum((error_residuals - np.exp(log_yielding) * curl_residuals) ** 2) + 1e-12
        return float(len(error) / 2 * np.log(squares) - in_channel.sum() * log_yielding)

    grid = np.log(np.geomspace(YIELDING_LIMITS[0], YIELDING_LIMITS[1], 80))
    best = int(np.clip(np.argmin([misfit(value) for value in grid]), 1, len(grid) - 2))
    peak = minimize_scalar(misfit, bounds=(grid[best - 1], grid[best + 1])).x
    curvature = (
        misfit(peak - _DERIVATIVE_STEP) - 2 * misfit(peak) + misfit(peak + _DERIVATIVE_STEP)
    ) / _DERIVATIVE_STEP**2
    # Where the data say next to nothing, the error is taken to be as large as the yielding.
    return float(np.exp(peak)), float(max(curvature, 1.0) ** -0.5)


def _faded_errors(error: Array, targets: Array) -> Array:
    """For each trial, sums of the errors before it, which fade at each of the RETENTIONS.

    There is one set of sums over all targets, and one over the trial's own target.
    """
    directions, target_numbers = np.unique(targets, return_inverse=True)
    sums = np.zeros((len(directions), len(RETENTIONS)))
    history = np.empty((len(error), 2, len(RETENTIONS)))
    for trial, target in enumerate(target_numbers):
        history[trial] = sums.sum(axis=0), sums[target]
        sums *= RETENTIONS
        sums[target] += error[trial]
    return history.reshape(len(error), -1)
