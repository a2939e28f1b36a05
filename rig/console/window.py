"""The console's window, which `rig.console.process` refreshes about ten times a second.

From top to bottom it has:

- the participant, and the session's state, such as 'Paused';
- any alarm, and the motors if the rig has them;
- a row of tiles, each with one value, such as the trial or the time left;
- the plots;
- the vitals, which are three lines on whether the device, the loop and the display keep up; the
  outcomes so far; the log; and the field in which the experimenter types a note;
- the buttons for commands.

It draws from a `Brief`, which is what was known before the session, and a `Feed`, which is what the
session has logged since. The keyboard belongs to the participant's window, and the console borrows
it only while a note is typed.

A `Label` has a text and a role, such as 'alarm' or 'muted', which chooses its style, and `say`
changes them. In a `row` or a `column`, a pair such as (widget, 5) gives that part its share of the
spare room, and None is empty space.
"""

from collections.abc import Callable
from time import perf_counter

from PyQt6.QtCore import QEvent, Qt
from PyQt6.QtGui import QCloseEvent, QMouseEvent, QResizeEvent
from PyQt6.QtWidgets import QLineEdit, QListWidget, QStackedWidget, QWidget

from rig.console import plots
from rig.console.brief import Brief
from rig.console.commands import CommandButtons
from rig.console.feed import Feed
from rig.console.focus import KeyboardFocus
from rig.console.keys import KeyFilter
from rig.console.look import MARKS, Card, Label, application, column, row
from rig.console.motors import MotorBar
from rig.console.progress import COMMAND_WORDS, SessionProgress
from rig.console.vitals import SILENT_S, interruptions
from rig.engine.records import Event, Signal
from rig.running import incidents
from rig.running.keys import COMMAND_KEYS, KEYS_TO_CONFIRM, NOTE_KEY
from rig.units import clock_time

MAX_NOTE = 2000  # letters
ALERT_MS = 3000  # how long the taskbar button flashes at a new alarm
REACH_PAGE, OTHER_TASK_PAGE = 0, 1  # of the plots
LEAST_HEIGHT_FOR_TWO_PLOTS_PX = 680  # in a shorter window, only the learning curve is shown
TILE_NAMES = ("Block", "Trial", "Time left", "Score", "Payment")
NOTE_HINT = "Type a note, and press Enter"
NO_NOTE_HINT = "The scanner has the keys. F4 marks this moment."
GROUPS_HIDDEN = "This study hides the groups, so the block and the plots are not shown."
ASKING = "Asking a question"
UNFOCUSED = "Another window has the keyboard"


class Console(QWidget):
    """The experimenter's window. `send` passes its keys, commands and notes to the session."""

    def __init__(self, brief: Brief, send: Callable[[Signal], None]) -> None:
        super().__init__()
        self.brief, self._send = brief, send
        # The progress, and its count of changes, when the tiles and the curves were last drawn.
        self._progress_drawn: tuple[SessionProgress, int] | None = None
        self._log_lines_shown = -1
        self.setWindowTitle("reachrig console")
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.state = Label("Starting", "calm")
        self.alarm = Label(role="alarm", wrap=True)
        self.tile_values = {name: Label("–", "figure") for name in TILE_NAMES}
        self.vitals = {name: Label() for name in ("Device", "Loop", "Display")}
        self.keyboard = KeyboardFocus(self)
        self.keyboard_notice = Label(role="notice")  # shown while the participant's window lacks it
        self.outcomes = Label(wrap=True)
        self.commands = CommandButtons(self._command)
        self.motors = MotorBar(self.commands.ask, self._command)
        self.log, self.note = QListWidget(), QLineEdit()
        self.workspace = plots.Workspace(brief.extent)
        self.curve = plots.ForceCurve() if brief.about_forces else plots.ReachCurve()
        self.times = plots.TimesPlot()
        self.measure_curve, self.tracking_plot = plots.MeasureCurve(), plots.TrackingPlot()
        self._plot_pages = QStackedWidget()  # shows the pair of plots that suits the task
        self._lay_out()
        self.note.setMaxLength(MAX_NOTE)
        self.note.returnPressed.connect(self._save_note)
        self.keys = KeyFilter(self.note, brief.trigger_keys, send, self._intercept)
        self.keys.note_clicked.connect(self._open_note)
        application().installEventFilter(self.keys)
        self.setFocus()
        self.resize(1200, 760)

    def _lay_out(self) -> None:
        for upper, lower in ((self.curve, self.times), (self.measure_curve, self.tracking_plot)):
            self._plot_pages.addWidget(page := QWidget())
            page.setLayout(layout := column((upper.card, 5), (lower.card, 4)))
            layout.setContentsMargins(0, 0, 0, 0)
            # A short window hides the lower plot, so that must not keep the window from shrinking.
            lower.card.setMinimumHeight(1)
        self.note.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.log.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.log.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.log.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.log.setWordWrap(True)
        self.log.setFixedHeight(72)
        self.tile_values["Block"].setMinimumWidth(1)
        self._tiles = {
            name: Card(Label(name, "muted"), value_label, spacing=0)
            for name, value_label in self.tile_values.items()
        }
        who = Label(self.brief.participant, "title")
        about = Label(self.brief.about, "muted", wrap=True)
        health = column(Label("Last 5 s", "heading"), *self.vitals.values(), None, spacing=6)
        outcomes = column(Label("Outcomes", "heading"), self.outcomes, None, spacing=6)
        self.setLayout(
            column(
                row(who, (about, 1), self.keyboard_notice, self.state, spacing=14),
                self.alarm,
                self.motors,
                row(*((tile, 1) for tile in self._tiles.values())),
                (self._plots(), 1),
                row((Card(row((health, 3), (outcomes, 2))), 5), (Card(self.log, self.note), 7)),
                self.commands,
            )
        )
        self.alarm.hide()
        self.keyboard_notice.hide()

    def _plots(self) -> QWidget:
        """The plots, or an explanation in their place if they would give the group away."""
        holder, explanation = QWidget(), Card(Label(GROUPS_HIDDEN, "muted", wrap=True), None)
        holder.setLayout(
            layout := row((self.workspace.card, 5), (self._plot_pages, 7), (explanation, 1))
        )
        layout.setContentsMargins(0, 0, 0, 0)
        if self.brief.hides_groups:
            for revealing in (self.workspace.card, self._plot_pages, self._tiles["Block"]):
                revealing.hide()
        else:
            explanation.hide()
        return holder

    def dispose(self) -> None:
        """Take the window apart in order, so that nothing points to what Qt has deleted."""
        application().removeEventFilter(self.keys)
        for plot in (
            self.workspace,
            self.curve,
            self.times,
            self.measure_curve,
            self.tracking_plot,
        ):
            plot.view.close()  # pyqtgraph's own teardown, which deleting its parent would skip
            plot.view.deleteLater()
        self.deleteLater()
        application().sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def refresh(self, feed: Feed) -> None:
        """Show what the session has logged so far."""
        progress = feed.progress
        self.keys.mark_alive()  # a long gap between two calls shows that the console was frozen
        self.commands.follow(progress)
        self.motors.follow(feed)
        self._show_health(feed)
        self._show_log(feed)
        self._show_state(feed)
        # An MRI scanner may send its pulses as key presses (the trigger keys), which no program can
        # tell from a note's letters. So no note can be typed while it runs.
        scanner_has_keys = bool(self.brief.trigger_keys) and progress.scanning(feed.t)
        self.note.setEnabled(not scanner_has_keys)
        if scanner_has_keys:
            self.keyboard.give_back()
        self.note.setPlaceholderText(NO_NOTE_HINT if scanner_has_keys else NOTE_HINT)
        tracking = progress.planned_row.get("task") == "track"
        if self._progress_drawn != (progress, progress.changes):
            self._progress_drawn = progress, progress.changes
            self._show_progress(progress)
        if progress.waits_for == "trigger" and scanner_has_keys:
            return  # drawing would delay the first pulse, from which the trials are timed
        self.workspace.draw(feed, tracking)
        if tracking:
            self.tracking_plot.draw(feed)

    def _show_state(self, feed: Feed) -> None:
        """Show what the session is doing, and whether the participant's window has the keyboard."""
        progress, screen = feed.progress, feed.start_details.screen
        state = progress.state(self.brief.needs_motors)
        if state == "Running" and feed.scene.ask.action == "answer":
            state = ASKING
        if feed.silent_s > SILENT_S:
            state = "Not answering"
        if state in ("Device lost", "Not answering"):
            self.state.say(state, "alarm")
        else:
            self.state.say(state, "calm" if state in ("Running", "Rest", ASKING) else "notice")
        focused = progress.focused
        if focused is None:  # it has not changed since the participant's window opened
            focused = screen is None or screen.focused
        self.keyboard_notice.say(
            "The console has the keyboard" if self.isActiveWindow() else UNFOCUSED
        )
        self.keyboard_notice.setVisible(not focused)

    def _show_progress(self, progress: SessionProgress) -> None:
        """Bring the tiles, the outcomes and the plots over trials up to date."""
        # The rows of the trials that have counted, and the planned rows of those still to come.
        done, ahead = progress.counted(), progress.ahead()
        last = done[-1] if done else {}
        score, payment = last.get("total_score"), last.get("payment")
        attempt_words = f", attempt {progress.attempt}" if progress.attempt > 1 else ""
        texts = (
            progress.planned_row.get("block") or "–",
            f"{progress.trial} of {max(len(done) + len(ahead), progress.trial)}{attempt_words}",
            f"about {_roughly(ahead[0]['left_s'])}" if ahead else "–",
            "–" if score is None else f"{round(score, 2):.10g}",
            "–" if payment is None else f"{payment:.2f} {self.brief.currency}",
        )
        for value_label, text in zip(self.tile_values.values(), texts, strict=True):
            value_label.say(text)
        self._tiles["Score"].setVisible(score is not None)
        self._tiles["Payment"].setVisible(payment is not None)
        counts = [
            f"{count} {name.replace('_', ' ')}" for name, count in progress.outcomes().most_common()
        ]
        if rewards := [row["rewarded"] for row in done if row["rewarded"] is not None]:
            counts[-1] += f"\n{sum(rewards)} of {len(rewards)} rewarded"
        self.outcomes.say((", ".join(counts) or "None yet") + progress.events_and_answers())
        measure = self.brief.measures.get(progress.planned_row.get("task", ""), plots.HAND_ANGLE)
        if measure == plots.HAND_ANGLE:
            self._plot_pages.setCurrentIndex(REACH_PAGE)
            self.curve.draw(done, ahead)
            self.times.draw(done, ahead)
        else:
            self._plot_pages.setCurrentIndex(OTHER_TASK_PAGE)
            self.measure_curve.draw(done, ahead, measure)

    def _show_health(self, feed: Feed) -> None:
        """Show the vitals, and any alarm that they raise."""
        alarms = []
        for name, vital in feed.vitals.read(feed.progress.device, feed.silent_s).items():
            status = "failure" if vital.alarm else "ok"
            self.vitals[name].say(f"{MARKS[status]} {name}: {vital.text}", status)
            alarms.append(vital.alarm)
        alarm = "  ".join(filter(None, [*alarms, interruptions(feed.progress.rows)]))
        if alarm and self.alarm.isHidden():
            application().alert(self, ALERT_MS)
        self.alarm.say(alarm)
        self.alarm.setVisible(bool(alarm))

    def _show_log(self, feed: Feed) -> None:
        if len(log := feed.progress.log) != self._log_lines_shown:
            self._log_lines_shown = len(log)
            self.log.clear()
            self.log.addItems([f"Preflight: {warning}" for warning in feed.start_details.warnings])
            self.log.addItems(map(_log_line, log))
            self.log.scrollToBottom()

    def _command(self, command: str) -> None:
        if command == "stop":
            self._save_note()  # one that is half typed would be lost
        self._send(Signal("command", command, perf_counter()))

    def _save_note(self) -> None:
        if text := self.note.text().strip():
            self._send(Signal("note", text, perf_counter()))
        self.note.clear()
        self._leave_note()

    def _open_note(self) -> None:
        if self.note.isEnabled():
            self.keyboard.borrow()
            self.note.setFocus()

    def _leave_note(self) -> None:
        self.setFocus()
        self.keyboard.give_back()

    def _intercept(self, key: str) -> bool:
        """Act on a key that the console uses itself. Returns whether to keep it from the session.

        Escape backs out of a confirmation or a note, and otherwise stops the session.
        """
        if key == NOTE_KEY:
            self._open_note()
        # These keys must be pressed twice: the first press only asks for confirmation.
        if key in KEYS_TO_CONFIRM and key not in self.brief.trigger_keys:
            self.commands.key_pressed(COMMAND_KEYS[key])
            return True
        if key != "escape":
            return False
        if self.commands.asked:
            self.commands.dismiss()
        elif self.note.hasFocus():
            self._leave_note()
        else:
            self._command("stop")
        return True

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        """Leave the lower plot out of a short window."""
        for plot in (self.times, self.tracking_plot):
            plot.card.setVisible(self.height() >= LEAST_HEIGHT_FOR_TWO_PLOTS_PX)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        """Leave the note at a click beside it."""
        self._leave_note()

    def closeEvent(self, event: QCloseEvent | None) -> None:
        """Stay open, and ask whether to stop the session."""
        self.commands.ask("stop")
        if event:
            event.ignore()


def _roughly(seconds: float) -> str:
    """A time in words, rounded to whole minutes from a minute and a half on."""
    if seconds >= 90:
        seconds = 60 * round(seconds / 60)
    return clock_time(seconds).removesuffix(" 00 s")


def _log_line(event: Event) -> str:
    """A note, a command or a mishap as a line of the log, after its time in the session."""
    minutes, seconds = divmod(int(event.t_s), 60)
    if event.name == "note":
        words = f"Note: {event.value}"
    elif event.name == "command":
        words = COMMAND_WORDS.get(event.value, event.value)
    else:
        words = incidents.describe(event)
    return f"{minutes}:{seconds:02}   {words}"
