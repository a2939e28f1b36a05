"""The trials are loaded without the samples, and never from a stale cache."""

import os
import shutil
import stat
import subprocess
import sys

import pandas as pd
import pytest

import rig
from rig.running.dry import run_dry
from rig.running.stored import plan_resume
from rig.simulation.stand_in import StandIn
from rig.store import cache, journal, tables
from rig.store.folder import Folder
from tests.export.sessions import REACH, store
from tests.store.make_format_2 import DATA


@pytest.fixture
def reads(tmp_path, monkeypatch):
    """The journals that have been opened. The user's cache is this test's own."""
    monkeypatch.setenv(cache.CACHE_VARIABLE, str(tmp_path / "cache"))
    opened, real = [], journal._read_file
    monkeypatch.setattr(journal, "_read_file", lambda path: opened.append(path) or real(path))
    return opened


def load(reads, *paths, **options):
    """The trials, and whether a journal was read for them."""
    reads.clear()
    return rig.load(*paths, **options).trials, bool(reads)


def test_a_new_session_and_its_copy_load_without_their_journals(tmp_path, reads):
    folder = store(tmp_path, REACH)
    quick, read = load(reads, folder.path)
    assert not read and not cache.user_cache().exists() and quick.peak_speed_m_s.notna().all()
    copy = shutil.copytree(folder.path, tmp_path / "copy", copy_function=shutil.copyfile)
    assert not load(reads, copy)[1]
    shutil.rmtree(folder.path / "cache")
    slow, read = load(reads, folder.path)
    assert read
    pd.testing.assert_frame_equal(quick, slow, check_exact=True)


def test_an_old_session_is_read_once_and_its_folder_is_left_alone(tmp_path, reads):
    path = shutil.copytree(DATA / "format-1", tmp_path / "old")
    files = sorted(path.rglob("*"))
    (first, read), (second, read_again) = load(reads, path), load(reads, path)
    assert (read, read_again) == (True, False) and first.equals(second)
    assert sorted(path.rglob("*")) == files
    if sys.platform != "win32":
        assert stat.S_IMODE(cache.user_cache().stat().st_mode) == 0o700


def test_with_nowhere_to_write_it_still_loads(tmp_path, reads):
    (tmp_path / "cache").touch()
    assert len(load(reads, DATA / "format-1")[0]) == 5


def test_whatever_the_trials_depend_on_makes_the_cache_stale(tmp_path, reads, monkeypatch):
    folder = store(tmp_path, REACH)
    usual = load(reads, folder.path)[0]
    assert (load(reads, folder.path, cutoff_hz=3)[0].peak_speed_m_s < usual.peak_speed_m_s).all()
    folder.update(participant="P2", day=3, analysis={"baseline": None, "bin": 1})
    trials = load(reads, folder.path)[0]
    assert (trials.participant[0], trials.day[0], list(trials.bin)) == ("P2", 3, [1, 2, 3, 4, 5])
    monkeypatch.setattr(tables, "_code_version", lambda: b"a later release")
    assert load(reads, folder.path)[1]


def test_a_spoilt_cache_is_passed_over(tmp_path, reads):
    folder = store(tmp_path, REACH)
    usual = load(reads, folder.path)[0]
    for path in (folder.path / "cache").iterdir():
        path.write_bytes(path.read_bytes().replace(b"turn", b"burn").replace(b"ticks", b"tocks"))
    assert load(reads, folder.path)[0].equals(usual)


def test_a_later_day_follows_its_baseline_day(tmp_path, reads):
    days = """
        days: 2
        analysis: {baseline: base}
        schedule: [{when: = day == 1, block: base, trials: 3}, {trials: 2}]
    """
    first, second = store(tmp_path, days), store(tmp_path, days)
    bias = load(reads, first.path)[0].hand_angle_deg[:3].mean()
    trials, read = load(reads, tmp_path / "sessions")
    assert not read and list(trials.baseline_deg) == pytest.approx([bias] * 7)
    Folder(first.path).update(voided=True)
    with pytest.warns(UserWarning, match="no reach in the baseline"):
        assert load(reads, second.path)[0].baseline_deg.isna().all()


def spoil(folder, keep_time):
    """Zero some bytes in the middle of the journal. A failing disk leaves its time as it was."""
    (path,) = folder.journals()
    before = path.stat()
    with path.open("r+b") as file:
        file.seek(before.st_size // 2)
        file.write(bytes(4096))
    later_ns = 0 if keep_time else 10**10
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns + later_ns))


def test_a_later_day_loses_the_baseline_of_a_day_that_is_damaged_afterwards(tmp_path, reads):
    days = "days: 2\nanalysis: {baseline: a}\nschedule: [{block: a, trials: 3}]"
    first, second = store(tmp_path, days), store(tmp_path, days)
    assert load(reads, second.path)[0].baseline_deg.notna().all()
    spoil(first, keep_time=False)
    with pytest.warns(UserWarning, match="Day 1 is missing, set aside or damaged"):
        assert load(reads, second.path)[0].baseline_deg.isna().all()


def test_damage_that_the_cache_cannot_see_is_found_with_the_samples(tmp_path, reads, reachrig):
    folder = store(tmp_path, REACH)
    whole = len(rig.load(folder).samples)
    spoil(folder, keep_time=True)
    with pytest.raises(rig.InputError, match=f"of the {whole:,} samples"):
        _ = rig.load(folder).samples
    assert len(rig.load(folder, include="damaged").samples) < whole
    refused = reachrig("export", folder.path, "--out", tmp_path / "tidy", status=2)
    assert "journal is damaged" in refused and not list((tmp_path / "tidy").iterdir())


def test_samples_are_read_from_another_working_folder_but_not_after_a_move(tmp_path, monkeypatch):
    folder = store(tmp_path, REACH)
    monkeypatch.chdir(tmp_path)
    data = rig.load("sessions")
    monkeypatch.chdir(tmp_path.parent)
    assert len(data.samples) == folder.record.segments[0].ticks
    folder.path.rename(tmp_path / "moved")
    with pytest.raises(rig.InputError, match=r"(?s)is missing.*load the sessions again"):
        _ = data.events


def test_the_cache_forgets_a_session_that_was_deleted(tmp_path, reads):
    gone, kept = (shutil.copytree(DATA / "format-1", tmp_path / name) for name in "ab")
    load(reads, gone)
    shutil.rmtree(gone)
    cache._prepare.cache_clear()  # as in a new process
    load(reads, kept)
    assert len(list(cache.user_cache().iterdir())) == 1


def test_the_end_of_a_session_does_not_wait_for_pandas(tmp_path):
    script = (
        "import sys, pathlib; from tests.export.sessions import REACH, store;"
        f"folder = store(pathlib.Path({str(tmp_path)!r}), REACH);"
        "assert len(list((folder.path / 'cache').iterdir())) == 2 and 'pandas' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True, cwd=DATA.parents[1])


def test_a_killed_segments_losses_are_found_before_and_after_a_resume(tmp_path, reads):
    path = shutil.copytree(DATA / "format-1-killed", tmp_path / "killed")
    journal_path = path / "journal-001.arrows"
    whole, data = journal_path.read_bytes(), rig.load(path)
    journal_path.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(rig.InputError, match=r"it lacks \d attempts? that trials.csv has"):
        _ = data.samples
    journal_path.write_bytes(whole)
    run_dry(plan_resume(Folder(path)), StandIn("state-space").build(1))
    assert (Folder(path).record.status, Folder(path).damage) == ("complete", "")
    journal_path.write_bytes(whole[: len(whole) // 2])
    assert "that trials.csv has" in Folder(path).damage
