"""A paradigm's declared windows and baselines, from its file to the summary, report and fit."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import rig
from rig import InputError
from rig.analysis.align import aligned
from rig.fit.baselines import with_baseline
from rig.fit.inputs import with_default_columns
from rig.fit.splitting import split
from rig.report.whole_study import study_page

PARADIGM = """
    days: 2
    factors: {direction: [1, -1], group: [a, b]}
    defaults: {hold: 50 ms, target: {cycle: [{uniform: [60, 120]}, {uniform: [150, 210]}]}}
    each: {arc: = 1 if target < 135 else 2}
    schedule:
      - {block: base, trials: 6, when: = day == 1}
      - {block: turned, trials: 8, rotation: = 30 * direction}
    analysis:
      flip: = direction
      baseline: base
      baseline_by: arc
      windows:
        late: last 3 of turned on day 1
        kept: first 3 of turned on day 2
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    (folder / "p.yaml").write_text(PARADIGM, encoding="utf-8")
    for number in range(4):
        factors = {"direction": (1, -1)[number % 2], "group": "ab"[number // 2]}
        for day in (1, 2):
            rig.dry_run(
                folder / "p.yaml",
                factors=factors,
                day=day,
                seed=number,
                participant=f"P{number}",
                out=folder / "data",
            )
    return folder / "data"


def by_hand(study):
    trials = rig.load(study).trials.query("counted == 1")
    bias = trials.query("block == 'base'").groupby(["participant", "arc"])["hand_angle_deg"].mean()
    trials = trials.join(bias.rename("bias"), on=["participant", "arc"])
    return trials.assign(expected=(trials["hand_angle_deg"] - trials["bias"]) * trials["direction"])


def test_each_arc_has_its_own_baseline_in_the_aligned_columns_and_in_fits(study):
    trials = by_hand(study)
    np.testing.assert_allclose(trials["hand_angle_aligned_deg"], trials["expected"], atol=1e-9)
    own = trials.query("participant == 'P0'").reset_index(drop=True)
    assert own["bias"].nunique() == 2
    for named in (None, "base"):
        rows = with_baseline(own, named, "P0")
        np.testing.assert_allclose(rows["baseline_deg"], own["bias"])
        assert (rows["baseline_error_deg"] > 0).all()


def test_declared_windows_are_summarised_and_reported_alike(study):
    trials = by_hand(study).query("block == 'turned'")
    late = trials.query("day == 1 and block_trial > 5").groupby("participant")["expected"].mean()
    kept = trials.query("day == 2 and block_trial <= 3").groupby("participant")["expected"].mean()
    for given in (study, rig.load(study)):
        summary = rig.summarize(given, by="group")
        np.testing.assert_allclose(
            summary.participants[["late", "kept"]], pd.concat([late, kept], axis=1)
        )
    (section,) = (s for s in study_page(rig.load(study).pool).sections if s.title == "Windows")
    assert section.table[1][:4] == ["group=a", "late", 2, f"{late[:2].mean():.2f}"]
    assert "<svg" in section.charts[0].svg()


def test_a_later_day_keeps_its_baseline_when_it_is_given_alone(study):
    second = [folder.path for folder in rig.load(study).folders if folder.record.day == 2]
    whole = rig.summarize(study).participants["kept"]
    np.testing.assert_allclose(rig.summarize(second).participants["kept"], whole)


def test_two_data_folders_with_the_same_id_hold_two_people(study, tmp_path):
    factors = {"direction": 1, "group": "a"}
    rig.dry_run(
        study.parent / "p.yaml", factors=factors, participant="P0", out=tmp_path / "site", seed=1
    )
    people = rig.summarize([study, tmp_path / "site"]).participants["participant"]
    assert sorted(people) == ["P1", "P2", "P3", "data/P0", "site/P0"]


def test_a_day_that_was_run_twice_counts_once(write, tmp_path):
    text = "{name: p, defaults: {hold: 50 ms}, schedule: [{trials: COUNT}]}"
    for seed, count in enumerate(("3", "6")):
        data = rig.dry_run(
            write(text.replace("COUNT", count)), participant="P", out=tmp_path / "data", seed=seed
        )
    summary = rig.summarize(tmp_path / "data", {"first": "1-3"})
    assert summary.participants["first"].tolist() == pytest.approx(
        [data.trials["hand_angle_deg"][:3].mean()]
    )
    assert "Left out" in summary.warnings[0]


def test_each_start_position_can_have_its_own_baseline(write):
    path = write("""
        defaults: {start: {cycle: [[0 cm, 0 cm], [3 cm, 0 cm]]}}
        analysis: {baseline: base, baseline_by: start}
        schedule: [{block: base, trials: 2}, {block: test, trials: 2}]
    """)
    trials = pa.table(
        {
            "block_path": ["base", "base", "test", "test"],
            "counted": [1] * 4,
            "start_x_m": [0, 0.03] * 2,
            "start_y_m": [0] * 4,
            "hand_angle_deg": [2, -5, 12, 5],
        }
    )
    info = {"analysis": rig.Paradigm.from_file(path).analysis.stored()}
    assert aligned(trials, info)["hand_angle_aligned_deg"].to_pylist() == [0, 0, 10, 10]


def test_a_tracking_task_is_summarised_by_its_own_measure():
    paradigm = {
        "defaults": {"task": "track", "duration": "1 s", "input_x": "= 2 * cm * sin(90 * t)"},
        "schedule": [{"trials": 2}],
    }
    data = rig.dry_run(paradigm, seed=1)
    assert rig.summarize(data, {"all": "1-2"}).groups["mean"][0] == pytest.approx(
        data.trials["rms_error_m"].mean()
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("last 3 of turned", "last 9 of turned", "line 13.*'turned' on day 1 has 8 trials"),
        ("last 3 of turned on day 1", "10-15", "line 13.*a session has 14 trials"),
        ("first 3 of turned", "base", "line 14.*'base' on day 2 has 0 trials"),
        ("of turned on day 2", "of turned on day 3", "line 14.*does not have"),
        ("of turned on day 2", "of turnd", "line 14.*Did you mean 'turned'"),
        ("baseline_by: arc", "baseline_by: ark", "line 11.*Did you mean 'arc'"),
        ("baseline: base", "bin: 2", "line 11.*no baseline"),
    ],
)
def test_a_window_or_baseline_that_cannot_be_is_refused_with_its_line(write, old, new, message):
    with pytest.raises(InputError, match=message):
        rig.check(write(PARADIGM.replace(old, new)))


def test_a_variant_with_another_schedule_is_not_refused_for_its_bases_windows(write):
    path = write(
        "{extends: rotation, schedule: [{block: baseline, trials: 3}, {block: rotation, trials: 3}]}"
    )
    rig.check(path)
    assert list(rig.Paradigm.from_file(path).analysis.windows) == ["early", "late"]


def test_retained_learning_is_not_subtracted_as_a_baseline(write, tmp_path):
    text = """
        days: 2
        defaults: {hold: 50 ms, target: 90}
        schedule:
          - {block: base, trials: 8}
          - {block: learn, trials: 10, rotation: 30}
          - {block: base, trials: 2}
        analysis: {baseline: base, windows: {kept: first 4 of base on day 2}}
    """
    for day in (1, 2):
        last = rig.dry_run(write(text), day=day, seed=1, participant="P", out=tmp_path / "data")
    data = rig.load(tmp_path / "data")
    trials = data.trials.query("counted == 1")
    bias = trials.query("day == 1 and trial <= 8")["hand_angle_deg"].mean()
    np.testing.assert_allclose(trials["hand_angle_aligned_deg"], trials["hand_angle_deg"] - bias)
    kept = trials.query("day == 2 and trial <= 4")["hand_angle_deg"].mean() - bias
    assert kept < -3
    for given in (data, last.folders[-1].path):
        summary = rig.summarize(given, keep_outliers=True)
        assert summary.groups["mean"][0] == pytest.approx(kept)
    (section,) = (s for s in study_page(data.pool).sections if s.title == "Windows")
    assert section.table[1][3] == f"{kept:.2f}"


def test_each_day_can_have_its_own_baseline(write, tmp_path):
    path = write("""
        days: 2
        defaults: {hold: 50 ms}
        schedule: [{block: base, trials: 3}, {block: learn, trials: 3, rotation: 30}]
        analysis: {baseline: base, baseline_by: day, windows: {base: base}}
    """)
    for day in (1, 2):
        rig.dry_run(path, day=day, seed=1, participant="P", out=tmp_path / "data")
    base = rig.load(tmp_path / "data").trials.query("counted == 1 and block == 'base'")
    assert list(base.groupby("day")["hand_angle_aligned_deg"].mean()) == pytest.approx([0, 0])
    assert list(rig.summarize(tmp_path / "data").groups["mean"]) == pytest.approx([0, 0])
    (unit,) = split(with_default_columns(rig.load(tmp_path / "data").trials, "P"))
    subtracted = unit.rows.groupby("day")["baseline_deg"].mean()
    assert list(subtracted) == pytest.approx(list(base.groupby("day")["hand_angle_deg"].mean()))
