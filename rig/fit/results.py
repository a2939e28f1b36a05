"""What a function that fits a model is given, a `Request`, and what it gives back, a `Fit`.

`rig.fit.families` lists those functions. One that cannot fit its trials raises `NotFitted`.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import log
from typing import Any, Literal, NamedTuple

from rig.fit.coordinates import Array, Mask
from rig.fit.likelihood import Likelihood
from rig.fit.maximise import Optimum
from rig.models.model import LearningModel
from rig.models.registry import write_spec

Method = Literal["curve", "likelihood"]
TRIALS_PER_PARAMETER = 3  # a series with fewer is not fitted
ResultRow = dict[str, Any]  # one row of a table of results, by its columns


class Request(NamedTuple):
    """A model to fit, and how."""

    label: str  # its name in the tables
    model: type[LearningModel]
    user_values: dict[str, float]  # the values at which the user holds parameters
    method: Method = "likelihood"
    keep_outliers: bool = False
    # Whether to leave out the reported aims, for a comparison with models that use none.
    hands_only: bool = False


class NotFitted(Exception):
    """A series cannot be fitted. The message becomes its note in fits.csv."""


def require_trials(count: int, parameters: int) -> None:
    """Raise NotFitted unless there are enough trials for this many parameters."""
    least = TRIALS_PER_PARAMETER * max(parameters, 1)
    if count < least:
        raise NotFitted(f"It has {count} usable trials; the model needs {least}.")


def held_values(
    model: type[LearningModel], user_values: Mapping[str, float], several: Collection[str] = ()
) -> dict[str, float]:
    """The values of the parameters that are not fitted: the user's, and otherwise the defaults.

    `several` lists which of 'targets', 'cues' and 'days' the data have several of. A parameter that
    needs several, as an overnight retention needs days, is held if the data have only one.
    """
    held = {}
    for parameter in model.parameters:
        has_effect = not parameter.needs_several or parameter.needs_several in several
        if not (parameter.is_fitted and has_effect):
            held[parameter.name] = parameter.default
    return held | dict(user_values)


@dataclass
class Fit:
    """One model, fitted to one series of trials. Each array has a cell for each of those."""

    model: type[LearningModel]
    method: str
    optimum: Optimum  # the best values, with their intervals
    trials: int  # the number of trials that were fitted
    states: dict[str, Array]  # for states.csv: each trial's prediction and learned states
    missing: Mask  # the trials that have nothing to fit, such as no hand angle
    outliers: Mask
    # More cells for fits.csv. 'parameters' and 'samples' replace the counts of parameters and of
    # trials in the AIC and the BIC.
    extra: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    likelihood: Likelihood | None = None  # None if it is not Gaussian
    # The names of estimates outside the model, such as a bias, without which the fit means nothing.
    essential: Collection[str] = ()

    @cached_property
    def row(self) -> dict[str, Any]:
        """Its row in fits.csv.

        A parameter is 'identified' if the data narrow it down to a useful interval. One that
        `needs_several` targets, cues or days is optional, and does not affect the status.
        """
        values, estimates, log_likelihood, mse, converged = self.optimum
        parameters = {parameter.name: parameter for parameter in self.model.parameters}
        not_identified = [
            name for name in parameters if name in estimates and not estimates[name].identified
        ]
        essential_not_identified = [
            name for name in self.essential if not estimates[name].identified
        ]
        lacks_required = any(not parameters[name].needs_several for name in not_identified)
        if not converged:
            status = "not converged"
        elif essential_not_identified or lacks_required:
            status = "not identified"
        else:
            status = "ok"
        cells: dict[str, Any] = {"method": self.method, "status": status}
        for name, (value, low, high, _) in estimates.items():
            cells |= {name: value, f"{name}_low": low, f"{name}_high": high}
        parameter_count = self.extra.get("parameters", len(estimates))
        observations = self.extra.get("samples", self.trials)
        of_learner = {name: values[name] for name in parameters if name in values}
        return cells | {
            "mse": mse,
            "log_likelihood": log_likelihood,
            "aic": 2 * parameter_count - 2 * log_likelihood,
            "bic": parameter_count * log(observations) - 2 * log_likelihood,
            "parameters": parameter_count,
            "trials": self.trials,
            **self.extra,
            "converged": int(converged),
            "not_identified": " ".join(not_identified + essential_not_identified),
            "learner": write_spec(self.model, of_learner),  # as it is typed after --learner
        }
