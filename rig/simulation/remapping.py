"""How a simulated participant finds out that a cursor in pursuit is mirrored or turned far.

Pursuit is tracking in which the target moves, and the participant follows it with the cursor.
"""

from cmath import phase
from math import radians, sqrt

from rig.engine.hands import XY

NOTICED_DEG = 45.0  # a smaller turn is overcome by ordinary corrections
LEAST_AGREEMENT = 0.95  # a turn or a mirror is believed if it fits with this correlation
# Along one line a mirror and a turn look alike, so a mirror must fit this many times as well.
CLEARLY_BETTER = 1.01


class Remapping:
    """Compares the felt hand with the seen cursor, and turns errors into the hand's directions.

    Positions are complex numbers here, x + yj. A turn multiplies one by a number of size 1, and a
    mirror does that to its conjugate, x - yj. Each of the two is fitted by least squares, which
    comes down to summing a product over the frames. The angle of that sum is the best turn, and its
    size says how well that fits.
    """

    def __init__(self) -> None:
        self._as_turned = self._as_mirrored = 0j
        self._hand_squares = self._cursor_squares = 0.0

    def watch(self, hand: XY, cursor: XY) -> None:
        """Take in one frame."""
        felt, seen = complex(*hand), complex(*cursor)
        self._as_turned += seen * felt.conjugate()
        self._as_mirrored += seen * felt
        self._hand_squares += abs(felt) ** 2
        self._cursor_squares += abs(seen) ** 2

    def for_hand(self, error: XY) -> XY:
        """An error on the screen, as the hand's displacement that would cause it."""
        is_mirrored = abs(self._as_mirrored) > CLEARLY_BETTER * abs(self._as_turned)
        best = self._as_mirrored if is_mirrored else self._as_turned
        if not abs(best) > LEAST_AGREEMENT * sqrt(self._hand_squares * self._cursor_squares):
            return error
        if not is_mirrored and abs(phase(best)) < radians(NOTICED_DEG):
            return error
        undone = complex(*error) * abs(best) / best
        if is_mirrored:
            undone = undone.conjugate()
        return undone.real, undone.imag
