"""Carry a live session's data from the control process to the disk, on background threads.

Control puts its log in a ring, batch by batch. One thread hands the batches to the `Recorder`.
Another syncs the journal: it forces what has been written onto the disk itself, so that it outlasts
a power cut. Neither thread ever prints, since a terminal can hold up whoever prints to it.
"""

import errno
import threading
from collections.abc import Callable

import msgspec

from rig.engine.log import Batch
from rig.ipc.ring import Overrun, Ring
from rig.store.recorder import Recorder

DRAIN_S = 0.075  # how often the ring is emptied
SYNC_S = 5.0  # the longest time between two syncs; a trial's end syncs at once
_decode = msgspec.msgpack.Decoder(Batch).decode


class Recording:
    """Hands control's batches to a recorder as they come. `failure` says why it had to stop.

    Syncing has a thread of its own, so that a slow disk does not hold up writing.
    """

    def __init__(self, recorder: Recorder, ring: Ring) -> None:
        self.recorder, self._reader = recorder, ring.reader()
        self.failure = ""
        recorder.waits_for_sync = True  # a row enters trials.csv only after the journal is synced
        # A threading.Event is a flag that one thread sets and another can wait for.
        self._closing, self._sync_wanted = threading.Event(), threading.Event()
        self._threads = [
            threading.Thread(target=self._run_noting_failure, args=(work,), daemon=True)
            for work in (self._write_batches, self._sync_journal)
        ]
        for thread in self._threads:
            thread.start()

    def close(self, failure: str) -> None:
        """Write what control left when it ended, and close the recorder.

        `failure` is the error that ended the session, or '' if there was none.
        """
        self._closing.set()
        self._sync_wanted.set()
        for thread in self._threads:
            thread.join()
        self.recorder.close(self.failure or failure)

    def _run_noting_failure(self, work: Callable[[], None]) -> None:
        """Do a thread's work, and turn an error that ends it into the message `failure`."""
        try:
            work()
        except Overrun:  # control has filled the ring and overwritten batches that were not read
            self.failure = "The disk fell over a minute behind. Store the data on a local disk."
        except OSError as error:
            remedy = "Free some space." if error.errno == errno.ENOSPC else "Check the drive."
            self.failure = f"The data cannot be written: {error.strerror or error}. {remedy}"
        except Exception as error:
            self.failure = f"The recorder failed: {error!r}."

    def _write_batches(self) -> None:
        """Hand the waiting batches to the recorder every DRAIN_S, and once more on closing."""
        closing = False
        while not closing:
            closing = self._closing.wait(DRAIN_S)
            batches = [_decode(message) for message in self._reader.read()]
            if batches and self.recorder.write(Batch.join(batches)):
                self._sync_wanted.set()

    def _sync_journal(self) -> None:
        """Sync whenever a trial's row has been written, and at least every SYNC_S."""
        while not self._closing.is_set():
            self._sync_wanted.wait(SYNC_S)
            self._sync_wanted.clear()
            self.recorder.sync()
