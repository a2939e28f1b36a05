"""Do slow work without freezing the launcher's windows.

A window answers clicks only while its own thread is free. So `Background` runs a Python function on
another thread, and `CommandProcess` runs a `reachrig` command in another process. Each uses a timer
of Qt, the library of the windows, to look for the result.
"""

import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from PyQt6.QtCore import QObject, QTimer, pyqtSignal

from rig.gui.wording import STATUS

THREAD_POLL_MS = 5
PROCESS_POLL_MS = 100


@dataclass(frozen=True)
class Output:
    """What a command has told the launcher so far."""

    text: str  # for the user. Once a session is running, what came before is dropped.
    began: bool = False  # whether a live session has taken the screen
    status: str = ""  # the newest one: a session's status, or how far a report or export is


def read_output(printed: str) -> Output:
    """Separate what a command has printed for the user from its lines for the launcher.

    Those lines begin with STATUS, as in '@status running'.
    """
    lines: list[str] = []
    began, status = False, ""
    for line in printed.splitlines():
        if not line.startswith(STATUS):
            lines.append(line)
        elif (status := line.removeprefix(STATUS)) == "running":
            began, lines = True, []
    return Output("\n".join(lines), began, status)


class Background(QObject):
    """Runs calls on threads. Only the newest call's result, or its error, is handed over.

    An error is given to `failed`. A thread never touches Qt, which would crash if the window were
    closing at that moment. It leaves what is to be done in a queue, and the window's own thread
    looks there.
    """

    def __init__(self, parent: QObject, failed: Callable[[Exception], object]) -> None:
        super().__init__(parent)
        self._failed = failed
        self._to_do: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._timer = QTimer(self)
        self._timer.setInterval(THREAD_POLL_MS)
        self._timer.timeout.connect(self._do_queued_actions)

    @property
    def busy(self) -> bool:
        """Whether the newest call has yet to be handed over."""
        return self._timer.isActive()

    def call(self, work: Callable[[], object], then: Callable[[Any], object]) -> None:
        """Run `work` on a thread, and then give its result to `then` on the window's thread."""
        self.forget()
        to_do = self._to_do

        def run() -> None:
            try:
                to_do.put(partial(self._hand_over, then, work()))
            except Exception as error:
                to_do.put(partial(self._hand_over, self._failed, error))

        self._timer.start()
        threading.Thread(target=run, daemon=True).start()

    def post(self, action: Callable[..., object], *arguments: object) -> None:
        """Have `action` called on the window's thread, as work does to show its progress.

        Unlike a result, this is not dropped if it comes from an earlier call that still runs.
        """
        self._to_do.put(partial(action, *arguments))

    def forget(self) -> None:
        """Drop the result of the call that is under way."""
        self._timer.stop()
        self._to_do = SimpleQueue()  # an earlier call still has the old one, which nobody reads

    def _do_queued_actions(self) -> None:
        while not self._to_do.empty():
            action = self._to_do.get()
            action()

    def _hand_over(self, then: Callable[[Any], object], result: object) -> None:
        self.forget()
        then(result)


class CommandProcess(QObject):
    """A `reachrig` command, in a process that goes on even if the launcher is closed.

    It prints to a temporary file, which is read from time to time. If it printed straight to the
    launcher, through a pipe, it would be stopped once nobody read that.
    """

    printed = pyqtSignal(Output)  # it has printed more
    ended = pyqtSignal(int, Output)  # with its exit code, which is 0 for success

    def __init__(self, parent: QObject, arguments: Sequence[str], folder: Path | None = None):
        super().__init__(parent)
        # Detach it from the launcher's terminal. On Windows, keep it from opening one of its own.
        options: dict[str, Any] = {"start_new_session": True}
        if sys.platform == "win32":
            options = {"creationflags": subprocess.CREATE_NO_WINDOW}
        with tempfile.NamedTemporaryFile(prefix="reachrig-", suffix=".log", delete=False) as log:
            self._log, self._output = Path(log.name), ""
            # -P: nothing is imported from the current folder. -u: what is printed comes at once.
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-u", "-m", "rig.cli.for_launcher", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=folder,
                **options,
            )
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._poll)
        self._timer.start(PROCESS_POLL_MS)

    def _poll(self) -> None:
        exit_code, output = self.process.poll(), self._output
        with suppress(OSError):
            output = self._log.read_text(encoding="utf-8", errors="replace")
        if exit_code is not None:
            self._timer.stop()
            with suppress(OSError):
                self._log.unlink()
            self.ended.emit(exit_code, read_output(output))
            self.deleteLater()
        elif output != self._output:
            self._output = output
            self.printed.emit(read_output(output))
