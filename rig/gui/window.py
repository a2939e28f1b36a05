"""The launcher's main window, which joins its panels and starts the commands.

At the top are the `tools`, which open the editors. On the left one chooses what to run (`setup`),
enters the `participant`, and `checks` the rig. On the right are the past sessions (`history`), who
is `due`, and a panel for messages. The panels announce what the user did by Qt's signals, and
`_connect` says which method acts on each.

A session starts in three steps:

- `reload` reads the chosen study or paradigm and the rig, into `opened`.
- What is entered about the participant makes a `Visit`. From that comes a `Preview`, which says
  what Start would do: the group, the day, and what the experimenter must first confirm.
- Start asks for that confirmation, and then runs `reachrig run` in another process.

Anything slow runs on a thread (`Background`) or in a process (`CommandProcess`), so that the window
never freezes. A `Background`'s `call(work, then)` gives the result of `work` to `then`, unless
`forget` or a newer call has dropped it. A process reports an `Output`: the `text` that it has
printed, its newest `status`, and whether a live session `began` on the screen.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, count
from pathlib import Path

from PyQt6.QtCore import QSettings, QTimer, QUrl
from PyQt6.QtGui import QDesktopServices
from PyQt6.QtWidgets import QPlainTextEdit, QScrollArea, QSizePolicy, QTabWidget, QWidget

from rig.console.look import Card, Label, button, column, row
from rig.errors import InputError, JobError
from rig.gui import choices
from rig.gui.checks import ChecksPanel
from rig.gui.due import DueList
from rig.gui.history import HistoryPanel
from rig.gui.jobs import Background, CommandProcess, Output
from rig.gui.participant import ParticipantPanel
from rig.gui.setup import SetupPanel
from rig.gui.tools import Tools
from rig.gui.widgets import QuestionDialog, pick_folder
from rig.gui.wording import describe_levels
from rig.ipc.priority import lower_priority
from rig.store.folder import Folder
from rig.study import Due, Preview, Visit, add_note, back_up, back_up_study, due
from rig.study.corrections import conflicts_with_other_sessions, describe_latest

TYPING_MS = 200  # the preview is worked out once typing has paused for this long
DUE_MS = 60_000  # how often the list of who is due is worked out anew
REPORTS, EXPORTS = "_reports", "_exports"  # in the data folder
BACKING_UP = "Backing up…"


class Launcher(QWidget):
    """The window from which sessions are started, resumed, corrected, reported and exported."""

    def __init__(self, settings: QSettings, default_data: Path) -> None:
        super().__init__()
        self.setWindowTitle("reachrig launcher")
        self.setup, self.participant = SetupPanel(settings, default_data), ParticipantPanel()
        self.checks, self.history = ChecksPanel(), HistoryPanel()
        self.due, self.tabs = DueList(), QTabWidget()
        self.tools = Tools(lambda: self.opened)
        self.opened = choices.OpenedChoices(self.setup.choices())
        # What Start would do for the id entered. None until that has been worked out again.
        self.preview: Preview | None = None
        # The session, dry run or replay that is under way. Only one may use the rig's screen.
        self.running_command: CommandProcess | None = None
        self.headline, self.message = Label(wrap=True), QPlainTextEdit()
        self.start = button("&Start", self._ask_start, "main")
        self.resume = button("&Resume", self._resume_unfinished, "main")
        self.dry_run = button("&Dry run", partial(self._dry_run, watch=False))
        self.watch = button("&Watch a dry run", partial(self._dry_run, watch=True))
        # Each kind of work has its own thread, so that none drops another's result.
        self._opening = Background(self, self.fail)
        self._previewing = Background(self, self._show_preview_error)
        self._correcting = Background(self, self.fail)
        self._backing_up = Background(self, self.fail)
        self._listing_due = Background(self, self.fail)
        self._due_timer = QTimer(self)
        # The folders given to reports and exports, which may not have made them yet.
        self._output_folders_taken: set[Path] = set()
        self._typing_timer = QTimer(self)
        self._typing_timer.setSingleShot(True)
        self._lay_out()
        self._connect()
        self.tell("Choose what to run, enter the participant, and press Start.", role="muted")
        self.reload()
        self.participant.id.setFocus()

    def _lay_out(self) -> None:
        self.message.setReadOnly(True)
        forms, scroll = QWidget(), QScrollArea()
        forms.setLayout(layout := column(self.setup, self.participant, (self.checks, 1)))
        layout.setContentsMargins(0, 0, 0, 0)
        scroll.setWidget(forms)
        scroll.setWidgetResizable(True)
        scroll.setMinimumWidth(340)
        left = column((scroll, 1), row(self.dry_run, self.watch, None, self.resume, self.start))
        self.tabs.addTab(self.history, "")
        self.tabs.addTab(self.due, "")
        self.message.setMinimumHeight(30)
        self.message.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        right = column((self.tabs, 5), (Card(self.headline, (self.message, 1)), 2))
        self.setLayout(column(self.tools, (row((left, 2), (right, 3), spacing=12), 1)))
        self.start.setMinimumWidth(90)
        self.resize(1200, 700)

    def _connect(self) -> None:
        self._typing_timer.timeout.connect(self._ask_for_preview)
        self.setup.changed.connect(self.reload)
        self.participant.changed.connect(self._participant_changed)
        self.checks.changed.connect(self._enable_buttons)
        self.checks.check_requested.connect(self._check_rig)
        self.due.chosen.connect(self.participant.id.setText)
        self.tools.chosen.connect(self.setup.choose)
        self.tools.message.connect(self.tell)
        self.tools.busy_changed.connect(self._enable_buttons)
        self._due_timer.timeout.connect(self._list_due)
        self._due_timer.start(DUE_MS)
        history = self.history
        history.note.connect(self._add_note)
        history.back_up.connect(self._back_up)
        history.choose_reports.connect(
            lambda: pick_folder(self, self._output_folder(""), self.setup.choose_reports)
        )
        history.report.connect(self._report)
        history.export.connect(self._export)
        history.replay.connect(self._replay)
        history.resume.connect(self._resume)
        history.open_folder.connect(lambda folder: self._open_in_system(folder.path))
        history.correct.connect(self._correct)

    def tell(self, headline: str, details: str = "", role: str = "heading") -> None:
        """Show a message in the panel at the bottom right. `role` chooses the headline's style."""
        self.headline.say(headline, role)
        self.message.setPlainText(details)

    def fail(self, error: BaseException) -> None:
        """Show an error in that panel."""
        expected = isinstance(error, InputError | JobError | OSError)
        self.tell("That did not work.", str(error) if expected else repr(error), "failure")
        self._enable_buttons()

    def reload(self) -> None:
        """Read the chosen files and the list of sessions again, on a thread."""
        self.preview = None
        self._previewing.forget()
        self._opening.call(partial(choices.open_choices, self.setup.choices()), self._loaded)
        self._enable_buttons()

    def _loaded(self, opened: choices.OpenedChoices) -> None:
        """Fill the panels from the files that `reload` has read."""
        before, self.opened = self.opened, opened
        if (before.choices.rig, before.rig_text) != (opened.choices.rig, opened.rig_text):
            self.checks.forget()
        self.setup.show_opened(opened)
        self.participant.set_study(opened.study)
        self.history.show_sessions(opened.sessions, opened.hides_groups)
        self.history.back_up_button.setVisible(bool(opened.study and opened.study.backup))
        self.history.reports.setEnabled(opened.study is not None)
        if opened.study:
            self.history.reports.setToolTip(f"Reports go to {self._output_folder(REPORTS)}")
        self.tabs.setTabText(0, f"P&ast sessions ({len(opened.sessions) or 'none yet'})")
        self._listing_due.forget()
        self._show_due(opened.due)
        self._ask_for_preview()

    def _list_due(self) -> None:
        study, rig = self.opened.study, self.opened.rig
        if study and rig and self.running_command is None:
            self._listing_due.call(partial(due, study, rig.simulated), self._show_due)

    def _show_due(self, entries: list[Due]) -> None:
        self.due.show_due(entries)
        due_now = sum(entry.state in ("unfinished", "overdue", "due") for entry in entries)
        self.tabs.setTabText(1, f"Who is d&ue ({due_now or 'nobody'} now)")

    def _check_rig(self) -> None:
        rig, study = self.opened.rig, self.opened.study
        assert rig is not None
        self.tools.free_the_device()  # the rig editor may have it open, to watch the hand
        self.checks.run(lambda: rig, study.data if study else self.opened.choices.data)

    def _visit(self) -> Visit:
        return self.participant.visit(self.opened.rig)

    def _participant_changed(self) -> None:
        """Drop the preview, which is out of date, and make a new one once typing has paused."""
        self.preview = None
        self._previewing.forget()
        self._typing_timer.start(TYPING_MS)
        self._enable_buttons()

    def _ask_for_preview(self) -> None:
        study, visit = self.opened.study, self._visit()
        if study and self.opened.rig and visit.participant and not self._opening.busy:
            self._previewing.call(partial(choices.preview_visit, study, visit), self._show_preview)
        elif not self._opening.busy:
            self._show_preview(None)
        self._enable_buttons()

    def _show_preview(self, preview: Preview | None) -> None:
        self.preview = preview
        self.participant.show_preview(preview)
        self._enable_buttons()

    def _show_preview_error(self, error: Exception) -> None:
        self.participant.show_preview(None, str(error))

    def _enable_buttons(self) -> None:
        idle = self.running_command is None and not (self.checks.work.busy or self.tools.busy)
        free = idle and not self._opening.busy  # and the chosen files have been read
        preview = self.preview
        self.setup.setEnabled(idle)
        self.participant.setEnabled(self.running_command is None)
        self.start.setEnabled(free and preview is not None and preview.refusal is None)
        self.resume.setVisible(bool(preview and preview.unfinished))
        self.resume.setEnabled(free)
        for each in (self.dry_run, self.watch):
            each.setEnabled(free and self.opened.study is not None)
        self.checks.button.setEnabled(free and self.opened.rig is not None)
        self.history.set_rig_free(free)

    def _ask_start(self) -> None:
        """Start the session, once the experimenter has confirmed any warnings."""
        preview, visit, study = self.preview, self._visit(), self.opened.study
        assert preview is not None and study is not None
        warnings = self._warnings(preview, visit)
        # A strict question, such as about a day that comes too early, stops the command unless it
        # is overruled. Whoever confirms the start has read every question, so all are overruled.
        visit = replace(
            visit, overruled=[question.kind for question in preview.questions if question.strict]
        )
        start = partial(self._run, choices.run_command(self.opened, visit), "The session")
        if not warnings:
            return start()
        if preview.factors:
            warnings.append(f"Group: {describe_levels(preview.factors)}")
        QuestionDialog(self, "\n\n".join(warnings), "&Start", start)

    def _warnings(self, preview: Preview, visit: Visit) -> list[str]:
        """What the experimenter must confirm before this session starts."""
        who, warnings = visit.participant, list(preview.warnings)
        if preview.new and not visit.pilot:
            warnings.insert(0, f"{who} has no session yet. Is this a new participant?")
        # A new id, and a day that is done again, have their own warnings above.
        warnings += [
            question.text for question in preview.questions if question.kind not in ("new", "again")
        ]
        if preview.unfinished:
            warnings.append(f"{who} has an unfinished session. This starts from the beginning.")
        if unanswered := [name for name, answer in visit.answers.items() if not answer.strip()]:
            warnings.append(f"Stored as not answered: {', '.join(unanswered)}.")
        if self.checks.failed:
            warnings.append("The rig failed its last check.")
        return warnings

    def _resume_unfinished(self) -> None:
        if self.preview and self.preview.unfinished:
            self._resume(self.preview.unfinished)

    def _resume(self, folder: Folder) -> None:
        """Resume a session, but ask first if it would go on with another rig than it last had."""
        resume = partial(self._run, choices.resume_command(self.opened, folder), "The session")
        rig, segments = self.opened.rig, folder.record.segments
        on_chosen_rig = choices.resumes_on_chosen_rig(self.opened, folder)
        if rig and on_chosen_rig and segments and segments[-1].rig != rig.name:
            last_rig = segments[-1].rig
            words = f"This session ran on the rig '{last_rig}'. Go on with it on '{rig.name}'?"
            QuestionDialog(self, words, "&Resume", resume)
        else:
            resume()

    def _dry_run(self, *, watch: bool) -> None:
        command = choices.dry_command(self.opened, self._visit(), watch=watch)
        start = partial(self._run, command, "The dry run")
        if watch:
            self._confirm_if_it_shows_groups("Watching a dry run", start)
        else:
            start()

    def _replay(self, folder: Folder) -> None:
        command = ["replay", str(folder.path.absolute()), *choices.code_option(self.opened)]
        self._confirm_if_it_shows_groups("A replay", partial(self._run, command, "The replay"))

    def _confirm_if_it_shows_groups(self, what: str, then: Callable[[], object]) -> None:
        """Call `then`, but ask first if it would show groups that the study hides."""
        if self.opened.hides_groups:
            words = f"{what} gives away the groups, which this study hides from whoever runs it."
            QuestionDialog(self, words, "&Go on", then)
        else:
            then()

    def _run(self, arguments: Sequence[str], what: str) -> None:
        """Start a command that takes the rig's screen. `what` names it in messages."""
        self.tools.free_the_device()
        self.running_command = CommandProcess(self, arguments)
        self.running_command.printed.connect(partial(self._printed, what))
        self.running_command.ended.connect(partial(self._ended, arguments[0], what))
        self.tell(f"{what} is starting…")
        self._enable_buttons()

    def _printed(self, what: str, output: Output) -> None:
        """Show what the running command has printed, and get out of the way of a live session."""
        self.tell(f"{what} is under way…", output.text)
        if output.began:
            self.tools.hide_windows()

    def _ended(self, command: str, what: str, exit_code: int, output: Output) -> None:
        """Say how a command ended, and make the panels ready for the next participant."""
        self.running_command = None
        self.tools.show_windows()
        self.raise_()
        self.activateWindow()
        if exit_code == 0:
            self.tell(f"{what} has ended.", output.text, "ok")
        elif output.status == "stopped":
            self.tell(f"{what} was stopped.", output.text)
        else:
            # The exit code is 1 for a job that failed, and 2 for input that was refused.
            failed = "did not finish" if output.began or exit_code == 1 else "could not start"
            self.tell(f"{what} {failed}.", output.text, "failure")
        if output.began and command != "dry-run":
            self.participant.reset()
            if exit_code == 0:
                self.participant.id.clear()
                self.participant.pilot.setChecked(False)
        self.reload()

    def _report(self, folders: list[Folder]) -> None:
        out = self._new_output_folder(REPORTS, self._output_name(folders))
        command = ["report", f"--out={out}"]
        make = partial(self._write_output, command, folders, "The report", out / "report.html")
        self._confirm_if_it_shows_groups("A report", make)

    def _export(self, folders: list[Folder], file_format: str, anonymous: bool) -> None:
        name = (
            f"anonymous_{file_format}"
            if anonymous
            else f"{self._output_name(folders)}_{file_format}"
        )
        out = self._new_output_folder(EXPORTS, name)
        command = ["export", f"--format={file_format}", f"--out={out}"]
        command += ["--anonymize"] if anonymous else []
        self._confirm_if_it_shows_groups(
            "An export", partial(self._write_output, command, folders, "The export", out)
        )

    def _output_folder(self, default_name: str) -> Path:
        """Where reports or exports go: the chosen folder, or `default_name` in the data folder."""
        return self.setup.reports or self._data_folder() / default_name

    def _new_output_folder(self, default_name: str, name: str) -> Path:
        """A folder for a report or an export, numbered so that it replaces no earlier one."""
        names = chain([name], (f"{name}_{number}" for number in count(2)))
        folders = (self._output_folder(default_name) / each for each in names)
        fresh = next(
            each for each in folders if not (each in self._output_folders_taken or each.exists())
        )
        self._output_folders_taken.add(fresh)
        return fresh

    def _data_folder(self) -> Path:
        assert self.opened.study is not None
        return self.opened.study.data.absolute()

    @staticmethod
    def _output_name(folders: list[Folder]) -> str:
        """Name a report or an export after its one session, or after how many it has."""
        path = folders[0].path
        if len(folders) == 1:
            return f"{path.parent.name}_{path.name}"
        return f"{len(folders)}-sessions"

    def _write_output(
        self, arguments: list[str], folders: list[Folder], what: str, result_path: Path
    ) -> None:
        """Run the command that makes a report or an export, and then open its `result_path`."""

        def ended(exit_code: int, output: Output) -> None:
            if exit_code:
                return self.tell(f"{what} could not be made.", output.text, "failure")
            self.tell(f"{what} is ready.", output.text, "ok")
            self._open_in_system(result_path)

        # Relative paths, because Windows limits a command to 32,767 characters.
        data = self._data_folder()
        names = [str(folder.path.absolute().relative_to(data)) for folder in folders]
        job = CommandProcess(self, [*arguments, "--", *names], data)
        lower_priority(job.process.pid)  # a session may be started meanwhile
        job.ended.connect(ended)
        self.tell(headline := f"{what} is being made…")
        job.printed.connect(lambda output: self._show_how_far(headline, output.status))

    def _show_how_far(self, headline: str, how_far: str) -> None:
        """Say how far a long job is, unless other news has taken its headline's place."""
        if how_far and self.headline.text() == headline:
            self.tell(headline, f"{how_far} sessions are done.")

    def _open_in_system(self, path: Path) -> None:
        """Open a file or a folder in the computer's own program for it."""
        if self.isVisible() and not QDesktopServices.openUrl(QUrl.fromLocalFile(str(path))):
            self.tell("No program on this computer opens it.", str(path), "failure")

    def _correct(self, correction: Callable[[], Folder]) -> None:
        """On a thread, make a correction to a stored session, and back the session up.

        The message says what was changed, what no longer fits the participant's other sessions, and
        any trouble with the backup.
        """

        def work() -> list[str]:
            folder = correction()
            return [
                *describe_latest(folder),
                *conflicts_with_other_sessions(folder),
                *back_up(folder),
            ]

        def done(lines: list[str]) -> None:
            self.tell("Corrected. Nothing was deleted.", "\n".join(lines), "ok")
            self.reload()

        self._correcting.call(work, done)

    def _add_note(self, folder: Folder, text: str) -> None:
        def done(problems: list[str]) -> None:
            self.tell("The note is added.", "\n".join(problems), "ok")
            self.reload()

        self._correcting.call(lambda: back_up(add_note(Folder(folder.path), text)), done)

    def _back_up(self) -> None:
        study = self.opened.study
        assert study is not None

        def done(problems: list[str]) -> None:
            if problems:
                self.tell("The backup is not complete.", "\n".join(problems), "failure")
            else:
                self.tell("Every session is backed up, and verified.", str(study.backup), "ok")

        def progress(backed_up: int, total: int) -> None:
            self._backing_up.post(self._show_how_far, BACKING_UP, f"{backed_up} of {total}")

        self.tell(BACKING_UP)
        self._backing_up.call(partial(back_up_study, study, progress), done)
