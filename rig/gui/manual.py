"""The window that shows the manual when Help is pressed.

It shows the Markdown pages of `docs/`, which are installed with reachrig, so it needs no network.
Qt, the library of the windows, turns a page into a `QTextDocument`. In Qt's names, a block is a
paragraph of such a document, an anchor is a link, and a cursor is a selection that code can edit.
"""

import re
from functools import cache
from pathlib import Path

from PyQt6.QtCore import Qt, QTimer, QUrl
from PyQt6.QtGui import (
    QColor,
    QDesktopServices,
    QImage,
    QResizeEvent,
    QTextBlock,
    QTextCursor,
    QTextDocument,
    QTextFrameFormat,
    QTextImageFormat,
    QTextTable,
)
from PyQt6.QtWidgets import QListWidget, QListWidgetItem, QTextBrowser, QWidget

from rig.console.look import BLUE, LINE, PAPER, Card, button, column, row
from rig.gui.widgets import TextField, show_fitted

_BESIDE_TEXT_PX = 360  # the width of the list of pages and of the margins
_ROOT = Path(__file__).resolve().parents[2]
# The folders that pages link to, and the packages that they become when they are installed.
_PACKAGES = {name: f"rig_{name}" for name in ("docs", "examples", "paradigms", "config", "drivers")}


def installed_path(path: Path) -> Path:
    """Find a file, given the path that it has in the source code.

    A link may lead to `examples/a.yaml`, which in an installed copy is `rig_examples/a.yaml`.
    """
    if path.is_relative_to(_ROOT) and path != _ROOT:
        folder, *rest = path.relative_to(_ROOT).parts
        if (package := _ROOT / _PACKAGES.get(folder, folder)).exists():
            return package.joinpath(*rest)
    return path


def show_manual(page: str = "launcher.md", section: str = "") -> "Manual":
    """Show the manual's one window, at a page and a heading of it."""
    manual = _manual()
    show_fitted(manual)
    manual.turn_to(installed_path(_ROOT / "docs") / page, section)
    return manual


@cache
def _manual() -> "Manual":
    return Manual()


class Manual(QWidget):
    """A list of the pages, a search through them, and the chosen one."""

    def __init__(self) -> None:
        super().__init__()
        self.setWindowTitle("reachrig manual")
        self.pages, self.text, self.search = QListWidget(), QTextBrowser(), TextField()
        self.path = Path()
        self._visited: list[tuple[Path, int]] = []  # each earlier page, and how far it was scrolled
        self._texts: dict[Path, str] = {}
        for path in _pages():
            self._texts[path] = text = path.read_text(encoding="utf-8")
            QListWidgetItem(text.partition("\n")[0].lstrip("# ") or path.stem, self.pages)
        self._resize_timer = QTimer(self)
        self._resize_timer.setSingleShot(True)
        self._resize_timer.timeout.connect(self._refit)
        self.back = button("&Back", self._go_back)
        self.search.setPlaceholderText("Search")
        self.pages.setSpacing(2)
        self.pages.setWordWrap(True)
        self.pages.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.text.setOpenLinks(False)
        self.text.setFrameShape(QTextBrowser.Shape.NoFrame)
        # In a layout, (widget, 1) is a widget that stretches to fill the room.
        left = Card(row((self.search, 1), self.back), (self.pages, 1))
        left.setFixedWidth(260)
        self.setLayout(row(left, (column(Card(self.text)), 1)))
        self.resize(1140, 700)
        self.pages.currentRowChanged.connect(lambda number: self.turn_to(list(self._texts)[number]))
        self.text.anchorClicked.connect(self.follow)
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(self._find)

    def turn_to(self, path: Path, section: str = "") -> None:
        """Show a page, or any other text file, scrolled to a heading.

        `section` names the heading as a link does: 'set-up-a-rig' stands for 'Set up a rig'.
        """
        scroll_bar = self.text.verticalScrollBar()
        assert scroll_bar is not None
        if self.path.name:
            self._visited.append((self.path, scroll_bar.value()))
        self.back.setEnabled(bool(self._visited))
        self.path, text = path, path.read_text(encoding="utf-8", errors="replace")
        document = QTextDocument(self.text)
        document.setDefaultFont(self.font())
        document.setDocumentMargin(14)
        document.setMarkdown(text if path.suffix == ".md" else f"````\n{text}\n````")
        self._style(document)
        self.text.setDocument(document)
        if path in self._texts:
            self.pages.blockSignals(True)
            self.pages.setCurrentRow(list(self._texts).index(path))
            self.pages.blockSignals(False)
        for paragraph in _paragraphs(document):
            link_name = re.sub(r"[^\w\- ]", "", paragraph.text().lower()).replace(" ", "-")
            if link_name == section and paragraph.blockFormat().headingLevel():
                self.text.setTextCursor(QTextCursor(paragraph))
                scroll_bar.setValue(scroll_bar.value() + self.text.cursorRect().top() - 8)
                break

    def follow(self, link: QUrl) -> None:
        """Follow a link. One to the web, or to a folder, opens in the system's own program."""
        if link.scheme():
            QDesktopServices.openUrl(link)
            return
        path = installed_path((self.path.parent / link.path()).resolve()) if link.path() else None
        if path is None or path.is_file():
            self.turn_to(path or self.path, link.fragment())
        elif path.is_dir():
            QDesktopServices.openUrl(QUrl.fromLocalFile(str(path)))
        else:
            self.turn_to(self.path)
            self.text.setMarkdown(f"`{link.path()}` comes only with reachrig's source code.")

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        """Fit the pictures to the new width, once it has stopped changing."""
        self._resize_timer.start(100)

    def _refit(self) -> None:
        if document := self.text.document():
            self._style(document)

    def _go_back(self) -> None:
        path, position = self._visited.pop()
        self.path = Path()  # so that the page that is left is not added to those visited
        self.turn_to(path)
        if scroll_bar := self.text.verticalScrollBar():
            scroll_bar.setMaximum(max(scroll_bar.maximum(), position))
            scroll_bar.setValue(position)

    def _filter(self, phrase: str) -> None:
        """List only the pages that hold this phrase, in any letter case."""
        for number, text in enumerate(self._texts.values()):
            self.pages.setRowHidden(number, phrase.casefold() not in text.casefold())

    def _find(self) -> None:
        """Go to this page's next match of the search, starting again after the last."""
        if not self.text.find(self.search.text()):
            self.text.moveCursor(QTextCursor.MoveOperation.Start)
            self.text.find(self.search.text())

    def _style(self, document: QTextDocument) -> None:
        """Give Qt's bare Markdown some room, ruled tables, and pictures that fit."""
        editing = QTextCursor(document)
        editing.beginEditBlock()
        for paragraph in _paragraphs(document):
            self._style_paragraph(paragraph)
        root = document.rootFrame()
        for table in root.childFrames() if root else ():
            if isinstance(table, QTextTable):
                style = table.format()
                style.setBorderCollapse(True)
                style.setBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
                style.setBorderBrush(QColor(LINE))
                style.setBorder(1)
                style.setCellPadding(5)
                table.setFormat(style)
        editing.endEditBlock()

    def _style_paragraph(self, paragraph: QTextBlock) -> None:
        """Space out a heading or shade code, and style the pictures, links and code within."""
        cursor, style = QTextCursor(paragraph), paragraph.blockFormat()
        if style.headingLevel():
            style.setTopMargin(22)
            style.setBottomMargin(6)
        elif style.hasProperty(style.Property.BlockCodeFence):
            style.setBackground(QColor(PAPER))
            style.setNonBreakableLines(False)
        cursor.setBlockFormat(style)
        for part in paragraph.textFormats():
            text_format = part.format
            if text_format.isImageFormat():
                text_format = text_format.toImageFormat()
                self._fit_picture(text_format, paragraph.document())
            elif text_format.isAnchor():
                text_format.setForeground(QColor(BLUE))
            elif text_format.fontFixedPitch() or style.hasProperty(style.Property.BlockCodeFence):
                text_format.setFontFamilies(["Consolas", "Menlo", "DejaVu Sans Mono"])
                if not style.headingLevel():
                    text_format.setFontPointSize(self.font().pointSizeF() - 0.5)
            cursor.setPosition(paragraph.position() + part.start)
            cursor.setPosition(cursor.position() + part.length, QTextCursor.MoveMode.KeepAnchor)
            cursor.setCharFormat(text_format)

    def _fit_picture(
        self, picture_format: QTextImageFormat, document: QTextDocument | None
    ) -> None:
        """Give the document a smooth copy of a picture that is no wider than the page."""
        picture = QImage(str(self.path.parent / picture_format.name()))
        if not document or picture.isNull():
            return
        width = min(picture.width(), self.width() - _BESIDE_TEXT_PX)
        smooth = Qt.TransformationMode.SmoothTransformation
        picture = picture.scaledToWidth(round(width * self.devicePixelRatioF()), smooth)
        kind = QTextDocument.ResourceType.ImageResource
        document.addResource(kind.value, QUrl(picture_format.name()), picture)
        picture_format.setWidth(width)


def _pages() -> list[Path]:
    """Every page: the index, then those that it links to in its order, then the rest."""
    folder = installed_path(_ROOT / "docs")
    linked = re.findall(r"\(([\w-]+\.md)", (folder / "index.md").read_text(encoding="utf-8"))
    paths = [folder / name for name in ("index.md", *linked)] + sorted(folder.glob("*.md"))
    return [path for path in dict.fromkeys(paths) if path.is_file()]


def _paragraphs(document: QTextDocument) -> list[QTextBlock]:
    return [document.findBlockByNumber(number) for number in range(document.blockCount())]
