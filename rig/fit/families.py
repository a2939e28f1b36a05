"""Choose the function that fits a model, by the name in the model's `family` attribute.

A family is the models that are fitted in the same way:

- 'linear' models learn a share of each error.
- 'taught' models are those of `rig.models.teaching`. They learn a share of some function of the
  error, such as one that discounts large errors. One 'without a curve' behaves differently when it
  has no noise, so it cannot be fitted as a curve, or to a group's mean.
- 'aiming' models add an explicit aim.
- 'filtered' models bring their own code for estimating their states, trial by trial.
- 'exploration' and 'search' models learn from rewards and scores.
- 'tracking' models explain the samples of tracking trials.
"""

from collections.abc import Callable
from typing import NamedTuple

from rig.fit.aiming import fit_aiming
from rig.fit.coordinates import Mask
from rig.fit.filtered import fit_exploration, fit_filtered
from rig.fit.linear_fitter import fit_linear
from rig.fit.results import Fit, Request
from rig.fit.search import fit_search
from rig.fit.splitting import Dataset
from rig.fit.tracking import fit_tracking
from rig.models.model import LearningModel

ADAPTATION = "adaptation"


class Fitter(NamedTuple):
    """How the models of one family are fitted."""

    # It takes the model with its options, the trials, and a mask of the trials whose hand angles
    # are outliers. The mask marks none unless the family explains adaptation.
    fit: Callable[[Request, Dataset, Mask], Fit]
    explains: str  # only models that explain the same thing can be compared
    has_curve: bool = False  # whether it can run on a schedule alone, and so be fitted to a mean
    needs_samples: bool = False  # whether it needs each tick's sample, besides the trials


FITTERS = {
    "linear": Fitter(fit_linear, ADAPTATION, has_curve=True),
    "taught": Fitter(fit_linear, ADAPTATION, has_curve=True),
    "taught, without a curve": Fitter(fit_linear, ADAPTATION),
    "aiming": Fitter(fit_aiming, ADAPTATION),
    "filtered": Fitter(fit_filtered, ADAPTATION),
    "exploration": Fitter(fit_exploration, ADAPTATION),
    "search": Fitter(fit_search, "search"),
    "tracking": Fitter(fit_tracking, "tracking", needs_samples=True),
}


def fitter_of(model: type[LearningModel]) -> Fitter:
    """Find the fitter of a model's family."""
    return FITTERS[model.family]
