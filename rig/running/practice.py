"""Give a simulated participant the experience that a person would bring to a session.

A learner starts as a beginner, but a person on day 2 has done day 1, and a person whose session is
resumed has done its first trials. So the learner is first taken through those, in simulations that
are not stored. A stand-in that plays a `file` of recorded movements has nothing to learn.

A session's `Conditions` are its seed, its factor levels, its day and the earlier sessions' results.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from rig.engine.records import Event
from rig.errors import InputError, JobError
from rig.models.learner import Learner
from rig.paradigm.model import ParadigmFile
from rig.paradigm.scope import Conditions
from rig.running.dry import DAY_S, simulate_missing, simulate_session
from rig.running.plan import Plan
from rig.simulation.participant import Participant
from rig.simulation.stand_in import StandIn
from rig.store.rows import trial_rows


def after_earlier_days(
    stand_in: StandIn, paradigm: ParadigmFile, conditions: Conditions, add_to_earlier: bool
) -> StandIn:
    """Return the stand-in with a learner that has gone through the sessions before this one.

    With `add_to_earlier`, the simulated sessions that are not stored are added to
    `conditions.earlier`, where the paradigm's expressions can read their results with past().
    """
    if stand_in.file and not add_to_earlier:
        return stand_in
    learner = stand_in.make_learner(conditions.seed)
    if not add_to_earlier:
        copies = {name: list(sessions) for name, sessions in conditions.earlier.items()}
        conditions = replace(conditions, earlier=copies)
    simulate_missing(paradigm, conditions, learner)  # the learner does the stored days too
    return replace(stand_in, learner=learner, day_s=(conditions.day - 1) * DAY_S)


def after_finished_trials(stand_in: StandIn, plan: Plan) -> StandIn:
    """Return the stand-in of a resumed session, with a learner that has redone its finished trials.

    A learner that is given as an object, and not by name, is taken to have done them.
    """
    if stand_in.file or not isinstance(stand_in.learner, str):
        return stand_in
    rows = trial_rows(plan.events)
    stand_in = after_earlier_days(stand_in, plan.paradigm, plan.conditions, add_to_earlier=False)
    finished = sum(1 for row in rows if row["counted"])
    learner = stand_in.make_learner(plan.conditions.seed)
    # Whatever made the session fail will be met again, and reported, when it is resumed.
    with suppress(_CaughtUp, JobError, InputError):
        simulate_session(
            plan.paradigm, plan.conditions, _ParticipantWhoLeaves(learner, stand_in.day_s, finished)
        )
    return stand_in


class _CaughtUp(Exception):
    """The learner has done all the trials that it was to do."""


class _ParticipantWhoLeaves(Participant):
    """A participant who does some trials, and raises `_CaughtUp` at the go cue of the next.

    `day_s` is when this day begins on the learner's own clock.
    """

    def __init__(self, learner: Learner, day_s: float, trials: int) -> None:
        super().__init__(learner, day_s)
        self._trials = trials

    def notify(self, events: Sequence[Event]) -> None:
        super().notify(events)
        if any(event.name == "go" and event.trial > self._trials for event in events):
            raise _CaughtUp
