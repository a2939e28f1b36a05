"""Start the launcher, from the command `reachrig gui` (`launch`) or a shortcut (`main`)."""

import signal
import sys
from pathlib import Path

from PyQt6.QtCore import QSettings
from PyQt6.QtGui import QIcon

from rig.console.look import application
from rig.errors import Wording
from rig.gui.shortcut import icon
from rig.gui.widgets import show_fitted
from rig.gui.window import Launcher
from rig.gui.wording import LauncherWording


def launch(default_data: Path, source: str | None = None, rig: str | None = None) -> int:
    """Show the launcher until it is closed, and return its exit code.

    `default_data` is the data folder until another is chosen. `source`, which is a study or a
    paradigm, and `rig` are chosen at the start if they are given.
    """
    Wording.current = LauncherWording()  # so that errors name buttons, not command-line options
    app = application()
    app.setWindowIcon(QIcon(icon().toqpixmap()))
    settings = QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "reachrig", "gui")
    window = Launcher(settings, default_data)
    if source:
        window.setup.choose("paradigm", source)
    if rig:
        window.setup.choose("rig", rig)
    # Show an uncaught error in the window. Qt would abort at one.
    sys.excepthook = lambda _, error, __: window.fail(error)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # so that Ctrl-C in a terminal ends it
    show_fitted(window)
    return app.exec()


def main() -> None:
    """Run `reachrig-gui`, which a shortcut starts with no terminal and in any folder."""
    # Not Documents, which Windows often copies to the cloud.
    sys.exit(launch(Path.home() / "reachrig" / "sessions", *sys.argv[1:2]))
