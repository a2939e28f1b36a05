"""Refuse an event that can never fire, or that sets what cannot change.

An event is accepted if it can work on any one of the trials that it is given to. `_EventCheck`
looks for obstacles on one set of similar trials, with a method for each sort of obstacle. A value
that is not certain beforehand is taken to allow the event. A *case* is one way in which the values
could turn out, such as one level of each factor on one day.

The module `events` describes how an event is written. Its `words` are its fields that are plain
names, such as `after`, and its `values` are those that may be computed. Its `cause` is what sets it
off: a moment, another event, or a passage (entering or leaving a region, or reaching a target). The
cause is None if `at_radius` sets it off. Its chain is the events that lead to it by `after`, from
the first to itself. Its `paths` say what it sets: `set: {targets.near.color: red}` has the path
('targets', 'near', 'color').
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import inf
from typing import Any

from rig.errors import InputError, suggest
from rig.paradigm.cancelling import HIDES
from rig.paradigm.cases import ComputedCase, NameRanges
from rig.paradigm.columns import LEADING_COLUMNS, RESULT_COLUMNS
from rig.paradigm.entries import Entries
from rig.paradigm.event_limits import END_DELAY_S, CertainEnd, certain_ends, smallest
from rig.paradigm.events import MOMENTS, TrialEvent, chain_to
from rig.paradigm.messages import MESSAGE_S, MESSAGES
from rig.paradigm.model import ParadigmFile
from rig.paradigm.phases import refuse_unknown_phases
from rig.paradigm.region_checks import (
    cursor_gets_to,
    hand_gets_as_far_as,
    item_names,
    region_called,
)
from rig.paradigm.settings import Settings, fault_names
from rig.paradigm.usage import SimilarTrials, similar_trials, true_in_some_case
from rig.paradigm.within_trial import AFTER_MOVEMENT, event_lists

# For each passage, the setting that lists the things which it may name.
_NAMED_IN = {"entering": "regions", "leaving": "regions", "reaching": "targets"}
# The settings that limit the time from the go cue to the attempt's outcome.
_AFTER_GO = ("timeout", "duration")
# Those that limit the time from other moments to the outcome. Any other cause has _AFTER_GO.
_UNTIL_OUTCOME = {"target_on": ("go_delay", *_AFTER_GO), "movement_end": (), "feedback": ()}
# Those that give the time from the outcome to the feedback.
_UNTIL_FEEDBACK = ("delay", "feedback_delay")


def refuse_impossible_events(paradigm: ParadigmFile) -> None:
    """Raise InputError at the first event that works on none of the trials that it is given to."""
    refuse_unknown_phases(paradigm)
    if not event_lists(paradigm):
        return
    can_fire: set[TrialEvent] = set()
    errors: dict[TrialEvent, InputError] = {}
    ranges = NameRanges(paradigm)
    for trials in similar_trials(paradigm):
        lists = trials.values["events"].walk() if "events" in trials.values else ()
        check = _EventCheck(ranges, trials)
        # A generator may choose among several lists of events. Each list is an `Entries`.
        for events in (part.entries for part in lists if isinstance(part, Entries)):
            ends = check.ends_among(events)
            for event in events:
                assert isinstance(event, TrialEvent)
                if event in can_fire:
                    continue
                if error := next(check.obstacles(event, events, ends), None):
                    errors.setdefault(event, error)
                else:
                    can_fire.add(event)
    for event, error in errors.items():
        if event not in can_fire:
            raise error


class _EventCheck:
    """A check of events on the trials of one step that have one trial type and one task.

    `values` holds the settings that are written for these trials. `ranges` knows which values the
    paradigm's named values and trial numbers can have. A method that refuses something only yields
    the error, since the event may still work on other trials.
    """

    def __init__(self, ranges: NameRanges, trials: SimilarTrials) -> None:
        self.ranges, self.paradigm, self.step = ranges, ranges.paradigm, trials.step
        self.task_name, self.values = trials.task_name, trials.values
        self.task = self.paradigm.tasks[trials.task_name]
        # A lab's task may have other phases, and a force may carry the hand in place of a movement.
        self.runs_normally = not self.task.is_lab_code and "force" not in self.values

    def ends_among(self, events: Sequence[Any]) -> list[CertainEnd]:
        """Return those of these events that are sure to end these trials."""
        if not self.runs_normally:
            return []
        causes = (None, *self.task.all_moments())
        return [end for end in certain_ends(events) if end.first.cause in causes]

    def obstacles(
        self, event: TrialEvent, events: Sequence[Any], ends: list[CertainEnd]
    ) -> Iterator[InputError]:
        """Yield an error for each thing that keeps this event from working on these trials.

        `events` are all those in its list, and `ends` are those of them that are sure to end the
        attempt.
        """
        yield from self._unknown_names(event, events)
        yield from self._unchangeable_settings(event)
        yield from self._hidden_by_clamp(event, events)
        yield from self._outcome_name_taken(event)
        chain = chain_to(event, events)
        yield from self._radius_not_reached(event, events)
        yield from self._never_passed(event)
        yield from self._ended_earlier(event, chain[0], ends)
        yield from self._too_late(event, chain, ends)
        yield from self._never_true(event)
        if "freeze_at" in event.words and not event.moving:
            problem = "'freeze_at' stops what moves with t or the hand, and nothing here does."
            yield InputError(problem, "Remove it.", event.place)
        causes = (link.cause or "" for link in chain)
        if event.words.get("until") in (event.name, *causes, *_moments_before(chain[0].cause)):
            problem = f"This event would be over as it begins, at '{event.words['until']}'."
            yield InputError(problem, "Name a later event or moment under 'until'.", event.place)

    def _can_be_true(self, test: Callable[[Settings], object]) -> bool:
        """Whether a test of a trial's settings can be true on any of these trials."""
        return true_in_some_case(test, self._case())

    def _case(self) -> ComputedCase:
        return ComputedCase(self.ranges, self.step, self.task, self.values)

    def _never_true(self, event: TrialEvent) -> Iterator[InputError]:
        """Refuse a `when` that is never true.

        An event that comes from a paradigm which this one extends passes, as it cannot be removed.
        """
        when = event.values.get("when")
        case = self._case()
        if when is None or event.place.file != self.paradigm.path:
            return
        if not true_in_some_case(lambda _: case.value_of(when), case):
            problem = "This event can never fire: its 'when' is false on every trial."
            yield InputError(problem, "Correct the condition, or remove the event.", when.place)

    def _unknown_names(self, event: TrialEvent, events: Sequence[Any]) -> Iterator[InputError]:
        """Refuse a moment, event, region or target that the event names and the trials lack."""
        known = [*self.task.all_moments(), *(other.name for other in events if other.name)]
        for key in ("after", "until", "freeze_at"):
            name = event.words.get(key)
            if name is None or name in known:
                continue
            problem = f"There is no moment or event '{name}' on these trials."
            hint = suggest(name, known)
            if name in MOMENTS:
                problem = f"The task '{self.task_name}' has no moment '{name}'."
            if self.task.is_lab_code:
                hint += " A task's class lists its own under 'moments'."
            yield InputError(problem, hint, event.place)
        for key, setting in _NAMED_IN.items():
            if key in event.words and not self.task.is_lab_code:
                yield from self._missing(setting, event.words[key], event)

    def _missing(self, setting: str, name: str, event: TrialEvent) -> Iterator[InputError]:
        """Refuse the event if the list under `setting` has nothing that is called `name`."""
        names = item_names(self.values.get(setting))  # None if they are computed
        if names is not None and name not in names:
            hint = suggest(name, names) if names else f"Give them '{setting}'."
            problem = f"These trials have nothing called '{name}' under '{setting}'."
            yield InputError(problem, hint, event.place)

    def _unchangeable_settings(self, event: TrialEvent) -> Iterator[InputError]:
        """Refuse to set something that cannot change in the middle of a trial."""
        for key, (name, *path) in event.paths.items():
            value = event.values[key]
            if not self.task.can_change(name):
                changeable = sorted(filter(self.task.can_change, self.paradigm.settings))
                problem = f"'{name}' cannot change in the middle of a '{self.task_name}' trial."
                yield InputError(
                    problem, f"An event can set: {', '.join(changeable)}.", value.place
                )
            # A region or a target is set by its name and one field, and cannot be renamed.
            elif name in _NAMED_IN.values() and (len(path) != 2 or path[1] == "name"):
                problem = f"An event changes one thing about one of the {name}."
                yield InputError(problem, f"Write it like '{name}.NAME.color: red'.", value.place)
            elif name in _NAMED_IN.values():
                yield from self._missing(name, path[0], event)

    def _hidden_by_clamp(self, event: TrialEvent, events: Sequence[Any]) -> Iterator[InputError]:
        """Refuse to set a rotation or the like while a clamp hides it."""
        if "clamp" not in self.values or any(
            ("clamp",) in other.paths.values() for other in events
        ):
            return
        for key, (name, *_) in event.paths.items():
            if name in HIDES["clamp"] and not self._can_be_true(
                lambda trial: trial["clamp"] is None
            ):
                problem = (
                    f"The 'clamp' on line {self.values['clamp'].place.line} hides this '{name}'."
                )
                hint = "Let the event set 'clamp' to another angle, or to off."
                yield InputError(problem, hint, event.values[key].place)

    def _outcome_name_taken(self, event: TrialEvent) -> Iterator[InputError]:
        """Refuse an outcome under `end` whose name is that of a column, setting or message."""
        paradigm = self.paradigm
        outcome = event.words.get("end")
        # The tasks as they were written, before the events' outcomes were added to their faults.
        tasks = [getattr(task, "extended_from", task) for task in paradigm.tasks.values()]
        if outcome is None or outcome in fault_names(tasks):
            return
        columns = [*LEADING_COLUMNS, *RESULT_COLUMNS, *paradigm.optional_columns.values()]
        for owner in (*tasks, *paradigm.settings.values()):
            columns += owner.columns
        if outcome in (*(column.name for column in columns), *paradigm.settings, *MESSAGES):
            problem = f"'{outcome}' cannot be an outcome: it names a column, setting or message."
            yield InputError(problem, "Choose another name.", event.place)

    def _radius_not_reached(self, event: TrialEvent, events: Sequence[Any]) -> Iterator[InputError]:
        """Refuse an `at_radius` beyond the distance at which the movement ends."""
        radius = smallest(event, "at_radius")
        changed = {name for other in events if other is not event for name in other.settings_set}
        event_moves_target = not changed.isdisjoint(("distance", "target_position"))
        may_end_by_distance = (
            self.task.takes("ends_by") and "targets" not in self.values and not event_moves_target
        )
        if (
            radius
            and may_end_by_distance
            and not self._can_be_true(lambda trial: hand_gets_as_far_as(trial, radius))
        ):
            problem = f"This event can never fire: the movement ends before {radius * 100:g} cm."
            hint = "Keep 'at_radius' within 'distance', or choose another 'ends_by'."
            yield InputError(problem, hint, event.values["at_radius"].place)

    def _never_passed(self, event: TrialEvent) -> Iterator[InputError]:
        """Refuse a region that the cursor cannot get to, and a target that is never visited."""
        if self.task.is_lab_code:
            return
        passage, _, name = (event.cause or "").partition(" ")
        if passage in ("entering", "leaving"):
            if not self._can_be_true(lambda trial: region_called(trial, name) is not None):
                problem = f"This event can never fire: 'when' leaves out the region '{name}'."
                yield InputError(problem, "Remove the event, or that 'when'.", event.place)
            elif not self._can_be_true(lambda trial: cursor_gets_to(trial, name)):
                problem = f"This event can never fire: the movement ends before '{name}'."
                hint = "Keep the region within 'distance', or choose another 'ends_by'."
                yield InputError(problem, hint, event.place)
        elif passage == "reaching" and not self._can_be_true(lambda trial: _visits(trial, name)):
            problem = f"This event can never fire: 'visit' leaves out the target '{name}'."
            yield InputError(problem, "Add it to 'visit', or remove the event.", event.place)

    def _ended_earlier(
        self, event: TrialEvent, first: TrialEvent, ends: list[CertainEnd]
    ) -> Iterator[InputError]:
        """Refuse an event if another always ends the attempt before its chain can begin."""

        def gets_past(end: CertainEnd, trial: Settings) -> bool:
            start_radius = trial["start_radius"] if self.task.takes("start_radius") else inf
            return not end.comes_before(first, start_radius)

        for end in ends:
            if not self._can_be_true(partial(gets_past, end)):
                problem = (
                    f"This event can never fire: the 'end' on line {end.event.place.line} always "
                    "ends the attempt first."
                )
                hint = "Choose an earlier trigger, or give that 'end' a 'when'."
                yield InputError(problem, hint, event.place)

    def _too_late(
        self, event: TrialEvent, chain: list[TrialEvent], ends: list[CertainEnd]
    ) -> Iterator[InputError]:
        """Refuse an event that would come after its trial, or end an attempt that has ended."""
        cause = chain[0].cause or "go"
        if "end" in event.words and cause in AFTER_MOVEMENT:
            problem = f"After '{cause}' the outcome is known, so this event cannot end the attempt."
            yield InputError(problem, "Remove 'end', or choose an earlier trigger.", event.place)
        wait_s = sum(smallest(link, "wait") for link in chain)
        has_no_time_limit = self.task.is_lab_code or "ask" in self.values or cause == "hold"
        if not wait_s or (has_no_time_limit and cause != "feedback"):
            return
        # The wait must be shorter than the longest time from the cause to the outcome, plus the
        # time from there to the trial's end. Each is the sum of some settings.
        # With a cursor for each hand, the feedback waits for the slower hand.
        one_cursor = not self.paradigm.side_columns
        until_outcome = _UNTIL_OUTCOME.get(cause, _AFTER_GO)
        if cause == "movement_end" and not one_cursor:
            until_outcome = _AFTER_GO
        after_outcome: tuple[str, ...] = () if cause == "feedback" else _UNTIL_FEEDBACK
        if "end" not in event.words:
            after_outcome = (*after_outcome, "feedback_time")
        ends = ends if one_cursor and until_outcome else []
        ended_by_event_s = min((end.latest_after(chain[0]) for end in ends), default=inf)
        may_end_by_time = cause == "movement_start" and one_cursor and self.runs_normally

        def in_time(trial: Settings) -> bool:
            outcome_s = min(self._total_s(trial, until_outcome), ended_by_event_s)
            if may_end_by_time and trial["ends_by"] == "time":
                # The end may be noticed a little late, at the next flip or reading.
                outcome_s = min(outcome_s, trial["end_time"] + END_DELAY_S)
            after_outcome_s = self._total_s(trial, after_outcome)
            if until_outcome and "feedback_time" in after_outcome:
                # A fault's message may last longer than the feedback.
                after_outcome_s += max(MESSAGE_S - trial["feedback_time"], 0.0)
            return wait_s < outcome_s + after_outcome_s

        if not self._can_be_true(in_time):
            limits = list(filter(self.task.takes, (*until_outcome, *after_outcome)))
            if may_end_by_time and self._can_be_true(lambda trial: trial["ends_by"] == "time"):
                limits.insert(0, "end_time")
            hint = f"Shorten the wait, or lengthen one of: {', '.join(limits)}."
            if ended_by_event_s < wait_s:
                hint = "Shorten the wait, or put off the event that ends the attempt."
            problem = f"This event can never fire: {wait_s:g} s after '{cause}' is too late."
            yield InputError(problem, hint, event.place)

    def _total_s(self, trial: Settings, names: Sequence[str]) -> float:
        """Add up those of these times that the task has. A limit that is off never runs out."""
        times = (trial[name] for name in names if self.task.takes(name))
        return sum(inf if seconds is None else seconds for seconds in times)


def _moments_before(cause: str | None) -> tuple[str, ...]:
    """Return the moments that are always past by the time of this cause.

    The go cue is not always past when the movement starts, since the hand may leave early.
    """
    if cause not in MOMENTS:
        return ("hold",)
    earlier = MOMENTS[: MOMENTS.index(cause)]
    return tuple(moment for moment in earlier if (moment, cause) != ("go", "movement_start"))


def _visits(trial: Settings, name: str) -> bool:
    """Whether `visit`, which is 'any', 'in_order' or a list of names, allows this target."""
    return isinstance(trial["visit"], str) or name in trial["visit"]
