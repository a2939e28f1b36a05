"""Which way each kind of perturbation pushes. Expected values come from the geometry."""

import numpy as np
import pytest

from rig.analysis.perturbations import direction_of_session, perturbations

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


def test_a_session_that_is_reversed_midway_goes_by_its_start_and_a_random_one_by_nothing():
    assert direction_of_session(np.repeat([0, -30, 30], 20)) == -1
    assert direction_of_session(np.tile([30, 30, -30, -30], 10)) == 0
