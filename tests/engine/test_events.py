"""Events within a trial, on a bench with 200 ticks and 50 frames a second."""

from math import hypot

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import rig
from rig.engine.records import Signal
from tests.engine.conftest import Bench

CROSS = "show: {shape: cross}"
HALF_FRAME = 0.01 + 0.005 + 1e-9  # and a tick


def trial(*events, more=""):
    listed = ", ".join(f"{{{event}}}" for event in events)
    return f"schedule: [{{trials: 2, events: [{listed}], {more}}}]"


def crosses(session):
    return [t for t, item, _ in session.seen("scenery") if item.shape == "cross"]


@pytest.mark.parametrize(
    ("moment", "column"),
    [
        ("target_on", "onset_s"),
        ("go", "go_s"),
        ("movement_start", "movement_start_s"),
        ("movement_end", "movement_end_s"),
        ("feedback", "feedback_s"),
    ],
)
def test_a_wait_counts_from_its_moment_and_the_time_is_the_first_flip(bench, moment, column):
    event = f"name: x, after: {moment}, wait: 100 ms, for: 60 ms, {CROSS}"
    session = bench(trial(event, more="go_delay: 200 ms"))
    row = session.reach()
    assert row["x_s"] == crosses(session)[0] == session.events("trial_event", "x")[0].at_s
    assert row["x_s"] - row[column] == approx(0.1, abs=HALF_FRAME)
    assert len(crosses(session)) == 3


@settings(max_examples=20, deadline=None, derandomize=True)
@given(frames=st.integers(0, 12), lasts=st.integers(1, 6))
def test_whole_frames_after_the_go_cue_are_exact(frames, lasts):
    event = {"name": "x", "after": "go", "wait": f"{20 * frames} ms", "for": f"{20 * lasts} ms"}
    step = {"events": [event | {"show": {"shape": "cross"}}]}
    session = Bench(rig.Paradigm.from_dict({"schedule": [step]}))
    row = session.reach()
    assert row["x_s"] - row["go_s"] == approx(0.02 * frames)
    assert len(crosses(session)) == lasts


def test_a_jump_displaces_the_cursor_from_its_first_frame_to_its_last(bench):
    session = bench(trial("name: jump, at_radius: 5 cm, for: 60 ms, set: {shift: [2 cm, 0 cm]}"))
    row = session.reach()
    shifted = [(t, tick) for t, _, tick in session.seen("cursor") if tick.cursor_x_m > 0.001]
    assert [tick.cursor_x_m for _, tick in shifted] == approx([0.02] * 3)
    assert shifted[0][0] == row["jump_s"]
    assert 0.05 <= shifted[0][1].hand_y_m <= 0.06  # 1 cm a frame
    assert row["cursor_angle_deg"] == approx(0)


def test_angles_count_from_the_scheduled_target_and_the_error_from_the_one_shown(bench):
    session = bench(trial("after: go, wait: 100 ms, set: {target: = target + 30}"))
    row = session.reach(direction=110)
    assert (row["target_deg"], row["hand_angle_deg"], row["task_error_deg"]) == approx(
        (90, 20, -10)
    )
    session.until("go_shown")
    assert session.seen("target")[-1][1].x == approx(0)  # the next trial starts as scheduled


def test_later_events_overrule_earlier_ones_only_while_they_last(bench):
    session = bench(
        trial(
            "name: a, after: go, wait: 40 ms, until: c, set: {target_color: red}",
            "name: b, after: a, wait: 40 ms, for: 40 ms, set: {target_color: lime}",
            "name: c, after: b, wait: 80 ms, set: {target_radius: 1 cm}",
        )
    )
    session.reach()
    colors = [item.color for _, item, _ in session.seen("target")][:10]
    usual, red, lime = "#56b4e9", "#ff0000", "#00ff00"
    assert colors == [usual] * 2 + [red] * 2 + [lime] * 2 + [red] * 2 + [usual] * 2


def test_an_event_that_does_not_fire_has_no_time_and_sets_off_nothing(bench):
    events = ("name: a, after: go, when: = trial == 2", f"name: b, after: a, wait: 0.1 s, {CROSS}")
    session = bench(trial(*events))
    first, second = session.reach(), session.reach()
    assert (first["a_s"], first["b_s"]) == (None, None)
    assert second["b_s"] - second["go_s"] == approx(0.1, abs=HALF_FRAME)


def test_a_target_that_moves_follows_an_anchor_and_counts_from_its_first_flip(write):
    event = "name: run, after: go, set: {target_position: [= 0.04 * t, 10 cm]}"
    data = rig.dry_run(write(trial(event)), seed=1)
    row, samples = data.trials.iloc[0], data.samples.query("trial == 1 and moving_1_visible == 1")
    assert len(samples) > 100
    assert list(samples.moving_1_x_m) == approx(list(0.04 * (samples.t_s - row.run_s)))


@pytest.mark.parametrize("frame", ["start", "rig"])
def test_a_shape_follows_the_hand_until_it_is_frozen(write, frame):
    event = "after: go, freeze_at: movement_end, show: {position: [= hand_x + 1 * cm, = hand_y]}"
    more = f"start: [3 cm, -2 cm], frame: {frame}, ends_by: time, end_time: 60 ms"
    data = rig.dry_run(write(trial(event, more=more)), learner="state-space", seed=1)
    samples = data.samples.query("trial == 1 and moving_1_visible == 1")
    during = samples[samples.t_s <= data.trials.movement_end_s[0]]
    assert len(during) > 10
    assert list(during.moving_1_x_m) == approx(list(during.hand_x_m + 0.01))
    assert list(during.moving_1_y_m) == approx(list(during.hand_y_m))
    after = samples[samples.t_s > data.trials.movement_end_s[0] + 0.01]
    assert after.moving_1_y_m.nunique() == 1 < after.hand_y_m.nunique()


def test_a_paradigm_s_own_hand_x_keeps_its_meaning(bench):
    session = bench(
        "let: {hand_x: 4 cm}\n" + trial("after: go, show: {position: [= hand_x, 0 cm]}")
    )
    session.reach()
    assert {item.x for _, item, _ in session.seen("scenery")} == {0.04}


def test_a_size_that_grows_is_drawn_anew_at_most_once_a_frame(bench):
    session = bench(trial("after: go, set: {target_radius: = 5 * mm + 0.01 * t}"))
    session.until("go_shown")
    first = session.stage.scene.number
    session.wait(0.4)
    assert 16 <= session.stage.scene.number - first <= 20
    assert session.seen("target")[-1][1].width == approx(2 * (0.005 + 0.004), abs=0.001)


def test_a_marker_is_sent_once_and_takes_the_time_that_its_output_tells(bench):
    session = bench(trial("name: pulse, at_radius: 3 cm, marker: {tms: 1, eeg: = 10 + trial}"))
    session.until("go_shown")
    session.move(90, 0.04, 0.1)
    (sent,) = session.events("send_marker")
    assert sent.value == {"event": "event:pulse", "codes": {"tms": 1, "eeg": 11}}
    session.step(Signal("marker", {"event": "event:pulse"}, sent.t_s + 0.0007))
    session.move(90, 0.02, 0.05)  # back, and past the radius again
    session.move(90, 0.12, 0.1)
    session.until("trial_end")
    assert len(session.events("send_marker")) == 1
    assert session.rows[0]["pulse_s"] == sent.t_s + 0.0007


def test_a_marker_that_failed_has_no_time(bench):
    session = bench(trial("name: pulse, after: go, wait: 50 ms, marker: 1"))
    session.until("send_marker")
    assert session.t - 0.005 - session.events("go_shown")[0].at_s == approx(0.05, abs=0.005)
    session.step(Signal("marker_failed", {"event": "event:pulse"}, session.t))
    session.move(90, 0.12, 0.2)
    session.until("trial_end")
    assert session.rows[0]["pulse_s"] is None


def test_a_marker_waits_for_the_flip_of_what_it_marks(bench):
    session = bench(trial(f"name: x, after: movement_start, marker: 4, {CROSS}"))
    row = session.reach()
    (sent,) = session.events("send_marker")
    assert sent.at_s == row["x_s"] <= sent.t_s


def test_a_marker_at_the_movement_s_end_is_sent_though_the_attempt_ends_there(bench):
    session = bench(trial("after: movement_end, marker: 4", more="feedback_time: 0 s"))
    session.reach()
    assert len(session.events("send_marker")) == 1


def test_no_marker_is_sent_once_an_attempt_is_interrupted_or_a_hold_broken_off(bench):
    session = bench(
        trial("after: hold, wait: 300 ms, marker: 1", "after: go, wait: 1 s, marker: 2")
    )
    session.wait(0.2)
    session.hand = 0.03, 0
    session.wait(0.5)
    assert not session.events("send_marker")
    session.hand = 0, 0
    session.until("go_shown")
    session.send("device", "lost")
    session.wait(2)
    assert [event.value["codes"] for event in session.events("send_marker")] == [{"": 1}]


def test_a_sound_takes_the_time_of_its_onset(bench):
    session = bench(trial("name: tone, after: go, wait: 100 ms, sound: high"))
    session.until("trial_event")
    scene = session.stage.scene
    assert scene.sounds == ("high",)
    session.step(Signal("sound_onset", {"sound": "high", "scene": scene.number}, 7.25))
    session.move(90, 0.12, 0.2)
    session.until("trial_end")
    assert session.rows[0]["tone_s"] == 7.25


def test_a_region_ends_the_attempt_with_an_outcome_that_others_can_name(bench):
    wall = "regions: [{name: wall, shape: rect, position: [0 cm, 5 cm], width: 2 cm, height: 1 cm}]"
    more = f"{wall}, repeat_on: [crash], messages: {{crash: You hit the wall}}"
    session = bench(trial("name: hit, entering: wall, end: crash", more=more))
    crashed = session.reach()
    assert "You hit the wall" in [item.text for _, item, _ in session.seen("message")]
    clear = session.reach(direction=60)
    assert [crashed[name] for name in ("outcome", "crash", "counted")] == ["crash", 1, 0]
    assert [clear[name] for name in ("outcome", "crash", "trial", "hit_s")] == ["ok", 0, 1, None]


def test_leaving_a_region_and_reaching_a_target_set_off_events(bench):
    more = (
        "regions: [{name: near, radius: 2 cm}], visit: in_order, targets: ["
        "{name: a, position: [0 cm, 5 cm]}, {name: b, position: [0 cm, 10 cm]}]"
    )
    events = ("name: out, leaving: near", "name: lit, reaching: a, set: {targets.b.color: red}")
    session = bench(trial(*events, more=more))
    row = session.reach()
    assert row["out_s"] - row["movement_start_s"] == approx(0.03)  # 1.5 cm at 0.5 m/s
    red = [t for t, item, _ in session.seen("target") if item.color == "#ff0000"]
    assert red[0] == row["lit_s"] == approx(row["a_reached_s"] + 0.01, abs=HALF_FRAME)


def test_an_attempt_can_end_as_ok_with_no_movement(dry):
    rows = dry(trial("after: go, wait: 100 ms, end: ok"))
    assert rows[["outcome", "missed", "counted"]].values.tolist() == [["ok", 1, 1]] * 2


def test_an_event_after_the_movement_reads_its_results_and_skips_a_miss(bench):
    event = f"name: x, after: feedback, when: = hand_angle_deg > 5, {CROSS}"
    session = bench(trial(event, more="timeout: 1 s"))
    session.until("trial_end")
    rows = [session.rows[0], session.reach(100), session.reach(80)]
    assert [row["x_s"] is not None for row in rows] == [False, True, False]


def test_draws_within_events_are_the_same_after_a_resume(bench):
    text = trial("name: x, after: go, wait: {cycle: [20 ms, 60 ms]}, " + CROSS)
    session = bench(text)
    session.reach()
    row = session.resumed().reach()
    assert row["x_s"] - row["go_s"] == approx(0.06)


def test_looks_that_an_event_has_set_do_not_outlast_the_attempt(bench):
    session = bench(trial("after: go, set: {background: navy, text: Now}"))
    session.reach()
    assert "Now" in [item.text for _, item, _ in session.seen("message")]
    assert session.stage.scene.background == "#000000"
    assert all(item.text != "Now" for item in session.stage.scene.items)


def test_scenery_keeps_to_its_phases(bench):
    session = bench("scenery: [{shape: cross, during: [move]}, {shape: box}]")
    row = session.reach()
    assert crosses(session)[0] - row["movement_start_s"] == approx(0.0125, abs=0.0125)
    assert crosses(session)[-1] - row["movement_end_s"] == approx(-0.005, abs=0.0125)


def test_tracking_takes_a_rotation_in_mid_trial(bench):
    more = "task: track, duration: 1 s, input_y: 0 cm"
    session = bench(trial("name: turn, after: go, wait: 400 ms, set: {rotation: 90}", more=more))
    session.hand = 0.01, 0
    session.until("trial_end")
    turned = [t for t, _, tick in session.seen("cursor") if tick.cursor_y_m == approx(0.01)]
    assert turned[0] == session.rows[0]["turn_s"] == approx(session.rows[0]["go_s"] + 0.4)
    assert all(
        hypot(tick.cursor_x_m, tick.cursor_y_m) == approx(0.01)
        for *_, tick in session.seen("cursor")
    )


def test_a_lab_s_task_has_events_and_moments_of_its_own(write, bench):
    write(
        """
        from rig.engine.task import Task

        class Wait(Task):
            moments = ("halfway",)

            def first(self):
                return self.waiting

            def items(self):
                return []

            def waiting(self):
                while not self.may_begin():
                    yield 0.0
                self.begin()
                self.go(self.ask)
                for tick in range(100):
                    if tick == 50:
                        self.log_moment("halfway")
                    yield 0.0
                self.finish()
                return self.feedback
        """,
        "own.py",
    )
    text = "tasks: {own: own.py:Wait}\n" + trial(
        f"name: x, after: halfway, {CROSS}", more="task: own"
    )
    session = bench(text)
    session.until("trial_end")
    assert session.rows[0]["x_s"] == crosses(session)[0]
    assert crosses(session)[0] - session.events("halfway")[0].t_s == approx(0.01, abs=0.01)


TWO = "targets: [{name: a, direction: 45}, {name: b, direction: 135}]"
FAR_WALL = "shape: rect, position: [0 cm, 12 cm], width: 30 cm, height: 1 cm"
FAR_LINE = "shape: line, from: [-9 cm, 12 cm], to: [9 cm, 12 cm], width: 1 cm"


TURNS, KS = "rotation: {shuffle: [0, 30, = 2 * 20]}", "each: {k: {cycle: [1, 2]}}"
TWICE = "\n    trials: 2"
FAR_IN_TURN = "position: [0 cm, {cycle: [20 cm, = 30 * cm]}], radius: 1 cm"
FAR_ANYWHERE = "distance: 20 cm, direction: {uniform: [0, 360]}, radius: 1 cm"


def region(fields):
    return f"regions: [{{name: r, {fields}}}]"


@pytest.mark.parametrize(
    "more", ["gain: 1.3", "shift: [0 cm, 2 cm]", "distance: {cycle: [12 cm, 10 cm]}"]
)
def test_a_far_region_stands_if_the_cursor_can_get_there(write, more):
    text = trial("name: x, entering: r", more=f"{region(FAR_WALL)}, {more}")
    assert rig.dry_run(write(text), learner="state-space", seed=1).trials.x_s[0] > 0


@pytest.mark.parametrize(
    ("event", "more", "words"),
    [
        ("sound: beep", "", "no trigger"),
        ("after: go, at_radius: 2 cm, sound: beep", "", "two triggers"),
        ("after: go", "", "does nothing"),
        ("after: movment_start, sound: beep", "", "Did you mean 'movement_start'"),
        ("after: movement_start, sound: beep", "task: track", "has no moment"),
        ("name: x, after: x", "", "circle"),
        ("name: first, after: go", "", "Two events are called 'first'"),
        ("name: go, after: hold", "", "a moment of every trial"),
        ("name: onset, after: go", "", "'onset_s', which is a built-in column"),
        ("name: x, after: go", "each: {x_s: 1}", "a named value"),
        ("name: a_reached, after: go", TWO, "'a_reached_s'"),
        ("at_radius: 11 cm, sound: beep", "", "movement ends before 11 cm"),
        ("after: feedback, wait: 600 ms, sound: beep", "", "too late"),
        ("after: first, wait: 6 s, sound: beep", "", "too late"),
        ("after: go, when: false, sound: beep", "", "never fire"),
        ("after: go, when: = 1 > 2, sound: beep", "", "false on every trial"),
        ("after: go, when: = trial > 8, sound: beep", "trials: 8", "false on every trial"),
        ("after: go, when: = block_trial == 0, sound: beep", "block: a", "false on every trial"),
        ("after: go, when: = rotation > 40, sound: beep", TURNS, "false on every trial"),
        ("after: go, when: = k > 1 and k < 2, sound: beep", KS + TWICE, "false on every trial"),
        (
            "after: feedback, when: = k > 2 and on_target, sound: beep",
            KS + TWICE,
            "false on every trial",
        ),
        ("entering: r, sound: beep", region("radius: 1 cm, when: = trial > 1"), "leaves out"),
        (
            "entering: r, sound: beep",
            region("distance: = 2 * distance, radius: 1 cm"),
            "ends before",
        ),
        ("entering: r, sound: beep", region(FAR_IN_TURN) + TWICE, "ends before 'r'"),
        ("entering: r, sound: beep", region(FAR_ANYWHERE), "ends before 'r'"),
        ("after: feedback, end: oops", "", "outcome is known"),
        ("entering: wall, sound: beep", "", "nothing called 'wall'"),
        ("entering: r, sound: beep", region("radius: 1 cm, when: false"), "leaves out the region"),
        ("entering: r, sound: beep", region("distance: 12 cm, radius: 1 cm"), "ends before 'r'"),
        ("leaving: r, sound: beep", region(FAR_WALL), "ends before 'r'"),
        ("entering: r, sound: beep", region(FAR_LINE), "ends before 'r'"),
        ("reaching: b, sound: beep", TWO + "\n    visit: [a]", "leaves out the target 'b'"),
        ("after: go, set: {shift: [= hand_x, 0 cm]}", "", "'hand_x' is not known"),
        ("after: go, show: {angle: = hand_x}", "", "wrong unit"),
        ("reaching: c, sound: beep", TWO, "nothing called 'c'"),
        ("after: go, set: {targets.c.color: red}", TWO, "nothing called 'c'"),
        ("after: go, set: {targets.a.colour: red}", TWO, "Did you mean 'color'"),
        ("after: go, set: {timeout: 1 s}", "", "'timeout' cannot change"),
        ("after: go, set: {rotaton: 1}", "", "Did you mean 'rotation'"),
        ("after: go, set: {distance: = 30 * ms}", "", "wrong unit"),
        ("after: go, set: {gain: = 1 / (trial - 1)}", "", "divides by zero"),
        ("after: go, for: 1 s, sound: beep", "", "neither"),
        (f"after: go, until: go, {CROSS}", "", "over as it begins"),
        (f"after: go, until: later, {CROSS}", "", "no moment or event 'later'"),
        ("after: go, wait: = t, sound: beep", "", "'t' is not known"),
        ("after: go, when: = hand_angle_deg > 0, sound: beep", "", "until the movement has ended"),
        ("after: go, end: on_target", "", "cannot be an outcome"),
        ("after: go, end: chosen", TWO, "cannot be an outcome"),
        ("after: go, set: {target_position: [150 cm, 0 cm]}", "", "off any screen"),
        ("after: go, marker: 0", "", "from 1"),
        ("after: go, show: {shape: ring, coherence: 0.5}", "", "needs 'shape: moving_dots'"),
    ],
)
def test_a_mistake_is_refused_at_its_line(write, event, more, words):
    events = f"  - events:\n    - {{name: first, after: go}}\n    - {{{event}}}\n"
    text = f"schedule:\n{events}    {more}\n"
    with pytest.raises(rig.InputError, match=words) as caught:
        rig.check(write(text))
    assert caught.value.place.line == 4


@pytest.mark.parametrize(
    ("top", "when", "more"),
    [
        ("", "trial == 2", ""),
        ("", "rotation == 40", TURNS),
        ("", "k == 2 and trial == 1", KS),
        ("", "hand_angle_deg > 170", ""),
        ("", "total_score > 1e6", "score: 1"),
        ("", "chance(0.001)", ""),
        ("", "attempt > 3", ""),
        ("", "timeout == 1", ""),
        ("", "len(past('rewarded')) > 5", ""),
        ("", "distance > 11 * cm", "target_position: [0 cm, 12 cm]"),
        ("", "rotation > 44", "rotation: {uniform: [0, 45]}"),
        ("let: {n: 0}", "n > 1", "each: {n: = n + 1}"),
        ("let: {beeps: false}", "beeps", ""),  # the experimenter may set it
        ("days: 3\nfactors: {g: [a, b]}", "day == 3 and g == 'b'", ""),
    ],
)
def test_a_condition_that_may_be_true_stands(write, top, when, more):
    event = f'after: feedback, when: "= {when}", sound: beep'
    assert rig.check(write(f"{top}\n{trial(event, more=more)}")).sessions


@pytest.mark.parametrize("far", ["= 5 * cm * trial", "{ramp: [20 cm, 5 cm]}", "= 20 * cm / trial"])
def test_a_computed_region_that_some_trial_reaches_stands(write, far):
    more = region(f"distance: {far}, radius: 1 cm")
    assert rig.check(write(trial("entering: r, sound: beep", more=more))).sessions


def test_a_variant_may_be_too_short_for_an_event_of_its_base(write):
    events = "[{after: go, when: = trial > 8, sound: beep}]"
    write(f"defaults: {{events: {events}}}\nschedule: [{{trials: 10}}]", "base.yaml")
    assert rig.check(write("extends: base.yaml\nschedule: [{trials: 2}]")).sessions


def test_a_computed_region_off_any_screen_is_refused_at_its_line(write):
    text = f"schedule:\n  - ends_by: stop\n    {region('distance: = 15 * distance, radius: 1 cm')}"
    with pytest.raises(rig.InputError, match="'r' lies off any screen") as caught:
        rig.check(write(text))
    assert caught.value.place.line == 3


def test_scenery_for_an_unknown_phase_is_refused(write):
    with pytest.raises(rig.InputError, match="Did you mean 'move'"):
        rig.check(write("schedule: [{scenery: [{radius: = 1 * cm, during: moving}]}]"))


def test_an_event_stands_if_some_trials_can_fire_it(write):
    text = trial("at_radius: 9 cm, sound: beep", more="distance: {cycle: [6 cm, 10 cm]}")
    assert rig.check(write(text)).sessions


def test_a_paradigm_s_own_events_and_ask_keep_their_meaning(dry):
    rows = dry("let: {events: 3, ask: 20}\nschedule: [{trials: = events, rotation: = ask}]")
    assert rows[["events", "ask", "rotation_deg"]].values.tolist() == [[3, 20, 20]] * 3
