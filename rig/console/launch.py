"""Start the console beside a live session, and replace it if it dies.

A live session tells an `Observer` how far it has come, by calling its methods.
`WithConsole` is an observer that looks after the console's process in those calls. It sends the
console a `Brief`, which is what is known before the session, and then the `StartDetails`.

This module runs in the recorder's process, and does not import Qt, the library of the window.
"""

from contextlib import closing, suppress
from time import sleep

from rig.console.brief import Brief, StartDetails, describe
from rig.display.settings import Screen
from rig.errors import InputError, JobError
from rig.hardware.preflight import Check
from rig.ipc.child import Child
from rig.ipc.links import SessionLinks, encode
from rig.ipc.priority import lower_priority
from rig.ipc.ring import Ring
from rig.ipc.timing import AwakeClock
from rig.running.live import OPEN_S, POLL_S, LiveSession
from rig.running.observer import Observer
from rig.store.folder import Folder
from rig.store.recorder import Recorder
from rig.study import add_note

SILENT_S = 10.0  # a console that is silent for this long is ended, since it may hold the keyboard
MAX_RESTARTS = 3
MAX_DRAFT = 1950  # letters of an unfinished note that are stored, so that it fits into a note
LOAD_S = 15.0  # the session waits no longer for the console to load


def run_with_console(session: LiveSession) -> Recorder:
    """Run a live session with the console beside it."""
    console = WithConsole(session.observer, describe(session.plan, session.rig), session.links)
    session.observer = console
    with closing(console):
        return session.run()


class WithConsole(Observer):
    """An observer that keeps a console running. A failure of the console never stops the session.

    `inner` is the observer that the session had before, to which every call is passed on. `links`
    are the session's rings in shared memory, which the console reads and writes.
    """

    def __init__(self, inner: Observer, brief: Brief, links: SessionLinks) -> None:
        self.inner, self.links = inner, links
        # The brief is left in shared memory. If it were an argument of the new process, starting
        # that process would wait until it had read so long an argument.
        message = encode(brief)
        self._brief = Ring(len(message) + 64)  # with room for the ring's own header
        self._brief.write(message)
        self._warnings: list[str] = []
        self._start_details: StartDetails | None = None
        self._child: Child | None = None
        self._restarts, self.problem = 0, ""
        self._awake_s = AwakeClock()  # gives seconds, and stands still while the computer sleeps
        self._folder: Folder | None = None
        # For each console so far, the present one last: the note that was typed in it but not sent.
        self._drafts = [""]
        self._start()

    def close(self) -> None:
        """End the console, store any unfinished notes, and warn if a console has failed."""
        if self._child:
            self._find_trouble(self._child)  # which takes in its last unsent note
            self._child.stop(0.5)
        for draft in self._drafts:
            if self._folder and draft.strip():
                with suppress(InputError, OSError):
                    add_note(self._folder, f"{draft[:MAX_DRAFT]} (unfinished)")
        if self.problem:
            self.inner.warned(f"The console failed. {self.problem}")

    def checked(self, checks: list[Check]) -> None:
        """Keep the preflight's warnings for the console, and wait for it to load."""
        self._warnings = [check.message for check in checks if check.status == "warning"]
        # Nothing is timed yet, and the first trial should neither go unseen nor share the
        # processor with the console's imports.
        until = self._awake_s() + LOAD_S
        while self._child and not self._loaded and self._awake_s() < until:
            if self.wants_stop():
                break
            self._replace_if_failed()
            sleep(POLL_S)
        self.inner.checked(checks)

    def started(self, recorder: Recorder, links: SessionLinks) -> None:
        """Tell the console that the session has begun."""
        screen = Screen(**recorder.folder.record.segments[-1].screen or {})
        self._folder = recorder.folder
        folder = str(recorder.folder.path)
        self._start_details = StartDetails(folder, recorder.health.timing, screen, self._warnings)
        self._send_start_details()
        self.inner.started(recorder, links)

    def progressed(self, recorder: Recorder) -> None:
        """Replace the console if it has died or hangs."""
        self._replace_if_failed()
        self.inner.progressed(recorder)

    def warned(self, text: str) -> None:
        """Pass the warning on. The console reads the same events itself."""
        self.inner.warned(text)

    def wants_stop(self) -> bool:
        """Whether the inner observer wants the session to stop."""
        return self.inner.wants_stop()

    def _replace_if_failed(self) -> None:
        if self._child and (problem := self._find_trouble(self._child)):
            self.problem = problem
            self._drafts.append("")
            self._child.process.kill()
            self._child, self._restarts = None, self._restarts + 1
            if self._restarts <= MAX_RESTARTS:
                self._start()

    def _start(self) -> None:
        """Start a console's process, which has `OPEN_S` seconds to give its first sign of life.

        A sign of life is a message that it keeps sending, with any note that is being typed.
        """
        try:
            self._child = Child("console", "rig.console.process:run", self._brief, self.links)
        except OSError as error:
            self.problem = f"It could not be started: {error}."
            return
        self._deadline, self._loaded = self._awake_s() + OPEN_S, False
        self._send_start_details()

    def _send_start_details(self) -> None:
        """Tell the console of the session, once both of them have started."""
        if self._child and self._start_details:
            lower_priority(self._child.process.pid)
            self._deadline = self._awake_s() + (SILENT_S if self._loaded else OPEN_S)
            self._child.send(self._start_details)

    def _find_trouble(self, child: Child) -> str:
        """Take in the console's signs of life. Returns what is wrong with it, or '' if nothing."""
        alive = child.process.is_alive()
        try:
            while sign_of_life := child.receive():
                self._drafts[-1] = sign_of_life.draft
                self._deadline, self._loaded = self._awake_s() + SILENT_S, True
        except (InputError, JobError) as error:
            return str(error)
        if not alive:
            return f"It ended with code {child.exit_code}."
        return "It stopped answering." if self._awake_s() > self._deadline else ""
