"""What a fit keeps of its likelihood, so that cross-validation or a hierarchical fit can refit."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rig.fit.intervals import Residuals
from rig.models.model import Parameter


class Likelihood(NamedTuple):
    """A model's likelihood on one series of trials."""

    residuals: Residuals  # gives each trial's residual and variance, for any parameter values
    parameters: Sequence[Parameter]
    held: Mapping[str, float]  # the values of those that are not fitted
