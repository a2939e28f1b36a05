"""Rehearse events and questions, to find before the start what would fail in mid-session.

`rehearsal` calls this for each made-up trial or pause. Every value of its events and questions is
computed, and most results are thrown away: the point is that a mistake raises its error now. What
is kept is what the session `Needs` of the rig, and the extent of each target that an event moves,
which is the rectangle that must fit on the screen.

An event's chain is the events that lead to it by `after`, from the first to itself.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from random import Random

from rig.errors import InputError, Place
from rig.paradigm import midtrial
from rig.paradigm.events import TrialEvent, chain_to
from rig.paradigm.history import Row
from rig.paradigm.questions import ParticipantQuestion
from rig.paradigm.region_checks import LARGEST_SCREEN_M
from rig.paradigm.scope import Scope
from rig.paradigm.settings import Extent
from rig.paradigm.trial import Trial
from rig.paradigm.within_trial import AFTER_MOVEMENT

ANSWER_S = 2.0  # allowed for each question
_TIMES_TRIED = 5  # how many values of the time `t` are tried, for an event that changes with it


@dataclass
class Needs:
    """What a session's events and questions need of a rig, each with the place that asks for it."""

    markers: dict[tuple[str, int], Place] = field(default_factory=dict)  # by device and code
    answer_keys: dict[str, Place] = field(default_factory=dict)


def rehearse_questions(
    scope: Scope, questions: Sequence[ParticipantQuestion], row: Row, random: Random, needs: Needs
) -> float:
    """Put made-up answers into the row. Returns the seconds that they take."""
    seconds = 0.0
    for question in questions:
        needs.answer_keys |= dict.fromkeys(question.keys_needed(), question.place)
        midtrial.bring_up_to_date(scope, question, row)
        with suppress(midtrial.NoResult):
            if not midtrial.work_out(scope, question, "when", True):
                continue
            for key in ("text", "show", "timeout"):
                midtrial.work_out(scope, question, key)
            # `simulate` is a simulated participant's answer. `nearest` refuses an impossible one.
            with suppress(midtrial.NoResult):
                if (wanted := midtrial.work_out(scope, question, "simulate")) is not None:
                    question.nearest(wanted)
            # A random answer, whatever `simulate` says, since a person may give any.
            row[question.name] = question.answer_at(random.random())
            row[f"{question.name}_time_s"] = ANSWER_S
            seconds += ANSWER_S
    return seconds


def rehearse_events(trial: Trial, row: Row, needs: Needs, *, late: bool) -> Iterator[Extent]:
    """Fire the events that come before the outcome or, if `late`, those after the movement's end.

    This yields what must fit on the screen while each is in force.
    """
    events = trial.events
    # An event comes after those that it waits for.
    for event in sorted(events, key=lambda event: len(chain_to(event, events))):
        chain = chain_to(event, events)
        is_late = chain[0].cause in AFTER_MOVEMENT
        if is_late != late:
            continue
        if len(chain) > 1 and row[f"{chain[-2].name}_s"] is None:
            continue  # the event that it waits for has not fired
        with suppress(midtrial.NoResult):
            yield from _fire(trial, event, row, needs)


def _fire(trial: Trial, event: TrialEvent, row: Row, needs: Needs) -> Iterator[Extent]:
    """Work out all of one event's values, and yield the extent of any target that it moves."""
    scope, settings = trial.scope, trial.settings
    midtrial.bring_up_to_date(scope, event, row)
    wait_s = midtrial.work_out(scope, event, "wait", 0.0)
    midtrial.work_out(scope, event, "at_radius")
    if not midtrial.work_out(scope, event, "when", True):
        return
    midtrial.work_out(scope, event, "sound")
    for output_and_code in midtrial.work_out(scope, event, "marker", {}).items():
        needs.markers.setdefault(output_and_code, event.values["marker"].place)
    movement_s = trial.task.expected_s(settings) - settings["hold"] - settings["feedback_time"]
    lasts_s = min(midtrial.work_out(scope, event, "for") or movement_s, max(movement_s, 0.0))
    # What it sets and shows is `lasting`. Of that, what follows the time or the hand is `moving`.
    for index in range(_TIMES_TRIED if event.moving else 1):
        t = lasts_s * index / (_TIMES_TRIED - 1)
        values = {key: midtrial.work_out(scope, event, key, t=t) for key in event.lasting}
        changed = midtrial.changed_settings(settings, midtrial.changes_of(event, values))
        if any(name.startswith(("target", "distance")) for name in changed):
            new_settings = settings | changed
            # Work out the settings that follow from these, as if there were no earlier trial.
            new_settings |= trial.task.derive(new_settings, new_settings, lambda column: None)
            extent = trial.task.extent(new_settings, trial.compute_setting)
            if max(map(abs, extent)) > LARGEST_SCREEN_M:
                problem = "This puts the target off any screen, over 1 m from the rig's start."
                raise InputError(problem, "Check its units.", event.place)
            yield extent
    if event.name:
        row[f"{event.name}_s"] = row["go_s"] + wait_s


def refuse_lost_answers(
    scope: Scope,
    questions: Sequence[ParticipantQuestion],
    answers: Row,
    asked: dict[tuple[int, str], Place],
) -> None:
    """Refuse a pause's answer that would replace an earlier one in the table of trials.

    `asked` holds where each question so far was asked, by its trial and name. This pause's
    questions are added to it.
    """
    trial = max(scope.trial - 1, 1)  # the one before the pause, or else the first
    for question in questions:
        if question.name not in answers:
            continue
        if first := asked.get((trial, question.name)):
            problem = (
                f"The question '{question.name}' is asked again, and the row of trial {trial} can "
                f"hold only one of the two answers. It was first asked at {first}."
            )
            hint = "Give each question a name of its own. To ask after each trial, put 'ask' on it."
            raise InputError(problem, hint, question.place)
        asked[trial, question.name] = question.place
