"""Fit the explicit-implicit model to the hand angles and to the reported aims together.

The aim is the explicit part of learning. The hand is the aim, plus the implicit state, plus any
constant bias. With a `competition` of 1, both parts learn from the cursor's error from the target.
With 0, the implicit part learns from the cursor's angle from the aim. On a `no_aiming` trial, the
person was told to go straight for the target.

Neither part can be seen exactly, since each takes a random step on every trial (`aim_noise` and
`planning_noise`). So `AimPredictor` estimates them with a Kalman filter, which keeps a best guess
of the states with its covariance, and corrects both by each report and each hand angle. It does so
for many candidates at once. `fit_aiming` checks the reports, and then fits as for any linear model.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rig.analysis.align import wrapped
from rig.errors import Option
from rig.fit.adaptation import make_fit, usable_series
from rig.fit.coordinates import Array, Mask, Values
from rig.fit.drift import PLANNING_SHARED
from rig.fit.linear_fitter import fit_with_any_bias
from rig.fit.linear_predictor import LinearPredictor, Rules, as_one_candidate, count_candidates
from rig.fit.outliers import find_outliers
from rig.fit.results import Fit, NotFitted, Request
from rig.fit.series import Series
from rig.fit.splitting import Dataset
from rig.models.model import LEAST_VARIANCE

_UNKNOWN_AIM_SD = 30.0  # the SD of the first aim, if earlier trials are not in the data
_ENOUGH_REPORTS = 4  # the fewest from which their sign and their zero are checked
_CLEAR_ANGLE_DEG = 3.0  # the sign of a smaller angle is not trusted
_MOST_IMPLICIT_DEG = 40.0  # implicit learning cannot put the hand further from the aim
_REPORT, _HAND = 0, 1  # the two observations of a trial, in the order in which they come
_IMPLICIT, _AIM = slice(None, -1), -1  # where these lie along the axis of states


class FilterOutput(NamedTuple):
    """What the Kalman filter expected on each trial.

    The axes of `residuals` and `variances` are the candidate, the trial, and the kind of
    observation: first the report, and then the hand.
    """

    residuals: Array
    variances: Array
    aim: Array  # the first candidate's estimate on each trial, made after that trial's report
    implicit: Array  # the same for the implicit part of the hand


class _Updates(NamedTuple):
    """How each trial changes the states. The axes are the candidate, the trial and the state."""

    retention: Array  # the share of the state that is left
    rate: Array  # the share of the error that it takes
    aim_weight: Array  # the share of the aim that is added to it


class AimPredictor(LinearPredictor):
    """A Kalman filter whose states are the implicit one at each target, and last the aim.

    The implicit states follow the `Rules` that the base class works out: their retention, their
    rate and the error. It also numbers each trial's `context`, which is its target and cue.
    `is_in_hand` says which states move the hand in each context, and `process_of_state` has an
    entry for each implicit state. `design` says which parameters the fit has.
    """

    def _observed(self) -> Mask:
        """Whether each trial (rows) has a report, and whether it has a hand angle (columns)."""
        return np.column_stack([~np.isnan(self.series.aim), self.series.has_hand])

    def residuals(self, values: Values) -> tuple[Array, Array]:
        """The residual of every report and hand angle, in order, and their variances."""
        output, observed = self._filter(values), self._observed()
        return output.residuals[:, observed], output.variances[:, observed]

    def describe(self, values: dict[str, float]) -> dict[str, Array]:
        """For each trial: the prediction of the hand, and its explicit and implicit parts."""
        batch = as_one_candidate(values)
        _, _, aim, implicit = self._filter(batch)
        bias = np.broadcast_to(self._bias(batch, 1), (1, len(aim)))[0]
        parts = {"explicit_deg": aim, "implicit_deg": implicit, "report_deg": self.series.aim}
        if self.design.biases:
            parts["bias_deg"] = bias
        return {"predicted_deg": aim + implicit + bias, **parts}

    def _filter(self, values: Values) -> FilterOutput:
        """Run the Kalman filter through the trials, for all candidates at once."""
        series = self.series
        candidate_count = count_candidates(values)
        bias = self._bias(values, candidate_count)
        rules = self._rules(values, candidate_count, bias)
        state_count = len(self.process_of_state) + 1  # the implicit states and the aim
        trials = self.trial_count

        def column(name: str) -> Array:
            return _parameter_column(values, name, candidate_count)

        retention, rate, aim_weight = self._updates(values, rules, candidate_count)
        # By trial and state: 1 where the state is a part of the hand.
        in_hand = np.column_stack([self.is_in_hand[self.context], ~series.no_aiming])
        drift_covariance = self._drift_covariance(
            column("planning_noise"), column(PLANNING_SHARED), state_count
        )
        drift_covariance[:, _AIM, _AIM] = column("aim_noise")[:, 0] ** 2
        noise_variances = [column(name) ** 2 + LEAST_VARIANCE for name in ("report_noise", "noise")]
        observations = np.zeros((candidate_count, trials, 2))
        observations[..., _REPORT], observations[..., _HAND] = series.aim, series.hand - bias

        state = np.zeros((candidate_count, state_count))
        covariance = np.zeros((candidate_count, state_count, state_count))
        state[:, _IMPLICIT] = rules.first_states
        if self.design.has_earlier_trials:
            covariance[:, _AIM, _AIM] = _UNKNOWN_AIM_SD**2
        else:
            covariance[:, _AIM, _AIM] = drift_covariance[:, _AIM, _AIM]
        output = FilterOutput(
            residuals=np.zeros(observations.shape),
            variances=np.zeros(observations.shape),
            aim=np.zeros(trials),
            implicit=np.zeros(trials),
        )
        identity = np.eye(state_count)
        for trial, observed in enumerate(self._observed().tolist()):
            # Correct the states by each observation, which is a weighted sum of them.
            for kind, weights in enumerate((identity[_AIM], in_hand[trial])):
                if kind == _HAND:
                    output.aim[trial] = state[0, _AIM] * weights[_AIM]
                    output.implicit[trial] = state[0, _IMPLICIT].dot(weights[_IMPLICIT])
                if observed[kind]:
                    covariance_with_observation = covariance.dot(weights)
                    variance = (
                        covariance_with_observation.dot(weights)[:, None] + noise_variances[kind]
                    )
                    residual = observations[:, trial, kind] - state.dot(weights)
                    output.residuals[:, trial, kind] = residual
                    output.variances[:, trial, kind] = variance[:, 0]
                    kalman_gain = covariance_with_observation / variance
                    state = state + kalman_gain * residual[:, None]
                    covariance = (
                        covariance - kalman_gain[:, :, None] * covariance_with_observation[:, None]
                    )
            # Then let them forget and learn, as the model says.
            trial_rate = rate[:, trial, :, None]
            added_covariance = drift_covariance
            transition = retention[:, trial, :, None] * identity
            transition[..., _AIM] += aim_weight[:, trial]
            if self.uses_model_hand[trial]:
                # The hand angle is missing, so the error that was seen is put together from the
                # states and from motor noise.
                transition -= trial_rate * in_hand[trial]
                added_covariance = (
                    drift_covariance
                    + trial_rate * trial_rate.swapaxes(1, 2) * noise_variances[_HAND][:, None]
                )
            learned = trial_rate * rules.error[:, trial, None, None]
            state = (transition @ state[..., None] - learned)[..., 0]
            covariance = transition @ covariance @ transition.swapaxes(1, 2) + added_covariance
        return output

    def _updates(self, values: Values, rules: Rules, candidate_count: int) -> _Updates:
        """Put the aim's own rules beside those of the implicit states."""
        series = self.series
        retention, overnight_retention, rate = np.ones(
            (3, candidate_count, self.trial_count, len(self.process_of_state) + 1)
        )
        overnight_retention[..., _IMPLICIT] = rules.learning_retention
        overnight_retention[:, self.last_before_night, _AIM] = _parameter_column(
            values, "overnight_explicit", candidate_count
        )
        retention[..., _IMPLICIT] = rules.retention
        retention[..., _AIM] = (
            _parameter_column(values, "retention_explicit", candidate_count)
            * overnight_retention[..., _AIM]
        )
        rate[..., _IMPLICIT] = rules.rate[:, self.context]
        rate[..., _AIM] = np.where(
            series.no_aiming, 0.0, _parameter_column(values, "rate_explicit", candidate_count)
        )
        rate *= overnight_retention
        # The implicit states learn from the error less this share of the aim.
        competition = _parameter_column(values, "competition", candidate_count)
        aim_share = np.where(series.seen & ~series.no_aiming, 1 - competition, 0.0)
        aim_weight = rate * aim_share[..., None]
        aim_weight[..., _AIM] = 0
        return _Updates(retention, rate, aim_weight)

    @staticmethod
    def _drift_covariance(planning_sd: Array, shared: Array, state_count: int) -> Array:
        """The covariance of one trial's planning noise. The aim's row and column are 0.

        `planning_sd` is the noise's SD, and `shared` is the share of its variance that all targets
        have in common.
        """
        unshared = np.eye(state_count) * (1 - shared[:, None])
        covariance: Array = planning_sd[:, None] ** 2 * (unshared + shared[:, None])
        covariance[:, _AIM] = covariance[:, :, _AIM] = 0
        return covariance


def _parameter_column(values: Values, name: str, candidate_count: int) -> Array:
    """A parameter as a column with a row for each candidate. It is 1 if the fit lacks it."""
    return np.broadcast_to(values.get(name, 1.0), (candidate_count, 1))


def fit_aiming(request: Request, dataset: Dataset, outliers: Mask) -> Fit:
    """Fit the explicit-implicit model. It uses the reports of the aim, if there are any."""
    series = usable_series(request, dataset, outliers)
    if request.hands_only:
        series = replace(series, aim=np.full(len(series.aim), np.nan))
    _check_reports(series)
    outlying = np.zeros(len(series.aim), bool)
    if not request.keep_outliers:
        outlying = _outlying_reports(series)
    series = replace(series, aim=np.where(outlying, np.nan, series.aim))
    reports = int(np.isfinite(series.aim).sum())
    if not reports:
        # Without reports, their noise cannot be fitted.
        held_report_noise = {"report_noise": request.model.parameter("report_noise").default}
        request = request._replace(user_values=held_report_noise | request.user_values)
    fitted = fit_with_any_bias(request, dataset, series, outliers, AimPredictor)
    fit = make_fit(request, dataset, outliers, *fitted)
    # 'samples' is the number of observations, from which the BIC is worked out.
    fit.extra |= {"reports": reports, "samples": fit.trials + reports}
    if outlying.any():
        fit.notes.append(f"Reports left out as outliers: {outlying.sum()}.")
    return fit


def _check_reports(series: Series) -> None:
    """Refuse reports whose sign or zero differs from that of the hand angles.

    A trial is closed-loop if a cursor followed the hand. `offset` and `imposed` are both its
    rotation, give or take 360 degrees.
    """
    has_both = series.has_hand & ~np.isnan(series.aim) & ~series.no_aiming
    rotated = has_both & series.closed_loop & (np.abs(series.offset) > _CLEAR_ANGLE_DEG)
    if rotated.sum() >= _ENOUGH_REPORTS:
        sign = np.sign(series.imposed[rotated])
        aim, hand = np.median(series.aim[rotated] * sign), np.median(series.hand[rotated] * sign)
        if aim > _CLEAR_ANGLE_DEG and hand < -_CLEAR_ANGLE_DEG:
            reversing_option = Option("columns", "report_deg=-report_deg")
            raise NotFitted(
                "The reports go with the rotation, and the hand against it. report_deg must count "
                f"from the target. If it only counts the other way, add {reversing_option}."
            )
    apart = np.abs(wrapped(series.aim - series.hand))[has_both]
    if len(apart) >= _ENOUGH_REPORTS and np.median(apart) > _MOST_IMPLICIT_DEG:
        raise NotFitted("The reports lie far from the hand: report_deg must count from the target.")


def _outlying_reports(series: Series) -> Mask:
    """Mark the reports that jump away from their neighbours, and that the hand does not follow."""
    if np.isnan(series.aim).all():
        return np.zeros(len(series.aim), bool)
    jumps = find_outliers(replace(series, hand=series.aim))
    unfollowed = find_outliers(replace(series, hand=wrapped(series.aim - series.hand)))
    return jumps & (unfollowed | ~series.has_hand)
