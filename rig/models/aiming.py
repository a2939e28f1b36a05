"""A model with an explicit aiming strategy beside implicit adaptation (after Albert et al. 2022).

The implicit state is handled by the base class, `Linear`. This module adds the explicit aim.
A `Cue` is what the learner is told before a reach, and `Seen` is what it is told afterwards.
"""

from collections.abc import Mapping
from typing import Any

from rig.models.learner import Cue, Seen
from rig.models.linear import MOTOR_NOISE, PLANNING_NOISE, WIDTH, Linear, Process
from rig.models.model import NIGHT_S, Parameter, noise, overnight, target_of


class ExplicitImplicit(Linear):
    """A learner whose hand is its aim plus an implicit state. It can report the aim.

    The aim learns from the target error, and is the same at every target. The implicit state
    learns from the cursor's angle from the aim, or with `competition` from the target.
    """

    name = "explicit-implicit"
    family = "aiming"  # chooses the code in rig.fit.families that fits it
    # Each has a name, a default, a lowest and a highest value, and a description. A `noise` has no
    # limits to give, and ends with the value from which a fit starts.
    parameters = (
        Parameter(
            "retention_implicit", 0.98, 0, 1, "The implicit state's retention.", starts=(0.98,)
        ),
        Parameter("rate_implicit", 0.03, 0, 1, "The implicit state's rate.", starts=(0.02, 0.1)),
        Parameter("retention_explicit", 0.95, 0, 1, "The aim's retention.", starts=(0.7, 0.95)),
        Parameter("rate_explicit", 0.3, 0, 1, "The aim's rate.", starts=(0.25,)),
        Parameter(
            "competition",
            0,
            0,
            1,
            "1 if both learn from the target error.",
            starts=(0.5,),
            widest_interval=0.9,
        ),
        MOTOR_NOISE,
        PLANNING_NOISE._replace(starts=(0.2,)),
        noise("aim_noise", 1.0, "The SD of the aim's own drift in one trial.", 0.5),
        noise("report_noise", 1.0, "The SD of a report about the aim.", 0.7),
        WIDTH,  # how widely implicit learning spreads over the targets' directions
        overnight("overnight_implicit", 1, "The share of the implicit state that lasts a night."),
        overnight("overnight_explicit", 1, "The same for the aim."),
    )

    @staticmethod
    def processes(values: Mapping[str, Any]) -> list[Process]:
        """List the implicit process. The aim is kept apart, since it is the same at all targets."""
        retention, rate = values["retention_implicit"], values["rate_implicit"]
        # All of its learning passes to targets of other colours.
        return [Process("implicit", retention, rate, cue_transfer=1)]

    def begin(self) -> None:
        """Begin with no implicit state, and an aim near the target."""
        super().begin()
        self._aim = self.draw("aim_noise")
        self._aimed_s: float | None = None  # when the aim was last used

    def _aim_at(self, cue: Cue) -> float:
        """The aim's angle from the target, less what was forgotten if a night has passed."""
        if self._aimed_s is not None and cue.t_s - self._aimed_s > NIGHT_S:
            self._aim *= self.values["overnight_explicit"]
        self._aimed_s = cue.t_s
        return self._aim

    def aim(self, cue: Cue) -> float:
        """The hand's direction: the base class's, plus the explicit aim unless told not to aim."""
        aim = self._aim_at(cue)
        return super().aim(cue) + (0.0 if cue.no_aiming else aim)

    def report(self, about: str, cue: Cue, hand_deg: float | None) -> float:
        """Report the aim before a reach, and the hand after it."""
        if about == "after":
            return super().report(about, cue, hand_deg)
        return target_of(cue) + self._aim_at(cue) + self.draw("report_noise")

    def learn(self, seen: Seen) -> None:
        """Update the implicit state and the aim, each from its own error."""
        values, error = self.values, seen.error_deg
        if seen.cue.no_aiming:  # the aim was not used, so this error says nothing of it
            error = None
        elif error is not None:
            # Without competition, the implicit state's error is measured from the aim.
            seen = seen._replace(error_deg=error - (1 - values["competition"]) * self._aim)
        super().learn(seen)
        self._aim *= values["retention_explicit"]
        self._aim += self.draw("aim_noise") - values["rate_explicit"] * (error or 0.0)
