"""The console beside a real session, at a virtual desktop."""

import sys
import time
from multiprocessing import resource_tracker
from unittest.mock import Mock

import psutil
import pytest

import rig
from rig.console import launch
from rig.console.brief import Brief, SignOfLife
from rig.ipc.links import SessionLinks
from rig.running.observer import Observer
from tests.processes import still_running
from tests.study.lab import session

pytestmark = pytest.mark.live
PARADIGM = """
    schedule:
      - {pause: key}
      - {pause: trigger}
      - {task: track, duration: 500 ms, hold: 0 s, feedback_time: 0 s, trials: 300}
"""
RIG = "{device: {driver: mouse}, max_gap: 1 s, display: {fullscreen: false, window: [640, 480]}}"
TITLE = "reachrig console"


@pytest.mark.linux("it needs a second screen; tests/wine has the console on Windows")
def test_its_keys_work_and_neither_a_freeze_nor_a_kill_harms_the_session(reachrig, write, person):
    write(PARADIGM), write(RIG, "rig.yaml")
    run = reachrig.start("run", "paradigm.yaml", "--rig=rig.yaml", "--participant=P1", "--console")

    def logged(name, count=1):
        return reachrig.until(run, lambda: reachrig.events(name)[count - 1 :])[-1]

    window = reachrig.until(run, lambda: person.window(TITLE))
    assert person.place(window)["SCREEN"] == 1  # the participant has screen 0
    console = psutil.Process(int(person.do("getwindowpid", window)))
    assert console.nice() == min(psutil.Process(run.pid).nice() + 10, 19)
    logged("pause_start")
    person.focus(window)
    for count, key in enumerate(("space", "5"), 1):
        # As a person would, press again: the console drops keys after a stall.
        def pressed(key=key, count=count):
            return person.do("key", key, "sleep", 0.3) or len(reachrig.events("pause_end")) >= count

        reachrig.until(run, pressed)
    began = logged("trigger").t_s

    console.suspend()
    logged("trial_end", len(reachrig.events("trial_end")) + 4)
    console.kill()
    reachrig.until(run, lambda: not console.is_running() or console.status() == "zombie")

    def stopped():
        # The dead console's window can outlast it for a moment, so look anew each time.
        if again := person.window(TITLE):
            person.focus(again)
            person.do("key", "Escape", "sleep", 0.3)
        return reachrig.events("session_end")

    reachrig.until(run, stopped)
    assert "Session stopped" in reachrig.finish(run, status=1)

    session = rig.load(reachrig.folder / "sessions")
    assert set(session.trials.outcome[:-1]) == {"ok"}
    gaps = session.samples.t_s[session.samples.t_s > began].diff()
    assert gaps.median() == pytest.approx(0.005, rel=0.02)
    assert gaps.max() < 0.5  # a loop that waited for the console would have stood for 1.5 s
    assert "Verified" in reachrig("replay", "sessions", "--verify")


def test_a_silent_console_is_ended_and_replaced_only_so_often(monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    monkeypatch.setattr(launch, "OPEN_S", 0.05)
    if sys.platform != "win32":
        resource_tracker.ensure_running()  # or it would start with the first console
    before = set(psutil.Process().children())
    observer, warnings = Observer(), []
    observer.warned = warnings.append
    watcher = launch.WithConsole(observer, Brief("P1", "", [], (0, 0, 1, 1)), SessionLinks())
    seen = set()
    for _ in range(launch.MAX_RESTARTS + 3):
        seen |= set(psutil.Process().children()) - before
        time.sleep(0.06)
        watcher.progressed(None)
    watcher.close()
    assert "stopped answering" in warnings[0]
    assert len(seen) == launch.MAX_RESTARTS + 1
    assert not still_running(seen)


def test_a_half_written_note_outlasts_the_session(write, tmp_path, monkeypatch):
    folder = session(write("schedule: [{trials: 1}]"), tmp_path / "s", "P1")
    said = [SignOfLife("wri"), SignOfLife("wrist hur")]
    child = Mock(receive=lambda: said.pop(0) if said else None)
    monkeypatch.setattr(launch, "Child", lambda *_: child)
    monkeypatch.setattr(launch, "Screen", dict)
    monkeypatch.setattr(launch, "lower_priority", lambda pid: None)
    watcher = launch.WithConsole(Observer(), Brief("P1", "", [], (0, 0, 1, 1)), SessionLinks())
    with folder.locked():  # as during a resume
        watcher.started(Mock(folder=folder), watcher.links)
        watcher.close()
    assert [note["text"] for note in folder.record.notes] == ["wrist hur (unfinished)"]


def test_a_block_is_skipped_only_at_the_second_press_and_the_report_says_so(
    reachrig, write, person
):
    write("""
        defaults: {task: track, duration: 300 ms, hold: 0 s, feedback_time: 0 s}
        schedule: [{block: long, trials: 300}, {block: last}]
    """)
    write(RIG, "rig.yaml")
    run = reachrig.start("run", "paradigm.yaml", "--rig=rig.yaml", "--participant=P1")
    reachrig.until(run, lambda: reachrig.events("trial_end"))
    person.focus(reachrig.until(run, lambda: person.window("reachrig")))
    person.do("key", "F8")
    reachrig.until(run, lambda: reachrig.events("confirm_key"))
    assert not reachrig.events("command")
    reachrig.until(run, lambda: person.do("key", "F8", "sleep", 1) or reachrig.events("command"))
    assert "press it again" in reachrig.finish(run)
    assert "(in “long”)" in reachrig("report", "sessions")
