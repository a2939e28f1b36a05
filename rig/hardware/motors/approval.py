"""Remember, on this computer, which rig files have passed commissioning (`doctor --motors`).

A rig that passes is approved: a small file is written in the user's folder for programs' state. The
file is named after the rig's `fingerprint`, which is a hash of its settings and of a lab's own
driver code. Changing any of them changes the fingerprint, so the approval no longer holds.
"""

import json
import os
from datetime import datetime
from pathlib import Path

from rig.errors import Command, InputError, Place, Remedy
from rig.hardware.config import Rig

STATE_VARIABLE = "REACHRIG_STATE"  # an environment variable that names another such folder


def is_approved(rig: Rig) -> bool:
    """Whether this rig file's motors have passed commissioning on this computer."""
    return _approval_file(rig).is_file()


def approve(rig: Rig, findings: list[str]) -> None:
    """Note that commissioning has passed, and what it found."""
    path = _approval_file(rig)
    path.parent.mkdir(parents=True, exist_ok=True)
    passed = datetime.now().astimezone().isoformat(timespec="seconds")
    record = {"rig": str(rig.path), "passed": passed, "findings": findings}
    path.write_text(json.dumps(record, indent=2), encoding="utf-8")


def withdraw_approval(rig: Rig) -> None:
    """Forget that this rig has passed commissioning, if it has."""
    _approval_file(rig).unlink(missing_ok=True)


def unapproved_motors(rig: Rig) -> list[InputError]:
    """An error if the rig has real motors that have not passed commissioning."""
    if rig.simulated or not rig.has_motors or is_approved(rig):
        return []
    problem = "The motors have not been commissioned on this computer, with this file as it stands."
    remedy = Remedy("Do that with {}.", Command("doctor --motors --rig", rig.path))
    return [InputError(problem, remedy, Place(rig.path))]


def _approval_file(rig: Rig) -> Path:
    from platformdirs import user_state_path  # only a rig with motors needs it

    folder = os.environ.get(STATE_VARIABLE) or user_state_path("reachrig", appauthor=False)
    return Path(folder, "commissioned", f"{rig.fingerprint}.json")
