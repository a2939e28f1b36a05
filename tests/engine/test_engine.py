"""Pauses, stalls, clocks, the experimenter's commands and resuming."""

import pytest
from pytest import approx

from rig.engine.records import Signal
from rig.store.rows import trial_rows


def table(events, *names):
    return [tuple(row[name] for name in names) for row in trial_rows(events)]


def test_a_reach_during_a_break_counts_for_nothing(bench):
    rig = bench("schedule: [{pause: 6 s, text: Rest}, {pause: key}, {timeout: 1 s}]")
    for _ in range(3):
        rig.move(0, 0.15, 0.3)
        rig.move(0, 0, 0.3)
        rig.wait(2.4)
    assert not rig.events("trial_start")
    texts = [item.text for _, item, _ in rig.seen("message")]
    assert list(dict.fromkeys(texts))[:7] == ["Rest", *(f"0:0{n}" for n in range(6, 0, -1))]
    assert texts.count("Rest") == 6 * 50
    rig.send("key", "space")
    assert (rig.reach(90)["hand_angle_deg"], rig.rows[0]["attempt"]) == (0, 1)


def stall_ticks(rig):
    rig.count += 12


def stall_frames(rig):
    rig.flipping = False
    rig.wait(0.06)
    rig.flipping = True


def lose_device(rig):
    rig.send("device", "lost")
    rig.wait(3)
    assert "device" in rig.seen("message")[-1][1].text and len(rig.events("go")) <= 1
    rig.send("device", "ok")


@pytest.mark.parametrize("fault", [stall_ticks, stall_frames, lose_device])
def test_the_rig_s_fault_repeats_the_trial_only_during_the_movement(bench, fault):
    rig = bench("repeat_on: [], max_attempts: 1")
    rig.wait(0.1)
    fault(rig)
    rig.until("go_shown")
    rig.move(90, 0.03, 0.1)
    rig.hand = 0.0, 0.0
    fault(rig)
    rig.step()
    rig.reach(90)
    assert table(rig.stage.events, "trial", "attempt", "outcome", "counted") == [
        (1, 1, "interrupted", 0),
        (1, 2, "ok", 1),
    ]
    assert (rig.rows[1]["max_tick_gap_s"], rig.rows[1]["max_frame_gap_s"]) == approx((0.005, 0.02))


def test_a_rig_that_keeps_stalling_stops_the_session(bench):
    rig = bench("hold: 0 s")
    for _ in range(25):
        rig.until("go_shown")
        stall_ticks(rig)
    rig.until("session_end")
    assert (rig.engine.status, len(rig.rows)) == ("failed", 25)


def test_feedback_that_a_dead_display_did_not_show_is_not_counted(bench):
    rig = bench("score: 5")
    rig.until("go_shown")
    rig.move(90, 0.12, 0.2)
    rig.hand = 0.0, 0.0
    rig.send("display", "lost")
    rig.reach(90)
    assert table(rig.stage.events, "outcome", "total_score") == [("interrupted", None), ("ok", 5)]


def test_an_expression_that_fails_ends_the_session_and_says_where(bench):
    rig = bench("schedule:\n  - {}\n  - {rotation: = 1 / (trial - 2)}")
    rig.reach(90)
    rig.until("session_end")
    assert rig.engine.status == "failed" and len(rig.rows) == 1
    assert "line 3, rotation" in rig.events("session_end")[0].value["why"]


SCANNER = """
    defaults: {period: {cycle: [2010 ms, 3 s]}, timeout: 10 s}
    schedule:
      - {pause: trigger}
      - {pause: 4 s}
      - {block: run, trials: 6}
      - {pause: key}
      - {block: after, period: off}
"""
ONSETS = [4, 6.01, 9.01, 11.02, 14.02, 16.03]


def test_a_scanner_run_keeps_time_whatever_the_participant_does(bench):
    rig = bench(SCANNER)
    rig.wait(1)
    rig.step(Signal("trigger", None, 0.9987))
    rig.reach(90)
    rig.send("trigger")
    rig.send("command", "pause")
    rig.until("trial_end")  # never moves
    rig.hand = 0.0, 0.05
    rig.until("trial_end")  # is away at the onset
    rig.hand = 0.0, 0.0
    rig.until("go_shown")
    stall_ticks(rig)
    rig.step()
    rig.reach(90)
    rig.reach(90)
    assert table(rig.stage.events, "trial", "outcome", "missed", "counted") == [
        (1, "ok", 0, 1),
        (2, "timeout", 1, 1),
        (3, "too_early", 1, 1),
        (4, "interrupted", 1, 1),
        (5, "ok", 0, 1),
        (6, "ok", 0, 1),
    ]
    assert [row["due_s"] for row in rig.rows] == approx([0.9987 + t for t in ONSETS])
    shown = [row for row in rig.rows if row["onset_s"]]
    assert len(shown) == 5 and all(abs(row["onset_s"] - row["due_s"]) <= 0.0135 for row in shown)
    assert len(rig.events("trigger")) == 2 and not rig.events("paused")
    rig.until("paused")


def test_a_resumed_scanner_run_starts_again_on_a_new_trigger(bench):
    first = bench(SCANNER)
    first.wait(0.1)
    first.send("trigger")
    first.reach(90)
    first.reach(90)
    rig = first.resumed()
    rig.wait(10)
    assert not rig.events("trial_start")
    pulse = rig.t
    rig.send("trigger")
    for _ in range(6):
        rig.reach(90)
    assert [row["due_s"] - pulse for row in rig.rows] == approx(ONSETS)
    rows = table(first.stage.events + rig.stage.events, "trial", "attempt", "counted")
    assert rows[:5] == [(1, 1, 0), (2, 1, 0), (1, 2, 1), (2, 2, 1), (3, 1, 1)]


def test_at_counts_from_a_block_s_end_and_logs_lateness(bench):
    rig = bench("""
        schedule:
          - {block: training}
          - {at: 5 s, after: training}
          - {at: 1 s, after: training, period: 2 s, trials: 2}
    """)
    training, on_time, late, next_one = (rig.reach(90) for _ in range(4))
    assert on_time["onset_s"] - training["end_s"] == approx(5, abs=0.0135)
    assert late["lateness_s"] == approx(late["onset_s"] - training["end_s"] - 1)
    assert late["lateness_s"] > 4
    assert next_one["onset_s"] - late["onset_s"] == approx(2)


BLOCKS = """
    defaults: {score: 1, target: {cycle: [80, 90, 100]}}
    schedule: [{block: a, trials: 3}, {block: b, trials: 3}]
"""


def test_a_pause_waits_for_the_trial_s_end(bench):
    rig = bench(BLOCKS)
    rig.until("go_shown")
    rig.send("command", "pause")
    rig.move(80, 0.12, 0.2)
    rig.move(0, 0, 0.2)
    rig.wait(8)
    assert table(rig.stage.events, "outcome") == [("ok",)] and len(rig.events("go")) == 1
    rig.send("command", "continue")
    rig.wait(0.2)
    rig.send("command", "pause")  # before the go cue: at once, and no attempt is used
    rig.wait(8)
    rig.send("command", "continue")
    assert (rig.reach(90)["trial"], rig.rows[-1]["attempt"]) == (2, 1)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("repeat", [("a", 2, 90, 2, 2), ("a", 3, 100, 3, 3)]),
        ("skip_block", [("b", 1, 100, 3, 3), ("b", 2, 80, 4, 4)]),
        ("restart_block", [("a", 1, 100, 3, 3), ("a", 2, 80, 4, 4)]),
    ],
)
@pytest.mark.parametrize("resume", [False, True])
def test_commands_after_the_second_trial(bench, command, expected, resume):
    rig = bench(BLOCKS)
    rig.reach(90)
    rig.reach(90)
    rig.wait(0.2)
    rig.send("command", command)
    rig.wait(0.1)
    assert [row["counted"] for row in trial_rows(rig.stage.events)] == [1, command != "repeat"]
    rig = rig.resumed() if resume else rig
    names = "block", "block_trial", "target_deg", "trial", "total_score"
    assert [tuple(row[n] for n in names) for row in (rig.reach(90), rig.reach(90))] == expected


@pytest.mark.parametrize(("command", "then"), [("repeat", ("a", 2)), ("skip_block", ("b", 3))])
def test_a_command_given_while_paused_outlives_a_stop(bench, command, then):
    rig = bench(BLOCKS)
    rig.reach(90)
    rig.reach(90)
    for each in ("pause", command, "stop"):
        rig.send("command", each)
        rig.wait(0.1)
    row = rig.resumed().reach(90)
    assert (row["block"], row["trial"]) == then


@pytest.mark.parametrize(
    ("radius", "rows"), [(None, []), (0.05, [("interrupted", 0)]), (0.12, [("ok", 1)])]
)
def test_a_stop_keeps_what_was_measured(bench, radius, rows):
    rig = bench(BLOCKS)
    rig.wait(0.2)
    if radius:
        rig.until("go_shown")
        rig.move(80, radius, 0.2)
    rig.send("command", "stop")
    rig.wait(0.015)
    assert (rig.engine.status, table(rig.stage.events, "outcome", "counted")) == ("stopped", rows)


def test_a_stop_after_the_last_trial_leaves_the_session_complete(bench):
    rig = bench("schedule: [{}, {pause: key, text: Thank you}]")
    rig.reach(90)
    rig.wait(1)
    rig.send("command", "stop")
    rig.wait(0.015)
    assert rig.engine.status == "complete"


@pytest.mark.parametrize("after_s", [0, 1])
def test_an_encoder_is_homed_before_the_scanner_may_start(bench, after_s):
    rig = bench(SCANNER)
    rig.wait(after_s)
    rig.send("device", "unhomed")
    rig.wait(0.1)
    rig.send("trigger")
    rig.wait(6)
    assert "home position" in rig.seen("message")[-1][1].text and not rig.events("pause_end")
    rig.send("device", "ok")
    rig.wait(0.1)
    pulse = rig.t
    rig.send("trigger")
    assert rig.reach(90)["due_s"] == approx(pulse + 4)


def test_a_device_lost_before_the_go_cue_cannot_give_a_movement(bench):
    rig = bench("go_delay: 500 ms")
    rig.until("target_on")
    rig.send("device", "lost")
    rig.wait(1)
    rig.hand = 0.03, 0.12
    rig.send("device", "ok")
    rig.wait(1)
    assert table(rig.stage.events, "outcome", "counted") == [("interrupted", 0)]


def test_a_block_that_the_rest_needs_is_not_skipped(bench):
    rig = bench("""
        schedule: [{block: a}, {rotation: '= mean(past("hand_angle_deg", block="a"))'}]
    """)
    rig.wait(0.1)
    rig.send("command", "skip_block")
    assert [rig.reach(95)["rotation_deg"] for _ in range(2)] == approx([0, 5])
    assert "needs this block" in rig.events("command_refused")[0].value


@pytest.mark.parametrize("wait", ["key", "experimenter"])
def test_a_wait_for_a_person_ends_a_scanner_run(bench, wait):
    rig = bench(
        f"schedule: [{{pause: trigger}}, {{period: 2 s}}, {{pause: {wait}}}, {{period: 2 s}}]"
    )
    rig.wait(0.1)
    rig.send("trigger")
    rig.reach(90)
    rig.wait(20)
    rig.send(*(("key", "space") if wait == "key" else ("command", "continue")))
    rig.until("trial_end")
    in_run, after = rig.rows
    assert in_run["trigger_s"] is not None and after["trigger_s"] is None


def test_a_finished_scanner_run_is_not_taken_back(bench):
    rig = bench(SCANNER)
    rig.wait(0.1)
    rig.send("trigger")
    rig.wait(22)
    rig.send("command", "repeat")
    rig.wait(1)
    assert table(rig.stage.events, "counted") == [(1,)] * 6


def test_a_pause_during_a_rest_does_not_change_its_length(bench):
    rig = bench("schedule: [{pause: 6 s}, {}]")
    for command in ("pause", "continue"):
        rig.wait(2)
        rig.send("command", command)
    rig.until("trial_start")
    assert rig.t == approx(6, abs=0.05)


def test_a_wait_that_reads_another_is_drawn_again_with_it(bench):
    rig = bench("timeout: 0.1 s, go_delay: = 2 * s - hold, hold: {uniform: [0.2 s, 1 s]}")
    for _ in range(3):
        rig.until("trial_end")
    assert len({row["hold_s"] for row in rig.rows}) == 3
    assert all(abs(row["hold_s"] + row["go_delay_s"] - 2) < 1e-9 for row in rig.rows)


@pytest.mark.parametrize(
    ("reward", "rewarded"), [("= off if trial == 1 else true", None), ("= hand_angle_deg > 0", 0)]
)
def test_a_miss_is_unrewarded_only_if_a_reward_was_on_offer(bench, reward, rewarded):
    rig = bench(f"timeout: 0.1 s, repeat_on: [], reward: {reward}")
    rig.until("trial_end")
    assert rig.rows[0]["rewarded"] == rewarded
