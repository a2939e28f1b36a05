"""The display's loop, which shows one frame after another.

`rig.display.process` calls `Frames.show_next` once for each frame. That call does three things:

- It waits for the latch. Meanwhile it reads keys, and builds the shapes and texts of any new scene.
- It draws the newest tick. A tick gives the cursor's position, and the number of its scene.
- It tells the control process the time of the flip.

Scenes, ticks and flips travel through `links`, the rings in shared memory between the processes.
Anything else, such as a key press, goes to the control process as a `Signal`.
"""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from math import inf, nan
from time import perf_counter, sleep
from typing import TYPE_CHECKING, NamedTuple

from rig.display.pacer import Pacer
from rig.display.speaker import Speaker
from rig.display.survey import FlipBehaviour
from rig.engine.records import Signal, unpack_tick
from rig.engine.scene import Scene
from rig.ipc.links import FLIP, LATCH, MAX_TICK_AGE_S, STEPPED, DisplayLinks, decode_scene
from rig.ipc.ring import Overrun, Ring
from rig.ipc.timing import SPIN_S, wait_until

if TYPE_CHECKING:  # importing these needs a screen
    from rig.display.keys import Keys
    from rig.display.painter import Painter
    from rig.display.window import ParticipantWindow

_POLL_S = 0.001  # between frames, keys and new scenes are looked for this often
_TIME_TO_BUILD_S = 0.002  # nothing is built when the drawing is to begin sooner than this
_TICK_PATIENCE_S = 0.0004  # how long after the latch a frame waits for a fresh tick
# The end of a wait can be made exact by spinning: reading the clock in a loop instead of sleeping.
# Before the latch, that would occupy the processor just when the control process needs it to make
# this frame's tick. So it is done only on Windows, which otherwise wakes too late.
_LATCH_SPIN_S = SPIN_S if sys.platform == "win32" else 0.0
_LONGEST_FLASH_S = 0.5  # a scene that has been shown for less than this may be a brief flash
# A scene that is like one of this many recent ones is expected to take no longer to draw.
_FAMILIAR_SCENES = 64
_Workload = list[tuple[str, float, float]]  # each item's shape, width and height, in metres


def _workload(scene: Scene) -> _Workload:
    """What decides how long a scene takes to draw: its shapes and sizes, but not their places."""
    return [(item.shape, round(item.width, 2), round(item.height, 2)) for item in scene.items]


class _Drawn(NamedTuple):
    """What a frame showed: the scene's number, and when its reading of the hand arrived."""

    scene: int
    reading_s: float


class _Scenes:
    """The scenes that have arrived and may still be shown. `on_arrival` gets each new one."""

    def __init__(self, ring: Ring, on_arrival: Callable[[Scene], None]) -> None:
        self._reader, self._on_arrival = ring.reader(from_newest=True), on_arrival
        # A display that is started again takes up the scene, but does not repeat its sounds.
        self._received = [Scene(0), *map(decode_scene, self._reader.read())]

    def newest(self) -> Scene:
        """The last scene to have arrived."""
        # After a long stall, unread scenes have been overwritten. The next read gives the newest.
        with suppress(Overrun):
            for scene in map(decode_scene, self._reader.read()):
                self._received.append(scene)
                self._on_arrival(scene)
        return self._received[-1]

    def with_number(self, number: float) -> Scene | None:
        """The scene with this number, if it has arrived. Earlier ones are forgotten."""
        self.newest()
        for index in reversed(range(len(self._received))):
            if self._received[index].number == number:
                del self._received[:index]
                return self._received[0]
        return None


class Frames:
    """The display's loop, one frame at a time.

    `behaviour` is what was measured of the window's flips before the session, such as the lead and
    the time between refreshes. `send` passes a signal to the control process.
    """

    def __init__(
        self,
        window: ParticipantWindow,
        behaviour: FlipBehaviour,
        painter: Painter,
        keys: Keys,
        speaker: Speaker,
        links: DisplayLinks,
        send: Callable[[Signal], None],
    ) -> None:
        self._window, self._painter, self._keys, self._speaker = window, painter, keys, speaker
        self._links, self._send = links, send
        self._scenes = _Scenes(links.scenes, self._play_sounds)
        self._pacer = Pacer(window, behaviour, self._draw, send)
        # The time and the content of each flip that is still to come, or still to be reported.
        self._unreported: deque[tuple[float, _Drawn]] = deque()
        self._shown, self._shown_since_s = Scene(0), -inf
        self._recent_workloads: deque[_Workload] = deque(maxlen=_FAMILIAR_SCENES)
        self._scene_put_off = False  # whether the last frame left a new scene for the next one
        self._session_began = False
        self._focused = True  # whether the control process believes that we have the keyboard

    def show_next(self) -> None:
        """Show the next frame, and tell the control process when it appeared."""
        draw_at_s = self._wait_for_latch()
        # The pacer's routine check of its timing takes extra frames. These should not lengthen a
        # flash, or come between the go cue and the end of the movement, while `cue` is true.
        timing_matters = self._shown.cue or draw_at_s - self._shown_since_s < _LONGEST_FLASH_S
        self._unreported.extend(self._pacer.show(draw_at_s, timing_matters))
        first_flip_s, _ = self._unreported[0]
        wait_until(first_flip_s)
        self._report_flips()
        # The mouse pointer is shown only while the participant is to answer with a click.
        self._window.show_pointer(self._shown.ask.action == "report_pointer")
        self._report_focus()

    def _wait_for_latch(self) -> float:
        """Read keys and build new scenes until it is time to draw. Returns that time."""
        self._poll()
        self._painter.prepare(self._scenes.newest())
        began_s = perf_counter()
        while True:
            scene = self._scenes.newest()
            latch_s = self._pacer.latch_s(new_scene=self._is_unfamiliar(scene))
            # The control process makes an extra tick just before the latch, so it is told when.
            self._links.latches.write(LATCH.pack(latch_s, self._pacer.behaviour.grid.period_s))
            if latch_s - perf_counter() > _TIME_TO_BUILD_S:
                self._painter.prepare(scene)
            if latch_s - perf_counter() < 2 * _POLL_S:
                break
            next_report_s = self._unreported[0][0] if self._unreported else inf
            sleep(min(_POLL_S, max(next_report_s - perf_counter(), 0.0)))
            self._poll()
        # The pacer counts the drawing's time from `draw_at_s`. A new scene may have moved the latch
        # into the past, and that must not be counted as slow drawing.
        draw_at_s = max(latch_s, began_s if scene is self._shown else perf_counter())
        wait_until(draw_at_s, _LATCH_SPIN_S)
        self._wait_for_fresh_tick(latch_s)
        return draw_at_s

    def _wait_for_fresh_tick(self, latch_s: float) -> None:
        """Give the control process a moment to finish the extra tick that it makes for this frame.

        `links.stepped` holds the time at which its newest tick began. It is empty in a session that
        makes no such extra ticks.
        """
        while (message := self._links.stepped.newest()) is not None:
            (tick_began_s,) = STEPPED.unpack(message)
            if (
                tick_began_s >= latch_s - MAX_TICK_AGE_S
                or perf_counter() > latch_s + _TICK_PATIENCE_S
            ):
                return
            sleep(0)  # lets another process have the processor for a moment

    def _is_unfamiliar(self, scene: Scene) -> bool:
        """Whether nothing like this scene was drawn lately, so that its drawing time is unknown."""
        return scene is not self._shown and _workload(scene) not in self._recent_workloads

    def _poll(self) -> None:
        """Pass on the flips, keys and onsets of sounds that there have been since the last call."""
        self._report_flips()
        self._keys.poll()
        self._speaker.report()

    def _draw(self) -> _Drawn:
        """Draw the newest tick in its scene, and return what was drawn."""
        message = self._links.ticks.newest()
        tick, anchors = unpack_tick(message) if message else (None, ())
        scene = self._scenes.with_number(tick.scene) if tick else None
        if scene is not None:
            self._session_began = True
            # A text that has only just come waits one frame, rather than making this frame late.
            self._scene_put_off = not self._scene_put_off and not self._painter.is_quick(scene)
            if not self._scene_put_off and scene is not self._shown:
                self._recent_workloads.append(_workload(scene))
                self._shown, self._shown_since_s = scene, perf_counter()
        self._painter.draw(self._shown, tick, anchors)
        return _Drawn(self._shown.number, tick.reading_s if tick else nan)

    def _play_sounds(self, scene: Scene) -> None:
        for sound in scene.sounds:
            self._speaker.play(sound, scene.number, self._pacer.next_flip_s)

    def _report_flips(self) -> None:
        """Report the flips that have happened.

        A predicted flip may still lie ahead. To report it now would send its markers (to EEG, for
        example) before the frame is on the screen.
        """
        while self._unreported and self._unreported[0][0] <= perf_counter():
            flip_s, drawn = self._unreported.popleft()
            self._links.flips.write(FLIP.pack(flip_s, drawn.scene, drawn.reading_s))

    def _report_focus(self) -> None:
        """Report that the window has lost or gained the keyboard.

        The control process drops what comes before its first tick, so this waits for one.
        """
        if self._session_began and self._window.has_focus() != self._focused:
            self._focused = not self._focused
            self._send(Signal("focus", "gained" if self._focused else "lost", perf_counter()))
            # When the focus changes, a desktop may begin or cease to pass our frames through its
            # compositor, the program that blends all windows, which holds frames in a queue.
            self._pacer.empty_queue()
