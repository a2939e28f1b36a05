"""Fit a whole group at once, with each person's values drawn from a population.

`fit_group` does this for `fit --hierarchical`. Over people, each parameter is taken to be Gaussian
on a scale called its *link*: the log odds for a parameter such as a rate, the log for one such as a
noise, or else the value itself. As in Lindstrom and Bates's method for nonlinear mixed models, two
steps take turns until nothing moves:

- Each person's most probable values are found, with the population as their prior
  (`PersonLikelihood`).
- The population's means and SDs are fitted to the people's likelihoods, each taken as Gaussian
  about those values (`_fit_sds` and `_population`).

Such a Gaussian is summed up by two arrays. Its *information* is the inverse of its covariance, and
its *weighted peak* is the information times the values at which it is highest.

The second step uses restricted maximum likelihood (REML). That allows for the means having been
fitted, without which the SDs would come out too small.
"""

from collections.abc import Mapping, Sequence
from math import inf, log
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from rig.analysis.statistics import t_95
from rig.fit.coordinates import Array, ParameterSpace, Values
from rig.fit.design import NEIGHBOUR_SHARE
from rig.fit.fisher_scoring import Derivatives
from rig.fit.intervals import Z_95
from rig.fit.maximise import climb_from, derivatives_at
from rig.fit.results import Fit, ResultRow
from rig.models.model import Parameter

LEAST_PEOPLE = 3
_LARGEST_LOG_ODDS = 9.0  # it stands in for infinity at a parameter's bound
_MEAN_PRIOR_SD = 3.0  # of a weak prior on each mean, for where the data say next to nothing
_LOG_SD_BOUNDS = (-7, 3)  # of the log of the population's SD on any link
_MOST_ROUNDS = 40
_DERIVATIVE_STEP = 0.1  # by which a value on its link is moved, to find a slope
_SETTLED = 0.03  # the fit ends when no value moves by this many standard errors in a round


class Link:
    """The scale on which a parameter is Gaussian over people."""

    def __init__(self, parameter: Parameter) -> None:
        self.name = parameter.name
        self._low, self._high = parameter.low, parameter.high
        # A plain link counts in these units, so that all links are of about the same size.
        # `widest_interval` is the width of an interval that says nothing, or 0 if none is given.
        self._unit = parameter.widest_interval or (parameter.high - parameter.low) / 20
        self.is_noise = parameter.scale == "sd"
        if parameter.low < 0:
            self.kind = "plain"
        elif parameter.scale == "linear" and parameter.high < inf:
            self.kind = "log odds"
        else:
            self.kind = "log"
        self.parameter = parameter
        # The prior for the population's mean is centred on the parameter's starting values.
        self.prior_mean = float(np.mean([self.to_link(start) for start in parameter.starts]))

    def to_link(self, value: float) -> float:
        """Convert a value of the parameter to the link's scale."""
        if self.kind == "plain":
            return value / self._unit
        if self.kind == "log":
            return min(log(value), 2 * _LARGEST_LOG_ODDS) if value > 0 else -_LARGEST_LOG_ODDS
        odds = logit((value - self._low) / (self._high - self._low))
        return float(np.clip(odds, -_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS))

    def from_link(self, linked: Any) -> Any:
        """Convert a value on the link's scale back to a value of the parameter."""
        if self.kind == "log odds":
            return self._low + (self._high - self._low) * expit(linked)
        value = np.exp(linked) if self.kind == "log" else linked * self._unit
        return np.clip(value, self._low, self._high)

    def spread(self, sd: float) -> float:
        """An SD on the link as it is reported: for a plain link, in the parameter's own unit."""
        return sd * self._unit if self.kind == "plain" else sd


def _on_links(
    links: Sequence[Link], parameters: Sequence[Parameter], held: Mapping[str, float]
) -> list[Parameter]:
    """Restate the parameters on their links, with the bounds and order of a person's own fit.

    A parameter's `below` names another that it must not exceed, as a slow rate does the fast one.
    """
    lower_limits = {p.below: held[p.name] for p in parameters if p.name in held}
    by_name = {link.name: link for link in links}
    linked = []
    for link in links:
        parameter = link.parameter
        low = lower_limits.get(parameter.name, parameter.low)
        high = min(parameter.high, held.get(parameter.below, inf))
        upper = by_name.get(parameter.below)
        # An order carries over only if the two links convert values in the same way.
        alike = upper is not None and all(
            link.to_link(start) == upper.to_link(start) for start in upper.parameter.starts
        )
        bounds = link.to_link(low), link.to_link(high)
        below = parameter.below if alike else ""
        linked.append(Parameter(parameter.name, 0, *bounds, doc="", starts=(0,), below=below))
    return linked


class PersonLikelihood:
    """One person's likelihood, as a function of the parameters on their links.

    `point` holds the person's present values: first the linked parameters, and then those that have
    no population, such as the hand's bias at each target.
    """

    def __init__(self, fit: Fit, links: Sequence[Link], start: Array) -> None:
        assert fit.likelihood
        self._residuals, parameters, self._held = fit.likelihood  # held: those that are not fitted
        self._links = links
        self._link_count = len(links)
        # A person's own fit searches for the width of generalisation as NEIGHBOUR_SHARE, the share
        # of learning that reaches the next target. Here the width has a link instead.
        not_personal = {*self._held, NEIGHBOUR_SHARE, *(link.name for link in links)}
        personal = [p for p in parameters if p.name not in not_personal]
        free = [*_on_links(links, parameters, self._held), *personal]
        # The search keeps a slow and a fast process in order, which needs coordinates of its own.
        # Derivatives are taken along the links themselves, in `_space`.
        self._search = ParameterSpace(free, {})
        self.ordered_pairs = [pair for pair in self._search.ordered_pairs if max(pair) < len(links)]
        self._space = ParameterSpace([p._replace(below="") for p in free], {})
        linked = dict(zip((link.name for link in links), start, strict=True))
        self._search_point = self._search.point_of(fit.optimum.values | linked)
        self.point = self._search.to_scaled(self._search_point)

    def _data_residuals(self, linked: Values) -> tuple[Array, Array]:
        """The residuals of the person's trials and their variances, without the prior."""
        values = {link.name: link.from_link(linked[link.name]) for link in self._links}
        errors, variances = self._residuals({**self._held, **linked, **values})
        return errors, np.broadcast_to(variances, errors.shape)

    def find_values(self, mean: Array, sd: Array) -> tuple[Array, Array]:
        """Find the person's most probable values, in a population of this mean and these SDs.

        Returns the information and the weighted peak of their likelihood about those values.
        """

        def with_prior(linked: Values) -> tuple[Array, Array]:
            """The residuals, followed by each value's distance from the mean as one more."""
            errors, variances = self._data_residuals(linked)
            from_mean = (np.hstack([linked[link.name] for link in self._links]) - mean) / sd
            return np.hstack([errors, from_mean]), np.hstack([variances, np.ones(from_mean.shape)])

        self._search_point = climb_from(with_prior, self._search, self._search_point).point
        self.point = self._search.to_scaled(self._search_point)
        derivatives = derivatives_at(self._data_residuals, self._space, self.point)
        full_information = derivatives.information
        # Take off the information that is lost because the personal parameters are fitted too.
        on_links, personal = slice(None, self._link_count), slice(self._link_count, None)
        personal_covariance = np.linalg.pinv(full_information[personal, personal], 1e-10)
        through_personal = full_information[on_links, personal] @ personal_covariance
        lost = through_personal @ full_information[personal, on_links]
        information = full_information[on_links, on_links] - lost
        gradient = derivatives.gradient[on_links] + self._reml_gradient(derivatives, sd)
        return information, information @ self.point[on_links] - gradient

    def _reml_gradient(self, derivatives: Derivatives, sd: Array) -> Array:
        """What REML adds to each noise's gradient, as the fitted values absorb some noise."""
        # The parameters that have no population get an almost flat prior.
        prior = np.diag(np.r_[sd**-2, np.full(len(self.point) - len(sd), 1e-6)])
        slopes = derivatives.residual_slopes
        before = np.linalg.slogdet(slopes @ slopes.T + prior)[1]  # the log of the determinant
        added = np.zeros(len(sd))
        for i, link in enumerate(self._links):
            if not link.is_noise:
                continue
            point = self.point + _DERIVATIVE_STEP * np.eye(len(self.point))[i]
            raised = derivatives_at(self._data_residuals, self._space, point).residual_slopes
            after = np.linalg.slogdet(raised @ raised.T + prior)[1]
            added[i] = (after - before) / (2 * _DERIVATIVE_STEP)
        return added


class Population(NamedTuple):
    """The people's mean on each link, given their SDs."""

    cost: float  # minus twice the log of the restricted likelihood, with the priors
    mean: Array
    covariance: Array  # of the mean


def _population(
    log_sd: Array, informations: Array, weighted_peaks: Array, prior_mean: Array
) -> Population:
    """Work out the population's mean for these SDs, and how badly they suit the people.

    `informations` and `weighted_peaks` have an entry for each person.
    """
    sd = np.exp(log_sd)
    # Each person's likelihood is widened by the population's variance, and weighted accordingly.
    widened = np.eye(len(sd)) + informations * sd**2
    weights = np.linalg.solve(widened, informations)
    weighted = np.linalg.solve(widened, weighted_peaks[..., None])[..., 0]
    precision = weights.sum(0) + np.eye(len(sd)) / _MEAN_PRIOR_SD**2
    weighted_sum = weighted.sum(0) + prior_mean / _MEAN_PRIOR_SD**2
    covariance = np.linalg.inv(precision)
    mean = covariance @ weighted_sum
    cost = np.linalg.slogdet(widened)[1].sum() + np.linalg.slogdet(precision)[1]
    cost -= (weighted_peaks * sd**2 * weighted).sum() + weighted_sum @ mean
    # A gamma(2, 1) prior: an SD that the data cannot tell from 0 must not make everyone alike.
    return Population(float(cost + 2 * (sd - log_sd).sum()), mean, covariance)


def _in_order(population: Population, ordered: Sequence[tuple[int, int]]) -> Population:
    """Move the mean to the most probable values at which no pair (lower, upper) is out of order."""
    mean = population.mean
    axes = np.eye(len(mean))
    ties = []  # a row for each pair that is made equal, which gives the difference of the two
    for _ in ordered:  # a tie in one pair can push another out of order
        ties += [axes[low] - axes[up] for low, up in ordered if mean[low] > mean[up] + 1e-9]
        if ties:
            gaps = np.array(ties)
            moves = population.covariance @ gaps.T
            mean = population.mean - moves @ np.linalg.solve(gaps @ moves, gaps @ population.mean)
    return population._replace(mean=mean)


def _fit_sds(log_sd: Array, informations: Array, weighted_peaks: Array, prior_mean: Array) -> Array:
    """Find the logs of the population's SDs that suit the people best, starting from `log_sd`."""

    def cost(point: Array) -> float:
        return _population(point, informations, weighted_peaks, prior_mean).cost

    bounds = [_LOG_SD_BOUNDS] * len(log_sd)
    best: Array = minimize(cost, log_sd, method="L-BFGS-B", jac="3-point", bounds=bounds).x
    return best


def fit_group(fits: Sequence[Fit]) -> tuple[list[ResultRow], list[ResultRow]]:
    """Fit these people together. Returns a row for each parameter, and one for each person."""
    names = {name for fit in fits for name in fit.optimum.estimates}
    links = [Link(p) for p in fits[0].model.parameters if p.name in names]
    prior_mean = np.array([link.prior_mean for link in links])
    separate_fits = [
        [link.to_link(fit.optimum.values[link.name]) for link in links] for fit in fits
    ]
    # Many people's own fits may lie at a bound, where a link is too flat to start from.
    mean = np.clip(np.median(separate_fits, axis=0), prior_mean - 2, prior_mean + 2)
    people = [PersonLikelihood(fit, links, mean) for fit in fits]
    log_sd = np.zeros(len(links))
    # These two have a cell for each link's mean, and then one for the log of each link's SD.
    step_shares, last_moves = np.ones(2 * len(links)), np.zeros(2 * len(links))
    for _ in range(_MOST_ROUNDS):
        likelihoods = [person.find_values(mean, np.exp(log_sd)) for person in people]
        informations, weighted_peaks = (np.array(part) for part in zip(*likelihoods, strict=True))
        fitted_log_sd = _fit_sds(log_sd, informations, weighted_peaks, prior_mean)
        population = _in_order(
            _population(fitted_log_sd, informations, weighted_peaks, prior_mean),
            people[0].ordered_pairs,
        )
        standard_errors = np.sqrt(population.covariance.diagonal())
        moves = np.r_[(population.mean - mean) / standard_errors, fitted_log_sd - log_sd]
        converged = bool(np.abs(moves).max() < _SETTLED)
        if converged:
            break
        # A value that overshoots takes ever shorter steps, so that it cannot cycle.
        step_shares = np.where(
            moves * last_moves < 0, step_shares / 2, np.minimum(step_shares * 1.2, 1)
        )
        last_moves = moves
        mean = mean + step_shares[: len(links)] * (population.mean - mean)
        log_sd = log_sd + step_shares[len(links) :] * (fitted_log_sd - log_sd)
    margins = t_95(len(people) - 1) * standard_errors
    rows = []
    for i, link in enumerate(links):
        # The curvature of the cost along the log of this SD gives that SD's interval.
        step = _DERIVATIVE_STEP * np.eye(len(links))[i]
        lower = _population(fitted_log_sd - step, informations, weighted_peaks, prior_mean).cost
        higher = _population(fitted_log_sd + step, informations, weighted_peaks, prior_mean).cost
        curvature = max((lower + higher - 2 * population.cost) / _DERIVATIVE_STEP**2 / 2, 0.1)
        sd, sd_low, sd_high = np.exp(fitted_log_sd[i] + np.array([0, -Z_95, Z_95]) / curvature**0.5)
        typical, low, high = link.from_link(population.mean[i] + np.array([0, -1, 1]) * margins[i])
        rows.append(
            {
                "parameter": link.name,
                "participants": len(people),
                "typical": typical,
                "low": low,
                "high": high,
                "spread": link.spread(sd),
                "spread_low": link.spread(sd_low),
                "spread_high": link.spread(sd_high),
                "spread_scale": link.kind,
                "converged": int(converged),
            }
        )
    precision = np.diag(np.exp(-2 * fitted_log_sd))
    return rows, [
        _person_row(links, person.point, information, precision, population)
        for person, information in zip(people, informations, strict=True)
    ]


def _person_row(
    links: Sequence[Link], point: Array, information: Array, prior: Array, population: Population
) -> ResultRow:
    """One person's values, with intervals that allow for the error of the population's mean.

    `prior` is the inverse of the population's covariance.
    """
    covariance = np.linalg.inv(information + prior)
    dependence_on_mean = covariance @ prior
    from_mean = dependence_on_mean @ population.covariance @ dependence_on_mean.T
    variances = (covariance + from_mean).diagonal()
    row = {}
    for link, value, sd in zip(links, point, np.sqrt(variances), strict=False):
        for ending, sign in (("", 0), ("_low", -1), ("_high", 1)):
            row[link.name + ending] = float(link.from_link(value + sign * Z_95 * sd))
    return row
