"""The experimenter's keys: Escape and function keys, which no participant or button box presses.

The display reports each key press as a `Signal`. The control process passes it through
`Confirmation.check` and then `meaning`, so that F5, for example, reaches the engine as the command
'pause'.

`trigger_keys` are the keys that an MRI scanner's interface types for each pulse. They always count
as pulses, even if they are among the keys here.
"""

from collections.abc import Collection
from math import inf

from rig.engine.records import Signal
from rig.forces.records import MOTORS_OFF, MOTORS_ON

COMMAND_KEYS = {
    "escape": "stop",
    "f1": MOTORS_OFF,
    "f2": MOTORS_ON,
    "f3": "home",  # has the device homed again
    "f5": "pause",
    "f6": "continue",
    "f7": "repeat",
    "f8": "skip_block",
    "f9": "restart_block",
}
NOTE_KEY = "f4"  # marks the moment with a note in the data
# These start the motors, or do what cannot be undone, so they must be pressed twice.
KEYS_TO_CONFIRM = ("f2", "f8", "f9")
CONFIRM_S = 5.0  # the second press must come within this time
RUNNING = "Running. Escape stops and keeps the data; F5 pauses, F6 goes on."


class Confirmation:
    """Holds back the first press of a key that must be pressed twice."""

    def __init__(self, trigger_keys: Collection[str] = ()) -> None:
        self._keys_to_confirm = [key for key in KEYS_TO_CONFIRM if key not in trigger_keys]
        self._key = ""  # the key that has been pressed once
        self._until_s = -inf  # when the time for its second press runs out

    def check(self, signal: Signal) -> Signal:
        """Return the signal, or for a first press a 'confirm_key', which asks for a second."""
        if signal.name != "key" or signal.value not in self._keys_to_confirm:
            return signal
        at_s = signal.at_s or 0.0
        if signal.value == self._key and at_s <= self._until_s:
            self._key = ""
            return signal
        self._key, self._until_s = signal.value, at_s + CONFIRM_S
        return Signal("confirm_key", signal.value, signal.at_s)


def meaning(signal: Signal, trigger_keys: Collection[str]) -> Signal:
    """Turn a key into the command, note or scanner pulse that it stands for, if any."""
    if signal.name != "key":
        return signal
    if signal.value in trigger_keys:  # which may hold F1 and F2 on a rig with no motors
        return Signal("trigger", None, signal.at_s)
    if signal.value in COMMAND_KEYS:
        return Signal("command", COMMAND_KEYS[signal.value], signal.at_s)
    if signal.value == NOTE_KEY:
        return Signal("note", "Marked from the keyboard.", signal.at_s)
    return signal
