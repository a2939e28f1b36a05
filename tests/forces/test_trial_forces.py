"""Forces as a paradigm writes them, against values that are worked out here."""

from cmath import rect
from math import radians

import numpy as np
import pandas as pd
import pytest
import yaml

import rig
from rig.engine.forces.needs import first_curl, force_needs
from rig.engine.records import Signal
from rig.errors import JobError
from rig.paradigm.scope import Conditions
from rig.running.dry import run_dry
from rig.running.prepare import prepare
from rig.running.verify import verify
from rig.simulation.participant import Participant
from rig.simulation.playback import Playback
from rig.simulation.stand_in import StandIn
from tests.conftest import PERFECT

CURL = {"curl": "15 Ns/m"}
WALLS = {"stiffness": "2000 N/m", "damping": "10 Ns/m"}
CHANNEL = {"channel": WALLS}
TARGETS = [0, 45, 90, 200, 315]
EVERY_PHASE = ["home", "hold", "react", "move", "wait", "feedback", "intertrial"]


def steady(target, aside=0.0):
    """A recording at 0.4 m/s towards the target, this far counter-clockwise of the line to it."""
    points = [(0.002 * step + aside * 1j) * rect(1, radians(target)) for step in range(70)]
    lead_in = [(0.1 + 0.01 * k, points[0] * k / 10) for k in range(10)]
    timed = [*lead_in, *((0.3 + 0.005 * step, point) for step, point in enumerate(points))]
    return Playback({1: [(t, point.real, point.imag) for t, point in timed]})


def force_at_half_way(ticks, target):
    """The force along the reach and, as the imaginary part, counter-clockwise of it."""
    moving = ticks[ticks.phase == "move"]
    tick = moving.iloc[np.hypot(moving.hand_x_m, moving.hand_y_m).sub(0.05).abs().argmin()]
    return complex(tick.force_x_n, tick.force_y_n) * rect(1, radians(-target))


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("force", "newtons"),
    [
        (CURL, 6j),  # 15 Ns/m times 0.4 m/s, to the left of the movement
        ({"curl": "-15 Ns/m"}, -6j),
        ({"viscous": "10 Ns/m"}, -4),
        ({"spring": "100 N/m"}, -5),
        ({**CURL, "viscous": "10 Ns/m", "spring": "100 N/m"}, -9 + 6j),
    ],
)
def test_each_field_pushes_as_its_law_says(session, target, force, newtons):
    _, ticks, _ = session({"target": target, "force": force}, body=steady(target))
    assert force_at_half_way(ticks, target) == pytest.approx(newtons, abs=0.01)


def test_a_matrix_has_the_force_s_x_in_its_first_row_and_a_load_is_constant(session):
    matrix = [["0 Ns/m", "10 Ns/m"], ["0 Ns/m", "5 Ns/m"]]
    _, ticks, _ = session({"force": {"viscous": matrix, "load": ["1 N", "3 N"]}}, body=steady(90))
    assert force_at_half_way(ticks, 90) * 1j == pytest.approx(complex(-4 + 1, -2 + 3), abs=0.01)


@pytest.mark.parametrize("target", TARGETS)
def test_a_hand_that_leans_clockwise_on_the_wall_expects_a_positive_curl(session, target):
    force = {"channel": {**WALLS, "reference_curl": "20 Ns/m"}, "load": ["1 N", "2 N"]}
    trials, _, _ = session({"target": target, "force": force}, body=steady(target, -0.002))
    # 2000 N/m times 2 mm is 4 N, at 0.4 m/s. The load is no part of the wall's force.
    assert trials.expected_curl_ns_m[0] == pytest.approx(10, abs=0.01)
    assert trials.force_compensation[0] == pytest.approx(0.5, abs=0.001)
    assert trials.lateral_error_m[0] == pytest.approx(-0.002)
    assert trials.curl_ns_m[0] == 0


def test_a_channel_and_a_spring_count_from_the_trial_s_start(session):
    force = {"channel": {**WALLS, "from": ["1 mm", "0 cm"], "to": ["1 mm", "5 cm"]}}
    settings = {"start": ["10 cm", "-5 cm"], "force": {**force, "spring": "100 N/m"}}
    _, ticks, _ = session(settings, body=steady(90))
    tick = ticks[(ticks.phase == "move") & (ticks.hand_y_m.abs() < 1e-6)].iloc[0]
    assert (tick.force_x_n, tick.force_y_n) == pytest.approx((2, -5), abs=0.01)


def test_compensation_is_of_the_first_curl_even_before_that_is_met(session):
    steps = [{"force": CHANNEL, "trials": 1}, {"force": {"curl": "-5 Ns/m"}, "trials": 1}]
    trials, _, _ = session({"max_attempts": 1}, steps, body=steady(90, -0.002))
    assert trials.force_compensation[0] == pytest.approx(-2, abs=0.01)


def test_no_wall_drops_in_mid_swing_even_if_the_trial_is_over(session):
    settings = {"force": CHANNEL, "feedback_time": "0 s", "intertrial": "1 s"}
    trials, ticks, _ = session(settings, learner="state-space:noise=5")
    # The hand shoots on for 2.5 cm past the target.
    on_its_way = ticks[(ticks.t_s > trials.end_s[0]) & (ticks.t_s < trials.end_s[0] + 0.02)]
    assert (on_its_way.force_x_n.abs() > 0).all()
    assert (ticks[ticks.phase == "hold"].force_x_n == 0).all()
    assert ticks.force_x_n.iloc[-1] == 0


def test_a_background_load_lasts_between_trials_and_a_pause_ramps_it_down(session):
    force = {"load": ["5 N", "0 N"], "during": EVERY_PHASE, "ramp": "200 ms"}
    settings = {"force": force, "intertrial": "200 ms", "return_guide": "robot"}
    trials, ticks, _ = session(settings, [{"trials": 2}, {"pause": "1 s"}])
    assert list(trials.outcome) == ["ok", "ok"]
    assert np.interp(trials.start_s[0] + 0.1, ticks.t_s, ticks.force_x_n) == pytest.approx(2.5)
    between = ticks[(ticks.t_s > trials.end_s[0]) & (ticks.t_s <= trials.start_s[1])]
    assert len(between) > 30 and (between.force_x_n == 5).all()
    pause = ticks[ticks.phase == "pause"].force_x_n
    assert pause.iloc[0] == 5 and pause.iloc[-1] == 0 and pause.diff().abs().max() < 0.2


def test_an_event_makes_a_pulse_and_the_field_goes_on_beside_it(session):
    pulse = {"name": "pulse", "at_radius": "3 cm", "for": "50 ms"}
    pulse["set"] = {"force": {"load": ["0 N", "4 N"], "ramp": "10 ms"}}
    _, ticks, _ = session({"force": CURL, "events": [pulse]}, body=steady(90))
    moving = ticks[ticks.phase == "move"]
    assert moving.force_y_n.sum() * 0.005 == pytest.approx(4 * 0.05, abs=0.005)
    assert moving[moving.force_y_n > 0.1].hand_y_m.min() == pytest.approx(0.033, abs=0.002)
    assert moving.force_x_n.iloc[5:].to_numpy() == pytest.approx(-6, abs=0.01)


def test_a_channel_lets_go_at_a_via_point(session):
    targets = [{"name": "a", "position": ["0 cm", "10 cm"]}]
    targets += [{"name": "b", "position": ["7 cm", "17 cm"]}]
    trials, _, _ = session({"targets": targets, "visit": "in_order", "force": CHANNEL})
    assert trials.outcome[0] == "ok" and abs(trials.lateral_error_m[0]) < 1e-4


def test_a_force_that_the_cap_cuts_is_flagged_and_is_no_fault(session):
    trials, ticks, _ = session({"force": CHANNEL}, body=steady(90, 0.004))
    assert trials.force_limited[0] == 0
    stiff = {"channel": {"stiffness": "12000 N/m", "damping": "80 Ns/m"}}
    trials, ticks, _ = session({"force": stiff}, body=steady(90, 0.004))
    assert (trials.force_limited[0], trials.outcome[0]) == (1, "ok")
    assert ticks.force_x_n.max() == pytest.approx(40)


class Switching(Participant):
    """Has the motors switched off in the first movement, and on again two seconds later."""

    def asked(self, scene, t):
        super().asked(scene, t)
        if scene.ask.action == "reach" and t < 1:
            self.send(t + 0.35, Signal("command", "motors_off"))
            self.send(t + 2.35, Signal("command", "motors_on"))


def test_a_trial_without_its_motors_is_repeated_once_they_are_on_again(session):
    trials, _, events = session({"force": CURL}, body=Switching(StandIn(PERFECT).make_learner(1)))
    assert list(zip(trials.outcome, trials.counted, strict=True)) == [("interrupted", 0), ("ok", 1)]
    on_again = [e.t_s for e in events if e.name == "motors" and e.value["state"] == "on"][-1]
    assert 3.5 < on_again < trials.onset_s[1]
    assert trials.force_limited[1] == 0 and trials.lateral_error_m[1] > 0.02


def test_the_robot_carries_the_hand_home_on_a_minimum_jerk_path(session):
    trials, ticks, _ = session({"return_guide": "robot", "return_time": "1 s"}, 2)
    assert list(trials.outcome) == ["ok", "ok"] and set(trials.returned_by) == {"robot"}
    way = ticks[(ticks.trial == 2) & (ticks.phase == "home")]
    u = np.clip(way.t_s - way.t_s.iloc[0], 0, 1)
    expected = 0.125 * (1 - (10 * u**3 - 15 * u**4 + 6 * u**5))
    assert way.hand_y_m.to_numpy() == pytest.approx(expected, abs=0.003)
    assert way.force_y_n.min() < -2


@pytest.mark.parametrize("phase", ["hold", "preview"])
def test_a_lead_in_starts_no_movement_and_causes_no_fault(session, phase):
    force = {"guide": {"to": ["-6 cm", "-6 cm"], "time": "600 ms"}, "during": [phase]}
    settings = {"force": force, "go_delay": "200 ms", "reaction_time": ["100 ms", "500 ms"]}
    trials, ticks, events = session(settings)
    carried = ticks[ticks.phase == phase]
    assert (carried.hand_x_m.min(), carried.hand_y_m.min()) == pytest.approx([-0.06] * 2, abs=0.003)
    assert list(trials.outcome) == ["ok"]
    assert trials.reaction_time_s[0] == pytest.approx(0.3, abs=0.02)
    assert [event.name for event in events].count("movement_start") == 1


def test_a_passive_trial_ends_where_the_robot_has_carried_the_hand(session):
    force = {"guide": {"to": ["5 cm", "5 cm"], "time": "1 s"}}
    trials, _, events = session({"force": force, "movement_time": ["100 ms", "300 ms"]})
    trial = trials.iloc[0]
    assert (trial.outcome, trial.guided) == ("ok", 1)
    assert trial.hand_angle_deg == pytest.approx(-45, abs=0.1)
    assert pd.isna([trial.reaction_time_s, trial.movement_time_s, trial.lateral_error_m]).all()
    assert "movement_start" not in [event.name for event in events]


def test_a_hand_that_resists_is_let_go(session, monkeypatch):
    monkeypatch.setattr("rig.simulation.robot.RELAXED", rig.simulation.arm.Grip(2.5, 2000, 60))
    passive = {"force": {"guide": {"time": "1 s"}}, "max_attempts": 2}
    assert list(session(passive)[0].outcome) == ["resisted", "resisted"]
    trials, _, _ = session({"return_guide": "robot"}, 2)
    assert (trials.outcome[1], trials.returned_by[1]) == ("ok", "ring")


def test_forces_replay_and_a_changed_force_does_not_verify(tmp_path, monkeypatch):
    sections = {"defaults": {"return_guide": "robot"}}
    sections["schedule"] = [{"trials": 2, "force": CURL}, {"trials": 1, "force": CHANNEL}]
    data = rig.dry_run(sections, out=tmp_path, seed=1)
    (folder,) = data.pool.folders
    verify(folder)
    monkeypatch.setattr("rig.engine.forces.pieces.DEFAULT_RAMP_S", 0.06)
    with pytest.raises(JobError, match="forces"):
        verify(folder)


def refusal(text, **options):
    with pytest.raises(rig.InputError) as error:
        rig.dry_run(yaml.safe_load(text), **options)
    return str(error.value)


@pytest.mark.parametrize(
    ("force", "words"),
    [
        ("{curl: 15}", "has no unit"),
        ("{curl: 15 N/m}", "not a viscosity"),
        ("{channel: {damping: 5 Ns/m}}", "no stiffness"),
        ("{channel: {stiffness: 60000 N/m}}", "could oscillate"),
        ("{load: [50 N, 0 N], during: [move]}", "capped at 40 N"),
        ("{spring: [[1 N/m, 1 N/m]]}", "a list of 1"),
        ("{curl: 5 Ns/m, during: [preview]}", "needs 'go_delay'"),
        ("{guide: {time: 1 s}, during: [feedback]}", "cannot carry"),
        ("{guide: {to: [150 cm, 0 cm]}}", "outside the fence"),
    ],
)
def test_a_force_that_cannot_be_given_is_refused_with_its_cause(force, words):
    assert words in refusal(f"schedule: [{{trials: 1, force: {force}}}]")


def test_a_load_that_an_event_sets_is_checked_against_the_cap():
    event = "{at_radius: 3 cm, set: {force: {load: [0 N, 50 N]}}}"
    assert "capped at 40 N" in refusal(f"schedule: [{{trials: 1, events: [{event}]}}]")


def test_a_channel_among_opposite_fields_needs_its_reference():
    types = "{a: {force: {curl: 9 Ns/m}}, b: {force: {curl: -9 Ns/m}}, c: {force: {channel: {%s}}}}"
    text = f"trial_types: {types}\nschedule: [{{trials: 9, type: {{cycle: [a, b, c]}}}}]"
    assert "reference_curl" in refusal(text % "stiffness: 500 N/m")
    rig.check(yaml.safe_load(text % "stiffness: 500 N/m, reference_curl: 9 Ns/m"))


def test_opposite_fields_are_not_interleaved_if_each_hand_keeps_its_own():
    fields = {"left": {"force": CURL}, "right": {"force": {"curl": "-15 Ns/m"}}}
    probe = {"trials": 1, "hand": "both", "force": CHANNEL}
    rig.check({"schedule": [{"trials": 9, **fields}, probe]})
    # The left hand has no field, so its channel could probe either of the right hand's.
    right = "{trials: 9, hand: right, force: {curl: {cycle: [9 Ns/m, -9 Ns/m]}}}"
    left = "{trials: 1, hand: left, force: {channel: {stiffness: 500 N/m}}}"
    assert "reference_curl" in refusal(f"schedule: [{right}, {left}]")


def test_an_event_s_curl_misses_a_hand_with_its_own_force_under_a_shared_cursor():
    event = {"at_radius": "3 cm", "set": {"force": CURL}}
    shared = {"trials": 1, "cursors": "shared", "left": {"force": CHANNEL}, "events": [event]}
    alone = {"trials": 1, "hand": "left", "force": {"curl": "-5 Ns/m"}}
    paradigm = rig.Paradigm.from_dict({"schedule": [shared, alone]})
    assert [first_curl(paradigm, Conditions(1), hand) for hand in ("left", "right")] == [-5, 15]


def test_a_rig_with_no_motors_refuses_forces_and_uses_the_ring_where_it_may(tmp_path):
    for setting in ("force: {curl: 1 Ns/m}", "return_guide: robot"):
        text = f"schedule: [{{trials: 2, {setting}}}]"
        assert "has no motors" in refusal(text, rig="mouse")
        with pytest.raises(rig.InputError, match="has no motors"):
            rig.run(yaml.safe_load(text), rig="mouse", participant="P1", out=tmp_path)
    assert not list(tmp_path.rglob("session.json"))
    either = {"schedule": [{"trials": 3, "return_guide": "robot_or_ring"}]}
    same = {"seed": 1, "learner": "state-space"}
    ring, robot = (rig.dry_run(either, rig=name, **same).trials for name in ("mouse", None))
    assert (set(ring.returned_by), set(robot.returned_by)) == ({"ring"}, {"robot"})
    assert list(ring.hand_angle_deg) == list(robot.hand_angle_deg)


@pytest.mark.parametrize("paper", ["sugiyama-2023", "izawa-2011", "therrien-2018"])
def test_the_papers_ask_for_a_robot_s_return_and_can_do_without(paper):
    paradigm = rig.Paradigm.from_file(f"{paper}/experiment-1")
    factors = {name: levels[0] for name, levels in paradigm.factors.items()}
    needs = force_needs(paradigm, Conditions(1, factors))
    assert {place.setting for place in needs.demands.values()} == {"return_guide"}
    assert needs.is_optional


def test_check_prints_the_cap_that_is_needed():
    # A minimum-jerk reach of 10 cm in 0.5 s peaks at 0.375 m/s, which makes 5.6 N.
    assert "max_force of at least 6 N" in repr(rig.check("curl-field"))


def test_a_paradigm_s_own_force_and_guided_keep_their_meaning():
    sections = {"factors": {"force": ["2 N", "5 N"]}, "let": {"guided": "yes please"}}
    trials = rig.dry_run({**sections, "schedule": [{"trials": 1}]}).trials
    assert (trials.force[0], trials.guided[0]) == ("2 N", "yes please")
    assert "lateral_error_m" not in trials


def test_a_resumed_session_keeps_its_reference_curl(tmp_path, monkeypatch):
    monkeypatch.setattr("rig.running.virtual.BATCH_S", 10.0)  # it stops after its first batch
    steps = [{"trials": 15, "force": {"curl": "-12 Ns/m"}}, {"trials": 2, "force": CHANNEL}]
    paradigm = rig.Paradigm.from_dict({"schedule": steps})
    plan = prepare(paradigm, "P1", tmp_path, seed=1, simulated=True, stand_in=StandIn())
    stopped = run_dry(plan, StandIn().build(1), stop=lambda: True)
    assert stopped.status == "stopped"
    channel = rig.resume(stopped.folder.path).trials.iloc[-1]
    assert channel.force_compensation == pytest.approx(channel.expected_curl_ns_m / -12)
    verify(stopped.folder)
