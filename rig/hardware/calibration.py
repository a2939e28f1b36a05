"""Calibrate a device: lead a person through some marks, and fit the geometry to them.

A mark is a known place at which the person holds the hand. `calibrate` reads the device's counts at
each, and has `geometry_fit` find the settings that turn those counts into those places. The command
`reachrig calibrate` shows how far the fit misses each mark, and if that is within the tolerance,
`save` writes the settings into the rig file.
"""

import math
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import date
from pathlib import Path
from statistics import median
from time import perf_counter, sleep
from typing import NamedTuple

from rig.errors import InputError, Place
from rig.hardware.config import Rig
from rig.hardware.connect import RigSource
from rig.hardware.geometry import Cartesian, Geometry, Joystick, Point
from rig.hardware.geometry_fit import CalibrationMark, GeometryFit, fit_geometry, marks_for
from rig.hardware.guide import NO_WINDOW, GuideWindow
from rig.hardware.rewrite import update_rig_file

HOLD_STILL_S = 0.2  # the hand rests this long at a mark, and the second half is measured
POLL_S = 0.004  # the time between two reads of the device meanwhile
# The worst miss accepted, as a share of the farthest mark's distance from the start.
TOLERANCE = 0.04
JOYSTICK_TOLERANCE = 0.1  # a joystick seldom rests in the very middle of its travel
WHY_ASKED_AGAIN = {"lifted": "The pen was lifted. ", "lost": "The device was lost. "}


class Calibration(NamedTuple):
    """The result of a calibration. `on_screen` says that its marks were drawn at true size."""

    geometry: Geometry  # as it was before the calibration
    marks: list[CalibrationMark]
    fit: GeometryFit
    on_screen: bool

    @property
    def tolerance(self) -> float:
        """The worst miss to accept by default, in metres."""
        share = JOYSTICK_TOLERANCE if isinstance(self.geometry, Joystick) else TOLERANCE
        return share * max(math.hypot(*mark.point) for mark in self.marks)


def calibrate(rig: Rig, reach: float, ask: Callable[[str], object] | None = None) -> Calibration:
    """Ask for the hand at marks that are `reach` metres apart, and fit the geometry to them.

    It asks in the rig's window, or else through `ask`, which shows a text and waits for the person.
    Of a rig with two hands, give one at a time: `rig.for_hand("left")`.
    """
    # A device that `follows_screen`, such as the mouse pointer, takes its scale from the screen.
    if rig.device is None or (rig.geometry is None and rig.device.build().follows_screen):
        hint = (
            "For the mouse, give the picture's 'size' under 'display'. To measure the hand on "
            "the desk, start from the rig 'raw-mouse'."
        )
        raise InputError("This rig has nothing to calibrate.", hint, Place(rig.path))
    with ExitStack() as opened:
        source = opened.enter_context(closing(RigSource(replace(rig, markers=(), trigger=None))))
        geometry = source.position.geometry
        marks = marks_for(geometry, reach)
        # The marks of a knob or a joystick are not places on the table, so they are not drawn.
        marks_are_places = geometry.axes == 2 and not isinstance(geometry, Joystick)
        points = tuple(mark.point for mark in marks) if marks_are_places else ()
        window = None
        if ask is None:
            window = opened.enter_context(
                closing(GuideWindow(rig.display, reach if marks_are_places else 0.0))
            )
        source.start(0.0, window.screen if window else NO_WINDOW)
        geometry = source.position.geometry  # a default geometry may change on `start`

        def wait(text: str, point: Point | None) -> None:
            """Show an instruction, with a cross at `point`, and wait for the person's key."""
            if rig.side:  # 'left' or 'right', if this is one hand of two
                text = f"{rig.side.capitalize()} hand. {text}"
            if window is not None:
                window.space_pressed()  # which discards any earlier press
                window.show(
                    f"{text}. Hold still and press space.",
                    points,
                    point if marks_are_places else None,
                )
                while not window.space_pressed():
                    source.poll(perf_counter())
            elif ask is not None:
                ask(f"{text}. Hold still and press Enter.")

        counts = [
            _counts_at(source, mark, f"{number}/{len(marks)}", wait)
            for number, mark in enumerate(marks, 1)
        ]
    result = fit_geometry(geometry, [mark.point for mark in marks], counts)
    return Calibration(geometry, marks, result, window is not None and marks_are_places)


def _counts_at(
    source: RigSource,
    mark: CalibrationMark,
    progress: str,
    wait: Callable[[str, Point | None], None],
) -> list[float]:
    """Ask for the hand at one mark until its counts have been read, homing first if need be.

    `progress` is like '3/9', and `wait` shows an instruction and waits for the person.
    """
    why_again = ""
    _steady_counts(source)  # which brings the device's status up to date
    while True:
        if source.position.status == "unhomed":
            wait("Move to the home position", None)
            _steady_counts(source)
            source.position.home(perf_counter())
            continue
        wait(f"{why_again}{progress}: {mark.instruction}", mark.point)
        if counts := _steady_counts(source):
            return counts
        why_again = WHY_ASKED_AGAIN.get(source.position.status, "")


def _steady_counts(source: RigSource) -> list[float] | None:
    """The median counts over a short hold, or None if the device is not ok or mostly gave none."""
    rows, began = [], perf_counter()
    while (now := perf_counter()) < began + HOLD_STILL_S:
        source.poll(now)
        if now > began + HOLD_STILL_S / 2:  # by then the older readings have all been taken
            rows.append(source.position.counts())
        sleep(POLL_S)
    good = [row for row in rows if row is not None]
    if source.position.status != "ok" or len(good) <= len(rows) / 2:
        return None
    return [median(column) for column in zip(*good, strict=True)]


def save(rig: Rig, calibration: Calibration) -> Path:
    """Write a calibration into the rig file. Returns the path that was written."""
    old = calibration.geometry
    settings = dict(calibration.fit.settings)
    if rig.geometry is None:
        settings = {"kind": old.kind, **settings}
    if isinstance(old, Cartesian):
        settings["scale"] = [list(map(_in_millimetres, row)) for row in settings["scale"]]
    # With no `home` in the file, homing uses the counts of `origin`, which is about to change. So
    # write down the home counts that held while the marks were measured.
    if rig.homing == "always" and not old.home:
        settings["home"] = list(old.home_counts)
    settings["calibrated"] = date.today().isoformat()
    sections = {f"hands.{rig.side}.geometry" if rig.side else "geometry": settings}
    if calibration.on_screen and rig.display.mirror != "off" and rig.display.start is None:
        # The hand now lines up with the picture, so no paradigm may shift the picture.
        sections["display"] = {"start": ["0 cm", "0 cm"]}
    return update_rig_file(rig.path, sections)


def _in_millimetres(metres: float) -> str:
    return f"{round(metres * 1000, 14):z.7g} mm"  # rounded, so that a fitted 1e-19 is written as 0
