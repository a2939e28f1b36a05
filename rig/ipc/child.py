"""Child processes that ignore Ctrl-C, report their errors and can end with their parent.

A process that starts another is its *parent*. It makes a `Child`, which runs a function in the new
process. That function is handed a `Parent`. Through these two objects they send each other
occasional messages, over a pair of rings (buffers in shared memory: see `rig.ipc.ring`). A message
may be any Python object that `pickle` can turn into bytes.

A parent that ends normally ends its children. In case it is killed instead, a child's function must
call `exit_with_parent`, or keep checking `is_alive`.
"""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from rig.errors import InputError, JobError, Wording
from rig.ipc.ring import KIB, Ring
from rig.ipc.timing import AwakeClock

_STOP = "stop"
# On Ctrl-C, on Ctrl-Break and when it is closed, a terminal sends these signals to all of its
# processes. The children ignore them, so that the parent can stop the session in good order.
_TERMINAL_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGBREAK", "SIGHUP") if hasattr(signal, name)
]
_STARTING = threading.Lock()  # starting a child changes global state, so one starts at a time
_MAX_TRACEBACK_LENGTH = 20_000  # only the end of a longer one is sent, so that it fits the ring


class Mailbox:
    """One end of the line between a parent and its child, for the rare message."""

    def __init__(self, outgoing: Ring, incoming: Ring) -> None:
        self._outgoing, self._reader = outgoing, incoming.reader()
        self._waiting: list[bytes] = []

    def send(self, message: object) -> None:
        """Send a message to the other end. Never waits."""
        self._outgoing.write(pickle.dumps(message))

    def receive(self) -> Any:
        """The next message, or None. Never waits."""
        self._waiting += self._reader.read()
        return pickle.loads(self._waiting.pop(0)) if self._waiting else None


class Parent(Mailbox):
    """The parent, as its child sees it."""

    def is_alive(self) -> bool:
        """Whether the parent process is still running."""
        parent = multiprocessing.parent_process()
        return parent is not None and parent.is_alive()

    def wants_stop(self) -> bool:
        """Whether the parent has asked this child to end. Any other message is dropped."""
        return bool(self.receive() == _STOP)

    def wait(self) -> Any:
        """The next message, or None if the parent stops this child or is gone."""
        while (message := self.receive()) is None and self.is_alive():
            time.sleep(0.001)
        return None if message == _STOP else message

    def exit_with_parent(self) -> None:
        """End this process as soon as the parent dies, even if it is stuck in a call."""

        def watch() -> None:
            if parent := multiprocessing.parent_process():
                parent.join()  # waits until the parent has ended
                os._exit(1)  # ends this whole process at once

        threading.Thread(target=watch, daemon=True).start()


class Child(Mailbox):
    """A child process, as its parent sees it. It starts `target(parent, *args)` at once.

    `target` is 'module:function', so that the parent need not import what the child does.
    """

    def __init__(self, name: str, target: str, *args: object) -> None:
        to_child, to_parent = Ring(64 * KIB), Ring(256 * KIB)
        super().__init__(to_child, to_parent)
        self.name = name
        # 'spawn' starts a fresh Python, and not a copy of this process, on every system.
        self.process = multiprocessing.get_context("spawn").Process(
            target=_run_child,
            args=(target, to_parent, to_child, args, Wording.current),
            name=name,
            daemon=True,
        )
        with _STARTING, _main_script_hidden(), _terminal_signals_held():
            self.process.start()

    @property
    def exit_code(self) -> str:
        """Its exit code, for a message. Windows' crash codes are known by their hex form."""
        return exit_code_text(self.process.exitcode)

    def receive(self) -> Any:
        """The next message, or None. An error that ended the child is raised here."""
        message = super().receive()
        if isinstance(message, Exception):
            raise message
        return message

    def wait(self, timeout_s: float, cancelled: Callable[[], bool] = lambda: False) -> Any:
        """Wait for the next message.

        Raises JobError if the child ends or the time runs out, and KeyboardInterrupt once
        `cancelled` returns true.
        """
        waited_s = AwakeClock()  # calling it gives the seconds so far, except the computer's sleep
        while True:
            alive = self.process.is_alive()  # asked first, so that its last message is not missed
            if (message := self.receive()) is not None:
                return message
            if cancelled():
                raise KeyboardInterrupt
            if not alive:
                raise JobError(f"The {self.name} process ended with code {self.exit_code}.")
            if waited_s() > timeout_s:
                raise JobError(f"The {self.name} process did not answer in {timeout_s:g} s.")
            time.sleep(0.002)

    def stop(self, grace_s: float = 3.0) -> None:
        """Ask it to end, and kill it if it has not done so after `grace_s` seconds."""
        self.send(_STOP)
        self.process.join(grace_s)
        self.process.kill()
        self.process.join()


def exit_code_text(code: int | None) -> str:
    """An exit code as people look it up: 1, -9 or 0xC0000409."""
    return f"0x{code:08X}" if code is not None and code > 255 else str(code)


@contextmanager
def _main_script_hidden() -> Iterator[None]:
    """Keep a new child from running the user's script again, as multiprocessing would have it.

    So a script needs no `if __name__ == "__main__"` guard.
    """
    script = sys.modules["__main__"]
    sys.modules["__main__"] = ModuleType("__main__")  # an empty module
    try:
        yield
    finally:
        sys.modules["__main__"] = script


@contextmanager
def _terminal_signals_held() -> Iterator[None]:
    """Block Ctrl-C within this `with` block.

    A child that is started meanwhile inherits that, and so is safe even while its Python loads.
    """
    if sys.platform == "win32":
        import ctypes

        ignore_ctrl_c = ctypes.WinDLL("kernel32").SetConsoleCtrlHandler
        ignore_ctrl_c(None, True)
        try:
            yield
        finally:
            ignore_ctrl_c(None, False)
    else:
        from multiprocessing import resource_tracker

        # multiprocessing needs this helper process, and unblocks the signals when it starts it. So
        # it is started beforehand.
        resource_tracker.ensure_running()
        before = signal.pthread_sigmask(signal.SIG_BLOCK, _TERMINAL_SIGNALS)
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _run_child(
    target: str, to_parent: Ring, to_child: Ring, args: tuple[object, ...], wording: Wording
) -> None:
    """Run a child's target, and send any error that ends it to the parent."""
    Wording.current = wording  # so that its errors name options as the parent's do
    for number in _TERMINAL_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    # pythonw, Windows' Python without a terminal, has no standard output or error. A library that
    # writes to them would fail, so they are sent nowhere instead.
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open("w", encoding="utf-8"))  # noqa: SIM115
    parent = Parent(to_parent, to_child)
    module, _, function = target.partition(":")
    try:
        getattr(import_module(module), function)(parent, *args)
    except (InputError, JobError) as error:
        parent.send(error)
    except Exception:
        name = multiprocessing.current_process().name
        details = traceback.format_exc()[-_MAX_TRACEBACK_LENGTH:]
        parent.send(JobError(f"The {name} process failed.\n{details}"))
