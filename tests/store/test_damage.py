"""Damaged sessions are never trusted, and a session outlives a change to its folder."""

import shutil
import sys
from pathlib import Path

import pytest

import rig
from rig.engine.registry import open_paradigm
from rig.errors import InputError, JobError
from rig.running import virtual
from rig.running.dry import run_dry
from rig.running.prepare import prepare
from rig.running.stored import plan_resume
from rig.running.verify import verify
from rig.store.folder import Folder
from rig.store.rows import attempts_in_csv
from rig.study import relabel
from tests.export.sessions import LEARNER, REACH, store

pytestmark = pytest.mark.filterwarnings("ignore:.*(damaged|missing)")
JOURNAL = "journal-001.arrows"


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(virtual, "BATCH_S", 0.3)


def cut(path, share=0.5):
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])


def zeroed(path):
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 2].ljust(len(data), b"\0"))


def crashed_and_cut(path):
    """session.json has no counts, so only trials.csv shows what the journal had."""
    Folder(path).update(status="running", segments=[{"journal": JOURNAL}])
    cut(path / JOURNAL)


DAMAGE = {
    "cut journal": lambda path: cut(path / JOURNAL),
    "zeros in the journal": lambda path: zeroed(path / JOURNAL),
    "no journal": lambda path: (path / JOURNAL).unlink(),
    "cut journal of a crash": crashed_and_cut,
    "no record": lambda path: (path / "session.json").unlink(),
    "empty record": lambda path: cut(path / "session.json", 0),
    "another record": lambda path: (path / "session.json").write_text('{"format_version": 1}'),
}


def contents(path):
    return {p: p.read_bytes() for p in path.rglob("*") if p.is_file() and p.name != ".lock"}


@pytest.mark.parametrize("harm", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_session_is_named_left_out_and_never_changed(tmp_path, harm, caplog):
    store(tmp_path, REACH, "P1")
    path = store(tmp_path, REACH, "P2", status="stopped").path
    harm(path)
    before = contents(path)
    if harm in (DAMAGE["cut journal"], DAMAGE["no journal"], crashed_and_cut):
        assert "damaged" in Folder(path).quick_state
    assert set(rig.load(tmp_path / "sessions").trials.participant) == {"P1"}
    assert str(path) in caplog.text
    for target in (path, path.parent):
        with pytest.raises(InputError, match=r"damaged|missing|not the record"):
            rig.resume(target)
    with pytest.raises(JobError):
        verify(Folder(path))
    assert contents(path) == before


def test_every_command_names_the_damage_and_does_the_rest(tmp_path, reachrig):
    for who in ("P1", "P2"):
        store(tmp_path, REACH, who)
    DAMAGE["cut journal"](store(tmp_path, REACH, "CUT").path)
    DAMAGE["empty record"](store(tmp_path, REACH, "EMPTY").path)
    DAMAGE["no record"](store(tmp_path, REACH, "NONE").path)
    for command, status, done in (
        (["export"], 0, "Exported 2 simulated sessions"),
        (["sessions"], 0, "complete, damaged"),
        (["report", "--out", "page"], 0, "Report of 2 sessions"),
        (["replay", "--verify"], 1, "Verified 5 trial rows"),
    ):
        said = reachrig(*command, "sessions", status=status)
        assert all(words in said for words in ("CUT", "EMPTY", "NONE", done)), said
    assert "damaged session CUT" in (tmp_path / "page" / "report.html").read_text(encoding="utf-8")


def test_a_damaged_session_is_taken_when_asked_for_and_marked(tmp_path):
    store(tmp_path, REACH, "P1")
    cut(store(tmp_path, REACH, "P2").path / JOURNAL)
    data = rig.load(tmp_path / "sessions", include="damaged")
    assert list(data.sessions.damaged) == [0, 1] and 5 < len(data.trials) < 10


def test_a_correction_does_not_overwrite_the_only_whole_table(tmp_path):
    cut((folder := store(tmp_path, REACH)).path / JOURNAL)
    assert len(attempts_in_csv(relabel(folder, "Wrong id", "P9"))) == 5


DAYS = """
    name: two
    days: 2
    schedule:
      - {when: = day == 1, trials: 5}
      - {when: = day == 2, trials: 1, rotation: '= mean(past("hand_angle_deg", day=1))'}
"""


@pytest.mark.parametrize("harm", ["cut journal", "no record"])
def test_a_later_day_does_not_build_on_a_damaged_one(tmp_path, harm):
    DAMAGE[harm](store(tmp_path, DAYS).path)
    with pytest.raises(InputError, match=r"_day1.*(damaged|missing)"):
        store(tmp_path, DAYS)


@pytest.mark.parametrize("kept", [0, 0.3, 0.8, 0.99])
def test_a_cut_table_does_not_verify(tmp_path, kept):
    cut((folder := store(tmp_path, REACH)).path / "trials.csv", kept)
    with pytest.raises(JobError, match=r"trials\.csv"):
        verify(folder)


def run(write, out, text=REACH, after_trial=2, do=None):
    """A dry run. After that trial, `do` is given its folder, or else the session is stopped."""
    plan = prepare(
        open_paradigm(write(text)), "P1", out, seed=1, simulated=True, default_to_first_level=True
    )
    done = []

    def watch(recorder):
        if not done and recorder.last and recorder.last["trial"] >= after_trial:
            done.append(do and do(recorder.folder.path))

    return run_dry(plan, LEARNER.build(1), on_progress=watch, stop=lambda: bool(done) and not do)


def test_a_resume_keeps_a_table_that_someone_edited(write, tmp_path):
    folder = run(write, tmp_path / "data").folder
    edited = (folder.path / "trials.csv").read_bytes().replace(b",ok,", b",sneezed,", 1)
    (folder.path / "trials.csv").write_bytes(edited)
    rig.resume(folder.path)
    assert (folder.path / "trials-before-resume-1.csv").read_bytes() == edited
    assert verify(Folder(folder.path)) >= 5


def replaced(path):
    Path(shutil.copy(path / JOURNAL, path / "copy")).replace(path / JOURNAL)


CHANGES = {
    "journal replaced": replaced,
    "journal cut": lambda path: cut(path / JOURNAL),
    "journal overwritten": lambda path: zeroed(path / JOURNAL),
    "paradigm removed": lambda path: (path / "paradigm.yaml").unlink(),
    "folder removed": shutil.rmtree,
    "data folder removed": lambda path: shutil.rmtree(path.parent.parent),
    "folder renamed": lambda path: path.rename(path.with_name("tidied")),
}
posix = pytest.mark.skipif(sys.platform == "win32", reason="Windows removes no open file")


@posix
@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_session_whose_folder_changes_is_saved_whole_elsewhere(write, tmp_path, change):
    recorder = run(write, tmp_path / "data", do=change)
    assert recorder.status == "complete" and recorder.folder.path.name.endswith("_recovered")
    assert str(recorder.folder.path) in recorder.kept and "removed or changed" in recorder.kept
    assert verify(Folder(recorder.folder.path)) == 5
    data = rig.load(tmp_path / "data")
    assert [folder.path for folder in data.folders] == [recorder.folder.path]
    assert data.samples.t_s.diff().max() == pytest.approx(0.005) and data.samples.t_s[0] == 0
    assert Folder(recorder.moved_from).damage


@posix
def test_with_the_drive_gone_a_resumed_session_goes_to_the_home_folder(
    write, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    data, pulled = tmp_path / "drive", []

    def pull(recorder):
        if not pulled:
            pulled.append(shutil.rmtree(data))
            data.touch()  # so that no folder can be made there

    plan = plan_resume(run(write, data).folder)
    recorder = run_dry(plan, LEARNER.build(1), on_progress=pull)
    assert recorder.folder.path.parent == tmp_path / "home" / "reachrig-recovered" / "P1"
    assert len(recorder.folder.journals()) == 2 and verify(Folder(recorder.folder.path)) >= 5


@pytest.mark.parametrize("name", ["trials.csv", "session.json"])
def test_a_table_or_record_that_is_removed_is_written_again(write, tmp_path, name):
    recorder = run(write, tmp_path / "data", do=lambda path: (path / name).unlink())
    assert not recorder.moved_from and verify(Folder(recorder.folder.path)) == 5


def test_a_live_row_enters_the_table_only_once_the_journal_is_synced(write, tmp_path):
    plan = prepare(
        open_paradigm(write(REACH)),
        "P1",
        tmp_path,
        seed=1,
        simulated=True,
        default_to_first_level=True,
    )
    seen = []

    def watch(recorder):
        recorder.waits_for_sync = True
        if recorder.last and len(seen) < 3:
            seen.append(len(attempts_in_csv(recorder.folder)))
            if len(seen) == 2:
                recorder.sync()

    folder = run_dry(plan, LEARNER.build(1), on_progress=watch).folder
    assert seen == [0, 0, 1] and len(attempts_in_csv(folder)) == 5


FAILS = """
    schedule:
      - {block: a, trials: 2}
      - block: b
        trials: 2
        rotation: 30
        score: = sqrt(abs(hand_angle_deg + 6) - 2.5)
"""


@pytest.fixture
def failed(write, tmp_path):
    """Trial 4's score cannot be worked out, as the learner then aims near -6 degrees."""
    recorder = run(write, tmp_path / "data", FAILS, after_trial=99)
    assert recorder.status == "failed" and sum(row["counted"] for row in recorder.rows) == 3
    return recorder.folder


def edit(folder, old, new):
    text = folder.files[""].read_text(encoding="utf-8")
    assert old in text
    folder.files[""].write_text(text.replace(old, new), encoding="utf-8")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("a, trials: 2", "a, trials: 4"),
        ("a, trials: 2", "a, trials: 1"),
        ("  - {block: a", "  - {pause: 1 s}\n  - {block: a"),
        ("rotation: 30", "rotation: 45"),
        ("schedule:", "defaults: {target_color: red}\nschedule:"),
        ("- 2.5)", "+ 2.5)"),
    ],
)
def test_an_edit_that_changes_the_past_is_refused(failed, old, new):
    edit(failed, old, new)
    before = contents(failed.path)
    with pytest.raises(InputError, match="was edited, and no longer gives the trials"):
        rig.resume(failed.path)
    assert contents(failed.path) == before


def test_a_correction_that_leaves_the_past_alone_resumes_and_verifies(failed):
    edit(
        failed, "sqrt(abs(hand_angle_deg + 6) - 2.5)", "sqrt(max(abs(hand_angle_deg + 6) - 2.5, 0))"
    )
    edit(failed, "rotation: 30", "rotation: 30\n    let: {added: 7}")
    trials = rig.resume(failed.path).trials.query("counted == 1").reset_index()
    assert list(trials.block) == ["a", "a", "b", "b"] and trials.added.iloc[-1] == 7
    assert trials.score[2] > 0 == trials.score[3]
    assert verify(Folder(failed.path)) >= 4
