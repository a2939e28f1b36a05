"""The launcher's window, with real files and real commands."""

import json
import threading

import pytest
from PyQt6 import sip
from PyQt6.QtCore import QSettings, Qt
from PyQt6.QtWidgets import QLabel
from typer.testing import CliRunner

import rig
from rig import study
from rig.cli.main import app
from rig.console.brief import describe
from rig.console.window import Console
from rig.engine.registry import open_paradigm
from rig.errors import Wording
from rig.gui import choices
from rig.gui import window as module
from rig.gui.jobs import read_output
from rig.gui.study_editor import StudyEditor
from rig.gui.widgets import TextField
from rig.gui.window import Launcher
from rig.gui.wording import LauncherWording
from rig.running.dry import run_dry
from rig.running.prepare import prepare
from rig.simulation.stand_in import StandIn
from tests.console.conftest import settle
from tests.gui.conftest import name_the_file, question, type_into

PARADIGM = """
    name: two-days
    description: <b>Bold</b> claims
    days: 2
    factors: {direction: [1, -1]}
    schedule: [{trials: 3, rotation: = 30 * direction}]
"""
STUDY = """
    paradigm: paradigm.yaml
    allocation: groups.csv
    fields: {handedness: [right, left], age: {min: 18, max: 99}}
"""


@pytest.fixture
def launch(qt, write, tmp_path, monkeypatch):
    monkeypatch.setattr(Wording, "current", LauncherWording())
    write(PARADIGM), write(STUDY, "study.yaml"), write("direction\n-1\n1\n", "groups.csv")
    windows = []

    def launched(source=None):
        settings = QSettings(str(tmp_path / "gui.ini"), QSettings.Format.IniFormat)
        windows.append(window := Launcher(settings, tmp_path / "sessions"))
        window.show()
        if source:
            window.setup.choose("rig", "mock")
            window.setup.choose("paradigm", str(tmp_path / source))
        return ready(window)

    yield launched
    for window in windows:
        sip.delete(window)


@pytest.fixture
def stored(write, tmp_path):
    def session(participant, stop=False):
        plan = prepare(
            open_paradigm(write(PARADIGM)), participant, tmp_path / "sessions",
            assignments=["direction=1"], simulated=True,
        )  # fmt: skip
        folder = run_dry(plan, StandIn().build(1)).folder
        folder.update(status="stopped" if stop else "complete")
        return folder

    return session


@pytest.fixture
def started(monkeypatch):
    """The commands that would have taken the rig."""
    commands = []
    monkeypatch.setattr(Launcher, "_run", lambda _, arguments, what: commands.append(arguments))
    return commands


def ready(window):
    jobs = window._opening, window._previewing, window._correcting
    settle(lambda: not window._typing_timer.isActive() and not any(job.busy for job in jobs))
    return window


def enter(window, participant):
    window.participant.id.setText(participant)
    return ready(window).participant


def test_a_study_shows_the_group_asks_its_fields_and_confirms_a_new_id(launch, started):
    window = launch("study.yaml")
    assert not window.start.isEnabled()
    form = enter(window, "P01")
    assert form.summary.text() == "New participant, day 1 of 2\nGroup: direction = -1"
    assert not form.levels["direction"].isVisible()
    form.answers["age"].setText("7")
    assert not ready(window).start.isEnabled()
    assert "from 18 up to 99" in form.refusal.text()
    form.answers["age"].setText("27")
    ready(window).start.click()
    asked = question(window)
    assert "Is this a new participant?" in asked.words.text()
    assert "not answered: handedness" in asked.words.text()
    assert not started
    asked.yes.click()
    (command,) = started
    assert {"--participant=P01", "--field=age=27", "--field=handedness="} <= set(command)
    assert not any(word.startswith("--set") for word in command)  # `run` assigns, under a lock


def test_a_paradigm_never_guesses_a_factor(launch, started):
    window = launch("paradigm.yaml")
    form = enter(window, "P01")
    assert not window.start.isEnabled()
    assert form.refusal.text().endswith(
        "The factor 'direction' has no level. Use the 'Direction' list, with one of: 1, -1."
    )
    form.levels["direction"].setCurrentText("-1")
    form.pilot.setChecked(True)
    ready(window).start.click()
    assert {"--set=direction=-1", "--pilot"} <= set(started[0])


def test_a_returning_participant_keeps_the_group_and_an_unfinished_one_can_resume(
    launch, stored, started
):
    stored("P01")
    unfinished = stored("P02", stop=True)
    window = launch("study.yaml")
    form = enter(window, "P01")
    assert form.summary.text() == "Returning participant, day 2 of 2\nGroup: direction = 1"
    assert not window.resume.isVisible()
    enter(window, "P02")
    assert not window.start.isEnabled()
    assert "Go on with the 'Resume' button, start again with the 'Day' list" in form.refusal.text()
    assert "--" not in form.refusal.text().replace(str(unfinished.path), "")
    window.resume.click()
    assert started == [["resume", str(unfinished.path), "--console"]]


def test_start_is_dead_until_what_was_typed_has_been_looked_up(launch, monkeypatch):
    """A slow shared drive holds up neither the window nor the truth."""
    window, slow = launch("study.yaml"), threading.Event()
    form, look = enter(window, "P01"), choices.preview_visit
    assert window.start.isEnabled()
    monkeypatch.setattr(choices, "preview_visit", lambda *given: slow.wait(20) and look(*given))
    form.id.setText("../P02")
    assert not window.start.isEnabled()
    settle(lambda: window._previewing.busy)
    slow.set()
    assert not ready(window).start.isEnabled()
    assert "cannot be a participant's id" in form.refusal.text()


def test_it_remembers_the_choices_but_not_the_participant(launch, tmp_path):
    first = launch("paradigm.yaml")
    first.setup.choose_data(str(tmp_path / "données"))
    enter(first, "P01")
    second = launch()
    assert (second.opened.study.paradigm.name, second.opened.rig.name) == ("two-days", "mock")
    assert second.opened.study.data == tmp_path / "données"
    assert not second.participant.id.text()


def test_bad_files_are_plain_messages_and_text_stays_text(launch, write):
    window = launch("paradigm.yaml")
    assert window.setup.about.text() == "<b>Bold</b> claims"
    formats = {label.textFormat() for label in window.findChildren(QLabel)}
    assert formats == {Qt.TextFormat.PlainText}
    window.setup.choose("paradigm", str(write("schedule:\n  - {trails: 3}", "bad.yaml")))
    assert "line 2" in ready(window).setup.problem.text()
    assert not window.dry_run.isEnabled()
    write("raise SystemExit", "own.py")
    code = write("{tasks: {own: own.py:Own}, schedule: [{task: own}]}", "code.yaml")
    window.setup.choose("paradigm", str(code))
    assert "the box 'Allow its Python code'" in ready(window).setup.problem.text()
    assert window.setup.allow_code.isVisible()


def test_a_session_is_corrected_with_a_reason(launch, stored):
    stored("P10", stop=True)
    window = launch("study.yaml")

    def correct(words, *typed):
        next(a for a in window.history.corrections.actions() if a.text() == f"{words}…").trigger()
        asked = question(window)
        assert not asked.yes.isEnabled()
        for blank, text in zip(asked.text_fields.values(), typed, strict=True):
            blank.setText(text)
        asked.yes.click()
        return ready(window).history.chosen()[0]

    assert correct("Change the id", "P01", "A slip").path.parent.name == "P01"
    assert correct("Count as done", "Enough").done
    assert correct("Void", "Cable").exclusions == ["voided"]
    assert window.history.details.text().endswith("Voided: Cable")
    assert not window.history.report_all.isEnabled()
    assert not correct("Undo the voiding", "It was fine").exclusions


def test_a_dry_run_is_listed_and_exported(launch, monkeypatch):
    window, shown = launch("study.yaml"), []
    monkeypatch.setattr(module.QDesktopServices, "openUrl", lambda url: not shown.append(url))
    window.dry_run.click()
    assert not window.dry_run.isEnabled()
    settle(lambda: window.running_command is None)
    assert "Session complete" in window.message.toPlainText()
    assert ready(window).history.table.topLevelItem(0).text(3) == "complete, simulated"
    window.history.export_all.menu().actions()[0].trigger()
    settle(lambda: "being made" not in window.headline.text())
    (trials,) = window.opened.study.data.rglob("_exports/*/trials.csv")
    assert [url.toLocalFile() for url in shown] == [trials.parent.as_posix()]
    assert len(trials.read_text(encoding="utf-8").splitlines()) == 1 + 3


def test_the_report_of_all_says_what_it_left_out(launch, stored, monkeypatch):
    stored("P01"), stored("P02"), study.void(stored("P03"), "The cable came loose.")
    window = launch("study.yaml")
    monkeypatch.setattr(module.QDesktopServices, "openUrl", lambda url: True)
    window.history.report_all.click()
    settle(lambda: "being made" not in window.headline.text())
    (page,) = window.opened.study.data.rglob("report.html")
    _, left_out = page.read_text(encoding="utf-8").split("Left out", 1)
    assert "P03" in left_out and "The cable came loose." in left_out


def test_a_backup_and_an_export_say_how_far_they_are(launch, write, stored, tmp_path, monkeypatch):
    stored("P01"), stored("P02")
    write("{paradigm: paradigm.yaml, backup: copies}", "kept.yaml")
    window, said = launch("kept.yaml"), []
    window.message.textChanged.connect(lambda: said.append(window.message.toPlainText()))
    window.history.back_up_button.click()
    settle(lambda: "verified" in window.headline.text())
    assert {"1 of 2 sessions are done.", "2 of 2 sessions are done."} <= set(said)

    monkeypatch.chdir(tmp_path)
    printed = CliRunner().invoke(app, ["export", "sessions", "--tables=trials"]).output
    output = read_output(printed)
    assert output.status == "2 of 2" and output.text.startswith("Exported 2 simulated sessions")


def test_a_day_that_is_not_due_is_asked_about_and_can_be_overruled(launch, write, stored, started):
    stored("P01")
    write("{paradigm: paradigm.yaml, between_days: [12 h, 48 h]}", "spaced.yaml")
    window = launch("spaced.yaml")
    enter(window, "P01")
    window.start.click()
    assert "day 2 would start" in question(window).words.text() and not started
    question(window).yes.click()
    assert "--overrule" in started[0]


def test_a_commands_own_error_names_the_launchers_controls(launch, write):
    window = launch("paradigm.yaml")
    write("", "own.py")
    code = write("{tasks: {own: own.py:Own}, schedule: [{task: own}]}", "code.yaml")
    window._run(["dry-run", str(code)], "The dry run")
    settle(lambda: window.running_command is None)
    assert "use the box 'Allow its Python code'" in window.message.toPlainText()


def test_a_study_is_created_and_its_rules_are_typed_into_the_form(launch, tmp_path):
    window = launch("paradigm.yaml")
    window.tools.for_study.click()
    name_the_file(window, "savings")
    editor = window.tools.editors[StudyEditor]
    comments = [line for line in editor.source.text().splitlines() if line.startswith("#")]
    type_into(editor.gap[0], "12")
    settle(lambda: editor.source.mistaken_line)
    assert "between_days" in editor.check_result.text()
    type_into(editor.gap[0], "12 h"), type_into(editor.gap[1], "2 days")
    type_into(editor.backup, "D:\\copies #2")
    type_into(editor.questions, "age: 20 to 30; glasses: yes, no")
    editor.hide_groups.click()
    editor.save()
    made = ready(window).opened.study
    assert (made.path, made.paradigm.name) == (tmp_path / "savings.yaml", "two-days")
    assert (made.between_days, made.hide_groups) == ((12 * 3600, 48 * 3600), True)
    assert made.backup.name == "copies #2"
    assert made.fields == (
        study.Field("age", "number", (), 20, 30),
        study.Field("glasses", "choice", ("yes", "no")),
    )
    assert set(comments) <= set(made.path.read_text(encoding="utf-8").splitlines())
    editor.close()

    window.setup.choose("paradigm", "demo")
    ready(window).tools.for_study.click()
    name_the_file(window, "savings")
    assert "exists already" in window.message.toPlainText()


def test_who_is_due_answers_notes_backups_and_an_anonymous_export(
    launch, write, tmp_path, monkeypatch
):
    monkeypatch.setattr(module.QDesktopServices, "openUrl", lambda url: True)
    file = write(f"{STUDY}    between_days: [12 h, 48 h]\n    backup: drive/copies\n", "study.yaml")
    with pytest.warns(match="No backup was made"):
        rig.dry_run(file, participant="P01", out=tmp_path / "sessions")
    window = launch("study.yaml")
    history, due = window.history, window.due.table.topLevelItem(0)
    assert [due.text(column) for column in range(3)] == ["P01", "2", "too early"]
    window.due.table.itemClicked.emit(due, 0)
    assert window.participant.id.text() == "P01"

    next(a for a in history.corrections.actions() if "answers" in a.text()).trigger()
    asked = question(window)
    type_into(asked.findChildren(TextField)[0], "31", leave=False)
    asked.text_fields["Reason"].setText("From the consent form")
    asked.yes.click()
    assert ready(window).history.chosen()[0].record.participant_fields["age"] == 31
    history.buttons["note"].click()
    question(window).text_fields["Note"].setText("Sneezed in block two")
    question(window).yes.click()
    assert "Note: Sneezed in block two" in ready(window).history.details.text()
    assert "tried again" in window.message.toPlainText()

    (tmp_path / "drive").mkdir()
    history.back_up_button.click()
    settle(lambda: "verified" in window.headline.text())
    (copy,) = (tmp_path / "drive").rglob("session.json")
    assert json.loads(copy.read_bytes())["notes"][0]["text"] == "Sneezed in block two"

    window.setup.choose_reports(tmp_path / "shared")
    earlier = write("mine", "shared/anonymous_csv/trials.csv")
    ready(window).history.export_all.menu().actions()[-1].menu().actions()[0].trigger()
    settle(lambda: "being made" not in window.headline.text())
    exported = b"".join(
        path.read_bytes() for path in (tmp_path / "shared/anonymous_csv_2").iterdir()
    )
    assert b"hand_angle_deg" in exported and b"Sneezed" not in exported
    assert earlier.read_text(encoding="utf-8") == "mine"


def test_a_study_that_hides_its_groups_shows_them_nowhere(
    launch, write, tmp_path, reachrig, started
):
    write("{days: 2, factors: {arm: [sham, verum]}, schedule: [{block: = arm, trials: 2}]}")
    write("id,arm\nP01,verum\n", "groups.csv")
    file = write(
        "{paradigm: paradigm.yaml, allocation: groups.csv, hide_groups: true}", "study.yaml"
    )
    with study.admitted(study.load_study(file), study.Visit("P01", simulated=True)) as plan:
        console = Console(describe(plan, choices.open_rig("mock")), lambda signal: None)
    console.show()
    assert not any(
        part.isVisible()
        for part in (console.curve.card, console.workspace.card, console.tile_values["Block"])
    )
    shown = [label.text() for label in console.findChildren(QLabel)]
    console.dispose()
    shown.append(reachrig("dry-run", "--study", file, "--participant", "P01").splitlines()[0])
    write("id,arm\nP01,sham\n", "groups.csv")  # so that there is a warning about the group
    window = launch("study.yaml")
    assert window.history.chosen()[0].record.factors == {"arm": "verum"}
    assert "amiss" in enter(window, "P01").warnings.text()
    window.start.click()
    shown += [label.text() for label in window.findChildren(QLabel)]
    shown += [window.history.table.topLevelItem(0).text(column) for column in range(5)]
    assert not [text for text in shown if "verum" in text or "sham" in text]
    question(window).reject()
    window.history.buttons["replay"].click()
    assert "gives away the groups" in question(window).words.text() and not started
    question(window).reject()
    window.watch.click()
    assert "Watching a dry run gives away" in question(window).words.text() and not started


@pytest.mark.live
def test_a_missing_device_fails_the_preflight_and_the_start(launch, write, tmp_path, desktop):
    port = tmp_path / "no-such-port"
    bench = f"""
        device: {{driver: serial, port: '{port}', protocol: lines, fields: [x, y]}}
        geometry: {{kind: cartesian, scale: 1 mm}}
        display: {{fullscreen: false, sound: false}}
    """
    window = launch("study.yaml")
    window.setup.choose("rig", str(write(bench, "rig.yaml")))
    ready(window).checks.button.click()
    settle(lambda: not window.checks.work.busy)
    assert "Not ready" in window.checks.readiness.text()
    assert "no-such-port" in window.checks.list.item(0).text()
    enter(window, "P01")
    window.start.click()
    assert "failed its last check" in question(window).words.text()
    question(window).yes.click()
    settle(lambda: window.running_command is None)
    assert window.headline.text() == "The session could not start."
    assert "no-such-port" in window.message.toPlainText()
