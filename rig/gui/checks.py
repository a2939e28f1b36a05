"""The panel that checks the chosen rig, as `reachrig doctor` does.

The launcher's main window and the rig editor each have one. The tests take some seconds, so they
run on a thread. Each gives a `Check`, whose status is 'ok', 'warning' or 'failure'.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtGui import QColor
from PyQt6.QtWidgets import QListWidget, QListWidgetItem, QSizePolicy

from rig.console.look import AMBER, INK, MARKS, MUTED, RED, Card, Label, button, row
from rig.gui.jobs import Background
from rig.hardware.config import Rig
from rig.hardware.doctor import run_doctor
from rig.hardware.preflight import Check
from rig.units import number_of

_COLORS_WORST_FIRST = {"failure": RED, "warning": AMBER, "ok": INK}


class ChecksPanel(Card):
    """The panel that tries the chosen rig, and lists what it finds."""

    check_requested = pyqtSignal()  # the button was pressed: the panel's window is to call `run`
    changed = pyqtSignal()  # a check has begun or ended

    def __init__(self, title: str = "Preflight") -> None:
        self.readiness, self.list = Label(wrap=True), QListWidget()
        self.button = button("&Check the rig", lambda: self.check_requested.emit())
        # A part that is paired with 1 takes up the spare room. "heading" names a label's style.
        super().__init__(
            row(Label(title, "heading"), (self.readiness, 1), self.button), (self.list, 1)
        )
        self.list.setWordWrap(True)
        self.list.setMinimumHeight(60)
        self.list.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        self.list.setSpacing(2)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        # `work.call` runs a function on a thread, and `work.post` passes a call back to the
        # window's thread. The function that is given here gets any error.
        self.work = Background(
            self, lambda error: self._show_results([Check("rig", "failure", str(error))])
        )
        self.forget()

    def forget(self) -> None:
        """Forget the last check, because the rig has changed."""
        self.failed = False
        self.readiness.say("Not checked yet", "muted")
        self.list.clear()
        self._add_line("It tries the device, the screen and the sound, in some seconds.", MUTED)

    def run(self, rig: Callable[[], Rig], data: Path) -> None:
        """On a thread, try a rig's device, screen and sound, and the `data` folder.

        `rig` is a function that gives the rig, so that its file can be read on that thread too.
        """
        self.readiness.say("Checking…", "muted")
        self.list.clear()
        tell = partial(self.work.post, self.readiness.say)  # shows the doctor's messages meanwhile
        self.work.call(lambda: run_doctor(rig(), data, tell=tell), self._show_results)
        self.changed.emit()

    def _show_results(self, checks: list[Check]) -> None:
        """Say whether the rig is ready, and list the checks, the worst first."""
        statuses = [check.status for check in checks]
        self.failed, warnings = "failure" in statuses, statuses.count("warning")
        if self.failed:
            self.readiness.say(f"{MARKS['failure']} Not ready", "failure")
        elif warnings:
            self.readiness.say(f"Ready, with {number_of(warnings, 'warning')}", "warning")
        else:
            self.readiness.say(f"{MARKS['ok']} Ready", "ok")
        for status, color in _COLORS_WORST_FIRST.items():
            # Checks whose names begin with 'found' only list the devices that are plugged in,
            # which matters only when something has failed.
            for check in checks:
                if check.status == status and (self.failed or not check.name.startswith("found")):
                    self._add_line(f"{MARKS[status]}  {check.message} {check.hint}".rstrip(), color)
        self.changed.emit()

    def _add_line(self, words: str, color: str) -> None:
        QListWidgetItem(words, self.list).setForeground(QColor(color))
