"""Run the events that a paradigm has written for a trial, and log when each took effect.

For example, this event turns the target red for 200 ms, 100 ms after the go cue:

    {after: go, wait: 100 ms, set: {target_color: red}, for: 200 ms}

Each event has a cause, which sets it off: a moment, another event, or the hand's passing a radius
(`at_radius`). The event fires once its `wait` after that cause is over. It can then `set` settings,
`show` shapes, play a `sound`, send a `marker` or `end` the attempt. What it has set or shown is
taken back after `for`, or at the moment named by `until`.

`rig.paradigm.events` reads each event into a `TrialEvent`. Its `words` holds the keys that only
name something, such as `until`, and its `values` those that may have to be computed. Here, a
`_Firing` keeps the state of one such event during one attempt, and `Events` runs them all.

Anything visible counts from the flip that shows it, whose time is not known until that flip has
come. Times are therefore held as `Showing`s. Each has a scene's `number` (0 while it has no scene)
and its flip's time `at`, which is None until then.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import inf
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from rig.engine.hands import XY
from rig.engine.moving import MovingItems
from rig.engine.piece import Missed, Piece
from rig.engine.records import SEND_MARKER, Signal
from rig.engine.scene import Ask, Item
from rig.engine.stage import Showing
from rig.paradigm import midtrial
from rig.paradigm.events import TrialEvent
from rig.paradigm.midtrial import NoResult
from rig.paradigm.trial import log_setting

if TYPE_CHECKING:
    from rig.engine.task import Task

_UNSEEN_SETTINGS = ("force",)  # these change nothing on the screen, so they wait for no flip
_SHOWN_MOMENTS = ("target_on", "go", "feedback")  # these count from the flip that shows them
# A change to one of these can move the target or the cursor, so the hand may have to correct.
_DISPLACING_SETTINGS = (
    "target",
    "distance",
    "target_position",
    "targets",
    "shift",
    "rotation",
    "feedback",
)
_SAME_TIME_S = 1e-9  # times that differ by less than this differ only by rounding
_SOUNDS_OF_A_BEAT = 3  # this many sounds in one trial are taken for a beat to move to


def _known_time(time_s: float) -> Showing:
    """Wrap a time that is known already as a `Showing`, whose time usually comes with a flip."""
    known = Showing(0)
    known.at = time_s
    return known


class _Firing:
    """The state of one event during one attempt, whether or not it has fired yet."""

    def __init__(self, event: TrialEvent) -> None:
        self.event = event
        self.wait_s = 0.0  # from its cause until it fires
        self.label = f"event:{event.label}"  # what its marker is logged under
        changes_screen = any(name not in _UNSEEN_SETTINGS for name in event.settings_set)
        self.is_visible = changes_screen or "show" in event.values
        self.needs_flip = self.is_visible or "sound" in event.values  # sounds go with a scene too
        self.began = Showing(0)  # once it has fired: its flip, or the tick on which it acted
        self.lasts_s = inf  # the value of `for`
        self.is_frozen = False  # the moment under `freeze_at` has come, so its values stand still
        self.values: dict[str, Any] = {}  # the computed values of `set` and `show`
        self.items: list[Item] = []  # what it shows
        self.hand: XY = (0.0, 0.0)  # what `hand_x` and `hand_y` are in its expressions
        self.codes: dict[str, int] = {}  # of a marker that is still to be sent, by output device
        self.sound: str | None = None
        self.timed_by_output = False  # the speaker or the marker's device has reported its time

    def tells_output_time(self, signal: Signal) -> bool:
        """Whether this signal reports when this event's sound began, or its marker was sent.

        For an event that shows nothing, that is a better time than its flip or its tick.
        """
        if self.is_visible or self.timed_by_output:
            return False
        if self.sound:
            expected = {"sound": self.sound, "scene": self.began.number}
            # The <= asks whether the signal's value has both of these entries.
            return signal.name == "sound_onset" and expected.items() <= signal.value.items()
        is_of_marker = signal.name in ("marker", "marker_failed") and not self.values
        return is_of_marker and signal.value["event"] == self.label


class Events(Piece):
    """Runs a trial's `events` beside its task's phases. Each fires at most once in an attempt."""

    def __init__(self, task: Task, events: Sequence[TrialEvent]) -> None:
        self._task, self._stage = task, task.stage
        self._scope = task.trial.scope  # the names that the events' expressions can read
        self.moving = MovingItems(task)  # moves what is on the screen, for `_update_moving`
        self._waiting = [_Firing(event) for event in events]  # those that have not yet fired
        self._fired: list[_Firing] = []
        self._active: list[_Firing] = []  # those whose `set` or `show` is in force, oldest first
        self._awaiting_flip: list[_Firing] = []  # fired, but not yet logged with their time
        # Those that are over, each with the scene that takes it off the screen.
        self._awaiting_removal: list[tuple[_Firing, Showing]] = []
        # The time of each moment and each named event so far, by its name.
        self._happened: dict[str, Showing] = {}
        self._causes: dict[_Firing, Showing] = {}  # the time at which each event was set off
        self._new_moments: list[str] = []  # those that have come since the last `on_tick`
        self._watches_hand = False  # for events with `at_radius`

    def extend_ask(self, ask: Ask) -> Ask:
        """Add to the go cue's `Ask`, which tells a simulated participant what to do.

        It is to correct for a target or cursor that may move, and to move on the beat if there are
        enough sounds to make one.
        """
        events = self._task.trial.events
        names = {name for event in events for name in event.settings_set}
        sounds = sum("sound" in event.values for event in events)
        corrects = not names.isdisjoint(_DISPLACING_SETTINGS)
        return replace(ask, corrects=corrects, on_beat=sounds >= _SOUNDS_OF_A_BEAT)

    def on_moment(self, name: str, at_s: float) -> None:
        """Note the first time of each moment. Events are fired later in this tick."""
        if name not in self._happened:
            self._happened[name] = _known_time(at_s)
            self._new_moments.append(name)
        if name == "target_on":
            self._watches_hand = True

    def on_phase(self, name: str) -> None:
        """Forget a hold that was broken off. After the feedback, drop the events still waiting."""
        if name == "home" and "hold" in self._happened:
            hold = self._happened.pop("hold")
            self._causes = {
                firing: cause for firing, cause in self._causes.items() if cause is not hold
            }
        if "feedback" in self._happened and name != "feedback":
            self._waiting = []

    def on_finish(self) -> None:
        """Stop watching the hand: its radius sets off nothing once the movement is over."""
        self._watch_hand()
        self._watches_hand = False
        self._note_times()

    def items(self) -> list[Item]:
        """What the events that are in force show."""
        return [item for firing in self._active for item in firing.items]

    def on_tick(self) -> float:
        """Fire the events whose time has come, end those that are over, and move what moves.

        Returns the next time at which an event fires or ends, or 0.0 to run on every tick.
        """
        if self._new_moments:
            self._await_flips_of_moments()
        self._note_times()
        self._watch_hand()
        fired = self._fire_those_ready()
        ended = [firing for firing in self._active if self._stage.t >= self._end_s(firing)]
        if fired or ended:
            self._active = [firing for firing in self._active if firing not in ended]
            self._carry_out(fired, ended)
        # An event is `moving` if it has a value that depends on the time `t` or on the hand.
        if moving := [firing for firing in self._active if firing.event.moving]:
            self._update_moving(moving)
            return 0.0
        return min((*map(self._firing_time_s, self._waiting), *map(self._end_s, self._active), inf))

    def on_end(self) -> None:
        """Take back all changes, since this trial's colours and text stay up on the way home."""
        self._note_times()
        task = self._task
        for firing in (*self._active, *(firing for firing, _ in self._awaiting_removal)):
            self._stage.event("trial_event_over", firing.event.label)
        if names := {name for firing in self._active for name in firing.event.settings_set}:
            task.restore_settings(names)

    def last_tick(self) -> None:
        """On the attempt's last tick, fire the events that need no flip, such as markers."""
        self._waiting = [firing for firing in self._waiting if not firing.needs_flip]
        self._await_flips_of_moments()
        self._note_times()
        self._fire_those_ready()
        self._note_times()

    # What sets events off, and when they fire.

    def _await_flips_of_moments(self) -> None:
        """Make each new moment that is shown count from its flip, and not from its tick."""
        task = self._task
        for name in self._new_moments:
            if name == "go" and task.cue:  # the `Showing` of the go cue
                self._happened[name] = task.cue
            elif name in _SHOWN_MOMENTS and task.last_drawn and task.last_drawn.at is None:
                self._happened[name] = task.last_drawn
        self._new_moments.clear()

    def _watch_hand(self) -> None:
        """Set off the events whose `at_radius` the hand has passed on this tick."""
        if not self._watches_hand:
            return
        task = self._task
        for firing in self._waiting:
            if firing.event.cause is None and firing not in self._causes:
                radius = self._work_out_or(firing, "at_radius", inf)
                if point := task.hand.crossing(radius, task.origin_x, task.origin_y):
                    self._set_off(firing, _known_time(point.t))

    def _set_off(self, firing: _Firing, cause: Showing) -> None:
        """Note that an event's cause has come, and work out how long it must wait from then."""
        self._causes[firing] = cause
        firing.wait_s = self._work_out_or(firing, "wait", inf) or 0.0

    def _firing_time_s(self, firing: _Firing) -> float:
        """When an event is to fire, or inf if that is not yet known.

        One that is to be seen or heard fires early by `stage.lead_s`, which is half a frame and a
        tick, so that it comes with the nearest flip.
        """
        if firing not in self._causes:
            if firing.event.cause not in self._happened:
                return inf
            self._set_off(firing, self._happened[firing.event.cause])
        cause = self._causes[firing]
        if firing.is_visible and self._task.question_items is not None:
            return inf  # a question would hide it
        if firing.needs_flip and not firing.wait_s:
            return -inf  # at once, so that it shares the flip of its cause
        if cause.at is None:
            return inf
        lead_s = self._stage.lead_s if firing.needs_flip else _SAME_TIME_S
        return cause.at + firing.wait_s - lead_s

    def _fire_those_ready(self) -> list[_Firing]:
        """Fire the events whose time has come, in the order written, then any that they set off."""
        fired: list[_Firing] = []
        while ready := [
            firing for firing in self._waiting if self._stage.t >= self._firing_time_s(firing)
        ]:
            for firing in ready:
                self._waiting.remove(firing)
                if self._fire(firing):
                    fired.append(firing)
        return fired

    def _fire(self, firing: _Firing) -> bool:
        """Work out what an event does. Returns whether it does anything on this attempt.

        It does not if its `when` is false, or if it reads a result that the attempt lacks.
        """
        event = firing.event
        if "end" in event.words and self._task.judged:  # the outcome is known already
            return False
        is_over = event.words.get("until") in self._happened
        firing.hand = self._hand_now()
        try:
            if not self._work_out(firing, "when", True):
                return False
            if not is_over:  # `lasting` has the keys of what it sets and shows
                firing.values = {key: self._work_out(firing, key) for key in event.lasting}
            firing.lasts_s = self._work_out(firing, "for") or inf
            firing.sound = self._work_out(firing, "sound")
            firing.codes = self._work_out(firing, "marker", {})
        except NoResult:
            return False
        if is_over and not (firing.sound or firing.codes or "end" in event.words):
            return False
        if not firing.needs_flip:
            # An event that does nothing but mark a time gets that time exactly, even if it lies
            # between two ticks. One that changes a force or sends a marker gets this tick's time.
            has_output = firing.values or firing.codes
            exact_s = (self._causes[firing].at or 0.0) + firing.wait_s
            firing.began.at = self._stage.t if has_output else exact_s
        # An attempt that is ended may never see another flip.
        if not firing.needs_flip or "end" in event.words:
            self._send_marker(firing, self._stage.t)
        if firing.values:
            self._active.append(firing)
        if event.name:
            self._happened[event.name] = firing.began
        self._fired.append(firing)
        self._awaiting_flip.append(firing)
        return True

    # What events do.

    def _carry_out(self, fired: list[_Firing], ended: list[_Firing]) -> None:
        """Carry out the events that have just fired, and take back those that are over."""
        task = self._task
        self._apply([*fired, *ended])
        # `withhold` makes a no-go trial, so an event that sets it after the go cue is a stop
        # signal. The `Ask` tells a simulated participant of that.
        if task.given.get("withhold") and task.ask.action.startswith("reach"):
            task.ask = replace(task.ask, about="withhold")
        self._awaiting_removal += [
            (firing, _known_time(self._stage.t)) for firing in ended if not firing.is_visible
        ]
        if any(firing.needs_flip for firing in fired) or any(firing.is_visible for firing in ended):
            showing = task.draw(playing=[firing.sound for firing in fired if firing.sound])
            self._awaiting_removal += [(firing, showing) for firing in ended if firing.is_visible]
            for firing in fired:
                if firing.needs_flip:
                    # The stage will give `began` the time of the flip that shows this scene.
                    firing.began.number = showing.number
                    self._stage.scenes_awaiting_flip.append(firing.began)
        self._note_times()
        for firing in fired:
            if "end" in firing.event.words:
                raise Missed(firing.event.words["end"])  # stops the movement, with this outcome

    def _apply(self, changed: list[_Firing]) -> None:
        """Bring the settings that these events touch, and the shapes that they show, up to date.

        Each such setting starts from its scheduled value, and takes the changes of all the events
        that are in force. That also takes back the change of an event that is over.
        """
        task = self._task
        names = {name for firing in changed for name in firing.event.settings_set}
        if names:
            in_force = [
                change
                for firing in self._active
                for change in midtrial.changes_of(firing.event, firing.values)
            ]
            values = midtrial.changed_settings(task.scheduled, in_force)
            task.change_settings(
                {name: values.get(name, task.scheduled[name]) for name in sorted(names)}
            )
        for firing in changed:
            firing.items = task.shape_items(firing.values.get("show", ()))

    def _update_moving(self, moving: list[_Firing]) -> None:
        """Work out again the values that depend on the time or on the hand, and show them."""
        for firing in moving:
            began_s, now_s = firing.began.at, self._stage.t
            freeze = self._happened.get(firing.event.words.get("freeze_at", ""))
            if freeze and freeze.at is not None:
                now_s = freeze.at
            if not firing.is_frozen:  # the hand is read one last time on the tick of the freeze
                firing.hand = self._hand_now()
            firing.is_frozen = freeze is not None
            t = 0.0 if began_s is None else max(now_s - began_s, 0.0)
            for key in firing.event.moving:
                firing.values[key] = midtrial.work_out(
                    self._scope, firing.event, key, t=t, hand=firing.hand
                )
        self._apply(moving)
        if any(firing.is_visible for firing in moving):
            self.moving.follow()

    def _hand_now(self) -> XY:
        """The hand's position, from the point that the trial's shapes are placed from.

        That is the trial's start or, with `frame: rig`, the rig's start position.
        """
        task = self._task
        x, y = task.hand.x - task.origin_x, task.hand.y - task.origin_y
        if task.takes("frame") and task.given["frame"] == "rig":
            return x + task.given["start"][0], y + task.given["start"][1]
        return x, y

    def _end_s(self, firing: _Firing) -> float:
        """When to take back what an event has set and shown."""
        if firing.event.words.get("until") in self._happened:
            return -inf
        if firing.began.at is None:
            return inf
        return firing.began.at + firing.lasts_s - (self._stage.lead_s if firing.is_visible else 0.0)

    def _send_marker(self, firing: _Firing, at_s: float) -> None:
        if firing.codes:
            self._stage.event(SEND_MARKER, {"event": firing.label, "codes": firing.codes}, at_s)
            firing.codes = {}

    # Logging when events happened, and computing their values.

    def _note_times(self) -> None:
        """Log each event's start and end once its flip has come.

        If the speaker or a marker's device reports a time of its own, the row gets that instead.
        """
        for firing in [firing for firing in self._awaiting_flip if firing.began.at is not None]:
            assert firing.began.at is not None
            self._awaiting_flip.remove(firing)
            self._stage.event("trial_event", firing.event.label, firing.began.at)
            self._send_marker(firing, firing.began.at)
            if not firing.timed_by_output:  # a sound's onset may be reported before its flip
                self._write_time(firing, firing.began.at)
        for firing, removal in list(self._awaiting_removal):
            if removal.at is not None:
                self._awaiting_removal.remove((firing, removal))
                self._stage.event("trial_event_over", firing.event.label, removal.at)
        for signal in self._stage.signals:
            for firing in self._fired:
                if firing.tells_output_time(signal):
                    firing.timed_by_output = True
                    at_s = None if signal.name == "marker_failed" else signal.at_s
                    self._write_time(firing, at_s)

    def _write_time(self, firing: _Firing, at_s: float | None) -> None:
        """Write an event's time into the column NAME_s, if it has a name."""
        if firing.event.name:
            self._task.row[f"{firing.event.name}_s"] = at_s

    def _work_out(self, firing: _Firing, key: str, default: Any = None) -> Any:
        """Compute one of an event's values, such as `wait`. If it is random, log it in the row."""
        midtrial.bring_up_to_date(self._scope, firing.event, self._task.row)
        value = midtrial.work_out(self._scope, firing.event, key, default, hand=firing.hand)
        if key in firing.event.drawn:
            # A marker is a dict of codes by output device. A code with no device has the key "".
            is_plain_code = key == "marker" and list(value) == [""]
            logged = value[""] if is_plain_code else value
            log_setting(self._task.row, firing.event.drawn[key], logged)
        return value

    def _work_out_or(self, firing: _Firing, key: str, without_result: Any) -> Any:
        """The same as `_work_out`, with a value to use if it reads a result that is missing."""
        try:
            return self._work_out(firing, key)
        except NoResult:
            return without_result
