"""Help the launcher to set up a rig: find devices, put one in a rig file, and watch the hand.

Searching and watching each run in a `Child` process, so that a driver that hangs or crashes cannot
take the launcher with it.
"""

from contextlib import closing
from dataclasses import replace
from time import perf_counter, sleep
from typing import Any, NamedTuple

from rig.files.editing import with_value
from rig.files.shipped import shipped
from rig.hardware.config import Rig
from rig.hardware.connect import RigSource
from rig.hardware.doctor import CHILD_TIMEOUT_S
from rig.hardware.guide import NO_WINDOW
from rig.ipc.child import Child, Parent

WATCH_HZ = 50  # how often the watched hand's position is sent


class FoundDevice(NamedTuple):
    """A device that is plugged in.

    `title` describes it for a person. `rig` names the rig file, of those that come with reachrig,
    that is likeliest to suit it. `settings` are the keys under `device` that pick it out.
    """

    title: str
    rig: str
    settings: dict[str, Any]


class HandSeen(NamedTuple):
    """Where the hand is, in metres, and the device's state: ok, lost or lifted.

    'lifted' is a pen that is off its tablet. `counts` are the device's raw values.
    """

    status: str
    position: tuple[float, float] | None
    counts: list[float] | None


def find_devices() -> list[FoundDevice]:
    """List what can measure a hand here. This takes a moment, since it asks every driver."""
    finder = Child("device search", "rig.hardware.probe:list_devices")
    try:
        by_driver = finder.wait(CHILD_TIMEOUT_S)
    finally:
        finder.stop()
    return [
        FoundDevice(device.title, driver, device.settings)
        for driver, devices in by_driver.items()
        for device in devices
        if device.settings is not None and driver in shipped("rig")
    ]


def with_device(text: str, settings: dict[str, Any]) -> str:
    """Return a rig file's text with these keys set under `device`. None removes a key."""
    for key, value in settings.items():
        text = with_value(text, ("device", key), value)
    return text


def watch_hand(rig: Rig) -> Child:
    """Open a rig's device in a process, which sends a HandSeen many times a second until stopped.

    Nothing else of the rig is opened, and its motors stay off. Of two hands, only the one that
    `rig.side` names is watched, which is normally the rig file's `usual_hand`.
    """
    one_hand = rig.for_hand(rig.side) if rig.hands else rig
    device_only = replace(one_hand, markers=(), trigger=None, realtime=False)
    return Child("device", "rig.api.devices:send_hand", device_only)


def send_hand(parent: Parent, rig: Rig) -> None:
    """The process of `watch_hand`. A device that needs homing is homed where it stands."""
    parent.exit_with_parent()
    with closing(RigSource(rig)) as source:
        began = perf_counter()
        position = None
        source.start(began, NO_WINDOW)  # a made-up screen, since no window is open
        while not parent.wants_stop():
            now = perf_counter() - began
            readings, _ = source.poll(now)
            source.position.home(now)
            if readings:
                x_m, y_m = readings[-1][3:5]  # a reading begins with three times, then x and y
                position = x_m, y_m
            parent.send(HandSeen(source.position.status, position, source.position.counts()))
            sleep(1 / WATCH_HZ)
