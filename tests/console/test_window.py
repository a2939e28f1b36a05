"""The console's window, fed by the real engine through a real ring."""

import gc
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PyQt6.QtCore import QEvent, QRectF, Qt
from PyQt6.QtGui import QKeyEvent
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication, QLabel

from rig.console import feed as feeding
from rig.console import focus, keys, screens
from rig.console.brief import Brief, StartDetails, describe
from rig.console.feed import Feed
from rig.console.screens import participants_screen
from rig.console.window import Console
from rig.engine.progress import Progress
from rig.engine.records import Event, Signal
from rig.engine.registry import open_paradigm
from rig.engine.scene import Ask, Scene
from rig.engine.stage import Timing
from rig.hardware.config import load_rig
from rig.ipc.links import encode
from rig.ipc.ring import Ring
from rig.running.keys import Confirmation
from rig.running.prepare import prepare
from rig.running.segment import start_segment
from rig.running.virtual import run_virtual
from rig.simulation.stand_in import StandIn
from rig.store.recorder import Recorder
from tests.conftest import PERFECT
from tests.console.conftest import settle

Key, NONE = Qt.Key, Qt.KeyboardModifier.NoModifier
REACH = """
    currency: EUR
    defaults: {score: 2, payment: = 5 + total_score / 10}
    schedule:
      - {block: "<b>one{0}</b>", trials: 2}
      - {block: two, trials: 3, rotation: 30}
"""
TRACK = """
    defaults: {task: track, duration: 1 s, tracking: pursuit, input_x: 3 cm}
    schedule: [{trials: 2}]
"""


@pytest.fixture
def console(qt, write, tmp_path, monkeypatch):
    """console(paradigm) has a window, the signals that it `sent`, and `play` for the session."""
    monkeypatch.setattr(feeding, "ON_DISK_S", 0)
    now, windows = time.perf_counter(), []
    monkeypatch.setattr(keys, "perf_counter", lambda: now)  # a slow machine is no frozen console

    def opened(text=REACH, capacity=1 << 24):
        plan = prepare(open_paradigm(write(text), allow_code=True), "P1", tmp_path, simulated=True)
        brief, ring, sent = describe(plan, load_rig("mock")), Ring(capacity), []
        folder = plan.create_folder(None)
        feed = Feed(ring, brief, StartDetails(str(folder.path), Timing(), None, []))
        windows.append(window := Console(brief, sent.append))
        window.show()
        window.activateWindow()
        assert QTest.qWaitForWindowActive(window)

        def refresh(*events):
            feed.progress.add(events)
            feed.poll()
            window.refresh(feed)

        def play(lap=False):
            recorder = Recorder(folder, Timing(), {})
            log = start_segment(Progress(plan.paradigm, plan.conditions), Timing(), 0.0, ())

            def both(batch):
                recorder.write(batch)
                ring.write(encode(batch))

            run_virtual(log, StandIn(PERFECT).build(1), both)
            recorder.close()
            for _ in range(capacity // 8 if lap else 0):
                ring.write(encode(log.take()))
            refresh()

        refresh()
        return SimpleNamespace(window=window, feed=feed, sent=sent, play=play, refresh=refresh)

    yield opened
    for window in windows:
        window.dispose()


def press(window, *pressed):
    for key in pressed:
        typed = QTest.keyClicks if isinstance(key, str) else QTest.keyClick
        typed(window.focusWidget() or window, key)


def told(console):
    return [signal[:2] for signal in console.sent]


def test_it_shows_a_reaching_session(console):
    c = console()
    c.play()
    figures = {name: label.text() for name, label in c.window.tile_values.items()}
    assert figures == {
        "Block": "two", "Trial": "5 of 5", "Time left": "–", "Score": "10", "Payment": "6.00 EUR",
    }  # fmt: skip
    assert c.window.outcomes.text() == "5 ok"
    trials, angles = c.window.curve.hand.getData()
    assert list(trials) == [1, 2, 3, 4, 5]
    assert angles == pytest.approx(0, abs=1e-6)
    # A hand that goes straight ahead, and a cursor that is turned 30 degrees to the left.
    end = c.feed.paths[-1][-1]
    assert np.degrees(np.arctan2(end["hand_y_m"], end["hand_x_m"])) == pytest.approx(90)
    assert np.degrees(np.arctan2(end["cursor_y_m"], end["cursor_x_m"])) == pytest.approx(120)
    assert not c.window.grab().isNull()


def test_a_staircase_is_not_drawn_ahead_but_a_fixed_rotation_is(console):
    c = console("""
        schedule:
          - {block: fixed, trials: 2, rotation: 30}
          - {block: staircase, trials: 3, rotation: '= mean(past("hand_angle_deg", last=1), default=0)'}
    """)
    assert [row["rotation_deg"] for row in c.feed.progress.ahead()] == [30, 30, None, None, None]
    c.play()
    assert c.window.tile_values["Trial"].text() == "5 of 5"


def test_the_badge_says_when_a_question_is_up(console):
    c = console()
    c.feed.scene = Scene(1, ask=Ask("answer"))
    c.refresh()
    assert c.window.state.text() == "Asking a question"


def test_it_shows_a_tracking_session_in_centimetres(console):
    c = console(TRACK)
    c.play()
    assert c.window.tracking_plot.card.isVisible()
    assert not c.window.curve.card.isVisible()
    errors = c.window.measure_curve.measures.getData()[1]
    assert len(errors) == 2
    assert all(0.3 < error <= 3 for error in errors)  # it starts 3 cm off, and closes in


def test_it_shows_a_labs_own_task_by_its_own_measure(console, write):
    example = Path(__file__).parents[2] / "examples" / "task"
    write((example / "intercept.py").read_text("utf-8"), "intercept.py")
    c = console((example / "intercept.yaml").read_text("utf-8"))
    c.play()
    misses = [row["miss_deg"] for row in c.feed.progress.counted() if row["miss_deg"] is not None]
    assert misses and list(c.window.measure_curve.measures.getData()[1]) == misses
    assert c.window.measure_curve.card.isVisible()


def test_it_catches_up_from_the_folder_after_it_was_lapped(console):
    c = console(capacity=1 << 20)
    c.play(lap=True)
    assert [row["trial"] for row in c.feed.progress.rows] == [1, 2, 3, 4, 5]
    assert not c.feed.paths  # those were in the ring only


def test_users_text_stays_text(console):
    c = console()
    c.refresh(Event(65, 1, "trial_start", 1), Event(65, 1, "note", "<i>tired</i>", True))
    assert c.window.tile_values["Block"].text() == "<b>one{0}</b>"
    assert c.window.log.item(0).text() == "1:05   Note: <i>tired</i>"
    assert {label.textFormat() for label in c.window.findChildren(QLabel)} == {
        Qt.TextFormat.PlainText
    }
    drawn = [i.toPlainText() for i in c.window.curve.view.items() if hasattr(i, "toPlainText")]
    assert "<b>one{0}</b>" in drawn


def test_a_lost_device_raises_an_alarm_until_it_is_back(console):
    c = console()
    c.refresh(Event(1, 1, "device", "lost", True))
    assert c.window.alarm.isVisible()
    assert "device is lost" in c.window.alarm.text()
    assert c.window.state.text() == "Device lost"
    c.refresh(Event(2, 1, "device", "ok", True))
    assert "device is lost" not in c.window.alarm.text()
    assert c.window.state.text() == "Running"


def test_the_motors_are_shown_and_switched_on_only_after_a_question(console):
    c = console()
    bar = c.window.motors
    assert not bar.isVisible()
    c.refresh(Event(1, 1, "motors", {"state": "faulted", "reason": "It leapt."}, True))
    assert bar.isVisible() and bar.text.text() == "Motors: off after a fault. It leapt."
    assert "It leapt. To switch them on again" in c.window.log.item(c.window.log.count() - 1).text()
    bar.on.click()
    assert not told(c)
    bar.off.click()
    press(c.window, Key.Key_F2)
    assert told(c) == [("command", "motors_off"), ("command", "motors_on")]
    c.refresh(Event(2, 1, "motors", {"state": "on", "reason": ""}, True))
    assert bar.text.text() == "Motors: on, 0.0 N." and not bar.on.isEnabled()


def test_it_shows_when_the_participants_window_has_lost_the_keyboard(console):
    c = console()
    for change, shown in (("lost", True), ("gained", False)):
        c.refresh(Event(1, 1, "focus", change, True))
        assert c.window.keyboard_notice.isVisible() == shown


@pytest.mark.parametrize("size", [(1200, 760), (910, 500)])
def test_no_question_moves_the_buttons(console, size):
    c = console()
    c.window.resize(*size)

    def places():
        QApplication.processEvents()
        return [b.mapTo(c.window, b.rect().center()) for b in c.window.commands.buttons.values()]

    before = places()
    for command in ("repeat", "skip_block", "restart_block", "home", "stop"):
        c.window.commands.ask(command)
        assert places() == before
        c.window.commands.dismiss()
        assert places() == before
    assert (c.window.width(), c.window.height()) == size


def test_a_double_click_answers_no_question_in_a_narrow_window(console):
    c = console()
    c.window.resize(910, 500)
    QApplication.processEvents()
    home = c.window.commands.buttons["home"]
    place = home.mapTo(c.window, home.rect().center())
    for _ in range(2):
        QTest.mouseClick(c.window.windowHandle(), Qt.MouseButton.LeftButton, pos=place)
        QApplication.processEvents()
    assert told(c) == [] and c.window.commands.asked == "home"
    settle(c.window.commands.yes.isEnabled)


def test_skipping_a_block_by_key_asks_first_in_either_window(console):
    c = console()
    press(c.window, Key.Key_F8, Key.Key_Escape, Key.Key_F8)
    assert told(c) == [] and c.window.commands.asked == "skip_block"
    press(c.window, Key.Key_F8)
    assert told(c) == [("command", "skip_block")]
    check = Confirmation().check
    presses = (("f8", 0), ("f8", 6), ("f9", 7), ("space", 7.5), ("f9", 8), ("f9", 9))
    passed = [check(Signal("key", key, at_s)).name == "key" for key, at_s in presses]
    assert passed == [False, False, False, True, True, False]


class User32:
    """The four calls of Windows' window manager that the console makes. 7 is the task's window."""

    style, active = 0x100, 7

    def GetWindowLongW(self, window, index):
        return {-20: self.style}[index]

    def SetWindowLongW(self, window, index, style):
        self.style = {-20: style}[index]

    def GetForegroundWindow(self):
        return self.active

    def SetForegroundWindow(self, window):
        self.active = window.value


def test_on_windows_it_takes_the_keyboard_only_for_a_note(console, monkeypatch):
    windows = User32()
    monkeypatch.setattr(focus, "user32", lambda: windows)
    c = console()
    screens.show_aside(c.window, c.window.brief, (1, 1))
    assert windows.style == 0x08040100  # WS_EX_NOACTIVATE and WS_EX_APPWINDOW are added
    QTest.mouseClick(c.window.commands.buttons["pause"], Qt.MouseButton.LeftButton)
    assert windows.active == 7
    QTest.mouseClick(c.window.note, Qt.MouseButton.LeftButton)
    assert windows.active == int(c.window.winId())
    press(c.window, "tired", Key.Key_Return)
    assert windows.active == 7 and told(c)[-1] == ("note", "tired")


def test_on_windows_nothing_overrides_its_being_minimised(console, monkeypatch):
    c = console()
    monkeypatch.setattr(screens, "sys", SimpleNamespace(platform="win32"))
    c.window.brief.fullscreen = True
    screens.show_aside(c.window, c.window.brief, (1, 1))
    assert c.window.isMinimized()
    assert not c.window.testAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating)


def test_a_console_that_is_disposed_of_leaves_no_widget_behind(qt):
    gc.collect()
    before = len(qt.allWidgets())
    Console(Brief("P1", "", [], (0, 0, 1, 1)), print).dispose()
    gc.collect()
    assert len(qt.allWidgets()) <= before


def test_a_button_does_not_swallow_the_participants_keys(console):
    c = console()
    QTest.mouseClick(c.window.commands.buttons["pause"], Qt.MouseButton.LeftButton)
    QApplication.sendEvent(c.window, QKeyEvent(QEvent.Type.KeyPress, Key.Key_Dead_Acute, NONE))
    press(c.window, Key.Key_Space, Key.Key_Left, Key.Key_Enter, "5", Key.Key_F7)
    assert told(c) == [
        ("command", "pause"),
        *(("key", name) for name in ("space", "left", "return", "5", "f7")),
    ]


@pytest.mark.parametrize("command", ["repeat", "skip_block", "restart_block", "home", "stop"])
def test_a_destructive_button_asks_first(console, command):
    c = console()
    c.play()
    commands = c.window.commands
    commands.buttons[command].click()
    press(c.window, Key.Key_Space, Key.Key_Escape)  # the participant's key is no answer
    assert told(c) == [("key", "space")]
    commands.buttons[command].click()
    commands.yes.click()
    assert told(c)[1:] == [("command", command)]


def test_going_on_asks_only_if_that_would_start_a_scanner_run(console):
    c = console()
    for wait in (30.0, "trigger"):
        c.refresh(Event(1, 0, "pause_start", {"wait": wait}))
        c.window.commands.buttons["continue"].click()
    assert told(c) == [("command", "continue")]
    assert c.window.commands.asked == "continue"


def test_a_question_about_a_block_lapses_with_that_block(console):
    c = console()
    c.refresh(Event(1, 1, "trial_start", 1))
    c.window.commands.buttons["skip_block"].click()
    c.refresh(Event(2, 2, "trial_start", 1))
    assert c.window.commands.asked == "skip_block"
    c.refresh(Event(3, 3, "trial_start", 1))
    assert not c.window.commands.asked


def test_closing_asks_and_a_half_typed_note_is_kept(console):
    c = console()
    c.window.note.setText("felt dizzy")
    assert not c.window.close()
    c.window.commands.yes.click()
    assert told(c) == [("note", "felt dizzy"), ("command", "stop")]


def test_commands_work_while_a_note_is_typed(console):
    c = console()
    press(c.window, Key.Key_F4, Key.Key_Space, "5 t", Key.Key_F5, "ries", Key.Key_Return, "5")
    assert told(c) == [
        ("key", "f4"), ("key", "space"), ("key", "f5"), ("note", "5 tries"), ("key", "5"),
    ]  # fmt: skip


def test_the_scanner_takes_the_keys_but_not_the_tail_of_a_sentence(console, monkeypatch):
    c = console()
    press(c.window, Key.Key_F4, "head ")
    c.refresh(Event(1, 0, "pause_start", {"wait": "trigger"}))
    press(c.window, "tilted")
    assert told(c) == [("key", "f4")]
    monkeypatch.setattr(keys, "QUIET_S", 0)
    press(c.window, "5")
    assert told(c)[1:] == [("key", "5")]
    assert c.window.note.text() == "head "


def test_keys_that_queued_up_in_a_freeze_do_not_start_a_run(console, monkeypatch):
    c = console()
    later = keys.perf_counter() + 5
    monkeypatch.setattr(keys, "perf_counter", lambda: later)
    press(c.window, "5", Key.Key_Space, Key.Key_F5)
    assert told(c) == [("key", "f5")]


def test_the_participants_screen_is_the_one_with_the_start():
    side_by_side = [QRectF(0, 0, 1920, 1080), QRectF(-1280, 0, 1280, 1024)]
    assert participants_screen(side_by_side, (-640, 500), 0) == 1
    assert participants_screen(side_by_side, (960, 500), 1) == 0
    separate = [QRectF(0, 0, 1920, 1080), QRectF(0, 0, 1280, 1024)]
    assert participants_screen(separate, (640, 500), 1) == 1
