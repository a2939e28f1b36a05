"""A picture of one simulated trial: the participant's screen, with the paths drawn over it.

It is part of the preview beside a paradigm that is being edited (`rig.gui.preview`). The scene's
items are drawn roughly, with a `QPainter` of the library Qt, and not by the real display's code.
"""

import numpy as np
from numpy.typing import NDArray
from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QPainter, QPainterPath, QPaintEvent, QPen, QPolygonF
from PyQt6.QtWidgets import QWidget

from rig import palette
from rig.api.drafts import SimulatedTrial
from rig.engine.records import Row
from rig.engine.scene import Item

MARGIN_M = 0.012
LEGEND_PX = 22  # the height of the legend, at the bottom
HALF_TURN = 180 * 16  # Qt measures arcs in sixteenths of a degree
_SETTING_PHRASES = {
    "target_deg": "target at {:.4g}°",
    "rotation_deg": "rotation {:.3g}°",
    "clamp_deg": "clamp {:.4g}°",
    "curl_ns_m": "curl {:.4g} Ns/m",
    "feedback": "feedback {}",
}


def describe_trial(row: Row) -> str:
    """A trial's block, type and main settings, in words."""
    names = ", ".join(filter(None, (row["block"], row["type"])))
    phrases = []
    for name, words in _SETTING_PHRASES.items():
        value = row.get(name)
        zero_is_an_angle = name in ("target_deg", "clamp_deg")  # elsewhere, 0 means none
        if value or (value == 0 and zero_is_an_angle):
            phrases.append(words.format(value))
    settings = ", ".join(phrases)
    return "\n".join(filter(None, (names, settings[:1].upper() + settings[1:])))


class TrialPicture(QWidget):
    """Draws the screen as it is in the middle of the movement. The hand's path is dashed."""

    def __init__(self) -> None:
        super().__init__()
        self.shown: SimulatedTrial | None = None
        self._targets: list[tuple[float, float]] = []
        self.setMinimumSize(140, 110)

    def show_trial(self, trial: SimulatedTrial | None, targets: list[tuple[float, float]]) -> None:
        """Show a trial. There is room for all the session's `targets`, so the view stays put."""
        self.shown, self._targets = trial, targets
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        """Draw the legend, the scene, and the paths of the cursor and the hand."""
        painter, trial = QPainter(self), self.shown
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        background = QColor(trial.scene.background if trial else palette.BLACK)
        painter.fillRect(self.rect(), background)
        if trial:
            cursor_color = palette.WHITE if background.lightnessF() < 0.5 else palette.BLACK
            legend_area = self.rect().adjusted(8, 0, -8, -4)
            for words, color, side in (
                ("- - hand", palette.ORANGE, Qt.AlignmentFlag.AlignLeft),
                ("— cursor", cursor_color, Qt.AlignmentFlag.AlignRight),
            ):
                painter.setPen(QColor(color))
                painter.drawText(legend_area, side | Qt.AlignmentFlag.AlignBottom, words)
            pixel_m = self._use_metres(painter, trial)
            for item in trial.scene.items:
                if not item.follows:  # leaves out what moves, such as the cursor
                    _draw_item(painter, item, pixel_m)
            _draw_path(painter, trial.cursor, QPen(QColor(cursor_color), 2 * pixel_m))
            dashed = QPen(QColor(palette.ORANGE), 2 * pixel_m, Qt.PenStyle.DashLine)
            _draw_path(painter, trial.hand, dashed)
        painter.end()

    def _use_metres(self, painter: QPainter, trial: SimulatedTrial) -> float:
        """Scale the painter so that everything fits. Returns a pixel's length in metres."""
        items = [(item.x, item.y) for item in trial.scene.items if not item.follows]
        points = np.concatenate([[(0, 0), *self._targets, *items], trial.hand, trial.cursor])
        low, high = np.nanmin(points, axis=0) - MARGIN_M, np.nanmax(points, axis=0) + MARGIN_M
        room = np.array([self.width(), self.height() - LEGEND_PX])
        pixel_m = float(max((high - low) / room))
        painter.translate(*room / 2)
        painter.scale(1 / pixel_m, -1 / pixel_m)
        painter.translate(*-(low + high) / 2)
        return pixel_m


def _draw_path(painter: QPainter, points: NDArray[np.float64], pen: QPen) -> None:
    """Draw a line through the points, with a gap wherever one is NaN."""
    path, is_drawing = QPainterPath(), False
    for x, y in points:
        is_known = bool(np.isfinite(x + y))
        if is_known and is_drawing:
            path.lineTo(x, y)
        elif is_known:
            path.moveTo(x, y)
        is_drawing = is_known
    painter.strokePath(path, pen)


def _draw_item(painter: QPainter, item: Item, pixel_m: float) -> None:
    """Draw an item of a scene. A face, a star or a picture is only hinted at by an outline."""
    painter.save()
    painter.translate(item.x, item.y)
    painter.rotate(item.angle)
    painter.setOpacity(item.opacity)
    color = QColor(item.color)
    painter.setPen(QPen(color, max(item.line, pixel_m)))
    if item.shape in ("circle", "rect", "polygon", "dots"):
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(color)
    area = QRectF(-item.width / 2, -item.height / 2, item.width, item.height)
    points = [QPointF(*point) for point in item.points]
    match item.shape:
        case "rect" | "box" | "picture":
            painter.drawRect(area)
        case "arc":
            painter.drawArc(area, HALF_TURN, HALF_TURN)
        case "cross":
            painter.drawLine(QPointF(area.left(), 0), QPointF(area.right(), 0))
            painter.drawLine(QPointF(0, area.top()), QPointF(0, area.bottom()))
        case "line":
            painter.drawPolyline(QPolygonF(points))
        case "polygon":
            painter.drawPolygon(QPolygonF(points))
        case "dots":
            for point in points:
                painter.drawEllipse(area.translated(point))
        case "text":
            painter.scale(pixel_m, -pixel_m)  # back to pixels, with y downwards, as fonts need
            font = painter.font()
            font.setPixelSize(max(round(item.height / pixel_m), 6))
            painter.setFont(font)
            painter.drawText(
                QRectF(-500, -500, 1000, 1000), Qt.AlignmentFlag.AlignCenter, item.text
            )
        case _:
            painter.drawEllipse(area)
    painter.restore()
