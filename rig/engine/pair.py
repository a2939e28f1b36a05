"""Make two hands look like one, so that a task written for one hand works with two.

A session with two hands has three `TrackedHand`s: 'left', 'right', and the one that tasks read.
That one is called the hand in use. It has no device: on each tick, `HandPair` makes its readings
from those of the left hand, the right hand or, for a shared cursor, the mean of both.

A reading is a plain tuple: when it arrived, when it was measured, the time on the device's own
clock (or NaN), x and y. TAKEN is the index of the second of these, and X and Y those of the
position. A hand's `newest` is its latest reading, and `previous` the last before this tick.
"""

from collections.abc import Callable, Mapping, Sequence
from math import isnan, nan

from rig.engine.hands import ONE_HAND_NAME, TAKEN, XY, TrackedHand, X, Y, position_at
from rig.engine.records import READING_FIELDS, Reading
from rig.paradigm.hands import SIDES

TWO_HANDS = (ONE_HAND_NAME, *SIDES)  # the hands of a session that has two
# For 'left' and 'right', a function that changes that hand's (x, y), such as by a rotation.
Maps = Mapping[str, Callable[[float, float], XY]]


class HandPair:
    """Makes the readings of the hand in use from those of the left and the right hand.

    `sides` names the hands that are followed now: 'left', 'right' or both.
    """

    def __init__(self, hands: Mapping[str, TrackedHand]) -> None:
        self._in_use, self._hands = hands[ONE_HAND_NAME], hands
        self.sides: Sequence[str] = ("right",)
        self._maps: Maps = {}
        self.has_switched = False  # `follow` has changed something since the last tick's readings
        self._in_use.motors = hands["right"].motors

    def follow(self, hand: str, maps: Maps | None = None) -> None:
        """From now on, follow 'left', 'right' or 'both'.

        With both, each hand's position goes through its entry in `maps` before the mean is taken.
        """
        sides = SIDES if hand == "both" else (hand,)
        if sides == self.sides and not maps and not self._maps:
            return
        self.sides = sides
        self._maps = maps or {}
        self.has_switched = True
        in_use = self._in_use
        in_use.motors = self._hands[hand].motors if hand in SIDES else None
        positions = [self._hands[side].newest[X : Y + 1] for side in sides]
        in_use.x, in_use.y = self._mean(*positions) if hand == "both" else positions[0]

    def readings(self, t: float) -> Sequence[Reading]:
        """This tick's readings of the hand in use."""
        # These are the left and the right hand, or the same hand twice if only one is followed.
        first, last = self._hands[self.sides[0]], self._hands[self.sides[-1]]
        readings = last.readings if len(last.readings) > len(first.readings) else first.readings
        if self.has_switched:
            # The jump from one hand to another is no movement. Forget the last position, so that no
            # path is interpolated from it, and make sure that there is a new reading.
            self._in_use.newest = (*self._in_use.newest[:X], nan, nan)
            readings = readings or [(t, t, nan, *first.newest[X : Y + 1])]
            self.has_switched = False
        if not readings or isnan(first.x) or isnan(last.x):
            return ()
        if first is last:  # one hand's readings, without its device's raw channels
            return [reading[: len(READING_FIELDS)] for reading in readings]
        return self._readings_of_both(first, last, readings)

    def _readings_of_both(
        self, left: TrackedHand, right: TrackedHand, readings: Sequence[Reading]
    ) -> list[Reading]:
        """The mean of the two hands, at the times of `readings`.

        These are from the hand that has sent more on this tick. The other hand is interpolated.
        """
        rows: list[Reading] = []
        last_s = self._in_use.newest[TAKEN]
        for reading in readings:
            if reading is readings[-1]:  # so that the newest of each hand is never left out
                taken_s = max(left.newest[TAKEN], right.newest[TAKEN])
                x, y = self._mean((left.x, left.y), (right.x, right.y))
            else:
                taken_s = reading[TAKEN]
                paths = [(hand.previous, *hand.readings) for hand in (left, right)]
                x, y = self._mean(*(position_at(path, taken_s) for path in paths))
            last_s = last_s if last_s > taken_s else taken_s  # time must not run backwards
            rows.append((reading[0], last_s, nan, x, y))
        return rows

    def _mean(self, left: Sequence[float], right: Sequence[float]) -> XY:
        if self._maps:
            left, right = self._maps["left"](*left), self._maps["right"](*right)
        return (left[0] + right[0]) / 2, (left[1] + right[1]) / 2
