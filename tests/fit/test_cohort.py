"""Cohorts, their contrasts, and the workers that they run on."""

import itertools
import os

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from scipy import stats

from rig.cli.cohort import CohortOptions, run_cohort
from rig.engine.registry import open_paradigm
from rig.errors import InputError
from rig.fit import fit
from rig.fit.cohort import SPREAD, Cohort, simulate_cohort
from rig.fit.curves import curves, split_by_direction
from rig.fit.parallel import run_all
from rig.fit.power import Contrast, participants_needed, power, t_test_power
from rig.study import Study
from tests.fit.workers import using_workers

PARADIGM = """
    name: sizes
    factors: {direction: [1, -1], size: [15, 30]}
    defaults: {hold: 20 ms, feedback_time: 20 ms}
    analysis: {flip: = direction, baseline: baseline, bin: 5}
    schedule:
      - {block: baseline, trials: 10}
      - {block: turned, trials: 25, rotation: = size * direction}
      - {block: after, trials: 10, feedback: none}
"""


def test_the_command_gives_curves_recovery_and_power(reachrig, write, tmp_path):
    options = "--participants 12 --contrast size --where block=turned --seed 4 --jobs 2"
    options += " --learner state-space"
    said = reachrig("dry-run", write(PARADIGM), *options.split())
    (folder,) = (tmp_path / "sessions").iterdir()
    people, lines, recovery, found = (
        pd.read_csv(folder / f"{name}.csv")
        for name in ("participants", "curves", "recovery", "power")
    )
    assert set(people.groupby(["size", "direction"]).size()) == {3}
    assert 0.35 < np.log(people["true_rate"]).std() < 0.85
    late = lines[lines["trial"] == 33].set_index("group")["mean"]
    settled = -0.15 / (1 - 0.98 + 0.15)  # of the rotation, though half turned the other way
    assert dict(late) == pytest.approx({15: 15 * settled, 30: 30 * settled}, rel=0.15)
    assert recovery.set_index("parameter").loc["rate", "rmse"] < 0.03
    assert found.loc[0, "power"] > 0.99 and "size: 15 - 30" in said and "For 80% power" in said
    assert (folder / "curves.png").exists() and (folder / "recovery.png").exists()
    refitted = fit(folder / "trials.csv", "state-space").fits
    assert list(refitted["rate"]) == pytest.approx(list(people["rate"]), abs=1e-4)


def test_power_is_that_of_cohens_tables():
    assert participants_needed(0.5, paired=False) == 64
    assert participants_needed(0.8, paired=False) == 26
    assert participants_needed(0.5, paired=True) == 34
    assert np.isnan(participants_needed(0, paired=True))
    assert t_test_power(0, 10, False) == pytest.approx(0.05) and t_test_power(500, 10, False) == 1


@pytest.mark.parametrize("paired", [False, True])
def test_power_is_how_often_such_studies_succeed(paired):
    random, size = np.random.default_rng(0), 2000
    a, b = random.normal(0.06, 1, (2, 400, size)) * [[[1]], [[-0.2]]] - [[[0]], [[-0.012]]]
    succeeded = (
        (stats.ttest_rel if paired else stats.ttest_ind)(a, b, axis=1).pvalue < 0.05
    ).mean()
    # One cohort, moved onto the true means, so that its own luck is left out.
    cells = np.r_[a[0] - a[0].mean() + 0.06, b[0] - b[0].mean()]
    who = np.arange(2 * size) % (size if paired else 2 * size)
    trials = pd.DataFrame({"participant": who, "y": cells, "side": np.repeat(["a", "b"], size)})
    found = power(Cohort(trials.assign(counted=1), pd.DataFrame(), []), Contrast.read("side", "y"))
    assert found["test"] == ("paired" if paired else "two groups")
    assert found["power"] == pytest.approx(succeeded, abs=0.06)


def test_two_learners_are_contrasted_in_a_fitted_parameter(write):
    cohort = simulate_cohort(write(PARADIGM), 6, versus="state-space:rate=0.4", spread=0.05)
    found = power(cohort, Contrast.read("arm=b,a", "rate"))
    assert found["difference"] == pytest.approx(0.25, abs=0.05)
    for text, where, words in (
        ("block", [], "3 levels"),
        ("arm=a,c", [], "Choose from: a, b"),
        ("arm", ["block=turnd"], "Did you mean 'turned'"),
    ):
        with pytest.raises(InputError, match=words):
            power(cohort, Contrast.read(text, "hand_angle_aligned_deg", where))


def test_a_design_that_the_model_cannot_be_fitted_to_says_so(write):
    cohort = simulate_cohort(write(PARADIGM), 1, "exploration")
    assert cohort.recovery().set_index("parameter").loc["exploration_rewarded", "identified"] == 0


def test_options_that_do_not_belong_together():
    with pytest.raises(InputError, match="--contrast is for a cohort"):
        CohortOptions(None, None, None, "size", None, None, None).asked()
    with pytest.raises(InputError, match="--watch is for one session"):
        CohortOptions(4, None, None, None, None, None, None).asked(hand=None, watch=True)
    with pytest.raises(InputError, match="Did you mean 'size'"):
        Contrast.read("sise", "score").check(["size", "score"], [])


def test_slow_jobs_go_to_other_processes_and_quick_ones_stay(monkeypatch):
    milliseconds = itertools.count(step=0.001)  # a clock that a busy machine cannot hold up
    monkeypatch.setattr("rig.fit.parallel.perf_counter", lambda: next(milliseconds))
    assert set(run_all(os.getpid, [()] * 4, jobs=2)) == {os.getpid()}
    with using_workers():
        assert os.getpid() not in run_all(os.getpid, [()] * 4, jobs=2)


@pytest.mark.not_wine("Dask waits for the clock to repeat a value, as only Windows' does")
def test_dask_on_loopback_gives_the_same_cohort_and_fits(write):
    distributed = pytest.importorskip("distributed")
    loopback = {"host": "127.0.0.1", "protocol": "tcp", "scheduler_port": 0}
    # With no dashboard, a scheduler still serves its metrics: by default on every interface.
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    options = {**loopback, "dashboard_address": None, "scheduler_kwargs": quiet}
    here = simulate_cohort(path := write(PARADIGM), 3, seed=2)
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster,
        distributed.Client(cluster),
        parallel_config(backend="dask"),
    ):
        assert cluster.scheduler_address.startswith("tcp://127.0.0.1:")
        assert os.getpid() not in run_all(os.getpid, [()])
        there = simulate_cohort(path, 3, seed=2)
        fits = fit(there.trials, "state-space").fits
    pd.testing.assert_frame_equal(here.participants, there.participants)
    assert list(fits["rate"]) == pytest.approx(list(here.participants["rate"]))


def test_a_tracking_cohort_is_measured_by_its_error(write, tmp_path, capsys):
    text = "name: sway\nschedule: [{task: track, trials: 2, duration: 1 s, input_x: = t * cm}]"
    options = CohortOptions(2, None, None, "trial", None, None, None)
    run_cohort(Study(open_paradigm(write(text)), tmp_path), options, "tracking", [], 1, False)
    said = capsys.readouterr().out
    assert "trial: 1 - 2, in rms_error_m" in said and "No parameter can be recovered" in said


def test_a_contrast_that_could_show_nothing_is_refused(write):
    text = "factors: {way: [1, -1]}\nschedule: [{trials: 8}, {trials: 12, rotation: = 30 * way}]"
    cohort = simulate_cohort(write(text), 4, "state-space", versus="state-space:rate=0.05", seed=1)
    with pytest.raises(InputError, match="opposite ways"):
        power(cohort, Contrast.read("arm", "hand_angle_deg"))
    with pytest.raises(InputError, match="not for each trial"):
        power(cohort, Contrast.read("arm", "rate", ["trial=9-20"]))
    apart = power(cohort, Contrast.read("way=1,-1", "hand_angle_deg", ["trial=15-20"]))
    assert apart["difference"] < -10


def planted(columns):
    """A cohort of eight with two days. `columns` makes four trials from the direction and day."""
    tables = [
        pd.DataFrame(
            {"participant": n, "day": day, "trial": range(1, 5), "counted": 1, "arm": "ab"[n // 4]}
            | {"target_deg": 90, "hand_angle_deg": n, "left_hand_angle_deg": n}
            | columns((-1) ** n, day)
        )
        for n in range(8)
        for day in (1, 2)
    ]
    return Cohort(pd.concat(tables, ignore_index=True), pd.DataFrame(), [])


@pytest.mark.parametrize(
    ("measure", "columns"),
    [
        ("hand_angle_deg", lambda way, day: {"cursors": "shared", "left_rotation_deg": 30 * way}),
        ("left_hand_angle_deg", lambda way, day: {"left_rotation_deg": 30 * way}),
        ("hand_angle_deg", lambda way, day: {"shift_x_m": 0.01 * way}),
        ("hand_angle_deg", lambda way, day: {"reward_low_deg": 8 * way, "reward_high_deg": way}),
    ],
)
def test_power_is_refused_for_any_perturbation_that_goes_opposite_ways(measure, columns):
    with pytest.raises(InputError, match="opposite ways"):
        power(planted(columns), Contrast.read("arm", measure))


def test_power_is_refused_over_a_reversal_unless_the_measure_does_not_follow_it():
    by_day = planted(lambda way, day: {"rotation_deg": 30 * (-1) ** day})
    with pytest.raises(InputError, match="both ways"):
        power(by_day, Contrast.read("arm", "hand_angle_deg"))
    assert power(by_day, Contrast.read("arm", "hand_angle_deg", ["day=1"]))["difference"] == -4
    turn = np.array([30, 30, -30, -30])
    followed = planted(lambda way, day: {"rotation_deg": turn, "hand_angle_deg": -turn})
    with pytest.raises(InputError, match="both ways"):
        power(followed, Contrast.read("arm", "hand_angle_deg"))
    ignored = planted(lambda way, day: {"rotation_deg": turn})
    assert power(ignored, Contrast.read("arm", "hand_angle_deg"))["difference"] == -4


def test_power_trusts_a_flip_over_a_reward_zone_that_follows_the_hand():
    def zone(way, day):
        return {"reward_low_deg": 8 * way, "reward_high_deg": way, "analysis_flip": 1}

    assert power(planted(zone), Contrast.read("arm", "hand_angle_deg"))["difference"] == -4


def cohort_curves(path, out, people=4):
    """The curves of a cohort that learns a fifth of each error, and forgets nothing."""
    options = CohortOptions(people, 0, None, None, None, None, 1)
    learner = "state-space:retention=1,rate=0.2,noise=0"
    run_cohort(Study(open_paradigm(path), out), options, learner, [], 1, False)
    (saved,) = out.glob("*/curves.csv")
    return pd.read_csv(saved)


def test_opposite_rotations_get_curves_of_their_own_for_each_hand(write, tmp_path, capsys):
    path = write("""
        factors: {size: [15, 45], way: [1, -1]}
        analysis: {bin: 1}
        schedule:
          - trials: 4
            left: {start: [-6 cm, 0 cm], rotation: = size * way}
            right: {start: [6 cm, 0 cm], rotation: = -size * way / 3}
    """)
    lines = cohort_curves(path, tmp_path / "out").groupby(["group", "measure"])["mean"].agg(list)
    learned = 1 - 0.8 ** np.arange(4)
    for way, (side, size) in itertools.product((1, -1), (("left", -45), ("right", 15))):
        means = lines[f"size=45, way={way}", f"{side}_hand_angle_aligned_deg"]
        assert means == pytest.approx(way * size * learned, abs=1e-3)
    assert "split by way" in capsys.readouterr().out


def test_a_groups_reversal_on_a_later_day_keeps_its_sign(write, tmp_path, capsys):
    path = write("""
        days: 2
        factors: {group: [x, y]}
        schedule: [{block: a, trials: 4, rotation: = -30 if group == "x" and day == 2 else 30}]
    """)
    lines = cohort_curves(path, tmp_path / "out", 2).query("day == 2").groupby("group")["mean"]
    start, left = lines.first()["x"], 0.8**3
    assert dict(lines.last()) == pytest.approx(
        {"x": 30 + (start - 30) * left, "y": -30 + (start + 30) * left}, abs=1e-3
    )
    printed = capsys.readouterr().out
    assert "day 2, a" in printed and "opposite" not in printed


def test_a_curve_is_split_only_by_factors_that_tell_the_directions_apart():
    trials = pd.DataFrame(itertools.product([1, -1], repeat=3), columns=["other", "way", "side"])
    trials = trials.assign(participant=range(8), day=1, trial=1, block_path="a")
    trials["rotation_deg"] = 30 * trials["way"] * trials["side"]

    def split(*varied):
        return split_by_direction(trials, np.arange(8), ["hand_angle_deg"], None, varied)

    assert split("other", "way", "side").factors == ["way", "side"]
    assert split("other", "way")[1:] == ([], ["all"])


@pytest.mark.parametrize("clamp", [3.5, 15, 45])
def test_the_default_learner_levels_off_under_a_clamp_as_people_do(write, clamp):
    path = write(f"schedule: [{{trials: 5}}, {{trials: 200, clamp: {clamp}}}]")
    cohort = simulate_cohort(path, 1, spread=0)
    assert -29 < cohort.trials["hand_angle_deg"].tail(20).mean() < -11
    assert cohort.participants.loc[0, "retention"] == pytest.approx(0.985, abs=0.005)


def test_the_default_spread_is_that_of_real_people(shared_data):
    fits = fit(shared_data / "noise" / "trials.csv", "state-space").fits
    shares = fits[["retention", "rate"]]
    assert np.log(shares / (1 - shares)).std().mean() == pytest.approx(SPREAD, abs=0.15)


def test_recovery_is_of_the_fit_that_users_get(write):
    cohort = simulate_cohort(write(PARADIGM), 2, "two-rate:planning_noise=0.4")
    assert list(fit(cohort.trials, "two-rate").fits["learner"]) == list(
        cohort.participants["learner"]
    )


def test_angles_on_both_sides_of_180_keep_their_effect():
    angles = np.random.default_rng(0).normal(np.repeat([0, 6], 10), 3)

    def at(offset):
        turned = (angles + offset + 180) % 360 - 180
        trials = pd.DataFrame({"participant": range(20), "side": np.repeat(["a", "b"], 10)})
        trials = trials.assign(report_deg=turned, counted=1, day=1, trial=1)
        found = power(Cohort(trials, pd.DataFrame(), []), Contrast.read("side", "report_deg"))
        return found["effect_size"], (curves(trials, "report_deg", None)["mean"][0] - offset) % 360

    assert at(176) == pytest.approx(at(0)) and at(0)[1] == pytest.approx(angles.mean())


@pytest.mark.parametrize("names", [("block: learn, ", "block: after, "), ("", "")])
def test_curves_do_not_mix_blocks_after_an_until(write, names):
    text = f"""
        schedule:
          - {{{names[0]}trials: 60, rotation: 30, until: = hand_angle_deg < -15}}
          - {{{names[1]}trials: 5}}
    """
    trials = simulate_cohort(write(text), 5, refit=False).trials
    assert trials.groupby("participant").size().nunique() > 1
    lines = curves(trials, "rotation_deg", None)
    assert set(lines["mean"]) == {0, 30} and list(lines["participants"].tail(5)) == [5] * 5


@pytest.mark.parametrize("stored", [False, True])
def test_a_cohort_refuses_the_forces_that_check_refuses(write, tmp_path, stored):
    path = write("""
        schedule:
          - {trials: 9, force: {curl: {cycle: [9 Ns/m, -9 Ns/m]}}}
          - {trials: 1, force: {channel: {stiffness: 500 N/m}}}
    """)
    with pytest.raises(InputError, match="reference_curl"):
        simulate_cohort(path, 1, store=tmp_path / "s" if stored else None, refit=False, jobs=1)
