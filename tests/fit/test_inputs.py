"""Trials as people bring them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rig
from rig.engine.registry import open_paradigm
from rig.errors import InputError
from rig.export.job import export
from rig.fit import analyze, fit, simulate
from rig.models.registry import MODELS
from rig.running.dry import run_dry
from rig.running.prepare import prepare
from rig.simulation.stand_in import StandIn
from rig.store.pool import Pool

EXACT = "state-space:retention=0.9,rate=0.3,noise=0"
PARADIGM = """
    name: short
    days: 2
    factors: {direction: [1, -1]}
    defaults: {hold: 50 ms, feedback_time: 50 ms}
    analysis: {flip: = direction, baseline: baseline}
    schedule:
      - {block: baseline, trials: 4}
      - {block: turned, trials: 14, rotation: = 30 * direction}
"""


@pytest.fixture
def trials(rebound):
    return simulate("state-space", rebound.head(160)).round(3).assign(participant="007")


@pytest.fixture
def store(write, tmp_path):
    def stored(who, *sets, text=PARADIGM, learner=EXACT, simulated=True):
        paradigm = open_paradigm(write(text))
        plan = prepare(
            paradigm,
            who,
            tmp_path / "data",
            assignments=sets,
            simulated=simulated,
            default_to_first_level=True,
            seed=1,
        )
        return run_dry(plan, StandIn(learner).build(1)).folder.path

    return stored


def learner(source, **options):
    return fit(source, "state-space", **options).fits.loc[0, "learner"]


def test_sessions_are_fitted_and_counterbalanced_ones_have_a_mean(store, tmp_path, caplog):
    store("007", "direction=-1")
    store("NA", "direction=1")
    fits = fit(tmp_path / "data", "state-space").fits
    assert list(fits["participant"]) == ["007", "NA"]
    assert fits[["retention", "rate"]].to_numpy() == pytest.approx(
        np.array([[0.9, 0.3]] * 2), abs=1e-4
    )
    mean = fit(tmp_path / "data", "state-space", mean=True)
    assert mean.states["hand_deg"].iloc[-1] == pytest.approx(-22.5, abs=0.1)  # 30 B / (1 - A + B)
    assert (
        mean.fits.loc[0, "rate"] == pytest.approx(0.3, abs=1e-4) and "Mirrored" not in caplog.text
    )


def test_a_study_file_stands_for_its_data_folder(store, tmp_path):
    store("007")
    study = tmp_path / "a.study.yaml"
    study.write_text("paradigm: demo\ndata: data\n", encoding="utf-8")
    assert fit(study, "state-space").fits.loc[0, "rate"] == pytest.approx(0.3, abs=1e-4)
    with pytest.raises(InputError, match="none of the blocks"):  # so it has read the sessions
        analyze("leow-2020", str(study))


def test_an_outlier_does_not_decide_the_baseline(trials):
    trials = trials.assign(block_path=np.where(trials["trial"] <= 30, "first/baseline", "rest"))
    trials.loc[9, "hand_angle_deg"] = 170
    logged = trials.assign(baseline_deg=trials["hand_angle_deg"].head(30).mean())
    trials.loc[9, "hand_angle_deg"] = np.nan
    assert learner(logged) == learner(trials, baseline="1-30")


def test_intervals_allow_for_the_error_of_a_short_baseline(rebound):
    schedule = rebound.iloc[22:200].assign(feedback=["none"] * 8 + ["online"] * 170)
    trials = pd.concat(
        simulate("state-space", schedule, n).assign(participant=n) for n in range(30)
    )
    fits = fit(trials, "state-space", baseline="23-30").fits
    assert ((fits["retention_low"] < 0.98) & (fits["retention_high"] > 0.98)).mean() > 0.8


def test_days_are_one_series_and_a_repeated_day_is_not(store, tmp_path):
    store("p"), store("p")
    assert list(fit(tmp_path / "data", "state-space").fits["trials"]) == [36]
    assert list(fit(tmp_path / "data", "state-space", by="Day").fits["day"]) == ["1", "2"]
    store("p", "day=2")
    assert fit(tmp_path / "data", "state-space").fits["session"].nunique() == 3


def test_simulated_trials_never_join_real_ones(store, trials, tmp_path):
    store("mock")
    assert list(fit([tmp_path / "data", trials], "state-space").fits["participant"]) == ["007"]
    store("real", simulated=False)
    assert list(fit(tmp_path / "data", "state-space").fits["participant"]) == ["real"]


def test_tracking_from_a_session_and_from_its_samples(store, tmp_path):
    import rig

    text = "name: sway\nschedule: [{task: track, trials: 7, duration: 3 s, input_x: = sin(200 * t) * cm}]"
    folder = store("p", text=text, learner="tracking:noise=0.002")
    rig.load(folder).samples.to_csv(tmp_path / "samples.csv", index=False)
    results = fit(folder, "tracking")
    assert results.fits.loc[0, "velocity_feedback"] == pytest.approx(3, rel=0.2)
    assert results.states["feedforward_smoothed"].notna().sum() == 7
    again = fit(tmp_path / "samples.csv", "tracking").states
    assert list(again["feedforward"]) == pytest.approx(list(results.states["feedforward"]))
    assert len(results.save(tmp_path / "out")) == 3
    assert "0 usable trials" in fit(folder, "two-rate").fits.loc[0, "note"]


def test_a_file_from_a_german_spreadsheet_gives_the_same(trials, tmp_path):
    text = trials.sample(frac=1, random_state=0).rename(
        columns=lambda n: n.replace("_", " ").title()
    )
    text = text.replace({"online": "Online"}).to_csv(index=False, sep=";", decimal=",", na_rep="NA")
    (path := tmp_path / "versuch.csv").write_text(f"Versuch 1\n\n{text}\n", encoding="utf-8-sig")
    assert learner(path) == learner(trials)


def test_deleted_rows_are_missing_trials(trials):
    blank = trials.assign(
        hand_angle_deg=trials["hand_angle_deg"].mask(trials["trial"].isin([35, 36, 90]))
    )
    assert learner(blank.dropna(subset="hand_angle_deg")) == learner(blank) != learner(trials)


def test_two_columns_are_enough_and_numbers_may_restart_in_each_block(trials, tmp_path):
    trials = trials.head(150)
    trials[["rotation_deg", "hand_angle_deg"]].to_csv(tmp_path / "anna.csv", index=False)
    row = fit(tmp_path / "anna.csv", "state-space").fits.iloc[0]
    assert (row["participant"], row["learner"]) == ("anna", learner(trials))
    assert (
        learner(trials.assign(block=trials.index // 50, trial=trials.index % 50)) == row["learner"]
    )


def test_ids_stay_text_and_never_become_formulas(trials, tmp_path):
    ids = ["007", "NA", "=1+1", r"$\frac$"]
    pd.concat(trials.assign(participant=who) for who in ids).to_csv(tmp_path / "t.csv", index=False)
    fit(tmp_path / "t.csv", "state-space").save(tmp_path / "out")
    for name in ("fits", "states"):
        table = pd.read_csv(tmp_path / "out" / f"{name}.csv", dtype=str, keep_default_na=False)
        assert list(table["participant"].unique()) == ["007", "NA", "'=1+1", r"$\frac$"]


def test_one_participant_with_too_few_trials_stops_no_other(trials, tmp_path):
    results = fit([trials, trials.head(3).assign(participant="left")], ["state-space", "two-rate"])
    assert list(results.fits["status"][2:]) == ["not fitted"] * 2
    assert "3 usable trials" in results.fits["note"][2] and len(results.comparison) == 2
    assert len(results.save(tmp_path)) == 4


def test_the_other_sign_convention_is_pointed_out(trials):
    row = fit(trials.assign(rotation_deg=-trials["rotation_deg"]), "state-space").fits.iloc[0]
    assert "check their signs" in row["note"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("trial,angle\n1,2", "line 1: There is no column 'hand_angle_deg'"),
        (
            "rotation_deg,hand_angle_deg\n0,1\n0,oops",
            "line 3, hand_angle_deg: 'oops' is not a number",
        ),
        ("rotation_deg,hand_angle_deg\n0,-999", "line 2, hand_angle_deg: .* not an angle"),
        ("rotation_deg,hand_angle_deg\ninf,1", "too large"),
        ("rotation_deg,hand_angle_deg,feedback\n0,1,some", "online, endpoint or none"),
        ("participant,rotation_deg,hand_angle_deg\na,0,1\n,0,1", "line 3, participant"),
        ("trial,rotation_deg,hand_angle_deg\n1,0,1\n1,0,2", "trial 1 more than once"),
        ("trial,rotation_deg,hand_angle_deg\n1,0,1\n1e9,0,2", "span over"),
        ("rotation_deg,hand_angle_deg\n", "no trials"),
    ],
)
def test_a_bad_file_is_explained(write, text, words):
    with pytest.raises(InputError, match=words):
        fit(write(text, "bad.csv"), "state-space")


@pytest.mark.parametrize(
    ("models", "options", "words"),
    [
        (["exploration"], {"mean": True}, "Leave out mean="),
        (["tracking", "two-rate"], {}, "different data"),
        (["time-decay"], {}, "no column 'go_s'"),
        (["two-rate:planning_noise=1"], {"method": "curve"}, "method=.likelihood"),
        (["two-rate"], {"by": "partcipant"}, "Did you mean 'participant'"),
        (["two-rate"], {"baseline": "900-950"}, "no hand angle in the baseline"),
    ],
)
def test_a_bad_request_is_explained(trials, models, options, words):
    with pytest.raises(InputError, match=words):
        fit(trials, models, **options)


def test_the_command_says_what_it_could_not_do(reachrig, write):
    assert "Did you mean 'two-rate'" in reachrig("fit", "x.csv", "--model", "tworate", status=2)
    write("rotation_deg,hand_angle_deg\n0,1\n0,2", "few.csv")
    assert "2 usable trials" in reachrig("fit", "few.csv", "--model", "two-rate", status=1)


_ODD = st.lists(st.sampled_from([np.nan, 0, 0, 1, -30, 179.9]), min_size=1, max_size=7)


@settings(max_examples=60)
@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(st.sampled_from(list(MODELS)[:-1]), _ODD, _ODD, _ODD, st.sampled_from([1, 20, 45]))
def test_odd_data_get_a_verdict(model, hands, rotations, clamps, count):
    columns = {"hand_angle_deg": hands, "rotation_deg": rotations, "clamp_deg": clamps}
    trials = pd.DataFrame({name: np.resize(cells, count) for name, cells in columns.items()})
    trials["clamped"] = trials["clamp_deg"].notna()
    if 0 in rotations:  # an empty cell beside these would be refused
        trials["rotation_deg"] = trials["rotation_deg"].fillna(0)
    steps = trials.index.to_numpy()
    trials = trials.assign(go_s=steps * 3, block_trial=steps % 9, target_deg=90)
    trials = trials.assign(rewarded=trials["rotation_deg"] == 0, score=trials["clamp_deg"])
    row = fit(trials, model).fits.iloc[0]
    assert row["status"] == "not fitted" or np.isfinite(row["log_likelihood"])
    assert row["status"] != "ok" or not row.filter(like="_low").isna().any()


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_an_export_is_fitted_and_stays_simulated(store, trials, tmp_path, form):
    store("NA")
    export(Pool([tmp_path / "data"]), form, out := tmp_path / "tidy")
    for source in (out, out / f"trials.{form}"):
        fits = fit(source, "state-space").fits
        assert list(fits["participant"]) == ["NA"]
        assert fits.loc[0, "rate"] == pytest.approx(0.3, abs=0.01)
        assert list(fit([source, trials], "state-space").fits["participant"]) == ["007"]


def three_days(learner, rotation):
    schedule = pd.DataFrame({"rotation_deg": np.repeat([rotation, 0, rotation], 40)})
    trials = simulate(learner, schedule, seed=1)
    return trials.assign(day=np.repeat([1, 2, 3], 40), go_s=np.tile(np.arange(40) * 4.0, 3))


@pytest.mark.parametrize("rotation", [8, 30])
def test_a_later_day_is_fitted_from_the_state_that_it_begins_in(rotation):
    trials = three_days("state-space:retention=0.98,rate=0.3,noise=0.2", rotation)
    fits = fit(trials, "state-space", by="day").fits
    assert list(fits["rate"]) == pytest.approx([0.3] * 3, abs=0.03)
    plateau = -rotation * 0.3 / (1 - 0.98 + 0.3)
    assert list(fits["start_state"]) == pytest.approx([np.nan, plateau, 0], abs=0.5, nan_ok=True)
    assert "start" not in fits.loc[1, "learner"]


def test_two_rate_finds_both_states_that_later_trials_begin_in():
    learner = "two-rate:retention_slow=0.99,rate_slow=0.05,retention_fast=0.6,rate_fast=0.3,noise=0"
    slow = fast = 0.0
    for _ in range(10):
        error = 30 + slow + fast
        slow, fast = 0.99 * slow - 0.05 * error, 0.6 * fast - 0.3 * error
    found = fit(three_days(learner, 30).assign(trial=range(1, 121))[10:], "two-rate").fits.loc[0]
    names = ["start_slow", "start_fast", "rate_slow", "rate_fast"]
    assert list(found[names]) == pytest.approx([slow, fast, 0.05, 0.3], abs=0.01)


@pytest.mark.parametrize("mean", [False, True])
@pytest.mark.parametrize("numbers", [np.arange(120), np.arange(120) % 40])
def test_each_visit_to_a_block_is_fitted_from_its_own_start(mean, numbers):
    trials = three_days("state-space:retention=0.98,rate=0.3,noise=0.2", 30)
    trials = trials.assign(day=1, trial=numbers + 1, block=np.repeat(["a", "b", "c"], 40))
    fits = fit(trials, "state-space", by="rotation_deg", mean=mean, method="likelihood").fits
    assert list(fits["visit"].fillna("")) == ["1", "2", ""]
    assert list(fits["rate"]) == pytest.approx([0.3] * 3, abs=0.03)
    assert fits["mse"].max() < 0.1


def test_levels_that_take_turns_are_one_series_each():
    trials = three_days("state-space:noise=0.2", 30).assign(side=["left", "right"] * 60)
    fits = fit(trials, "state-space", by="side").fits
    assert list(fits["trials"] + fits["outliers"]) == [60, 60]
    assert fits["note"].str.contains("lay between").all()


@pytest.mark.parametrize("model", ["time-decay", "sensory-reward"])
def test_every_model_fits_the_state_that_a_later_day_begins_in(model):
    trials = three_days("state-space:rate=0.3,noise=0.5", 30).assign(rewarded=0)
    fits = fit(trials, model, by="day").fits
    states = fit(trials, model, by="day").states.query("day == '2'")
    assert "not fitted" not in set(fits["status"])
    assert states["predicted_deg"].iloc[0] == pytest.approx(-30 * 0.3 / 0.32, abs=2.5)


def test_a_day_run_twice_counts_once_in_a_mean(trials):
    runs = [("a", "first", 3), ("a", "again", 3), ("b", "only", -3)]
    hand = trials["hand_angle_deg"]
    every = pd.concat(
        trials.assign(participant=who, session=name, hand_angle_deg=hand + shift)
        for who, name, shift in runs
    )
    states = fit(every, "state-space", mean=True, keep_outliers=True).states
    assert states["hand_deg"].to_numpy() == pytest.approx(hand.to_numpy())
    assert set(states["participants"]) == {2}


def person(name, blocks):
    """Blocks of 30 trials, each a name, a rotation and a day."""
    table = pd.DataFrame(blocks, columns=["block", "rotation_deg", "day"])
    table = table.loc[table.index.repeat(30)].reset_index(drop=True)
    trials = simulate("state-space:retention=0.98,rate=0.3,noise=0.2", table[["rotation_deg"]], 1)
    return trials.assign(participant=name, block=table["block"], day=table["day"])


@pytest.mark.parametrize("days", [(1, 1, 1), (1, 2, 3)])
def test_a_mean_of_a_block_aligns_people_who_met_it_at_different_times(days):
    order = [("small", 15), ("washout", 0), ("large", 45)]
    a, b = (
        [(*block, day) for block, day in zip(o, days, strict=True)] for o in (order, order[::-1])
    )
    fits = fit(
        pd.concat([person("a", a), person("b", b)]), "state-space", by="block", mean=True
    ).fits
    assert list(fits["trials"]) == [30] * 3  # so no first trial was taken for an outlier, either
    assert list(fits["rate"][[0, 2]]) == pytest.approx([0.3, 0.3], abs=0.02)
    assert fits.loc[1, "start_state"] == pytest.approx(-30 * 0.3 / 0.32, abs=0.5)


def test_a_mean_washout_takes_its_sign_from_the_rotation_before_it():
    people = [person(str(way), [("turn", 30 * way, 1), ("washout", 0, 1)]) for way in (1, -1)]
    fits = fit(pd.concat(people), "state-space", by="block", mean=True).fits
    assert fits.loc[1, "start_state"] == pytest.approx(-30 * 0.3 / 0.32, abs=0.5)


def test_a_missing_day_shifts_no_visit():
    blocks = [(name, 30 * (name == "on"), day) for day in (1, 2) for name in ("on", "off")]
    people = pd.concat([person("a", blocks), person("b", blocks[2:])])
    states = fit(people, "state-space", by="block", mean=True).states
    assert states.groupby("day")["participants"].agg(set).to_dict() == {"1": {1}, "2": {2}}


def test_a_paradigm_may_take_the_name_feedback_seen():
    steps = [{"trials": 30, "rotation": 30, "feedback": {"cycle": ["online", "online", "none"]}}]
    data = rig.dry_run(
        {"let": {"feedback_seen": "none"}, "schedule": steps},
        learner="state-space:noise=0,rate=0.3",
        seed=1,
    )
    assert fit(data, "state-space").fits.loc[0, "rate"] == pytest.approx(0.3, abs=1e-3)
