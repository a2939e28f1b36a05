"""Open the participant's window with PsychoPy, on the right monitor.

`rig.display.process` opens it. `rig.display.survey` and `rig.display.pacer` time its frames through
four methods, which they know as a `SwapChain`: `finish`, `swap`, `presented` and `refresh_before`.
All times are seconds on `perf_counter`.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter, sleep
from typing import Any

import pyglet.window
from psychopy import logging, monitors, visual
from pyglet import gl

from rig.display import win32
from rig.display.layout import Layout
from rig.display.macos import drop_missing_display_link
from rig.display.presentation import DwmRefreshes, GlxPresentation
from rig.display.settings import DisplaySettings
from rig.errors import InputError

_PLACING_S = 3.0  # a window manager takes a moment to put a window in its place
# The names of graphics drivers that draw on the processor, for want of a graphics card.
_SOFTWARE_RENDERERS = ("llvmpipe", "softpipe", "GDI Generic")


class ParticipantWindow:
    """The participant's window.

    `layout` gives its size. `handle` is the window inside PsychoPy's, which belongs to the library
    pyglet. `density` is the screen's pixels for each of the window's: 2 on a Retina screen.
    """

    def __init__(self, settings: DisplaySettings, layout: Layout) -> None:
        logging.console.setLevel(logging.CRITICAL)
        with _adapted_to_the_system():
            self.psychopy_window = visual.Window(
                size=layout.size_px,
                screen=settings.screen,
                fullscr=settings.fullscreen,
                allowGUI=not settings.fullscreen,
                monitor=monitors.Monitor("reachrig", autoLog=False),
                title="reachrig",
                color="black",
                units="pix",
                checkTiming=False,
                autoLog=False,
            )
        self.handle = self.psychopy_window.winHandle
        self.handle.activate()
        self.density = float(self.psychopy_window.frameBufferSize[0] / layout.size_px[0])
        self._pointer_shown = True
        self.show_pointer(False)
        # The system's own sources of times, on Linux and on Windows. Each is None if it is absent.
        self._glx, self._dwm = GlxPresentation.of(self.handle), DwmRefreshes.of(self.handle)

    @property
    def has_graphics_card(self) -> bool:
        """False where the processor draws, as on a virtual screen or a remote desktop."""
        return not gl.gl_info.get_renderer().startswith(_SOFTWARE_RENDERERS)

    def has_focus(self) -> bool:
        """Whether keys go to this window."""
        if sys.platform == "darwin":
            return bool(self.handle._nswindow.isKeyWindow())
        else:
            return bool(self.handle.has_focus())

    def corner_px(self, monitor: Any) -> tuple[int, int]:
        """The window's top left on the desktop. Refuses a full screen that is not on `monitor`."""
        if not self.handle.fullscreen:
            left, top = self.handle.get_location()
            return left, top
        if sys.platform == "darwin":  # where pyglet's window has no `real_place`
            return monitor.x, monitor.y
        wanted = monitor.x, monitor.y, monitor.width, monitor.height
        deadline = perf_counter() + _PLACING_S
        while (place := self.handle.real_place()) != wanted:
            if perf_counter() > deadline:
                raise InputError(
                    f"The window was to fill the screen of {_describe(wanted)}, but the desktop "
                    f"gave it {_describe(place)}.",
                    "Make the participant's screen the primary one, and set `screen` in the rig "
                    "file to match. Turn off any rule of the desktop that tiles or moves windows.",
                )
            self.handle.dispatch_events()
            sleep(0.01)
        return monitor.x, monitor.y

    def show_pointer(self, shown: bool) -> None:
        """Show or hide the pointer over this window. It comes back however the process ends."""
        if shown != self._pointer_shown:
            self._pointer_shown = shown
            self.handle.set_mouse_visible(shown)

    def finish(self) -> float:
        """Wait until the graphics card has drawn the frame. Returns when that was."""
        gl.glFinish()
        return perf_counter()

    def swap(self) -> float:
        """Hand the frame to the driver, and clear the next one. Returns when the driver let go."""
        self.psychopy_window.flip()
        return perf_counter()

    def presented(self) -> float | None:
        """Wait until the last frame is shown, and return the system's time for it, if any."""
        return self._glx.wait() if self._glx else None

    def refresh_before(self, time_s: float, period_s: float) -> float | None:
        """The system's time for the last refresh up to `time_s`, if it has one at this rate."""
        return self._dwm.before(time_s, period_s) if self._dwm else None

    def close(self) -> None:
        """Close the window."""
        self.psychopy_window.close()


def _describe(place: tuple[int, int, int, int]) -> str:
    left, top, width, height = place
    return f"{width} x {height} pixels at ({left}, {top})"


@contextmanager
def _adapted_to_the_system() -> Iterator[None]:
    """Within the `with` block, PsychoPy opens a pyglet window that is adapted to this system.

    It has no setting for that, so on Windows and Linux pyglet's class of windows is replaced
    meanwhile. The replacements mend how the pointer and the window's position are handled, and add
    `real_place`: the left, top, width and height that the desktop has really given the window.
    """
    original = pyglet.window.Window
    if sys.platform == "win32":
        pyglet.window.Window = win32.task_window(original)
    elif sys.platform == "linux":
        from rig.display.x11 import TaskWindow

        pyglet.window.Window = TaskWindow
    else:
        from psychopy.visual.backends import pygletbackend

        drop_missing_display_link(pygletbackend)  # or the first flip hangs on some macOS versions
    try:
        yield
    finally:
        pyglet.window.Window = original
