"""The preview in the right half of the designer.

`PreviewPanel` shows one session of the paradigm that is being edited: its schedule, the learning
curve of a simulated participant, and a picture of one trial.

The checking and simulating are done in another process, `rig.gui.previewer`, which `PreviewProcess`
starts and talks to. It answers each text with an error, or with a `SessionOutline` (the planned
trials) followed by `SimulationUpdate`s (the simulated trials, a few at a time).
"""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QObject, Qt, QTimer, pyqtSignal
from PyQt6.QtGui import QResizeEvent
from PyQt6.QtWidgets import QSpinBox, QStackedWidget, QWidget

from rig.api.drafts import SimulatedTrial
from rig.console import plots
from rig.console.look import LINE, ORANGE, Card, Label, button, column, row
from rig.errors import JobError
from rig.gui.previewer import PreviewRequest, SessionOutline, SimulationUpdate
from rig.gui.trial_picture import TrialPicture, describe_trial
from rig.gui.widgets import DropDown
from rig.ipc.child import Child

POLL_MS = 20
ANSWER_TIMEOUT_S = 8.0  # a process that is silent for this long is replaced at the next change
SHORT_PANEL_PX = 520  # a shorter preview has no room for the schedule above the curve


class PreviewProcess(QObject):
    """Starts the process that makes previews, and talks to it.

    Only the answers to the newest request are passed on, by the signal `answered`.
    """

    answered = pyqtSignal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._child: Child | None = None
        self._request_number, self._has_answered = 0, False
        self._unanswered_since_s: float | None = None
        # Sending a long text waits until the process reads it, so a thread does the sending.
        self._sender = ThreadPoolExecutor(1)
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._poll)

    def ask(self, path: Path, text: str, session: str, allow_code: bool) -> None:
        """Have a paradigm's text previewed. `session` is the label of the session to show."""
        if (
            self._unanswered_since_s
            and perf_counter() - self._unanswered_since_s > ANSWER_TIMEOUT_S
        ):
            self.stop()
        if self._child is None:
            self._connection, other_end = multiprocessing.Pipe()
            self._child = Child("preview", "rig.gui.previewer:serve", other_end)
            self._timer.start(POLL_MS)
        elif self._has_answered:  # a new process is given all the time that it needs to start
            self._unanswered_since_s = self._unanswered_since_s or perf_counter()
        self._request_number += 1
        self._sender.submit(
            self._connection.send,
            PreviewRequest(self._request_number, path, text, session, allow_code),
        )

    def _poll(self) -> None:
        try:
            while self._child and self._connection.poll():
                number, answer = self._connection.recv()
                self._has_answered, self._unanswered_since_s = True, None
                if number == self._request_number:
                    return self.answered.emit(answer)
        except (EOFError, OSError):
            self.stop()
            self.answered.emit(JobError("The preview has ended. The next change starts it again."))

    def stop(self) -> None:
        """End the process."""
        self._timer.stop()
        if self._child:
            self._child.stop(grace_s=0)
        self._child, self._has_answered, self._unanswered_since_s = None, False, None


class SchedulePlot(plots.ByTrialPlot):
    """What is done to the cursor or the hand on each trial, and where the cursor is hidden."""

    def __init__(self) -> None:
        super().__init__("Schedule", "Degrees")
        self._no_cursor_shading = self.line(None, smooth=False)
        self._no_cursor_shading.setBrush(pg.mkBrush(LINE))
        self._no_cursor_shading.setZValue(-2)
        self._lines: dict[str, tuple[Any, Label]] = {}  # each column's line and legend entry
        self._no_cursor_entry = self.add_to_legend("■ no cursor", "#8b95a1")

    def draw(self, outline: SessionOutline) -> None:
        """Draw a session's planned trials."""
        rows = outline.rows
        self.mark_blocks(rows, named=True)
        edges = plots.step_edges(len(rows))
        drawn = [np.zeros(1)]
        for name, (words, color) in outline.curves.items():
            if name not in self._lines:
                line = self.line(pg.mkPen(color, width=2), smooth=False)
                self._lines[name] = line, self.add_to_legend(f"— {words}", color)
            values = np.array([trial_row.get(name) for trial_row in rows], float)
            # A clamp of 0 is a clamp, whereas a rotation or a field of 0 is none.
            is_used = np.isfinite(values).any() if name == "clamp_deg" else np.nansum(abs(values))
            line, entry = self._lines[name]
            line.setData(edges, np.repeat(values, 2))
            line.setVisible(bool(is_used))
            entry.setVisible(bool(is_used))
            drawn.append(values)
        self.view.getAxis("left").setLabel("Ns/m" if outline.about_forces else "Degrees")
        highest = np.nanmax(np.concatenate(drawn))
        self.fit_y_axis(*drawn, at_least=(-5, max(10, 1.4 * highest)))  # the blocks' names go above
        _, (bottom, top) = self.view.viewRange()
        hidden = np.array([trial_row["feedback"] == "none" for trial_row in rows], bool)
        heights = np.repeat(np.where(hidden, top, bottom), 2)
        self._no_cursor_shading.setData(edges, heights, fillLevel=bottom)
        self._no_cursor_entry.setVisible(bool(hidden.any()))


class PreviewPanel(QWidget):
    """Shows one session of the paradigm. A click in a plot chooses a trial."""

    session_chosen = pyqtSignal()  # another group or day is to be shown
    try_asked = pyqtSignal()  # 'Try this block' was pressed
    step_chosen = pyqtSignal(int)  # with the index in the schedule of the chosen trial's step

    def __init__(self) -> None:
        super().__init__()
        self.outline: SessionOutline | None = None
        self.trials: list[SimulatedTrial] = []
        self.is_complete = False  # whether the simulation has ended
        self.sessions = DropDown()  # the groups and days that can be shown
        self.trial = QSpinBox()  # holds the chosen trial's number
        self.picture = TrialPicture()
        self.trial_description = Label(role="muted", wrap=True)
        self.try_block = button("Tr&y this block", self.try_asked.emit)
        self.schedule = SchedulePlot()
        self._curves = plots.ReachCurve(), plots.ForceCurve(), plots.MeasureCurve()
        self._plots = (self.schedule, *self._curves)
        self._curve_pages = QStackedWidget()  # shows the one curve that suits the task
        self._trial_marks = [self._add_trial_mark(plot) for plot in self._plots]
        for curve in self._curves:
            self._curve_pages.addWidget(curve.card)
            if title := curve.card.findChild(Label):
                title.say("Simulation")
        self.trial.setPrefix("Trial ")
        self.trial.setMinimum(1)
        self.trial.setMinimumHeight(28)
        self.trial_description.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.trial_description.setMinimumHeight(1)
        beside = column(self.trial, (self.trial_description, 1), self.try_block, spacing=6)
        one_trial = Card(row((self.picture, 1), (beside, 1), spacing=12))
        parts = (self.schedule.card, 4), (self._curve_pages, 5), (one_trial, 5)
        self.setLayout(layout := column(self.sessions, *parts))
        layout.setContentsMargins(0, 0, 0, 0)
        self.sessions.hide()
        self.sessions.activated.connect(lambda: self.session_chosen.emit())
        self.trial.valueChanged.connect(self._trial_chosen)
        self.setEnabled(False)

    def _add_trial_mark(self, plot: plots.ByTrialPlot) -> Any:
        """Add the line that marks the chosen trial in a plot, and let a click move it."""
        mark = pg.InfiniteLine(1, pen=pg.mkPen(ORANGE, width=2))
        plot.view.addItem(mark)
        plot.view.getAxis("bottom").showLabel(False)
        plot.card.setMinimumHeight(100)

        def clicked(click: Any) -> None:
            self.trial.setValue(round(plot.view.getViewBox().mapSceneToView(click.scenePos()).x()))

        plot.view.scene().sigMouseClicked.connect(clicked)
        return mark

    @property
    def step(self) -> int | None:
        """The index in the schedule of the chosen trial's step, or None if there are no trials."""
        step_indices = self.outline.step_indices if self.outline else []
        return (
            step_indices[min(self.trial.value(), len(step_indices)) - 1] if step_indices else None
        )

    def show_outline(self, outline: SessionOutline) -> None:
        """Show a session's schedule. Its simulated trials follow."""
        self.outline, self.trials, self.is_complete = outline, [], False
        self.setEnabled(True)
        self.sessions.clear()
        for label in outline.sessions:
            self.sessions.addItem(f"Showing {label.replace('=', ' = ')}", label)
        self.sessions.setCurrentIndex(outline.sessions.index(outline.session))
        self.sessions.setVisible(len(outline.sessions) > 1)
        self.trial.blockSignals(True)  # a lower maximum may change the number, which is no choice
        self.trial.setMaximum(max(len(outline.rows), 1))
        self.trial.blockSignals(False)
        self.trial.setSuffix(f" of {len(outline.rows)}")
        self.try_block.setEnabled(bool(outline.rows))
        if outline.rows:
            self.schedule.draw(outline)

    def show_simulated(self, update: SimulationUpdate) -> None:
        """Add the next simulated trials to the curve."""
        outline, self.is_complete = self.outline, update.is_last
        assert outline is not None
        self.trials += update.trials
        done = [trial.row for trial in self.trials]
        ahead = [] if update.is_last else outline.rows[len(done) :]
        reach, force, other = self._curves
        if not (done or ahead):
            return
        if outline.measure != plots.HAND_ANGLE:  # `measure` is the column that shows learning
            other.draw(done, ahead, outline.measure)
            self._curve_pages.setCurrentWidget(other.card)
        else:
            curve = force if outline.about_forces else reach
            curve.draw(done, ahead)
            self._curve_pages.setCurrentWidget(curve.card)
        self._show_trial()

    def choose_step(self, step: int) -> bool:
        """Choose the first trial of a step. Returns whether this session has one."""
        if not (self.outline and step in self.outline.step_indices):
            return False
        if self.step != step:
            self.trial.setValue(self.outline.step_indices.index(step) + 1)
        return True

    def _trial_chosen(self) -> None:
        self._show_trial()
        if self.step is not None:
            self.step_chosen.emit(self.step)

    def _show_trial(self) -> None:
        number = self.trial.value()
        for mark in self._trial_marks:
            mark.setValue(number)
        trial = self.trials[number - 1] if number <= len(self.trials) else None
        if self.outline:
            self.picture.show_trial(trial, self.outline.targets)
        missing = "The simulated session ended sooner." if self.is_complete else "Simulating…"
        self.trial_description.say(describe_trial(trial.row) if trial else missing)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        """Leave the schedule out of a short window: the learning curve shows it too."""
        self.schedule.card.setVisible(self.height() >= SHORT_PANEL_PX)

    def dispose(self) -> None:
        """Close the plots as their library, pyqtgraph, needs, before the window is deleted."""
        for plot in self._plots:
            plot.view.close()
        self._plots = ()  # type: ignore[assignment]
