"""Ask the operating system when frames appeared, or when the screen refreshed.

These times are more exact than those that a program can observe for itself. `rig.display.window`
uses whichever of the two sources there is, and both give seconds on Python's `perf_counter` clock:

- `GlxPresentation`, on Linux, tells when a frame was presented, that is, reached the screen. GLX is
  the library that joins OpenGL to Linux's X11 desktop.
- `DwmRefreshes`, on Windows, tells when the screen refreshed. DWM is the Desktop Window Manager,
  the part of Windows that puts all windows together on the screen.

Both are C libraries, which are called through `ctypes`. Such a function gives its answers by
filling in variables that are passed to it with `ctypes.byref`. A `handle` is the window of pyglet,
the library with which PsychoPy opens its window.
"""

import ctypes
import sys
import time
from collections.abc import Callable
from math import floor
from typing import Any

_DWM_TIMING_INFO_BYTES = 292
_NAMED_FIELDS_BYTES = 36  # of those, the fields that `_TimingInfo` names
_PERIOD_TOLERANCE = 0.02  # a share of the refresh period
_IDLE_AFTER_PERIODS = 5  # DWM is idle if its refresh is this many periods from now


class GlxPresentation:
    """Tells when each frame was presented, where the graphics driver can say.

    That takes the extension GLX_OML_sync_control, which Linux's open-source driver, Mesa, has.
    `display` is the connection to the desktop, and `drawable` is the window's number there.
    """

    def __init__(self, wait_for_swaps: Callable[..., int], display: Any, drawable: int) -> None:
        self._wait_for_swaps, self._display, self._drawable = wait_for_swaps, display, drawable

    @classmethod
    def of(cls, handle: Any) -> "GlxPresentation | None":
        """Make one for the window that is being drawn in, or None if there are no such times."""
        if sys.platform != "linux":
            return None
        from pyglet.gl import glx, glxext_arb

        if not handle.context.config.glx_info.have_extension("GLX_OML_sync_control"):
            return None
        return cls(glxext_arb.glXWaitForSbcOML, handle._x_display, glx.glXGetCurrentDrawable())

    def wait(self) -> float | None:
        """Wait until all swapped frames have been presented. Returns when the last one was."""
        microseconds, refreshes, swaps = ctypes.c_int64(), ctypes.c_int64(), ctypes.c_int64()
        answers = map(ctypes.byref, (microseconds, refreshes, swaps))
        all_swaps = 0  # the number of the swap to wait for, where 0 means all so far
        if not self._wait_for_swaps(self._display, self._drawable, all_swaps, *answers):
            return None
        return microseconds.value / 1e6  # on Linux, this is the same clock as perf_counter


class _TimingInfo(ctypes.Structure):
    """The form that DWM fills in with its timing: DWM_TIMING_INFO in Windows' documentation.

    Only the first fields are named. `cbSize` is the form's size in bytes, `qpcRefreshPeriod` the
    time between refreshes, and `qpcVBlank` the time of a refresh. Both times are in counts of
    Windows' precise clock, the performance counter (qpc).
    """

    _pack_ = 1  # no gaps between the fields
    _fields_ = (
        ("cbSize", ctypes.c_uint32),
        ("rateRefresh", ctypes.c_uint32 * 2),
        ("qpcRefreshPeriod", ctypes.c_uint64),
        ("rateCompose", ctypes.c_uint32 * 2),
        ("qpcVBlank", ctypes.c_uint64),
        ("rest", ctypes.c_uint8 * (_DWM_TIMING_INFO_BYTES - _NAMED_FIELDS_BYTES)),
    )


class DwmRefreshes:
    """When the primary screen refreshes, from Windows' Desktop Window Manager.

    Since Windows 8.1 it answers only for the desktop, so it cannot say which frame was shown.
    """

    def __init__(self, dwmapi: Any, kernel32: Any) -> None:
        self._dwmapi, self._kernel32 = dwmapi, kernel32
        frequency = ctypes.c_int64()
        kernel32.QueryPerformanceFrequency(ctypes.byref(frequency))
        self._count_s = 1 / frequency.value  # the length of one count of the performance counter
        # perf_counter reads the same counter, but may count from another zero. A delay while that
        # zero is measured can only make it come out too high, so the lowest of five is the best.
        self._zero_s = min(self._measure_zero() for _ in range(5))

    @classmethod
    def of(cls, handle: Any) -> "DwmRefreshes | None":
        """Make one for a window, or None if it is not on the primary screen of Windows."""
        if sys.platform == "win32" and (handle.screen.x, handle.screen.y) == (0, 0):
            return cls(ctypes.WinDLL("dwmapi"), ctypes.WinDLL("kernel32"))
        return None

    def _measure_zero(self) -> float:
        """The time on perf_counter at which the performance counter was 0."""
        counter = ctypes.c_int64()
        self._kernel32.QueryPerformanceCounter(ctypes.byref(counter))
        return time.perf_counter() - counter.value * self._count_s

    def before(self, time_s: float, period_s: float) -> float | None:
        """The last refresh up to `time_s`, or None if DWM is not running at this period."""
        info = _TimingInfo(cbSize=_DWM_TIMING_INFO_BYTES)
        if self._dwmapi.DwmGetCompositionTimingInfo(None, ctypes.byref(info)) != 0:
            return None
        dwm_period_s: float = info.qpcRefreshPeriod * self._count_s
        refresh_s: float = self._zero_s + info.qpcVBlank * self._count_s
        # The refresh that DWM reports may be the next one or an earlier one, so whole periods are
        # counted from it. A very old one means that DWM is idle.
        if (
            abs(dwm_period_s / period_s - 1) > _PERIOD_TOLERANCE
            or abs(time_s - refresh_s) > _IDLE_AFTER_PERIODS * period_s
        ):
            return None
        refreshes = floor((time_s - refresh_s) / dwm_period_s + _PERIOD_TOLERANCE)
        return refresh_s + refreshes * dwm_period_s
