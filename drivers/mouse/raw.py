"""Add up a mouse's own counts, which no acceleration or edge of the screen has changed.

This is the part of `driver: mouse` with `raw: true` that is the same on every system. A `RawInput`,
from `raw_windows` or `raw_x11`, gives the small movements of every mouse that is plugged in. The
`Odometer` picks out the participant's mouse, and sums its movements into a position.
"""

from typing import NamedTuple, Protocol

from rig.hardware.driver import NO_CLOCK, Report


class Motion(NamedTuple):
    """One small movement, in counts, with y towards the body. `mouse` is the system's id for it."""

    mouse: int
    dx: float
    dy: float


class Unplugged(NamedTuple):
    """The mouse with this id has been unplugged."""

    mouse: int


class RawInput(Protocol):
    """An operating system's source of the movements of all its mice."""

    def read(self) -> list[Motion | Unplugged]:
        """What has happened since the last call. It never waits."""

    def close(self) -> None:
        """Stop listening."""


class Odometer:
    """Adds up the counts of the participant's mouse, with y away from the body.

    That is the mouse which moved last before homing. Any other, such as the experimenter's, is
    then ignored.
    """

    def __init__(self, source: RawInput) -> None:
        self._source = source
        self._mouse: int | None = None  # the id of the participant's mouse, once one has moved
        self._x = self._y = 0.0
        self._changed = True

    def start(self) -> None:
        """Drop all older input, and count from 0."""
        self._source.read()
        self._mouse = None
        self._x = self._y = 0.0
        self._changed = True  # so that the next `read` gives the position

    def read(self, homed: bool) -> list[Report]:
        """Return the position, if it has changed, as (time, x, y). A mouse has no time to give.

        If the participant's mouse was unplugged, the report 'restarted' says that the device must
        be homed again. Until it is `homed`, any mouse that moves becomes the participant's.
        """
        reports: list[Report] = []
        for event in self._source.read():
            if isinstance(event, Unplugged):
                if event.mouse == self._mouse:
                    self._mouse, self._changed = None, False
                    reports.append("restarted")
            elif self._mouse in (None, event.mouse) or not homed:
                self._mouse, self._changed = event.mouse, True
                self._x += event.dx
                self._y -= event.dy
        if self._changed:
            self._changed = False
            reports.append((NO_CLOCK, self._x, self._y))
        return reports

    def close(self) -> None:
        """Stop listening to the mice."""
        self._source.close()
