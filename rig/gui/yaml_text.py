"""The box in which the launcher's editors show a file's YAML text.

It has line numbers, a few colours, and a mark on the line of a mistake. It builds on a plain text
box of the library Qt, in whose names a block is a line and a cursor is the place of typing.
"""

import re

from PyQt6.QtCore import QRect, Qt
from PyQt6.QtGui import (
    QColor,
    QFontDatabase,
    QKeyEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QSyntaxHighlighter,
    QTextCursor,
    QTextFormat,
)
from PyQt6.QtWidgets import QPlainTextEdit, QTextEdit, QWidget

from rig.console.look import BLUE, GREEN, MUTED, PAPER, RED
from rig.gui.widgets import is_disabled_shortcut

MISTAKE_BACKGROUND = "#fbe0d0"  # of a line of text, or of a row in the table of a paradigm's blocks
_KEY = re.compile(r"\w+(?=:(\s|$))")  # a word before a colon
_COMMENT = re.compile(r"(^|\s)#.*")
_COLORED = ((_KEY, BLUE), (_COMMENT, GREEN))


class YamlText(QPlainTextEdit):
    """The text of a YAML file. Tab and Enter indent with spaces."""

    def __init__(self) -> None:
        super().__init__()
        font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        font.setFamilies(["Consolas", "Menlo", "DejaVu Sans Mono", font.family()])
        font.setPointSizeF(self.font().pointSizeF() - 1)
        self.setLineWrapMode(self.LineWrapMode.NoWrap)
        self.setFont(font)
        self.mistaken_line: int | None = None
        self._colors, self._numbers = _Highlighter(self.document()), _LineNumbers(self)
        self.setViewportMargins(self._numbers.width(), 0, 0, 0)
        self.updateRequest.connect(lambda: self._numbers.update())

    def text(self) -> str:
        """The whole text. Unlike `toPlainText`, this keeps no-break spaces."""
        document = self.document()
        assert document is not None
        # Qt ends its lines with Unicode's separators of lines and of paragraphs.
        return re.sub("[\u2028\u2029]", "\n", document.toRawText())

    def replace_text(self, text: str) -> None:
        """Put in another text, as one step that can be undone."""
        cursor, place = self.textCursor(), self.textCursor().position()
        cursor.select(QTextCursor.SelectionType.Document)
        cursor.insertText(text)
        cursor.setPosition(min(place, cursor.position()))
        self.setTextCursor(cursor)

    def mark(self, line: int | None) -> None:
        """Mark the line that has a mistake, counting from 1. None takes the mark away."""
        self.mistaken_line, marks = line, []
        if line:
            marks.append(mark := QTextEdit.ExtraSelection())
            mark.format.setBackground(QColor(MISTAKE_BACKGROUND))
            mark.format.setProperty(QTextFormat.Property.FullWidthSelection, True)
            mark.cursor = self._cursor_at(line)
        self.setExtraSelections(marks)
        self._numbers.update()

    def go_to(self, line: int) -> None:
        """Put the cursor on a line."""
        self.setTextCursor(self._cursor_at(line))
        self.centerCursor()
        self.setFocus()

    def _cursor_at(self, line: int) -> QTextCursor:
        document = self.document()
        assert document is not None
        return QTextCursor(document.findBlockByNumber(min(line, self.blockCount()) - 1))

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        """Type spaces for Tab, which YAML forbids, and keep the indentation on a new line."""
        if event and event.key() == Qt.Key.Key_Tab:
            self.insertPlainText("  ")
        elif event and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            before = self.textCursor().block().text()[: self.textCursor().positionInBlock()]
            self.insertPlainText("\n" + " " * (len(before) - len(before.lstrip(" "))))
            self.ensureCursorVisible()
        elif event and not is_disabled_shortcut(event):  # or Linux would type the X of Alt+X
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        """Keep the line numbers as high as the text."""
        super().resizeEvent(event)
        self._numbers.setFixedHeight(self.height())


class _Highlighter(QSyntaxHighlighter):
    """Colours keys and comments. Qt calls `highlightBlock` for each line that changes."""

    def highlightBlock(self, text: str | None) -> None:
        for pattern, color in _COLORED:
            for found in pattern.finditer(text or ""):
                self.setFormat(found.start(), found.end() - found.start(), QColor(color))


class _LineNumbers(QWidget):
    """The strip at the left of the text, which numbers the lines that are in view."""

    def __init__(self, editor: YamlText) -> None:
        super().__init__(editor)
        self._editor = editor
        self.setFixedWidth(editor.fontMetrics().horizontalAdvance("0000") + 6)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        editor, painter = self._editor, QPainter(self)
        painter.setFont(editor.font())
        painter.fillRect(self.rect(), QColor(PAPER))
        block = editor.firstVisibleBlock()
        while block.isValid():
            top = editor.blockBoundingGeometry(block).translated(editor.contentOffset()).top()
            if top > self.height():
                break
            number = block.blockNumber() + 1
            painter.setPen(QColor(RED if number == editor.mistaken_line else MUTED))
            area = QRect(0, round(top), self.width() - 5, editor.fontMetrics().height())
            painter.drawText(area, Qt.AlignmentFlag.AlignRight, str(number))
            block = block.next()
        painter.end()
