"""Observers: how a front end follows a session while it runs, and stops it.

The code that runs a session never prints. It calls the methods of an `Observer`, of which the
terminal, the launcher and scripts each have their own. To stop in good order is to end the session
with all its data stored, so that it can be resumed.

A signal here is not the engine's `Signal`, but the operating system's request that a program stop,
as Ctrl-C sends.

A dry run has an observer too, so this module imports none of the hardware code.
"""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rig.hardware.preflight import Check
    from rig.ipc.links import SessionLinks
    from rig.running.plan import Plan
    from rig.store.recorder import Recorder

# Ctrl-C, a request to end (as from `kill`), a terminal that closes, and Ctrl-Break on Windows.
_STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


class Observer:
    """An object that is told how a session goes, and can stop it. None of its methods may wait.

    This base class does nothing.
    """

    @contextmanager
    def watching(self, plan: Plan, live: bool) -> Iterator[None]:
        """Wrap the session's run. `live` is true in real time, and false in a dry run."""
        yield

    def checked(self, checks: list[Check]) -> None:
        """Take note that a live session's checks before the start have passed."""

    def started(self, recorder: Recorder, links: SessionLinks) -> None:
        """Take note that a live session has its folder, and that its first tick is to come.

        `links` holds the rings between its processes, from which a console can read its data.
        """

    def progressed(self, recorder: Recorder) -> None:
        """Look at how far the session has come. This is called often while it runs."""

    def warned(self, text: str) -> None:
        """Pass on something that the experimenter must know. The session goes on."""

    def wants_stop(self) -> bool:
        """Whether the session should stop in good order."""
        return False


class StopOnSignal(Observer):
    """An observer that stops the session in good order on Ctrl-C, or when its terminal closes."""

    def __init__(self) -> None:
        self.received = 0  # the signal's number, once one has come

    @contextmanager
    def watching(self, plan: Plan, live: bool) -> Iterator[None]:
        """Take over the signals for as long as the session runs. Only the main thread can."""
        names = _STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ()
        numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
        old_handlers = {number: signal.signal(number, self._on_signal) for number in numbers}
        try:
            yield
        finally:
            for number, handler in old_handlers.items():  # SIG_DFL is the system's default
                signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def wants_stop(self) -> bool:
        """Whether one of the signals has come."""
        return self.received != 0

    def _on_signal(self, number: int, frame: object) -> None:
        self.received = number
