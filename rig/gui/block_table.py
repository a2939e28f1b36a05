"""The table of blocks and breaks in the designer.

The paradigm's YAML text is the only copy of the design. `show_text` fills the table from it. A
change in the table is made as an edit of that text, after which the table is filled again.
`rig.api.blocks` does the reading and the editing, and describes each row as a `Line`.

Row 0 holds the paradigm's defaults, so the step at index n of the schedule is in row n + 1. A break
is a `pause` step. The column 'For' shows a step's `when`: the group or day that it is for.
"""

from collections.abc import Callable
from functools import partial

from PyQt6.QtCore import QAbstractItemModel, QModelIndex, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QKeyEvent
from PyQt6.QtWidgets import (
    QComboBox,
    QHeaderView,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from rig.api import blocks
from rig.api.blocks import BLOCK_KEYS, Line
from rig.console.look import INK, PAPER
from rig.files.editing import with_item, with_items_swapped, with_value
from rig.gui.yaml_text import MISTAKE_BACKGROUND

HEADINGS = ("Block", "Trials", "Targets", "Rotation", "Clamp", "Feedback", "For")
FEEDBACKS = ("", "online", "endpoint", "path", "none")
MAX_LINES = 300  # a longer schedule is edited as text
_INHERITED_GREY = "#7b8694"  # for a value that comes from the defaults
_NO_ROW = -1
_WIDEST_TEXT_PX, _CELL_PADDING_PX = 120, 12
# The paradigm's key that each column stands for in a break's row. BLOCK_KEYS has a block's.
_BREAK_KEYS = (None, "pause", "text", None, None, None, "when")
_SCHEDULE = ("schedule",)  # the chain of keys that leads to the schedule in the YAML


class BlockTable(QTableWidget):
    """The first row holds the defaults, and each later one a step of the schedule.

    `edit` changes the paradigm's text. It is given a function from the old text to the new, and
    returns whether that could be applied.
    """

    step_chosen = pyqtSignal(int)  # with the step's index in the schedule; negative for no step

    def __init__(self, edit: Callable[[Callable[[str], str]], bool]) -> None:
        super().__init__(0, len(HEADINGS))
        self.lines: list[Line] = []
        self.audiences: list[str] = []  # what 'For' offers, such as 'everyone' and 'day is 2'
        self._edit, self._mistaken_row = edit, _NO_ROW
        self.setHorizontalHeaderLabels(HEADINGS)
        self.setItemDelegate(_CellEditor(self))
        self.setSelectionMode(self.SelectionMode.SingleSelection)
        self.setEditTriggers(self.editTriggers() | self.EditTrigger.SelectedClicked)
        self.setWordWrap(False)
        column_header, row_header = self.horizontalHeader(), self.verticalHeader()
        assert column_header is not None and row_header is not None
        row_header.hide()
        row_header.setDefaultSectionSize(self.fontMetrics().height() + 10)
        column_header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        column_header.setHighlightSections(False)
        column_header.setSectionResizeMode(QHeaderView.ResizeMode.Interactive)
        column_header.setStretchLastSection(True)
        column_header.setDefaultSectionSize(72)
        self.currentCellChanged.connect(lambda row_number: self.step_chosen.emit(row_number - 1))

    def show_text(self, text: str) -> None:
        """Show a paradigm's steps."""
        lines, self.audiences = blocks.read_table(text)[:MAX_LINES], blocks.audiences(text)
        if lines != self.lines:
            self.lines = lines
            self.setRowCount(len(lines))
            self.clearSpans()
            for row_number, line in enumerate(lines):
                self._fill(row_number, line)
            for column in range(len(HEADINGS) - 1):  # the last one takes the room that is left
                self._fit_width(column)
        self.setColumnHidden(len(HEADINGS) - 1, not self._needs_for_column())

    def _fit_width(self, column: int) -> None:
        """Make a column as wide as its texts, leaving out those that span several columns."""
        texts = [HEADINGS[column]]
        for row_number in range(len(self.lines)):
            item = self.item(row_number, column)
            if item and self.columnSpan(row_number, column) == 1:
                texts.append(item.text())
        widest = max(map(self.fontMetrics().horizontalAdvance, texts))
        self.setColumnWidth(column, min(widest, _WIDEST_TEXT_PX) + _CELL_PADDING_PX)

    def _needs_for_column(self) -> bool:
        """Whether there is more than one choice of whom a step is for."""
        whens = {line.cells.get("when", blocks.EVERYONE) for line in self.lines}
        return len(whens | set(self.audiences)) > 1

    def key_at(self, row_number: int, column: int) -> str | None:
        """The key of the paradigm that a cell stands for, if it can be edited."""
        line = self.lines[row_number]
        key = (_BREAK_KEYS if line.is_break else BLOCK_KEYS)[column]
        # A break may have several `pages` in place of one `text`.
        key = "pages" if key == "text" and "pages" in line.cells else key
        return key if key in line.cells else None

    def _fill(self, row_number: int, line: Line) -> None:
        """Show a line in the row with this number."""
        # What the first two columns show if they cannot be edited. For a step that is made of
        # others, `holds` is a text such as '3 × 2 steps'.
        fixed_texts = {0: "All blocks" if row_number == 0 else "Break", 1: line.holds}
        for column in range(len(HEADINGS)):
            key = self.key_at(row_number, column)
            written = line.cells[key] if key else fixed_texts.get(column, "")
            default = "" if line.is_break else self.lines[0].cells.get(key or "", "")
            shown = written or default
            if (item := self.item(row_number, column)) is None:
                self.setItem(row_number, column, item := QTableWidgetItem())
            item.setText(" ".join(shown.split()))
            is_set_here = written and written != blocks.EVERYONE
            item.setForeground(QColor(INK if is_set_here else _INHERITED_GREY))
            flags = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
            item.setFlags(flags | Qt.ItemFlag.ItemIsEditable if key else flags)
            shade = PAPER if line.is_break or row_number == 0 else "white"
            item.setBackground(
                QColor(MISTAKE_BACKGROUND if row_number == self._mistaken_row else shade)
            )
        if line.is_break:
            self.setSpan(row_number, 2, 1, 4)  # its text runs from 'Targets' to 'Feedback'

    def mark(self, path: str) -> None:
        """Mark the row that has a mistake. `path` is like '/schedule/2/rotation', or empty."""
        _, section, step, *_ = f"{path}///".split("/")  # padded, so that there are enough parts
        mistaken_row = _NO_ROW
        if section == "defaults":
            mistaken_row = 0
        elif section == "schedule" and step.isdigit():
            mistaken_row = int(step) + 1
        if mistaken_row != self._mistaken_row:
            self._mistaken_row = mistaken_row
            for row_number, line in enumerate(self.lines):
                self._fill(row_number, line)

    def type_in(self, row_number: int, column: int, typed: str) -> None:
        """Write what was typed into a cell."""
        line, key = self.lines[row_number], self.key_at(row_number, column)
        if key and typed != line.cells[key]:
            self._edit(lambda text: blocks.with_cell(text, line, key, typed))

    def add(self, step: dict[str, str]) -> None:
        """Add a step below the chosen one, or else at the end.

        A last step that waits for the experimenter is the closing screen, and stays last.
        """
        step_index = self.currentRow() if self.currentRow() > 0 else len(self.lines) - 1
        if (
            step_index == len(self.lines) - 1
            and self.lines[-1].cells.get("pause") == "experimenter"
        ):
            step_index -= 1
        self._edit_and_choose(
            partial(with_item, path=_SCHEDULE, position=step_index, value=step), step_index + 1
        )

    def duplicate(self) -> None:
        """Add a copy of the chosen step below it."""
        if (row_number := self.currentRow()) > 0:
            self._edit_and_choose(
                partial(blocks.with_step_twice, step=row_number - 1), row_number + 1
            )

    def remove(self) -> None:
        """Take the chosen step out, unless it is the only one."""
        if (row_number := self.currentRow()) > 0 and len(self.lines) > 2:
            self._edit_and_choose(
                partial(with_value, path=self.lines[row_number].path, value=None), row_number
            )

    def shift(self, rows: int) -> None:
        """Move the chosen step one row up (-1) or down (1)."""
        upper_row = min(self.currentRow(), self.currentRow() + rows)
        if 0 < upper_row < len(self.lines) - 1:
            swap = partial(with_items_swapped, path=_SCHEDULE, first=upper_row - 1)
            self._edit_and_choose(swap, self.currentRow() + rows)

    def _edit_and_choose(self, change: Callable[[str], str], row_to_choose: int) -> None:
        """Change the paradigm's text, and if that works, move the selection to a row."""
        column = max(self.currentColumn(), 0)
        if self._edit(change):
            self.setCurrentCell(min(row_to_choose, len(self.lines) - 1), column)
            self.setFocus()

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        """Empty the chosen cell on Delete."""
        clears = event and event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace)
        if clears and self.currentRow() >= 0:
            self.type_in(self.currentRow(), self.currentColumn(), "")
        else:
            # After a click on the chosen cell, Qt waits for a second click and takes no typing.
            # This trigger opens no editor, but ends that wait.
            self.edit(self.currentIndex(), self.EditTrigger.CurrentChanged, None)
            super().keyPressEvent(event)

    def keyboardSearch(self, search: str | None) -> None:
        """Do nothing. Qt would jump to a row that begins with the typed letter, and edit that."""


class _CellEditor(QStyledItemDelegate):
    """Edits a cell: with a list where there are few choices, and otherwise by typing.

    Qt calls `createEditor` for the widget that appears in the cell, `setEditorData` to fill it, and
    `setModelData` when the user has finished.
    """

    def __init__(self, table: BlockTable) -> None:
        super().__init__(table)
        self._table = table

    def createEditor(
        self, parent: QWidget | None, option: QStyleOptionViewItem, index: QModelIndex
    ) -> QWidget | None:
        key = self._table.key_at(index.row(), index.column())
        if key not in ("feedback", "when"):
            return super().createEditor(parent, option, index)
        choices = QComboBox(parent)
        offered = FEEDBACKS if key == "feedback" else self._table.audiences
        choices.addItems(dict.fromkeys([*offered, self._written_text(index)]))
        choices.activated.connect(lambda: self.commitData.emit(choices))
        return choices

    def _written_text(self, index: QModelIndex) -> str:
        """What the step itself says for a cell, without any default that the cell shows."""
        key = self._table.key_at(index.row(), index.column())
        return self._table.lines[index.row()].cells.get(key or "", "")

    def setEditorData(self, editor: QWidget | None, index: QModelIndex) -> None:
        # Once only: Qt would ask again whenever the row's colour changes, and undo the typing.
        if editor and not editor.property("filled"):
            editor.setProperty("filled", True)
            editor.setProperty(_text_property(editor), self._written_text(index))

    def setModelData(
        self, editor: QWidget | None, model: QAbstractItemModel | None, index: QModelIndex
    ) -> None:
        if editor:
            self._table.type_in(
                index.row(), index.column(), editor.property(_text_property(editor))
            )


def _text_property(editor: QWidget) -> str:
    """The name under which Qt keeps the text of this kind of widget."""
    return "currentText" if isinstance(editor, QComboBox) else "text"
