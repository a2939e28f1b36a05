"""Drop the garbled readings of a device whose messages have no checksum.

If such a device sends its counts as text, a line that has lost a digit is still a number, so the
hand seems to jump away for one reading. `rig.hardware.position` passes those devices' readings
through a `SpikeFilter`.
"""

import math

from rig.engine.records import READING_FIELDS, Reading

# A step is the distance from one reading to the next. It is a suspicious jump if it is longer than
# STEP_GROWTH times the step before it, plus JUMP_M.
JUMP_M = 0.003
STEP_GROWTH = 1.5
_X, _Y = READING_FIELDS.index("hand_x_m"), READING_FIELDS.index("hand_y_m")


class SpikeFilter:
    """Removes single readings that jump away and come straight back.

    A reading that jumps is held back until the next one comes, and is dropped if that one is back
    where the hand was. Smooth movement is neither delayed nor changed.
    """

    def __init__(self) -> None:
        self.count = 0
        self.forget()

    def forget(self) -> None:
        """Start afresh, after a break in the readings."""
        self._trusted: Reading | None = None  # the last reading that was passed on
        self._suspect: Reading | None = None  # a reading that jumped, and is being held back
        self._last_step = 0.0

    def remove(self, readings: list[Reading]) -> list[Reading]:
        """The readings that can be passed on now. `count` rises for each that is dropped."""
        kept = []
        for reading in readings:
            step = _distance(reading, self._trusted or reading)
            if self._suspect is not None:
                step_from_suspect = _distance(reading, self._suspect)
                if step < step_from_suspect / 2:  # the hand is back, so the jump was false
                    self.count += 1
                else:
                    kept.append(self._suspect)
                    step = step_from_suspect
                self._suspect = None
            elif step > JUMP_M + STEP_GROWTH * self._last_step:
                self._suspect = reading
                continue
            kept.append(reading)
            self._trusted, self._last_step = reading, step
        return kept


def _distance(a: Reading, b: Reading) -> float:
    return math.hypot(a[_X] - b[_X], a[_Y] - b[_Y])
