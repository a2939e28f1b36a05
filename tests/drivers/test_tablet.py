import struct

import pytest

from rig.errors import InputError


@pytest.fixture(params=["evdev", "wintab"])
def fake(request, device):
    return device(request.param)


@pytest.mark.parametrize("near", [True, False])
def test_a_lifted_pen_is_an_event_not_a_jump(fake, connect, near):
    loop = connect(fake.rig_file())
    fake.move(0.15, -0.09)
    loop.until_at(0.15, -0.09)
    assert loop.readings[-1][5:] == pytest.approx((150, -90, 0.25, 0, 0), abs=0.01)
    loop.until_status("ok")
    fake.lift(near)
    loop.until_status("lifted")
    seen = len(loop.readings)
    fake.move(0.05, 0.0)
    loop.run(0.05)
    fake.move(-0.1, 0.02)
    fake.lower()
    loop.until_status("ok")
    assert loop.readings[seen][3:5] == pytest.approx((-0.1, 0.02), abs=1e-5)  # one count
    assert "lost" not in loop.values("device")


def test_a_hovering_pen_can_count(fake, connect):
    fake.sections = fake.sections.replace("}", ", hover: true}")
    loop = connect(fake.rig_file())
    fake.lift()
    fake.move(0.03, 0.04)
    loop.until_at(0.03, 0.04)
    loop.until_status("ok")
    fake.lift(near=False)
    loop.until_status("lifted")


@pytest.mark.parametrize(("azimuth", "tilt"), [(90, (30, 0)), (180, (0, -30)), (315, (-22, 22))])
def test_tilt_is_logged_to_the_right_and_away(fake, connect, azimuth, tilt):
    loop = connect(fake.rig_file())
    fake.azimuth, fake.altitude = azimuth, 60
    fake.move(0.01, 0.02)
    loop.until_at(0.01, 0.02)
    assert loop.source.channels[3:] == ("tilt_x_deg", "tilt_y_deg")
    assert loop.readings[-1][8:] == pytest.approx(tilt, abs=0.5)


def test_a_lens_cursor_counts_while_it_is_in_range(fake, connect):
    fake.lens = True
    fake.send()
    loop = connect(fake.rig_file())
    fake.move(0.03, 0.04)
    loop.until_at(0.03, 0.04)
    loop.until_status("ok")
    fake.lift(near=False)
    loop.until_status("lifted")


def test_every_report_between_two_ticks_arrives(fake, connect):
    loop = connect(fake.rig_file())
    for step in range(1, 61):
        fake.move(step / 1000, 0)
    loop.until_at(0.06, 0)
    assert {round(reading[5]) for reading in loop.readings} >= set(range(1, 61))


def test_evdev_is_grabbed_unsmoothed_and_asked_again_after_dropped_events(device, connect):
    fake = device("evdev")
    loop = connect(fake.rig_file())
    driver = loop.source.reader.driver
    assert (driver.kernel.grabbed, driver.kernel.fuzz) == (True, {0: 0, 1: 0})
    assert driver.ioctl.call_args.args[1:] == (0x400445A0, struct.pack("i", 1))
    fake.hand = (0.07, 0.01)
    fake.send(dropped=True)
    loop.until_at(0.07, 0.01)
    loop.run(0.02)
    assert loop.values("device") == ["lost", "ok"]
    assert len(loop.readings) == 2
    loop.close()
    assert driver.kernel.fuzz == {0: 4, 1: 4}


def test_an_overflow_of_wintabs_queue_is_a_loss(device, connect):
    fake = device("wintab")
    loop = connect(fake.rig_file())
    loop.until_at(0, 0)
    for _ in range(200):
        fake.send()
    loop.until(lambda: loop.values("missed_readings"))
    assert loop.values("missed_readings")[0] >= 200 - 128
    assert loop.values("device")[-2:] == ["lost", "ok"]


def test_a_missing_wintab_is_named(tmp_path, connect):
    path = tmp_path / "rig.yaml"
    path.write_text("device: {driver: tablet, interface: wintab, library: absent.dll}", "utf-8")
    with pytest.raises(InputError, match=r"not installed\. Install the tablet maker's driver"):
        connect(path)
