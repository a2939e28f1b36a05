"""Which way each kind of perturbation pushes. Expected values come from the geometry."""

import numpy as np
import pytest

from rig.analysis.perturbations import perturbations, pushed_opposite_ways

SHARED = {"cursors": "shared", "left_rotation_deg": 40, "right_rotation_deg": -10}
SEPARATE = SHARED | {"cursors": "separate"}


@pytest.mark.parametrize(
    ("trial", "measure", "expected"),
    [
        ({"rotation_deg": 330}, "hand_angle_deg", -30),
        ({"rotation_deg": 30, "clamp_deg": -5}, "hand_angle_deg", -5),
        ({"rotation_deg": 30, "analysis_flip": -1}, "hand_angle_deg", 30),
        ({"rotation_deg": 30, "analysis_flip": -1}, "hand_angle_aligned_deg", -30),
        # To the right is clockwise of a reach ahead, and counter-clockwise of one towards the body.
        ({"shift_x_m": 0.08, "distance_m": 0.08, "target_deg": 90}, "hand_angle_deg", -45),
        ({"shift_x_m": 0.08, "distance_m": 0.08, "target_deg": 270}, "hand_angle_deg", 45),
        ({"shift_y_m": 0.08, "target_deg": 90}, "hand_angle_deg", 0),
        ({"force": '{"load": [3, 4]}', "target_deg": 90}, "lateral_error_m", -3),
        ({"force": '{"load": [3, 4]}', "target_deg": 0}, "lateral_error_m", 4),
        ({"force": "strong", "target_deg": 0}, "lateral_error_m", 0),
        ({"reward_low_deg": 4, "reward_high_deg": 12}, "hand_angle_deg", -8),
        ({"rotation_deg": 30, "curl_ns_m": -12}, "hand_angle_deg", 30),
        ({"rotation_deg": 30, "curl_ns_m": -12}, "lateral_error_m", -12),
        (SHARED, "hand_angle_deg", 15),
        (SHARED, "right_hand_angle_deg", 15),
        (SEPARATE, "right_hand_angle_deg", -10),
        (SEPARATE | {"right_rotation_deg": 0}, "right_hand_angle_deg", 40),
    ],
)
def test_the_push_of_one_trial(trial, measure, expected):
    table = {name: [cell] for name, cell in trial.items()}
    assert perturbations(table, measure) == pytest.approx([expected])


def test_a_flip_is_trusted_over_a_reward_zone_but_not_over_a_rotation():
    def signs(measure, **columns):
        table = {"analysis_flip": [1, 1, -1], **columns}
        return list(np.sign(perturbations(table, measure, np.arange(3), trust_flip=True)))

    zone = {"reward_low_deg": [4, -20, -12], "reward_high_deg": [12, 12, -4]}  # the second strays
    assert signs("hand_angle_aligned_deg", **zone) == [1, 1, 1]
    assert signs("hand_angle_deg", **zone) == [1, 1, -1]
    assert signs("hand_angle_aligned_deg", **zone, rotation_deg=[-30, 0, 0]) == [-1, -1, -1]
    assert signs("hand_angle_aligned_deg", rotation_deg=[30, -30, -30]) == [1, -1, 1]


def are_opposite(*sessions):
    """Ask of some sessions, each of which gives the pushes of its blocks by their names."""
    rows = [
        (number, block, trial, push)
        for number, blocks in enumerate(sessions)
        for trial, (block, push) in enumerate((b, one) for b in blocks for one in blocks[b])
    ]
    session, block, trial, pushes = map(np.array, zip(*rows, strict=True))
    return pushed_opposite_ways({"block_path": block, "trial": trial}, pushes, session)


@pytest.mark.parametrize(
    "blocks",
    [
        lambda way: {"demo": [45] * 3, "learn": [10 * way] * 8},
        lambda way: {"": [45] * 30 + [10 * way] * 20},
        lambda way: {"": [way] * 20 + [-way] * 20},
        lambda way: {"noise": [9, -9] * 10, "learn": [way, way, way, way, way, -way] * 5},
        lambda way: {"baseline": [0] * 5, f"turn {way}": [way] * 5},
    ],
)
def test_opposite_pushes_are_found_beside_shared_trials_and_under_any_name(blocks):
    assert are_opposite(blocks(1), blocks(-1))
    assert not are_opposite(blocks(-1), blocks(-1))


def test_a_reversal_that_all_have_or_a_block_that_some_lack_is_not_opposite():
    assert not are_opposite({"": [30] * 20 + [-30] * 20}, {"": [30] * 35 + [-30] * 20})
    assert not are_opposite({"prior": [-30] * 9, "a": [30] * 9}, {"prior": [0] * 9, "a": [30] * 9})


@pytest.mark.parametrize("length", [1, 2, 4, 8, 30])
def test_random_and_alternating_pushes_are_not_opposite(length):
    def in_blocks(pushes):
        return {str(n): block for n, block in enumerate(pushes.reshape(-1, length))}

    random = np.random.default_rng(length)
    for people in (4, 40):
        assert not are_opposite(*map(in_blocks, random.choice([-9, 9], (people, 6 * length))))
    by_turns = np.tile([9, -9], 3 * length)
    assert not are_opposite(in_blocks(by_turns), in_blocks(-by_turns))
