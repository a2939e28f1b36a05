"""Small widgets, layouts and dialogs that the launcher's windows share.

No dialog here makes its caller wait for the answer. It opens and returns at once, and calls the
function `then` later, if the user confirms.
"""

import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from PyQt6.QtCore import QMargins, Qt
from PyQt6.QtGui import QKeyEvent, QPalette, QWheelEvent
from PyQt6.QtWidgets import (
    QComboBox,
    QDialog,
    QFileDialog,
    QFormLayout,
    QLayout,
    QLineEdit,
    QScrollArea,
    QWidget,
)

from rig.console.look import Label, LayoutPart, button, column, row

_ALT = Qt.KeyboardModifier.AltModifier
_YAML = "YAML files (*.yaml *.yml)"
_DIALOG_WIDTH_PX = 460
_WINDOW_FRAME = QMargins(8, 32, 8, 8)  # room for the title bar and the borders


class DropDown(QComboBox):
    """A list to choose from. Scrolling past it changes nothing, and it never widens the window.

    `entries` maps the words that are shown to the values that `currentData` gives.
    """

    def __init__(self, entries: Mapping[str, str] | None = None) -> None:
        super().__init__()
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(4)
        self.setMaxVisibleItems(24)
        for words, value in (entries or {}).items():
            self.addItem(words, value)

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        """Leave the wheel to the panel that scrolls."""
        if event:
            event.ignore()


class TextField(QLineEdit):
    """A line to type in."""

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        """Take a key, unless it was meant as a button's shortcut."""
        if event and not is_disabled_shortcut(event):
            super().keyPressEvent(event)


def is_disabled_shortcut(event: QKeyEvent) -> bool:
    """Whether this is Alt with a letter that no enabled button took. Linux would type it."""
    return sys.platform == "linux" and event.modifiers() == _ALT


def form(rows: Mapping[str, QWidget | QLayout] | None = None) -> QFormLayout:
    """A layout of labelled rows. With Alt, the letter after an '&' in a label goes to its field."""
    layout = QFormLayout()
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    layout.setLabelAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
    layout.setSpacing(8)
    for words, widget in (rows or {}).items():
        layout.addRow(name := label(words), widget)
        if "&" in words:
            name.setBuddy(_first_field(widget))
    return layout


def _first_field(part: QWidget | QLayout) -> QWidget | None:
    """The widget itself, or the first in a layout that is not a label."""
    if isinstance(part, QWidget):
        return part
    items = filter(None, map(part.itemAt, range(part.count())))
    return next(item.widget() for item in items if not isinstance(item.widget(), Label))


def page(*parts: LayoutPart, scrolls: bool = False) -> QWidget:
    """A white page for a tab, with its parts in a column."""
    widget = QWidget()
    widget.setLayout(column(*parts))
    if not scrolls:
        return widget
    area = QScrollArea()
    area.setWidget(widget)
    area.setWidgetResizable(True)
    area.setBackgroundRole(QPalette.ColorRole.Base)
    return area


def show_fitted(window: QWidget) -> None:
    """Show a window in front, no larger than its screen."""
    if not window.isVisible() and (screen := window.screen()):
        window.resize(window.size().boundedTo(screen.availableSize().shrunkBy(_WINDOW_FRAME)))
    window.setWindowState(window.windowState() & ~Qt.WindowState.WindowMinimized)
    window.show()
    window.raise_()
    window.activateWindow()


def pick_file(parent: QWidget, folder: Path, then: Callable[[Path], object]) -> None:
    """Ask for a YAML file that exists."""
    dialog = QFileDialog(parent, "Choose a file", str(folder), _YAML)
    dialog.setFileMode(dialog.FileMode.ExistingFile)
    _open(dialog, then)


def pick_folder(parent: QWidget, folder: Path, then: Callable[[Path], object]) -> None:
    """Ask for a folder."""
    dialog = QFileDialog(parent, "Choose a folder", str(folder))
    dialog.setFileMode(dialog.FileMode.Directory)
    _open(dialog, then)


def pick_new_file(
    parent: QWidget, offered: Path, then: Callable[[Path], object], replace: bool = True
) -> None:
    """Ask for a new YAML file's name.

    With `replace`, the user must confirm a name that is taken. Without it, `then` gets such a name
    as it is, and has to deal with it.
    """
    with suppress(OSError):
        offered.parent.mkdir(exist_ok=True)  # on the very first start, it may not be there
    dialog = QFileDialog(parent, "Name the file", str(offered.parent), _YAML)
    dialog.setAcceptMode(dialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix("yaml")
    dialog.setOption(dialog.Option.DontConfirmOverwrite)
    dialog.selectFile(offered.name)

    def named(path: Path) -> None:
        if path.suffix.lower() not in (".yaml", ".yml"):  # such as 'pilot v1.2'
            path = path.with_name(f"{path.name}.yaml")
        if replace and path.exists():
            QuestionDialog(parent, f"{path} exists already.", "&Replace it", lambda: then(path))
        else:
            then(path)

    _open(dialog, named)


def _open(dialog: QFileDialog, then: Callable[[Path], object]) -> None:
    """Show a dialog for files, and have `then` called with the path that is chosen in it."""
    dialog.accepted.connect(lambda: then(Path(dialog.selectedFiles()[0])))
    dialog.finished.connect(dialog.deleteLater)
    dialog.open()


def label(words: str) -> Label:
    """The label of a row."""
    row_label = Label(words)
    row_label.setMinimumSize(90, 28)
    return row_label


def say_or_hide(text: Label, words: str, role: str | None = None) -> None:
    """Put words in a label, which is hidden while it has none. `role` chooses its style."""
    text.say(words, role)
    text.setVisible(bool(words))


class QuestionDialog(QDialog):
    """A question that opens at once, and calls `then` with what was typed if the answer is yes.

    `words` is the question, and `yes` the text of that answer's button. `text_fields` are the
    labels of lines to type in, all of which must be filled. `above` holds more rows to put above
    those, by their labels. `other` is a third button's text and action.
    """

    def __init__(
        self,
        parent: QWidget,
        words: str,
        yes: str,
        then: Callable[..., object],
        *text_fields: str,
        above: Mapping[str, QWidget] | None = None,
        other: tuple[str, Callable[[], object]] | None = None,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("reachrig asks")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(_DIALOG_WIDTH_PX)
        self.words = Label(words, wrap=True)
        self.text_fields = {name: TextField() for name in text_fields}
        self.yes, cancel = button(yes, self.accept, "main"), button("Cancel", self.reject)
        # Where nothing is to be typed, a stray Enter must not confirm.
        (self.yes if text_fields else cancel).setDefault(True)
        answers = row(None, cancel, self.yes)
        if other:
            other_words, other_action = other
            self.other = button(other_words, self.reject)
            self.other.clicked.connect(lambda: other_action())
            answers.insertWidget(0, self.other)
        rows = {**(above or {}), **self.text_fields}
        self.setLayout(column(self.words, form(rows), answers, spacing=14))
        for text_field in self.text_fields.values():
            text_field.textChanged.connect(self._enable_yes)
        self._enable_yes()
        next(iter(rows.values()), cancel).setFocus()
        self.accepted.connect(lambda: then(*self._typed()))
        self.resize(_DIALOG_WIDTH_PX, self.heightForWidth(_DIALOG_WIDTH_PX))
        self.open()

    def _typed(self) -> list[str]:
        return [text_field.text().strip() for text_field in self.text_fields.values()]

    def _enable_yes(self) -> None:
        self.yes.setEnabled(all(self._typed()))
