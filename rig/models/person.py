"""The learner `person`, which moves the simulated participant unless another one is named.

It is the `state-space` model with some human traits added: biases that depend on the direction, an
explicit aim that it can report, and a response to a clamp that hardly depends on the clamp's size.
It also holds the parameters of how a person moves, such as the reaction time and the bow (the curve
of a path to one side). Those are used by `rig.simulation.manner`.

A `Cue` is what a learner is told before a reach, such as the target's direction and colour. A
`Seen` is what it is told afterwards.
"""

from math import copysign, cos, radians
from random import Random

from rig.models.learner import Cue, Seen
from rig.models.linear import (
    CUE_TRANSFER,
    MOTOR_NOISE,
    OVERNIGHT,
    PLANNING_NOISE,
    RETENTION,
    WIDTH,
    StateSpace,
    cut_off,
)
from rig.models.model import Parameter, noise, target_of

FULL_CLAMP_DEG = 3.5  # a smaller clamp teaches in proportion to its size
IMPLICIT_RATE = 0.06  # the share of the aim that becomes implicit with each reach to a target


class Person(StateSpace):
    """A learner who resembles a person: `state-space`, with biases, an aim and a human body.

    docs/simulated-participant.md says where the values come from.
    """

    name = "person"
    # Each has a name, a default, a lowest and a highest value, and a description. `spread_share`
    # scales how much the people of a simulated cohort differ in it.
    parameters = (
        RETENTION._replace(default=0.985),
        StateSpace.parameter("rate"),
        MOTOR_NOISE._replace(default=2.5, spread_share=0.4),
        PLANNING_NOISE._replace(default=0.5),
        WIDTH._replace(default=30),  # how far learning spreads to other directions, as an SD
        CUE_TRANSFER,  # the share of learning that passes to targets of other colours
        OVERNIGHT,  # the share of the state that survives a night
        StateSpace.parameter("clamp_limit")._replace(default=25, spread_share=0.7),
        noise("bias", 2.0, "The SD of its biases, which depend on the target's direction."),
        noise("report_noise", 1.0, "The SD of a report about the aim."),
        Parameter(
            "reaction_time",
            0.38,
            0.1,
            5,
            "The median, where the paradigm's limits allow it.",
            unit="s",
            spread_share=0.25,
        ),
        Parameter(
            "slowness",
            1.35,
            0.2,
            5,
            "Its movement time over that of the other learners.",
            spread_share=0.25,
        ),
        Parameter("curvature", 0.04, 0, 0.3, "The SD of a path's bow, as a share of its length."),
        Parameter("correction", 0.7, 0, 1, "The share of an error put right in a slow reach."),
        Parameter("lapses", 0.03, 0, 1, "The share of reaches that are badly timed."),
        Parameter("strays", 0.001, 0, 1, "The share of reaches that go in a random direction."),
    )

    def begin(self) -> None:
        """Begin with no state, and draw this person's own biases."""
        super().begin()
        # Random numbers for the timing of movements, and for stray reaches. The two hands begin
        # with copies of this one generator, and so keep time with each other.
        self.body_random = Random(self.random.random())
        self._biases, self._bows = _DirectionPattern(self.random), _DirectionPattern(self.random)
        # For the direction of each target met so far, the implicit part of the state, in degrees.
        self._implicit: dict[int, float] = {}
        self.is_under_clamp = False

    def usual_bow(self, direction: float) -> float:
        """How far this person's paths curve in this direction. Over people, its SD is 1."""
        return self._bows.at(direction)

    def aim(self, cue: Cue) -> float:
        """Reach as `state-space` does, plus the bias for this direction."""
        return super().aim(cue) + self.values["bias"] * self._biases.at(target_of(cue))

    def report(self, about: str, cue: Cue, hand_deg: float | None) -> float:
        """Report the hand after a reach. Before it, report what is learnt but not yet implicit."""
        if about == "after":
            return super().report(about, cue, hand_deg)
        self._forget_and_learn(self.seconds_since_last(cue))
        aim = self._state_at(cue) - self._implicit.get(_direction(cue), 0.0)
        return target_of(cue) + (0.0 if self.is_under_clamp else aim) + self.draw("report_noise")

    def learn(self, seen: Seen) -> None:
        """Learn from the error, and let a little more of the state become implicit.

        Under a clamp, all of the state is implicit. It then heads for `clamp_limit`, the most
        that a clamp can move the hand, whatever the size of the clamp above `FULL_CLAMP_DEG`.
        """
        super().learn(seen)
        if seen.error_deg is not None:
            self.is_under_clamp = self._is_clamped(seen)
        direction, state = _direction(seen.cue), self._state_at(seen.cue)
        implicit = self._implicit.get(direction, 0.0)
        limit = min(self.values["clamp_limit"], 180.0)
        implicit += IMPLICIT_RATE * (cut_off(state, limit) - implicit)
        self._implicit[direction] = state if self.is_under_clamp else implicit
        # The constant error under which the state would level off at `clamp_limit`. `_error` is
        # what the state learns from at the start of the next reach.
        largest = self.largest_clamped_error(self.values)
        if self.is_under_clamp and seen.error_deg is not None and largest is not None:
            size = min(abs(seen.error_deg) / FULL_CLAMP_DEG, 1.0) * largest
            self._error = copysign(size, seen.error_deg) / self._mean_generalisation(seen.cue)

    def _mean_generalisation(self, cue: Cue) -> float:
        """How much an error at this target teaches the average target.

        Every target forgets on every trial, so without this the limit would fall as targets are
        added.
        """
        (process,) = self._processes  # it has one, where a two-rate model has a fast and a slow
        any_color = None
        shares = [
            self._generalisation(process, any_color, other, cue.color, _direction(cue))
            for other in self._implicit  # the directions of the targets so far
        ]
        return sum(shares) / len(shares) if self.values["width"] < 360 else 1.0


class _DirectionPattern:
    """A random, smooth function of direction, whose SD over people is 1.

    It is the sum of two cosines, with one and two cycles around the circle.
    """

    def __init__(self, random: Random) -> None:
        self._waves = [(cycles, random.gauss(0, 1), random.uniform(0, 360)) for cycles in (1, 2)]

    def at(self, direction: float) -> float:
        """Its value in this direction."""
        return sum(
            amplitude * cos(radians(cycles * direction - phase))
            for cycles, amplitude, phase in self._waves
        )


def _direction(cue: Cue) -> int:
    """The target's direction in whole degrees, from 0 to 359."""
    return round(target_of(cue)) % 360
