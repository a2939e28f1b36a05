"""How far a session has come in its schedule, worked out from its logged events alone.

A live session hands each such event to `Progress` as it happens. A resume hands it the stored
events. Both run the same code, so a resumed session cannot differ from one that never stopped.

The schedule can only move forwards. To go back, as for a repeat, `Progress` drops the last events
and follows the remaining ones again from the start. This is called a rewind.
"""

from collections.abc import Iterable, Iterator

from rig.engine.records import Event
from rig.errors import InputError
from rig.paradigm.model import ParadigmFile
from rig.paradigm.rehearsal import rehearsal_steps
from rig.paradigm.schedule import Schedule
from rig.paradigm.scope import Conditions
from rig.paradigm.trial import Pause, Trial

# Every 'advance' event without a value is kept as this one object, to save memory.
_PLAIN_ADVANCE = Event(0.0, 0, "advance")


class Progress:
    """A session's place in its schedule. `item` is the trial or pause that is to be done now.

    It follows these events:

    advance          The schedule moves on. The value is skip_block, restart_block or None.
    trial_start      An attempt starts. The value is its number.
    trial_withdrawn  That attempt ended before its target appeared, so its number is used again.
    trial_end        The value is the attempt's row.
    pause_answers    The value holds the answers that were given on the pause that ends next.
    pause_end        The value is the time of the scanner's pulse that ended the pause, if one did.
    rewind           The value is {"keep": N, "trial": T}. Only the first N of the events that have
                     moved the schedule are kept, and the trials from T on no longer count.
    """

    def __init__(
        self, paradigm: ParadigmFile, conditions: Conditions, events: Iterable[Event] = ()
    ) -> None:
        self.paradigm, self.conditions = paradigm, conditions
        self.attempts: dict[int, int] = {}  # for each trial, the number of its latest attempt
        # The columns that later trials may need. `remembered` are those that the paradigm reads.
        self._kept_columns = {"counted", "interrupted", "trigger_s", *paradigm.remembered}
        self._history: list[Event] = []  # the events that have moved the schedule
        for event in events:
            self._remember(event)
        # A generator does its work only while it is looped over.
        for _ in self._follow_from_start(self._history):
            pass

    def apply(self, event: Event) -> None:
        """Move on by one event."""
        if event.name == "rewind":
            for _ in self.rewind(event):
                pass
        elif self._remember(event):
            self._follow(self._history[-1], len(self._history))

    def rewind(self, event: Event) -> Iterator[None]:
        """Apply a 'rewind' event, by going through the session so far again.

        That takes long, so it yields after each trial, and the caller can spread it over ticks.
        """
        self._remember(event)
        return self._follow_from_start(self._history)

    def rehearse_leaving_block(self, command: str) -> Iterator[object]:
        """Rehearse the rest of the session as it would go after skip_block or restart_block.

        This works on a copy, yields after each trial, and raises InputError if the rest cannot run.
        """
        copy = Progress(self.paradigm, self.conditions)
        yield from copy._follow_from_start(self._history)
        yield from rehearsal_steps(copy.schedule, command)

    def before_last_trial(self) -> dict[str, int] | None:
        """The value of the 'rewind' event that takes back the last attempt, for a repeat.

        It is None if there is no such attempt, if it did not count, or if it was in a scanner run.
        """
        for index in reversed(range(len(self._history))):
            event = self._history[index]
            if event.name == "trial_end":
                # A single trial of a scanner run cannot be repeated.
                if event.value["counted"] and event.value["trigger_s"] is None:
                    return {"keep": index, "trial": event.trial}
                return None
        return None

    def scanner_run_goes_on(self) -> bool:
        """Whether the current item belongs to a scanner run that an earlier pulse began."""
        awaits_pulse = isinstance(self.item, Pause) and self.item.wait == "trigger"
        return self.scanner_run_rewind is not None and not awaits_pulse

    def has_trials_left(self) -> bool:
        """Whether any trial is still to be done. Ask only at the end: it moves the schedule."""
        try:
            item = self.item or self.schedule.advance()
            while isinstance(item, Pause):
                item = self.schedule.advance()
        except InputError:
            return True
        return item is not None

    def _remember(self, event: Event) -> bool:
        """Keep what matters of an event. Returns whether it is one that moves the schedule."""
        if event.input:  # it logs an input, such as a key press
            return False
        if event.name == "trial_start":
            self.attempts[event.trial] = event.value
        elif event.name == "trial_withdrawn":
            self.attempts[event.trial] -= 1
        elif event.name == "rewind":
            del self._history[event.value["keep"] :]
        elif event.name in ("advance", "trial_end", "pause_answers", "pause_end"):
            self._history.append(self._trimmed(event))
            return True
        return False

    def _trimmed(self, event: Event) -> Event:
        """Cut an event down to what the schedule needs, since it is kept for the whole session."""
        if event.name == "trial_end":
            row = {name: event.value.get(name) for name in self._kept_columns}
            return Event(0.0, event.trial, event.name, row)
        if event.name == "advance" and event.value is None:
            return _PLAIN_ADVANCE
        return event

    def _follow_from_start(self, history: list[Event]) -> Iterator[None]:
        """Start the schedule afresh and follow these events. Yields after each trial or pause."""
        self.schedule = Schedule(self.paradigm, self.conditions)
        self.item: Trial | Pause | None = None
        self.finished = False
        self.trigger_s: float | None = None  # the time of the pulse that began the last scanner run
        # Within a scanner run: the value of the rewind that goes back to its wait for the pulse.
        self.scanner_run_rewind: dict[str, int] | None = None
        for count, event in enumerate(history, 1):
            self._follow(event, count)
            if event.name == "advance":
                yield

    def _follow(self, event: Event, count: int) -> None:
        """Move the schedule by one event, which is number `count` in the history, from 1."""
        if event.name == "trial_end":
            assert isinstance(self.item, Trial)
            self.item.record(event.value)
            if event.value["counted"]:
                self.item = None
        elif event.name == "pause_answers":
            assert isinstance(self.item, Pause)
            self.item.record(event.value)
        elif event.name == "pause_end":
            self.item = None
            if event.value is not None:
                self.trigger_s = event.value
        else:  # 'advance'
            item = self.item = self.schedule.advance(event.value)
            self.finished = item is None
            if isinstance(item, Pause) and item.wait == "trigger":
                self.scanner_run_rewind = {"keep": count, "trial": self.schedule.state.trial}
            elif event.value == "restart_block" or not _fits_scanner_run(item):
                self.scanner_run_rewind = None


def _fits_scanner_run(item: Trial | Pause | None) -> bool:
    """Whether this trial or pause can be part of a scanner run. One that cannot ends the run.

    A trial can if it is paced, or is `due` at a time that counts from the pulse. A pause can unless
    it waits for a person, which the scanner does not do.
    """
    if isinstance(item, Trial):
        return item.is_paced or bool(item.due and item.due.from_trigger)
    return item is not None and item.wait not in ("key", "experimenter")
