"""The base classes of the models of learning, and how a model declares its parameters.

Every model is a `LearningModel`: a learner with a name and a tuple of `Parameter`s, so that a user
can choose it, set its values and fit it. State-space models build on it through
`rig.models.linear`. Most others derive from `Filtered`, and say for themselves how they predict
real data, which they are handed as `Observation`s.

A `Cue` is what a learner is told before a reach: the time, and the target's direction and colour.
"""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from math import inf
from pathlib import Path
from random import Random
from typing import ClassVar, Literal, NamedTuple

from rig.errors import InputError, suggest
from rig.models.learner import Cue, Learner

AHEAD = 90.0  # deg: the direction straight away from the body
LEAST_VARIANCE = 1e-10  # deg²: a noiseless simulation must still have a likelihood
NIGHT_S = 6 * 3600.0  # a gap between trials that is longer than this counts as a night


class Parameter(NamedTuple):
    """One parameter of a model: its default, its range, and how a fit treats it."""

    name: str
    default: float
    low: float
    high: float
    doc: str  # a sentence that describes it to the user
    # The values from which a fit begins its search. With none, it is held at its default.
    starts: tuple[float, ...] = ()
    # What a fit searches over: the value itself, its logarithm, or for an SD its square.
    scale: Literal["linear", "log", "sd"] = "linear"
    below: str = ""  # a fit keeps it at or under the parameter of this name
    unit: str = ""
    # If its confidence interval is this wide, the data say nothing of it. 0 means half its range.
    widest_interval: float = 0.0
    # It is fitted only where the data have several of these. Elsewhere it has no effect. Cues are
    # what tells tasks apart, such as the targets' colours.
    needs_several: Literal["", "targets", "cues", "days"] = ""
    # Whether the likelihood may have several peaks along it, so that a fit must follow every start.
    several_peaks: bool = False
    # The people of a simulated cohort differ by an SD, the cohort's spread. This scales that SD
    # for this parameter. With None, they differ by the whole spread if the parameter is fitted
    # (or, for an optional one, switched on), and otherwise not at all.
    spread_share: float | None = None

    @property
    def is_fitted(self) -> bool:
        """Whether a fit searches for its value, rather than holding it at its default."""
        return bool(self.starts)

    @property
    def is_optional(self) -> bool:
        """Whether it belongs to a feature that is off while the parameter has its default."""
        return bool(self.needs_several) or self.default == inf


def noise(name: str, default: float, doc: str, *starts: float) -> Parameter:
    """Declare the SD of a noise, in degrees. It is fitted if it is given any `starts`."""
    return Parameter(name, default, 0.0, 360.0, doc, starts=starts, scale="sd", unit="deg")


def overnight(name: str, default: float, doc: str) -> Parameter:
    """Declare the share of a state that survives a night."""
    return Parameter(name, default, 0, 1, doc, starts=(0.6,), needs_several="days")


def first_state(name: str) -> Parameter:
    """Declare the value of a state before the first trial that is fitted."""
    return Parameter(
        name, 0, -180, 180, "The first state.", starts=(0,), unit="deg", widest_interval=60
    )


def target_of(cue: Cue) -> float:
    """The direction of the target, or straight ahead if it is hidden."""
    return AHEAD if cue.target_deg is None else cue.target_deg


class LearningModel(Learner):
    """A learner with a name and parameters, which can be simulated and fitted.

    States are in the hand's terms: degrees from the target, counter-clockwise positive.
    """

    name: ClassVar[str]
    parameters: ClassVar[tuple[Parameter, ...]]
    needs: ClassVar[tuple[str, ...]]  # the trial columns without which it cannot be fitted
    family: ClassVar[str]  # chooses the code in rig.fit.families that fits it
    file: ClassVar[Path | None] = None  # the lab's own file from which it was loaded

    def __init__(self, seed: int = 0, **values: float) -> None:
        self.values = self.complete(values)
        self.random = Random(seed)
        self._last_cue_s: float | None = None
        self.begin()

    def begin(self) -> None:
        """Set the states of someone new to the task."""

    def left_hand(self) -> Learner:
        """The learner that moves the left hand. It draws other noise than the right hand does."""
        is_new = self._left_hand is None
        left = super().left_hand()
        if is_new and isinstance(left, LearningModel):
            left.random.seed(left.random.random())
        return left

    @classmethod
    def parameter(cls, name: str) -> Parameter:
        """Find a parameter by its name."""
        known = {parameter.name: parameter for parameter in cls.parameters}
        if name not in known:
            raise InputError(f"'{cls.name}' has no parameter '{name}'.", suggest(name, known))
        return known[name]

    @classmethod
    def complete(cls, given: Mapping[str, float]) -> dict[str, float]:
        """Check these values, and add the defaults of the other parameters."""
        for name, value in given.items():
            known = cls.parameter(name)
            if not known.low <= value <= known.high:
                hint = f"Keep it from {known.low:g} to {known.high:g}."
                raise InputError(f"{cls.name}'s {name} cannot be {value:g}.", hint)
        return {p.name: given.get(p.name, p.default) for p in cls.parameters}

    def draw(self, sd_name: str) -> float:
        """Draw Gaussian noise whose SD is the parameter of this name."""
        return self.random.gauss(0, self.values[sd_name])

    def seconds_since_last(self, cue: Cue) -> float:
        """The time from the last cue to this one. Call it once for each cue."""
        last_s, self._last_cue_s = self._last_cue_s, cue.t_s
        return 0.0 if last_s is None else cue.t_s - last_s


class Observation(NamedTuple):
    """One reach of the data that are fitted. What is not known, or does not apply, is None."""

    hand: float | None  # in degrees from the target
    seen: bool  # whether a cursor was seen
    offset: float  # the angle from the hand to the cursor, such as a rotation, unless it is clamped
    clamp: float | None  # a clamped cursor's angle from the target
    rewarded: float | None  # 1 after a reward, and 0 after a failure
    score: float | None
    task_error: float | None  # the angle from the target, as it was last shown, to the cursor
    new_day: bool  # whether a night lies between the last reach and this one


class Filtered(LearningModel):
    """A model that is fitted by its own prediction of each trial, which `expect` gives.

    Data do not show a model's states, so `expect` estimates them from the trials so far. That is
    called filtering, as in a Kalman filter.
    """

    family = "filtered"
    states: ClassVar[tuple[str, ...]]  # the columns that `expect` adds to states.csv
    # The states before the first trial. They are fitted too, if the data begin after some learning
    # has taken place. `expect` then finds them in `values`.
    first_states: ClassVar[tuple[Parameter, ...]] = ()

    @staticmethod
    @abstractmethod
    def expect(
        values: Mapping[str, float], trials: Sequence[Observation]
    ) -> Iterator[tuple[float, ...]]:
        """Predict each trial from those before it, given the parameters' `values`.

        Yield a tuple for each trial: the hand's mean, its variance, and then each of `states`.
        """
