"""The colours, styles and building blocks that the console and the launcher share.

Both are made with the library Qt, in which anything on the screen is a widget, and a layout
arranges widgets. `row`, `column` and `Card` describe a layout in one expression:

    row(Label("Name"), (text_field, 1), None, ok_button)

This puts the parts side by side. The 1 is the text field's stretch: its share of the spare room.
None is an empty gap, with a stretch of 1.

A widget's role, such as 'title' or 'warning', chooses its entry in the style sheet below. A label's
role may also be 'figure', for large bold text, or make it a coloured banner: 'calm', 'notice' or
'alarm'. A colour is never the only sign of anything, so a status also has one of the `MARKS`.
"""

import sys
from collections.abc import Callable

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QColor, QPalette
from PyQt6.QtWidgets import (
    QApplication,
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from rig import palette

INK, MUTED = palette.INK, palette.GREY  # ordinary text, and less important text
LINE = palette.GRID  # borders and axes
PAPER, CARD = palette.PAPER, palette.WHITE  # the background of a window, and of a panel on it
BLUE, ORANGE = palette.BLUE, palette.ORANGE
GREEN, RED, AMBER = "#007a59", "#b34700", "#855a00"  # darker than the palette's, to be read as text
MARKS = {"ok": "✓", "warning": "!", "failure": "✕"}

_STYLE = f"""
QFrame[role=card] {{ background: {CARD}; border: 1px solid {LINE}; border-radius: 6px; }}
QLabel[role=title] {{ font-size: 17pt; font-weight: 600; }}
QLabel[role=figure] {{ font-size: 14pt; font-weight: 600; }}
QLabel[role=heading] {{ font-weight: 600; }}
QLabel[role=muted] {{ color: {MUTED}; }}
QLabel[role=ok] {{ color: {GREEN}; }}
QLabel[role=warning] {{ color: {AMBER}; }}
QLabel[role=failure] {{ color: {RED}; font-weight: 600; }}
QLabel[role=calm], QLabel[role=notice], QLabel[role=alarm] {{
    padding: 7px 12px; border-radius: 6px; font-weight: 600; }}
QLabel[role=calm] {{ background: #dcecf5; color: #004d78; }}
QLabel[role=notice] {{ background: #fbe9c2; color: #5c3d00; }}
QLabel[role=alarm] {{ background: {RED}; color: white; }}
QPushButton {{
    background: {CARD}; border: 1px solid #b7bfca; border-radius: 5px; padding: 6px 12px; }}
QPushButton:hover, QPushButton:focus {{ border-color: {BLUE}; }}
QPushButton:pressed {{ background: {LINE}; }}
QPushButton[role=main] {{ background: {BLUE}; border-color: {BLUE}; color: white; }}
QPushButton[role=main]:focus {{ border-color: {INK}; }}
QPushButton[role=danger] {{ color: {RED}; border-color: {RED}; }}
QPushButton:disabled {{ background: {PAPER}; border-color: {LINE}; color: #939ca8; }}
QLineEdit {{ border: 1px solid #b7bfca; border-radius: 4px; padding: 5px; }}
QLineEdit:focus {{ border-color: {BLUE}; }}
QComboBox {{ min-height: 23px; }}
QListWidget, QTreeView, QPlainTextEdit, QScrollArea {{ border: none; }}
QTreeView::item {{ padding: 4px 8px 4px 0; }}
QTreeView::item:selected {{ background: #cfe5f3; color: {INK}; }}
QPushButton::menu-indicator {{ subcontrol-position: right center; right: 3px; }}
QTabWidget::pane {{
    background: {CARD}; border: 1px solid {LINE}; border-radius: 6px; top: -1px; padding: 2px; }}
QTabWidget::tab-bar {{ left: 8px; }}
QTabBar::tab {{ padding: 6px 12px; color: {MUTED}; border-bottom: 3px solid transparent; }}
QTabBar::tab:selected {{ color: {INK}; border-color: {BLUE}; }}
QTableView {{ border: 1px solid {LINE}; gridline-color: {LINE}; }}
QTableView QLineEdit {{ padding: 0 2px; border-radius: 0; }}
QSplitter::handle {{ background: {PAPER}; }}
QHeaderView::section {{
    background: {CARD}; color: {MUTED}; border: none; border-bottom: 1px solid {LINE};
    padding: 4px; }}
"""


def application() -> QApplication:
    """Return the Qt application, which looks the same on every system, whatever its theme."""
    if isinstance(running := QApplication.instance(), QApplication):
        return running
    app = QApplication(sys.argv[:1])
    app.setApplicationName("reachrig")
    app.setStyle("Fusion")  # the one of Qt's styles that every system has
    colors = QPalette(QColor(CARD), QColor(PAPER))
    role = QPalette.ColorRole
    for group in (QPalette.ColorGroup.Active, QPalette.ColorGroup.Inactive):
        for text_role in (role.WindowText, role.Text, role.ButtonText, role.HighlightedText):
            colors.setColor(group, text_role, QColor(INK))
    colors.setColor(role.Highlight, QColor("#cfe5f3"))
    colors.setColor(role.PlaceholderText, QColor("#7b8694"))
    app.setPalette(colors)
    font = app.font()
    font.setPointSizeF(max(font.pointSizeF(), 10))
    app.setFont(font)
    app.setStyleSheet(_STYLE)
    return app


class Label(QLabel):
    """A label that shows its text as it is, never as HTML. Its role chooses its style."""

    def __init__(self, text: str = "", role: str = "", *, wrap: bool = False) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(wrap)
        self.setMinimumWidth(1 if wrap else 0)  # one long word must not widen the window
        self.say(text, role)

    def say(self, text: str, role: str | None = None) -> None:
        """Change the text, and the role if one is given."""
        self.setText(text)
        if role is not None and role != self.property("role"):
            self.setProperty("role", role)
            self.setStyleSheet("/**/")  # an empty style sheet, which makes Qt apply the role


def button(text: str, action: Callable[[], object], role: str = "") -> QPushButton:
    """Make a button that calls `action`. Its role chooses its style."""
    new_button = QPushButton(text)
    new_button.setProperty("role", role)
    new_button.setAutoDefault(False)
    new_button.clicked.connect(lambda: action())
    return new_button


# A widget or a layout, alone or with its stretch: its share of the spare room. None is empty space.
LayoutPart = QWidget | QLayout | tuple[QWidget | QLayout, int] | None


def _filled(layout: QBoxLayout, parts: tuple[LayoutPart, ...], spacing: int) -> QBoxLayout:
    """Add the parts to a layout, and return it."""
    layout.setSpacing(spacing)
    for part in parts:
        item, stretch = part if isinstance(part, tuple) else (part, 0)
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QWidget):
            layout.addWidget(item, stretch)
        else:
            layout.addLayout(item, stretch)
    return layout


def row(*parts: LayoutPart, spacing: int = 8) -> QBoxLayout:
    """Lay parts out side by side. A part may come with its stretch, and None is empty space."""
    return _filled(QHBoxLayout(), parts, spacing)


def column(*parts: LayoutPart, spacing: int = 8) -> QBoxLayout:
    """Lay parts out one above the other, as `row` does side by side."""
    return _filled(QVBoxLayout(), parts, spacing)


class Card(QFrame):
    """A white panel with its parts in a column."""

    def __init__(self, *parts: LayoutPart, spacing: int = 6) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.setLayout(column(*parts, spacing=spacing))
