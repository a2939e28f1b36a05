"""Decide which parameters a linear model needs for the targets, cues and days of some trials.

With one target on one day, a fit needs little but retentions, rates and noise. `Design` adds what
other data call for:

- The *width*, if there are several targets. It is the SD, in degrees, of the Gaussian by which
  learning generalises to other directions.
- A *bias* for each target, which is the hand's constant error there.
- *First states*, if the person had trials before these. They are what had been learned by then in
  each *process* of the model, such as the fast and the slow one.

A *cue* is what tells two tasks apart, by default the target's colour. A *context* is a cue together
with a target direction.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import inf, log, sqrt
from typing import Any

import numpy as np

from rig.analysis.align import wrapped
from rig.fit.coordinates import Array
from rig.fit.drift import PLANNING_SHARED
from rig.fit.intervals import Estimate
from rig.fit.maximise import Optimum
from rig.fit.results import held_values
from rig.fit.series import Series
from rig.models.linear import Linear
from rig.models.model import Parameter, first_state

# The width is searched as the share of learning that reaches the nearest other target. Both "none"
# and "all" are then ordinary bounds, where a width would have to go to 0 or to infinity.
NEIGHBOUR_SHARE = "neighbour_share"
MAX_BIASES = 24  # with more targets, the bias is a smooth function of the direction
TRIALS_PER_BIAS = 4  # the fewest trials for each bias that is fitted
# The waves that make up a smooth bias: each one's function, and its cycles in 360 degrees.
_WAVES = {"sin": (np.sin, 1), "cos": (np.cos, 1), "sin2": (np.sin, 2), "cos2": (np.cos, 2)}
_STARTING_WIDTHS_DEG = (25.0, 150.0)  # a narrow and a broad one, from which the search begins


class Design:
    """The parameters of one fit: all of them in `parameters`, and the values of those `held`.

    `parts` is one person's series, or the means of the groups that met the targets in different
    orders. `user_values` holds the values that the user has fixed. `curve` says that the model runs
    on the schedule alone, and not on the errors that the person saw.
    """

    def __init__(
        self,
        model: type[Linear],
        parts: Sequence[Series],
        user_values: Mapping[str, float],
        curve: bool,
        has_earlier_trials: bool = False,
        bias_at_single_target: bool = False,  # whether to fit a bias even if there is one target
    ) -> None:
        self.model = model
        self.curve = curve
        self.has_earlier_trials = has_earlier_trials
        self.directions = np.unique(np.concatenate([part.target for part in parts]))
        around = [*self.directions.tolist(), self.directions[0] + 360]
        # The angle between the two nearest targets.
        self.spacing = float(min(after - before for before, after in pairwise(around)))
        # A `timed` model, which forgets with time, always has states for each cue.
        cued = user_values.get("cue_transfer") == 0 or model.timed
        several = _what_varies(parts, cued)
        self.held = held_values(model, user_values, several)
        self.parameters = [p for p in model.parameters if p.name != "width"]
        self._add_width(self.held.get("width"))
        if curve:
            self.held["planning_noise"] = 0.0
        # Whether each target has states of its own. It need not if learning generalises fully.
        self.by_target = self.held.get(NEIGHBOUR_SHARE) != 1
        # To list the processes, a free parameter is given a value that switches nothing off.
        typical = model.complete({}) | {"cue_transfer": 0.5} | self.held
        self.processes = model.processes(typical)
        self.by_cue = any(p.cue_transfer != 1 for p in self.processes)  # likewise for each cue
        contexts = [
            {self.context(part, trial) for trial in _first_trial_of_each_context(part)}
            for part in parts
        ]
        # Planning noise, the random drift of a state, may be partly common to the contexts.
        if max(map(len, contexts)) > 1 and self.held.get("planning_noise") != 0:
            self.parameters.append(_extra_parameter(PLANNING_SHARED, 0, 1, 0.5))
        self.biases = self._bias_names(sum(int(part.has_hand.sum()) for part in parts))
        # Without the first day, a bias can pass for learning that was retained, so the data alone
        # would never call for one. Only with one do the intervals show how much is left open.
        self.baseline_lost = any(part.baseline_lost for part in parts)
        if (bias_at_single_target or self.baseline_lost) and len(self.directions) == 1:
            self.biases = [f"bias_{self.directions[0]:g}"]
        self.parameters += [_extra_parameter(name, -180, 180, 0) for name in self.biases]
        if has_earlier_trials:
            self._add_first_states(sorted(set().union(*contexts)))

    def context(self, series: Series, trial: int) -> tuple[int, float]:
        """A trial's cue and direction, with 0 for either if it makes no difference."""
        cue = int(series.cue[trial]) if self.by_cue else 0
        return cue, float(series.target[trial]) if self.by_target else 0.0

    def _add_width(self, width: float | None) -> None:
        """Add the parameter that stands for the width, and hold it if `width` is held."""
        starts = tuple(self.share_at(start) for start in _STARTING_WIDTHS_DEG)
        self.parameters.append(_extra_parameter(NEIGHBOUR_SHARE, 0, 1, *starts))
        if width is not None:
            self.held[NEIGHBOUR_SHARE] = self.share_at(width)

    def share_at(self, width: Any) -> Any:
        """The share of learning that reaches the nearest other target, at this width."""
        return np.exp(-((self.spacing / np.maximum(width, 1e-9)) ** 2) / 2)

    def width_at(self, share: float) -> float:
        """The width at which this share of learning reaches the nearest other target."""
        if share >= 1:
            return inf
        return 0.0 if share <= 0 else self.spacing / sqrt(-2 * log(share))

    def _bias_names(self, trials: int) -> list[str]:
        """Name the bias parameters: one for each target, or those of a smooth bias, or none.

        The choice depends on how many parameters this number of trials can support.
        """
        most_biases = trials // TRIALS_PER_BIAS - len(self.model.parameters) // 2
        if len(self.directions) == 1:
            return []
        if len(self.directions) <= min(most_biases, MAX_BIASES):
            return [f"bias_{direction:g}" for direction in self.directions]
        if most_biases > len(_WAVES):
            return ["bias_mean", *(f"bias_{wave}" for wave in _WAVES)]
        return []

    def bias_weights(self, series: Series) -> Array:
        """How much of each bias parameter (rows) is in each trial's hand angle (columns).

        `series.sign` is -1 for someone whose angles were mirrored, whose bias is mirrored too.
        """
        if "bias_mean" in self.biases:
            radians = np.radians(series.target)
            waves = [wave(cycles * radians) for wave, cycles in _WAVES.values()]
            return series.sign * np.array([np.ones(len(radians)), *waves])
        return np.where(self.directions[: len(self.biases), None] == series.target, series.sign, 0)

    def _add_first_states(self, contexts: list[tuple[int, float]]) -> None:
        """Add a first state for each process. The slowest gets one for each context, if few."""
        names_and_shares = (self.model.first_state_of(p) for p in self.processes)
        names = list(dict.fromkeys(name for name, _ in names_and_shares))
        if 1 < len(contexts) <= MAX_BIASES:
            slowest = names.pop(0)
            names_by_context = (self.first_state_name(slowest, context) for context in contexts)
            self.parameters += [_extra_parameter(name, -180, 180, 0) for name in names_by_context]
        self.parameters += [first_state(name) for name in names]

    def first_state_name(self, name: str, context: tuple[int, float]) -> str:
        """The name of a first state that belongs to one cue and direction."""
        cue, direction = context
        name += f"_cue{cue + 1}" if self.by_cue else ""
        return f"{name}_{direction:g}" if self.by_target else name

    def distances(self, first: Array, second: Array) -> Array:
        """The squared angle between each pair of directions, in units of the targets' spacing.

        The share of learning that passes between two is the neighbour's share to this power.
        """
        return (wrapped(first[:, None] - second) / self.spacing) ** 2

    def reported(self, optimum: Optimum) -> Optimum:
        """Return the best fit as users see it, with the width in place of the neighbour's share."""
        values, estimates = dict(optimum.values), dict(optimum.estimates)
        values.setdefault("width", self.width_at(values[NEIGHBOUR_SHARE]))
        if share := estimates.pop(NEIGHBOUR_SHARE, None):
            value, low, high = map(self.width_at, (share.value, share.low, share.high))
            estimates["width"] = Estimate(value, low, high, share.relative_width)
        of_model = {p.name: estimates[p.name] for p in self.model.parameters if p.name in estimates}
        return optimum._replace(values=values, estimates=of_model | estimates)


def _extra_parameter(name: str, low: float, high: float, *starts: float) -> Parameter:
    """Make a parameter that the fit needs, but that is no part of the model of learning.

    `starts` are its starting values. `needs_several` marks it as optional, so that a wide interval
    for it does not make the whole fit 'not identified'.
    """
    return Parameter(name, starts[0], low, high, "", starts, needs_several="targets")


def _first_trial_of_each_context(series: Series) -> list[int]:
    """The first trial of each pair of a cue and a target."""
    if not series.cue.any() and (series.target == series.target[0]).all():
        return [0]
    return list(np.unique(series.cue * 360 + series.target, return_index=True)[1])


def _what_varies(parts: Sequence[Series], cued: bool) -> set[str]:
    """Return those of 'targets', 'cues' and 'days' whose effect these trials can show.

    If each target has its own cue, the two cannot be told apart. The difference is then put down to
    the targets, unless the model is `cued`, which means that each cue has states of its own.
    """
    several = set()
    for part in parts:
        pairs = len(_first_trial_of_each_context(part))
        targets, cues = len(set(part.target.tolist())), len(set(part.cue.tolist()))
        if pairs > (cues if cued else 1) and targets > 1:
            several.add("targets")
        if pairs > targets or (cued and cues > 1):
            several.add("cues")
        if part.new_day.any():
            several.add("days")
    return several
