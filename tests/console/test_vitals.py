import numpy as np
import pytest

from rig.console.feed import TICK_DTYPE
from rig.console.vitals import Vitals, interruptions
from rig.engine.log import Batch
from rig.engine.stage import Timing


def run(vitals, seconds, tick_hz=200, frame_hz=60):
    for second in seconds:
        ticks = np.zeros(tick_hz, TICK_DTYPE)
        ticks["t_s"] = second + np.arange(tick_hz) / tick_hz
        flips = np.repeat(second + np.linspace(0, 1, frame_hz, endpoint=False), 3)
        vitals.add(Batch({"ticks": ticks.tobytes(), "flips": flips.tobytes()}), 133)
    return vitals


def alarms(vitals, silent_s=0):
    return {name for name, vital in vitals.read("ok", silent_s).items() if vital.alarm}


def test_a_sound_rig_has_its_rates_and_no_alarm():
    assert list(run(Vitals(Timing()), range(8)).read("ok", 0).values()) == [
        ("133 readings/s", ""), ("200 Hz, 0 late", ""), ("60 Hz, 0 dropped", ""),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("rates", "part"),
    [({"tick_hz": 100}, "Loop"), ({"frame_hz": 30}, "Display"), ({"frame_hz": 0}, "Display")],
)
def test_an_alarm_comes_and_goes(rates, part):
    vitals = run(run(Vitals(Timing()), range(3)), range(3, 6), **rates)
    assert alarms(vitals) == {part}
    assert not alarms(run(vitals, range(6, 14)))


def test_a_silent_session_is_an_alarm():
    assert alarms(run(Vitals(Timing()), range(3)), silent_s=2) == {"Loop"}


def test_only_recent_interruptions_are_an_alarm():
    bad, good = [{"interrupted": 1}], [{"interrupted": 0}]
    assert "3 of the last 10" in interruptions(good * 20 + bad * 3)
    assert not interruptions(bad * 3 + good * 8)
