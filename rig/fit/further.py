"""The analyses that `fit` can do besides the plain fits, and the check that they suit the models.

The check depends on the option `mean`, with which a fit is of the mean curve over people, and not
of each person.
"""

from collections.abc import Sequence
from typing import NamedTuple

from rig.errors import InputError, Option, Remedy
from rig.fit.bootstrap import MAX_RESAMPLES
from rig.fit.families import ADAPTATION, fitter_of
from rig.fit.results import Request

MAX_FOLDS = 50
LEAST_RESAMPLES = 100


class ExtraAnalyses(NamedTuple):
    """What is to be done beside the fits. Each field is the option of `fit` of the same name."""

    cross_validate: int | None = None  # the number of folds: parts that are held out in turn
    bootstrap: int | None = None  # how many times the people of a mean curve are resampled
    seed: int | None = None  # of those resamples
    hierarchical: bool = False  # whether all people are also fitted together, as a population
    tr: float | None = None  # the seconds between fMRI scans, at each of which states are written

    def check(self, requests: Sequence[Request], mean: bool) -> None:
        """Refuse an analysis that does not suit the models or the other options.

        Each of `requests` is one model that the user has asked to fit, with the method to use.
        """
        _require_within("cross_validate", self.cross_validate, 2, MAX_FOLDS)
        _require_within("bootstrap", self.bootstrap, LEAST_RESAMPLES, MAX_RESAMPLES)
        _require_within("seed", self.seed, 0, 2**32)
        _require_within("tr", self.tr, 0.1, 60)
        model = requests[0].model
        as_curve = requests[0].method == "curve"
        for option in ("cross_validate", "hierarchical", "tr"):
            if getattr(self, option) and mean:
                _refuse(option, f"works on each person's own trials, so not with {Option('mean')}")
            if getattr(self, option) and fitter_of(model).explains != ADAPTATION:
                _refuse(option, f"is for the models of adaptation, and not for {model.name}")
        if self.hierarchical and as_curve:
            _refuse("hierarchical", "needs each person's likelihood, and not a curve")
        if self.bootstrap and not (mean and as_curve):
            problem = f"{Option('bootstrap')} resamples the people of a mean curve."
            remedy = Remedy("Use {}, and no {}.", Option("mean", True), Option("method"))
            raise InputError(problem, remedy)
        if self.seed is not None and not self.bootstrap:
            _refuse("seed", f"only draws the resamples of {Option('bootstrap')}")
        for request in requests if self.tr else ():
            if not getattr(request.model, "timed", False):
                _refuse("tr", f"needs a model that fades with time, which {request.label} does not")


def _require_within(option: str, value: float | None, low: float, high: float) -> None:
    """Refuse a value that is out of range, or that is not whole where `low` is a whole number."""
    if value is None:
        return
    if not low <= value <= high or (isinstance(low, int) and value != int(value)):
        problem = f"{Option(option)} cannot be {value}."
        raise InputError(problem, f"Give a number from {low} to {high}.")


def _refuse(option: str, why: str) -> None:
    raise InputError(f"{Option(option)} {why}.", Remedy("Leave out {}.", Option(option)))
