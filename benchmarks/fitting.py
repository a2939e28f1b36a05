"""Fitting, against the usual script (SciPy's optimiser around a Python loop) and statsmodels.

    python -m benchmarks fitting [--quick]

Every side gets the same arrays and maximises the same likelihood, on one core. A script climbs from
one start by L-BFGS-B, or as `simplex` by Nelder-Mead. Ours also gives intervals and states.
The data are the real ones in the folder that REACHRIG_REAL_DATA names (../shared/data), or
else simulated.
"""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from time import process_time
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from statsmodels.tsa.statespace.mlemodel import MLEModel
from threadpoolctl import threadpool_limits

from benchmarks.markdown import table, verdict
from benchmarks.real_data import REAL_DATA
from rig.fit import fit, simulate
from rig.fit.bootstrap import bootstrap, draw_counts
from rig.fit.linear_fitter import fit_mean, fit_person
from rig.fit.results import Request
from rig.fit.series import Series
from rig.models.linear import StateSpace, TwoRate
from rig.models.registry import MODELS

BOOTSTRAP_PEOPLE = 32
START = [0.95, 0.1, 2.0, 0.5]  # retention, rate, and the SDs of execution and planning noise
BOUNDS = [(0, 1), (0, 1), (1e-3, None), (0, None)]


def script_state_space(series: Series) -> float:
    """The log likelihood at which the usual script ends."""
    hand, error, closed = series.hand, series.error, series.closed_loop

    def cost(values: Any) -> float:
        a, b, motor, planning = values
        x = p = total = 0.0
        for t in range(len(hand)):
            keep, drift = a, planning**2
            if not np.isnan(hand[t]):
                f, miss = p + motor**2, hand[t] - x
                total += 0.5 * (np.log(2 * np.pi * f) + miss**2 / f)
                x, p = x + p / f * miss, p - p * p / f
            elif closed[t]:
                keep, drift = a - b, drift + (b * motor) ** 2
            x, p = keep * x - b * error[t], keep**2 * p + drift
        return total

    return -float(minimize(cost, START, method="L-BFGS-B", bounds=BOUNDS).fun)


class Statsmodel(MLEModel):  # type: ignore[misc]
    """The state-space model, in statsmodels' terms."""

    start_params = START

    def __init__(self, series: Series) -> None:
        super().__init__(series.hand, k_states=1)
        self.error, self.hidden = series.error, series.closed_loop & ~series.has_hand
        self["design"] = self["selection"] = [[1.0]]
        self.initialize_known([0.0], [[0.0]])

    def update(self, params: Any, **options: Any) -> None:
        """Put the parameters into the model's matrices."""
        a, b, motor, planning = super().update(params, **options)
        self["transition"] = (a - b * self.hidden)[None, None]
        self["state_intercept"] = (-b * self.error)[None]
        self["state_cov"] = (planning**2 + (b * motor) ** 2 * self.hidden)[None, None]
        self["obs_cov"] = [[motor**2]]


def statsmodels_state_space(series: Series) -> float:
    """Fit the state-space model with statsmodels."""
    model = Statsmodel(series)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = model.fit(disp=False, bounds=BOUNDS, maxiter=500, return_params=True)
    return float(model.loglike(found))


def script_two_rate(series: Series, method: str = "L-BFGS-B") -> float:
    """Fit the two-rate model as a lab's script does, with SciPy around a Python loop."""
    hand, imposed, closed = series.hand, series.imposed, series.closed_loop

    def mse(values: Any) -> float:
        keep_slow, rate_slow, keep_fast, rate_fast = values
        slow, fast = np.zeros(len(hand)), np.zeros(len(hand))
        for t in range(len(hand) - 1):
            error = imposed[t] + (slow[t] + fast[t] if closed[t] else 0)
            slow[t + 1] = keep_slow * slow[t] - rate_slow * error
            fast[t + 1] = keep_fast * fast[t] - rate_fast * error
        return float(np.nanmean((slow + fast - hand) ** 2))

    least = minimize(mse, [0.99, 0.05, 0.7, 0.3], method=method, bounds=[(0, 1)] * 4).fun
    return float(-series.has_hand.sum() / 2 * (np.log(2 * np.pi * least) + 1))


def script_curve(series: Series) -> float:
    """Fit the learning curve of the state-space model as a lab's script does."""
    hand, imposed, closed = series.hand, series.imposed, series.closed_loop

    def mse(values: Any) -> float:
        keep, rate = values
        state = np.zeros(len(hand))
        for t in range(len(hand) - 1):
            state[t + 1] = keep * state[t] - rate * (imposed[t] + (state[t] if closed[t] else 0))
        return float(np.nanmean((state - hand) ** 2))

    least = minimize(mse, START[:2], method="L-BFGS-B", bounds=BOUNDS[:2]).fun
    return float(-series.has_hand.sum() / 2 * (np.log(2 * np.pi * least) + 1))


def _bootstrap(model: str, script: Callable[[Series], float], resamples: int) -> dict[str, Any]:
    """The script gets arrays. It is compared with our whole call, which also reads the table."""
    schedule = pd.DataFrame({"rotation_deg": np.repeat([0, -30, 30, 0], [32, 100, 12, 20])})
    tables = [
        simulate(f"two-rate:rate_fast={rate},noise=4", schedule, seed).assign(participant=seed)
        for seed, rate in enumerate(np.linspace(0.1, 0.4, BOOTSTRAP_PEOPLE))
    ]
    trials = pd.concat(tables)
    fit(trials, model, mean=True, bootstrap=100)  # so that it does not pay for its imports
    began = process_time()
    fit(trials, model, mean=True, bootstrap=resamples)
    whole_s = process_time() - began
    people, counts = [Series.of(own) for own in tables], draw_counts(BOOTSTRAP_PEOPLE, resamples, 0)
    request, began = Request("", MODELS[model], {}, "curve"), process_time()
    ours = bootstrap(request, people, False, fit_mean(request, people)[0], counts)
    our_s = process_time() - began
    means = counts @ np.array([person.hand for person in people]) / BOOTSTRAP_PEOPLE
    series = [replace(people[0], hand=mean) for mean in means]
    ms, best = _timed(script, series, 1)
    our_best = -len(schedule) / 2 * (np.log(2 * np.pi * ours["mse"].to_numpy()) + 1)
    return {
        "resamples": resamples,
        "whole_s": round(whole_s, 2),
        "our_s": round(our_s, 2),
        "script_s": round(ms * resamples / 1000, 1),
        "times_as_fast": round(ms * resamples / 1000 / whole_s, 1),
        "least_gain": float(f"{(our_best - best).min():.2g}"),
    }


def _people(name: str, learner: str, count: int) -> list[Series]:
    if REAL_DATA.is_dir():
        table = pd.read_csv(REAL_DATA / name / "trials.csv")
        return [Series.of(own) for _, own in table.groupby("participant")][:count]
    lengths = [32, 100, 12, 20] if name == "two_rate" else [200, 300, 200, 200]
    schedule = pd.DataFrame({"rotation_deg": np.repeat([0, -30, 30, 0], lengths)})
    return [Series.of(simulate(learner, schedule, seed)) for seed in range(count)]


def _timed(job: Callable[[Series], float], people: list[Series], rounds: int) -> tuple[float, Any]:
    """Milliseconds of processor time a fit, and each fit's log likelihood."""
    began = process_time()
    for _ in range(rounds):
        found = np.array([job(series) for series in people])
    return 1000 * (process_time() - began) / rounds / len(people), found


def measure(quick: bool) -> dict[str, Any]:
    """Measure this section. `least_gain` is the least of our log likelihood less the peer's."""
    drifting = "state-space:planning_noise=0.5"
    kalman = {"script": script_state_space, "statsmodels": statsmodels_state_space}
    curve = {"script": script_two_rate, "simplex": partial(script_two_rate, method="Nelder-Mead")}
    cases: dict[str, tuple[Any, ...]] = {
        "state-space on noise": (StateSpace, "noise", drifting, kalman),
        "state-space on clamp": (StateSpace, "clamp", drifting, kalman),
        "two-rate on two_rate": (TwoRate, "two_rate", "two-rate", curve),
    }
    results: dict[str, Any] = {"data": "real" if REAL_DATA.is_dir() else "simulated"}
    with threadpool_limits(1):
        for case, (model, name, learner, peers) in cases.items():
            people = _people(name, learner, 3 if quick else 20)

            def ours(series: Series, model: Any = model) -> float:
                method: Any = "curve" if model is TwoRate else "likelihood"
                return fit_person(Request("", model, {}, method), series)[0].log_likelihood

            for job in (ours, *peers.values()):
                job(people[0])  # so that no side pays for its imports
            our_ms, our_best = _timed(ours, people, 10)
            results[case] = {"participants": len(people), "ms_a_fit": round(our_ms, 2)}
            for peer, job in peers.items():
                ms, best = _timed(job, people, 1)
                results[case][peer] = {
                    "ms_a_fit": round(ms, 1),
                    "times_as_fast": round(ms / our_ms, 1),
                    "least_gain": float(f"{(our_best - best).min():.2g}"),
                }
        results["bootstrap"] = {
            model: _bootstrap(model, script, 100 if quick else 1000)
            for model, script in (("state-space", script_curve), ("two-rate", script_two_rate))
        }
    return results


def render(result: dict[str, Any]) -> str:
    """Write the section's results as Markdown."""
    targets = {"script": 10, "simplex": 10, "statsmodels": 2}
    rows = []
    for case, found in result.items():
        for peer in (peer for peer in targets if case != "data" and peer in found):
            ms, ratio, gain = found[peer].values()
            met = f"{targets[peer]}: {verdict(ratio >= targets[peer])}"
            rows.append([case, found["ms_a_fit"], peer, ms, ratio, met, f"{gain:.1g}"])
    head = ["Fit", "Ours, ms", "Peer", "Its ms", "Times as fast", "Target", "Least gain"]
    text = f"On {result['data']} data.\n\n{table(head, rows)}"
    rows = []
    for model, found in result.get("bootstrap", {}).items():
        resamples, whole_s, our_s, script_s, ratio, gain = found.values()
        met = f"10, and under 10 s: {verdict(ratio >= 10 and whole_s < 10)}"
        rows.append([model, resamples, whole_s, our_s, script_s, ratio, met, f"{gain:.1g}"])
    head = [
        "Bootstrap",
        "Resamples",
        "Whole call, s",
        "Fits alone, s",
        "Script, s",
        *head[-3:],
    ]
    people = f"On {BOOTSTRAP_PEOPLE} simulated people."
    return f"{text}\n\n{people}\n\n{table(head, rows)}" if rows else text
