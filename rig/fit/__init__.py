"""Fit the models of rig.models to trials, and simulate cohorts.

To read this package, begin at `fitting.fit`. It reads the trials (`inputs`), splits them by
participant (`splitting`), and fits each part (`one_series`) with the function for its model's
family (`families`). Most of those find the best values with `maximise`. These words come
throughout:

- A *dataset* is the table of trials that one fit explains, usually one participant's. Its *series*
  is the same trials as NumPy arrays.
- A trial is *known* if it has a hand angle (`has_hand`), and otherwise *missing*.
- A parameter is *free* if it is fitted, and *held* if it stays at a fixed value.
- A *candidate* is one set of values for the parameters. Many are tried at once, as the rows of an
  array.
- A *predictor* works out the hand angle that a model expects on each trial. A *residual* is the
  real hand angle less that prediction.
- A fit by *likelihood* predicts each trial from the errors that the person really saw. A fit as a
  *curve* runs the model on the schedule alone, so that it learns from its own errors.

`analyze` repeats a published paper's analysis on a lab's own trials.
"""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from rig.fit.analyzing import PaperAnalysis, analyze
from rig.fit.fitting import Results, fit
from rig.fit.simulation import simulate

__all__ = ["PaperAnalysis", "Results", "analyze", "fit", "simulate"]

if TYPE_CHECKING:
    from rig.fit import cohort as cohort
    from rig.fit import power as power
else:

    def __getattr__(name: str) -> ModuleType:
        """Import `cohort` or `power` when it is first used, since a fit needs neither."""
        if name in ("cohort", "power"):
            return import_module(f"rig.fit.{name}")
        raise AttributeError(f"module 'rig.fit' has no attribute '{name}'")
