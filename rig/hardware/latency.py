"""Save the screen's measured delays in the rig file, and give them to the sessions that follow.

`reachrig doctor` measures them by flashing the screen at a photodiode, which is a light sensor (see
`rig.hardware.light`). Each session stores them with its data, as long as the screen still has the
refresh rate at which they were measured.
"""

from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

from rig.display.settings import Screen
from rig.errors import Command
from rig.hardware.config import Rig
from rig.hardware.preflight import Check, is_same_refresh


class Delays(NamedTuple):
    """The screen's delays in seconds, as medians over all flashes."""

    flip_to_light_s: float  # from a flip's logged time until the screen lights
    hand_to_light_s: float  # from the reading of the hand that a frame shows until its light
    spread_s: float  # the 90th minus the 10th percentile of the delay from flip to light


def save_delays(rig: Rig, delays: Delays, screen: Screen) -> Path:
    """Write the delays into the rig file. Returns the path that was written."""
    from rig.hardware.rewrite import update_rig_file

    latency = {
        "flip_to_light": f"{delays.flip_to_light_s * 1000:.1f} ms",
        "hand_to_light": f"{delays.hand_to_light_s * 1000:.1f} ms",
        "refresh": f"{screen.refresh_hz:.1f} Hz",
        "measured": date.today().isoformat(),
    }
    return update_rig_file(rig.path, {"latency": latency})


def valid_latency(rig: Rig, screen: Screen) -> dict[str, Any] | None:
    """The rig file's delays, for a session to store.

    Returns None if it has none, or if the screen's refresh rate has changed since.
    """
    latency = rig.latency
    if latency is None or not is_same_refresh(screen.refresh_hz, latency.refresh):
        return None
    return {
        "flip_to_light_s": latency.flip_to_light,
        "hand_to_light_s": latency.hand_to_light,
        "refresh_hz": latency.refresh,
        "measured": latency.measured,
    }


def stale_latency(rig: Rig, screen: Screen) -> list[Check]:
    """A warning if the rig file has delays that no longer hold."""
    if rig.latency is None or valid_latency(rig, screen):
        return []
    message = (
        f"The screen's delays were measured at {rig.latency.refresh:g} Hz, and it now runs at "
        f"{screen.refresh_hz:.0f} Hz, so sessions do not carry them."
    )
    return [Check("light", "warning", message, f"Measure them again with {Command('doctor')}.")]
