"""The checks of the screen and the disk that are made before every session, and by `doctor`.

They measure nothing themselves, and so take no time. The window measures the screen as it opens,
and describes it in a `Screen`, which is compared here with the rig file. Each finding is a `Check`.

Vertical sync (vsync) makes each new frame wait for a refresh of the screen, so that its time is
known.
"""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from rig.display.settings import FLIP_TIMINGS, Screen
from rig.errors import Option
from rig.hardware.config import Rig

LEAST_DISK_BYTES = 200e6  # with fewer bytes free, no session starts
AMPLE_DISK_BYTES = 2e9  # with fewer bytes free, there is a warning
REFRESH_TOLERANCE = 0.03  # two refresh rates are the same if they differ by no more than this share
SHAPE_TOLERANCE = 0.03  # the share by which pixels per metre may differ between x and y
SLOWEST_REFRESH_HZ = 55  # a slower screen gets a warning
_VSYNC_HINT = "Turn vertical sync on in the graphics driver, and do not use a remote desktop."


class Check(NamedTuple):
    """One finding about a rig. A failure stops a session, and `hint` says what to do about it."""

    name: str
    status: Literal["ok", "warning", "failure"]
    message: str
    hint: str = ""


def is_same_refresh(measured_hz: float, expected_hz: float) -> bool:
    """Whether two refresh rates differ by no more than measurements of one rate do."""
    return abs(measured_hz / expected_hz - 1) <= REFRESH_TOLERANCE


def quick_checks(rig: Rig, screen: Screen, out_folder: Path) -> list[Check]:
    """The checks that precede every session."""
    checks = [*screen_checks(rig, screen), disk_check(out_folder)]
    if rig.side and not rig.hands:  # a rig with two hands has been narrowed to one of them
        message = f"The paradigm names no hand, so the rig's {rig.side} hand is used."
        checks.append(Check("hand", "ok", message))
    return checks


def screen_checks(rig: Rig, screen: Screen) -> list[Check]:
    """Compare what the open window says of the screen with what the rig file expects."""
    checks = [
        _resolution_check(rig, screen),
        _size_check(screen),
        _refresh_check(rig, screen),
        _vsync_check(rig, screen),
    ]
    return [*checks, *_desktop_warnings(screen)]


def changed_screen(first: Screen, reopened: Screen) -> str:
    """Why a session cannot go on with a window that was opened again, or '' if it can."""
    if (first.resolution, first.px_per_m) != (reopened.resolution, reopened.px_per_m):
        return "The display came back with another resolution or size."
    if first.vsync and not reopened.vsync:
        return "The display came back without vertical sync."
    if not is_same_refresh(reopened.refresh_hz, first.refresh_hz):
        rates = f"{reopened.refresh_hz:.1f} Hz, and not {first.refresh_hz:.1f}"
        return f"The display came back at {rates}."
    if first.start_px != reopened.start_px:
        return "The display came back in another place on the desktop."
    return ""


def disk_check(out_folder: Path) -> Check:
    """Check that the drive of this folder can be reached, and has room for sessions."""
    folder = out_folder.absolute()
    try:
        nearest_existing = next(path for path in (folder, *folder.parents) if path.exists())
        free = shutil.disk_usage(nearest_existing).free
    except (OSError, StopIteration):
        hint = f"Connect the drive, or choose another folder with {Option('out')}."
        return Check("disk", "failure", f"{folder} cannot be reached.", hint)
    message = f"{free / 1e9:.1f} GB are free for {out_folder}."
    if free >= AMPLE_DISK_BYTES:
        return Check("disk", "ok", message)
    hint = f"Free some space, or choose another folder with {Option('out')}."
    return Check("disk", "failure" if free < LEAST_DISK_BYTES else "warning", message, hint)


def _resolution_check(rig: Rig, screen: Screen) -> Check:
    """Check that the screen has as many pixels as the rig file says, if it says."""
    expected = rig.display.resolution
    width, height = screen.resolution
    message = f"The screen has {width} x {height} pixels"
    if expected is None or expected == (width, height):
        return Check("resolution", "ok", f"{message}.")
    hint = "Set that resolution in the system's display settings, or check 'display: screen'."
    expected_width, expected_height = expected
    ratio = expected_width / width
    # Too few pixels by the same factor both ways suggests that the system is scaling the desktop.
    if ratio > 1 and abs(expected_height / height - ratio) < 0.01:
        hint = f"If the system scales it by {ratio:.0%}, set that to 100%. {hint}"
    message += f", but the rig file expects {expected_width} x {expected_height}."
    return Check("resolution", "failure", message, hint)


def _size_check(screen: Screen) -> Check:
    """Check that the picture's size in metres is known, and makes the pixels square."""
    width, height = screen.size_m
    size = f"{width * 100:.1f} x {height * 100:.1f} cm"
    hint = "Measure the picture, and put 'size: [WIDTH cm, HEIGHT cm]' under 'display'."
    if screen.size_estimated:
        return Check("size", "warning", f"The screen's size, {size}, is only estimated.", hint)
    stretch = (screen.resolution[0] / width) / (screen.resolution[1] / height)
    if abs(stretch - 1) > SHAPE_TOLERANCE:
        message = f"{size} is not the shape of the screen's pixels: {abs(stretch - 1):.0%} off."
        return Check("size", "warning", message, f"{hint} Use the screen's native resolution.")
    return Check("size", "ok", f"The picture is {size}.")


def _refresh_check(rig: Rig, screen: Screen) -> Check:
    """Check that the refresh rate was measured, is steady and fast enough, and is as expected."""
    expected = rig.display.refresh
    message = f"The screen refreshes at {screen.refresh_hz:.1f} Hz"
    hint = "Choose the rate in the system's display settings, and close other programs."
    if not screen.vsync:
        message = (
            "The screen's refresh rate could not be measured, so frames are shown at "
            f"{screen.refresh_hz:g} Hz, whatever it is."
        )
        return Check("refresh", "warning", message, _VSYNC_HINT)
    if screen.variable_refresh:
        message += " at most, but its rate is variable, so frames will not be evenly spaced."
        hint = "Turn G-Sync, FreeSync or adaptive sync off in the graphics driver."
        return Check("refresh", "warning", message, hint)
    if expected is not None and not is_same_refresh(screen.refresh_hz, expected):
        return Check("refresh", "failure", f"{message}, not the rig file's {expected:g}.", hint)
    if screen.refresh_hz < SLOWEST_REFRESH_HZ:
        return Check("refresh", "warning", f"{message}, so the cursor will lag.", hint)
    return Check("refresh", "ok", f"{message}.")


def _vsync_check(rig: Rig, screen: Screen) -> Check:
    """Say how the times of flips are found, and warn if they may be inexact.

    `FLIP_TIMINGS` has a phrase for each way of finding them.
    """
    if not screen.vsync:
        message = f"Flip times {FLIP_TIMINGS['clock']}. Onsets are less exact."
        return Check("vertical sync", "warning", message, _VSYNC_HINT)
    message = f"Flip times {FLIP_TIMINGS[screen.flip_timing]}"
    message += f" (timed by {screen.system_clock})." if screen.system_clock else "."
    if screen.queued_frames:
        message += " The driver's queue of frames is kept empty."
    message += f" The screen needs each frame {1000 * screen.lead_s:.1f} ms ahead."
    if not rig.display.fullscreen:
        message += " In a window, the desktop may show a frame later than that time."
        return Check("vertical sync", "warning", message, "Set 'fullscreen: true' under 'display'.")
    return Check("vertical sync", "ok", message)


def _desktop_warnings(screen: Screen) -> Iterator[Check]:
    """Warn of each setting of the desktop that could disturb a session."""
    if not screen.focused:
        message = "The participant's window did not get the keyboard, so keys will not reach it."
        yield Check("focus", "warning", message, "Click on the participant's screen.")
    if not screen.primary:
        message = (
            "The participant's screen is not the primary one, so Windows may show its frames late."
        )
        hint = "In Windows' display settings, choose 'Make this my main display' for it."
        yield Check("primary screen", "warning", message, hint)
    # Windows gives whole numbers, such as 59 for 59.94 Hz, so a small difference means nothing.
    unequal = [rate for rate in screen.other_rates_hz if abs(rate - screen.refresh_hz) > 1.5]
    if unequal and screen.vsync:
        message = (
            f"Another screen runs at {unequal[0]:g} Hz and this one at {screen.refresh_hz:.0f} Hz, "
            "so Windows may time this one's frames by the other."
        )
        hint = "Give all screens the same rate in Windows' display settings."
        yield Check("other screens", "warning", message, hint)
    if screen.screen_saver_s is not None:
        message = (
            f"Windows is set to lock the screen after {screen.screen_saver_s / 60:g} minutes "
            "without a key or the mouse, and may do so in a session."
        )
        hint = "Turn that off in Windows' screen saver settings, or ask your administrator to."
        yield Check("screen saver", "warning", message, hint)
