"""What comes back from the motors: a row for each tick, and signals for the engine.

The engine and the force loop both import these names, so that they agree. A *declaration* is a
numbered `Forces` (see `fields`), with which the engine says what is to act from now on.
"""

from typing import Literal, NamedTuple

# The event in which the engine declares forces. Its value is a `Forces`, as plain dicts and lists.
FORCES_EVENT = "forces"
# The stream of `ForceRow`s. With two hands it is named like 'left_forces'.
FORCES_STREAM = "forces"
# A signal whose value is {"state": MotorState, "reason": a sentence, or ""}.
# With two hands, this signal and the next are named like 'motors.left'.
MOTORS_SIGNAL = "motors"
# Says how a guide ended.
# Its value is {"number": the newest declaration's, "result": "done" or "given_up"}.
GUIDE_SIGNAL = "guide"
# The experimenter's commands.
MOTORS_ON, MOTORS_OFF = "motors_on", "motors_off"

# Only 'on' gives the declared forces in full, so a trial must not run in any other state.
#   off       disabled, until the experimenter enables them
#   starting  enabled, and the forces are coming up
#   stopping  the forces are going down, and then they are off
#   released  the dead-man switch is not held
#   faulted   disabled by a fault, until the experimenter enables them
MotorState = Literal["off", "starting", "on", "stopping", "released", "faulted"]


class ForceRow(NamedTuple):
    """One tick of the force loop. In that loop it is a plain tuple of these floats."""

    t_s: float
    declaration: float  # the number of the declaration in force
    hand_x_m: float
    hand_y_m: float
    velocity_x_m_s: float
    velocity_y_m_s: float
    asked_x_n: float  # by the declaration
    asked_y_n: float
    force_x_n: float  # sent to the motors, apart from gravity compensation
    force_y_n: float
    limited: float  # 1 if the guard sent something else than was asked
    measured_x_n: float  # the handle's force on the hand, by a force sensor; NaN without one
    measured_y_n: float
