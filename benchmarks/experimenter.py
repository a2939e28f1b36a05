"""Press the launcher's buttons as an experimenter would, and time what follows.

`python -m benchmarks.experimenter STUDY BEGAN FILE` writes the times to FILE as JSON. BEGAN is the
`perf_counter` at which the process was started. It imports only what the launcher does, so that a
button's time includes the libraries that it is the first to need.
"""

import json
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from time import perf_counter

from PyQt6.QtCore import QEventLoop, QObject, QTimer, QUrl, pyqtSlot
from PyQt6.QtGui import QDesktopServices
from PyQt6.QtWidgets import QApplication

from rig.console.look import application
from rig.gui.app import launch
from rig.gui.manual import show_manual
from rig.gui.window import Launcher

PULSE_MS = 5
# Its name, what the experimenter does, and a function that tells when that is over.
Step = tuple[str, Callable[[], object], Callable[[], object]]


class Experimenter(QObject):
    """Takes the launcher through its steps. A gap in a timer's pulses is a stall."""

    def __init__(self, study: str, began: float, result: Path) -> None:
        super().__init__()
        self._study, self._began, self._result = study, began, result
        self._pulses: list[float] = []
        self._timer = QTimer(self)
        self._timer.timeout.connect(lambda: self._pulses.append(perf_counter()))
        QDesktopServices.setUrlHandler("file", self.open_nothing)

    @pyqtSlot(QUrl)
    def open_nothing(self, url: QUrl) -> None:
        """Stand in for the browser, in which the launcher shows a report."""

    def work(self) -> None:
        """Time every step, write the result, and close the launcher."""
        (window,) = (w for w in QApplication.topLevelWidgets() if isinstance(w, Launcher))
        self._timer.start(PULSE_MS)
        starting = self._time(lambda: None, window.dry_run.isEnabled)
        times = {
            "Start, until it can be used": starting | {"seconds": perf_counter() - self._began}
        }
        for name, action, is_over in steps(window, self._study):
            times[name] = self._time(action, is_over)
        self._result.write_text(json.dumps(times), encoding="utf-8")
        QApplication.closeAllWindows()

    def _time(
        self, action: Callable[[], object], is_over: Callable[[], object]
    ) -> dict[str, float]:
        began = perf_counter()
        self._pulses.clear()
        action()
        while not is_over():
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        QApplication.processEvents()  # it is drawn
        moments = [began, *self._pulses, perf_counter()]
        stall = max(moments[n] - moments[n - 1] for n in range(1, len(moments)))
        return {"seconds": moments[-1] - began, "stall_s": stall}


def steps(window: Launcher, study: str) -> Iterator[Step]:
    """All that the launcher offers, but for a live session or a replay."""
    history, tools, is_ready = window.history, window.tools, window.dry_run.isEnabled

    def says(words: str) -> Callable[[], bool]:
        def has_said() -> bool:
            headline = window.headline.text()
            if " not " in headline:
                raise RuntimeError(f"{headline} {window.message.toPlainText()}")
            return headline.startswith(words) and is_ready()

        return has_said

    def export(folders: Callable[[], object], kind: str) -> Callable[[], None]:
        return lambda: history.export.emit(folders(), kind, False)

    def at_once() -> bool:
        return True

    yield "Open the study", lambda: window.setup.choose("paradigm", study), is_ready
    yield "Show who is due", lambda: window.tabs.setCurrentWidget(window.due), at_once
    yield "Enter an id", lambda: window.participant.id.setText("P002"), window.start.isEnabled
    yield "Show the past sessions", lambda: window.tabs.setCurrentWidget(history), at_once
    yield "Report of a session", history.buttons["report"].click, says("The report is ready")
    yield "Export a session as CSV", export(history.chosen, "csv"), says("The export is ready")
    yield "Report of all", history.report_all.click, says("The report is ready")
    yield "Export all as Parquet", export(history.pooled, "parquet"), says("The export is ready")
    yield "Back up all", history.back_up_button.click, says("Every session is backed up")
    yield "Add a note", lambda: history.note.emit(history.chosen()[0], "Tired"), says("The note")
    yield "Select every session", history.table.selectAll, at_once
    yield "Dry run", window.dry_run.click, says("The dry run has ended")
    yield "Check the rig", window.checks.button.click, is_ready
    yield "Set up a rig", tools.set_up_rig, at_once
    yield "Set up a study", tools.set_up_study, at_once
    yield "Design an experiment", tools.design, lambda: tools.design().preview.is_complete
    yield "Help", show_manual, at_once


def main(study: str, began: str, result: str) -> None:
    """Open the launcher as `reachrig gui` does, with an experimenter at it."""
    app = application()
    experimenter = Experimenter(study, float(began), Path(result))

    def work() -> None:
        try:
            experimenter.work()
        except Exception as error:  # the launcher would only show it, and stay open
            print(repr(error), file=sys.stderr, flush=True)
            os._exit(1)
        app.quit()

    QTimer.singleShot(0, work)
    launch(Path("no-sessions"), "demo", "mock")


if __name__ == "__main__":
    main(*sys.argv[1:])
