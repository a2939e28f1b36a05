"""Three ways to find a hidden target from reward alone (Kim's thesis, 2013, chapter 4).

A *search* is a run of trials with one hidden target. The learner holds a *belief* about where that
lies, and moves near the belief's *guess*. The three models differ only in their belief.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from rig.models.learner import Cue, Seen
from rig.models.model import AHEAD, LearningModel, Parameter, noise

# The directions in which the target may lie, from 0 to 180 degrees. They are ordered from the
# middle outwards, so that of two equal peaks of belief the one with more room around it is taken.
DIRECTIONS = AHEAD + np.array(sorted(range(-90, 91), key=abs), float)
# A `Parameter` has a name, a default, a lowest and a highest value, and a description. For an SD,
# `noise` makes one from a name, a default, a description and a value from which a fit starts.
_COMMON_PARAMETERS = (
    noise("noise", 20.0, "The SD of its moves about the prediction.", 20.0),
    Parameter("trials", 14, 1, 1e6, "It starts afresh after this many, or on a new colour."),
)
_FIRST_MOVES_DEG = (20, 160)  # the range from which a search's first move is drawn


class Belief:
    """The base class of beliefs about where the target is. `guess` is the best guess, in degrees.

    `values` are the model's parameters, and `first` is the direction of the search's first move.
    A fit tries many values of a parameter at once, by passing a NumPy column in place of a number.
    """

    def __init__(self, values: Mapping[str, Any], first: float) -> None:
        self.values, self.guess = values, first
        self.begin(first)

    def begin(self, first: float) -> None:
        """Set up the belief after the first move of a search."""

    def update(self, direction: float, rewarded: float) -> None:
        """Move the guess, after a move in this direction and its reward."""
        raise NotImplementedError

    def regressors(self, direction: float, rewarded: float, width: float) -> dict[str, float]:
        """One trial's values on which an fMRI signal can be regressed, by name.

        It is called before that trial's `update`. `width` is the width of the reward zone, and not
        the model's parameter of that name.
        """
        return {}


class PosteriorBelief(Belief):
    """A probability for each direction, of which the peak is the guess."""

    def begin(self, first: float) -> None:
        """Begin with a Gaussian about the first move."""
        self.density = self._normalised(self._gaussian_about(first))

    def _gaussian_about(self, direction: float) -> Any:
        return np.exp(-0.5 * ((DIRECTIONS - direction) / self.values["width"]) ** 2)

    @staticmethod
    def _normalised(density: Any) -> Any:
        density = density + 1e-300  # evidence can rule out every direction
        return density / density.sum(-1, keepdims=True)

    def _density_after(self, direction: float, rewarded: float) -> Any:
        """Bayes' rule: a reward makes nearby directions likelier, and a failure less likely."""
        near = self._gaussian_about(direction)
        return self._normalised(self.density * (near if rewarded else 1 - near))

    def update(self, direction: float, rewarded: float) -> None:
        """Multiply the belief by the likelihood of this outcome."""
        self.density = self._density_after(direction, rewarded)
        self.guess = DIRECTIONS[self.density.argmax(-1, keepdims=True)]

    def regressors(self, direction: float, rewarded: float, width: float) -> dict[str, float]:
        """The entropy after this trial, and the error in predicting its reward."""
        after = self._density_after(direction, rewarded)
        expected_reward = self.density[abs(DIRECTIONS - direction) <= width / 2].sum()
        return {
            "entropy_bits": -(after * np.log2(after + 1e-300)).sum(),
            "reward_error": np.nan if np.isnan(width) else rewarded - expected_reward,
        }


class GradientBelief(Belief):
    """A guess that steps towards the moves that earn more than expected."""

    def begin(self, first: float) -> None:
        """Expect the baseline reward."""
        self._expected = self.values["baseline"]  # the mean of the baseline and the rewards so far
        self._count = 1  # how many values are in that mean

    def update(self, direction: float, rewarded: float) -> None:
        """Step by the surprise in the reward, and update the mean reward."""
        surprise = rewarded - self._expected
        moved = self.guess + self.values["rate"] * surprise * (direction - self.guess)
        self.guess = np.clip(moved, 0.0, 180.0)
        self._count += 1
        self._expected += surprise / self._count


class AverageBelief(Belief):
    """A guess that is the mean of the last two moves, weighted by their rewards."""

    def begin(self, first: float) -> None:
        """Begin with one move that has no weight."""
        self._last: tuple[float, Any] = (first, 0.0)  # the last move's direction and weight

    def update(self, direction: float, rewarded: float) -> None:
        """Average this move with the last."""
        before, weight_before = self._last
        weight = 1.0 if rewarded else self.values["failure_weight"]
        self.guess = (weight_before * before + weight * direction) / (weight_before + weight)
        self._last = direction, weight


class Search(LearningModel):
    """A learner that seeks a hidden target.

    A fit searches only over the first of a subclass's `parameters`. The learner's directions are
    those of the room, with 90 straight ahead, and not angles from the target.
    """

    family = "search"  # chooses the code in rig.fit.families that fits it
    # The columns of data that a fit must have.
    needs = ("hand_angle_deg", "target_deg", "rewarded", "block_trial")
    belief: ClassVar[type[Belief]]

    def begin(self) -> None:
        """Begin with no belief."""
        self._belief: Belief | None = None
        self._color = ""  # the colour that cues the present search
        self._trials = 0  # how many it has had

    def aim(self, cue: Cue) -> float:
        """Move at random on a search's first trial, and later about the guess."""
        if cue.color != self._color or self._trials >= self.values["trials"]:
            self._belief, self._color, self._trials = None, cue.color, 0
        self._trials += 1
        if self._belief is None:
            return self.random.uniform(*_FIRST_MOVES_DEG)
        # The thesis fits by the least absolute error, which assumes Laplace noise. That is the
        # difference of two exponential draws, and is scaled here to an SD of 1.
        unit_noise = (self.random.expovariate(1) - self.random.expovariate(1)) / 2**0.5
        return float(np.asarray(self._belief.guess).item() + self.values["noise"] * unit_noise)

    def learn(self, seen: Seen) -> None:
        """Update the belief, if the trial showed a reward or a failure."""
        if seen.rewarded is not None:
            self._belief = self._belief or self.belief(self.values, seen.hand_deg)
            self._belief.update(seen.hand_deg, seen.rewarded)


class BayesianSearch(Search):
    """A search by the peak of a Bayesian belief."""

    name = "bayesian-search"
    belief = PosteriorBelief
    parameters = (
        Parameter(
            "width",
            20,
            2,
            120,
            "How far one outcome reaches: an SD.",
            starts=(20,),
            scale="log",
            unit="deg",
        ),
        *_COMMON_PARAMETERS,
    )


class PolicyGradient(Search):
    """A search by steps along the gradient of the reward."""

    name = "policy-gradient"
    belief = GradientBelief
    parameters = (
        Parameter(
            "rate", 0.8, 0, 4, "The step towards a move that beat the baseline.", starts=(0.8,)
        ),
        Parameter("baseline", 0.5, 0, 1, "The reward expected on a search's first trial."),
        *_COMMON_PARAMETERS,
    )


class RewardWeighted(Search):
    """A search by the reward-weighted mean of the last two moves."""

    name = "reward-weighted"
    belief = AverageBelief
    parameters = (
        Parameter(
            "failure_weight", 0.2, 1e-3, 1, "A failure's weight; a reward's is 1.", starts=(0.2,)
        ),
        *_COMMON_PARAMETERS,
    )
