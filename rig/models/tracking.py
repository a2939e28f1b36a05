"""A model of tracking: delayed feedback, plus a learned feedforward movement (Grafton et al. 2008).

The learner corrects the error that it saw a moment ago. Over repeated trials it also builds up a
memory of the movement that is needed, which it makes without waiting for an error. That movement is
stored as its value at evenly spaced times, called *knots*, with straight lines between them.

Under *position control* the hand's position sets the cursor's position, and under *rate control* it
sets the cursor's velocity, each times a gain.
"""

from collections import deque
from math import copysign, exp, log, sqrt
from typing import Any

from rig.models.learner import Cue, Seen
from rig.models.model import LearningModel, Parameter, target_of

KNOT_S = 0.1  # the spacing at which a movement is remembered
# The noise's time constant. In the paper it keeps 0.92 of itself from one sample to the next, at
# 200 Hz.
NOISE_TAU_S = -1 / (200 * log(0.92))
ARM_LENGTH_M = 1.0  # no hand goes further, even if the feedback is unstable


def feedforward_share(feedforward: Any, rate: Any, trials: Any) -> Any:
    """The share of the ideal movement that is made as feedforward, after this many trials."""
    return feedforward * (1 - (1 - rate) ** trials)


class Tracking(LearningModel):
    """A learner that tracks by delayed feedback, and learns a feedforward movement.

    Its output y, the part of the cursor that the hand moves, obeys

        y'' = -position_feedback * e(t - delay) - velocity_feedback * e'(t - delay) + noise

    where e is the error and each ' is a derivative over time. The remembered movement is added to
    that. After a trial the memory moves towards the ideal movement, the one that would have left no
    error. The memory is mirrored on a trial whose first error has the opposite sign.
    """

    name = "tracking"
    family = "tracking"  # chooses the code in rig.fit.families that fits it
    needs = ("t_s", "cursor_x_m", "input_x_m")  # the columns of data that a fit must have
    # Each has a name, a default, a lowest and a highest value, and a description.
    parameters = (
        Parameter(
            "position_feedback", 2, 0, 100, "The gain on the error.", starts=(2,), unit="1/s²"
        ),
        Parameter("velocity_feedback", 3, 0, 20, "The gain on its rate.", starts=(3,), unit="1/s"),
        Parameter("feedforward", 0.5, 0, 1.5, "The share made ahead, in the end.", starts=(0.5,)),
        Parameter(
            "rate",
            0.01,
            1e-4,
            1,
            "How fast that grows from trial to trial.",
            starts=(0.01, 0.1),
            scale="log",
        ),
        Parameter("delay", 0.15, 0, 1, "From seeing to acting.", unit="s"),
        Parameter("noise", 0.005, 0, 10, "The SD of the noise in y''.", unit="m/s²"),
        Parameter("rate_gain", 1.5, 0.01, 100, "The `gain` that it expects under rate control."),
        Parameter("position_gain", 1, 0.01, 100, "The same under position control."),
    )

    def begin(self) -> None:
        """Begin with no remembered movement."""
        self._memory: list[float] = []  # the hand's feedforward position at each knot
        self._ideal: list[list[float]] = []  # for each knot: the sum of the ideal y, and a count
        self._is_rate_control = False  # whether the hand sets the cursor's velocity
        self._first_error_sign = 0.0  # of the trial's first error, or 0 before there is one

    def aim(self, cue: Cue) -> float:
        """Reach straight to the target."""
        return target_of(cue)

    def learn(self, seen: Seen) -> None:
        """Learn nothing from a reach."""

    def start_tracking(self, t_s: float, control: str) -> None:
        """Learn from the last tracking trial, and begin a new one at rest."""
        self._remember()
        self._is_rate_control = control == "rate"
        self._first_error_sign = 0.0
        self._ideal = []
        self._gain = self.values["rate_gain" if self._is_rate_control else "position_gain"]
        # The errors that were seen and have yet to act, each as (when it will act, the error).
        self._delayed: deque[tuple[float, float]] = deque()
        self._last_s = 0.0  # when `steer` was last called
        self._error = 0.0  # the delayed error that acts now
        self._noise = 0.0
        self._integrated_acceleration = self._feedback_position = 0.0
        self._output = 0.0  # y in the class's equation
        self._hand = 0.0

    def steer(self, t_s: float, error_m: float) -> float:
        """Return the hand's x: the feedback on the delayed error, plus the remembered movement.

        `t_s` counts from the trial's beginning, and `error_m` is the cursor's x less the target's.
        """
        values = self.values
        dt = t_s - self._last_s
        self._last_s = t_s
        moved = self._gain * self._hand
        self._output = self._output + moved * dt if self._is_rate_control else moved
        self._note_ideal(t_s, self._output - error_m)

        # Act on the error that was seen `delay` ago. Until there has been one, stay still.
        self._delayed.append((t_s + values["delay"], error_m))
        while self._delayed and self._delayed[0][0] <= t_s + 1e-9:
            self._error = self._delayed.popleft()[1]
        if self._error and not self._first_error_sign:
            self._first_error_sign = copysign(1, self._error)
        if not self._first_error_sign:
            return 0.0

        # The noise wanders slowly: a part of it fades, and is made up by a new draw.
        fade = exp(-dt / NOISE_TAU_S)
        self._noise = fade * self._noise + sqrt(1 - fade * fade) * self.draw("noise")

        # Integrate the equation. The integral of its term in e' is simply a term in e.
        self._integrated_acceleration += (
            self._noise - values["position_feedback"] * self._error
        ) * dt
        speed = self._integrated_acceleration - values["velocity_feedback"] * self._error
        self._feedback_position += speed * dt
        hand = (speed if self._is_rate_control else self._feedback_position) / self._gain
        self._hand = min(
            max(hand + self._first_error_sign * self._recall(t_s), -ARM_LENGTH_M), ARM_LENGTH_M
        )
        return self._hand

    def _note_ideal(self, t_s: float, ideal: float) -> None:
        """Add to its knot the output that would have left no error at this time."""
        knot = int(t_s / KNOT_S)
        while len(self._ideal) <= knot:
            self._ideal.append([0.0, 0])
        self._ideal[knot][0] += ideal
        self._ideal[knot][1] += 1

    def _recall(self, t_s: float) -> float:
        """The remembered movement at this time, on the line between the two nearest knots."""
        memory = self._memory
        if not memory:
            return 0.0
        last = len(memory) - 1
        # The time, counted in knots. Each knot stands for the middle of its interval.
        in_knots = min(max(t_s / KNOT_S - 0.5, 0.0), last)
        knot = int(in_knots)
        before, after = memory[knot], memory[min(knot + 1, last)]
        return before + (in_knots - knot) * (after - before)

    def _remember(self) -> None:
        """Move the memory towards the movement that the last trial called for."""
        # The last knot is left out, because the trial ended part of the way through its interval.
        ideal = [total / count for total, count in self._ideal[:-1] if count]
        if len(ideal) < 3 or not self._first_error_sign:
            return
        if self._is_rate_control:  # the hand has to give the ideal output's velocity
            velocities = [
                (after - before) / (2 * KNOT_S)
                for before, after in zip(ideal, ideal[2:], strict=False)
            ]
            ideal = [velocities[0], *velocities, velocities[-1]]
        self._memory += [0.0] * (len(ideal) - len(self._memory))
        scale = self._first_error_sign * self.values["feedforward"] / self._gain
        rate = self.values["rate"]
        for knot, needed in enumerate(ideal):
            self._memory[knot] += rate * (scale * needed - self._memory[knot])
