"""The rig editor's panel in which one watches the hand move, to see that the device works.

The device is opened in a process of its own (the `Child`), which sends a `HandSeen` many times a
second: the device's status, the hand's position, and the device's raw counts.
"""

import math
import threading
from collections import deque

from PyQt6.QtCore import QPointF, Qt, QTimer, pyqtSignal
from PyQt6.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF
from PyQt6.QtWidgets import QWidget

from rig.api.devices import WATCH_HZ, HandSeen, watch_hand
from rig.console.look import BLUE, LINE, MUTED, PAPER, Card, Label, button, row
from rig.errors import InputError, JobError
from rig.hardware.config import Rig
from rig.ipc.child import Child

HINT = "The dot should follow your hand: right is right, and away from you is up."
TRAIL_S = 2  # the hand's path is drawn for this long
SMALLEST_RING_CM = 10
_CLOSING_S = 0.5  # the device's process is killed if it takes longer than this to end
_TROUBLES = {"lost": "The device has stopped answering.", "lifted": "The pen is lifted."}


class HandView(Card):
    """Shows the hand from above.

    Its button emits the signal `watch_requested`, and the rig editor then calls `watch`. `words` is
    the line of text below the picture, which `say` gives a text and a style.
    """

    watch_requested = pyqtSignal()

    def __init__(self) -> None:
        self.seen: HandSeen | None = None
        self._child: Child | None = None
        self.button = button(
            "&Watch", lambda: self.stop() if self._child else self.watch_requested.emit()
        )
        self.words, self._picture = Label(HINT, "muted", wrap=True), _TrailPicture()
        heading = Label("2  Watch the hand move", "heading")
        super().__init__(row(heading, None, self.button), (self._picture, 1), self.words)
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._poll)

    @property
    def is_watching(self) -> bool:
        """Whether the device is open, or being opened."""
        return self._child is not None

    def watch(self, rig: Rig) -> None:
        """Open a rig's device, and follow it."""
        self.stop()
        self._child = watch_hand(rig)
        self._timer.start(1000 // WATCH_HZ)
        self.button.setText("Stop &watching")
        self.words.say("Opening the device…", "muted")

    def stop(self) -> None:
        """Close the device. That goes on in the background, since a driver may take its time."""
        if self._child:
            threading.Thread(target=self._child.stop, args=(_CLOSING_S,)).start()
        self._child = self.seen = None
        self._timer.stop()
        self._picture.trail.clear()
        self._picture.update()
        self.button.setText("&Watch")
        self.words.say(HINT, "muted")

    def _poll(self) -> None:
        """Show what the device's process has sent since the last call, or why it has failed."""
        assert self._child is not None
        try:
            while (seen := self._child.receive()) is not None:
                self._show(seen)
        except (InputError, JobError) as error:
            self.stop()
            problem = f"{error.problem} {error.hint}" if isinstance(error, InputError) else error
            self.words.say(str(problem), "failure")

    def _show(self, seen: HandSeen) -> None:
        self.seen = seen
        if seen.status in _TROUBLES:
            self.words.say(_TROUBLES[seen.status], "warning")
        elif seen.position is None:
            self.words.say("The device is open. Move it.", "muted")
        else:
            x, y = (100 * metres for metres in seen.position)
            counts = ", ".join(f"{count:.6g}" for count in seen.counts or ())
            self.words.say(f"x = {x:.1f} cm, y = {y:.1f} cm. The device counts {counts}.", "ok")
            self._picture.trail.append((x, y))
            self._picture.update()


class _TrailPicture(QWidget):
    """The hand's last seconds, in centimetres, on rings that grow to hold them."""

    def __init__(self) -> None:
        super().__init__()
        self.trail: deque[tuple[float, float]] = deque(maxlen=TRAIL_S * WATCH_HZ)
        self.setMinimumSize(160, 70)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        farthest = max([SMALLEST_RING_CM, *(math.hypot(*point) for point in self.trail)])
        doublings = math.ceil(math.log2(farthest / SMALLEST_RING_CM))
        ring_cm = SMALLEST_RING_CM * 2**doublings
        radius = min(self.width(), self.height()) / 2 - 6
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.fillRect(self.rect(), QColor(PAPER))
        painter.translate(self.width() / 2, self.height() / 2)
        painter.setPen(QPen(QColor(LINE), 1.5))
        for size in (radius, radius / 2, 4):
            painter.drawEllipse(QPointF(), size, size)
        painter.setPen(QColor(MUTED))
        painter.drawText(QPointF(radius + 6, 4), f"{ring_cm} cm")
        points = [QPointF(x * radius / ring_cm, -y * radius / ring_cm) for x, y in self.trail]
        if points:
            painter.setPen(QPen(QColor(BLUE), 1.5))
            painter.drawPolyline(QPolygonF(points))
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(BLUE))
            painter.drawEllipse(points[-1], 6, 6)
        painter.end()
