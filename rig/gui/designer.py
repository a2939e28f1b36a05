"""The designer: the launcher's window in which a paradigm is written.

On the left, the paradigm is edited, as a table of blocks (`BlockTable`) or as YAML text. On the
right is a preview of one of its sessions (`PreviewPanel`). After each change, another process
checks and simulates the text, and its answers fill the preview. Opening and saving the file are
left to `FileEditor`. Its `source` is the widget with the YAML text, and its `edit` changes that
text. `data` is the text read into dicts and lists.

The table and the preview keep to the same step of the schedule. The table's first row holds the
defaults, so the step at index n is in row n + 1.
"""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from PyQt6.QtGui import QResizeEvent
from PyQt6.QtWidgets import QCheckBox, QMenu, QPushButton, QSplitter, QWidget

from rig.api import blocks
from rig.api.starters import new_paradigm
from rig.console.look import Label, button, column, row
from rig.errors import InputError, Option
from rig.files.shipped import shipped
from rig.gui.block_table import BlockTable
from rig.gui.editor import FileEditor, shown_at
from rig.gui.jobs import CommandProcess, Output
from rig.gui.preview import PreviewPanel, PreviewProcess
from rig.gui.previewer import SessionOutline, SimulationUpdate
from rig.gui.widgets import form, page
from rig.gui.wording import ALLOW_CODE

SHORT_WINDOW_PX = 560  # a shorter window leaves out the description and the hint
HINT = (
    "Angles are degrees, and 90 is straight ahead. “45, 90, 135” are shuffled, and “0 to 30” is a "
    "ramp. A break lasts a time, or waits for a “key” or for the “experimenter”."
)


class Designer(FileEditor):
    """The window that edits a paradigm, as a table of blocks or as text.

    `rig` is a function that gives the name of the rig on which a block is to be tried.
    """

    title, kind, help_section = "Design an experiment", "experiment", "design-an-experiment"

    def __init__(self, folder: Path, rig: Callable[[], str]) -> None:
        super().__init__(folder)
        self._rig = rig
        self.trying: CommandProcess | None = None  # while a block is being tried on the rig
        self.table, self.preview = BlockTable(self.edit), PreviewPanel()
        self.allow_code_box = QCheckBox(ALLOW_CODE)  # shown if the paradigm has Python of its own
        # The two functions read the groups' names from the data, and write them into the text.
        self.groups = self.text_field(
            lambda data: shown_at(data, ("factors", blocks.GROUP)), blocks.with_groups
        )
        self.groups.setPlaceholderText("Their names, such as: abrupt, gradual")
        self._process = PreviewProcess(self)
        self._lay_out()
        self._process.answered.connect(self._show_answer)
        self.allow_code_box.clicked.connect(self._allow_code_clicked)
        self.preview.session_chosen.connect(self.check_text)
        self.preview.step_chosen.connect(self._choose_row)
        self.preview.try_asked.connect(self.try_block)
        self.table.step_chosen.connect(self._choose_step)

    def _lay_out(self) -> None:
        table = self.table
        about = self.text_field_at("description", hint="What the experiment does, in one line")
        days = self.text_field_at("days", hint="1")
        days.setFixedWidth(48)
        buttons = row(
            button("Add &block", partial(table.add, blocks.NEW_BLOCK)),
            button("Add b&reak", partial(table.add, blocks.NEW_BREAK)),
            button("&Copy", table.duplicate),
            button("Re&move", table.remove),
            None,
            button("&Up", partial(table.shift, -1)),
            button("&Down", partial(table.shift, 1)),
            spacing=6,
        )
        self._hint = Label(HINT, "muted", wrap=True)
        self._top_form = form(
            {"&About": about, "&Groups": row((self.groups, 1), Label("Days"), days)}
        )
        self.add_tabs(page(self._top_form, (table, 1), buttons, self._hint), "Bloc&ks")
        left, halves = QWidget(), QSplitter()
        left.setLayout(
            layout := column((self.tabs, 1), self.allow_code_box, self.check_result_card)
        )
        layout.setContentsMargins(0, 0, 0, 0)
        halves.addWidget(left)
        halves.addWidget(self.preview)
        halves.setChildrenCollapsible(False)
        halves.setHandleWidth(10)
        halves.setSizes([5900, 4100])  # only their ratio counts
        self.setLayout(column(self.header(self._new_button()), (halves, 1)))
        self.allow_code_box.hide()
        self.check_result.say("Checking…", "muted")
        self.resize(1260, 700)
        self.table.setFocus()

    def _new_button(self) -> QPushButton:
        """Make the 'New' menu of reachrig's own paradigms, with a submenu for each folder."""
        new_button = QPushButton("&New")
        new_button.setMenu(menu := QMenu(new_button))
        menu.addAction("A simple table of blocks", lambda: self.offer_to_save(self.begin_with))
        menu.addSeparator()
        menus: dict[str, QMenu | None] = {"": menu}
        for name in shipped("paradigm"):
            folder, _, short_name = name.rpartition("/")
            if folder not in menus:
                menus[folder] = menu.addMenu(folder)
            if folder_menu := menus[folder]:
                folder_menu.addAction(
                    short_name, partial(self.offer_to_save, partial(self.begin_with, name))
                )
        return new_button

    def begin_with(self, name: str | None = None) -> None:
        """Start from a copy of a paradigm that comes with reachrig, or else from a simple table."""
        if name:
            self.begin_new_file(lambda path: new_paradigm(path, name))
        else:
            self.begin_new_file(lambda path: path.write_text(blocks.SIMPLE_TABLE, encoding="utf-8"))

    def show_data(self, data: Any) -> None:
        """Make the fields and the table show the text."""
        super().show_data(data)
        self.table.show_text(self.source.text())

    def check_text(self) -> None:
        """Have the text checked and simulated."""
        self.allow_code_box.setChecked(self.allow_code)
        session = self.preview.sessions.currentData() or ""  # the group and day to preview
        self._process.ask(self.path, self.source.text(), session, self.allow_code)

    def _allow_code_clicked(self) -> None:
        self.allow_code = self.allow_code_box.isChecked()
        self.check_text()

    def _show_answer(self, answer: SessionOutline | SimulationUpdate | Exception) -> None:
        """Show what the preview's process has sent: a mistake, a session, or its next trials."""
        if isinstance(answer, SimulationUpdate):
            return self.preview.show_simulated(answer)
        error = answer if isinstance(answer, InputError) else None
        self.table.mark(error.place.path if error and error.place.file == self.path else "")
        needs_code = error is not None and error.asks_for(Option("allow_code", True))
        self.allow_code_box.setVisible(needs_code or self.allow_code)
        if isinstance(answer, Exception):
            self.show_problem(answer)
            self.preview.setEnabled(False)  # it stays in view, as it last was
            if not self.preview.picture.shown:
                self.preview.trial_description.say(
                    "The picture follows once the mistake is put right."
                )
        else:
            self.show_fine(f"No mistakes. {answer.about}")
            self.preview.show_outline(answer)
            self.preview.choose_step(self.table.currentRow() - 1)

    def _choose_row(self, step: int) -> None:
        """Select the table's row for the step that has been chosen in the preview."""
        if self.table.currentRow() != step + 1 and step + 1 < self.table.rowCount():
            self.table.setCurrentCell(step + 1, 0)

    def _choose_step(self, step: int) -> None:
        """Show a step's first trial. If it is for another group, show that group's session."""
        if step < 0 or self.preview.choose_step(step) or step + 1 >= len(self.table.lines):
            return
        # The step's `when`, in the column headed 'For', is like 'abrupt' (a group), 'hand is left'
        # or 'day is 2'. Look for a session whose label, such as 'day 2, group=abrupt', has that
        # among its parts.
        name, _, level = self.table.lines[step + 1].cells["when"].rpartition(" is ")
        labels = self.preview.outline.sessions if self.preview.outline else []
        for number, label in enumerate(labels):
            if {f"{name or blocks.GROUP}={level}", f"{name} {level}"} & set(label.split(", ")):
                self.preview.sessions.setCurrentIndex(number)
                return self.check_text()

    def try_block(self) -> None:
        """Run the chosen trial's block on the rig. Nothing is saved, and nothing is stored."""
        outline, step = self.preview.outline, self.preview.step
        if outline is None or step is None or self.trying:
            return
        scratch = TemporaryDirectory(prefix="reachrig-", ignore_cleanup_errors=True)
        options = {"rig": self._rig(), "factors": outline.factors, "day": outline.day}
        request = {"path": str(self.path), "text": self.source.text(), "step": step, **options}
        file = Path(scratch.name, "try.json")
        file.write_text(json.dumps(request | {"allow_code": self.allow_code}), encoding="utf-8")
        self.trying = CommandProcess(self, ["try-block", str(file)])
        self.trying.ended.connect(partial(self._try_ended, scratch))
        self.check_result.say("The block is starting on the rig's screen. Esc ends it.", "heading")
        self.set_busy(True)

    def _try_ended(self, scratch: TemporaryDirectory[str], exit_code: int, output: Output) -> None:
        scratch.cleanup()
        self.trying = None
        self.set_busy(False)
        self.activateWindow()
        last_line = output.text.strip().rpartition("\n")[2]
        if exit_code:
            self.show_problem(InputError(f"The block could not be tried. {last_line}"))
        else:
            self.show_fine(last_line)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        """In a short window, give the table the room of the description and of the hint."""
        is_short = self.height() < SHORT_WINDOW_PX
        self._top_form.setRowVisible(0, not is_short)
        self._hint.setVisible(not is_short)
        self.table.setToolTip(HINT if is_short else "")

    def shut_down(self) -> None:
        """End the preview's process."""
        super().shut_down()
        self._process.stop()
        self.preview.dispose()
