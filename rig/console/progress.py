"""Work out where a session stands from the events that it logs, for the console to show.

`SessionProgress` is given the events one by one. It keeps the rows of the finished attempts, the
state of the device and the motors, and what the session is waiting for.

It also knows the planned trials, which a rehearsal found before the session, and from these come
the trials and the time that are left. The real session may have other trials than those: the
experimenter can skip or restart a block, and a step with `until` ends when a condition is met. So
much of the code here is about which planned trial the present one corresponds to.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import inf
from typing import Any

from rig.engine.records import RUN_ENDS_S, Event, Row
from rig.forces.records import MOTORS_OFF, MOTORS_ON, MOTORS_SIGNAL
from rig.running import incidents
from rig.store.rows import ROW_EVENTS, add_rows

# The experimenter's commands, and what the console's buttons and its log call them.
COMMAND_WORDS = {
    "pause": "Pause",
    "continue": "Go on",
    "repeat": "Repeat trial",
    "skip_block": "Skip block",
    "restart_block": "Restart block",
    "home": "Home again",
    "stop": "Stop",
    MOTORS_ON: "Motors on",
    MOTORS_OFF: "Motors off",
}
_DEVICE_STATES = {"lost": "Device lost", "lifted": "Pen lifted", "unhomed": "Waiting to be homed"}

MOST_NAMED = 4  # the most events, or answers, that are listed on one line


class SessionProgress:
    """A session's progress, worked out from its events. `planned` has a row for each trial."""

    def __init__(self, planned: Sequence[Row], events: Iterable[Event] = ()) -> None:
        self.planned = planned
        self.answers: dict[str, Any] = {}  # the last one to each question, the newest last
        self.times_fired: Counter[str] = Counter()  # of each event that the paradigm names
        self.rows: list[Row] = []  # one for each attempt that has ended
        self.log: list[Event] = []  # notes, commands, and mishaps such as a crash of the display
        self.trial = self.attempt = 0
        self.planned_index = 0  # where in `planned` the trial that is under way lies
        self._planned_indices: dict[int, int] = {}  # the same for each trial so far
        self.changes = 0  # goes up when the console has to draw its learning curves again
        # 'skip_block' or 'restart_block', from that command until the next trial starts.
        self._block_command: str | None = None
        self._begin_segment()
        self.add(events)

    def _begin_segment(self) -> None:
        """Reset what does not outlast a stop, as at the session's start and at each resume."""
        self.phase, self.status = "", "running"
        self.device = "ok"  # or the trouble with any hand's device, such as 'lost'
        self._device_statuses: dict[str, str] = {}  # of each hand's device
        self.motors: dict[str, dict[str, str]] = {}  # by side, which is '' with only one hand
        self.pause_asked = False
        self.focused: bool | None = None  # whether the participant's window has the keyboard
        # In one of the schedule's pauses: 'key', 'trigger', 'experimenter', or its seconds.
        self.waits_for: str | float | None = None
        self._pulse_s = -inf  # of the scanner's last pulse

    def add(self, events: Iterable[Event]) -> None:
        """Take in the session's next events."""
        for event in events:
            if event.name in ("note", "command") or incidents.describe(event):
                self.log.append(event)
            if event.input:
                self._take_input(event)
            else:
                self._take_engine_event(event)

    def _take_input(self, event: Event) -> None:
        """Take in an event that came from outside the engine, such as a command."""
        kind, _, side = event.name.partition(".")  # with two hands, a name is like 'device.left'
        if event.name == "command" and event.value in ("pause", "continue"):
            self.pause_asked = event.value == "pause"
        elif kind == "device":
            self._device_statuses[event.name] = event.value
            self.device = next((one for one in self._device_statuses.values() if one != "ok"), "ok")
        elif kind == MOTORS_SIGNAL:
            self.motors[side] = event.value
        elif event.name == "focus":
            self.focused = event.value == "gained"
        elif event.name == "trigger" and (self.waits_for == "trigger" or self.scanning(event.t_s)):
            self._pulse_s = event.t_s

    def _take_engine_event(self, event: Event) -> None:
        """Take in an event that the engine itself logged."""
        name, value = event.name, event.value
        if name == "segment":
            self._begin_segment()
        elif name == "phase":
            self.phase, self.waits_for = value, None
        elif name == "pause_start":
            self.waits_for = value["wait"]
        elif name == "session_end":
            self.status = value["status"]
        elif name == "answer":
            self.answers.pop(value["name"], None)
            self.answers[value["name"]] = value["answer"]
        elif name == "trial_event" and not value.isdigit():  # one with no name has a number
            self.times_fired[value] += 1
        elif name == "advance":  # the schedule moves on; the value is any command that caused it
            self._block_command = value or self._block_command
        elif name == "trial_start":
            self.trial, self.attempt = event.trial, value
            self._move_to(self._next_planned_index())
        elif name in ROW_EVENTS:  # these add a trial's row, or change earlier ones
            add_rows(self.rows, [event])
            self._move_to(self._most_alike(value) if name == "trial_end" else self.planned_index)

    def _move_to(self, planned_index: int) -> None:
        """Take the present trial to be the planned one at this index, or the nearest there is."""
        self.planned_index = max(min(planned_index, len(self.planned) - 1), 0)
        self._planned_indices[self.trial] = self.planned_index
        self.changes += 1

    def _next_planned_index(self) -> int:
        """The index in `planned` of the trial that is starting."""
        block_command, self._block_command = self._block_command, None
        if not block_command:
            after_last_trial = self._planned_indices.get(self.trial - 1, -1) + 1
            # Another attempt at a trial keeps that trial's index.
            return self._planned_indices.get(self.trial, after_last_trial)
        block_starts = [i for i, row in enumerate(self.planned) if row["block_trial"] == 1]
        if block_command == "skip_block":
            later_starts = (i for i in block_starts if i > self.planned_index)
            return min(later_starts, default=len(self.planned))
        return max((i for i in block_starts if i <= self.planned_index), default=0)

    def _most_alike(self, row: Row) -> int:
        """The index of the planned trial that is most like the one that has ended with this row."""

        def distance(index: int) -> tuple[bool, int, int]:
            """The same block counts most, then the trial's number in it, then being near.

            A `block_path` is a block's name after those around it, as in 'training/probe'.
            """
            other = self.planned[index]
            apart = abs(other["block_trial"] - row["block_trial"])
            in_another_block = other["block_path"] != row["block_path"]
            return in_another_block, apart, abs(index - self.planned_index)

        if not self.planned or distance(self.planned_index) == (False, 0, 0):
            return self.planned_index
        return min(range(len(self.planned)), key=distance)

    def scanning(self, t: float) -> bool:
        """Whether an MRI scanner's first pulse (the trigger) is awaited, or it is still pulsing.

        `t` is the session's time, in seconds. After `RUN_ENDS_S` with no pulse, it has stopped.
        """
        return self.waits_for == "trigger" or t - self._pulse_s < RUN_ENDS_S

    @property
    def planned_row(self) -> Row:
        """The planned row of the trial that is under way, or was last."""
        return self.planned[self.planned_index] if self.planned else {}

    def counted(self) -> list[Row]:
        """The rows of the trials that count."""
        return [row for row in self.rows if row["counted"]]

    def ahead(self) -> Sequence[Row]:
        """The planned rows of the trials that have yet to count."""
        last_counted = next((row["trial"] for row in reversed(self.rows) if row["counted"]), 0)
        has_counted = 0 < self.trial <= last_counted
        return self.planned[self.planned_index + 1 if has_counted else self.planned_index :]

    def outcomes(self) -> Counter[str]:
        """How many attempts have had each outcome."""
        return Counter(row["outcome"] for row in self.rows)

    def events_and_answers(self) -> str:
        """A line on the paradigm's events so far and one on the newest answers, if any."""
        fired = [f"{name} {count}×" for name, count in self.times_fired.most_common(MOST_NAMED)]
        answers = [f"{name} {answer}" for name, answer in self.answers.items()][-MOST_NAMED:]
        lines = (("Events", fired), ("Last answers", answers))
        return "".join(f"\n{title}: {', '.join(parts)}" for title, parts in lines if parts)

    def state(self, needs_motors: bool = False) -> str:
        """What the session is doing, in a few words for the top right of the console."""
        if self.status != "running":
            return self.status.capitalize()
        if self.device != "ok":
            return _DEVICE_STATES.get(self.device, f"Device {self.device}")
        if self.phase == "paused":
            return "Paused"
        if needs_motors and any(report["state"] != "on" for report in self.motors.values()):
            return "Waiting for the motors"
        if self.pause_asked:
            return "Pausing soon"
        if self.waits_for is None:
            return "Running"
        waits = {
            "key": "Waiting for the space bar",
            "trigger": "Waiting for the scanner",
            "experimenter": f"Waiting for you: press {COMMAND_WORDS['continue']} (F6)",
        }
        return waits.get(str(self.waits_for), "Rest")
