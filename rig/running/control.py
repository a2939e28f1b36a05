"""The control process: read the device, step the engine and pass the results on, once a tick.

`rig.running.live` starts this process at `run`, and is its parent. The parent is also the recorder.
`run` opens the devices and then runs the session's loop with a `LiveHost`, which keeps the time.
Each tick goes to the display, and the log goes to the recorder in batches. Both travel through
rings: queues in shared memory.

To keep the ticks punctual, the loop never uses the disk or waits for another process, and Python's
garbage collector is switched off.
"""

import gc
import pickle
import sys
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

from rig.display.settings import Screen
from rig.engine.log import Batch, Log
from rig.engine.progress import Progress
from rig.engine.records import FLIP, Event, Signal, Tick, pack_tick
from rig.engine.registry import open_paradigm
from rig.engine.scene import Scene
from rig.engine.stage import LARGEST_SCREEN, Setup, Timing
from rig.errors import Command
from rig.forces.limits import Limits
from rig.hardware.config import Rig
from rig.hardware.connect import RigSource, open_source
from rig.hardware.record import SignalRecorder
from rig.hardware.source import Source
from rig.ipc.child import Parent
from rig.ipc.links import SessionLinks, decode_signal, encode
from rig.ipc.timing import (
    SPIN_S,
    SleepDetector,
    ask_for_short_turns,
    raise_priority,
    spin_before_tick_s,
    wait_until,
)
from rig.paradigm.rehearsal import rehearse
from rig.paradigm.scope import Conditions
from rig.running import keys
from rig.running.frame_ticks import FrameTicks
from rig.running.loop import Flips, run_loop
from rig.running.segment import start_segment
from rig.simulation.body import Body
from rig.simulation.robot import on_robot
from rig.simulation.stand_in import StandIn
from rig.simulation.two_hands import with_hands_for

BATCH_S = 0.025  # how often the log is sent to the recorder
PARENT_CHECK_WITH_MOTORS_S = 0.005  # with motors, how often to check that the parent still runs
# The end of each wait is spent spinning, which means checking the clock without sleeping. A frame
# tick spins for less time than a regular one, since it need not be as punctual as a sample.
FRAME_TICK_SPIN_S = SPIN_S / 2
RESCUE_S = 10.0  # how far behind a recorder may be when it dies, with nothing lost
MAX_SEGMENT_S = 12 * 3600.0  # a session that was forgotten stops by itself
# Linux wakes a process first if it asks for short turns on the CPU. This is the shortest turn that
# it allows, so that control goes before the display.
_TURN_S = 0.0001
_EDGE_PX = 1.5  # a pointer stops on the last pixel, which is one short of the edge
_SCENE = Tick._fields.index("scene")


@dataclass(frozen=True)
class ControlJob:
    """What control is to run. A compiled paradigm cannot be sent, so control reads it again."""

    files: dict[str, Path]  # the paradigm's files by name; its own file has the name ''
    name: str  # the paradigm's
    allow_code: bool  # whether the paradigm may run its own Python files
    conditions: Conditions
    events: list[Event]  # so far, if the session is resumed
    rig: Rig
    stand_in: bytes | None  # a pickled StandIn, if the rig is simulated
    motors: Mapping[str, Limits] | None = None  # the guard's limits for each hand that has motors


@dataclass(frozen=True)
class Start:
    """The parent's message to begin, with what is known once the window is open."""

    timing: Timing
    screen: Screen
    start_s: float  # the time on the session's clock at which this segment begins
    journal: Path  # the file that the parent writes


def run(parent: Parent, job: ControlJob, links: SessionLinks) -> None:
    """Run a live session. `links` holds the rings to and from the other processes.

    It sends the parent 'ready' once the device is open, waits for a `Start`, and sends 'done' at
    the end. If the parent has died by then, it stores what the parent had not yet written.
    """
    with (
        closing(_open_source(job)) as opened,
        closing(_open_extra_streams(job, opened)) as extra_streams,
    ):
        parent.send("ready")
        paradigm = open_paradigm(job.files[""], allow_code=job.allow_code, stored=job.files)
        paradigm.name = job.name
        source, motors = opened, tuple(job.motors or ())
        if isinstance(opened, Body):  # a stand-in, which may need a second hand and a robot
            body = on_robot(paradigm, job.conditions, with_hands_for(paradigm, opened), job.motors)
            source, motors = body, body.motor_hands
        progress = Progress(paradigm, job.conditions, job.events)
        # A rehearsal makes the paradigm prepare and keep each kind of trial's settings. Doing that
        # now, while the window opens, spares the loop the work.
        rehearse(paradigm, job.conditions)
        gc.collect()
        gc.disable()
        if (start := parent.wait()) is None:
            return
        ask_for_short_turns(_TURN_S)
        priority = raise_priority(start.timing.tick_s) if job.rig.realtime else "normal"
        setup = Setup(
            visible_m=start.screen.visible_m or LARGEST_SCREEN,
            asks_ready=bool(job.events),  # after a resume, wait for a key before the first trial
            edge_m=_edge_m(job.rig, opened, start.screen),
        )
        log = start_segment(
            progress,
            start.timing,
            start.start_s,
            source.channels,
            extra_streams.streams,
            setup,
            source.hand_channels,
            motors,
            priority=priority,
        )
        host = LiveHost(parent, links, source, log, job.rig.trigger_keys, extra_streams)
        try:
            host.run(start, priority)
        finally:
            if isinstance(opened, RigSource):
                opened.stop_motors()  # first, since an extra device may take seconds to close
            host.send_batch()
    if parent.is_alive():
        parent.send("done")
        return
    from rig.store.rescue import rescue  # imported late: the Arrow library starts threads

    rescue(start.journal, list(host.recent), host.sent_tick_bytes)
    resume = Command("resume", start.journal.parent)
    print(f"The recorder has died, so the session has stopped. Use {resume}.", file=sys.stderr)


def _edge_m(rig: Rig, source: Source, screen: Screen) -> float | None:
    """How near the screen's edge, in metres, a hand counts as having run into it.

    This applies only if the hand is a pointer, such as a mouse's, that stops at the edge of a full
    screen. Otherwise it is None.
    """
    if not isinstance(source, RigSource) or rig.hands or rig.geometry or not rig.display.fullscreen:
        return None
    is_pointer = any(reader.driver.follows_screen for reader in source.devices.values())
    return _EDGE_PX / min(map(abs, screen.px_per_m)) if is_pointer else None


def _open_source(job: ControlJob) -> Source:
    """Open what gives the hand's position: the rig's devices, or the body of a stand-in."""
    if job.stand_in is None:
        return open_source(job.rig)
    stand_in: StandIn = pickle.loads(job.stand_in)
    return stand_in.build(job.conditions.seed)


def _open_extra_streams(job: ControlJob, source: Source) -> SignalRecorder:
    """Open the devices under the rig file's `record`, such as EMG, whose data are only logged.

    Despite its name, a `SignalRecorder` has nothing to do with the recorder process.
    """
    return SignalRecorder(job.rig, source if isinstance(source, RigSource) else None)


class LiveHost:
    """A `rig.running.loop.Host` with the real clock, and rings to the display and the recorder.

    `trigger_keys` are the keys that a scanner's interface types for its pulses.
    """

    def __init__(
        self,
        parent: Parent,
        links: SessionLinks,
        source: Source,
        log: Log,
        trigger_keys: tuple[str, ...],
        extra_streams: SignalRecorder,
    ) -> None:
        self.zero = 0.0  # what perf_counter() reads when the session's clock reads 0
        # If the recorder dies, `rescue` needs the last batches and how much was sent in all.
        self.recent: deque[Batch] = deque(maxlen=round(RESCUE_S / BATCH_S))
        self.sent_tick_bytes = 0
        self._parent, self._links, self._source, self._log = parent, links, source, log
        self._trigger_keys = trigger_keys
        self._confirmation = keys.Confirmation(trigger_keys)  # for keys that need two presses
        self._flips = links.display.flips.reader()
        self._keys, self._commands = links.display.signals.reader(), links.commands.reader()
        self._sleep = SleepDetector()  # notices if the computer has slept
        self._extra_streams = extra_streams
        self._extra_stream_signals: list[Signal] = []  # such as a loss; for the next tick
        self._began = 0.0  # what perf_counter() read when this segment began
        self._spin_s = 0.0  # how long before each tick to stop sleeping
        self._tick_had_events = self._has_run_too_long = self._trial_ended = False
        # A stand-in is shown each frame, as a person would see it.
        self._body = source if isinstance(source, Body) else None
        self._scenes_to_show_body: dict[float, Scene] = {}  # by number
        self._tick: Sequence[float] = ()  # the fields of the newest tick

    def run(self, start: Start, priority: str) -> None:
        """Start the session's clock and the source, and run the loop to its end."""
        self._flips.read()  # what came before the session is no part of it
        self._keys.read()
        self._log.gather()  # takes in the events and scenes that the engine has made so far
        self._spin_s = spin_before_tick_s(start.timing.tick_s, priority)
        self._began = perf_counter()
        self.zero = self._began - start.start_s
        self._source.start(self.zero, start.screen)
        self._extra_streams.start(start.screen)
        run_loop(self._source, self._log, self)

    def send_batch(self) -> None:
        """Send the recorder what has been logged since the last call."""
        batch = self._log.take()
        self._trial_ended = False
        self.recent.append(batch)
        self.sent_tick_bytes += len(batch.ticks)
        self._links.journal.write(encode(batch))

    def ticks(self) -> Iterator[float]:
        """Wait for each tick's deadline, and give the time. Ends early if the parent has died.

        Between two regular ticks it may give a frame tick: an extra one just before a frame is
        drawn (see `rig.running.frame_ticks`).
        """
        engine, began = self._log.engine, self._began
        tick_s = engine.stage.timing.tick_s
        get_ready = self._source.expect_poll if isinstance(self._source, RigSource) else None
        tick_number = int((perf_counter() - began) / tick_s) + 1
        # A lab's own task may count on its ticks being regular.
        regular_only = any(task.is_lab_code for task in engine.progress.paradigm.tasks.values())
        regular_only |= self._body is not None  # a stand-in has no reading between two ticks
        frame_ticks = None if regular_only else FrameTicks(self._links.display)
        next_batch = next_parent_check = began
        parent_check_s = PARENT_CHECK_WITH_MOTORS_S if engine.stage.motors else BATCH_S
        while engine.status == "running":
            self._tick_had_events = False
            deadline = began + tick_number * tick_s
            if frame_ticks and (due := frame_ticks.between(perf_counter(), deadline)):
                self._log.set_regular_tick(False)  # log this tick apart from the regular ones
                now = wait_until(due, FRAME_TICK_SPIN_S)
                yield now - self.zero
                frame_ticks.stepped(now)
                self._log.set_regular_tick(True)
            now = wait_until(deadline, self._spin_s, get_ready)
            yield now - self.zero
            if frame_ticks:
                frame_ticks.stepped(now)
            # A tick with events has had enough work. After one, sending a batch and checking on the
            # parent are put off, but by no more than their own interval.
            if self._trial_ended or now >= next_batch + (BATCH_S if self._tick_had_events else 0):
                next_batch = now + BATCH_S
                self.send_batch()
            elif now >= next_parent_check + (parent_check_s if self._tick_had_events else 0):
                next_parent_check = now + parent_check_s
                if not self._parent.is_alive():
                    return
            self._has_run_too_long = now - began > MAX_SEGMENT_S
            # A deadline that passed over half a tick ago is dropped, and never made up for.
            tick_number = max(tick_number + 1, int((perf_counter() - began) / tick_s + 0.5))

    def receive(self) -> tuple[Flips, Sequence[Signal]]:
        """The display's flips and keys, and the commands of the console and the parent."""
        flips = [self._read_flip(message) for message in self._flips.read()]
        signals = [
            self._read_signal(message) for message in self._keys.read() + self._commands.read()
        ]
        signals += self._extra_stream_signals
        if slept_s := self._sleep.slept_s():
            signals.append(Signal("sleep", slept_s))
        from_parent = self._parent.receive()
        if isinstance(from_parent, Signal):
            signals.append(from_parent)
        elif from_parent or self._has_run_too_long:  # any other message asks this process to end
            signals.append(Signal("command", "stop"))
        return flips, signals

    def show(self, tick: tuple[float, ...]) -> None:
        """Send the display the new scenes, and then the tick that names them."""
        display = self._links.display
        for scene in self._log.engine.stage.new_scenes:
            display.scenes.write(encode(scene))
            if self._body:
                self._scenes_to_show_body[scene.number] = scene
        display.ticks.write(pack_tick(tick))
        self._tick = tick
        if self._extra_streams.streams:  # only now, so that they never hold the cursor up
            t_s = tick[0]
            self._extra_stream_signals = self._extra_streams.poll(t_s, self._log.add)

    def happened(self, events: Sequence[Event]) -> None:
        """Have a finished trial sent to the recorder at once, so that it outlives this process."""
        self._tick_had_events = True
        self._trial_ended |= any(event.name == "trial_end" for event in events)

    def _read_flip(self, message: bytes) -> tuple[float, float, float]:
        """Decode a flip from the display, and show its frame to the stand-in if there is one.

        Returns the flip's time on the session's clock, the number of its scene, and the time of the
        reading that it showed.
        """
        flipped_at, scene_number, reading_s = FLIP.unpack(message)
        if self._body and scene_number in self._scenes_to_show_body:
            tick = self._tick if self._tick[_SCENE] == scene_number else None
            self._body.see(self._scenes_to_show_body[scene_number], tick, flipped_at - self.zero)
            self._scenes_to_show_body = {
                n: scene for n, scene in self._scenes_to_show_body.items() if n >= scene_number
            }
        return flipped_at - self.zero, scene_number, reading_s

    def _read_signal(self, message: bytes) -> Signal:
        """Decode a key or command, on the session's clock. A special key becomes its command."""
        signal = decode_signal(message)
        if signal.at_s is not None:
            signal = signal._replace(at_s=signal.at_s - self.zero)
        return keys.meaning(self._confirmation.check(signal), self._trigger_keys)
