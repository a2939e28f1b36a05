"""Keep up with what a running session logs, so that the console can show it.

The control process writes what it logs, in batches, to a ring in shared memory. The recorder reads
them to store them, and the `Feed` here reads them too, but nobody waits for it. So it misses
batches if it starts late, or falls so far behind that they are overwritten (an `Overrun`). It then
catches up by reading the stored events from the session's folder.
"""

from collections import deque
from pathlib import Path
from time import perf_counter

import msgspec
import numpy as np
from numpy.typing import NDArray

from rig.console.brief import Brief, StartDetails
from rig.console.progress import SessionProgress
from rig.console.vitals import Vitals
from rig.engine.log import Batch
from rig.engine.records import Event, Tick
from rig.engine.scene import Scene
from rig.ipc.ring import Overrun, Ring
from rig.store.folder import Folder
from rig.store.journal import Header, decode_events, decode_scenes
from rig.store.rows import read_events

KEPT_S = 12.0  # the ticks of this long are kept
KEPT_PATHS = 8  # the paths of this many finished movements are kept
ON_DISK_S = 0.5  # after this long, the recorder has written to disk what the ring held
TICK_DTYPE = np.dtype([(name, "<f8") for name in Tick._fields])
Ticks = NDArray[np.void]  # a table with a row for each tick, whose columns are read by name
_decode = msgspec.msgpack.Decoder(Batch).decode


class Feed:
    """The console's knowledge of a running session. Each call of `poll` brings it up to date.

    - `progress` is where the session stands in its schedule.
    - `scene` is what the participant sees.
    - `ticks` holds the last seconds of the hand and the cursor, and `paths` the last movements.
    - `vitals` counts whether the device, the loop and the display keep up.
    - `brief` is what was known before the session, such as its planned trials.
    - `start_details` is what was learnt as it began, such as its folder and its timing.
    """

    def __init__(self, ring: Ring, brief: Brief, start_details: StartDetails) -> None:
        self.brief, self.start_details = brief, start_details
        self._reader = ring.reader(from_newest=True)
        self.progress, self.scene = SessionProgress(brief.planned), Scene(0)
        self.paths: deque[Ticks] = deque(maxlen=KEPT_PATHS)  # finished movements
        self.movements = 0  # how many have finished
        self._heard_s = perf_counter()
        self._header: Header | None = None  # tells how to unpack a batch's ticks and readings
        self._forget_and_catch_up_soon()

    def _forget_and_catch_up_soon(self) -> None:
        """Begin again without the earlier batches, and plan to read the folder in their place."""
        self.ticks: Ticks = np.empty(0, TICK_DTYPE)
        self.vitals = Vitals(self.start_details.timing)
        self.go_s: float | None = None  # the time of the go cue, while a movement is under way
        # The events that arrive until the folder is read. None once it has been.
        self._events_before_catch_up: list[Event] | None = []
        self._read_folder_at = perf_counter() + ON_DISK_S

    @property
    def t(self) -> float:
        """The session's time at the newest tick."""
        return float(self.ticks["t_s"][-1]) if len(self.ticks) else 0.0

    @property
    def silent_s(self) -> float:
        """How long ago the session was last heard from."""
        return perf_counter() - self._heard_s

    def movement(self) -> Ticks:
        """The ticks of the movement that is under way."""
        return self.ticks[:0] if self.go_s is None else self.ticks[self.ticks["t_s"] >= self.go_s]

    def poll(self) -> None:
        """Take in whatever the session has written since the last call."""
        try:
            messages = self._reader.read()
        except Overrun:
            self._forget_and_catch_up_soon()
            messages = self._reader.read()
        if messages:
            self._heard_s = perf_counter()
            self._take_batch(Batch.join([_decode(message) for message in messages]))
        if self._events_before_catch_up is not None and perf_counter() >= self._read_folder_at:
            self._catch_up_from_folder(self._events_before_catch_up)
            if messages:  # the time spent on the folder must not count as the session's silence
                self._heard_s = perf_counter()

    def _catch_up_from_folder(self, meanwhile: list[Event]) -> None:
        """Work the progress out anew from the stored events, and those that came `meanwhile`."""
        stored = read_events(Folder(Path(self.start_details.folder)))
        stored += [event for event in meanwhile if not stored or event.t_s > stored[-1].t_s]
        self._header = self._header or Header.among(stored[::-1])
        self.progress = SessionProgress(self.brief.planned, stored)
        self._events_before_catch_up = None

    def _take_ticks(self, batch: Batch, header: Header) -> None:
        """Add a batch's ticks, and drop those that are older than KEPT_S."""
        new = header.rows(batch, "ticks")
        self.vitals.add(batch, len(header.rows(batch, "readings")), header.streams)
        self.ticks = np.concatenate([self.ticks, new]) if len(self.ticks) else new
        self.ticks = self.ticks[np.searchsorted(self.ticks["t_s"], self.t - KEPT_S) :]

    def _take_batch(self, batch: Batch) -> None:
        """Take in a batch's ticks, scenes and events, and keep the path of a movement that ends."""
        events = decode_events(batch.events)
        # Only the first batch of a segment has a header, in one of its events.
        self._header = Header.among(events) or self._header
        if self._header:
            self._take_ticks(batch, self._header)
        if batch.scenes:
            self.scene = decode_scenes(batch.scenes)[-1]
        self.progress.add(events)
        if self._events_before_catch_up is not None:
            self._events_before_catch_up += events
        for event in events:
            if event.name == "go":
                self.go_s = event.t_s
            elif event.name in ("movement_end", "feedback", "trial_end") and self.go_s is not None:
                path, self.go_s = self.movement(), None
                self.paths.append(path[path["t_s"] <= event.t_s])
                self.movements += 1
