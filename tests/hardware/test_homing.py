"""A zero that may have been lost is not believed. The device is scripted, and so is time."""

import math

import pytest

from rig.engine.records import Event
from rig.hardware.config import load_rig
from rig.hardware.connect import open_source
from rig.hardware.guide import NO_WINDOW

DRIVER = """
from rig.hardware.driver import Driver

class Scripted(Driver):
    channels = ("x", "y")
    reports = ()

    def read(self):
        reports, self.reports = self.reports, ()
        return reports
"""


class Bench:
    """A device that sends millimetres every 5 ms."""

    def __init__(self, path, clock):
        self.source, self.clock = open_source(load_rig(path)), clock
        self.source.start(0.0, NO_WINDOW)
        self.t, self.readings, self.events = 0.0, [], []

    def run(self, counts, seconds=0.05):
        """With no counts, the device is silent."""
        for _ in range(round(seconds / 0.005)):
            self.t += 0.005
            self.tick([(self.clock(self.t), *counts)] if counts else [])

    def tick(self, reports):
        self.source.reader.driver.reports = reports
        readings, signals = self.source.poll(self.t)
        self.readings += readings
        self.events += signals

    def tell(self, name, value):
        self.source.notify([Event(self.t, 0, name, value, True)])

    def press_space_at(self, counts, seconds=0.05):
        self.run(counts, seconds)
        self.tell("key", "space")
        self.run(counts)

    def values(self, name):
        return [event.value for event in self.events if event.name == name]

    @property
    def status(self):
        return self.source.position.status

    @property
    def hand_mm(self):
        return pytest.approx([1000 * metres for metres in self.readings[-1][3:5]])


@pytest.fixture
def bench(write, cleanup):
    def made(homing="after_loss", clock=lambda t: math.nan):
        write(DRIVER, "scripted.py")
        text = "device: scripted.py:Scripted\ngeometry: {kind: cartesian, scale: 1 mm}\nhoming: "
        bench = Bench(write(text + homing, "rig.yaml"), clock)
        cleanup(bench.source.close)
        return bench

    return made


@pytest.mark.parametrize("clock", [lambda t: math.nan, lambda t: t], ids=["no clock", "clock"])
def test_a_device_that_was_silent_and_comes_back_4_mm_off_is_homed_again(bench, clock):
    rig = bench(clock=clock)
    rig.run((30, 0))
    rig.run(None, 0.2)
    rig.run((30, 4))
    assert (rig.status, rig.hand_mm) == ("unhomed", [30, 0])
    rig.press_space_at((0, 4))
    rig.run((80, 4))
    assert (rig.status, rig.hand_mm) == ("ok", [80, 0])
    assert rig.values("zero_moved") == pytest.approx([0.004])


def test_readings_that_were_only_held_up_keep_their_zero(bench):
    rig = bench(clock=lambda t: t)
    rig.run((30, 0))
    rig.run(None, 0.2)
    assert rig.status == "lost"
    rig.tick([(rig.t - 0.005 * i, 30, 0) for i in reversed(range(40))])
    assert rig.status == "ok"


def test_readings_lost_because_nobody_read_them_keep_their_zero(bench):
    """As when `calibrate` waits for Enter, and the port's buffer fills."""
    rig = bench(clock=lambda t: t)
    rig.run((30, 0))
    stopped_s, rig.t = rig.t, rig.t + 20
    rig.tick([(stopped_s + 0.005, 30, 0)])
    rig.run((50, 0))
    assert (rig.values("device"), rig.hand_mm) == (["lost", "ok"], [50, 0])


def test_an_absolute_device_goes_on_after_a_silence_and_is_never_homed(bench):
    rig = bench("never")
    rig.run((30, 0))
    rig.run(None, 0.2)
    rig.tell("command", "home")
    rig.run((30, 4))
    assert (rig.status, rig.hand_mm) == ("ok", [30, 4])
    assert "never homed" in rig.values("command_refused")[0]


@pytest.mark.parametrize(("back_at", "home_at"), [(58, 0), (0, -58)], ids=["kept", "restarted"])
def test_homing_far_from_home_is_questioned(bench, back_at, home_at):
    rig = bench()
    rig.run((58, 0))
    rig.run(None, 0.2)
    rig.press_space_at((back_at, 0))
    rig.press_space_at((back_at, 0))  # a bounce of the finger confirms nothing
    assert rig.status == "unhomed"
    assert rig.values("home_questioned") == pytest.approx([0.058])
    rig.press_space_at((home_at, 0))
    assert (rig.status, rig.hand_mm, rig.values("zero_moved")) == ("ok", [0, 0], [0])


def test_the_experimenter_can_home_again_and_a_confirmed_new_zero_is_recorded(bench):
    rig = bench("always")
    rig.press_space_at((500, 500))
    assert (rig.status, rig.values("zero_moved")) == ("ok", [])
    rig.tell("command", "home")
    rig.press_space_at((530, 540))
    assert rig.status == "unhomed"
    rig.press_space_at((530, 540), seconds=1)
    assert (rig.status, rig.hand_mm) == ("ok", [0, 0])
    assert rig.values("zero_moved") == pytest.approx([0.05])


def test_a_slow_clock_gives_true_times_and_is_logged(bench):
    rig = bench(clock=lambda t: 0.985 * t)
    rig.run((0, 0), seconds=23)
    assert max(abs(t_s - taken_s) for t_s, taken_s, *_ in rig.readings[300:]) < 1e-4
    assert rig.values("clock_speed") == [0.985]
