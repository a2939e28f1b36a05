"""The loop of every session, live or dry: read the inputs, step the engine, pass the results on.

The loop works with three objects:

- The source gives the hand's readings. It is a rig's devices, or a stand-in for a person.
- The log steps the engine, and keeps all that goes in and comes out.
- The host provides the clock, the screen and the way to the journal. `control.LiveHost` does so in
  real time, and `virtual.VirtualHost` in a dry run.

A new kind of input or output is wired here, once, and so works with both hosts.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Protocol

from rig.engine.log import Log
from rig.engine.records import Event, Signal

if TYPE_CHECKING:
    from rig.hardware.source import Source

Flips = Sequence[Sequence[float]]  # each with the fields of rig.engine.records.Flip


class Host(Protocol):
    """Where a session runs: it keeps the time, shows the scenes and passes the log on."""

    def ticks(self) -> Iterator[float]:
        """Give each tick's time when it is due, until the session is over.

        Work that can wait, such as passing the log on, is done here, between two ticks.
        """

    def receive(self) -> tuple[Flips, Sequence[Signal]]:
        """The screen's flips, and the keys and commands, since the last tick."""

    def show(self, tick: tuple[float, ...]) -> None:
        """Hand the screen this tick's fields (see `Tick`), and the engine's new scenes."""

    def happened(self, events: Sequence[Event]) -> None:
        """Take note that this tick had these events, or new scenes.

        They are in the log, but have not yet been passed to the source, which sends any markers.
        """


def run_loop(source: Source, log: Log, host: Host) -> None:
    """Step the log's engine once for each of the host's ticks."""
    stage = log.engine.stage  # where the engine leaves each tick's events and new scenes
    # Looked up once, because a dry run goes round this loop a million times.
    poll, receive, step, show = source.poll, host.receive, log.step, host.show
    hands = source.hand_readings  # with two hands, each poll puts each one's readings here
    force_rows = source.force_rows if stage.motors else None
    for t in host.ticks():
        readings, signals = poll(t)  # first, so that the device is read at regular times
        flips, commands = receive()
        if commands:
            signals = [*signals, *commands]
        forces = force_rows() if force_rows else None  # what the motors did since the last tick
        show(step(t, readings, flips, signals, hands, forces))
        if stage.events or stage.new_scenes:
            events = stage.events.copy()
            log.gather()  # moves them from the stage into the log
            host.happened(events)
            source.notify(events)
