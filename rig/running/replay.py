"""Show a stored session's frames again, in real time, for the command `replay`.

The journal has every scene and tick, so the engine is not needed. `clips` cuts the frames into one
`Clip` for each attempt. The `Player` opens the ordinary display and sends it their scenes and ticks
at the stored times, with an overlay that adds the hand's path and a caption.
"""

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

# The positions of fields in a tick's row.
_TRIAL, _ATTEMPT, _SCENE = map(Tick._fields.index, ("trial", "attempt", "scene"))
_HAND = [Tick._fields.index("hand_x_m"), Tick._fields.index("hand_y_m")]
CLIP_STEP_OF_KEY = {"left": -1, "right": 1}  # the arrow keys go one clip back or on
KEY_HINTS = "Space holds, the arrows go back and on, Escape ends. The thin line is the hand."
CAPTION_M = 0.004  # the height of the caption's letters
MAX_PATH_POINTS = 400


class Clip(NamedTuple):
    """One attempt: when each of its frames appeared, and the tick that each drew."""

    trial: int  # 0 for the frames between trials
    attempt: int
    times: Array  # of each frame's flip, in seconds on the session's clock
    # One row for each frame: the fields of a `Tick`, then any others, such as a task's own anchors.
    ticks: Array
    scenes: dict[int, Scene]  # by number


def clips(folder: Folder, first: int = 1, last: int | None = None) -> list[Clip]:
    """The attempts at trials `first` to `last`, or to the end, as they were shown."""
    found = [clip for clip in _clips(folder) if first <= clip.trial <= (last or clip.trial)]
    if not found:
        hint = "Choose one from its trials.csv."
        raise InputError(f"This session has no trial {first}.", hint, Place(folder.path))
    return found


def _clips(folder: Folder) -> Iterator[Clip]:
    """Cut all of a session's frames into clips, wherever the trial or the attempt changes."""
    for segment in read_segments(folder):
        scenes = {scene.number: scene for scene in decode_scenes(segment.scenes)}
        all_ticks, times = segment.all_ticks, segment.flips["flip_s"]
        extra_fields = [name for name in all_ticks.dtype.names or () if name not in Tick._fields]
        ticks = as_float_array(all_ticks, (*Tick._fields, *extra_fields))
        index = ticks_drawn(all_ticks, segment.flips)
        is_known = index >= 0  # the very first frames may have drawn no tick
        drawn, times = ticks[index[is_known]], times[is_known]
        attempt_changes = np.diff(drawn[:, [_TRIAL, _ATTEMPT]], axis=0).any(axis=1)
        cuts = np.flatnonzero(attempt_changes) + 1
        for clip_times, clip_ticks in zip(
            np.split(times, cuts), np.split(drawn, cuts), strict=True
        ):
            if len(clip_times):
                trial, attempt = int(clip_ticks[0, _TRIAL]), int(clip_ticks[0, _ATTEMPT])
                yield Clip(trial, attempt, clip_times, clip_ticks, scenes)


def overlay(clip: Clip, visible_m: Extent) -> tuple[Item, ...]:
    """What the participant did not see: the hand's path, the trial's number and the keys.

    `visible_m` is the screen's left, bottom, right and top edge, in metres.
    """
    left, bottom, right, _ = visible_m
    which = f"Trial {clip.trial}, attempt {clip.attempt}" if clip.trial else "Between trials"
    x, y = (left + right) / 2, bottom + 2 * CAPTION_M
    caption = Item("message", "text", x, y, 0.0, CAPTION_M, ORANGE, text=f"{which}\n{KEY_HINTS}")
    # An attempt begins with the way back to the start, which is left out: it belongs to the
    # movement before.
    moving = [clip.scenes[int(number)].ask.action != "home" for number in clip.ticks[:, _SCENE]]
    path = clip.ticks[moving][:, _HAND]
    path = path[np.isfinite(path).all(axis=1)]
    if not clip.trial or len(path) < 2:
        return (caption,)
    stride = 1 + len(path) // MAX_PATH_POINTS
    points = tuple((x, y) for x, y in path[::stride].tolist())
    return Item("scenery", "line", color=ORANGE, line=0.0004, points=points), caption


class Player:
    """Plays clips in a window. Escape ends it, the space bar pauses it, and the arrows skip.

    `speed` is 1 for real time. `announce` is called with each clip as it begins.
    """

    def __init__(self, speed: float, announce: Callable[[Clip], object]) -> None:
        self.speed, self.announce = speed, announce
        self.links = DisplayLinks()
        self._keys = self.links.signals.reader()
        self._scene_number = 0

    def play(self, clips: list[Clip], settings: DisplaySettings, assets: Assets) -> None:
        """Open the window and play these clips. `assets` are what it loads, such as pictures."""
        display = open_display(settings, assets, self.links)
        try:
            screen = display.wait(OPEN_S)  # once it is open, the window describes its screen
            index = 0
            while index < len(clips):
                self.announce(clips[index])
                overlay_items = overlay(clips[index], screen.visible_m)
                if (key := self._play_clip(clips[index], overlay_items, display)) == "escape":
                    return
                index = max(index + CLIP_STEP_OF_KEY[key], 0)
        finally:
            display.stop(grace_s=1.0)

    def _play_clip(self, clip: Clip, overlay_items: tuple[Item, ...], display: Child) -> str:
        """Play one clip. Returns the key that ended it, which is 'right' if it ran to its end."""
        session_s = clip.times[0]  # the moment being shown, on the session's clock
        before = time.perf_counter()
        paused = False
        shown = None  # the scene that was last sent
        while session_s <= clip.times[-1]:
            tick = clip.ticks[np.searchsorted(clip.times, session_s, "right") - 1].copy()
            if (scene := clip.scenes[int(tick[_SCENE])]) is not shown:
                shown = scene
                # The display needs scene numbers that only ever rise, even when going back.
                self._scene_number += 1
                items = (*overlay_items, *scene.items)
                self.links.scenes.write(
                    encode(replace(scene, number=self._scene_number, items=items))
                )
            tick[_SCENE] = self._scene_number
            self.links.ticks.write(pack_tick(tick.tolist()))
            time.sleep(0.002)
            display.receive()  # raises its error, if it has had one
            if not display.process.is_alive():
                return "escape"
            for key in (str(decode_signal(message).value) for message in self._keys.read()):
                if key == "escape" or key in CLIP_STEP_OF_KEY:
                    return key
                if key == "space":
                    paused = not paused
            now = time.perf_counter()
            if not paused:
                session_s = session_s + (now - before) * self.speed
            before = now
        return "right"
