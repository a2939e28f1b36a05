"""What the launcher's editors of a rig, a paradigm and a study share: editing one YAML file.

`FileEditor` opens and saves the file, and sees that no edit is lost. Its window has two tabs: a
form, and the YAML text itself (`source`). The text is the only copy of what is edited:

- The form shows parts of it. `show_data` fills the form from `data`, which is the text read into
  nested dicts and lists.
- A change in the form is made to the text, by `edit`.
- After any change, the form is filled again and the text is checked. The line `check_result` says
  whether it has a mistake.

A path, where it is not a file's, is the chain of keys that leads to a value in the YAML, such as
('display', 'size'). A role, such as 'muted', 'figure' or 'main', chooses the style of a label or a
button.
"""

import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from PyQt6.QtCore import Qt, QTimer, pyqtSignal
from PyQt6.QtGui import QCloseEvent, QKeySequence, QShortcut
from PyQt6.QtWidgets import QApplication, QBoxLayout, QLineEdit, QTabWidget, QWidget

from rig.api.starters import SCHEMA, unwritable
from rig.console.look import MARKS, Card, Label, LayoutPart, button, row
from rig.errors import InputError
from rig.files.editing import KeyPath, one_line, plain, value_at, with_value
from rig.files.nodes import MAX_BYTES
from rig.files.saving import replace_text
from rig.files.text import read_text
from rig.gui.manual import show_manual
from rig.gui.widgets import QuestionDialog, TextField, pick_file, pick_new_file
from rig.gui.yaml_text import YamlText

TYPING_MS = 150  # the text is checked once typing has paused for this long


class FileEditor(QWidget):
    """A window that edits one file. `folder` is where a new one is offered to be saved.

    A subclass lays the window out, makes its form, and provides `check_text`.
    """

    saved = pyqtSignal(Path)
    closed = pyqtSignal()
    busy_changed = pyqtSignal(bool)  # see `set_busy`
    # The window's title, the word for its kind of file, and its heading in docs/launcher.md.
    title = kind = help_section = ""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder, self.path = folder, Path()
        self.untitled = True  # it is in a temporary folder until it is first saved
        self.allow_code = False  # whether Python code that the file names may be run
        self.is_busy = False
        self._on_disk = ""  # the text as it was last opened or saved
        self._temporary: TemporaryDirectory[str] | None = None
        # The form's fields, each with the function that finds what it shows in the data.
        self._text_fields: dict[QLineEdit, Callable[[Any], str]] = {}
        self.source, self.tabs = YamlText(), QTabWidget()
        self.name, self.check_result = Label(role="muted"), Label(wrap=True)
        self.name.setMinimumWidth(1)
        self.show_line = button("Show the line", self._go_to_mistake)
        self.show_line.hide()
        self.check_result_card = Card(row((self.check_result, 1), self.show_line))
        self._typing_timer = QTimer(self)
        self._typing_timer.setSingleShot(True)
        self._typing_timer.timeout.connect(self._refresh_and_check)
        self.source.textChanged.connect(self._text_changed)
        self.setWindowTitle(f"reachrig: {self.title.lower()}")
        QShortcut(QKeySequence.StandardKey.Save, self, self.save)
        QShortcut(QKeySequence.StandardKey.Undo, self, self.source.undo)
        QShortcut(QKeySequence.StandardKey.Redo, self, self.source.redo)
        QShortcut(QKeySequence("Ctrl+W"), self, self.close)
        QShortcut(QKeySequence("F1"), self, self._help)

    def header(self, *extra_buttons: LayoutPart) -> QBoxLayout:
        """The top row: the title, the file's name, and the buttons for files."""
        opening = button("&Open…", lambda: pick_file(self, self.folder, self._open_other))
        return row(
            Label(self.title, "figure"),
            (self.name, 1),
            *extra_buttons,
            opening,
            button("Save as…", self.save_as),
            button("&Save", self.save, "main"),
            button("Help", self._help),
        )

    def add_tabs(self, form: QWidget, name: str) -> None:
        """Put a form, and the text behind it, into the tabs."""
        self.tabs.addTab(form, name)
        self.tabs.addTab(self.source, "Te&xt")
        self.tabs.currentChanged.connect(lambda: (self.tabs.currentWidget() or self).setFocus())

    def check_text(self) -> None:
        """Begin to check the text, and call `show_problem` or `show_fine` with the result."""
        raise NotImplementedError

    def show_data(self, data: Any) -> None:
        """Make the form show what the text says."""
        for field, read in self._text_fields.items():
            # A field is 'modified' while it holds typing that is not yet in the text.
            if not field.isModified() and (shown := read(data)) != field.text():
                field.setText(shown)
                field.setCursorPosition(len(field.text()) if field.hasFocus() else 0)

    def text_field(self, read: Callable[[Any], str], write: Callable[[str, str], str]) -> TextField:
        """Make a field of the form.

        It shows `read(data)`. When the user has typed in it and leaves it, the file's text becomes
        `write(text, typed)`.
        """
        field = TextField()
        self._text_fields[field] = read

        def write_to_text() -> None:
            if field.isModified():
                field.setModified(False)
                typed = field.text()
                if not self.edit(lambda text: write(text, typed.strip())):
                    field.setModified(True)  # so that it stays, to be put right

        field.editingFinished.connect(write_to_text)
        return field

    def text_field_at(self, *path: str, hint: str = "", is_list: bool = False) -> TextField:
        """Make a field for the value at a path. If `is_list`, commas separate a list's items."""

        def write(text: str, typed: str) -> str:
            items = [item.strip() for item in typed.split(",")]
            if is_list and len(items) > 1:
                return with_value(text, path, items)
            return with_value(text, path, typed or None)  # None takes the key out

        field = self.text_field(lambda data: shown_at(data, path), write)
        field.setPlaceholderText(hint)
        return field

    def edit(self, change: Callable[[str], str]) -> bool:
        """Replace the text by `change(text)`, as one step that can be undone.

        Returns whether that could be done. If it could not, the reason is shown.
        """
        try:
            text = change(self.source.text())
        except InputError as error:
            self.show_problem(error)
            return False
        if text != self.source.text():
            self.source.replace_text(text)
        self._refresh_and_check()
        return True

    def show_problem(self, error: BaseException) -> None:
        """Say what is wrong, and mark its line if it is in this file."""
        words, line = str(error), None
        if isinstance(error, InputError) and error.place.file in (self.path, None):
            line = error.place.line
            where = ", ".join(filter(None, [f"Line {line}" if line else "", error.place.setting]))
            words = f"{where}{': ' if where else ''}{error.problem} {error.hint}"
        self._show_check_result(f"{MARKS['failure']} {words}", "failure", line)

    def show_fine(self, words: str) -> None:
        """Say that the file is right."""
        self._show_check_result(f"{MARKS['ok']} {words}", "ok", None)

    def _show_check_result(self, words: str, role: str, line: int | None) -> None:
        self.check_result.say(words, role)
        self.source.mark(line)
        self.show_line.setVisible(line is not None)

    def _go_to_mistake(self) -> None:
        self.tabs.setCurrentWidget(self.source)
        self.source.go_to(self.source.mistaken_line or 1)

    def set_busy(self, is_busy: bool) -> None:
        """Announce whether something that this window started is using the rig's screen."""
        self.is_busy = is_busy
        self.busy_changed.emit(is_busy)

    @property
    def has_edits(self) -> bool:
        """Whether anything has changed since the file was opened or saved."""
        return self.source.text() != self._on_disk or any(
            field.isModified() for field in self._text_fields
        )

    def _text_changed(self) -> None:
        """Show whether the file is saved, and check the text once typing has paused."""
        name = f"A new {self.kind}" if self.untitled else self.path.name
        self.name.say(name + (", not saved" if self.has_edits or self.untitled else ", saved"))
        self.name.setToolTip("" if self.untitled else str(self.path))
        self._typing_timer.start(TYPING_MS)

    def _refresh_and_check(self) -> None:
        """Make the form show the text, and begin to check the text."""
        self._typing_timer.stop()
        try:
            data = plain(self.source.text())
        except InputError:
            data = None  # `check_text` says why
        if form := self.tabs.widget(0):
            form.setEnabled(isinstance(data, dict))
        if isinstance(data, dict):
            self.show_data(data)
        self.check_text()

    def open(self, path: Path, untitled: bool = False, allow_code: bool = False) -> None:
        """Show a file in place of the present one, without asking about unsaved edits."""
        try:
            self._on_disk = read_text(path, MAX_BYTES)
        except InputError as error:
            return self.show_problem(error)
        self.allow_code = allow_code
        self.path, self.untitled = path.absolute(), untitled
        self.folder = self.folder if untitled else self.path.parent
        for field in self._text_fields:
            field.setModified(False)
        self.source.setPlainText(self._on_disk)
        self._refresh_and_check()

    def _open_other(self, path: Path) -> None:
        self.offer_to_save(lambda: self.open(path))

    def begin_new_file(self, write: Callable[[Path], object]) -> None:
        """Show a new, untitled file, which `write` creates at the temporary path it is given."""
        self._temporary = TemporaryDirectory(prefix="reachrig-", ignore_cleanup_errors=True)
        write(path := Path(self._temporary.name, f"my-{self.kind}.yaml"))
        self.open(path, untitled=True)

    def _finish_typing(self) -> None:
        """Have the field or cell that is being typed in hand its text over, as if it were left."""
        if (typing := QApplication.focusWidget()) and typing is not self.source:
            typing.clearFocus()
        for field in self._text_fields:
            field.editingFinished.emit()

    def _all_typing_accepted(self) -> bool:
        """Whether the text holds all that was typed. If a field was refused, say so."""
        self._finish_typing()
        if not any(field.isModified() for field in self._text_fields):
            return True
        self._typing_timer.stop()  # its check of the text would replace the reason
        self.check_result.say(f"{self.check_result.text()} Nothing was saved.", "failure")
        return False

    def save(self, then: Callable[[], object] = lambda: None) -> None:
        """Save the file, even if it has mistakes, and call `then` once it is saved."""
        if not self._all_typing_accepted():
            return None
        if self.untitled:
            return self.save_as(then)
        try:
            changed_on_disk = (
                self.path.exists() and read_text(self.path, MAX_BYTES) != self._on_disk
            )
        except InputError:
            changed_on_disk = True
        if not changed_on_disk:
            return self._write(self.path, then)
        words = f"{self.path.name} has been changed by another program since it was opened here."
        elsewhere = "Save &as…", lambda: self.save_as(then)
        QuestionDialog(
            self, words, "&Replace it", lambda: self._write(self.path, then), other=elsewhere
        )

    def save_as(self, then: Callable[[], object] = lambda: None) -> None:
        """Ask for a name, and save the file under it. The dialog asks before it replaces one."""
        if not self._all_typing_accepted():
            return
        pick_new_file(self, self.folder / self.path.name, lambda path: self._write(path, then))

    def _write(self, path: Path, then: Callable[[], object]) -> None:
        """Write the text to `path`, and call `then` if that has worked."""
        text = self.source.text()
        try:
            if self.untitled:
                self._copy_companions(path)
            replace_text(path.resolve(), text)
        except OSError as error:
            return self.show_problem(InputError(str(unwritable(path, error))))
        except InputError as error:
            return self.show_problem(error)
        self.path, self.folder, self.untitled, self._on_disk = path, path.parent, False, text
        self._text_changed()
        self.saved.emit(path)
        then()

    def _copy_companions(self, path: Path) -> None:
        """Copy the other files in a new file's temporary folder to lie beside `path`.

        A copy of one of reachrig's own files may need others, such as the paradigm that it extends.
        """
        for source in set(self.path.parent.iterdir()) - {self.path}:
            copy = path.with_name(source.name)
            if not copy.exists() and copy != path:
                shutil.copyfile(source, copy)
            # SCHEMA is the file that lets a text editor check a paradigm, and any that is there
            # already will do.
            elif source.name != SCHEMA and (copy == path or not _have_same_content(source, copy)):
                problem = f"This needs its own {source.name}, and that name is taken."
                raise InputError(problem, "Save it under another name or in another folder.")

    def offer_to_save(self, then: Callable[[], object]) -> None:
        """Offer to save any edits, and then call `then`, unless the user cancels."""
        self._finish_typing()
        if not self.has_edits:
            then()
            return
        name = f"The new {self.kind}" if self.untitled else self.path.name
        words = f"{name} has changes that are not saved."
        QuestionDialog(self, words, "&Save", lambda: self.save(then), other=("&Discard", then))

    def closeEvent(self, event: QCloseEvent | None) -> None:
        """Stay open until the edits are saved or given up."""
        self._finish_typing()
        if event and self.is_busy:
            event.ignore()  # its result is still to be shown here
        elif event and self.has_edits:
            event.ignore()
            self.offer_to_save(self._give_up_and_close)
        else:
            self.shut_down()

    def _give_up_and_close(self) -> None:
        self._on_disk = self.source.text()
        for field in self._text_fields:
            field.setModified(False)
        self.close()

    def shut_down(self) -> None:
        """End whatever the window has running, because it has closed."""
        self._typing_timer.stop()
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.closed.emit()

    def _help(self) -> None:
        show_manual("launcher.md", self.help_section)


def shown_at(data: Any, path: KeyPath) -> str:
    """The value at a path as a field shows it: a list with commas, and nothing for no value."""
    value = value_at(data, path)
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return ", ".join(value)
    if isinstance(value, str):
        return value
    return one_line(value) if value else ""


def _have_same_content(one: Path, other: Path) -> bool:
    return one.read_bytes() == other.read_bytes()
