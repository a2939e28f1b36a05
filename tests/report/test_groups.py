import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import rig
from rig.analysis.align import bias
from rig.report import groups
from rig.report.lineup import common_axis
from rig.report.results import cached_results
from rig.report.whole_study import study_page
from rig.store.pool import Pool
from tests.study.lab import session

TURNED = """
factors: {direction: [1, -1]}
analysis: {flip: = direction, baseline: baseline, bin: 2}
schedule:
  - {block: baseline, trials: 2}
  - {block: rotation, trials: 6, rotation: = 30 * direction}
"""


def records_of(out):
    return [cached_results(tables) for tables in Pool([out])]


def whole_curve(records, name="hand_angle_aligned_deg", size=1):
    axis = common_axis([record.rows for record in records], size)
    return groups.curve(records, axis, range(len(records)), name)


def test_counterbalanced_people_add_up_to_the_closed_form_with_a_t_interval(write, tmp_path):
    rates = [0.1, 0.2, 0.3, 0.4]
    for n, rate in enumerate(rates):
        learner = f"state-space:retention=1,rate={rate},noise=0"
        session(write(TURNED), tmp_path / "s", f"P{n}", f"direction={(-1) ** n}", learner=learner)
    each = np.array([-30 * (1 - (1 - rate) ** np.arange(6)) for rate in rates])
    binned = each.reshape(4, 3, 2).mean(axis=2)
    curve = whole_curve(records_of(tmp_path / "s"), size=2)
    low, high = stats.t.interval(0.95, 3, binned.mean(axis=0), stats.sem(binned))
    assert curve.x.tolist() == [1.5, 3.5, 5.5, 7.5]
    assert curve.mean[1:] == pytest.approx(binned.mean(axis=0), abs=1e-3)
    assert curve.margin[1:] == pytest.approx((high - low) / 2, abs=1e-3)
    page = study_page(Pool([tmp_path / "s"]))
    assert "All (n = 4)" in page.html() and "pooled over direction" in page.html()
    assert "direction=-1 (n = 2)" in study_page(Pool([tmp_path / "s"]), ["direction"]).html()


def drawn_means(out, y_label):
    """The line of the only group, in the chart of a study's page that has this label."""
    (section,) = (s for s in study_page(Pool([out])).sections if s.title == "Group curves")
    (chart,) = (chart for chart in section.charts if chart.description.startswith(y_label))
    (line,) = (line for line in chart.axes.lines if line.get_linewidth() == 2)
    return line.get_ydata(), section.caption


def test_opposite_force_fields_add_up_and_do_not_cancel(write, tmp_path):
    path = write("""
        factors: {direction: [1, -1]}
        let: {strength: 15 Ns/m}
        defaults: {ends_by: stop, force: {curl: = strength * direction}}
        analysis: {flip: = direction, bin: 1}
        schedule: [{trials: 3}]
    """)
    for who, direction in (("P1", 1), ("P2", -1)):
        session(path, tmp_path / "s", who, f"direction={direction}")
    errors = rig.load(tmp_path / "s").trials["lateral_error_m"].to_numpy().reshape(2, 3)
    means, caption = drawn_means(tmp_path / "s", "Aligned lateral error")
    assert (errors[0] > 0.005).all() and (errors[1] < -0.005).all()
    assert means == pytest.approx(1000 * (errors[0] - errors[1]) / 2)
    assert "An aligned lateral error" in caption and "aligned angle" not in caption


def test_each_hands_opposite_rotations_add_up_and_do_not_cancel(write, tmp_path):
    path = write("""
        factors: {direction: [1, -1]}
        analysis: {flip: = direction, bin: 1}
        schedule:
          - trials: 4
            left: {start: [-6 cm, 0 cm], rotation: = 30 * direction}
            right: {start: [6 cm, 0 cm], rotation: = -10 * direction}
    """)
    learner = "state-space:retention=1,rate=0.2,noise=0"
    for who, direction in (("P1", 1), ("P2", -1)):
        session(path, tmp_path / "s", who, f"direction={direction}", learner=learner)
    learned = 1 - 0.8 ** np.arange(4)
    for side, rotation in (("left", 30), ("right", -10)):
        means, caption = drawn_means(tmp_path / "s", f"Aligned {side} hand")
        assert means == pytest.approx(-rotation * learned, abs=1e-3)
        assert "An aligned angle" in caption


def test_opposite_reward_zones_are_warned_of_unless_a_flip_aligns_them(write, tmp_path):
    text = """
        let: {side: 1}
        schedule: [{trials: 2, reward_zone: [= 10 * side - 3, = 10 * side + 3]}]
        analysis: %s
    """
    for analysis, warned in (("{bin: 1}", True), ("{flip: = side}", False)):
        out = tmp_path / str(warned)
        for who, side in (("P1", 1), ("P2", -1)):
            session(write(text % analysis), out, who, f"side={side}")
        assert ("opposite ways" in " ".join(study_page(Pool([out])).warnings)) == warned


def test_a_flip_that_suits_only_one_hand_is_warned_of_for_the_other(write, tmp_path):
    path = write("""
        factors: {direction: [1, -1]}
        analysis: {flip: = direction}
        schedule:
          - trials: 2
            left: {start: [-6 cm, 0 cm], rotation: 30}
            right: {start: [6 cm, 0 cm], rotation: = 30 * direction}
    """)
    for who, direction in (("P1", 1), ("P2", -1)):
        session(path, tmp_path / "s", who, f"direction={direction}")
    (warning,) = study_page(Pool([tmp_path / "s"])).warnings
    assert "left_hand_angle" in warning and "right_hand_angle" not in warning


def test_shared_trials_do_not_hide_opposite_pushes(write, tmp_path):
    path = write("""
        factors: {direction: [1, -1], group: [x, y]}
        schedule: [{block: demo, trials: 2, clamp: 45}, {trials: 4, clamp: = 10 * direction}]
    """)
    for who, direction in (("P1", 1), ("P2", -1)):
        session(path, tmp_path / "s", who, f"direction={direction}", "group=x")
    (warning,) = study_page(Pool([tmp_path / "s"]), ["group"]).warnings
    assert "pushed opposite ways" in warning


def test_a_flip_is_trusted_over_a_reward_zone_that_strays(write, tmp_path):
    path = write("""
        factors: {direction: [1, -1]}
        let: {middle: 0}
        analysis: {flip: = direction, windows: {late: 1-3}}
        schedule: [{trials: 3, reward_zone: [= middle - 4, = middle + 4]}]
    """)
    for who, direction, middle in (("P1", 1, 8), ("P2", -1, 3)):
        session(path, tmp_path / "s", who, f"direction={direction}", f"middle={middle}")
    html = study_page(Pool([tmp_path / "s"])).html()
    assert "All (n = 2)" in html and "opposite" not in html


def test_people_who_were_pushed_alike_are_not_warned_of_for_lying_apart(write, tmp_path):
    path = write("analysis: {windows: {late: 1-3}}\nschedule: [{trials: 3, rotation: 8}]")
    for who, start in (("P1", 20), ("P2", -20)):
        session(path, tmp_path / "s", who, learner=f"exploration:start={start}")
    html = study_page(Pool([tmp_path / "s"])).html()
    assert "Windows" in html and "far above zero" not in html


def test_each_hand_with_a_cursor_has_its_own_windows(write, tmp_path):
    path = write("""
        analysis: {windows: {late: 3-3}}
        schedule:
          - trials: 3
            left: {start: [-6 cm, 0 cm], rotation: 20}
            right: {start: [6 cm, 0 cm], rotation: -40}
    """)
    for who in ("P1", "P2"):
        session(path, tmp_path / "s", who, learner="state-space:retention=1,rate=0.5,noise=0")
    sections = study_page(Pool([tmp_path / "s"])).sections
    means = {one.title: one.table[1][3] for one in sections if one.title.startswith("Windows")}
    assert means == {
        "Windows of left hand angle (°)": "-15.00",
        "Windows of right hand angle (°)": "30.00",
    }


def test_directions_of_different_sizes_are_not_pooled(write, tmp_path):
    path = write(TURNED.replace("30 * direction", "30 if direction == 1 else -15"))
    for who, direction in (("P1", 1), ("P2", -1)):
        session(path, tmp_path / "s", who, f"direction={direction}")
    html = study_page(Pool([tmp_path / "s"])).html()
    assert "direction=-1 (n = 1)" in html and "pooled over" not in html


def test_without_a_flip_directions_stay_apart_or_the_page_warns(write, tmp_path):
    text = (
        "factors: {direction: [1, -1]}\nlet: {size: 30}\nschedule: [{rotation: = size * direction}]"
    )
    for who, *sets in (("P1", "direction=1"), ("P2", "direction=-1")):
        session(write(text), tmp_path / "s", who, *sets)
    page = study_page(Pool([tmp_path / "s"]))
    assert "direction=1 (n = 1)" in page.html() and not page.warnings
    session(write(text), tmp_path / "s", "P3", "direction=1", "size=-30")
    assert "pushed opposite ways" in study_page(Pool([tmp_path / "s"])).warnings[0]


def test_blocks_of_different_lengths_are_lined_up_and_a_person_counts_once(write, tmp_path):
    path = write("let: {n: 2}\nschedule: [{block: a, trials: = n}, {block: b, rotation: = 3 * n}]")
    for who, n in (("P1", 2), ("P1", 2), ("P2", 4)):
        session(path, tmp_path / "s", who, f"n={n}")
    curve = whole_curve(records_of(tmp_path / "s"), "rotation_deg")
    assert (curve.mean.tolist(), curve.sizes.tolist()) == ([0, 0, 0, 0, 9], [2, 2, 1, 1, 2])


def test_a_block_stays_apart_after_a_loop_that_some_went_through_more_often(write, tmp_path):
    path = write("""
        let: {n: 1}
        schedule:
          - {repeat: = n, schedule: [{block: train, rotation: 10}, {block: probe, rotation: 20}]}
          - {block: test, trials: 2, rotation: 30}
    """)
    for n in (1, 3):
        session(path, tmp_path / "s", f"P{n}", f"n={n}")
    curve = whole_curve(records_of(tmp_path / "s"), "rotation_deg")
    assert curve.mean.tolist() == [10, 20, 10, 20, 10, 20, 30, 30]
    assert curve.sizes.tolist() == [2, 2, 1, 1, 1, 1, 2, 2]


@given(st.lists(st.lists(st.sampled_from("aabc"), min_size=1, max_size=12), min_size=1, max_size=4))
def test_every_trial_gets_a_place_in_order_and_no_bin_holds_two_of_its_blocks(sessions):
    axis = common_axis([[{"block_path": name} for name in names] for names in sessions], 3)
    for names, places, bins in zip(sessions, axis.positions, axis.bins, strict=True):
        assert len(places) == len(names) and (np.diff(places) > 0).all()
        assert len(set(zip(bins, names, strict=True))) == len(set(bins))


def test_means_of_angles_are_taken_on_the_circle(write, tmp_path):
    for who in ("P1", "P2"):
        session(write("schedule: [{trials: 2}]"), tmp_path / "s", who)
    records = records_of(tmp_path / "s")
    for record, angles in zip(records, ([170, -178], [-170, -174]), strict=True):
        for row, angle in zip(record.rows, angles, strict=True):
            row["hand_angle_deg"] = angle
    curve = whole_curve(records, "hand_angle_deg", size=2)  # the two people: 176 and 188
    assert curve.mean == pytest.approx([-178])
    assert curve.margin == pytest.approx([6 * stats.t.ppf(0.975, 1)])
    baseline = pa.table({"block_path": ["b"] * 2, "counted": [1, 1], "hand_angle_deg": [170, -178]})
    assert bias(baseline, "b") == pytest.approx(176)


def test_a_later_day_takes_the_first_days_baseline_as_an_export_does(write, tmp_path):
    path = write("""
        days: 2
        analysis: {baseline: baseline}
        schedule: [{block: baseline, trials: 3, when: = day == 1}, {block: test, trials: 2}]
    """)
    for seed in (1, 2):
        session(path, tmp_path / "s", "P1", learner="state-space:noise=5", seed=seed)
    angles = rig.load(tmp_path / "s").trials["hand_angle_deg"].to_numpy()
    second = [row["hand_angle_aligned_deg"] for row in records_of(tmp_path / "s")[1].rows]
    assert second == pytest.approx(angles[-2:] - angles[:3].mean())


def test_the_generalisation_chart_has_the_mean_and_interval_at_each_target(write, tmp_path):
    path = write("""
        defaults: {hold: 50 ms}
        analysis: {windows: {probe: probe}}
        schedule:
          - {block: train, trials: 12, target: 90, rotation: 30}
          - {block: probe, trials: 4, target: {cycle: [30, 60, 90, 135]}, feedback: none}
    """)
    rates = [0.05, 0.1, 0.15, 0.2]
    for n, rate in enumerate(rates):
        learner = f"state-space:retention=1,rate={rate},width=30,noise=0"
        session(path, tmp_path / "s", f"P{n}", learner=learner)
    from_trained = np.array([-60, -30, 0, 45])
    learned = -30 * (1 - (1 - np.array(rates)) ** 12)
    each = np.outer(learned, np.exp(-0.5 * (from_trained / 30) ** 2))
    sections = study_page(Pool([tmp_path / "s"])).sections
    (chart,) = (c for s in sections for c in s.charts if "Generalisation: probe" in c.description)
    (line,) = (line for line in chart.axes.lines if len(line.get_xdata()) == 4)
    assert list(line.get_xdata()) == list(from_trained)
    assert line.get_ydata() == pytest.approx(each.mean(axis=0), abs=0.01)
    (band,) = chart.axes.collections
    x, y = band.get_paths()[0].vertices.T
    interval = stats.t.interval(0.95, 3, learned.mean(), stats.sem(learned))
    assert (y[x == 0].min(), y[x == 0].max()) == pytest.approx(interval, abs=0.01)
