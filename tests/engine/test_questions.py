"""Questions on trials and on pauses."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import rig
from rig.engine.answers import FORMS
from rig.engine.records import Signal

SIDE = "name: side, text: Left or right?, keys: {left: -1, right: 1}"
SURE = "name: sure, text: How sure?, scale: [1, 7]"
TONES = "name: tones, text: How many?, number: [0, 50]"


def trial(*questions, more=""):
    listed = ", ".join(f"{{{question}}}" for question in questions)
    return f"schedule: [{{trials: 2, ask: [{listed}], {more}}}]"


def reach_until_asked(session):
    session.until("go_shown")
    session.wait(0.2)
    session.move(90, 0.12, 0.24)
    while session.stage.scene.ask.action != "answer" or session.stage.scenes_awaiting_flip:
        session.step()


def press(session, *keys):
    for key in keys:
        session.send("key", key)


def words(session):
    return [item.text for item in session.stage.scene.items if item.text]


def test_the_time_runs_from_the_question_s_flip_to_the_key_s_own_time(bench):
    session = bench(trial(SIDE))
    reach_until_asked(session)
    shown_s = session.seen("answer")[0][0]
    session.step(Signal("key", "left", shown_s - 0.001))  # too soon to be an answer
    session.step(Signal("key_held", "left", session.t))
    press(session, "space", "f")
    session.wait(0.3)
    session.step(Signal("key", "right", shown_s + 0.3123))
    session.until("trial_end")
    assert (session.rows[0]["side"], session.rows[0]["side_time_s"]) == approx((1, 0.3123))
    assert shown_s > session.rows[0]["feedback_s"]


@pytest.mark.parametrize(
    ("question", "keys", "answer"),
    [
        (SURE, "space right right space", 5),
        (SURE, "7 right right return", 7),
        (SURE, "9 0 2 left left space", 1),
        ("name: x, text: X, scale: [0, 100]", "left left 5 space", 49),
        (TONES, "return 1 2 return", 12),
        (TONES, "5 1 return backspace backspace minus 7 return", 7),
        (TONES, "2 period 5 return backspace backspace return", 2),
        ("name: x, text: X, number: [-1, 1], decimals: 2", "minus comma 2 5 7 return", -0.25),
        ("name: x, text: X, keys: [F, J]", "j", "J"),
        ("name: x, text: X, keys: {1: yes, Enter: no}", "return", "no"),
    ],
)
def test_keys_give_an_answer_only_with_the_last_of_them(bench, question, keys, answer):
    session = bench(trial(question))
    reach_until_asked(session)
    *first, last = keys.split()
    press(session, *first)
    assert not session.events("answer")
    press(session, last)
    assert session.events("answer")[0].value["answer"] == answer


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    form=st.sampled_from(["scale", "number"]),
    low=st.integers(-60, 60),
    span=st.integers(1, 100),
    share=st.floats(0, 1),
)
def test_every_answer_can_be_given(form, low, span, share):
    step = {"ask": [{"name": "x", "text": "X", form: [low, low + span]}]}
    paradigm = rig.Paradigm.from_dict({"schedule": [step]})
    (question,) = paradigm.root.children[0].settings["ask"].entries
    answer, filling = question.answer_at(share), FORMS[form](question, {"text_height": 0.01})
    for key in filling.keys_for(answer):
        filling.press(key)
    assert low <= answer == filling.answer <= low + span


def test_a_question_after_the_movement_hides_the_result_and_the_score_reads_it(bench):
    more = "feedback: endpoint, score: = 10 * side"
    session = bench(trial(f"{SIDE}, asked: after_movement", more=more))
    reach_until_asked(session)
    assert not session.seen("cursor")
    assert not session.ticks[-1].cursor_visible
    press(session, "left")
    session.until("trial_end")
    assert (session.rows[0]["score"], session.rows[0]["total_score"]) == (-10, -10)
    assert session.seen("score")[0][1].text == "-10"
    assert session.seen("cursor")


def test_an_answer_before_the_reach_reaches_its_events(dry):
    more = "events: [{after: hold, set: {rotation: = 10 * side}}]"
    rows = dry(trial(f"{SIDE}, asked: before, simulate: = 2 * trial - 3", more=more))
    assert list(rows.cursor_angle_deg - rows.hand_angle_deg) == approx([-10, 10])


def test_an_answer_that_does_not_come_in_time_leaves_what_needs_it_empty(bench):
    more = "score: = 10 * side, feedback_text: '= f\"{side + 1}\"', until: = side > 0"
    session = bench(trial(f"{SIDE}, asked: after_movement, timeout: 1 s", more=more))
    row = session.reach()
    assert (row["side"], row["side_time_s"], row["score"], row["outcome"]) == (
        None,
        None,
        None,
        "ok",
    )
    assert len({t for t, *_ in session.seen("answer")}) == 50
    assert session.reach()["trial"] == 2


def test_a_clock_does_not_wait_for_an_answer(bench):
    session = bench(trial(f"{SIDE}, asked: before", SURE, more="period: 3 s"))
    session.wait(0.1)
    press(session, "left")
    first, second = session.reach(), session.reach()
    assert (first["sure"], first["outcome"], second["side"]) == (None, "ok", None)
    assert second["onset_s"] - first["onset_s"] == approx(3, abs=0.021)


def test_a_missed_reach_is_not_asked_about_and_when_skips_a_question(bench):
    session = bench(trial(SIDE, f"{SURE}, when: = side == 1", more="timeout: 1 s"))
    session.until("trial_end")
    reach_until_asked(session)
    press(session, "left")
    session.until("trial_end")
    assert [(row["side"], row["sure"]) for row in session.rows] == [(None, None), (-1, None)]


def test_a_trial_that_is_stopped_before_its_answer_is_done_again(bench):
    session = bench(trial(SIDE))
    reach_until_asked(session)
    session.send("command", "stop")
    assert session.rows[0]["counted"] == 0
    again = session.resumed()
    reach_until_asked(again)
    assert again.stage.trial == 1


PAUSES = f"""
schedule:
  - {{pause: key, ask: [{{name: age, text: Age?, number: [18, 99], simulate: 30}}]}}
  - repeat: 3
    until: = tones == 4
    schedule:
      - {{trials: 2, target: '= past("age")[0] + sum(past("tones"))'}}
      - {{pause: 1 s, ask: [{{{TONES}, simulate: = trial - 1}}]}}
"""


def test_a_pause_s_answers_are_read_stored_verified_and_exported(write, reachrig):
    data = rig.dry_run(write(PAUSES), out=reachrig.folder / "sessions", seed=1)
    trials = data.trials
    assert list(trials.target_deg) == [30, 30, 32, 32]
    assert list(trials.tones.fillna(-1)) == [-1, 2, -1, 4]
    assert list(trials.age.fillna(-1)) == [30, -1, -1, -1]
    (folder,) = (path.parent for path in reachrig.folder.rglob("trials.csv"))
    reachrig("replay", folder, "--verify")
    reachrig("export", folder, "--format", "csv", "--out", "out")
    assert "tones_time_s" in next((reachrig.folder / "out").rglob("dictionary.csv")).read_text()


@pytest.mark.parametrize("before, between", [(2, 0), (0, 0), (0, 1)])
def test_two_answers_for_one_row_are_refused_with_both_lines(write, before, between):
    pause = f"  - {{pause: key, ask: [{{{SURE}}}]}}\n"
    first, second = (f"  - {{trials: {n}}}\n" if n else "\n" for n in (before, between))
    with pytest.raises(rig.InputError, match=r"'sure' is asked again.* at .*line 3") as refused:
        rig.check(write(f"schedule:\n{first}{pause}{second}{pause}  - {{trials: 1}}\n"))
    assert refused.value.place.line == 5


def test_one_name_may_be_asked_on_pauses_that_have_rows_of_their_own(write):
    pause = f"{{pause: key, ask: [{{{SURE}, simulate: = trial}}]}}"
    skipped = f"{{pause: key, ask: [{{{SURE}, when: false}}]}}"
    text = f"schedule: [{pause}, {{trials: 2}}, {pause}, {skipped}, {{trials: 1}}, {pause}]"
    assert list(rig.dry_run(write(text), seed=1).trials.sure) == [1, 3, 4]


def test_a_pause_s_answer_survives_a_resume(bench):
    session = bench(PAUSES)
    session.wait(0.1)
    assert "Age?" in words(session)
    press(session, "4", "5", "return")
    session.until("pause_end")
    row = session.resumed().reach(45)
    assert (row["target_deg"], row["age"]) == (45, 45)


def test_a_pause_shows_its_text_before_its_questions(bench):
    session = bench(f"schedule: [{{pause: key, text: Read me, ask: [{{{SIDE}}}]}}, {{trials: 1}}]")
    session.wait(0.1)
    assert "Read me" in words(session)
    press(session, "space")
    assert "Left or right?" in words(session)


def test_without_simulate_the_answers_are_random_and_repeat_with_the_seed(dry):
    text = trial(SURE).replace("trials: 2", "trials: 60")
    answers = list(dry(text).sure)
    assert set(answers) == set(range(1, 8))
    assert answers == list(dry(text).sure) != list(dry(text, seed=2).sure)


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("name: x, text: X", "no way"),
        ("name: x, text: X, keys: [a], scale: [1, 2]", "two ways"),
        ("text: X, keys: [a]", "no 'name'"),
        (SIDE, "Two questions are called 'side'"),
        ("name: score, text: X, keys: [a]", "built-in column|a setting"),
        ("name: cm, text: X, keys: [a]", "meaning of its own"),
        ("name: x, text: X, keys: [f5]", "the experimenter's"),
        ("name: x, text: X, keys: [Escape]", "the experimenter's"),
        ("name: x, text: X, keys: [lefft]", "Did you mean 'left'"),
        ("name: x, text: X, scale: [7, 1]", "lower one first"),
        ("name: x, text: X, scale: [0, 1000]", "over 101 points"),
        ("name: x, text: X, keys: [a, b], labels: [A]", "one for each key"),
        ("name: x, text: X, keys: [a, b], simulate: c", "not an answer"),
        ("name: x, text: X, keys: [a], asked: before, when: = on_target", "movement has ended"),
    ],
)
def test_a_mistake_is_refused_at_its_line(write, question, words):
    with pytest.raises(rig.InputError, match=words) as caught:
        rig.check(write(f"schedule:\n  - ask:\n    - {{{SIDE}}}\n    - {{{question}}}\n"))
    assert caught.value.place.line == 4


def test_a_score_cannot_read_an_answer_that_follows_the_feedback(write):
    with pytest.raises(rig.InputError, match="asked: after_movement"):
        rig.check(write(trial(SIDE, more="score: = side")))
