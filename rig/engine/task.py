"""`Task`, the base class of every kind of trial: `reach`, `track` and a lab's own.

Each attempt at a trial is one `Task` object. It reads the hand and the time from the `Stage`, sends
its scenes and events there, and writes its results into `row`. The sequencer makes the object and
calls `run`. docs/own-task.md shows how to write a task.

An attempt is a series of phases, and each phase is a generator method whose name is logged. A phase
runs once a tick, up to its next `yield`. It yields the time at which it must run again even if no
input changes: 0.0 for the next tick, or inf if it only waits for input. A dry run skips the ticks
in between. The phase returns the next phase, or None when the attempt is over.

The phases call `begin` as the target appears, `go` to give the go cue, and `finish` to judge the
attempt. The phase `feedback` shows the result.

Further features, such as regions and a paradigm's events, run beside the phases as `Piece`s. They
are told of each moment.

A lab's task cannot use the name of a member for something of its own (see `taken_names`), so give a
new member a name that a lab is unlikely to choose.
"""

from collections.abc import Callable, Collection, Generator, Iterable, Mapping, Sequence
from math import inf
from typing import Any, ClassVar

from rig.engine import captions, looks, mistakes
from rig.engine.events import Events
from rig.engine.hands import XY
from rig.engine.piece import Missed as Missed
from rig.engine.piece import Piece
from rig.engine.questions import TrialQuestions
from rig.engine.records import Row
from rig.engine.scene import Ask, Item, Stimulus
from rig.engine.scenery import SceneryByPhase, scenery_items
from rig.engine.stage import Backdrop, Showing, Stage
from rig.paradigm.messages import MESSAGE_S
from rig.paradigm.settings import TaskSpec
from rig.paradigm.trial import Trial

# A running phase. It yields times, and returns the method of the next phase, or None.
Phase = Generator[float, None, "Callable[[], Phase] | None"]
POINTS_POSITION_M = (0.0, 0.045)  # where the points that a trial has won are shown, by default
REST, WATCH = Ask("rest"), Ask("watch")


class Abort(Exception):
    """Raised inside the running phase by the engine, to end the attempt at once.

    The `reason` is one of:

    interrupted  The rig stalled, or lost its device or its display.
    cut          The trial's `period` has run out.
    stopped      The experimenter has stopped the session.
    withdrawn    A command came before the target had appeared, so the attempt leaves no row.
    """

    def __init__(self, reason: str) -> None:
        self.reason = reason


class Task(TaskSpec):
    """One attempt at a trial. A subclass defines `first` and `items`, and fills in `row`.

    The base class `TaskSpec` has what a task declares, such as its settings and columns. `stimuli`
    names the PsychoPy stimuli that its items may show. `due_s` is the time at which the clock wants
    the onset, as it does with `period`. It is None if the trial waits for the participant.
    """

    stimuli: ClassVar[Mapping[str, Stimulus]] = {}

    def __init__(self, trial: Trial, row: Row, stage: Stage, due_s: float | None) -> None:
        self.trial, self.row, self.stage = trial, row, stage
        self.scheduled = trial.settings  # this trial's settings by name, as the schedule gave them
        self.given = trial.settings.copy()  # the same, with what its events have changed so far
        self.hand = stage.hand
        self.faults: set[str] = set()
        self.pieces: list[Piece] = []
        # The earliest time to draw the target. A scene is drawn `lead_s` early, to be seen on time.
        self.earliest_s = -inf if due_s is None else due_s - stage.lead_s
        # True if the target must appear at that time, whether the participant is ready or not.
        self.forced = trial.is_paced and due_s is not None
        self.begun = False  # the target has appeared, so the attempt leaves a row
        self.judged = False  # its outcome, reward and score are known
        # The `at` of a `Showing` becomes the time at which its scene reached the screen.
        self.onset: Showing | None = None  # the scene that first shows the target
        self.cue: Showing | None = None  # the scene of the go cue
        self.ask = REST  # what the participant is to do now
        # The hand position that counts as the start, in metres from the rig's start position.
        self.origin_x = self.origin_y = 0.0
        # The backdrop is the colours, the scenery (shapes behind the task) and the lines of text.
        # The last trial's stays on the screen until `reveal` is called.
        self._backdrop_revealed = False
        self.backdrop = stage.backdrop or Backdrop(self.given)
        self.phase_name = ""
        self.last_drawn: Showing | None = None
        self.question_items: list[Item] | None = None  # shown in place of the task, while it asks
        # The scenery's items, and the phases of those that are shown in some phases only.
        self._scenery, self._scenery_phases = scenery_items(self)
        self._events = Events(self, trial.events) if trial.events else None
        self._questions = TrialQuestions(self, trial.questions) if trial.questions else None
        self._message: list[Item] = []
        self._feedback_items: list[Item] = []

    # What a subclass defines.

    def first(self) -> Callable[[], Phase]:
        """The phase with which the attempt starts."""
        raise NotImplementedError("The task has no first()")

    def items(self) -> list[Item]:
        """What the task itself shows now."""
        raise NotImplementedError("The task has no items()")

    def hands_used(self) -> Sequence[str]:
        """The names of the hands whose devices must be working during this attempt."""
        return (self.hand.name,)

    def update(self) -> float:
        """Run on each tick of the feedback. Returns the time at which it must run again."""
        return inf

    def on_change(self, names: Collection[str]) -> None:
        """React to an event's change of these settings. `given` has their new values.

        The pieces are told next, and then the task is drawn. If the new value is an expression of
        the time `t`, this runs on every tick.
        """

    def after_feedback(self) -> Callable[[], Phase] | None:
        """The phase that follows the feedback, if the attempt has more to measure."""
        return None

    def awaits_answer(self) -> bool:
        """Whether the participant has still to answer something about a finished movement."""
        return False

    def score_position(self) -> XY:
        """Where on the screen the points that the trial has won are shown."""
        return POINTS_POSITION_M

    def between(self) -> list[Item]:
        """What stays on the screen between trials."""
        return []

    def shape_items(self, written: Iterable[dict[str, Any]]) -> list[Item]:
        """Turn shapes, as a paradigm writes them under `scenery`, into items on the screen."""
        return looks.shapes(written, self.given)

    # What a phase or a piece calls.

    def change_settings(self, values: Mapping[str, Any]) -> None:
        """Give settings other values for the rest of this attempt. The next `draw` shows them."""
        self._update_settings(values)
        self.on_change(values.keys())
        for piece in self.pieces:
            piece.on_change(values.keys())

    def restore_settings(self, names: Iterable[str]) -> None:
        """When the attempt is over, give these settings their scheduled values again."""
        self._update_settings({name: self.scheduled[name] for name in names})

    def _update_settings(self, values: Mapping[str, Any]) -> None:
        self.given.update(values)
        if "scenery" in values:
            self._scenery, self._scenery_phases = scenery_items(self)
        if self._backdrop_revealed and values.keys() & {"scenery", "text", "text_color"}:
            self._renew_backdrop()

    def draw(self, ask: Ask | None = None, *sounds: str, playing: Iterable[str] = ()) -> Showing:
        """Send the task's items to the screen as a new scene. Without `ask`, the last one holds.

        `sounds` are keys of the setting `sounds`, such as 'go' or 'reward': what the paradigm gives
        for each is played with the scene. `playing` names further sounds directly.
        """
        self.ask = ask or self.ask
        if self.ask.action != "home":
            self.reveal()
        backdrop = self.backdrop
        scenery = backdrop.scenery_in(self.phase_name)
        if self.question_items is None:
            foreground = self._checked_items()
            # Items are drawn in order, so the later ones lie on top.
            items = [
                *scenery,
                *foreground,
                *self._message,
                *backdrop.captions,
                *self._feedback_items,
            ]
        else:
            items = [*scenery, *self.question_items]
            if self._events:
                self._events.moving.attach([])  # the items that events move are hidden too
        played = list(playing)
        for sound_key in sounds:
            if sound := self.given["sounds"].get(sound_key):
                played.append(sound)
        self.last_drawn = self.stage.show(items, self.ask, backdrop.settings, played)
        return self.last_drawn

    def foreground_items(self) -> list[Item]:
        """The items of the pieces and of the task, without the backdrop and the messages."""
        foreground = self.items()
        if self.pieces and self._backdrop_revealed:
            foreground = [*(item for piece in self.pieces for item in piece.items()), *foreground]
        return foreground

    def _checked_items(self) -> list[Item]:
        """The `foreground_items`, checked for a lab's mistakes and for a target off the screen.

        Those that an event keeps moving are returned tied to anchors.
        """
        foreground = self.foreground_items()
        if self.is_lab_code:
            foreground = list(foreground)  # it may yield its items, and the check would use them up
            mistakes.check_scene(foreground, self.ask, self.stage, self.trial.paradigm)
        if self.begun and not self.judged and self._target_off_screen(foreground):
            self.faults.add("off_screen")
        return self._events.moving.attach(foreground) if self._events else foreground

    def reveal(self) -> None:
        """From the next `draw` on, show this trial's backdrop in place of the last trial's.

        Scenery, text and colours can tell what is coming, so they wait until the hand is back home.
        """
        if not self._backdrop_revealed:
            self._backdrop_revealed = True
            self._renew_backdrop()

    def say(self, *names: str) -> None:
        """From the next `draw` on, show these built-in messages. With none, show no message."""
        settings = self.backdrop.settings
        lines = [looks.message(settings, name) for name in names]
        self._message = captions.message("\n".join(filter(None, lines)), settings)

    def log_moment(self, name: str, at_s: float | None = None) -> None:
        """Log a moment of the attempt, such as 'movement_start', and tell the pieces of it."""
        self.stage.event(name, at_s=at_s)
        self.tell_pieces(name, at_s)

    def tell_pieces(self, moment: str, at_s: float | None = None) -> None:
        """Tell the pieces of a moment, without logging it."""
        for piece in self.pieces:
            piece.on_moment(moment, self.stage.t if at_s is None else at_s)

    def may_begin(self) -> bool:
        """Whether the target may appear: its time has come, and the rig is working.

        An onset that is `forced` by the clock does not wait for the rig.
        """
        return self.stage.t >= self.earliest_s and (self.forced or self.stage.ready)

    def begin(self) -> None:
        """Say that the target is about to appear. From here on, the attempt leaves a row."""
        stage, row = self.stage, self.row
        self.begun = True
        self.reveal()
        # `takes` says whether this kind of task has such a setting at all.
        # With `recentre`, wherever the hand is now becomes the start.
        if self.takes("recentre") and self.given["recentre"] and stage.ready:
            row["origin_x_m"] = self.origin_x = self.hand.x
            row["origin_y_m"] = self.origin_y = self.hand.y
        if self.takes("noise") and self.given["noise"]:  # the cursor's random offsets
            row["noise_deg"], row["noise_x_m"], row["noise_y_m"] = self.given["noise"]
        if not stage.ready:
            raise Abort("interrupted")
        self.log_moment("target_on")

    def go(self, ask: Ask) -> Showing:
        """Give the go cue. From here to `finish`, a stall of the rig interrupts the attempt."""
        stage = self.stage
        stage.stall_interrupts = True
        stage.tick_gap_s = stage.frame_gap_s = 0.0  # the longest gaps since the go cue
        stage.feedback_kind = "online"  # a cursor that is visible now is seen during the movement
        self.log_moment("go")
        if self._events:
            ask = self._events.extend_ask(ask)
        self.cue = self.draw(ask, "go")
        self.cue.event = "go_shown"
        self.onset = self.onset or self.cue
        return self.cue

    def finish(self, *, missed: bool = False) -> None:
        """Work out the outcome, reward and score. `missed` says that no movement was finished."""
        stage, row = self.stage, self.row
        if stage.stall_interrupts:
            row["max_tick_gap_s"], row["max_frame_gap_s"] = stage.tick_gap_s, stage.frame_gap_s
        stage.stall_interrupts = False
        stage.feedback_kind = "endpoint"  # a cursor that is visible now is seen after the movement
        if not self.judged:
            for piece in self.pieces:
                piece.on_finish()
        mistakes.check_faults(self.faults, self.all_faults)
        self.begun = self.judged = True
        row["onset_s"] = self.onset.at if self.onset else None
        row["go_s"] = self.cue.at if self.cue else None
        if row["due_s"] is not None and row["onset_s"] is not None:
            row["lateness_s"] = row["onset_s"] - row["due_s"]
        for fault in self.all_faults:
            if fault in self.faults:
                stage.event("fault", fault)
        self.trial.judge(row, self.faults, missed=missed)

    def miss(self, fault: str) -> Callable[[], Phase]:
        """End the attempt with a fault and no finished movement. Returns the next phase."""
        if fault != "ok":
            self.faults.add(fault)
        self.finish(missed=True)
        self.stage.cursor.visible = False
        return self.feedback

    def feedback(self) -> Phase:
        """Show the outcome for `feedback_time`."""
        stage, row, given = self.stage, self.row, self.given
        self._backdrop_revealed = True
        self._renew_backdrop()
        fault_message = "" if row["outcome"] == "ok" else self._fault_message(row["outcome"])
        # The feedback's text and shapes are computed only now, since they may read the results.
        words = "\n".join(
            filter(None, (fault_message, self.trial.compute_feedback_setting("feedback_text")))
        )
        self._message = captions.message(words, given)
        self._feedback_items = self.shape_items(
            self.trial.compute_feedback_setting("feedback_shapes")
        )
        if row["score"] is not None and given["show_score"] and given["show_points"]:
            self._feedback_items.append(captions.points(row["score"], self.score_position(), given))
        self.log_moment("feedback")
        sounds = [row["outcome"]]
        if row["rewarded"] is not None:
            sounds.append("reward" if row["rewarded"] else "miss")
        if row["rewarded"]:
            stage.event("reward")
        showing = self.draw(WATCH, *sounds)
        seconds = max(given["feedback_time"], MESSAGE_S if fault_message else 0.0)
        while seconds:  # a feedback of 0 s takes no tick at all
            wake = self.update()
            row["feedback_s"] = showing.at
            end_s = stage.ends(showing, seconds)
            if stage.t >= end_s:
                break
            yield wake if wake < end_s else end_s
        self._message = []
        self._feedback_items = []
        return self.after_feedback()

    # What the engine calls.

    def run(self) -> Generator[float, None, None]:
        """Run the attempt's phases, from the first until one returns None."""
        stage = self.stage
        stage.feedback_seen.clear()
        phase: Callable[[], Phase] | None = self.first()
        stage.use_hands(self.hands_used())
        if self._events:  # it comes after the other pieces, since it waits for their moments
            self.pieces.append(self._events)
        if self._scenery_phases or self.backdrop.during:
            self.pieces.append(SceneryByPhase(self))
        began_s = stage.t  # when the latest phase began
        began_together: list[str] = []  # the phases that began on that tick
        while True:
            if self._questions:  # a question may come between two phases, or after the last
                phase = self._questions.before(phase)
            if not phase:
                if self._events:
                    self._events.last_tick()
                break
            for piece in self.pieces:
                phase = piece.instead_of(phase)
            if stage.t != began_s:
                began_s, began_together = stage.t, []
            began_together.append(phase.__name__)
            mistakes.check_phases_yield(began_together)
            stage.enter(phase.__name__)
            self.phase_name = phase.__name__
            for piece in self.pieces:
                piece.on_phase(phase.__name__)
            try:
                phase = yield from (self._with_pieces(phase()) if self.pieces else phase())
            except Missed as missed:
                phase = self.miss(missed.fault)
            except Abort as abort:
                self._aborted(abort.reason)
                break
        for piece in self.pieces:
            piece.on_end()
        if self.begun and not self.judged:
            raise mistakes.TaskMistake("The last phase ended before finish() was called")
        for anchor in stage.anchors.values():
            anchor.clear()
        stage.feedback_kind = ""
        stage.use_hands(stage.hands)  # between attempts, every hand's device must be working

    def leave_for_resume(self) -> None:
        """Keep what was measured, but leave the trial to be done again after a resume."""
        self.faults.add("interrupted")
        # The column 'missed' is 0 only once a finished movement has been judged.
        self.trial.judge(self.row, self.faults, missed=self.row["missed"] != 0, again=True)

    def final_row(self) -> Row:
        """The attempt's row, as it is logged."""
        seen = self.stage.feedback_seen
        kinds_seen = [kind for kind in ("online", "endpoint") if kind in seen]
        self.trial.fill_in(self.row, {"feedback_seen": kinds_seen[0] if kinds_seen else "none"})
        self.trial.close(self.row)  # renames a result whose name the paradigm uses for itself
        return mistakes.plain_row(self.row) if self.is_lab_code else self.row

    def rest(self) -> None:
        """Show the screen between trials. Its backdrop stays until the next trial's `reveal`."""
        self._renew_backdrop()
        self.stage.backdrop = self.backdrop
        scenery = self.backdrop.scenery_in("intertrial")
        items = [*scenery, *self.between(), *self.backdrop.captions]
        self.stage.show(items, REST, self.given)

    def free_memory(self) -> None:
        """Delete all of this object's attributes, once the attempt is over and its row is logged.

        A task and its pieces refer to one another. Python frees such a circle of objects only when
        its garbage collector runs, and a live session switches that off to keep its ticks on time.
        Without this, every trial would stay in memory.
        """
        vars(self).clear()

    def _with_pieces(self, phase: Phase) -> Phase:
        """Run a phase, and after it on each tick the `on_tick` of every piece."""
        while True:
            try:
                wake = next(phase)
            except StopIteration as ended:
                following: Callable[[], Phase] | None = ended.value  # what the phase returned
                return following
            for piece in self.pieces:
                try:
                    wake = min(wake, piece.on_tick())
                except Missed:
                    if not self.judged:  # once the outcome is known, it is too late to miss
                        raise
            yield wake

    def _aborted(self, reason: str) -> None:
        """Judge an attempt that was ended from outside. `Abort` lists the reasons."""
        if not self.begun and reason != "cut":
            return
        if reason == "stopped":
            if not self.judged:
                self.faults.add("interrupted")
                self.finish(missed=True)
                # Even a trial with a `period`, which is never otherwise repeated.
                self.leave_for_resume()
            elif self.awaits_answer() or (self._questions and self._questions.are_outstanding):
                self.stage.event("fault", "interrupted")
                self.leave_for_resume()
        elif reason == "interrupted" or not self.judged:
            ran_out_of_time = reason == "cut" and self.stage.ready
            self.faults.add("timeout" if ran_out_of_time else "interrupted")
            self.finish(missed=self.row["missed"] != 0)

    def _renew_backdrop(self) -> None:
        """Make the backdrop anew, from this trial's current settings and the newest total."""
        lines = captions.total_and_text(self.trial, self.given, self.row)
        self.backdrop = Backdrop(self.given, self._scenery, lines, self._scenery_phases)

    def _fault_message(self, fault: str) -> str:
        """The words that tell the participant of a fault: the paradigm's, or else the default."""
        words: str = self.given["messages"].get(fault, self.all_faults[fault].message)
        return words

    def _target_off_screen(self, items: list[Item]) -> bool:
        """Whether a target lies off the screen. One that follows an anchor is not checked here."""
        for item in items:
            fixed_target = item.role in ("target", "preview") and not item.follows
            if fixed_target and not self.stage.on_screen(item.x, item.y):
                return True
        return False
