"""Each hand's compensation is a share of the first curl that this hand meets."""

import pytest

import rig
from rig.running.verify import verify

CHANNEL = {"channel": {"stiffness": "2000 N/m", "damping": "10 Ns/m"}}
PROBE = {"trials": 1, "hand": "both", "force": CHANNEL}


def field(curl):
    return {"force": {"curl": f"{curl} Ns/m"}}


def references(data):
    """The curls by which the left and the right hand's last channel trials were divided."""
    last = data.trials.iloc[-1]
    return [
        last[f"{side}_expected_curl_ns_m"] / last[f"{side}_force_compensation"]
        for side in ("left", "right")
    ]


@pytest.mark.parametrize("cursors", ["separate", "shared"])
def test_hands_that_move_together(cursors, tmp_path):
    steps = [{"trials": 2, "left": field(6), "right": field(-12)}, PROBE]
    data = rig.dry_run({"defaults": {"cursors": cursors}, "schedule": steps}, seed=1, out=tmp_path)
    assert references(data) == pytest.approx([6, -12])
    verify(data.folders[0])


def test_hands_that_take_turns_on_different_days():
    steps = [
        {"trials": 2, "hand": "right", "when": "= day == 1", **field(12)},
        {"trials": 2, "hand": "left", "when": "= day == 2", **field(-6)},
        {"trials": 2, "hand": {"cycle": ["left", "right"]}, "force": CHANNEL},
    ]
    for day in (1, 2):
        probes = rig.dry_run({"days": 2, "schedule": steps}, seed=1, day=day).trials.tail(2)
        found = probes["expected_curl_ns_m"] / probes["force_compensation"]
        assert list(found) == pytest.approx([-6, 12])


def test_a_hand_that_meets_no_curl_is_measured_against_the_other_s():
    steps = [{"trials": 2, "hand": "right", **field(-12)}, PROBE]
    assert references(rig.dry_run({"schedule": steps}, seed=1)) == pytest.approx([-12, -12])
