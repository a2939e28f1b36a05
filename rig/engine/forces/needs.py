"""What a session asks of a rig's motors, worked out before it starts.

`force_needs` rehearses the schedule, and describes each trial as one or more `Demand`s: the force
fields that act, and the reach that is made in them. A force that an event sets within a trial is
looked at as if it were a trial of its own. `ForceNeeds.refuse` then checks the demands against a
rig's limits. Mistakes that no rig could put right are refused on the way.

Of a `force`, the `load` is a constant force, the `guide` has the robot carry the hand to a point,
and the `ramp` is the time that the force takes to come in full. A channel's `reference_curl` is
the curl field whose learning it measures, and `viscous` is a 2 by 2 matrix that acts on velocity.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from math import ceil, cos, radians, sin
from typing import NamedTuple

from rig.engine.forces.resting import (
    SOONEST_REACTION_S,
    TIMED_FROM_LEAVING,
    outcome_depends_on_leaving,
    refuse_event_at_rest,
    refuse_push_at_rest,
)
from rig.engine.forces.spec import Force, Line, fields_of, guide_of, phases_of
from rig.engine.forces.usage import has_forces, returns_by_robot
from rig.engine.hands import ONE_HAND_NAME
from rig.engine.reach.layout import first_index, targets_of
from rig.engine.reach.spec import usual_times
from rig.errors import InputError, Place
from rig.forces.feasible import OrdinaryReach, force_needed, refuse_infeasible
from rig.forces.fields import DEFAULT_RAMP_S, XY, ForceField, Guide
from rig.forces.limits import Limits
from rig.paradigm import midtrial
from rig.paradigm.entries import names_read
from rig.paradigm.model import ParadigmFile
from rig.paradigm.rehearsal import rehearsal_steps
from rig.paradigm.schedule import Schedule
from rig.paradigm.scope import Conditions
from rig.paradigm.settings import Settings
from rig.paradigm.trial import Trial
from rig.paradigm.two_hand_trial import SideTrial, TwoHandTrial

# Opposite curl fields count as interleaved if they change sign after fewer than this many trials on
# average, or more than this many times in all.
BLOCK_TRIALS = 5
MOST_REVERSALS = 3
TIMES_TRIED = 9  # a force that an event varies with time is checked at this many times


class Demand(NamedTuple):
    """Forces that one hand meets in an ordinary reach.

    It is `optional` if it only carries the hand back to the start, and the paradigm allows a ring
    on the screen to lead the hand there instead.
    """

    hand: str
    fields: tuple[ForceField, ...]
    reach: OrdinaryReach
    optional: bool = False


@dataclass
class ForceNeeds:
    """Each distinct demand of a session on the motors, with its file and line in the paradigm."""

    demands: dict[Demand, Place] = field(default_factory=dict)

    @property
    def cap_n(self) -> int:
        """The least `max_force` with which no force is cut in an ordinary reach."""
        forces = [force_needed(demand.fields, demand.reach) for demand in self.demands]
        return ceil(max(forces, default=0))

    @property
    def is_optional(self) -> bool:
        """Whether the session also runs on a rig with no motors."""
        return all(demand.optional for demand in self.demands)

    def refuse(self, motors: Mapping[str, Limits], rig_name: str) -> None:
        """Raise InputError for the first force that these motors cannot give."""
        for demand, place in self.demands.items():
            limits = motors.get(demand.hand)
            if limits is None and not demand.optional:
                whose = "" if demand.hand == ONE_HAND_NAME else f" for the {demand.hand} hand"
                hint = "Use a rig file that has 'motors'."
                if place.setting == "return_guide":
                    hint = "Write 'robot_or_ring', or use a rig file that has 'motors'."
                problem = f"This needs a robot, and the rig '{rig_name}' has no motors{whose}."
                raise InputError(problem, hint, place)
            try:
                if limits:
                    refuse_infeasible(demand.fields, demand.reach, limits)
            except InputError as error:
                raise error.at(place) from None


def uses_motors(paradigm: ParadigmFile) -> bool:
    """Whether any trial may have a force, or have the robot carry the hand back to the start."""
    return has_forces(paradigm) or returns_by_robot(paradigm)


class _HandTrial(NamedTuple):
    """One hand's part in a rehearsed trial."""

    hand: str
    settings: Settings
    trial: Trial
    # The rest is filled in only if an event within the trial has set the force.
    set_at: Place | None = None  # where that event is written
    pulse_s: float | None = None  # how long it lasts, if it says
    cause: str | None = None  # the moment that sets it off, such as 'go'
    wait_s: float = 0.0  # how long after that moment the force has this value

    def place(self, name: str) -> Place:
        """Where in the paradigm this hand's setting of that name is written."""
        if self.set_at and name == "force":
            return self.set_at
        written = self.trial.scope.written  # the trial's settings, as the paradigm writes them
        value = written.get(f"{self.hand}_{name}") or written.get(name)
        # A setting that is left at its default is blamed on the trial's step of the schedule.
        return (value or self.trial.scope.active_step.step).place._replace(setting=name)

    @property
    def force(self) -> Force:
        return self.settings["force"] or {}

    @property
    def reads_its_times(self) -> bool:
        """Whether an expression, such as the score, reads the reaction or the movement time."""
        written = self.trial.scope.written.values()
        names = (name for value in written for name in names_read(value))
        return any(name.endswith(TIMED_FROM_LEAVING) for name in names)

    @property
    def line(self) -> Line:
        """The start and the first target, in the rig's frame."""
        x, y = start = self.settings["start"]
        to_x, to_y = targets_of(self.settings)[first_index(self.settings)].position
        return start, (x + to_x, y + to_y)


def _rehearsed(paradigm: ParadigmFile, conditions: Conditions) -> Iterator[_HandTrial]:
    """Go through the schedule, and give each hand's part in each trial that can have a force."""
    for item in rehearsal_steps(Schedule(paradigm, conditions), None):
        if isinstance(item, Trial) and item.task.takes("force"):
            hands: Mapping[str, Trial] = {ONE_HAND_NAME: item}
            if isinstance(item, TwoHandTrial):
                hands = item.sides or {item.hand: item}  # `sides` is empty if only one hand moves
            for hand, trial in hands.items():
                yield _HandTrial(hand, trial.settings, trial)


def _rehearsed_with_events(paradigm: ParadigmFile, conditions: Conditions) -> Iterator[_HandTrial]:
    """Each hand's part in each trial, followed by a copy for each force that its events set."""
    for hand_trial in _rehearsed(paradigm, conditions):
        yield hand_trial
        yield from _with_each_events_force(hand_trial)


def first_curl(
    paradigm: ParadigmFile, conditions: Conditions, hand: str | None = None, any_field: bool = False
) -> float | None:
    """The first curl that this hand meets, on whichever day that is. By default, any hand counts.

    A hand that never meets one gets the other's, since its channels can only probe what transfers.
    With `any_field`, a viscous matrix that pushes sideways counts as a curl of its size.
    """
    if not has_forces(paradigm):
        return None
    of_other_hand = None
    for day in range(1, (paradigm.days or 1) + 1):
        with suppress(InputError):  # a later day may look back on results that are not there yet
            for hand_trial in _rehearsed_with_events(paradigm, replace(conditions, day=day)):
                curl: float | None = hand_trial.force.get("curl")
                if not curl and any_field and hand_trial.force.get("viscous"):
                    (xx, xy), (yx, yy) = hand_trial.force["viscous"]
                    # Each of these terms pushes sideways for some direction of movement.
                    curl = max(xy, -yx, (xx - yy) / 2, key=abs)
                if curl and hand in (None, hand_trial.hand):
                    return curl
                of_other_hand = of_other_hand or curl or None
    return of_other_hand


def force_needs(paradigm: ParadigmFile, conditions: Conditions) -> ForceNeeds:
    """Rehearse a session for its forces. Raises InputError for those that no rig could give."""
    needs = ForceNeeds()
    if not uses_motors(paradigm):
        return needs
    trials = list(_rehearsed_with_events(paradigm, conditions))
    curls = _curls_of(trials)
    strongest = max(map(abs, [*curls, first_curl(paradigm, conditions) or 0.0]))
    # A hand's channels probe its own fields or, if it has none, those of the other hand.
    interleaved = {
        hand: _are_interleaved(_curls_of(each for each in trials if each.hand == hand) or curls)
        for hand in {hand_trial.hand for hand_trial in trials}
    }
    for hand_trial in trials:
        channel = hand_trial.force.get("channel")
        if channel and interleaved[hand_trial.hand] and "reference_curl" not in channel:
            problem = "Opposite fields are interleaved, so this channel could probe either."
            hint = "Give the channel a 'reference_curl': the field that its cue stands for."
            raise InputError(problem, hint, hand_trial.place("force"))
        _refuse_slow_ramp(hand_trial)
        _refuse_push_at_rest(hand_trial)
        for demand, name in _demands(hand_trial, strongest):
            if demand not in needs.demands:
                needs.demands[demand] = hand_trial.place(name)
    return needs


def _with_each_events_force(hand_trial: _HandTrial) -> Iterator[_HandTrial]:
    """A copy of the trial for each event that sets a force, with that force in its settings."""
    trial, scope = hand_trial.trial, hand_trial.trial.scope
    shares_cursor = isinstance(trial, SideTrial) and trial.whole.cursors == "shared"
    if shares_cursor and f"{hand_trial.hand}_force" in scope.written:
        return  # such a hand keeps its own force, whatever an event sets
    for event in trial.events:
        # An event's `paths` say which setting, or part of one, each of its keys changes.
        keys = [key for key, path in event.paths.items() if path[0] == "force"]
        if not keys:
            continue
        with suppress(midtrial.NoResult):  # the event needs a result that a rehearsal lacks
            pulse_s = midtrial.work_out(scope, event, "for")
            wait_s = midtrial.work_out(scope, event, "wait") or 0.0
            _, movement_s = usual_times(hand_trial.settings)
            lasts_s = pulse_s or movement_s
            for step in range(TIMES_TRIED if event.moving else 1):  # `moving`: it varies with time
                t = lasts_s * step / (TIMES_TRIED - 1)
                changes = [(event.paths[k], midtrial.work_out(scope, event, k, t=t)) for k in keys]
                settings = {
                    **hand_trial.settings,
                    **midtrial.changed_settings(hand_trial.settings, changes),
                }
                place = event.values[keys[0]].place
                changed = hand_trial._replace(settings=settings, set_at=place, pulse_s=pulse_s)
                changed = changed._replace(cause=event.cause, wait_s=wait_s + t)
                if changed.force.get("guide") not in (None, hand_trial.force.get("guide")):
                    hint = "Give it under the trial's own 'force', with 'during'."
                    raise InputError("An event cannot begin a guide.", hint, changed.place("force"))
                yield changed


def _refuse_slow_ramp(hand_trial: _HandTrial) -> None:
    """Refuse a force that would be over, or the reach over, before it had come in full."""
    ramp_s = hand_trial.force.get("ramp", DEFAULT_RAMP_S)
    takes = f"This force takes {1000 * ramp_s:g} ms to come"
    if hand_trial.pulse_s and hand_trial.pulse_s < ramp_s:
        problem = (
            f"{takes} and lasts {1000 * hand_trial.pulse_s:g} ms, so it would never act in full."
        )
        raise InputError(
            problem, "Give it a shorter 'ramp', such as 10 ms.", hand_trial.place("force")
        )
    # A load may grow slowly on purpose. But the trial's columns assume that a curl or a channel has
    # acted at its full strength.
    is_measured = hand_trial.force.get("curl") or hand_trial.force.get("channel")
    acts_before_go = {"home", "hold", "preview"}.intersection(phases_of(hand_trial.force))
    begins_at_go = hand_trial.set_at is None and not acts_before_go
    if is_measured and begins_at_go and ramp_s > sum(usual_times(hand_trial.settings)):
        problem = f"{takes}, and an ordinary reach is over by then."
        hint = "Shorten 'ramp', or begin the force sooner with 'during'."
        raise InputError(problem, hint, hand_trial.place("force"))


def _refuse_push_at_rest(hand_trial: _HandTrial) -> None:
    """Refuse a force that would push the waiting hand, and be taken for the person's own reach."""
    if not (hand_trial.force.get("load") or hand_trial.force.get("channel") or hand_trial.set_at):
        return
    # An event that comes after the quickest reaction is assumed to find the hand already moving. It
    # is refused only if an expression reads the reaction or movement time, which might be missing.
    changes_outcome = (
        outcome_depends_on_leaving(hand_trial.settings) and hand_trial.wait_s < SOONEST_REACTION_S
    )
    if not (changes_outcome or hand_trial.reads_its_times):
        return
    try:
        if hand_trial.set_at is None:
            refuse_push_at_rest(hand_trial.settings, hand_trial.line)
        else:
            scheduled = hand_trial.trial.settings["force"] or {}
            refuse_event_at_rest(scheduled, hand_trial.force, hand_trial.cause)
    except InputError as error:
        raise error.at(hand_trial.place("force")) from None


def _adapted_end(hand_trial: _HandTrial) -> XY:
    """Where the hand of a person who has learnt the trial's rotation and gain ends."""
    settings = hand_trial.settings
    (x, y), (to_x, to_y) = hand_trial.line
    if settings["clamp"] is not None or settings["mirror"] is not None:
        return to_x, to_y
    turn = 0.0 if hand_trial.force.get("channel") else -radians(settings["rotation"] or 0.0)
    gain = settings["gain"] or 1.0
    if settings["ends_by"] == "distance":  # that is the hand's distance, whatever the cursor does
        gain = 1.0
    if turn == 0 and gain == 1:
        return to_x, to_y
    out_x, out_y = (to_x - x) / gain, (to_y - y) / gain
    return x + out_x * cos(turn) - out_y * sin(turn), y + out_x * sin(turn) + out_y * cos(turn)


def _demands(hand_trial: _HandTrial, strongest_curl: float) -> Iterator[tuple[Demand, str]]:
    """The trial's demands, each with the setting that makes it."""
    settings, line = hand_trial.settings, hand_trial.line
    learnt_curl = (hand_trial.force.get("channel") or {}).get("reference_curl", strongest_curl)
    _, movement_s = usual_times(settings)
    reach = OrdinaryReach(*line, movement_s, learnt_curl, acts_at_start=hand_trial.set_at is None)
    fields, guide = fields_of(hand_trial.force, line), guide_of(hand_trial.force, line)
    if guide:
        fields += (guide,)
    if fields:
        yield Demand(hand_trial.hand, fields, reach), "force"
        if guide is None:  # once the person has adapted, the hand may reach somewhere else
            adapted_reach = reach._replace(end=_adapted_end(hand_trial))
            yield Demand(hand_trial.hand, fields, adapted_reach), "force"
    if settings["return_guide"] in ("robot", "robot_or_ring"):
        home = Guide(reach.start, settings["return_time"])
        optional = settings["return_guide"] == "robot_or_ring"
        yield Demand(hand_trial.hand, (home,), reach, optional), "return_guide"


def _curls_of(trials: Iterable[_HandTrial]) -> list[float]:
    """The curls of those of these trials that have one."""
    return [hand_trial.force["curl"] for hand_trial in trials if hand_trial.force.get("curl")]


def _are_interleaved(curls: list[float]) -> bool:
    """Whether fields of opposite sign take turns, as opposed to following in a few blocks."""
    reversals = sum(a * b < 0 for a, b in pairwise(curls))
    short_runs = len(curls) < BLOCK_TRIALS * (reversals + 1)
    return reversals > MOST_REVERSALS or (reversals > 1 and short_runs)
