"""The optimiser, on problems whose answers are known from elsewhere."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import lsq_linear

from rig.fit.linear_fitter import design_for, predictor_of
from rig.fit.maximise import maximise
from rig.fit.plain_curve import PlainCurvePredictor
from rig.fit.recurrences import kalman_by_group
from rig.fit.results import Request
from rig.fit.series import Series
from rig.models.model import Parameter, noise
from rig.models.registry import MODELS
from tests.fit.people import TRUE, person, schedule

X = np.linspace(-1, 2, 40)
SD = noise("sd", 1, "", 1.0)


def free(name, low=-10, high=10, starts=(0.5,), **more):
    return Parameter(name, 0, low, high, "", starts, **more)


def line(y):
    return lambda v: (y - v["a"] - v["b"] * X, v["sd"] ** 2)


def test_a_line_has_the_estimates_and_intervals_of_least_squares():
    y = 1 + 2 * X + np.random.default_rng(0).normal(0, 0.5, len(X))
    found, peer = maximise(line(y), [free("a"), free("b"), SD], {}), stats.linregress(X, y)
    reach = stats.t.ppf(0.975, len(X) - 2) * peer.stderr
    wanted = peer.slope, peer.slope - reach, peer.slope + reach
    assert found.converged and found.estimates["b"][:3] == pytest.approx(wanted, abs=0.003)
    misses = y - peer.intercept - peer.slope * X
    assert found.log_likelihood == pytest.approx(stats.norm.logpdf(misses, 0, misses.std()).sum())


@settings(max_examples=30)
@given(st.floats(-3, 3), st.floats(-3, 3))
def test_bounds_are_kept_as_scipy_keeps_them(a, b):
    y = a + b * X + np.random.default_rng(1).normal(0, 0.3, len(X))
    values = maximise(line(y), [free("a", 0, 1), free("b", 0, 1), SD], {}).values
    peer = lsq_linear(np.c_[np.ones(len(X)), X], y, (0, 1), method="bvls").x
    assert [values["a"], values["b"]] == pytest.approx(peer, abs=2e-3)


def test_a_parameter_stays_below_another():
    y = 3 + X
    values = maximise(line(y), [free("a", 0, below="b"), free("b", 0), SD], {}).values
    both = (1 + X) @ y / ((1 + X) @ (1 + X))
    assert (values["a"], values["b"]) == pytest.approx((both, both), abs=1e-3)


def test_a_time_constant_is_found_from_far_off():
    y, tau = np.exp(-(X + 1) / 0.3), free("tau", 1e-3, 1e3, (30,), scale="log")
    found = maximise(
        lambda v: (y - np.exp(-(X + 1) / v["tau"]), v["sd"] ** 2 + 1e-10), [tau, SD], {}
    )
    assert found.values["tau"] == pytest.approx(0.3, rel=1e-3)


def test_two_parameters_that_undo_each_other_are_not_identified():
    y = np.random.default_rng(2).normal(1, 1, len(X))
    found = maximise(lambda v: (y - v["a"] - v["b"], v["sd"] ** 2), [free("a"), free("b"), SD], {})
    assert [e.identified for e in found.estimates.values()] == [False, False, True]


def test_a_drift_for_each_group_has_the_likelihood_of_its_covariance():
    random, group = np.random.default_rng(3), np.array([0, 1, 0, 2, 2, 1, 0, 1, 1, 2, 0, 0])
    y, known, t = random.normal(size=12), random.random(12) > 0.2, np.arange(12)
    unseen = 0.5 * (1 - 0.81 ** np.minimum.outer(t, t)) / (1 - 0.81)
    covariance = unseen * 0.9 ** np.abs(t - t[:, None]) * (group == group[:, None]) + 2 * np.eye(12)
    wanted = stats.multivariate_normal.logpdf(y[known], cov=covariance[np.ix_(known, known)])
    ones = np.ones((1, 12))
    mean, variance = kalman_by_group(
        y[None], known, 0.9 * ones, 0.5 * ones, np.array([[2.0]]), group
    )
    found = stats.norm.logpdf(y[known], mean[0, known], np.sqrt(variance[0])).sum()
    assert found == pytest.approx(wanted)


@pytest.mark.parametrize("model", ["state-space", "two-rate"])
def test_the_quick_curve_is_the_curve_of_the_equations(model):
    random = np.random.default_rng(0)
    exact = person(model, TRUE[model], schedule(random), random, noise=0, planning=0, missing=0.1)
    series = Series.of(exact)
    design = design_for(Request("", MODELS[model], {}, "curve"), [series], has_earlier_trials=False)
    predictor = predictor_of(design, series)
    values = design.held | TRUE[model] | {"noise": np.ones((2, 1))}
    assert isinstance(predictor, PlainCurvePredictor)
    assert np.abs(predictor.residuals(values)[0]).max() < 1e-9
