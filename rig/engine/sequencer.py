"""Lead a session through its schedule: its trials, its pauses and the experimenter's commands.

On each tick the engine first gives the `Sequencer` the tick's signals. It then runs the generator
`Sequencer.session` up to its next `yield`. That generator takes the next trial or pause from
`Progress`, which calls it its `item`, and runs it. `Commands` holds the experimenter's commands
until they are carried out, and `Pacing` keeps the clock of paced trials and scanner runs.

A signal can end what is under way. `Sequencer.take` then returns the reason, and the engine raises
`Abort` inside the generator. If a command ends an attempt before its target has appeared, the
attempt is "withdrawn", and leaves no row in the table of trials.
"""

from collections.abc import Callable, Generator, Iterable, Sequence
from math import inf
from typing import Any, Literal, cast

from rig.engine import looks, pauses
from rig.engine.commands import Commands
from rig.engine.pacing import Pacing
from rig.engine.progress import Progress
from rig.engine.records import Event, Row, Signal
from rig.engine.scene import Ask, HandAsk
from rig.engine.stage import ANYWHERE, Backdrop, Stage
from rig.engine.task import Abort, Task
from rig.errors import Command, InputError
from rig.forces.fields import STOP_RAMP_S
from rig.forces.records import GUIDE_SIGNAL, MOTORS_SIGNAL
from rig.paradigm.settings import LOOKS, Settings
from rig.paradigm.trial import Pause, Trial, task_error

MAX_INTERRUPTIONS = 25  # after this many interrupted attempts in a row, the rig is not fit to go on
# Something that lasts several ticks, such as a pause. Like a task's phase, it is a generator that
# runs once a tick. It yields the time at which it must run again even if no input arrives: 0.0 for
# the next tick, or inf if it only waits for input.
Activity = Generator[float, None, None]
# What the session waits for while no trial is under way. A 'rest' ends by itself, and the 'trigger'
# is an MRI scanner's pulse.
Wait = Literal["intertrial", "rest", "key", "trigger", "experimenter"]


class Sequencer:
    """Decides what comes next. `session()` is the generator that the engine runs once a tick.

    `on_end` is called with the session's status when it ends.
    """

    def __init__(self, stage: Stage, progress: Progress, on_end: Callable[[str], None]) -> None:
        self.stage, self.progress, self._on_end = stage, progress, on_end
        self.commands = Commands()
        self.pacing = Pacing(stage)
        self._task: Task | None = None  # the attempt that is under way
        self._waiting_for: Wait | None = None
        self._interruptions_in_a_row = 0
        self._participant_is_ready = not stage.setup.asks_ready
        # The settings of the latest trial or pause, for built-in screens. These need only LOOKS,
        # the settings of the background, the text, the messages and the scenery.
        self._latest_settings: Settings = {setting.name: setting.default for setting in LOOKS}

    def take(self, signals: Sequence[Signal]) -> str | None:
        """Log this tick's signals and act on them.

        Returns the reason for an `Abort` if they end what is under way, and otherwise None.
        """
        stage, task = self.stage, self._task
        abort_reason = None
        commands = []
        for name, value, at_s in signals:
            stage.events.append(Event(stage.t, stage.trial, name, value, input=True, at_s=at_s))
            kind, _, hand = name.partition(".")  # a name may be 'device' or 'device.left'
            if kind == "device":
                stage.set_status(hand or stage.hand.name, value)
                abort_reason = self._abort_reason_from_device() or abort_reason
            elif kind == MOTORS_SIGNAL and (hand or stage.hand.name) in stage.motors:
                stage.set_motor_state(hand or stage.hand.name, value["state"])
                abort_reason = self._abort_reason_from_device() or abort_reason
            elif kind == GUIDE_SIGNAL:  # the robot has finished carrying the hand, or has given up
                stage.motors[hand or stage.hand.name].note_guide_result(value)
            elif kind in ("display", "sleep") and task and task.begun:
                abort_reason = "interrupted"  # the display was lost, or the computer slept
            elif kind == "command":
                commands.append(value)
        if commands:
            reason_from_commands = self._take_commands(commands)
            abort_reason = abort_reason or reason_from_commands
        return abort_reason

    def _abort_reason_from_device(self) -> str | None:
        """The reason to abort, if any, now that a device or its motors have a new status.

        An attempt is interrupted only between its target's appearance (`begun`) and the moment at
        which its outcome is known (`judged`).
        """
        stage, task = self.stage, self._task
        if stage.device != "ok" and task and task.begun and not task.judged:
            return "interrupted"
        if self._must_home() and self._waiting_for == "trigger":
            return "withdrawn"
        return None

    def _take_commands(self, commands: list[str]) -> str | None:
        """Note the experimenter's commands. Returns the reason to abort, if they give one.

        'withdrawn' ends either an attempt whose target has not yet appeared, or a wait.
        """
        was_paused = self.commands.paused
        for command in commands:
            if command == "repeat" and self.pacing.in_scanner_run:
                self._refuse("A trial cannot be repeated during a scanner run.")
            else:
                self.commands.take(command)
        if self._task and self.commands.stop:
            return "stopped"
        if self._task:
            return "withdrawn" if self._command_pending() and not self._task.begun else None
        if self._waiting_for is None:
            return None
        if self._waiting_for == "rest" and set(commands) == {"pause"}:
            return None  # a timed rest runs out first, or it would have to start again
        # 'continue' ends a pause of the schedule, unless it only undoes an earlier 'pause'.
        in_pause = self._waiting_for != "intertrial"
        ends_pause = in_pause and "continue" in commands and not was_paused
        return "withdrawn" if ends_pause or self._command_pending() else None

    def _command_pending(self) -> bool:
        return self.commands.pending(self.pacing.in_scanner_run)

    def _refuse(self, why: str) -> None:
        """Log that a command cannot be carried out, and why."""
        self.stage.event("command_refused", why)

    def _log_progress(self, name: str, value: Any = None) -> None:
        """Log one of the events that `Progress` follows, and tell `Progress` of it."""
        self.progress.apply(self.stage.event(name, value))

    def session(self) -> Activity:
        """Run the whole session, or what is left of it after a resume."""
        stage, commands, pacing = self.stage, self.commands, self.pacing
        stage.event("session_start")
        stage.enter("intertrial")
        while not commands.stop and self._interruptions_in_a_row < MAX_INTERRUPTIONS:
            stage.trial = stage.attempt = 0
            if commands.paused and not pacing.in_scanner_run:
                yield from self._stay_paused()
                continue
            yield from self._move_on()
            if not self.progress.scanner_run_goes_on():
                pacing.in_scanner_run = False
            # Planning a trial and starting it take a tick each, so that no tick takes long.
            yield 0.0
            if not self._command_pending():
                yield from self._activity_for(self.progress.item)
        if commands.repeat or commands.leave_block:  # do it now, or a resume would not know of it
            yield from self._move_on()
        if commands.stop:
            # A session that is stopped on its closing "Thank you" screen has nothing to resume.
            yield from self._end("stopped" if self.progress.has_trials_left() else "complete")
        problem = f"The rig stalled or lost its device in {MAX_INTERRUPTIONS} attempts in a row."
        yield from self._end("failed", f"{problem} Run {Command('doctor')}, then resume.")

    def fail(self, error: Exception) -> Activity:
        """End the session after an error. An attempt that had been measured keeps its row."""
        task = self._task
        if task and task.judged and task.row["outcome"]:
            task.leave_for_resume()  # the attempt does not count, so a resume does the trial again
            task.row["end_s"] = self.stage.t
            self._log_progress("trial_end", task.final_row())
        if isinstance(error, InputError):
            why = f"{error} Correct that in the session folder's own copy, then resume."
        else:
            why = f"{task_error(error, self.progress.paradigm)} Every finished trial is kept."
        yield from self._end("failed", why)

    def _activity_for(self, item: Trial | Pause | None) -> Generator[float, None, object]:
        """What to run next, given the schedule's current trial or pause. None is its end."""
        # Within a scanner run, this says how to go back to its wait for the pulse.
        scanner_run_rewind = self.progress.scanner_run_rewind
        if item is None:
            return self._complete()
        if self._must_home():
            return self._run_unless_aborted("rest", self._homing())
        if isinstance(item, Pause):
            if isinstance(item.wait, str):  # it waits for a key, a pulse or the experimenter anyway
                self._participant_is_ready = True
            return self._run_pause(item)
        if scanner_run_rewind and not self.pacing.in_scanner_run:
            # The session was resumed in the middle of a scanner run, so that run begins again.
            return self._rewind(scanner_run_rewind)
        return self._run_attempt(item) if self._participant_is_ready else self._ask_ready()

    def _ask_ready(self) -> Activity:
        """After a resume, let the participant take the handle before the first target comes."""
        stage = self.stage
        stage.enter("pause")
        stage.event("pause_start", {"wait": "key", "block": None})
        wait_for_key = pauses.read_pages(stage, self._message_settings("ready"))
        yield from self._run_unless_aborted("key", wait_for_key)
        self._participant_is_ready = not self._command_pending()
        stage.enter("intertrial")

    def _complete(self) -> Activity:
        """Let the last trial's `period` run out, then end, unless a repeat or skip is waiting."""
        yield from self._run_unless_aborted("rest", self._wait_until(self.pacing.next_onset_s))
        if not (self.commands.repeat or self.commands.leave_block):
            yield from self._end("complete")

    def _move_on(self) -> Activity:
        """Go to the next trial or pause of the schedule, or to where a command has asked."""
        progress, commands = self.progress, self.commands
        repeat, leave_block = commands.repeat, commands.leave_block
        commands.repeat = False
        commands.leave_block = None  # it was 'skip_block', 'restart_block' or None
        if repeat and (rewind := progress.before_last_trial()):
            yield from self._rewind(rewind)
            self.pacing.next_onset_s = None
        elif repeat:
            self._refuse("There is no finished trial that can be repeated.")
        if leave_block and progress.finished:
            self._refuse("The schedule has ended, so there is no block to leave.")
            leave_block = None
        if leave_block == "skip_block":  # first try out whether the rest can run without it
            try:
                yield from self._spread_over_ticks(progress.rehearse_leaving_block(leave_block))
            except InputError as error:
                self._refuse(f"The rest of the paradigm needs this block. {error}")
                leave_block = None
        if leave_block:
            self.pacing.next_onset_s = None
        if (leave_block or progress.item is None) and not progress.finished:
            self._log_progress("advance", leave_block)

    def _rewind(self, rewind: dict[str, int]) -> Activity:
        """Go back in the schedule. `rewind` is the value of a 'rewind' event: see `Progress`."""
        self._clear_backdrop()  # its total score may count a trial that is taken back
        yield from self._spread_over_ticks(self.progress.rewind(self.stage.event("rewind", rewind)))

    def _spread_over_ticks(self, work: Iterable[object]) -> Activity:
        """Do a few trials' worth of long work on each tick, so that no tick is late.

        `work` is a generator that goes through the schedule, and yields after each trial.
        """
        per_second = self.stage.setup.planned_per_s  # trials a second, or None for no limit
        per_tick = None
        if per_second is not None:
            per_tick = max(round(per_second * self.stage.timing.tick_s), 1)
        for trials_done, _ in enumerate(work, 1):
            if per_tick and trials_done % per_tick == 0:
                yield 0.0

    def _end(self, status: str, why: str = "") -> Activity:
        """End the session. This generator never finishes, so the engine can still be stepped."""
        stage = self.stage
        self._task = self._waiting_for = None
        self.pacing.end_attempt()
        stage.trial = stage.attempt = 0
        stage.stall_interrupts = stage.cursor.visible = False
        stage.ease_off()  # ramps down any robot's forces
        stage.event("session_end", {"status": status, "why": why})
        stage.show((), Ask(), self._latest_settings)  # an empty screen, with nothing to do
        self._on_end(status)
        while True:
            yield inf

    def _wait_until(self, t: float | None) -> Activity:
        """Wait until this time. With None, do not wait."""
        while t is not None and self.stage.t < t:
            yield t

    def _run_unless_aborted(
        self, waiting_for: Wait, activity: Generator[float, None, object]
    ) -> Generator[float, None, bool]:
        """Run an activity that a command may cut short. Returns whether it ran to its end."""
        self._waiting_for = waiting_for
        try:
            yield from activity
        except Abort:
            return False
        finally:
            self._waiting_for = None
        return True

    def _stay_paused(self) -> Activity:
        """Show that the experimenter has paused the session, until they continue or stop it."""
        stage = self.stage
        self.pacing.next_onset_s = None
        stage.enter("paused")
        stage.ease_off()
        stage.event("paused")
        began_s = stage.t
        self._show_message("paused")
        while self.commands.paused and not self.commands.stop:
            yield inf
        stage.event("continued", stage.t - began_s)

    def _must_home(self) -> bool:
        """Whether to home the device now. During a scanner run it is too late for that."""
        return self.stage.device == "unhomed" and not self.pacing.in_scanner_run

    def _homing(self) -> Activity:
        """Ask the participant to home the device, and wait until that is done.

        'home_questioned' comes if the homing would move the device's zero far from where it was.
        The participant is then asked to try again.
        """
        self.stage.enter("homing")
        self.stage.ease_off()
        self._show_message("unhomed")
        while self._must_home():
            yield inf
            if any(signal.name.startswith("home_questioned") for signal in self.stage.signals):
                self._show_message("home_questioned")

    def _show_message(self, message: str) -> None:
        """Show the built-in message with this name, on an otherwise empty screen."""
        pauses.notice(self.stage, self._message_settings(message), "", Ask())

    def _message_settings(self, message: str) -> Settings:
        """Settings like a pause's that show only a built-in message, in the current colours."""
        item = self.progress.item
        current = item.settings if item else self._latest_settings
        settings = {setting.name: current[setting.name] for setting in LOOKS}
        settings.update(scenery=(), text=looks.message(settings, message))
        return settings

    def _clear_backdrop(self) -> None:
        """Drop the last trial's scenery and text, so that the next way home does not show them."""
        if self.stage.backdrop:
            self.stage.backdrop = Backdrop(self.stage.backdrop.settings)

    def _run_pause(self, pause: Pause) -> Activity:
        """Run a pause of the schedule, and set the clock for what follows it."""
        pacing = self.pacing
        self._latest_settings = pause.settings
        self._clear_backdrop()
        # When the clock wants the pause to begin. Outside a scanner run, a past time gives None.
        due_s = pacing.unless_late(pacing.due_s(pause.due, self.progress.trigger_s))
        pacing.next_onset_s = None
        answers: Row = {}
        activity = self._show_pause(pause, due_s, answers)
        completed = yield from self._run_unless_aborted("rest", activity)
        if not completed and (self._command_pending() or self._must_home()):
            return  # the pause will be shown again; one that `continue` cut short counts as done
        pulse_s = None  # the time of the scanner's pulse, if this pause waited for one
        if pause.wait == "trigger":
            pulse_s = pacing.next_onset_s if completed else self.stage.t
            pacing.next_onset_s = pulse_s
            pacing.in_scanner_run = True
        elif pacing.in_scanner_run and due_s is not None and not isinstance(pause.wait, str):
            pacing.next_onset_s = due_s + pause.wait
        if answers:
            self._log_progress("pause_answers", answers)
        self._log_progress("pause_end", pulse_s)
        if pacing.next_onset_s is None:  # planning the next trial gets a tick of its own
            yield 0.0

    def _show_pause(self, pause: Pause, due_s: float | None, answers: Row) -> Activity:
        """Wait for `due_s` if the clock times this pause, then show it until it ends.

        The answers to its questions go into `answers`.
        """
        stage = self.stage
        stage.enter("pause")
        stage.ease_off()
        # A scene is asked for `lead_s` early, so that it reaches the screen on time.
        yield from self._wait_until(None if due_s is None else due_s - stage.lead_s)
        stage.event("pause_start", {"wait": pause.wait, "block": pause.block})
        if isinstance(pause.wait, str):  # 'key', 'trigger' or 'experimenter', and not seconds
            self._waiting_for = cast(Wait, pause.wait)
        self.pacing.next_onset_s = yield from pauses.run_pause(stage, pause, due_s, answers)

    def _run_attempt(self, trial: Trial) -> Activity:
        """Run one attempt at a trial, log its row, and wait out the time between trials."""
        stage, pacing, progress = self.stage, self.pacing, self.progress
        stage.trial = trial.number
        stage.attempt = progress.attempts.get(trial.number, 0) + 1
        self._latest_settings = trial.settings
        self._log_progress("trial_start", stage.attempt)
        row = trial.begin(stage.attempt)
        row["start_s"] = stage.t
        # When the clock wants the onset, if it does. Only a first attempt keeps to the clock.
        row["due_s"] = None if trial.attempts else pacing.due_s(trial.due, progress.trigger_s)
        row["trigger_s"] = progress.trigger_s if pacing.in_scanner_run else None
        due_s = pacing.unless_late(row["due_s"])

        # Switch the last trial's forces off. If this trial has the same, it switches them on again
        # within this tick, and the robot is told of no change.
        for motors in stage.motors.values():
            motors.apply((), STOP_RAMP_S)
        if stage.pair:
            # With two hands: choose the one that the task reads, and say in the scenes which move.
            stage.pair.follow(trial.settings["hand"] or "right")
            stage.hand_asks = tuple(map(HandAsk, stage.pair.sides))
        task_class = cast(type[Task], trial.task)
        task = self._task = task_class(trial, row, stage, due_s)
        pacing.begin_attempt(task, due_s)
        yield from task.run()
        pacing.end_attempt()
        row["end_s"] = stage.t
        final_row = task.final_row() if task.begun else None
        self._task = None
        if final_row is None:
            self._log_progress("trial_withdrawn")
            task.free_memory()
            return
        self._log_progress("trial_end", final_row)

        if row["counted"]:
            self._interruptions_in_a_row = 0
        elif row["interrupted"]:
            self._interruptions_in_a_row += 1
        period = trial.settings["period"]
        onset_s = row["onset_s"] if due_s is None else due_s
        pacing.next_onset_s = onset_s + period if period and onset_s is not None else None
        task.rest()  # shows the screen between trials
        stage.enter("intertrial")
        stage.leeway = ANYWHERE  # between trials nothing reacts to the hand, so a dry run may skip
        yield 0.0
        task.free_memory()
        if not period and not self._command_pending():
            until_s = row["end_s"] + trial.settings["intertrial"]
            yield from self._run_unless_aborted("intertrial", self._wait_until(until_s))
