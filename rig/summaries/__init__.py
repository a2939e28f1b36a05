"""The `summarize` command's work: mean values in windows of trials, compared between groups.

`job` takes the steps in order, and is the place to start reading. `trials` sorts the trials,
`windows` finds those of each window, `values` removes outliers and the baseline, and `signs` aligns
people who were perturbed in opposite directions. `tables` then averages, `results` holds and saves
the tables, and `figure` draws them. docs/summaries.md describes the method for users.
"""

from rig.summaries.job import summarize
from rig.summaries.results import WindowSummary

__all__ = ["WindowSummary", "summarize"]
