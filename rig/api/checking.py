"""Check any file that a user writes: a paradigm, a study or a rig file.

The command `check` takes all three, so `check_any` first tells from the file's keys which it is. A
paradigm, or a study's paradigm, is summarised by `rig.api.summary`, and a rig file here.
"""

from __future__ import annotations

from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING

from rig.api import inputs
from rig.api.summary import Summary, summarise_paradigm
from rig.errors import Command, InputError, Place
from rig.files import shipped
from rig.files.nodes import read_yaml

if TYPE_CHECKING:
    from rig.hardware.config import Rig

_KEYS_OF_A_RIG = {"device", "hands", "geometry", "display", "rate"}
# Files that cannot be checked on their own: what each is, by the ending of its name.
_OTHER_FILES = {
    ".py": "Python code",
    **dict.fromkeys((".csv", ".tsv", ".xlsx", ".parquet"), "a table"),
}


@dataclass(frozen=True)
class RigSummary:
    """What a rig file says. `str()` gives it for a person to read. No device has been opened."""

    rig: Rig

    def __str__(self) -> str:
        from rig.hardware.motors.approval import unapproved_motors
        from rig.hardware.paradigm_check import never_calibrated

        rig = self.rig
        lines = [f"{rig.name}: {rig.description}".removesuffix(": "), ""]
        for side, hand in rig.each_hand().items():
            driver = hand.device.driver.text() if hand.device else "a simulated participant"
            lines.append(f"  {side.capitalize()}: {driver}, read at {rig.rate:g} Hz")
            if hand.motors:
                limits = hand.motors.limits
                most = f"{limits.max_force_n:g} N and {limits.max_speed_m_s:g} m/s"
                lines.append(f"    Motors at {limits.rate_hz:g} Hz, up to {most}")
        size = "estimated"
        if rig.display.size:
            size = " by ".join(f"{100 * length:g}" for length in rig.display.size) + " cm"
        lines += [f"  Screen {rig.display.screen}, size {size}", ""]
        if warning := never_calibrated(rig):
            lines.append(f"{warning} Use {Command('calibrate --rig', rig.path)}.")
        lines += [f"{error.problem} {error.hint}" for error in unapproved_motors(rig)]
        doctor = Command("doctor --rig", rig.path)
        return "\n".join([*lines, f"OK: the file is right. To try the devices, use {doctor}."])


def check_any(source: inputs.AnyParadigm, allow_code: bool = False) -> Summary | RigSummary:
    """Check a paradigm, a study or a rig file, whichever `source` is, and summarise it."""
    if isinstance(source, str | PathLike) and (path := _rig_file(fspath(source))):
        from rig.hardware.paradigm_check import missing_calibration

        rig = inputs.open_rig(path, allow_code)
        if errors := missing_calibration(rig):
            raise errors[0]
        return RigSummary(rig)
    return summarise_paradigm(inputs.open_any_paradigm(source, allow_code))


def _rig_file(name: str) -> Path | None:
    """Return the rig file that this name means, or None if it means a paradigm or a study."""
    try:
        path = shipped.find("paradigm", name)
    except InputError:  # it is no file, but may be the name of a rig that comes with reachrig
        return shipped.shipped("rig").get(name.lower())
    if kind := _OTHER_FILES.get(path.suffix.lower()):
        problem = f"This is {kind}, and no paradigm, study or rig file."
        raise InputError(problem, "Check the file that names it, if there is one.", Place(path))
    keys = read_yaml(path).fields().keys()
    is_rig = keys & _KEYS_OF_A_RIG and not keys & {"schedule", "extends", "paradigm"}
    return path if is_rig else None
