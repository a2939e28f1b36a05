"""The console process: build the window while the session opens, then follow the session.

`rig.console.launch` starts `run` in a new process, and is its `parent`. It leaves the `Brief`,
which is what is known before the session, in a ring in shared memory, and sends the `StartDetails`
once the session has begun. From then on, about ten times a second, the console reads what the
session has logged, redraws, and gives the parent a sign of life.
"""

import sys
from types import TracebackType

import msgspec
from PyQt6.QtCore import QTimer

from rig.console.brief import Brief, SignOfLife
from rig.console.feed import Feed
from rig.console.look import application
from rig.console.screens import show_aside
from rig.console.window import Console
from rig.ipc.child import Parent
from rig.ipc.links import SessionLinks, encode
from rig.ipc.ring import Ring

REDRAW_MS = 100


def run(parent: Parent, brief_ring: Ring, links: SessionLinks) -> None:
    """Run the console until the parent process asks it to stop."""
    parent.exit_with_parent()
    brief = msgspec.msgpack.decode(brief_ring.newest() or b"", type=Brief)
    app = application()
    window = Console(brief, lambda signal: links.commands.write(encode(signal)))
    parent.send(SignOfLife())
    if (start_details := parent.wait()) is None:
        return
    feed = Feed(links.journal, brief, start_details)
    errors: list[BaseException] = []

    def fail(_: type[BaseException], error: BaseException, __: TracebackType | None) -> None:
        errors.append(error)
        app.exit()

    def refresh() -> None:
        if parent.wants_stop():
            return app.exit()
        parent.send(SignOfLife(window.note.text()))  # with the note that is being typed
        feed.poll()
        window.refresh(feed)
        timer.start(REDRAW_MS)  # only now, so that it rests even if redrawing is slow

    # Qt, the library of the window, would abort at an uncaught exception and tell nobody why.
    sys.excepthook = fail
    timer = QTimer()
    timer.setSingleShot(True)
    timer.timeout.connect(refresh)
    refresh()
    # The start circle's place on the desktop tells which screen must be left to the participant.
    show_aside(window, brief, start_details.screen.start_px)
    app.exec()
    timer.stop()
    window.dispose()
    if errors:
        raise errors[0]
