"""Means over people whose perturbation is not a plain rotation. All are simulated here."""

from cmath import phase, rect
from math import degrees, radians

import numpy as np
import pandas as pd
import pytest

from rig.errors import InputError
from rig.fit import fit

RETENTION, RATE = 0.95, 0.2


def reaching(who, cursor_of, **settings):
    """Someone whose cursor is moved from trial 11 on. The hand is complex, and 0.1j is on target."""
    state, rows = 0.0, []
    for trial in range(1, 41):
        hand = rect(0.1, radians(90 + state))
        error = degrees(phase((cursor_of(hand) if trial > 10 else hand) / 1j))
        row = {"hand_angle_deg": state, "cursor_angle_deg": error, "rotation_deg": 0.0}
        rows.append(row | (settings if trial > 10 else {}))
        state = RETENTION * state - RATE * error
    return pd.DataFrame(rows).assign(participant=who, target_deg=90.0)


def shifted(who, cm):
    return reaching(who, lambda hand: hand + cm / 100, shift_x_m=cm / 100, shift_y_m=0.0)


def mirrored(who, degrees_off):
    axis = 90 + degrees_off
    return reaching(
        who, lambda hand: hand.conjugate() * rect(1, radians(2 * axis)), mirror_deg=axis
    )


def sharing(who, left_deg):
    def mean_of_hands(hand):
        return (hand * rect(1, radians(left_deg)) + hand) / 2

    return reaching(who, mean_of_hands, cursors="shared", left_rotation_deg=left_deg)


def in_field(who, curl, metres_per_curl):
    """Someone who is pushed so far aside for each Ns/m. Every fifth trial is a channel."""
    expected, rows = 0.0, []
    for trial in range(1, 61):
        field = curl * (trial > 10)
        missed = field - expected if trial % 5 else 0.0
        rows.append(
            (field, metres_per_curl * missed, np.nan) if trial % 5 else (0.0, 0.0, expected)
        )
        expected = RETENTION * expected + RATE * missed
    columns = ["curl_ns_m", "lateral_error_m", "expected_curl_ns_m"]
    return pd.DataFrame(rows, columns=columns).assign(participant=who)


def mean_of(*people):
    results = fit(pd.concat(people), "state-space", mean=True, keep_outliers=True)
    found = results.fits.iloc[0]
    assert (found["retention"], found["rate"]) == pytest.approx((RETENTION, RATE), abs=0.002)
    return results


@pytest.mark.parametrize(
    ("person", "size", "first_error"),
    [(sharing, 30, 15), (shifted, -3, degrees(np.arctan(0.3))), (mirrored, 2, 4)],
)
def test_a_mean_keeps_what_only_the_logged_cursor_shows(person, size, first_error):
    people = pd.concat([person("a", size), person("b", -size)])
    if person is mirrored:  # a mirror reverses each correction, so the hand soon runs away
        people = people[people.index < 22]
    states = mean_of(people).states
    assert states["rotation_deg"][10] == pytest.approx(first_error)


def test_a_mean_of_a_force_field_is_that_of_an_arm_of_mean_yielding():
    results = mean_of(in_field("a", 12, 0.001), in_field("b", -12, 0.003))
    yielding = degrees(0.002 / 0.1)
    assert results.fits.loc[0, "yielding_deg_per_ns_m"] == pytest.approx(yielding, rel=0.001)
    assert results.states["rotation_deg"][10] == pytest.approx(12 * yielding, rel=0.001)


def test_a_channel_s_small_errors_are_no_difference_of_schedule():
    yielded = in_field("b", 12, 0.002)
    yielded.loc[yielded["expected_curl_ns_m"].notna(), "lateral_error_m"] = -5e-5
    mean_of(in_field("a", 12, 0.002), yielded)


@pytest.mark.parametrize(
    "people",
    [
        (sharing("a", 30), sharing("b", 60)),
        (shifted("a", 1), shifted("b", 3)),
        (in_field("a", 6, 0.002), in_field("b", 12, 0.001)),
    ],
)
def test_perturbations_of_different_sizes_have_no_mean(people):
    with pytest.raises(InputError, match="different schedules, first on trial 11"):
        fit(pd.concat(people), "state-space", mean=True, keep_outliers=True)


def test_a_field_under_a_shared_cursor_is_fitted_for_a_chosen_hand():
    left = in_field("a", 12, 0.002).drop(columns="participant")
    left = left.assign(hand_angle_deg=0.0, target_deg=90.0, rotation_deg=0.0)
    plain = left.assign(curl_ns_m=np.nan, lateral_error_m=np.nan, expected_curl_ns_m=np.nan)
    trials = pd.concat([plain, left.add_prefix("left_"), (left * 0).add_prefix("right_")], axis=1)
    trials["cursors"] = "shared"
    with pytest.raises(InputError, match="Choose a hand"):
        fit(trials, "state-space")
    fits = fit(trials, "state-space", columns={"hand_angle_deg": "left_hand_angle_deg"}).fits
    assert fits.loc[0, "rate"] == pytest.approx(RATE, abs=0.002)
