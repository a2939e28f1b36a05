import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rig.engine.registry import open_paradigm
from rig.errors import InputError
from rig.running.prepare import prepare, sessions_of, unfinished
from rig.store.folder import participant_folder
from rig.store.rows import read_events, trial_rows
from rig.study import count_as_done, void
from tests.study.lab import TWO_DAYS, session

A = "group=a", "direction=1"
LOOKING_BACK = """
name: back
days: 2
let: {turn: '= 7 if day == 1 else 2 * mean(past("rotation_deg", day=1))'}
schedule: [{trials: 2, rotation: = turn}]
"""


@pytest.fixture
def out(tmp_path):
    return tmp_path / "sessions"


def rotations(folder):
    return [row["rotation_deg"] for row in trial_rows(read_events(folder))]


def test_a_live_session_never_guesses_a_factor_and_a_dry_run_takes_the_first(write, out):
    paradigm = open_paradigm(write(TWO_DAYS))
    with pytest.raises(InputError, match=r"factors=\{.direction.: LEVEL}, with one of: 1, -1"):
        prepare(paradigm, "P1", out, assignments=["group=b"])
    plan = prepare(paradigm, "P1", out, assignments=["group = B"], default_to_first_level=True)
    assert plan.conditions.factors == {"group": "b", "direction": 1}
    assert not out.exists()


@pytest.mark.parametrize(
    ("sets", "message"),
    [
        (["gruop=a"], "Did you mean 'group'"),
        (["group=c"], "Choose from: a, b"),
        (["group"], "gives no value"),
        (["group=a", "group=b"], "set twice"),
        (["day=3"], "day=3"),
    ],
)
def test_a_bad_set_is_refused(write, out, sets, message):
    with pytest.raises(InputError, match=message):
        prepare(
            open_paradigm(write(TWO_DAYS)), "P1", out, assignments=sets, default_to_first_level=True
        )


def test_days_follow_one_another_in_one_group_and_end(write, out):
    path = write(TWO_DAYS)
    session(path, out, "P1", "group=b", "direction=-1")
    with pytest.raises(InputError, match=r"P1 had direction=-1 .* not 1.*regroup=True"):
        session(path, out, "P1", "direction=1")
    second = session(path, out, "P1", default_to_first_level=True)
    assert (second.info["day"], rotations(second)) == (2, [-10, -10])
    with pytest.raises(InputError, match="finished all 2 days"):
        session(path, out, "P1")
    again = session(path, out, "P1", "day=2", "group=a", regroup=True)
    assert again.info["factors"] == {"group": "a", "direction": -1}


def test_an_unfinished_day_waits_for_a_decision(write, out):
    path = write(TWO_DAYS)
    stopped = session(path, out, "P1", *A, stop=True)
    with pytest.raises(InputError, match=r"day 1 is not finished.*rig.resume.*day=1"):
        session(path, out, "P1")
    count_as_done(stopped, "Only the last trial is missing.")
    assert session(path, out, "P1").info["day"] == 2


def test_a_skipped_or_voided_day_is_not_guessed_at(write, out):
    path = write(TWO_DAYS)
    first = session(path, out, "P1", *A)
    session(path, out, "P1")
    void(first, "The tablet slipped.")
    with pytest.raises(InputError, match="finished day 2, but not day 1"):
        session(path, out, "P1")


def test_a_slow_clock_in_another_room_hides_no_unfinished_day(write, out):
    path = write(TWO_DAYS)
    session(path, out, "P1", *A)
    second = session(path, out, "P1", stop=True)
    second.update(started_utc="2001-01-01T00:00:00+00:00")
    assert unfinished(sessions_of(out, "P1", False)).path == second.path


def test_past_reads_the_participants_own_day_wherever_the_folder_is(write, out):
    path = write(LOOKING_BACK)
    session(path, out, "P1", "turn=4")
    session(path, out, "P2", "turn=9")
    assert rotations(session(path, out.rename(out.with_name("share")), "P1")) == [8, 8]


@pytest.mark.parametrize("kind", ["simulated", "pilot", "voided"])
def test_other_kinds_of_session_stay_out_of_days_and_past(write, out, kind):
    path = write(LOOKING_BACK)
    other = session(path, out, "P1", "turn=40", **({} if kind == "voided" else {kind: True}))
    if kind == "voided":
        void(other, "Wrong room.")
    assert session(path, out, "P1", "turn=3").info["day"] == 1
    assert rotations(session(path, out, "P1")) == [6, 6]
    if kind != "voided":
        assert rotations(session(path, out, "P1", **{kind: True})) == [80, 80]


def test_past_reads_another_paradigm_and_wants_exactly_one(write, out):
    screening = write("schedule: [{trials: 1, rotation: 5}]", "screening.yaml")
    main = write("""
        let: {turn: '= -mean(past("rotation_deg", paradigm="screening"))'}
        schedule: [{trials: 1, rotation: = turn}]
    """)
    with pytest.raises(InputError, match="there is none"):
        session(main, out, "P1")
    first, _ = session(screening, out, "P1"), session(screening, out, "P1")
    with pytest.raises(InputError, match="Void all but one"):
        session(main, out, "P1")
    void(first, "Run twice.")
    assert rotations(session(main, out, "P1")) == [-5]


@pytest.mark.parametrize(
    "who", ["", "..", "../P1", "a/b", "a\\b", "/tmp/x", "C:x", "NUL", "P1.", " P1", "x" * 65]
)
def test_an_id_that_is_no_plain_folder_name_is_refused(write, out, who):
    with pytest.raises(InputError, match="id"):
        prepare(open_paradigm(write(TWO_DAYS)), who, out, default_to_first_level=True, fresh=True)


@given(st.text(st.sampled_from("Pp0é./\\: _-\n\0"), max_size=6))
def test_an_accepted_id_is_a_folder_right_below_the_data(tmp_path, who):
    try:
        folder = participant_folder(tmp_path, who)
    except InputError:
        return
    assert folder.resolve().parent == tmp_path.resolve() and folder.name == who


def test_ids_cannot_differ_by_case_alone(write, out):
    session(write(TWO_DAYS), out, "P01", *A)
    with pytest.raises(InputError, match=r"letter case only\. Write .P01"):
        session(write(TWO_DAYS), out, "p01", *A)


def test_a_session_moved_by_hand_is_not_taken_for_anothers(write, out):
    session(write(TWO_DAYS), out, "P1", *A)
    (out / "P1").rename(out / "P2")
    with pytest.raises(InputError, match=r"recorded as P1's.*relabel"):
        session(write(TWO_DAYS), out, "P2")


def test_run_offers_to_resume(write, out, reachrig):
    pty = pytest.importorskip("pty")
    stopped = session(write(TWO_DAYS), out, "P1", *A, stop=True, simulated=True)
    run = "run", "paradigm.yaml", "--participant", "P1", "--rig", "mock"
    assert f'reachrig resume "{stopped.path.relative_to(out.parent)}"' in reachrig(*run, status=2)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\n")
    said = reachrig.finish(reachrig.start(*run, stdin=terminal), 2)
    os.close(keyboard), os.close(terminal)
    assert "Go on with it?" in said and "day 1 is not finished" in said
