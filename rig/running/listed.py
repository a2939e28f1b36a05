"""Simulate reaches that come as a list in Python, and not from a paradigm file.

`rig.fit.simulate` uses this to take a learner through a table of trials. The reaches are put in a
paradigm that is made on the spot, whose one step takes each trial's settings from the list. That
goes through an ordinary dry run, so the learner sees exactly what the engine would show it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

from rig.engine.records import Event, Row
from rig.engine.registry import Paradigm
from rig.engine.stage import Timing
from rig.models.learner import Learner
from rig.paradigm.kinds import FLAG, Kind
from rig.paradigm.scope import Conditions, Scope
from rig.paradigm.values import Constant, Context, Value
from rig.running.dry import simulate_session
from rig.simulation.manner import Manner
from rig.simulation.participant import Participant

# A straight reach has the same angles on any clock, so this one has as few ticks as will do.
# A tick must still fall between the go cue and the hand's first move, or the reach is too early.
COARSE_TIMING = Timing(tick_s=0.25, frame_s=0.25, max_gap_s=1.0)
SESSION_TRIALS = 2000  # a longer list is run as several sessions, since a session has its limits


class ReachToSimulate(NamedTuple):
    """One reach to simulate. Its fields up to `report` are the reach task's settings.

    They have the values that the engine uses: angles are in degrees, and None means off.
    """

    target: float
    target_color: str
    rotation: float
    clamp: float | None
    mirror: float | None  # the direction of the axis about which the cursor is mirrored
    noise: tuple[float, float, float] | None  # this trial's offset of the cursor: angle, x and y
    feedback: str  # online, endpoint, path or none
    reward_zone: tuple[float, float] | None  # the lowest and highest rewarded cursor angle
    score: float | None  # the trial's points
    report: str | None  # 'before' or 'after': when the learner is asked for a direction
    no_aiming: bool  # whether the learner is told to go straight for the target
    t_s: float  # the time of the reach, as the learner is told it


def simulate_reaches(learner: Learner, reaches: Sequence[ReachToSimulate]) -> list[Row]:
    """Take a learner through these reaches, and return the engine's row for each."""
    rows: list[Row] = []
    for first in range(0, len(reaches), SESSION_TRIALS):
        part = reaches[first : first + SESSION_TRIALS]
        body = _ListedParticipant(learner, [reach.t_s for reach in part])
        rows += simulate_session(_paradigm_of(part), Conditions(0, {}), body, COARSE_TIMING)
    return rows


class _ListedParticipant(Participant):
    """A participant whose learner is told the listed times, and whose reaches are straight."""

    def __init__(self, learner: Learner, times_s: Sequence[float]) -> None:
        super().__init__(learner)
        self.manner = Manner()  # the plainest way to move: no curves, and no uneven timing
        self._times_s, self._trial = times_s, 1

    def notify(self, events: Sequence[Event]) -> None:
        super().notify(events)
        for event in events:
            if event.name == "trial_start":
                self._trial = event.trial

    def learner_time_s(self, t: float) -> float:
        return self._times_s[self._trial - 1]


@dataclass(frozen=True, eq=False)
class _ValuePerTrial(Value):
    """A setting's value that is looked up by the trial's number, and needs no checking."""

    values: Sequence[Any]

    def get(self, scope: Context) -> Any:
        assert isinstance(scope, Scope)
        return self.values[scope.trial - 1]


@cache
def _template() -> Paradigm:
    """A paradigm of one reach with no needless wait, whose rows have the column `no_aiming`.

    That is a named value which the reach task reads, to tell the learner not to aim.
    """
    step = {
        "trials": 1,
        "each": {"no_aiming": 0},
        "report": "before",
        "report_by": "pointer",
        "hold": None,
        "timeout": None,
        "feedback_time": f"{COARSE_TIMING.frame_s} s",
    }
    return Paradigm.from_dict({"schedule": [step]})


def _paradigm_of(reaches: Sequence[ReachToSimulate]) -> Paradigm:
    """A copy of the template that has these reaches as its trials."""
    template = _template()
    (step,) = template.root.children
    assert step.count is not None

    def per_trial(name: str, kind: Kind) -> Value:
        return _ValuePerTrial(kind, step.place, name, [getattr(reach, name) for reach in reaches])

    names = [name for name in ReachToSimulate._fields if name in template.settings]
    settings = {name: per_trial(name, template.settings[name].kind) for name in names}
    step = replace(
        step,
        count=Constant(step.count.kind, step.place, step.count.key, len(reaches)),
        each={"no_aiming": per_trial("no_aiming", FLAG)},
        settings=step.settings | settings,
    )
    # `templates` caches what a step's trials have in common, so the copy needs one of its own.
    return replace(template, root=replace(template.root, children=[step]), templates={})
