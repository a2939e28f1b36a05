"""Pass the keys that are pressed in the console on to the session.

A key then has the same effect whether the console or the participant's window has the keyboard. The
exception is what is typed into the note: the console's text field, in which the experimenter writes
remarks that are stored with the session.

An MRI scanner may type a key, one of the `trigger_keys`, for each of its pulses. While it runs, the
console disables the note, even if someone is typing in it.
"""

from collections.abc import Callable
from math import inf
from time import perf_counter

from PyQt6.QtCore import QEvent, QObject, Qt, pyqtSignal
from PyQt6.QtGui import QKeyEvent, QKeySequence
from PyQt6.QtWidgets import QLineEdit, QWidget

from rig.engine.records import Signal
from rig.running.keys import COMMAND_KEYS, NOTE_KEY

ARROWS = ("left", "right", "up", "down")
FROZEN_S = 1.0  # if the console freezes for this long, the keys that have queued up are too old
OLD_KEYS_S = 0.2  # for this long afterwards, the keys that arrive are taken to be those old ones
QUIET_S = 1.0  # a pause this long shows that the typist has noticed that the note is disabled
# Where Qt's name for a key differs from that of the participant's window.
_NAMES = {"esc": "escape", "enter": "return", "pgup": "pageup", "pgdown": "pagedown"}
_NAMES |= {"del": "delete", "ins": "insert"}
# Keys that are pressed with these, such as Alt-Tab, are meant for the desktop.
_SYSTEM_MODIFIERS = Qt.KeyboardModifier.AltModifier | Qt.KeyboardModifier.MetaModifier


def key_name(event: QKeyEvent) -> str:
    """The name that the participant's window would give this key, or '' if it has none."""
    name = QKeySequence(event.key()).toString().lower()
    if not name.isprintable():  # as for a key that only puts an accent on the next letter
        return ""
    return _NAMES.get(name, name)


class KeyFilter(QObject):
    """Sees every key press in the console before any widget does, so that none can swallow one.

    Qt calls such an object an event filter. `intercept` is offered each key's name, and returns
    whether the console has used the key itself. If it has not, `send` passes the key to the
    session.
    """

    note_clicked = pyqtSignal()

    def __init__(
        self,
        note: QLineEdit,
        trigger_keys: tuple[str, ...],
        send: Callable[[Signal], None],
        intercept: Callable[[str], bool],
    ) -> None:
        super().__init__(note)
        self._note, self._trigger_keys = note, trigger_keys
        self._send, self._intercept = send, intercept
        self._alive_s = perf_counter()  # when the console was last seen to be running
        self._fresh_from_s = -inf  # a key that arrives before this time queued up during a freeze
        self._typed_s = -inf  # when a key was last typed that was meant for the note

    def mark_alive(self) -> None:
        """Notice whether the console has been frozen. Call this several times a second."""
        now = perf_counter()
        if now - self._alive_s > FROZEN_S:
            self._fresh_from_s = now + OLD_KEYS_S
        self._alive_s = now

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        """Send a key press to the session, unless it belongs to the note or is too old.

        Qt calls this for every event. If it returns True, the `watched` widget does not get it.
        """
        if watched is self._note and event and event.type() == QEvent.Type.MouseButtonPress:
            self.note_clicked.emit()
        if not isinstance(event, QKeyEvent) or event.type() != QEvent.Type.KeyPress:
            return False
        if not isinstance(watched, QWidget) or event.modifiers() & _SYSTEM_MODIFIERS:
            return False
        return self._handle_press(event)

    def _handle_press(self, event: QKeyEvent) -> bool:
        """Act on a key press. Returns whether it is used up, so that no widget gets it."""
        self.mark_alive()
        name, now = key_name(event), perf_counter()
        # The experimenter's own keys, such as Escape to stop and F4 to mark the moment in the data.
        is_command = name in COMMAND_KEYS or name == NOTE_KEY
        if name == "return" and self._note.hasFocus():
            # Save the note. Left to Qt, the key would travel on from the note, reach the session,
            # and count as the participant's answer.
            self._note.returnPressed.emit()
            return True
        if not is_command and self._note.hasFocus():
            if self._note.text() or name not in ("space", *ARROWS):  # no note starts with these
                self._typed_s = now
                return False
        elif not is_command and not self._note.isEnabled() and now - self._typed_s < QUIET_S:
            # The note was disabled in mid-sentence. The rest of that sentence is dropped, since
            # one of its letters could pass for the scanner's pulse.
            if name not in self._trigger_keys:
                self._typed_s = now
            return True
        is_repeat = event.isAutoRepeat() and name not in ARROWS
        is_old = now < self._fresh_from_s and not is_command
        if name and not is_repeat and not is_old and not self._intercept(name):
            self._send(Signal("key", name, now))
        return True
