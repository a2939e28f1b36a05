"""Learning from reward, by keeping what was rewarded (Therrien, Wolpert and Bastian 2018).

The model's *state* is the aim that it has learned, in degrees from the target. To each reach it
adds a random angle on purpose, the *exploration*, which the parameters' descriptions call its
search. It knows this angle, and so can add it to the state after a reward. It does not know its
motor noise.

`aim` and `learn` simulate the model, from what it is told before a reach (a `Cue`) and after it (a
`Seen`). `expect` predicts real data from it, for a fit.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

from rig.models.learner import Cue, Seen
from rig.models.model import (
    LEAST_VARIANCE,
    NIGHT_S,
    Filtered,
    Observation,
    Parameter,
    noise,
    overnight,
    target_of,
)


def next_exploration_sd(
    values: Mapping[str, float], rewarded: float | None, before: float = 0.0
) -> float:
    """The SD of the next exploration, in degrees, given the model's parameter `values`.

    If the trial showed neither a reward nor a failure (None), the SD stays as it was `before`.
    """
    if rewarded is None:
        return before
    if "exploration" in values:  # the reduced model, which has only one SD
        return values["exploration"]
    return values["exploration_rewarded" if rewarded else "exploration_unrewarded"]


def after_night(values: Mapping[str, float], state: Any) -> Any:
    """The state after a night, which draws it back to the first aim."""
    return values["start"] + values["overnight"] * (state - values["start"])


class Exploration(Filtered):
    """A learner that adds a random angle to its aim, and keeps that angle if it was rewarded.

    By default it starts afresh each day: nothing else would bring it back to the target.
    """

    name = "exploration"
    family = "exploration"  # chooses the code in rig.fit.families that fits it
    needs = ("hand_angle_deg", "rewarded")  # the columns of data that a fit must have
    states = ("state_deg", "exploration_sd_deg")  # the columns that a fit adds to states.csv
    # A `noise` has a name, a default, a description, and the values from which a fit starts.
    parameters: ClassVar[tuple[Parameter, ...]] = (
        noise("noise", 2.5, "The SD of motor noise, of which it knows nothing.", 1.0),
        noise("exploration_rewarded", 1.0, "The SD of its search after a reward.", 0.2, 1.0),
        noise("exploration_unrewarded", 2.5, "The same after a failure.", 0.5, 2.0),
        Parameter(
            "start", 0, -180, 180, "Its first aim, from the target.", starts=(0,), unit="deg"
        ),
        overnight("overnight", 0, "The share of what it has learned that survives a night."),
    )

    def begin(self) -> None:
        """Begin at the first aim, and explore as after a failure."""
        self._state = self.values["start"]
        self._exploration = 0.0  # the angle that was added to the last reach
        self._exploration_sd = next_exploration_sd(self.values, False)

    def aim(self, cue: Cue) -> float:
        """Aim at the state, plus a new exploration and motor noise."""
        if self.seconds_since_last(cue) > NIGHT_S:
            self._state = after_night(self.values, self._state)
            self._exploration_sd = next_exploration_sd(self.values, False)
        self._exploration = self.random.gauss(0, self._exploration_sd)
        return target_of(cue) + self._state + self._exploration + self.draw("noise")

    def learn(self, seen: Seen) -> None:
        """Keep the exploration if it was rewarded, and choose the size of the next."""
        self._state += self._exploration if seen.rewarded else 0.0
        self._exploration_sd = next_exploration_sd(self.values, seen.rewarded, self._exploration_sd)

    @staticmethod
    def expect(
        values: Mapping[str, float], trials: Sequence[Observation]
    ) -> Iterator[tuple[float, ...]]:
        """Predict each trial's hand angle from the trials before it.

        Yields the hand's mean and variance, and then the two `states`. The data do not show the
        learner's state, so a Kalman filter keeps an estimate of it, with that estimate's
        variance. The filter is exact once the rewards are known.
        """
        state, variance = values["start"], 0.0
        exploration_sd = next_exploration_sd(values, False)
        motor_variance = values["noise"] ** 2 + LEAST_VARIANCE
        for hand, _seen, _offset, _clamp, rewarded, _score, _task_error, new_day in trials:
            if new_day:
                state, variance = after_night(values, state), variance * values["overnight"] ** 2
                exploration_sd = next_exploration_sd(values, False)
            hand_variance = variance + exploration_sd * exploration_sd + motor_variance
            yield state, hand_variance, state, exploration_sd
            if rewarded:  # the state takes in an exploration whose size the data do not show
                variance += exploration_sd * exploration_sd
            if hand is not None:  # correct the estimate by where the hand really went
                gain = variance / hand_variance
                state, variance = state + gain * (hand - state), variance * (1 - gain)
            exploration_sd = next_exploration_sd(values, rewarded, exploration_sd)


class ExplorationOneSd(Exploration):
    """The paper's reduced model, which explores as widely after a reward as after a failure."""

    name = "exploration-one-sd"
    parameters = (
        noise("exploration", 2.0, "The SD of its search.", 0.3, 1.5),
        *(p for p in Exploration.parameters if not p.name.startswith("exploration_")),
    )
