"""Whether a paradigm uses the motors, and the pieces that an attempt then needs.

Home is the start position. The hand is led back to it by the robot, or by a ring on the screen that
shows how far away it is.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from rig.engine.forces.carrying import RobotReturn, TrialGuide
from rig.engine.forces.pieces import ForceMeasures, TrialForce
from rig.engine.forces.spec import ROBOT_RETURNS, guide_phase
from rig.engine.piece import Piece
from rig.errors import InputError
from rig.paradigm.model import ParadigmFile

if TYPE_CHECKING:
    from rig.engine.reach import Reach


def has_forces(paradigm: ParadigmFile) -> bool:
    """Whether the paradigm writes a `force` anywhere."""
    # A paradigm gets this column, and the one below, only if it writes the setting for it.
    return "force_limited" in paradigm.optional_columns


def returns_by_robot(paradigm: ParadigmFile) -> bool:
    """Whether the robot may carry the hand home on any trial."""
    return "returned_by" in paradigm.optional_columns


def force_pieces(task: Reach) -> list[Piece]:
    """Make the pieces for an attempt's forces, and settle what leads its hand home."""
    given = task.given
    motors = task.hand.motors  # None if this hand has none
    uses_forces = has_forces(task.trial.paradigm)
    if motors is None and (given["force"] or given["return_guide"] == "robot"):
        raise InputError("This trial needs motors, and the rig has none.", "Use a robot's rig.")
    pieces: list[Piece] = []
    if given["return_guide"] in ROBOT_RETURNS:  # 'robot' or 'robot_or_ring'
        given["return_guide"] = task.row["returned_by"] = "robot" if motors else "ring"
    if motors is None:
        return pieces
    # A trial without force must feel like the others, so it too waits for the motors.
    motors.required = uses_forces or given["return_guide"] == "robot"
    if uses_forces:
        pieces += [TrialForce(task, motors), ForceMeasures(task, motors)]
    if given["force"] and guide_phase(given["force"]):  # the robot carries the hand out
        pieces.append(TrialGuide(task, motors))
    if given["return_guide"] == "robot":
        pieces.append(RobotReturn(task, motors))
    return pieces
