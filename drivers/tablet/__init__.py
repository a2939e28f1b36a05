"""The driver `tablet`: a pen's position in millimetres, at the tablet's own rate.

Each system has its own interface to tablets. Linux's is called evdev (see `linux`), and Windows' is
Wintab (see `wintab`). Both are wrapped as a `Pen`, to which `Tablet` passes the work.
"""

import sys
from collections.abc import Iterable, Sequence

from rig.display.settings import Screen
from rig.hardware.driver import Discovered, Driver, Report, refuse
from rig.hardware.geometry import Cartesian, Geometry

from .linux import EvdevPen, evdev_pens
from .pen import Pen, TabletOptions
from .wintab import WintabPen, wintab_pens

_SYSTEM_INTERFACE = {"linux": "evdev", "win32": "wintab"}.get(sys.platform)


class Tablet(Driver[TabletOptions]):
    """A pen tablet, read through evdev on Linux and Wintab on Windows."""

    Options = TabletOptions
    channels = ("x_mm", "y_mm", "pressure", "tilt_x_deg", "tilt_y_deg")
    streams = False  # it sends only changes, so silence is no fault

    def __init__(self, options: TabletOptions) -> None:
        super().__init__(options)
        self._interface = options.interface or _SYSTEM_INTERFACE
        self._pen: Pen = EvdevPen(options) if self._interface == "evdev" else WintabPen(options)
        self._initial_reports: list[Report] = []  # the pen's first state, for the next `read`
        # `library` names Wintab's DLL, and `path` names evdev's device file.
        unused_setting = "library" if self._interface == "evdev" else "path"
        if self._interface and unused_setting in options.model_fields_set:
            problem = (
                f"The tablet is read through {self._interface}, which takes no '{unused_setting}'."
            )
            raise refuse(unused_setting, problem, "Remove it.")
        if options.name and options.path:
            raise refuse("name", "'path' has chosen the tablet already.", "Keep one of the two.")

    def open(self) -> None:
        """Find the tablet and open it."""
        if self._interface is None:
            hint = "Use 'driver: mouse', with the tablet mapped to the screen at true size."
            raise refuse("driver", "Tablets are read on Windows and Linux only.", hint)
        self._pen.open()
        self._initial_reports = self._pen.start()

    def start(self, screen: Screen) -> None:
        """Drop older input."""
        self._initial_reports = self._pen.start()

    def read(self) -> Sequence[Report]:
        """Everything that the pen has sent since the last call."""
        reports, self._initial_reports = self._initial_reports + self._pen.read(), []
        self.missed = self._pen.missed  # how many readings never came
        return reports

    def close(self) -> None:
        """Close the tablet."""
        self._pen.close()

    def default_geometry(self) -> Geometry:
        """True size, from the middle of the tablet."""
        return Cartesian.model_validate({"kind": "cartesian", "scale": 0.001})

    @classmethod
    def discover(cls) -> Iterable[Discovered]:
        """Each tablet that is plugged in."""
        if _SYSTEM_INTERFACE == "evdev":
            for path, name in evdev_pens().items():
                yield Discovered(
                    f"name: {name}  or  path: {path}", f"Tablet: {name}", {"name": name}
                )
        elif _SYSTEM_INTERFACE:
            for name in wintab_pens():
                yield Discovered(f"name: {name}", f"Tablet: {name}", {"name": name})
