"""The names of a paradigm and of a lab's columns outlast settings and columns that come later."""

import pytest

import rig
from rig.analysis import align
from rig.engine.reach import Reach
from rig.engine.registry import TASKS, open_paradigm
from rig.errors import InputError
from rig.paradigm import kinds
from rig.paradigm.check import check
from rig.paradigm.reserved import RESERVED_COLUMNS, RESERVED_SETTINGS
from rig.paradigm.settings import Column, Setting

OWN_TASK = """
    from rig.engine.reach import Reach
    from rig.paradigm import kinds
    from rig.paradigm.settings import Column, Setting

    class Pushed(Reach):
        settings = (*Reach.settings, Setting("push", kinds.NUMBER, 7.0, "New.", logged="always"))
        columns = (*Reach.columns, Column("picked", "New."))

        def begin(self):
            super().begin()
            self.row["picked"] = 99
"""
HEAD = "tasks: {pushed: own.py:Pushed}\ndefaults: {task: pushed}\n"


def test_a_factor_and_a_named_value_keep_their_meaning_and_their_columns(write, dry):
    write(OWN_TASK, "own.py")
    trials = dry(
        f"{HEAD}factors: {{push: [2]}}\neach: {{picked: = 10 * trial, twice: = 2 * push}}\n"
        "schedule:\n  - trials: 2\n    rotation: = twice + sum(past('picked'))\n"
        "    score: = push + picked\n"
    )
    assert (list(trials.push), list(trials.picked)) == ([2, 2], [10, 20])
    assert (list(trials.rotation_deg), list(trials.score)) == ([4, 14], [12, 22])
    assert (list(trials.rig_push), list(trials.rig_picked)) == ([7, 7], [99, 99])


def test_a_name_out_of_reach_is_not_taken_for_the_setting(write):
    write(OWN_TASK, "own.py")
    with pytest.raises(InputError, match="'push' has no value here"):
        path = write(HEAD + "schedule: [{let: {push: 1}}, {rotation: = push}]")
        check(open_paradigm(path, allow_code=True))


def test_a_file_cannot_use_both(write, dry):
    write(OWN_TASK, "own.py")
    with pytest.raises(InputError, match="'push' is already a setting that this paradigm uses"):
        dry(HEAD + "let: {push: 1}\nschedule: [{push: 3}]")


@pytest.fixture
def later_release(monkeypatch):
    """The built-in reach has gained a setting and a column."""

    class Later(Reach):
        settings = (*Reach.settings, Setting("push", kinds.length(), 0.5, "New."))
        columns = (*Reach.columns, Column("picked", "New."))

    monkeypatch.setitem(TASKS, "reach", Later)


def test_a_table_s_name_stays_a_name_until_it_is_called_a_setting(write, dry, later_release):
    write("push,b,c\n20,left,1\n", "t.csv")
    step = "schedule: [{table: t.csv, columns: {push: %s, b: picked, c: pushy}%s}]"
    named = dry(step % ("push", ", rotation: = push")).iloc[0]
    assert (named.push, named.picked, named.rotation_deg) == (20, "left", 20)
    assert dry(step % ("{setting: push_cm}", "")).push_m[0] == 0.2


KEEPER = """
    from rig.engine.reach import Reach
    from rig.engine.task import Task
    from rig.paradigm.settings import Column

    class Own({base}):
        columns = (*{base}.columns, *(Column(name, "Mine.") for name in {names}))

        def first(self):
            self.row.update(dict.fromkeys({names}, 2.5))
            return self.wait_to_begin

        def wait_to_begin(self):
            while not self.may_begin():
                yield 0.0
            self.begin()
            self.faults.add("off_screen")
            self.finish()
            return self.feedback

        def items(self):
            return []
"""
OF_ANALYSIS = [column.name for column in align.COLUMNS]
OF_ANALYSIS += ["analysis_flip", "paradigm", "simulated", "peak_speed_angle_deg"]
KEEPER_HEAD = "tasks: {own: own.py:Own}\n"
# A reach that has optional columns, logged settings and the columns of two hands.
RICH_REACH = "{hand: left, start: [1 cm, 0 cm], shift: [0 cm, 1 cm], withhold: 200 ms}"


def test_a_lab_s_task_keeps_every_column_name_that_is_not_reserved(write):
    def dry(text):
        return rig.dry_run(write(text), learner="state-space", seed=1, allow_code=True).trials

    built_in = dry(f"schedule: [{RICH_REACH}]\nanalysis: {{bin: 2}}")
    names = sorted(set(built_in) - RESERVED_COLUMNS - RESERVED_SETTINGS - set(OF_ANALYSIS))
    assert {"off_screen", "feedback_seen", "resisted", "moved", "hand", "shift_y_m"} < set(names)
    assert {"peak_speed_m_s", "rig"} < set(names)
    write(KEEPER.format(base="Task", names=names), "own.py")
    own = "{task: own, score: = off_screen + feedback_seen}"
    then = "{score: = sum(past('resisted'))}"
    trials = dry(f"{KEEPER_HEAD}schedule: [{own}, {RICH_REACH}, {then}]\nanalysis: {{bin: 2}}")
    assert dict(trials.loc[0, names]) == dict.fromkeys(names, 2.5)
    assert trials.loc[1:, names].isna().all(axis=None)
    assert (trials.score[0], trials.score[2]) == (5, 2.5)
    assert list(trials.rig_off_screen) == [1, 0, 0]
    assert list(trials.rig_feedback_seen[[0, 2]]) == ["none", "online"]
    assert (trials.rig_hand[1], trials.rig_shift_y_m[1], trials.rig_moved[1]) == ("left", 0.01, 0)


def test_a_lab_s_reach_keeps_the_name_of_a_fault_or_of_a_setting_s_column(write, dry):
    write(KEEPER.format(base="Reach", names=["resisted", "shift_y_m"]), "own.py")
    step = "task: own, shift: [0 cm, 1 cm], score: = 2 * resisted"
    text = f"{KEEPER_HEAD}schedule: [{{{step}}}]"
    assert check(open_paradigm(write(text), allow_code=True))
    row = dry(text).iloc[0]
    assert (row.resisted, row.rig_resisted, row.shift_y_m, row.rig_shift_y_m) == (2.5, 0, 2.5, 0.01)


@pytest.mark.parametrize(
    ("base", "name", "more"),
    [
        ("Task", "score", ""),
        ("Task", "timeout", ""),
        ("Task", "off_screen", "let: {off_screen: 1}"),
        ("Reach", "end_error_m", ""),
        ("Reach", "rotation_deg", "defaults: {rotation: 30}"),
        ("Reach", "target_deg", ""),
        *(("Task", name, "") for name in OF_ANALYSIS),
        ("Reach", "moved", "defaults: {withhold: 1 s}"),
    ],
)
def test_a_column_that_would_be_overwritten_is_refused(write, base, name, more):
    write(KEEPER.format(base=base, names=[name]), "own.py")
    with pytest.raises(InputError, match=rf"own\.py.* a column '{name}', which reachrig fills in"):
        open_paradigm(write(f"{KEEPER_HEAD}schedule: [{{task: own}}]\n{more}"), allow_code=True)


def test_a_task_without_the_setting_logs_its_own_rotation(write, dry):
    write(KEEPER.format(base="Task", names=["rotation_deg"]), "own.py")
    trials = dry(f"{KEEPER_HEAD}schedule: [{{task: own}}, {{rotation: 30}}]")
    assert list(trials.rotation_deg) == [2.5, 30]
