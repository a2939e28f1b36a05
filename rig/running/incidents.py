"""Tell the experimenter of incidents during a live session.

An incident is a logged event that may need their attention, such as a crash of the display.
`IncidentReader` picks these out of the data on their way to the recorder, and `describe` words each
as a sentence, which the front end shows as a warning.
"""

import msgspec

from rig.engine.log import Batch
from rig.engine.records import Event
from rig.forces.records import MOTORS_ON, MOTORS_SIGNAL
from rig.ipc.ring import Overrun, Ring
from rig.running import keys
from rig.store.journal import decode_events

# Part of the prompt to press a key again. The terminal knows the prompt by it, and leaves it out of
# the session's summary.
PRESSED_ONCE = "was pressed once."


def describe(event: Event) -> str:
    """A sentence about this event, or '' if it is no incident."""
    when = f"In trial {event.trial}" if event.trial else "Between trials"
    if event.name == "display" and event.value == "lost":
        return f"{when}, the display crashed or hung, and was started again."
    if event.name == "focus" and event.value == "lost":
        return f"{when}, the participant's window lost the keyboard."
    if event.name == "flip_timing":
        return f"{when}, the way in which the screen shows frames changed."
    if event.name == "sound_underflow":
        return f"{when}, a sound had a gap."
    if event.name == "markers_lost":
        return f"{when}, markers stopped reaching their recorder. {event.value}"
    if event.name == "sleep":
        return f"{when}, the computer slept or stood still for {event.value:.0f} s."
    if event.name == "signal_lost":  # a signal that is only recorded, such as EMG
        return f"{when}, the signal '{event.value}' was lost. The session went on without it."
    if event.name == "signal_back":
        return f"{when}, the signal '{event.value}' came back."
    # With two hands, these events' names can end in the hand, as in 'zero_moved.right'.
    name, _, side = event.name.partition(".")
    the = f"the {side}" if side else "the"
    if name == "zero_moved":  # a device's zero is the position from which it counts
        return f"{when}, {the} device was homed again, and its zero moved by {_mm(event.value)}."
    if name == "home_questioned":
        return (
            f"{when}, {the} handle was homed {_mm(event.value)} from where home was, which was not "
            "accepted. It is if the handle is homed there once more."
        )
    motors_are_off = name == MOTORS_SIGNAL and event.value["state"] in ("faulted", "off")
    if motors_are_off and event.value["reason"]:
        remedy = "To switch them on again, press F2 twice."
        return f"{when}, {the} motors went off. {event.value['reason']} {remedy}"
    if event.name == "confirm_key":
        key, command = event.value.upper(), keys.COMMAND_KEYS[event.value]
        # 'skip_block' becomes 'skip the block'.
        what = "switch the motors on" if command == MOTORS_ON else command.replace("_", " the ")
        remedy = f"To {what}, press it again within {keys.CONFIRM_S:g} s."
        return f"{when}, {key} {PRESSED_ONCE} {remedy}"
    if name == "command_refused":
        return f"A command was not carried out. {event.value}"
    return ""


def _mm(metres: float) -> str:
    return f"{1000 * metres:.1f} mm"


class IncidentReader:
    """Follows the log that control sends to the recorder, and picks out the incidents.

    `journal` is the ring (a queue in shared memory) that carries the log, in batches.
    """

    def __init__(self, journal: Ring) -> None:
        self._reader = journal.reader()

    def read(self) -> list[str]:
        """The incidents since the last call."""
        try:
            messages = self._reader.read()
        except Overrun:
            # Batches were overwritten before they were read. A terminal in which text is selected
            # can hold this reader up for that long.
            return ["The terminal was held up, so only the session's report lists every incident."]
        batches = (msgspec.msgpack.decode(message, type=Batch) for message in messages)
        events = (event for batch in batches for event in decode_events(batch.events))
        return [sentence for sentence in map(describe, events) if sentence]
