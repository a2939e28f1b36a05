"""Fit the mean curve of many resamples of the people, for `fit --mean --bootstrap`.

A resample draws as many people as there are, with replacement. `draw_counts` draws them,
`bootstrap` fits each one's mean curve by least squares, and `with_bootstrap_intervals` turns the
scatter of those fits into intervals.

A model's curve depends on the schedule and the parameters, and not on the hand angles. So
`Resamples` can fit all the resamples in one batch, starting from the fit of the whole group. Each
resample has a *point*: its parameters' values, rescaled to suit a search (a time constant becomes
its log, for example). `ParameterSpace` converts between the two. The point moves by Gauss-Newton
steps, each of which goes to where the squared residuals would be least if the curve were linear in
the parameters. *Damping* shortens a step, and is raised after one that fails.
"""

from collections.abc import Sequence
from math import log, pi, sqrt
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtr

from rig.analysis.statistics import t_95
from rig.fit.coordinates import Array, Mask, ParameterSpace
from rig.fit.design import NEIGHBOUR_SHARE, Design
from rig.fit.fisher_scoring import HOPELESS_DAMPING, SLIGHT_DAMPING, bounded_step
from rig.fit.intervals import Estimate
from rig.fit.linear_fitter import design_for, group_by_trial_order, predictor_of
from rig.fit.linear_predictor import LinearPredictor
from rig.fit.maximise import Optimum
from rig.fit.results import Request
from rig.fit.series import Series
from rig.models.model import LEAST_VARIANCE

MAX_RESAMPLES = 100_000
_BATCH_CELLS = 300_000  # candidates times trials: more overflow the processor's cache
_MOST_STEPS = 100
# A search ends when a step is expected to gain less than this, in twice the log likelihood.
_CONVERGED_GAIN = 1e-3
_DERIVATIVE_STEP = 1e-7  # by which a parameter is moved, to find a slope


class SumsOfSquares(NamedTuple):
    """For each resample: the weighted sum of its squared residuals, and how that changes."""

    total: Array  # the sum
    gradient: Array  # half its first derivative by each parameter
    curvature: Array  # half its matrix of second derivatives, as Gauss-Newton estimates it


class _GroupInResamples(NamedTuple):
    """People who met the targets in one order. The arrays are by resample and trial."""

    predictor: LinearPredictor
    mean_deviation: Array  # how far the resample's mean hand angle lies from that of the group
    weights: Array  # the group's share of the people drawn, or 0 where none has a hand angle


class Resamples:
    """The mean curves of a batch of resamples, which are fitted side by side.

    `design` says which parameters are free and which are held. `counts` says how often each
    resample (rows) drew each person (columns).
    """

    def __init__(self, design: Design, people: Sequence[Series], counts: Array) -> None:
        # Least squares do not depend on the noise's SD, so it is held at any value.
        self.space = ParameterSpace(design.parameters, {**design.held, "noise": 1.0})
        self.groups: list[_GroupInResamples] = []
        self.trials = np.zeros(len(counts))  # how many mean hand angles each resample has
        for group in group_by_trial_order(people):
            hands = group.hands[:, group.mean.has_hand]  # on the trials on which anyone has one
            draws = counts[:, group.members]
            people_per_trial = draws @ np.isfinite(hands)
            deviations = draws @ np.nan_to_num(hands - group.mean.hand[group.mean.has_hand])
            weights = np.where(people_per_trial > 0, draws.sum(1, keepdims=True) / len(people), 0.0)
            predictor = predictor_of(design, group.mean)
            mean_deviation = deviations / np.maximum(people_per_trial, 1)
            self.groups.append(_GroupInResamples(predictor, mean_deviation, weights))
            self.trials += (people_per_trial > 0).sum(1)
        self.total_weight = sum(part.weights.sum(1) for part in self.groups)

    def squares(self, points: Array, which: NDArray[np.intp]) -> SumsOfSquares:
        """Work out the sums of squares of the resamples whose numbers are in `which`.

        `points` has a row for each of them, or a single row at which all of them stand.
        """
        parameter_count = points.shape[1]
        # Slopes come from moving each parameter a little: up, or down if it is at its bound.
        steps = np.copysign(_DERIVATIVE_STEP, self.space.high - _DERIVATIVE_STEP - points)
        directions = np.vstack([np.zeros(parameter_count), np.eye(parameter_count)])
        nudged = points[:, None] + directions * steps[:, None]
        count = len(which)
        sums = SumsOfSquares(
            np.zeros(count),
            np.zeros((count, parameter_count)),
            np.zeros((count, parameter_count, parameter_count)),
        )
        for predictor, mean_deviation, weights in self.groups:
            drawn = np.flatnonzero(weights[which].any(1))
            if not len(drawn):
                continue
            chosen = drawn if len(points) > 1 else slice(None)
            values = self.space.values(
                self.space.to_scaled(nudged[chosen].reshape(-1, parameter_count))
            )
            residuals = predictor.residuals(values)[0].reshape(
                -1, parameter_count + 1, mean_deviation.shape[1]
            )
            slopes = (residuals[:, 1:] - residuals[:, :1]) / steps[chosen, :, None]
            residual = residuals[:, 0] + mean_deviation[which[drawn]]
            weight = weights[which[drawn]]
            weighted = slopes * weight[:, None]
            sums.total[drawn] += (weight * residual**2).sum(1)
            sums.gradient[drawn] += (weighted @ residual[..., None])[..., 0]
            sums.curvature[drawn] += weighted @ slopes.swapaxes(1, 2)
        return sums

    def minimise(self, start: Array) -> tuple[Array, Array, Mask]:
        """Move every resample from the point `start` to its least squares.

        Returns each one's point, its sum of squares, and whether its search came to an end.
        """
        count = len(self.trials)
        space = self.space
        points = np.tile(start, (count, 1))
        damping = np.full(count, SLIGHT_DAMPING)
        unfinished = np.arange(count)
        here = self.squares(start[None], unfinished)
        for _ in range(_MOST_STEPS):
            of_unfinished = SumsOfSquares(*(field[unfinished] for field in here))
            step = self._steps(points[unfinished], of_unfinished, damping[unfinished])
            moved = np.clip(points[unfinished] + step, space.low, space.high)

            # A step that is expected to gain next to nothing is taken unchecked, and is the last.
            expected_gain = -(step * of_unfinished.gradient).sum(1)
            least_gain = _CONVERGED_GAIN * of_unfinished.total / self.trials[unfinished] + 1e-12
            has_converged = expected_gain * (1 + damping[unfinished]) < least_gain
            ended = has_converged | (damping[unfinished] > HOPELESS_DAMPING)
            points[unfinished[ended]] = moved[ended]
            here.total[unfinished[ended]] -= np.clip(expected_gain, 0, least_gain - 1e-12)[ended]
            unfinished, moved = unfinished[~ended], moved[~ended]
            if not len(unfinished):
                break

            # The others keep their step if it gained, and else try again with more damping.
            there = self.squares(moved, unfinished)
            better = there.total < here.total[unfinished]
            points[unfinished[better]] = moved[better]
            for old, new in zip(here, there, strict=True):
                old[unfinished[better]] = new[better]
            eased, raised = damping[unfinished] / 10, np.maximum(damping[unfinished] * 10, 1e-3)
            damping[unfinished] = np.where(better, eased, raised)
        return points, here.total, ~np.isin(np.arange(count), unfinished)

    def _steps(self, points: Array, here: SumsOfSquares, damping: Array) -> Array:
        """Work out each resample's step, and shorten those that would cross a bound."""
        space, identity = self.space, np.eye(points.shape[1])
        added_to_diagonal = (here.curvature * damping[:, None, None] + 1e-9) * identity
        damped = here.curvature + added_to_diagonal
        steps: Any = -np.linalg.solve(damped, here.gradient[..., None])[..., 0]
        room_below = np.maximum(space.low - points, -space.longest_step)
        room_above = np.minimum(space.high - points, space.longest_step)
        for i in np.flatnonzero(((steps < room_below) | (steps > room_above)).any(1)):
            steps[i] = bounded_step(
                here.curvature[i], here.gradient[i], room_below[i], room_above[i], damping[i]
            )
        return np.asarray(steps)


def draw_counts(people: int, resamples: int, seed: int) -> Array:
    """How often each resample (rows) draws each person (columns)."""
    random = np.random.default_rng(seed)
    return random.multinomial(people, np.full(people, 1 / people), resamples).astype(float)


def bootstrap(
    request: Request,
    people: Sequence[Series],
    has_earlier_trials: bool,
    optimum: Optimum,
    counts: Array,
) -> pd.DataFrame:
    """Fit each resample, and return a row for it with its values, `mse`, `bic` and `converged`.

    `optimum` is the fit of the whole group's mean, and `counts` comes from `draw_counts`. `mse` is
    the mean squared residual, and `bic` the Bayesian information criterion.
    """
    design = design_for(
        request, [group.mean for group in group_by_trial_order(people)], has_earlier_trials
    )
    batch = max(_BATCH_CELLS // (len(people[0].hand) * len(optimum.estimates)), 1)
    tables = []
    for first in range(0, len(counts), batch):
        resamples = Resamples(design, people, counts[first : first + batch])
        space, trials = resamples.space, resamples.trials
        with np.errstate(all="ignore"):
            points, squares, ended = resamples.minimise(space.point_of(optimum.values))
        values = space.values(space.to_scaled(points))
        table = {p.name: values[p.name][:, 0] for p in space.free}
        # The width of generalisation was searched for as the share that reaches the next target.
        if NEIGHBOUR_SHARE in table:
            table["width"] = [design.width_at(share) for share in table.pop(NEIGHBOUR_SHARE)]
        variance = design.held.get("noise", np.sqrt(squares / trials)) ** 2 + LEAST_VARIANCE
        deviance = trials * (log(2 * pi) + np.log(variance)) + squares / variance
        table["mse"] = squares / resamples.total_weight
        table["bic"] = deviance + len(optimum.estimates) * np.log(trials)
        tables.append(pd.DataFrame(table | {"converged": ended.astype(int)}))
    return pd.concat(tables, ignore_index=True)


def with_bootstrap_intervals(optimum: Optimum, table: pd.DataFrame, people: int) -> Optimum:
    """Put the resamples' percentiles in place of the intervals.

    Plain 2.5th and 97.5th percentiles are too close for a small group, so they are moved out
    as far as a t interval lies beyond a normal one.
    """
    tail = ndtr(-sqrt(people / (people - 1)) * t_95(people - 1))  # ndtr is the normal CDF
    estimates = dict(optimum.estimates)
    for name, old in optimum.estimates.items():
        # A value that the data say nothing of never moves from where its search began.
        if name in table and not np.isnan(old.value):
            low, high = np.quantile(table[name], [tail, 1 - tail], method="closest_observation")
            estimates[name] = Estimate(old.value, low, high, old.relative_width)
    return optimum._replace(estimates=estimates)
