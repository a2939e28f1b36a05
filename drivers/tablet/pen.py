"""What the two interfaces to tablets share: their settings, and the base class `Pen`.

`linux` and `wintab` each have a subclass. Their methods return reports, as a driver's `read` does:
raw samples, or the words 'lifted' and 'lost'.
"""

from typing import Literal

from rig.files.models import Model
from rig.hardware.driver import Report


class TabletOptions(Model):
    """The settings of `driver: tablet`."""

    hover: bool = False  # True: a pen just above the tablet counts, though its tip does not touch
    name: str = ""  # part of the tablet's name, to choose among several
    path: str = ""  # Linux: the tablet's device file, like /dev/input/event5
    interface: Literal["evdev", "wintab"] | None = None  # None: this system's
    library: str = "wintab32.dll"  # Windows: the Wintab library to load


class Pen:
    """A pen, read through one system's interface. A puck (a tablet's mouse) counts as a pen.

    A raw sample is the time in seconds, x and y in millimetres from the middle of the tablet, the
    pressure from 0 to 1, and the tilt along x and y in degrees. x is to the right, and y away from
    the body.
    """

    def __init__(self, options: TabletOptions) -> None:
        self.options = options
        self.missed = 0  # readings that were lost on the way
        self._lifted = False
        self._time_s = 0.0

    def open(self) -> None:
        """Find the tablet and open it."""
        raise NotImplementedError

    def start(self) -> list[Report]:
        """Drop older input. Returns a report of the pen's state now."""
        raise NotImplementedError

    def read(self) -> list[Report]:
        """Everything that the pen has sent since the last call."""
        raise NotImplementedError

    def close(self) -> None:
        """Close the tablet."""
        raise NotImplementedError

    def report(self, near: bool, touching: bool, time_s: float, *values: float) -> list[Report]:
        """Return a raw sample if the pen is down, 'lifted' if it has just left, or else nothing.

        `near` says that the tablet can sense the pen, and `touching` that its tip is on the
        surface. `values` are the channels of the sample.
        """
        was_lifted = self._lifted
        self._lifted = not (near and (touching or self.options.hover))
        if self._lifted:
            return [] if was_lifted else ["lifted"]
        self._time_s = max(self._time_s, time_s)  # so that time never runs backwards
        return [(self._time_s, *values)]
