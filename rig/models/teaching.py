"""Learners with one state that learn from something other than the plain error.

A *teacher* is the rule that turns a reach into the *signal* from which the state learns. Each model
here is a `Taught` model with a teacher of its own.

`Teacher` and `Taught` are also the usual base classes of a lab's own model: see docs/own-model.md.
The arguments of a `Parameter` are its name, default, lowest value, highest value and description.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from rig import angles
from rig.models.learner import Cue, Seen
from rig.models.linear import (
    CUE_TRANSFER,
    MOTOR_NOISE,
    OVERNIGHT,
    PLANNING_NOISE,
    RETENTION,
    WIDTH,
    Linear,
    Process,
)
from rig.models.model import Parameter, target_of

# Every model with a teacher lists these after its own parameters. WIDTH and CUE_TRANSFER say how
# far learning spreads to targets in other directions and of other colours.
COMMON = (MOTOR_NOISE, PLANNING_NOISE, WIDTH, CUE_TRANSFER, OVERNIGHT)


class Teacher:
    """The rule that turns each reach into the signal that the state learns from.

    A learner passes numbers. A fit passes a column with a row for each set of values that it
    tries, so write the rule with NumPy's functions, and put no `if` on an angle or a parameter.
    """

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.values = values
        self.begin()

    def begin(self) -> None:
        """Set what it remembers before the first reach."""

    def signal(self, hand: Any, error: Any | None) -> Any:
        """Take in a reach, and return the signal.

        `hand` and `error` are the angles of the hand and of the cursor from the target, in degrees.
        `error` is None if no cursor was seen.
        """
        raise NotImplementedError

    def expected_signal(self, hand: Any, error: Any | None) -> Any:
        """Return the signal of a trial whose hand angle is missing from the data.

        `hand` and `error` are those that the fit expects.
        """
        return self.signal(hand, error)

    def states(self) -> dict[str, Any]:
        """The columns that the teacher adds to the last reach's row in states.csv."""
        return {}


class Taught(Linear):
    """A model with one state: x' = retention * x - rate * signal, where `teacher` gives the signal.

    Without a parameter called `retention`, the state does not fade.
    """

    family = "taught"  # chooses the code in rig.fit.families that fits it
    teacher: ClassVar[type[Teacher]]

    @staticmethod
    def processes(values: Mapping[str, Any]) -> list[Process]:
        """List its one process, which is the rule by which a state changes."""
        retention = values.get("retention", 1.0)
        return [Process("state", retention, values["rate"], values["cue_transfer"])]

    @staticmethod
    def kept_overnight(values: Mapping[str, Any], process: Process, seconds: float) -> Any:
        """The share of the state that survives a night."""
        return values["overnight"]

    def begin(self) -> None:
        """Begin with no state, and a teacher that has seen nothing."""
        super().begin()
        self._teacher = self.teacher(self.values)

    def learn(self, seen: Seen) -> None:
        """Learn from a finished reach, with the teacher's signal in place of its error."""
        hand = angles.wrap(seen.hand_deg - target_of(seen.cue))
        signal = np.asarray(self._teacher.signal(hand, seen.error_deg)).item()
        super().learn(seen._replace(error_deg=signal))


class SaturatedError(Teacher):
    """The error itself while it is small, and never more than `saturation`."""

    def signal(self, hand: Any, error: Any | None) -> Any:
        """Return the error, limited smoothly to the size `saturation`."""
        if error is None:
            return 0.0
        return self.values["saturation"] * np.tanh(error / self.values["saturation"])


class Saturating(Taught):
    """A state-space learner whose correction stops growing with the error."""

    name = "saturating"
    teacher = SaturatedError
    parameters = (
        RETENTION,
        Parameter("rate", 0.2, 0, 1, "The share of a small error corrected.", starts=(0.05, 0.3)),
        Parameter(
            "saturation",
            5,
            0.1,
            1000,
            "No error teaches more than one of this size would.",
            starts=(3, 30),
            scale="log",
            unit="deg",
        ),
        *COMMON,
    )


class ErrorMemory(Teacher):
    """A teacher with a sensitivity for each size of error.

    The sensitivity to an error rises when the next error has the same sign, and falls when it has
    the other. It is stored as the weights of *bases*: Gaussians that lie side by side over all
    errors.
    """

    def begin(self) -> None:
        """Lay Gaussian bases over all errors, one SD apart."""
        self._sd = self.values["basis_width"]
        count = int(180 / self._sd) + 1
        self._centres = np.arange(-count, count + 1) * self._sd
        self._weights: Any = np.zeros(len(self._centres))  # what experience has added
        self._last: tuple[Any, Any] | None = None  # the last error's sign, and its bases
        self._sensitivity: Any = np.nan

    def signal(self, hand: Any, error: Any | None) -> Any:
        """Weigh this error, and then change the sensitivity to the last one."""
        if error is None:
            self._last, self._sensitivity = None, np.nan
            return 0.0
        # A cursor that is clamped to the target leaves a rounding error, which has no sign.
        return self._weigh_and_remember(error, np.sign(np.round(error, 6)))

    def expected_signal(self, hand: Any, error: Any | None) -> Any:
        """Return a missing trial's signal, with the mean sign that noise would give its error."""
        if error is None:
            return self.signal(hand, error)
        # For a normal variable with mean z and SD 1, tanh(0.85 z) is within 0.02 of its mean sign.
        mean_sign = np.tanh(0.85 * error / (self.values["noise"] + 1e-9))
        return self._weigh_and_remember(error, mean_sign)

    def _weigh_and_remember(self, error: Any, sign: Any) -> Any:
        """Return the error times its sensitivity, and update the sensitivity to the last error.

        The result is divided by `rate`, the first sensitivity, because `Taught` multiplies by it.
        """
        values = self.values
        bases = np.exp(-0.5 * ((error - self._centres) / self._sd) ** 2)
        gained = (self._weights * bases).sum(-1, keepdims=True)
        self._sensitivity = np.minimum(np.maximum(values["rate"] + gained, 0.0), 1.0)
        if self._last is not None:
            last_sign, last_bases = self._last
            step = last_bases / ((last_bases**2).sum(-1, keepdims=True) + 1e-12)
            self._weights = self._weights + values["sensitivity_step"] * last_sign * sign * step
        self._last = sign, bases
        return error * self._sensitivity / values["rate"]

    def states(self) -> dict[str, Any]:
        """The sensitivity to the last error."""
        return {"sensitivity": self._sensitivity}


class MemoryOfErrors(Taught):
    """A learner whose sensitivity to an error follows its history (after Herzfeld et al. 2014)."""

    name = "memory-of-errors"
    teacher = ErrorMemory
    # A fit to a mean learning curve runs a model on the schedule alone, without noise. That is
    # refused for this model, in which every error would then have the sign of the last.
    family = "taught, without a curve"
    parameters = (
        RETENTION,
        Parameter(
            "rate", 0.1, 1e-3, 1, "The sensitivity to any error, at first.", starts=(0.05, 0.2)
        ),
        Parameter(
            "sensitivity_step",
            0.005,
            0,
            0.2,
            "How far one pair of errors moves it.",
            starts=(0.003,),
            widest_interval=0.03,
        ),
        Parameter("basis_width", 5, 1, 90, "The SD of each Gaussian over errors.", unit="deg"),
        *COMMON,
    )


class FeltHand(Teacher):
    """A teacher whose signal is where the hand is felt to be.

    The felt hand is drawn towards the target, where it was expected, and shifted towards the
    cursor. The latter is the proprioceptive shift.
    """

    def begin(self) -> None:
        """Begin with no shift."""
        self.shift: Any = 0.0
        self.felt: Any = 0.0

    def signal(self, hand: Any, error: Any | None) -> Any:
        """Return the felt hand's angle from the target."""
        values = self.values
        sensed = values["hand_weight"] * hand
        if error is None:
            self.shift = values["shift_retention"] * self.shift
        else:
            shift = values["shift_ratio"] * (values["cursor_weight"] * error - sensed)
            limit = values["shift_limit"]
            self.shift = np.minimum(np.maximum(shift, -limit), limit)
        self.felt = sensed + self.shift
        return self.felt

    def states(self) -> dict[str, Any]:
        """The proprioceptive shift, and the felt hand."""
        return {"shift_deg": self.shift, "felt_deg": self.felt}


class Premo(Taught):
    """The proprioceptive re-alignment model (Tsay, Kim, Haith and Ivry 2022)."""

    name = "premo"
    teacher = FeltHand
    parameters = (
        Parameter("rate", 0.3, 0, 1, "The share of the felt error corrected.", starts=(0.1, 0.4)),
        Parameter(
            "shift_ratio", 0.75, 0, 1, "The shift's share of a small discrepancy.", starts=(0.7,)
        ),
        Parameter(
            "shift_limit",
            5,
            0.1,
            90,
            "The largest shift.",
            starts=(1.5, 4, 10),
            scale="log",
            unit="deg",
            several_peaks=True,
        ),
        Parameter(
            "shift_retention", 0.95, 0, 1, "The shift's retention with no cursor.", starts=(0.9,)
        ),
        Parameter("hand_weight", 0.25, 0, 1, "The hand's weight against the expected hand."),
        Parameter("cursor_weight", 0.8, 0, 1, "The cursor's weight against the expected cursor."),
        *COMMON,
    )

    def report(self, about: str, cue: Cue, hand_deg: float | None) -> float:
        """Report the target before a reach, and the felt hand after it."""
        assert isinstance(self._teacher, FeltHand)
        return target_of(cue) + (float(self._teacher.felt) if about == "after" else 0.0)
