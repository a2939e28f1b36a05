"""Choose the screen on which the console opens, so that it stays off the participant's."""

import sys
from collections.abc import Sequence

from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QGuiApplication, QScreen

from rig.console.brief import Brief
from rig.console.window import Console


def participants_screen(areas: Sequence[QRectF], start_px: tuple[float, float], number: int) -> int:
    """Find the index of the participant's screen among the screens' `areas` on the desktop.

    Qt, which makes the console, and PsychoPy may number the screens differently. So the screen is
    the one that holds `start_px`, the pixel of the start position. On Linux, screens that are set
    up as separate desktops all lie at (0, 0), and then the rig file's `number` decides.
    """
    holding = [i for i, area in enumerate(areas) if area.contains(QPointF(*start_px))]
    return holding[0] if len(holding) == 1 else min(number, len(areas) - 1)


def _area(screen: QScreen) -> QRectF:
    """A screen's rectangle on the desktop, in the pixels by which the mouse pointer is placed.

    On a screen with display scaling, Qt gives the size in scaled pixels, but not the corner.
    """
    area = QRectF(screen.geometry())
    area.setSize(area.size() * (1 if sys.platform == "darwin" else screen.devicePixelRatio()))
    return area


def show_aside(window: Console, brief: Brief, start_px: tuple[float, float]) -> None:
    """Show the console on a screen other than the participant's.

    With only one screen it opens minimised, unless the session is simulated and runs in a window.
    """
    screens = QGuiApplication.screens()
    task_screen = screens[participants_screen(list(map(_area, screens)), start_px, brief.screen)]
    screen = next((other for other in screens if other is not task_screen), task_screen)
    room = screen.availableGeometry()
    window.setScreen(screen)
    # Leave room for the window's borders and its title bar.
    window.resize(window.size().boundedTo(room.adjusted(0, 0, -16, -48).size()))
    window.move(room.center() - window.rect().center())
    # With only one screen, the console must not cover the task.
    minimise = screen is task_screen and (brief.fullscreen or not brief.simulated)
    # The console is not to take the keyboard as it opens. But on Windows this attribute would
    # override showMinimized, which does not take the keyboard anyway.
    without_activating = not (minimise and sys.platform == "win32")
    window.setAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating, without_activating)
    if minimise:
        window.showMinimized()
        window.lower()
    else:
        window.show()
        window.keyboard.decline()  # on Windows, not even a click is to give it the keyboard
