"""State-space models: the aim is a sum of states, each of which forgets and learns from the error.

A model lists its *processes*. A process is one rule of forgetting and learning, such as the slow or
the fast one of the two-rate model. The base class `Linear` simulates any such list. So that
learning can generalise only in part, it keeps a state of each process for each target direction and
for each contextual cue, which is the target's colour. The classes below it are the built-in models.

There are two kinds of noise. Motor noise affects one reach only. Planning noise stays: it adds up
to the *drift*, which fades as the slowest process does.

The arguments of a `Parameter` are its name, default, lowest value, highest value and description.
A fit begins its search from the values in `starts`, and holds a parameter that has none. It keeps a
parameter `below` the one named, and fits one with `needs_several` only if the data have several of
those. `noise` and `overnight` make parameters too, from a name, a default and a description. Any
further arguments of `noise` are its `starts`.

The class `Cue` is all that a learner sees before a reach, and `Seen` is what it sees of the result.
"""

from abc import abstractmethod
from collections.abc import Mapping
from math import e, exp, inf
from typing import Any, ClassVar, NamedTuple

from rig import angles
from rig.models.learner import Cue, Seen
from rig.models.model import NIGHT_S, LearningModel, Parameter, noise, overnight, target_of

_YEAR_S = 3.2e7
RETENTION = Parameter(
    "retention", 0.98, 0, 1, "The share of the state that outlasts a trial.", starts=(0.9, 0.995)
)
OVERNIGHT = overnight("overnight", 1, "The share of the state that survives a night.")
MOTOR_NOISE = noise("noise", 1.5, "The SD of motor noise, which the cursor shows.", 1.0)
PLANNING_NOISE = noise(
    "planning_noise", 0.0, "The SD of the state's own drift in one trial.", 0.1, 0.4
)
WIDTH = Parameter(
    "width",
    inf,
    0,
    inf,
    "The SD of the Gaussian that spreads learning over target directions.",
    starts=(30,),
    unit="deg",
    needs_several="targets",
)
CUE_TRANSFER = Parameter(
    "cue_transfer",
    1,
    0,
    1,
    "The share of learning that passes to other cues, or colours.",
    starts=(0.5,),
    needs_several="cues",
)
_CORNER_SHARPNESS = 8  # the higher this power, the less `cut_off` rounds its corner


def cut_off(error: Any, limit: Any) -> Any:
    """Clip an error to plus or minus `limit`, with rounded corners: a fit needs a smooth slope."""
    power = _CORNER_SHARPNESS
    return error * limit / (error**power + limit**power + 1e-100) ** (1 / power)


class Process(NamedTuple):
    """A rule by which a state x changes: x = keep * x - rate * error.

    A fit passes arrays in place of numbers, to try many values at once.
    """

    name: str
    keep: Any  # the retention over one trial, or over one second if the model is `timed`
    rate: Any
    cue_transfer: Any  # the share of its learning that passes to other colours of target


# What tells one state from another: its process, its colour and its direction. The colour or the
# direction is None where it makes no difference.
StateKey = tuple[Process, str | None, int | None]


class Linear(LearningModel):
    """The base class of models that are a list of processes.

    Learning may generalise in part to other directions (`width`) and colours (`cue_transfer`).
    """

    family = "linear"  # chooses the code in rig.fit.families that fits it
    # The columns of data that a fit must have.
    needs: ClassVar[tuple[str, ...]] = ("hand_angle_deg", "rotation_deg")
    timed: ClassVar[bool] = False  # whether it forgets with time, and not with trials

    @staticmethod
    @abstractmethod
    def processes(values: Mapping[str, Any]) -> list[Process]:
        """List the processes. The slowest comes first: planning noise fades as it does."""

    @classmethod
    def kept_overnight(cls, values: Mapping[str, Any], process: Process, seconds: float) -> Any:
        """The share of a state that survives a night of this length.

        In a `timed` model, this share replaces the usual forgetting with time. In the others, it
        is applied on top of the forgetting and learning of the day's last trial. The parameter
        `overnight` serves every process that has no `overnight_NAME` of its own.
        """
        if (own := f"overnight_{process.name}") in values:
            return values[own]
        return values["overnight"] * process.keep**seconds if cls.timed else values["overnight"]

    @staticmethod
    def first_state_of(process: Process) -> tuple[str, float]:
        """Where a fit gets this process's state before the first trial.

        Returns the name of a parameter, and the share of its value that this process takes.
        """
        return f"start_{process.name}", 1.0

    @staticmethod
    def largest_clamped_error(values: Mapping[str, Any]) -> Any:
        """The size at which the error of a clamp is cut off, or None if it is not."""
        return None

    def begin(self) -> None:
        """Begin with no state."""
        self._processes = self.processes(self.values)
        self._states: dict[StateKey, float] = {}
        self._drift = 0.0
        self._has_reached = False  # whether a reach has been made since the states last changed
        self._error = 0.0  # of that reach
        self._active: list[StateKey] = []  # the states that learn from that error
        # For each error seen so far, the hand's direction when it was first seen.
        self._hand_at_error: dict[float, float] = {}

    def aim(self, cue: Cue) -> float:
        """Aim at the target, plus the states, the drift and motor noise."""
        # The last error is taken in only now, when the time since then is known.
        self._forget_and_learn(self.seconds_since_last(cue))
        direction = self._direction_of(cue)
        self._active = [
            (process, None if process.cue_transfer == 1 else cue.color, direction)
            for process in self._processes
        ]
        for key in self._active:
            self._states.setdefault(key, 0.0)
        return target_of(cue) + (self._state_at(cue) + self._drift) + self.draw("noise")

    def _direction_of(self, cue: Cue) -> int | None:
        """The target's direction in whole degrees, or None if learning is the same everywhere."""
        return None if self.values["width"] == inf else round(target_of(cue)) % 360

    def _state_at(self, cue: Cue) -> float:
        """The adaptation, in degrees, that all the states together give at this cue's target."""
        direction = self._direction_of(cue)
        return sum(
            self._generalisation(*key, cue.color, direction) * value
            for key, value in self._states.items()
        )

    def learn(self, seen: Seen) -> None:
        """Keep the error, from which the states learn at the start of the next reach."""
        self._has_reached, self._error = True, seen.error_deg or 0.0
        limit = self.largest_clamped_error(self.values)
        if limit is not None and self._is_clamped(seen):
            self._error = cut_off(seen.error_deg, limit)

    def _is_clamped(self, seen: Seen) -> bool:
        """Whether the cursor seems to be clamped, which a learner is never told.

        It does if the very same error was seen before, with the hand in another direction.
        """
        if seen.error_deg is None:
            return False
        hand_then = self._hand_at_error.setdefault(round(seen.error_deg, 7), seen.hand_deg)
        return abs(hand_then - seen.hand_deg) > 1e-6

    def _generalisation(
        self,
        process: Process,
        learned_color: str | None,
        learned_direction: int | None,
        color: str,
        direction: int | None,
    ) -> float:
        """The share of what was learned with one colour and direction that shows with another."""
        share: float = 1.0 if learned_color in (None, color) else process.cue_transfer
        if direction is None or learned_direction is None or direction == learned_direction:
            return share
        if not self.values["width"]:
            return 0.0
        widths_apart = angles.wrap(direction - learned_direction) / self.values["width"]
        return share * exp(-widths_apart * widths_apart / 2)

    def _forget_and_learn(self, seconds: float) -> None:
        """Forget for one trial, or for these seconds, and learn from the last error."""
        retentions = {}  # for each process, the share of its states that is retained
        night_shares = {}  # and a further share, which is 1 unless a night has passed
        for process in self._processes:
            retentions[process] = process.keep if self._has_reached else 1.0
            night_shares[process] = 1.0
            if self.timed:
                retentions[process] = process.keep ** max(seconds, 0.0)
            if seconds > NIGHT_S:
                kept = self.kept_overnight(self.values, process, seconds)
                if self.timed:
                    retentions[process] = kept
                else:
                    night_shares[process] = kept
        for key, state in self._states.items():
            process = key[0]
            error = self._error if key in self._active else 0.0
            next_state = retentions[process] * state - process.rate * error
            self._states[key] = night_shares[process] * next_state
        if self.values["planning_noise"]:
            slowest = self._processes[0]
            self._drift *= retentions[slowest] * night_shares[slowest]
            self._drift += self.draw("planning_noise") if self._has_reached else 0.0
        self._has_reached, self._error = False, 0.0


class StateSpace(Linear):
    """One state, with planning and execution noise (van der Vliet et al. 2018)."""

    name = "state-space"
    parameters: ClassVar[tuple[Parameter, ...]] = (
        RETENTION,
        Parameter("rate", 0.15, 0, 1, "The share of the error corrected.", starts=(0.02, 0.2)),
        MOTOR_NOISE,
        PLANNING_NOISE,
        WIDTH,
        CUE_TRANSFER,
        OVERNIGHT,
        Parameter("clamp_limit", inf, 0, inf, "The most that a clamp can move it.", unit="deg"),
    )

    @staticmethod
    def processes(values: Mapping[str, Any]) -> list[Process]:
        """List its one process."""
        return [Process("state", values["retention"], values["rate"], values["cue_transfer"])]

    @staticmethod
    def largest_clamped_error(values: Mapping[str, Any]) -> Any:
        """The constant error under which the state would level off at `clamp_limit`."""
        if values["clamp_limit"] == inf:
            return None
        return values["clamp_limit"] * (1 - values["retention"]) / (values["rate"] + 1e-12)


class TwoRate(Linear):
    """A slow and a fast state (Smith, Ghazizadeh and Shadmehr 2006)."""

    name = "two-rate"
    parameters = (
        Parameter(
            "retention_slow", 0.992, 0, 1, "The slow state's retention.", starts=(0.98, 0.998)
        ),
        Parameter(
            "rate_slow",
            0.02,
            0,
            1,
            "The slow state's rate.",
            starts=(0.01, 0.06),
            below="rate_fast",
        ),
        Parameter(
            "retention_fast",
            0.59,
            0,
            1,
            "The fast state's retention.",
            starts=(0.5, 0.9),
            below="retention_slow",
        ),
        Parameter("rate_fast", 0.21, 0, 1, "The fast state's rate.", starts=(0.1, 0.4)),
        MOTOR_NOISE,
        PLANNING_NOISE,
        WIDTH,
        CUE_TRANSFER,
        overnight("overnight_slow", 1, "The share of the slow state that survives a night."),
        overnight("overnight_fast", 1, "The same for the fast state."),
    )

    @staticmethod
    def processes(values: Mapping[str, Any]) -> list[Process]:
        """List the slow and the fast process."""
        return [
            Process(
                speed, values[f"retention_{speed}"], values[f"rate_{speed}"], values["cue_transfer"]
            )
            for speed in ("slow", "fast")
        ]


class Timed(Linear):
    """A linear model that forgets with the time between trials."""

    needs = (*Linear.needs, "go_s")
    timed = True


class TimeDecay(Timed):
    """A fast state, and a slow one for each cue, which fade with time (Kim 2013, chapter 2)."""

    name = "time-decay"
    parameters: ClassVar[tuple[Parameter, ...]] = (
        Parameter(
            "tau_slow",
            1201,
            0.1,
            _YEAR_S,
            "The slow states' time constant.",
            starts=(5e2, 1e4),
            scale="log",
            unit="s",
        ),
        Parameter("rate_slow", 0.0525, 0, 1, "The slow states' rate.", starts=(0.01, 0.06)),
        Parameter(
            "tau_fast",
            51.4,
            0.1,
            _YEAR_S,
            "The fast state's time constant.",
            starts=(10, 80),
            scale="log",
            below="tau_slow",
            unit="s",
        ),
        Parameter("rate_fast", 0.16, 0, 1, "The fast state's rate.", starts=(0.1, 0.4)),
        MOTOR_NOISE._replace(default=3.0),
        PLANNING_NOISE,
        WIDTH,
        overnight("overnight_slow", 0, "The share of a slow state that a night does not fade."),
        overnight("overnight_fast", 0, "The same for the fast state."),
    )

    @staticmethod
    def processes(values: Mapping[str, Any]) -> list[Process]:
        """List the slow process, which belongs to one cue, and the fast one, which all share."""
        return [
            Process("slow", e ** (-1 / values["tau_slow"]), values["rate_slow"], 0),
            Process("fast", e ** (-1 / values["tau_fast"]), values["rate_fast"], 1),
        ]

    @staticmethod
    def kept_overnight(values: Mapping[str, Any], process: Process, seconds: float) -> Any:
        """The share that survives a night: one part is safe, and the rest fades with time."""
        safe = values[f"overnight_{process.name}"]
        return safe + (1 - safe) * process.keep**seconds


class TimeDecayInterference(TimeDecay):
    """A `TimeDecay` model in which each cue also drives the other cue's slow state.

    A cue has the weight 1 for its own state, and `interference` for the other. Kim's thesis (2013)
    calls that q.
    """

    name = "time-decay-interference"
    parameters = (
        *TimeDecay.parameters,
        Parameter(
            "interference",
            0,
            -1,
            1,
            "The thesis's q: the other cue's weight.",
            starts=(0,),
            needs_several="cues",
        ),
    )

    @staticmethod
    def processes(values: Mapping[str, Any]) -> list[Process]:
        """List the processes, with the interference written as a rate and a `cue_transfer`.

        The weights apply twice: when the two slow states learn, and when they are summed into the
        aim. With q for the interference, a cue therefore teaches itself by 1 + q², and the other
        cue by 2q.
        """
        slow, fast = TimeDecay.processes(values)
        own_weight = 1 + values["interference"] ** 2
        transfer = 2 * values["interference"] / own_weight
        return [slow._replace(rate=slow.rate * own_weight, cue_transfer=transfer), fast]


class MultiTimescale(Timed):
    """Thirty states for each cue, with time constants from 2 s to 92.6 h (Kim 2013, chapter 3)."""

    name = "multi-timescale"
    # The time constants in seconds, evenly spaced on a log scale.
    taus = tuple(2 * (92.6 * 3600 / 2) ** (k / 29) for k in range(30))
    parameters = (
        Parameter(
            "rate", 0.0487, 0, 0.5, "A state's rate is rate / tau^exponent.", starts=(0.01, 0.05)
        ),
        Parameter(
            "exponent",
            0.263,
            0,
            1.5,
            "How steeply the rate falls with the time constant tau, which is in seconds.",
            starts=(0.15, 0.4),
        ),
        MOTOR_NOISE._replace(default=3.0),
        PLANNING_NOISE,
        WIDTH,
        overnight("overnight_slow", 1, "Of what a night's decay leaves, the share that is kept."),
        overnight("overnight_fast", 0, "Of what a night's decay takes, the share that is kept."),
    )

    @staticmethod
    def processes(values: Mapping[str, Any]) -> list[Process]:
        """List a process for each time constant, the longest first."""
        return [
            Process(
                f"tau_{tau:.0f}s", e ** (-1 / tau), values["rate"] / tau ** values["exponent"], 0
            )
            for tau in reversed(MultiTimescale.taus)
        ]

    @staticmethod
    def kept_overnight(values: Mapping[str, Any], process: Process, seconds: float) -> Any:
        """The share that survives a night: some of what time leaves, and some of what it takes."""
        left = process.keep**seconds
        return values["overnight_slow"] * left + values["overnight_fast"] * (1 - left)

    @staticmethod
    def first_state_of(process: Process) -> tuple[str, float]:
        """The parameter that gives a process its first state, and the process's share of it.

        Thirty first states cannot be fitted, so each ten neighbours share one equally.
        """
        faster_states = sum(e ** (-1 / tau) < process.keep for tau in MultiTimescale.taus)
        return ("start_fast", "start_middle", "start_slow")[faster_states // 10], 0.1
