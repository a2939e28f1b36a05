"""Lets any learner of rotations learn a force field, with no change to the learner."""

from rig import angles
from rig.models.learner import Cue, Learner, Seen
from rig.models.model import target_of


class ForceLearner(Learner):
    """Stands between a participant and its learner, and tells the learner what the arm has felt.

    A learner knows only angles: where it aims, and the error that it sees. With `learns_field`,
    the hand is always aimed at the target, and the angle by which the learner would have aimed
    aside is kept as `against_deg`. `rig.simulation.robot` turns that into a force against the
    field, and sets `felt_deg` to how far the hand was pushed aside all the same. The learner is
    told that as its error.

    `carried_deg` is the direction of the last passive movement, in which the robot carried the
    hand out. It is None again once a reach has followed.
    """

    def __init__(self, learner: Learner, learns_field: bool) -> None:
        self._learner, self._learns_field = learner, learns_field
        self.against_deg = self.felt_deg = 0.0
        self.carried_deg: float | None = None

    def aim(self, cue: Cue) -> float:
        """Ask the learner, and keep what it would do about the field."""
        direction = self._learner.aim(cue)
        self.carried_deg = None
        if not self._learns_field:
            return direction
        self.against_deg = angles.wrap(direction - target_of(cue))
        return target_of(cue)

    def learn(self, seen: Seen) -> None:
        """Pass the reach on, with the lateral error in place of the cursor's."""
        if self._learns_field:
            hand_deg, felt = seen.hand_deg + self.against_deg, self.felt_deg
            seen = seen._replace(hand_deg=hand_deg, error_deg=felt, task_error_deg=felt)
        self._learner.learn(seen)

    def report(self, about: str, cue: Cue, hand_deg: float | None) -> float:
        """Report as the learner does, of a passive movement too.

        `about` is 'before' for the aim before a reach, or 'after' for where the hand went.
        """
        if about == "after" and self.carried_deg is not None:
            hand_deg = self.carried_deg
        return self._learner.report(about, cue, hand_deg)

    def start_tracking(self, t_s: float, control: str) -> None:
        """Leave tracking to the learner."""
        self._learner.start_tracking(t_s, control)

    def steer(self, t_s: float, error_m: float) -> float:
        """Leave tracking to the learner."""
        return self._learner.steer(t_s, error_m)
