"""The clock and the screen of a dry run, which take the place of the real ones in the loop.

`VirtualHost` gives `rig.running.loop` its ticks and flips, and passes the log on in batches. Its
clock jumps from tick to tick without waiting, and its screen is seen only by the `body`. Ticks on
which nothing can happen are logged without a step of the engine (see `rig.running.skipping`).
"""

from collections.abc import Callable, Iterator, Sequence
from math import inf

from rig.engine.log import Batch, Log
from rig.engine.records import Event, Signal, Tick
from rig.engine.scene import Scene
from rig.running.endless import EndlessWatch
from rig.running.loop import Flips, run_loop
from rig.running.skipping import Grid, Skipper
from rig.simulation.body import Body

BATCH_S = 40.0  # how often the log is passed on, in the session's own time
_READING = Tick._fields.index("reading_s")


def run_virtual(
    log: Log,
    body: Body,
    record: Callable[[Batch], object],
    stop: Callable[[], bool] = lambda: False,
    *,
    skip: bool = True,
) -> None:
    """Run a session to its end as fast as it can go, and give each batch of its log to `record`.

    `stop` is asked after each batch whether to stop early. With `skip`, ticks on which nothing can
    happen are logged in bulk; the log is the same. Raises JobError if the session would never end.
    """
    run_loop(body, log, VirtualHost(log, body, record, stop, skip))
    record(log.take())


class VirtualHost:
    """A `rig.running.loop.Host` that never waits, and whose ticks and flips are never late."""

    def __init__(
        self,
        log: Log,
        body: Body,
        record: Callable[[Batch], object],
        stop: Callable[[], bool],
        skip: bool,
    ) -> None:
        self._log, self._body = log, body
        self._record = record  # is given each batch of the log
        self._should_stop = stop  # is asked after each batch
        self._skip = skip  # whether to skip the ticks on which nothing can happen
        stage = log.engine.stage
        self._grid = Grid(stage.t, stage.timing.tick_s, stage.timing.frame_s)  # the regular times
        self._endless = EndlessWatch(log.engine, body)
        self._skipper = Skipper(log, body, self._grid, self._endless)
        self._tick: Sequence[float] = ()  # the fields of the newest tick
        self._flips: tuple[Sequence[float], ...] = ()  # those since the last tick
        self._commands: Sequence[Signal] = ()
        self._stage = stage
        self._unplayed: list[Scene] = []  # scenes whose sounds wait for the next flip

    def ticks(self) -> Iterator[float]:
        """Give the time of each tick that has to be stepped."""
        engine, stage, see = self._log.engine, self._log.engine.stage, self._body.see
        grid, skipper = self._grid, self._skipper
        start, tick_s, _ = grid
        worth_skipping_s = skipper.fewest_ticks * tick_s if self._skip else inf
        ticks = frames = 0  # how many have passed, whether stepped or skipped
        next_flip, next_batch = grid.flip_s(0), start + BATCH_S
        while engine.status == "running":
            t = start + ticks * tick_s
            ticks += 1
            self._flips = ()
            while next_flip <= t:
                # A flip is its time, its scene, and the time of the reading that it shows.
                flip = (next_flip, stage.scene.number, self._tick[_READING])
                self._flips += (flip,)
                see(stage.scene, self._tick, next_flip)
                frames += 1
                next_flip = grid.flip_s(frames)
            yield t
            # `wake` is when the engine must next run even if no input changes.
            if engine.wake > t + worth_skipping_s and not stage.scenes_awaiting_flip:
                self._tick, ticks, frames = skipper.skip(self._tick, ticks, frames)
                next_flip = grid.flip_s(frames)
            if t >= next_batch and engine.status == "running":
                next_batch = t + BATCH_S
                self._record(self._log.take())
                self._endless.check()
                self._commands = [Signal("command", "stop")] if self._should_stop() else ()

    def receive(self) -> tuple[Flips, Sequence[Signal]]:
        """The flips before this tick, the sounds that began with them, and any command to stop."""
        if not (self._unplayed and self._flips):
            return self._flips, self._commands
        flip_s = self._flips[0][0]  # the time of the first flip
        onsets = [
            Signal("sound_onset", {"sound": sound, "scene": scene.number}, flip_s)
            for scene in self._unplayed
            for sound in scene.sounds
        ]
        self._unplayed.clear()
        return self._flips, [*onsets, *self._commands]

    def show(self, tick: tuple[float, ...]) -> None:
        """Keep the tick, and any new sounds, for the next flip."""
        self._tick = tick
        for scene in self._stage.new_scenes:
            if scene.sounds:
                self._unplayed.append(scene)

    def happened(self, events: Sequence[Event]) -> None:
        """Do nothing. Only a live session hurries its events to the disk, in case it crashes."""
