"""A Kalman filter for what is seen, with an actor-critic for reward (Izawa and Shadmehr 2011).

The model has two states. One is its estimate of the *rotation*, which it learns from the cursor.
The other is its *preference*, a shift of its aim that it learns from reward. For that it adds a
random angle, the *search*, to each reach. The critic learns the *value*, which is the reward that
it expects. The actor adds a share of the search to the preference if the reward was greater than
that, and subtracts a share if it was less.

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


class Gains:
    """The learning rates of the two states, which change from trial to trial.

    They depend only on whether a cursor was seen and a reward given, and not on where the hand
    went. So the simulation and the fit can both use this class.
    """

    def __init__(self, values: Mapping[str, float]) -> None:
        self.values = values
        self.uncertainty = 1.0  # the variance that the learner ascribes to its estimated rotation
        self.value = 0.0  # the reward that it expects
        self._cursor_variance = values["noise"] ** 2 + values["visual_noise"] ** 2

    def after(self, seen: bool, rewarded: float | None) -> tuple[float, float]:
        """Take in whether a trial showed a cursor, and its reward. Return the two rates.

        The first is the Kalman gain: the share of the prediction error that is added to the
        estimated rotation. The second is the share of the search that is added to the preference.
        """
        values = self.values
        gain = self.uncertainty / (self.uncertainty + self._cursor_variance) if seen else 0.0
        self.uncertainty = (
            values["retention"] ** 2 * (1 - gain) * self.uncertainty + values["drift"] ** 2
        )
        surprise = 0.0 if rewarded is None else rewarded - self.value
        self.value += values["rate_value"] * surprise
        return gain, values["rate_reward"] * surprise


class SensoryReward(Filtered):
    """A learner that estimates the rotation from the cursor, and shifts its aim by reward."""

    name = "sensory-reward"
    # The columns of data that a fit must have, and those that it adds to states.csv.
    needs = ("hand_angle_deg", "rotation_deg", "rewarded")
    states = ("sensory_deg", "reward_deg", "value")
    # Each has a name, a default, a lowest and a highest value, and a description. A `noise` has no
    # limits to give, and ends with the value from which a fit starts, if it is fitted. The others
    # are fitted if they have `starts`, the values to start from.
    parameters = (
        Parameter(
            "visual_noise",
            6,
            0.1,
            1e4,
            "The SD that it ascribes to a seen cursor.",
            starts=(4, 50),
            scale="log",
            unit="deg",
        ),
        Parameter("rate_value", 0.13, 0, 1, "The critic's rate.", starts=(0.15,)),
        Parameter("rate_reward", 0.14, 0, 1, "The actor's rate.", starts=(0.04, 0.2)),
        noise("exploration", 2.3, "The SD of the search.", 1.0),
        noise("noise", 1.0, "The SD of motor noise."),
        noise("drift", 0.3, "How far it expects the rotation to move in one trial."),
        Parameter("retention", 1, 0, 1, "The share of its estimate that outlasts a trial."),
        overnight("overnight", 1, "The share of both states that survives a night."),
    )
    # The states before the first trial, which are fitted if the data begin after some learning.
    first_states = (first_state("start_sensory"), first_state("start_reward"))

    def begin(self) -> None:
        """Begin with no estimate and no preference."""
        self._gains = Gains(self.values)
        self.rotation = self.preference = self._search = 0.0
        self._command = 0.0  # the last reach's intended angle from the target, before motor noise

    def aim(self, cue: Cue) -> float:
        """Aim at the preference less the estimated rotation, plus search and motor noise."""
        if self.seconds_since_last(cue) > NIGHT_S:
            self.rotation *= self.values["overnight"]
            self.preference *= self.values["overnight"]
        self._search = self.draw("exploration")
        self._command = self.preference - self.rotation + self._search
        return target_of(cue) + self._command + self.draw("noise")

    def learn(self, seen: Seen) -> None:
        """Update the estimate from the cursor, and the preference from the reward."""
        gain, kept = self._gains.after(seen.error_deg is not None, seen.rewarded)
        if seen.error_deg is not None:
            prediction_error = angles.wrap(seen.error_deg - self._command - self.rotation)
            self.rotation += gain * prediction_error
        self.rotation *= self.values["retention"]
        self.preference += kept * self._search

    def report(self, about: str, cue: Cue, hand_deg: float | None) -> float:
        """Report the preference before a reach, and afterwards where it expects the cursor."""
        if about == "after":
            return target_of(cue) + self._command + self.rotation
        return target_of(cue) + self.preference

    @staticmethod
    def expect(
        values: Mapping[str, float], trials: Sequence[Observation]
    ) -> Iterator[tuple[float, ...]]:
        """Predict each trial's hand angle from the trials before it.

        Yields the hand's mean and variance, and then the three `states`. This is a second Kalman
        filter, apart from the learner's own: it estimates the learner's states from the hand. It
        is exact once the feedback is known.
        """
        gains, retention = Gains(values), values["retention"]
        motor_variance = values["noise"] ** 2 + LEAST_VARIANCE
        search_variance = values["exploration"] ** 2
        # The data do not show the learner's two states, so each has a mean and a variance here.
        rotation, preference = -values.get("start_sensory", 0.0), values.get("start_reward", 0.0)
        rotation_variance = preference_variance = covariance = 0.0
        # `offset` is the angle from the hand to the cursor, and `seen` whether that was shown.
        for hand, seen, offset, clamp, rewarded, _score, _task_error, new_day in trials:
            if new_day:
                night = values["overnight"]
                rotation, preference = night * rotation, night * preference
                rotation_variance *= night**2
                preference_variance *= night**2
                covariance *= night**2

            # Predict the hand.
            mean = preference - rotation
            aim_variance = rotation_variance - 2 * covariance + preference_variance
            hand_variance = aim_variance + search_variance + motor_variance
            yield mean, hand_variance, -rotation, preference, gains.value

            # Let the states learn from this trial, as the learner's do.
            if clamp is not None:
                offset = clamp - (mean if hand is None else hand)
            gain, search_kept = gains.after(seen, rewarded)
            # The next estimate of the rotation is a weighted sum of the old one and the one seen.
            old_weight, seen_weight = retention * (1 - gain), retention * gain
            # These two are the covariances of the next states with this trial's hand.
            rotation_with_hand = (
                old_weight * (covariance - rotation_variance) + seen_weight * motor_variance
            )
            preference_with_hand = preference_variance - covariance + search_kept * search_variance
            rotation = old_weight * rotation + seen_weight * offset
            covariance *= old_weight
            preference_variance += search_kept * search_kept * search_variance
            rotation_variance *= old_weight * old_weight
            rotation_variance += seen_weight * seen_weight * motor_variance

            # Correct them by where the hand really went.
            if hand is not None:
                rotation_gain = rotation_with_hand / hand_variance
                preference_gain = preference_with_hand / hand_variance
                rotation += rotation_gain * (hand - mean)
                preference += preference_gain * (hand - mean)
                rotation_variance -= rotation_gain * rotation_with_hand
                covariance -= rotation_gain * preference_with_hand
                preference_variance -= preference_gain * preference_with_hand
