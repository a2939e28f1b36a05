import shutil
import sys
import threading

import pytest

from rig.engine.registry import open_paradigm
from rig.errors import InputError
from rig.hardware.config import load_rig
from rig.running.prepare import prepare
from tests.drivers.fakes.base import ROOT

OWN = """
from rig.hardware.driver import NO_CLOCK, Driver

class Mine(Driver):
    channels = ("u", "v")
    streams = False
    reports = []

    def read(self):
        return [self.reports.pop(0)] if self.reports else []
"""


def own(folder, driver="own.py:Mine", code=OWN):
    (folder / "own.py").write_text(code, encoding="utf-8")
    rig = f"realtime: false\ndevice: {{driver: '{driver}'}}\n"
    (folder / "rig.yaml").write_text(rig + "geometry: {kind: cartesian, scale: 1 mm}", "utf-8")
    return folder / "rig.yaml"


def test_the_example_driver_works(tmp_path, wire, connect, cleanup):
    shutil.copytree(ROOT / "examples/driver", tmp_path / "lab")
    rig = tmp_path / "lab/tracker.yaml"
    rig.write_text(rig.read_text("utf-8").replace("COM7", str(wire.path)), "utf-8")
    answer, done = [b"120 -45\r\n"], threading.Event()

    def tracker():
        while not done.wait(0.002):
            wire.write(answer[0] * wire.read().count(b"P"))

    threading.Thread(target=tracker, daemon=True).start()
    cleanup(done.set)
    loop = connect(rig)
    loop.until_at(0.012, -0.0045)
    answer[0] = b"HIDDEN\r\n"
    loop.until_status("lost")
    answer[0] = b"0 300\r\n"
    loop.until_at(0, 0.03)


def test_resume_asks_for_the_rig_file_that_lies_beside_the_driver(tmp_path, reachrig):
    paradigm = open_paradigm("demo")
    folder = prepare(paradigm, "P01", tmp_path / "sessions").create_folder(own(tmp_path))
    assert "--rig FILE" in reachrig("resume", folder.path, status=2)


def test_an_installed_package_adds_a_driver(tmp_path, monkeypatch, cleanup):
    info = tmp_path / "lab-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: lab\nVersion: 1\n", "utf-8")
    (info / "entry_points.txt").write_text("[reachrig.drivers]\nmine = own:Mine\n", "utf-8")
    rig = own(tmp_path, "mine")
    monkeypatch.syspath_prepend(tmp_path)
    cleanup(sys.modules.pop, "own", None)
    assert load_rig(rig).device.build().channels == ("u", "v")


@pytest.mark.parametrize(
    ("driver", "code", "words"),
    [
        ("own.py", OWN, "rig.yaml, line 2, driver: This names no class"),
        ("other.py:Mine", OWN, "line 2, driver: There is no file"),
        ("own.py:Mien", OWN, "Did you mean 'Mine'"),
        ("own.py:Mine", "class Mine: pass", "is not a Driver"),
        ("own.py:Mine", "\n\nimport vendor_sdk", "own.py, line 3: ModuleNotFoundError"),
        ("own.py:Mine", "\nclass Mine(", "own.py, line 2: SyntaxError"),
        ("own.py:Mine", OWN + "    def open(self): 1 / 0", "line 2, driver: .*ZeroDivisionError"),
    ],
)
def test_a_mistake_in_a_labs_driver_is_named(tmp_path, connect, driver, code, words):
    with pytest.raises(InputError, match=words):
        connect(own(tmp_path, driver, code))


@pytest.mark.parametrize("bad", [(0.0, 1.0), (0.0, float("nan"), 1.0)])
def test_a_bad_sample_is_a_loss_not_a_crash_or_a_position(tmp_path, connect, bad):
    loop = connect(own(tmp_path))
    loop.source.reader.driver.reports += [bad, (1.0, 3.0, 4.0)]
    loop.until_at(0.003, 0.004)
    loop.run(0.01)
    assert (len(loop.readings), loop.values("device")) == (1, ["lost", "ok"])
