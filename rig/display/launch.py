"""Start the display process, for a session, a replay, or a test or calibration of the rig.

This module imports no PsychoPy, so any process can use it. The functions pass these on to
`rig.display.process`: `assets`, the pictures, sounds and texts to be prepared; `links`, the rings
in shared memory through which the display is told what to draw; and `realtime`, whether it asks for
real-time priority. The `Child` that they return is the handle on the new process.
"""

import os
import sys
from importlib.util import find_spec
from sys import version_info

from rig.display import win32
from rig.display.settings import DisplaySettings
from rig.engine.scene import Assets
from rig.errors import Command, InputError, Remedy
from rig.ipc.child import Child
from rig.ipc.links import DisplayLinks

NO_SCREEN = InputError(
    "There is no screen to open a window on.",
    Remedy("Run this from a desktop, or try the paradigm with {}.", Command("dry-run")),
)


def open_display(
    settings: DisplaySettings, assets: Assets, links: DisplayLinks, realtime: bool = True
) -> Child:
    """Start the display process, have it open its window, and return at once.

    The child's `wait` returns a `Screen`, which describes the window once it is open. Its `stop`
    closes the window.
    """
    require_screen()
    display = start_display(settings, assets, links, realtime)
    open_window(display)
    return display


def start_display(
    settings: DisplaySettings, assets: Assets, links: DisplayLinks, realtime: bool
) -> Child:
    """Start the display process. It loads PsychoPy, and shows nothing until `open_window`."""
    return Child("display", "rig.display.process:run", settings, assets, links, realtime)


def open_window(display: Child) -> None:
    """Tell a display process that was started to open its window."""
    if sys.platform == "win32":
        win32.allow_foreground()
    display.send("open")


def require_screen() -> None:
    """Refuse a computer that has no PsychoPy, or no screen."""
    if find_spec("psychopy") is None:
        if version_info >= (3, 13):
            raise InputError(
                "A live session needs PsychoPy, which runs on Python 3.11 and 3.12 only; this is "
                f"Python {version_info[0]}.{version_info[1]}.",
                "Install reachrig on Python 3.11: in a checkout, `python scripts/demo.py` does "
                "that. Dry runs, exports and analysis work here as they are.",
            )
        raise InputError(
            "A live session needs PsychoPy, which is not installed. On Windows with Python 3.12, "
            "and on Linux on ARM, pip leaves it out, because it would need a C compiler.",
            "In a checkout, `python scripts/demo.py` installs it without one. With a compiler, "
            "`pip install psychopy-lib` does too.",
        )
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        raise NO_SCREEN
