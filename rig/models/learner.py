"""The learner, which decides where a simulated participant aims and what it learns.

A learner is told only what the screen showed, what the speaker played and what its own arm did. The
movement itself is made by rig.simulation.participant.

In tracking, the hand's position sets the cursor's position under 'position' control, and its
velocity under 'rate' control.
"""

from abc import ABC, abstractmethod
from copy import deepcopy
from typing import NamedTuple

from rig.engine.scene import Item

# How strongly `Learner.steer` corrects a tracking error, under each kind of control.
_RATE_CONTROL_GAIN = 4  # metres of the hand for each metre of error
_POSITION_CONTROL_GAIN = 3  # the same, in each second


class Cue(NamedTuple):
    """What a learner is told before a reach: the screen at the go cue.

    Directions are degrees, counter-clockwise from the right.
    """

    t_s: float  # the time, on a clock that runs on from day to day in a dry run
    target_deg: float | None  # as first shown; None if it is hidden
    # What tells contexts apart, usually the target's colour. With no target it is the start's
    # colour, or both of its colours if it changes at the go cue. The directions of any targets
    # that are still to come are added, as in '#ffffff then 45'.
    color: str
    no_aiming: bool = False  # the instructions say to go straight for the target


class Seen(NamedTuple):
    """What a learner is told after a reach: what the participant did, and saw."""

    cue: Cue
    hand_deg: float  # the direction that `aim` gave
    # The angle from the target, as first shown, to where the cursor was last seen. It is None if
    # the cursor or the target was not seen.
    error_deg: float | None
    task_error_deg: float | None  # the same from the target as last shown, as after a jump
    rewarded: bool | None  # None if the trial showed neither reward nor failure
    score: float | None
    feedback: tuple[Item, ...]  # everything that was on the screen during the feedback


class Learner(ABC):
    """The base class of whatever plans reaches and learns. One that tracks overrides `steer`."""

    _left_hand: "Learner | None" = None

    @abstractmethod
    def aim(self, cue: Cue) -> float:
        """The direction in which the hand goes, motor noise included."""

    @abstractmethod
    def learn(self, seen: Seen) -> None:
        """Learn from a reach. It is called once, when the feedback has ended."""

    def left_hand(self) -> "Learner":
        """The learner that moves the left hand, in a paradigm for two. This one moves the right.

        It begins as a copy, and learns by itself from then on: nothing transfers between them.
        """
        if self._left_hand is None:
            self._left_hand = deepcopy(self)
        return self._left_hand

    def report(self, about: str, cue: Cue, hand_deg: float | None) -> float:
        """The direction, in degrees, that the participant reports when asked.

        If `about` is 'before', that is the aim of the coming reach. If it is 'after', it is where
        the hand was felt to go, and `hand_deg` is where it really went.
        """
        if about == "after" and hand_deg is not None:
            return hand_deg
        return 90.0 if cue.target_deg is None else cue.target_deg  # 90 is straight ahead

    def start_tracking(self, t_s: float, control: str) -> None:
        """Begin a tracking trial, under 'position' or 'rate' control."""
        self._control = control
        self._hand = 0.0  # its x, in metres
        self._last_s = 0.0  # when `steer` was last called

    def steer(self, t_s: float, error_m: float) -> float:
        """Return the hand's x at the time `t_s` into a tracking trial.

        The cursor is `error_m` to the right of the target. This plain version corrects in
        proportion to the error, and learns nothing.
        """
        if self._control == "rate":
            return -_RATE_CONTROL_GAIN * error_m
        self._hand -= _POSITION_CONTROL_GAIN * error_m * (t_s - self._last_s)
        self._last_s = t_s
        return self._hand
