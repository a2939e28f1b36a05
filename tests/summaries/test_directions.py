"""Which measures are flipped, by what, and over which trials. Expected values are planted."""

import numpy as np
import pandas as pd
import pytest

import rig
from rig import InputError
from rig.report.whole_study import study_page

LATE = {"late": "11-20"}
LATER = np.arange(20) >= 10


def both_ways(columns):
    """Two people with twenty trials. `columns` makes them from the direction, 1 or -1."""
    return pd.concat(
        pd.DataFrame({"participant": name, "trial": range(1, 21), **columns(direction)})
        for name, direction in (("a", 1), ("b", -1))
    )


@pytest.fixture
def field():
    channel = np.arange(20) % 5 == 4
    return both_ways(
        lambda way: {
            "hand_angle_deg": 0.1,
            "curl_ns_m": 15 * way * LATER * ~channel,
            "lateral_error_m": np.where(channel, 0.0001, 0.03 * way * LATER),
            "expected_curl_ns_m": np.where(channel, 12 * way * LATER, np.nan),
            "force_compensation": np.where(channel, np.where(LATER, 0.8, -0.05), np.nan),
            "own_index": np.where(LATER, 0.5, -0.1),
            "own_deviation": np.where(LATER, 4 * way, -0.1),
        }
    )


def test_a_measure_without_a_direction_is_neither_flipped_nor_warned_of(field):
    for measure, expected in ((None, 0.8), ("force_compensation", 0.8), ("own_index", 0.5)):
        summary = rig.summarize(field, LATE, measure=measure)
        assert (list(summary.participants["late"]), summary.warnings) == ([expected] * 2, [])
    for flip in ("perturbation", "curl_ns_m"):
        with pytest.raises(InputError, match="force_compensation has no direction"):
            rig.summarize(field, LATE, flip=flip)


def test_a_labs_own_measure_is_warned_of_if_it_turns_with_the_field(field):
    assert "cancels" in rig.summarize(field, LATE, measure="own_deviation").warnings[0]
    flipped = rig.summarize(field, LATE, measure="own_deviation", flip="perturbation")
    assert list(flipped.participants["late"]) == [-4, -4]


def test_lateral_error_is_of_field_trials_and_the_walls_force_of_channels(field):
    for measure, size, count in (("lateral_error_m", 0.03, 8), ("expected_curl_ns_m", 12, 2)):
        summary = rig.summarize(field, LATE, measure=measure)
        assert list(summary.participants["late"]) == pytest.approx([-size] * 2)
        assert list(summary.counts["late"]) == [count] * 2


def test_the_report_of_a_field_tabulates_compensation_and_lateral_error(write, tmp_path):
    path = write("""
        factors: {direction: [1, -1]}
        defaults: {hold: 50 ms, target: 90, ends_by: stop, end_radius: 5 mm}
        trial_types:
          field: {force: {curl: = 15 * direction}}
          channel: {force: {channel: {stiffness: 6000 N/m, damping: 30 Ns/m}}}
        schedule: [{block: learn, trials: 4, type: {cycle: [field, channel]}}]
        analysis: {flip: = direction, windows: {all: learn}}
    """)
    for name, way in (("a", 1), ("b", -1)):
        rig.dry_run(path, factors={"direction": way}, participant=name, seed=1, out=tmp_path / "d")
    data = rig.load(tmp_path / "d")
    trials = data.trials.query("counted == 1")
    pushed = trials.query("type == 'field'")
    tables = {section.title: section.table for section in study_page(data.pool).sections}
    for title, expected in (
        ("force compensation", trials["force_compensation"].mean()),
        ("lateral error (mm)", 1000 * (pushed["lateral_error_m"] * pushed["direction"]).mean()),
    ):
        assert float(tables[f"Windows of {title}"][1][3]) == pytest.approx(expected, abs=0.006)


@pytest.mark.parametrize("flip", [None, "perturbation"])
@pytest.mark.parametrize(
    "drawing",
    [
        lambda shift: {"reward_low_deg": shift - 5, "reward_high_deg": shift + 5},
        lambda shift: {"target_jump_deg": shift},
    ],
)
def test_opposite_reward_zones_and_jumps_are_aligned(drawing, flip):
    ramp = np.r_[np.zeros(10), np.arange(1, 11)]
    table = both_ways(lambda way: {"hand_angle_deg": 3.0 * way * LATER, **drawing(way * ramp)})
    summary = rig.summarize(table, LATE, flip=flip)
    assert (list(summary.participants["late"]), summary.warnings) == ([3, 3], [])
    assert "opposite ways" in rig.summarize(table, LATE, flip="none").warnings[0]


@pytest.mark.parametrize(
    ("measure", "pushing"),
    [
        ("left_lateral_error_m", lambda way: {"left_curl_ns_m": 12 * way, "rotation_deg": 30}),
        ("lateral_error_m", lambda way: {"force": f'{{"load": [{-3 * way}, 0]}}'}),
    ],
)
def test_one_hands_field_and_a_load_are_aligned(measure, pushing):
    table = both_ways(lambda way: {measure: 0.01 * way, "target_deg": 90, **pushing(way)})
    summary = rig.summarize(table, LATE, measure=measure)
    assert list(summary.participants["late"]) == pytest.approx([-0.01] * 2)


def test_the_note_names_the_windows_in_which_the_perturbation_was_reversed():
    turn = np.where(LATER, -30, 30)
    table = both_ways(lambda way: {"rotation_deg": way * turn, "hand_angle_deg": -way * turn / 2})
    summary = rig.summarize(table, {"first": "1-10", **LATE})
    assert list(summary.groups["mean"]) == [15, -15]
    assert "The opposite holds in late for 2 of the people" in " ".join(summary.notes)
    assert "opposite holds" not in " ".join(rig.summarize(table, LATE).notes)


def test_a_phase_across_the_axes_is_mirrored_by_half_a_cycle():
    table = both_ways(
        lambda way: {
            "analysis_flip": way,
            "rotation_deg": 40 * way,
            "phase_xy_1_deg": np.degrees(np.angle(way * np.exp(1j * np.radians(95)))),
            "phase_xx_1_deg": -35.0,
        }
    )
    for measure, expected in (("phase_xy_1_deg", 95), ("phase_xx_1_deg", -35)):
        summary = rig.summarize(table, LATE, measure=measure)
        assert list(summary.participants["late"]) == pytest.approx([expected] * 2)
        assert not summary.warnings


def test_a_flip_by_a_perturbation_that_is_not_there_is_refused():
    table = both_ways(lambda way: {"hand_angle_deg": 3.0 * way})
    with pytest.raises(InputError, match="show no rotation"):
        rig.summarize(table, LATE, flip="perturbation")


@pytest.mark.parametrize(
    ("blocks", "places"),
    [
        (["learn"] * 6 + ["wash"] * 4, [*range(1, 7), *range(1, 5)]),
        (["learn"] * 10, list(range(1, 11))),
    ],
)
def test_a_block_that_is_entered_again_has_its_window_in_each_round(blocks, places):
    table = both_ways(
        lambda way: {
            "number": range(1, 21),
            "block": blocks * 2,
            "block_trial": places * 2,
            "round": 1 + LATER,
            "side": ["left", "right"] * 10,
        }
    )
    windows, last = {"early": "1-2 of learn", "late": "last 2 of learn"}, blocks.count("learn")

    def summary(*by):
        return rig.summarize(table, windows, measure="number", by=by)

    assert list(summary("round").groups["mean"]) == [1.5, last - 0.5, 11.5, last + 9.5]
    assert list(summary("round", "side").groups["mean"][::2]) == [1, 2, 11, 12]
    assert list(summary("side").groups["mean"][::2]) == [1, 2]
    assert list(summary().groups["mean"]) == [1.5, last + 9.5]
    assert "learn is entered more than once" in " ".join(summary().notes)


def test_mirrored_targets_are_named_in_the_notes_and_on_the_axis():
    table = both_ways(
        lambda way: {
            "hand_angle_deg": -5.0 * way,
            "rotation_deg": 30 * way * ~LATER,
            "target_deg": [90] * 10 + [60, 120] * 5,
        }
    )
    for flip, is_mirrored in ((None, True), ("none", False)):
        summary = rig.summarize(table, LATE, flip=flip)
        assert ("mirrored" in " ".join(summary.notes)) == is_mirrored
        assert ("mirrored" in summary.figure().axes[-1].get_xlabel()) == is_mirrored


def test_each_hand_has_its_own_baseline_at_each_of_its_targets():
    data = rig.dry_run(
        {
            "analysis": {"baseline": "base"},
            "defaults": {
                "left": {"start": ["-6 cm", "0 cm"], "target": {"cycle": [60, 120]}},
                "right": {"start": ["6 cm", "0 cm"]},
            },
            "schedule": [{"block": "base", "trials": 4}, {"block": "test", "trials": 3}],
        },
        learner="state-space:noise=3",
        seed=1,
    )
    left = data.trials["left_hand_angle_deg"].to_numpy()
    at_60, at_120 = left[[0, 2]].mean(), left[[1, 3]].mean()
    summary = rig.summarize(
        data, windows={"test": "test"}, measure="left_hand_angle_deg", keep_outliers=True
    )
    expected = np.mean(left[4:] - [at_60, at_120, at_60])
    assert summary.groups["mean"].item() == pytest.approx(expected, abs=0.01)
