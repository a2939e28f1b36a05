"""The launcher's tab 'Past sessions': a list of them, and buttons for what can be done.

Each session is a `Folder`, and the folder's `record` says whose it is, when it ran and how it
ended. A session can be reported, exported, replayed, resumed, given a note, or corrected. The
corrections are:

- to void it;
- to change its participant's id, or whether it is a pilot (both are `study.relabel`);
- to change the participant's answers to the study's questions, such as their age;
- to count it as done, which lets one that stopped early stand as that day's session.
"""

from collections.abc import Callable
from functools import partial
from textwrap import shorten

from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtWidgets import QMenu, QPushButton, QTreeWidget, QTreeWidgetItem, QWidget

from rig import study
from rig.console.look import Label, button, column, row
from rig.gui.participant import answer_in, answer_widget_for
from rig.gui.widgets import QuestionDialog, say_or_hide
from rig.gui.wording import label_of
from rig.paradigm.kinds import level_text
from rig.store.folder import Folder
from rig.study.corrections import describe, fields_of

FORMATS = {"csv": "CSV", "parquet": "Parquet", "mat": "MATLAB", "bids": "BIDS"}
COLUMNS = ("Started", "Participant", "Day", "State", "Group")


class HistoryPanel(QWidget):
    """The panel that lists past sessions.

    It does no work itself. Each button emits one of the signals below, and the launcher's main
    window acts on it.
    """

    report = pyqtSignal(list)  # the folders
    export = pyqtSignal(list, str, bool)  # the folders, the format, and whether to anonymize
    replay, resume, open_folder = pyqtSignal(Folder), pyqtSignal(Folder), pyqtSignal(Folder)
    back_up = pyqtSignal()
    choose_reports = pyqtSignal()  # to choose the folder that reports and exports go to
    note = pyqtSignal(Folder, str)
    correct = pyqtSignal(object)  # a call that returns the corrected Folder

    def __init__(self) -> None:
        self.folders: list[Folder] = []
        self._rig_free = True
        self.table, self.details = QTreeWidget(), Label(role="muted", wrap=True)
        self.buttons = {
            "report": button("Re&port", lambda: self.report.emit(self.chosen())),
            "export": self._export_button("Export", self.chosen),
            "replay": button("Replay", lambda: self.replay.emit(self.chosen()[0])),
            "resume": button("Resume", lambda: self.resume.emit(self.chosen()[0])),
            "note": button("&Note", self._ask_note),
            "correct": QPushButton("Correct"),
            "open_folder": button("Folder", lambda: self.open_folder.emit(self.chosen()[0])),
        }
        self.report_all = button("Report of all", lambda: self.report.emit(self.pooled()))
        self.export_all = self._export_button("Export all", self.pooled)
        self.back_up_button = button("&Back up now", lambda: self.back_up.emit())
        self.reports = button("Reports go to…", lambda: self.choose_reports.emit())
        super().__init__()
        layout = column(  # None is empty space, and the table, with its 1, takes the spare room
            row(
                self.back_up_button, None, self.report_all, self.export_all, self.reports, spacing=6
            ),
            (self.table, 1),
            self.details,
            row(*self.buttons.values(), None, spacing=6),
            spacing=6,
        )
        self.setLayout(layout)
        self.setStyleSheet("QPushButton { padding: 6px 9px; }")  # so that all fit a small screen
        self.corrections = QMenu(self)
        self.buttons["correct"].setMenu(self.corrections)
        self.table.setHeaderLabels(COLUMNS)
        self.table.setRootIsDecorated(False)
        self.table.setUniformRowHeights(True)
        self.table.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.table.sortByColumn(-1, Qt.SortOrder.AscendingOrder)  # until a heading is clicked
        self.table.setSortingEnabled(True)
        self.table.itemSelectionChanged.connect(self._show_selection)
        self.table.itemActivated.connect(lambda: self.report.emit(self.chosen()))
        self._show_selection()

    def _export_button(self, words: str, folders: Callable[[], list[Folder]]) -> QPushButton:
        """Make a button with a menu of formats, which exports the sessions that `folders` gives."""
        export_button = QPushButton(words)
        export_button.setMenu(menu := QMenu(export_button))
        anonymous = QMenu("Anonymous", menu)
        for name, title in FORMATS.items():
            menu.addAction(title, lambda name=name: self.export.emit(folders(), name, False))
            anonymous.addAction(title, lambda name=name: self.export.emit(folders(), name, True))
        menu.addMenu(anonymous)
        return export_button

    def show_sessions(self, folders: list[Folder], hide_groups: bool = False) -> None:
        """List these sessions, which are given oldest first.

        The selection is kept if their number has not changed. Otherwise the newest is selected.
        """
        same_sessions = len(folders) == len(self.folders)
        chosen_before = {folder.path for folder in self.chosen()} if same_sessions else set()
        self.table.clear()
        self.folders = folders
        chosen = {folder.path for folder in folders if folder.path in chosen_before}
        if folders and not chosen:
            chosen = {folders[-1].path}
        for index, folder in reversed(list(enumerate(folders))):
            record = folder.record
            started = record.started.astimezone()
            cells = f"{started:%Y-%m-%d %H:%M}", record.participant, str(record.day)
            levels = ", ".join(map(level_text, record.factors.values()))
            levels = "hidden" if hide_groups and levels else levels
            item = QTreeWidgetItem(self.table, [*cells, folder.quick_state, levels])
            # The row carries its index in `folders`, since the user may sort the table.
            item.setData(0, Qt.ItemDataRole.UserRole, index)
            item.setSelected(folder.path in chosen)
        names = ", ".join(folders[-1].record.factors) if folders else ""
        self.table.setHeaderLabels([*COLUMNS[:-1], names.capitalize() or COLUMNS[-1]])
        for number in range(len(COLUMNS)):
            self.table.resizeColumnToContents(number)
        self._show_selection()

    def chosen(self) -> list[Folder]:
        """The sessions that are selected."""
        items = self.table.selectedItems()
        return [self.folders[item.data(0, Qt.ItemDataRole.UserRole)] for item in items]

    def pooled(self) -> list[Folder]:
        """The sessions that belong to the study: all but pilots and voided ones."""
        return [folder for folder in self.folders if not folder.exclusions]

    def set_rig_free(self, free: bool) -> None:
        """Say whether the rig's screen is free for a replay or a resume."""
        self._rig_free = free
        self._enable_buttons()

    def _enable_buttons(self) -> None:
        chosen = self.chosen()
        for name, each in self.buttons.items():
            each.setEnabled(bool(chosen) if name in ("report", "export") else len(chosen) == 1)
        if len(chosen) == 1:
            unfinished = not chosen[0].done and "voided" not in chosen[0].exclusions
            self.buttons["replay"].setEnabled(self._rig_free)
            self.buttons["resume"].setEnabled(self._rig_free and unfinished)
        for each in (self.report_all, self.export_all):
            each.setEnabled(bool(self.pooled()))

    def _show_selection(self) -> None:
        """If one session is selected, show its last notes and corrections, and offer new ones."""
        self._enable_buttons()
        self.corrections.clear()
        chosen = self.chosen()
        lines = []
        if len(chosen) == 1:
            record = chosen[0].record
            lines = [
                f"Note: {shorten(note['text'], 160, placeholder='…')}" for note in record.notes[-2:]
            ]
            lines += map(describe, record.corrections[-3:])
            self._offer_corrections(chosen[0])
        say_or_hide(self.details, "\n".join(lines))

    def _ask_note(self) -> None:
        folder = self.chosen()[0]
        about = f"A note on {folder.record.participant}, {folder.record.session}. Reports show it."
        QuestionDialog(self, about, "Add the note", partial(self.note.emit, folder), "Note")

    def _ask_for_new_answers(self, folder: Folder) -> None:
        """Open the dialog that corrects a participant's answers to the study's questions."""
        record, widgets = folder.record, {}
        for field in fields_of(folder):
            answer = record.participant_fields.get(field.name)
            widgets[field.name] = answer_widget_for(
                field, "" if answer is None else level_text(answer)
            )

        def then(reason: str) -> None:
            answers = {name: answer_in(widget) for name, widget in widgets.items()}
            self.correct.emit(partial(study.correct, folder, reason, answers))

        about = f"The answers of {record.participant}, in all their sessions.\nNothing is deleted."
        rows = {label_of(name): widget for name, widget in widgets.items()}
        QuestionDialog(self, about, "Correct", then, "Reason", above=rows)

    def _offer_corrections(self, folder: Folder) -> None:
        """Fill the 'Correct' menu with the corrections that suit this session."""
        record = folder.record
        voided, pilot, counted_as_done = record.voided, record.pilot, record.counted_as_done

        def offer(words: str, correction: Callable[..., Folder], *extra_labels: str) -> None:
            """Add a menu entry that asks for a reason, and then makes the correction.

            Its dialog also has a line to fill in for each of the `extra_labels`.
            """
            about = f"{words}: {record.participant}, {record.session}.\nNothing is deleted."

            def then(*typed: str) -> None:
                *others, reason = typed
                self.correct.emit(partial(correction, folder, reason, *others))

            self.corrections.addAction(
                f"{words}…",
                lambda: QuestionDialog(self, about, words, then, *extra_labels, "Reason"),
            )

        offer("Undo the voiding" if voided else "Void", partial(study.void, undo=voided))
        offer("Change the id", study.relabel, "Right id")
        if record.study:
            self.corrections.addAction(
                "Change the answers…", partial(self._ask_for_new_answers, folder)
            )
        words = "Mark as no pilot" if pilot else "Mark as a pilot"
        offer(words, partial(study.relabel, pilot=not pilot))
        if record.status != "complete":
            words = "No longer count as done" if counted_as_done else "Count as done"
            offer(words, partial(study.count_as_done, undo=counted_as_done))
