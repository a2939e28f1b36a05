"""The display process: check and build everything, then show frames until told to stop.

`rig.display.launch` starts `run` in a new process. It checks that the task fits the screen, loads
PsychoPy, and waits for the word to open the window. It then measures the screen's timing, reports
what it found to the process that started it (the `parent`), and enters the loop of `Frames`.

The `assets` are the pictures, sounds and texts that the session will need, with the rectangle that
must fit on the screen. The `links` are the rings in shared memory that join this process to the
others. pyglet is the library with which PsychoPy opens its window.
"""

import gc
import os
import sys
from contextlib import AbstractContextManager, closing, nullcontext
from typing import Any

import pyglet

from rig.display import monitors, win32
from rig.display.deferred import deferring
from rig.display.layout import Layout, lay_out
from rig.display.settings import DisplaySettings, Screen
from rig.display.speaker import Speaker
from rig.display.survey import FlipBehaviour, survey
from rig.engine.records import Signal
from rig.engine.scene import Assets
from rig.errors import InputError
from rig.ipc.child import Parent
from rig.ipc.links import DisplayLinks, encode
from rig.ipc.timing import ask_for_short_turns, raise_priority

# PsychoPy spends most of its start-up on these, for features that are not used here.
_IMPORTED_ON_FIRST_USE = ("json_tricks", "pandas", "requests", "scipy.interpolate")
_DEFAULT_REFRESH_HZ = 60
_PROCESSOR_TURN_S = 0.0005  # how long it needs the processor at a time: about one frame's drawing
_PATIENCE_S = 5.0  # for a graphics card to show a regular refresh, once the window has opened


def run(
    parent: Parent, settings: DisplaySettings, assets: Assets, links: DisplayLinks, realtime: bool
) -> None:
    """On the parent's word, open the window, send it a Screen, and show frames until stopped."""
    parent.exit_with_parent()
    try:
        _show(parent, settings, assets, links, realtime)
    except ImportError as error:
        raise InputError(
            f"The window needs a library that cannot be loaded: {error}",
            "Install it. In a checkout, `python scripts/demo.py` installs all that is needed.",
        ) from None


def _show(
    parent: Parent, settings: DisplaySettings, assets: Assets, links: DisplayLinks, realtime: bool
) -> None:
    """Do all of `run`'s work. Modules that load Qt or PsychoPy are imported only when needed."""
    from rig.display import images

    def send(signal: Signal) -> None:
        links.signals.write(encode(signal))

    gc.disable()  # Python's garbage collection must not interrupt a frame, so it is run by hand
    _set_up_graphics()

    # Whatever can be refused is refused before PsychoPy loads and a window opens.
    monitor = monitors.find_screen(settings.screen)
    size_m = settings.size or monitors.estimate_size(monitor)
    size_px = monitor.width, monitor.height
    px_per_m = monitor.width / size_m[0], monitor.height / size_m[1]
    if not settings.fullscreen:
        size_px = min(settings.window[0], monitor.width), min(settings.window[1], monitor.height)
    layout = lay_out(settings, assets.extent, size_px, px_per_m, assets.extent_places)
    images.check_texts(assets)
    pictures = {name: images.load_picture(name, path) for name, path in assets.pictures.items()}
    speaker = Speaker(assets.sounds, send, muted=not settings.sound)

    # PsychoPy loads these if it finds them, the first noisily and the second slowly. Only a lab's
    # own stimulus could need the second, to read a workbook. An entry of None makes an import fail.
    for name in ("pygame",) if assets.stimuli else ("pygame", "openpyxl"):
        sys.modules[name] = None  # type: ignore[assignment]
    with deferring(*_IMPORTED_ON_FIRST_USE):
        from rig.display.window import ParticipantWindow
    from rig.display.frames import Frames
    from rig.display.keys import Keys
    from rig.display.painter import Painter
    from rig.display.stimuli import PsychoPyStimuli

    if parent.wait() is None:  # the parent has given up, as when the device does not open
        speaker.close()
        return
    with closing(speaker), _staying_awake(), closing(ParticipantWindow(settings, layout)) as window:
        stimuli = PsychoPyStimuli(window.psychopy_window, layout, assets.stimuli)
        stimuli.warm_up(assets.patterns)  # patterns are gratings and moving dots
        # The density is the screen's real pixels for each of the window's.
        painter = Painter(layout, window.density, pictures, settings.photodiode, stimuli)
        painter.warm_up()
        # Leave all that exists by now out of garbage collections, which then take microseconds.
        gc.freeze()
        # Python runs one thread at a time. Have them take short turns, so that the one that plays
        # sounds cannot hold up a frame. Windows would round 0.5 ms down to nothing.
        sys.setswitchinterval(0.001 if sys.platform == "win32" else 0.0005)
        clock_hz = settings.refresh or _DEFAULT_REFRESH_HZ  # paces frames if no refresh is seen
        ask_for_short_turns(_PROCESSOR_TURN_S)  # so that Linux wakes it ahead of other programs
        if realtime:
            raise_priority(1 / clock_hz, second=True)  # below the control process
        behaviour = survey(window, clock_hz, _PATIENCE_S if window.has_graphics_card else 0.0)
        corner_px = window.corner_px(monitor)  # by now, the desktop has put it in its place
        keys = Keys(window.handle, layout, send)
        screen = _describe_screen(monitor, layout, corner_px, size_m, behaviour)._replace(
            size_estimated=settings.size is None,
            sound_latency_s=speaker.latency_s,
            focused=window.has_focus(),
        )
        frames = Frames(window, behaviour, painter, keys, speaker, links, send)
        parent.send(screen)
        while not parent.wants_stop():
            frames.show_next()
            gc.collect()


def _set_up_graphics() -> None:
    """Settings that have to be made before pyglet opens anything."""
    # Without a graphics card, Linux's driver (Mesa) draws on the processor. It is to do that on
    # this thread, since threads of its own would wait behind other processes.
    os.environ.setdefault("LP_NUM_THREADS", "0")
    pyglet.options["debug_gl"] = False  # else every OpenGL call is followed by a check
    # pyglet likes to open a hidden window first. On Linux, that would tie all drawing to the first
    # of several separate screens, and let held keys repeat.
    pyglet.options["shadow_window"] = sys.platform != "linux"
    monitors.use_real_pixels()


def _staying_awake() -> AbstractContextManager[None]:
    """Keep the screen on. On Windows and macOS, PsychoPy's flip does that."""
    if sys.platform == "linux":
        from rig.display.x11 import staying_awake

        return staying_awake()
    else:
        return nullcontext()


def _describe_screen(
    monitor: Any,
    layout: Layout,
    corner_px: tuple[int, int],
    size_m: tuple[float, float],
    behaviour: FlipBehaviour,
) -> Screen:
    """Describe the window in the desktop's pixels, whose y runs downwards, unlike the layout's."""
    left, top = corner_px
    # DWM (on Windows) and GLX (on Linux) are the system's own sources of refresh times.
    system_clock = "DWM" if behaviour.system_refreshes else ""
    screen = Screen(
        start_px=(left + layout.start_px[0], top + layout.size_px[1] - layout.start_px[1]),
        px_per_m=(layout.px_per_m[0], -layout.px_per_m[1]),
        resolution=(monitor.width, monitor.height),
        size_m=size_m,
        size_estimated=False,
        refresh_hz=1 / behaviour.grid.period_s,
        vsync=behaviour.method != "clock",
        flip_timing=behaviour.method,
        system_clock="GLX" if behaviour.method == "presentation" else system_clock,
        queued_frames=behaviour.queued_frames,
        variable_refresh=behaviour.grid.variable,
        lead_s=behaviour.lead_s,
        visible_m=layout.visible_m(),
    )
    if sys.platform == "win32":
        screen = screen._replace(
            primary=(monitor.x, monitor.y) == (0, 0),
            other_rates_hz=monitors.other_rates_hz(monitor),
            screen_saver_s=win32.screen_saver_s(),
        )
    return screen
