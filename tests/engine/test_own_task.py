"""What a lab's own task can declare and build on, and what happens when its code is wrong."""

from math import nan
from pathlib import Path
from textwrap import dedent, indent

import pytest
from pytest import approx

from rig import dry_run
from rig.engine.engine import Engine
from rig.engine.progress import Progress
from rig.engine.registry import open_paradigm
from rig.engine.stage import Setup, Timing
from rig.errors import InputError, JobError
from rig.paradigm.check import check
from rig.paradigm.scope import Conditions
from rig.running import recompute
from rig.running.segment import start_segment
from rig.store.journal import Header, decode_events
from rig.store.segments import JournalPiece

HEAD = """
import numpy as np
from rig.engine.parts.regions import Circle, CursorRegion
from rig.engine.piece import Piece
from rig.engine.reach import Reach
from rig.engine.scene import Item
from rig.engine.task import Missed
from rig.paradigm.settings import Column, Fault
class Own(Reach):
"""
FIRST_LINE = len(HEAD.strip().split("\n")) + 1


@pytest.fixture
def own(write):
    """own(class_body, step) writes a task, and gives the text of a paradigm that uses it."""

    def written(body, step=""):
        write(HEAD + indent(dedent(body).lstrip("\n"), "    "), "own.py")
        return f"tasks: {{own: 'own.py:Own'}}\nschedule: [{{task: own, {step}}}]"

    return written


def test_the_released_example_runs_unchanged(dry, write):
    write(Path(__file__).with_name("released_intercept.py").read_text(encoding="utf-8"), "own.py")
    text = "tasks: {own: 'own.py:Intercept'}\nschedule: [{task: own, speed: {cycle: [0, 20]}, trials: 2}]"
    trials = dry(text)
    # The simulated hand aims where the target first stood, and passes there after about 0.47 s.
    assert list(trials.miss_deg) == approx([0, -0.47 * 20], abs=0.4)
    assert list(trials.feedback_seen) == ["online", "online"]
    task = open_paradigm(write(text), allow_code=True).tasks["own"]
    assert [column.name for column in task.columns if column.main] == ["miss_deg"]


def test_a_task_declares_its_main_measure(own, write):
    text = own("columns = (*Reach.columns, Column('bend_m', 'The bend.', main=True))")
    task = open_paradigm(write(text), allow_code=True).tasks["own"]
    assert [column.name for column in task.columns if column.main] == ["bend_m"]


OBSTACLE = """
    columns = (*Reach.columns, *CursorRegion.columns("rock"))
    own_faults = (*Reach.own_faults, Fault("crashed", "You hit the rock", "1 if it was hit."))

    def first(self):
        self.pieces.append(CursorRegion(self, "rock", Circle((0.0, 0.05), 0.01)))
        if self.trial.number == 2:
            self.pieces.append(Crash(self))
        return super().first()
"""
CRASH = """
class Crash(Piece):
    def __init__(self, task):
        self.task = task

    def on_tick(self):
        if self.task.pieces[0].watch.inside:
            raise Missed("crashed")
        return float("inf")
"""


@pytest.mark.parametrize(
    ("words", "shown"), [("", "You hit the rock"), ("messages: {crashed: Ouch}", "Ouch")]
)
def test_pieces_and_a_fault_of_the_task_s_own(bench, own, write, tmp_path, words, shown):
    score = "score: '= -rock_entered if outcome != \"crashed\" else 0'"
    text = own(OBSTACLE, f"trials: 2, rotation: 30, repeat_on: [crashed], {score}, {words}")
    write((tmp_path / "own.py").read_text(encoding="utf-8") + CRASH, "own.py")
    rig = bench(text)
    through, crashed, past = rig.reach(60), rig.reach(60), rig.reach(90)
    # The turned cursor goes from 0.5 to 10 cm at 50 cm/s, and is in the rock from 4 to 6 cm.
    assert (through["rock_entered"], through["rock_ended_in"], through["score"]) == (1, 0, -1)
    assert through["rock_share"] == approx(2 / 9.5)
    assert through["rock_entered_s"] - through["movement_start_s"] == approx(0.07)
    assert (crashed["outcome"], crashed["crashed"], crashed["counted"]) == ("crashed", 1, 0)
    assert (past["trial"], past["rock_entered"], past["crashed"]) == (2, 0, 0)
    assert {item.text for _, item, _ in rig.seen("message")} == {shown}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("def items(self): return [Item('target', 'cirle')]", "shape. Did you mean 'circle'"),
        ("def items(self): return [Item('target', 'ring', color='red')]", "'#rrggbb'"),
        ("def items(self): return [Item('target', 'ring', follows='ball')]", "known anchor"),
        ("def items(self): return [Item('target', 'picture', text='a.png')]", "known picture"),
        ("def items(self): return [Item('target', 'ring', float('nan'))]", "x is nan"),
        ("def on_onset(self): self.faults.add('wobble')", "'wobble' is not declared"),
        ("def on_onset(self): 1 / 0", f"own.py, line {FIRST_LINE}: ZeroDivisionError"),
        ("def move(self):\n  yield 0.0", "before finish"),
        ("def move(self):\n  yield", "task 'own'"),
        ("def move(self):\n  return self.move\n  yield", "without ever yielding: move\\."),
    ],
)
def test_a_dry_run_names_a_task_s_mistake(dry, own, body, message):
    with pytest.raises(JobError, match=message):
        dry(own(body))


def test_check_names_a_mistake_in_what_it_calls(own, write):
    text = own("expected_s = classmethod(lambda cls, settings: settings['nothing'])")
    with pytest.raises(InputError, match=f"own.py, line {FIRST_LINE}: .*KeyError"):
        check(open_paradigm(write(text), allow_code=True))


def test_an_exception_loses_no_measurement_and_no_trial(bench, own):
    rig = bench(own("def update(self): return 1 / (2 - self.trial.number)", "trials: 2"))
    rig.reach(92)
    rig.reach(95)
    assert rig.engine.status == "failed"
    kept = [(row["hand_angle_deg"], row["counted"]) for row in rig.rows]
    assert kept == [(approx(2), 1), (approx(5), 0)]
    rig = rig.resumed()
    rig.until("go")
    assert (rig.stage.trial, rig.stage.attempt) == (2, 2)


def test_numpy_s_numbers_can_go_into_a_row(dry, own):
    assert dry(own("def on_onset(self): self.row['report_deg'] = np.float32(2)")).report_deg[0] == 2


CELLS = """
    columns = (*Reach.columns, Column("mine", "Mine.", {kind!r}))

    def on_onset(self):
        self.row["mine"] = {cell}
"""


@pytest.mark.parametrize(
    ("kind", "cell", "loaded"),
    [
        ("float", "(self.trial.number, 9)", ["[1, 9]", "[2, 9]"]),
        ("float", "[0.5, 'far'][self.trial.number - 1]", ["0.5", "far"]),
        ("int", "self.trial.number / 2", [0.5, 1]),
    ],
)
def test_cells_that_do_not_suit_their_column_load_as_they_are(own, write, kind, cell, loaded):
    path = write(own(CELLS.format(kind=kind, cell=cell), "trials: 2"))
    assert list(dry_run(path, allow_code=True, seed=1).trials.mine) == loaded


TWO_HANDS = """
    anchors = ("partner",)

    def hands_used(self):
        return ("left", "right") if self.trial.number == 1 else ("left",)

    def follow_hand(self):
        right = self.stage.hands["right"]
        self.stage.anchors["partner"].place(-right.x, right.y)
        if passed := right.crossing(0.05):
            self.row["report_time_s"] = self.row["report_time_s"] or passed.t
        return super().follow_hand()
"""


def test_a_second_hand_and_an_anchor_are_in_the_tick(bench, own):
    rig = bench(own(TWO_HANDS), Setup(hands=("left", "right")))
    rig.until("go_shown")
    t = rig.t
    readings = [(t, t - 0.004, nan, 0.0, 0.0), (t, t, nan, 0.06, 0.08)]
    fields = rig.engine.step(t, [], [], [], {"right": readings})
    tick = dict(zip(rig.engine.tick_fields, fields, strict=True))
    assert (tick["hand_x_m"], tick["right_hand_x_m"], tick["right_readings"]) == (0, 0.06, 2)
    assert (tick["partner_x_m"], tick["partner_y_m"], tick["partner_visible"]) == (-0.06, 0.08, 1)
    assert rig.stage.scene.anchors == ("partner",)
    rig.count += 1
    rig.move(90, 0.12, 0.2)
    rig.until("trial_end")
    assert rig.rows[0]["report_time_s"] == approx(t - 0.002)


def test_only_a_hand_in_use_interrupts_a_trial(bench, own):
    rig = bench(own(TWO_HANDS, "trials: 2"), Setup(hands=("left", "right")))
    for lose in (True, False, True):
        rig.until("go_shown")
        if lose:
            rig.send("device.right", "lost")
            rig.send("device.right", "ok")
        if rig.stage.stall_interrupts:
            rig.move(90, 0.12, 0.2)
            rig.until("trial_end")
        rig.hand = 0.0, 0.0
    assert [row["outcome"] for row in rig.rows] == ["interrupted", "ok", "ok"]


def test_the_manual_s_detour(dry, write):
    manual = (Path(__file__).parents[2] / "docs" / "own-task.md").read_text(encoding="utf-8")
    write(manual.split("```python\n")[1].split("```")[0], "own.py")
    step = "task: own, trials: 2, rotation: {cycle: [0, 30]}, score: = -rock_entered"
    text = f"tasks: {{own: 'own.py:Detour'}}\nschedule: [{{{step}}}]"
    assert check(open_paradigm(write(text), allow_code=True))  # it makes up the added columns
    assert list(dry(text).score) == [-1, 0]


LEAVING = """
from rig.engine.parts import cursor, marks, start, start_settings
from rig.engine.scene import Ask
from rig.paradigm.settings import Column


class Leave(start.TaskWithStart):
    settings = (*start_settings.START_SETTINGS, *cursor.MANIPULATIONS, *marks.MARKS, marks.FEEDBACK)
    columns = (Column("x_m", "The cursor's x at 5 cm."), *start_settings.START_COLUMNS)

    def go_ask(self):
        return Ask("reach", 0.05)

    def move(self):
        while not (point := self.crossing(0.05)):
            yield 0.0
            self.follow_hand()
        self.row["x_m"] = self.cursor.to_cursor(point.x, point.y)[0]
        self.finish()
        return self.feedback
"""


def test_a_task_gets_the_phases_up_to_the_movement_from_the_parts(bench, write):
    write(LEAVING, "own.py")
    step = "task: own, rotation: -90, go_delay: 200 ms, reaction_time: [0 s, 100 ms]"
    rig = bench(f"tasks: {{own: 'own.py:Leave'}}\nschedule: [{{{step}}}]")
    row = rig.reach(90)
    assert (row["x_m"], row["outcome"]) == (approx(0.05), "too_late")
    phases = [event.value for event in rig.events("phase")]
    assert phases[1:7] == ["home", "hold", "preview", "react", "move", "feedback"]


def test_a_session_resumes_once_its_task_is_corrected(own, write, reachrig):
    path = write(own("def update(self): return 1 / (2 - self.trial.number)", "trials: 3"))
    said = reachrig("dry-run", path, "--allow-code", "--out", "sessions", "--seed", 1, status=1)
    assert f"line {FIRST_LINE}: ZeroDivisionError" in said
    (copy,) = (reachrig.folder / "sessions").rglob("own.py")
    copy.write_text(HEAD + "    def update(self): return 0.0\n", encoding="utf-8")
    reachrig("resume", copy.parents[1], "--allow-code")
    rows = [event.value for event in reachrig.events("trial_end")]
    assert [(row["trial"], row["counted"]) for row in rows] == [(1, 1), (2, 0), (2, 1), (3, 1)]


def test_a_second_hand_s_readings_are_logged_and_replayed(own, write, tmp_path):
    paradigm = open_paradigm(write(own(TWO_HANDS)), allow_code=True)
    setup = Setup(hands=("left", "right"))
    log = start_segment(Progress(paradigm, Conditions(1)), Timing(), 0.0, (), setup=setup)
    for tick in range(600):
        t = tick * 0.005
        left, right = (t, t, nan, 0.0, max(t - 1.2, 0) / 2), (t, t, nan, max(t - 1, 0) / 2, 0.0)
        log.step(t, [left], [(t, log.engine.stage.scene.number, t)], [], {"right": [right]})
    batch = log.take()
    events = decode_events(batch.events)
    piece = JournalPiece.unpack(Header.among(events), batch)
    assert piece.streams["right_readings"]["hand_x_m"][220] == approx(0.05)
    assert piece.ticks["partner_x_m"][220] == approx(-0.05)
    engine = Engine(Progress(paradigm, Conditions(1)), Timing(), 0.0, piece.header.setup)
    (replayed,) = recompute._replay(engine, piece)
    assert replayed.value == next(event.value for event in events if event.name == "trial_end")
    assert replayed.value["report_time_s"] == approx(1.1)


@pytest.mark.parametrize(
    ("body", "name", "line"),
    [
        ("def on_onset(self):\n    self.x, self.hand = 1, 2", "hand", 1),
        ("def on_onset(self):\n    self.miss = True", "miss", 1),
        ("def on_onset(self):\n    self.pieces = [(0, 0.05)]", "pieces", 1),
        ("def on_onset(self):\n    self.targets = [0, 45]", "targets", 1),
        ("def on_onset(self):\n    self._events = []", "_events", 1),
        ("def reveal(self):\n    yield 0.0\n    return self.reveal", "reveal", 0),
        ("def derive(self): return 1", "derive", 0),
        ("def scheduled(self): return 1", "scheduled", 0),
        ("size = 1\nstimuli = ['A', 'B']", "stimuli", 1),
        ("move = 0.1", "move", 0),
        *(
            (f"def on_onset(self):\n    self.{name} = 1", name, 1)
            for name in ("start", "end", "begun", "forced", "cursor", "trial")
        ),
        ("def on_onset(self):\n    self.items = []", "items", 1),
        ("def go(self):\n    yield 0.0", "go", 0),
        ("def feedback(self):\n    yield 0.0\n    return self.feedback", "feedback", 0),
    ],
)
def test_a_name_that_the_base_class_needs_is_refused_at_its_line(own, write, body, name, line):
    with pytest.raises(InputError, match=f"needs the name '{name}'.*Rename") as refused:
        open_paradigm(write(own(body)), allow_code=True)
    place = refused.value.place
    assert (place.file.name, place.line) == ("own.py", FIRST_LINE + line)


def test_a_task_may_keep_its_go_cue_where_the_base_class_does(dry, own):
    body = "def go(self, ask):\n    self.cue = self.onset = super().go(ask)\n    return self.cue"
    assert list(dry(own(body)).outcome) == ["ok"]


def test_a_task_may_not_overwrite_what_the_paradigm_schedules(own, write):
    text = own("def on_onset(self):\n    self.row['rotation_deg'] = 7.5", "rotation: 30")
    with pytest.raises(InputError, match=f"line {FIRST_LINE + 1}: .*logs the setting 'rotation'"):
        open_paradigm(write(text), allow_code=True)


OWN_NAMES = """
    shapes = ("circle", "rect")

    def first(self):
        self.change = self.restore = self.discard = self.revealed = self.stimuli = None
        self.pieces += []
        return super().first()

    def after_feedback(self):
        return self.moment

    def moment(self):
        yield 0.0

    def miss(self, fault):
        return super().miss(fault)

    def items(self):
        yield from super().items()
"""


def test_a_task_may_use_everyday_names_and_extend_a_method(bench, own):
    rig = bench(own(OWN_NAMES, "events: [{after: go, set: {rotation: 30}}]"))
    assert rig.reach(90)["cursor_angle_deg"] == approx(30)
    assert rig.events("phase", "moment") and rig.seen("target")
