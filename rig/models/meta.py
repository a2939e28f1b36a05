"""Learning how to learn (Sugiyama, Schweighofer and Izawa 2023).

This is a state-space learner whose retention and rate, together called its *policy*, are learned
from reward. Each update of its state has planning noise. When a reward follows, the policy moves so
that an update like the last one, noise included, becomes more likely.

`aim` and `learn` simulate the model: a `Cue` is what it is told before a reach, and `Seen` what it
is told afterwards. `expect` predicts real data from it, for a fit.
"""

from collections.abc import Iterator, Mapping, Sequence

from rig import angles
from rig.models.learner import Cue, Seen
from rig.models.model import (
    LEAST_VARIANCE,
    NIGHT_S,
    Filtered,
    Observation,
    Parameter,
    first_state,
    noise,
    overnight,
    target_of,
)

_ON_TARGET_DEG = 1e-6  # only a clamp puts the cursor this near the target


class Policy:
    """The retention and the rate, which reward changes.

    With `sticks`, a retention or a rate that has reached 0 or 1 stays there for good.
    """

    def __init__(self, values: Mapping[str, float], sticks: bool = True) -> None:
        self._sticks = sticks
        self.values = values
        self.retention, self.rate = values["retention"], values["rate"]
        self._state = self._error = 0.0  # from which the last update began

    def update(self, state: float, error: float) -> float:
        """Return the next state, and remember what this update began from."""
        self._state, self._error = state, error
        return self.retention * state - self.rate * error

    def reinforce(self, scaled_noise: float, score: float | None, task_error: float | None) -> None:
        """Move the retention and the rate by the reward that followed the last update.

        `scaled_noise` is the planning noise of that update, divided by its variance. The reward is
        the weighted score, less the weighted `task_error`: the angle from the target, as it was
        last shown, to the cursor.
        """
        values = self.values
        reward = values["score_weight"] * (score or 0.0)
        push = scaled_noise * (reward - values["task_error_weight"] * abs(task_error or 0.0))
        if push:
            self.retention = self._moved(
                self.retention, values["meta_retention"] * push * self._state
            )
            self.rate = self._moved(self.rate, -values["meta_rate"] * push * self._error)

    def _moved(self, value: float, change: float) -> float:
        """The retention or the rate after a change, kept within 0 and 1."""
        stuck = self._sticks and not 0 < value < 1
        return value if stuck else min(max(value + change, 0.0), 1.0)


class MetaLearning(Filtered):
    """A state-space learner whose retention and rate are themselves learned from reward."""

    name = "meta-learning"
    needs = ("hand_angle_deg", "rotation_deg", "score")  # the columns of data that a fit must have
    states = ("state_deg", "retention", "rate")  # the columns that a fit adds to states.csv
    # Each has a name, a default, a lowest and a highest value, and a description. A `noise` has no
    # limits to give, and ends with the value from which a fit starts. The others start from
    # `starts`. A confidence interval as wide as `widest_interval` means that the data say nothing.
    parameters = (
        Parameter("retention", 0.97, 0, 1, "The retention at first.", starts=(0.85, 0.96)),
        Parameter("rate", 0.4, 0, 1, "The rate at first.", starts=(0.1, 0.35)),
        Parameter(
            "meta_retention",
            4.9e-5,
            -0.01,
            0.01,
            "How fast reward moves retention.",
            starts=(0,),
            widest_interval=3e-4,
        ),
        Parameter(
            "meta_rate",
            4e-4,
            -0.02,
            0.02,
            "How fast reward moves the rate.",
            starts=(0,),
            widest_interval=8e-4,
        ),
        noise("planning_noise", 0.75, "The SD of the noise in each update.", 0.35),
        noise("noise", 2.15, "The SD of motor noise.", 1.0),
        Parameter("score_weight", 1, -100, 100, "The reward for a point of score."),
        Parameter("task_error_weight", 0, 0, 100, "The reward lost for a degree of task error."),
        overnight("overnight", 1, "The share of the state that survives a night."),
    )
    first_states = (first_state("start_state"),)  # fitted if the data begin after some learning

    def begin(self) -> None:
        """Begin with no state, and with the first retention and rate."""
        self.policy = Policy(self.values)
        self._state = 0.0
        self._scaled_noise = 0.0  # the last update's planning noise, over its variance

    def aim(self, cue: Cue) -> float:
        """Aim at the state, plus motor noise."""
        if self.seconds_since_last(cue) > NIGHT_S:
            self._state *= self.values["overnight"]
        return target_of(cue) + self._state + self.draw("noise")

    def learn(self, seen: Seen) -> None:
        """Credit the score to the last update, and then update the state."""
        self.policy.reinforce(self._scaled_noise, seen.score, seen.task_error_deg)
        # It learns from the prediction error, which leaves its own motor noise out.
        motor_noise = angles.wrap(seen.hand_deg - target_of(seen.cue) - self._state)
        error = seen.error_deg or 0.0
        planning_noise = self.draw("planning_noise")
        prediction_error = error - motor_noise if abs(error) > _ON_TARGET_DEG else 0.0
        self._state = planning_noise + self.policy.update(self._state, prediction_error)
        self._scaled_noise = (
            planning_noise / self.values["planning_noise"] ** 2 if planning_noise else 0.0
        )

    @staticmethod
    def expect(
        values: Mapping[str, float], trials: Sequence[Observation]
    ) -> Iterator[tuple[float, ...]]:
        """Predict each trial's hand angle from the trials before it.

        Yields the hand's mean and variance, and then the three `states`. The data do not show the
        learner's state, so a Kalman filter keeps an estimate of it, with that estimate's variance.
        Nor do they show the planning noise, so the policy is reinforced by its expected value.
        """
        # The data do not show whether the policy reached 0 or 1, and sticking there would make the
        # likelihood jump.
        policy = Policy(values, sticks=False)
        state, variance = values.get("start_state", 0.0), 0.0
        motor_variance = values["noise"] ** 2 + LEAST_VARIANCE
        planning_variance = values["planning_noise"] ** 2
        # `offset` is the angle from the hand to the cursor, and `seen` whether that was shown.
        for hand, seen, offset, clamp, _rewarded, score, task_error, new_day in trials:
            if new_day:
                state, variance = state * values["overnight"], variance * values["overnight"] ** 2
            hand_variance = variance + motor_variance
            yield state, hand_variance, state, policy.retention, policy.rate

            # Correct the estimate by where the hand really went.
            if hand is not None:
                scaled_noise = (hand - state) / hand_variance
                policy.reinforce(scaled_noise, score, task_error)
                state = state + variance * scaled_noise
                variance = variance * motor_variance / hand_variance

            # Let the state learn from the prediction error, as the learner's does. `slope` is how
            # much the next state changes with this one, and so how much uncertainty carries over.
            slope, error = policy.retention, 0.0
            if seen and clamp is None:
                slope = slope - policy.rate
                error = state + offset
            elif seen and clamp and hand is not None:
                slope = slope - policy.rate
                error = state + clamp - hand
            state = policy.update(state, error)
            variance = slope * slope * variance + planning_variance
