"""Show a stored session's frames again, in real time."""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from rig.analysis.align import Array
from rig.display.launch import open_display
from rig.display.settings import DisplaySettings
from rig.engine.records import Tick, pack_tick
from rig.engine.scene import Assets, Item, Scene
from rig.errors import InputError, Place
from rig.ipc.child import Child
from rig.ipc.links import DisplayLinks, decode_signal, encode
from rig.palette import ORANGE
from rig.paradigm.settings import Extent
from rig.running.live import OPEN_S
from rig.store.folder import Folder
from rig.store.journal import as_float_array, decode_scenes
from rig.store.segments import read_segments, ticks_drawn

_TRIAL, _ATTEMPT, _SCENE = map(Tick._fields.index, ("trial", "attempt", "scene"))
_HAND = [Tick._fields.index("hand_x_m"), Tick._fields.index("hand_y_m")]
SKIPS = {"left": -1, "right": 1}
KEY_HINTS = "Space holds, the arrows go back and on, Escape ends. The thin line is the hand."
CAPTION_M = 0.004  # the height of its letters
MOST_PATH_POINTS = 400


class Clip(NamedTuple):
    """One attempt: when each of its frames appeared, and the tick that each drew."""

    trial: int
    attempt: int
    times: Array
    ticks: Array
    scenes: dict[int, Scene]


def clips(folder: Folder, first: int = 1, last: int | None = None) -> list[Clip]:
    """The attempts at trials `first` to `last`, as they were shown."""
    found = [clip for clip in _clips(folder) if first <= clip.trial <= (last or clip.trial)]
    if not found:
        hint = "Choose one from its trials.csv."
        raise InputError(f"This session has no trial {first}.", hint, Place(folder.path))
    return found


def _clips(folder: Folder) -> Iterator[Clip]:
    for segment in read_segments(folder):
        scenes = {scene.number: scene for scene in decode_scenes(segment.scenes)}
        steps, times = segment.all_ticks, segment.flips["flip_s"]
        more = [name for name in steps.dtype.names or () if name not in Tick._fields]
        ticks = as_float_array(steps, (*Tick._fields, *more))
        index = ticks_drawn(steps, segment.flips)
        drawn, times = ticks[index[index >= 0]], times[index >= 0]
        attempt_changes = np.diff(drawn[:, [_TRIAL, _ATTEMPT]], axis=0).any(axis=1)
        cuts = np.flatnonzero(attempt_changes) + 1
        for own_times, own_ticks in zip(np.split(times, cuts), np.split(drawn, cuts), strict=True):
            if len(own_times):
                trial, attempt = int(own_ticks[0, _TRIAL]), int(own_ticks[0, _ATTEMPT])
                yield Clip(trial, attempt, own_times, own_ticks, scenes)


def overlay(clip: Clip, visible_m: Extent) -> tuple[Item, ...]:
    """What the participant did not see: the hand's path, the trial's number and the keys."""
    left, bottom, right, _ = visible_m
    which = f"Trial {clip.trial}, attempt {clip.attempt}" if clip.trial else "Between trials"
    x, y = (left + right) / 2, bottom + 2 * CAPTION_M
    caption = Item("message", "text", x, y, 0.0, CAPTION_M, ORANGE, text=f"{which}\n{KEY_HINTS}")
    # The way home, with which an attempt begins, belongs to the movement before it.
    moving = [clip.scenes[int(number)].ask.action != "home" for number in clip.ticks[:, _SCENE]]
    path = clip.ticks[moving][:, _HAND]
    path = path[np.isfinite(path).all(axis=1)]
    if not clip.trial or len(path) < 2:
        return (caption,)
    stride = 1 + len(path) // MOST_PATH_POINTS
    points = tuple((x, y) for x, y in path[::stride].tolist())
    return Item("scenery", "line", color=ORANGE, line=0.0004, points=points), caption


class Player:
    """Plays clips in a window. Escape ends it, the space bar holds it, and the arrows skip."""

    def __init__(self, speed: float, announce: Callable[[Clip], object]) -> None:
        self.speed, self.announce = speed, announce
        self.links = DisplayLinks()
        self._keys = self.links.signals.reader()
        self._number = 0

    def play(self, clips: list[Clip], settings: DisplaySettings, assets: Assets) -> None:
        """Open the window and play these clips in turn."""
        display = open_display(settings, assets, self.links)
        try:
            screen = display.wait(OPEN_S)
            index = 0
            while index < len(clips):
                self.announce(clips[index])
                added = overlay(clips[index], screen.visible_m)
                if (key := self._play(clips[index], added, display)) == "escape":
                    return
                index = max(index + SKIPS[key], 0)
        finally:
            display.stop(1.0)

    def _play(self, clip: Clip, added: tuple[Item, ...], display: Child) -> str:
        """Play one clip. Returns the key that ended it, which is 'right' if it ran to its end."""
        session_s, before = clip.times[0], time.perf_counter()
        held, shown = False, None
        while session_s <= clip.times[-1]:
            tick = clip.ticks[np.searchsorted(clip.times, session_s, "right") - 1].copy()
            if (scene := clip.scenes[int(tick[_SCENE])]) is not shown:
                shown, self._number = scene, self._number + 1  # numbers only ever rise
                items = (*added, *scene.items)
                self.links.scenes.write(encode(replace(scene, number=self._number, items=items)))
            tick[_SCENE] = self._number
            self.links.ticks.write(pack_tick(tick.tolist()))
            time.sleep(0.002)
            display.receive()  # raises its error, if it has had one
            if not display.process.is_alive():
                return "escape"
            for key in (str(decode_signal(message).value) for message in self._keys.read()):
                if key == "escape" or key in SKIPS:
                    return key
                if key == "space":
                    held = not held
            now = time.perf_counter()
            if not held:
                session_s = session_s + (now - before) * self.speed
            before = now
        return "right"
