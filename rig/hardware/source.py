"""What the control loop needs of a rig, whether the rig is real or simulated.

`Source` lists the methods. `rig.hardware.connect.RigSource` has them for real devices, and the
classes in `rig.simulation` for a simulated participant.
"""

from collections.abc import Mapping, Sequence
from typing import Protocol

from rig.display.settings import Screen
from rig.engine.motors import ForceRows
from rig.engine.records import Event, Reading, Signal


class Source(Protocol):
    """A rig, opened in the control process. After opening, no method may keep the loop waiting."""

    channels: tuple[str, ...]  # the names of the device's raw channels, which end each reading
    # These two are by hand, 'left' and 'right', and are empty on a rig with one hand. With two
    # hands, `poll` returns no readings, but puts each hand's into `hand_readings`. The loop keeps a
    # reference to that dict, so it must be changed in place.
    hand_readings: dict[str, Sequence[Reading]]
    hand_channels: dict[str, tuple[str, ...]]

    def start(self, zero: float, screen: Screen) -> None:
        """Begin the session, and drop all older input.

        `zero` is the session's start, on the clock `time.perf_counter`.
        """

    def poll(self, t_s: float) -> tuple[Sequence[Reading], Sequence[Signal]]:
        """Return all that has arrived since the last call. `t_s` is the session time now.

        The engine takes the device to be 'ok' until a `Signal` says otherwise.
        """

    def force_rows(self) -> Mapping[str, ForceRows]:
        """Return the rows that the motors have logged since the last call, by their stream's name.

        It is empty for a rig with no motors.
        """

    def notify(self, events: Sequence[Event]) -> None:
        """Take the events that this tick has logged, if any, to send markers and to do homing."""

    def close(self) -> None:
        """Close every device."""
