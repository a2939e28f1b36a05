"""What a rig file asks of the display, and what the open window turns out to be like.

`DisplaySettings` is the rig file's `display` section. `Screen` is what the display process reports
once its window is open; it is checked in the preflight and stored with the session. This module
imports no PsychoPy, so any process can use it.
"""

from typing import Annotated, Literal, NamedTuple

from pydantic import Field, PositiveInt

from rig.files.models import Length, Model, Rate

_Side = Annotated[Length, Field(ge=0.01, le=20)]  # a screen's width or height, in metres


class Photodiode(Model):
    """A patch that is white from the go cue to the end of the movement, and black otherwise."""

    corner: Literal["top_left", "top_right", "bottom_left", "bottom_right"] = "bottom_right"
    size: Length = Field(default=0.02, gt=0, le=0.2)


class DisplaySettings(Model):
    """Which screen the participant sees, how large it is, and how the task is placed on it."""

    screen: int = Field(default=0, ge=0)
    size: tuple[_Side, _Side] | None = None  # of the whole screen's picture; None: estimated
    resolution: tuple[int, int] | None = None  # what the screen is expected to be set to
    # The rate that the screen is expected to have. If no refresh can be seen, it paces the frames.
    refresh: Rate | None = Field(default=None, ge=20, le=1000)
    fullscreen: bool = True
    window: tuple[PositiveInt, PositiveInt] = (1280, 800)  # pixels, when not fullscreen
    # The start position, from the picture's centre. None: the centre, or as near as fits.
    start: tuple[Length, Length] | None = None
    mirror: Literal["off", "horizontal", "vertical", "both"] = "off"
    photodiode: Photodiode | None = None
    sound: bool = True  # False: sounds are not played, and no audio device is needed


class Screen(NamedTuple):
    """What the open window reports about itself, the screen and the speaker.

    Pixels count as the mouse pointer's do: from the desktop's top left, with y downwards. The
    fields with a default are missing from sessions in format 1, which the first release stored.
    """

    start_px: tuple[float, float]  # where the start position is drawn
    px_per_m: tuple[float, float]  # signed: start_px + px_per_m * (x, y) is where (x, y) is drawn
    resolution: tuple[int, int]
    size_m: tuple[float, float]
    size_estimated: bool
    refresh_hz: float  # measured if `vsync`, and otherwise the rate of the clock that paces flips
    vsync: bool  # whether flips wait for the screen's refreshes; False if none could be measured
    flip_timing: str = "unknown"  # where the flips' times come from: a key of FLIP_TIMINGS
    # The part of the system that gives refresh times, if one is used: GLX (Linux) or DWM (Windows).
    system_clock: str = ""
    queued_frames: int = 0  # how many frames the graphics driver's queue can hold
    variable_refresh: bool = False  # whether the screen waits for late frames (G-Sync, FreeSync)
    lead_s: float = 0.0  # how long before a refresh the screen was measured to need its frame
    sound_latency_s: float | None = None  # as the system reports it; None if no output is open
    focused: bool = True  # whether the window had the keyboard when it opened
    # Left, bottom, right and top of the picture, in metres from the start position.
    visible_m: tuple[float, float, float, float] | None = None
    # These three are known on Windows only.
    primary: bool = True  # whether this is the desktop's main screen
    other_rates_hz: tuple[float, ...] = ()  # of the other screens
    screen_saver_s: float | None = None  # the idle time after which a screen saver starts


# Each way of timing flips, in words that follow "Flip times".
FLIP_TIMINGS = {
    "presentation": "are the system's own record of when each frame was presented",
    "swap": "are the refreshes at which the graphics driver finished each swap",
    "predicted": "are the refreshes for which frames were handed to a driver that does not wait",
    "clock": "come from a clock, because flips do not wait for the screen",
    "unknown": "are the moments at which each flip returned, which was not checked",
}
