from pathlib import Path

import pandas as pd
import pytest

import rig
from rig.errors import InputError
from rig.store.choose import find_sessions
from rig.store.folder import Folder
from rig.study import Visit, count_as_done, preview, relabel, void
from tests.study.lab import visit


def ids(*paths, **options):
    return sorted(set(rig.load(*paths, **options).trials["participant"]))


def test_pilot_and_voided_sessions_are_pooled_only_when_asked_for_or_named(study, caplog):
    made = study()
    visit(made, "P1"), visit(made, "me", pilot=True), visit(made, "robot", simulated=True)
    voided = void(visit(made, "P2"), "Fell asleep.")
    assert ids(made.data) == ["P1"]
    for kind in ("voided", "pilot", "simulated"):
        assert f"1 {kind} session" in caplog.text
    assert ids(made.data, include=["pilot"]) == ["P1", "me"]
    assert ids(voided.path) == ["P2"]
    with pytest.raises(InputError, match=r"only 1 voided session.*include=.voided"):
        find_sessions([made.data / "P2"])
    with pytest.raises(InputError, match="Did you mean 'voided'"):
        find_sessions([made.data], include=["void"])
    void(voided, "It was P3 who fell asleep.", undo=True)
    assert ids(made.data) == ["P1", "P2"]


def test_a_relabelled_session_is_its_new_owners_everywhere_and_nothing_is_lost(study, reachrig):
    made = study()
    wrong = visit(made, "P70")
    journal = wrong.journals()[0].read_bytes()
    reachrig("relabel", "sessions/P70", "--participant", "P07", "--reason", "Typo")
    (folder,) = made.sessions()
    assert folder.path.parent.name == "P07" and not wrong.path.parent.exists()
    assert folder.journals()[0].read_bytes() == journal
    (correction,) = folder.info["corrections"]
    assert [correction[key] for key in ("was", "now", "reason")] == ["P70", "P07", "Typo"]
    assert ids(made.data) == ["P07"]
    assert set(rig.load(made.data).samples["participant"]) == {"P07"}
    assert set(pd.read_csv(folder.path / "trials.csv")["participant"]) == {"P07"}
    seen = preview(made, Visit("P07"))
    assert (seen.day, seen.factors) == (2, wrong.info["factors"])


def test_a_relabel_keeps_a_table_that_someone_edited_and_copies_no_other(study):
    made = study()
    folder = relabel(visit(made, "P70"), "Typo", participant="P07")
    assert not list(folder.path.glob("trials-*"))
    table = folder.path / "trials.csv"
    pd.read_csv(table).assign(remark="sneezed").to_csv(table, index=False)
    edited = table.read_bytes()
    folder = relabel(folder, "Another typo", participant="P08")
    assert (folder.path / "trials-before-correction-1.csv").read_bytes() == edited
    assert set(pd.read_csv(folder.path / "trials.csv")["participant"]) == {"P08"}


def test_a_pilot_can_become_a_participant(study):
    made = study()
    relabel(visit(made, "P1", pilot=True), "The box was left ticked.", pilot=False)
    assert preview(made, Visit("P1")).day == 2


def test_counting_as_done_keeps_the_true_status_and_ends_the_offer_to_resume(study, reachrig):
    made = study()
    stopped = visit(made, "P1", stop=True)
    assert preview(made, Visit("P1")).unfinished.path == stopped.path
    reachrig("count-as-done", stopped.path, "--reason", "Fire alarm")
    assert "stopped, counted as done" in reachrig("sessions", "study.yaml")
    assert "count-as-done --undo" in reachrig("resume", stopped.path, status=2)
    seen = preview(made, Visit("P1"))
    assert (seen.unfinished, seen.day) == (None, 2)


def test_a_correction_needs_a_reason_a_change_a_fit_id_and_a_session_at_rest(study):
    folder = visit(study(), "P1")
    before = (folder.path / "session.json").read_bytes()
    for correct, message in (
        (lambda: void(folder, " "), "needs a reason"),
        (lambda: relabel(folder, "", "P2"), "needs a reason"),
        (lambda: relabel(folder, "Why", "../P2"), "cannot be a participant's id"),
        (lambda: relabel(folder, "Why", "P1"), "change nothing"),
        (lambda: count_as_done(folder, "Why"), "complete already"),
    ):
        with pytest.raises(InputError, match=message):
            correct()
    with Folder(folder.path).locked(), pytest.raises(InputError, match="Another run is writing"):
        relabel(folder, "Why", "P2")
    assert (folder.path / "session.json").read_bytes() == before


@pytest.mark.parametrize("named", [str, Path, Folder])
def test_a_session_may_be_named_by_its_path(named, tmp_path):
    paradigm = rig.Paradigm.from_dict({"days": 2, "schedule": [{"block": "a", "trials": 2}]})
    stored = rig.dry_run(paradigm, out=tmp_path, participant="P1").folders[0]
    session = named(stored.path)
    assert len(rig.load(session).trials) == len(rig.Sessions.of(session).trials) == 2
    assert rig.study.back_up(session) == []
    assert rig.study.add_note(session, "Tired.").record.notes
    assert rig.study.correct(session, "A slip.", day=2).record.day == 2
    assert relabel(session, "A slip.", pilot=True).record.pilot
    assert void(session, "A slip.").record.voided
    with pytest.raises(InputError, match="complete already"):
        count_as_done(session, "Enough.")
    with pytest.raises(InputError, match="no sessions here"):
        void(tmp_path / "elsewhere", "A slip.")
