"""The console's line for a rig's motors: their state, their force, and their two buttons.

Each hand's motors are 'off', 'on', 'faulted' (switched off by a fault) or 'released'. They are
released while nobody holds the dead-man switch.
"""

from collections.abc import Callable
from math import hypot

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QWidget

from rig.console.feed import Feed
from rig.console.look import Label, button, row
from rig.console.progress import COMMAND_WORDS
from rig.console.vitals import SILENT_S
from rig.forces.records import MOTORS_OFF, MOTORS_ON

_STATE_WORDS = {"released": "waiting for the dead-man switch", "faulted": "off after a fault"}
_SWITCHED_OFF_STATES = ("off", "faulted")


class MotorBar(QWidget):
    """The line for the motors, which is shown once a session has said that it has any.

    `ask` has the experimenter confirm a command first, and `send` gives it at once. So the motors
    go on only after a question, and off with none. The question appears elsewhere in the console,
    and never covers these buttons.
    """

    def __init__(self, ask: Callable[[str], None], send: Callable[[str], None]) -> None:
        super().__init__()
        self.text = Label(wrap=True)
        self.on = button(f"{COMMAND_WORDS[MOTORS_ON]} (F2)", lambda: ask(MOTORS_ON))
        self.off = button(f"{COMMAND_WORDS[MOTORS_OFF]} (F1)", lambda: send(MOTORS_OFF), "danger")
        for each in (self.on, self.off):
            each.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setLayout(layout := row((self.text, 1), self.on, self.off))
        layout.setContentsMargins(0, 0, 0, 0)
        self.hide()

    def follow(self, feed: Feed) -> None:
        """Show the newest state of each hand's motors. `feed` is what the session has logged."""
        motors = feed.progress.motors
        self.setVisible(bool(motors))
        states = [report["state"] for report in motors.values()]
        self.on.setEnabled(any(state in _SWITCHED_OFF_STATES for state in states))
        lines = []
        for side, report in motors.items():
            name, state = f"{side} motors".strip().capitalize(), report["state"]
            if feed.silent_s > SILENT_S:  # the session has stopped sending its log
                lines.append(f"{name}: not known.")
            elif state == "on":
                lines.append(f"{name}: on, {_force_n(feed, side):.1f} N.")
            else:
                reason = "" if state == "released" else report["reason"]
                lines.append(f"{name}: {_STATE_WORDS.get(state, state)}. {reason}".strip())
        if "faulted" in states:  # the role chooses the line's colour
            role = "alarm"
        elif set(states) == {"on"}:
            role = "calm"
        else:
            role = "notice"
        self.text.say("   ".join(lines), role)


def _force_n(feed: Feed, side: str) -> float:
    """The size of the newest force on one hand, in newtons. With only one hand, `side` is ''."""
    if not len(feed.ticks):
        return 0.0
    prefix, tick = f"{side}_" if side else "", feed.ticks[-1]
    return hypot(tick[f"{prefix}force_x_n"], tick[f"{prefix}force_y_n"])
