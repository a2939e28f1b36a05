"""Keep a device open, without ever making the control loop wait for it.

Every input and marker output is used through a `Reconnector`. As long as the device works and its
calls return at once, they are made directly, in the loop. Two things happen on a background thread
instead:

- A device that has failed is closed and opened again there, since that can take seconds and cannot
  be cut short. The thread ends when it has succeeded.
- A device whose driver sets `blocks`, because its calls may wait, has all of them made there. What
  it reads is queued for the loop.

Python runs only one thread of a process at a time: the one that holds the interpreter's lock. So
the background thread must never keep that lock for long.
"""

import sys
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from time import sleep
from typing import Any, Generic

from rig.hardware.plugins import DeviceConfig, DeviceType
from rig.ipc.timing import raise_priority

RETRY_S = 0.25  # between two tries at opening a device that has failed
TURN_S = 0.0005  # how long the background thread works or sleeps at a time
# The longest that the background thread may keep the interpreter's lock from the loop. Windows
# waits in whole milliseconds, so there a shorter interval would count as 0, and the threads would
# pass the lock back and forth without pause.
SWITCH_INTERVAL_S = 0.001 if sys.platform == "win32" else TURN_S
MAX_QUEUED_REPORTS = 2**17  # reports kept for a loop that has stalled: two minutes at 1 kHz
DEVICE_FAILED = "gone"  # reported when the device fails
DEVICE_REOPENED = "back"  # reported when it has been opened again


class Reconnector(Generic[DeviceType]):
    """Opens a device, and opens it again whenever it fails.

    For an input, `read` is the function that reads it, and `take` returns the reports that were
    read: raw samples, words such as 'lifted', or the times of scanner pulses. An output is used
    through `call`. `config` is the device's entry in the rig file. With `realtime`, the background
    thread asks the operating system to run it ahead of other programs.
    """

    def __init__(
        self,
        config: DeviceConfig[DeviceType],
        realtime: bool,
        read: Callable[[DeviceType], Sequence[Any]] | None = None,
    ) -> None:
        self.device = config.build()
        self.failure = ""  # why it was last lost
        self._config = config
        self._realtime = realtime
        self._read = read
        self._reports: deque[Any] = deque(maxlen=MAX_QUEUED_REPORTS)
        self._calls: SimpleQueue[Callable[[DeviceType], None] | None] = SimpleQueue()
        self._closing = threading.Event()
        self._thread: threading.Thread | None = None
        self._has_failed = False
        try:
            self.device.open()
        except Exception as error:
            self._close_device()
            raise config.explain(error) from None
        if self.device.blocks:
            self._start_thread(self._make_blocking_calls)

    def take(self) -> Sequence[Any]:
        """Return what the device has reported since the last call, in order.

        The list has DEVICE_FAILED at the point where it failed, and DEVICE_REOPENED where it was
        opened again.
        """
        if self._reports:
            return [self._reports.popleft() for _ in range(len(self._reports))]
        if self._read is None or self._has_failed or self.device.blocks:
            return ()
        try:
            return self._read(self.device)
        except Exception as error:
            self.give_up(error)
            return self.take()

    def call(self, action: Callable[[DeviceType], None]) -> bool:
        """Call `action(device)`, or queue that if it `blocks`. Returns False if it has failed."""
        if self._has_failed:
            return False
        if self.device.blocks:
            self._calls.put(action)
            return True
        try:
            action(self.device)
        except Exception as error:
            self.give_up(error)
            return False
        return True

    def give_up(self, error: Exception) -> None:
        """Report that the device has failed with this error, and have it closed and reopened."""
        if self._has_failed:
            return
        self.failure = self._config.explain(error).problem
        self._reports.append(DEVICE_FAILED)
        self._has_failed = True
        if not self.device.blocks:
            self._start_thread(self._reopen)

    def close(self) -> None:
        """Wait up to a second for the queued calls, then close the device unless it is busy."""
        self._closing.set()
        self._calls.put(None)
        if self._thread is not None:
            self._thread.join(1.0)
        if self._thread is None or not self._thread.is_alive():
            self._close_device()

    def _start_thread(self, target: Callable[[], None]) -> None:
        def run() -> None:
            # At a low priority it could be held up while it has the interpreter's lock, and the
            # loop would have to wait. `second` ranks it just below the loop.
            if self._realtime:
                raise_priority(TURN_S, second=True)
            target()

        sys.setswitchinterval(SWITCH_INTERVAL_S)
        self._thread = threading.Thread(target=run, name=self._config.name, daemon=True)
        self._thread.start()

    def _close_device(self) -> None:
        with suppress(Exception):
            self.device.close()

    def _reopen(self) -> None:
        """Try to open the device until that succeeds or it is no longer wanted."""
        self._close_device()
        while not self._closing.wait(RETRY_S):
            try:
                self.device.open()
            except Exception:
                self._close_device()
                continue
            if self._closing.is_set():
                self._close_device()
                return
            # Drop the calls that are still queued: a marker that is sent late is worse than none.
            with suppress(Empty):
                while True:
                    self._calls.get_nowait()
            self._reports.append(DEVICE_REOPENED)
            self._has_failed = False
            return

    def _make_blocking_calls(self) -> None:
        """Make all of a blocking device's calls. This is the background thread's work.

        It ends once `close` has been called, and the queued calls are done or cannot be.
        """
        while not (self._closing.is_set() and (self._has_failed or self._calls.empty())):
            try:
                if self._has_failed:
                    self._reopen()
                elif self._read is None or not self._calls.empty():
                    # An output, which has nothing to read, waits here for its next call.
                    if action := self._calls.get():  # None only wakes the thread, to close
                        action(self.device)
                elif reports := self._read(self.device):
                    self._reports.extend(reports)
                else:
                    sleep(TURN_S)
            except Exception as error:
                self.give_up(error)
