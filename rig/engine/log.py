"""Gather an engine's inputs and outputs into batches for the journal.

The loop steps the engine through a `Log`, which keeps a copy of all that goes in and comes out.
Every so often the loop calls `Log.take`, and sends the resulting `Batch` off to be stored.

Numbers are kept "packed", as the raw bytes of a stream's rows (see `rig.engine.streams`). Events
and scenes are collected from the engine's `stage`, where tasks leave them, and kept as JSON.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import msgspec

from rig.engine.motors import ForceRows
from rig.engine.records import Event, Reading, Signal
from rig.engine.scene import Scene
from rig.engine.streams import FRAME_TICKS, Stream

if TYPE_CHECKING:  # reading a stored session needs `Batch`, but not the whole engine
    from rig.engine.engine import Engine, OtherReadings

_json_lines = msgspec.json.Encoder().encode_lines  # turns a list into one line of JSON per item


class Batch(msgspec.Struct, array_like=True):
    """What a session logged in a short stretch of time.

    `streams` holds each stream's packed rows by its name. `events` and `scenes` are lines of JSON.
    """

    streams: dict[str, bytes] = {}
    events: bytes = b""
    scenes: bytes = b""

    @property
    def ticks(self) -> bytes:
        """The packed rows of the stream 'ticks'."""
        return self.streams.get("ticks", b"")

    @property
    def flips(self) -> bytes:
        """The packed rows of the stream 'flips'."""
        return self.streams.get("flips", b"")

    @classmethod
    def join(cls, batches: Sequence["Batch"]) -> "Batch":
        """Make one batch of several that follow one another."""
        parts: dict[str, list[bytes]] = {}
        for batch in batches:
            for name, rows in batch.streams.items():
                parts.setdefault(name, []).append(rows)
        return cls(
            {name: b"".join(rows) for name, rows in parts.items()},
            b"".join(batch.events for batch in batches),
            b"".join(batch.scenes for batch in batches),
        )


class Log:
    """Steps an engine, and keeps all that goes in and comes out until `take` is called.

    `step` fills the streams 'ticks', 'readings' and 'flips', and those of any other hands and of
    the motors. `add` fills the rest. `buffers` holds the packed rows of each stream.
    """

    keeps_ticks = True
    # If set, a dry run need only log every tick from each go cue to the end of its movement.
    only_movements = False

    def __init__(self, engine: "Engine", streams: Iterable[Stream]) -> None:
        self.engine = engine
        self.streams = {stream.name: stream for stream in streams}
        self.buffers = {name: bytearray() for name in self.streams}
        self.ticks = self.buffers["ticks"]
        self.readings = self.buffers["readings"]
        self.flips = self.buffers["flips"]
        self._packers = {name: stream.packer.pack for name, stream in self.streams.items()}
        self._pack_tick = self._packers["ticks"]
        self._pack_reading = self._packers["readings"]
        self._pack_flip = self._packers["flips"]
        self._events: list[Event] = []
        self._scenes: list[Scene] = []

    def step(
        self,
        t: float,
        readings: Sequence[Reading],
        flips: Sequence[Sequence[float]],
        signals: Sequence[Signal],
        others: "OtherReadings | None" = None,
        forces: Mapping[str, ForceRows] | None = None,
    ) -> tuple[float, ...]:
        """Call `Engine.step` and log the tick. Events and scenes wait for `gather`.

        With two hands, `others` has the readings of 'left' and 'right'. With motors, `forces` has
        what the force loops have reported, by the name of each one's stream.
        """
        tick = self.engine.step(t, readings, flips, signals, others, forces)
        self.ticks += self._pack_tick(*tick)
        if others:  # with two hands, the engine has made these readings from the left and the right
            readings = self.engine.stage.hand.readings
        for reading in readings:
            self.readings += self._pack_reading(*reading)
        for flip in flips:
            self.flips += self._pack_flip(*flip)
        if others:
            for hand, rows in others.items():
                self.add(f"{hand}_readings", rows)
        if forces:
            for stream, force_rows in forces.items():
                self.add(stream, force_rows)
        return tick

    def set_regular_tick(self, is_regular_tick: bool) -> None:
        """Say whether the next steps are regular ticks (True) or frame ticks (False).

        A frame tick is an extra one just before a frame is drawn. It falls between the regular
        ticks, so it goes into a stream of its own.
        """
        self.engine.stage.is_regular_tick = is_regular_tick
        self.ticks = self.buffers["ticks" if is_regular_tick else FRAME_TICKS]

    def add(self, stream: str, rows: Iterable[Sequence[float]]) -> None:
        """Log rows of a stream that the engine does not read, such as EMG."""
        buffer, pack = self.buffers[stream], self._packers[stream]
        for row in rows:
            buffer += pack(*row)

    def gather(self) -> None:
        """Move the new events and scenes from the stage into this log.

        They are turned into JSON only in `take`, which is called on a tick with less to do.
        """
        stage = self.engine.stage
        self._events += stage.events
        self._scenes += stage.new_scenes
        stage.events.clear()
        stage.new_scenes.clear()

    def take(self) -> Batch:
        """Hand over, and forget, all that was logged since the last call."""
        self.gather()
        streams = {name: bytes(buffer) for name, buffer in self.buffers.items()}
        batch = Batch(streams, _json_lines(self._events), _json_lines(self._scenes))
        for buffer in self.buffers.values():
            buffer.clear()
        self._events.clear()
        self._scenes.clear()
        return batch


class EventLog(Log):
    """A log that keeps only the events with these names, and no ticks or scenes.

    A simulation that wants only the table of trials is much quicker with it. It is made from an
    ordinary log, and takes its place before the first step.
    """

    keeps_ticks = False

    def __init__(self, log: Log, names: Collection[str]) -> None:
        super().__init__(log.engine, log.streams.values())
        self._names = names
        # Stepping goes straight to the engine, so that no numbers are packed.
        self.step = log.engine.step  # type: ignore[method-assign]

    def gather(self) -> None:
        """Keep the wanted events, and clear the stage."""
        stage = self.engine.stage
        for event in stage.events:
            if event.name in self._names:
                self._events.append(event)
        stage.events.clear()
        stage.new_scenes.clear()
