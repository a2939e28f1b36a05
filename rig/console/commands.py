"""The row of buttons at the bottom of the console, such as Pause, Skip block and Stop.

A command that could do harm is not sent at once. The whole row gives way to a question, with a
button to confirm and one to cancel. The row and the question are the two pages of a
`QStackedWidget`, which shows one page at a time.
"""

from collections.abc import Callable
from functools import partial

from PyQt6.QtCore import Qt, QTimer
from PyQt6.QtWidgets import QApplication, QPushButton, QStackedWidget, QWidget

from rig.console.look import Label, button, row
from rig.console.progress import COMMAND_WORDS, SessionProgress
from rig.forces.records import MOTORS_OFF, MOTORS_ON
from rig.running.keys import COMMAND_KEYS

QUESTIONS = {
    "continue": "Start this scan without the MRI scanner's pulse? Its clock will be this moment.",
    "repeat": "Repeat the last trial? Its attempt is kept, but no longer counts.",
    "skip_block": "Skip the rest of this block? That cannot be undone.",
    "restart_block": "Start this block again from its first trial? That cannot be undone.",
    "home": "Home the device again? The session waits until the handle has been homed.",
    "stop": "Stop the session? Every finished trial is kept, and it can be resumed.",
    MOTORS_ON: "Switch the motors on? Warn the participant first, and be at the emergency stop.",
}
QUESTION_PADDING_PX = 16
_LEAST_MARGINS_PX = 12  # the room that a narrowed button keeps beside its text, on both sides
_BUTTON_GAPS_PX = 16  # allowed for the gaps beside the two buttons of a question
BUTTONS_PAGE, QUESTION_PAGE = 0, 1


def _allow_narrowing(command_button: QPushButton) -> None:
    """Let a button give up its margins on a narrow screen, so that Stop stays on the screen."""
    command_button.ensurePolished()  # applies its style, which decides its size
    full_width = command_button.sizeHint().width()
    text_width = command_button.fontMetrics().horizontalAdvance(command_button.text())
    command_button.setStyleSheet("padding-left: 4px; padding-right: 4px")
    command_button.setMinimumWidth(text_width + _LEAST_MARGINS_PX)
    command_button.setMaximumWidth(full_width)


class CommandButtons(QStackedWidget):
    """The row of command buttons. `send` passes a command, such as 'pause', to the session.

    `asked` is the command whose question is showing, or '' if none is.
    """

    def __init__(self, send: Callable[[str], None]) -> None:
        super().__init__()
        self._send, self.asked = send, ""
        self._awaits_scanner = False  # whether the session waits for an MRI scanner's first pulse
        self._block_start_index: int | None = None  # tells the block under way from any other
        keys = {command: key.capitalize()[:3] for key, command in COMMAND_KEYS.items()}  # F5, Esc
        self.buttons = {
            command: button(
                f"{words} ({keys[command]})",
                partial(self.ask, command),
                "danger" if command == "stop" else "",
            )
            for command, words in COMMAND_WORDS.items()
            if command not in (MOTORS_ON, MOTORS_OFF)  # which have a line of their own
        }
        for each in self.buttons.values():
            _allow_narrowing(each)
        *others, stop = self.buttons.values()
        # The buttons take the spare room (100 shares each) before the gap in front of Stop does.
        buttons_row = row(*((each, 100) for each in others), None, (stop, 100))
        self.question = Label(role="notice", wrap=True)
        self.yes, self.no = button("", self._confirm, "main"), button("Cancel", self.dismiss)
        self._enable_yes_timer = QTimer(self)
        self._enable_yes_timer.setSingleShot(True)
        self._enable_yes_timer.timeout.connect(lambda: self.yes.setEnabled(True))
        # Cancel is where Stop was, so that a double click on Stop does no harm.
        self.no.setMinimumWidth(stop.maximumWidth())
        for layout in (buttons_row, row((self.question, 1), self.yes, self.no)):
            layout.setContentsMargins(0, 0, 0, 0)
            self.addWidget(page := QWidget())
            page.setLayout(layout)
        for each in self.findChildren(QPushButton):
            each.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        # With room for a question of two lines, so that no question moves the buttons.
        self.question.ensurePolished()
        self.setFixedHeight(2 * self.question.fontMetrics().lineSpacing() + QUESTION_PADDING_PX)

    def ask(self, command: str) -> None:
        """Send a harmless command at once, and show the question for any other."""
        if command == "pause" or (command == "continue" and not self._awaits_scanner):
            return self._send(command)
        self.asked = command
        self.question.say(QUESTIONS[command])
        self.yes.setText(COMMAND_WORDS[command])
        self.setCurrentIndex(QUESTION_PAGE)
        # In a narrow window Yes appears under the pointer, where a double click would hit it.
        # It is then disabled for as long as a double click can take.
        yes_left_px = (
            self.width() - self.no.minimumWidth() - self.yes.sizeHint().width() - _BUTTON_GAPS_PX
        )
        clicked = None if command == "stop" else self.buttons.get(command)
        under_pointer = clicked is not None and clicked.geometry().right() > yes_left_px
        self.yes.setEnabled(not under_pointer)
        self._enable_yes_timer.start(QApplication.doubleClickInterval())

    def key_pressed(self, command: str) -> None:
        """Ask about a command at the first press of its key, and send it at the second."""
        if self.asked == command:
            self._confirm()
        else:
            self.ask(command)

    def dismiss(self) -> None:
        """Take the question away, and show the buttons again."""
        self.asked = ""
        self.setCurrentIndex(BUTTONS_PAGE)

    def _confirm(self) -> None:
        self._send(self.asked)
        self.dismiss()

    def follow(self, progress: SessionProgress) -> None:
        """Enable the buttons that make sense now, and drop a question that no longer does."""
        self.buttons["pause"].setEnabled(not progress.pause_asked)
        self.buttons["continue"].setEnabled(progress.pause_asked or progress.waits_for is not None)
        self.buttons["repeat"].setEnabled(bool(progress.rows))
        self._awaits_scanner = progress.waits_for == "trigger"
        if self.asked == "continue" and not self._awaits_scanner:
            self.dismiss()
        if self.asked == MOTORS_ON and not progress.motors:
            self.dismiss()
        # A block is known by where it begins among the planned trials.
        block_start_index = progress.planned_index - progress.planned_row.get("block_trial", 0)
        if block_start_index != self._block_start_index and self.asked.endswith("_block"):
            self.dismiss()  # the answer would hit another block than the one that was meant
        self._block_start_index = block_start_index
