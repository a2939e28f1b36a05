"""A robot on an NI board, through the real nidaqmx, on the robot's own clock."""

import math
from contextlib import ExitStack

import pytest

from rig.errors import InputError
from rig.forces.fields import Channel, Forces, Load
from rig.forces.records import ForceRow
from rig.hardware.config import load_rig
from rig.hardware.motors.opening import open_servo
from tests.drivers.fakes.ni_robot import NiRobotFake
from tests.drivers.fakes.robots import Dial, Parallelogram, SerialArm, Slides


class Robot:
    def __init__(self, fake, servo):
        self.fake, self.board, self.handle, self.servo = fake, fake.board, fake.handle, servo
        self.guard = servo.guard

    def switch_on(self, *fields):
        self.servo.set_zero([0.0] * self.servo.limits.axes)
        self.run(0.002)
        assert self.servo.enable() == ""
        self.guard.state, self.guard._declared_share, self.guard._support_share = "on", 1.0, 1.0
        self.servo.controller.declare(self.handle.t, Forces(1, fields, 0.01))

    def run(self, seconds):
        for _ in range(round(seconds * 1000)):
            row = ForceRow(*self.servo.tick())
            self.handle.advance(0.001)
        return row


@pytest.fixture
def robot(tmp_path, monkeypatch):
    with ExitStack() as stack:

        def opened(linkage=Slides, device="", motors="", **board):
            fake = NiRobotFake(monkeypatch, linkage())
            vars(fake.board).update(board)
            rig = load_rig(fake.rig_file(tmp_path, device, motors))
            return Robot(fake, stack.enter_context(open_servo(rig, fake.handle.clock.now)))

        yield opened


@pytest.mark.parametrize("linkage", [Slides, Parallelogram, SerialArm, Dial])
def test_the_handle_gets_the_force_that_was_declared_wherever_it_is(robot, linkage):
    robot = robot(linkage)
    force = (3.0, 0.0 if linkage is Dial else -2.0)
    robot.switch_on(Load(force))
    row = robot.run(0.25)
    assert robot.handle.x > 0.06
    assert (row.hand_x_m, row.hand_y_m) == pytest.approx((robot.handle.x, robot.handle.y), abs=1e-3)
    assert robot.handle.force == pytest.approx(force, abs=0.02)


def test_an_amplifier_at_its_limit_weakens_both_motors_alike(robot):
    robot = robot(device="max_volts: 1")
    robot.switch_on(Load((8, 2)))
    row = robot.run(0.03)
    assert robot.handle.force == pytest.approx((4, 1))
    assert (row.force_x_n, row.force_y_n, row.limited) == pytest.approx((4, 1, 1))


def test_a_stiff_channel_on_an_arm_is_stable_when_the_handle_is_let_go(robot):
    robot = robot(Parallelogram)
    robot.handle.delay_s = 0.001
    robot.switch_on(Channel((0, 0), (0, 0.1), 6000, 30))
    robot.handle.hand = lambda handle: (8, 0)
    assert robot.run(0.3).hand_x_m == pytest.approx(8 / 6000, rel=0.1)
    robot.handle.hand = lambda handle: (0, 0)
    robot.run(0.7)
    assert robot.guard.state == "on" and abs(robot.handle.x) < 5e-5


def test_a_force_sensor_on_the_lower_link_is_turned_into_the_rigs_frame(robot):
    sensor = "{channels: [ai0, ai1], scale: [8 N, 8 N], zero: [0.5, 0.5], turns_with: lower_link}"
    robot = robot(Parallelogram, "analog: [Dev1/ai0, Dev1/ai1]", f"force_sensor: {sensor}")
    robot.switch_on(Load((3, -2)))
    row = robot.run(0.2)
    assert (row.measured_x_n, row.measured_y_n) == pytest.approx((3, -2), abs=0.02)


def test_a_silent_loop_loses_its_motors_in_20_ms_and_only_enabling_brings_them_back(robot):
    robot = robot()
    robot.switch_on(Load((2, 0)))
    robot.run(0.05)
    robot.handle.advance(0.0195)
    assert not robot.handle.powered and any(robot.board.volts)
    robot.run(0.1)
    assert robot.guard.state == "faulted" and not robot.handle.powered
    assert not any(robot.board.volts)
    assert robot.servo.enable() == "" and robot.run(0.1).force_x_n == pytest.approx(0.2, abs=0.01)
    assert robot.handle.powered


def test_a_watchdog_that_expired_unseen_is_a_fault(robot):
    robot = robot()
    robot.switch_on(Load((2, 0)))
    robot.handle.expired = True
    assert robot.run(0.001).force_x_n == 0
    assert (robot.guard.state, robot.guard.reason) == ("faulted", "The board's watchdog expired.")


def test_with_its_cable_pulled_the_board_is_left_to_its_watchdog(robot):
    robot = robot()
    robot.switch_on(Load((2, 0)))
    robot.run(0.05)
    robot.board.present = False
    with pytest.raises(Exception, match="-201003"):
        robot.run(0.001)
    robot.handle.advance(0.02)
    assert robot.guard.state == "faulted" and not robot.handle.powered


@pytest.mark.parametrize(
    ("speed", "trouble", "within_s", "words"),
    [
        (0.0, "leap", 0.001, "leapt"),
        (0.3, "stuck", 0.012, "ctr0 stopped counting"),
        (0.0, "stuck", 0.52, "ctr0 stopped counting"),
    ],
)
def test_counts_that_leap_or_freeze_cut_the_motors(robot, speed, trouble, within_s, words):
    robot = robot()
    robot.handle.vx = speed
    robot.switch_on(Load((4, 0)))
    robot.run(0.03)
    setattr(robot.handle, trouble, 2000 if trouble == "leap" else robot.handle.counts()[0])
    robot.run(within_s)
    assert not robot.handle.powered and words in robot.guard.reason
    assert robot.servo.zero_uncertain


def test_a_hand_that_trembles_against_a_load_is_not_taken_for_frozen(robot):
    robot = robot()
    robot.handle.hand = lambda h: (-5 + 0.3 * math.sin(50 * h.t) - 300 * h.x - 17 * h.vx, 0)
    robot.switch_on(Load((5, 0)))
    robot.run(1.2)
    assert robot.guard.state == "on"


def test_letting_go_of_the_dead_man_switch_takes_the_force_away(robot):
    robot = robot(device="dead_man: Dev1/port0/line1")
    robot.switch_on(Load((1, 0)))
    assert robot.run(0.02).force_x_n == 1
    robot.handle.switch_held = False
    assert (robot.run(0.16).force_x_n, robot.guard.state) == (0, "released")


def test_motors_stay_off_until_homed_and_inside_the_fence(robot):
    robot = robot()
    robot.run(0.002)
    assert "homed" in robot.servo.enable()
    robot.servo.set_zero([30000.0, 0.0])
    robot.run(0.002)
    assert "fence" in robot.servo.enable() and not robot.handle.powered


def test_a_board_with_no_watchdog_is_refused_at_its_line(robot):
    with pytest.raises(InputError, match=r"line 2, .*no watchdog"):
        robot(has_watchdog=False)
