import msgspec
import numpy as np
import pytest

from rig.report.flags import session_flags
from rig.report.one_session import session_page
from rig.report.results import read_results
from rig.report.whole_study import study_page
from rig.store.folder import Folder
from rig.store.pool import Pool
from rig.store.segments import JournalPiece
from rig.store.tables import Tables
from tests.study.lab import session


def paragraph(folder):
    return session_page(Tables(folder)).sections[-1].text


def test_it_tells_what_was_met_from_the_sessions_own_copy(write, tmp_path):
    path = write("""
        factors: {direction: [1, -1]}
        defaults: {distance: 12 cm, measure_at: 4 cm, target: {cycle: [45, 135]}, hold: 200 ms,
                   target_radius: 3 mm, gain: 1.5, movement_time: [100 ms, 600 ms]}
        schedule:
          - {block: skipped, when: = direction == 1, mirror: 90}
          - {block: turn, trials: 4, rotation: = 20 * direction, reward_zone: [-25, 5]}
          - {block: probe, trials: 2, clamp: {cycle: [7, off]}, feedback: endpoint}
    """)
    folder = session(path, tmp_path / "s", "P1", "direction=-1", simulated=True)
    path.unlink()
    text = paragraph(folder)
    for fact in (
        "1 simulated participant",
        "target (6 mm wide) 12 cm away, in a direction of 45 or 135°",
        "at the start for 200 ms",
        "measured at 4 cm from the start",
        "shown during the movement on 4 trials and shown only at the movement's end on 2 trials",
        "movement time was 100 to 600 ms",
        "4 “turn” trials (cursor rotated by −20°, cursor gain of 1.5, a reward zone of −25 to 5°)",
        "2 “probe” trials (cursor gain of 1.5; on some trials, cursor clamped at 7° from",
        "Reward could be earned on 4 trials, and was on 4.",
        "virtual clock",
    ):
        assert fact in text
    for untrue in ("mirror", "skipped", "Hz", "PsychoPy", "tracking", "reported", "delayed"):
        assert untrue not in text


def test_it_tells_of_reports_brief_targets_and_delayed_feedback(write, tmp_path):
    path = write("""
        defaults: {target_time: 150 ms}
        schedule:
          - {block: plain, trials: 2}
          - {block: aiming, trials: 2, report: before, report_by: pointer}
          - {block: late, trials: 2, feedback: endpoint, feedback_delay: 1.5 s}
    """)
    text = paragraph(session(path, tmp_path / "s", "P1", simulated=True))
    for fact in (
        "On some trials, participants reported where they would aim, before the reach, by clicking",
        "2 “plain” trials; 2 “aiming” trials (a reported direction); 2 “late” trials.",
        "shown for only 150 ms at a time.",
        "delayed until 1500 ms after the movement's end on some trials.",
    ):
        assert fact in text


def test_an_order_is_claimed_only_if_everyone_had_it(write, tmp_path):
    path = write("""
        let: {first: a}
        schedule: [{block: = first}, {block: '= "b" if first == "a" else "a"'}]
    """)
    for first in "ab":
        session(path, tmp_path / "s", f"P{first}", f"first={first}")
    text = study_page(Pool([tmp_path / "s"])).sections[-1].text
    assert "in all:" in text and "order" not in text


def test_groups_that_met_different_things_are_described_apart(write, tmp_path):
    path = write("""
        factors: {size: [6, 30], room: [a, b]}
        schedule: [{block: turn, trials: 2, rotation: = size}]
    """)
    for size, room in ((6, "a"), (6, "b"), (30, "a")):
        session(path, tmp_path / "s", f"P{size}{room}", f"size={size}", f"room={room}")
    text = study_page(Pool([tmp_path / "s"])).sections[-1].text
    for size in (6, 30):
        assert (
            f"With size = {size}, a session had 2 “turn” trials (cursor rotated by {size}°)" in text
        )
    assert text.count("Reaches went") == 1 and "30 (n = 1) or 6 (n = 2)" in text


def test_a_report_runs_none_of_the_paradigms_code(write, tmp_path, reachrig):
    write(
        """
        from pathlib import Path
        from rig.engine.reach import Reach
        Path("ran").touch()
        class Mine(Reach):
            pass
        """,
        "mine.py",
    )
    write("tasks: {mine: 'mine.py:Mine'}\nschedule: [{trials: 2, task: mine, rotation: 5}]")
    reachrig("dry-run", "paradigm.yaml", "--allow-code", "--seed", 1)
    (tmp_path / "ran").unlink()
    reachrig("report", "sessions")
    assert "cursor rotated by 5°" in (tmp_path / "report" / "report.html").read_text("utf-8")
    assert not (tmp_path / "ran").exists()


def test_timing_is_what_the_journal_holds(write, tmp_path):
    """Ten seconds at 100 Hz with one 40 ms stall, and at 50 Hz with 25 frames in a row lost."""
    folder = Folder(session(write("schedule: [{trials: 2}]"), tmp_path / "s", "P1").path)
    tables = Tables(folder)
    own = tables.journals_for_report[0]
    ticks = np.zeros(998, own.ticks.dtype)
    ticks["t_s"] = np.delete(np.arange(1001) / 100, [900, 901, 902])
    shown = np.delete(np.arange(501) / 50, range(400, 425))
    flips = np.zeros(len(shown), own.flips.dtype)
    flips["flip_s"], flips["reading_s"] = shown, shown - 0.003
    rates = {"tick_s": 0.01, "frame_s": 0.02}
    header = msgspec.structs.replace(own.header, **rates)
    streams = own.streams | {"ticks": ticks, "flips": flips}
    tables.journals_for_report = [JournalPiece(header, streams, own.events, b"")]
    screen = {"vsync": True, "size_estimated": True, "flip_timing": "swap"}
    latency = {"flip_to_light_s": 0.0123, "hand_to_light_s": 0.0204}
    folder.info["segments"][0]["latency"] = latency
    folder.info["segments"][0] |= {"rig": "bench", "screen": screen, "ticks": 998, **rates}
    folder.update()
    text = session_page(tables).sections[-1].text
    for fact in (
        "sampled at 100 Hz (99.70 Hz achieved",
        "1 of 998 samples were late",
        "ran at 50.0 Hz, and dropped 25 of 501 frames",
        "a median of 3.0 ms before",
        "size was estimated",
        "Flip times are the refreshes at which the graphics driver finished each swap",
        "lit 12.3 ms after a flip, and the delay from hand to light was 20.4 ms.",
    ):
        assert fact in text
    record = read_results(tables)
    assert record.quality.longest_tick_s == pytest.approx(0.04)
    assert "25 of 501 frames were dropped (5.0%)." in session_flags(record)
