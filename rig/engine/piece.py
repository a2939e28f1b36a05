"""A `Piece` adds one feature to an attempt, such as a region that the cursor must avoid.

A task keeps a list of its pieces, and calls their methods as the attempt goes on. Features that are
written this way can be combined freely, with no change to the task's phases. Regions, a robot's
forces and a paradigm's events are all pieces.
"""

from collections.abc import Callable, Collection
from math import inf
from typing import TYPE_CHECKING

from rig.engine.scene import Item

if TYPE_CHECKING:
    from rig.engine.task import Phase


class Missed(Exception):
    """Raised by a piece, to end the movement with this fault and go on to the feedback.

    The attempt then has no finished movement. Give the fault 'ok' to end it so without a fault.
    """

    def __init__(self, fault: str) -> None:
        self.fault = fault


class Piece:
    """Something that runs beside a task's phases, such as a region that is watched.

    A task appends it to `self.pieces`. A subclass overrides only the methods that it needs. A piece
    that needs the task, for example to redraw it or to add a fault, is given it when it is made.
    """

    def on_moment(self, name: str, at_s: float) -> None:
        """React to a moment, which came at the time `at_s`.

        The moments are hold, target_on, go, movement_start, movement_end and feedback. A named
        region adds 'entering NAME' and 'leaving NAME', and a named target adds 'reaching NAME'.
        """

    def instead_of(self, phase: "Callable[[], Phase]") -> "Callable[[], Phase]":
        """Return the phase to run in place of this one, or by default this one itself."""
        return phase

    def on_phase(self, name: str) -> None:
        """React to a phase that is about to begin."""

    def on_change(self, names: Collection[str]) -> None:
        """React to an event's change of these settings. `task.given` has their new values."""

    def on_tick(self) -> float:
        """Run on each tick, after the phase. To end the movement with a fault, raise `Missed`.

        Returns the time at which it must run again even if no input arrives: 0.0 for the next tick,
        or inf if it only waits for input.
        """
        return inf

    def items(self) -> list[Item]:
        """What the piece shows now, behind the task's own items."""
        return []

    def on_finish(self) -> None:
        """Fill in the piece's columns, just before the outcome, reward and score are worked out."""

    def on_end(self) -> None:
        """Clear up when the attempt is over, however it has ended."""
