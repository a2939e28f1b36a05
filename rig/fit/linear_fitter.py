"""Fit a linear model, such as the two-rate one, to one person's trials or to a mean over people.

`fit_linear` chooses between `fit_with_any_bias`, for one person, and `fit_mean`. Both take the same
steps. A `Design` lays out the parameters that the trials call for, a predictor gives the residuals
for any values of those, and `maximise` finds the best values.

A *bias* is the hand's constant error at a target. The *width* is how far learning generalises to
other directions, in degrees. It is searched for as NEIGHBOUR_SHARE, the share of learning that
reaches the nearest other target, which `design.reported` turns back into a width. A *cue* is what
tells two tasks apart, such as the target's colour.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rig.fit.adaptation import make_fit, shifted_by_standard_errors, usable_series
from rig.fit.coordinates import Array, Mask, ParameterSpace, Values
from rig.fit.design import NEIGHBOUR_SHARE, Design
from rig.fit.fisher_scoring import SLIGHT_DAMPING, bounded_step
from rig.fit.intervals import OtherUncertainty, PersonContribution, Residuals
from rig.fit.likelihood import Likelihood
from rig.fit.linear_predictor import LinearPredictor
from rig.fit.maximise import Optimum, derivatives_at, maximise, with_second_peak
from rig.fit.plain_curve import PlainCurvePredictor
from rig.fit.results import Fit, NotFitted, Request, require_trials
from rig.fit.series import Series, numbers
from rig.fit.splitting import Dataset
from rig.fit.taught import TaughtPredictor
from rig.models.linear import Linear
from rig.models.teaching import Taught

_BIAS_EVIDENCE = 6.63  # a chi-square that chance exceeds for one person in a hundred
_BROAD_WIDTHS_DEG = (50, 400)  # a width found between these may hide a better, narrow one


class LinearFit(NamedTuple):
    """What the fit of a linear model found, before it is made into a `Fit`."""

    optimum: Optimum
    trials: int  # the number that were fitted
    states: dict[str, Array]  # the columns for states.csv
    likelihood: Likelihood | None  # a mean over people has none


def fit_linear(request: Request, dataset: Dataset, outliers: Mask) -> Fit:
    """Fit a `Linear` model, as a curve or by its likelihood."""
    series = usable_series(request, dataset, outliers)
    if len(dataset.people) > 1:
        fitted = fit_mean(request, people_of(dataset, series), dataset.has_earlier_trials)
    else:
        fitted = fit_with_any_bias(request, dataset, series, outliers)
    return make_fit(request, dataset, outliers, *fitted)


def people_of(dataset: Dataset, mean: Series) -> list[Series]:
    """The series of each person in a mean, all with the mean's times for their trials."""
    return [replace(person, t_s=mean.t_s) for person in dataset.people]


def predictor_of(design: Design, series: Series) -> LinearPredictor:
    """The predictor that suits the design's model."""
    if issubclass(design.model, Taught):  # it works out its own signal to learn from
        return TaughtPredictor(design, series)
    if PlainCurvePredictor.suits(design, series):
        return PlainCurvePredictor(design, series)
    return LinearPredictor(design, series)


def fit_person(
    request: Request,
    series: Series,
    has_earlier_trials: bool = False,
    make_predictor: Callable[[Design, Series], LinearPredictor] = predictor_of,
    bias_at_single_target: bool = False,
) -> LinearFit:
    """Fit one series. If it has earlier trials, the states that it begins with are fitted too."""
    design = design_for(request, [series], has_earlier_trials, bias_at_single_target)
    predictor = make_predictor(design, series)
    # The intervals allow for what was estimated before the fit, such as the baseline. These give
    # the residuals as they would be if each such value were one standard error off.
    shifted = [
        make_predictor(design, other).residuals for other in shifted_by_standard_errors(series)
    ]
    uncertainty = OtherUncertainty(correlated=design.curve, shifted=shifted)
    optimum = _maximise_over_widths(predictor.residuals, design, uncertainty)
    likelihood = Likelihood(predictor.residuals, design.parameters, design.held)
    states = predictor.describe(optimum.values)
    return LinearFit(design.reported(optimum), int(series.has_hand.sum()), states, likelihood)


def fit_with_any_bias(
    request: Request,
    dataset: Dataset,
    series: Series,
    outliers: Mask,
    make_predictor: Callable[[Design, Series], LinearPredictor] = predictor_of,
) -> LinearFit:
    """Fit one person, and decide whether a single target needs a bias.

    It gets one if no baseline was taken off and a test finds one. A bias that is not there would
    only widen the other intervals.
    """
    fitted = fit_person(request, series, dataset.has_earlier_trials, make_predictor)
    has_baseline = np.isfinite(numbers(dataset.rows, "baseline_deg")).any()
    several_targets = np.ptp(series.target) != 0
    # With `baseline_lost`, the first day is absent, and the hand's zero is fitted in any case.
    if has_baseline or series.baseline_lost or request.method == "curve" or several_targets:
        return fitted
    without_outliers, without_bias = series, fitted
    if request.keep_outliers and outliers.any():  # one outlier is no sign of a bias
        without_outliers = replace(series, hand=np.where(outliers, np.nan, series.hand))
        without_bias = fit_person(
            request, without_outliers, dataset.has_earlier_trials, make_predictor
        )
    # Fitted first states can mimic a bias, so the slope at no bias says little. The two fits are
    # compared by their likelihoods instead.
    if dataset.has_earlier_trials:
        try:
            with_bias = fit_person(
                request,
                without_outliers,
                dataset.has_earlier_trials,
                make_predictor,
                bias_at_single_target=True,
            )
        except NotFitted:  # it has too few trials for one more parameter
            return fitted
        chi_square = 2 * (with_bias.optimum.log_likelihood - without_bias.optimum.log_likelihood)
    else:
        chi_square = _score_test_of_bias(
            request, without_outliers, without_bias.optimum.values, make_predictor
        )
    if not chi_square > _BIAS_EVIDENCE:
        return fitted
    return fit_person(
        request, series, dataset.has_earlier_trials, make_predictor, bias_at_single_target=True
    )


def _score_test_of_bias(
    request: Request,
    series: Series,
    values: dict[str, float],
    make_predictor: Callable[[Design, Series], LinearPredictor],
) -> float:
    """The chi-square of a score test for a bias, at the `values` that fit best without one.

    A score test needs no second fit. It works out what a bias would gain from the likelihood's
    slope and curvature at a bias of 0.
    """
    design = design_for(request, [series], has_earlier_trials=False, bias_at_single_target=True)
    space = ParameterSpace(design.parameters, design.held)
    point = space.point_of(values | dict.fromkeys(design.biases, 0.0))
    with np.errstate(all="ignore"):
        derivatives = derivatives_at(make_predictor(design, series).residuals, space, point)
        step = bounded_step(
            derivatives.information,
            derivatives.gradient,
            space.low - point,
            space.high - point,
            SLIGHT_DAMPING,
        )
    return float(-step.dot(derivatives.gradient))


def fit_mean(
    request: Request, people: Sequence[Series], has_earlier_trials: bool = False
) -> LinearFit:
    """Fit the mean over people, with intervals from the differences between them.

    A mean over different targets would hide what was learned at each. So those who met the
    targets and cues in one order are averaged, and one set of values is fitted to all such means.
    """
    groups = group_by_trial_order(people)
    design = design_for(request, [group.mean for group in groups], has_earlier_trials)
    residuals_of_groups = [group.residuals(design, group.mean) for group in groups]

    def residuals(values: Values) -> tuple[Array, Array]:
        errors, variances = zip(*(part(values) for part in residuals_of_groups), strict=True)
        return np.hstack(errors), variances[0] if design.curve else np.hstack(variances)

    contributions = []
    trials = 0
    for group in groups:
        span = slice(trials, trials + int(group.mean.has_hand.sum()))
        for doubled in group.with_each_doubled():
            if_doubled = group.residuals(design, doubled)
            contributions.append(PersonContribution(span, 1 / len(group.hands), if_doubled))
        trials = span.stop
    uncertainty = OtherUncertainty(people=contributions)
    optimum = _maximise_over_widths(residuals, design, uncertainty)
    described = [predictor_of(design, group.mean).describe(optimum.values) for group in groups]
    weights = np.array([group.counts for group in groups]) + 1e-9
    states = {
        name: np.average([of_group[name] for of_group in described], axis=0, weights=weights)
        for name in described[0]
        if all(name in of_group for of_group in described)
    }
    return LinearFit(design.reported(optimum), trials, states, None)


class SameOrderGroup:
    """People who met the targets and cues in the same order, and their `mean` series.

    `members` are their indices among everyone, and `share` is their share of everyone.
    """

    def __init__(self, everyone: Sequence[Series], members: list[int]) -> None:
        people = [everyone[member] for member in members]
        self.members = members
        self.share = len(members) / len(everyone)
        self.hands = np.array([person.hand for person in people])
        self.counts = (~np.isnan(self.hands)).sum(0)  # of the people with a hand angle, by trial
        total = np.where(self.counts > 0, np.nansum(self.hands, 0), np.nan)
        # A trial's `offset` is the angle from the hand to the cursor: the rotation plus any noise.
        offset = np.mean([person.offset for person in people], axis=0)
        self.mean = replace(people[0], hand=total / np.maximum(self.counts, 1), offset=offset)

    def residuals(self, design: Design, series: Series) -> Residuals:
        """Make the function that gives a series' residuals, weighted by the group's size."""
        predictor = predictor_of(design, series)

        def weighted(values: Values) -> tuple[Array, Array]:
            errors, variances = predictor.residuals(values)
            return errors * np.sqrt(self.share), variances

        return weighted

    def with_each_doubled(self) -> list[Series]:
        """For each person, the group's mean with that person's effect on it doubled."""
        effects = np.nan_to_num(self.hands - self.mean.hand) / np.maximum(self.counts, 1)
        return [replace(self.mean, hand=self.mean.hand + effect) for effect in effects]


def group_by_trial_order(people: Sequence[Series]) -> list[SameOrderGroup]:
    """Group the people by the order in which they met the targets and cues."""
    orders: dict[tuple[bytes, bytes, float], list[int]] = {}
    several_targets = len(np.unique([person.target for person in people])) > 1
    for index, person in enumerate(people):
        # Someone whose angles were mirrored has their bias at each target mirrored too.
        sign = person.sign if several_targets else 1.0
        orders.setdefault((person.target.tobytes(), person.cue.tobytes(), sign), []).append(index)
    groups = [SameOrderGroup(people, members) for members in orders.values()]
    return [group for group in groups if group.mean.has_hand.any()]


def _maximise_over_widths(
    residuals: Residuals, design: Design, uncertainty: OtherUncertainty
) -> Optimum:
    """Maximise the likelihood, which may have one peak at a broad width and one at a narrow."""
    optimum = maximise(residuals, design.parameters, design.held, uncertainty=uncertainty)
    least, most = _BROAD_WIDTHS_DEG
    if (
        NEIGHBOUR_SHARE in design.held
        or not least < design.reported(optimum).values["width"] < most
    ):
        return optimum
    # Search again, from the narrowest of the width's starting values alone.
    narrow = [
        p._replace(starts=p.starts[:1]) if p.name == NEIGHBOUR_SHARE else p
        for p in design.parameters
    ]
    other = maximise(residuals, narrow, design.held, uncertainty=uncertainty)
    best, second = sorted((optimum, other), key=lambda found: -found.log_likelihood)
    return with_second_peak(best, second)


def design_for(
    request: Request,
    parts: Sequence[Series],
    has_earlier_trials: bool,
    bias_at_single_target: bool = False,
) -> Design:
    """Lay out the parameters for these series. Raises NotFitted if they have too few trials."""
    assert issubclass(request.model, Linear)
    trials = sum(int(part.has_hand.sum()) for part in parts)
    require_trials(trials, 1)
    design = Design(
        request.model,
        parts,
        request.user_values,
        request.method == "curve",
        has_earlier_trials,
        bias_at_single_target,
    )
    # A parameter with `needs_several` is optional: it needs several targets, cues or days.
    essential = [p for p in design.parameters if p.name not in design.held and not p.needs_several]
    require_trials(trials, len(essential))
    return design
