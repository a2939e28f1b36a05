"""Homing: finding the zero of a device that counts from wherever it happened to be.

To home it, somebody puts the handle at a known place, its home position, and presses a key. The
difference between the counts that the geometry expects there and the counts that the device sends
is then added to every reading. `rig.hardware.position` keeps one `HomingOffsets` for each hand.

If homing again would move the zero far, the handle may be in the wrong place, so a second press is
asked for.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from rig.engine.records import Signal
from rig.hardware.geometry import Geometry

CONFIRM_BEYOND_M = 0.01  # a zero that would move by more than this has to be confirmed
CONFIRM_AFTER_S = 0.7  # a second press that comes sooner is a slip of the finger


class _UnconfirmedHoming(NamedTuple):
    """A homing that waits for its second press: when the first came, and the counts then."""

    pressed_s: float
    counts: Sequence[float]


class HomingOffsets:
    """The offsets that turn a device's counts into the counts that its geometry expects.

    `known` says whether they can be trusted. While they cannot, `offsets` is the best guess, and
    the next homing is compared with it.
    """

    def __init__(self, geometry: Geometry, known: bool) -> None:
        self.known = known
        self.offsets = [0.0] * geometry.axes
        self._geometry, self._to_metres = geometry, geometry.mapping()
        self._ever_known = known
        self._unconfirmed: _UnconfirmedHoming | None = None

    def corrected(self, counts: Sequence[float]) -> list[float]:
        """A device's counts, with the offsets added."""
        return [count + offset for count, offset in zip(counts, self.offsets, strict=True)]

    def forget(self) -> None:
        """Distrust the zero until the device has been homed again."""
        self.known, self._unconfirmed = False, None

    def guess_after_loss(self, before: Sequence[float], after: Sequence[float]) -> None:
        """Guess the offsets after a loss of the device, from its counts before and after that.

        If the counts come back nearer to 0 than to where they were, the device has restarted its
        count, and the handle is taken to have stayed where it was. Otherwise the device has kept
        its zero.
        """
        if math.hypot(*after) < math.dist(before, after):
            self.offsets = _differences(self.corrected(before), after)

    def home(self, counts: Sequence[float], t_s: float) -> list[Signal]:
        """Take these counts as the home position, or ask for a second press.

        Returns the `Signal`s that tell the engine which it was, and that are logged.
        """
        moved_m = self._distance_m(self.corrected(counts), self._geometry.home_counts)
        if self._ever_known and moved_m > CONFIRM_BEYOND_M:
            if not self._awaits_confirmation_at(counts):
                self._unconfirmed = _UnconfirmedHoming(t_s, counts)
                return [Signal("home_questioned", moved_m)]
            if (
                self._unconfirmed is not None
                and t_s - self._unconfirmed.pressed_s < CONFIRM_AFTER_S
            ):
                return []
        signals = [Signal("homed", list(counts))]
        if self._ever_known:
            signals.append(Signal("zero_moved", moved_m))
        self.offsets = _differences(self._geometry.home_counts, counts)
        self.known = self._ever_known = True
        return signals

    def _awaits_confirmation_at(self, counts: Sequence[float]) -> bool:
        """Whether a second press is awaited, and the handle is still where it was at the first."""
        if self._unconfirmed is None:
            return False
        then, now = self.corrected(self._unconfirmed.counts), self.corrected(counts)
        return self._distance_m(then, now) <= CONFIRM_BEYOND_M

    def _distance_m(self, one: Sequence[float], other: Sequence[float]) -> float:
        return math.dist(self._to_metres(*one), self._to_metres(*other))


def _differences(these: Sequence[float], those: Sequence[float]) -> list[float]:
    return [this - that for this, that in zip(these, those, strict=True)]
